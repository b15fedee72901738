//! How each node's cpu and memory are spent once a plan is carried out.

use std::collections::{BTreeMap, BTreeSet};

use crate::api::{CPU, MEMORY, MI, Quantity, Text, names};
use crate::catalog::CapacityType;
use crate::format::{Launch, Plan};
use crate::snapshot::{PodId, Role, Snapshot};

pub const RESOURCES: [&str; 2] = [CPU, MEMORY];

#[derive(Clone, Debug)]
pub struct NodeUsage {
    pub name: Text,
    pub is_new: bool,
    pub is_spot: bool,
    pub instance_type: Text,
    pub zone: Text,
    pub price: f64,
    /// Workload pods only.
    pub pods: Vec<PodId>,
    /// For cpu, then memory.
    pub split: [Split; 2],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Split {
    /// Kept by the hypervisor, the kubelet and the system.
    pub reserved: i64,
    pub daemons: i64,
    pub pods: i64,
    pub idle: i64,
}

impl Split {
    fn new(advertised: i64, allocatable: i64, daemons: i64, pods: i64) -> Self {
        Self { reserved: (advertised - allocatable).max(0), daemons, pods, idle: (allocatable - daemons - pods).max(0) }
    }

    pub fn allocatable(&self) -> i64 {
        self.daemons + self.pods + self.idle
    }

    pub fn total(&self) -> i64 {
        self.reserved + self.allocatable()
    }
}

impl NodeUsage {
    /// What is requested, as a share of what is allocatable, over all these nodes.
    pub fn fullness<'a>(nodes: impl IntoIterator<Item = &'a Self>) -> [f64; 2] {
        let mut sums = [(0.0, 0.0); 2];
        for (at, split) in nodes.into_iter().flat_map(|node| node.split.iter().enumerate()) {
            sums[at] = (sums[at].0 + (split.daemons + split.pods) as f64, sums[at].1 + split.allocatable() as f64);
        }
        sums.map(|(used, allocatable)| used / f64::max(allocatable, 1.0))
    }
}

/// The new nodes in the plan's order, then the existing ones that stay.
pub fn end_state(snapshot: &Snapshot, plan: &Plan) -> Vec<NodeUsage> {
    let ids = |keys: &[Text]| keys.iter().filter_map(|key| snapshot.pod_id(key)).collect::<Vec<_>>();
    let requested =
        |pods: &[PodId], name: &str| pods.iter().map(|pod| snapshot.template_of(*pod).requests.get(name)).sum::<i64>();
    let advertised = |kind: &str, name: &str| {
        let kind = &snapshot.market.catalog.instance_types[snapshot.market.catalog.position(kind)?];
        Some(if name == CPU { i64::from(kind.vcpus) * 1000 } else { i64::from(kind.memory_mib) * MI })
    };
    let new = |launch: &Launch| {
        let pods = ids(&launch.pods);
        let sets = snapshot.daemon_sets.iter().filter(|set| launch.daemon_sets.contains(&set.key));
        let split = RESOURCES.map(|name| {
            let allocatable = launch
                .allocatable
                .get(name)
                .and_then(|text| Quantity::parse(text).ok())
                .map_or(0, |size| size.amount(name));
            let daemons = sets.clone().map(|set| snapshot.templates[set.template].requests.get(name)).sum();
            Split::new(
                advertised(&launch.instance_type, name).unwrap_or(0),
                allocatable,
                daemons,
                requested(&pods, name),
            )
        });
        let (name, instance_type, zone) = (launch.name.clone(), launch.instance_type.clone(), launch.zone.clone());
        NodeUsage {
            name,
            is_new: true,
            is_spot: launch.capacity_type == CapacityType::Spot,
            instance_type,
            zone,
            price: launch.hourly_price,
            pods,
            split,
        }
    };

    let removed: BTreeSet<&Text> = plan.removals.iter().map(|removal| &removal.node).collect();
    let evicted: BTreeSet<&Text> = plan.evictions.iter().map(|eviction| &eviction.pod).collect();
    let added: BTreeMap<&Text, &[Text]> = plan.existing_nodes.iter().map(|node| (&node.name, &node.pods[..])).collect();
    let old = snapshot.nodes.iter().filter(|node| !removed.contains(&node.name)).map(|node| {
        let staying = node.pods.iter().copied().filter(|pod| !evicted.contains(&snapshot.pods[*pod].key));
        let all = staying.chain(added.get(&node.name).map(|keys| ids(keys)).unwrap_or_default());
        let (pods, daemons): (Vec<_>, Vec<_>) = all.partition(|pod| snapshot.pods[*pod].role == Role::Workload);
        let split = RESOURCES.map(|name| {
            let whole = advertised(node.instance_type(), name).unwrap_or(node.capacity.get(name));
            let unborn: i64 = node
                .unborn_daemons
                .iter()
                .map(|set| snapshot.templates[snapshot.daemon_sets[*set].template].requests.get(name))
                .sum();
            Split::new(whole, node.allocatable.get(name), requested(&daemons, name) + unborn, requested(&pods, name))
        });
        let zone = node.labels.get(names::ZONE).cloned().unwrap_or_default();
        NodeUsage {
            name: node.name.clone(),
            is_new: false,
            is_spot: node.billed_as == CapacityType::Spot,
            instance_type: node.instance_type().into(),
            zone,
            price: node.price.unwrap_or(0.0),
            pods,
            split,
        }
    });
    plan.node_claims.iter().map(new).chain(old).collect()
}
