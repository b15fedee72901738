//! What CapacityBuffers name, and their status.

use std::collections::BTreeMap;

use serde_json::json;

use super::action::{Action, Ref, Subject};
use super::admission::Admitted;
use super::decision::{Cycle, Draft};
use super::patch::{Verdict, with_verdicts};
use super::world::{Owner, Readings};
use crate::api::{self, ACTIVE_CAPACITY, BufferSource, BufferStatus, CapacityBuffer, Int, Objects, Text};
use crate::format::Plan;
use crate::snapshot::{Buffer, Snapshot, Unresolved};

const READY: &str = "ReadyForProvisioning";
const PROVISIONING: &str = "Provisioning";

pub fn source_of(buffer: &CapacityBuffer) -> Owner {
    let (kind, key) = buffer.source();
    Owner { kind: kind.into(), key }
}

/// By buffer, as far as they have been read.
pub fn sources(objects: &Objects, readings: &Readings) -> BTreeMap<Text, BufferSource> {
    let read = |buffer: &CapacityBuffer| readings.buffer_sources.get(&source_of(buffer)).cloned();
    objects.buffers.iter().filter_map(|(key, buffer)| Some((key.clone(), read(buffer)?))).collect()
}

pub fn awaits_sources(snapshot: &Snapshot, readings: &Readings) -> bool {
    snapshot.buffers.iter().any(|buffer| !readings.buffer_sources.contains_key(&source_of(&buffer.object)))
}

pub fn inquire(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    draft.decision.inquiries.buffer_sources =
        cycle.snapshot.buffers.iter().map(|buffer| source_of(&buffer.object)).collect();
}

pub fn report(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    for buffer in &cycle.snapshot.buffers {
        let (metadata, old) = (&buffer.object.metadata, &buffer.object.status);
        if !cycle.world.readings.buffer_sources.contains_key(&source_of(&buffer.object)) {
            continue;
        }
        let new = resolved(buffer);
        let fault = buffer.units.as_ref().err().map(Unresolved::to_string).unwrap_or_default();
        let verdicts: Vec<_> =
            [readiness(buffer, &fault)].into_iter().chain(provisioning(buffer, &admitted.plan)).collect();
        let conditions = with_verdicts(&old.conditions, &verdicts, cycle.now);
        if conditions.is_none() && new == *old {
            continue;
        }
        let template = new.pod_template_ref.name.non_empty().map(|name| json!({"name": name}));
        let mut status = json!({
            "replicas": new.replicas, "podTemplateRef": template, "podTemplateGeneration": new.pod_template_generation,
            "provisioningStrategy": new.provisioning_strategy.non_empty(),
        });
        if let Some(conditions) = conditions {
            status["conditions"] = conditions;
        }
        draft.act(Subject::Status(metadata.uid.clone()), [Action::SetStatus(Ref::new(api::BUFFER, metadata), status)]);
    }
}

/// With the conditions that it has now.
fn resolved(buffer: &Buffer) -> BufferStatus {
    let (spec, conditions) = (&buffer.object.spec, buffer.object.status.conditions.clone());
    let Ok(units) = &buffer.units else { return BufferStatus { conditions, ..BufferStatus::default() } };
    BufferStatus {
        replicas: Some(Int(units.count.into())),
        pod_template_ref: spec.pod_template_ref.clone(),
        pod_template_generation: spec.pod_template_ref.name.non_empty().map(|_| Int(units.generation)),
        provisioning_strategy: ACTIVE_CAPACITY.into(),
        conditions,
    }
}

fn readiness<'a>(buffer: &Buffer, message: &'a str) -> Verdict<'a> {
    let reason = match &buffer.units {
        Ok(_) => "Resolved",
        Err(Unresolved::NotFound { kind, .. }) if *kind == api::POD_TEMPLATE.kind => "PodTemplateNotFound",
        Err(Unresolved::NotFound { .. }) => "ScalableRefNotFound",
        Err(Unresolved::Unknown(_) | Unresolved::Invalid(_)) => "ResolutionFailed",
    };
    Verdict { condition: READY, holds: buffer.units.is_ok(), reason: Some(reason), message }
}

/// `None` if the plan is older than the buffer as it now is.
fn provisioning<'a>(buffer: &Buffer, plan: &'a Plan) -> Option<Verdict<'a>> {
    let verdict = |holds, reason, message| Verdict { condition: PROVISIONING, holds, reason: Some(reason), message };
    let count = buffer.units.as_ref().map_or(0, |units| units.count);
    if count == 0 {
        return Some(verdict(false, "BufferEmpty", ""));
    }
    let room = plan.spare_room.iter().find(|room| room.object == buffer.name() && room.units == count)?;
    Some(if room.on_existing_nodes == count {
        verdict(true, "FitsExistingCapacity", "")
    } else {
        verdict(false, "RequiresNewCapacity", &room.message)
    })
}
