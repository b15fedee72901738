//! Empties a node that is being terminated, through the Eviction API.

use std::collections::BTreeSet;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde_json::json;

use super::Actor;
use super::events::Tone;
use crate::api::{Metadata, Text, names};
use crate::cluster::kube::{JSON, POD, status_of};
use crate::cluster::later;
use crate::snapshot::{Node, Phase, Pod, Role, Snapshot, age};

const CRITICAL_PRIORITY: i64 = 2_000_000_000;

impl Actor<'_> {
    /// Returns whether the pod is going. A PodDisruptionBudget may say not yet.
    pub(super) async fn evict(&self, pod: &Pod, why: &str) -> anyhow::Result<bool> {
        let Some(object) = pod
            .object
            .as_ref()
            .filter(|object| self.is_due(&format!("evict {}", object.metadata.uid), Duration::from_secs(1)))
        else {
            return Ok(false);
        };
        let metadata = &object.metadata;
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": metadata.name, "namespace": metadata.namespace},
            "deleteOptions": {"preconditions": {"uid": metadata.uid}},
        });
        let path = format!("{}/eviction", POD.path_of(metadata));
        if let Err(error) = self.hands.write(Method::POST, &path, JSON, &eviction).await {
            let status = status_of(&error);
            // A 404 or a 409 means that the pod has already gone.
            if !matches!(status, None | Some(404 | 409)) {
                self.explain_stay(pod, metadata, &error.root_cause().to_string()).await;
            }
            return if status == Some(429) { Ok(false) } else { Err(error) };
        }
        self.hands.metrics.evictions.inc();
        let message = format!("Evicted from {}, since {why}", pod.node_name);
        self.event(POD, metadata, Tone::Normal, "Evicted", &message).await;
        Ok(true)
    }

    /// Paced by the pod, since a webhook may word each refusal differently.
    async fn explain_stay(&self, pod: &Pod, metadata: &Metadata, cause: &str) {
        if self.is_due(&format!("not evicted {}", metadata.uid), Duration::from_mins(10)) {
            let message = format!("Not yet evicted from {}: {cause}", pod.node_name);
            self.event(POD, metadata, Tone::Normal, "NotEvicted", &message).await;
        }
    }

    /// Ordinary pods go first, then ordinary DaemonSet pods, then the critical ones of each. The pods whose new place is
    /// `unready` wait for it. Returns whether the node is empty.
    pub(super) async fn drain(
        &self,
        snapshot: &Snapshot,
        node: &Node,
        deadline: Option<Timestamp>,
        unready: Option<&BTreeSet<&Text>>,
    ) -> bool {
        let pods = node.pods.iter().map(|pod| &snapshot.pods[*pod]).filter(|pod| {
            // One that tolerates the taint would only come back.
            pod.role != Role::Static
                && !pod.has_overstayed(snapshot.now)
                && !snapshot.templates[pod.template].tolerates(names::DISRUPTED_TAINT)
        });
        let turn =
            |pod: &Pod| (snapshot.templates[pod.template].priority >= CRITICAL_PRIORITY, pod.role != Role::Workload);
        let Some(first) = pods.clone().map(turn).min() else { return true };
        let jobs = pods
            .filter(|pod| pod.phase == Phase::Bound)
            .filter_map(|pod| Some((pod, pod.object.as_ref()?)))
            .map(|(pod, object)| async move {
                let grace = Duration::from_secs(
                    object
                        .spec
                        .shared
                        .termination_grace_period_seconds
                        .map_or(30, |seconds| seconds.0.max(0).unsigned_abs()),
                );
                if let Some(deadline) = deadline.filter(|deadline| later(snapshot.now, grace) >= *deadline) {
                    self.event(POD, &object.metadata, Tone::Warning, "Deleted", "Deleted, since its node's time is up")
                        .await;
                    return self
                        .hands
                        .delete(POD, &object.metadata, Some(age(snapshot.now, deadline).as_secs().max(1) as i64))
                        .await;
                }
                if pod.protected {
                    self.explain_stay(pod, &object.metadata, "it is under do-not-disrupt").await;
                } else if turn(pod) == first && unready.is_none_or(|pods| !pods.contains(&pod.key)) {
                    self.evict(pod, "its node is being terminated").await?;
                }
                Ok(())
            });
        self.hands.each("drain a pod", jobs).await;
        false
    }
}
