//! Dynamic Resource Allocation.

use super::meta::section;
use super::{Int, Metadata, OtherFields, Text};

section! {
    #[derive(Eq, Hash)]
    pub struct PodResourceClaim {
        name: Text,
        resource_claim_name: Text,
        resource_claim_template_name: Text,
    }

    pub struct ResourceClaimTemplate {
        metadata: Metadata,
        spec: ResourceClaimTemplateSpec,
    }

    pub struct ResourceClaimTemplateSpec {
        spec: ResourceClaimSpec,
    }

    pub struct ResourceClaimSpec {
        devices: DeviceClaim,
    }

    pub struct DeviceClaim {
        requests: Vec<DeviceRequest>,
        constraints: Vec<OtherFields>,
    }

    pub struct DeviceRequest {
        name: Text,
        exactly: Option<ExactDeviceRequest>,
    }

    pub struct ExactDeviceRequest {
        device_class_name: Text,
        allocation_mode: Text,
        count: Option<Int>,
        selectors: Vec<DeviceSelector>,
        #[serde(flatten)]
        other: OtherFields,
    }

    pub struct DeviceSelector {
        cel: CelSelector,
    }

    pub struct CelSelector {
        expression: Text,
    }

    pub struct ResourceSlice {
        metadata: Metadata,
        spec: ResourceSliceSpec,
    }

    pub struct ResourceSliceSpec {
        driver: Text,
        node_name: Text,
        pool: ResourcePool,
        devices: Vec<Device>,
    }

    pub struct ResourcePool {
        name: Text,
        generation: Int,
        resource_slice_count: Int,
    }

    pub struct Device {
        name: Text,
        attributes: DeviceAttributes,
    }

    pub struct DeviceAttributes {
        #[serde(rename = "dra.net/pciDevice", alias = "pciDevice")]
        pci_device: DeviceAttribute,
    }

    pub struct DeviceAttribute {
        string: Text,
    }
}
