//! Whether each EC2NodeClass can be launched from, and its status.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::action::{Action, Ref, Subject};
use super::backoff::Validation;
use super::decision::{Cycle, Draft};
use super::patch::with_conditions;
use super::recent::Recent;
use super::validation;
use super::world::{ClassVersion, Readings, Resolved, Seen};
use crate::api::{self, NodeClass, NodeClassStatus, Objects, SnapshotHeader, Text};
use crate::snapshot::stored;

/// Someone may delete an instance profile, or take its role away.
const PROFILE_LASTS: Duration = Duration::from_mins(5);

const PARTS: [&str; 5] =
    ["SubnetsReady", "SecurityGroupsReady", "AMIsReady", "InstanceProfileReady", "CapacityReservationsReady"];

pub enum Readiness<'a> {
    Resolving,
    Failed(&'a Text),
    Ready(&'a Resolved),
}

fn reading<'a>(class: &NodeClass, readings: &'a Readings) -> Option<&'a Seen<Arc<Resolved>>> {
    readings.classes.get(&ClassVersion::of(class))
}

pub fn readiness<'a>(class: &NodeClass, readings: &'a Readings, recent: &'a Recent) -> Readiness<'a> {
    match reading(class, readings) {
        None | Some(Seen::Awaited) => Readiness::Resolving,
        Some(Seen::Failed(why)) => Readiness::Failed(why),
        Some(Seen::At(_, resolved)) if class.spec.role.is_empty() => Readiness::Ready(resolved),
        Some(Seen::At(_, resolved)) => match recent.profiles.get(&resolved.status.instance_profile) {
            None => Readiness::Resolving,
            Some(Err(why)) => Readiness::Failed(why),
            Some(Ok(())) => Readiness::Ready(resolved),
        },
    }
}

/// The class as it is once its status says what was resolved.
fn with_status(class: &NodeClass, resolved: &Resolved) -> NodeClass {
    let status = NodeClassStatus { conditions: class.status.conditions.clone(), ..resolved.status.clone() };
    NodeClass { status, ..class.clone() }
}

/// The names of the EC2NodeClasses that some NodePool uses.
pub fn in_use(objects: &Objects) -> BTreeSet<Text> {
    let references = objects.node_pools.values().map(|pool| &pool.spec.template.spec.node_class_ref);
    references.filter(|reference| reference.is_ec2()).map(|reference| reference.name.clone()).collect()
}

/// Gives the classes the status that was resolved, and tells the header which are not ready and what their
/// reservations have left.
pub fn lay_over(objects: &mut Objects, readings: &Readings, recent: &Recent, header: &mut SnapshotHeader) {
    for name in in_use(objects) {
        let Some(class) = objects.node_classes.get(&name).cloned() else {
            header.unready_classes.insert(name, "does not exist".into());
            continue;
        };
        match readiness(&class, readings, recent) {
            Readiness::Resolving => _ = header.unready_classes.insert(name, "is not resolved yet".into()),
            Readiness::Failed(why) => _ = header.unready_classes.insert(name, format!("is not ready: {why}").into()),
            Readiness::Ready(resolved) => {
                let seen = reading(&class, readings).and_then(Seen::get).map(|(at, _)| at.as_second());
                for (id, free) in &resolved.free_instances {
                    let taken = objects.node_claims.values().filter(|claim| {
                        claim.metadata.label(api::names::RESERVATION_ID) == Some(id)
                            && stored::LAUNCH.is_on(&claim.metadata)
                            && (claim.status.provider_id.is_empty()
                                || claim.since("Launched").map(|time| time.as_second()) >= seen)
                    });
                    header.reservations.insert(id.clone(), free.saturating_sub(taken.count() as u32));
                }
                header.placement_groups.remove(&name);
                header.placement_groups.extend(resolved.placement_group.clone().map(|group| (name.clone(), group)));
                header.public_classes.extend(resolved.has_public_subnet.then(|| name.clone()));
                objects.node_classes.insert(name, with_status(&class, resolved).into());
            }
        }
    }
}

pub fn inquire(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    draft.decision.inquiries.classes = cycle.world.classes.values().map(|class| ClassVersion::of(class)).collect();
}

pub fn reconcile(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    let (readings, world) = (&cycle.world.readings, cycle.world);
    draft.state().reservations = world.header.reservations.clone();
    let groups = world.header.placement_groups.iter().filter(|(class, _)| world.classes.contains_key(*class));
    draft.state().placement_groups = groups.map(|(class, group)| (class.clone(), group.clone())).collect();
    for class in world.classes.values() {
        let resolved = reading(class, readings).and_then(Seen::value);
        if let Some(resolved) = resolved.filter(|_| !class.spec.role.is_empty() && world.cluster_uid().is_some()) {
            let subject = Subject::Profile(resolved.status.instance_profile.clone());
            if draft.is_free(&subject) {
                draft.act_then_rest(
                    subject,
                    [Action::EnsureProfile(with_status(class, resolved).into())],
                    PROFILE_LASTS,
                );
            }
        }
        let status = report(cycle, class, draft.state().validations.get(&class.metadata.name));
        draft.act(Subject::Status(class.metadata.uid.clone()), status);
    }
}

fn report(cycle: &Cycle<'_>, class: &NodeClass, validation: Option<&Validation>) -> Option<Action> {
    let (mut status, mut conditions) = (json!({}), Vec::new());
    match readiness(class, &cycle.world.readings, cycle.recent) {
        Readiness::Resolving => return None,
        Readiness::Failed(why) => conditions.push(("Ready", false, why.as_str())),
        Readiness::Ready(resolved) => {
            conditions.extend(PARTS.into_iter().chain(["Ready"]).map(|part| (part, true, "")));
            conditions.extend(resolved.placement_group.is_some().then_some(("PlacementGroupReady", true, "")));
            let current = with_status(class, resolved);
            conditions.extend(validation.map(|last| validation::condition(&current, last)));
            if current != *class {
                let NodeClassStatus { subnets, security_groups, amis, capacity_reservations, instance_profile, .. } =
                    &resolved.status;
                status = json!({
                    "subnets": subnets, "securityGroups": security_groups, "amis": amis,
                    "capacityReservations": capacity_reservations, "instanceProfile": instance_profile,
                });
            }
        }
    }
    if let Some(conditions) = with_conditions(&class.status.conditions, &conditions, cycle.now) {
        status["conditions"] = conditions;
    }
    (status != json!({})).then(|| Action::SetStatus(Ref::new(api::NODE_CLASS, &class.metadata), status))
}
