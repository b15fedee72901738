//! The course of a solve: a quick plan and bound first, then better ones until the gap closes or progress stalls.

use rand::{RngExt, SeedableRng};

use super::allot::{self, Allotter, Quotas};
use super::assignment::Goal;
use super::effort::{Clock, Effort, MILLI};
use super::fluid::{self, Fluid};
use super::packing::{Layout, Lot, Packing, gcd, tier_factor};
use super::sequential::{Packer, first_values};
use super::{Rng, greedy, in_parallel};
use crate::problem::{Bin, COST_TOLERANCE, KindId, Problem, Score, Solution};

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
}

/// One way to settle what comes before packing, with the best layout found for it.
pub struct Attempt {
    pub kept: Vec<KindId>,
    pub packing: Packing,
    pub layout: Layout,
    pub values: Vec<f64>,
    /// `None` if it is not feasible.
    pub score: Option<Score>,
}

pub struct Search<'a> {
    pub problem: &'a Problem,
    pub settings: Settings,
    pub clock: &'a dyn Clock,
    pub rng: Rng,
    pub best: Solution,
    pub score: Score,
    pub guide: Fluid,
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

pub fn solve(problem: &Problem, settings: Settings, clock: &dyn Clock) -> Solved {
    let idle = |kind| Bin { kind, pods: Vec::new(), copies: 1 };
    let best = Solution { bins: problem.untouched().into_iter().map(idle).collect() };
    let score = best.measure(problem).unwrap_or_default();
    if problem.classes.is_empty() && !problem.has_choices() {
        return Solved { bound: score.price, greedy: best.clone(), solution: best, score, is_proven: true };
    }
    let ((general_bound, guide), greedy) = in_parallel(|| relax(problem, clock), || greedy(problem));
    let mut search = Search {
        problem,
        settings,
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
    search.run();
    let Search { bound, best, score, is_proven, .. } = search;
    Solved { bound: bound.min(score.price), solution: best, score, greedy, is_proven }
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
        }
    }
}

/// The first bound, and the relaxation that guides the search, which also weighs the goals ahead of cost.
fn relax(problem: &Problem, clock: &dyn Clock) -> (f64, Fluid) {
    let solve = |cost_of: &dyn Fn(KindId) -> f64| {
        fluid::solve(problem, &Packing::relaxed(problem, None, cost_of), &[], &mut Effort::new(clock, i64::MAX))
    };
    let plain = solve(&|kind| problem.kinds[kind].price);
    if problem.kinds.iter().all(|kind| kind.tier == 0 && kind.strands == 0 && kind.cost == kind.price) {
        return (plain.bound, plain);
    }
    let (factor, dearest) = (tier_factor(problem), problem.kinds.iter().map(|kind| kind.cost).fold(1.0, f64::max));
    let weighed = |kind: KindId| {
        let kind = &problem.kinds[kind];
        kind.cost * factor.powi(kind.tier as i32) + dearest * f64::from(kind.strands)
    };
    (plain.bound, solve(&weighed))
}

fn grain(problem: &Problem) -> f64 {
    let micros = problem.kinds.iter().map(|kind| kind.price * 1e6);
    let whole = micros.map(|price| ((price - price.round()).abs() < 1e-6).then_some(price.round() as i64));
    whole.into_iter().try_fold(0, |step, price| Some(gcd(step, price?))).map_or(0.0, |step| step as f64 / 1e6)
}

impl Search<'_> {
    fn run(&mut self) {
        // Pods are waiting, so the search is kept in proportion to what it can save.
        let allowance = (self.problem.pods() as i64 * MILLI).clamp(100 * MILLI, 1_600 * MILLI);
        let mut effort = Effort::new(self.clock, allowance);
        let mut attempt = self.first_attempt(&mut effort);
        self.tailor_bound();
        if !self.score.places_everything() {
            self.refine_goals(&mut attempt, &mut Effort::new(self.clock, allowance));
            if self.settings.will_relax && !self.score.places_everything() {
                return;
            }
        }
        self.polish(&mut attempt, &mut effort);
        let mut steps = if self.settings.gap > 0.0 { allowance.min(200 * MILLI) } else { 2_000 * MILLI };
        if self.settings.is_unhurried && self.best.kept(self.problem).len() < self.problem.sites.len() {
            steps = steps.max(1_000 * MILLI);
        }
        loop {
            self.refine_goals(&mut attempt, &mut Effort::new(self.clock, steps));
            self.refine_cost(&mut attempt, &mut Effort::new(self.clock, steps));
            self.tailor_bound();
            if self.settings.gap > 0.0 || self.is_done() || self.clock.is_up() {
                return;
            }
            let mut effort = Effort::new(self.clock, steps);
            let other = self.first_attempt(&mut effort);
            if self.rng.random_bool(0.5) && other.packing.items.len() != self.problem.classes.len() {
                attempt = other;
            }
            self.polish(&mut attempt, &mut effort);
            steps = steps.saturating_mul(2);
        }
    }

    fn first_attempt(&mut self, effort: &mut Effort<'_>) -> Attempt {
        if self.problem.has_choices() {
            return effort.share(effort.left() / 2, |effort| self.choose_what_to_keep(effort));
        }
        let mut best = self.attempt(self.problem.untouched(), None, 2, effort);
        let is_small = self.problem.pods() <= 400 && !self.problem.domain_rules.is_empty();
        let reserve = effort.left() * 3 / 4;
        for _ in 0..if is_small { 12 } else { 0 } {
            if effort.left() < reserve || effort.is_late() || self.is_done() {
                break;
            }
            best = best.or_better(self.attempt(self.problem.untouched(), None, 3, effort));
        }
        best
    }

    /// Packs what is left once these kinds are kept, and offers the result.
    pub fn attempt(
        &mut self,
        kept: Vec<KindId>,
        quotas: Option<Quotas>,
        passes: usize,
        effort: &mut Effort<'_>,
    ) -> Attempt {
        let allotter = Allotter::new(self.problem, &kept);
        let together = self.problem.pods() <= 400 && self.rng.random_bool(0.5);
        let quotas = allotter.quotas(&quotas.unwrap_or_default(), together, &mut self.rng);
        effort.spend(300 * quotas.values().sum::<u32>() as usize);
        let lots = allotter.lots(&quotas);
        self.pack(kept, lots, passes, effort)
    }

    pub fn pack(&mut self, kept: Vec<KindId>, lots: Vec<Lot>, passes: usize, effort: &mut Effort<'_>) -> Attempt {
        let packing = Packing::for_search(self.problem, lots, &kept);
        effort.spend(50_000 + 60 * packing.items.len() * self.problem.kinds.len());
        let mut values = first_values(&packing, &self.guide.values);
        let layout = Packer::new(&packing).pack(&packing.stock(), &mut values, passes, &mut self.rng, effort);
        let score = self.offer_layout(&packing, &layout, &kept);
        Attempt { kept, packing, layout, values, score }
    }

    pub fn offer_layout(&mut self, packing: &Packing, layout: &Layout, kept: &[KindId]) -> Option<Score> {
        let mut solution = packing.solution(layout, kept);
        allot::trim(self.problem, &mut solution);
        self.offer(solution)
    }

    /// Keeps the solution if it is feasible and the best so far. Returns its score if it is feasible.
    pub fn offer(&mut self, solution: Solution) -> Option<Score> {
        let score = solution.score(self.problem)?;
        if score.beats(&self.score) {
            let moved = score.left != self.score.left
                || Goal::ahead_of_cost(self.problem)
                    .any(|goal| (goal.of(&score) - goal.of(&self.score)).abs() > COST_TOLERANCE);
            (self.best, self.score) = (solution, score.clone());
            if moved {
                self.reset_bound();
            }
            self.clock.report(self.score.price, self.bound);
        }
        Some(score)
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
        self.clock.report(self.score.price, self.bound);
    }

    /// The first bound knows nothing of the goals ahead of cost. This one holds them where the best solution has them.
    pub fn tailor_bound(&mut self) {
        let has_goals = self.problem.tiers() > 1 || self.problem.kinds.iter().any(|kind| kind.strands > 0);
        if !std::mem::replace(&mut self.is_bound_tailored, true) && (has_goals || !self.score.places_everything()) {
            let relaxed = self.relaxed();
            self.raise_bound(
                fluid::solve(self.problem, &relaxed, &self.score.left, &mut Effort::new(self.clock, i64::MAX)).bound,
            );
        }
    }

    pub fn relaxed(&self) -> Packing {
        Packing::relaxed(self.problem, Some(&self.score), |kind| self.problem.kinds[kind].price)
    }

    /// The highest price that is within `gap` of the bound.
    pub fn target(&self, gap: f64) -> f64 {
        self.bound * (1.0 + gap * 0.999) + 1e-7
    }

    pub fn is_within(&self, target: f64) -> bool {
        self.is_proven || (self.score.is_ideal() && self.score.price <= target)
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
