//! The objects of one input or one cluster, by kind and name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashSet;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::meta::section;
use super::*;

pub const SNAPSHOT_FORMAT: i64 = 1;

section! {
    /// Heads a snapshot file, so that a replay reads it as the live cluster was read.
    pub struct SnapshotHeader {
        metadata: Metadata,
        format_version: Int,
        taken_at: Option<Timestamp>,
        /// Offerings that EC2 lately could not supply, as `type/zone/capacity-type`.
        #[serde(rename = "benched")]
        unavailable_offerings: BTreeSet<Text>,
        /// Pools that can launch nothing for now, and why.
        #[serde(rename = "stalledPools")]
        pool_backoffs: Labels,
        /// In some pool. It counts for all of them if `failing_pools` names none.
        launches_failing: Flag,
        failing_pools: BTreeSet<Text>,
        /// By class: what keeps it from being launched from.
        unready_classes: Labels,
        /// By circuit: why it is open.
        open_circuits: Labels,
        unreadable: Vec<Unreadable>,
        /// Free instances by capacity reservation.
        reservations: BTreeMap<Text, u32>,
        /// By class.
        placement_groups: BTreeMap<Text, PlacementGroup>,
        /// By NodePool: what its nodes have shown, for when none of a type is left.
        precedents: BTreeMap<Text, Precedents>,
        /// By instance ID: since when it has failed one of EC2's status checks.
        impaired: BTreeMap<Text, Timestamp>,
        /// The classes that leave public addresses to their subnets, and have a subnet that gives them.
        public_classes: BTreeSet<Text>,
        /// By CapacityBuffer: the object that it names, as far as that has been asked for.
        buffer_sources: BTreeMap<Text, BufferSource>,
        /// Karpenter provisions and replaces nodes, and dovetail only consolidates the pools that have opted in.
        beside_karpenter: Flag,
        /// Its Services have IPv6 addresses.
        ipv6: Flag,
    }

    pub struct BufferSource {
        /// Without it, the object does not exist or could not be read.
        object: Option<Workload>,
        /// Why it could not be read.
        problem: Text,
    }

    pub struct Precedents {
        /// A hash of what the nodes were made from. They say nothing of nodes that are made from anything else.
        configuration: Text,
        types: BTreeMap<Text, Precedent>,
    }

    /// What running nodes of one instance type show, which no arithmetic could know.
    pub struct Precedent {
        /// The day on which such a node last ran.
        seen: Option<Timestamp>,
        allocatable: Quantities,
        ebs_slots: Option<Int>,
        static_pods: Quantities,
        /// Those that follow labels which agents add after launch.
        daemon_sets: BTreeSet<Text>,
    }

    /// An object of a live cluster that is set aside, with what could be read of it.
    pub struct Unreadable {
        kind: Text,
        namespace: Text,
        name: Text,
        uid: Text,
        /// Of a Pod or a NodeClaim.
        node_name: Text,
        /// Of a Node or a NodeClaim.
        #[serde(rename = "providerID")]
        provider_id: Text,
        problem: Text,
    }
}

impl Unreadable {
    pub fn new(kind: &str, object: &Metadata, problem: impl ToString) -> Self {
        let (namespace, name, uid) = (object.namespace.clone(), object.name.clone(), object.uid.clone());
        Self { kind: kind.into(), namespace, name, uid, problem: problem.to_string().into(), ..Self::default() }
    }

    pub fn is_node_of(&self, claim: &NodeClaim) -> bool {
        let status = &claim.status;
        self.kind == NODE.kind
            && (status.node_name == self.name || status.provider_id.non_empty() == Some(&self.provider_id))
    }
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.kind, key(&self.namespace, &self.name).trim_start_matches('/'))
    }
}

macro_rules! kinds {
    ($($variant:ident($type:ty) in $field:ident: $api_version:literal $kind:literal $namespaced:literal,)+) => {
        /// An object of a kind that dovetail reads.
        #[derive(Clone, Debug)]
        pub enum Object {
            $($variant(Box<$type>),)+
        }

        /// Namespaced objects go by `namespace/name`, others by name.
        #[derive(Clone, Debug, Default)]
        pub struct Objects {
            $(pub $field: BTreeMap<Text, Arc<$type>>,)+
            /// By kind and key, for those that may be refused later: the file and line that they came from.
            pub sources: BTreeMap<(&'static str, Text), String>,
            specs: FxHashSet<Arc<PodSpec>>,
            labels: FxHashSet<Arc<Labels>>,
        }

        impl Object {
            fn decode_current(group: &str, kind: &str, json: &str) -> Option<Result<Self, FieldError>> {
                $(if kind == $kind && is_group(group, $api_version) {
                    return Some(decode(json).map(Self::$variant));
                })+
                None
            }

            /// The kind that this one would be, were it capitalised as the API server demands.
            pub fn misspelt(kind: &str) -> Option<&'static str> {
                [$($kind),+].into_iter().find(|known| *known != kind && known.eq_ignore_ascii_case(kind))
            }

            /// The `apiVersion` in which a kind is read, if it is.
            pub fn api_version_of(kind: &str) -> Option<&'static str> {
                $(if kind == $kind { return Some($api_version); })+
                None
            }

            pub fn kind(&self) -> &'static str {
                match self { $(Self::$variant(_) => $kind,)+ }
            }

            pub fn metadata_mut(&mut self) -> &mut Metadata {
                match self { $(Self::$variant(object) => &mut object.metadata,)+ }
            }

            /// Fills in the namespace as the API server would, and returns the key.
            pub fn identify(&mut self) -> Text {
                let namespaced = match self { $(Self::$variant(_) => $namespaced,)+ };
                let metadata = self.metadata_mut();
                if !namespaced {
                    return metadata.name.clone();
                }
                if metadata.namespace.is_empty() {
                    metadata.namespace = "default".into();
                }
                metadata.key()
            }
        }

        impl Objects {
            /// Returns whether it replaced an object that differed.
            pub fn insert(&mut self, mut object: Object) -> bool {
                let key = object.identify();
                if let Object::Pod(pod) = &mut object {
                    self.compact(pod);
                }
                match object {
                    $(Object::$variant(new) => {
                        let new: Arc<$type> = new.into();
                        self.$field.insert(key, new.clone()).is_some_and(|old| old != new)
                    })+
                }
            }

            /// Whether it holds this object already, but for the resource version.
            pub fn holds_same(&mut self, object: &mut Object) -> bool {
                let key = object.identify();
                if let Object::Pod(pod) = object {
                    self.compact(pod);
                }
                match object {
                    $(Object::$variant(new) => self.$field.get(&key).is_some_and(|old| {
                        let version = std::mem::replace(&mut new.metadata.resource_version, old.metadata.resource_version.clone());
                        let is_same = **old == **new;
                        new.metadata.resource_version = version;
                        is_same
                    }),)+
                }
            }

            pub fn remove(&mut self, kind: &str, key: &str) {
                $(if kind == $kind { self.$field.remove(key); })+
            }

            pub fn retain(&mut self, kind: &str, keep: impl Fn(&Text, &Metadata) -> bool) {
                $(if kind == $kind { self.$field.retain(|key, object| keep(key, &object.metadata)); })+
            }

            pub fn metadata(&self, kind: &str, key: &str) -> Option<&Metadata> {
                $(if kind == $kind { return self.$field.get(key).map(|object| &object.metadata); })+
                None
            }

            /// Shares every object with this one.
            pub fn shallow_copy(&self) -> Self {
                Self { $($field: self.$field.clone(),)+ ..Self::default() }
            }

            /// The kind and the key of each that the earlier objects lack, or have otherwise.
            pub fn changed_since(&self, earlier: &Self) -> Vec<(&'static str, Text)> {
                let mut changed = Vec::new();
                $(changed.extend(self.$field.iter().filter(|(key, object)| {
                    earlier.$field.get(*key).is_none_or(|old| !Arc::ptr_eq(old, object) && old != *object)
                }).map(|(key, _)| ($kind, key.clone())));)+
                changed
            }

            /// Those of these kinds and keys.
            pub fn among(&self, wanted: &[(&str, Text)]) -> Self {
                let mut found = Self { sources: self.sources.clone(), ..Self::default() };
                for (kind, key) in wanted {
                    $(if *kind == $kind {
                        found.$field.extend(self.$field.get(key).map(|object| (key.clone(), object.clone())));
                    })+
                }
                found
            }

            /// Takes in the others, which win where both have a key.
            pub fn extend(&mut self, others: &Self) {
                $(self.$field.extend(others.$field.clone());)+
                self.sources.extend(others.sources.clone());
            }

            /// Every object as it would stand in a manifest.
            pub fn manifests(&self) -> impl Iterator<Item = Value> {
                std::iter::empty()$(.chain(self.$field.values().map(|object| manifest($api_version, $kind, object))))+
            }
        }
    };
}

kinds! {
    Header(SnapshotHeader) in headers: "dovetail/v1" "Snapshot" false,
    Namespace(Namespace) in namespaces: "v1" "Namespace" false,
    NodePool(NodePool) in node_pools: "karpenter.sh/v1" "NodePool" false,
    NodeClass(NodeClass) in node_classes: "karpenter.k8s.aws/v1" "EC2NodeClass" false,
    NodeOverlay(NodeOverlay) in overlays: "karpenter.sh/v1alpha1" "NodeOverlay" false,
    NodeClaim(NodeClaim) in node_claims: "karpenter.sh/v1" "NodeClaim" false,
    Node(Node) in nodes: "v1" "Node" false,
    CsiNode(CsiNode) in csi_nodes: "storage.k8s.io/v1" "CSINode" false,
    StorageClass(StorageClass) in storage_classes: "storage.k8s.io/v1" "StorageClass" false,
    StorageCapacity(StorageCapacity) in storage_capacities: "storage.k8s.io/v1" "CSIStorageCapacity" true,
    PersistentVolume(PersistentVolume) in volumes: "v1" "PersistentVolume" false,
    VolumeClaim(VolumeClaim) in volume_claims: "v1" "PersistentVolumeClaim" true,
    LimitRange(LimitRange) in limit_ranges: "v1" "LimitRange" true,
    PriorityClass(PriorityClass) in priority_classes: "scheduling.k8s.io/v1" "PriorityClass" false,
    RuntimeClass(RuntimeClass) in runtime_classes: "node.k8s.io/v1" "RuntimeClass" false,
    DisruptionBudget(PodDisruptionBudget) in disruption_budgets: "policy/v1" "PodDisruptionBudget" true,
    Service(Service) in services: "v1" "Service" true,
    DaemonSet(Workload) in daemon_sets: "apps/v1" "DaemonSet" true,
    Deployment(Workload) in deployments: "apps/v1" "Deployment" true,
    StatefulSet(Workload) in stateful_sets: "apps/v1" "StatefulSet" true,
    ReplicaSet(Workload) in replica_sets: "apps/v1" "ReplicaSet" true,
    Job(Workload) in jobs: "batch/v1" "Job" true,
    Autoscaler(Autoscaler) in autoscalers: "autoscaling/v2" "HorizontalPodAutoscaler" true,
    KedaAutoscaler(Autoscaler) in scaled_objects: "keda.sh/v1alpha1" "ScaledObject" true,
    PodTemplate(NamedPodTemplate) in pod_templates: "v1" "PodTemplate" true,
    Buffer(CapacityBuffer) in buffers: "autoscaling.x-k8s.io/v1beta1" "CapacityBuffer" true,
    DeviceClaimTemplate(ResourceClaimTemplate) in device_claim_templates: "resource.k8s.io/v1" "ResourceClaimTemplate" true,
    ResourceSlice(ResourceSlice) in resource_slices: "resource.k8s.io/v1" "ResourceSlice" false,
    Pod(Pod) in pods: "v1" "Pod" true,
}

/// An object with no `apiVersion` is taken at its kind's word; `extensions` is where workloads once lived.
fn is_group(group: &str, api_version: &str) -> bool {
    let own = group_of(api_version);
    group.is_empty() || group == own || (group == "extensions" && own == "apps")
}

fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

pub fn manifest(api_version: &str, kind: &str, object: &impl Serialize) -> Value {
    let mut value = serde_json::to_value(object).unwrap_or_default();
    value["apiVersion"] = api_version.into();
    value["kind"] = kind.into();
    value
}

#[derive(Debug, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct FieldError {
    pub field: String,
    pub problem: String,
}

impl Object {
    /// Reads one object. An unknown kind gives none, and a Provisioner may give two.
    pub fn decode(api_version: &str, kind: &str, json: &str) -> Result<Vec<Self>, FieldError> {
        match (group_of(api_version), kind) {
            ("karpenter.sh", "Provisioner") => {
                let (pool, class) = decode::<Provisioner>(json)?.upgrade();
                let class = class.map(|class| Self::NodeClass(class.into()));
                Ok([Self::NodePool(pool.into())].into_iter().chain(class).collect())
            }
            ("karpenter.k8s.aws", "AWSNodeTemplate") => {
                Ok(vec![Self::NodeClass(decode::<NodeTemplate>(json)?.upgrade().into())])
            }
            (group, _) => Self::decode_current(group, kind, json).into_iter().collect(),
        }
    }
}

/// Nulls and repeated keys are rare, so only what fails to read directly is cleaned and read again.
pub fn decode<T: DeserializeOwned>(json: &str) -> Result<T, FieldError> {
    serde_json::from_str(json).or_else(|_| {
        let mut value = Value::deserialize(&mut serde_json::Deserializer::from_str(json))
            .map_err(|error| FieldError { field: "(whole object)".into(), problem: error.to_string() })?;
        drop_nulls(&mut value);
        serde_path_to_error::deserialize(value)
            .map_err(|error| FieldError { field: error.path().to_string(), problem: error.inner().to_string() })
    })
}

/// For a field that bears on few plans. The API server would refuse a malformed one, so it need not fail them all.
pub(super) fn or_default<'de, D: serde::Deserializer<'de>, T: DeserializeOwned + Default>(
    source: D,
) -> Result<T, D::Error> {
    Ok(decode(&Value::deserialize(source)?.to_string()).unwrap_or_default())
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| !item.is_null());
            items.iter_mut().for_each(drop_nulls);
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            // In these, null is a label whose value is empty.
            let others =
                fields.iter_mut().filter(|(key, _)| !["labels", "matchLabels", "nodeSelector"].contains(&key.as_str()));
            others.for_each(|(_, field)| drop_nulls(field));
        }
        _ => {}
    }
}

impl Objects {
    /// Present if these objects come from a live cluster.
    pub fn header(&self) -> Option<&SnapshotHeader> {
        self.headers.values().next().map(Arc::as_ref)
    }

    pub fn services_in(&self, namespace: &Text) -> impl Iterator<Item = &Service> {
        let from_first = self.services.range(key(namespace, "")..).map(|(_, service)| &**service);
        from_first.take_while(move |service| service.metadata.namespace == *namespace)
    }

    /// How an error names the object: by its file and line too, if it came from one.
    pub fn cite(&self, kind: &'static str, key: &Text) -> String {
        let source = self.sources.get(&(kind, key.clone())).map(|source| format!("{source}: "));
        format!("{}{kind} {key}", source.unwrap_or_default())
    }

    pub fn mark_live(&mut self, header: SnapshotHeader) {
        let metadata = Metadata { name: "cluster".into(), ..Metadata::default() };
        self.insert(Object::Header(SnapshotHeader { metadata, format_version: Int(SNAPSHOT_FORMAT), ..header }.into()));
    }

    /// Frees the specs and labels of pods that are gone.
    pub fn shrink(&mut self) {
        self.specs.retain(|spec| Arc::strong_count(spec) > 1);
        self.labels.retain(|labels| Arc::strong_count(labels) > 1);
    }

    fn compact(&mut self, pod: &mut Pod) {
        pod.count_resizes();
        share(&mut self.specs, &mut pod.spec.shared);
        share(&mut self.labels, &mut pod.metadata.labels);
        pod.status.conditions.retain(|condition| condition.r#type == "Ready" || condition.r#type == "PodScheduled");
        pod.status.conditions.iter_mut().for_each(|condition| condition.message = Text::default());
        pod.status.conditions.shrink_to_fit();
        pod.metadata.owner_references.shrink_to_fit();
    }
}

fn share<T: Eq + std::hash::Hash>(known: &mut FxHashSet<Arc<T>>, value: &mut Arc<T>) {
    match known.get(value) {
        Some(equal) => *value = equal.clone(),
        None => _ = known.insert(value.clone()),
    }
}
