//! What the premium can buy: a new node in another zone, or two in the place of one.

use std::collections::BTreeSet;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::exposure::Site;
use super::{Host, Spreader};
use crate::api::Text;
use crate::formulate::held_by;
use crate::plan::offerings::{Bought, Substitute};
use crate::problem::COST_TOLERANCE;
use crate::snapshot::PodId;

/// New nodes that are looked at for one purchase, and the ways to split each.
const NODES_COMPARED: usize = 4;
const SPLITS_DRAWN: usize = 6;
/// The steps of work that it takes to find the offerings for one load.
const WORK_FOR_A_LOAD: i64 = 300;

/// A new node's next offering, and perhaps a second node that takes some of its pods.
struct Change<'a> {
    host: usize,
    own: Substitute<'a>,
    second: Option<(Substitute<'a>, Vec<PodId>)>,
    extra: f64,
    /// By how much the exposure falls.
    relief: u32,
}

impl<'a> Spreader<'a> {
    /// Makes the change that does most for its cost, and returns that cost.
    pub(super) fn buy(&mut self, allowance: f64) -> Option<f64> {
        let exposed = self.exposed();
        let pods = exposed.iter().flat_map(|workload| &self.replicas[workload]);
        let hosts: BTreeSet<usize> =
            pods.map(|pod| self.placed[pod].1).filter(|host| self.is_paid_for(*host)).collect();
        let mut hosts: Vec<usize> = hosts.into_iter().collect();
        hosts.shuffle(&mut self.rng);
        for some in hosts.chunks(NODES_COMPARED) {
            if self.work <= 0 {
                break;
            }
            let mut changes: Vec<Change<'a>> = some.iter().flat_map(|host| self.changes(*host)).collect();
            changes.retain(|change| change.relief > 0 && change.extra <= allowance + COST_TOLERANCE);
            let rate = |change: &Change<'_>| (change.extra.max(0.0) + COST_TOLERANCE) / f64::from(change.relief);
            if let Some(best) = changes.into_iter().min_by(|a, b| rate(a).total_cmp(&rate(b))) {
                return Some(self.make(best));
            }
        }
        None
    }

    /// A static pool's node, or one of an allotment, is to be had only as it is.
    fn is_paid_for(&self, host: usize) -> bool {
        self.bought_at(host)
            .is_some_and(|at| self.formulation.purchases[self.outcome.bought[at].purchase].is_plentiful())
    }

    fn bought(&self, host: usize) -> &Bought {
        &self.outcome.bought[host - self.snapshot.nodes.len()]
    }

    /// For each zone, the cheapest offering for these pods that could stand in for the host's.
    fn offers(&mut self, host: usize, pods: &[PodId]) -> Vec<Substitute<'a>> {
        self.work -= WORK_FOR_A_LOAD;
        let mut node = Bought { load: self.load(pods.iter().copied()), pods: Vec::new(), ..self.bought(host).clone() };
        node.find_alternatives(self.formulation);
        let (snapshot, mut zones) = (self.snapshot, BTreeSet::new());
        let own = &snapshot.market.offerings[node.offering];
        let suits = |other: &Substitute<'_>| {
            other.keeps_cover
                && other.offering.capacity_type == own.capacity_type
                && self.outcome.spot.allows(snapshot, own, other.offering)
        };
        node.substitutes(snapshot, self.formulation)
            .filter(suits)
            .filter(|other| zones.insert(&other.offering.zone))
            .collect()
    }

    /// By how much the exposure would fall if these pods of the host were there.
    fn relief(&mut self, host: usize, pods: &[PodId], to: Site) -> u32 {
        let (from, before) = (self.site(host), self.exposure.total);
        self.shift(pods, from, to);
        let relief = before.saturating_sub(self.exposure.total);
        self.shift(pods, to, from);
        relief
    }

    fn changes(&mut self, host: usize) -> Vec<Change<'a>> {
        let (pods, mut changes) = (self.hosts[host].pods.clone(), Vec::new());
        for own in self.offers(host, &pods) {
            let to = Site { node: host, zone: self.zone(&own.offering.zone) };
            changes.push(Change { host, own, second: None, extra: own.extra, relief: self.relief(host, &pods, to) });
        }
        let (price, zone) = (self.formulation.purchases[self.bought(host).purchase].price, self.hosts[host].zone);
        for _ in 0..SPLITS_DRAWN {
            let going = self.draw_part(host);
            let staying: Vec<PodId> = pods.iter().copied().filter(|pod| !going.contains(pod)).collect();
            if going.is_empty() || staying.is_empty() {
                continue;
            }
            let Some(own) = self.offers(host, &staying).into_iter().find(|own| self.zone(&own.offering.zone) == zone)
            else {
                continue;
            };
            for second in self
                .offers(host, &going)
                .into_iter()
                .filter(|second| self.allows_both(host, &own, second))
                .collect::<Vec<_>>()
            {
                let to = Site { node: self.hosts.len(), zone: self.zone(&second.offering.zone) };
                let (extra, relief) = (own.extra + second.extra + price, self.relief(host, &going, to));
                changes.push(Change { host, own, second: Some((second, going.clone())), extra, relief });
            }
        }
        changes
    }

    /// Half of the replicas of one exposed workload, or about half of everything.
    fn draw_part(&mut self, host: usize) -> Vec<PodId> {
        let is_free = |pod: &PodId| self.is_loose(*pod) && self.class(*pod).domain_rules.is_empty();
        let mut pods: Vec<PodId> = self.hosts[host].pods.iter().copied().filter(is_free).collect();
        let workload_of = |pod: &PodId| self.snapshot.pods[*pod].replica_of;
        let exposed: Vec<_> =
            pods.iter().filter_map(workload_of).filter(|workload| self.exposure.of(*workload) > 0).collect();
        if let Some(&only) = exposed.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.5)) {
            pods.retain(|pod| workload_of(pod) == Some(only));
        }
        // Each workload's replicas come together, so that taking every other pod halves them all.
        let salt: usize = self.rng.random_range(1..usize::from(u16::MAX));
        pods.sort_by_key(|pod| {
            (workload_of(pod).unwrap_or(*pod).wrapping_mul(salt) % usize::from(u16::MAX), workload_of(pod))
        });
        pods.into_iter().rev().step_by(2).collect()
    }

    /// Whether the pool's limits and the spot share allow the two in the host's place.
    fn allows_both(&self, host: usize, own: &Substitute<'_>, second: &Substitute<'_>) -> bool {
        let (snapshot, purchases, outcome) = (self.snapshot, &self.formulation.purchases, &self.outcome);
        let (old, mut spot) = (&purchases[self.bought(host).purchase], outcome.spot.clone());
        let is_within = |(index, (name, limit)): (usize, (&Text, i64))| {
            let bought =
                outcome.bought.iter().map(|node| &purchases[node.purchase]).filter(|other| other.pool == old.pool);
            let both = [own.purchase, second.purchase].map(|purchase| &purchases[purchase]);
            let new: i64 = bought.chain(both).map(|purchase| purchase.usage[index]).sum();
            held_by(snapshot, old.pool, name, |node| outcome.removed.contains_key(&node)) + new - old.usage[index]
                <= limit
        };
        spot.count(snapshot, &snapshot.market.offerings[self.bought(host).offering], -1);
        [own, second].iter().for_each(|one| spot.count(snapshot, one.offering, 1));
        spot.excess(own.offering) + spot.excess(second.offering) == 0
            && snapshot.pools[old.pool].limits.iter().enumerate().all(is_within)
    }

    fn make(&mut self, Change { host, own, second, extra, .. }: Change<'a>) -> f64 {
        let (snapshot, at, before) = (self.snapshot, host - self.snapshot.nodes.len(), self.site(host));
        self.outcome.bought[at].switch_to(&own, snapshot, &mut self.outcome.spot);
        self.hosts[host].zone = self.zone(&own.offering.zone);
        self.hosts[host].has_changed = true;
        self.shift(&self.hosts[host].pods.clone(), before, self.site(host));
        self.measure(host);
        if let Some((second, pods)) = second {
            let (new, bin_type) = (self.hosts.len(), self.hosts[host].bin_type);
            self.outcome.spot.count(snapshot, second.offering, 1);
            self.outcome.bought.push(Bought {
                offering: second.id,
                bin_type,
                ..Bought::new(self.formulation, second.purchase)
            });
            let zone = self.zone(&second.offering.zone);
            self.hosts.push(Host { zone, bin_type, ..Host::default() });
            self.open.push(new);
            self.shift(&pods, self.site(host), self.site(new));
            self.move_pods(&pods, host, new);
        }
        extra
    }
}
