//! The API server's collections that dovetail reads and writes.

/// A collection of the API server.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resource {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

const fn resource(api_version: &'static str, kind: &'static str, plural: &'static str) -> Resource {
    Resource { api_version, kind, plural }
}

pub const POD: Resource = resource("v1", "Pod", "pods");
pub const NODE: Resource = resource("v1", "Node", "nodes");
pub const NAMESPACE: Resource = resource("v1", "Namespace", "namespaces");
pub const EVENT: Resource = resource("v1", "Event", "events");
pub const SERVICE: Resource = resource("v1", "Service", "services");
pub const DAEMON_SET: Resource = resource("apps/v1", "DaemonSet", "daemonsets");
pub const POD_TEMPLATE: Resource = resource("v1", "PodTemplate", "podtemplates");
pub const DEPLOYMENT: Resource = resource("apps/v1", "Deployment", "deployments");
pub const REPLICA_SET: Resource = resource("apps/v1", "ReplicaSet", "replicasets");
pub const STATEFUL_SET: Resource = resource("apps/v1", "StatefulSet", "statefulsets");
pub const JOB: Resource = resource("batch/v1", "Job", "jobs");
pub const POD_BUDGET: Resource = resource("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const NODE_CLAIM: Resource = resource("karpenter.sh/v1", "NodeClaim", "nodeclaims");
pub const NODE_POOL: Resource = resource("karpenter.sh/v1", "NodePool", "nodepools");
pub const NODE_OVERLAY: Resource = resource("karpenter.sh/v1alpha1", "NodeOverlay", "nodeoverlays");
pub const NODE_CLASS: Resource = resource("karpenter.k8s.aws/v1", "EC2NodeClass", "ec2nodeclasses");
pub const BUFFER: Resource = resource("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "capacitybuffers");

/// What a CapacityBuffer may name: a template, or any of the workloads that follow it.
pub const BUFFER_SOURCES: [Resource; 4] = [POD_TEMPLATE, DEPLOYMENT, STATEFUL_SET, REPLICA_SET];

/// All that a plan depends on. Pods come last, so that the node of any bound pod has been seen.
pub const OBSERVED: [Resource; 22] = [
    NAMESPACE,
    NODE_POOL,
    NODE_CLASS,
    NODE_OVERLAY,
    NODE_CLAIM,
    NODE,
    resource("storage.k8s.io/v1", "CSINode", "csinodes"),
    resource("storage.k8s.io/v1", "StorageClass", "storageclasses"),
    resource("storage.k8s.io/v1", "CSIStorageCapacity", "csistoragecapacities"),
    resource("v1", "PersistentVolume", "persistentvolumes"),
    resource("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    resource("v1", "LimitRange", "limitranges"),
    resource("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses"),
    resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses"),
    resource("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates"),
    resource("resource.k8s.io/v1", "ResourceSlice", "resourceslices"),
    BUFFER,
    POD_BUDGET,
    SERVICE,
    DEPLOYMENT,
    DAEMON_SET,
    POD,
];

impl Resource {
    pub fn of_kind(kind: &str) -> Option<Self> {
        OBSERVED.into_iter().find(|resource| resource.kind == kind)
    }

    pub fn group(self) -> &'static str {
        self.api_version.split_once('/').map_or("", |(group, _)| group)
    }

    pub fn version(self) -> &'static str {
        self.api_version.split_once('/').map_or(self.api_version, |(_, version)| version)
    }

    pub fn is_custom(self) -> bool {
        self.group().starts_with("karpenter.") || self == BUFFER
    }

    /// A cluster may not serve it, and a role from an earlier release does not allow it.
    pub fn is_optional(self) -> bool {
        [BUFFER, SERVICE, DEPLOYMENT].contains(&self) || self.group() == "resource.k8s.io"
    }

    /// In all namespaces, if `namespace` is empty.
    pub fn path(self, namespace: &str) -> String {
        let root = if self.group().is_empty() { "api" } else { "apis" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        format!("/{root}/{}{scope}/{}", self.api_version, self.plural)
    }

    pub fn path_of(self, namespace: &str, name: &str) -> String {
        format!("{}/{name}", self.path(namespace))
    }
}
