//! Solves under a cap on each spot pool, where swapping offerings afterwards is dear or not enough.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::{Options, Planner, Round, Strategy};
use crate::formulate::{Meaning, SolveRequest, SpotCap, SpotFleet, spot_pool};
use crate::problem::COST_TOLERANCE;
use crate::snapshot::Offering;
use crate::solve::{Clock, Earlier};

/// Swaps are dear if they cost over this part of the gap asked for.
const DEAR_PART_OF_GAP: f64 = 0.2;
/// Under the bill the share holds for far more fleets, so its solves must be quick: their gap is so many times wider.
const LOOSER_UNDER_THE_BILL: f64 = 3.0;
/// At list price, so few pods and nodes cannot come to the number of spot nodes at which the share holds.
const FEW_PODS: usize = 10;
/// The first cap is for a fleet whose size is only guessed, so one more may be needed.
const CAPPED_SOLVES: usize = 2;
/// A cap is there to send nodes to other spot pools. If it sends over this much of them to on-demand, there are none.
const MOST_LOST_TO_ON_DEMAND: f64 = 0.1;

impl Planner<'_> {
    /// One solve, with the spot share kept.
    pub(super) fn round(&self, request: SolveRequest, will_relax: bool, clock: &dyn Clock) -> Round {
        let (snapshot, options) = (self.snapshot, self.options);
        let may_need_cap = (!options.list_price || request.wanting.len() + request.choices.len() > FEW_PODS)
            && snapshot.market.offerings.iter().any(Offering::is_spot);
        let reserve = if may_need_cap { clock.remaining() / 2 } else { Duration::ZERO };
        let earlier = Earlier { clock, reserve };
        let mut best = self.with_fewer_credits(self.solve(request, will_relax, &earlier), will_relax, &earlier);
        let gap = if options.list_price { options.gap } else { options.gap * LOOSER_UNDER_THE_BILL };
        let looser = Planner { options: &Options { gap, ..*options }, ..self.clone() };
        let is_dear = best.outcome.spot_premium > (gap * DEAR_PART_OF_GAP * best.outcome.cost).max(COST_TOLERANCE);
        let (free_net, mut cap) = (best.outcome.net - best.outcome.spot_premium, self.spot_cap(&best));
        for turn in 0..CAPPED_SOLVES {
            let is_wanted = (turn == 0 && is_dear) || self.spot_excess(&best) > 0;
            if !is_wanted || cap.is_none() || options.strategy == Strategy::Greedy || clock.is_up() {
                break;
            }
            // The cap depends on the size of the fleet, so only the bound without it holds for every plan.
            let request = SolveRequest { spot_cap: cap.clone(), ..best.request.clone() };
            let mut capped = Round { bound: best.bound, ..looser.solve(request, will_relax, clock) };
            capped.solved.is_proven &= best.solved.is_proven;
            capped.outcome.spot_premium = (capped.outcome.net - free_net).max(0.0);
            cap = self.spot_cap(&capped).filter(|next| cap.is_some_and(|last| next.most < last.most));
            if self.is_more_diverse(&capped, &best) {
                best = capped;
            }
        }
        best
    }

    /// Of the pools that it adds to. At list price the share is kept only as far as swaps can.
    pub(super) fn spot_excess(&self, round: &Round) -> u32 {
        let offerings = round.outcome.bought.iter().map(|node| &self.snapshot.market.offerings[node.offering]);
        let by_pool: BTreeMap<_, u32> = offerings
            .map(|one| (spot_pool(one), round.outcome.spot.excess(one)))
            .filter(|(_, excess)| *excess > 0)
            .collect();
        if self.options.list_price { 0 } else { by_pool.values().sum() }
    }

    fn is_more_diverse(&self, capped: &Round, other: &Round) -> bool {
        let (excess, other_excess) = (self.spot_excess(capped), self.spot_excess(other));
        let on_demand = |round: &Round| {
            let offerings = round.outcome.bought.iter().map(|node| &self.snapshot.market.offerings[node.offering]);
            let vcpus = |one| f64::from(self.snapshot.market.instance_type(one).vcpus);
            offerings.fold((0.0, 0.0), |(own, all), one| {
                (own + if one.is_spot() { 0.0 } else { vcpus(one) }, all + vcpus(one))
            })
        };
        let ((now, _), (before, all)) = (on_demand(capped), on_demand(other));
        let has_fled = now - before > MOST_LOST_TO_ON_DEMAND * (all - before);
        match excess.cmp(&other_excess) {
            Ordering::Less if !has_fled => capped.places_as_many_as(other),
            Ordering::Greater => false,
            _ => capped.score_as_launched().beats(&other.score_as_launched()),
        }
    }

    /// For a fleet as large as the solution's, before any swap.
    fn spot_cap(&self, round: &Round) -> Option<SpotCap> {
        let (snapshot, Round { formulation, solved, outcome, request, .. }) = (self.snapshot, round);
        let fleet = |is_gone: &dyn Fn(&usize) -> bool| {
            let staying = snapshot.nodes.iter().enumerate().filter(|(id, _)| !is_gone(id)).map(|(_, node)| node);
            SpotFleet::new(snapshot, staying, self.options.max_spot_share, !self.options.list_price)
        };
        let offering_of = |bin_type: usize| match formulation.meanings[bin_type] {
            Meaning::New { purchase } => Some(&snapshot.market.offerings[formulation.purchases[purchase].offerings[0]]),
            Meaning::Existing { .. } => None,
        };
        let on_spot = || {
            solved
                .solution
                .bins
                .iter()
                .filter_map(|bin| Some((bin, offering_of(bin.bin_type).filter(|one| one.is_spot())?)))
        };
        on_spot().next()?;
        let mut whole = fleet(&|id| outcome.removed.contains_key(id));
        let staying = whole.total;
        on_spot().for_each(|(bin, offering)| whole.count(snapshot, offering, bin.copies as i32));
        // No cap may be below the smallest node that holds some pod.
        let smallest = |class: usize| {
            let takers =
                formulation.problem.classes[class].allowed.ones().filter_map(offering_of).filter(|one| one.is_spot());
            takers.map(|one| whole.weight(snapshot, one)).min()
        };
        let classes: BTreeSet<usize> =
            on_spot().flat_map(|(bin, _)| bin.pods.iter().map(|(class, _)| *class)).collect();
        let most = classes.into_iter().filter_map(smallest).fold(whole.most()?, u32::max);
        // It may keep a node that this solution removes.
        Some(SpotCap { running: fleet(&|id| request.gone.contains_key(id)), most, wanted: whole.total - staying })
    }
}
