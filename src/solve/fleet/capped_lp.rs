//! The LP in which pods and nodes can be divided, but a node still holds only so many of each class.
//!
//! That is what keeps a batch of many small services off a few huge nodes. The LP's duals give each class a value, and
//! the most value that each bin type holds makes a cut, which is true however roughly the LP was solved.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;

use super::capacities::cap_of;
use super::cuts::{Cut, Cuts, Fleet, is_bought};
use crate::problem::gcd;
use crate::problem::{ClassId, Piece, Problem, UNLIMITED};
use crate::solve::highs::{Optimum, Program};
use crate::solve::knapsack::Knapsack;
use crate::solve::packing::{BinType, Item, Packing};
use crate::solve::tuning::TUNING;
use crate::solve::work_budget::WorkBudget;

/// A packing without its domains and rules. Its items are blends of classes that differ only in name, and its types
/// stand for all that differ only in their cell.
struct Merged {
    packing: Packing,
    /// By blend: the most of its pods on one node.
    caps: Vec<u32>,
    blend_of: BTreeMap<ClassId, usize>,
    /// By the whole packing's type.
    type_of: Vec<usize>,
}

/// A type that has joined the LP.
struct Joined {
    nodes_column: usize,
    /// By dimension.
    room_rows: Vec<usize>,
    /// The blends that have no row for their cap yet, with their columns.
    uncapped: Vec<(usize, usize)>,
}

struct Relaxation<'a> {
    merged: &'a Merged,
    lp: Program,
    joined: BTreeMap<usize, Joined>,
    knapsack: Knapsack<'a>,
}

/// Begins with the types of `fleet`.
pub fn add_cuts(problem: &Problem, cuts: &mut Cuts<'_>, fleet: &Fleet, work: &mut WorkBudget<'_>) {
    let whole = cuts.packing;
    if whole.items.iter().all(|item| cap_of(item).is_none()) || work.is_spent() {
        return;
    }
    let Some(merged) = Merged::new(problem, whole) else { return };
    let mut relaxation = Relaxation::new(&merged);
    fleet.iter().for_each(|(bin_type, _)| relaxation.join(merged.type_of[*bin_type]));
    let Some((values, ceilings)) = relaxation.solve(work) else { return };

    let cell_of = |at: usize| problem.bin_types[whole.types[at].bin_type].cell;
    let mut sets: Vec<FixedBitSet> = Vec::new();
    for types in &cuts.components {
        sets.push(types.iter().copied().collect());
        sets.extend((0..problem.cells()).map(|cell| types.iter().copied().filter(|at| cell_of(*at) == cell).collect()));
    }
    let reaches = whole.reaches();
    for mut set in sets {
        set.grow(whole.types.len());
        set.extend((0..whole.types.len()).filter(|at| !is_bought(&whole.types[*at])));
        let within = whole.items.iter().zip(&reaches).filter(|(_, reach)| reach.is_subset(&set) && !reach.is_clear());
        let total = within.map(|(item, _)| values[merged.blend_of[&item.parts[0].0]] * f64::from(item.count)).sum();
        let holds = (0..whole.types.len()).map(|at| if set[at] { ceilings[merged.type_of[at]] } else { 0.0 });
        cuts.active.extend(Cut::new(whole, holds.collect(), total));
    }
}

impl Merged {
    /// `None` if it is still too large.
    fn new(problem: &Problem, whole: &Packing) -> Option<Self> {
        let mut classes: BTreeMap<ClassId, (&Item, u32, FixedBitSet)> = BTreeMap::new();
        for (item, reach) in whole.items.iter().zip(whole.reaches()).filter(|(_, reach)| !reach.is_clear()) {
            let (_, count, all) = classes.entry(item.parts[0].0).or_insert((item, 0, FixedBitSet::new()));
            *count += item.count;
            all.union_with(&reach);
        }
        let mut alike: BTreeMap<_, Vec<ClassId>> = BTreeMap::new();
        for (class, (item, count, reach)) in &classes {
            let cap = cap_of(item).map_or(*count, |(_, cap)| cap.min(*count));
            alike.entry((&item.piece.size, *count, cap, reach)).or_default().push(*class);
        }
        let given = whole.types.iter().filter(|bin_type| !is_bought(bin_type)).count();
        if alike.len() + TUNING.fleets.cuts.blends_to_a_given_node * given > TUNING.fleets.cuts.most_blends {
            return None;
        }
        let (mut items, mut caps, mut blend_of) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (((size, count, cap, _), classes), blend) in alike.iter().zip(0..) {
            let (piece, times) = (Piece { size: size.to_vec(), roles: Vec::new() }, classes.len() as u32);
            items.push(Item { parts: Vec::new(), count: count * times, piece, rank: 0, penalty: 0.0 });
            caps.push(cap * times);
            blend_of.extend(classes.iter().map(|class| (*class, blend)));
        }
        let step = |dimension: usize| items.iter().fold(0, |step, item| gcd(item.piece.size[dimension], step)).max(1);
        let steps: Vec<i64> = (0..problem.dimensions).map(step).collect();
        let (mut types, mut known) = (Vec::new(), BTreeMap::new());
        let type_of = whole.types.iter().enumerate().map(|(at, own)| {
            let room = &problem.bin_types[own.bin_type].room;
            let mut takes = FixedBitSet::with_capacity(items.len());
            takes.extend(alike.keys().enumerate().filter(|(_, (.., reach))| reach[at]).map(|(blend, _)| blend));
            let identity = (own.cost.to_bits(), room, takes.clone(), (!is_bought(own)).then_some(at));
            *known.entry(identity).or_insert_with(|| {
                let room: Vec<i64> = room.iter().zip(&steps).map(|(room, step)| room - room % step).collect();
                let binding = (0..room.len()).filter(|d| (1..UNLIMITED / 2).contains(&room[*d])).collect();
                types.push(BinType { room, takes, binding, residents: Vec::new(), ..own.clone() });
                types.len() - 1
            })
        });
        let type_of = type_of.collect();
        Some(Self { packing: Packing { items, types, limits: Vec::new(), rules: 0 }, caps, blend_of, type_of })
    }
}

impl<'a> Relaxation<'a> {
    fn new(merged: &'a Merged) -> Self {
        let (packing, mut lp) = (&merged.packing, Program::new());
        let dearest = packing.types.iter().map(|bin_type| bin_type.cost).fold(0.0, f64::max);
        for item in &packing.items {
            let row = lp.add_row(item.count.into(), f64::INFINITY);
            lp.add_column(TUNING.relaxation.ceiling * dearest, f64::INFINITY, [(row, 1.0)]);
        }
        let mut relaxation = Self { merged, lp, joined: BTreeMap::new(), knapsack: Knapsack::new(packing) };
        (0..packing.types.len()).filter(|at| !is_bought(&packing.types[*at])).for_each(|at| relaxation.join(at));
        relaxation
    }

    fn join(&mut self, at: usize) {
        let (packing, lp) = (&self.merged.packing, &mut self.lp);
        let bin_type = &packing.types[at];
        self.joined.entry(at).or_insert_with(|| {
            let room_rows: Vec<usize> = bin_type.binding.iter().map(|_| lp.add_row(0.0, f64::INFINITY)).collect();
            let most = if is_bought(bin_type) { f64::INFINITY } else { bin_type.supply.into() };
            let nodes_column = lp.add_column(bin_type.cost, most, room_rows.iter().map(|row| (*row, 1.0)));
            let column = |blend: usize| {
                let shares = bin_type.shares(&packing.items[blend]).map(|share| -share);
                let entries = room_rows.iter().copied().zip(shares).chain([(blend, 1.0)]);
                (blend, lp.add_column(0.0, f64::INFINITY, entries))
            };
            Joined { nodes_column, uncapped: bin_type.takes.ones().map(column).collect(), room_rows }
        });
    }

    /// Returns the values, by blend, and ceilings, by type, that have given the best bound.
    fn solve(&mut self, work: &mut WorkBudget<'_>) -> Option<(Vec<f64>, Vec<f64>)> {
        let (packing, mut best) = (&self.merged.packing, None);
        let (mut best_bound, mut has_joined) = (0.0, false);
        while !work.is_spent()
            && let Some(optimum) = self.lp.solve(std::mem::take(&mut has_joined), work)
        {
            if self.add_broken_caps(&optimum) {
                continue;
            }
            let values: Vec<f64> = optimum.duals[..packing.items.len()].iter().map(|dual| dual.max(0.0)).collect();
            let ceilings: Vec<f64> =
                (0..packing.types.len()).map(|at| self.ceiling(at, &values, &optimum, work)).collect();
            let bought = (0..packing.types.len()).filter(|at| is_bought(&packing.types[*at]));
            let mut bargains: Vec<_> = bought.map(|at| (ceilings[at] / packing.types[at].cost, at)).collect();
            bargains.sort_by(|a, b| b.0.total_cmp(&a.0));
            let bound = optimum.objective / bargains.first()?.0;
            if bound > best_bound {
                (best_bound, best) = (bound, Some((values, ceilings)));
            }
            bargains
                .retain(|(worth, at)| *worth > 1.0 + TUNING.fleets.cuts.joining_gain && !self.joined.contains_key(at));
            if bargains.is_empty() {
                break;
            }
            bargains.iter().take(TUNING.fleets.cuts.joined_in_a_round).for_each(|(_, at)| self.join(*at));
            has_joined = true;
        }
        best
    }

    fn add_broken_caps(&mut self, optimum: &Optimum) -> bool {
        let (caps, mut any) = (&self.merged.caps, false);
        for Joined { nodes_column, uncapped, .. } in self.joined.values_mut() {
            let nodes = optimum.columns[*nodes_column];
            let is_broken =
                |(blend, column): &(usize, usize)| optimum.columns[*column] > f64::from(caps[*blend]) * nodes + 1e-6;
            // Where one cap binds, the next solve would break the others.
            let is_eager = uncapped.iter().any(is_broken);
            let may_bind =
                |blend: usize| f64::from(caps[blend]) * nodes < self.merged.packing.items[blend].count.into();
            let is_due = |own: &mut (usize, usize)| is_broken(own) || (is_eager && may_bind(own.0));
            for (blend, column) in uncapped.extract_if(.., is_due) {
                self.lp.add_cut(0.0, [(*nodes_column, caps[blend].into()), (column, -1.0)]);
                any = true;
            }
        }
        any
    }

    /// No load is worth more than its room at any prices, and what each pod is worth beyond its share of that.
    fn ceiling(&mut self, at: usize, values: &[f64], optimum: &Optimum, work: &mut WorkBudget<'_>) -> f64 {
        let Merged { packing, caps, .. } = self.merged;
        let (bin_type, blends) = (&packing.types[at], Vec::from_iter(0..values.len()));
        if !self.knapsack.prepare(at, &blends, caps, values, work) {
            return 0.0;
        }
        let searched = self.knapsack.search(values, 0.0, TUNING.fleets.cuts.tolerance, 0, work);
        let Some(joined) = self.joined.get(&at) else { return searched };
        let prices = || joined.room_rows.iter().map(|row| optimum.duals[*row].max(0.0));
        let beyond = bin_type.takes.ones().map(|blend| {
            let charge: f64 =
                prices().zip(bin_type.shares(&packing.items[blend])).map(|(price, share)| price * share).sum();
            (values[blend] - charge).max(0.0) * f64::from(caps[blend])
        });
        searched.min(prices().sum::<f64>() + beyond.sum::<f64>())
    }
}
