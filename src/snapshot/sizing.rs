//! What an EC2NodeClass makes of an instance type: Karpenter's arithmetic for capacity and allocatable.

use crate::api::{
    BlockDevice, CPU, DISK, Ebs, GI, Int, Kubelet, Labels, MEMORY, MI, NodeClassSpec, PODS, Precedent, Quantity,
    Resources,
};
use crate::catalog::{InstanceType, disk_price};

/// GiB, where neither the class nor its family says.
const USUAL_DISK: i64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Al2023,
    Al2,
    Bottlerocket,
    Custom,
    Windows,
}

impl Family {
    pub fn of(spec: &NodeClassSpec) -> Self {
        let alias = spec.ami_selector_terms.iter().find_map(|term| term.alias.non_empty()?.split('@').next());
        match spec
            .ami_family
            .non_empty()
            .map(|family| family.as_str())
            .or(alias)
            .unwrap_or("al2023")
            .to_lowercase()
            .as_str()
        {
            "al2023" => Self::Al2023,
            "bottlerocket" => Self::Bottlerocket,
            "custom" => Self::Custom,
            family if family.starts_with("windows") => Self::Windows,
            _ => Self::Al2,
        }
    }

    /// Default devices and their sizes in GiB. The last one holds pods' data.
    pub fn default_disks(self) -> &'static [(&'static str, i64)] {
        match self {
            Self::Al2023 | Self::Al2 => &[("/dev/xvda", 20)],
            Self::Bottlerocket => &[("/dev/xvda", 4), ("/dev/xvdb", 20)],
            Self::Windows => &[("/dev/sda1", 50)],
            Self::Custom => &[],
        }
    }
}

/// The steps from an instance type's advertised size to what pods can have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeSize {
    pub capacity: Resources,
    /// Memory capacity is that of a real Node, not an estimate.
    pub memory_is_learned: bool,
    /// For the kubelet and the system.
    pub reserved: Resources,
    pub eviction: Resources,
    pub hugepages: i64,
    /// What running nodes have less than all that leaves.
    pub shortfall: Resources,
    pub allocatable: Resources,
    pub ebs_slots: i64,
    pub attachments: super::Attachments,
    pub local_bytes: i64,
}

impl NodeSize {
    /// Running nodes are believed where they show less.
    pub fn lowered_to(mut self, precedent: &Precedent) -> Self {
        for (name, shown) in &precedent.allocatable {
            let shortfall = self.allocatable.get(name) - shown.amount(name);
            if shortfall > 0 {
                self.shortfall.set(name, shortfall);
            }
        }
        self.allocatable.add_times(&self.shortfall, -1);
        Self { ebs_slots: precedent.ebs_slots.map_or(self.ebs_slots, |shown| shown.0.min(self.ebs_slots)), ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sizer {
    pub family: Family,
    pub kubelet: Kubelet,
    pub raid0: bool,
    devices: Vec<BlockDevice>,
    memory_overhead: f64,
    reserved_enis: u16,
}

impl Sizer {
    pub fn new(spec: &NodeClassSpec, kubelet: &Kubelet, memory_overhead: f64, reserved_enis: u16) -> Self {
        Self {
            family: Family::of(spec),
            kubelet: kubelet.clone(),
            raid0: spec.instance_store_policy == "RAID0",
            devices: spec.block_device_mappings.clone(),
            memory_overhead,
            reserved_enis,
        }
    }

    /// Kubelet settings that are neither a quantity nor a share, as `field.key`.
    pub fn unreadable_settings(&self) -> Vec<String> {
        let Kubelet { kube_reserved, system_reserved, eviction_hard, .. } = &self.kubelet;
        let sections =
            [("kubeReserved", kube_reserved), ("systemReserved", system_reserved), ("evictionHard", eviction_hard)];
        let entries = sections.into_iter().flat_map(|(field, values)| values.iter().map(move |entry| (field, entry)));
        let unreadable = entries.filter(|(field, (_, value))| {
            Quantity::parse(value).is_err() && (*field != "evictionHard" || percentage(value).is_none())
        });
        unreadable.map(|(field, (key, _))| format!("{field}.{key}")).collect()
    }

    pub fn block_devices(&self) -> usize {
        if self.devices.is_empty() { self.family.default_disks().len() } else { self.devices.len() }
    }

    /// Dollars an hour. The image's own disks are there too where no mapping replaces them.
    pub fn disks_price(&self) -> f64 {
        let defaults = self.family.default_disks();
        let unstated = |name: &str| defaults.iter().find(|(own, _)| *own == name).map_or(USUAL_DISK, |(_, gib)| *gib);
        let mapped = self.devices.iter().map(|device| disk_price(&device.ebs, unstated(&device.device_name)));
        let is_mapped =
            |name: &str| self.devices.iter().any(|device| device.device_name == name || device.root_volume.0);
        let unmapped =
            defaults.iter().filter(|(name, _)| !is_mapped(name)).map(|(_, gib)| disk_price(&Ebs::default(), *gib));
        mapped
            .chain(unmapped)
            .reduce(|sum, price| sum + price)
            .unwrap_or_else(|| disk_price(&Ebs::default(), USUAL_DISK))
    }

    /// `added` is what NodeOverlays add.
    pub fn size(&self, kind: &InstanceType, learned_memory: Option<i64>, added: &Resources) -> NodeSize {
        let memory = learned_memory.unwrap_or_else(|| self.estimated_memory(kind));
        let (disk, pods) = (self.disk(kind), self.max_pods(kind));
        let own = [(CPU, i64::from(kind.vcpus) * 1000), (MEMORY, memory), (DISK, disk), (PODS, pods)];
        let capacity = kind.extended_resources().overlaid(added).overlaid(&own.into_iter().collect());

        let reserving_pods =
            if matches!(self.family, Family::Bottlerocket | Family::Windows) { pods } else { eni_pods(kind, 0) };
        let defaults = [(CPU, reserved_millicores(kind.vcpus)), (MEMORY, (255 + 11 * reserving_pods) * MI), (DISK, GI)];
        let mut reserved = Resources::from_iter(defaults).overlaid(&stated(&self.kubelet.kube_reserved));
        reserved.add(&stated(&self.kubelet.system_reserved));
        let eviction = Resources::from_iter([
            (MEMORY, self.threshold("memory.available", memory).unwrap_or(100 * MI)),
            (DISK, self.threshold("nodefs.available", disk).unwrap_or_else(|| share(disk, 10.0))),
        ]);
        let pages = capacity.iter().filter(|(name, _)| name.starts_with("hugepages-"));
        let hugepages = pages.fold(0, |sum: i64, (_, bytes)| sum.saturating_add(bytes));

        let allocatable = capacity.iter().map(|(name, amount)| {
            let pages = if *name == MEMORY { hugepages } else { 0 };
            (name.as_str(), (amount - reserved.get(name) - eviction.get(name)).saturating_sub(pages).max(0))
        });
        NodeSize {
            allocatable: allocatable.collect(),
            memory_is_learned: learned_memory.is_some(),
            ebs_slots: kind.ebs_slots(self.block_devices()),
            local_bytes: kind.local_bytes(),
            capacity,
            reserved,
            eviction,
            hugepages,
            shortfall: Resources::default(),
            attachments: super::Attachments::new(),
        }
    }

    fn estimated_memory(&self, kind: &InstanceType) -> i64 {
        // Graviton's firmware keeps 64 MiB for itself.
        let mib = (i64::from(kind.memory_mib) - if kind.arch == "arm64" { 64 } else { 0 }).max(0);
        (mib - (mib as f64 * self.memory_overhead).ceil() as i64) * MI
    }

    fn max_pods(&self, kind: &InstanceType) -> i64 {
        let stated = |value: Option<Int>| value.map(|value| value.0.clamp(0, i64::from(i32::MAX)));
        let pods = stated(self.kubelet.max_pods).unwrap_or_else(|| {
            if self.family == Family::Windows { super::windows::MOST_PODS } else { eni_pods(kind, self.reserved_enis) }
        });
        match stated(self.kubelet.pods_per_core) {
            Some(per_core @ 1..) if self.family != Family::Bottlerocket => pods.min(per_core * i64::from(kind.vcpus)),
            _ => pods,
        }
    }

    fn disk(&self, kind: &InstanceType) -> i64 {
        if self.raid0 && kind.local_nvme_gb > 0 {
            return kind.local_bytes();
        }
        let data = self.family.default_disks().last();
        let mapped = match data {
            Some((name, _)) => self.devices.iter().find(|device| device.device_name == *name),
            None => self.devices.last(),
        };
        let mut candidates = self.devices.iter().filter(|device| device.root_volume.0).chain(mapped);
        candidates
            .find_map(|device| device.ebs.volume_size)
            .map_or(data.map_or(USUAL_DISK, |(_, gib)| *gib) * GI, Quantity::units)
    }

    fn threshold(&self, signal: &str, capacity: i64) -> Option<i64> {
        let value = self.kubelet.eviction_hard.get(signal)?;
        match percentage(value) {
            Some(100.0) => Some(0),
            Some(percent) => Some(share(capacity, percent)),
            None => Quantity::parse(value).ok().map(Quantity::units),
        }
    }
}

fn percentage(value: &str) -> Option<f64> {
    value.strip_suffix('%')?.parse().ok().filter(|percent| (0.0..=100.0).contains(percent))
}

fn share(capacity: i64, percent: f64) -> i64 {
    (capacity as f64 / 100.0 * percent).ceil() as i64
}

fn stated(values: &Labels) -> Resources {
    values.iter().filter_map(|(name, value)| Some((name.as_str(), Quantity::parse(value).ok()?.amount(name)))).collect()
}

fn eni_pods(kind: &InstanceType, reserved_enis: u16) -> i64 {
    match i64::from(kind.enis) - i64::from(reserved_enis) {
        ..=0 => 0,
        usable => usable * (i64::from(kind.ipv4_per_eni) - 1).max(0) + 2,
    }
}

fn reserved_millicores(vcpus: u32) -> i64 {
    let first_four: i64 = [60, 10, 5, 5].iter().take(vcpus as usize).sum();
    first_four + i64::from(vcpus.saturating_sub(4)) * 5 / 2
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Catalog;

    fn size(class: &str, name: &str, reserved_enis: u16) -> NodeSize {
        let spec: NodeClassSpec = serde_json::from_value(crate::input::yaml_value(class).unwrap()).unwrap();
        let catalog = Catalog::built_in();
        let kind = &catalog.instance_types[catalog.position(name).unwrap()];
        Sizer::new(&spec, &spec.kubelet, 0.075, reserved_enis).size(kind, None, &Resources::default())
    }

    #[test]
    fn allocatable_equals_karpenters_published_table() {
        for (name, cpu, memory, pods) in [
            ("m6a.2xlarge", 7910, 29317, 58),
            ("d3en.2xlarge", 7910, 29757, 18),
            ("c5d.large", 1930, 3114, 29),
            ("m6g.xlarge", 3920, 14103, 58),
            ("g5.xlarge", 3920, 14162, 58),
        ] {
            let have = size("{}", name, 0).allocatable;
            assert_eq!(
                [CPU, MEMORY, PODS, DISK].map(|name| have.get(name)),
                [cpu, memory * MI, pods, 17 * GI],
                "{name}"
            );
        }
    }

    #[test]
    fn only_bottlerocket_reserves_memory_by_max_pods() {
        let memory = |family| {
            size(&format!("{{amiFamily: {family}, kubelet: {{maxPods: 20}}}}"), "m6a.2xlarge", 0).reserved.get(MEMORY)
        };
        assert_eq!([memory("AL2023"), memory("Bottlerocket")], [893 * MI, 475 * MI]);
    }

    #[test]
    fn a_reserved_interface_costs_pod_slots_but_frees_no_memory() {
        let size = size("{}", "m6a.2xlarge", 1);
        assert_eq!((size.allocatable.get(PODS), size.allocatable.get(MEMORY)), (44, 29317 * MI));
    }

    #[test]
    fn raid0_makes_the_instance_store_the_disk() {
        assert_eq!(size("{instanceStorePolicy: RAID0}", "c5d.large", 0).capacity.get(DISK), 50_000_000_000);
        assert_eq!(size("{instanceStorePolicy: RAID0}", "c5.large", 0).capacity.get(DISK), 20 * GI);
    }
}
