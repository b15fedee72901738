//! One solve, with what it was asked and what comes of it.

use std::collections::BTreeSet;

use super::outcome::Outcome;
use super::{Planner, Strategy};
use crate::formulate::{Formulation, SolveRequest};
use crate::problem::{COST_TOLERANCE, Problem, Score, Solution};
use crate::solve::{self, Clock, Settings, Solved};

/// Up to this many pods, a plan's bound at list price gets a search of its own. Otherwise a relaxation gives it.
const MOST_PODS_FOR_A_LIST_SEARCH: u64 = 20;

pub struct Round {
    pub request: SolveRequest,
    pub formulation: Formulation,
    pub solved: Solved,
    pub(super) outcome: Outcome,
    /// On the outcome's net.
    pub(super) bound: f64,
    /// Why the step under way is not in it, where a solve has decided that.
    pub(super) called_off: Option<String>,
}

impl Planner<'_> {
    /// With no cap on spot but the request's own.
    pub(super) fn solve(&self, request: SolveRequest, will_relax: bool, clock: &dyn Clock) -> Round {
        let (snapshot, options) = (self.snapshot, self.options);
        let formulation = Formulation::new(snapshot, &request);
        let Problem { classes, bin_types, rows, .. } = &formulation.problem;
        tracing::debug!(classes = classes.len(), bin_types = bin_types.len(), rows = rows.len(), "search: stated");
        let settings =
            Settings { gap: options.gap, seed: options.seed, will_relax, is_unhurried: request.is_unhurried };
        let solved = match options.strategy {
            Strategy::Optimal => solve::solve(&formulation.problem, settings, clock),
            Strategy::Greedy => Solved::greedily(&formulation.problem),
        };
        let outcome = Outcome::new(snapshot, options, &request, &formulation, &solved.solution);
        let bound = self.idle(&request, &formulation).net + solved.bound - formulation.problem.idle_score().price;
        Round { request, formulation, solved, outcome, bound, called_off: None }
    }

    /// What the request decides by itself. A problem's prices say what a solution costs beyond that.
    fn idle(&self, request: &SolveRequest, formulation: &Formulation) -> Outcome {
        Outcome::as_solved(
            self.snapshot,
            self.options,
            request,
            formulation,
            &Solution::idle(&formulation.problem.untouched()),
        )
    }

    /// On the net list price of any answer to the round's request, where the round itself went by the bill.
    pub(super) fn list_bound(&self, round: &Round, clock: &dyn Clock) -> Option<f64> {
        if clock.is_up() {
            return None;
        }
        let mut request = SolveRequest { spot_cap: None, unrepaired_cost: None, ..round.request.clone() };
        (request.pricing.minds_bill, request.pricing.move_cost) = (false, 0.0);
        let formulation = Formulation::new(self.snapshot, &request);
        let (problem, left) = (&formulation.problem, &round.solved.score.left);
        let settings =
            Settings { gap: self.options.gap, seed: self.options.seed, will_relax: false, is_unhurried: false };
        let is_tiny = problem.pods() <= MOST_PODS_FOR_A_LIST_SEARCH && round.solved.score.is_ideal();
        let bound = if is_tiny {
            solve::solve(problem, settings, clock).bound
        } else {
            solve::relaxed_bound(problem, left, clock)
        };
        let idle = self.idle(&request, &formulation);
        Some(idle.cost - idle.savings + bound - problem.idle_score().price)
    }

    /// Of greedy's solution, unless that places fewer pods.
    pub(super) fn greedy_outcome(&self, Round { request, formulation, solved, .. }: &Round) -> Option<Outcome> {
        let left = |score: &Score| score.left.iter().sum::<u32>();
        solved.greedy.measure(&formulation.problem).filter(|score| left(score) <= left(&solved.score))?;
        Some(Outcome::as_solved(self.snapshot, self.options, request, formulation, &solved.greedy))
    }
}

impl Round {
    pub(super) fn has_placeable_left(&self) -> bool {
        self.solved.solution.has_placeable_left(&self.formulation.problem)
    }

    pub(super) fn places_as_many_as(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.solved.score, &other.solved.score);
        (own.unplaced_daemons, &own.left) <= (theirs.unplaced_daemons, &theirs.left)
    }

    pub(super) fn tiers_used(&self) -> BTreeSet<usize> {
        self.outcome.bought.iter().map(|node| self.formulation.purchases[node.purchase].tier).chain([0]).collect()
    }

    /// The net, with what `--min-saving` asks of its removals.
    pub(super) fn charged(&self) -> f64 {
        self.outcome.net + self.outcome.reluctance
    }

    /// With the cost of the offerings that were chosen, and in terms that hold across formulations.
    pub(super) fn score_as_launched(&self) -> Score {
        let score = &self.solved.score;
        Score { cost: self.charged() + score.saving, ..score.clone() }
    }

    pub(super) fn improves_on(&self, first: &Self) -> bool {
        let drops_unpriced = self.outcome.removed.len() > first.outcome.removed.len()
            && self.outcome.evicted.len() <= first.outcome.evicted.len();
        self.outcome.left.is_empty()
            && self.solved.score.unplaced_daemons <= first.solved.score.unplaced_daemons
            && self.outcome.removed.keys().any(|node| !first.outcome.removed.contains_key(node))
            && self.charged() < first.charged() + if drops_unpriced { COST_TOLERANCE } else { -COST_TOLERANCE }
    }
}
