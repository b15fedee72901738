//! The gauges that Karpenter's own dashboards use, under its names and labels.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;

use super::gauges::{Latest, encode_gauge, in_base_units, pool_name, pools, usage};
use super::{Labels, lock};
use crate::api::{Resources, names};
use crate::snapshot::{Node, Pod, Reason, Role, Snapshot};

#[derive(Debug)]
pub struct Gauges(pub Arc<Mutex<Latest>>);

impl Collector for Gauges {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Some(snapshot) = lock(&self.0).cluster.clone() else { return Ok(()) };
        encode_pools(&mut encoder, &snapshot)?;
        encode_nodes(&mut encoder, &snapshot)?;
        encode_eligible(&mut encoder, &snapshot)?;
        let pods = snapshot.pods.iter().map(|pod| (pod_labels(&snapshot, pod), 1.0));
        encode_gauge(&mut encoder, "karpenter_pods_state", "1 for each pod", pods)
    }
}

/// As in `daemon_set_does_not_fit`.
pub fn snake_case(reason: Reason) -> String {
    let name = reason.to_string();
    let parts =
        name.char_indices().flat_map(|(at, letter)| [(at > 0 && letter.is_uppercase()).then_some('_'), Some(letter)]);
    parts.flatten().collect::<String>().to_lowercase()
}

fn by_resource(labels: &Labels, resources: &Resources) -> Vec<(Labels, f64)> {
    let with = |name: String| [labels.clone(), vec![("resource_type", name.replace('-', "_"))]].concat();
    in_base_units(resources).map(|(name, amount)| (with(name), amount)).collect()
}

fn encode_pools(encoder: &mut DescriptorEncoder<'_>, snapshot: &Snapshot) -> fmt::Result {
    let (mut used, mut limits) = (Vec::new(), Vec::new());
    for (pool, nodes) in pools(snapshot) {
        let labels = vec![("nodepool", pool.name.to_string())];
        used.extend(by_resource(&labels, &usage(&nodes)));
        limits.extend(by_resource(&labels, &pool.limits));
    }
    encode_gauge(encoder, "karpenter_nodepools_usage", "The capacity of the pool's nodes", used)?;
    encode_gauge(encoder, "karpenter_nodepools_limit", "The pool's limits", limits)
}

/// Blank for a pod that has no node.
fn place_labels(snapshot: &Snapshot, node: Option<&Node>) -> Labels {
    let of = |key| node.and_then(|node| node.labels.get(key)).map(ToString::to_string).unwrap_or_default();
    vec![
        ("nodepool", node.map(|node| pool_name(snapshot, node)).unwrap_or_default()),
        ("zone", of(names::ZONE)),
        ("arch", of(names::ARCH)),
        ("capacity_type", of(names::CAPACITY_TYPE)),
        ("instance_type", of(names::INSTANCE_TYPE)),
    ]
}

fn encode_nodes(encoder: &mut DescriptorEncoder<'_>, snapshot: &Snapshot) -> fmt::Result {
    let mut gauge = |name: &str, help, of_node: &dyn Fn(&Node) -> Resources| {
        let series = snapshot.nodes.iter().filter(|node| node.object.is_some()).flat_map(|node| {
            let labels = [vec![("node_name", node.name.to_string())], place_labels(snapshot, Some(node))].concat();
            by_resource(&labels, &of_node(node))
        });
        encode_gauge(encoder, &format!("karpenter_nodes_{name}"), help, series)
    };
    let requested = |node: &Node, of_daemons: bool| {
        let is_meant = |pod: &usize| matches!(snapshot.pods[*pod].role, Role::Daemon(_)) == of_daemons;
        snapshot.requests_of(node.pods.iter().copied().filter(is_meant))
    };
    gauge("allocatable", "What the node offers to pods", &|node| node.allocatable.clone())?;
    gauge("total_pod_requests", "What its pods ask for, DaemonSets aside", &|node| requested(node, false))?;
    gauge("total_daemon_requests", "What its DaemonSet pods ask for", &|node| requested(node, true))
}

fn encode_eligible(encoder: &mut DescriptorEncoder<'_>, snapshot: &Snapshot) -> fmt::Result {
    let mut counts =
        BTreeMap::from([Reason::Empty, Reason::Underutilized, Reason::Drifted].map(|reason| (reason, 0.0)));
    for node in
        snapshot.nodes.iter().filter(|node| node.leaving.is_none() && snapshot.removal_objection(node).is_none())
    {
        let is_quiet = node.claim.as_ref().is_some_and(|claim| claim.is("Consolidatable"));
        let to_save = is_quiet.then(|| if snapshot.is_empty(node) { Reason::Empty } else { Reason::Underutilized });
        let to_renew = node.disruption_reason.filter(|reason| *reason == Reason::Drifted);
        to_save.into_iter().chain(to_renew).for_each(|reason| *counts.entry(reason).or_default() += 1.0);
    }
    let series = counts.into_iter().map(|(reason, count)| (vec![("reason", snake_case(reason))], count));
    encode_gauge(encoder, "karpenter_voluntary_disruption_eligible_nodes", "Nodes that may be disrupted", series)
}

fn pod_labels(snapshot: &Snapshot, pod: &Pod) -> Labels {
    let node = pod.node.filter(|_| pod.object.as_ref().is_some_and(|pod| !pod.spec.node_name.is_empty()));
    let (node, (namespace, name)) =
        (node.map(|node| &snapshot.nodes[node]), pod.key.split_once('/').unwrap_or_default());
    let own = vec![
        ("name", name.into()),
        ("namespace", namespace.into()),
        ("node", node.map(|node| node.name.to_string()).unwrap_or_default()),
        ("phase", pod.object.as_ref().map(|pod| pod.status.phase.to_string()).unwrap_or_default()),
        ("scheduled", node.is_some().to_string()),
        ("ready", pod.ready.to_string()),
    ];
    [own, place_labels(snapshot, node)].concat()
}
