//! Reads a solution back into pods and nodes, and prices them.

use std::collections::{BTreeMap, BTreeSet};

use super::Options;
use super::offerings::{self, Bought};
use crate::api::CPU;
use crate::formulate::{Formulation, Meaning, SolveRequest, SpotFleet};
use crate::problem::Solution;
use crate::snapshot::{Charges, Node, NodeId, Phase, PodId, Reason, Snapshot};

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub bought: Vec<Bought>,
    pub added: BTreeMap<NodeId, Vec<PodId>>,
    pub evicted: BTreeSet<PodId>,
    pub removed: BTreeMap<NodeId, Reason>,
    /// Pods that need a place and got none.
    pub left: Vec<PodId>,
    /// At list price, as are `savings` and `kept`.
    pub cost: f64,
    pub savings: f64,
    /// What the removable nodes cost that are kept.
    pub kept: f64,
    /// The change to what is minimised: the bill and the moves, or else the list price.
    pub net: f64,
    /// What `--min-saving` asks its removals to save.
    pub reluctance: f64,
    pub spot: SpotFleet,
    /// The parts of `net` that come of keeping to the spot share, and of default resilience.
    pub spot_premium: f64,
    pub resilience_premium: f64,
    /// It stacks replicas that run apart, and saves less than the premium would pay to keep them so.
    pub stacks_for_little: bool,
}

impl Outcome {
    /// With an offering chosen for each new node.
    pub fn new(
        snapshot: &Snapshot,
        options: &Options,
        request: &SolveRequest,
        formulation: &Formulation,
        solution: &Solution,
    ) -> Self {
        let mut outcome = Self::as_solved(snapshot, options, request, formulation, solution);
        if !outcome.bought.is_empty() {
            let is_settled = solution.has_placeable_left(&formulation.problem);
            outcome.spot_premium = offerings::choose(snapshot, options, formulation, &mut outcome, is_settled);
            outcome.price(snapshot, options);
        }
        outcome
    }

    /// With the first offering of each purchase, which is enough to know what it costs.
    pub fn as_solved(
        snapshot: &Snapshot,
        options: &Options,
        request: &SolveRequest,
        formulation: &Formulation,
        solution: &Solution,
    ) -> Self {
        let mut outcome = Self { removed: request.gone.clone(), ..Self::default() };
        outcome.removed.extend(request.choices.iter().filter_map(|(node, choices)| Some((*node, choices.removal?))));
        let list_price = |node: NodeId| snapshot.nodes[node].price.map_or(0.0, |price| price + options.node_cost);
        for bin in &solution.bins {
            if let Meaning::Existing { node, evicted } = &formulation.meanings[bin.bin_type] {
                outcome.kept += outcome.removed.remove(node).map_or(0.0, |_| list_price(*node));
                outcome.evicted.extend(evicted);
            }
        }
        for (&id, &why) in &outcome.removed {
            let node = &snapshot.nodes[id];
            outcome.evicted.extend(node.pods.iter().filter(|pod| snapshot.pods[**pod].is_movable()));
            outcome.savings += list_price(id);
            outcome.reluctance += request.pricing.reluctance(snapshot, node, why);
        }
        outcome.distribute(snapshot, formulation, solution);
        request.nominated.iter().for_each(|(pod, node)| outcome.added.entry(*node).or_default().push(*pod));
        let staying = outcome.staying(snapshot).map(|(_, node)| node);
        outcome.spot = SpotFleet::new(snapshot, staying, options.max_spot_share, !options.list_price);
        outcome.price(snapshot, options);
        outcome
    }

    fn distribute(&mut self, snapshot: &Snapshot, formulation: &Formulation, solution: &Solution) {
        let needs_place = |pod: &&PodId| snapshot.pods[**pod].phase == Phase::Pending || self.evicted.contains(pod);
        let mut queues: Vec<_> = formulation
            .members
            .iter()
            .map(|pods| pods.iter().filter(needs_place).copied().collect::<Vec<_>>().into_iter())
            .collect();
        let mut unused: Vec<u32> = formulation.purchases.iter().map(|purchase| purchase.prepaid).collect();
        let mut bins: Vec<_> = solution.bins.iter().collect();
        bins.sort();
        for bin in bins {
            let mut draw = || {
                let mut pods = Vec::new();
                bin.pods.iter().for_each(|(class, count)| pods.extend(queues[*class].by_ref().take(*count as usize)));
                pods.sort_unstable();
                pods
            };
            match formulation.meanings[bin.bin_type] {
                Meaning::Existing { .. } if bin.pods.is_empty() => {}
                Meaning::Existing { node, .. } => _ = self.added.insert(node, draw()),
                Meaning::New { purchase } => {
                    let node = Bought {
                        bin_type: Some(bin.bin_type),
                        load: bin.pods.clone(),
                        ..Bought::new(formulation, purchase)
                    };
                    self.bought.extend((0..bin.copies).map(|_| Bought { pods: draw(), ..node.clone() }));
                    unused[purchase] = unused[purchase].saturating_sub(bin.copies);
                }
            }
        }
        for (purchase, count) in unused.into_iter().enumerate().filter(|(_, count)| *count > 0) {
            self.bought.extend(std::iter::repeat_n(Bought::new(formulation, purchase), count as usize));
        }
        self.left = queues.into_iter().flatten().collect();
    }

    pub fn staying<'a>(&self, snapshot: &'a Snapshot) -> impl Iterator<Item = (NodeId, &'a Node)> {
        snapshot.nodes.iter().enumerate().filter(|(id, _)| !self.removed.contains_key(id))
    }

    /// What a node that stays has in the end.
    pub fn pods_on<'a>(&'a self, snapshot: &'a Snapshot, node: NodeId) -> impl Iterator<Item = PodId> + 'a {
        let own = snapshot.nodes[node].pods.iter().filter(|pod| !self.evicted.contains(pod));
        own.chain(self.added.get(&node).into_iter().flatten()).copied()
    }

    /// After any change to its nodes.
    pub fn price(&mut self, snapshot: &Snapshot, options: &Options) {
        let prices = self.bought.iter().map(|node| snapshot.market.offerings[node.offering].price);
        self.cost = prices.fold(0.0, |sum, price| sum + price + options.node_cost);
        self.net = if options.minds_bill() {
            self.bill(snapshot, options).total - snapshot.bill(options.node_cost).total + self.moves(snapshot, options)
        } else {
            self.cost - self.savings
        };
    }

    pub fn bill(&self, snapshot: &Snapshot, options: &Options) -> Charges {
        let market = &snapshot.market;
        let old = self.staying(snapshot).filter_map(|(id, node)| snapshot.charge_of(node, self.pods_on(snapshot, id)));
        let new = self.bought.iter().map(|node| {
            let offering = &market.offerings[node.offering];
            let millicores =
                || offering.fitting.daemon_requests.get(CPU) + snapshot.requests_of(node.pods.iter().copied()).get(CPU);
            market.charge(&offering.billed(&snapshot.pools), millicores)
        });
        market.bill(old.chain(new), options.node_cost)
    }

    pub fn moves(&self, snapshot: &Snapshot, options: &Options) -> f64 {
        self.evicted.iter().fold(0.0, |sum, pod| sum + options.move_cost * snapshot.move_weight(*pod))
    }

    pub fn buys_spot(&self, snapshot: &Snapshot) -> bool {
        self.bought.iter().any(|node| snapshot.market.offerings[node.offering].is_spot())
    }
}
