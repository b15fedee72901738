//! A plan as it is printed and acted on. `docs/reference.md` describes each field.

mod answers;
mod bill;
mod options;
mod resilience;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use answers::{Advice, Advised, AtRest, CostBy, Diff, GroupCost};
pub use bill::Bill;
pub use options::Options;
pub use resilience::{Loss, Resilience, SpareRoom};
use serde::{Deserialize, Serialize};

use crate::api::{Labels, Text, names};
use crate::catalog::CapacityType;
pub use crate::catalog::HOURS_A_MONTH;
use crate::snapshot::{Offering, Pool, Reason, Snapshot, Variety};

pub const FORMAT_VERSION: u32 = 1;
/// Dollars an hour.
const ROUNDING: f64 = 1e-6;
/// A plan that is within this share of its bound is called optimal.
const OPTIMALITY_TOLERANCE: f64 = 1e-4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Strategy {
    /// The cheapest plan that the time allows, with a proven bound
    #[default]
    Optimal,
    /// Karpenter's first-fit method, as a baseline
    Greedy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Optimal,
    #[default]
    Feasible,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Plan {
    pub format_version: u32,
    pub strategy: Strategy,
    pub status: Status,
    pub hourly_cost: f64,
    pub hourly_savings: f64,
    pub lower_bound: Option<f64>,
    /// As a share of the cost of the new nodes and the removable ones kept.
    pub gap: Option<f64>,
    /// What the existing nodes that have a price cost before the plan.
    pub current_hourly_cost: f64,
    /// For the pending pods alone; `None` if greedy places fewer.
    pub greedy_hourly_cost: Option<f64>,
    /// What the nodes cost that go under either strategy, such as drifted ones.
    #[serde(skip_serializing_if = "crate::api::is_default")]
    pub greedy_hourly_savings: f64,
    /// What a plan that ignores NodePool weights would save, where that is more than the gap asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hourly_cost_of_weights: Option<f64>,
    /// Absent at list price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bill: Option<Bill>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resilience: Option<Resilience>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub spare_room: Vec<SpareRoom>,
    /// What a verified plan would save beyond this one, were no protection or flag in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hourly_saving_held_back: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_by: Option<CostBy>,
    /// They are in none of its figures.
    #[serde(skip_serializing_if = "crate::api::is_default")]
    pub unpriced_nodes: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    pub solve_seconds: f64,
    /// The time limit ended the search before it would have stopped.
    #[serde(skip_serializing_if = "crate::api::is_default")]
    pub cut_short: bool,
    pub prices_as_of: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spot_prices_as_of: Option<Text>,
    pub node_claims: Vec<Launch>,
    pub existing_nodes: Vec<Placement>,
    pub evictions: Vec<Eviction>,
    pub removals: Vec<Removal>,
    pub unschedulable: Vec<Unschedulable>,
    pub kept: Vec<Kept>,
    pub warnings: Vec<String>,
    /// Only under `optimize --dry-run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actions: Option<Vec<PlannedAction>>,
}

/// A write that the controller would make at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedAction {
    pub action: String,
    pub object: String,
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub name: Text,
    pub node_pool: Text,
    pub instance_type: Text,
    pub zone: Text,
    pub capacity_type: CapacityType,
    pub hourly_price: f64,
    pub labels: Arc<Labels>,
    pub allocatable: Arc<BTreeMap<Text, String>>,
    /// Of its pods and DaemonSets together.
    pub requests: BTreeMap<Text, String>,
    pub daemon_sets: Vec<Text>,
    /// Other types in the same zone that hold the same pods and DaemonSets, cheapest first.
    pub fallback_types: Vec<Text>,
    /// For spot, by other zone: the types that may be launched there too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub fallback_zones: BTreeMap<Text, Vec<Text>>,
    /// Under `minValues`: further types that could hold them, at any price.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flexible_types: Vec<Text>,
    pub pods: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub name: Text,
    pub pods: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Eviction {
    pub pod: Text,
    pub node: Text,
    pub reason: Reason,
    /// Its successor is Ready before it is evicted.
    #[serde(default, skip_serializing_if = "crate::api::is_default")]
    pub surge: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Removal {
    pub node: Text,
    pub reason: Reason,
    pub instance_type: Text,
    pub hourly_price: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unschedulable {
    pub pod: Text,
    pub reason: Text,
    pub message: Text,
}

/// A node that is wasteful or due to go, and why it stays.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    pub node: Text,
    pub message: String,
}

impl Launch {
    /// Each zone and type that EC2 may launch in the planned one's place.
    pub fn fallbacks(&self) -> impl Iterator<Item = (&Text, &Text)> {
        let by_zone = [(&self.zone, &self.fallback_types)].into_iter().chain(&self.fallback_zones);
        by_zone.flat_map(|(zone, types)| types.iter().map(move |name| (zone, name)))
    }
}

impl Plan {
    pub fn changes_nothing(&self) -> bool {
        self.node_claims.is_empty() && self.evictions.is_empty() && self.removals.is_empty()
    }

    pub fn net_cost(&self) -> f64 {
        self.hourly_cost - self.hourly_savings
    }

    /// Dollars an hour, against leaving the nodes as they are and packing any pending pods greedily.
    pub fn saving(&self) -> f64 {
        (self.baseline() - self.total()).max(0.0)
    }

    /// Dollars an hour for the whole cluster after it: the bill, or else the list price.
    pub fn total(&self) -> f64 {
        self.bill.as_ref().map_or(self.current_hourly_cost + self.net_cost(), |bill| bill.after.total)
    }

    /// What `saving` is measured against.
    pub fn baseline(&self) -> f64 {
        let listed = self.current_hourly_cost + self.greedy_hourly_cost.unwrap_or(0.0) - self.greedy_hourly_savings;
        self.bill.as_ref().map_or(listed, |bill| bill.with_greedy.unwrap_or(bill.before.total))
    }

    /// What it minimises, as a change from now: the bill and the moves, or else the list price.
    pub fn objective(&self) -> f64 {
        self.bill.as_ref().map_or(self.net_cost(), Bill::net)
    }

    /// Sets the bound on the objective, and what follows from it. `removable` is the cost of the nodes that could go and stay.
    pub fn state_bound(&mut self, bound: f64, removable: f64) {
        let (net, stake) = (self.objective(), self.hourly_cost + removable);
        let (bound, mut scale) = (without_rounding(bound, net), net.abs().max(bound.abs()));
        match &mut self.bill {
            Some(bill) => {
                bill.lower_bound = Some(dollars(bill.before.total + bound));
                scale = scale.min(bill.before.total + net);
            }
            None => self.lower_bound = Some(dollars(bound)),
        }
        // Credits and moves can cost something although no node is bought or could go.
        let stake = if self.bill.is_some() { stake.max(net) } else { stake };
        self.gap = Some(if stake > 0.0 { dollars((net - bound) / stake) } else { 0.0 });
        let is_proven = net - bound <= OPTIMALITY_TOLERANCE * scale + ROUNDING / 2.0;
        self.status = if is_proven && self.unpriced_nodes == 0 { Status::Optimal } else { Status::Feasible };
    }

    /// For a plan that has a bill.
    pub fn state_list_bound(&mut self, bound: f64) {
        self.lower_bound = Some(dollars(without_rounding(bound, self.net_cost())));
    }

    /// Each placed pod with the name of its node or NodeClaim.
    pub fn placements(&self) -> impl Iterator<Item = (&Text, &Text)> {
        let new = self.node_claims.iter().map(|launch| (&launch.name, &launch.pods));
        let all = new.chain(self.existing_nodes.iter().map(|node| (&node.name, &node.pods)));
        all.flat_map(|(name, pods)| pods.iter().map(move |pod| (pod, name)))
    }
}

/// A bound that is further above the cost is wrong, and the verifier must see it.
fn without_rounding(bound: f64, cost: f64) -> f64 {
    if bound <= cost + ROUNDING { bound.min(cost) } else { bound }
}

/// Sums of prices, without the noise of floating point.
pub fn dollars(amount: f64) -> f64 {
    (amount * 1e9).round() / 1e9 + 0.0
}

impl Snapshot {
    /// Which `minValues` of its pool the launch's types fall short of, if any.
    pub fn unmet_min_values(&self, launch: &Launch) -> Option<&Text> {
        let is_its =
            |pool: &Pool| !pool.min_values.is_empty() && pool.name == launch.node_pool && pool.replicas().is_none();
        let mut variety = Variety::new(self, self.pools.iter().position(is_its)?);
        let types = [&launch.instance_type].into_iter().chain(&launch.fallback_types).chain(&launch.flexible_types);
        types.filter_map(|name| self.market.catalog.position(name)).for_each(|kind| _ = variety.add(kind));
        variety.shortfall().map(|(key, ..)| key)
    }

    pub fn offering_of(&self, launch: &Launch) -> Option<&Offering> {
        let position = self.market.catalog.position(&launch.instance_type)?;
        let of_type = self.market.offerings.iter().filter(|offering| offering.instance_type == position);
        of_type.into_iter().find(|offering| {
            offering
                .labels
                .of_place
                .iter()
                .all(|(key, value)| *key == names::HOSTNAME || launch.labels.get(key) == Some(value))
        })
    }
}
