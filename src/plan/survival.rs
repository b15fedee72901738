//! `--survive`: no node, or no zone, holds more than half of a workload's replicas.

use std::collections::{BTreeMap, BTreeSet};

use super::{Options, Round};
use crate::formulate::{ReplicaCaps, SolveRequest};
use crate::snapshot::{FailureDomain, NodeId, PodId, Reason, Snapshot, WorkloadId, age};

pub fn caps(snapshot: &Snapshot, options: &Options) -> BTreeMap<WorkloadId, ReplicaCaps> {
    let Some(domain) = options.survive else { return BTreeMap::new() };
    let replicated = snapshot.workloads.iter().enumerate().filter(|(_, workload)| workload.replicas > 1);
    let caps = |half: u32| ReplicaCaps { on_a_node: half, in_a_zone: (domain == FailureDomain::Zone).then_some(half) };
    replicated.map(|(id, workload)| (id, caps(workload.half()))).collect()
}

/// Offers `try_remove` the nodes with replicas beyond the half, those with the most first, until none is left.
pub fn remove_concentrated(
    snapshot: &Snapshot,
    options: &Options,
    gone: &mut BTreeMap<NodeId, Reason>,
    mut try_remove: impl FnMut(&mut BTreeMap<NodeId, Reason>, NodeId) -> bool,
) {
    for domain in
        [FailureDomain::Zone, FailureDomain::Node].into_iter().filter(|domain| Some(*domain) <= options.survive)
    {
        let staying: Vec<NodeId> = (0..snapshot.nodes.len()).filter(|id| !gone.contains_key(id)).collect();
        let mut counts = snapshot.replicas_by_domain(staying.iter().map(|id| &snapshot.nodes[*id]), domain);
        let surplus = |id: NodeId, counts: &BTreeMap<_, u32>| snapshot.surplus_on(&snapshot.nodes[id], domain, counts);
        let is_of_age = |id: &NodeId| {
            let node = &snapshot.nodes[*id];
            let can_launch = node.pool.is_some_and(|pool| snapshot.pools[pool].unusable.is_none());
            can_launch
                && !node.booting
                && node.created.is_none_or(|created| age(created, snapshot.now) >= options.min_node_age)
        };
        let mut order: Vec<_> = staying.into_iter().filter(is_of_age).map(|id| (surplus(id, &counts), id)).collect();
        order.retain(|(surplus, _)| *surplus > 0);
        order.sort_by_key(|(surplus, id)| (std::cmp::Reverse(*surplus), snapshot.nodes[*id].pods.len()));
        for (_, id) in order {
            if surplus(id, &counts) > 0 && try_remove(gone, id) {
                for (key, count) in snapshot.replicas_by_domain([&snapshot.nodes[id]], domain) {
                    counts.entry(key).and_modify(|left| *left -= count);
                }
            }
        }
    }
}

/// The request with the next cap given up for each workload that has a pod left out, if there is one. A pod that is
/// moved only for the sake of its cap had better stay.
pub fn loosened(snapshot: &Snapshot, round: &Round) -> Option<SolveRequest> {
    let is_rebalanced = |pod: &PodId| {
        snapshot.pods[*pod].node.and_then(|node| round.request.gone.get(&node)) == Some(&Reason::Concentrated)
    };
    let left = round.outcome.left.iter().filter(|pod| !is_rebalanced(pod));
    let hindered: BTreeSet<WorkloadId> = left
        .filter_map(|pod| snapshot.pods[*pod].replica_of)
        .filter(|id| round.request.replica_caps.contains_key(id))
        .collect();
    (!hindered.is_empty() && round.has_placeable_left()).then(|| {
        let mut request = round.request.clone();
        request.replica_caps.retain(|id, caps| !hindered.contains(id) || caps.in_a_zone.take().is_some());
        request
    })
}
