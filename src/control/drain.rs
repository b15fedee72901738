//! Empties a node that is being terminated, through the Eviction API.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::action::{Action, EventReason, EvictionCause, Ref, Subject};
use super::decision::{Cycle, Draft};
use super::events::explain_stay;
use super::surge;
use crate::api::{Text, names};
use crate::snapshot::{Node, Phase, Pod, Role, age};

const CRITICAL_PRIORITY: i64 = 2_000_000_000;
const SHORTEST_GRACE: Duration = Duration::from_secs(1);

/// Ordinary pods go first, then ordinary DaemonSet pods, then the critical ones of each. With `may_go`, the workload pods
/// that are not in it wait for their new place. Returns whether the node is empty.
pub fn drain(
    cycle: &Cycle<'_>,
    node: &Node,
    deadline: Option<Timestamp>,
    may_go: Option<&BTreeSet<Text>>,
    draft: &mut Draft<'_>,
) -> bool {
    let snapshot = cycle.snapshot;
    let pods = node.pods.iter().map(|pod| &snapshot.pods[*pod]).filter(|pod| {
        // One that tolerates the taint would only come back.
        pod.role != Role::Static
            && pod.phase != Phase::Waiting
            && !pod.has_overstayed(cycle.now)
            && !snapshot.templates[pod.template].tolerates(names::DISRUPTED_TAINT)
    });
    let turn = |pod: &Pod| (snapshot.templates[pod.template].priority >= CRITICAL_PRIORITY, pod.role != Role::Workload);
    let Some(first) = pods.clone().map(turn).min() else { return !snapshot.hides_pod_on(node) };
    let mut budgets = snapshot.pod_budgets.tally();
    // One that waits for its successor is evicted here only once there is no time left for that.
    let is_due = |pod: &Pod| pod.phase == Phase::Bound || (pod.surging().is_some() && may_go.is_none());
    for pod in pods.filter(|pod| is_due(pod) && !cycle.recent.was_evicted(&pod.key)) {
        let Some(object) = pod.object.as_deref() else { continue };
        let (target, uid) = (Ref::pod(object), object.metadata.uid.clone());
        let last_moment = deadline.and_then(|deadline| deadline.checked_sub(object.grace_period()).ok());
        if let Some(deadline) = deadline.filter(|_| last_moment.is_none_or(|moment| draft.has_come(moment))) {
            let event = EventReason::Deleted.about(target.clone(), "Deleted, since its node's time is up");
            let grace = Some(age(cycle.now, deadline).max(SHORTEST_GRACE));
            draft.act(Subject::Pod(uid), [Action::DeletePod { pod: target, grace }, Action::Say(event)]);
        } else if let Some(annotation) = pod.protection {
            explain_stay(target, &node.name, &format!("it is marked {annotation}"), draft);
        } else if turn(pod) == first
            && (pod.role != Role::Workload || may_go.is_none_or(|pods| pods.contains(&pod.key)))
        {
            let subject = Subject::Eviction { pod: uid, is_budget_spent: budgets.take(pod).is_err() };
            let (node, cause) = (node.name.clone(), EvictionCause::Drain);
            let in_good_time = may_go.and_then(|_| surge::begin_move(pod, cause));
            draft.act(subject, [in_good_time.unwrap_or(Action::Evict { pod: target, node, cause })]);
        }
    }
    false
}
