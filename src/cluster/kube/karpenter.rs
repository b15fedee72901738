//! Signs that Karpenter is running: its Lease under any name, or its pod where it has no leader election.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{Api, ListParams};

use super::Kube;

/// In its Lease's name, or in that of the pod that holds it.
const NAME: &str = "karpenter";
const POD_LABEL: &str = "app.kubernetes.io/name=karpenter";

#[derive(Debug, thiserror::Error)]
#[error(
    "Karpenter {0}, and two provisioners would undo each other's work; scale Karpenter to zero first, or use --scope \
     consolidate or observe"
)]
pub struct BesideKarpenter(String);

impl BesideKarpenter {
    pub(super) fn holding(lease: &Lease) -> Self {
        let [namespace, name] =
            [&lease.metadata.namespace, &lease.metadata.name].map(|part| part.as_deref().unwrap_or_default());
        Self(format!("holds the Lease {namespace}/{name}"))
    }
}

/// Held or not.
pub(super) async fn leases(kube: &Kube) -> anyhow::Result<Vec<Lease>> {
    let of_controllers = ListParams::default().fields("metadata.namespace!=kube-node-lease");
    let mut leases = kube.call(Api::<Lease>::all(kube.client.clone()).list(&of_controllers)).await?.items;
    leases.retain(|lease| {
        let name = lease.metadata.name.as_deref().unwrap_or_default();
        let holder = lease.spec.as_ref().and_then(|spec| spec.holder_identity.as_deref()).unwrap_or_default();
        // Tools that work with Karpenter are often named for it, but a provisioner's Lease is one of leader election.
        let is_election = name.contains("leader") || name.contains("election");
        name == NAME || (is_election && name.contains(NAME)) || (name != super::lease::OWN_LEASE && is_own_pod(holder))
    });
    Ok(leases)
}

/// A holder is `POD_UUID`, and a Deployment's pod has two more parts than its name.
fn is_own_pod(holder: &str) -> bool {
    let pod = holder.split('_').next().unwrap_or_default();
    pod.rsplitn(3, '-').nth(2).is_some_and(|deployment| deployment.ends_with(NAME))
}

pub(super) async fn running_pod(kube: &Kube) -> anyhow::Result<Option<BesideKarpenter>> {
    let running = ListParams::default().labels(POD_LABEL).fields("status.phase=Running").match_any();
    let pods = kube.call(Api::<Pod>::all(kube.client.clone()).list_metadata(&running)).await?;
    // One on a node that has died stays Running for as long as nobody removes it.
    let now = k8s_openapi::jiff::Timestamp::now();
    let alive = pods.into_iter().find(|pod| pod.metadata.deletion_timestamp.as_ref().is_none_or(|due| due.0 > now));
    Ok(alive.map(|pod| {
        let [namespace, name] = [pod.metadata.namespace, pod.metadata.name].map(Option::unwrap_or_default);
        BesideKarpenter(format!("runs as the pod {namespace}/{name}"))
    }))
}
