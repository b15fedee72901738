//! What else EC2 may launch for a node.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::offerings::{Bought, Substitute};
use super::{Options, Round};
use crate::api::{Text, names};
use crate::catalog::CapacityType;
use crate::formulate::spot_pool;
use crate::snapshot::{Offering, Pool, Snapshot, Variety};

/// A spot launch offers so many types and spot pools whatever they cost, if there are so many.
const LEAST_TYPES: usize = 5;
const LEAST_POOLS: usize = 10;

/// How much dearer than the planned type a fallback may otherwise be, and how many there may be.
fn reach(capacity_type: CapacityType) -> (f64, usize) {
    match capacity_type {
        CapacityType::Spot => (1.25, 19),
        CapacityType::OnDemand => (1.10, 9),
        CapacityType::Reserved => (0.0, 0),
    }
}

pub struct Fallbacks {
    /// In the planned zone.
    pub types: Vec<Text>,
    pub zones: BTreeMap<Text, Vec<Text>>,
    /// What else it takes to meet the pool's `minValues`.
    pub flexible: Vec<Text>,
}

impl Fallbacks {
    pub fn new(snapshot: &Snapshot, options: &Options, round: &Round, node: &Bought, most_markup: f64) -> Self {
        let (market, formulation) = (&snapshot.market, &round.formulation);
        let own = &market.offerings[node.offering];
        let (pool, (markup, count)) = (&snapshot.pools[own.pool], reach(own.capacity_type));
        let is_diverse = own.is_spot() && options.minds_bill();
        let is_within = |other: &Substitute<'_>, markup: f64| other.extra <= own.price * (markup - 1.0);
        let is_sound = |other: &Substitute<'_>| {
            let throttles =
                market.instance_type(other.offering).is_burstable() && !market.instance_type(own).is_burstable();
            // EC2 would take a pool that has its share already, since those are the cheapest.
            let is_full = is_diverse && !round.outcome.spot.allows(snapshot, own, other.offering);
            !throttles && !is_full && (other.keeps_cover || most_markup.is_infinite())
        };
        let dearest = if is_diverse { most_markup } else { markup.min(most_markup) };
        let mut seen = BTreeSet::from([spot_pool(own)]);
        let affordable = node
            .substitutes(snapshot, formulation)
            .take_while(|other| dearest.is_infinite() || is_within(other, dearest));
        let (siblings, mut abroad): (Vec<_>, Vec<_>) = affordable
            .filter(|other| {
                is_sound(other)
                    && differs_only_by_type_and_zone(pool, own, other.offering)
                    && seen.insert(spot_pool(other.offering))
            })
            .partition(|other| other.offering.zone == own.zone);

        let mut taken = siblings.iter().take_while(|other| is_within(other, markup)).take(count).count();
        let mut zones: BTreeMap<Text, Vec<Text>> = BTreeMap::new();
        let name = |offering: &Offering| market.instance_type(offering).name.clone();
        if is_diverse {
            taken = taken.max(LEAST_TYPES - 1).min(siblings.len());
            let chosen: BTreeSet<usize> =
                siblings[..taken].iter().map(|other| other.offering.instance_type).chain([own.instance_type]).collect();
            abroad.retain(|other| !node.holds_zone && chosen.contains(&other.offering.instance_type));
            abroad.truncate(LEAST_POOLS.saturating_sub(1 + taken));
            abroad
                .iter()
                .for_each(|other| zones.entry(other.offering.zone.clone()).or_default().push(name(other.offering)));
            taken = taken.max((LEAST_POOLS - 1 - abroad.len()).min(siblings.len()));
        }
        let fallbacks = || siblings[..taken].iter().map(|other| other.offering);

        let mut variety = Variety::new(snapshot, own.pool);
        fallbacks().chain([own]).for_each(|offering| _ = variety.add(offering.instance_type));
        let alternatives = node.alternatives.iter().filter(|_| !pool.min_values.is_empty());
        let all =
            alternatives.flat_map(|index| &formulation.purchases[*index].offerings).map(|id| &market.offerings[*id]);
        let flexible: BTreeSet<Text> = all.filter(|other| variety.add(other.instance_type)).map(name).collect();
        Self { types: fallbacks().map(name).collect(), zones, flexible: flexible.into_iter().collect() }
    }
}

fn differs_only_by_type_and_zone(pool: &Pool, own: &Offering, other: &Offering) -> bool {
    let (ours, theirs) = (&own.labels.of_place, &other.labels.of_place);
    let is_alike = || {
        let mut keys = pool.open_keys().chain([names::CAPACITY_TYPE]);
        other.zone != own.zone && keys.all(|key| ours.get(key) == theirs.get(key))
    };
    Arc::ptr_eq(ours, theirs) || (own.is_spot() && is_alike())
}
