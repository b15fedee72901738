//! Puts small batches to the assignment model, goal by goal: first relaxed, then exact.

use super::allot::{Allotter, quotas_of};
use super::assignment::{Answer, Goal, Model, Slot};
use super::effort::{Effort, MILLI};
use super::search::{Attempt, Search};
use crate::problem::{COST_TOLERANCE, Problem, Row, Solution};

/// The least by which a solution must beat the best so far to be worth finding.
const STEP: f64 = 2e-7;

/// How many nodes of each kind a solution at or below `ceiling` can use.
pub fn most_nodes(problem: &Problem, ceiling: f64) -> Vec<u32> {
    let mut most = vec![0_u32; problem.kinds.len()];
    for class in &problem.classes {
        class.allowed.ones().for_each(|kind| most[kind] = most[kind].saturating_add(class.count));
    }
    for (most, kind) in most.iter_mut().zip(&problem.kinds) {
        let affordable = if kind.cost > 0.0 { ((ceiling + COST_TOLERANCE) / kind.cost) as u32 } else { u32::MAX };
        *most = if kind.is_new() { (*most).min(affordable).min(kind.supply.unwrap_or(u32::MAX)) } else { 1 };
    }
    for row in problem.rows.iter().filter(|row| row.terms.iter().all(|(_, each)| *each >= 0.0)) {
        for (kind, each) in row.terms.iter().filter(|(_, each)| *each > 0.0) {
            most[*kind] = most[*kind].min(((row.limit + Row::slack(row.limit)) / each) as u32);
        }
    }
    most
}

/// A slot for each node, at most `cap` of a kind.
pub fn single_slots(problem: &Problem, most: &[u32], cap: u32) -> Vec<Slot> {
    let usable = (0..most.len()).filter(|kind| !problem.kinds[*kind].bound_only);
    usable.flat_map(|kind| std::iter::repeat_n(Slot { kind, nodes: 1 }, most[kind].min(cap) as usize)).collect()
}

/// About the number of variables of a model with this many slots of each kind.
pub fn size(problem: &Problem, slots_of: impl Fn(usize) -> u32) -> usize {
    let slots = |kinds: &mut dyn Iterator<Item = usize>| kinds.map(|kind| slots_of(kind) as usize).sum::<usize>();
    slots(&mut (0..problem.kinds.len()))
        + problem.classes.iter().map(|class| slots(&mut class.allowed.ones())).sum::<usize>()
}

/// The largest model on which HiGHS gets anywhere with this effort.
fn largest(effort: &Effort<'_>) -> usize {
    (3 * (effort.left() / MILLI).max(0) as usize).min(12_000)
}

impl Search<'_> {
    pub fn refine_goals(&mut self, attempt: &mut Attempt, effort: &mut Effort<'_>) {
        let mut all_proven = true;
        for goal in Goal::ahead_of_cost(self.problem) {
            if goal.of(&self.score) > 0.0 {
                all_proven &= self.minimise(goal, attempt, effort).0;
            }
        }
        self.are_goals_proven = all_proven;
    }

    pub fn refine_cost(&mut self, attempt: &mut Attempt, effort: &mut Effort<'_>) {
        let problem = self.problem;
        let mut is_cheapest = self.score.price <= self.bound + 1e-7 && !problem.has_choices();
        // A small batch is worth proving outright, whatever gap was asked for.
        if !is_cheapest && (!self.is_done() || problem.pods() <= 100) {
            let bound;
            (is_cheapest, bound) = self.minimise(Goal::Cost, attempt, effort);
            if !problem.is_narrowed() {
                self.raise_bound(bound);
            }
            if problem.is_narrowed() || problem.kinds.iter().any(|kind| kind.cost != kind.price) {
                self.bound_price(effort);
            }
        }
        if is_cheapest
            && (self.score.evictions > 0 || self.score.nodes > problem.sites.len() as u32 + 1 || problem.has_choices())
        {
            effort.share(1_000 * MILLI, |effort| self.minimise(Goal::Calm, attempt, effort));
        }
        self.is_proven = is_cheapest && self.are_goals_proven;
    }

    fn ceiling(&self, goal: Goal) -> f64 {
        match goal {
            Goal::Cost | Goal::Calm => self.score.cost,
            Goal::Price => self.score.price,
            _ => f64::INFINITY,
        }
    }

    /// Looks for a solution that beats the best on `goal` and is no worse on those ahead of it.
    fn ask(&self, slots: &[Slot], goal: Goal, effort: &mut Effort<'_>) -> Answer {
        let mut model = Model::new(self.problem, slots, goal == Goal::Price);
        let earlier = Goal::ahead_of_cost(self.problem).chain((goal == Goal::Calm).then_some(Goal::Cost));
        earlier.filter(|earlier| *earlier < goal).for_each(|earlier| model.hold(earlier, earlier.of(&self.score)));
        let (best, is_count) = (goal.of(&self.score), matches!(goal, Goal::Stranded | Goal::Left(_) | Goal::Calm));
        model.hold(goal, best - if is_count { 0.5 } else { STEP });
        let answer = model.minimise(goal, 0.0, effort);
        Answer { bound: answer.bound.min(best), ..answer }
    }

    fn pooled_slots(&self, most: &[u32], goal: Goal, effort: &Effort<'_>) -> Option<Vec<Slot>> {
        let usable = (0..most.len())
            .filter(|kind| most[*kind] > 0 && (goal == Goal::Price || !self.problem.kinds[*kind].bound_only));
        let fits = !effort.is_spent() && size(self.problem, |kind| most[kind].min(1)) <= largest(effort);
        fits.then(|| usable.map(|kind| Slot { kind, nodes: most[kind] }).collect())
    }

    /// Returns whether the best solution is proven best on this goal, and a bound on the goal.
    fn minimise(&mut self, goal: Goal, attempt: &mut Attempt, effort: &mut Effort<'_>) -> (bool, f64) {
        let problem = self.problem;
        let reaches = |search: &Self, bound: f64| (bound >= goal.of(&search.score) - 2.0 * STEP, bound);
        let Some(slots) = self.pooled_slots(&most_nodes(problem, self.ceiling(goal)), goal, effort) else {
            return (false, 0.0);
        };
        let relaxed = effort.share(effort.left() / 2, |effort| self.ask(&slots, goal, effort));
        if let Some(bins) = relaxed.bins {
            self.follow(Solution { bins }, goal, attempt, effort);
        }
        if reaches(self, relaxed.bound).0 || effort.is_spent() {
            return reaches(self, relaxed.bound);
        }

        let most = most_nodes(problem, self.ceiling(goal));
        let needed = most.iter().copied().max().unwrap_or(0);
        let caps =
            [needed, 12, 6, 3, 2].into_iter().filter(|cap| *cap == needed || (*cap < needed && goal < Goal::Cost));
        let Some(cap) = caps.into_iter().find(|cap| size(problem, |kind| most[kind].min(*cap)) <= largest(effort))
        else {
            return (false, relaxed.bound);
        };
        let exact = self.ask(&single_slots(problem, &most, cap), goal, effort);
        if let Some(solution) = exact.solution(problem) {
            self.adopt(solution, goal, attempt, effort);
        }
        reaches(self, if cap == needed { exact.bound.max(relaxed.bound) } else { relaxed.bound })
    }

    /// Packs for real what the relaxation chose: the nodes to keep and the pods for each cell.
    fn follow(&mut self, mut relaxed: Solution, goal: Goal, attempt: &mut Attempt, effort: &mut Effort<'_>) {
        if relaxed.bins.iter().all(|bin| bin.copies == 1) && relaxed.score(self.problem).is_some() {
            return self.adopt(relaxed, goal, attempt, effort);
        }
        relaxed.bins.iter_mut().for_each(|bin| bin.copies = 1);
        let guided = self.attempt(relaxed.kept(self.problem), Some(quotas_of(self.problem, &relaxed)), 4, effort);
        self.challenge(guided, attempt, effort);
    }

    /// A solution to a goal ahead of cost was found with no regard for price, so its nodes are packed again.
    fn adopt(&mut self, solution: Solution, goal: Goal, attempt: &mut Attempt, effort: &mut Effort<'_>) {
        let kept = solution.kept(self.problem);
        let lots = Allotter::new(self.problem, &kept).whole_nodes(&solution);
        if self.offer(solution).is_some() && goal < Goal::Cost {
            let resized = self.pack(kept, lots, 4, effort);
            self.challenge(resized, attempt, effort);
        }
    }

    fn challenge(&mut self, mut guided: Attempt, attempt: &mut Attempt, effort: &mut Effort<'_>) {
        effort.share((effort.left() / 4).min(100 * MILLI), |effort| self.polish(&mut guided, effort));
        if guided.beats(attempt) {
            *attempt = guided;
        }
    }

    fn bound_price(&mut self, effort: &mut Effort<'_>) {
        if let Some(slots) =
            self.pooled_slots(&most_nodes(self.problem, self.ceiling(Goal::Price)), Goal::Price, effort)
        {
            self.raise_bound(self.ask(&slots, Goal::Price, effort).bound);
        }
    }
}
