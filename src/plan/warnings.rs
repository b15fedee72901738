//! What a reader should know of a finished plan.

use std::collections::{BTreeMap, BTreeSet};

use super::{Options, Round};
use crate::api::Text;
use crate::format::Plan;
use crate::formulate::NO_PREFERENCES;
use crate::snapshot::{PodId, Pool, Snapshot, spare_of};

pub fn about(snapshot: &Snapshot, options: &Options, round: &Round, plan: &Plan) -> Vec<String> {
    (unowned_nodes(snapshot, plan).into_iter())
        .chain(burstable_types(snapshot, round).filter(|_| !options.minds_bill()))
        .chain(snapshot.pools.iter().filter_map(|pool| full_placement_group(snapshot, round, plan, pool)))
        .chain(unmet_min_values(snapshot, plan))
        .chain(spot_share(snapshot, round).filter(|_| options.minds_bill()))
        .chain(lost_preferences(snapshot, round))
        .chain(split_claims(snapshot, round))
        .collect()
}

fn unowned_nodes(snapshot: &Snapshot, plan: &Plan) -> Option<String> {
    let is_idle = plan.changes_nothing() && plan.unschedulable.is_empty() && plan.existing_nodes.is_empty();
    (is_idle && snapshot.has_only_unowned_nodes()).then(|| {
        "no NodePool owns any of the nodes, so none is removed or replaced, and no saving on them is looked for".into()
    })
}

fn burstable_types(snapshot: &Snapshot, round: &Round) -> Option<String> {
    let market = &snapshot.market;
    let types = round.outcome.bought.iter().map(|node| market.instance_type(&market.offerings[node.offering]));
    let burstable: BTreeSet<Text> = types.filter(|kind| kind.is_burstable()).map(|kind| kind.name.clone()).collect();
    let names = burstable.into_iter().collect::<Vec<_>>().join(", ");
    (!names.is_empty()).then(|| {
        format!(
            "the plan rests on burstable types ({names}), which are throttled or billed extra under steady load; \
             exclude instance category t in the NodePool to avoid them"
        )
    })
}

/// A static pool has no pod that could be told.
fn full_placement_group(snapshot: &Snapshot, round: &Round, plan: &Plan, pool: &Pool) -> Option<String> {
    let (replicas, limits) = pool.replicas().zip(pool.placement_limits())?;
    let staying = round.outcome.staying(snapshot).filter_map(|(_, node)| Some(&snapshot.pools[node.pool?].name));
    let names = staying.chain(plan.node_claims.iter().map(|launch| &launch.node_pool));
    let members = names.filter(|name| **name == pool.name).count();
    let is_at_limit = pool.limits.has("nodes") && members as i64 >= pool.limits.get("nodes");
    (members < replicas && !is_at_limit)
        .then(|| format!("NodePool {} gets {members} of its {replicas} replicas; {limits}", pool.name))
}

fn unmet_min_values(snapshot: &Snapshot, plan: &Plan) -> BTreeSet<String> {
    let warnings = plan.node_claims.iter().filter_map(|launch| {
        let (pool, key) = (&launch.node_pool, snapshot.unmet_min_values(launch)?);
        Some(format!("NodePool {pool}'s minValues of {key} is given up, so that more pods have a place"))
    });
    warnings.collect()
}

fn spot_share(snapshot: &Snapshot, round: &Round) -> Option<String> {
    let mut offerings = round.outcome.bought.iter().map(|node| &snapshot.market.offerings[node.offering]);
    let over = offerings.find(|one| round.outcome.spot.excess(one) > 0)?;
    Some(format!(
        "{} in {} gets more than --max-spot-share of the spot vCPUs, since the pods and their NodePool leave too few other spot pools",
        snapshot.market.instance_type(over).name,
        over.zone
    ))
}

/// The pods that each node gains.
fn loads(round: &Round) -> impl Iterator<Item = &Vec<PodId>> {
    round.outcome.bought.iter().map(|node| &node.pods).chain(round.outcome.added.values())
}

fn lost_preferences(snapshot: &Snapshot, round: &Round) -> Option<String> {
    let placed = loads(round).flatten().filter(|pod| spare_of(&snapshot.pods[**pod].key).is_none());
    let relaxed: BTreeSet<&PodId> =
        placed.filter(|pod| (1..NO_PREFERENCES).contains(&round.request.relaxed[**pod])).collect();
    let example = &snapshot.pods[**relaxed.first()?].key;
    Some(format!("preferences were given up to place {} of the pods, such as {example}", relaxed.len()))
}

fn split_claims(snapshot: &Snapshot, round: &Round) -> Vec<String> {
    let mut first_node: BTreeMap<&Text, usize> = BTreeMap::new();
    let mounts = loads(round).enumerate().flat_map(|(node, pods)| {
        pods.iter().flat_map(move |pod| snapshot.pods[*pod].volumes_when_placed().map(move |volume| (node, volume)))
    });
    let split = mounts.filter(|(node, (claim, needs))| needs.ebs && *first_node.entry(claim).or_insert(*node) != *node);
    let warning = |claim| {
        format!(
            "EBS claim {claim} is used on several nodes, which works only with Multi-Attach; give its pods an affinity by hostname"
        )
    };
    split.map(|(_, (claim, _))| claim).collect::<BTreeSet<_>>().into_iter().map(warning).collect()
}
