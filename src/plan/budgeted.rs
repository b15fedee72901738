//! What lies beyond a step that NodePool budgets keep small.

use super::outcome::Outcome;
use super::{Planner, Round};
use crate::formulate::{Meaning, SolveRequest};
use crate::snapshot::{NodeId, Reason};
use crate::solve::{self, Clock, MOST_ROLLOUT_NODES, Pace};

impl Planner<'_> {
    /// Whether a budget keeps some of the removable nodes from going together.
    pub(super) fn is_budgeted(&self, request: &SolveRequest) -> bool {
        request.allowed_disruptions.iter().any(|budget| {
            let members =
                request.choices.iter().filter(|(node, _)| self.snapshot.nodes[**node].pool == Some(budget.pool));
            members.filter(|(_, choices)| choices.removal.is_some_and(|why| budget.counts(why))).count() > budget.nodes
        })
    }

    fn is_cramped(&self, request: &SolveRequest) -> bool {
        request.choices.len() <= MOST_ROLLOUT_NODES && self.is_budgeted(request)
    }

    /// The same step, or one as good, with its pods where they help the later steps most.
    pub(super) fn with_rollout(&self, mut round: Round, clock: &dyn Clock) -> Round {
        let (snapshot, formulation) = (self.snapshot, &round.formulation);
        if !self.is_cramped(&round.request) || round.outcome.spot_premium > 0.0 || clock.is_up() {
            return round;
        }
        let pool_of = |meaning: &Meaning| match meaning {
            Meaning::Existing { node, .. } => snapshot.nodes[*node].pool.unwrap_or(usize::MAX),
            Meaning::New { purchase } => formulation.purchases[*purchase].pool,
        };
        let allows = |pool: usize, growth: isize| {
            let budgets = snapshot.allowed_disruptions.iter().filter(|budget| budget.pool == pool);
            let counting = budgets.filter(|budget| budget.counts(Reason::Underutilized));
            counting.map(|budget| budget.after(growth)).min().unwrap_or(usize::MAX)
        };
        let budgets = formulation.meanings.iter().map(pool_of).collect();
        let pace = Pace { budgets, allows: &allows, reluctance: self.options.min_saving };
        let solution = solve::with_rollout(&formulation.problem, &round.solved, &pace, self.options.seed, clock);
        let outcome = Outcome::new(snapshot, self.options, &round.request, formulation, &solution);
        if outcome.spot_premium <= 0.0 {
            (round.solved.solution, round.outcome) = (solution, outcome);
        }
        round
    }

    /// Where no step within the budgets saves: the nodes that could go together without them, and what that saves.
    pub(super) fn beyond_budgets(
        &self,
        first: &Round,
        request: &SolveRequest,
        clock: &dyn Clock,
    ) -> Option<(Vec<NodeId>, f64)> {
        let free = (self.is_cramped(request) && !clock.is_up())
            .then(|| {
                self.round(
                    SolveRequest { allowed_disruptions: Vec::new(), spot_cap: None, ..request.clone() },
                    false,
                    clock,
                )
            })
            .filter(|free| free.improves_on(first))?;
        let nodes = free.outcome.removed.keys().filter(|node| !first.outcome.removed.contains_key(node));
        Some((nodes.copied().collect(), first.outcome.net - free.outcome.net))
    }
}
