//! Holds EC2's instances against the cluster's NodeClaims: whether it is the right cluster, and what has no partner.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, bail};

use super::{Actor, is_managed};
use crate::api::{NodeClaim, Objects, Text, names};
use crate::cluster::aws::{CLUSTER_UID_TAG, Instance, instance_id};
use crate::cluster::kube::NODE;
use crate::snapshot::{Snapshot, age};

/// In the loop, this is what counts as a run.
const COLLECTION_PERIOD: Duration = Duration::from_mins(2);

/// Returns the cluster's UID if these instances were launched for it. With the wrong kubeconfig, all would look orphaned.
pub fn check_identity(cluster: &str, objects: &Objects, instances: &[Instance]) -> anyhow::Result<Text> {
    let uid = &objects.namespaces.get("kube-system").context("the cluster has no kube-system Namespace")?.metadata.uid;
    let live: Vec<&Instance> = instances.iter().filter(|instance| !instance.is_shutting_down).collect();
    let advice = "check the kubeconfig and --cluster-name";
    if let Some(other) = live.iter().find(|instance| instance.tags.get(CLUSTER_UID_TAG).is_some_and(|tag| tag != uid)) {
        bail!(
            "instance {} of cluster {cluster} was launched for another API server than this one; {advice}. If the cluster was rebuilt, terminate its old instances",
            other.id
        );
    }
    let provider_ids = objects
        .nodes
        .values()
        .map(|node| &node.spec.provider_id)
        .chain(objects.node_claims.values().map(|claim| &claim.status.provider_id));
    let known: BTreeSet<&str> = provider_ids.filter_map(|id| instance_id(id)).collect();
    if let Some(stranger) = live.first().filter(|_| {
        !live.iter().any(|instance| instance.tags.contains_key(CLUSTER_UID_TAG) || known.contains(&*instance.id))
    }) {
        bail!(
            "none of the {} instances of cluster {cluster}, such as {}, is known to this API server; {advice}. If they are left over, terminate them",
            live.len(),
            stranger.id
        );
    }
    Ok(uid.clone())
}

impl Actor<'_> {
    /// More often while some claim is waiting on EC2.
    pub(super) async fn look_at_fleet(&self, objects: &Objects) -> anyhow::Result<()> {
        let is_waiting = objects
            .node_claims
            .values()
            .any(|claim| claim.metadata.is_deleting() || claim.status.provider_id.is_empty());
        if self.is_due("fleet", Duration::from_secs(if is_waiting { 1 } else { 30 }))
            || self.memory().cluster_uid.is_empty()
        {
            let found = async {
                let instances = self.setting.aws.instances(&self.setting.cluster_name).await?;
                anyhow::Ok((check_identity(&self.setting.cluster_name, objects, &instances)?, instances))
            };
            let (found, mut memory) = (found.await, self.memory());
            memory.cluster_uid = Text::default();
            let (uid, instances) = found?;
            memory.cluster_uid = uid;
            memory.instances = instances
                .into_iter()
                .map(|instance| (instance.id.clone(), instance))
                .collect::<BTreeMap<_, _>>()
                .into();
            memory.instances_seen = Some(jiff::Timestamp::now());
        }
        Ok(())
    }

    /// By its ID or, if the launch was never recorded, by its tag.
    pub(super) fn instance_of(&self, claim: &NodeClaim) -> Option<Instance> {
        let instances = self.memory().instances.clone();
        match instance_id(&claim.status.provider_id) {
            Some(id) => instances.get(id).cloned(),
            None => {
                // An earlier claim may have had the same name.
                let is_later = |instance: &Instance| {
                    instance
                        .launched
                        .zip(claim.metadata.creation_timestamp)
                        .is_none_or(|(launched, created)| age(launched, created) < Duration::from_secs(30))
                };
                let mut tagged = instances
                    .values()
                    .filter(|instance| instance.tags.get(names::NODE_CLAIM) == Some(&claim.metadata.name));
                tagged.find(|instance| !instance.is_shutting_down && is_later(instance)).cloned()
            }
        }
    }

    pub(super) async fn collect_orphans(&self, snapshot: &Snapshot) {
        let (instances, seen) = {
            let memory = self.memory();
            (memory.instances.clone(), memory.instances_seen.unwrap_or(snapshot.now))
        };
        if self.hands.mirror.has_blind_spots() {
            return;
        }
        if !self.setting.args.once && self.is_due("collection", COLLECTION_PERIOD) {
            self.memory().orphans_collected.clear();
        }
        let most = (instances.len().max(snapshot.nodes.iter().filter(|node| is_managed(node)).count()) / 10).max(1);
        let may_collect = |name: &Text| {
            let collected = &mut self.memory().orphans_collected;
            collected.len() < most && collected.insert(name.clone())
        };
        let is_old = |born: Option<jiff::Timestamp>| {
            born.is_some_and(|born| born <= seen && age(born, seen) >= self.setting.args.timing.orphan_grace)
        };

        let claims = || snapshot.nodes.iter().filter_map(|node| Some((node, node.claim.as_deref()?)));
        let claimed: BTreeSet<Text> = claims().filter_map(|(_, claim)| Some(self.instance_of(claim)?.id)).collect();
        let nodes: BTreeMap<&str, _> = snapshot
            .nodes
            .iter()
            .filter_map(|node| Some((instance_id(&node.object.as_ref()?.spec.provider_id)?, node)))
            .collect();
        let strays = instances.values().filter(|instance| {
            let is_spoken_for =
                claimed.contains(&instance.id) || nodes.get(&*instance.id).is_some_and(|node| node.ready);
            !instance.is_shutting_down && !is_spoken_for && is_old(instance.launched) && may_collect(&instance.id)
        });
        let jobs = strays.map(async |instance| {
            self.hands.fence.pass()?;
            self.setting.aws.terminate(&instance.id).await?;
            tracing::warn!(instance = %instance.id, "terminated an instance that has no NodeClaim");
            match nodes.get(&*instance.id).and_then(|node| node.object.as_ref()) {
                Some(node) => self.hands.let_go(NODE, &node.metadata).await,
                None => Ok(()),
            }
        });
        self.hands.each("collect an instance", jobs).await;

        let bereft = claims().filter(|(node, claim)| {
            let is_gone = self.instance_of(claim).is_none_or(|instance| instance.is_shutting_down);
            is_managed(node)
                && !node.deleting
                && !node.ready
                && is_gone
                && is_old(claim.metadata.creation_timestamp)
                && may_collect(&claim.metadata.name)
        });
        self.hands
            .each(
                "collect a NodeClaim",
                bereft.map(|(_, claim)| self.drop_claim(claim, None, "InstanceGone", "Its instance no longer exists")),
            )
            .await;
    }
}
