//! What the loss of one node, zone or spot pool would take down once a plan is carried out.

use std::collections::{BTreeMap, BTreeSet};

use super::{Loss, Options, Resilience, Round, dollars, survival};
use crate::api::{Text, names};
use crate::catalog::CapacityType;
use crate::snapshot::{FailureDomain, Phase, PodId, Role, Snapshot, WorkloadId, spare_of};

/// A node of the end state.
struct Host {
    name: Text,
    zone: Option<Text>,
    /// `type/zone`
    spot_pool: Option<Text>,
    pods: usize,
    replicas: BTreeMap<WorkloadId, u32>,
}

/// What one node, zone or spot pool holds.
#[derive(Default)]
struct Holding {
    nodes: usize,
    pods: usize,
    replicas: BTreeMap<WorkloadId, u32>,
}

/// `names` are those of the new nodes. It also returns warnings of what does not hold.
pub fn assess(snapshot: &Snapshot, options: &Options, round: &Round, names: &[Text]) -> (Resilience, Vec<String>) {
    let (outcome, hosts) = (&round.outcome, hosts(snapshot, round, names));
    let mut placed = vec![0; snapshot.workloads.len()];
    hosts.iter().flat_map(|host| &host.replicas).for_each(|(id, count)| placed[*id] += count);
    let (nodes, zones) = (holdings(&hosts, |host| Some(&host.name)), holdings(&hosts, |host| host.zone.as_ref()));
    let whole = |holding: &Holding| -> Vec<WorkloadId> {
        holding.replicas.iter().filter(|(id, count)| **count == placed[**id]).map(|(id, _)| *id).collect()
    };
    let stacked = |all: &BTreeMap<&Text, Holding>| all.values().flat_map(whole).filter(|id| placed[*id] > 1).count();
    let worst = |all: &BTreeMap<&Text, Holding>| {
        let (name, holding) = all.iter().rev().max_by_key(|(_, holding)| (whole(holding).len(), holding.pods))?;
        let mut workloads_down: Vec<Text> =
            whole(holding).into_iter().map(|id| snapshot.workloads[id].key.clone()).collect();
        workloads_down.sort();
        Some(Loss { name: Text::clone(name), nodes: holding.nodes, pods: holding.pods, workloads_down })
    };
    let loosened = survival::caps(snapshot, options)
        .into_iter()
        .filter(|(id, caps)| round.request.replica_caps.get(id) != Some(caps));
    let resilience = Resilience {
        hourly_cost: dollars(outcome.resilience_premium),
        hourly_cost_of_spot_share: dollars(outcome.spot_premium.max(0.0)),
        largest_spot_share: outcome.spot.largest_share().filter(|_| !options.list_price).map(dollars),
        nodes_by_zone: zones.iter().map(|(zone, holding)| (Text::clone(zone), holding.nodes)).collect(),
        workloads_on_one_node: stacked(&nodes),
        workloads_in_one_zone: stacked(&zones),
        worst_node: worst(&nodes),
        worst_zone: worst(&zones),
        worst_spot_pool: worst(&holdings(&hosts, |host| host.spot_pool.as_ref())),
        given_up: loosened.map(|(id, _)| snapshot.workloads[id].key.clone()).collect(),
    };
    let warning = options.survive.and_then(|domain| {
        let all = if domain == FailureDomain::Zone { &zones } else { &nodes };
        let held = all.iter().flat_map(|(name, holding)| holding.replicas.iter().map(move |(id, count)| (name, *id, *count)));
        let over: Vec<_> = held.filter(|(_, id, count)| *count > snapshot.workloads[*id].half()).collect();
        let (name, id, count) = *over.first()?;
        let concerned: BTreeSet<WorkloadId> = over.iter().map(|(_, id, _)| *id).collect();
        Some(format!(
            "--survive {domain} does not hold for {} of the workloads, such as {}, which has {count} of {} replicas in {name}. \
             The cause may be its own rules or volumes, its NodePool's zones or limits, or a node that may not be removed yet",
            concerned.len(),
            snapshot.workloads[id].key,
            snapshot.workloads[id].replicas,
        ))
    });
    let removes_spot = outcome.removed.keys().any(|node| snapshot.nodes[*node].billed_as == CapacityType::Spot);
    let is_held_to_share = removes_spot && outcome.spot.most().is_some();
    let lopsided = resilience.largest_spot_share.filter(|share| is_held_to_share && *share > options.max_spot_share);
    let of_spot = lopsided.map(|share| {
        format!(
            "after this plan one spot pool holds {:.0}% of the spot vCPUs, over --max-spot-share: no running node is \
             replaced or kept for that alone",
            share * 100.0
        )
    });
    let warning = warning.into_iter().chain(of_spot).collect();
    (resilience, warning)
}

fn hosts(snapshot: &Snapshot, round: &Round, names: &[Text]) -> Vec<Host> {
    let host = |name: &Text, zone: Option<&Text>, spot_type: Option<&str>, pods: &mut dyn Iterator<Item = PodId>| {
        let spot_pool = spot_type.zip(zone).map(|(instance_type, zone)| format!("{instance_type}/{zone}").into());
        let mut host = Host { name: name.clone(), zone: zone.cloned(), spot_pool, pods: 0, replicas: BTreeMap::new() };
        let real = pods.map(|pod| &snapshot.pods[pod]).filter(|pod| spare_of(&pod.key).is_none());
        for pod in real.filter(|pod| pod.role == Role::Workload && pod.phase != Phase::Terminating) {
            host.pods += 1;
            pod.replica_of.into_iter().for_each(|id| *host.replicas.entry(id).or_default() += 1);
        }
        host
    };
    let old = round.outcome.staying(snapshot).map(|(id, node)| {
        let spot_type = (node.billed_as == CapacityType::Spot).then(|| node.instance_type());
        host(&node.name, node.labels.get(names::ZONE), spot_type, &mut round.outcome.pods_on(snapshot, id))
    });
    let new = round.outcome.bought.iter().zip(names).map(|(node, name)| {
        let offering = &snapshot.market.offerings[node.offering];
        let spot_type = offering.is_spot().then(|| snapshot.market.instance_type(offering).name.as_str());
        host(name, Some(&offering.zone), spot_type, &mut node.pods.iter().copied())
    });
    old.chain(new).collect()
}

fn holdings<'a>(hosts: &'a [Host], name_of: impl Fn(&'a Host) -> Option<&'a Text>) -> BTreeMap<&'a Text, Holding> {
    let mut all: BTreeMap<&Text, Holding> = BTreeMap::new();
    for (name, host) in hosts.iter().filter_map(|host| Some((name_of(host)?, host))) {
        let holding = all.entry(name).or_default();
        (holding.nodes, holding.pods) = (holding.nodes + 1, holding.pods + host.pods);
        host.replicas.iter().for_each(|(id, count)| *holding.replicas.entry(*id).or_default() += count);
    }
    all
}
