//! Launch templates as EC2 takes them.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{
    CapacityReservationPreference, CapacityReservationTarget, LaunchTemplateBlockDeviceMappingRequest,
    LaunchTemplateCapacityReservationSpecificationRequest, LaunchTemplateEbsBlockDeviceRequest,
    LaunchTemplateIamInstanceProfileSpecificationRequest, LaunchTemplateInstanceMarketOptionsRequest,
    LaunchTemplateInstanceMetadataOptionsRequest, LaunchTemplateInstanceNetworkInterfaceSpecificationRequest,
    LaunchTemplatePlacementRequest, LaunchTemplateTagSpecificationRequest, LaunchTemplatesMonitoringRequest,
    MarketType, RequestLaunchTemplateData, ResourceType, Tenancy,
};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;

use super::profile::unless_done;
use super::{Aws, AwsError, ec2_tags, failed, filter, tagging, time};
use crate::api::{BlockDevice, GI, Int, Text, is_default};
use crate::control::{TemplateSpec, cluster_tag};

fn small(number: Option<Int>) -> Option<i32> {
    number.and_then(|number| number.0.try_into().ok())
}

fn stated(text: &Text) -> Option<String> {
    text.non_empty().map(Text::to_string)
}

fn data(spec: &TemplateSpec) -> RequestLaunchTemplateData {
    let or = |text: &'_ Text, default: &str| stated(text).unwrap_or_else(|| default.into());
    let metadata = LaunchTemplateInstanceMetadataOptionsRequest::builder()
        .http_endpoint(or(&spec.metadata.http_endpoint, "enabled").as_str().into())
        .http_protocol_ipv6(or(&spec.metadata.http_protocol_ipv6, "disabled").as_str().into())
        .http_tokens(or(&spec.metadata.http_tokens, "required").as_str().into())
        .instance_metadata_tags(if spec.has_metadata_tags { "enabled" } else { "disabled" }.into())
        .http_put_response_hop_limit(small(spec.metadata.http_put_response_hop_limit).unwrap_or(1));
    // A node that was not planned on a reservation must not use one up.
    let reservation = LaunchTemplateCapacityReservationSpecificationRequest::builder();
    let reservation = match &spec.reservation {
        Some(id) => reservation
            .capacity_reservation_preference(CapacityReservationPreference::CapacityReservationsOnly)
            .capacity_reservation_target(
                CapacityReservationTarget::builder().capacity_reservation_id(id.as_str()).build(),
            ),
        None => reservation.capacity_reservation_preference(CapacityReservationPreference::None),
    };
    let tagged =
        [ResourceType::NetworkInterface].into_iter().chain(spec.is_spot.then_some(ResourceType::SpotInstancesRequest));
    let tagged = tagged.map(|kind| {
        LaunchTemplateTagSpecificationRequest::builder().resource_type(kind).set_tags(ec2_tags(&spec.tags)).build()
    });
    let placement = LaunchTemplatePlacementRequest::builder()
        .set_group_id(spec.placement.group.as_ref().map(Text::to_string))
        .set_partition_number(spec.placement.partition)
        .set_tenancy(spec.placement.is_dedicated.then_some(Tenancy::Dedicated));
    let block = LaunchTemplateInstanceMarketOptionsRequest::builder().market_type(MarketType::CapacityBlock);
    RequestLaunchTemplateData::builder()
        .set_placement((!is_default(&spec.placement)).then(|| placement.build()))
        .set_instance_market_options(spec.is_capacity_block.then(|| block.build()))
        .image_id(spec.image.as_str())
        .set_user_data((!spec.user_data.is_empty()).then(|| BASE64_STANDARD.encode(&spec.user_data)))
        .iam_instance_profile(
            LaunchTemplateIamInstanceProfileSpecificationRequest::builder().name(spec.profile.as_str()).build(),
        )
        .set_block_device_mappings((!spec.devices.is_empty()).then(|| spec.devices.iter().map(disk).collect()))
        .set_network_interfaces(Some(
            (0..spec.efa_interfaces.max(1) as i32).map(|card| interface(spec, card)).collect(),
        ))
        .metadata_options(metadata.build())
        .monitoring(LaunchTemplatesMonitoringRequest::builder().enabled(spec.monitoring).build())
        .capacity_reservation_specification(reservation.build())
        .set_tag_specifications(Some(tagged.collect()))
        .build()
}

/// With EFA there is one on each network card.
fn interface(spec: &TemplateSpec, card: i32) -> LaunchTemplateInstanceNetworkInterfaceSpecificationRequest {
    let (has_efa, prefixes) = (spec.efa_interfaces > 0, small(spec.ip_prefixes).filter(|_| card == 0));
    LaunchTemplateInstanceNetworkInterfaceSpecificationRequest::builder()
        .device_index(card.min(1))
        .set_network_card_index(has_efa.then_some(card))
        .set_interface_type(has_efa.then(|| "efa".into()))
        .set_groups(Some(spec.security_groups.clone()))
        .set_associate_public_ip_address(spec.public_ip)
        .set_ipv4_prefix_count(prefixes.filter(|_| !spec.is_ipv6))
        .set_ipv6_prefix_count(prefixes.filter(|_| spec.is_ipv6))
        .set_ipv6_address_count(spec.is_ipv6.then_some(1))
        .set_primary_ipv6((spec.is_ipv6 && card == 0).then_some(true))
        .build()
}

fn disk(device: &BlockDevice) -> LaunchTemplateBlockDeviceMappingRequest {
    let ebs = &device.ebs;
    let volume = LaunchTemplateEbsBlockDeviceRequest::builder()
        .set_volume_size(small(ebs.volume_size.map(|size| Int((size.units() + GI - 1) / GI))))
        .set_volume_type(ebs.volume_type.non_empty().map(|kind| kind.as_str().into()))
        .set_iops(small(ebs.iops))
        .set_throughput(small(ebs.throughput))
        .set_encrypted(ebs.encrypted.map(|flag| flag.0))
        .set_kms_key_id(stated(&ebs.kms_key_id))
        .set_snapshot_id(stated(&ebs.snapshot_id))
        .set_delete_on_termination(ebs.delete_on_termination.map(|flag| flag.0))
        .set_volume_initialization_rate(small(ebs.volume_initialization_rate));
    LaunchTemplateBlockDeviceMappingRequest::builder()
        .device_name(device.device_name.as_str())
        .ebs(volume.build())
        .build()
}

impl Aws {
    pub async fn ensure_template(&self, spec: &TemplateSpec) -> Result<(), AwsError> {
        let request = self
            .ec2
            .create_launch_template()
            .launch_template_name(spec.name().as_str())
            .launch_template_data(data(spec));
        let reply = request.tag_specifications(tagging(ResourceType::LaunchTemplate, &spec.tags)).send().await;
        unless_done(
            reply.map_err(failed("ec2:CreateLaunchTemplate")),
            "InvalidLaunchTemplateName.AlreadyExistsException",
        )
    }

    /// Those of dovetail's making for this cluster, with when each was made.
    pub async fn templates(&self, cluster: &str) -> Result<BTreeMap<Text, Timestamp>, AwsError> {
        let request = self
            .ec2
            .describe_launch_templates()
            .filters(filter("launch-template-name", [format!("{}*", TemplateSpec::NAME_PREFIX)]))
            .filters(filter(format!("tag:{}", cluster_tag(cluster)), ["owned"]));
        let listed = request
            .into_paginator()
            .items()
            .send()
            .try_collect()
            .await
            .map_err(failed("ec2:DescribeLaunchTemplates"))?;
        Ok(listed
            .iter()
            .filter_map(|found| Some((found.launch_template_name()?.into(), time(found.create_time()?)?)))
            .collect())
    }

    pub async fn delete_template(&self, name: &str) -> Result<(), AwsError> {
        let reply = self.ec2.delete_launch_template().launch_template_name(name).send().await;
        unless_done(reply.map_err(failed("ec2:DeleteLaunchTemplate")), "InvalidLaunchTemplateName.NotFoundException")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_classs_settings_reach_the_request() {
        let class = r#"{"spec": {"amiFamily": "Bottlerocket", "metadataOptions": {"httpPutResponseHopLimit": 2}}, "status": {"instanceProfile": "p", "securityGroups": [{"id": "sg-1"}]}}"#;
        let spec = TemplateSpec {
            efa_interfaces: 2,
            reservation: Some("cr-1".into()),
            ..TemplateSpec::of_class(&serde_json::from_str(class).unwrap(), false)
        };
        let data = data(&spec);
        let disks: Vec<_> = data
            .block_device_mappings()
            .iter()
            .map(|disk| (disk.device_name().unwrap(), disk.ebs().unwrap().volume_size().unwrap()))
            .collect();
        assert_eq!(disks, [("/dev/xvda", 4), ("/dev/xvdb", 20)]);
        let cards: Vec<_> = data
            .network_interfaces()
            .iter()
            .map(|each| (each.network_card_index(), each.device_index(), each.groups()))
            .collect();
        assert_eq!(cards, [(Some(0), Some(0), &["sg-1".to_owned()][..]), (Some(1), Some(1), &["sg-1".to_owned()][..])]);
        let metadata = data.metadata_options().unwrap();
        assert_eq!(
            (metadata.http_put_response_hop_limit(), metadata.http_tokens().unwrap().as_str()),
            (Some(2), "required")
        );
        assert_eq!(metadata.instance_metadata_tags().unwrap().as_str(), "disabled");
        assert_eq!(data.iam_instance_profile().unwrap().name(), Some("p"));
        assert_eq!(
            data.capacity_reservation_specification()
                .unwrap()
                .capacity_reservation_target()
                .unwrap()
                .capacity_reservation_id(),
            Some("cr-1")
        );
    }
}
