//! Divides the nodes' price among namespaces, or the values of a label, before a plan and after it.

use std::collections::BTreeMap;

use crate::api::{Objects, Text};
use crate::format::{CostBy, GroupCost, Plan, dollars};
use crate::render::{NodeUsage, RESOURCES, end_state};
use crate::snapshot::{PodId, Snapshot};

const OVERHEADS: [&str; 3] = ["(DaemonSets)", "(kubelet and system)", "(idle)"];
const UNLABELLED: &str = "(no such label)";

/// A pod goes by its own label or else its namespace's.
pub fn cost_by(objects: &Objects, snapshot: &Snapshot, plan: &Plan, label: Option<&str>) -> CostBy {
    let group_of = |id: PodId| {
        let (pod, namespace) = (&snapshot.pods[id], &snapshot.template_of(id).namespace);
        let Some(label) = label else { return namespace.as_str() };
        let of_template = || {
            let (workload, _) = pod.key.rsplit_once('-')?;
            let kinds = [&objects.deployments, &objects.stateful_sets, &objects.replica_sets, &objects.jobs];
            kinds.into_iter().find_map(|all| all.get(workload))?.spec.template.metadata.label(label)
        };
        let own = pod.object.as_ref().map_or_else(of_template, |pod| pod.metadata.label(label));
        own.or_else(|| objects.namespaces.get(namespace)?.metadata.label(label)).unwrap_or(UNLABELLED)
    };
    let mut sums: BTreeMap<&str, [f64; 2]> = BTreeMap::new();
    for (side, nodes) in [end_state(snapshot, &Plan::default()), end_state(snapshot, plan)].iter().enumerate() {
        nodes.iter().for_each(|node| {
            divide(snapshot, node, &group_of, &mut |name, cost| sums.entry(name).or_default()[side] += cost)
        });
    }
    let groups = sums.into_iter().map(|(name, [before, after])| GroupCost {
        name: name.into(),
        before: dollars(before),
        after: dollars(after),
    });
    let mut groups: Vec<GroupCost> = groups.collect();
    let is_overhead = |group: &GroupCost| OVERHEADS.contains(&group.name.as_str());
    groups.sort_by(|a, b| is_overhead(a).cmp(&is_overhead(b)).then(b.after.total_cmp(&a.after)));
    CostBy { label: label.map(Text::from), groups }
}

/// Half of the price goes by cpu requests and half by memory requests.
fn divide<'a>(
    snapshot: &Snapshot,
    node: &NodeUsage,
    group_of: &impl Fn(PodId) -> &'a str,
    charge: &mut impl FnMut(&'a str, f64),
) {
    let rates = node.split.map(|split| node.price / RESOURCES.len() as f64 / split.total().max(1) as f64);
    let cost = |amounts: [i64; 2]| rates[0] * amounts[0] as f64 + rates[1] * amounts[1] as f64;
    for pod in &node.pods {
        charge(group_of(*pod), cost(RESOURCES.map(|name| snapshot.template_of(*pod).requests.get(name))));
    }
    let [cpu, memory] = node.split.map(|split| [split.daemons, split.reserved, split.idle]);
    OVERHEADS.into_iter().enumerate().for_each(|(at, name)| charge(name, cost([cpu[at], memory[at]])));
}
