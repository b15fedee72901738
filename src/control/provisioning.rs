//! Creates the NodeClaims that a plan buys, the most urgent first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::action::{Action, Subject};
use super::admission::Admitted;
use super::beside;
use super::decision::{Cycle, Draft};
use super::launch::fail_pool;
use super::order::{Order, Subnets, order};
use crate::api::Text;
use crate::format::{Eviction, Launch};
use crate::snapshot::{Circuit, Phase, PodId, PoolId, Reason};

pub fn create_claims(cycle: &Cycle<'_>, admitted: &Admitted<'_>, draft: &mut Draft<'_>) {
    let (snapshot, plan) = (cycle.snapshot, &admitted.plan);
    if plan.node_claims.is_empty() {
        return;
    }
    // A template that a claim would name may be on its way out.
    if cycle.recent.any_in_flight(|subject| *subject == Subject::Leftovers) {
        draft.decision.is_plan_stale = true;
        return;
    }
    let evictions: BTreeMap<&Text, &Eviction> =
        plan.evictions.iter().map(|eviction| (&eviction.pod, eviction)).collect();
    let pods_of = |launch: &Launch| launch.pods.iter().filter_map(|key| snapshot.pod_id(key)).collect::<Vec<PodId>>();
    let circuit_of = |pod: PodId| {
        let (pod, key) = (&snapshot.pods[pod], &snapshot.pods[pod].key);
        let reason = evictions.get(key).map(|eviction| eviction.reason).filter(|reason| !reason.is_forced());
        match reason.zip(pod.node) {
            Some((reason, node)) => snapshot.circuit(&snapshot.nodes[node], reason),
            None => Circuit::Launches(pod.workload()),
        }
    };
    // A repair is solved afresh each time, so until its nodes are up and its last wave has landed it might ask for others.
    let awaiting_nodes = snapshot
        .pods
        .iter()
        .filter(|pod| pod.is_movable() && pod.nominated.is_some_and(|node| snapshot.nodes[node].booting));
    let awaiting_nodes: BTreeSet<Option<PoolId>> =
        awaiting_nodes.filter_map(|pod| Some(snapshot.nodes[pod.node?].pool)).collect();
    let is_repair_waiting = |name: &Text| {
        let pool = snapshot.pools.iter().position(|pool| pool.name == *name);
        awaiting_nodes.contains(&pool)
            || snapshot.awaits_successors_in(pool)
            || admitted.basis.awaits_successors_in(pool)
    };
    let is_held_back = |circuit: &Circuit, draft: &mut Draft<'_>| {
        draft.state().is_open(circuit, cycle.now)
            || matches!(circuit, Circuit::Disruption { reason: Reason::DaemonSetDoesNotFit, pool } if is_repair_waiting(pool))
    };
    let urgency = |pod: PodId| (snapshot.pods[pod].phase == Phase::Pending, snapshot.template_of(pod).priority);
    let mut wanted: Vec<&Launch> = plan.node_claims.iter().collect();
    wanted.sort_by_cached_key(|launch| Reverse(pods_of(launch).into_iter().map(urgency).max()));

    let (mut subnets, mut created) = (Subnets::new(cycle), 0);
    for launch in wanted {
        let circuits: Vec<Circuit> = pods_of(launch).into_iter().map(circuit_of).collect();
        let is_wanted = circuits.is_empty() || !circuits.iter().all(|circuit| is_held_back(circuit, draft));
        let Some(pool) = snapshot.pool_named(&launch.node_pool).filter(|_| is_wanted) else { continue };
        if created == cycle.config.max_launches || draft.state().is_backing_off(&pool.name, cycle.now) {
            continue;
        }
        let disruption = circuits.into_iter().find(|circuit| matches!(circuit, Circuit::Disruption { .. }));
        if snapshot.is_beside_karpenter {
            let claim = Action::CreateClaim(beside::pinned_claim(cycle, pool, launch, disruption).into());
            // A claim that has just vanished is not written again before its offering is set aside.
            let is_new = !draft.state().pinned.contains_key(&launch.name);
            if is_new && draft.act(Subject::NewClaim(launch.name.clone()), [claim]) {
                beside::expect_launch(cycle, launch, draft);
                created += 1;
            }
            continue;
        }
        match order(cycle, pool, launch, disruption, &mut subnets) {
            Ok(Order { claim, templates, .. }) => {
                let missing = templates.into_iter().filter(|(name, _)| !cycle.recent.templates.contains(name));
                let missing = missing.map(|(_, spec)| Action::CreateTemplate { pool: pool.name.clone(), spec });
                let actions = missing.chain([Action::CreateClaim(claim.into())]);
                created += usize::from(draft.act(Subject::NewClaim(launch.name.clone()), actions));
            }
            Err(error) => fail_pool(cycle, &pool.name, &format!("{error:#}"), draft),
        }
    }
}
