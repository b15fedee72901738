//! What AWS charges for a fleet, in dollars an hour.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::commitments::{self, UsageType};
use super::{Market, Node, PodId, Pool, Snapshot};
use crate::api::{CPU, Text, is_default, names};
use crate::catalog::{CapacityType, Commitments};

/// A pod with a persistent volume is so many times as dear to move.
const VOLUME_FACTOR: f64 = 10.0;
/// The highest deletion cost makes a pod so many times as dear to move, and the lowest as many times cheaper.
const DELETION_COST_FACTOR: f64 = 10.0;

/// What one node is charged, before commitments.
#[derive(Clone, Debug, Default)]
pub struct Charge {
    pub instance: f64,
    /// If some commitment could pay for the instance.
    pub usage: Option<UsageType>,
    disks: f64,
    address: f64,
    credits: f64,
}

impl Charge {
    pub fn total(&self) -> f64 {
        self.instance + self.disks + self.address + self.credits
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Charges {
    /// For instances, with every commitment in full.
    pub compute: f64,
    pub disks: f64,
    /// The part of `compute` that nothing uses.
    pub idle_commitment: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub public_addresses: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub cpu_credits: f64,
    #[serde(skip_serializing_if = "is_default")]
    pub node_cost: f64,
    pub total: f64,
}

/// A node as its price list sees it.
pub struct Billed<'a> {
    /// Without one, its disks and address are not known.
    pub pool: Option<&'a Pool>,
    /// Its place in the catalog.
    pub instance_type: usize,
    pub zone: &'a Text,
    pub capacity_type: CapacityType,
    pub is_dedicated: bool,
    pub price: f64,
}

impl Market {
    /// `millicores` gives what all of its pods request, and is asked only of a burstable type.
    pub fn charge(&self, node: &Billed<'_>, millicores: impl FnOnce() -> i64) -> Charge {
        let kind = &self.catalog.instance_types[node.instance_type];
        let (disks, address) = node.pool.map_or((0.0, 0.0), |pool| (pool.sizer.disks_price(), pool.address_price()));
        let credits = kind.burst().map_or(0.0, |burst| burst.price(millicores()));
        Charge { instance: node.price, usage: self.usage_type(node), disks, address, credits }
    }

    fn usage_type(&self, node: &Billed<'_>) -> Option<UsageType> {
        let Billed { instance_type, zone, price, .. } = *node;
        let is_zonal = self.commitments.iter().any(|commitment| commitment.is_zonal_for(instance_type, zone));
        // No commitment pays for what an overlay adds to a price.
        let price = self.catalog.instance_types[instance_type].on_demand.map_or(price, |listed| listed.min(price));
        let usage = UsageType { instance_type, zone: is_zonal.then(|| zone.clone()), price };
        let is_covered = self.commitments.iter().any(|commitment| commitment.rate(&usage).is_some());
        // Commitments have other rates for Windows and for dedicated instances, which the file does not state.
        let is_linux = node.pool.is_none_or(|pool| pool.sizer.family != super::Family::Windows);
        (is_covered && is_linux && !node.is_dedicated && node.capacity_type == CapacityType::OnDemand).then_some(usage)
    }

    pub fn bill(&self, nodes: impl IntoIterator<Item = Charge>, node_cost: f64) -> Charges {
        let (mut sum, mut used) = (Charges::default(), BTreeMap::<UsageType, f64>::new());
        for charge in nodes {
            sum.compute += charge.instance;
            sum.disks += charge.disks;
            sum.public_addresses += charge.address;
            sum.cpu_credits += charge.credits;
            sum.node_cost += node_cost;
            charge.usage.into_iter().for_each(|usage| *used.entry(usage).or_default() += 1.0);
        }
        let (usages, mut uncovered): (Vec<&UsageType>, Vec<f64>) =
            used.iter().map(|(usage, nodes)| (usage, *nodes)).unzip();
        for commitment in &self.commitments {
            let mut idle = commitment.supply;
            for (at, rate) in commitment.covered(&self.catalog, &usages) {
                let nodes = uncovered[at].min(idle / rate);
                (uncovered[at], idle) = (uncovered[at] - nodes, (idle - nodes * rate).max(0.0));
                sum.compute -= nodes * usages[at].price;
            }
            sum.compute += commitment.hourly_price;
            sum.idle_commitment += commitment.hourly_price * idle / commitment.supply;
        }
        Charges { total: sum.compute + sum.disks + sum.public_addresses + sum.cpu_credits + sum.node_cost, ..sum }
    }
}

impl Snapshot {
    pub fn commit_to(&mut self, file: &Commitments) {
        self.market.commitments = commitments::in_force(file, &self.market.catalog, self.now, &mut self.warnings);
    }

    /// With these pods on it, and its DaemonSets that are still to come. `None` if it has no price.
    pub fn charge_of(&self, node: &Node, pods: impl IntoIterator<Item = PodId>) -> Option<Charge> {
        let billed = Billed {
            pool: node.pool.map(|pool| &self.pools[pool]),
            instance_type: self.market.catalog.position(node.instance_type())?,
            zone: node.labels.get(names::ZONE)?,
            capacity_type: node.billed_as,
            is_dedicated: super::is_dedicated(&node.labels),
            price: node.price?,
        };
        let templates = pods.into_iter().map(|pod| self.pods[pod].template).chain(self.absent_daemons(node));
        Some(self.market.charge(&billed, || templates.map(|template| self.templates[template].requests.get(CPU)).sum()))
    }

    /// The millicores that a burstable node may use without buying credits.
    pub fn baseline_of(&self, node: &Node) -> Option<i64> {
        let catalog = &self.market.catalog;
        Some(catalog.instance_types[catalog.position(node.instance_type())?].burst()?.baseline)
    }

    /// For the nodes as they are.
    pub fn bill(&self, node_cost: f64) -> Charges {
        let charges = self.nodes.iter().filter_map(|node| self.charge_of(node, node.pods.iter().copied()));
        self.market.bill(charges, node_cost)
    }

    /// How many times `--move-cost` its eviction must earn.
    pub fn move_weight(&self, pod: PodId) -> f64 {
        let pod = &self.pods[pod];
        let has_data = pod.volumes.iter().any(|volume| volume.successor.is_none());
        let deletion_cost = pod.deletion_cost();
        // People write both 10 and a billion, so it is the number of digits that counts.
        let lean = deletion_cost.signum() * deletion_cost.abs().ln_1p() / f64::from(i32::MAX).ln_1p();
        DELETION_COST_FACTOR.powf(lean) * if has_data { VOLUME_FACTOR } else { 1.0 }
    }
}
