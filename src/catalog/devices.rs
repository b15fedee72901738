//! An instance type's devices as their drivers for Dynamic Resource Allocation would publish them.

use super::InstanceType;
use crate::api::{MI, names};

pub const EFA_DEVICE: &str = "Elastic Fabric Adapter (EFA)";
/// A driver shows up to this much less of a GPU's memory than EC2 advertises.
const HIDDEN_MEMORY: f64 = 0.07;
const A100_80GB_MIB: u32 = 81_920;

/// By EC2's name: the driver's, the architecture and the CUDA compute capability.
const PRODUCTS: [(&str, &str, &str, &str); 11] = [
    ("v100", "Tesla V100-SXM2-32GB", "Volta", "7.0.0"),
    ("t4", "Tesla T4", "Turing", "7.5.0"),
    ("t4g", "NVIDIA T4G", "Turing", "7.5.0"),
    ("a100", "NVIDIA A100-SXM4-40GB", "Ampere", "8.0.0"),
    ("a10g", "NVIDIA A10G", "Ampere", "8.6.0"),
    ("l4", "NVIDIA L4", "Ada Lovelace", "8.9.0"),
    ("l40s", "NVIDIA L40S", "Ada Lovelace", "8.9.0"),
    ("h100", "NVIDIA H100 80GB HBM3", "Hopper", "9.0.0"),
    ("h200", "NVIDIA H200", "Hopper", "9.0.0"),
    ("b200", "NVIDIA B200", "Blackwell", "10.0.0"),
    ("b300", "NVIDIA B300 SXM6 AC", "Blackwell", "10.3.0"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Gpu,
    Efa,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attribute {
    Text(&'static str),
    Version(&'static str),
    Flag(bool),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Device {
    pub driver: &'static str,
    pub attributes: Vec<(&'static str, Attribute)>,
    /// The fewest and the most bytes that it may show.
    pub memory: Option<[i64; 2]>,
}

impl DeviceKind {
    pub const ALL: [Self; 2] = [Self::Gpu, Self::Efa];

    /// The DeviceClass that its driver's chart installs.
    pub fn class(self) -> &'static str {
        if self == Self::Gpu { self.driver() } else { "efa.networking.k8s.aws" }
    }

    pub fn driver(self) -> &'static str {
        if self == Self::Gpu { "gpu.nvidia.com" } else { "dra.net" }
    }

    /// As plans count it.
    pub fn resource(self) -> &'static str {
        if self == Self::Gpu { names::CLAIMED_GPUS } else { names::CLAIMED_EFAS }
    }
}

impl InstanceType {
    pub fn count_devices(&self, kind: DeviceKind) -> i64 {
        match kind {
            DeviceKind::Gpu => self
                .gpu
                .as_ref()
                .filter(|gpu| gpu.manufacturer == "nvidia" && !self.has_fractional_gpu())
                .map_or(0, |gpu| gpu.count.into()),
            DeviceKind::Efa => self.resources.get(names::EFA).map_or(0, |count| count.units()),
        }
    }

    /// All of one kind are alike.
    pub fn device(&self, kind: DeviceKind) -> Option<Device> {
        (self.count_devices(kind) > 0)
            .then(|| if kind == DeviceKind::Gpu { self.gpu_device() } else { Some(efa_device()) })?
    }

    fn gpu_device(&self) -> Option<Device> {
        let gpu = self.gpu.as_ref()?;
        let mut attributes = vec![("type", Attribute::Text("gpu"))];
        if let Some(&(name, product, architecture, capability)) = PRODUCTS.iter().find(|(name, ..)| gpu.name == *name) {
            let product = match name {
                "a100" if gpu.memory_mib >= A100_80GB_MIB => "NVIDIA A100-SXM4-80GB",
                "v100" if self.family() == "p3" => "Tesla V100-SXM2-16GB",
                _ => product,
            };
            attributes.push(("productName", Attribute::Text(product)));
            attributes.push(("architecture", Attribute::Text(architecture)));
            attributes.push(("cudaComputeCapability", Attribute::Version(capability)));
        }
        let advertised = i64::from(gpu.memory_mib) * MI;
        let memory = (advertised > 0).then_some([(advertised as f64 * (1.0 - HIDDEN_MEMORY)) as i64, advertised]);
        Some(Device { driver: DeviceKind::Gpu.driver(), attributes, memory })
    }
}

fn efa_device() -> Device {
    let attributes = vec![
        ("pciDevice", Attribute::Text(EFA_DEVICE)),
        ("pciVendor", Attribute::Text("Amazon.com, Inc.")),
        ("rdma", Attribute::Flag(true)),
    ];
    Device { driver: DeviceKind::Efa.driver(), attributes, memory: None }
}
