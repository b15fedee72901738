//! How many volumes a node attaches for each CSI driver but EBS's. Only CSINodes tell.

use std::collections::BTreeMap;

use super::volumes::EBS_DRIVERS;
use crate::api::{CsiNode, Objects, Text, names};

/// By driver. One that is not here has no limit.
pub type Attachments = BTreeMap<Text, i64>;

#[derive(Clone, Debug)]
pub struct AttachmentLimits {
    /// The least that any node states, and the least that any of each instance type does.
    least: Attachments,
    by_type: BTreeMap<Text, Attachments>,
}

pub fn stated_by(node: &CsiNode) -> Attachments {
    let others = node.spec.drivers.iter().filter(|driver| !EBS_DRIVERS.contains(&&*driver.name));
    others.filter_map(|driver| Some((driver.name.clone(), driver.allocatable.count?.0))).collect()
}

impl AttachmentLimits {
    pub fn read(objects: &Objects) -> Self {
        let mut limits = Self { least: Attachments::new(), by_type: BTreeMap::new() };
        for (name, node) in &objects.csi_nodes {
            let instance_type = objects.nodes.get(name).and_then(|node| node.metadata.labels.get(names::INSTANCE_TYPE));
            for (driver, count) in stated_by(node) {
                let of_type = instance_type.map(|name| limits.by_type.entry(name.clone()).or_default());
                for known in of_type.into_iter().chain([&mut limits.least]) {
                    known.entry(driver.clone()).and_modify(|least| *least = count.min(*least)).or_insert(count);
                }
            }
        }
        limits
    }

    pub fn concern(&self, driver: &str) -> bool {
        self.least.contains_key(driver)
    }

    pub fn of_new_node(&self, instance_type: &str) -> Attachments {
        self.least.clone().into_iter().chain(self.by_type.get(instance_type).cloned().unwrap_or_default()).collect()
    }
}
