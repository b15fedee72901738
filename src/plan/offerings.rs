//! Gives each bought node its offering, from among those that could hold its pods.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::outcome::Outcome;
use super::{Options, Strategy};
use crate::api::{Text, names};
use crate::formulate::{Formulation, SpotFleet};
use crate::problem::{BinTypeId, COST_TOLERANCE, ClassId, Piece};
use crate::snapshot::{Labelled, Offering, OfferingId, PodId, Snapshot};

/// A swap can change the fleet's size, and so the share of every pool.
const SPOT_ROUNDS: usize = 3;

/// A node to launch.
#[derive(Clone, Debug)]
pub struct Bought {
    pub purchase: usize,
    pub offering: OfferingId,
    /// As it was solved for. `None` for a static pool's node that the solution has no use for.
    pub bin_type: Option<BinTypeId>,
    pub pods: Vec<PodId>,
    pub load: Vec<(ClassId, u32)>,
    /// Every purchase in the same pool that could take the same load, cheapest first.
    pub alternatives: Arc<[usize]>,
    /// Some workload would lie in one zone only if this node lay in another.
    pub holds_zone: bool,
}

/// An offering that could be launched in a node's place without breaking a limit or spending in a worse tier.
#[derive(Clone, Copy)]
pub struct Substitute<'a> {
    pub purchase: usize,
    pub id: OfferingId,
    pub offering: &'a Offering,
    /// What it costs more, before commitments.
    pub extra: f64,
    /// No commitment is lost by it.
    pub keeps_cover: bool,
}

impl Bought {
    pub fn new(formulation: &Formulation, purchase: usize) -> Self {
        let (offering, alternatives) = (formulation.purchases[purchase].offerings[0], [purchase].into());
        Self { purchase, offering, alternatives, bin_type: None, pods: Vec::new(), load: Vec::new(), holds_zone: false }
    }

    pub fn find_alternatives(&mut self, formulation: &Formulation) {
        let (purchases, classes) = (&formulation.purchases, &formulation.problem.classes);
        let (own, mut total) = (&purchases[self.purchase], Piece::default());
        self.load.iter().for_each(|(class, count)| total.absorb(&classes[*class].piece, *count));
        // Pods that no rule between domains concerns can have their node in any.
        let is_free_to_move = !formulation.counts_daemons_by_domain
            && self.load.iter().all(|(class, _)| classes[*class].domain_rules.is_empty());
        let serves = |index: &usize| {
            let other = &purchases[*index];
            *index == self.purchase
                || (own.prepaid == 0
                    && (other.stands_in_for(own) || (is_free_to_move && other.has_company_of(own)))
                    && formulation.could_hold(other, &self.load, &total))
        };
        let first_from = |pool: usize| purchases.partition_point(|other| other.pool < pool);
        let mut found: Vec<usize> = (first_from(own.pool)..first_from(own.pool + 1)).filter(serves).collect();
        let is_other = |index: &usize| *index != self.purchase;
        found.sort_by(|a, b| purchases[*a].price.total_cmp(&purchases[*b].price).then(is_other(a).cmp(&is_other(b))));
        self.alternatives = found.into();
    }

    /// The cheapest first, and its own among them.
    pub fn substitutes<'a>(
        &self,
        snapshot: &'a Snapshot,
        formulation: &'a Formulation,
    ) -> impl Iterator<Item = Substitute<'a>> {
        let (purchases, own) = (&formulation.purchases, self.purchase);
        let is_had = move |other: &Substitute<'_>| {
            other.purchase == own || purchases[other.purchase].is_had_like(&purchases[own])
        };
        self.substitutes_in_any_allotment(snapshot, formulation).filter(is_had)
    }

    fn substitutes_in_any_allotment<'a>(
        &self,
        snapshot: &'a Snapshot,
        formulation: &'a Formulation,
    ) -> impl Iterator<Item = Substitute<'a>> {
        let (purchases, own) = (&formulation.purchases, &formulation.purchases[self.purchase]);
        let is_safe = move |index: &&usize| {
            let other = &purchases[**index];
            **index == self.purchase
                || (other.tier <= own.tier
                    && other.supply.is_none()
                    && other.usage.iter().zip(&own.usage).all(|(theirs, ours)| theirs <= ours))
        };
        self.alternatives.iter().filter(is_safe).flat_map(move |&purchase| {
            let (extra, keeps_cover) = (purchases[purchase].price - own.price, purchases[purchase].keeps_cover_of(own));
            let offerings = purchases[purchase].offerings.iter();
            offerings.map(move |&id| Substitute {
                purchase,
                id,
                offering: &snapshot.market.offerings[id],
                extra,
                keeps_cover,
            })
        })
    }

    pub fn switch_to(&mut self, other: &Substitute<'_>, snapshot: &Snapshot, spot: &mut SpotFleet) {
        spot.count(snapshot, &snapshot.market.offerings[self.offering], -1);
        spot.count(snapshot, other.offering, 1);
        (self.purchase, self.offering) = (other.purchase, other.id);
    }
}

/// Evens out the zones at no cost, then keeps spot to its share at the least cost. Returns that cost. Nodes that are
/// `settled` are evened out only among offerings that no pod tells apart: on another, one that is left out might fit.
pub fn choose(
    snapshot: &Snapshot,
    options: &Options,
    formulation: &Formulation,
    outcome: &mut Outcome,
    is_settled: bool,
) -> f64 {
    for alike in outcome.bought.chunk_by_mut(|a, b| (a.purchase, &a.load) == (b.purchase, &b.load)) {
        alike[0].find_alternatives(formulation);
        let found = alike[0].alternatives.clone();
        alike.iter_mut().for_each(|node| node.alternatives = found.clone());
    }
    even_out_zones(snapshot, formulation, outcome, is_settled);
    let rounds = if options.strategy == Strategy::Optimal { SPOT_ROUNDS } else { 0 };
    (0..rounds)
        .map(|_| keep_spot_share(snapshot, options, formulation, outcome))
        .fold(0.0, |sum, premium| sum + premium)
}

fn even_out_zones(snapshot: &Snapshot, formulation: &Formulation, outcome: &mut Outcome, is_settled: bool) {
    let mut by_zone: BTreeMap<&Text, usize> = BTreeMap::new();
    let zones = outcome.staying(snapshot).filter_map(|(_, node)| node.labels.get(names::ZONE));
    zones.for_each(|zone| *by_zone.entry(zone).or_default() += 1);
    let mut by_partition: BTreeMap<(&Text, &Text), usize> = BTreeMap::new();
    let partitions = outcome.staying(snapshot).filter_map(|(_, node)| partition_of(&node.labels));
    partitions.for_each(|partition| *by_partition.entry(partition).or_default() += 1);
    let equals_of = |node: &Bought| {
        let planned = &snapshot.market.offerings[node.offering];
        let is_equal = |other: &Substitute<'_>| {
            let is_alike =
                (other.offering.capacity_type, other.offering.price) == (planned.capacity_type, planned.price);
            other.purchase == node.purchase || (!is_settled && is_alike && other.extra == 0.0 && other.keeps_cover)
        };
        node.substitutes_in_any_allotment(snapshot, formulation)
            .take_while(|other| other.extra <= 0.0)
            .filter(is_equal)
            .collect::<Vec<_>>()
    };
    let mut choices: Vec<_> = outcome.bought.iter().map(equals_of).enumerate().collect();
    // Those with the least choice go first.
    choices.sort_by_key(|(_, equals)| equals.len());
    let allotment_of = |purchase: usize| formulation.purchases[purchase].allotment;
    let mut free: Vec<i64> = snapshot.market.allotments.iter().map(|(_, free)| i64::from(*free)).collect();
    outcome.bought.iter().filter_map(|node| allotment_of(node.purchase)).for_each(|at| free[at] -= 1);
    for (index, equals) in choices {
        allotment_of(outcome.bought[index].purchase).into_iter().for_each(|at| free[at] += 1);
        let has_room = |other: &&Substitute<'_>| allotment_of(other.purchase).is_none_or(|at| free[at] > 0);
        let crowding = |Substitute { offering, .. }: &&Substitute<'_>| {
            let in_partition =
                partition_of(&offering.labels).and_then(|partition| by_partition.get(&partition).copied());
            (by_zone.get(&offering.zone).copied(), in_partition, outcome.spot.held(offering))
        };
        let Some(chosen) = equals.iter().filter(has_room).min_by_key(crowding) else { continue };
        allotment_of(chosen.purchase).into_iter().for_each(|at| free[at] -= 1);
        *by_zone.entry(&chosen.offering.zone).or_default() += 1;
        partition_of(&chosen.offering.labels).into_iter().for_each(|own| *by_partition.entry(own).or_default() += 1);
        outcome.spot.count(snapshot, chosen.offering, 1);
        (outcome.bought[index].purchase, outcome.bought[index].offering) = (chosen.purchase, chosen.id);
    }
}

/// With its placement group.
fn partition_of(labels: &impl Labelled) -> Option<(&Text, &Text)> {
    labels.label(names::PARTITION).and_then(|partition| Some((labels.label(names::PLACEMENT_GROUP)?, partition)))
}

fn keep_spot_share(snapshot: &Snapshot, options: &Options, formulation: &Formulation, outcome: &mut Outcome) -> f64 {
    let Outcome { bought, spot, .. } = outcome;
    // With its cost for each unit of the excess that it takes away.
    let cheapest_move = |node: &Bought, spot: &SpotFleet| {
        let own = &snapshot.market.offerings[node.offering];
        let weight = spot.weight(snapshot, own);
        let relief = Some(spot.excess(own).min(weight)).filter(|relief| *relief > 0)?;
        let others = || node.substitutes(snapshot, formulation).filter(|other| other.offering.is_spot());
        let within = others().find(|other| spot.allows(snapshot, own, other.offering));
        // Where the pods leave too few pools for the share, those are at least evened out.
        let is_emptier = |other: &Substitute<'_>| {
            spot.weight(snapshot, other.offering) == weight && spot.held(other.offering) + weight < spot.held(own)
        };
        let open = within.or_else(|| others().find(is_emptier).filter(|_| !options.list_price))?;
        Some((open.extra / f64::from(relief), open))
    };
    // Moves only get dearer as pools fill, so the queue is sorted again whenever its head has gone stale.
    let mut queue: Vec<(f64, usize)> =
        (0..bought.len()).filter_map(|index| Some((cheapest_move(&bought[index], spot)?.0, index))).collect();
    queue.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut premium = 0.0;
    while let Some((expected, index)) = queue.pop() {
        match cheapest_move(&bought[index], spot) {
            Some((rate, _)) if rate > expected + COST_TOLERANCE => {
                queue.insert(queue.partition_point(|(other, _)| *other > rate), (rate, index))
            }
            Some((_, open)) => {
                bought[index].switch_to(&open, snapshot, spot);
                premium += open.extra;
            }
            None => {}
        }
    }
    premium
}
