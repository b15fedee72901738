//! Spends `--resilience-premium` on a finished solve: on spreading replicas, then on calmer spot, then on newer types.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::offerings::{Bought, Substitute};
use super::outcome::Outcome;
use super::spreading::{Spread, spread};
use super::{Options, Planner, Round, assemble};
use crate::formulate::{ReplicaCaps, SolveRequest, SpotFleet};
use crate::problem::COST_TOLERANCE;
use crate::snapshot::WorkloadId;
use crate::solve::Clock;

/// Up to this many pods, the batch is solved again with the default spread as rules, where swaps are not enough.
const MOST_PODS_TO_SOLVE_AGAIN: u64 = 200;
/// That solve need only come within this part of the premium.
const GAP_IN_PREMIUMS: f64 = 0.5;

impl Planner<'_> {
    pub(super) fn with_resilience(&self, mut round: Round, clock: &dyn Clock) -> Round {
        let (snapshot, options) = (self.snapshot, self.options);
        if !options.minds_bill() || (round.outcome.bought.is_empty() && round.outcome.added.is_empty()) {
            return round;
        }
        let plain = round.outcome.clone();
        let own_allowance = options.resilience_premium * plain.cost.max(plain.savings);
        let (swapped, allowance) = self.spread_no_worse(&round, own_allowance);
        let is_small = round.formulation.problem.pods() <= MOST_PODS_TO_SOLVE_AGAIN;
        let may_solve =
            swapped.exposure > 0 && allowance > 0.0 && is_small && !round.has_placeable_left() && !clock.is_up();
        let capped = may_solve.then(|| self.with_replica_caps(&round, &swapped.workloads, clock));
        let is_affordable = |capped: &Round| {
            capped.outcome.net <= plain.net + allowance
                && capped.outcome.evicted.len() <= plain.evicted.len()
                && capped.places_as_many_as(&round)
                && self.spot_excess(capped) <= self.spot_excess(&round)
                && capped.tiers_used().is_subset(&round.tiers_used())
        };
        let capped = capped.filter(is_affordable).map(|capped| (spread(snapshot, &capped, 0.0, options.seed), capped));
        match capped.filter(|(again, _)| again.exposure < swapped.exposure) {
            Some((again, capped)) => {
                let outcome = Outcome { spot_premium: plain.spot_premium, ..again.outcome };
                (round.formulation, round.solved.solution, round.solved.greedy, round.outcome) =
                    (capped.formulation, capped.solved.solution, capped.solved.greedy, outcome);
            }
            None => {
                let stacks_for_little =
                    may_solve && swapped.exposure > swapped.exposure_before && -plain.net <= allowance;
                round.outcome = Outcome { stacks_for_little, ..swapped.outcome };
            }
        }
        round.outcome.price(snapshot, options);
        self.upgrade(&mut round, plain.net + own_allowance);
        round.outcome.resilience_premium = (round.outcome.net - plain.net).max(0.0);
        // A change may have made room for a pod that is left out, which comes first.
        if round.has_placeable_left() {
            let plan = assemble::plan(snapshot, options, &round, &self.withheld, None);
            if !(self.verifier)(snapshot, options, &plan).is_empty() {
                round.outcome = plain;
            }
        }
        round
    }

    /// Returns the allowance that it used. What an earlier plan paid for must not look like a saving to a later one, so
    /// keeping the spread that runs may cost the premium on the whole pool.
    fn spread_no_worse(&self, round: &Round, allowance: f64) -> (Spread, f64) {
        let (snapshot, options, outcome) = (self.snapshot, self.options, &round.outcome);
        let first = spread(snapshot, round, allowance, options.seed);
        if outcome.removed.is_empty() || first.exposure <= first.exposure_before {
            return (first, allowance);
        }
        let pools: BTreeSet<_> = outcome.removed.keys().map(|node| snapshot.nodes[*node].pool).collect();
        let staying = outcome.staying(snapshot).filter(|(_, node)| pools.contains(&node.pool));
        let wider = allowance + options.resilience_premium * staying.filter_map(|(_, node)| node.price).sum::<f64>();
        let second = spread(snapshot, round, wider, options.seed);
        (if second.exposure < first.exposure { second } else { first }, wider)
    }

    fn with_replica_caps(&self, round: &Round, workloads: &[WorkloadId], clock: &dyn Clock) -> Round {
        let mut request = SolveRequest { spot_cap: None, is_unhurried: false, ..round.request.clone() };
        for (id, workload) in workloads.iter().map(|id| (*id, &self.snapshot.workloads[*id])) {
            let caps =
                request.replica_caps.entry(id).or_insert(ReplicaCaps { on_a_node: workload.half(), in_a_zone: None });
            caps.in_a_zone.get_or_insert(workload.replicas - 1);
        }
        let gap = self.options.gap.max(GAP_IN_PREMIUMS * self.options.resilience_premium);
        Planner { options: &Options { gap, ..*self.options }, ..self.clone() }.round(request, false, clock)
    }

    /// The cheapest changes first, for as long as the outcome's net stays within `ceiling`.
    fn upgrade(&self, Round { formulation, outcome, .. }: &mut Round, ceiling: f64) {
        let (snapshot, premium) = (self.snapshot, self.options.resilience_premium);
        // Within the premium on the node's own price: more is not nearly the same.
        let best = |node: &Bought, spot: &SpotFleet| {
            let own = &snapshot.market.offerings[node.offering];
            let (kind, most) = (snapshot.market.instance_type(own), premium * own.price + COST_TOLERANCE);
            let merit = |other: &Substitute<'_>| {
                let theirs = snapshot.market.instance_type(other.offering);
                let bands = kind.spot_interruption_band.zip(theirs.spot_interruption_band).filter(|_| own.is_spot());
                let is_same_size = (theirs.vcpus, theirs.memory_mib) == (kind.vcpus, kind.memory_mib);
                let newer =
                    if is_same_size { i64::from(theirs.generation()) - i64::from(kind.generation()) } else { 0 };
                (bands.map_or(0, |(own, theirs)| i64::from(own) - i64::from(theirs)), newer)
            };
            let suits = |other: &Substitute<'_>| {
                (&other.offering.zone, other.offering.capacity_type) == (&own.zone, own.capacity_type)
                    && other.keeps_cover
                    && (kind.is_burstable() || !snapshot.market.instance_type(other.offering).is_burstable())
                    && merit(other) > (0, 0)
                    && spot.allows(snapshot, own, other.offering)
            };
            let near = node.substitutes(snapshot, formulation).take_while(|other| other.extra <= most);
            near.filter(suits).map(|other| (merit(&other), other)).min_by_key(|(merit, _)| Reverse(*merit))
        };
        let found =
            outcome.bought.iter().enumerate().filter_map(|(index, node)| Some((index, best(node, &outcome.spot)?)));
        let mut order: Vec<_> = found
            .map(|(index, ((calmer, _), other))| (calmer == 0, other.extra / other.offering.price, index))
            .collect();
        order.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let mut left = ceiling - outcome.net + COST_TOLERANCE;
        for (.., index) in order {
            if let Some((_, other)) =
                best(&outcome.bought[index], &outcome.spot).filter(|(_, other)| other.extra <= left.max(0.0))
            {
                outcome.bought[index].switch_to(&other, snapshot, &mut outcome.spot);
                left -= other.extra;
            }
        }
        outcome.price(snapshot, self.options);
    }
}
