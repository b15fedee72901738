//! Pods that stand in for each other, and where they lie.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Labelled, Node, Phase, Pod, PodId, PodTerm, Preference, Snapshot, admit};
use crate::api::{self, Metadata, Taint, Text, names};

pub type WorkloadId = usize;

/// The kinds whose pods kube-scheduler spreads unasked.
pub(super) const REPLICATED: [&str; 4] = ["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet"];

#[derive(Clone, Debug)]
pub struct Workload {
    /// Its pods' controller, as `namespace/name`.
    pub key: Text,
    /// Its pods that are not ending.
    pub replicas: u32,
}

/// What may be lost at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailureDomain {
    Node,
    Zone,
}

impl FailureDomain {
    pub fn key(self) -> &'static str {
        match self {
            Self::Node => names::HOSTNAME,
            Self::Zone => names::ZONE,
        }
    }
}

impl std::fmt::Display for FailureDomain {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(if *self == Self::Node { "node" } else { "zone" })
    }
}

impl Workload {
    pub fn half(&self) -> u32 {
        self.replicas.div_ceil(2)
    }
}

/// Numbers the workloads as their pods are read.
#[derive(Default)]
pub struct Workloads<'a> {
    ids: FxHashMap<(&'a Text, &'a str, &'a Text), WorkloadId>,
    found: Vec<Workload>,
}

impl<'a> Workloads<'a> {
    pub fn id(&mut self, namespace: &'a Text, kind: &'a str, name: &'a Text) -> Option<WorkloadId> {
        REPLICATED.contains(&kind).then(|| {
            *self.ids.entry((namespace, kind, name)).or_insert_with(|| {
                self.found.push(Workload { key: api::key(namespace, name), replicas: 0 });
                self.found.len() - 1
            })
        })
    }

    pub fn of_pod(&mut self, pod: &'a Metadata) -> Option<WorkloadId> {
        pod.owner().filter(|_| !pod.is_deleting()).and_then(|owner| self.id(&pod.namespace, &owner.kind, &owner.name))
    }

    pub fn counted(mut self, pods: &[Pod]) -> Vec<Workload> {
        pods.iter().filter_map(|pod| pod.replica_of).for_each(|id| self.found[id].replicas += 1);
        self.found
    }
}

impl Snapshot {
    /// Its workload, if that has other replicas.
    pub fn peers_of(&self, pod: PodId) -> Option<WorkloadId> {
        self.pods[pod].replica_of.filter(|id| self.workloads[*id].replicas > 1)
    }

    /// Whether it says itself how its replicas are to lie.
    pub fn has_own_spread(&self, pod: PodId) -> bool {
        let (id, template) = (self.pods[pod].template, self.template_of(pod));
        let is_of_peers = |term: &PodTerm| self.templates.matches(&term.query, id);
        let wishes = template.preferences.iter().any(|wish| match wish {
            Preference::Near(term) | Preference::Apart(term) => is_of_peers(term),
            Preference::Spread(_) => true,
            Preference::Node(_) | Preference::Untainted => false,
        });
        wishes
            || !template.spread.is_empty()
            || template.affinity.iter().chain(&template.anti_affinity).any(is_of_peers)
    }

    /// Whether its selectors, tolerations, volumes or affinity for its peers leave it no choice of such a domain.
    pub fn is_tied(&self, pod: PodId, domain: FailureDomain) -> bool {
        let (own, template) = (&self.pods[pod], self.template_of(pod));
        let binds = |term: &PodTerm| term.key == names::HOSTNAME || term.key == domain.key();
        if template.affinity.iter().any(|term| binds(term) && self.templates.matches(&term.query, own.template)) {
            return true;
        }
        let suits = |labels: &dyn Labelled, taints: &[Taint]| {
            own.volumes_when_placed().all(|(_, needs)| admit(&needs.clauses, labels))
                && template.accepts(labels, taints)
        };
        let old = self.nodes.iter().map(|node| (&node.labels as &dyn Labelled, &node.taints[..], false));
        let new =
            self.market.offerings.iter().map(|one| (&one.labels as &dyn Labelled, self.pools[one.pool].taints(), true));
        let mut first = None;
        !new.chain(old).any(|(labels, taints, is_new)| {
            let other = labels.label(domain.key()).filter(|value| first != Some(*value) && suits(labels, taints));
            other.is_some_and(|value| (is_new && domain == FailureDomain::Node) || first.replace(value).is_some())
        })
    }

    /// By workload and domain: the running replicas on these nodes.
    pub fn replicas_by_domain<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a Node>,
        domain: FailureDomain,
    ) -> BTreeMap<(WorkloadId, &'a Text), u32> {
        let mut counts = BTreeMap::new();
        for node in nodes {
            let Some(value) = node.labels.get(domain.key()) else { continue };
            let running = node.pods.iter().filter(|pod| self.pods[**pod].phase == Phase::Bound);
            running.filter_map(|pod| self.peers_of(*pod)).for_each(|id| *counts.entry((id, value)).or_default() += 1);
        }
        counts
    }

    /// Its replicas that could go elsewhere, of the workloads that have over half in its domain by those `counts`.
    pub fn surplus_on<'a>(
        &self,
        node: &'a Node,
        domain: FailureDomain,
        counts: &BTreeMap<(WorkloadId, &'a Text), u32>,
    ) -> usize {
        let is_over = |id: WorkloadId| {
            let held = node.labels.get(domain.key()).and_then(|value| counts.get(&(id, value)));
            held.is_some_and(|held| *held > self.workloads[id].half())
        };
        let movable = node.pods.iter().filter(|pod| self.pods[**pod].is_movable());
        movable.filter(|pod| self.peers_of(**pod).is_some_and(is_over) && !self.is_tied(**pod, domain)).count()
    }
}
