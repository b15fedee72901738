//! The cuts that need no search. The nodes that some items are confined to have their size in each dimension, and are
//! enough in number for those that may not share one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::cuts::{Cut, is_bought};
use crate::problem::gcd;
use crate::problem::{NodeTest, Problem, RuleId};
use crate::solve::packing::{BinType, Item, Packing};
use crate::solve::tuning::TUNING;
use crate::solve::work_budget::WorkBudget;

/// Returns them with the components: the bin types that can be bought, in sets that have no item in common.
pub fn cuts(problem: &Problem, packing: &Packing, work: &mut WorkBudget<'_>) -> (Vec<Cut>, Vec<Vec<usize>>) {
    let reaches = packing.reaches();
    let components = components(packing, &reaches);
    let mut items: Vec<_> = packing.items.iter().zip(&reaches).filter(|(_, reach)| !reach.is_clear()).collect();
    items.sort_by_key(|(item, _)| cap_of(item));
    let mut cuts = Vec::new();
    for set in &sets(problem, packing, &reaches, &components) {
        let within: Vec<_> = items.iter().filter(|(_, reach)| reach.is_subset(set)).map(|(item, _)| *item).collect();
        let own = cuts_on(packing, set, &within);
        let steps = &TUNING.fleets.work;
        work.spend(steps.item_tested * items.len() + steps.item_summed * within.len());
        work.spend(steps.coefficient * own.len() * packing.types.len());
        cuts.extend(own);
        if work.is_spent() || cuts.len() * packing.types.len() > TUNING.fleets.cuts.most_coefficients {
            break;
        }
    }
    let bought = |set: &FixedBitSet| set.ones().filter(|at| is_bought(&packing.types[*at])).collect::<Vec<_>>();
    (cuts, components.iter().map(bought).filter(|types| !types.is_empty()).collect())
}

/// A rule that lets a node have only so many of the item, and of the others that it is given for.
pub fn cap_of(item: &Item) -> Option<(RuleId, u32)> {
    item.piece.roles.iter().filter(|role| role.holds && role.members > 0).find_map(|role| match role.test {
        NodeTest::AtMost(cap @ 1..) => Some((role.rule, cap)),
        _ => None,
    })
}

/// A few large nodes cannot hold the pods that need many nodes, so those get cuts of their own.
fn cuts_on(packing: &Packing, set: &FixedBitSet, items: &[&Item]) -> Vec<Cut> {
    let cut = |total: f64, holds: &dyn Fn(&BinType) -> f64| {
        let holds = packing.types.iter().enumerate().map(|(at, bin_type)| if set[at] { holds(bin_type) } else { 0.0 });
        Cut::new(packing, holds.collect(), total)
    };
    let nodes_for = |alike: &[&Item]| {
        cap_of(alike[0]).map_or(1, |(_, cap)| alike.iter().map(|item| item.count).sum::<u32>().div_ceil(cap))
    };
    let mut groups: Vec<_> = items.chunk_by(|a, b| cap_of(a) == cap_of(b)).map(|own| (nodes_for(own), own)).collect();
    groups.sort_by_key(|(nodes, _)| Reverse(*nodes));
    let Some(&(most_nodes, first)) = groups.first() else { return Vec::new() };
    let mut cuts = Vec::from_iter(cut(most_nodes.into(), &|_| 1.0).map(|cut| Cut { is_count: true, ..cut }));
    let (mut sum, mut last_level) = (Sum::new(first[0].piece.size.len()), f64::INFINITY);
    let mut levels = groups.chunk_by(|a, b| a.0 == b.0).peekable();
    while let Some(level) = levels.next() {
        level.iter().for_each(|(_, alike)| sum.add(alike));
        let is_all = levels.peek().is_none();
        if !is_all && f64::from(level[0].0) > last_level * TUNING.fleets.cuts.level_step {
            continue;
        }
        last_level = level[0].0.into();
        for dimension in (0..sum.totals.len()).filter(|dimension| sum.totals[*dimension] > 0.0) {
            if is_all || set.ones().any(|at| packing.types[at].room[dimension] as f64 > sum.on_one_node[dimension]) {
                cuts.extend(cut(sum.totals[dimension], &|bin_type| sum.usable(bin_type, dimension)));
            }
        }
    }
    cuts
}

/// Some items together, by dimension.
struct Sum {
    totals: Vec<f64>,
    /// The most that the rules let one node have.
    on_one_node: Vec<f64>,
    /// What all sizes are multiples of.
    steps: Vec<i64>,
    /// By a second dimension too: the most that comes with a unit of that.
    ratios: Vec<Vec<f64>>,
}

impl Sum {
    fn new(dimensions: usize) -> Self {
        let (zeros, steps) = (vec![0.0; dimensions], vec![0; dimensions]);
        Self { totals: zeros.clone(), on_one_node: zeros.clone(), steps, ratios: vec![zeros; dimensions] }
    }

    /// The items have the same cap, or none.
    fn add(&mut self, alike: &[&Item]) {
        for dimension in 0..self.totals.len() {
            let (mut total, mut largest) = (0.0, 0.0_f64);
            for item in alike.iter().filter(|item| item.piece.size[dimension] > 0) {
                let size = item.piece.size[dimension];
                (total, largest) = (total + size as f64 * f64::from(item.count), largest.max(size as f64));
                self.steps[dimension] = gcd(size, self.steps[dimension]);
                let others = self.ratios[dimension].iter_mut().zip(&item.piece.size);
                others.for_each(|(ratio, other)| *ratio = ratio.max(size as f64 / *other as f64));
            }
            self.totals[dimension] += total;
            self.on_one_node[dimension] +=
                cap_of(alike[0]).map_or(total, |(_, cap)| total.min(largest * f64::from(cap)));
        }
    }

    /// The most of a dimension that these items can take up on one node.
    fn usable(&self, bin_type: &BinType, dimension: usize) -> f64 {
        let bounds = self.ratios[dimension].iter().zip(&bin_type.room).zip(&self.steps);
        let bounds = bounds.filter(|((ratio, _), _)| ratio.is_finite());
        bounds
            .map(|((ratio, room), step)| ratio * (room - room % step) as f64)
            .fold(self.on_one_node[dimension], f64::min)
    }
}

fn components(packing: &Packing, reaches: &[FixedBitSet]) -> Vec<FixedBitSet> {
    let mut sets = disjoint::DisjointSet::with_len(packing.types.len());
    for reach in reaches.iter().collect::<BTreeSet<_>>() {
        reach.ones().zip(reach.ones().skip(1)).for_each(|(one, next)| _ = sets.join(one, next));
    }
    sets.sets().into_iter().map(|types| set_of(packing, types)).collect()
}

/// Each component, each of its cells, and the reaches of the classes and the items; the broadest first.
fn sets(problem: &Problem, packing: &Packing, reaches: &[FixedBitSet], components: &[FixedBitSet]) -> Vec<FixedBitSet> {
    let mut by_cell: BTreeMap<(usize, usize), Vec<usize>> = BTreeMap::new();
    for (index, component) in components.iter().enumerate() {
        let cell_of = |at: usize| problem.bin_types[packing.types[at].bin_type].cell;
        component.ones().for_each(|at| by_cell.entry((index, cell_of(at))).or_default().push(at));
    }
    let mut by_class: BTreeMap<usize, FixedBitSet> = BTreeMap::new();
    for (item, reach) in packing.items.iter().zip(reaches) {
        by_class.entry(item.parts[0].0).or_default().union_with(reach);
    }
    let distinct: BTreeSet<_> = by_class.values().chain(reaches).collect();
    let parts = distinct.into_iter().flat_map(|reach| components.iter().map(move |component| reach & component));
    let mut parts: Vec<_> = parts.filter(|part| !part.is_clear()).collect();
    parts.sort_by_cached_key(|part| Reverse(part.count_ones(..)));
    parts.truncate(TUNING.fleets.cuts.most_sets);
    let (mut sets, mut known) = (components.to_vec(), BTreeSet::new());
    sets.extend(by_cell.into_values().map(|types| set_of(packing, types)).chain(parts));
    sets.retain(|set| known.insert(set.clone()));
    sets
}

fn set_of(packing: &Packing, types: Vec<usize>) -> FixedBitSet {
    let mut set = FixedBitSet::with_capacity(packing.types.len());
    set.extend(types);
    set
}
