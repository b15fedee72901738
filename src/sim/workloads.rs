//! The controllers of ReplicaSets, StatefulSets, DaemonSets and PodDisruptionBudgets, and the garbage collector.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::api_server::decode;
use super::kubelet::{GPU, is_ready};
use super::scheduler::{admits, pinned_node};
use super::{Sim, secs};
use crate::api::{self, Int, Labels, Object, Pod, Resource, Text, names};
use crate::snapshot::later;

const HASH: &str = "7d4b9";

#[derive(Clone, Debug)]
pub struct App {
    pub name: Text,
    pub namespace: Text,
    pub owner: Resource,
    pub replicas: usize,
    pub millicores: u32,
    pub mebibytes: u32,
    pub gpus: u32,
    pub node_selector: Labels,
    pub tolerates_all: bool,
    pub spreads_over_zones: bool,
    pub max_unavailable: Option<usize>,
    pub grace: Duration,
    /// `None` if its image cannot be pulled.
    pub time_to_start: Option<Duration>,
    pub time_to_end: Duration,
    /// kube-scheduler refuses its pods for a cause that no model could know.
    pub is_picky: bool,
    /// It is a Deployment that asks for its successors to start first.
    pub surges: bool,
}

impl App {
    pub fn new(name: &str, replicas: usize, millicores: u32, mebibytes: u32) -> Self {
        Self {
            name: name.into(),
            namespace: "apps".into(),
            owner: api::REPLICA_SET,
            gpus: 0,
            node_selector: Labels::new(),
            tolerates_all: false,
            spreads_over_zones: false,
            max_unavailable: None,
            grace: secs(30),
            time_to_start: Some(secs(4)),
            time_to_end: secs(2),
            is_picky: false,
            surges: false,
            replicas,
            millicores,
            mebibytes,
        }
    }

    pub fn daemon(name: &str, millicores: u32, mebibytes: u32) -> Self {
        Self { owner: api::DAEMON_SET, ..Self::new(name, 0, millicores, mebibytes) }
    }

    pub fn selecting(self, key: &str, value: &str) -> Self {
        Self { node_selector: [(key.into(), value.into())].into(), ..self }
    }

    pub fn is_daemon(&self) -> bool {
        self.owner == api::DAEMON_SET
    }

    pub fn key(&self) -> Text {
        api::key(&self.namespace, &self.name)
    }

    pub fn owner_name(&self) -> Text {
        if self.surges { format!("{}-{HASH}", self.name).into() } else { self.name.clone() }
    }

    pub fn owns(&self, pod: &Pod) -> bool {
        pod.metadata.label("app") == Some(&self.name)
    }

    pub fn pod_spec(&self) -> Value {
        let mut requests = json!({"cpu": format!("{}m", self.millicores), "memory": format!("{}Mi", self.mebibytes)});
        if self.gpus > 0 {
            requests[GPU] = self.gpus.into();
        }
        let by_default = self.is_daemon().then(|| json!({"key": names::CORDON_TAINT, "operator": "Exists"}));
        let tolerations: Vec<Value> =
            by_default.into_iter().chain(self.tolerates_all.then(|| json!({"operator": "Exists"}))).collect();
        let spread = self.spreads_over_zones.then(|| {
            let selector = json!({"matchLabels": {"app": self.name}});
            json!({"topologyKey": names::ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": selector})
        });
        json!({
            "containers": [{"resources": {"requests": requests}}],
            "nodeSelector": self.node_selector,
            "tolerations": tolerations,
            "topologySpreadConstraints": spread.into_iter().collect::<Vec<_>>(),
            "terminationGracePeriodSeconds": self.grace.as_secs(),
        })
    }

    fn pod(&self, name: &str, node: Option<&Text>) -> Object {
        let mut spec = self.pod_spec();
        if let Some(node) = node {
            let pin = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
            spec["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [pin]}}});
        }
        let owners = json!([{"kind": self.owner.kind, "name": self.owner_name(), "controller": true}]);
        let mut labels = json!({"app": self.name});
        if self.surges {
            labels[names::TEMPLATE_HASH] = HASH.into();
        }
        let metadata = json!({"name": name, "namespace": self.namespace, "labels": labels, "ownerReferences": owners});
        decode(api::POD, &json!({"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}}))
    }
}

pub fn is_serving(pod: &Pod) -> bool {
    !pod.metadata.is_deleting() && is_ready(&pod.status.conditions)
}

impl Sim {
    pub(super) fn app_of(&self, pod: &Pod) -> Option<&App> {
        self.apps.iter().find(|app| app.owns(pod))
    }

    pub(super) fn app(&mut self, name: &str) -> &mut App {
        self.upset(format_args!("{name} is changed"));
        self.apps.iter_mut().find(|app| app.name == name).unwrap()
    }

    pub(super) fn pods_of(&self, app: &str) -> impl Iterator<Item = &Arc<Pod>> {
        self.api.objects.pods.values().filter(move |pod| pod.metadata.label("app") == Some(app))
    }

    pub(super) fn serving(&self, app: &str) -> usize {
        self.pods_of(app).filter(|pod| is_serving(pod)).count()
    }

    pub(super) fn disruptions_allowed(&self, app: &App) -> Option<usize> {
        Some(self.serving(&app.name).saturating_sub(app.replicas.saturating_sub(app.max_unavailable?)))
    }

    pub(super) fn delete_pod(&mut self, pod: &Pod, grace: Duration) {
        self.api.delete(api::POD, &pod.metadata.key(), later(self.now, grace));
    }

    pub(super) fn run_controllers(&mut self) {
        for index in 0..self.apps.len() {
            let app = self.apps[index].clone();
            let mut pods: Vec<Arc<Pod>> = self.pods_of(&app.name).cloned().collect();
            if app.surges {
                self.deployment(&app, &mut pods);
            }
            let (missing, surplus) = match app.owner {
                api::DAEMON_SET => self.daemon_set(&app, &pods),
                api::STATEFUL_SET => stateful_set(&app, &pods),
                _ => replica_set(&app, &pods, self.api.version),
            };
            surplus.iter().filter(|pod| !pod.metadata.is_deleting()).for_each(|pod| self.delete_pod(pod, app.grace));
            if !self.faults.quotas.contains(&app.namespace) {
                missing.into_iter().for_each(|pod| _ = self.api.create(pod, self.now));
            }
            self.update_budget(&app);
        }
        self.collect_dependents();
    }

    /// Its ReplicaSet lets go of the pods that lack its hash.
    fn deployment(&mut self, app: &App, pods: &mut Vec<Arc<Pod>>) {
        let replicas = Some(Int(app.replicas as i64));
        if self.api.objects.deployments.get(&app.key()).is_none_or(|stored| stored.spec.replicas != replicas) {
            let annotations = json!({names::SURGE: "true"});
            let metadata =
                json!({"name": app.name, "namespace": app.namespace, "uid": app.name, "annotations": annotations});
            self.api.update(decode(api::DEPLOYMENT, &json!({"metadata": metadata, "spec": {"replicas": replicas}})));
        }
        let unselected = pods.extract_if(.., |pod| pod.metadata.label(names::TEMPLATE_HASH) != Some(HASH));
        for pod in unselected.filter(|pod| pod.metadata.owner().is_some()) {
            self.api.edit_pod(&pod.metadata.key(), |pod| pod.metadata.owner_references = Default::default());
        }
    }

    fn daemon_set(&self, app: &App, pods: &[Arc<Pod>]) -> (Vec<Object>, Vec<Arc<Pod>>) {
        let served: BTreeSet<&Text> = pods.iter().filter_map(|pod| pinned_node(pod)).collect();
        let template = &self.api.objects.daemon_sets[&app.key()].spec.template.spec;
        let lacking =
            self.api.objects.nodes.iter().filter(|(name, node)| !served.contains(name) && admits(node, template));
        let missing =
            lacking.map(|(name, _)| app.pod(&format!("{}-{name}-{}", app.name, self.api.version), Some(name)));
        let is_homeless =
            |pod: &&Arc<Pod>| pinned_node(pod).is_some_and(|node| !self.api.objects.nodes.contains_key(node));
        (missing.collect(), pods.iter().filter(is_homeless).cloned().collect())
    }

    fn update_budget(&mut self, app: &App) {
        let Some(allowed) = self.disruptions_allowed(app).map(|allowed| Some(Int(allowed as i64))) else { return };
        if self
            .api
            .objects
            .disruption_budgets
            .get(&app.key())
            .is_none_or(|budget| budget.status.disruptions_allowed != allowed)
        {
            let metadata = json!({"name": app.name, "namespace": app.namespace, "uid": app.name});
            let spec = json!({"selector": {"matchLabels": {"app": app.name}}, "maxUnavailable": app.max_unavailable});
            let budget = json!({"metadata": metadata, "spec": spec, "status": {"disruptionsAllowed": allowed}});
            self.api.update(decode(api::POD_BUDGET, &budget));
        }
    }

    /// A NodePool owns its claims, and a claim its Node.
    fn collect_dependents(&mut self) {
        let objects = &self.api.objects;
        let is_orphan = |object: &api::Metadata| {
            !object.is_deleting()
                && object.owner().is_some_and(|owner| objects.metadata(&owner.kind, &owner.name).is_none())
        };
        let claims = objects
            .node_claims
            .iter()
            .filter(|(_, claim)| is_orphan(&claim.metadata))
            .map(|(name, _)| (api::NODE_CLAIM, name.clone()));
        let nodes = objects
            .nodes
            .iter()
            .filter(|(_, node)| is_orphan(&node.metadata))
            .map(|(name, _)| (api::NODE, name.clone()));
        for (resource, name) in claims.chain(nodes).collect::<Vec<_>>() {
            self.api.delete(resource, &name, self.now);
        }
    }
}

/// It replaces a pod as soon as that begins to end, and scales down the pods that are least ready.
fn replica_set(app: &App, pods: &[Arc<Pod>], version: u64) -> (Vec<Object>, Vec<Arc<Pod>>) {
    let mut active: Vec<Arc<Pod>> = pods.iter().filter(|pod| !pod.metadata.is_deleting()).cloned().collect();
    active.sort_by_key(|pod| (!is_serving(pod), pod.spec.node_name.is_empty()));
    let missing =
        (active.len()..app.replicas).map(|index| app.pod(&format!("{}-{version}-{index}", app.name), None)).collect();
    (missing, active.into_iter().skip(app.replicas).collect())
}

/// It replaces a pod, under the same name, only once that has gone.
fn stateful_set(app: &App, pods: &[Arc<Pod>]) -> (Vec<Object>, Vec<Arc<Pod>>) {
    let names: Vec<String> = (0..app.replicas).map(|ordinal| format!("{}-{ordinal}", app.name)).collect();
    let missing = names
        .iter()
        .filter(|name| pods.iter().all(|pod| pod.metadata.name != name.as_str()))
        .map(|name| app.pod(name, None));
    (
        missing.collect(),
        pods.iter().filter(|pod| names.iter().all(|name| pod.metadata.name != name.as_str())).cloned().collect(),
    )
}
