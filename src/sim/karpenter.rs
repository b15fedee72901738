//! A stand-in for Karpenter, with the habits that dovetail must live with. It provisions nothing of its own.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;

use super::kubelet::{condition, is_ready};
use super::{Sim, secs};
use crate::api::{self, Labels, NodeClaim, names};
use crate::control::InstanceState;

/// It looks again before it removes an empty node.
const TIME_TO_VALIDATE: Duration = secs(15);

impl Sim {
    pub(super) fn run_karpenter(&mut self) {
        let claims: Vec<Arc<NodeClaim>> = self.api.objects.node_claims.values().cloned().collect();
        for claim in claims {
            let machine =
                self.ec2.machines.iter().position(|machine| machine.provider_id() == claim.status.provider_id);
            match machine {
                _ if claim.metadata.is_deleting() => self.finalize(&claim, machine),
                None => self.launch_pinned(&claim),
                Some(index) => self.tend_claim(&claim, index),
            }
        }
    }

    fn launch_pinned(&mut self, claim: &NodeClaim) {
        let pinned = claim.spec.requirements.iter().map(|rule| (rule.key.clone(), rule.values[0].clone()));
        let (labels, name): (Labels, _) = (pinned.collect(), &claim.metadata.name);
        if self.faults.sold_out.contains(&labels[names::INSTANCE_TYPE]) {
            self.note(format_args!("Karpenter finds no capacity for {name}"));
            return self.api.delete(api::NODE_CLAIM, name, self.now);
        }
        let tags = [(names::NODE_CLAIM.into(), name.clone())].into();
        let index = self.start_machine(&labels[names::INSTANCE_TYPE], &labels[names::ZONE], tags);
        let kubelet = json!({"config": {"maxPods": 29, "registerWithTaints": []}, "flags": [""]});
        let machine = &mut self.ec2.machines[index];
        machine.user_data = format!("apiVersion: node.eks.aws/v1alpha1\nspec: {}", json!({"kubelet": kubelet}));
        machine.claim = Some(claim.metadata.uid.clone());
        let status =
            json!({"providerID": machine.provider_id(), "conditions": [condition("Launched", "True", "", self.now)]});
        let metadata = json!({"labels": labels, "finalizers": [names::FINALIZER]});
        self.api.patch(api::NODE_CLAIM, name, &json!({"metadata": metadata, "status": status}));
    }

    fn tend_claim(&mut self, claim: &NodeClaim, machine: usize) {
        let name = self.ec2.machines[machine].node_name();
        let Some(node) = self.api.objects.nodes.get(&name).cloned() else { return };
        let is_guarded =
            [&claim.metadata, &node.metadata].iter().any(|one| one.annotation(names::DO_NOT_DISRUPT).is_some());
        if node.metadata.label(names::REGISTERED).is_none() {
            let mut labels = Labels::clone(&claim.metadata.labels);
            labels.insert(names::REGISTERED.into(), "true".into());
            let metadata = json!({"labels": labels, "annotations": claim.metadata.annotations});
            self.api.patch(api::NODE, &name, &json!({"metadata": metadata}));
        } else if !claim.is("Initialized") && is_ready(&node.status.conditions) {
            let conditions =
                ["Launched", "Registered", "Initialized", "Ready"].map(|kind| condition(kind, "True", kind, self.now));
            self.api.patch(api::NODE, &name, &json!({"metadata": {"labels": {names::INITIALIZED: "true"}}}));
            self.api.patch(
                api::NODE_CLAIM,
                &claim.metadata.name,
                &json!({"status": {"nodeName": name, "conditions": conditions}}),
            );
        } else if node.has_taint(names::DISRUPTED_TAINT) {
            self.api.edit_node(&name, |node| node.spec.taints = node.taints_without(names::DISRUPTED_TAINT));
        } else if !is_guarded
            && self.workload_pods_on(&name) == 0
            && claim.since("Initialized").is_some_and(|since| self.has_lasted(since, TIME_TO_VALIDATE))
        {
            self.note(format_args!("Karpenter removes the empty {name}"));
            self.api.delete(api::NODE_CLAIM, &claim.metadata.name, self.now);
        }
    }

    fn workload_pods_on(&self, node: &str) -> usize {
        let there = self.api.objects.pods.values().filter(|pod| pod.spec.node_name == node);
        there.filter(|pod| self.app_of(pod).is_some_and(|app| !app.is_daemon())).count()
    }

    fn finalize(&mut self, claim: &NodeClaim, machine: Option<usize>) {
        if let Some(index) = machine {
            let name = self.ec2.machines[index].node_name();
            if self.workload_pods_on(&name) > 0 {
                self.fail(format_args!("the claim of {name} was deleted before its pods had moved"));
            }
            self.ec2.machines[index].instance.state = InstanceState::Terminated;
            self.api.remove(api::NODE, &name);
        }
        self.api.remove(api::NODE_CLAIM, &claim.metadata.name);
    }
}
