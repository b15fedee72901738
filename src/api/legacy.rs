//! v1alpha5 Provisioners and their AWSNodeTemplates, read as the NodePools and EC2NodeClasses they became.

use std::time::Duration;

use super::meta::section;
use super::{
    BlockDevice, Expression, Flag, Int, Kubelet, Labels, Metadata, NodeClass, NodePool, Operator, OtherFields, Period,
    Quantities, Taint, Text, names,
};

section! {
    pub struct Provisioner {
        metadata: Metadata,
        spec: ProvisionerSpec,
    }

    pub struct ProvisionerSpec {
        labels: Labels,
        annotations: Labels,
        taints: Vec<Taint>,
        startup_taints: Vec<Taint>,
        requirements: Vec<Expression>,
        provider_ref: super::Named,
        provider: Option<NodeTemplateSpec>,
        kubelet_configuration: Option<Kubelet>,
        limits: ProvisionerLimits,
        consolidation: Consolidation,
        ttl_seconds_after_empty: Option<Int>,
        ttl_seconds_until_expired: Option<Int>,
        weight: Int,
        #[serde(flatten)]
        other: OtherFields,
    }

    pub struct ProvisionerLimits {
        resources: Quantities,
    }

    pub struct Consolidation {
        enabled: Flag,
    }

    pub struct NodeTemplate {
        metadata: Metadata,
        spec: NodeTemplateSpec,
        status: super::NodeClassStatus,
    }

    /// Only what decides a node's size: these objects are planned for, never launched.
    pub struct NodeTemplateSpec {
        ami_family: Text,
        block_device_mappings: Vec<BlockDevice>,
    }
}

impl Provisioner {
    /// The class is there if the Provisioner had its provider inline.
    pub fn upgrade(self) -> (NodePool, Option<NodeClass>) {
        let Self { metadata, spec } = self;
        let seconds = |count: Int| Period::from(Duration::from_secs(count.0.max(0).unsigned_abs()));
        let class = spec.provider.map(|spec| {
            let metadata = Metadata { name: format!("{}-provider", metadata.name).into(), ..Metadata::default() };
            NodeTemplate { metadata, spec, ..NodeTemplate::default() }.upgrade()
        });

        let mut pool = NodePool { metadata, ..NodePool::default() };
        let blueprint = &mut pool.spec.template;
        blueprint.spec.requirements = with_defaults(spec.requirements, &spec.labels);
        blueprint.metadata.labels = spec.labels;
        blueprint.metadata.labels.insert("karpenter.sh/provisioner-name".into(), pool.metadata.name.clone());
        blueprint.metadata.annotations = spec.annotations;
        blueprint.spec.taints = spec.taints;
        blueprint.spec.startup_taints = spec.startup_taints;
        blueprint.spec.kubelet = spec.kubelet_configuration;
        blueprint.spec.expire_after = spec.ttl_seconds_until_expired.map(seconds);
        blueprint.spec.node_class_ref.name = class.as_ref().map_or(spec.provider_ref.name, |c| c.metadata.name.clone());
        if !spec.consolidation.enabled.0 {
            pool.spec.disruption.consolidation_policy = "WhenEmpty".into();
            pool.spec.disruption.consolidate_after =
                Some(spec.ttl_seconds_after_empty.map_or(Period::never(), seconds));
        }
        pool.spec.limits = spec.limits.resources;
        pool.spec.weight = spec.weight;
        pool.spec.other = spec.other;
        (pool, class)
    }
}

/// What Karpenter's webhook filled in for keys that a Provisioner left open.
fn with_defaults(mut requirements: Vec<Expression>, labels: &Labels) -> Vec<Expression> {
    let stated: Vec<Text> = requirements.iter().map(|rule| &rule.key).chain(labels.keys()).cloned().collect();
    let is_open = |key: &str| !stated.iter().any(|stated| names::canonical(stated) == key);
    for (key, value) in [(names::OS, "linux"), (names::ARCH, "amd64"), (names::CAPACITY_TYPE, "on-demand")] {
        if is_open(key) {
            requirements.push(Expression::one_of(key, [value.into()]));
        }
    }
    if [names::INSTANCE_TYPE, names::FAMILY, names::CATEGORY, names::GENERATION].into_iter().all(is_open) {
        requirements.push(Expression::one_of(names::CATEGORY, ["c", "m", "r"].map(Text::from)));
        requirements.push(Expression { operator: Operator::Gt, ..Expression::one_of(names::GENERATION, ["2".into()]) });
    }
    requirements
}

impl NodeTemplate {
    pub fn upgrade(self) -> NodeClass {
        let mut class = NodeClass { metadata: self.metadata, status: self.status, ..NodeClass::default() };
        class.spec.ami_family = self.spec.ami_family.non_empty().cloned().unwrap_or_else(|| "AL2".into());
        class.spec.block_device_mappings = self.spec.block_device_mappings;
        class
    }
}
