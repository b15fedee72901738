//! A pod's effective requests.

use crate::api::{Container, LimitRange, PODS, PodSpec, Resources};

/// What LimitRanges give a container that names neither request nor limit.
pub fn defaults<'a>(limit_ranges: impl Iterator<Item = &'a LimitRange>) -> Resources {
    let items = limit_ranges.flat_map(|range| &range.spec.limits).filter(|item| item.r#type == "Container");
    let sources = items.flat_map(|item| [&item.default_request, &item.default, &item.max, &item.min]);
    sources.fold(Resources::default(), |found, source| Resources::from(source).overlaid(&found))
}

/// The most that the pod holds at any moment of its life, with one unit of `pods`.
pub fn effective(spec: &PodSpec, defaults: &Resources, overhead: &Resources) -> Resources {
    let asked = |container: &Container| {
        let stated = &container.resources;
        defaults.clone().overlaid(&(&stated.limits).into()).overlaid(&(&stated.requests).into())
    };
    let (mut running, mut peak) = (Resources::default(), Resources::default());
    for container in &spec.init_containers {
        let mut phase = asked(container);
        phase.add(&running);
        peak.raise_to(&phase);
        if container.is_sidecar() {
            running = phase;
        }
    }
    spec.containers.iter().for_each(|container| running.add(&asked(container)));
    peak.raise_to(&running);

    let mut whole =
        Resources::from(&spec.resources.limits).overlaid(&peak).overlaid(&(&spec.resources.requests).into());
    whole.add(overhead);
    whole.set(PODS, 1);
    whole.without_zeros()
}
