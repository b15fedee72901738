//! A deleted NodeClaim's end: drain, wait for volumes, terminate the instance, and only then let the objects go.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::storage::v1::VolumeAttachment;
use kube::api::{Api, ListParams};
use serde_json::json;
use tokio::sync::OnceCell;

use super::hands::with_conditions;
use super::launch::ORDER;
use super::steps::{awaiting_capacity, is_tainted};
use super::{Actor, is_managed};
use crate::api::{self, NodeClaim, Text, names};
use crate::cluster::aws::instance_id;
use crate::cluster::kube::{NODE, NODE_CLAIM, POD};
use crate::cluster::later;
use crate::plan::Plan;
use crate::snapshot::{Node, Phase, Reason, Role, Snapshot, age};

/// On a NodeClaim: when its pods must be gone.
pub const DEADLINE: &str = "karpenter.sh/nodeclaim-termination-timestamp";
/// How long the pods of a node that someone deleted wait for their new nodes, and how long volumes are given to detach.
const PATIENCE: Duration = Duration::from_mins(10);
/// How long DescribeInstances may lag behind a launch.
const LAG: Duration = Duration::from_mins(5);

/// Listed at most once in a pass, and only if a drained node needs it.
type Attachments = OnceCell<Vec<VolumeAttachment>>;

impl Actor<'_> {
    pub(super) async fn terminate(&self, snapshot: &Snapshot, plan: &Plan) {
        let (unready, attachments) = (awaiting_capacity(snapshot, plan), Attachments::new());
        let deleted = snapshot
            .nodes
            .iter()
            .filter(|node| is_managed(node))
            .filter_map(|node| Some((node, node.claim.as_deref().filter(|claim| claim.metadata.is_deleting())?)));
        self.hands
            .each(
                "terminate a node",
                deleted.map(|(node, claim)| self.wind_down(snapshot, node, claim, &unready, &attachments)),
            )
            .await;

        let unclaimed = snapshot.nodes.iter().filter(|node| {
            node.claim.is_none() && node.labels.contains_key(names::NODE_CLASS) && !self.hands.mirror.has_blind_spots()
        });
        let stuck = unclaimed.filter_map(|node| node.object.as_deref()).filter(|node| node.metadata.is_deleting());
        self.hands.each("let a Node go", stuck.map(|node| self.hands.let_go(NODE, &node.metadata))).await;
    }

    async fn wind_down(
        &self,
        snapshot: &Snapshot,
        node: &Node,
        claim: &NodeClaim,
        unready: &BTreeSet<&Text>,
        attachments: &Attachments,
    ) -> anyhow::Result<()> {
        let instance = self.instance_of(claim);
        let is_running = instance.as_ref().is_some_and(|instance| !instance.is_shutting_down);
        let is_terminating = claim.is("InstanceTerminating");
        if !is_terminating
            && node.object.is_some()
            && (is_running || node.ready)
            && !self.is_vacated(snapshot, node, claim, unready, attachments).await?
        {
            return Ok(());
        }
        let lived = claim.metadata.creation_timestamp.map_or(Duration::MAX, |created| age(created, snapshot.now));
        let may_be_unseen =
            instance.is_none() && !is_terminating && lived < LAG && claim.metadata.annotation(ORDER).is_some();
        let id = instance.as_ref().map(|instance| instance.id.as_str()).or(instance_id(&claim.status.provider_id));
        match id {
            Some(id) if is_running || may_be_unseen => {
                if self.is_due(&format!("terminate {id}"), Duration::from_secs(3)) {
                    self.hands.fence.pass()?;
                    // An instance whose Node has joined is known to EC2, so not finding it means that it is gone.
                    if self.setting.aws.terminate(id).await? || node.object.is_some() {
                        tracing::info!(claim = %claim.metadata.name, instance = id, "terminating");
                        self.reach(claim, "InstanceTerminating").await?;
                    }
                }
                Ok(())
            }
            // The launch may have gone through although its reply was lost.
            None if may_be_unseen => Ok(()),
            _ if instance.is_some() => Ok(()),
            _ => {
                if let Some(object) = &node.object {
                    self.hands.let_go(NODE, &object.metadata).await?;
                }
                // A DaemonSet's controller leaves a pod Pending for a Node that has gone, until something else changes.
                let unbound =
                    snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending && pod.role != Role::Workload);
                for pod in unbound
                    .filter(|pod| claim.status.node_name.non_empty() == Some(&pod.node_name))
                    .filter_map(|pod| pod.object.as_ref())
                {
                    self.hands.delete(POD, &pod.metadata, None).await?;
                }
                self.hands.let_go(NODE_CLAIM, &claim.metadata).await
            }
        }
    }

    async fn is_vacated(
        &self,
        snapshot: &Snapshot,
        node: &Node,
        claim: &NodeClaim,
        unready: &BTreeSet<&Text>,
        attachments: &Attachments,
    ) -> anyhow::Result<bool> {
        // Such a node's deletion may have been put off, which must not prolong its life.
        let is_unhurried = node.leaving.is_some_and(Reason::awaits_capacity);
        let begun = claim.metadata.annotation(names::REMOVAL_SINCE).and_then(|time| time.parse().ok());
        let deleted = begun.filter(|_| is_unhurried).or(claim.metadata.deletion_timestamp).unwrap_or(snapshot.now);
        let grace = claim.spec.termination_grace_period.as_ref().and_then(api::Period::length);
        let if_unhealthy =
            (node.leaving == Some(Reason::Unhealthy)).then_some(if node.ready { PATIENCE } else { Duration::ZERO });
        let noted = claim.metadata.annotation(DEADLINE).and_then(|time| time.parse::<Timestamp>().ok());
        let deadline = grace.into_iter().chain(if_unhealthy).map(|length| later(deleted, length)).chain(noted).min();
        if deadline.is_some_and(|deadline| snapshot.now >= deadline) {
            return Ok(true);
        }
        if !node.object.as_deref().is_some_and(is_tainted) {
            return Ok(false);
        }
        // Capacity comes first only while there is time for it.
        let has_time = (is_unhurried || age(deleted, snapshot.now) < PATIENCE)
            && deadline.is_none_or(|deadline| age(snapshot.now, deadline) > Duration::from_mins(3));
        if !self.drain(snapshot, node, deadline, Some(unready).filter(|_| has_time)).await {
            return Ok(false);
        }
        let drained = api::condition(&claim.status.conditions, "Drained")
            .filter(|_| claim.is("Drained"))
            .and_then(|drained| drained.last_transition_time);
        let all = attachments.get_or_try_init(async || {
            let kube = &self.hands.kube;
            kube.call(Api::<VolumeAttachment>::all(kube.client.clone()).list(&ListParams::default()))
                .await
                .map(|list| list.items)
        });
        // Pods that are never evicted keep their volumes to the end.
        let kept =
            node.pods.iter().flat_map(|pod| &snapshot.pods[*pod].volumes).filter(|volume| volume.needs.bound).count();
        let attached = all.await?.iter().filter(|attachment| node.name == *attachment.spec.node_name).count();
        if attached <= kept || drained.is_some_and(|drained| age(drained, snapshot.now) > PATIENCE) {
            return Ok(true);
        }
        self.reach(claim, "Drained").await.map(|()| false)
    }

    async fn reach(&self, claim: &NodeClaim, stage: &str) -> anyhow::Result<()> {
        if let Some(conditions) = with_conditions(&claim.status.conditions, &[(stage, true, "")]) {
            self.hands.patch_status(NODE_CLAIM, &claim.metadata, json!({"conditions": conditions})).await?;
        }
        Ok(())
    }
}
