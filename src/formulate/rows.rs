//! What counts nodes across the whole plan: NodePool limits, allotments and disruption budgets.

use std::collections::BTreeMap;

use super::purchases::{Purchase, usage_of};
use super::{Meaning, SolveRequest};
use crate::problem::{BinTypeId, Problem, Row};
use crate::snapshot::{NodeId, PoolId, Snapshot};

pub fn all(
    snapshot: &Snapshot,
    request: &SolveRequest,
    problem: &Problem,
    meanings: &[Meaning],
    purchases: &[Purchase],
) -> Vec<Row> {
    let mut new: Vec<(BinTypeId, &Purchase)> = Vec::new();
    let mut removable: BTreeMap<NodeId, Vec<BinTypeId>> = BTreeMap::new();
    for (bin_type, meaning) in meanings.iter().enumerate() {
        match meaning {
            Meaning::New { purchase } => new.push((bin_type, &purchases[*purchase])),
            Meaning::Existing { node, .. }
                if problem.bin_types[bin_type]
                    .existing_node
                    .is_some_and(|existing_node| problem.existing_nodes[existing_node].removable) =>
            {
                removable.entry(*node).or_default().push(bin_type);
            }
            Meaning::Existing { .. } => {}
        }
    }
    let in_pool = |pool: PoolId| removable.iter().filter(move |(node, _)| snapshot.nodes[**node].pool == Some(pool));

    let mut rows = Vec::new();
    for (id, pool) in snapshot.pools.iter().enumerate().filter(|(_, pool)| pool.replicas().is_none()) {
        for (index, (name, limit)) in pool.limits.iter().enumerate() {
            let bought = new.iter().filter(|(_, purchase)| purchase.pool == id && purchase.usage[index] > 0);
            let bought: Vec<_> = bought.map(|(bin_type, purchase)| (*bin_type, purchase.usage[index] as f64)).collect();
            if bought.is_empty() {
                continue;
            }
            let headroom = limit - held_by(snapshot, id, name, |node| request.gone.contains_key(&node));
            let charging = |surcharge: f64| {
                let terms = bought.iter().map(|(bin_type, usage)| (*bin_type, usage + surcharge));
                let mut row = Row::new(terms.collect(), headroom.max(0) as f64);
                for (node, bin_types) in in_pool(id) {
                    let held = usage_of(name, &snapshot.nodes[*node].capacity) as f64;
                    row.terms.extend(bin_types.iter().map(|bin_type| (*bin_type, held)));
                    row.limit += held;
                }
                row
            };
            // A pool that is over its limit may stay so, but a launch needs the excess removed first. Charging all of it
            // to each new node is exact for one of them, and more than enough for several. Charging each its share of
            // the limit is too little for few, and exact for a pool that is replaced in full.
            let excess = (-headroom).max(0) as f64;
            if excess > 0.0 && in_pool(id).next().is_some() {
                let mut lenient = charging(0.0);
                let markup = 1.0 + excess / limit.max(1) as f64;
                lenient.terms[..bought.len()].iter_mut().for_each(|(_, usage)| *usage *= markup);
                rows.extend([lenient, Row { is_conservative: true, ..charging(excess) }]);
            } else {
                rows.push(charging(excess));
            }
        }
    }
    for (allotment, free) in &snapshot.market.allotments {
        let draws_on = |purchase: &Purchase| allotment.covers(&snapshot.market.offerings[purchase.offerings[0]].labels);
        let drawing = new.iter().filter(|(_, purchase)| draws_on(purchase));
        rows.push(Row::new(drawing.map(|(bin_type, _)| (*bin_type, 1.0)).collect(), (*free).into()));
    }
    for allowed in &request.allowed_disruptions {
        let counted: Vec<_> = in_pool(allowed.pool)
            .filter(|(node, _)| request.choices[node].removal.is_some_and(|why| allowed.counts(why)))
            .collect();
        rows.extend(remove_at_most(allowed.nodes, &counted));
    }
    for budget in &snapshot.daemon_budgets {
        let counted: Vec<_> = removable.iter().filter(|(node, _)| budget.nodes.contains(node)).collect();
        let row = remove_at_most(budget.left(|node| request.gone.contains_key(&node)), &counted);
        // New nodes would earn the budget more, which is left to the next step.
        rows.extend(row.map(|row| Row { is_conservative: true, ..row }));
    }
    rows.retain(|row| !row.terms.is_empty());
    rows
}

fn remove_at_most(most: usize, nodes: &[(&NodeId, &Vec<BinTypeId>)]) -> Option<Row> {
    let terms = nodes.iter().flat_map(|(_, bin_types)| bin_types.iter().map(|bin_type| (*bin_type, -1.0)));
    (nodes.len() > most).then(|| Row::new(terms.collect(), most as f64 - nodes.len() as f64))
}

/// What a pool's nodes take of one of its limits.
pub fn held_by(snapshot: &Snapshot, pool: PoolId, limit: &str, is_gone: impl Fn(NodeId) -> bool) -> i64 {
    let members = snapshot
        .nodes
        .iter()
        .enumerate()
        .filter(|(id, node)| node.pool == Some(pool) && !node.deleting && !is_gone(*id));
    members.fold(0, |sum: i64, (_, node)| sum.saturating_add(usage_of(limit, &node.capacity)))
}
