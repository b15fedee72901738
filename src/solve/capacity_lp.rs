//! The relaxation in which all room is one pool. It is the coarsest, and the only one that is quick at any size.
//!
//! The LP suggests a price for each dimension and each row. The bound is worked out from those by weak duality.

use std::collections::BTreeMap;

use super::aggregate_lp::AggregateLp;
use super::coverage::Coverage;
use super::highs::{Optimum, Program};
use super::tuning::TUNING;
use super::work_budget::WorkBudget;
use crate::problem::{BinTypeId, Class, Commitments, Problem};

const INFINITY: f64 = f64::INFINITY;

struct Capacities<'a> {
    problem: &'a Problem,
    /// By bin type: the rows that bounds may count on.
    terms: Vec<Vec<(usize, f64)>>,
    /// By bin type and dimension: the share of all demand that it can hold, with the pods that it keeps.
    shares: Vec<Vec<f64>>,
    /// By dimension: 1, or 0 if nothing asks for it.
    demand: Vec<f64>,
    /// By row: its largest coefficient.
    scales: Vec<f64>,
}

/// Ranks of which some pods `may_leave` are left out of it altogether. It gives no values for classes.
pub fn solve(problem: &Problem, may_leave: &[u32], work: &mut WorkBudget<'_>) -> AggregateLp {
    let capacities = Capacities::new(problem, may_leave);
    let (optimum, _) = capacities.solve(&Commitments::default(), work);
    let dual = |row: usize| optimum.duals.get(row).copied().unwrap_or(0.0);
    let room_prices = (0..problem.dimensions).map(|dimension| dual(dimension).max(0.0)).collect();
    let scales = capacities.scales.iter().enumerate();
    let row_prices = scales.map(|(row, scale)| (-dual(problem.dimensions + row)).max(0.0) / scale);
    capacities.weigh(room_prices, &row_prices.collect::<Vec<_>>(), &optimum.columns)
}

pub fn supply_prices(problem: &Problem, work: &mut WorkBudget<'_>) -> Vec<f64> {
    let (optimum, coverage) = Capacities::new(problem, &[]).solve(&problem.commitments, work);
    coverage.prices(&optimum.duals)
}

impl<'a> Capacities<'a> {
    fn new(problem: &'a Problem, may_leave: &[u32]) -> Self {
        let counts = |class: &&Class| may_leave.get(class.rank).is_none_or(|pods| *pods == 0);
        let dimensions = problem.dimensions;
        // The most of one dimension that comes with a unit of another.
        let (mut totals, mut ratios) = (vec![0.0; dimensions], vec![vec![0.0_f64; dimensions]; dimensions]);
        for class in problem.classes.iter().filter(counts) {
            for (dimension, &size) in class.piece.size.iter().enumerate().filter(|(_, size)| **size > 0) {
                totals[dimension] += size as f64 * f64::from(class.count);
                let others = ratios[dimension].iter_mut().zip(&class.piece.size);
                others.for_each(|(ratio, other)| *ratio = ratio.max(size as f64 / *other as f64));
            }
        }
        let shares = problem.bin_types.iter().map(|bin_type| {
            let share = |dimension: usize| {
                let reaches = ratios[dimension].iter().zip(&bin_type.room).filter(|(ratio, _)| ratio.is_finite());
                let usable = reaches.map(|(ratio, room)| ratio * *room as f64).fold(totals[dimension], f64::min);
                let kept = bin_type.keeps.iter().map(|(class, count)| (&problem.classes[*class], f64::from(*count)));
                let kept = kept
                    .filter(|(class, _)| counts(class))
                    .map(|(class, count)| class.piece.size[dimension] as f64 * count);
                (usable + kept.sum::<f64>()) / totals[dimension].max(1.0)
            };
            (0..dimensions).map(share).collect()
        });
        let mut terms = problem.terms();
        terms.iter_mut().for_each(|terms| terms.retain(|(row, _)| !problem.rows[*row].is_conservative));
        let scale_of =
            |terms: &[(BinTypeId, f64)]| terms.iter().map(|(_, each)| each.abs()).fold(f64::MIN_POSITIVE, f64::max);
        let scales = problem.rows.iter().map(|row| scale_of(&row.terms)).collect();
        let demand = totals.iter().map(|total| total.min(1.0)).collect();
        Self { problem, terms, shares: shares.collect(), demand, scales }
    }

    fn solve(&self, commitments: &Commitments, work: &mut WorkBudget<'_>) -> (Optimum, Coverage) {
        let (problem, mut lp) = (self.problem, Program::new());
        self.demand.iter().for_each(|demand| _ = lp.add_row(*demand, INFINITY));
        for (row, scale) in problem.rows.iter().zip(&self.scales) {
            lp.add_row(-INFINITY, if row.is_conservative { INFINITY } else { row.limit / scale });
        }
        let coverage = Coverage::new(&mut lp, commitments);
        let add = |lp: &mut Program, bin_types: &[BinTypeId], most: f64| {
            let held = |dimension: usize| bin_types.iter().map(|id| self.shares[*id][dimension]).fold(0.0, f64::max);
            let rows =
                self.terms[bin_types[0]].iter().map(|(row, each)| (problem.dimensions + row, each / self.scales[*row]));
            let first = &problem.bin_types[bin_types[0]];
            let entries = (0..problem.dimensions).map(|dimension| (dimension, held(dimension))).chain(rows);
            lp.add_column(first.price + commitments.discount(first), most, entries.chain(coverage.entry(first)))
        };
        for node in &problem.existing_nodes {
            let column = add(&mut lp, &node.bin_types, 1.0);
            if !node.removable {
                lp.set_column_bounds(column, 1.0, 1.0);
            }
        }
        for (id, bin_type) in problem.bin_types.iter().enumerate().filter(|(_, bin_type)| bin_type.is_new()) {
            add(&mut lp, &[id], bin_type.supply.map_or(INFINITY, f64::from));
        }
        let dearest = problem.bin_types.iter().map(|bin_type| bin_type.price).fold(0.0, f64::max);
        let shortage = TUNING.relaxation.ceiling * dearest * problem.pods() as f64;
        (0..problem.dimensions).for_each(|dimension| _ = lp.add_column(shortage, INFINITY, [(dimension, 1.0)]));
        (lp.solve(false, work).unwrap_or_default(), coverage)
    }

    /// For an LP without commitments, whose `columns` begin with the share of each existing node that the LP keeps.
    fn weigh(&self, mut room_prices: Vec<f64>, row_prices: &[f64], columns: &[f64]) -> AggregateLp {
        let problem = self.problem;
        let worth = |prices: &[f64], amounts: &[f64]| {
            prices.iter().zip(amounts).map(|(price, amount)| price * amount).sum::<f64>()
        };
        let charge = |id: BinTypeId| {
            problem.bin_types[id].price + self.terms[id].iter().map(|(row, each)| row_prices[*row] * each).sum::<f64>()
        };
        let new = || problem.bin_types.iter().enumerate().filter(|(_, bin_type)| bin_type.is_new());
        // No type in endless supply may be worth more than it is charged.
        let endless = new().filter(|(_, bin_type)| bin_type.supply.is_none());
        let factor = endless.map(|(id, _)| charge(id) / worth(&room_prices, &self.shares[id])).fold(1.0, f64::min);
        room_prices.iter_mut().for_each(|price| *price *= factor);

        let excess = |id: BinTypeId| charge(id) - worth(&room_prices, &self.shares[id]);
        let rows = problem.rows.iter().zip(row_prices).filter(|(row, _)| !row.is_conservative);
        let mut bound = worth(&room_prices, &self.demand) - rows.map(|(row, price)| row.limit * price).sum::<f64>();
        bound +=
            new().filter_map(|(id, bin_type)| Some(excess(id).min(0.0) * f64::from(bin_type.supply?))).sum::<f64>();
        let mut keeping = BTreeMap::new();
        for (index, node) in problem.existing_nodes.iter().enumerate() {
            let least = node.bin_types.iter().map(|id| excess(*id)).fold(INFINITY, f64::min);
            bound += if node.removable { least.min(0.0) } else { least };
            keeping.insert(node.bin_types[0], (columns.get(index).copied().unwrap_or(1.0), least));
        }
        AggregateLp { bound: (bound + problem.base()).max(0.0), keeping, ..AggregateLp::default() }
    }
}
