//! Placement groups: a cluster group lies in one zone, a spread group holds seven instances in each, and a partition
//! group's partitions are topology domains.

use std::collections::{BTreeMap, BTreeSet};

use super::{Allotment, Directory, Labelled, Market, Node, Offering, Pod, Pool, Role, admit};
use crate::api::{self, Labels, NodeClass, PlacementGroup, PlacementStrategy, SnapshotHeader, Text, names};
use crate::catalog::{CapacityType, InstanceType};

const SPREAD_PER_ZONE: u32 = 7;
const MOST_PARTITIONS: u32 = 7;

/// As it was looked up, or else as far as the class says.
pub fn group_of(class: &NodeClass, header: Option<&SnapshotHeader>) -> Option<PlacementGroup> {
    let selector = Some(&class.spec.placement_group_selector).filter(|selector| !api::is_default(*selector))?;
    let found = header.and_then(|header| header.placement_groups.get(&class.metadata.name)).cloned();
    Some(found.unwrap_or_else(|| PlacementGroup { id: selector.id.clone(), ..PlacementGroup::default() }))
}

impl Pool {
    fn placement_strategy(&self) -> Option<PlacementStrategy> {
        self.placement_group.as_ref()?.strategy
    }

    /// In words, what its placement group rules out.
    pub fn placement_limits(&self) -> Option<String> {
        let limits = match self.placement_strategy()? {
            PlacementStrategy::Cluster => "lies in one zone, and takes no burstable or flex type",
            PlacementStrategy::Spread => "holds seven instances in each zone, none of them reserved or dedicated",
            PlacementStrategy::Partition => "takes no reserved instance",
        };
        Some(format!("the placement group of NodePool {} {limits}", self.name))
    }
}

/// Each of these once in every partition.
pub fn by_partition(pool: &Pool, choices: Vec<Labels>) -> Vec<Labels> {
    let Some(group) = pool.placement_group.as_ref().filter(|group| group.partitions > 0) else { return choices };
    let within = |labels: &Labels, number: u32| {
        labels.clone().into_iter().chain([(names::PARTITION.into(), number.to_string().into())]).collect()
    };
    let numbers = 1..=group.partitions.min(MOST_PARTITIONS);
    choices.iter().flat_map(|labels| numbers.clone().map(|number| within(labels, number))).collect()
}

/// Whether EC2 launches such a node into the pool's group, if it has one.
pub fn takes(pool: &Pool, kind: &InstanceType, capacity_type: CapacityType, is_dedicated: bool) -> bool {
    let Some(strategy) = pool.placement_strategy() else { return true };
    let is_supported = match &kind.placement_strategies[..] {
        [] => strategy != PlacementStrategy::Cluster || !(kind.is_burstable() || kind.family().ends_with("-flex")),
        listed => listed.contains(&strategy),
    };
    is_supported
        && (strategy == PlacementStrategy::Cluster || capacity_type != CapacityType::Reserved)
        && (strategy != PlacementStrategy::Spread || !is_dedicated)
}

/// Keeps each cluster group's offerings to its zone, and tells the market what each spread group has left. Nodes that are
/// to be removed count, since their replacements run beside them.
pub fn confine(market: &mut Market, pools: &[Pool], nodes: &[Node], pods: &[Pod], templates: &Directory) {
    let groups = pools.iter().filter_map(|pool| Some((&pool.placement_group.as_ref()?.id, pool.placement_strategy()?)));
    for (id, strategy) in groups.collect::<BTreeMap<_, _>>() {
        let is_member = |labels: &dyn Labelled| labels.label(names::PLACEMENT_GROUP) == Some(id);
        let mut taken =
            nodes.iter().filter(|node| is_member(&node.labels)).filter_map(|node| node.labels.get(names::ZONE));
        let offerings: Vec<&Offering> = market.offerings.iter().filter(|one| is_member(&one.labels)).collect();
        match strategy {
            PlacementStrategy::Cluster => {
                let zone = taken.next().or_else(|| best_zone(&offerings, pools, pods, templates)).cloned();
                market.offerings.retain(|one| !is_member(&one.labels) || Some(&one.zone) == zone.as_ref());
            }
            PlacementStrategy::Spread => {
                for zone in offerings.iter().map(|one| &one.zone).collect::<BTreeSet<_>>() {
                    let free = SPREAD_PER_ZONE.saturating_sub(taken.clone().filter(|own| *own == zone).count() as u32);
                    market.allotments.push((Allotment::SpreadGroup { id: id.clone(), zone: zone.clone() }, free));
                }
            }
            PlacementStrategy::Partition => {}
        }
    }
}

/// The zone that serves the most pods, and then has the most offerings.
fn best_zone<'a>(offerings: &[&'a Offering], pools: &[Pool], pods: &[Pod], templates: &Directory) -> Option<&'a Text> {
    let mut alike = BTreeMap::new();
    for pod in pods.iter().filter(|pod| pod.role == Role::Workload) {
        let volumes: Vec<_> = pod.volumes_when_placed().map(|(_, needs)| &needs.clauses).collect();
        *alike.entry((pod.template, volumes)).or_insert(0_usize) += 1;
    }
    let merit = |zone: &&Text| {
        let there = || offerings.iter().filter(|one| one.zone == **zone);
        let served = alike.iter().filter(|((template, volumes), _)| {
            let template = &templates[*template];
            there().any(|one| {
                template.accepts(&one.labels, pools[one.pool].taints())
                    && template.requests.fits_in(&one.fitting.room)
                    && volumes.iter().all(|clauses| admit(clauses, &one.labels))
            })
        });
        (served.map(|(_, count)| count).sum::<usize>(), there().count())
    };
    offerings.iter().map(|one| &one.zone).collect::<BTreeSet<_>>().into_iter().rev().max_by_key(merit)
}
