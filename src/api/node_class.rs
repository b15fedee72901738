//! Karpenter's EC2NodeClass.

use schemars::JsonSchema;

use super::meta::section;
use super::{Condition, Expression, Flag, Int, Labels, Metadata, OtherFields, Quantity, Text};

section! {
    #[derive(JsonSchema)]
    pub struct NodeClass {
        #[schemars(skip)]
        metadata: Metadata,
        spec: NodeClassSpec,
        status: NodeClassStatus,
    }

    #[derive(JsonSchema)]
    pub struct NodeClassSpec {
        subnet_selector_terms: Vec<SelectorTerm>,
        security_group_selector_terms: Vec<SelectorTerm>,
        ami_selector_terms: Vec<SelectorTerm>,
        capacity_reservation_selector_terms: Vec<SelectorTerm>,
        placement_group_selector: PlacementGroupSelector,
        ami_family: Text,
        role: Text,
        instance_profile: Text,
        kubelet: Kubelet,
        block_device_mappings: Vec<BlockDevice>,
        instance_store_policy: Text,
        metadata_options: MetadataOptions,
        user_data: Text,
        tags: Labels,
        context: Text,
        detailed_monitoring: Flag,
        #[serde(rename = "associatePublicIPAddress")]
        associate_public_ip_address: Option<Flag>,
        ip_prefix_count: Option<Int>,
        #[serde(flatten)]
        other: OtherFields,
    }

    #[derive(JsonSchema)]
    pub struct SelectorTerm {
        id: Text,
        name: Text,
        tags: Labels,
        alias: Text,
        owner: Text,
        ssm_parameter: Text,
        #[serde(rename = "ownerID")]
        owner_id: Text,
        instance_match_criteria: Text,
    }

    #[derive(JsonSchema)]
    pub struct PlacementGroupSelector {
        id: Text,
        name: Text,
    }

    /// What that finds. Karpenter's status has no place for it.
    pub struct PlacementGroup {
        id: Text,
        strategy: Option<PlacementStrategy>,
        partitions: u32,
    }

    #[derive(JsonSchema)]
    pub struct Kubelet {
        #[serde(rename = "clusterDNS")]
        cluster_dns: Vec<Text>,
        max_pods: Option<Int>,
        pods_per_core: Option<Int>,
        kube_reserved: Labels,
        system_reserved: Labels,
        eviction_hard: Labels,
        /// Settings that do not change a node's size. They go to the kubelet as they are.
        #[serde(flatten)]
        other: OtherFields,
    }

    #[derive(JsonSchema)]
    pub struct BlockDevice {
        device_name: Text,
        root_volume: Flag,
        ebs: Ebs,
    }

    #[derive(JsonSchema)]
    pub struct Ebs {
        volume_size: Option<Quantity>,
        volume_type: Text,
        iops: Option<Int>,
        throughput: Option<Int>,
        encrypted: Option<Flag>,
        #[serde(rename = "kmsKeyID")]
        kms_key_id: Text,
        #[serde(rename = "snapshotID")]
        snapshot_id: Text,
        delete_on_termination: Option<Flag>,
        volume_initialization_rate: Option<Int>,
    }

    #[derive(JsonSchema)]
    pub struct MetadataOptions {
        http_endpoint: Text,
        #[serde(rename = "httpProtocolIPv6")]
        http_protocol_ipv6: Text,
        http_put_response_hop_limit: Option<Int>,
        http_tokens: Text,
    }

    #[derive(JsonSchema)]
    pub struct NodeClassStatus {
        subnets: Vec<SubnetStatus>,
        security_groups: Vec<SecurityGroupStatus>,
        amis: Vec<ImageStatus>,
        capacity_reservations: Vec<ReservationStatus>,
        instance_profile: Text,
        conditions: Vec<Condition>,
    }

    #[derive(JsonSchema)]
    pub struct SubnetStatus {
        id: Text,
        zone: Text,
        #[serde(rename = "zoneID")]
        zone_id: Text,
    }

    #[derive(JsonSchema)]
    pub struct SecurityGroupStatus {
        id: Text,
        name: Text,
    }

    #[derive(JsonSchema)]
    pub struct ImageStatus {
        id: Text,
        name: Text,
        deprecated: Flag,
        requirements: Vec<Expression>,
    }

    #[derive(JsonSchema)]
    pub struct ReservationStatus {
        id: Text,
        availability_zone: Text,
        instance_type: Text,
        instance_match_criteria: Text,
        #[serde(rename = "ownerID")]
        owner_id: Text,
        reservation_type: Text,
        /// dovetail writes it only for a capacity block, and takes other reservations out once they have ended.
        #[schemars(with = "Option<String>")]
        end_time: Option<jiff::Timestamp>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlacementStrategy {
    Cluster,
    Spread,
    Partition,
}

impl PlacementStrategy {
    pub fn parse(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

impl ReservationStatus {
    pub fn block_end(&self) -> Option<jiff::Timestamp> {
        self.end_time.filter(|_| self.reservation_type == super::names::CAPACITY_BLOCK)
    }
}
