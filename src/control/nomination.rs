//! Writes down which pods a plan puts on each node, and notices when a node does not take them.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::action::{Action, EventReason, Ref, Subject};
use super::admission::Admitted;
use super::decision::{Cycle, Draft};
use super::stage::Managed;
use crate::api::Text;
use crate::snapshot::{NodeId, Phase, Pod, Role, Snapshot, age, stored};

/// How long a node that was bought for a repair waits for a PodDisruptionBudget.
const KEPT_FOR_REPAIR: Duration = Duration::from_hours(1);

pub fn update(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let (snapshot, plan) = (cycle.snapshot, &admitted.plan);
    let evicted: BTreeSet<&Text> = plan.evictions.iter().map(|eviction| &eviction.pod).collect();
    let still_needs_place = |pod: &&Pod| {
        let is_own = if pod.is_movable() { evicted.contains(&pod.key) } else { !snapshot.is_beside_karpenter };
        pod.role == Role::Workload && is_own
    };
    let mut planned: BTreeMap<NodeId, Vec<&Pod>> = BTreeMap::new();
    for entry in &plan.existing_nodes {
        let pods = entry.pods.iter().filter_map(|key| Some(&snapshot.pods[snapshot.pod_id(key)?]));
        planned
            .extend(snapshot.node_once_named(&entry.name).map(|node| (node, pods.filter(still_needs_place).collect())));
    }
    for one in cycle.managed.iter().filter(|_| admitted.is_whole) {
        let pods = planned.get(&one.id).map_or(&[][..], Vec::as_slice);
        let is_listed = stored::NOMINATED_PODS.is_on(&one.claim.metadata);
        if (one.node.booting || is_listed || pods.iter().any(|pod| pod.is_movable()))
            && let Some(list) = new_list(snapshot, one, pods, &evicted)
        {
            let change =
                if list.is_empty() { stored::NOMINATED_PODS.clear() } else { stored::NOMINATED_PODS.set(&list) };
            draft.act(Subject::Nominations(one.uid()), [Action::Annotate(Ref::claim(one.claim), vec![change])]);
        }
    }

    // A pod may be waiting for its peers in other zones.
    let is_fleet_coming = !plan.node_claims.is_empty()
        || snapshot.nodes.iter().any(|node| (node.booting || node.is_held()) && node.has(&stored::NOMINATED_PODS));
    let has_cause_to_wait = |pod: &Pod| {
        let template = &snapshot.templates[pod.template];
        (is_fleet_coming && template.spread.len() + template.affinity.len() > 0) || snapshot.vanishing.holds_back(pod)
    };
    for (node, pods) in planned.iter().filter(|(node, _)| !snapshot.nodes[**node].booting) {
        for pod in pods.iter().filter(|pod| pod.phase == Phase::Pending && !has_cause_to_wait(pod)) {
            watch_over(cycle, *node, pod, draft);
        }
    }
}

/// The node's list of nominated pods as it should be, if it must change.
fn new_list(snapshot: &Snapshot, one: &Managed<'_>, planned: &[&Pod], evicted: &BTreeSet<&Text>) -> Option<Vec<Text>> {
    let list = stored::NOMINATED_PODS.read(&one.claim.metadata);
    let listed = list.iter().flatten().filter_map(|key| snapshot.pod_id(key));
    let listed = listed.map(|pod| &snapshot.pods[pod]).filter(|pod| pod.node != Some(one.id));
    // No plan knows of a successor that has yet to appear, and its node would look unwanted.
    let late = listed.clone().filter(|pod| pod.is_ending(snapshot.now) && pod.is_succeeded_late());
    // Nor does a plan show the rest of a repair while its first evictions have used up a PodDisruptionBudget.
    let is_new = one.node.created.is_some_and(|created| age(created, snapshot.now) < KEPT_FOR_REPAIR);
    let is_held_up = |pod: &&Pod| {
        let is_crowded = |node: NodeId| !snapshot.nodes[node].pending_daemons.is_empty();
        is_new
            && pod.is_movable()
            && pod.node.is_some_and(is_crowded)
            && snapshot.pod_budgets.exhausted(pod).is_some()
            && !evicted.contains(&pod.key)
    };
    let wanted: Vec<&Pod> = planned.iter().copied().chain(late).chain(listed.clone().filter(is_held_up)).collect();
    // Pods that have landed stay on the list until all have, which saves a write for each.
    let outstanding = listed.filter(|pod| matches!(pod.phase, Phase::Pending | Phase::Bound)).count();
    let is_current = if wanted.is_empty() {
        !stored::NOMINATED_PODS.is_on(&one.claim.metadata)
    } else {
        let is_listed = |pod: &&Pod| list.as_ref().is_some_and(|list| list.contains(&pod.key));
        planned.iter().all(is_listed)
            && outstanding <= wanted.iter().filter(|pod| pod.phase != Phase::Terminating).count()
    };
    (!is_current).then(|| wanted.iter().map(|pod| pod.key.clone()).collect())
}

/// A pod that a running node has not taken in time is planned again without it.
fn watch_over(cycle: &Cycle<'_>, id: NodeId, pod: &Pod, draft: &mut Draft<'_>) {
    let (node, Some(object)) = (&cycle.snapshot.nodes[id], &pod.object) else { return };
    let (patience, target) = (cycle.config.hold_timeout, Ref::pod(object));
    let initialized = node.claim.as_ref().and_then(|claim| claim.since("Initialized"));
    let nominated_since = initialized
        .max(object.metadata.creation_timestamp)
        .filter(|_| pod.nominated == Some(id) && initialized.is_some());
    let actions = match nominated_since.or(stored::EXPECTED_SINCE.or_long_ago(&object.metadata)) {
        None => vec![Action::Annotate(target, vec![stored::EXPECTED_SINCE.set(&cycle.now)])],
        Some(since)
            if draft.has_lasted(since, patience) && !node.is_held() && !pod.refused_by.contains(node.claim_name()) =>
        {
            let refusers = pod.refused_by.iter().chain([node.claim_name()]).cloned().collect();
            let message = format!(
                "Node {} has not taken this pod in {}, so it is planned again without that node",
                node.name,
                humantime::format_duration(patience)
            );
            vec![
                Action::Annotate(
                    target.clone(),
                    vec![stored::REFUSED_BY.set(&refusers), stored::EXPECTED_SINCE.clear()],
                ),
                Action::Say(EventReason::PlacementRefused.about(target, message)),
            ]
        }
        Some(_) => Vec::new(),
    };
    draft.act(Subject::Pod(object.metadata.uid.clone()), actions);
}
