//! CapacityBuffers, and the PodTemplates that they may name.

use schemars::JsonSchema;

use super::meta::section;
use super::{Condition, Int, Metadata, OtherFields, PodTemplate, Quantities, Text, Workload, WorkloadSpec, key};

section! {
    #[derive(JsonSchema)]
    pub struct CapacityBuffer {
        #[schemars(skip)]
        metadata: Metadata,
        spec: BufferSpec,
        status: BufferStatus,
    }

    #[derive(JsonSchema)]
    pub struct BufferSpec {
        provisioning_strategy: Text,
        pod_template_ref: LocalReference,
        scalable_ref: ScalableReference,
        replicas: Option<Int>,
        percentage: Option<Int>,
        limits: Quantities,
        #[serde(flatten)]
        other: OtherFields,
    }

    #[derive(JsonSchema)]
    pub struct LocalReference {
        name: Text,
    }

    #[derive(JsonSchema)]
    pub struct ScalableReference {
        api_group: Text,
        kind: Text,
        name: Text,
    }

    #[derive(JsonSchema)]
    pub struct BufferStatus {
        replicas: Option<Int>,
        pod_template_ref: LocalReference,
        pod_template_generation: Option<Int>,
        provisioning_strategy: Text,
        conditions: Vec<Condition>,
    }

    /// An object of the kind PodTemplate.
    pub struct NamedPodTemplate {
        metadata: Metadata,
        template: PodTemplate,
    }
}

pub const ACTIVE_CAPACITY: &str = "buffer.x-k8s.io/active-capacity";

impl CapacityBuffer {
    /// The kind and the `namespace/name` of the object that gives its units their shape.
    pub fn source(&self) -> (&str, Text) {
        let (spec, namespace) = (&self.spec, &self.metadata.namespace);
        match spec.pod_template_ref.name.non_empty() {
            Some(name) => (super::POD_TEMPLATE.kind, key(namespace, name)),
            None => (&spec.scalable_ref.kind, key(namespace, &spec.scalable_ref.name)),
        }
    }
}

impl From<NamedPodTemplate> for Workload {
    fn from(NamedPodTemplate { metadata, template }: NamedPodTemplate) -> Self {
        Self { metadata, spec: WorkloadSpec { template, ..WorkloadSpec::default() }, ..Self::default() }
    }
}
