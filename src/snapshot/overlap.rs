//! Where a successor cannot lie while its predecessor runs, since their rules count both.
//!
//! Peers may move in any order, so a domain is closed if it is closed as they lie now.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Labelled, NodeId, PodQuery, PodTerm, Requirement, Selector, Snapshot, Spread, Template, TemplateId, admit,
};
use crate::api::{Operator, Text, names};

pub struct Overlap<'a> {
    snapshot: &'a Snapshot,
    /// By template: the node of each running pod.
    homes: BTreeMap<TemplateId, Vec<NodeId>>,
    known: BTreeMap<TemplateId, Option<Vec<Requirement>>>,
}

impl<'a> Overlap<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut homes: BTreeMap<TemplateId, Vec<NodeId>> = BTreeMap::new();
        for pod in snapshot.pods.iter().filter(|pod| pod.is_running()) {
            homes.entry(pod.template).or_default().extend(pod.node);
        }
        Self { snapshot, homes, known: BTreeMap::new() }
    }

    /// What the successor's node must meet. `None` if no node could.
    pub fn open_domains(&mut self, id: TemplateId) -> Option<Vec<Requirement>> {
        if !self.known.contains_key(&id) {
            let open = self.outside_closed_domains(id);
            let has_place = open.is_empty() || self.has_place(id, &open);
            self.known.insert(id, has_place.then_some(open));
        }
        self.known[&id].clone()
    }

    fn outside_closed_domains(&self, id: TemplateId) -> Vec<Requirement> {
        let (templates, template) = (&self.snapshot.templates, &self.snapshot.templates[id]);
        let counts_it = |key: &Text, query: &PodQuery| *key != names::HOSTNAME && templates.matches(query, id);
        let repelling = template.anti_affinity.iter().filter(|term| counts_it(&term.key, &term.query));
        let spreading = template
            .spread
            .iter()
            .filter(|rule| counts_it(&rule.key, &rule.query) && !goes_by_owner(&rule.query.selector));
        (repelling.map(|term| self.by_peers(term, Operator::NotIn)))
            .chain(spreading.map(|rule| requirement(&rule.key, Operator::NotIn, self.full_domains(template, rule))))
            .filter(|rule| !rule.values.is_empty())
            .collect()
    }

    fn peers(&self, query: &PodQuery) -> impl Iterator<Item = NodeId> {
        let matching = self.snapshot.templates.matching(query);
        matching.into_iter().filter_map(|template| self.homes.get(&template)).flatten().copied()
    }

    /// On the domains in which the term finds a pod.
    fn by_peers(&self, term: &PodTerm, operator: Operator) -> Requirement {
        let domains = self.peers(&term.query).filter_map(|node| self.snapshot.nodes[node].labels.get(&term.key));
        requirement(&term.key, operator, domains.collect())
    }

    /// Those that one more pod would take past the skew. A domain with no node counts, since the same plan may open it.
    fn full_domains(&self, template: &Template, rule: &Spread) -> BTreeSet<&'a Text> {
        let Snapshot { nodes, market, pools, .. } = self.snapshot;
        let domain_of = |node: NodeId| {
            let labels = &nodes[node].labels;
            labels.get(&rule.key).filter(|_| !rule.honours_affinity || admit(&template.clauses, labels))
        };
        let offered = market.offerings.iter().filter(|one| template.accepts(&one.labels, pools[one.pool].taints()));
        let domains =
            (0..nodes.len()).filter_map(domain_of).chain(offered.filter_map(|one| one.labels.label(&rule.key)));
        let mut counts: BTreeMap<&Text, u32> = domains.map(|domain| (domain, 0)).collect();
        self.peers(&rule.query).filter_map(domain_of).for_each(|domain| *counts.entry(domain).or_default() += 1);
        let least = counts.values().copied().min().filter(|_| counts.len() >= rule.min_domains).unwrap_or(0);
        counts.into_iter().filter(|(_, count)| count + 1 - least > rule.max_skew).map(|(domain, _)| domain).collect()
    }

    /// Whether some offering or node there has room, and suits the pod's other rules.
    fn has_place(&self, id: TemplateId, open: &[Requirement]) -> bool {
        let (snapshot, template) = (self.snapshot, &self.snapshot.templates[id]);
        let near = template.affinity.iter().map(|term| self.by_peers(term, Operator::In));
        let apart = template.anti_affinity.iter().map(|term| self.by_peers(term, Operator::NotIn));
        let rules = Selector(open.iter().cloned().chain(near).chain(apart).collect());
        let is_offered = snapshot.market.offerings.iter().any(|one| {
            rules.selects(&one.labels)
                && template.accepts(&one.labels, snapshot.pools[one.pool].taints())
                && template.requests.fits_in(&one.fitting.room)
        });
        is_offered
            || snapshot.nodes.iter().filter(|node| node.takes_moved_pods()).any(|node| {
                rules.selects(&node.labels)
                    && template.accepts(&node.labels, &node.taints)
                    && snapshot.seats(node, node.pods.iter().copied()).try_seat(template)
            })
    }
}

fn requirement(key: &Text, operator: Operator, values: BTreeSet<&Text>) -> Requirement {
    Requirement { key: key.clone(), operator, values: values.into_iter().cloned().collect() }
}

/// Such a selector lets go of the pod when its ReplicaSet does.
fn goes_by_owner(selector: &Selector) -> bool {
    let by_owner = |rule: &Requirement| [names::TEMPLATE_HASH, names::CONTROLLER].contains(&&*rule.key);
    selector.0.iter().any(|rule| rule.operator == Operator::In && by_owner(rule))
}
