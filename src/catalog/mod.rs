//! Instance types and their prices.

mod charges;
mod commitments;
mod devices;
mod pod_eni;
mod quota;
mod regions;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::api::{GB, Labels, PlacementStrategy, Quantities, Resources, Text, is_default, names};
pub use charges::{Burst, HOURS_A_MONTH, PUBLIC_ADDRESS, disk_price};
pub use commitments::{Commitments, PlanType, ReservedInstances, SavingsPlan};
pub use devices::{Attribute, Device, DeviceKind, EFA_DEVICE};
pub use quota::QuotaClass;
pub use regions::built_in_regions;

pub const WORST_INTERRUPTION_BAND: u8 = 4;
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a catalog")]
pub struct Catalog {
    pub format_version: u32,
    pub region: Text,
    pub prices_as_of: Text,
    #[serde(default, skip_serializing_if = "is_default")]
    pub spot_prices_as_of: Option<Text>,
    /// Zone IDs by zone name.
    pub zones: Labels,
    pub instance_types: Vec<InstanceType>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an instance type")]
pub struct InstanceType {
    pub name: Text,
    pub arch: Text,
    pub vcpus: u32,
    #[serde(rename = "memoryMiB")]
    pub memory_mib: u32,
    pub enis: u16,
    pub ipv4_per_eni: u16,
    pub ebs_attachments: u16,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ebs_attachments_shared: bool,
    #[serde(default, rename = "localNvmeGB", skip_serializing_if = "is_default")]
    pub local_nvme_gb: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub hypervisor: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cpu_manufacturer: Option<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub gpu: Option<Gpu>,
    pub zones: Vec<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_demand: Option<f64>,
    /// On demand, with dedicated tenancy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub dedicated: Option<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub spot: BTreeMap<Text, f64>,
    /// How often it is interrupted on spot, as the Spot Advisor's band: 0 for under 5% a month, up to 4 for over 20%.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spot_interruption_band: Option<u8>,
    /// The placement groups that take it. Empty if that is not known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub placement_strategies: Vec<PlacementStrategy>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    #[serde(default, skip_serializing_if = "is_default")]
    pub resources: Quantities,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    pub manufacturer: Text,
    #[serde(default)]
    pub name: Text,
    pub count: u32,
    #[serde(default, rename = "memoryMiB")]
    pub memory_mib: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CapacityType {
    Reserved,
    OnDemand,
    Spot,
}

impl CapacityType {
    pub const ALL: [Self; 3] = [Self::Reserved, Self::OnDemand, Self::Spot];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reserved => "reserved",
            Self::OnDemand => "on-demand",
            Self::Spot => "spot",
        }
    }

    /// A node that does not say is taken to be on demand.
    pub fn of(labels: &Labels) -> Self {
        // Karpenter's label, a managed node group's, and the one that eksctl and others give self-managed groups.
        let keys =
            [names::CAPACITY_TYPE, "eks.amazonaws.com/capacityType", "node.kubernetes.io/lifecycle", "node-lifecycle"];
        let stated = keys.into_iter().find_map(|key| labels.get(key));
        let is_stated = |known: &Self| stated.is_some_and(|name| name.eq_ignore_ascii_case(known.as_str()));
        Self::ALL.into_iter().find(is_stated).unwrap_or(Self::OnDemand)
    }
}

impl fmt::Display for CapacityType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Catalog {
    /// Three zones of us-east-1. `bench-data/README.md` credits its sources.
    pub fn built_in() -> Self {
        let mut catalog =
            Self::parse(include_str!("../../bench-data/catalog.json")).expect("a test reads the built-in catalog");
        catalog.instance_types.iter_mut().for_each(InstanceType::count_fractional_gpu);
        catalog
    }

    pub fn empty() -> Self {
        let (region, prices_as_of, spot_prices_as_of, zones, instance_types) = Default::default();
        Self { format_version: FORMAT_VERSION, region, prices_as_of, spot_prices_as_of, zones, instance_types }
    }

    pub fn parse(json: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase", expecting = "a catalog")]
        struct Version {
            format_version: u32,
        }
        let Version { format_version } = serde_json::from_str(json).map_err(|error| error.to_string())?;
        if format_version != FORMAT_VERSION {
            return Err(format!("formatVersion is {format_version}, and this release reads {FORMAT_VERSION}"));
        }
        let mut catalog: Self = crate::api::decode(json).map_err(|error| error.to_string())?;
        catalog.validate()?;
        catalog.instance_types.sort_by(|a, b| a.name.cmp(&b.name));
        // A GPU that a file does not state is not promised to a pod.
        catalog
            .instance_types
            .iter_mut()
            .filter(|kind| kind.gpu.is_some())
            .for_each(InstanceType::count_fractional_gpu);
        Ok(catalog)
    }

    fn validate(&self) -> Result<(), String> {
        const DEAREST: f64 = 1e6;
        let mut seen = BTreeSet::new();
        for (index, kind) in self.instance_types.iter().enumerate() {
            let refuse = |problem: &str| Err(format!("instanceTypes[{index}] ({}): {problem}", kind.name));
            if !seen.insert(&kind.name) {
                return refuse("name: it stands twice");
            }
            if kind.vcpus == 0 || kind.memory_mib == 0 {
                return refuse("vcpus and memoryMiB must be above zero");
            }
            let prices =
                kind.on_demand.iter().map(|price| ("onDemand", price)).chain(kind.spot.values().map(|p| ("spot", p)));
            let mut prices = prices.chain(kind.dedicated.iter().map(|price| ("dedicated", price)));
            if let Some((field, price)) = prices.find(|(_, price)| !(0.0..DEAREST).contains(*price)) {
                return refuse(&format!("{field}: {price} is not a price in dollars an hour"));
            }
        }
        if seen.is_empty() { Err("instanceTypes: there are none".into()) } else { Ok(()) }
    }

    /// Types are sorted by name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.instance_types.binary_search_by(|kind| kind.name.as_str().cmp(name)).ok()
    }
}

impl InstanceType {
    pub fn is_offered_in(&self, zone: &str) -> bool {
        self.zones.iter().any(|offered| *offered == zone)
    }

    pub fn quota_class(&self) -> QuotaClass {
        QuotaClass::of(self.family())
    }

    pub fn price(&self, zone: &str, capacity_type: CapacityType) -> Option<f64> {
        match capacity_type {
            _ if !self.is_offered_in(zone) => None,
            CapacityType::OnDemand => self.on_demand,
            CapacityType::Spot => self.spot.get(zone).copied(),
            // It is paid for already. Karpenter's factor keeps reservations in their order of price.
            // Some types are sold only as capacity blocks, and have no other price.
            CapacityType::Reserved => Some(self.on_demand.unwrap_or(0.0) / 1e7),
        }
    }

    /// EC2 counts no GPU for a type that has a slice of an L4, but its node offers one.
    pub fn count_fractional_gpu(&mut self) {
        /// By vCPUs: an eighth, a quarter or a half of the card.
        fn memory_mib(vcpus: u32) -> u32 {
            2861 * (vcpus / 4).max(1)
        }
        if self.has_fractional_gpu() {
            let memory_mib = memory_mib(self.vcpus);
            self.gpu.get_or_insert(Gpu { manufacturer: "nvidia".into(), name: "l4".into(), count: 0, memory_mib });
        }
        self.gpu.iter_mut().for_each(|gpu| gpu.count = gpu.count.max(1));
    }

    fn has_fractional_gpu(&self) -> bool {
        ["g6f", "gr6f"].contains(&self.family())
    }

    pub fn family(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }

    pub fn size(&self) -> &str {
        self.name.split_once('.').map_or("", |(_, size)| size)
    }

    /// `inf2` gives `inf` and `2`; `u-6tb1` gives `u` and `1`.
    pub fn category_and_generation(&self) -> Option<(&str, &str)> {
        let family = self.family();
        let (category, rest) = family.split_at(family.find(|c: char| !c.is_ascii_lowercase())?);
        let rest = rest.strip_prefix('-').and_then(|rest| rest.split_once("tb")).map_or(rest, |(_, rest)| rest);
        let generation = &rest[..rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len())];
        (!category.is_empty() && !generation.is_empty()).then_some((category, generation))
    }

    pub fn generation(&self) -> u32 {
        self.category_and_generation().and_then(|(_, generation)| generation.parse().ok()).unwrap_or(0)
    }

    pub fn is_burstable(&self) -> bool {
        self.category_and_generation().is_some_and(|(category, _)| category == "t")
    }

    /// Accelerator and metal types, which are bought only for pods that nothing else can take.
    pub fn is_exotic(&self) -> bool {
        self.gpu.is_some()
            || self.has_fractional_gpu()
            || self.resources.contains_key(names::NEURON)
            || self.labels.contains_key(names::ACCELERATOR_COUNT)
            || self.name.contains(".metal")
    }

    pub fn local_bytes(&self) -> i64 {
        i64::from(self.local_nvme_gb) * GB
    }

    pub fn ebs_slots(&self, block_devices: usize) -> i64 {
        let interfaces = if self.ebs_attachments_shared { i64::from(self.enis) - 1 } else { 0 };
        (i64::from(self.ebs_attachments) - block_devices.max(1) as i64 - interfaces).max(0)
    }

    pub fn extended_resources(&self) -> Resources {
        let gpus = self.gpu.iter().filter_map(|gpu| {
            let resource = match gpu.manufacturer.as_str() {
                "nvidia" => "nvidia.com/gpu",
                "amd" => "amd.com/gpu",
                "habana" => "habana.ai/gaudi",
                _ => return None,
            };
            Some((resource, i64::from(gpu.count)))
        });
        gpus.collect::<Resources>().overlaid(&Resources::from(&self.resources))
    }

    /// The labels that follow from the type alone.
    pub fn node_labels(&self) -> Labels {
        let (scheme, gpu) = (self.category_and_generation(), self.gpu.as_ref());
        let neuron = self.resources.get(names::NEURON).map(|count| count.units());
        let chip = [("inf1", "inferentia"), ("inf2", "inferentia2"), ("trn1", "trainium"), ("trn2", "trainium2")];
        let chip = chip.iter().find(|(family, _)| self.family().starts_with(family)).filter(|_| neuron.is_some());
        let facts = [
            ("category", scheme.map(|(category, _)| category.to_owned())),
            ("generation", scheme.map(|(_, generation)| generation.to_owned())),
            ("family", Some(self.family().to_owned())),
            ("size", Some(self.size().to_owned())),
            ("capability-flex", Some(self.family().contains("-flex").to_string())),
            ("cpu", Some(self.vcpus.to_string())),
            ("cpu-manufacturer", self.cpu_manufacturer.as_ref().map(Text::to_string)),
            ("memory", Some(self.memory_mib.to_string())),
            ("hypervisor", self.hypervisor.as_ref().map(Text::to_string)),
            ("local-nvme", (self.local_nvme_gb > 0).then(|| self.local_nvme_gb.to_string())),
            ("gpu-name", gpu.map(|gpu| gpu.name.to_string())),
            ("gpu-manufacturer", gpu.map(|gpu| gpu.manufacturer.to_string())),
            ("gpu-count", gpu.map(|gpu| gpu.count.to_string())),
            ("gpu-memory", gpu.map(|gpu| gpu.memory_mib.to_string())),
            ("accelerator-name", chip.map(|(_, name)| (*name).to_owned())),
            ("accelerator-manufacturer", neuron.map(|_| "aws".to_owned())),
            ("accelerator-count", neuron.map(|count| count.to_string())),
        ];
        let mut labels: Labels = facts
            .into_iter()
            .filter_map(|(fact, value)| Some((format!("karpenter.k8s.aws/instance-{fact}").into(), value?.into())))
            .collect();
        labels.insert(names::INSTANCE_TYPE.into(), self.name.clone());
        labels.insert(names::ARCH.into(), self.arch.clone());
        labels.extend(self.labels.clone());
        names::add_aliases(&mut labels);
        labels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_give_category_and_generation() {
        for (name, expected) in [
            ("m6a.large", Some(("m", "6"))),
            ("inf2.xlarge", Some(("inf", "2"))),
            ("u-6tb1.56xlarge", Some(("u", "1"))),
            ("u7i-12tb.224xlarge", Some(("u", "7"))),
            ("c7i-flex.large", Some(("c", "7"))),
            ("odd", None),
        ] {
            let kind = InstanceType { name: name.into(), ..InstanceType::default() };
            assert_eq!(kind.category_and_generation(), expected, "{name}");
        }
    }

    #[test]
    fn a_written_catalog_reads_back_the_same() {
        let catalog = Catalog::built_in();
        assert_eq!(Catalog::parse(&serde_json::to_string(&catalog).unwrap()), Ok(catalog));
    }
}
