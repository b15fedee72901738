//! Existing nodes as kinds: one for each way of keeping the node.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::demands::{Dimensions, Free};
use super::rules::Rules;
use super::{Brief, Choices, Meaning, Relief, Stock};
use crate::api::Text;
use crate::problem::{ClassId, Kind, Load, Problem, RuleId, summed};
use crate::snapshot::{NodeId, PodId, Snapshot, VolumeNeeds};

pub struct Existing<'a> {
    pub snapshot: &'a Snapshot,
    pub brief: &'a Brief,
    pub rules: &'a Rules,
    pub dimensions: &'a Dimensions,
    pub class_of_pod: FxHashMap<PodId, ClassId>,
}

impl Existing<'_> {
    /// Initialized nodes come first, as Karpenter tries them.
    pub fn add_to(&self, stock: &mut Stock<'_>, admitted: &[FixedBitSet]) {
        if stock.problem.classes.is_empty() && self.brief.choices.is_empty() {
            return;
        }
        let mut seated: BTreeMap<NodeId, Vec<PodId>> = BTreeMap::new();
        self.brief.seated.iter().for_each(|(pod, node)| seated.entry(*node).or_default().push(*pod));
        let mut order: Vec<NodeId> =
            (0..self.snapshot.nodes.len()).filter(|node| !self.brief.gone.contains_key(node)).collect();
        order.sort_by_key(|node| self.snapshot.nodes[*node].booting);
        let (no_choices, mut load) = (Choices::default(), Load::new(stock.problem.node_rules.len()));
        for id in order {
            let (node, choices) = (&self.snapshot.nodes[id], self.brief.choices.get(&id).unwrap_or(&no_choices));
            let as_it_is = Relief { evicted: Vec::new(), strands: choices.strands, bound_only: false };
            let ways = [&as_it_is].into_iter().chain(&choices.reliefs).map(|relief| {
                let (kind, barred) = self.kind(id, choices, relief, seated.get(&id).map_or(&[], Vec::as_slice));
                let is_open = |filter: usize| !node.deleting && admitted[filter][id];
                let takers = takers(&stock.problem, stock.filters, &mut load, &kind, &barred, is_open);
                (kind, Meaning::Existing { node: id, evicted: relief.evicted.clone() }, takers)
            });
            let ways: Vec<_> = ways.collect();
            if choices.removal.is_some() || ways.len() > 1 || !ways[0].2.is_empty() {
                stock.add_site(choices.removal.is_some(), ways);
            }
        }
    }

    fn kind(&self, id: NodeId, choices: &Choices, relief: &Relief, seated: &[PodId]) -> (Kind, Vec<RuleId>) {
        let (snapshot, node) = (self.snapshot, &self.snapshot.nodes[id]);
        let staying: Vec<PodId> = node.pods.iter().copied().filter(|pod| !relief.evicted.contains(pod)).collect();
        let present = [&staying, seated].concat();
        let mut resources = node.allocatable.clone();
        let templates = present.iter().map(|pod| snapshot.pods[*pod].template).chain(snapshot.absent_daemons(node));
        templates.for_each(|template| resources.add_times(&snapshot.templates[template].requests, -1));

        let mounted: BTreeMap<&Text, &VolumeNeeds> = present
            .iter()
            .flat_map(|pod| &snapshot.pods[*pod].volumes)
            .map(|volume| (&volume.claim, &*volume.needs))
            .collect();
        let mut reported = node.reported_storage.clone();
        for (_, needs) in
            seated.iter().flat_map(|pod| snapshot.pods[*pod].volumes_when_placed()).filter(|(_, needs)| !needs.bound)
        {
            reported.entry(needs.storage_class.clone()).and_modify(|free| *free -= needs.local_bytes);
        }
        let room = self.dimensions.room(&Free {
            resources: &resources,
            ebs_slots: node.ebs_slots.map(|slots| slots - mounted.values().filter(|needs| needs.ebs).count() as i64),
            local_bytes: mounted.values().fold(node.local_bytes, |free, needs| free.saturating_sub(needs.local_bytes)),
            reported: &reported,
        });

        let company = self.rules.company(snapshot, &present, snapshot.absent_daemons(node));
        let price = choices.removal.map_or(0.0, |_| node.price.map_or(0.0, |price| price + self.brief.node_cost));
        let reluctance = if choices.removal.is_some_and(|why| why.saves_money()) { self.brief.min_saving } else { 0.0 };
        let kind = Kind {
            price,
            cost: price * (1.0 - reluctance),
            room,
            cell: self.rules.cell_of[id],
            supply: Some(1),
            keeps: summed(staying.iter().filter_map(|pod| Some((*self.class_of_pod.get(pod)?, 1)))),
            residents: company.residents,
            strands: relief.strands,
            bound_only: relief.bound_only,
            ..Kind::default()
        };
        (kind, company.barred)
    }
}

/// The classes of which one pod could join such a node.
pub fn takers(
    problem: &Problem,
    filters: &[usize],
    load: &mut Load,
    kind: &Kind,
    barred: &[RuleId],
    is_open: impl Fn(usize) -> bool,
) -> Vec<ClassId> {
    load.reset(&kind.room, &kind.residents);
    let takes = |class: &ClassId| {
        let piece = &problem.classes[*class].piece;
        is_open(filters[*class])
            && load.fits(piece)
            && !piece.roles.iter().any(|role| role.members > 0 && barred.contains(&role.rule))
    };
    (0..problem.classes.len()).filter(takes).collect()
}
