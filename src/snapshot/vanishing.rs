//! Spread domains that end with the nodes that are leaving.
//!
//! kube-scheduler counts such a domain for as long as its Node exists. Once its pods have been evicted it counts as
//! empty, and no successor may join a fuller one. So they cannot be waited for until the node has gone.

use std::collections::{BTreeMap, BTreeSet};

use super::{Labelled, Node, NodeId, Phase, Pod, Role, Snapshot, Spread, Template, TemplateId, admit};
use crate::api::{Text, names};

/// By template: the topology keys and values that vanish.
#[derive(Clone, Debug, Default)]
pub struct Vanishing(BTreeMap<TemplateId, Vec<(Text, Text)>>);

impl Vanishing {
    pub fn new(snapshot: &Snapshot, is_leaving: impl Fn(NodeId) -> bool) -> Self {
        let leaving: BTreeSet<NodeId> = (0..snapshot.nodes.len()).filter(|id| is_leaving(*id)).collect();
        let needs_place =
            |pod: &&Pod| pod.phase == Phase::Pending || pod.node.is_some_and(|node| leaving.contains(&node));
        let concerned =
            snapshot.pods.iter().filter(|pod| !leaving.is_empty() && pod.role == Role::Workload).filter(needs_place);
        let templates: BTreeSet<TemplateId> = concerned.map(|pod| pod.template).collect();
        let of_template = |id: TemplateId| {
            let template = &snapshot.templates[id];
            let ending = template.spread.iter().flat_map(|rule| {
                blocking_domains(snapshot, template, rule, &leaving)
                    .into_iter()
                    .map(|domain| (rule.key.clone(), domain.clone()))
            });
            (id, ending.collect::<Vec<_>>())
        };
        Self(templates.into_iter().map(of_template).filter(|(_, domains)| !domains.is_empty()).collect())
    }

    /// Whether kube-scheduler may be keeping the pod waiting for some node to go.
    pub fn holds_back(&self, pod: &Pod) -> bool {
        pod.phase == Phase::Pending && self.0.contains_key(&pod.template)
    }

    /// Whether a domain of the pod's spread ends with this node.
    pub fn ends_with(&self, pod: &Pod, node: &Node) -> bool {
        self.0.get(&pod.template).into_iter().flatten().any(|(key, domain)| node.labels.get(key) == Some(domain))
    }

    /// Whether the running pod's successor will have to wait for the pod's own node to go.
    pub fn goes_last(&self, snapshot: &Snapshot, pod: &Pod) -> bool {
        pod.is_movable() && pod.node.is_some_and(|node| self.ends_with(pod, &snapshot.nodes[node]))
    }
}

/// The domains that only leaving nodes have, if the others cannot take all of the rule's pods beside an empty one.
fn blocking_domains<'a>(
    snapshot: &'a Snapshot,
    template: &Template,
    rule: &Spread,
    leaving: &BTreeSet<NodeId>,
) -> BTreeSet<&'a Text> {
    let overlooks_leaving = rule.honours_taints && !template.tolerates(names::DISRUPTED_TAINT);
    if overlooks_leaving || rule.key == names::HOSTNAME {
        return BTreeSet::new();
    }
    let (mut ending, mut lasting) = (BTreeSet::new(), BTreeSet::new());
    for (id, node) in snapshot.nodes.iter().enumerate() {
        let is_eligible = !rule.honours_affinity || admit(&template.clauses, &node.labels);
        let domains = if leaving.contains(&id) { &mut ending } else { &mut lasting };
        domains.extend(node.labels.get(&rule.key).filter(|_| is_eligible));
    }
    for offering in &snapshot.market.offerings {
        if let Some(domain) = offering.labels.label(&rule.key).filter(|domain| !lasting.contains(domain))
            && template.requests.fits_in(&offering.fitting.room)
            && template.accepts(&offering.labels, snapshot.pools[offering.pool].taints())
        {
            lasting.insert(domain);
        }
    }
    let vanishing = &ending - &lasting;
    if vanishing.is_empty() {
        return vanishing;
    }
    let peers = snapshot.templates.matching(&rule.query);
    let counted = snapshot.pods.iter().filter(|pod| pod.phase != Phase::Terminating && peers.contains(&pod.template));
    if counted.count() > rule.max_skew as usize * lasting.len() { vanishing } else { BTreeSet::new() }
}
