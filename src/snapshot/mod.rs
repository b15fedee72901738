//! A cluster, understood: what its pods need, what its nodes have, and what its pools can launch.

mod allotment;
mod attachments;
mod balanced;
mod bill;
mod budgets;
mod buffers;
mod capacity_blocks;
mod circuit;
mod commitments;
mod default_spread;
mod device_selectors;
mod devices;
mod directory;
mod disruption;
mod drift;
mod handover;
mod lints;
mod local_volumes;
mod market;
mod min_values;
pub mod node_groups;
mod nodes;
mod objections;
mod on_request;
mod open_labels;
mod overlap;
mod overlay;
mod placement;
mod pods;
mod pool;
mod precedent;
mod region;
mod replicas;
mod requests;
mod seats;
mod selector;
mod sizing;
mod spare;
pub mod stored;
mod successors;
mod surge;
mod template;
mod tenancy;
mod unavailable;
mod vanishing;
mod volumes;
mod windows;
mod workloads;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::api::{Labels, Objects, Resources, Unreadable, names};
use crate::catalog::Catalog;
pub use allotment::Allotment;
pub use attachments::Attachments;
pub use bill::*;
pub use budgets::*;
pub use buffers::{Buffer, Unresolved};
pub use circuit::*;
pub use commitments::UsageType;
pub use default_spread::DefaultSpread;
pub use directory::*;
pub use disruption::*;
pub use market::*;
pub use min_values::{MinValuesPolicy, Variety};
pub use nodes::*;
pub use pods::*;
pub use pool::*;
pub use region::{built_in_catalog, region_of, zones_of};
pub use replicas::*;
pub use seats::*;
pub use selector::*;
pub use sizing::*;
pub use spare::*;
pub use successors::*;
pub use surge::{Begun, Surge, SurgeRecord};
pub use template::*;
pub use tenancy::is_dedicated;
pub use unavailable::*;
pub use vanishing::*;
pub use volumes::*;
pub use workloads::{autoscaled_minimums, controller_of, running_now, unrepresented};

/// An object that cannot be used, by name and field.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SnapshotError(String);

impl SnapshotError {
    pub fn new(problem: String) -> Self {
        Self(problem)
    }
}

/// What the objects cannot say.
#[derive(Clone, Debug)]
pub struct Assumptions {
    /// The share of a type's memory that its VM keeps, until a Node shows better.
    pub memory_overhead: f64,
    pub reserved_enis: u16,
    pub min_values_policy: MinValuesPolicy,
    pub default_spread: DefaultSpread,
    /// A node that has not initialized this long after it was registered is judged by what it has.
    pub initialization_timeout: Duration,
    /// A snapshot's own time comes first.
    pub now: Timestamp,
}

impl Assumptions {
    pub const MEMORY_OVERHEAD: f64 = 0.075;
    const INITIALIZATION_TIMEOUT: Duration = Duration::from_mins(15);

    pub fn at(now: Timestamp) -> Self {
        Self {
            memory_overhead: Self::MEMORY_OVERHEAD,
            reserved_enis: 0,
            min_values_policy: MinValuesPolicy::default(),
            default_spread: DefaultSpread::default(),
            initialization_timeout: Self::INITIALIZATION_TIMEOUT,
            now,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub now: Timestamp,
    pub templates: Directory,
    /// Sorted by key.
    pub pods: Vec<Pod>,
    pub workloads: Vec<Workload>,
    pub buffers: Vec<Buffer>,
    pub daemon_sets: Vec<DaemonSet>,
    /// Sorted by name.
    pub nodes: Vec<Node>,
    pub pools: Vec<Pool>,
    pub market: Market,
    pub allowed_disruptions: Vec<AllowedDisruptions>,
    pub pod_budgets: PodBudgets,
    pub daemon_budgets: Vec<DaemonBudget>,
    /// All voluntary disruption is paused.
    pub paused: bool,
    pub is_live: bool,
    pub is_beside_karpenter: bool,
    /// Launches are failing or some offering is unavailable, so a pod that is left out may soon have a place.
    pub lacks_capacity: bool,
    /// Objects of a live cluster that cannot be used.
    pub set_aside: Vec<Unreadable>,
    pub vanishing: Vanishing,
    successions: Successions,
    open_circuits: Labels,
    pub warnings: Vec<String>,
}

impl Snapshot {
    pub fn new(objects: &Objects, catalog: Arc<Catalog>, assumptions: &Assumptions) -> Result<Self, SnapshotError> {
        let now = objects.header().and_then(|header| header.taken_at).unwrap_or(assumptions.now);
        let (is_live, header) = (objects.header().is_some(), objects.header().cloned().unwrap_or_default());
        let mut reader =
            PodReader::new(objects, TemplateMaker::new(objects, &catalog, &assumptions.default_spread), now);
        let mut pods = reader.pods()?;
        let daemon_sets = reader.daemon_sets(&pods);
        drop_outgrown_daemons(&mut pods, &daemon_sets, &reader.templates.made);
        let mut warnings = reader.warnings;
        let buffers = buffers::read(objects, &reader.templates, &mut warnings)?;
        let templates = Directory::new(reader.templates.made, objects);

        let pools = pool::read(objects, assumptions, &mut warnings)?;
        let daemons = Daemons { sets: &daemon_sets, templates: &templates };
        let mut set_aside = header.unreadable;
        let overlays = overlay::Overlays::read(objects, &mut set_aside)?;
        warnings.extend(set_aside.iter().map(|hidden| format!("{hidden} is skipped: {}", hidden.problem)));
        let mut market = Market::new(objects, catalog, overlays, on_request::OnRequest::new(objects, &templates));
        market.precedents = precedent::gather(objects, &pools, &pods, &market, daemons, now);
        capacity_blocks::close_ending(&mut market.reservations, &pools, now);
        market.stock(&pools, &pods, daemons, &mut warnings);
        let assumptions = Assumptions { now, ..assumptions.clone() };
        let with_static_pods = pods.iter().filter(|pod| pod.role == Role::Static).map(|pod| &pod.node_name).collect();
        let mut nodes =
            NodeReader { objects, pools: &pools, market: &market, daemons, assumptions, with_static_pods }.nodes();
        placement::confine(&mut market, &pools, &nodes, &pods, &templates);
        local_volumes::note_waiting_claims(objects, &pools, &pods, &mut nodes);
        local_volumes::count_free(objects, &pods, &mut nodes);
        disruption::assess(&mut nodes, &pools, &market, objects.header(), now);

        let system = objects.namespaces.get("kube-system");
        let mut snapshot = Self {
            allowed_disruptions: budgets::allowed_disruptions(&pools, &nodes, now),
            pod_budgets: PodBudgets::read(objects, &templates, &pods),
            daemon_budgets: Vec::new(),
            workloads: reader.workloads.counted(&pods),
            buffers,
            lacks_capacity: header.launches_failing.0 || !header.unavailable_offerings.is_empty(),
            set_aside,
            is_beside_karpenter: header.beside_karpenter.0,
            vanishing: Vanishing::default(),
            successions: Successions::default(),
            open_circuits: header.open_circuits,
            paused: system.is_some_and(|namespace| namespace.metadata.annotation(names::PAUSE) == Some("true")),
            now,
            templates,
            pods,
            daemon_sets,
            nodes,
            pools,
            market,
            is_live,
            warnings,
        };
        snapshot.seat_pods();
        surge::assess(&mut snapshot, objects);
        balanced::assess(&mut snapshot);
        snapshot.daemon_budgets = snapshot.pod_budgets.of_daemons(&snapshot.pods, &snapshot.templates);
        snapshot.vanishing = Vanishing::new(&snapshot, |node| snapshot.nodes[node].leaving.is_some());
        snapshot.follow_successors();
        snapshot.warnings.extend(lints::find(objects, &snapshot));
        let mut said = BTreeSet::new();
        snapshot.warnings.retain(|warning| said.insert(warning.clone()));
        Ok(snapshot)
    }

    pub fn daemons(&self) -> Daemons<'_> {
        Daemons { sets: &self.daemon_sets, templates: &self.templates }
    }

    pub fn pod_id(&self, key: &str) -> Option<PodId> {
        self.pods.binary_search_by(|pod| pod.key.as_str().cmp(key)).ok()
    }

    pub fn node_id(&self, name: &str) -> Option<NodeId> {
        self.nodes.binary_search_by(|node| node.name.as_str().cmp(name)).ok()
    }

    /// By a name from an earlier snapshot. A node goes by its claim's until its Node has joined.
    pub fn node_once_named(&self, name: &str) -> Option<NodeId> {
        self.node_id(name).or_else(|| self.nodes.iter().position(|node| *node.claim_name() == name))
    }

    /// One that exists, and is not merely assumed.
    pub fn pool_named(&self, name: &str) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.name == name && !pool.is_assumed)
    }

    /// Whether no pod would need another place if it went.
    pub fn is_empty(&self, node: &Node) -> bool {
        !node.pods.iter().any(|pod| self.pods[*pod].is_movable())
    }

    pub fn template_of(&self, pod: PodId) -> &Template {
        &self.templates[self.pods[pod].template]
    }

    pub fn requests_of(&self, pods: impl IntoIterator<Item = PodId>) -> Resources {
        pods.into_iter().map(|pod| &self.template_of(pod).requests).sum()
    }

    /// What DaemonSets still want on a node: their pending pods, and their templates where there is no pod yet.
    pub fn absent_daemons<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = TemplateId> + 'a {
        let unborn = node.unborn_daemons.iter().map(|set| self.daemon_sets[*set].template);
        node.pending_daemons.iter().map(|pod| self.pods[*pod].template).chain(unborn)
    }

    /// What is left once its pods and the DaemonSet pods still to come are on it; negative where they do not fit.
    pub fn room_on(&self, node: &Node) -> Resources {
        let mut room = node.allocatable.clone();
        let templates = node.pods.iter().map(|pod| self.pods[*pod].template).chain(self.absent_daemons(node));
        templates.for_each(|template| room.add_times(&self.templates[template].requests, -1));
        room
    }

    fn seat_pods(&mut self) {
        for id in 0..self.pods.len() {
            let Some(node) = self.node_id(&self.pods[id].node_name) else { continue };
            self.pods[id].node = Some(node);
            match self.pods[id].phase {
                Phase::Bound | Phase::Terminating => self.nodes[node].pods.push(id),
                Phase::Pending => self.nodes[node].pending_daemons.push(id),
                Phase::Waiting if self.pods[id].role == Role::Workload => self.nodes[node].pods.push(id),
                Phase::Waiting => {}
            }
        }
        for id in 0..self.nodes.len() {
            let node = &self.nodes[id];
            let roles: Vec<&Role> =
                node.pods.iter().chain(&node.pending_daemons).map(|pod| &self.pods[*pod].role).collect();
            let unborn = self.daemon_sets.iter().enumerate().filter(|(index, set)| {
                // So far it lists those whose labels have yet to come.
                let is_due = node.unborn_daemons.contains(index)
                    || self.templates[set.template].accepts(&node.labels, &node.taints);
                is_due
                    && !node.is_virtual()
                    && !roles.iter().any(|role| matches!(role, Role::Daemon(key) if *key == set.key))
            });
            let unborn = unborn.map(|(index, _)| index).collect();
            let nominated = node.read(&stored::NOMINATED_PODS).unwrap_or_default();
            for pod in nominated.iter().filter_map(|key| self.pod_id(key)).collect::<Vec<_>>() {
                // A crash can leave a pod on the list of a node that was given up for a newer one.
                let launched =
                    |node: NodeId| self.nodes[node].claim.as_ref().map(|claim| claim.metadata.creation_timestamp);
                if self.pods[pod].nominated.is_none_or(|other| launched(other) <= launched(id)) {
                    self.pods[pod].nominated = Some(id);
                }
            }
            self.nodes[id].unborn_daemons = unborn;
        }
    }
}

/// Zero if `since` lies ahead.
pub fn age(since: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(since).try_into().unwrap_or_default()
}

pub fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
