//! Pods and what makes them: only the fields that bear on scheduling.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::meta::section;
use super::{
    ClaimTemplate, Condition, Flag, Int, LabelSelector, Labels, Metadata, NodeSelector, NodeSelectorTerm, Quantities,
    Share, Text, Toleration,
};

section! {
    pub struct Pod {
        metadata: Metadata,
        spec: BoundSpec,
        status: PodStatus,
    }

    pub struct PodStatus {
        phase: Text,
        conditions: Vec<Condition>,
        nominated_node_name: Text,
        start_time: Option<Timestamp>,
        /// This and those below are emptied once the pod is read. See `Pod::count_resizes`.
        container_statuses: Vec<ContainerStatus>,
        init_container_statuses: Vec<ContainerStatus>,
        resources: Option<Box<Requirements>>,
        allocated_resources: Quantities,
        /// Before Kubernetes 1.33, in place of the condition.
        resize: Text,
    }

    pub struct ContainerStatus {
        name: Text,
        resources: Requirements,
        allocated_resources: Quantities,
    }

    #[derive(Eq, Hash)]
    pub struct PodSpec {
        node_name: Text,
        scheduler_name: Text,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Quantities,
        runtime_class_name: Text,
        priority: Option<Int>,
        priority_class_name: Text,
        node_selector: Labels,
        affinity: Affinity,
        tolerations: Vec<Toleration>,
        topology_spread_constraints: Vec<SpreadConstraint>,
        host_network: Flag,
        volumes: Vec<PodVolume>,
        scheduling_gates: Vec<Named>,
        resource_claims: Vec<super::PodResourceClaim>,
        os: Named,
        termination_grace_period_seconds: Option<Int>,
    }

    #[derive(Eq, Hash)]
    pub struct Named {
        name: Text,
    }

    #[derive(Eq, Hash)]
    pub struct Container {
        name: Text,
        resources: Requirements,
        ports: Vec<Port>,
        restart_policy: Text,
    }

    #[derive(Eq, Hash)]
    pub struct Requirements {
        requests: Quantities,
        limits: Quantities,
    }

    #[derive(Eq, Hash)]
    pub struct Port {
        container_port: Int,
        host_port: Int,
        #[serde(rename = "hostIP")]
        host_ip: Text,
        protocol: Text,
    }

    #[derive(Eq, Hash)]
    pub struct Affinity {
        node_affinity: NodeAffinity,
        pod_affinity: PodAffinity,
        pod_anti_affinity: PodAffinity,
    }

    #[derive(Eq, Hash)]
    pub struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<PreferredNodeTerm>,
    }

    #[derive(Eq, Hash)]
    pub struct PreferredNodeTerm {
        weight: Int,
        preference: NodeSelectorTerm,
    }

    #[derive(Eq, Hash)]
    pub struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodAffinityTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<PreferredPodTerm>,
    }

    #[derive(Eq, Hash)]
    pub struct PreferredPodTerm {
        weight: Int,
        pod_affinity_term: PodAffinityTerm,
    }

    #[derive(Eq, Hash)]
    pub struct PodAffinityTerm {
        topology_key: Text,
        label_selector: Option<LabelSelector>,
        namespaces: Vec<Text>,
        namespace_selector: Option<LabelSelector>,
        match_label_keys: Vec<Text>,
        mismatch_label_keys: Vec<Text>,
    }

    #[derive(Eq, Hash)]
    pub struct SpreadConstraint {
        topology_key: Text,
        max_skew: Int,
        min_domains: Int,
        when_unsatisfiable: Text,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<Text>,
        node_affinity_policy: Text,
        node_taints_policy: Text,
    }

    #[derive(Eq, Hash)]
    pub struct PodVolume {
        name: Text,
        persistent_volume_claim: Option<ClaimReference>,
        ephemeral: Option<Box<EphemeralVolume>>,
        aws_elastic_block_store: Option<InlineEbs>,
    }

    #[derive(Eq, Hash)]
    pub struct ClaimReference {
        claim_name: Text,
    }

    #[derive(Eq, Hash)]
    pub struct EphemeralVolume {
        volume_claim_template: ClaimTemplate,
    }

    #[derive(Eq, Hash)]
    pub struct InlineEbs {
        #[serde(rename = "volumeID")]
        volume_id: Text,
    }

    /// A Deployment, StatefulSet, ReplicaSet, Job or DaemonSet.
    pub struct Workload {
        metadata: Metadata,
        spec: WorkloadSpec,
        status: WorkloadStatus,
    }

    pub struct WorkloadStatus {
        conditions: Vec<Condition>,
        succeeded: Int,
        failed_indexes: Text,
        completion_time: Option<Timestamp>,
    }

    /// A HorizontalPodAutoscaler, or KEDA's ScaledObject.
    pub struct Autoscaler {
        metadata: Metadata,
        spec: AutoscalerSpec,
    }

    pub struct AutoscalerSpec {
        scale_target_ref: ScaleTarget,
        #[serde(alias = "minReplicaCount")]
        min_replicas: Option<Int>,
    }

    pub struct ScaleTarget {
        kind: Text,
        name: Text,
    }

    pub struct WorkloadSpec {
        replicas: Option<Int>,
        parallelism: Option<Int>,
        completions: Option<Int>,
        suspend: Flag,
        ordinals: Ordinals,
        template: PodTemplate,
        volume_claim_templates: Vec<ClaimTemplate>,
        #[serde(deserialize_with = "super::objects::or_default")]
        selector: Option<LabelSelector>,
        #[serde(deserialize_with = "super::objects::or_default")]
        strategy: DeploymentStrategy,
        #[serde(deserialize_with = "super::objects::or_default")]
        min_ready_seconds: Int,
    }

    pub struct DeploymentStrategy {
        r#type: Text,
        rolling_update: RollingUpdate,
    }

    pub struct RollingUpdate {
        max_surge: Option<Share>,
    }

    pub struct Service {
        metadata: Metadata,
        spec: ServiceSpec,
    }

    pub struct ServiceSpec {
        #[serde(deserialize_with = "super::objects::or_default")]
        selector: Labels,
    }

    pub struct Ordinals {
        start: Int,
    }

    pub struct PodTemplate {
        metadata: Metadata,
        spec: PodSpec,
    }

    pub struct LimitRange {
        metadata: Metadata,
        spec: LimitRangeSpec,
    }

    pub struct LimitRangeSpec {
        limits: Vec<LimitRangeItem>,
    }

    pub struct LimitRangeItem {
        r#type: Text,
        default_request: Quantities,
        default: Quantities,
        max: Quantities,
        min: Quantities,
    }

    pub struct PriorityClass {
        metadata: Metadata,
        value: Int,
        global_default: Flag,
    }

    pub struct RuntimeClass {
        metadata: Metadata,
        overhead: RuntimeOverhead,
        scheduling: RuntimeScheduling,
    }

    pub struct RuntimeOverhead {
        pod_fixed: Quantities,
    }

    pub struct RuntimeScheduling {
        node_selector: Labels,
        tolerations: Vec<Toleration>,
    }

    pub struct PodDisruptionBudget {
        metadata: Metadata,
        spec: DisruptionBudgetSpec,
        status: DisruptionBudgetStatus,
    }

    pub struct DisruptionBudgetSpec {
        selector: Option<LabelSelector>,
        min_available: Option<Share>,
        max_unavailable: Option<Share>,
        unhealthy_pod_eviction_policy: Text,
    }

    pub struct DisruptionBudgetStatus {
        disruptions_allowed: Option<Int>,
    }
}

/// A Pod's spec with its node set apart, so that replicas can share the rest in memory.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(from = "PodSpec", into = "PodSpec")]
pub struct BoundSpec {
    pub node_name: Text,
    pub shared: Arc<PodSpec>,
}

impl From<PodSpec> for BoundSpec {
    fn from(mut spec: PodSpec) -> Self {
        // The token volume has a random name in every pod, and like most volumes asks nothing of the node.
        spec.volumes.retain(|volume| {
            volume.persistent_volume_claim.is_some()
                || volume.ephemeral.is_some()
                || volume.aws_elastic_block_store.is_some()
        });
        spec.volumes.shrink_to_fit();
        Self { node_name: std::mem::take(&mut spec.node_name), shared: Arc::new(spec) }
    }
}

impl From<BoundSpec> for PodSpec {
    fn from(spec: BoundSpec) -> Self {
        Self { node_name: spec.node_name, ..Arc::unwrap_or_clone(spec.shared) }
    }
}

const DEFAULT_GRACE_PERIOD: Duration = Duration::from_secs(30);

impl Pod {
    pub fn grace_period(&self) -> Duration {
        let stated = self.spec.shared.termination_grace_period_seconds;
        stated.map_or(DEFAULT_GRACE_PERIOD, |seconds| Duration::from_secs(seconds.0.max(0).unsigned_abs()))
    }

    pub fn is_finished(&self) -> bool {
        self.status.phase == "Succeeded" || self.status.phase == "Failed"
    }

    pub fn is_owned_by(&self, kind: &str) -> bool {
        self.metadata.owner().is_some_and(|owner| owner.kind == kind)
    }

    pub fn is_static(&self) -> bool {
        self.metadata.annotation("kubernetes.io/config.mirror").is_some() || self.is_owned_by("Node")
    }

    /// Makes the spec ask for what kube-scheduler counts during a resize: the larger of what is wanted and what is held,
    /// or only what is held if the resize cannot be done.
    pub(super) fn count_resizes(&mut self) {
        let pending = super::condition(&self.status.conditions, "PodResizePending");
        let is_infeasible = pending.is_some_and(|pending| pending.reason == "Infeasible")
            | (std::mem::take(&mut self.status.resize) == "Infeasible");
        let running = self.status.resources.take().unwrap_or_default();
        let allocated = std::mem::take(&mut self.status.allocated_resources);
        if !super::is_default(&self.spec.shared.resources) {
            Arc::make_mut(&mut self.spec.shared).resources.hold(&running.requests, &allocated, is_infeasible);
        }
        let mut statuses = std::mem::take(&mut self.status.container_statuses);
        statuses.extend(std::mem::take(&mut self.status.init_container_statuses));
        let is_named = |container: &Container| !container.name.is_empty();
        if !self.spec.shared.containers.iter().any(is_named) {
            return;
        }
        let PodSpec { containers, init_containers, .. } = Arc::make_mut(&mut self.spec.shared);
        for container in containers.iter_mut().chain(init_containers) {
            // Names only tell equal pods apart.
            let name = std::mem::take(&mut container.name);
            let Some(status) = statuses.iter().find(|status| status.name == name) else { continue };
            container.resources.hold(&status.resources.requests, &status.allocated_resources, is_infeasible);
        }
    }
}

impl Requirements {
    fn hold(&mut self, running: &Quantities, allocated: &Quantities, is_infeasible: bool) {
        if is_infeasible {
            self.requests.extend(running.clone());
        }
        for (resource, held) in running.iter().chain(allocated) {
            let wanted = self.requests.get(resource).or(self.limits.get(resource));
            if wanted.is_none_or(|wanted| wanted.amount(resource) < held.amount(resource)) {
                self.requests.insert(resource.clone(), *held);
            }
        }
    }
}

impl Workload {
    /// All that is kept of a live Deployment, whose pods speak for its template.
    pub fn outline(&mut self) {
        (self.spec.template, self.spec.selector, self.status) = Default::default();
    }

    pub fn is_outline(&self) -> bool {
        !self.metadata.uid.is_empty() && super::is_default(&self.spec.template)
    }
}

impl Container {
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }
}

impl Autoscaler {
    /// The kind and the `namespace/name` of what it scales.
    pub fn target(&self) -> (&str, Text) {
        let ScaleTarget { kind, name } = &self.spec.scale_target_ref;
        (kind.non_empty().map_or("Deployment", Text::as_str), super::key(&self.metadata.namespace, name))
    }
}
