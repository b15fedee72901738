//! A deleted NodeClaim's end: drain, wait for volumes, terminate the instance, and only then let the objects go.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::action::{Action, EventReason, Ref, Subject};
use super::admission::Admitted;
use super::decision::{Cycle, Draft};
use super::drain::drain;
use super::fleet::{DESCRIBE_LAG, InstanceState, is_own_order};
use super::patch::with_conditions;
use super::stage::{Departure, Lifecycle, Managed, Sighting, TerminationStage};
use crate::api::{self, Text, names};
use crate::snapshot::{Phase, Reason, Role, age, later, stored};

/// How long the pods of a node that someone deleted wait for their new nodes, and how long volumes are given to detach.
const PATIENCE: Duration = Duration::from_mins(10);
/// This near to a deadline, pods no longer wait for their new nodes.
const TIME_TO_DRAIN: Duration = Duration::from_mins(3);
/// Time for a termination to show in a listing, before it is asked for again.
const TIME_TO_SHOW: Duration = Duration::from_secs(30);

pub fn advance(cycle: &Cycle<'_>, admitted: Option<&Admitted<'_>>, draft: &mut Draft<'_>) {
    let none = BTreeSet::new();
    let may_go = admitted.map_or(&none, |admitted| &admitted.may_go);
    for one in cycle.managed.iter().filter(|one| !cycle.snapshot.hides_node_of(one.claim)) {
        let Some(Departure::Terminating(stage)) = one.departure else { continue };
        match fate(cycle, one, stage) {
            Fate::Ended => _ = draft.act(Subject::Claim(one.uid()), let_go(cycle, one)),
            Fate::Foreign(id) => {
                let message = format!("Instance {id} is tagged for another cluster, so it is left running");
                let event = Action::Say(EventReason::ForeignInstance.about(Ref::claim(one.claim), message));
                draft.act(Subject::Claim(one.uid()), [event].into_iter().chain(let_go(cycle, one)));
            }
            Fate::Ending => {}
            Fate::MayRun { id } => {
                let is_vacated = stage == TerminationStage::InstanceEnding || vacate(cycle, one, stage, may_go, draft);
                if let Some(id) = id.filter(|_| is_vacated) {
                    let actions =
                        [Action::Terminate(id.into())].into_iter().chain(reach(cycle, one, "InstanceTerminating"));
                    draft.act_then_rest(Subject::Termination(one.uid()), actions, TIME_TO_SHOW);
                }
            }
        }
    }

    let unclaimed =
        cycle.snapshot.nodes.iter().filter(|node| node.claim.is_none() && node.labels.contains_key(names::NODE_CLASS));
    for node in unclaimed.filter_map(|node| node.object.as_deref()) {
        if node.metadata.is_deleting() && !cycle.snapshot.hides_claim_of(node) {
            draft.act(Subject::Node(node.metadata.uid.clone()), Action::let_node_go(node));
        }
    }
}

/// What is known of a deleted claim's instance.
enum Fate<'a> {
    /// With its ID if that is known, and known to be this cluster's.
    MayRun {
        id: Option<&'a str>,
    },
    Ending,
    /// Or there never was one.
    Ended,
    Foreign(&'a Text),
}

/// An instance counts as ended only on EC2's word, or once EC2 has had the time to tell of it and has not.
fn fate<'a>(cycle: &Cycle<'_>, one: &Managed<'a>, stage: TerminationStage) -> Fate<'a> {
    let (cluster, Some(uid)) = (&cycle.config.cluster_name, cycle.world.cluster_uid()) else {
        return Fate::MayRun { id: None };
    };
    if let Lifecycle::Requested { may_exist } = one.lifecycle {
        let reply = cycle.recent.sends(one.claim).and_then(|sends| sends.reply.as_ref());
        let deleted = one.claim.metadata.deletion_timestamp.unwrap_or(cycle.now);
        let is_ruled_out = match one.sighting {
            _ if reply.is_some_and(|reply| reply.instance.is_some()) => false,
            Sighting::Found(_) => false,
            Sighting::Absent(seen) => !may_exist || age(deleted, seen) >= DESCRIBE_LAG,
            Sighting::Unknown => !may_exist,
        };
        return if is_ruled_out { Fate::Ended } else { Fate::MayRun { id: None } };
    }
    match one.sighting {
        Sighting::Found(instance) if instance.state == InstanceState::Terminated => Fate::Ended,
        Sighting::Found(instance) if instance.is_foreign(cluster, uid) => Fate::Foreign(&instance.id),
        Sighting::Found(instance) if instance.is_ending() => Fate::Ending,
        Sighting::Found(_) => Fate::MayRun { id: one.instance_id() },
        Sighting::Absent(_) if stage == TerminationStage::InstanceEnding => Fate::Ended,
        Sighting::Absent(seen) if !one.has_ready_node() && age(one.launched(), seen) >= DESCRIBE_LAG => Fate::Ended,
        Sighting::Absent(_) | Sighting::Unknown => {
            let is_own =
                stored::LAUNCH.read(&one.claim.metadata).is_some_and(|order| is_own_order(&order, cluster, uid));
            Fate::MayRun { id: one.instance_id().filter(|_| is_own) }
        }
    }
}

fn let_go(cycle: &Cycle<'_>, one: &Managed<'_>) -> Vec<Action> {
    let node_name = one.claim.status.node_name.non_empty();
    // A DaemonSet's controller leaves a pod Pending for a Node that has gone, until something else changes.
    let unbound = cycle.snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending && pod.role != Role::Workload);
    let unbound = unbound.filter(|pod| node_name == Some(&pod.node_name)).filter_map(|pod| pod.object.as_deref());
    let mut actions = one.object.map(Action::let_node_go).unwrap_or_default();
    actions.extend(unbound.map(|pod| Action::DeletePod { pod: Ref::pod(pod), grace: None }));
    actions.extend(Action::remove_finalizer(api::NODE_CLAIM, &one.claim.metadata));
    actions
}

/// When the node's going began, and when its pods must be gone.
fn times(cycle: &Cycle<'_>, one: &Managed<'_>) -> (Timestamp, Option<Timestamp>) {
    let metadata = &one.claim.metadata;
    // Such a node's deletion may have been put off, which must not prolong its life.
    let marked = stored::REMOVAL_SINCE.read(metadata).filter(|_| one.node.leaving.is_some_and(Reason::awaits_capacity));
    let begun = marked.or(metadata.deletion_timestamp).unwrap_or(cycle.now);
    let grace = one.claim.spec.termination_grace_period.as_ref().and_then(api::Period::length);
    let if_unhealthy =
        (one.node.leaving == Some(Reason::Unhealthy)).then_some(if one.node.ready { PATIENCE } else { Duration::ZERO });
    (
        begun,
        grace
            .into_iter()
            .chain(if_unhealthy)
            .map(|length| later(begun, length))
            .chain(stored::DEADLINE.read(metadata))
            .min(),
    )
}

/// Returns whether the node's pods and volumes have gone, or its time is up.
fn vacate(
    cycle: &Cycle<'_>,
    one: &Managed<'_>,
    stage: TerminationStage,
    may_go: &BTreeSet<Text>,
    draft: &mut Draft<'_>,
) -> bool {
    let (begun, deadline) = times(cycle, one);
    let Some(node) = one.object.filter(|_| deadline.is_none_or(|deadline| !draft.has_come(deadline))) else {
        return true;
    };
    if !node.has_taint(names::DISRUPTED_TAINT) {
        return false;
    }
    // Capacity comes first only while there is time for it.
    let is_surging = one.node.pods.iter().any(|pod| cycle.snapshot.pods[*pod].surging().is_some());
    let may_wait =
        one.node.leaving.is_some_and(Reason::awaits_capacity) || is_surging || !draft.has_lasted(begun, PATIENCE);
    let has_time = may_wait
        && deadline
            .is_none_or(|deadline| deadline.checked_sub(TIME_TO_DRAIN).is_ok_and(|moment| !draft.has_come(moment)));
    if !drain(cycle, one.node, deadline, has_time.then_some(may_go), draft) {
        return false;
    }
    let TerminationStage::Detaching { since } = stage else {
        draft.act(Subject::Claim(one.uid()), reach(cycle, one, "Drained"));
        return false;
    };
    // Pods that are never evicted keep their volumes to the end.
    let kept = one
        .node
        .pods
        .iter()
        .flat_map(|pod| &cycle.snapshot.pods[*pod].volumes)
        .filter(|volume| volume.needs.bound)
        .count();
    let attachments = cycle.world.readings.attachments.get().filter(|(seen, _)| *seen >= since);
    let is_detached =
        attachments.is_some_and(|(_, counts)| counts.get(&one.node.name).is_none_or(|count| *count <= kept));
    draft.decision.inquiries.attachments |= !is_detached;
    is_detached || draft.has_lasted(since, PATIENCE)
}

fn reach(cycle: &Cycle<'_>, one: &Managed<'_>, stage: &str) -> Option<Action> {
    let conditions = with_conditions(&one.claim.status.conditions, &[(stage, true, "")], cycle.now)?;
    Some(Action::SetStatus(Ref::claim(one.claim), json!({"conditions": conditions})))
}
