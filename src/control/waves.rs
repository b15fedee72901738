//! Evicts a plan's pods a few at a time. A wave follows only when the successors of the last have started.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::action::{Action, EventReason, EvictionCause, NodeEdit, Ref, Subject};
use super::admission::{Admitted, is_running};
use super::decision::{Cycle, Draft};
use super::steering::{rivals, steer_from};
use super::steps::{SPARED_FOR, is_marked, stays_to_the_end};
use super::{breaker, landing, surge};
use crate::api::{CPU, MEMORY, Text};
use crate::snapshot::{EvictionRecord, Node, NodeId, Pod, Reason, ReplacementStatus, Snapshot, age, later, stored};

const LARGEST_WAVE: usize = 100;
/// A wave takes one in this many of the pods that are left.
const WAVE_SHARE: usize = 3;
/// With more destinations, a wave for each would take too long, and a stray successor matters less.
const MOST_STEERED: usize = 20;
/// For a node to drain and its instance to end, and for Kubernetes to collect the pods that were left on it.
const TIME_TO_TERMINATE: Duration = Duration::from_mins(10);
/// As on a general-purpose type.
const BYTES_PER_MILLICORE: i64 = 4 << 20;

#[derive(Clone, Copy)]
struct Move<'a> {
    pod: &'a Pod,
    from: NodeId,
    to: NodeId,
    reason: Reason,
    /// Its node stays, and a DaemonSet pod is to have its room.
    makes_room: bool,
}

struct Wave<'a> {
    moves: Vec<Move<'a>>,
    rivals: BTreeSet<NodeId>,
}

pub fn advance(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let snapshot = cycle.snapshot;
    if !admitted.is_whole || cycle.recent.is_evicting() || draft.has_taken(|subject| *subject == Subject::Wave) {
        return;
    }
    let wave = next_wave(cycle, admitted, draft);
    forget_records(cycle, admitted, draft);
    match wave {
        Some(wave) => _ = draft.act(Subject::Wave, actions(cycle, &wave)),
        None if snapshot.nodes.iter().any(|node| node.replacement.is_landing()) => {}
        None => {
            for (id, edit) in steer_from(snapshot, &BTreeSet::new()) {
                let Some(node) = &snapshot.nodes[id].object else { continue };
                draft.act(Subject::Node(node.metadata.uid.clone()), [Action::EditNode(Ref::node(node), edit)]);
            }
        }
    }
}

/// The plan's voluntary moves from nodes that are ready for them. A pool moves nothing until all of its pods have a running place.
fn moves<'a>(snapshot: &'a Snapshot, admitted: &Admitted<'_>) -> Vec<Move<'a>> {
    let (plan, basis) = (&admitted.plan, admitted.basis);
    let homes: BTreeMap<&Text, &Text> = plan.placements().collect();
    let removed: BTreeSet<&Text> = plan.removals.iter().map(|removal| &removal.node).collect();
    let (mut moves, mut waiting_pools) = (Vec::new(), BTreeSet::new());
    for eviction in plan.evictions.iter().filter(|eviction| !eviction.reason.is_forced()) {
        let Some(from) = snapshot.node_id(&eviction.node) else { continue };
        let home = homes.get(&eviction.pod).and_then(|home| snapshot.node_once_named(home));
        let Some(to) = home.filter(|to| is_running(&snapshot.nodes[*to]) && snapshot.nodes[*to].leaving.is_none())
        else {
            waiting_pools.insert(snapshot.nodes[from].pool);
            continue;
        };
        let is_there = |pod: &usize| snapshot.pods[*pod].is_movable() && snapshot.pods[*pod].node == Some(from);
        let Some(pod) = snapshot.pod_id(&eviction.pod).filter(is_there) else { continue };
        let makes_room = !removed.contains(&eviction.node);
        // Pods that were bound just before the taint are only in a plan that was made after it.
        let was_marked = basis.node_id(&eviction.node).is_some_and(|id| is_marked(&basis.nodes[id]));
        let is_due = makes_room || (was_marked && is_marked(&snapshot.nodes[from]) && !stays_to_the_end(snapshot, pod));
        if is_due && snapshot.lasting_objection(pod).is_none() && snapshot.objection(&snapshot.nodes[from]).is_none() {
            moves.push(Move { pod: &snapshot.pods[pod], from, to, reason: eviction.reason, makes_room });
        }
    }
    let waits =
        |pool| waiting_pools.contains(&pool) || snapshot.awaits_successors_in(pool) || basis.awaits_successors_in(pool);
    moves.retain(|one| !waits(snapshot.nodes[one.from].pool));
    moves
}

fn next_wave<'a>(cycle: &Cycle<'a>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) -> Option<Wave<'a>> {
    let snapshot = cycle.snapshot;
    if admitted.plan.evictions.is_empty() {
        return None;
    }
    let mut moves = moves(snapshot, admitted);
    moves.iter().filter(|one| one.makes_room).for_each(|one| breaker::note_repair(cycle, one.from, one.pod, draft));
    moves.retain(|one| !draft.state().is_open(&snapshot.circuit(&snapshot.nodes[one.from], one.reason), cycle.now));
    let size = moves.len().div_ceil(WAVE_SHARE).min(LARGEST_WAVE);
    let destinations: BTreeSet<NodeId> = moves.iter().map(|one| one.to).collect();
    let sources: BTreeSet<NodeId> = moves.iter().map(|one| one.from).collect();
    // A node gives before it takes. Successors may land wherever there is room, so the large go while there is the most.
    moves.sort_by_key(|one| {
        let requests = &snapshot.templates[one.pod.template].requests;
        (sources.contains(&one.to), -(requests.get(CPU) + requests.get(MEMORY) / BYTES_PER_MILLICORE))
    });
    let (last, mut moves): (Vec<Move<'_>>, _) =
        moves.into_iter().partition(|one| !one.makes_room && snapshot.vanishing.goes_last(snapshot, one.pod));
    let is_possible = |one: &Move<'_>| {
        one.pod.object.as_ref().is_some_and(|object| !cycle.recent.was_refused(&object.metadata.uid))
            && !snapshot.is_owed_its_like(one.pod)
            && !snapshot.nodes[one.to].has(&stored::CORDONED_SINCE)
    };
    let has_room = |one: &Move<'_>| {
        snapshot.templates[one.pod.template].requests.fits_in(&snapshot.room_on(&snapshot.nodes[one.to]))
    };
    let mut budgets = snapshot.pod_budgets.tally();
    // Nodes that trade pods, and pods whose successors must wait for their nodes to go, can only be moved all at once.
    let is_trade = moves.iter().all(|one| sources.contains(&one.to) && !has_room(one));
    if is_trade {
        let together = if moves.is_empty() { last } else { moves };
        let may_all_go = together.iter().all(|one| {
            is_possible(one) && (has_room(one) || sources.contains(&one.to)) && budgets.take(one.pod).is_ok()
        });
        return (may_all_go && !together.is_empty()).then(|| Wave { moves: together, rivals: BTreeSet::new() });
    }
    moves.retain(|one| is_possible(one) && has_room(one) && snapshot.pod_budgets.exhausted(one.pod).is_none());
    let (open, is_steered) = (moves.first()?.to, destinations.len() <= MOST_STEERED);
    // The plan has left a spread room for one pod more than it has, and not for several.
    let mut spreading = BTreeSet::new();
    let mut may_overlap = |pod: &Pod| {
        !pod.surges() || snapshot.templates[pod.template].spread.is_empty() || spreading.insert(pod.template)
    };
    let to_open = moves.into_iter().filter(|one| !is_steered || one.to == open);
    let chosen = to_open.filter(|one| may_overlap(one.pod) && budgets.take(one.pod).is_ok());
    let moves: Vec<Move<'_>> = chosen.take(size).collect();
    let pods: Vec<_> = moves.iter().map(|one| &snapshot.templates[one.pod.template]).collect();
    let rivals = if is_steered { &rivals(snapshot, open, &pods, &destinations) - &sources } else { BTreeSet::new() };
    Some(Wave { moves, rivals })
}

/// Each node's record comes before any eviction, so that a later run knows which successors to wait for.
fn actions(cycle: &Cycle<'_>, wave: &Wave<'_>) -> Vec<Action> {
    let snapshot = cycle.snapshot;
    let mut edits = steer_from(snapshot, &wave.rivals);
    let owed = snapshot.owed_for(wave.moves.iter().map(|one| one.pod));
    let by_source: BTreeMap<NodeId, &Move<'_>> = wave.moves.iter().map(|one| (one.from, one)).collect();
    for (id, first) in by_source {
        let (node, edit) = (&snapshot.nodes[id], edits.entry(id).or_default());
        let owners: BTreeSet<Text> =
            wave.moves.iter().filter(|one| one.from == id).filter_map(|one| one.pod.owner()).collect();
        let owed = owed.iter().filter(|(owner, _)| owners.contains(*owner));
        edit.annotations.push(stored::EVICTIONS.set(&EvictionRecord::after_wave(node, first.reason, owed, cycle.now)));
        if let Some(object) = node.object.as_deref().filter(|_| first.makes_room) {
            // DaemonSet pods tolerate a cordon and the successors do not, so the freed room goes where it should.
            landing::cordon(object, cycle.now, edit);
            edit.annotations.push(stored::REPAIRED_AT.set(&cycle.now));
        }
    }
    let edits = edits
        .into_iter()
        .filter_map(|(id, edit)| Some(Action::EditNode(Ref::node(snapshot.nodes[id].object.as_ref()?), edit)));
    let evictions = wave.moves.iter().filter_map(|one| {
        let cause = if one.makes_room { EvictionCause::Repair } else { EvictionCause::Replacement };
        surge::begin_move(one.pod, cause)
    });
    edits.chain(evictions).collect()
}

/// For pods that end with their node: notes what their owners will owe, on their new node since the old one will be gone.
/// `None` while an earlier wave is still owed successors.
pub fn record_last_pods(cycle: &Cycle<'_>, admitted: &Admitted<'_>, node: &Node, reason: Reason) -> Option<Action> {
    let snapshot = cycle.snapshot;
    let ids = node.pods.iter().copied().filter(|pod| snapshot.pods[*pod].is_movable());
    let pods = ids.clone().map(|pod| &snapshot.pods[pod]);
    if ids
        .into_iter()
        .any(|pod| snapshot.is_owed_its_like(&snapshot.pods[pod]) || snapshot.lasting_objection(pod).is_some())
    {
        return None;
    }
    let first = pods.clone().next()?;
    let (_, home) = admitted.plan.placements().find(|(pod, _)| **pod == first.key)?;
    let (home, mut owed) = (&snapshot.nodes[snapshot.node_once_named(home)?], snapshot.owed_for(pods));
    owed.values_mut().for_each(|owed| owed.grace_seconds = owed.grace_seconds.max(TIME_TO_TERMINATE.as_secs()));
    let record = stored::EVICTIONS.set(&EvictionRecord::after_wave(home, reason, owed.iter(), cycle.now));
    Some(Action::EditNode(
        Ref::node(home.object.as_ref()?),
        NodeEdit { annotations: vec![record], ..NodeEdit::default() },
    ))
}

/// Takes away the records that have nothing more to tell, and ends the repairs that get nowhere.
fn forget_records(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let sources: BTreeSet<&Text> = admitted.plan.evictions.iter().map(|eviction| &eviction.node).collect();
    for node in cycle.snapshot.nodes.iter().filter(|node| node.leaving.is_none()) {
        let Some((object, record)) = node.object.as_deref().zip(EvictionRecord::of(node)) else { continue };
        let edited =
            |change| Action::EditNode(Ref::node(object), NodeEdit { annotations: vec![change], ..NodeEdit::default() });
        let actions = if !sources.contains(&node.name) && node.replacement == ReplacementStatus::Over {
            vec![edited(stored::EVICTIONS.clear())]
        } else if sources.contains(&node.name) && age(record.first, record.last) > cycle.config.step_timeout() {
            let message = "The pods that a DaemonSet needs moved could not be evicted, so the node is left alone";
            let event = EventReason::RepairTimedOut.about(Ref::node(object), message);
            vec![edited(stored::SPARED_UNTIL.set(&later(cycle.now, SPARED_FOR))), Action::Say(event)]
        } else {
            continue;
        };
        draft.act(Subject::Record(object.metadata.uid.clone()), actions);
    }
}
