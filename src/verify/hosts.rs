//! The cluster as a plan would leave it. New nodes are worked out afresh from their pool and the catalog.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Audit;
use crate::api::{CPU, Labels, Resources, Taint, Text, names};
use crate::format::Launch;
use crate::snapshot::{
    Attachments, Labelled, MinValuesPolicy, NodeId, Offering, OfferingLabels, PodId, PoolId, Reason, Role, Snapshot,
    TemplateId, is_dedicated,
};

pub struct EndState<'a> {
    pub hosts: Vec<Host<'a>>,
    pub removed: BTreeMap<NodeId, Reason>,
    pub evicted: BTreeSet<PodId>,
}

/// A node, new or old, with all that will run on it.
pub struct Host<'a> {
    pub name: &'a Text,
    pub node: Option<NodeId>,
    pub launch: Option<&'a Launch>,
    pub pool: Option<PoolId>,
    pub machine: Rc<Machine<'a>>,
    /// What EC2 may launch in its place.
    pub fallbacks: Vec<Rc<Machine<'a>>>,
    pub staying: Vec<PodId>,
    pub added: Vec<PodId>,
}

pub struct Machine<'a> {
    pub labels: MachineLabels<'a>,
    pub taints: &'a [Taint],
    pub capacity: Cow<'a, Resources>,
    pub allocatable: Cow<'a, Resources>,
    pub ebs_slots: Option<i64>,
    pub attachments: Attachments,
    pub local_bytes: i64,
    pub price: f64,
    /// What a new node's static pods will request, which its allocatable lacks already.
    pub static_millicores: i64,
    /// DaemonSet pods to come, for which room must be left.
    pub daemons: Vec<TemplateId>,
}

pub enum MachineLabels<'a> {
    Old(&'a Labels),
    New(OfferingLabels),
}

impl Labelled for MachineLabels<'_> {
    fn label(&self, key: &str) -> Option<&Text> {
        match self {
            Self::Old(labels) => labels.get(key),
            Self::New(labels) => labels.label(key),
        }
    }
}

impl Host<'_> {
    pub fn is_new(&self) -> bool {
        self.node.is_none()
    }

    pub fn label(&self, key: &str) -> Option<&Text> {
        if self.is_new() && key == names::HOSTNAME { Some(self.name) } else { self.machine.labels.label(key) }
    }
}

impl<'a> EndState<'a> {
    pub fn new(audit: &mut Audit<'a>) -> Self {
        let (snapshot, plan) = (audit.snapshot, audit.plan);
        let removed: BTreeMap<_, _> =
            plan.removals.iter().filter_map(|removal| Some((audit.node(&removal.node)?, removal.reason))).collect();
        let evicted: BTreeSet<_> =
            audit.pods(plan.evictions.iter().map(|eviction| &eviction.pod)).into_iter().collect();
        let mut additions: BTreeMap<NodeId, Vec<PodId>> = BTreeMap::new();
        for entry in &plan.existing_nodes {
            let Some(node) = audit.node(&entry.name) else { continue };
            if removed.contains_key(&node) || snapshot.nodes[node].deleting {
                audit.fault(format!("{} is going, yet receives pods", entry.name));
            }
            additions.entry(node).or_default().extend(audit.pods(&entry.pods));
        }
        let kept = (0..snapshot.nodes.len()).filter(|node| !removed.contains_key(node));
        let mut hosts: Vec<_> =
            kept.map(|node| old_host(snapshot, node, &evicted, additions.remove(&node).unwrap_or_default())).collect();

        let mut machines: FxHashMap<_, Result<Rc<Machine<'a>>, String>> = FxHashMap::default();
        for launch in &plan.node_claims {
            let pool = snapshot.pools.iter().position(|pool| pool.name == launch.node_pool);
            let mut machine = |(zone, kind): (&'a Text, &'a Text)| {
                let identity = (pool, kind, zone, launch.capacity_type, Arc::as_ptr(&launch.labels));
                machines
                    .entry(identity)
                    .or_insert_with(|| new_machine(snapshot, pool, launch, zone, kind).map(Rc::new))
                    .clone()
            };
            let found = machine((&launch.zone, &launch.instance_type))
                .and_then(|own| Ok((own, launch.fallbacks().map(&mut machine).collect::<Result<_, _>>()?)));
            match found.and_then(|found| described_truly(snapshot, launch, &found.0).map(|()| found)) {
                Ok((machine, fallbacks)) => {
                    hosts.push(Host {
                        name: &launch.name,
                        node: None,
                        launch: Some(launch),
                        pool,
                        machine,
                        fallbacks,
                        staying: Vec::new(),
                        added: audit.pods(&launch.pods),
                    });
                }
                Err(problem) => audit.fault(format!("{}: {problem}", launch.name)),
            }
        }
        Self { hosts, removed, evicted }
    }
}

impl Audit<'_> {
    fn node(&mut self, name: &Text) -> Option<NodeId> {
        let found = self.snapshot.node_id(name);
        if found.is_none() {
            self.fault(format!("node {name} is not in the input"));
        }
        found
    }

    fn pods<'k>(&mut self, keys: impl IntoIterator<Item = &'k Text>) -> Vec<PodId> {
        let mut pods = Vec::new();
        for key in keys {
            match self.snapshot.pod_id(key) {
                Some(pod) => pods.push(pod),
                None => self.fault(format!("pod {key} is not in the input")),
            }
        }
        pods
    }
}

fn old_host<'a>(snapshot: &'a Snapshot, id: NodeId, evicted: &BTreeSet<PodId>, added: Vec<PodId>) -> Host<'a> {
    let node = &snapshot.nodes[id];
    let mut daemons = Vec::new();
    if added.iter().any(|pod| snapshot.pods[*pod].role == Role::Workload) {
        daemons.extend(
            node.pending_daemons.iter().filter(|pod| !added.contains(pod)).map(|pod| snapshot.pods[*pod].template),
        );
        daemons.extend(node.unborn_daemons.iter().map(|set| snapshot.daemon_sets[*set].template));
    }
    let machine = Machine {
        labels: MachineLabels::Old(&node.labels),
        taints: &node.taints,
        capacity: Cow::Borrowed(&node.capacity),
        allocatable: Cow::Borrowed(&node.allocatable),
        ebs_slots: node.ebs_slots,
        attachments: node.attachments.clone(),
        local_bytes: node.local_bytes,
        price: node.price.unwrap_or(0.0),
        static_millicores: 0,
        daemons,
    };
    let staying = node.pods.iter().copied().filter(|pod| !evicted.contains(pod)).collect();
    Host {
        name: &node.name,
        node: Some(id),
        launch: None,
        pool: node.pool,
        machine: machine.into(),
        fallbacks: Vec::new(),
        staying,
        added,
    }
}

/// Of the plan's labels, only those whose value the pool leaves open are believed.
fn new_machine<'a>(
    snapshot: &'a Snapshot,
    pool: Option<PoolId>,
    launch: &Launch,
    zone: &Text,
    name: &Text,
) -> Result<Machine<'a>, String> {
    let (market, Launch { capacity_type, .. }) = (&snapshot.market, launch);
    let id = pool.ok_or("its NodePool does not exist")?;
    let pool = &snapshot.pools[id];
    let position = market.catalog.position(name).ok_or_else(|| format!("the catalog has no {name}"))?;
    if pool.unusable.is_some() || !pool.reaches(zone) {
        return Err(format!("NodePool {} can launch nothing in {zone}", pool.name));
    }
    let labels = market.labels(pool, position, zone, *capacity_type, &pool.open_labels(&launch.labels));
    let is_offered = |offering: &Offering| offering.labels.of_place == labels.of_place;
    let has_options =
        pool.placement_group.is_some() || is_dedicated(&labels) || labels.label(names::RESERVATION_ID).is_some();
    if has_options && !market.offerings_of_type(id, position).iter().any(is_offered) {
        return Err(format!("its placement group, tenancy or reservation takes no {capacity_type} {name} in {zone}"));
    }
    let price = market.price(&market.catalog.instance_types[position], zone, *capacity_type, &labels);
    let price = price.filter(|_| !market.is_unavailable(pool, name, zone, *capacity_type));
    let price = price.ok_or_else(|| format!("there is no {capacity_type} {name} to be had in {zone}"))?;
    if let Some(rule) = pool.requirements.0.iter().find(|rule| !rule.holds(&labels)) {
        return Err(format!("NodePool {} requires {rule}, which a {name} breaks", pool.name));
    }
    let mut fitting = market.fitting(pool, position, &labels, snapshot.daemons());
    fitting.size.allocatable.add_times(&fitting.static_requests, -1);
    Ok(Machine {
        taints: pool.taints(),
        capacity: Cow::Owned(fitting.size.capacity),
        allocatable: Cow::Owned(fitting.size.allocatable),
        ebs_slots: Some(fitting.size.ebs_slots),
        attachments: fitting.size.attachments,
        local_bytes: fitting.size.local_bytes,
        price,
        static_millicores: fitting.static_requests.get(CPU),
        daemons: fitting.daemon_sets.iter().map(|set| snapshot.daemon_sets[*set].template).collect(),
        labels: MachineLabels::New(labels),
    })
}

fn described_truly(snapshot: &Snapshot, launch: &Launch, machine: &Machine<'_>) -> Result<(), String> {
    let listed = launch
        .daemon_sets
        .iter()
        .map(|key| snapshot.daemon_sets.iter().find(|set| set.key == *key).map(|set| set.template));
    if !listed.eq(machine.daemons.iter().copied().map(Some)) {
        return Err("its list of DaemonSets is wrong".into());
    }
    if let Some((key, _)) = launch.labels.iter().find(|(key, value)| machine.labels.label(key) != Some(value)) {
        return Err(format!("its label {key} is wrong"));
    }
    let is_strict =
        snapshot.pool_named(&launch.node_pool).is_some_and(|pool| pool.min_values_policy == MinValuesPolicy::Strict);
    if let Some(key) = snapshot.unmet_min_values(launch).filter(|_| is_strict) {
        return Err(format!("its types have too few values of {key}"));
    }
    if (launch.hourly_price - machine.price).abs() > 1e-9 { Err(format!("it costs {}", machine.price)) } else { Ok(()) }
}
