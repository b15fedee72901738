//! A requirement's `minValues`: the instance types that could stand in for a node must have so many values of a label.

use std::collections::BTreeSet;

use super::{Labelled, Market, Pool, PoolId, Snapshot};
use crate::api::{Text, names};

/// Karpenter's `MIN_VALUES_POLICY`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MinValuesPolicy {
    #[default]
    Strict,
    #[value(alias = "BestEffort")]
    BestEffort,
}

/// The distinct values that some instance types have. A type has those of all its offerings in the pool, so as in
/// Karpenter, a node that is planned for one zone counts each zone that its type is offered in.
pub struct Variety<'a> {
    market: &'a Market,
    pool: PoolId,
    counts: Vec<(&'a Text, usize, BTreeSet<&'a Text>)>,
}

impl<'a> Variety<'a> {
    pub fn new(snapshot: &'a Snapshot, id: PoolId) -> Self {
        let pool: &Pool = &snapshot.pools[id];
        let open = |key: &Text| if names::is_custom(key) { pool.listed_values(key) } else { BTreeSet::new() };
        let counts = pool.min_values.iter().map(|(key, least)| (key, *least, open(key))).collect();
        Self { market: &snapshot.market, pool: id, counts }
    }

    /// By its place in the catalog. Returns whether it brought a value that was still wanted.
    pub fn add(&mut self, instance_type: usize) -> bool {
        let mut has_helped = false;
        for (key, _, seen) in self.counts.iter_mut().filter(|(_, least, seen)| seen.len() < *least) {
            let offerings = self.market.offerings_of_type(self.pool, instance_type).iter();
            offerings.filter_map(|one| one.labels.label(key)).for_each(|value| has_helped |= seen.insert(value));
        }
        has_helped
    }

    /// A label that has too few values, how many it should have, and how many it has.
    pub fn shortfall(&self) -> Option<(&'a Text, usize, usize)> {
        self.counts.iter().map(|(key, least, seen)| (*key, *least, seen.len())).find(|(_, least, seen)| seen < least)
    }
}
