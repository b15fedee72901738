//! Existing nodes as bin types: one for each way of keeping the node.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::demands::{Dimensions, Free};
use super::rules::Rules;
use super::takers::Opening;
use super::{Choices, EvictionSet, Meaning, SolveRequest, Stock};
use crate::api::{CPU, Text};
use crate::problem::{BinType, ClassId, ExistingNode, Load, RuleId, summed};
use crate::snapshot::{NodeId, PodId, Snapshot, VolumeNeeds};

pub struct Existing<'a> {
    pub snapshot: &'a Snapshot,
    pub request: &'a SolveRequest,
    pub rules: &'a Rules,
    pub dimensions: &'a Dimensions,
    pub class_of_pod: FxHashMap<PodId, ClassId>,
}

impl Existing<'_> {
    /// Initialized nodes come first, as Karpenter tries them.
    pub fn add_to(&self, stock: &mut Stock, admitted: &[FixedBitSet]) {
        if stock.problem.classes.is_empty() && self.request.choices.is_empty() {
            return;
        }
        let mut nominated: BTreeMap<NodeId, Vec<PodId>> = BTreeMap::new();
        self.request.nominated.iter().for_each(|(pod, node)| nominated.entry(*node).or_default().push(*pod));
        let mut order: Vec<NodeId> =
            (0..self.snapshot.nodes.len()).filter(|node| !self.request.gone.contains_key(node)).collect();
        order.sort_by_key(|node| self.snapshot.nodes[*node].booting);
        let (no_choices, mut load) = (Choices::default(), Load::new(stock.problem.node_rules.len()));
        let mut openings = Vec::new();
        for id in order {
            let (node, choices) = (&self.snapshot.nodes[id], self.request.choices.get(&id).unwrap_or(&no_choices));
            let as_it_is =
                EvictionSet { evicted: Vec::new(), unplaced_daemons: choices.unplaced_daemons, bound_only: false };
            let nominated = nominated.get(&id).map_or(&[][..], Vec::as_slice);
            let sets = || [&as_it_is].into_iter().chain(&choices.eviction_sets);
            let ways: Vec<_> = sets().map(|set| self.bin_type(id, choices, set, nominated)).collect();
            let takes_pods = !node.deleting && !self.request.doomed.contains(&id);
            let open = (0..admitted.len()).filter(|filter| takes_pods && admitted[*filter][id]);
            let is_choice = choices.removal.is_some() || ways.len() > 1;
            if !is_choice
                && stock.filters.takers(&stock.problem, open, &mut load, &ways[0].0, &ways[0].1).next().is_none()
            {
                continue;
            }
            let (existing_node, mut bin_types) = (Some(stock.problem.existing_nodes.len()), Vec::new());
            for ((bin_type, barred), set) in ways.into_iter().zip(sets()) {
                let meaning = Meaning::Existing { node: id, evicted: set.evicted.clone() };
                bin_types.push(stock.add(BinType { existing_node, ..bin_type }, meaning));
                openings.push(Opening { place: takes_pods.then_some(id), barred });
            }
            stock.problem.existing_nodes.push(ExistingNode { bin_types, removable: choices.removal.is_some() });
        }
        let allowed = stock.filters.allowed(&stock.problem, admitted, &openings);
        stock.problem.classes.iter_mut().zip(allowed).for_each(|(class, allowed)| class.allowed = allowed);
    }

    fn bin_type(
        &self,
        id: NodeId,
        choices: &Choices,
        eviction_set: &EvictionSet,
        nominated: &[PodId],
    ) -> (BinType, Vec<RuleId>) {
        let (snapshot, node) = (self.snapshot, &self.snapshot.nodes[id]);
        let staying: Vec<PodId> = node.pods.iter().copied().filter(|pod| !eviction_set.evicted.contains(pod)).collect();
        let present = [&staying, nominated].concat();
        let mut resources = node.allocatable.clone();
        // A pod whose successor starts first leaves its room too late for another that moves.
        let lingering = eviction_set.evicted.iter().filter(|pod| snapshot.pods[**pod].surges());
        let templates = present.iter().chain(lingering).map(|pod| snapshot.pods[*pod].template);
        let templates = templates.chain(snapshot.absent_daemons(node));
        templates.for_each(|template| resources.add_times(&snapshot.templates[template].requests, -1));
        if let Some(baseline) = snapshot.baseline_of(node).filter(|_| self.request.keeps_baselines) {
            let (free, beyond) = (resources.get(CPU), (node.allocatable.get(CPU) - baseline).max(0));
            resources.set(CPU, free.min((free - beyond).max(0)));
        }

        let mounted: BTreeMap<&Text, &VolumeNeeds> = present
            .iter()
            .flat_map(|pod| &snapshot.pods[*pod].volumes)
            .map(|volume| (&volume.claim, &*volume.needs))
            .collect();
        let mut reported = node.reported_storage.clone();
        for (_, needs) in
            nominated.iter().flat_map(|pod| snapshot.pods[*pod].volumes_when_placed()).filter(|(_, needs)| !needs.bound)
        {
            reported.entry(needs.storage_class.clone()).and_modify(|free| *free -= needs.reported_use());
        }
        let mut attachments = node.attachments.clone();
        for driver in mounted.values().filter_map(|needs| needs.limited_driver.as_ref()) {
            attachments.get_mut(driver).into_iter().for_each(|free| *free -= 1);
        }
        let room = self.dimensions.room(&Free {
            resources: &resources,
            attachments: &attachments,
            ebs_slots: node.ebs_slots.map(|slots| slots - mounted.values().filter(|needs| needs.ebs).count() as i64),
            local_bytes: mounted.values().fold(node.local_bytes, |free, needs| free.saturating_sub(needs.local_bytes)),
            reported: &reported,
        });

        let company = self.rules.company(snapshot, &present, snapshot.absent_daemons(node));
        let pricing = &self.request.pricing;
        let moves = |pods: &[PodId]| {
            pricing.of_moves(snapshot, pods.iter().copied().filter(|pod| self.class_of_pod.contains_key(pod)))
        };
        let price = match choices.removal {
            Some(_) => pricing.of_node(snapshot, node, &present) - moves(&staying),
            None if eviction_set.evicted.is_empty() => 0.0,
            None => {
                let as_it_is = pricing.of_node(snapshot, node, &[&node.pods, nominated].concat());
                pricing.of_node(snapshot, node, &present) - as_it_is + moves(&eviction_set.evicted)
            }
        };
        let bin_type = BinType {
            price,
            cost: price - choices.removal.map_or(0.0, |why| pricing.reluctance(snapshot, node, why)),
            room,
            cell: self.rules.cell_of[id],
            supply: Some(1),
            keeps: summed(staying.iter().filter_map(|pod| Some((*self.class_of_pod.get(pod)?, 1)))),
            residents: company.residents,
            unplaced_daemons: eviction_set.unplaced_daemons,
            bound_only: eviction_set.bound_only,
            ..BinType::default()
        };
        (bin_type, company.barred)
    }
}
