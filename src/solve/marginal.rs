//! A problem with commitments is searched at its marginal prices, which the relaxation's duals give.

use super::decomposition::is_large;
use super::search::{Settings, Solved, search};
use super::work_budget::{Clock, WorkBudget};
use super::{aggregate_lp, capacity_lp, greedy};
use crate::problem::Problem;

pub fn solve(problem: &Problem, settings: Settings, clock: &dyn Clock) -> Solved {
    if problem.commitments.is_empty() {
        return search(problem, settings, clock);
    }
    let work = &mut WorkBudget::new(clock, i64::MAX);
    let prices = if is_large(problem) {
        capacity_lp::supply_prices(problem, work)
    } else {
        aggregate_lp::supply_prices(problem, work)
    };
    let marginal = problem.at_marginal_prices(&prices);
    let mut solved = search(&marginal, settings, clock);
    solved.bound += problem.idle_score().price - marginal.idle_score().price;
    solved.score = solved.solution.measure(problem).unwrap_or(solved.score);
    // The baseline knows nothing of commitments.
    Solved { greedy: greedy(problem), ..solved }
}
