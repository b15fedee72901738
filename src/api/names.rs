//! Well-known labels, annotations and taints.

use super::Labels;

pub const ARCH: &str = "kubernetes.io/arch";
pub const OS: &str = "kubernetes.io/os";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const ZONE_ID: &str = "topology.k8s.aws/zone-id";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub const NODE_POOL: &str = "karpenter.sh/nodepool";
pub const NODE_CLAIM: &str = "karpenter.sh/nodeclaim";
pub const REGISTERED: &str = "karpenter.sh/registered";
pub const INITIALIZED: &str = "karpenter.sh/initialized";
pub const DO_NOT_SYNC_TAINTS: &str = "karpenter.sh/do-not-sync-taints";
pub const NODE_CLASS: &str = "karpenter.k8s.aws/ec2nodeclass";
pub const FAMILY: &str = "karpenter.k8s.aws/instance-family";
pub const CATEGORY: &str = "karpenter.k8s.aws/instance-category";
pub const GENERATION: &str = "karpenter.k8s.aws/instance-generation";
pub const GPU_COUNT: &str = "karpenter.k8s.aws/instance-gpu-count";
pub const ACCELERATOR_COUNT: &str = "karpenter.k8s.aws/instance-accelerator-count";
pub const RESERVATION_ID: &str = "karpenter.k8s.aws/capacity-reservation-id";
pub const RESERVATION_TYPE: &str = "karpenter.k8s.aws/capacity-reservation-type";
/// A value of that.
pub const CAPACITY_BLOCK: &str = "capacity-block";
pub const TENANCY: &str = "karpenter.k8s.aws/instance-tenancy";
pub const PLACEMENT_GROUP: &str = "karpenter.k8s.aws/placement-group-id";
pub const PARTITION: &str = "karpenter.k8s.aws/placement-group-partition";
pub const NITRO_SANDBOX: &str = "karpenter.k8s.aws/nitro-sandbox";
/// Not a legal label, so it can carry a node's name and let `matchFields` read like `matchExpressions`.
pub const NODE_NAME: &str = "metadata.name (field)";
/// Nor is this. It carries a pod's controller, by which a default spread finds the pod's peers.
pub const CONTROLLER: &str = "their controller";

pub const EFA: &str = "vpc.amazonaws.com/efa";
pub const POD_ENI: &str = "vpc.amazonaws.com/pod-eni";
/// Each Windows pod is given a request for one.
pub const WINDOWS_ADDRESS: &str = "vpc.amazonaws.com/PrivateIPv4Address";
pub const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
/// Not resources of Kubernetes: the devices that pods claim by Dynamic Resource Allocation.
pub const CLAIMED_GPUS: &str = "gpu.nvidia.com/devices";
pub const CLAIMED_EFAS: &str = "dra.net/devices";
pub const NEURON: &str = "aws.amazon.com/neuron";

/// A NodePool's `consolidationPolicy`.
pub const WHEN_EMPTY: &str = "WhenEmpty";
pub const BALANCED: &str = "Balanced";

pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub const DO_NOT_EVICT: &str = "karpenter.sh/do-not-evict";
pub const DO_NOT_CONSOLIDATE: &str = "karpenter.sh/do-not-consolidate";
pub const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const FINALIZER: &str = "karpenter.sh/termination";

pub const UNREGISTERED_TAINT: &str = "karpenter.sh/unregistered";
pub const DISRUPTED_TAINT: &str = "karpenter.sh/disrupted";
pub const NOT_READY_TAINT: &str = "node.kubernetes.io/not-ready";
pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";
/// Keeps a new node for the pods that were planned on it. Its value is the NodeClaim's name.
pub const HOLD_TAINT: &str = "dovetail/hold";
/// Turns the successors of a wave of evictions away from the nodes that were not planned for them.
pub const STEER_TAINT: &str = "dovetail/steer";
/// Beside Karpenter, which takes its own taint off every node that it is not disrupting itself.
pub const LEAVING_TAINT: &str = "dovetail/leaving";
/// On a NodePool: dovetail consolidates it in Karpenter's place.
pub const CONSOLIDATE: &str = "dovetail/consolidate";
/// On a pod, its Deployment or a NodePool: a pod's successor is Ready before the pod is evicted.
pub const SURGE: &str = "dovetail/surge";
/// By this label a Deployment's ReplicaSets know their pods.
pub const TEMPLATE_HASH: &str = "pod-template-hash";
/// Karpenter's hashes for drift, on a NodePool or an EC2NodeClass and on their claims.
pub const POOL_HASH: &str = "karpenter.sh/nodepool-hash";
pub const POOL_HASH_VERSION: &str = "karpenter.sh/nodepool-hash-version";
pub const CLASS_HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";
pub const CLASS_HASH_VERSION: &str = "karpenter.k8s.aws/ec2nodeclass-hash-version";
/// On a NodeClaim. Karpenter deletes the profiles that no claim names.
pub const PROFILE_NAME: &str = "karpenter.k8s.aws/instance-profile-name";
/// The reason of a `Drifted` condition that is dovetail's and not Karpenter's.
pub const OWN_DRIFT: &str = "ConfigurationChanged";

/// On the `kube-system` Namespace.
pub const PAUSE: &str = "dovetail/pause-disruption";

/// How often a pod may be refused before nothing more is launched for it.
pub const MOST_REFUSALS: usize = 3;

const ALIASES: [(&str, &str); 6] = [
    ("beta.kubernetes.io/arch", ARCH),
    ("beta.kubernetes.io/os", OS),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("topology.ebs.csi.aws.com/zone", ZONE),
];

pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, stable)| stable)
}

pub fn add_aliases(labels: &mut Labels) {
    for (alias, stable) in ALIASES {
        if let (Some(value), false) = (labels.get(stable), labels.contains_key(alias)) {
            labels.insert(alias.into(), value.clone());
        }
    }
}

/// Whether a NodePool is free to choose the label's value.
pub fn is_custom(key: &str) -> bool {
    let fixed = [ARCH, OS, INSTANCE_TYPE, REGION, ZONE, ZONE_ID, HOSTNAME, WINDOWS_BUILD];
    let karpenters = key.starts_with("karpenter.k8s.aws/") || key.starts_with("karpenter.sh/");
    key == "karpenter.sh/provisioner-name" || !(karpenters || fixed.contains(&canonical(key)))
}

/// Taints that a node sheds by itself as it starts.
pub fn is_transient_taint(key: &str) -> bool {
    let passing = [
        NOT_READY_TAINT,
        UNREGISTERED_TAINT,
        "node.kubernetes.io/unreachable",
        "node.cloudprovider.kubernetes.io/uninitialized",
    ];
    passing.contains(&key) || key.starts_with("readiness.k8s.io/")
}

/// Taints by which Kubernetes, an autoscaler or a termination handler says that a node is dead or being drained.
pub fn is_parting_taint(key: &str) -> bool {
    let parting = [
        CORDON_TAINT,
        DISRUPTED_TAINT,
        LEAVING_TAINT,
        NOT_READY_TAINT,
        "node.kubernetes.io/unreachable",
        "node.kubernetes.io/out-of-service",
        "node.kubernetes.io/network-unavailable",
        "node.kubernetes.io/disk-pressure",
        "node.kubernetes.io/pid-pressure",
        "node.cloudprovider.kubernetes.io/shutdown",
        "karpenter.sh/disruption",
        "ToBeDeletedByClusterAutoscaler",
    ];
    parting.contains(&key) || key.starts_with("aws-node-termination-handler/")
}

/// Whether the label follows from the instance type, so that other types can bring other values.
pub fn is_of_type(key: &str) -> bool {
    (key.starts_with("karpenter.k8s.aws/instance-") && key != TENANCY)
        || [INSTANCE_TYPE, ARCH, NITRO_SANDBOX].contains(&canonical(key))
}
