//! The most valuable load for one bin: quickly by greed and swaps, or exactly by branch and bound.

use super::effort::Effort;
use super::packing::{Packing, Pattern};
use crate::problem::Load;

/// Works on one bin type at a time; `prepare` comes first.
pub struct Knapsack<'a> {
    packing: &'a Packing,
    load: Load,
    /// By bin type: the weights of its binding dimensions, learned from earlier calls.
    weights: Vec<Vec<f32>>,
    bin_type: usize,
    // One entry for each candidate item.
    items: Vec<usize>,
    values: Vec<f32>,
    most: Vec<u32>,
    taken: Vec<u32>,
    /// By binding dimension: sizes as shares of the room.
    shares: Vec<Vec<f32>>,
    scores: Vec<f32>,
    open: Vec<f32>,
    order: Vec<usize>,
}

impl<'a> Knapsack<'a> {
    pub fn new(packing: &'a Packing) -> Self {
        Self {
            packing,
            load: Load::new(packing.rules),
            weights: vec![Vec::new(); packing.types.len()],
            bin_type: 0,
            items: Vec::new(),
            values: Vec::new(),
            most: Vec::new(),
            taken: Vec::new(),
            shares: Vec::new(),
            scores: Vec::new(),
            open: Vec::new(),
            order: Vec::new(),
        }
    }

    pub fn holds(&mut self, bin_type: usize, items: &[(usize, u32)]) -> bool {
        self.packing.holds(&mut self.load, bin_type, items)
    }

    /// Returns whether any wanted item of some value fits.
    pub fn prepare(&mut self, index: usize, wanted: &[usize], demand: &[u32], values: &[f64], effort: &mut Effort<'_>) -> bool {
        let (packing, bin_type) = (self.packing, &self.packing.types[index]);
        self.bin_type = index;
        self.items.clear();
        self.items.extend(wanted.iter().filter(|item| demand[**item] > 0 && values[**item] > 1e-12 && bin_type.takes[**item]));
        let count = self.items.len();
        effort.spend(100 + wanted.len() * 2 + count * 8);
        if count == 0 {
            return false;
        }
        self.values.clear();
        self.values.extend(self.items.iter().map(|item| values[*item] as f32));
        self.most.clear();
        self.most.extend(self.items.iter().map(|item| demand[*item]));
        self.shares.resize(bin_type.binding.len(), Vec::new());
        for (shares, &dimension) in self.shares.iter_mut().zip(&bin_type.binding) {
            let unit = 1.0 / bin_type.room[dimension].max(1) as f32;
            shares.clear();
            shares.extend(self.items.iter().map(|item| packing.items[*item].piece.size[dimension] as f32 * unit));
        }
        self.empty();
        if self.weights[index].is_empty() && !bin_type.binding.is_empty() {
            self.weights[index] = vec![1.0 / bin_type.binding.len() as f32; bin_type.binding.len()];
        }
        true
    }

    fn empty(&mut self) {
        let bin_type = &self.packing.types[self.bin_type];
        self.load.reset(&bin_type.room, &bin_type.residents);
        self.taken.clear();
        self.taken.resize(self.items.len(), 0);
    }

    fn space_for(&self, candidate: usize) -> u32 {
        self.load.space_for(&self.packing.items[self.items[candidate]].piece).min(self.most[candidate] - self.taken[candidate])
    }

    fn add(&mut self, candidate: usize, count: u32) {
        self.load.add(&self.packing.items[self.items[candidate]].piece, count);
        self.taken[candidate] += count;
    }

    fn remove(&mut self, candidate: usize, count: u32) {
        self.load.remove(&self.packing.items[self.items[candidate]].piece, count);
        self.taken[candidate] -= count;
    }

    /// The free share of one binding dimension.
    fn free(&self, binding: usize) -> f32 {
        let bin_type = &self.packing.types[self.bin_type];
        let dimension = bin_type.binding[binding];
        self.load.free()[dimension] as f32 / bin_type.room[dimension].max(1) as f32
    }

    pub fn pattern(&self) -> Pattern {
        let mut items: Vec<_> = self.items.iter().copied().zip(self.taken.iter().copied()).filter(|(_, count)| *count > 0).collect();
        items.sort_unstable();
        Pattern { bin_type: self.bin_type, items }
    }

    /// Starts from this load in place of the present one.
    pub fn resume(&mut self, pattern: &Pattern) {
        self.empty();
        for candidate in 0..self.items.len() {
            if let Ok(at) = pattern.items.binary_search_by_key(&self.items[candidate], |(item, _)| *item) {
                self.add(candidate, pattern.items[at].1);
            }
        }
    }

    /// Takes the best value for its weight again and again. A dimension weighs more as it runs out, which steers the
    /// load towards filling them all.
    pub fn fill(&mut self, effort: &mut Effort<'_>) {
        self.open.clear();
        self.open.extend(&self.values);
        let dimensions = self.shares.len();
        loop {
            self.scores.clear();
            self.scores.resize(self.items.len(), 1e-12);
            for binding in 0..dimensions {
                let free = self.free(binding) * (1.0 + 1e-6);
                let weight = self.weights[self.bin_type][binding] / (free * free + 1e-6);
                for ((score, open), share) in self.scores.iter_mut().zip(&mut self.open).zip(&self.shares[binding]) {
                    *score += weight * share;
                    *open = if *share <= free { *open } else { 0.0 };
                }
            }
            self.scores.iter_mut().zip(&self.open).for_each(|(score, open)| *score = open / *score);
            effort.spend(60 + self.items.len() * (dimensions + 2) / 3);
            let Some((candidate, space)) = self.best_open() else { break };
            let count = if dimensions > 1 { space.div_ceil(3) } else { space };
            self.add(candidate, count);
            if count == space {
                self.open[candidate] = 0.0;
            }
        }
        self.learn();
    }

    fn best_open(&mut self) -> Option<(usize, u32)> {
        loop {
            let candidate = largest(&self.scores)?;
            match self.space_for(candidate) {
                0 => (self.scores[candidate], self.open[candidate]) = (0.0, 0.0),
                space => return Some((candidate, space)),
            }
        }
    }

    /// A dimension that was left with room to spare was weighed too heavily.
    fn learn(&mut self) {
        let free: Vec<f32> = (0..self.shares.len()).map(|binding| self.free(binding)).collect();
        let weights = &mut self.weights[self.bin_type];
        weights.iter_mut().zip(free).for_each(|(weight, free)| *weight *= (-2.0 * free).exp());
        normalise(weights, 1e-3);
    }

    /// Swaps one item for one or more of greater value, while that helps.
    pub fn improve(&mut self, effort: &mut Effort<'_>) {
        let dimensions = self.shares.len();
        for _ in 0..3 {
            let mut improved = false;
            for leaving in 0..self.items.len() {
                if self.taken[leaving] == 0 {
                    continue;
                }
                self.remove(leaving, 1);
                self.open.clear();
                self.open.extend(&self.values);
                self.open[leaving] = 0.0;
                let (mut gained, mut entered) = (0.0, Vec::new());
                loop {
                    for binding in 0..dimensions {
                        let free = self.free(binding) * (1.0 + 1e-6);
                        self.open.iter_mut().zip(&self.shares[binding]).for_each(|(open, share)| *open = if *share <= free { *open } else { 0.0 });
                    }
                    self.scores.clone_from(&self.open);
                    effort.spend(60 + self.items.len() * (dimensions + 2) / 4);
                    let Some((candidate, space)) = self.best_open() else { break };
                    self.add(candidate, space);
                    gained += self.values[candidate] * space as f32;
                    entered.push((candidate, space));
                }
                if gained > self.values[leaving] * (1.0 + 1e-5) {
                    improved = true;
                } else {
                    entered.into_iter().for_each(|(candidate, count)| self.remove(candidate, count));
                    self.add(leaving, 1);
                }
            }
            if !improved {
                return;
            }
        }
    }

    /// Looks through at most `nodes` loads for one worth more than both the present load and `floor`, and keeps the best.
    /// Returns a value that no load exceeds.
    pub fn search(&mut self, values: &[f64], floor: f64, nodes: usize, effort: &mut Effort<'_>) -> f64 {
        let incumbent = self.pattern();
        self.empty();
        for candidate in 0..self.items.len() {
            self.most[candidate] = self.space_for(candidate);
        }
        let weights = self.surrogate_weights(effort);
        let weight_of = |candidate: usize| (0..weights.len()).map(|b| weights[b] * self.exact_share(candidate, b)).sum::<f64>().max(1e-15);
        let mut ranked: Vec<Ranked> = (0..self.items.len())
            .map(|candidate| Ranked { candidate, value: values[self.items[candidate]], weight: weight_of(candidate), before: (0.0, 0.0) })
            .collect();
        ranked.sort_by(|a, b| (b.value / b.weight).total_cmp(&(a.value / a.weight)));
        let mut sums = (0.0, 0.0);
        for entry in &mut ranked {
            entry.before = sums;
            let most = f64::from(self.most[entry.candidate]);
            sums = (sums.0 + entry.value * most, sums.1 + entry.weight * most);
        }
        let mut density = vec![0.0_f64; (ranked.len() + 1) * weights.len()];
        for (position, entry) in ranked.iter().enumerate().rev() {
            for binding in 0..weights.len() {
                let own = entry.value / self.exact_share(entry.candidate, binding).max(1e-300);
                density[position * weights.len() + binding] = own.max(density[(position + 1) * weights.len() + binding]);
            }
        }
        let best = incumbent.value(values).max(floor);
        let mut tree = Tree { ranked, totals: sums, density, best, best_load: None, steps: 0, most_steps: nodes, unexplored: 0.0 };
        tree.descend(self, 0, 0.0, weights.iter().sum::<f64>() + 1e-9);
        effort.spend(self.items.len() * 120 + tree.steps * 25);
        match tree.best_load {
            Some(taken) => taken.into_iter().enumerate().filter(|(_, count)| *count > 0).for_each(|(candidate, count)| self.add(candidate, count)),
            None => self.resume(&incumbent),
        }
        (tree.best * (1.0 + SEARCH_TOLERANCE)).max(tree.unexplored)
    }

    fn exact_share(&self, candidate: usize, binding: usize) -> f64 {
        let bin_type = &self.packing.types[self.bin_type];
        let dimension = bin_type.binding[binding];
        self.packing.items[self.items[candidate]].piece.size[dimension] as f64 / bin_type.room[dimension].max(1) as f64
    }

    /// Weights under which one constraint, the weighted sum of all, gives about as low a bound as they do together.
    fn surrogate_weights(&mut self, effort: &mut Effort<'_>) -> Vec<f64> {
        let dimensions = self.shares.len();
        let mut weights = self.weights[self.bin_type].clone();
        let mut best = (f32::INFINITY, weights.clone());
        for step in 0..if dimensions > 1 { 12 } else { 0 } {
            self.scores.clear();
            self.scores.extend((0..self.items.len()).map(|c| (0..dimensions).map(|b| weights[b] * self.shares[b][c]).sum::<f32>().max(1e-12)));
            self.order.clear();
            self.order.extend(0..self.items.len());
            let (values, scores) = (&self.values, &self.scores);
            self.order.sort_unstable_by(|a, b| (values[*b] / scores[*b]).total_cmp(&(values[*a] / scores[*a])));
            let (mut free, mut value, mut used) = (1.0_f32, 0.0, vec![0.0; dimensions]);
            for &candidate in &self.order {
                let count = (self.most[candidate] as f32).min(free / scores[candidate]);
                free -= count * scores[candidate];
                value += count * values[candidate];
                used.iter_mut().zip(&self.shares).for_each(|(used, shares)| *used += count * shares[candidate]);
                if free <= 1e-7 {
                    break;
                }
            }
            if value < best.0 {
                best = (value, weights.clone());
            }
            let stride = 2.0 * 0.7_f32.powi(step);
            weights.iter_mut().zip(used).for_each(|(weight, used)| *weight *= (stride * (used - 1.0).clamp(-1.0, 1.0)).exp());
            normalise(&mut weights, 1e-5);
            effort.spend(self.items.len() * 50);
        }
        best.1.into_iter().map(f64::from).collect()
    }
}

/// A branch must promise this much more than the best load, since values often lie nearly in proportion to sizes.
const SEARCH_TOLERANCE: f64 = 1e-6;

struct Ranked {
    candidate: usize,
    value: f64,
    weight: f64,
    /// The value and the weight of all that ranks higher.
    before: (f64, f64),
}

struct Tree {
    ranked: Vec<Ranked>,
    totals: (f64, f64),
    /// By position and binding dimension: the best value for its share, from there on.
    density: Vec<f64>,
    best: f64,
    best_load: Option<Vec<u32>>,
    steps: usize,
    most_steps: usize,
    /// The highest bound of any branch that was cut short.
    unexplored: f64,
}

impl Tree {
    /// What the items from `position` on could add if they could be divided.
    fn promise(&self, knapsack: &Knapsack<'_>, position: usize, free: f64) -> f64 {
        let (value_before, weight_before) = self.ranked[position].before;
        let reach = weight_before + free.max(0.0);
        let divided = if reach >= self.totals.1 {
            self.totals.0 - value_before
        } else {
            let last = &self.ranked[position + self.ranked[position..].partition_point(|entry| entry.before.1 <= reach) - 1];
            last.before.0 - value_before + (reach - last.before.1) * last.value / last.weight
        };
        let dimensions = knapsack.shares.len();
        let alone = (0..dimensions).map(|b| self.density[position * dimensions + b] * (f64::from(knapsack.free(b)) * (1.0 + 1e-6) + 1e-12));
        alone.fold(divided, f64::min)
    }

    fn descend(&mut self, knapsack: &mut Knapsack<'_>, from: usize, value: f64, free: f64) {
        if value > self.best {
            (self.best, self.best_load) = (value, Some(knapsack.taken.clone()));
        }
        for position in from..self.ranked.len() {
            let Ranked { candidate, value: each, weight, .. } = self.ranked[position];
            if weight > free {
                self.steps += usize::from(position % 16 == 0);
                continue;
            }
            self.steps += 1;
            let space = knapsack.space_for(candidate);
            if space == 0 {
                continue;
            }
            let promise = value + self.promise(knapsack, position, free);
            if promise <= self.best * (1.0 + SEARCH_TOLERANCE) {
                return;
            }
            if self.steps > self.most_steps {
                self.unexplored = self.unexplored.max(promise);
                return;
            }
            knapsack.add(candidate, space);
            for count in (1..=space).rev().map(f64::from) {
                self.descend(knapsack, position + 1, value + each * count, free - weight * count);
                knapsack.remove(candidate, 1);
            }
        }
    }
}

fn normalise(weights: &mut [f32], least: f32) {
    let total: f32 = weights.iter().sum();
    weights.iter_mut().for_each(|weight| *weight = (*weight / total).max(least));
}

/// The place of the largest positive score. Two passes in lanes, which the compiler can vectorise.
fn largest(scores: &[f32]) -> Option<usize> {
    let (chunks, rest) = scores.as_chunks::<8>();
    let mut lanes = [0.0_f32; 8];
    for chunk in chunks {
        lanes.iter_mut().zip(chunk).for_each(|(lane, score)| *lane = if *score > *lane { *score } else { *lane });
    }
    let top = lanes.iter().chain(rest).fold(0.0, |top, score| if *score > top { *score } else { top });
    let skipped = 8 * chunks.iter().take_while(|chunk| !chunk.iter().fold(false, |found, score| found | (*score == top))).count();
    scores[skipped..].iter().position(|score| *score == top).map(|at| skipped + at).filter(|_| top > 0.0)
}
