//! Small clusters for tests, written as flow YAML.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::api::Objects;
use crate::catalog::{Catalog, Commitments};
use crate::format::{Options, Plan};
use crate::input::Input;
use crate::plan;
use crate::snapshot::{Assumptions, Snapshot};
use crate::solve::Unhurried;

pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const HOST: &str = "kubernetes.io/hostname";
pub const NOW: &str = "2026-06-01T12:00:00Z";

/// A few types of the built-in catalog, which keeps tests quick.
static CATALOG: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
    let mut catalog = Catalog::built_in();
    let is_kept = |name: &str| {
        let (family, size) = name.split_once('.').unwrap();
        ["c6a", "m6a", "m6i", "m5", "r6a", "g5"].contains(&family) && ["large", "xlarge", "2xlarge"].contains(&size)
    };
    catalog.instance_types.retain(|kind| is_kept(&kind.name));
    catalog.into()
});

pub fn catalog() -> Arc<Catalog> {
    CATALOG.clone()
}

pub fn objects(documents: &[String]) -> Objects {
    let mut input = Input::default();
    input.read("test", documents.join("\n---\n").as_bytes()).unwrap();
    input.objects
}

pub fn observe(objects: &Objects) -> Snapshot {
    Snapshot::new(objects, catalog(), &Assumptions::at(NOW.parse().unwrap())).unwrap()
}

pub fn snapshot(documents: &[String]) -> Snapshot {
    observe(&objects(documents))
}

/// Fails if the planner had to fall back on a lesser plan.
pub fn plan_with(snapshot: &Snapshot, options: &Options) -> Plan {
    let plan = plan::plan(snapshot, options, &Unhurried).unwrap().plan;
    let doubts: Vec<_> = plan.warnings.iter().filter(|warning| warning.contains("verification")).collect();
    assert!(doubts.is_empty() && plan.unschedulable.iter().all(|entry| entry.reason != "NotVerified"), "{plan:#?}");
    plan
}

pub fn as_json(yaml: &str) -> String {
    crate::input::yaml_value(yaml).unwrap().to_string()
}

pub fn at_list_price() -> Options {
    Options { list_price: true, ..Options::default() }
}

/// With these fields of a file of commitments.
pub fn committed(documents: &[String], fields: &str) -> Snapshot {
    let file = as_json(&format!("{{formatVersion: 1, {fields}}}"));
    let mut snapshot = snapshot(documents);
    snapshot.commit_to(&Commitments::parse(&file).unwrap());
    snapshot
}

pub fn plan_of(documents: &[String]) -> Plan {
    plan_with(&snapshot(documents), &Options::default())
}

pub fn one_of(key: &str, values: &str) -> String {
    format!("{{key: {key}, operator: In, values: [{values}]}}")
}

/// On demand. `rules` are further requirements, and `more` further fields of the spec.
pub fn pool(name: &str, types: &str, rules: &str, more: &str) -> String {
    let market = if rules.contains("capacity-type") {
        String::new()
    } else {
        one_of("karpenter.sh/capacity-type", "on-demand") + ","
    };
    let types = one_of("node.kubernetes.io/instance-type", types);
    format!(
        "{{kind: NodePool, metadata: {{name: {name}}}, spec: {{template: {{spec: {{requirements: [{types}, {market} {rules}]}}}}, {more}}}}}"
    )
}

fn pod_spec(cpu: &str, more: &str) -> String {
    format!("{{containers: [{{resources: {{requests: {{cpu: {cpu}, memory: 512Mi}}}}}}], {more}}}")
}

pub fn workload(kind: &str, app: &str, replicas: usize, cpu: &str, more: &str) -> String {
    let template = format!("{{metadata: {{labels: {{app: {app}}}}}, spec: {}}}", pod_spec(cpu, more));
    format!("{{kind: {kind}, metadata: {{name: {app}}}, spec: {{replicas: {replicas}, template: {template}}}}}")
}

pub fn deployment(app: &str, replicas: usize, cpu: &str, more: &str) -> String {
    workload("Deployment", app, replicas, cpu, more)
}

/// A pod of a ReplicaSet. With an empty `node` it is pending.
pub fn pod(name: &str, app: &str, node: &str, cpu: &str, more: &str) -> String {
    let metadata = format!(
        "{{name: {name}, labels: {{app: {app}}}, ownerReferences: [{{kind: ReplicaSet, name: old, controller: true}}]}}"
    );
    format!("{{kind: Pod, metadata: {metadata}, spec: {}}}", pod_spec(cpu, &format!("nodeName: '{node}', {more}")))
}

/// An m6a of 2, 4 or 8 vCPUs. With an empty `pool`, none owns it.
pub fn node(name: &str, pool: &str, vcpus: u32, zone: &str) -> String {
    let size = ["large", "xlarge", "2xlarge"][vcpus.ilog2() as usize - 1];
    let labels = format!(
        "{{karpenter.sh/nodepool: '{pool}', node.kubernetes.io/instance-type: m6a.{size}, {ZONE}: us-east-1{zone}, karpenter.sh/capacity-type: on-demand, karpenter.sh/initialized: 'true'}}"
    );
    let sizes = format!("{{cpu: {}m, memory: {}Gi, pods: 29}}", vcpus * 1000 - 100, vcpus * 3);
    format!("{{kind: Node, metadata: {{name: {name}, labels: {labels}}}, status: {{allocatable: {sizes}}}}}")
}

pub fn term(key: &str, app: &str) -> String {
    format!("{{topologyKey: {key}, labelSelector: {{matchLabels: {{app: {app}}}}}}}")
}

/// `kind` is `podAffinity` or `podAntiAffinity`.
pub fn required(kind: &str, key: &str, app: &str) -> String {
    format!("affinity: {{{kind}: {{requiredDuringSchedulingIgnoredDuringExecution: [{}]}}}}", term(key, app))
}

pub fn spread(key: &str, app: &str, skew: u32, when: &str) -> String {
    format!(
        "topologySpreadConstraints: [{{topologyKey: {key}, maxSkew: {skew}, whenUnsatisfiable: {when}, labelSelector: {{matchLabels: {{app: {app}}}}}}}]"
    )
}

/// The document with a JSON merge patch laid over it.
pub fn with(document: &str, patch: &str) -> String {
    let parse = |text: &str| -> Value { crate::input::yaml_value(text).unwrap_or_else(|| panic!("not YAML: {text}")) };
    let mut merged = parse(document);
    json_patch::merge(&mut merged, &parse(patch));
    merged.to_string()
}

/// Makes the documents those of a live cluster.
pub fn live() -> String {
    format!("{{kind: Snapshot, formatVersion: 1, metadata: {{name: cluster}}, takenAt: '{NOW}'}}")
}

/// The NodeClaim of a node of the pool `main`.
pub fn claim(node: &str) -> String {
    format!("{{kind: NodeClaim, metadata: {{name: of-{node}}}, status: {{nodeName: {node}}}}}")
}

pub fn types(plan: &Plan) -> Vec<&str> {
    plan.node_claims.iter().map(|launch| launch.instance_type.as_str()).collect()
}

pub fn removed(plan: &Plan) -> Vec<&str> {
    plan.removals.iter().map(|removal| removal.node.as_str()).collect()
}

pub fn warns(plan: &Plan, part: &str) -> bool {
    plan.warnings.iter().any(|warning| warning.contains(part))
}
