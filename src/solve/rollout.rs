//! Chooses among equally good steps by playing out the steps that would follow.
//!
//! Under a small budget, where one step puts its pods decides which later steps save anything. The play-outs are rough,
//! but they only choose: each candidate is scored exactly, and is as good as the solver's by every goal.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::domain_assignment::{self, DomainAssigner};
use super::packing::Packing;
use super::rearrange::rearranged;
use super::sequential::{Packer, first_values};
use super::tuning::TUNING;
use super::work_budget::{Clock, WorkBudget};
use super::{Rng, Solved, in_parallel};
use crate::problem::{BinTypeId, COST_TOLERANCE, Problem, Score, Solution};

pub const MOST_ROLLOUT_NODES: usize = TUNING.rollout.most_nodes;

/// How later steps are held back.
pub struct Pace<'a> {
    /// By bin type: the budget that it counts against.
    pub budgets: Vec<usize>,
    /// The removals that a budget allows in a step, once its nodes have become this many more.
    pub allows: &'a (dyn Fn(usize, isize) -> usize + Sync),
    /// The share of a node's price that its removal must save.
    pub reluctance: f64,
}

/// Where a run of steps ends.
#[derive(Clone, Copy, Debug)]
struct End {
    price: f64,
    evictions: u32,
}

impl End {
    fn beats(self, other: Self) -> bool {
        let is_tie = (self.price - other.price).abs() <= COST_TOLERANCE;
        if is_tie { self.evictions < other.evictions } else { self.price < other.price }
    }
}

/// The solution, among those as good as the solver's, that leads to the cheapest fleet with the fewest evictions.
pub fn with_rollout(problem: &Problem, solved: &Solved, pace: &Pace<'_>, seed: u64, clock: &dyn Clock) -> Solution {
    let search = |stream: u64| {
        let (mut rng, mut work) = (Rng::seed_from_u64(seed ^ stream), WorkBudget::new(clock, TUNING.rollout.effort));
        let end = play_out(problem, &solved.solution, pace, &mut rng, &mut work);
        let mut best = (solved.solution.clone(), end);
        for _ in 0..TUNING.rollout.most_play_outs {
            if work.is_spent() {
                break;
            }
            let other = rng
                .random_bool(TUNING.rollout.other_node)
                .then(|| with_other_node(problem, &best.0, &mut rng, &mut work))
                .flatten();
            let step = rearranged(problem, other.as_ref().unwrap_or(&best.0), &mut rng, &mut work);
            if step.score(problem).is_some_and(|score| !solved.score.beats(&score) && !score.beats(&solved.score)) {
                let end = play_out(problem, &step, pace, &mut rng, &mut work);
                best = if end.beats(best.1) { (step, end) } else { best };
            }
        }
        best
    };
    let (one, other) = in_parallel(|| search(0), || search(1));
    if other.1.beats(one.1) { other.0 } else { one.0 }
}

/// The step with one of its removed nodes exchanged for another of the same price and as many pods.
fn with_other_node(problem: &Problem, step: &Solution, rng: &mut Rng, work: &mut WorkBudget<'_>) -> Option<Solution> {
    let mut kept = step.kept(problem);
    let plain = problem
        .existing_nodes
        .iter()
        .filter(|node| node.removable && node.bin_types.len() == 1)
        .map(|node| node.bin_types[0]);
    let (staying, gone): (Vec<BinTypeId>, Vec<BinTypeId>) = plain.partition(|bin_type| kept.contains(bin_type));
    let spared = *gone.choose(rng)?;
    let likeness = |bin_type: &BinTypeId| {
        let bin_type = &problem.bin_types[*bin_type];
        (bin_type.cost, bin_type.keeps.iter().map(|(_, count)| count).sum::<u32>())
    };
    let twins: Vec<BinTypeId> =
        staying.into_iter().filter(|bin_type| likeness(bin_type) == likeness(&spared)).collect();
    let twin = twins.choose(rng)?;
    kept.iter_mut().filter(|bin_type| *bin_type == twin).for_each(|bin_type| *bin_type = spared);
    Some(packed(problem, &kept, rng, work)?.0)
}

fn packed(
    problem: &Problem,
    kept: &[BinTypeId],
    rng: &mut Rng,
    work: &mut WorkBudget<'_>,
) -> Option<(Solution, Score)> {
    let assigner = DomainAssigner::new(problem, kept);
    let quotas = assigner.quotas(&Default::default(), rng.random_bool(0.5), rng);
    let packing = Packing::for_search(problem, assigner.groups(&quotas), kept);
    work.spend(TUNING.work.small_packing + TUNING.work.packing_pair * packing.items.len() * problem.bin_types.len());
    let mut values = first_values(&packing, &vec![0.0; problem.classes.len()]);
    values.iter_mut().for_each(|value| *value *= rng.random_range(TUNING.rollout.noise));
    let layout = Packer::new(&packing).pack(&packing.stock(), &mut values, TUNING.rollout.passes, rng, work);
    let mut solution = packing.solution(&layout, kept);
    domain_assignment::trim(problem, &mut solution);
    let score = solution.score(problem)?;
    Some((solution, score))
}

/// Takes the step, and then the best one in sight for as long as that saves.
fn play_out(problem: &Problem, first: &Solution, pace: &Pace<'_>, rng: &mut Rng, work: &mut WorkBudget<'_>) -> End {
    let problem = problem.clone();
    let mut fleet =
        Fleet { problem, budgets: pace.budgets.clone(), growth: Vec::new(), young: Vec::new(), evictions: 0 };
    fleet.take(first, pace);
    while !work.is_late() {
        match fleet.best_step(pace, rng, work) {
            Some(step) => fleet.take(&rearranged(&fleet.problem, &step, rng, work), pace),
            None if fleet.young.is_empty() => break,
            None => fleet.young.clear(),
        }
    }
    let price = fleet.problem.untouched().into_iter().map(|bin_type| fleet.problem.bin_types[bin_type].price).sum();
    End { price, evictions: fleet.evictions }
}

/// A problem as steps change it.
struct Fleet {
    problem: Problem,
    /// By bin type.
    budgets: Vec<usize>,
    /// For each node that has come or gone: its budget, and 1 or -1.
    growth: Vec<(usize, isize)>,
    /// Bought nodes stay until the others have come to rest, as they would under a least age.
    young: Vec<BinTypeId>,
    evictions: u32,
}

impl Fleet {
    fn take(&mut self, step: &Solution, pace: &Pace<'_>) {
        let problem = &mut self.problem;
        let kept = step.kept(problem);
        let gone =
            problem.existing_nodes.iter().filter(|node| !node.bin_types.iter().any(|bin_type| kept.contains(bin_type)));
        self.growth.extend(gone.map(|node| (self.budgets[node.bin_types[0]], -1)));
        for (id, bin) in problem.carry_out(step, pace.reluctance) {
            if id != bin.bin_type {
                self.budgets.push(self.budgets[bin.bin_type]);
                self.growth.push((self.budgets[id], 1));
                self.young.push(id);
            }
            self.evictions += bin.pods.iter().map(|(_, count)| count).sum::<u32>();
        }
    }

    fn best_step(&self, pace: &Pace<'_>, rng: &mut Rng, work: &mut WorkBudget<'_>) -> Option<Solution> {
        let (problem, all) = (&self.problem, self.problem.untouched());
        let base = problem.base();
        let cost_of =
            |bin_types: &[BinTypeId]| base + bin_types.iter().map(|id| problem.bin_types[*id].cost).sum::<f64>();
        let removable = problem.existing_nodes.iter().filter(|node| node.removable).map(|node| node.bin_types[0]);
        let mut removable: Vec<BinTypeId> = removable.filter(|bin_type| !self.young.contains(bin_type)).collect();
        removable.sort_by(|a, b| problem.bin_types[*b].cost.total_cmp(&problem.bin_types[*a].cost));
        let may_add = |gone: &[BinTypeId], bin_type: BinTypeId| {
            let budget = self.budgets[bin_type];
            let growth = self.growth.iter().filter(|(own, _)| *own == budget).map(|(_, change)| change).sum();
            let spent = gone.iter().filter(|other| self.budgets[**other] == budget).count();
            !gone.contains(&bin_type) && spent < (pace.allows)(budget, growth)
        };

        let (mut best, mut beam): (Option<(Solution, Score)>, _) = (None, vec![Vec::new()]);
        while !beam.is_empty() {
            let mut found = Vec::new();
            for (gone, &bin_type) in beam.iter().flat_map(|gone| removable.iter().map(move |bin_type| (gone, bin_type)))
            {
                if !may_add(gone, bin_type) {
                    continue;
                }
                let gone = [&gone[..], &[bin_type]].concat();
                let kept: Vec<BinTypeId> = all.iter().copied().filter(|bin_type| !gone.contains(bin_type)).collect();
                let ceiling = best.as_ref().map_or(cost_of(&all) - 2.0 * COST_TOLERANCE, |(_, score)| score.cost);
                let packed = (cost_of(&kept) <= ceiling + COST_TOLERANCE).then(|| packed(problem, &kept, rng, work));
                let Some((step, score)) = packed.flatten().filter(|(_, score)| score.is_ideal()) else { continue };
                found.push((gone, score.clone()));
                if score.cost <= ceiling + COST_TOLERANCE && best.as_ref().is_none_or(|(_, best)| score.beats(best)) {
                    best = Some((step, score));
                }
            }
            found.sort_by(|a, b| a.1.cost.total_cmp(&b.1.cost));
            beam = found.into_iter().take(TUNING.rollout.beam).map(|(gone, _)| gone).collect();
        }
        best.map(|(step, _)| step)
    }
}
