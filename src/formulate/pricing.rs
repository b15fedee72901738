//! What a solve charges for nodes and moves, and the commitments that may pay for some of the nodes.

use std::collections::BTreeMap;

use super::{Meaning, Purchase, SolveRequest};
use crate::api::CPU;
use crate::catalog::Burst;
use crate::problem::{Commitments, Problem, Usage};
use crate::snapshot::{Charge, Node, Offering, PodId, Reason, Snapshot, UsageType};

/// A burstable type stands for about so many loads of cpu, each at its own price.
const BURST_STEPS: i64 = 24;

#[derive(Clone, Copy, Debug, Default)]
pub struct Pricing {
    /// Otherwise a node costs its list price alone.
    pub minds_bill: bool,
    pub node_cost: f64,
    pub move_cost: f64,
    pub min_saving: f64,
}

impl Pricing {
    /// With these pods on it.
    pub fn of_node(&self, snapshot: &Snapshot, node: &Node, pods: &[PodId]) -> f64 {
        let billed = || snapshot.charge_of(node, pods.iter().copied()).as_ref().map(Charge::total);
        (if self.minds_bill { billed() } else { node.price }).map_or(0.0, |price| price + self.node_cost)
    }

    pub fn of_moves(&self, snapshot: &Snapshot, pods: impl IntoIterator<Item = PodId>) -> f64 {
        if self.move_cost == 0.0 {
            0.0
        } else {
            self.move_cost * pods.into_iter().fold(0.0, |sum, pod| sum + snapshot.move_weight(pod))
        }
    }

    /// What the node's removal must save. An empty one goes although a commitment may leave only its disks to save.
    pub fn reluctance(&self, snapshot: &Snapshot, node: &Node, why: Reason) -> f64 {
        let is_covered =
            || self.minds_bill && snapshot.charge_of(node, []).is_some_and(|charge| charge.usage.is_some());
        let is_wanted = why.saves_money() && !(why == Reason::Empty && is_covered());
        let of_flag = node.price.filter(|_| is_wanted).map_or(0.0, |price| (price + self.node_cost) * self.min_saving);
        if why == Reason::Underutilized { of_flag.max(node.balanced_saving) } else { of_flag }
    }

    /// The ways to buy an offering: one, or for a burstable type one for each step of cpu. Each has the most cpu that it
    /// leaves pods, if that is less than all, and its price. Every load of cpu is a multiple of `grain`.
    pub fn of_offering(&self, snapshot: &Snapshot, offering: &Offering, grain: i64) -> Vec<(Option<i64>, f64)> {
        if !self.minds_bill {
            return vec![(None, offering.price + self.node_cost)];
        }
        let (daemons, room) = (offering.fitting.daemon_requests.get(CPU), offering.fitting.room.get(CPU));
        let price = |load: i64| {
            snapshot.market.charge(&offering.billed(&snapshot.pools), || daemons + load).total() + self.node_cost
        };
        match snapshot.market.instance_type(offering).burst().filter(|_| grain > 0) {
            Some(burst) => {
                burst_steps(burst, daemons, room, grain).map(|(least, most)| (Some(most), price(least))).collect()
            }
            None => vec![(None, price(0))],
        }
    }

    pub fn usage_type(&self, snapshot: &Snapshot, offering: &Offering) -> Option<UsageType> {
        let has_any = self.minds_bill && !snapshot.market.commitments.is_empty();
        has_any.then(|| snapshot.market.charge(&offering.billed(&snapshot.pools), || 0).usage)?
    }
}

/// The least and the most cpu of each step. A step is priced at its least, so that bounds hold.
fn burst_steps(burst: Burst, daemons: i64, room: i64, grain: i64) -> impl Iterator<Item = (i64, i64)> {
    let free = (burst.baseline - daemons).clamp(0, room.max(0)) / grain * grain;
    let stride = (room / BURST_STEPS + grain - 1).max(grain) / grain * grain;
    let paid =
        (free + grain..=room).step_by(stride as usize).map(move |least| (least, (least + stride - grain).min(room)));
    [(0, free)].into_iter().chain(paid)
}

/// Tells each bin type its usage. Nodes that no solution can change count from the start.
pub fn state_commitments(
    snapshot: &Snapshot,
    request: &SolveRequest,
    problem: &mut Problem,
    meanings: &[Meaning],
    purchases: &[Purchase],
) {
    let market = &snapshot.market;
    if !request.pricing.minds_bill || market.commitments.is_empty() {
        return;
    }
    let of_node = |id: usize| snapshot.charge_of(&snapshot.nodes[id], [])?.usage;
    let is_removable = |id: &usize| request.choices.get(id).is_some_and(|choices| choices.removal.is_some());
    let of_bin_type = |meaning: &Meaning| match meaning {
        Meaning::Existing { node, .. } => is_removable(node).then(|| of_node(*node))?,
        Meaning::New { purchase } => {
            purchases[*purchase].usage_type.as_deref().cloned().filter(|_| purchases[*purchase].prepaid == 0)
        }
    };
    let chosen: Vec<Option<UsageType>> = meanings.iter().map(of_bin_type).collect();
    let staying = (0..snapshot.nodes.len()).filter(|id| !request.gone.contains_key(id) && !is_removable(id));
    let prepaid =
        purchases.iter().filter_map(|purchase| Some((purchase.usage_type.as_deref()?.clone(), purchase.prepaid)));
    let mut starts: BTreeMap<UsageType, f64> = chosen.iter().flatten().map(|usage| (usage.clone(), 0.0)).collect();
    for (usage, nodes) in
        staying.filter_map(of_node).map(|usage| (usage, 1)).chain(prepaid.filter(|(_, nodes)| *nodes > 0))
    {
        *starts.entry(usage).or_default() += f64::from(nodes);
    }

    let usage_types: Vec<&UsageType> = starts.keys().collect();
    for (bin_type, usage) in problem.bin_types.iter_mut().zip(&chosen) {
        bin_type.usage = usage.as_ref().and_then(|usage| usage_types.binary_search(&usage).ok());
    }
    let usages = starts.iter().map(|(usage, start)| Usage { price: usage.price, start: *start, discount: 0.0 });
    let supplies = market.commitments.iter().map(|one| (one.supply, one.covered(&market.catalog, &usage_types)));
    problem.commitments = Commitments::new(usages.collect(), supplies);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    #[test]
    fn the_steps_of_a_burstable_type_hold_every_load_once() {
        let catalog = Catalog::built_in();
        let burst = catalog.instance_types[catalog.position("t3.medium").unwrap()].burst().unwrap();
        for (daemons, grain) in [(0, 1000), (150, 100), (500, 250), (150, 1), (50, 30)] {
            let steps: Vec<_> = burst_steps(burst, daemons, 1930 - daemons, grain).collect();
            for load in (0..=1930 - daemons).step_by(grain as usize) {
                assert_eq!(
                    steps.iter().filter(|(least, most)| (least..=most).contains(&&load)).count(),
                    1,
                    "{load} of {steps:?}"
                );
            }
            assert!(steps.len() as i64 <= BURST_STEPS + 2 && steps[0].1 <= (400 - daemons).max(0), "{steps:?}");
        }
    }
}
