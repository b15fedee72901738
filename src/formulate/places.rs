//! Which existing nodes and offerings pass a pod's filters, as sets that are worked out once.

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use crate::api::{Operator, Taint, Text, Toleration, names};
use crate::snapshot::{Clause, Labelled, Requirement, Snapshot};

/// The nodes come first, then the offerings.
pub struct Places<'a> {
    snapshot: &'a Snapshot,
    by_requirement: FxHashMap<Requirement, FixedBitSet>,
    by_filter: FxHashMap<Filter, Rc<FixedBitSet>>,
    by_taints: Vec<(&'a [Taint], FixedBitSet)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filter {
    pub clauses: Vec<Clause>,
    /// `None` passes every taint.
    pub tolerations: Option<Vec<Toleration>>,
    pub minds_soft_taints: bool,
}

impl Filter {
    pub fn require_key(&mut self, key: &Text) {
        self.clauses.push(Requirement { key: key.clone(), operator: Operator::Exists, values: Vec::new() }.into());
    }
}

impl<'a> Places<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut places = Self {
            snapshot,
            by_requirement: FxHashMap::default(),
            by_filter: FxHashMap::default(),
            by_taints: Vec::new(),
        };
        let of_nodes = snapshot.nodes.iter().map(|node| &node.taints[..]);
        let of_offerings = snapshot.market.offerings.iter().map(|offering| snapshot.pools[offering.pool].taints());
        let mut by_taints: FxHashMap<&[Taint], FixedBitSet> = FxHashMap::default();
        for (place, taints) in of_nodes.chain(of_offerings).enumerate() {
            by_taints.entry(taints).or_insert_with(|| places.none()).insert(place);
        }
        places.by_taints = by_taints.into_iter().collect();
        places
    }

    pub fn len(&self) -> usize {
        self.snapshot.nodes.len() + self.snapshot.market.offerings.len()
    }

    pub fn none(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.len())
    }

    pub fn label(&self, place: usize, key: &str) -> Option<&'a Text> {
        match place.checked_sub(self.snapshot.nodes.len()) {
            None => self.snapshot.nodes[place].labels.get(key),
            Some(offering) => self.snapshot.market.offerings[offering].labels.label(key),
        }
    }

    pub fn passing(&mut self, filter: Filter) -> Rc<FixedBitSet> {
        if let Some(known) = self.by_filter.get(&filter) {
            return known.clone();
        }
        let mut passing = self.none();
        for (taints, places) in &self.by_taints {
            let is_passed = |taint: &Taint| {
                (taint.is_soft() && !filter.minds_soft_taints)
                    || filter.tolerations.as_ref().is_none_or(|held| taint.is_tolerated(held))
            };
            if taints.iter().all(is_passed) {
                passing.union_with(places);
            }
        }
        for clause in &filter.clauses {
            let mut any = self.none();
            for selector in &clause.0 {
                let mut all = passing.clone();
                selector.0.iter().for_each(|requirement| all.intersect_with(self.meeting(requirement)));
                any.union_with(&all);
            }
            passing = any;
        }
        self.by_filter.entry(filter).or_insert(passing.into()).clone()
    }

    fn meeting(&mut self, requirement: &Requirement) -> &FixedBitSet {
        if !self.by_requirement.contains_key(requirement) {
            let mut meeting = self.none();
            if requirement.key == names::NODE_NAME && requirement.operator == Operator::In {
                meeting.extend(requirement.values.iter().filter_map(|name| self.snapshot.node_id(name)));
            } else {
                meeting
                    .extend((0..self.len()).filter(|place| requirement.allows(self.label(*place, &requirement.key))));
            }
            self.by_requirement.insert(requirement.clone(), meeting);
        }
        &self.by_requirement[requirement]
    }
}
