//! Gauges that are worked out from the latest snapshot and plan when they are asked for, so that none outlives its pool.

use std::fmt;
use std::sync::{Arc, Mutex};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;

use super::{Labels, lock};
use crate::api::{CPU, Resources};
use crate::format::{Plan, dollars};
use crate::snapshot::{Node, Phase, Pool, Snapshot};

#[derive(Clone, Debug, Default)]
pub struct Latest {
    pub cluster: Option<Arc<Snapshot>>,
    pub planned: Option<(Arc<Snapshot>, Arc<Plan>)>,
}

pub fn encode_gauge(
    encoder: &mut DescriptorEncoder<'_>,
    name: &str,
    help: &str,
    series: impl IntoIterator<Item = (Labels, f64)>,
) -> fmt::Result {
    let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
    series.into_iter().try_for_each(|(labels, value)| ConstGauge::new(value).encode(family.encode_family(&labels)?))
}

/// In cores, bytes or pieces.
pub fn in_base_units(resources: &Resources) -> impl Iterator<Item = (String, f64)> {
    const MILLICORES: f64 = 1000.0;
    resources
        .iter()
        .map(|(name, amount)| (name.to_string(), amount as f64 / if *name == CPU { MILLICORES } else { 1.0 }))
}

pub fn pool_name(snapshot: &Snapshot, node: &Node) -> String {
    node.pool.map(|pool| snapshot.pools[pool].name.to_string()).unwrap_or_default()
}

/// Each NodePool with its nodes.
pub fn pools(snapshot: &Snapshot) -> impl Iterator<Item = (&Pool, Vec<&Node>)> {
    let written = snapshot.pools.iter().enumerate().filter(|(_, pool)| !pool.is_assumed);
    written.map(|(id, pool)| (pool, snapshot.nodes.iter().filter(|node| node.pool == Some(id)).collect()))
}

/// What counts against the pool's limits.
pub fn usage(nodes: &[&Node]) -> Resources {
    let staying = nodes.iter().filter(|node| !node.deleting);
    let mut held: Resources = staying.clone().map(|node| &node.capacity).sum();
    held.set("nodes", staying.count() as i64);
    held
}

#[derive(Debug)]
pub struct OfPools(pub Arc<Mutex<Latest>>);

impl Collector for OfPools {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Latest { cluster, planned } = lock(&self.0).clone();
        cluster.iter().try_for_each(|snapshot| encode_cluster(&mut encoder, snapshot))?;
        planned.iter().try_for_each(|(snapshot, plan)| encode_plan(&mut encoder, snapshot, plan))
    }
}

fn labelled(pool: &Pool) -> Labels {
    vec![("node_pool", pool.name.to_string())]
}

fn encode_cluster(encoder: &mut DescriptorEncoder<'_>, snapshot: &Snapshot) -> fmt::Result {
    let pools: Vec<_> = pools(snapshot).collect();
    let mut gauge =
        |name: &str, help, series| encode_gauge(encoder, &format!("dovetail_node_pool_{name}"), help, series);
    let summed = |of_node: &dyn Fn(&Node) -> Option<f64>| -> Vec<(Labels, f64)> {
        let sum = |nodes: &[&Node]| dollars(nodes.iter().filter_map(|node| of_node(node)).sum());
        pools.iter().map(|(pool, nodes)| (labelled(pool), sum(nodes))).collect()
    };
    let by_resource = |of_pool: &dyn Fn(&Pool, &[&Node]) -> Resources| {
        let mut series = Vec::new();
        for (pool, nodes) in &pools {
            let with = |name| [labelled(pool), vec![("resource", name)]].concat();
            series.extend(in_base_units(&of_pool(pool, nodes)).map(|(name, amount)| (with(name), amount)));
        }
        series
    };
    let charged = |node: &Node| Some(snapshot.charge_of(node, node.pods.iter().copied())?.total());
    let is_refused = |pool: &Pool| pool.left_to_karpenter().is_some_and(|why| why.is_refusal());
    gauge("nodes", "The pool's nodes, those that are starting included", summed(&|_| Some(1.0)))?;
    gauge("hourly_cost_dollars", "The list price of the pool's instances", summed(&|node| node.price))?;
    gauge("hourly_bill_dollars", "What the pool's nodes are charged, before commitments", summed(&charged))?;
    gauge("usage", "The capacity of the pool's nodes", by_resource(&|_, nodes| usage(nodes)))?;
    gauge("limit", "The pool's limits", by_resource(&|pool, _| pool.limits.clone()))?;
    let refusals = pools.iter().map(|(pool, _)| (labelled(pool), f64::from(is_refused(pool))));
    gauge("refused", "1 if the pool asks for dovetail's consolidation and is refused", refusals.collect())
}

fn encode_plan(encoder: &mut DescriptorEncoder<'_>, snapshot: &Snapshot, plan: &Plan) -> fmt::Result {
    let bill = plan.bill.as_ref().map_or(plan.current_hourly_cost, |bill| bill.before.total);
    for (name, help, value) in [
        ("dovetail_hourly_bill_dollars", "What AWS charges for the cluster's nodes, with commitments", bill),
        ("dovetail_hourly_saving_dollars", "What the last plan saves", plan.saving()),
    ] {
        ConstGauge::new(dollars(value)).encode(encoder.encode_descriptor(name, help, None, MetricType::Gauge)?)?;
    }
    let is_running = |key: &str| snapshot.pod_id(key).is_some_and(|pod| snapshot.pods[pod].phase == Phase::Bound);
    let (mut savings, mut gaps) = (Vec::new(), Vec::new());
    for (pool, nodes) in pools(snapshot) {
        let is_member = |name: &str| nodes.binary_search_by(|node| node.name.as_str().cmp(name)).is_ok();
        let gone = plan.removals.iter().filter(|gone| is_member(&gone.node));
        let freed: f64 = gone.filter_map(|gone| gone.hourly_price).sum();
        let own = plan.node_claims.iter().filter(|launch| launch.node_pool == pool.name);
        let replacements = own.clone().filter(|launch| launch.pods.iter().any(|pod| is_running(pod)));
        savings.push((labelled(pool), dollars(freed - replacements.map(|launch| launch.hourly_price).sum::<f64>())));

        let prices = nodes.iter().filter_map(|node| node.price).chain(own.map(|launch| launch.hourly_price));
        gaps.extend(gap_within(plan, dollars(prices.sum::<f64>() - freed)).map(|gap| (labelled(pool), gap)));
    }
    let help = "The list price of the pool's nodes that the last plan removes, less that of their replacements";
    encode_gauge(encoder, "dovetail_node_pool_hourly_saving_dollars", help, savings)?;
    let help = "The last plan's gap as a share of the pool's list price, if all of it lay in this pool";
    encode_gauge(encoder, "dovetail_node_pool_gap_ratio", help, gaps)
}

/// Pools compete for pods, so there is one proof for them all, and any of them may hold all that it leaves open.
fn gap_within(plan: &Plan, price: f64) -> Option<f64> {
    let bound = match &plan.bill {
        Some(bill) => bill.lower_bound? - bill.before.total,
        None => plan.lower_bound?,
    };
    Some(if price > 0.0 { dollars((plan.objective() - bound) / price).clamp(0.0, 1.0) } else { 0.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_whole_gap_is_held_against_each_pool() {
        let plan = Plan { hourly_cost: 1.0, hourly_savings: 3.0, lower_bound: Some(-2.5), ..Plan::default() };
        assert_eq!([10.0, 0.25, 0.0].map(|price| gap_within(&plan, price)), [0.05, 1.0, 0.0].map(Some));
        assert_eq!(gap_within(&Plan { lower_bound: None, ..plan }, 10.0), None);
    }
}
