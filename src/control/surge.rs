//! Ends each surge: evicts the pod once its successor is Ready, or gives it back to its ReplicaSet.

use std::collections::BTreeSet;
use std::time::Duration;

use super::action::{Action, Event, EventReason, EvictionCause, NodeEdit, Ref, Subject};
use super::decision::{Cycle, Draft};
use super::steps::SPARED_FOR;
use crate::api::{self, OwnerReference, names};
use crate::snapshot::{Begun, Node, Pod, Reason, Snapshot, Surge, SurgeRecord, later, stored};

/// Time for an eviction to show in the cache.
const TIME_TO_SHOW: Duration = Duration::from_secs(5);

/// What begins the pod's move: its eviction or, if its successor is to start first, its parting from its ReplicaSet.
pub fn begin_move(pod: &Pod, cause: EvictionCause) -> Option<Action> {
    let (target, node) = (Ref::pod(pod.object.as_ref()?), pod.node_name.clone());
    Some(match pod.surge.as_deref() {
        Some(Surge::Wanted { record, .. }) => Action::Surge { pod: target, node, cause, record: record.clone().into() },
        _ => Action::Evict { pod: target, node, cause },
    })
}

/// It gets its owner back too, so that Kubernetes collects it if the ReplicaSet has gone meanwhile.
pub fn undo(pod: &api::Pod, record: &SurgeRecord) -> Action {
    let is_other = |owner: &&OwnerReference| !owner.controller.0 && **owner != record.replica_set;
    let owners = pod.metadata.owner_references.iter().filter(is_other).chain([&record.replica_set]);
    Action::UndoSurge { pod: Ref::pod(pod), hash: record.hash.clone(), owners: owners.cloned().collect() }
}

pub fn follow(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    let snapshot = cycle.snapshot;
    let mut told = BTreeSet::new();
    for pod in snapshot.pods.iter().filter(|pod| pod.surge.is_some()) {
        let Some((object, node)) = pod.object.as_deref().zip(pod.node) else { continue };
        match (pod.surging(), pod.surge.as_deref()) {
            (Some(begun), _) => end(cycle, pod, object, &snapshot.nodes[node], begun, draft),
            (_, Some(Surge::Refused { why, is_own: true })) if told.insert(pod.workload()) => {
                let message = format!("{} is not honoured, so a move would evict this pod first: {why}", names::SURGE);
                draft.say(EventReason::SurgeRefused.about(Ref::pod(object), message), Event::REPEAT);
            }
            _ => {}
        }
    }
}

fn end(cycle: &Cycle<'_>, pod: &Pod, object: &api::Pod, node: &Node, begun: &Begun, draft: &mut Draft<'_>) {
    let (snapshot, subject) = (cycle.snapshot, Subject::Surge(object.metadata.uid.clone()));
    let must_go = node.deleting || node.leaving.is_some_and(Reason::is_forced);
    let is_drained = node.deleting && !snapshot.is_beside_karpenter && !pod.is_protected();
    let is_relieved = begun.relieved_at.is_some_and(|time| draft.has_come(time));
    let is_overdue = draft.has_come(begun.deadline);
    let is_allowed = snapshot.pod_budgets.exhausted(pod).is_none();
    let evict = |cause| [Action::Evict { pod: Ref::pod(object), node: node.name.clone(), cause }];
    let why = match needlessness(snapshot, pod, node).filter(|_| !must_go) {
        Some(why) => why,
        None if is_relieved && is_allowed && !pod.is_protected() => {
            draft.act_then_rest(subject, evict(EvictionCause::Surged), TIME_TO_SHOW);
            return;
        }
        None if !is_overdue => return,
        None if is_drained && is_allowed => {
            draft.act_then_rest(subject, evict(EvictionCause::Drain), TIME_TO_SHOW);
            return;
        }
        None if is_relieved => "its PodDisruptionBudget has not let it go".into(),
        None => "its Deployment has not got a Ready successor in time".into(),
    };
    // Once the pod is back, nothing else would show that this node's step has failed.
    let has_failed = is_overdue || snapshot.stall_on(node).is_some();
    let spare = node.object.as_deref().filter(|_| has_failed).map(|node| {
        let annotations = vec![stored::SPARED_UNTIL.set(&later(cycle.now, SPARED_FOR))];
        Action::EditNode(Ref::node(node), NodeEdit { annotations, ..NodeEdit::default() })
    });
    let event =
        EventReason::SurgeUndone.about(Ref::pod(object), format!("It stays, and is its ReplicaSet's again: {why}"));
    draft.act(subject, spare.into_iter().chain([undo(object, &begun.record), Action::Say(event)]));
}

/// Why the pod is no longer to be moved, if so.
fn needlessness(snapshot: &Snapshot, pod: &Pod, node: &Node) -> Option<String> {
    let is_wanted = node.is_in_step() || snapshot.absent_daemons(node).next().is_some();
    (snapshot.objection(node).map(|why| format!("its node is not to be disturbed, since {why}")))
        .or_else(|| pod.protection.map(|annotation| format!("it is marked {annotation}")))
        .or_else(|| (!is_wanted).then(|| "its node's room is no longer wanted".into()))
}
