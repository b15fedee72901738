//! The model does not charge for the CPU credits of pods that arrive on a running burstable node, so its bound holds
//! but its solution may not be the cheapest.

use super::{Planner, Round};
use crate::formulate::SolveRequest;
use crate::problem::COST_TOLERANCE;
use crate::snapshot::NodeId;
use crate::solve::Clock;

impl Planner<'_> {
    /// The cheaper of the round and one that takes no running node past its baseline.
    pub(super) fn with_fewer_credits(&self, mut round: Round, will_relax: bool, clock: &dyn Clock) -> Round {
        if !self.options.minds_bill() || round.request.keeps_baselines || !self.buys_credits(&round) {
            return round;
        }
        round.solved.is_proven = false;
        if clock.is_up() {
            return round;
        }
        let mut frugal = self.solve(SolveRequest { keeps_baselines: true, ..round.request.clone() }, will_relax, clock);
        (frugal.bound, frugal.solved.is_proven, frugal.request.keeps_baselines) = (round.bound, false, false);
        if frugal.score_as_launched().beats(&round.score_as_launched()) { frugal } else { round }
    }

    fn buys_credits(&self, Round { outcome, request, .. }: &Round) -> bool {
        let snapshot = self.snapshot;
        let is_dearer = |id: &NodeId| {
            let (node, pods) = (&snapshot.nodes[*id], outcome.pods_on(snapshot, *id).collect::<Vec<_>>());
            let price = |pods: &[usize]| request.pricing.of_node(snapshot, node, pods);
            snapshot.baseline_of(node).is_some() && price(&pods) > price(&node.pods) + COST_TOLERANCE
        };
        outcome.added.keys().any(is_dearer)
    }
}
