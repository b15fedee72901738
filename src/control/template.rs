//! Launch templates. Each is named after its content, so equal nodes share one across runs.

use serde::Serialize;

use crate::api::{
    BlockDevice, Ebs, Flag, GI, Int, Labels, MetadataOptions, NodeClass, Quantity, Text, is_default, names,
};
use crate::snapshot::{Family, Labelled, digest, is_dedicated};

#[derive(Clone, Debug, Default, Serialize)]
pub struct TemplateSpec {
    pub image: Text,
    pub user_data: String,
    pub is_spot: bool,
    pub reservation: Option<Text>,
    pub efa_interfaces: i64,
    pub tags: Labels,
    pub profile: Text,
    pub security_groups: Vec<String>,
    pub devices: Vec<BlockDevice>,
    pub metadata: MetadataOptions,
    pub monitoring: bool,
    pub public_ip: Option<bool>,
    pub ip_prefixes: Option<Int>,
    pub is_ipv6: bool,
    /// Always off. Where the account turns them on, EC2 refuses every tag whose key has a slash.
    pub has_metadata_tags: bool,
    // These are left out where they are unused, so that other templates keep their names.
    #[serde(skip_serializing_if = "is_default")]
    pub is_capacity_block: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub placement: Placement,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Placement {
    pub group: Option<Text>,
    pub partition: Option<i32>,
    pub is_dedicated: bool,
}

impl Placement {
    pub fn of(labels: &impl Labelled) -> Self {
        Self {
            group: labels.label(names::PLACEMENT_GROUP).cloned(),
            partition: labels.label(names::PARTITION).and_then(|number| number.parse().ok()),
            is_dedicated: is_dedicated(labels),
        }
    }
}

impl TemplateSpec {
    pub const NAME_PREFIX: &str = "dovetail/";

    /// What the class decides. Its status must be resolved.
    pub fn of_class(class: &NodeClass, is_ipv6: bool) -> Self {
        let spec = &class.spec;
        let default_disk = |(name, gib): &(&str, i64)| BlockDevice {
            device_name: (*name).into(),
            ebs: Ebs {
                volume_size: Some(Quantity::of("", gib * GI)),
                volume_type: "gp3".into(),
                encrypted: Some(Flag(true)),
                ..Ebs::default()
            },
            ..BlockDevice::default()
        };
        let defaults = || Family::of(spec).default_disks().iter().map(default_disk).collect();
        Self {
            profile: class.status.instance_profile.clone(),
            security_groups: class.status.security_groups.iter().map(|group| group.id.to_string()).collect(),
            devices: if spec.block_device_mappings.is_empty() {
                defaults()
            } else {
                spec.block_device_mappings.clone()
            },
            metadata: spec.metadata_options.clone(),
            monitoring: spec.detailed_monitoring.0,
            public_ip: spec.associate_public_ip_address.map(|flag| flag.0),
            ip_prefixes: spec.ip_prefix_count,
            is_ipv6,
            ..Self::default()
        }
    }

    pub fn name(&self) -> Text {
        format!("{}{}", Self::NAME_PREFIX, digest(self)).into()
    }
}
