//! NodeOverlays: prices and resources that differ from the catalog's.

use super::SnapshotError;
use super::selector::{Labelled, Selector};
use crate::api::{CPU, DISK, MEMORY, NodeOverlay, Objects, PODS, Resources};

#[derive(Clone, Debug)]
struct Overlay {
    selector: Selector,
    /// The new price is `times` the old one, `plus`.
    price: Option<(f64, f64)>,
    capacity: Resources,
}

/// Lightest first, and at equal weight by name, so that the later one wins.
#[derive(Clone, Debug, Default)]
pub struct Overlays(Vec<Overlay>);

impl Overlays {
    pub fn read(objects: &Objects) -> Result<Self, SnapshotError> {
        let mut sorted: Vec<_> = objects.overlays.values().collect();
        sorted.sort_by_key(|overlay| overlay.spec.weight);
        sorted.into_iter().map(|overlay| parse(overlay)).collect::<Result<_, _>>().map(Self)
    }

    pub fn price(&self, labels: &impl Labelled, listed: f64) -> f64 {
        let heaviest =
            self.0.iter().rev().find_map(|overlay| overlay.price.filter(|_| overlay.selector.selects(labels)));
        heaviest.map_or(listed, |(times, plus)| (listed * times + plus).max(0.0))
    }

    pub fn capacity(&self, labels: &impl Labelled) -> Resources {
        let applying = self.0.iter().filter(|overlay| !overlay.capacity.is_empty() && overlay.selector.selects(labels));
        applying.fold(Resources::default(), |merged, overlay| merged.overlaid(&overlay.capacity))
    }
}

fn parse(overlay: &NodeOverlay) -> Result<Overlay, SnapshotError> {
    let spec = &overlay.spec;
    let refuse = |field: &str, problem: &str| {
        SnapshotError(format!("NodeOverlay {}: spec.{field}: {problem}", overlay.metadata.name))
    };
    let number = |field: &str, text: &str| {
        let parsed = text.parse::<f64>().ok().filter(|number| number.abs() < 1e6);
        parsed.ok_or_else(|| refuse(field, &format!("{text:?} is not a number; write it like 0.42, +0.1 or -15%")))
    };
    let price = match (spec.price.non_empty(), spec.price_adjustment.non_empty()) {
        (Some(_), Some(_)) => return Err(refuse("price", "give either it or priceAdjustment")),
        (Some(price), None) => Some((0.0, number("price", price)?)),
        (None, Some(change)) => Some(match change.strip_suffix('%') {
            Some(percent) => (1.0 + number("priceAdjustment", percent)? / 100.0, 0.0),
            None => (1.0, number("priceAdjustment", change)?),
        }),
        (None, None) => None,
    };
    if let Some(fixed) = [CPU, MEMORY, PODS, DISK].into_iter().find(|name| spec.capacity.contains_key(*name)) {
        return Err(refuse(&format!("capacity.{fixed}"), "an overlay can add only extended resources"));
    }
    Ok(Overlay { selector: Selector::of_expressions(&spec.requirements), price, capacity: (&spec.capacity).into() })
}
