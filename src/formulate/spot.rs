//! How much of the spot fleet lies in each spot pool, which is one type in one zone.

use std::collections::BTreeMap;

use crate::api::{Text, names};
use crate::catalog::CapacityType;
use crate::snapshot::{Node, Offering, Snapshot};

/// At list price, up to this many new spot nodes may all be alike.
const FEW_NODES: u32 = 10;
/// Otherwise the share holds from this many vCPUs.
const LEAST_VCPUS: u32 = 32;
/// A share of a sum is not exact in floating point.
const SLACK: f64 = 1e-9;

/// A type's place in the catalog, and a zone.
pub type SpotPool = (usize, Text);

/// In vCPUs, of running nodes and new ones. At list price it counts new nodes alone.
#[derive(Clone, Debug, Default)]
pub struct SpotFleet {
    counts_vcpus: bool,
    share: f64,
    by_pool: BTreeMap<SpotPool, u32>,
    pub total: u32,
}

/// What a solve may add to each spot pool.
#[derive(Clone, Debug)]
pub struct SpotCap {
    pub running: SpotFleet,
    /// For one pool, with what runs there.
    pub most: u32,
    /// About how much is bought in all.
    pub wanted: u32,
}

pub fn spot_pool(offering: &Offering) -> SpotPool {
    (offering.instance_type, offering.zone.clone())
}

impl SpotFleet {
    pub fn new<'a>(
        snapshot: &Snapshot,
        running: impl Iterator<Item = &'a Node>,
        share: f64,
        counts_vcpus: bool,
    ) -> Self {
        let (catalog, mut fleet) = (&snapshot.market.catalog, Self { counts_vcpus, share, ..Self::default() });
        for node in running.filter(|node| counts_vcpus && node.billed_as == CapacityType::Spot && !node.deleting) {
            if let Some((position, zone)) = catalog.position(node.instance_type()).zip(node.labels.get(names::ZONE)) {
                fleet.change((position, zone.clone()), catalog.instance_types[position].vcpus as i32);
            }
        }
        fleet
    }

    /// Nothing, unless it is spot.
    pub fn weight(&self, snapshot: &Snapshot, offering: &Offering) -> u32 {
        u32::from(offering.is_spot())
            * if self.counts_vcpus { snapshot.market.instance_type(offering).vcpus } else { 1 }
    }

    /// Counts one more node of the offering, or with a sign of -1 one fewer.
    pub fn count(&mut self, snapshot: &Snapshot, offering: &Offering, sign: i32) {
        if offering.is_spot() {
            self.change(spot_pool(offering), sign * self.weight(snapshot, offering) as i32);
        }
    }

    fn change(&mut self, pool: SpotPool, amount: i32) {
        let held = self.by_pool.entry(pool).or_default();
        (*held, self.total) = (held.saturating_add_signed(amount), self.total.saturating_add_signed(amount));
    }

    pub fn held(&self, offering: &Offering) -> u32 {
        self.by_pool.get(&spot_pool(offering)).copied().filter(|_| offering.is_spot()).unwrap_or(0)
    }

    /// The most for one pool, once the fleet is large enough for the share to hold.
    pub fn most(&self) -> Option<u32> {
        self.most_of(self.total)
    }

    fn most_of(&self, total: u32) -> Option<u32> {
        let holds = if self.counts_vcpus { total >= LEAST_VCPUS } else { total > FEW_NODES };
        holds.then(|| ((self.share * f64::from(total) + SLACK) as u32).max(1))
    }

    /// By how much its pool is over the share.
    pub fn excess(&self, offering: &Offering) -> u32 {
        self.most().map_or(0, |most| self.held(offering).saturating_sub(most))
    }

    /// Whether the pool of `new` keeps to the share with a node of it in the place of one of `old`.
    pub fn allows(&self, snapshot: &Snapshot, old: &Offering, new: &Offering) -> bool {
        let (gone, come) = (self.weight(snapshot, old), self.weight(snapshot, new));
        let left = if spot_pool(old) == spot_pool(new) { gone } else { 0 };
        come == 0 || self.most_of(self.total + come - gone).is_none_or(|most| self.held(new) + come - left <= most)
    }

    pub fn largest_share(&self) -> Option<f64> {
        self.by_pool.values().max().filter(|_| self.total > 0).map(|most| f64::from(*most) / f64::from(self.total))
    }
}

impl SpotCap {
    /// How many nodes of the offering may be bought.
    pub fn supply(&self, snapshot: &Snapshot, offering: &Offering) -> u32 {
        self.most.saturating_sub(self.running.held(offering)) / self.running.weight(snapshot, offering).max(1)
    }
}
