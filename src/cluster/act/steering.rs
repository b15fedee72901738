//! Draws the successors of evicted pods to their planned node.
//!
//! Left alone, kube-scheduler gives them the emptiest node. The rest then no longer fit, or are evicted again by the
//! next step. So for the length of a wave the other nodes with room carry a soft taint, which keeps no pod waiting.

use std::collections::BTreeSet;

use serde_json::json;

use super::Hands;
use crate::api::{self, Taint, names};
use crate::cluster::kube::NODE;
use crate::snapshot::{NodeId, Snapshot, Template};

/// More would cost too many writes for each wave.
const MOST_RIVALS: usize = 30;

pub fn is_steered(node: &api::Node) -> bool {
    node.spec.taints.iter().any(|taint| taint.key == names::STEER_TAINT)
}

pub async fn set_steered(hands: &Hands, node: &api::Node, is_wanted: bool) -> anyhow::Result<()> {
    let others = node.spec.taints.iter().filter(|taint| taint.key != names::STEER_TAINT).cloned();
    let taints: Vec<Taint> =
        others.chain(is_wanted.then(|| Taint::new(names::STEER_TAINT, "PreferNoSchedule"))).collect();
    hands.patch_exactly(NODE, &node.metadata, json!({"spec": {"taints": taints}})).await.map(drop)
}

/// The nodes that might take these pods in place of `open`. If they are many, only the step's own `destinations`,
/// whose room other pods need.
pub fn rivals(
    snapshot: &Snapshot,
    open: NodeId,
    pods: &[&Template],
    destinations: &BTreeSet<NodeId>,
) -> BTreeSet<NodeId> {
    let roomy = snapshot.nodes.iter().enumerate().filter(|(id, node)| {
        let room = snapshot.room_on(node);
        *id != open
            && node.leaving.is_none()
            && !node.booting
            && pods.iter().any(|pod| pod.requests.fits_in(&room) && pod.accepts(&node.labels, &node.taints))
    });
    let rivals: BTreeSet<NodeId> = roomy.map(|(id, _)| id).collect();
    if rivals.len() <= MOST_RIVALS { rivals } else { &rivals & destinations }
}

/// Leaves the taint on these nodes and no other. Returns whether every write went through.
pub async fn steer_from(hands: &Hands, snapshot: &Snapshot, rivals: &BTreeSet<NodeId>) -> bool {
    let nodes = snapshot
        .nodes
        .iter()
        .enumerate()
        .filter_map(|(id, node)| Some((node.object.as_deref()?, rivals.contains(&id))));
    let jobs: Vec<_> = nodes
        .filter(|(node, is_wanted)| is_steered(node) != *is_wanted)
        .map(|(node, is_wanted)| set_steered(hands, node, is_wanted))
        .collect();
    jobs.len() == hands.each("steer a wave", jobs).await.len()
}
