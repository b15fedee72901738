//! Whole NVIDIA GPUs by Dynamic Resource Allocation, counted as a resource of their own.

use std::collections::BTreeMap;

use crate::api::{self, DeviceRequest, Objects, PodResourceClaim, PodSpec, ResourceSliceSpec, Text};

/// The driver, and its DeviceClass.
const NVIDIA: &str = "gpu.nvidia.com";

/// How many the pod's claims ask for, or else what dovetail cannot plan for.
pub fn claimed_gpus(objects: &Objects, namespace: &Text, spec: &PodSpec) -> Result<i64, String> {
    let of_claim = |claim: &PodResourceClaim| {
        gpus_of(objects, namespace, claim).map_err(|why| format!("its resource claim {} {why}", claim.name))
    };
    spec.resource_claims.iter().try_fold(0, |sum: i64, claim| Ok(sum.saturating_add(of_claim(claim)?)))
}

fn gpus_of(objects: &Objects, namespace: &Text, claim: &PodResourceClaim) -> Result<i64, String> {
    let name = claim
        .resource_claim_template_name
        .non_empty()
        .ok_or("has no resourceClaimTemplateName, and a claim that pods can share is not supported")?;
    let template = objects.device_claim_templates.get(&api::key(namespace, name));
    let devices = &template
        .ok_or_else(|| format!("names ResourceClaimTemplate {name}, which is not in the input"))?
        .spec
        .spec
        .devices;
    if !devices.constraints.is_empty() {
        return Err("has constraints, which are not supported".into());
    }
    devices.requests.iter().try_fold(0, |sum: i64, request| Ok(sum.saturating_add(count(request)?)))
}

fn count(request: &DeviceRequest) -> Result<i64, String> {
    let unsupported = |what: String| format!("has the request {} with {what}, which is not supported", request.name);
    let exact = request.exactly.as_ref().ok_or_else(|| unsupported("firstAvailable or no `exactly`".into()))?;
    match exact.other.keys().next() {
        _ if exact.device_class_name != NVIDIA => {
            Err(unsupported(format!("the DeviceClass {}", exact.device_class_name)))
        }
        _ if !["", "ExactCount"].contains(&exact.allocation_mode.as_str()) => {
            Err(unsupported(format!("allocationMode {}", exact.allocation_mode)))
        }
        Some(field) => Err(unsupported(field.to_string())),
        None => Ok(exact.count.map_or(1, |count| count.0.max(1))),
    }
}

/// By node. A pool counts at its newest generation, and only once that has all of its slices.
pub fn published_gpus(objects: &Objects) -> BTreeMap<&Text, i64> {
    let mut pools: BTreeMap<(&Text, &Text), Vec<&ResourceSliceSpec>> = BTreeMap::new();
    for slice in objects.resource_slices.values().map(|slice| &slice.spec).filter(|slice| slice.driver == NVIDIA) {
        pools.entry((&slice.node_name, &slice.pool.name)).or_default().push(slice);
    }
    let mut by_node = BTreeMap::new();
    for ((node, _), mut slices) in pools {
        let newest = slices.iter().map(|slice| slice.pool.generation).max();
        slices.retain(|slice| Some(slice.pool.generation) == newest);
        if slices.iter().all(|slice| slice.pool.resource_slice_count.0 <= slices.len() as i64) {
            // The driver lists the slices of a partitioned GPU too.
            let whole = slices.iter().flat_map(|slice| &slice.devices).filter(|device| !device.name.contains("mig"));
            *by_node.entry(node).or_default() += whole.count() as i64;
        }
    }
    by_node
}
