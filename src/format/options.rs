//! What a plan is asked to be.

use std::time::Duration;

use super::Strategy;
use crate::snapshot::FailureDomain;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub strategy: Strategy,
    pub gap: f64,
    pub seed: u64,
    pub node_cost: f64,
    /// None of the bill, and no default resilience.
    pub list_price: bool,
    pub move_cost: f64,
    pub resilience_premium: f64,
    pub survive: Option<FailureDomain>,
    pub headroom: f64,
    pub respect_preferences: bool,
    pub max_spot_share: f64,
    pub consolidate: bool,
    /// Without it, steps under way go on but no new one is looked for.
    pub seek_savings: bool,
    pub ignore_budgets: bool,
    pub min_saving: f64,
    pub min_node_age: Duration,
    /// How long a step may take before it is called off.
    pub step_timeout: Duration,
}

impl Options {
    /// Whether the bill and default resilience decide the plan. Greedy goes by list prices, as Karpenter does.
    pub fn minds_bill(&self) -> bool {
        !self.list_price && self.strategy == Strategy::Optimal
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            strategy: Strategy::Optimal,
            gap: 0.005,
            seed: 0,
            node_cost: 0.0,
            list_price: false,
            move_cost: 0.001,
            resilience_premium: 0.03,
            survive: None,
            headroom: 0.0,
            respect_preferences: true,
            max_spot_share: 0.25,
            consolidate: true,
            seek_savings: true,
            ignore_budgets: false,
            min_saving: 0.05,
            min_node_age: Duration::from_mins(15),
            step_timeout: Duration::from_hours(1),
        }
    }
}
