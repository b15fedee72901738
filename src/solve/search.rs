//! A search's best solution and bound, which its phases improve.

use rand::{RngExt, SeedableRng};

use super::aggregate_lp::{self, AggregateLp};
use super::assignment::Goal;
use super::decomposition::{has_many_pools, is_large};
use super::domain_assignment::{self, DomainAssigner, Quotas};
use super::packing::{Layout, Packing, PodGroup, tier_factor};
use super::sequential::{Packer, first_values};
use super::tuning::TUNING;
use super::work_budget::{Clock, Earlier, WorkBudget};
use super::{Rng, capacity_lp, greedy, in_parallel};
use crate::problem::{BinTypeId, COST_TOLERANCE, Problem, Score, Solution, gcd};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// Stop once proven this near. Zero searches on until the plan is proven or the time is up.
    pub gap: f64,
    pub seed: u64,
    /// The caller will relax the problem if pods are left out, so their cost is not worth refining.
    pub will_relax: bool,
    /// No pod is waiting, so a solution that removes nodes is worth more work: what it misses takes a second round of
    /// evictions.
    pub is_unhurried: bool,
}

#[derive(Clone, Debug)]
pub struct Solved {
    pub solution: Solution,
    pub score: Score,
    /// No solution that does as well on the goals ahead of cost has a lower price.
    pub bound: f64,
    pub greedy: Solution,
    /// Nothing better exists, by any goal.
    pub is_proven: bool,
    /// The time ran out before the search would have stopped.
    pub is_cut_short: bool,
}

/// What a search is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Whole,
    /// A part of a larger problem, which needs no proof.
    Part,
    /// A part whose pods have been chosen to suit the limits.
    Rationed,
}

/// One way to settle what comes before packing, with the best layout found for it.
pub struct Attempt {
    pub kept: Vec<BinTypeId>,
    pub packing: Packing,
    pub layout: Layout,
    pub values: Vec<f64>,
    /// `None` if it is not feasible.
    pub score: Option<Score>,
    /// Its items are whole nodes' loads, so a bound on its packing holds for nothing else.
    pub is_grouped: bool,
}

pub struct Search<'a> {
    pub problem: &'a Problem,
    pub settings: Settings,
    pub scope: Scope,
    /// Packing cannot take it on whole.
    pub is_large: bool,
    pub clock: &'a dyn Clock,
    pub rng: Rng,
    pub best: Solution,
    pub score: Score,
    pub guide: AggregateLp,
    /// Holds for solutions that do as well as `score` on the goals ahead of cost.
    pub bound: f64,
    /// Holds for all that place every pod.
    general_bound: f64,
    is_bound_tailored: bool,
    /// The step between possible prices.
    pub grain: f64,
    pub are_goals_proven: bool,
    /// Nothing better exists, by any goal.
    pub is_proven: bool,
}

pub fn search(problem: &Problem, settings: Settings, clock: &dyn Clock) -> Solved {
    let pools = problem.bin_types.iter().map(|bin_type| bin_type.family as i64 + 1).max();
    let for_pools = pools.filter(|_| has_many_pools(problem)).unwrap_or(0) * TUNING.parts.per_pool;
    let searching = Earlier { clock, reserve: clock.remaining().mul_f64(TUNING.effort.share_for_closing) };
    solve_within(problem, settings, Scope::Whole, clock, &mut WorkBudget::new(&searching, effort(problem) + for_pools))
}

fn effort(problem: &Problem) -> i64 {
    (problem.pods() as i64 * TUNING.effort.per_pod).clamp(TUNING.effort.least, TUNING.effort.most)
}

/// A part keeps to `work`. The whole problem gets more for its later phases. The last of them run by `closing`.
pub fn solve_within(
    problem: &Problem,
    settings: Settings,
    scope: Scope,
    closing: &dyn Clock,
    work: &mut WorkBudget<'_>,
) -> Solved {
    let clock = work.clock;
    if problem.classes.is_empty() && !problem.has_choices() {
        let best = Solution::idle(&problem.untouched());
        let score = best.measure(problem).unwrap_or_default();
        let (bound, greedy) = (score.price, best.clone());
        return Solved { bound, greedy, solution: best, score, is_proven: true, is_cut_short: false };
    }
    let (mut search, greedy) = Search::begin(problem, settings, scope, clock);
    search.trace("greedy and the relaxation", 0);
    match scope {
        Scope::Whole if search.is_large => search.run_in_parts(work),
        Scope::Whole => search.run(work),
        Scope::Part | Scope::Rationed => work.share(effort(problem), |work| search.run_briefly(work)),
    }
    let is_cut_short = clock.is_up() && !search.is_done();
    search.clock = closing;
    search.is_bound_tailored &= !is_cut_short;
    search.phase("seating", &mut WorkBudget::new(closing, 0), Search::seat_the_rest);
    search.tailor_bound();
    let Search { bound, best, score, is_proven, .. } = search;
    Solved { bound, solution: best, score, greedy, is_proven, is_cut_short }
}

impl Solved {
    pub fn greedily(problem: &Problem) -> Self {
        let solution = greedy(problem);
        Self {
            score: solution.measure(problem).unwrap_or_default(),
            bound: 0.0,
            greedy: solution.clone(),
            solution,
            is_proven: false,
            is_cut_short: false,
        }
    }
}

/// The first bound, and the relaxation that guides the search, which also weighs the goals ahead of cost.
fn relax(problem: &Problem, is_large: bool, clock: &dyn Clock) -> (f64, AggregateLp) {
    if is_large {
        let pooled = capacity_lp::solve(problem, &[], &mut WorkBudget::new(clock, i64::MAX));
        return (pooled.bound, pooled);
    }
    let solve = |cost_of: &dyn Fn(BinTypeId) -> f64| {
        aggregate_lp::solve(
            problem,
            &Packing::relaxed(problem, None, cost_of),
            &[],
            &mut WorkBudget::new(clock, i64::MAX),
        )
    };
    let plain = solve(&|bin_type| problem.bin_types[bin_type].price);
    if problem
        .bin_types
        .iter()
        .all(|bin_type| bin_type.tier == 0 && bin_type.unplaced_daemons == 0 && bin_type.cost == bin_type.price)
    {
        return (plain.bound, plain);
    }
    let (factor, dearest) =
        (tier_factor(problem), problem.bin_types.iter().map(|bin_type| bin_type.cost).fold(1.0, f64::max));
    let weighed = |bin_type: BinTypeId| {
        let bin_type = &problem.bin_types[bin_type];
        bin_type.cost * factor.powi(bin_type.tier as i32) + dearest * f64::from(bin_type.unplaced_daemons)
    };
    (plain.bound, solve(&weighed))
}

/// On the price of every solution that leaves out no more pods of each rank, with no search.
pub fn relaxed_bound(problem: &Problem, may_leave: &[u32], clock: &dyn Clock) -> f64 {
    let work = &mut WorkBudget::new(clock, i64::MAX);
    if is_large(problem) {
        return capacity_lp::solve(problem, may_leave, work).bound;
    }
    let standard = Score { left: may_leave.to_vec(), unplaced_daemons: u32::MAX, ..Score::default() };
    let packing = Packing::relaxed(problem, Some(&standard), |bin_type| problem.bin_types[bin_type].price);
    aggregate_lp::solve(problem, &packing, may_leave, work).bound
}

fn grain(problem: &Problem) -> f64 {
    // A commitment may cover any part of a node.
    if !problem.commitments.is_empty() || problem.base() > 0.0 {
        return 0.0;
    }
    let micros = problem.bin_types.iter().map(|bin_type| bin_type.price * 1e6);
    let whole = micros.map(|price| ((price - price.round()).abs() < 1e-6).then_some(price.round() as i64));
    whole.into_iter().try_fold(0, |step, price| Some(gcd(step, price?.abs()))).map_or(0.0, |step| step as f64 / 1e6)
}

impl<'a> Search<'a> {
    /// From greedy's solution, which is returned too, and the first bound.
    pub fn begin(problem: &'a Problem, settings: Settings, scope: Scope, clock: &'a dyn Clock) -> (Self, Solution) {
        let best = Solution::idle(&problem.untouched());
        let score = best.measure(problem).unwrap_or_default();
        let is_large = is_large(problem);
        let ((general_bound, guide), greedy) = in_parallel(|| relax(problem, is_large, clock), || greedy(problem));
        let mut search = Self {
            problem,
            settings,
            scope,
            is_large,
            clock,
            rng: Rng::seed_from_u64(settings.seed),
            best,
            score,
            guide,
            bound: 0.0,
            general_bound,
            is_bound_tailored: false,
            grain: grain(problem),
            are_goals_proven: false,
            is_proven: false,
        };
        search.reset_bound();
        search.offer(greedy.clone());
        (search, greedy)
    }

    /// However the search has ended, no pod stays out that fits, or that would in the place of less important ones.
    pub fn seat_the_rest(&mut self, work: &mut WorkBudget<'_>) {
        if self.has_placeable_left() && self.score.left[0] == 0 {
            let mut inserter = self.inserter(&self.best.clone());
            inserter.preempt(work);
            inserter.seat(work);
            self.offer(inserter.nodes.solution());
        }
    }

    pub fn has_placeable_left(&self) -> bool {
        self.best.has_placeable_left(self.problem)
    }

    /// Packs what is left once these bin types are kept, and offers the result.
    pub fn attempt(
        &mut self,
        kept: Vec<BinTypeId>,
        quotas: Option<Quotas>,
        passes: usize,
        work: &mut WorkBudget<'_>,
    ) -> Attempt {
        let assigner = DomainAssigner::new(self.problem, &kept);
        let together = self.problem.pods() <= TUNING.effort.most_pods_for_redraws && self.rng.random_bool(0.5);
        let quotas = assigner.quotas(&quotas.unwrap_or_default(), together, &mut self.rng);
        work.spend(TUNING.work.quota * quotas.values().sum::<u32>() as usize);
        let groups = assigner.groups(&quotas);
        self.pack(kept, groups, passes, work)
    }

    pub fn pack(
        &mut self,
        kept: Vec<BinTypeId>,
        groups: Vec<PodGroup>,
        passes: usize,
        work: &mut WorkBudget<'_>,
    ) -> Attempt {
        let packing = Packing::for_search(self.problem, groups, &kept);
        work.spend(TUNING.work.packing + TUNING.work.packing_pair * packing.items.len() * self.problem.bin_types.len());
        let mut values = first_values(&packing, &self.guide.values);
        let layout = Packer::new(&packing).pack(&packing.stock(), &mut values, passes, &mut self.rng, work);
        let score = self.offer_layout(&packing, &layout, &kept);
        Attempt { kept, packing, layout, values, score, is_grouped: false }
    }

    pub fn offer_layout(&mut self, packing: &Packing, layout: &Layout, kept: &[BinTypeId]) -> Option<Score> {
        self.offer_with_more(packing.solution(layout, kept))
    }

    /// Offers the solution once it has been completed.
    pub fn offer_with_more(&mut self, solution: Solution) -> Option<Score> {
        let completed = self.completed(solution);
        self.offer(completed)
    }

    /// Without the pods that break a rule since others were left out, and with all that then find a place.
    pub fn completed(&mut self, mut solution: Solution) -> Solution {
        domain_assignment::trim(self.problem, &mut solution);
        if !solution.has_placeable_left(self.problem) {
            return solution;
        }
        let mut inserter = self.inserter(&solution);
        inserter.seat(&mut WorkBudget::new(self.clock, i64::MAX));
        inserter.nodes.solution()
    }

    /// Keeps the solution if it is feasible and the best so far. Returns its score if it is feasible.
    pub fn offer(&mut self, solution: Solution) -> Option<Score> {
        let score = solution.score(self.problem)?;
        let (solution, score) = self.retyped(&solution, &score).unwrap_or((solution, score));
        if score.beats(&self.score) {
            let moved = score.left != self.score.left
                || Goal::ahead_of_cost(self.problem)
                    .any(|goal| (goal.of(&score) - goal.of(&self.score)).abs() > COST_TOLERANCE);
            (self.best, self.score) = (solution, score.clone());
            if moved {
                self.reset_bound();
            }
            self.report();
        }
        Some(score)
    }

    /// With less of a shortfall, if losing all of that could make it the best.
    fn retyped(&mut self, solution: &Solution, score: &Score) -> Option<(Solution, Score)> {
        let at_best = Score { cost: score.cost - score.shortfall, ..score.clone() };
        if score.shortfall <= COST_TOLERANCE || !at_best.beats(&self.score) {
            return None;
        }
        let mut inserter = self.inserter(solution);
        inserter.retype(&inserter.nodes.slots().collect::<Vec<_>>(), &mut WorkBudget::new(self.clock, i64::MAX));
        let retyped = inserter.nodes.solution();
        retyped.score(self.problem).filter(|new| new.beats(score)).map(|new| (retyped, new))
    }

    fn report(&self) {
        if self.scope == Scope::Whole {
            self.clock.report(self.score.price, self.bound);
        }
    }

    fn reset_bound(&mut self) {
        (self.bound, self.is_bound_tailored) = (0.0, false);
        if self.score.left.iter().all(|left| *left == 0) {
            self.raise_bound(self.general_bound);
        }
    }

    pub fn raise_bound(&mut self, bound: f64) {
        let safe = bound * (1.0 - 1e-9);
        let rounded = if self.grain > 0.0 { (safe / self.grain - 1e-6).ceil() * self.grain } else { safe };
        self.bound = self.bound.max(rounded);
        self.report();
    }

    /// The first bound knows nothing of the goals ahead of cost. This one holds them where the best solution has them.
    pub fn tailor_bound(&mut self) {
        let has_goals =
            self.problem.tiers() > 1 || self.problem.bin_types.iter().any(|bin_type| bin_type.unplaced_daemons > 0);
        let is_due = !std::mem::replace(&mut self.is_bound_tailored, true) && self.scope == Scope::Whole;
        if is_due && ((has_goals && !self.is_large) || !self.score.places_everything()) {
            let (may_leave, work) = (&self.score.left, &mut WorkBudget::new(self.clock, i64::MAX));
            let relaxation = if self.is_large {
                capacity_lp::solve(self.problem, may_leave, work)
            } else {
                aggregate_lp::solve(self.problem, &self.relaxed(), may_leave, work)
            };
            self.raise_bound(relaxation.bound);
        }
    }

    pub fn relaxed(&self) -> Packing {
        Packing::relaxed(self.problem, Some(&self.score), |bin_type| self.problem.bin_types[bin_type].price)
    }

    /// The highest price that is within `gap` of the bound.
    pub fn target(&self, gap: f64) -> f64 {
        self.bound * (1.0 + gap * 0.999) + 1e-7
    }

    pub fn is_within(&self, target: f64) -> bool {
        self.is_proven || (self.score.is_ideal() && self.score.price <= target)
    }

    pub fn is_small(&self) -> bool {
        self.problem.pods() <= TUNING.effort.few_pods
    }

    pub fn is_done(&self) -> bool {
        self.is_within(self.target(self.settings.gap))
    }
}

impl Attempt {
    pub fn beats(&self, other: &Self) -> bool {
        self.score.as_ref().is_some_and(|own| other.score.as_ref().is_none_or(|other| own.beats(other)))
    }

    pub fn or_better(self, other: Self) -> Self {
        if other.beats(&self) { other } else { self }
    }
}
