//! Commitments in an LP: a column for each supply and usage, within the supply and the nodes that there are.

use super::highs::Program;
use crate::problem::{BinType, Commitments};

pub struct Coverage {
    usage_rows: Vec<usize>,
    supply_rows: Vec<usize>,
}

impl Coverage {
    /// For an LP whose nodes are charged their full prices.
    pub fn new(lp: &mut Program, commitments: &Commitments) -> Self {
        let Commitments { usages, supplies } = commitments;
        let usage_rows: Vec<usize> = usages.iter().map(|usage| lp.add_row(f64::NEG_INFINITY, usage.start)).collect();
        let supply_rows: Vec<usize> =
            supplies.iter().map(|supply| lp.add_row(f64::NEG_INFINITY, supply.amount)).collect();
        for (supply, &row) in supplies.iter().zip(&supply_rows) {
            for &(usage, rate) in &supply.rates {
                lp.add_column(-usages[usage].price, f64::INFINITY, [(usage_rows[usage], 1.0), (row, rate)]);
            }
        }
        Self { usage_rows, supply_rows }
    }

    /// For the column of the bin type's nodes.
    pub fn entry(&self, bin_type: &BinType) -> Option<(usize, f64)> {
        Some((*self.usage_rows.get(bin_type.usage?)?, -1.0))
    }

    /// The marginal price of each supply.
    pub fn prices(&self, duals: &[f64]) -> Vec<f64> {
        self.supply_rows.iter().filter_map(|row| duals.get(*row)).map(|dual| (-dual).max(0.0)).collect()
    }
}
