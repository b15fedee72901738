//! Why a node stays or goes, and what its going would save.

use std::sync::Arc;

use super::Study;
use super::protections::unprotected;
use crate::api::{self, CPU, Flag, MEMORY, Objects, OwnerReference, names};
use crate::explain::Ties;
use crate::format::{HOURS_A_MONTH, Options, Plan};
use crate::plan::objection_to_removing;
use crate::render::{counted, money, percent, price, reason};
use crate::snapshot::{Node, NodeId, Phase, Snapshot};

const MOST_PODS_NAMED: usize = 10;

/// In sentences, one to a line. `plan` is that for the snapshot.
pub fn of_node(
    study: &Study<'_>,
    objects: &Objects,
    snapshot: &Snapshot,
    plan: &Plan,
    id: NodeId,
) -> anyhow::Result<String> {
    let node = &snapshot.nodes[id];
    let mut lines = vec![describe(snapshot, node)];
    if let Some(removal) = plan.removals.iter().find(|removal| removal.node == node.name) {
        let moved = plan.evictions.iter().filter(|eviction| eviction.node == node.name).count();
        lines.push(format!("The plan removes it ({}), and moves {}.", reason(removal.reason), counted(moved, "pod")));
        let change = plan.total() - plan.baseline();
        let step = format!(
            "The whole plan removes {} and adds {}",
            counted(plan.removals.len(), "node"),
            plan.node_claims.len()
        );
        lines.push(format!(
            "{step}, which {} {}.",
            if change > 0.0 { "costs" } else { "saves" },
            per_hour(change.abs())
        ));
    } else {
        let obstacles = obstacles(study, snapshot, plan, id);
        lines.push(
            if obstacles.is_empty() { "It stays, and nothing protects it." } else { "It stays, because:" }.into(),
        );
        lines.extend(obstacles.iter().map(|why| format!("  - {why}")));
        lines.push(saving(study, objects, node, obstacles.is_empty())?);
    }
    Ok(lines.join("\n") + "\n")
}

fn per_hour(amount: f64) -> String {
    format!("{} an hour ({} a month)", price(amount), money(amount * HOURS_A_MONTH, 2))
}

fn describe(snapshot: &Snapshot, node: &Node) -> String {
    let requests = snapshot.requests_of(node.pods.iter().copied());
    let [cpu, memory] =
        [CPU, MEMORY].map(|name| percent(requests.get(name) as f64 / node.allocatable.get(name).max(1) as f64, 0));
    let pool = node.pool.map_or("no NodePool".into(), |pool| format!("NodePool {}", snapshot.pools[pool].name));
    let cost =
        node.price.map_or("has no price in the catalog".into(), |hourly| format!("lists at {}", per_hour(hourly)));
    format!(
        "{} ({} {}, {pool}) {cost}. It has {}, asking for {cpu} of its cpu and {memory} of its memory.",
        node.name,
        node.billed_as,
        node.instance_type(),
        counted(node.pods.len(), "pod")
    )
}

/// Every pod that may not be evicted, and then whatever else keeps the node.
fn obstacles(study: &Study<'_>, snapshot: &Snapshot, plan: &Plan, id: NodeId) -> Vec<String> {
    let node = &snapshot.nodes[id];
    let running =
        node.pods.iter().filter(|pod| snapshot.pods[**pod].phase == Phase::Bound && snapshot.pods[**pod].is_movable());
    let mut found: Vec<String> = running
        .filter_map(|pod| Some(format!("pod {} {}", snapshot.pods[*pod].key, snapshot.eviction_objection(*pod)?)))
        .collect();
    if found.len() > MOST_PODS_NAMED {
        let others = found.drain(MOST_PODS_NAMED..).count();
        found.push(format!("{} may not be evicted either", counted(others, "other pod")));
    }
    let kept = plan.kept.iter().find(|kept| kept.node == node.name && node.disruption_reason.is_some());
    let others = [
        objection_to_removing(snapshot, &study.options)(id),
        Ties::new(snapshot).tied_pod(id),
        kept.map(|kept| format!("it {}", kept.message)),
    ];
    for why in others.into_iter().flatten() {
        if !found.contains(&why) {
            found.push(why);
        }
    }
    found
}

/// By a plan in which nothing protects this node, and every other stays.
fn saving(study: &Study<'_>, objects: &Objects, node: &Node, is_unprotected: bool) -> anyhow::Result<String> {
    if node.pool.is_none() {
        return Ok(
            "dovetail removes only nodes of NodePools. `dovetail advise` prices moving a node group to one.".into()
        );
    }
    if node.price.is_none() {
        return Ok("What removing it would save is unknown, as its price is.".into());
    }
    let (free, mut objects) = unprotected(study, objects);
    for other in objects.nodes.values_mut().filter(|other| other.metadata.name != node.name) {
        Arc::make_mut(other).metadata.annotations.insert(names::DO_NOT_DISRUPT.into(), "true".into());
    }
    for pod in objects
        .pods
        .values_mut()
        .filter(|pod| pod.spec.node_name == node.name && pod.metadata.owner().is_none() && !pod.is_static())
    {
        let owner = OwnerReference { kind: api::JOB.kind.into(), controller: Flag(true), ..OwnerReference::default() };
        Arc::make_mut(pod).metadata.owner_references.push(owner);
    }
    let (snapshot, options) = (free.observe(&objects)?, Options { min_saving: 0.0, move_cost: 0.0, ..free.options });
    let (going, staying) =
        (free.plan(&snapshot, &options)?, free.plan(&snapshot, &Options { consolidate: false, ..options })?);
    if going.removals.iter().all(|removal| removal.node != node.name) {
        return Ok("Removing it would save nothing by itself: no cheaper place was found for its pods while the other nodes stay.".into());
    }
    let types: Vec<&str> =
        going.node_claims.iter().skip(staying.node_claims.len()).map(|launch| launch.instance_type.as_str()).collect();
    let home = if types.is_empty() { "on the other nodes".into() } else { format!("on a new {}", types.join(" and ")) };
    let why_not = if is_unprotected && node.balanced_saving > 0.0 {
        &format!(" Its NodePool's policy Balanced asks for {}.", per_hour(node.balanced_saving))
    } else if is_unprotected {
        " It waits for a later step, or that is less than --min-saving, --move-cost and the spread of its replicas ask."
    } else {
        ""
    };
    Ok(format!("Removing it would save {}, with its pods {home}.{why_not}", per_hour(staying.total() - going.total())))
}
