//! Begins, rolls back and ends a plan's removals.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::action::{Action, EventReason, Mark, NodeEdit, Ref, Subject};
use super::admission::Admitted;
use super::decision::{Cycle, Draft};
use super::stage::{Departure, Managed};
use super::{breaker, departure, waves};
use crate::api::{self, Text, names};
use crate::format::Removal;
use crate::render::price;
use crate::snapshot::{Node, NodeId, PodId, Reason, ReplacementStatus, Snapshot, Vanishing, later};

const STEP_TAINTS: [&str; 2] = [names::DISRUPTED_TAINT, names::LEAVING_TAINT];
pub const SPARED_FOR: Duration = Duration::from_mins(30);

/// Whether it is in a step, and no more pods can come to it.
pub fn is_marked(node: &Node) -> bool {
    node.is_in_step() && node.object.as_ref().is_none_or(|node| STEP_TAINTS.iter().any(|key| node.has_taint(key)))
}

/// Those that are dovetail's to lift. It sets the first.
fn own_taints(snapshot: &Snapshot) -> &'static [&'static str] {
    if snapshot.is_beside_karpenter { &[names::LEAVING_TAINT] } else { &STEP_TAINTS }
}

fn taint(snapshot: &Snapshot, one: &Managed<'_>) -> Option<Action> {
    departure::taint_with(one.object?, own_taints(snapshot)[0], false)
}

fn untaint(snapshot: &Snapshot, node: &api::Node) -> Option<Action> {
    let mut taints = node.spec.taints.clone();
    taints.retain(|taint| !own_taints(snapshot).contains(&taint.key.as_str()));
    let is_tainted = taints.len() < node.spec.taints.len();
    is_tainted.then(|| Action::EditNode(Ref::node(node), NodeEdit { taints: Some(taints), ..NodeEdit::default() }))
}

/// Its successor would tolerate the taint and come straight back, so it ends with its node.
pub fn stays_to_the_end(snapshot: &Snapshot, pod: PodId) -> bool {
    snapshot.template_of(pod).tolerates(names::DISRUPTED_TAINT)
}

/// Takes out of the plan the step that could not finish, if there is one, and leaves its nodes alone for a while.
pub fn refuse_endless(cycle: &Cycle<'_>, admitted: &mut Admitted<'_>, draft: &mut Draft<'_>) {
    let snapshot = cycle.snapshot;
    let ids =
        admitted.plan.removals.iter().filter_map(|removal| Some((snapshot.node_id(&removal.node)?, removal.reason)));
    let (leaving, is_new): (BTreeMap<NodeId, Reason>, _) =
        (ids.collect(), |id: &NodeId| snapshot.nodes[*id].leaving.is_none());
    let begun: Vec<NodeId> =
        leaving.iter().filter(|(id, why)| !why.is_forced() && is_new(id)).map(|(id, _)| *id).collect();
    if begun.is_empty() {
        return;
    }
    let vanishing = Vanishing::new(snapshot, |id| leaving.contains_key(&id));
    let (mut budgets, mut is_blocked) = (snapshot.pod_budgets.tally(), false);
    for one in begun.into_iter().filter_map(|id| cycle.managed_by_id(id)) {
        let mut last =
            one.node.pods.iter().map(|pod| &snapshot.pods[*pod]).filter(|pod| vanishing.goes_last(snapshot, pod));
        let Some((pod, budget)) = last.find_map(|pod| Some((pod, budgets.take(pod).err()?))) else { continue };
        let message = format!(
            "The node stays. kube-scheduler counts its domain in the topology spread of {} until it has gone, so all such pods must \
             be evicted before any is replaced, and PodDisruptionBudget {budget} does not allow that. Set nodeTaintsPolicy: Honor \
             in the constraint",
            pod.key
        );
        let mark = Mark::Staying { spared_until: Some(later(cycle.now, SPARED_FOR)) };
        let event = EventReason::RemovalBlocked.about(Ref::claim(one.claim), message);
        draft.act(Subject::Step(one.uid()), [Action::Mark(Ref::claim(one.claim), mark), Action::Say(event)]);
        is_blocked = true;
    }
    if is_blocked {
        admitted.begin_nothing(snapshot);
    }
}

pub fn advance(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let removals: BTreeMap<&Text, &Removal> =
        admitted.plan.removals.iter().map(|removal| (&removal.node, removal)).collect();
    let evicted: BTreeSet<&Text> = admitted.plan.evictions.iter().map(|eviction| &eviction.pod).collect();
    for one in cycle.managed.iter().filter(|one| !one.node.deleting) {
        let movable = || one.node.pods.iter().copied().filter(|pod| cycle.snapshot.pods[*pod].is_movable());
        let may_go = |pod: PodId| admitted.may_go.contains(&cycle.snapshot.pods[pod].key);
        let planned = removals.get(&one.node.name);
        let is_as_planned = admitted
            .basis
            .node_id(&one.node.name)
            .is_some_and(|id| admitted.basis.nodes[id].leaving == one.node.leaving);
        let actions = match (one.departure, planned) {
            _ if !is_as_planned => continue,
            (Some(Departure::Forced { .. }), _) => {
                let waits =
                    |pod: PodId| !may_go(pod) && (evicted.contains(&cycle.snapshot.pods[pod].key) || planned.is_none());
                if !movable().any(waits) {
                    draft.act(Subject::Departure(one.uid()), departure::delete(one));
                }
                continue;
            }
            (Some(Departure::Voluntary { reason, .. }), Some(removal)) if reason == removal.reason => {
                let is_emptied = movable().all(|pod| stays_to_the_end(cycle.snapshot, pod) && may_go(pod));
                go_on(cycle, admitted, one, reason, is_emptied, draft)
            }
            (_, Some(removal)) => begin(cycle, one, removal),
            (_, None) => roll_back(cycle, admitted, one, draft),
        };
        draft.act(Subject::Step(one.uid()), actions);
    }
}

/// The mark comes before the taint, and both before anything is evicted.
fn begin(cycle: &Cycle<'_>, one: &Managed<'_>, removal: &Removal) -> Vec<Action> {
    let (reason, claim) = (removal.reason, Ref::claim(one.claim));
    if reason.is_forced() && one.node.disruption_reason != Some(reason) {
        return Vec::new();
    }
    let cost = removal.hourly_price.map(|cost| format!("; it costs {} an hour", price(cost))).unwrap_or_default();
    let deadline = one.node.reclaimed_at.filter(|_| reason == Reason::Interrupted);
    let cause = deadline.map(|time| format!(", since its capacity block is ending and EC2 takes it at {time:.0}"));
    let message = format!("Removing the node as {reason}{}", cause.unwrap_or(cost));
    let event = EventReason::Removing.about(claim.clone(), message);
    let mark = Action::Mark(claim, Mark::Leaving { reason, since: cycle.now, deadline });
    [mark, Action::Say(event)].into_iter().chain(taint(cycle.snapshot, one)).collect()
}

/// An emptied node stays until its pods' successors have started, since a rollback would give it back to them.
fn go_on(
    cycle: &Cycle<'_>,
    admitted: &Admitted<'_>,
    one: &Managed<'_>,
    reason: Reason,
    is_emptied: bool,
    draft: &mut Draft<'_>,
) -> Vec<Action> {
    if !is_marked(one.node) {
        return taint(cycle.snapshot, one).into_iter().collect();
    }
    // Pods that were bound just before the taint are only in a plan that was made after it.
    let was_marked = admitted.basis.node_id(&one.node.name).is_some_and(|id| is_marked(&admitted.basis.nodes[id]));
    let may_end = is_emptied
        && was_marked
        && !cycle.recent.is_evicting()
        && one.node.replacement <= ReplacementStatus::Ending
        && cycle.snapshot.objection(one.node).is_none()
        && one.node.pods.iter().all(|pod| !cycle.snapshot.pods[*pod].is_protected());
    if !may_end || !draft.is_free(&Subject::Step(one.uid())) {
        return Vec::new();
    }
    let deletion = Action::DeleteClaim(Ref::claim(one.claim));
    if cycle.snapshot.is_empty(one.node) {
        breaker::note_success(cycle, one, reason, draft);
        return vec![deletion];
    }
    // Its pods end with it, so its deletion is a wave.
    let record = waves::record_last_pods(cycle, admitted, one.node, reason);
    if record.is_some_and(|record| draft.act(Subject::Wave, [record, deletion])) {
        breaker::note_success(cycle, one, reason, draft);
    }
    Vec::new()
}

fn roll_back(cycle: &Cycle<'_>, admitted: &Admitted<'_>, one: &Managed<'_>, draft: &mut Draft<'_>) -> Vec<Action> {
    // Karpenter may have stopped in the middle of a step of its own, which leaves a taint and no mark.
    let untaint = one.object.and_then(|node| untaint(cycle.snapshot, node));
    if one.departure.is_none() && untaint.is_none() {
        return Vec::new();
    }
    let kept = admitted.plan.kept.iter().find(|kept| one.departure.is_some() && kept.node == one.node.name);
    let message = format!("The node {}", kept.map_or("stays, since the plan does not remove it", |kept| &kept.message));
    let is_spared = one.departure.is_some() && !cycle.snapshot.paused;
    if let Some(Departure::Voluntary { reason, since }) = one.departure.filter(|_| is_spared) {
        breaker::note_rollback(cycle, one, reason, since, &message, draft);
    }
    let (claim, spared_until) = (Ref::claim(one.claim), is_spared.then(|| later(cycle.now, SPARED_FOR)));
    let mut actions = vec![Action::Say(EventReason::RemovalRolledBack.about(claim.clone(), message))];
    // The taint goes first: a mark without it is only begun again, but a taint without a mark would stay for ever.
    actions.extend(untaint.into_iter().chain([Action::Mark(claim, Mark::Staying { spared_until })]));
    actions
}
