//! Whole NVIDIA GPUs and EFAs by Dynamic Resource Allocation, each counted as a resource of its own.

use std::collections::{BTreeMap, BTreeSet};

use super::device_selectors::types_selected;
use super::{Clause, PodQuery, PodTerm, Requirement, Selector};
use crate::api::{
    self, DeviceClaim, DeviceRequest, Objects, Operator, PodSpec, ResourceSliceSpec, Resources, Text, names,
};
use crate::catalog::{Catalog, DeviceKind, EFA_DEVICE};

const PLUGIN_GPUS: &str = "nvidia.com/gpu";
/// Not a legal label, so no pod has it already.
const GPU_SOURCE: &str = "their GPUs' source";
const PLUGIN: &str = "the device plugin";

/// What claims ask of a node.
#[derive(Clone, Debug, Default)]
pub struct Devices {
    pub counts: Resources,
    /// The instance types that the selectors allow.
    pub clauses: Vec<Clause>,
}

/// By ResourceClaimTemplate: what it asks, or else what dovetail cannot plan for.
pub struct DeviceClaims(BTreeMap<Text, Result<Devices, String>>);

impl Devices {
    fn and(mut self, other: &Self) -> Self {
        self.counts.add(&other.counts);
        self.clauses.extend(other.clauses.iter().cloned());
        self
    }
}

impl DeviceClaims {
    pub fn read(objects: &Objects, catalog: &Catalog) -> Self {
        let templates = objects.device_claim_templates.iter();
        Self(templates.map(|(key, template)| (key.clone(), of_claim(catalog, &template.spec.spec.devices))).collect())
    }

    pub fn of_pod(&self, namespace: &Text, spec: &PodSpec) -> Result<Devices, String> {
        spec.resource_claims.iter().try_fold(Devices::default(), |all, claim| {
            let name = &claim.resource_claim_template_name;
            let why = match self.0.get(&api::key(namespace, name)) {
                Some(Ok(devices)) => return Ok(all.and(devices)),
                Some(Err(why)) => why.clone(),
                None if name.is_empty() => {
                    "has no resourceClaimTemplateName, and a claim that pods can share is not supported".into()
                }
                None => format!("names ResourceClaimTemplate {name}, which is not in the input"),
            };
            Err(format!("its resource claim {} {why}", claim.name))
        })
    }

    /// Marks a pod that gets its GPU from the device plugin, where others may claim theirs.
    pub fn plugin_label(&self, requests: &Resources) -> Option<(Text, Text)> {
        (!self.0.is_empty() && requests.has(PLUGIN_GPUS)).then(|| (GPU_SOURCE.into(), PLUGIN.into()))
    }
}

/// A node has the driver for claims or the device plugin. Both would give out the same GPUs.
pub fn away_from_plugin(requests: &Resources) -> Option<PodTerm> {
    requests.has(names::CLAIMED_GPUS).then(|| {
        let selector = Selector(vec![Requirement::equals(GPU_SOURCE, &PLUGIN.into())]);
        let query = PodQuery { selector, namespaces: BTreeSet::new(), namespace_selector: Some(Selector::default()) };
        PodTerm { key: names::HOSTNAME.into(), query }
    })
}

fn of_claim(catalog: &Catalog, claim: &DeviceClaim) -> Result<Devices, String> {
    if !claim.constraints.is_empty() {
        return Err("has constraints, which are not supported".into());
    }
    claim.requests.iter().try_fold(Devices::default(), |all, request| {
        let devices =
            of_request(catalog, request).map_err(|what| format!("has the request {} with {what}", request.name));
        Ok(all.and(&devices?))
    })
}

fn of_request(catalog: &Catalog, request: &DeviceRequest) -> Result<Devices, String> {
    let unsupported = |what: &str| format!("{what}, which is not supported");
    let exact = request.exactly.as_ref().ok_or_else(|| unsupported("firstAvailable or no `exactly`"))?;
    let kind = DeviceKind::ALL.into_iter().find(|kind| exact.device_class_name == kind.class());
    let kind = kind.ok_or_else(|| unsupported(&format!("the DeviceClass {}", exact.device_class_name)))?;
    if !["", "ExactCount"].contains(&exact.allocation_mode.as_str()) {
        return Err(unsupported(&format!("allocationMode {}", exact.allocation_mode)));
    }
    exact.other.keys().next().map_or(Ok(()), |field| Err(unsupported(field)))?;
    let clauses = exact.selectors.iter().map(|selector| {
        let values = types_selected(catalog, kind, &selector.cel.expression)?;
        Ok(Requirement { key: names::INSTANCE_TYPE.into(), operator: Operator::In, values }.into())
    });
    let counts = [(kind.resource(), exact.count.map_or(1, |count| count.0.max(1)))].into_iter().collect();
    Ok(Devices { counts, clauses: clauses.collect::<Result<_, String>>()? })
}

/// By node. A pool counts at its newest generation, and only once that has all of its slices.
pub fn published(objects: &Objects) -> BTreeMap<&Text, Resources> {
    let mut by_node: BTreeMap<&Text, Resources> = BTreeMap::new();
    for kind in DeviceKind::ALL {
        let mut pools: BTreeMap<(&Text, &Text), Vec<&ResourceSliceSpec>> = BTreeMap::new();
        let slices = objects.resource_slices.values().map(|slice| &slice.spec);
        for slice in slices.filter(|slice| slice.driver == kind.driver()) {
            pools.entry((&slice.node_name, &slice.pool.name)).or_default().push(slice);
        }
        for ((node, _), mut slices) in pools {
            let newest = slices.iter().map(|slice| slice.pool.generation).max();
            slices.retain(|slice| Some(slice.pool.generation) == newest);
            if slices.iter().all(|slice| slice.pool.resource_slice_count.0 <= slices.len() as i64) {
                let count = slices.iter().flat_map(|slice| &slice.devices).filter(|one| is_of(kind, one)).count();
                by_node.entry(node).or_default().add(&[(kind.resource(), count as i64)].into_iter().collect());
            }
        }
    }
    by_node
}

/// The drivers also list the parts of a partitioned GPU, and ordinary network interfaces.
fn is_of(kind: DeviceKind, device: &api::Device) -> bool {
    match kind {
        DeviceKind::Gpu => !device.name.contains("mig"),
        DeviceKind::Efa => device.attributes.pci_device.string == EFA_DEVICE,
    }
}
