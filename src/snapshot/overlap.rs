//! Where a successor cannot lie while its predecessor runs, since their rules count both.

use std::collections::BTreeMap;

use super::{NodeId, Phase, PodId, Requirement, Selector, Snapshot, Spread, Template, TemplateId, admit};
use crate::api::{Operator, Text, names};

pub struct Overlap<'a> {
    snapshot: &'a Snapshot,
    /// By template: the node of each running pod.
    homes: BTreeMap<TemplateId, Vec<NodeId>>,
    /// By a template's rule: the domains that one more pod would take past its skew.
    full: BTreeMap<(TemplateId, &'a Spread), Vec<&'a Text>>,
    has_place: BTreeMap<(TemplateId, Vec<Requirement>), bool>,
}

impl<'a> Overlap<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut homes: BTreeMap<TemplateId, Vec<NodeId>> = BTreeMap::new();
        for pod in snapshot.pods.iter().filter(|pod| pod.phase == Phase::Bound) {
            homes.entry(pod.template).or_default().extend(pod.node);
        }
        Self { snapshot, homes, full: BTreeMap::new(), has_place: BTreeMap::new() }
    }

    /// What the successor's node must meet. `None` if no node could.
    pub fn open_domains(&mut self, id: PodId) -> Option<Vec<Requirement>> {
        let (snapshot, pod) = (self.snapshot, &self.snapshot.pods[id]);
        let (template, home) = (&snapshot.templates[pod.template], &snapshot.nodes[pod.node?].labels);
        let repelling =
            template.anti_affinity.iter().filter(|term| snapshot.templates.matches(&term.query, pod.template));
        let mut keys: Vec<&Text> = repelling.map(|term| &term.key).collect();
        for rule in template.spread.iter().filter(|rule| rule.key != names::HOSTNAME) {
            let counts_it =
                snapshot.templates.matches(&rule.query, pod.template) && !goes_by_owner(&rule.query.selector);
            if counts_it && home.get(&rule.key).is_some_and(|own| self.full_domains(pod.template, rule).contains(&own))
            {
                keys.push(&rule.key);
            }
        }
        let elsewhere =
            |key: &Text| Some(Requirement { operator: Operator::NotIn, ..Requirement::equals(key, home.get(key)?) });
        let open: Vec<_> = keys.into_iter().filter(|key| **key != names::HOSTNAME).filter_map(elsewhere).collect();
        let has_place = || has_place(snapshot, template, &Selector(open.clone()));
        (open.is_empty() || *self.has_place.entry((pod.template, open.clone())).or_insert_with(has_place))
            .then_some(open)
    }

    fn full_domains(&mut self, id: TemplateId, rule: &'a Spread) -> &[&'a Text] {
        let (snapshot, homes) = (self.snapshot, &self.homes);
        self.full.entry((id, rule)).or_insert_with(|| {
            let domain_of = |node: NodeId| {
                let labels = &snapshot.nodes[node].labels;
                labels
                    .get(&rule.key)
                    .filter(|_| !rule.honours_affinity || admit(&snapshot.templates[id].clauses, labels))
            };
            let mut counts: BTreeMap<&Text, u32> =
                (0..snapshot.nodes.len()).filter_map(|node| Some((domain_of(node)?, 0))).collect();
            let matching = snapshot.templates.matching(&rule.query);
            for node in matching.iter().filter_map(|template| homes.get(template)).flatten() {
                domain_of(*node).into_iter().for_each(|domain| *counts.entry(domain).or_default() += 1);
            }
            let least = counts.values().copied().min().filter(|_| counts.len() >= rule.min_domains).unwrap_or(0);
            counts
                .into_iter()
                .filter(|(_, count)| count + 1 - least > rule.max_skew)
                .map(|(domain, _)| domain)
                .collect()
        })
    }
}

/// Such a selector lets go of the pod when its ReplicaSet does.
fn goes_by_owner(selector: &Selector) -> bool {
    selector
        .0
        .iter()
        .any(|rule| rule.operator == Operator::In && [names::TEMPLATE_HASH, names::CONTROLLER].contains(&&*rule.key))
}

fn has_place(snapshot: &Snapshot, template: &Template, open: &Selector) -> bool {
    let mut offerings = snapshot.market.offerings.iter();
    offerings.any(|one| open.selects(&one.labels) && template.accepts(&one.labels, snapshot.pools[one.pool].taints()))
        || snapshot.nodes.iter().any(|node| open.selects(&node.labels) && template.accepts(&node.labels, &node.taints))
}
