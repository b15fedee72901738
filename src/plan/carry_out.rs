//! Carries a plan out on objects in memory, for replays.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::{self, Metadata, Object, Objects, Text, names};
use crate::format::Plan;
use crate::snapshot::{Node, Snapshot};

/// Makes the objects what they would be once every pod has landed as planned.
pub fn carry_out(cluster: &mut Objects, snapshot: &Snapshot, plan: &Plan) {
    let removed = plan.removals.iter().filter_map(|removal| snapshot.node_id(&removal.node));
    removed.for_each(|id| remove_node(cluster, snapshot, &snapshot.nodes[id]));
    for launch in &plan.node_claims {
        let Some(offering) = snapshot.offering_of(launch) else { continue };
        let mut labels = BTreeMap::clone(&launch.labels);
        labels.insert(names::HOSTNAME.into(), launch.name.clone());
        let mut node = api::Node {
            metadata: Metadata { name: launch.name.clone(), labels: labels.into(), ..Metadata::default() },
            ..api::Node::default()
        };
        node.spec.taints = snapshot.pools[offering.pool].taints().to_vec();
        (node.status.capacity, node.status.allocatable) =
            (offering.fitting.size.capacity.quantities(), offering.fitting.size.allocatable.quantities());
        cluster.insert(Object::Node(node.into()));
    }
    for (pod, node) in plan.placements() {
        cluster.pods.get_mut(pod).into_iter().for_each(|pod| Arc::make_mut(pod).spec.node_name = Text::clone(node));
    }
}

/// Its pods are pending again.
pub fn remove_node(cluster: &mut Objects, snapshot: &Snapshot, node: &Node) {
    cluster.remove(api::NODE.kind, &node.name);
    cluster.remove(api::NODE_CLAIM.kind, node.claim_name());
    for pod in node.pods.iter().chain(&node.pending_daemons).map(|pod| &snapshot.pods[*pod]) {
        if pod.is_movable() {
            cluster
                .pods
                .get_mut(&pod.key)
                .into_iter()
                .for_each(|pod| Arc::make_mut(pod).spec.node_name = Text::default());
        } else {
            cluster.remove(api::POD.kind, &pod.key);
        }
    }
}
