//! Taints the nodes that must go, and deletes those that cannot wait. It needs no plan, no EC2 and no other watch.

use super::action::{Action, NodeEdit, Ref, Subject};
use super::decision::{Cycle, Draft};
use super::stage::{Departure, Managed};
use crate::api::{self, Taint, names};

const EXCLUDE_FROM_LOAD_BALANCERS: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

pub fn enforce(cycle: &Cycle<'_>, draft: &mut Draft<'_>) {
    for one in &cycle.managed {
        let actions = match one.departure {
            Some(Departure::Terminating(_)) => one.object.and_then(|node| taint(node, true)).into_iter().collect(),
            Some(Departure::Forced { reason, since, deadline }) => {
                // Deletion takes a node out of load balancers, so it waits for capacity, for up to half of any grace period.
                let grace = one.claim.spec.termination_grace_period.as_ref().and_then(api::Period::length);
                let can_wait = reason.awaits_capacity()
                    && deadline.is_none()
                    && grace.is_none_or(|grace| !draft.has_lasted(since, grace / 2));
                if can_wait {
                    one.object.and_then(|node| taint(node, false)).into_iter().collect()
                } else {
                    delete(one)
                }
            }
            Some(Departure::Voluntary { .. }) | None => Vec::new(),
        };
        draft.act(Subject::Departure(one.uid()), actions);
    }
}

pub fn delete(one: &Managed<'_>) -> Vec<Action> {
    one.object
        .and_then(|node| taint(node, true))
        .into_iter()
        .chain([Action::DeleteClaim(Ref::claim(one.claim))])
        .collect()
}

/// Keeps new pods off the node and, if its going `is_final`, takes it out of load balancers. `None` if that is done.
pub fn taint(node: &api::Node, is_final: bool) -> Option<Action> {
    taint_with(node, names::DISRUPTED_TAINT, is_final)
}

pub fn taint_with(node: &api::Node, key: &str, is_final: bool) -> Option<Action> {
    let mut edit = NodeEdit::default();
    if !node.has_taint(key) {
        edit.taints = Some([&node.spec.taints[..], &[Taint::new(key, "NoSchedule")]].concat());
    }
    if is_final && node.metadata.label(EXCLUDE_FROM_LOAD_BALANCERS).is_none() {
        edit.labels.push((EXCLUDE_FROM_LOAD_BALANCERS.into(), Some("karpenter".into())));
    }
    (edit != NodeEdit::default()).then(|| Action::EditNode(Ref::node(node), edit))
}
