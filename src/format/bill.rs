//! The whole cluster's bill before and after a plan, in dollars an hour.

use serde::{Deserialize, Serialize};

use super::dollars;
use crate::snapshot::Charges;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Bill {
    pub before: Charges,
    pub after: Charges,
    /// What the evictions must earn. AWS charges nothing for them.
    pub moves: f64,
    /// On `after.total` plus `moves`.
    pub lower_bound: Option<f64>,
    /// The total if the pending pods were packed greedily; `None` if greedy places fewer.
    pub with_greedy: Option<f64>,
    /// Which prices these are.
    pub prices: String,
}

impl Bill {
    /// What a plan minimises, as a change from now.
    pub fn net(&self) -> f64 {
        self.after.total - self.before.total + self.moves
    }
}

impl Charges {
    pub fn rounded(self) -> Self {
        Self {
            compute: dollars(self.compute),
            disks: dollars(self.disks),
            idle_commitment: dollars(self.idle_commitment),
            public_addresses: dollars(self.public_addresses),
            cpu_credits: dollars(self.cpu_credits),
            node_cost: dollars(self.node_cost),
            total: dollars(self.total),
        }
    }
}
