//! Empties a node that is being terminated, through the Eviction API.

use std::collections::BTreeMap;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde_json::json;

use super::Actor;
use super::events::Tone;
use crate::api::{Taint, Text, names};
use crate::cluster::kube::{JSON, POD, status_of};
use crate::cluster::later;
use crate::snapshot::{Node, Phase, Pod, Role, Snapshot, age};

/// A pod that is this long past its own end is not waited for: its kubelet is gone.
const OVERSTAY: Duration = Duration::from_mins(1);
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
        match self.hands.write(Method::POST, &format!("{}/eviction", POD.path_of(metadata)), JSON, &eviction).await {
            Err(error) if status_of(&error) == Some(429) => Ok(false),
            reply => {
                reply?;
                self.hands.metrics.evictions.inc();
                self.event(
                    POD,
                    metadata,
                    Tone::Normal,
                    "Evicted",
                    &format!("Evicted from {}, since {why}", pod.node_name),
                )
                .await;
                Ok(true)
            }
        }
    }

    /// Ordinary pods go first, then ordinary DaemonSet pods, then the critical ones of each. A pod whose new place is
    /// not `ready` waits for it. Returns whether the node is empty.
    pub(super) async fn drain(
        &self,
        snapshot: &Snapshot,
        node: &Node,
        deadline: Option<Timestamp>,
        ready: Option<&BTreeMap<&Text, bool>>,
    ) -> bool {
        let taint = Taint::new(names::DISRUPTED_TAINT, "NoSchedule");
        let pods = node.pods.iter().map(|pod| &snapshot.pods[*pod]).filter(|pod| {
            let has_overstayed = pod
                .object
                .as_ref()
                .and_then(|object| object.metadata.deletion_timestamp)
                .is_some_and(|end| age(end, snapshot.now) > OVERSTAY);
            // One that tolerates the taint would only come back.
            pod.role != Role::Static
                && !has_overstayed
                && !taint.is_tolerated(&snapshot.templates[pod.template].tolerations)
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
                if turn(pod) == first && !pod.protected && ready.and_then(|ready| ready.get(&pod.key)) != Some(&false) {
                    self.evict(pod, "its node is being terminated").await?;
                }
                Ok(())
            });
        self.hands.each("drain a pod", jobs).await;
        false
    }
}
