//! Why a pod may not be evicted, or a node disturbed, of dovetail's free will.

use super::{Node, Phase, Pod, PodId, Reason, Role, Snapshot, Surge, stored};
use crate::api::{self, Unreadable, names};

const NO_CONTROLLER: &str = "has no controller to recreate it";

impl Snapshot {
    /// Why the pod may not be evicted to save money or make room, if so.
    pub fn eviction_objection(&self, pod: PodId) -> Option<String> {
        self.lasting_objection(pod).or_else(|| self.pod_budgets.exhausted(&self.pods[pod]))
    }

    /// The same, but for a PodDisruptionBudget that may allow it later.
    pub fn lasting_objection(&self, pod: PodId) -> Option<String> {
        let (pod, template) = (&self.pods[pod], self.template_of(pod));
        if !pod.has_controller {
            Some(NO_CONTROLLER.into())
        } else if let Some(annotation) = pod.protection {
            Some(format!("is marked {annotation}"))
        } else if self.pod_budgets.are_several(pod) {
            Some("is under several PodDisruptionBudgets".into())
        } else if matches!(pod.surge.as_deref(), Some(Surge::Unknown)) {
            Some(format!("asks for {}, and its Deployment or its Services cannot be read", names::SURGE))
        } else if self.is_live && self.pod_budgets.cover(pod) && template.tolerates(names::DISRUPTED_TAINT) {
            Some(format!(
                "tolerates {}, so it would end with its node, past its PodDisruptionBudget",
                names::DISRUPTED_TAINT
            ))
        } else if let Some(budget) = self.hidden(api::POD_BUDGET, |budget| budget.namespace == template.namespace) {
            Some(format!("may be under PodDisruptionBudget {}, which cannot be read", budget.name))
        } else {
            Some(format!("might not start again, as {}", self.stall_concerning(pod)?))
        }
    }

    /// Why the node may not be disturbed, if so.
    pub fn objection(&self, node: &Node) -> Option<String> {
        let spared = node.holders().filter_map(|metadata| stored::SPARED_UNTIL.read(metadata)).max();
        if self.paused {
            Some(format!("disruption is paused by {}", names::PAUSE))
        } else if let Some(why) = self.karpenters_objection(node) {
            Some(why)
        } else if node.pool.is_some_and(|pool| self.pools[pool].is_failing) {
            Some("its NodePool's launches are failing".into())
        } else if let Some(annotation) = node.protection {
            Some(format!("it is marked {annotation}"))
        } else if let Some(hidden) = self.set_aside.iter().find(|hidden| self.bears_on(hidden, node)) {
            Some(format!("{hidden} cannot be read"))
        } else {
            let spared = spared.filter(|until| *until > self.now);
            let given_up = spared.map(|until| format!("a step was rolled back, so it is left alone until {until}"));
            self.stall_on(node).or(given_up)
        }
    }

    fn karpenters_objection(&self, node: &Node) -> Option<String> {
        match node.pool.map(|pool| self.pools[pool].left_to_karpenter()) {
            _ if !self.is_beside_karpenter => None,
            None => Some("no NodePool owns it".into()),
            Some(Some(why)) => Some(format!("its NodePool is left to Karpenter, since {why}")),
            Some(None) => {
                (node.is_outdated() || node.is_disrupted_by_another()).then(|| "Karpenter is to replace it".into())
            }
        }
    }

    /// Why no room may be made on the node for a DaemonSet pod, if so.
    pub fn repair_objection(&self, node: &Node) -> Option<String> {
        if node.is_virtual() {
            return Some(
                "the node is a virtual one, which runs no DaemonSets; keep the DaemonSet off such nodes".into(),
            );
        }
        self.objection(node).or_else(|| self.disruption_halt(node, Reason::DaemonSetDoesNotFit))
    }

    /// Why the node may not be removed, if so.
    pub fn removal_objection(&self, node: &Node) -> Option<String> {
        if node.pool.is_none() {
            return Some("no NodePool owns it".into());
        }
        if self.is_live && node.claim.is_none() {
            return Some("it has no NodeClaim".into());
        }
        let of_pod = |id: &PodId| {
            let pod = &self.pods[*id];
            let why = match pod.phase {
                Phase::Bound if pod.is_movable() || pod.is_protected() => self.eviction_objection(*id),
                Phase::Bound => self.drain_objection(*id),
                Phase::Terminating if pod.surging().is_some() => Some("waits for its successor to be Ready".into()),
                Phase::Terminating if pod.is_expected(self.now) => Some("is restarting on it".into()),
                _ => pod.is_expected(self.now).then(|| "is about to be bound to it".into()),
            };
            Some(format!("pod {} {}", pod.key, why?))
        };
        self.objection(node).or_else(|| node.pods.iter().find_map(of_pod)).or_else(|| node.data_objection())
    }

    pub fn has_only_unowned_nodes(&self) -> bool {
        !self.nodes.is_empty() && self.nodes.iter().all(|node| node.pool.is_none())
    }

    /// Why the pod keeps an expired node that has no deadline, if so.
    pub fn expiry_objection(&self, id: PodId) -> Option<String> {
        match &self.pods[id] {
            pod if !pod.is_movable() => self.drain_objection(id),
            pod if !pod.has_controller => Some(NO_CONTROLLER.into()),
            pod => self.guard(pod),
        }
    }

    /// Why a drain would wait for the running pod, if so.
    fn drain_objection(&self, id: PodId) -> Option<String> {
        let pod = &self.pods[id];
        pod.is_drained(self.template_of(id)).then(|| self.guard(pod))?
    }

    fn guard(&self, pod: &Pod) -> Option<String> {
        if let Some(annotation) = pod.protection {
            Some(format!("is marked {annotation}"))
        } else if self.pod_budgets.are_several(pod) {
            Some("is under several PodDisruptionBudgets".into())
        } else {
            self.pod_budgets.exhausted(pod)
        }
    }

    /// Whether the pod runs on although its node is going, since it is protected and nothing sets the drain an end.
    pub fn outlasts_drain(&self, pod: &Pod) -> bool {
        let is_endless = |node: &Node| node.leaving.is_some_and(Reason::is_forced) && !node.has_deadline();
        pod.is_movable() && pod.is_protected() && pod.node.is_some_and(|node| is_endless(&self.nodes[node]))
    }

    /// Whether an object that cannot be read might protect the node, or need room on its replacement.
    fn bears_on(&self, hidden: &Unreadable, node: &Node) -> bool {
        let is_named_by = |label| node.labels.get(label) == Some(&hidden.name);
        match api::Resource::of_kind(&hidden.kind) {
            Some(api::NODE_POOL) => is_named_by(names::NODE_POOL),
            Some(api::NODE_CLASS) => is_named_by(names::NODE_CLASS),
            Some(api::POD | api::NODE_CLAIM) => hidden.node_name == node.name,
            Some(api::NODE) => node.claim.as_ref().is_some_and(|claim| self.hides_node_of(claim)),
            Some(api::NAMESPACE) => hidden.name == "kube-system",
            Some(api::DAEMON_SET) => {
                let role = Role::Daemon(api::key(&hidden.namespace, &hidden.name));
                node.pods.iter().any(|pod| self.pods[*pod].role == role)
            }
            _ => false,
        }
    }

    fn hidden(&self, resource: api::Resource, is_meant: impl Fn(&Unreadable) -> bool) -> Option<&Unreadable> {
        self.set_aside.iter().find(|hidden| hidden.kind == resource.kind && is_meant(hidden))
    }

    pub fn hides_pod_on(&self, node: &Node) -> bool {
        self.hidden(api::POD, |pod| pod.node_name == node.name).is_some()
    }

    pub fn hides_node_of(&self, claim: &api::NodeClaim) -> bool {
        self.set_aside.iter().any(|hidden| hidden.is_node_of(claim))
    }

    pub fn hides_claim_of(&self, node: &api::Node) -> bool {
        self.hidden(api::NODE_CLAIM, |claim| claim.provider_id == node.spec.provider_id).is_some()
    }
}
