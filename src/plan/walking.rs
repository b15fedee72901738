//! Under a budget, a step goes towards the fleet that the last step should leave.
//!
//! The step that saves most now often puts pods on nodes that a later one removes, and so moves them twice.

use std::collections::BTreeSet;

use super::{Options, Planner, Round};
use crate::formulate::SolveRequest;
use crate::problem::COST_TOLERANCE;
use crate::snapshot::NodeId;
use crate::solve::{Clock, Earlier};

/// The end is chosen afresh for each step, so it need only be near.
const ROUGH_GAP: f64 = 0.02;

/// A smaller fleet's budget allows a node or two at a time, which seldom leads to its best end. Its steps are played out.
const FEWEST_NODES: usize = 16;

impl Planner<'_> {
    pub(super) fn walks(&self, request: &SolveRequest) -> bool {
        self.options.minds_bill() && request.choices.len() >= FEWEST_NODES && self.is_budgeted(request)
    }

    /// In the place of `step`, one that removes only nodes which the end lacks, and puts no pod on those.
    pub(super) fn towards_the_end(&self, first: &Round, step: Round, clock: &dyn Clock) -> Round {
        let options = Options { gap: self.options.gap.max(ROUGH_GAP), ..*self.options };
        let rough = Planner { options: &options, ..self.clone() };
        let request = SolveRequest { spot_cap: None, is_unhurried: false, ..step.request.clone() };
        let unbudgeted = SolveRequest { allowed_disruptions: Vec::new(), ..request.clone() };
        let end = rough.round(unbudgeted, false, &Earlier { clock, reserve: clock.remaining() / 3 });
        if clock.is_up() || !end.improves_on(first) || end.charged() >= step.charged() - COST_TOLERANCE {
            return step;
        }
        let doomed: BTreeSet<NodeId> =
            end.outcome.removed.keys().copied().filter(|node| !request.gone.contains_key(node)).collect();
        let mut request = SolveRequest { doomed, ..request };
        request.choices.retain(|node, choices| {
            choices.removal.take_if(|why| why.saves_money() && !request.doomed.contains(node));
            choices.removal.is_some() || choices.unplaced_daemons > 0 || !choices.eviction_sets.is_empty()
        });
        let walk = self.round(request, false, clock);
        if walk.improves_on(first) { Round { bound: step.bound, ..walk } } else { step }
    }
}
