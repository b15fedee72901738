//! Which of its preferences a running pod has already gone without.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::api::{Text, names};
use crate::formulate::{Brief, NO_PREFERENCES, active_preferences};
use crate::snapshot::{Node, Phase, PodTerm, Preference, Snapshot, TemplateId};

/// A move need not keep a preference that the pod's present node does not. Otherwise one that cannot be met anywhere
/// would tie the pod to its node for ever.
pub fn give_up_unmet(snapshot: &Snapshot, brief: &mut Brief) {
    let mut census = Census { snapshot, homes: None, counts: FxHashMap::default() };
    for node in brief.choices.keys().map(|node| &snapshot.nodes[*node]) {
        for &pod in node.pods.iter().filter(|pod| snapshot.pods[**pod].is_movable()) {
            let (template, level) = (snapshot.pods[pod].template, &mut brief.relaxed[pod]);
            while *level != NO_PREFERENCES
                && active_preferences(&snapshot.templates[template], *level)
                    .any(|wish| !census.meets(node, template, wish))
            {
                *level += 1;
            }
        }
    }
}

struct Census<'a> {
    snapshot: &'a Snapshot,
    /// By template: the node of each running pod.
    homes: Option<Vec<Vec<&'a Node>>>,
    /// By term: the matching pods in each domain.
    counts: FxHashMap<&'a PodTerm, BTreeMap<&'a Text, usize>>,
}

impl<'a> Census<'a> {
    fn meets(&mut self, node: &Node, template: TemplateId, preference: &'a Preference) -> bool {
        let templates = &self.snapshot.templates;
        match preference {
            Preference::Node(selector) => selector.selects(&node.labels),
            Preference::Untainted => {
                node.taints.iter().all(|taint| !taint.is_soft() || taint.is_tolerated(&templates[template].tolerations))
            }
            Preference::Spread(rule) => node.labels.contains_key(&rule.key),
            Preference::Near(term) => {
                self.neighbours(node, term) > usize::from(templates.matches(&term.query, template))
            }
            Preference::Apart(term) => {
                let counts_itself = templates.matches(&term.query, template);
                (counts_itself && term.key == names::HOSTNAME)
                    || self.neighbours(node, term) <= usize::from(counts_itself)
            }
        }
    }

    fn neighbours(&mut self, node: &Node, term: &'a PodTerm) -> usize {
        let snapshot = self.snapshot;
        let homes = self.homes.get_or_insert_with(|| {
            let mut homes = vec![Vec::new(); snapshot.templates.all().len()];
            for pod in snapshot.pods.iter().filter(|pod| pod.phase == Phase::Bound) {
                homes[pod.template].extend(pod.node.map(|node| &snapshot.nodes[node]));
            }
            homes
        });
        let counts = self.counts.entry(term).or_insert_with(|| {
            let mut counts = BTreeMap::new();
            let nodes = snapshot.templates.matching(&term.query).into_iter().flat_map(|template| &homes[template]);
            nodes
                .filter_map(|node| node.labels.get(&term.key))
                .for_each(|domain| *counts.entry(domain).or_default() += 1);
            counts
        });
        node.labels.get(&term.key).and_then(|domain| counts.get(domain)).copied().unwrap_or(0)
    }
}
