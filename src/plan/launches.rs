//! Gives each bought node its fallbacks and its name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fallbacks::Fallbacks;
use super::{Launch, Options, Round};
use crate::api::{CPU, MI, Resources, Text, is_bytes, names};
use crate::snapshot::{Snapshot, digest};

/// In the outcome's order. `most_markup` keeps even the dearest fallbacks within what a saving step may cost.
pub fn describe(snapshot: &Snapshot, options: &Options, round: &Round, most_markup: f64) -> Vec<Launch> {
    let market = &snapshot.market;
    let mut taken: BTreeSet<Text> =
        snapshot.nodes.iter().flat_map(|node| [node.name.clone(), node.claim_name().clone()]).collect();
    let mut shared = FxHashMap::default();
    let mut fallbacks = FxHashMap::default();
    let mut launches: Vec<Launch> = Vec::new();
    for node in &round.outcome.bought {
        let offering = &market.offerings[node.offering];
        let (pool, fitting) = (&snapshot.pools[offering.pool], &offering.fitting);
        let (labels, allocatable) = shared
            .entry(node.offering)
            .or_insert_with(|| (Arc::new(offering.labels.known()), Arc::new(shown(&fitting.size.allocatable, 0))));
        let others = fallbacks
            .entry((node.offering, node.alternatives.as_ptr(), node.holds_zone))
            .or_insert_with(|| Fallbacks::new(snapshot, options, round, node, most_markup));
        let mut requests = snapshot.requests_of(node.pods.iter().copied());
        requests.add(&fitting.daemon_requests);
        let pods: Vec<Text> = node.pods.iter().map(|pod| snapshot.pods[*pod].key.clone()).collect();
        launches.push(Launch {
            name: unused_name(&pool.name, pods.first(), &mut taken),
            node_pool: pool.name.clone(),
            instance_type: market.instance_type(offering).name.clone(),
            zone: offering.zone.clone(),
            capacity_type: offering.capacity_type,
            hourly_price: offering.price,
            labels: labels.clone(),
            allocatable: allocatable.clone(),
            requests: shown(&requests, MI - 1),
            daemon_sets: fitting.daemon_sets.iter().map(|set| snapshot.daemon_sets[*set].key.clone()).collect(),
            fallback_types: others.types.clone(),
            fallback_zones: others.zones.clone(),
            flexible_types: others.flexible.clone(),
            pods,
        });
    }
    launches
}

pub fn sort(launches: &mut [Launch]) {
    launches.sort_by(|a, b| {
        (a.node_pool.cmp(&b.node_pool).then(b.hourly_price.total_cmp(&a.hourly_price)))
            .then((&a.instance_type, &a.zone, &a.name).cmp(&(&b.instance_type, &b.zone, &b.name)))
    });
}

/// Bytes go in whole Mi, after adding `round_up`.
pub fn shown(resources: &Resources, round_up: i64) -> BTreeMap<Text, String> {
    let show = |name: &str, amount: i64| match name {
        CPU => format!("{amount}m"),
        _ if is_bytes(name) => format!("{}Mi", amount.saturating_add(round_up) / MI),
        _ => amount.to_string(),
    };
    resources.iter().map(|(name, amount)| (name.clone(), show(name, amount))).collect()
}

/// The same input gives the same names. They are label values too, so they stay within 63 characters.
fn unused_name(pool: &str, first_pod: Option<&Text>, taken: &mut BTreeSet<Text>) -> Text {
    const ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    let prefix: String = pool.chars().take(57).collect();
    let candidates = (taken.len()..).map(|salt| {
        let hash = u64::from_str_radix(&digest(&(names::NODE_CLAIM, first_pod, salt)), 16).unwrap_or(0);
        let suffix: String =
            (0..5).map(|place| char::from(ALPHABET[(hash / 27_u64.pow(place) % 27) as usize])).collect();
        Text::from(format!("{}-{suffix}", prefix.trim_end_matches(['-', '.'])))
    });
    let name = candidates.into_iter().find(|name| !taken.contains(name)).unwrap_or_default();
    taken.insert(name.clone());
    name
}
