//! Resources that a new node is said to have only where some pod asks for them, since most clusters never switch them on.

use std::collections::BTreeMap;

use super::directory::Directory;
use super::pool::Pool;
use super::sizing::Family;
use super::windows;
use crate::api::{Objects, Resources, Text, names};
use crate::catalog::{DeviceKind, InstanceType};

#[derive(Clone, Debug, Default)]
pub struct OnRequest {
    wanted: Vec<&'static str>,
    /// By instance type: the fewest branch interfaces that its nodes show.
    shown: BTreeMap<Text, i64>,
}

impl OnRequest {
    pub fn new(objects: &Objects, templates: &Directory) -> Self {
        let is_wanted = |name: &&str| templates.all().iter().any(|template| template.requests.get(name) > 0);
        let mut shown: BTreeMap<Text, i64> = BTreeMap::new();
        for node in objects.nodes.values() {
            let count = node.status.capacity.get(names::POD_ENI).map(|count| count.units()).filter(|count| *count > 0);
            if let Some((name, count)) = node.metadata.labels.get(names::INSTANCE_TYPE).zip(count) {
                shown.entry(name.clone()).and_modify(|least| *least = count.min(*least)).or_insert(count);
            }
        }
        Self {
            wanted: [names::POD_ENI, names::CLAIMED_GPUS, names::CLAIMED_EFAS, names::WINDOWS_ADDRESS]
                .into_iter()
                .filter(is_wanted)
                .collect(),
            shown,
        }
    }

    pub fn of(&self, pool: &Pool, kind: &InstanceType) -> Resources {
        let is_windows = pool.sizer.family == Family::Windows;
        let amount = |name: &str| match name {
            names::WINDOWS_ADDRESS if is_windows => windows::addresses(kind),
            _ if is_windows => 0,
            names::POD_ENI => {
                let stated = kind.resources.get(name).map(|count| count.units());
                self.shown.get(&kind.name).copied().or(stated).unwrap_or_else(|| kind.least_branch_interfaces())
            }
            names::CLAIMED_GPUS => kind.count_devices(DeviceKind::Gpu),
            names::CLAIMED_EFAS => kind.count_devices(DeviceKind::Efa),
            _ => 0,
        };
        self.wanted.iter().map(|name| (*name, amount(name))).filter(|(_, amount)| *amount > 0).collect()
    }
}
