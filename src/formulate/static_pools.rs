//! What static pools lack of their `replicas`: each time the cheapest offering in the zone with the fewest nodes.

use std::collections::BTreeMap;

use super::SolveRequest;
use crate::api::{Text, names};
use crate::catalog::CapacityType;
use crate::snapshot::{Labelled, Node, Offering, OfferingId, PoolId, Snapshot};

pub fn launches(snapshot: &Snapshot, request: &SolveRequest) -> BTreeMap<OfferingId, u32> {
    let mut filling = Filling { snapshot, launches: BTreeMap::new(), crowding: BTreeMap::new() };
    for (id, pool) in snapshot.pools.iter().enumerate() {
        let Some(replicas) = pool.replicas() else { continue };
        let of_pool = snapshot.nodes.iter().enumerate().filter(|(_, node)| node.pool == Some(id));
        let (going, staying): (Vec<_>, Vec<_>) = of_pool.partition(|(at, _)| request.gone.contains_key(at));
        let members: Vec<&Node> = staying.into_iter().map(|(_, node)| node).filter(|node| !node.deleting).collect();
        filling.crowding.clear();
        members.iter().for_each(|node| filling.count(&node.labels));

        let most = if pool.limits.has("nodes") { replicas.min(pool.limits.get("nodes") as usize) } else { replicas };
        let mut lacking = most.saturating_sub(members.len());
        for (_, node) in going.into_iter().take(lacking) {
            let Some(heir) = filling.heir(id, node) else { continue };
            filling.add(heir);
            lacking -= 1;
        }
        let cheapest = filling.cheapest_by_zone(id);
        for _ in 0..lacking {
            let Some(offering) = filling.least_crowded(&cheapest) else { break };
            filling.add(offering);
        }
    }
    filling.launches
}

struct Filling<'a> {
    snapshot: &'a Snapshot,
    launches: BTreeMap<OfferingId, u32>,
    /// The pool's nodes by zone, and by partition of its placement group.
    crowding: BTreeMap<(&'static str, &'a Text), usize>,
}

impl<'a> Filling<'a> {
    fn offering(&self, id: OfferingId) -> &'a Offering {
        &self.snapshot.market.offerings[id]
    }

    fn count(&mut self, labels: &'a impl Labelled) {
        let places = [names::ZONE, names::PARTITION].into_iter().filter_map(|key| Some((key, labels.label(key)?)));
        places.for_each(|place| *self.crowding.entry(place).or_default() += 1);
    }

    fn neighbours(&self, id: OfferingId, key: &'static str) -> usize {
        self.offering(id).labels.label(key).and_then(|value| self.crowding.get(&(key, value)).copied()).unwrap_or(0)
    }

    fn add(&mut self, id: OfferingId) {
        *self.launches.entry(id).or_default() += 1;
        self.count(&self.offering(id).labels);
    }

    fn has_room(&self, id: OfferingId) -> bool {
        let market = &self.snapshot.market;
        market.allotment_of(&self.offering(id).labels).map(|at| &market.allotments[at]).is_none_or(
            |(allotment, free)| {
                let drawing =
                    self.launches.iter().filter(|(other, _)| allotment.covers(&self.offering(**other).labels));
                drawing.map(|(_, count)| count).sum::<u32>() < *free
            },
        )
    }

    fn usable(&self, pool: PoolId) -> impl Iterator<Item = (OfferingId, &'a Offering)> + use<'a> {
        let all = self.snapshot.market.offerings.iter().enumerate();
        all.filter(move |(_, offering)| offering.pool == pool && offering.fitting.holds_daemons())
    }

    fn merit(&self, id: OfferingId) -> (bool, f64) {
        (self.snapshot.market.instance_type(self.offering(id)).is_exotic(), self.offering(id).price)
    }

    /// A node that goes is replaced in its own zone, where its volumes are, by one that holds its pods.
    fn heir(&self, pool: PoolId, node: &Node) -> Option<OfferingId> {
        let snapshot = self.snapshot;
        let load = snapshot.requests_of(node.pods.iter().copied().filter(|pod| snapshot.pods[*pod].is_movable()));
        let heirs = self.usable(pool).filter(|(id, heir)| {
            let is_near = Some(&heir.zone) == node.labels.get(names::ZONE);
            heir.capacity_type != CapacityType::Reserved
                && is_near
                && load.fits_in(&heir.fitting.room)
                && self.has_room(*id)
        });
        let rank = |id: OfferingId| (self.merit(id), self.neighbours(id, names::PARTITION));
        heirs.map(|(id, _)| id).reduce(|best, other| if rank(other) < rank(best) { other } else { best })
    }

    /// In each partition, if there are any.
    fn cheapest_by_zone(&self, pool: PoolId) -> Vec<OfferingId> {
        let mut cheapest = BTreeMap::new();
        for (id, offering) in self.usable(pool) {
            let best = cheapest.entry((&offering.zone, offering.labels.label(names::PARTITION))).or_insert(id);
            if offering.capacity_type != CapacityType::Reserved && self.merit(id) < self.merit(*best) {
                *best = id;
            }
        }
        cheapest.into_values().collect()
    }

    fn least_crowded(&self, choices: &[OfferingId]) -> Option<OfferingId> {
        let open = choices.iter().copied().filter(|id| self.has_room(*id));
        open.min_by_key(|id| [names::ZONE, names::PARTITION].map(|key| self.neighbours(*id, key)))
    }
}
