//! CapacityBuffers: room that is kept for pods which do not exist yet.

use std::borrow::Cow;
use std::sync::Arc;

use super::SnapshotError;
use super::template::{Origin, Template, TemplateMaker};
use crate::api::{self, ACTIVE_CAPACITY, BufferSpec, CapacityBuffer, Objects, Resources, Text, Workload};

/// Of all buffers together.
const MOST_UNITS: i64 = 100_000;

#[derive(Clone, Debug)]
pub struct Buffer {
    pub object: Arc<CapacityBuffer>,
    pub units: Result<Units, Unresolved>,
}

#[derive(Clone, Debug)]
pub struct Units {
    pub template: Template,
    pub count: u32,
    /// Of the object that gives them their shape.
    pub generation: i64,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unresolved {
    #[error("{kind} {key} does not exist")]
    NotFound { kind: Text, key: Text },
    /// It may well want room.
    #[error("{0}")]
    Unknown(String),
    #[error("{0}")]
    Invalid(String),
}

impl Buffer {
    /// As a plan names it.
    pub fn name(&self) -> Text {
        format!("{}/{}", api::BUFFER.kind, self.object.metadata.key()).into()
    }
}

/// A fault in a file's buffer is an error. In a live cluster it sets only that buffer aside.
pub fn read(
    objects: &Objects,
    templates: &TemplateMaker<'_>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Buffer>, SnapshotError> {
    let (mut buffers, mut room) = (Vec::new(), MOST_UNITS);
    for (key, object) in objects.buffers.iter().filter(|(_, object)| !object.metadata.is_deleting()) {
        let units = resolve(objects, templates, object, room);
        match &units {
            Ok(units) => room -= i64::from(units.count),
            Err(Unresolved::Invalid(problem)) if objects.header().is_none() => {
                return Err(SnapshotError(format!("{}: {problem}", objects.cite(api::BUFFER.kind, key))));
            }
            Err(why) => warnings.push(format!("CapacityBuffer {key} keeps no room: {why}")),
        }
        warnings.extend(
            object.spec.other.keys().map(|field| format!("CapacityBuffer {key}: spec.{field} is not honoured")),
        );
        buffers.push(Buffer { object: object.clone(), units });
    }
    Ok(buffers)
}

fn resolve(
    objects: &Objects,
    templates: &TemplateMaker<'_>,
    buffer: &CapacityBuffer,
    room: i64,
) -> Result<Units, Unresolved> {
    validate(&buffer.spec).map_err(Unresolved::Invalid)?;
    let source = source(objects, buffer)?;
    let pods = &source.spec.template;
    let labels = templates.relevant_labels(&pods.metadata.labels);
    let template =
        templates.describe(&buffer.metadata.namespace, labels, &pods.spec, Origin { admitted: false, daemon: false });
    let count = count(&buffer.spec, source.spec.replicas.map_or(1, |replicas| replicas.0), &template.requests);
    if count > room {
        return Err(Unresolved::Invalid(format!(
            "spec: its {count} units take the buffers past {MOST_UNITS}, the limit"
        )));
    }
    Ok(Units { template, count: count as u32, generation: source.metadata.generation })
}

fn validate(spec: &BufferSpec) -> Result<(), String> {
    let BufferSpec {
        provisioning_strategy: strategy,
        pod_template_ref,
        scalable_ref,
        replicas,
        percentage,
        limits,
        ..
    } = spec;
    let is_scalable = !scalable_ref.name.is_empty();
    let is_known = api::BUFFER_SOURCES[1..].iter().any(|resource| {
        scalable_ref.kind == resource.kind
            && (scalable_ref.api_group.is_empty() || scalable_ref.api_group == resource.group())
    });
    let faults = [
        (
            is_scalable != pod_template_ref.name.is_empty(),
            "spec: it needs one of podTemplateRef and scalableRef, with a name",
        ),
        (is_scalable && !is_known, "spec.scalableRef: it must name a Deployment, StatefulSet or ReplicaSet"),
        (
            !strategy.is_empty() && *strategy != ACTIVE_CAPACITY,
            "spec.provisioningStrategy: only active-capacity is honoured",
        ),
        (replicas.is_some_and(|count| count.0 < 0), "spec.replicas: it is negative"),
        (percentage.is_some_and(|share| share.0 < 0), "spec.percentage: it is negative"),
        (percentage.is_some() && !is_scalable, "spec.percentage: it needs a scalableRef"),
        (replicas.or(*percentage).is_none() && limits.is_empty(), "spec: it needs replicas, percentage or limits"),
    ];
    faults.into_iter().find(|(applies, _)| *applies).map_or(Ok(()), |(_, problem)| Err(problem.into()))
}

/// An object of the input comes before the one that was read for a live buffer.
fn source<'a>(objects: &'a Objects, buffer: &CapacityBuffer) -> Result<Cow<'a, Workload>, Unresolved> {
    let (kind, key) = buffer.source();
    let stated = match kind {
        "Deployment" => objects.deployments.get(&key).map(|found| Cow::Borrowed(&**found)),
        "StatefulSet" => objects.stateful_sets.get(&key).map(|found| Cow::Borrowed(&**found)),
        "ReplicaSet" => objects.replica_sets.get(&key).map(|found| Cow::Borrowed(&**found)),
        _ => objects.pod_templates.get(&key).map(|found| Cow::Owned(api::NamedPodTemplate::clone(found).into())),
    };
    let stated = stated.filter(|found| !found.is_outline());
    let asked = objects.header().map(|header| header.buffer_sources.get(&buffer.metadata.key()));
    stated.or_else(|| asked??.object.as_ref().map(Cow::Borrowed)).ok_or_else(|| match asked {
        Some(None) => Unresolved::Unknown(format!("{kind} {key} has not been read")),
        Some(Some(read)) if !read.problem.is_empty() => {
            Unresolved::Unknown(format!("{kind} {key} cannot be read: {}", read.problem))
        }
        _ => Unresolved::NotFound { kind: kind.into(), key },
    })
}

/// The larger of `replicas` and the percentage, within the limits. Limits alone are filled.
fn count(spec: &BufferSpec, replicas: i64, requests: &Resources) -> i64 {
    let share = spec.percentage.map(|share| share.0.saturating_mul(replicas.max(0)).saturating_add(99) / 100);
    let limited =
        spec.limits.iter().filter_map(|(name, limit)| limit.amount(name).checked_div(requests.get(name))).min();
    let wanted = spec.replicas.map(|count| count.0).max(share);
    wanted.into_iter().chain(limited).min().unwrap_or(0).max(0)
}
