//! Counts what changes from one snapshot to the next: nodes that come and go, and pods that start.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::gauges::{encode_gauge, pool_name};
use super::karpenter::snake_case;
use super::{Labels, lock};
use crate::api::names;
use crate::catalog::CapacityType;
use crate::snapshot::{Node, Phase, Pool, Reason, Role, Snapshot, age, stored};

const QUANTILES: [f64; 5] = [0.0, 0.5, 0.9, 0.99, 1.0];
/// Quantiles are of so many of the latest values.
const WINDOW: usize = 1_000;

type Counts = Family<Labels, Counter>;
type Times = Family<Labels, Histogram, fn() -> Histogram>;

/// What a Prometheus summary shows, which the client library lacks.
#[derive(Clone, Debug)]
struct Quantiles {
    name: &'static str,
    help: &'static str,
    latest: Arc<Mutex<BTreeMap<Labels, VecDeque<f64>>>>,
}

impl Quantiles {
    fn observe(&self, labels: Labels, time: Duration) {
        let mut latest = lock(&self.latest);
        let window = latest.entry(labels).or_default();
        window.push_front(time.as_secs_f64());
        window.truncate(WINDOW);
    }
}

impl Collector for Quantiles {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let series = lock(&self.latest).clone().into_iter().flat_map(|(labels, window)| {
            let mut sorted = Vec::from(window);
            sorted.sort_by(f64::total_cmp);
            QUANTILES.map(|share| {
                let value = sorted[(share * (sorted.len() - 1) as f64).round() as usize];
                ([labels.clone(), vec![("quantile", share.to_string())]].concat(), value)
            })
        });
        encode_gauge(&mut encoder, self.name, self.help, series)
    }
}

pub struct Changes {
    last: Option<Arc<Snapshot>>,
    launches: Counts,
    disruptions: Counts,
    pod_wait: Times,
    // The rest are Karpenter's.
    created: Counts,
    terminated: Counts,
    disrupted: Counts,
    decisions: Counts,
    cycles: Counts,
    cycle_time: Times,
    pod_startup: Quantiles,
    termination: Quantiles,
}

impl Changes {
    pub fn new(registry: &mut Registry, as_karpenter: bool) -> Self {
        let mut unserved = Registry::default();
        let counts = |registry: &mut Registry, name: &str, help: &str| {
            let family = Counts::default();
            registry.register(name, help, family.clone());
            family
        };
        let times = |registry: &mut Registry, name: &str, help: &str, buckets: fn() -> Histogram| {
            let family = Times::new_with_constructor(buckets);
            registry.register(name, help, family.clone());
            family
        };
        let quantiles = |registry: &mut Registry, name, help| {
            let summary = Quantiles { name, help, latest: Arc::default() };
            registry.register_collector(Box::new(summary.clone()));
            summary
        };
        let seconds = || Histogram::new(exponential_buckets(1.0, 2.0, 12));
        let instants = || Histogram::new(exponential_buckets(0.001, 2.0, 14));
        let launches = counts(registry, "dovetail_node_pool_launches", "Instances launched for the pool");
        let disruptions = counts(registry, "dovetail_node_pool_disruptions", "Nodes of the pool whose removal began");
        let pod_wait =
            times(registry, "dovetail_pod_wait_seconds", "From an unschedulable pod's creation to its node", seconds);
        let theirs = if as_karpenter { registry } else { &mut unserved };
        Self {
            created: counts(theirs, "karpenter_nodes_created", "Nodes that have joined"),
            terminated: counts(theirs, "karpenter_nodes_terminated", "Nodes that have gone"),
            disrupted: counts(theirs, "karpenter_nodeclaims_disrupted", "NodeClaims that were deleted"),
            decisions: counts(theirs, "karpenter_voluntary_disruption_decisions", "Steps that were carried out"),
            cycles: counts(theirs, "controller_runtime_reconcile", "Cycles"),
            cycle_time: times(
                theirs,
                "controller_runtime_reconcile_time_seconds",
                "The time that cycles take",
                instants,
            ),
            pod_startup: quantiles(
                theirs,
                "karpenter_pods_startup_duration_seconds",
                "From a pod's creation to running",
            ),
            termination: quantiles(theirs, "karpenter_nodes_termination_duration_seconds", "From deletion to the end"),
            last: None,
            launches,
            disruptions,
            pod_wait,
        }
    }

    /// What happens while another replica acts is that one's to count.
    pub fn forget(&mut self) {
        self.last = None;
    }

    pub fn follow(&mut self, now: &Arc<Snapshot>, cycle_time: Duration) {
        let controller = vec![("controller", "dovetail".to_owned())];
        self.cycles.get_or_create(&controller).inc();
        self.cycle_time.get_or_create(&controller).observe(cycle_time.as_secs_f64());
        let before = self.last.replace(now.clone());
        let is_new =
            |pool: &&Pool| !pool.is_assumed && before.as_ref().is_none_or(|old| old.pool_named(&pool.name).is_none());
        now.pools.iter().filter(is_new).for_each(|pool| self.start_at_zero(pool));
        if let Some(before) = before {
            self.follow_nodes(&before, now);
            self.follow_pods(&before, now);
        }
    }

    /// A series that first appears at 1 shows no increase.
    fn start_at_zero(&self, pool: &Pool) {
        let with = |key, value: String| vec![("node_pool", pool.name.to_string()), (key, value)];
        CapacityType::ALL
            .iter()
            .for_each(|kind| drop(self.launches.get_or_create(&with("capacity_type", kind.to_string()))));
        Reason::ALL.iter().for_each(|reason| drop(self.disruptions.get_or_create(&with("reason", reason.to_string()))));
    }

    fn follow_nodes(&self, before: &Snapshot, now: &Snapshot) {
        let is_launched = |node: &Node| node.claim.as_ref().is_some_and(|claim| !claim.status.provider_id.is_empty());
        let mut old: BTreeMap<_, &Node> =
            before.nodes.iter().filter(|node| node.claim.is_some()).map(|node| (node.claim_name(), node)).collect();
        let mut begun: BTreeMap<Reason, BTreeSet<_>> = BTreeMap::new();
        for node in now.nodes.iter().filter(|node| node.claim.is_some()) {
            let was = old.remove(node.claim_name());
            let has_become = |holds: &dyn Fn(&Node) -> bool| holds(node) && !was.is_some_and(holds);
            let (pool, market) = (|| pool_name(now, node), || ("capacity_type", node.billed_as.to_string()));
            if has_become(&is_launched) {
                self.launches.get_or_create(&vec![("node_pool", pool()), market()]).inc();
            }
            if has_become(&|node| node.object.is_some()) {
                self.created.get_or_create(&pool_and_zone(now, node)).inc();
            }
            if let Some(reason) = node.leaving.filter(|_| has_become(&|node| node.leaving.is_some())) {
                self.disruptions.get_or_create(&vec![("node_pool", pool()), ("reason", reason.to_string())]).inc();
            }
            if let Some(reason) = node.read(&stored::REMOVAL).filter(|_| has_become(&|node| node.deleting)) {
                self.disrupted
                    .get_or_create(&vec![("nodepool", pool()), ("reason", snake_case(reason)), market()])
                    .inc();
                begun.entry(reason).or_default().insert(node.read(&stored::REMOVAL_SINCE));
            }
        }
        begun.into_iter().filter(|(reason, _)| !reason.is_forced()).for_each(|(reason, starts)| {
            starts.into_iter().for_each(|start| self.count_decision(before, now, reason, start));
        });
        for node in old.into_values().filter(|node| node.claim.as_ref().is_some_and(|claim| claim.is("Registered"))) {
            self.terminated.get_or_create(&pool_and_zone(before, node)).inc();
            if let Some(deleted) = node.holders().find_map(|object| object.deletion_timestamp) {
                self.termination.observe(vec![("nodepool", pool_name(before, node))], age(deleted, now.now));
            }
        }
    }

    /// A step's nodes were all marked at one time. It is counted when the first of them is deleted.
    fn count_decision(&self, before: &Snapshot, now: &Snapshot, reason: Reason, start: Option<jiff::Timestamp>) {
        let members: Vec<&Node> = before
            .nodes
            .iter()
            .filter(|node| node.leaving.is_some() && node.read(&stored::REMOVAL_SINCE) == start)
            .collect();
        if members.iter().any(|node| node.deleting) {
            return;
        }
        let replaces = now.nodes.iter().any(|node| node.has(&stored::LAUNCHED_FOR) && node.created >= start);
        let sort = match reason {
            Reason::Empty => "empty",
            Reason::Underutilized if members.len() > 1 => "multi",
            Reason::Underutilized => "single",
            _ => "",
        };
        let decision = if replaces { "replace" } else { "delete" };
        let labels =
            vec![("decision", decision.into()), ("consolidation_type", sort.into()), ("reason", snake_case(reason))];
        self.decisions.get_or_create(&labels).inc();
    }

    fn follow_pods(&self, before: &Snapshot, now: &Snapshot) {
        let runs = |pod: &crate::snapshot::Pod| pod.object.as_ref().is_some_and(|pod| pod.status.phase == "Running");
        for was in before.pods.iter().filter(|pod| !runs(pod)) {
            let Some(pod) = now.pod_id(&was.key).map(|pod| &now.pods[pod]).filter(|pod| pod.phase == Phase::Bound)
            else {
                continue;
            };
            let Some(created) = pod.object.as_ref().and_then(|pod| pod.metadata.creation_timestamp) else { continue };
            if let Some(node) = pod.node.filter(|_| was.phase == Phase::Pending && pod.role == Role::Workload) {
                let labels = vec![("node_pool", pool_name(now, &now.nodes[node]))];
                self.pod_wait.get_or_create(&labels).observe(age(created, now.now).as_secs_f64());
            }
            if runs(pod) {
                self.pod_startup.observe(Vec::new(), age(created, now.now));
            }
        }
    }
}

fn pool_and_zone(snapshot: &Snapshot, node: &Node) -> Labels {
    let zone = node.labels.get(names::ZONE).map(ToString::to_string).unwrap_or_default();
    vec![("nodepool", pool_name(snapshot, node)), ("zone", zone)]
}
