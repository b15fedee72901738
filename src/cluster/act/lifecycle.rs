//! A NodeClaim's life up to Initialized, and the adoption of those that Karpenter left.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::events::Tone;
use super::hands::with_conditions;
use super::launch::{ORDER, owner};
use super::{Actor, is_managed, stamp};
use crate::api::{self, Labels, NodeClaim, Text, names};
use crate::cluster::aws::{CLUSTER_UID_TAG, LaunchOrder, instance_id};
use crate::cluster::kube::{NODE, NODE_CLAIM};
use crate::snapshot::{Node, Phase, Snapshot, age, digest};

const LAUNCH_TIMEOUT: Duration = Duration::from_mins(5);
/// The first wait of a pool whose node never joined.
const FIRST_STALL: Duration = Duration::from_mins(2);
/// On a NodeClaim: a hash of the pods that were last seen on its node.
const POD_SET: &str = "dovetail/pod-set";

impl Actor<'_> {
    /// Returns whether a claim was dropped, so that its pods need another.
    pub(super) async fn tend_claims(&self, snapshot: &Snapshot) -> bool {
        let claims = snapshot
            .nodes
            .iter()
            .filter(|node| is_managed(node))
            .filter_map(|node| Some((node, node.claim.as_deref()?)));
        let jobs = claims.map(|(node, claim)| self.tend(snapshot, node, claim));
        self.hands.each("look after a NodeClaim", jobs).await.contains(&true)
    }

    async fn tend(&self, snapshot: &Snapshot, node: &Node, claim: &NodeClaim) -> anyhow::Result<bool> {
        if claim.metadata.is_deleting() {
            return Ok(false);
        }
        if node.deleting {
            return self.hands.delete(NODE_CLAIM, &claim.metadata, None).await.map(|()| false);
        }
        if claim.status.provider_id.is_empty() {
            return self.finish_launch(snapshot, claim).await;
        }
        self.adopt(snapshot, node, claim).await?;
        let Some(object) = &node.object else { return self.await_node(snapshot, claim).await };
        let mut metadata = object.metadata.clone();
        if metadata.label(names::REGISTERED).is_none() {
            metadata = self.register(claim, object).await?;
        } else if metadata.label(names::INITIALIZED).is_none() && has_started(claim, object) {
            metadata = self
                .hands
                .patch(NODE, &metadata, json!({"metadata": {"labels": {names::INITIALIZED: "true"}}}))
                .await?;
        }
        let is_initialized = metadata.label(names::INITIALIZED).is_some();
        if !is_initialized && self.is_stillborn(snapshot, node, claim) {
            let why = "Its Node joined, but has not become Ready, shed its startup taints or gained its resources";
            return self.drop_claim(claim, Some(FIRST_STALL), "InitializationTimedOut", why).await;
        }
        let waiting =
            if is_initialized { "" } else { "its Node is not Ready, or has startup taints or resources outstanding" };
        let wanted = [
            ("Launched", true, ""),
            ("Registered", true, ""),
            ("Initialized", is_initialized, waiting),
            ("Ready", is_initialized, waiting),
        ];
        if let Some(conditions) = with_conditions(&claim.status.conditions, &wanted) {
            self.hands
                .patch_status(NODE_CLAIM, &claim.metadata, json!({"nodeName": node.name, "conditions": conditions}))
                .await?;
            if is_initialized && !claim.is("Initialized") {
                self.memory().state.clear_stall(claim.metadata.label(names::NODE_POOL).unwrap_or_default());
            }
        }
        self.name_instance(node, claim).await?;
        self.note_pod_events(snapshot, node, claim).await.map(|()| false)
    }

    /// One that runs pods in spite of what it lacks is left to them.
    fn is_stillborn(&self, snapshot: &Snapshot, node: &Node, claim: &NodeClaim) -> bool {
        let registered = api::condition(&claim.status.conditions, "Registered").filter(|_| claim.is("Registered"));
        let waited =
            registered.and_then(|registered| registered.last_transition_time).map(|time| age(time, snapshot.now));
        waited.is_some_and(|waited| waited >= self.setting.args.timing.registration_timeout)
            && !claim.is("Initialized")
            && !node.pods.iter().any(|pod| snapshot.pods[*pod].is_movable())
            && !self.hands.mirror.has_blind_spots()
    }

    /// For a claim whose launch was cut short: find its instance by tag, or send the same request again.
    async fn finish_launch(&self, snapshot: &Snapshot, claim: &NodeClaim) -> anyhow::Result<bool> {
        let order = claim.metadata.annotation(ORDER).and_then(|order| serde_json::from_str::<LaunchOrder>(order).ok());
        let waited = claim.metadata.creation_timestamp.map_or(Duration::ZERO, |created| age(created, snapshot.now));
        match (order, self.instance_of(claim)) {
            (Some(order), Some(instance)) => {
                self.note_launch(snapshot, claim, &instance.id, &instance.instance_type, &order).await.map(|()| false)
            }
            (Some(order), None) if waited < LAUNCH_TIMEOUT => {
                let is_due =
                    self.is_due(&format!("launch {}", claim.metadata.uid), (waited / 4).max(Duration::from_secs(1)));
                if is_due { self.send(snapshot, claim, &order).await } else { Ok(false) }
            }
            (order, _) => {
                let why = if order.is_some() {
                    "It was not launched within 5 minutes"
                } else {
                    "dovetail launches only the NodeClaims that it made"
                };
                self.drop_claim(claim, order.map(|_| FIRST_STALL), "LaunchFailed", why).await
            }
        }
    }

    async fn await_node(&self, snapshot: &Snapshot, claim: &NodeClaim) -> anyhow::Result<bool> {
        if claim.is("Registered") {
            // The mirror may know of the claim before it knows of the Node.
            return match self.hands.kube.get(&format!("{}/{}", NODE.path(""), claim.status.node_name)).await {
                Err(error) if crate::cluster::kube::status_of(&error) == Some(404) => {
                    self.drop_claim(claim, None, "NodeGone", "Its Node no longer exists").await
                }
                found => found.map(|_| false),
            };
        }
        let launched =
            api::condition(&claim.status.conditions, "Launched").and_then(|launched| launched.last_transition_time);
        let timeout = self.setting.args.timing.registration_timeout;
        if launched.or(claim.metadata.creation_timestamp).is_none_or(|launched| age(launched, snapshot.now) < timeout)
            || self.hands.mirror.has_blind_spots()
        {
            return Ok(false);
        }
        let why = format!(
            "No Node joined within {}; check the role's access entry, the security groups and the user data",
            humantime::format_duration(timeout)
        );
        self.drop_claim(claim, Some(FIRST_STALL), "RegistrationTimedOut", &why).await
    }

    pub(super) async fn drop_claim(
        &self,
        claim: &NodeClaim,
        stall: Option<Duration>,
        reason: &str,
        why: &str,
    ) -> anyhow::Result<bool> {
        if let Some((first, pool)) = stall.zip(claim.metadata.label(names::NODE_POOL)) {
            self.memory().state.stall(pool, first, why, Timestamp::now());
            self.save_state().await;
        }
        self.event(NODE_CLAIM, &claim.metadata, Tone::Warning, reason, why).await;
        self.hands.delete(NODE_CLAIM, &claim.metadata, None).await.map(|()| true)
    }

    /// Takes the pool and the class as they are now for what the node was made from, so that it does not look drifted.
    async fn adopt(&self, snapshot: &Snapshot, node: &Node, claim: &NodeClaim) -> anyhow::Result<()> {
        let pool = node.pool.map(|pool| &snapshot.pools[pool]).filter(|pool| pool.unusable.is_none());
        let Some(pool) = pool.filter(|_| claim.metadata.annotation(names::POOL_HASH).is_none()) else { return Ok(()) };
        let baseline: Vec<_> = pool.baseline().into_iter().map(|(key, value)| (key, Some(value.to_string()))).collect();
        self.hands.annotate(NODE_CLAIM, &claim.metadata, &baseline).await?;
        tracing::info!(claim = %claim.metadata.name, "adopted");
        Ok(())
    }

    /// One patch takes the boot taint off and cordons the node, so that nothing lands ahead of its DaemonSets.
    async fn register(&self, claim: &NodeClaim, node: &api::Node) -> anyhow::Result<api::Metadata> {
        let mut labels = Labels::clone(&claim.metadata.labels);
        labels.insert(names::REGISTERED.into(), "true".into());
        let mut taints: Vec<_> =
            node.spec.taints.iter().filter(|taint| taint.key != names::UNREGISTERED_TAINT).cloned().collect();
        // User data that dovetail wrote has set them already, and an agent may have lifted a startup taint since.
        if node.metadata.label("karpenter.sh/do-not-sync-taints") != Some("true") {
            let declared = claim.spec.taints.iter().chain(&claim.spec.startup_taints);
            taints.extend(
                declared
                    .filter(|taint| {
                        !node.spec.taints.iter().any(|set| set.key == taint.key && set.effect == taint.effect)
                    })
                    .cloned(),
            );
        }
        let whole = self.hands.kube.get_json(&NODE_CLAIM.path_of(&claim.metadata)).await?;
        let all = whole["metadata"]["annotations"].as_object().into_iter().flatten();
        let mut annotations: BTreeMap<_, _> = all
            .filter(|(key, _)| !key.starts_with("dovetail/"))
            .map(|(key, value)| (key.as_str(), value.clone()))
            .collect();
        annotations
            .extend((!node.spec.unschedulable.0).then(|| (names::CORDONED_SINCE, stamp(Timestamp::now()).into())));
        let finalizers: Vec<Text> = node
            .metadata
            .finalizers
            .iter()
            .filter(|name| **name != names::FINALIZER)
            .cloned()
            .chain([names::FINALIZER.into()])
            .collect();
        let others = node
            .metadata
            .owner_references
            .iter()
            .filter(|other| other.uid != claim.metadata.uid)
            .map(|other| json!(other));
        let owners: Vec<_> = others.chain([owner(NODE_CLAIM, &claim.metadata)]).collect();
        let patch = json!({
            "metadata": {"labels": labels, "annotations": annotations, "finalizers": finalizers, "ownerReferences": owners},
            "spec": {"taints": taints, "unschedulable": true},
        });
        self.hands.patch_exactly(NODE, &node.metadata, patch).await
    }

    /// Gives the instance the tags that it lacks: its Node's name and, once adopted, the cluster's identity.
    async fn name_instance(&self, node: &Node, claim: &NodeClaim) -> anyhow::Result<()> {
        let Some(instance) =
            self.instance_of(claim).filter(|instance| instance_id(&claim.status.provider_id) == Some(&instance.id))
        else {
            return Ok(());
        };
        let wanted = [
            ("Name", node.name.clone()),
            (names::NODE_CLAIM, claim.metadata.name.clone()),
            (CLUSTER_UID_TAG, self.memory().cluster_uid.clone()),
        ];
        let missing: Labels = wanted
            .into_iter()
            .filter(|(key, _)| !instance.tags.contains_key(*key))
            .map(|(key, value)| (key.into(), value))
            .collect();
        if !missing.is_empty() && self.is_due(&format!("tag {}", instance.id), Duration::from_mins(2)) {
            self.hands.fence.pass()?;
            self.setting.aws.tag(&instance.id, &missing).await?;
        }
        Ok(())
    }

    /// `consolidateAfter` counts from the last pod that came or went, which only a record can tell after a restart.
    async fn note_pod_events(&self, snapshot: &Snapshot, node: &Node, claim: &NodeClaim) -> anyhow::Result<()> {
        let quiet =
            node.pool.and_then(|pool| snapshot.pools[pool].object.spec.disruption.consolidate_after.as_ref()?.length());
        if quiet.is_none_or(|quiet| quiet.is_zero()) || node.booting {
            return Ok(());
        }
        let running = node
            .pods
            .iter()
            .map(|pod| &snapshot.pods[*pod])
            .filter(|pod| pod.phase == Phase::Bound && pod.is_movable());
        let hash = digest(&running.map(|pod| &pod.key).collect::<Vec<_>>());
        if claim.metadata.annotation(POD_SET) != Some(&hash) {
            self.hands
                .patch_status(NODE_CLAIM, &claim.metadata, json!({"lastPodEventTime": stamp(snapshot.now)}))
                .await?;
            self.hands.annotate(NODE_CLAIM, &claim.metadata, &[(POD_SET, Some(hash.to_string()))]).await?;
        }
        Ok(())
    }
}

fn has_started(claim: &NodeClaim, node: &api::Node) -> bool {
    let is_startup = |taint: &api::Taint| {
        claim.spec.startup_taints.iter().any(|declared| declared.key == taint.key && declared.effect == taint.effect)
    };
    let mut requested =
        claim.spec.resources.requests.iter().filter(|(name, amount)| amount.units() > 0 && name.contains('/'));
    api::holds(&node.status.conditions, "Ready") == Some(true)
        && !node.spec.taints.iter().any(|taint| is_startup(taint) || names::is_transient_taint(&taint.key))
        && requested.all(|(name, _)| node.status.allocatable.get(name).is_some_and(|amount| amount.units() > 0))
}
