//! Prepaid supplies, which take the place of paying for some nodes.
//!
//! Bin types are charged their marginal prices, which are linear. What that falls short of the true cost is the
//! shortfall. It is never negative, so a bound that knows only the marginal prices holds too.

use super::{BinType, Problem};

pub type UsageId = usize;

#[derive(Clone, Debug, Default)]
pub struct Commitments {
    pub usages: Vec<Usage>,
    /// In the order in which they are applied.
    pub supplies: Vec<Supply>,
}

/// Nodes that every supply treats alike.
#[derive(Clone, Debug)]
pub struct Usage {
    /// What a node is spared that is covered in full.
    pub price: f64,
    /// The nodes that are there in any case.
    pub start: f64,
    /// What is taken off the price of each of its bin types.
    pub discount: f64,
}

#[derive(Clone, Debug)]
pub struct Supply {
    pub amount: f64,
    /// What a node takes of it, in the order in which they are covered.
    pub rates: Vec<(UsageId, f64)>,
    /// The marginal price of a unit.
    pub price: f64,
}

impl Commitments {
    /// At marginal prices that are the full ones, as when every supply is used up.
    pub fn new(usages: Vec<Usage>, supplies: impl IntoIterator<Item = (f64, Vec<(UsageId, f64)>)>) -> Self {
        let supply = |(amount, rates): (f64, Vec<(UsageId, f64)>)| {
            let price = rates.iter().map(|(usage, rate)| usages[*usage].price / rate).fold(0.0, f64::max);
            Supply { amount, rates, price }
        };
        let supplies = supplies.into_iter().map(supply).filter(|supply| !supply.rates.is_empty()).collect();
        Self { usages, supplies }
    }

    pub fn is_empty(&self) -> bool {
        self.supplies.is_empty()
    }

    /// The same with these marginal prices for the supplies.
    pub fn at(&self, prices: &[f64]) -> Self {
        let mut priced = self.clone();
        priced.usages.iter_mut().for_each(|usage| usage.discount = 0.0);
        for (supply, price) in priced.supplies.iter_mut().zip(prices) {
            supply.price = *price;
            for &(id, rate) in &supply.rates {
                let usage = &mut priced.usages[id];
                usage.discount = usage.discount.max(usage.price - price * rate);
            }
        }
        priced
    }

    pub fn discount(&self, bin_type: &BinType) -> f64 {
        bin_type.usage.and_then(|usage| self.usages.get(usage)).map_or(0.0, |usage| usage.discount)
    }

    /// By usage: the nodes that are there in any case.
    pub fn start(&self) -> Vec<f64> {
        self.usages.iter().map(|usage| usage.start).collect()
    }

    /// The most that the supplies could spare these nodes, going by the marginal prices.
    pub fn most_credit(&self, nodes: &[f64]) -> f64 {
        let discounts = self.usages.iter().zip(nodes).map(|(usage, nodes)| usage.discount * nodes);
        discounts.chain(self.supplies.iter().map(|supply| supply.price * supply.amount)).sum()
    }

    pub fn shortfall(&self, nodes: &[f64]) -> f64 {
        if self.is_empty() {
            return 0.0;
        }
        let (mut uncovered, mut credit) = (nodes.to_vec(), 0.0);
        for supply in &self.supplies {
            let mut idle = supply.amount;
            for &(usage, rate) in supply.rates.iter().filter(|(usage, _)| nodes[*usage] > 0.0) {
                let covered = uncovered[usage].min(idle / rate);
                (uncovered[usage], idle) = (uncovered[usage] - covered, idle - covered * rate);
                credit += covered * self.usages[usage].price;
            }
        }
        (self.most_credit(nodes) - credit).max(0.0)
    }
}

impl Problem {
    /// Every solution's price and cost differ from those in this problem by one constant.
    pub fn at_marginal_prices(&self, prices: &[f64]) -> Self {
        let mut priced = Self { commitments: self.commitments.at(prices), ..self.clone() };
        for bin_type in &mut priced.bin_types {
            let change = self.commitments.discount(bin_type) - priced.commitments.discount(bin_type);
            (bin_type.price, bin_type.cost) = (bin_type.price + change, bin_type.cost + change);
        }
        if self.cost_floor > 0.0 {
            priced.cost_floor += priced.idle_score().price - self.idle_score().price;
        }
        priced
    }

    /// What a node counts for in its tier. A commitment does not make a lighter NodePool more welcome.
    pub fn spending(&self, bin_type: &BinType) -> f64 {
        bin_type.price + self.commitments.discount(bin_type)
    }
}
