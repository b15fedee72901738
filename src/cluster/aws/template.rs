//! Launch templates. Each is named after its content, so equal nodes share one across runs.

use aws_sdk_ec2::types::{
    CapacityReservationPreference, CapacityReservationTarget, LaunchTemplateBlockDeviceMappingRequest,
    LaunchTemplateCapacityReservationSpecificationRequest, LaunchTemplateEbsBlockDeviceRequest,
    LaunchTemplateIamInstanceProfileSpecificationRequest, LaunchTemplateInstanceMetadataOptionsRequest,
    LaunchTemplateInstanceNetworkInterfaceSpecificationRequest, LaunchTemplateTagSpecificationRequest,
    LaunchTemplatesMonitoringRequest, RequestLaunchTemplateData, ResourceType,
};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;

use super::profile::unless_done;
use super::{Aws, AwsError, ec2_tags, failed, tagging};
use crate::api::{BlockDevice, Ebs, Flag, GI, Int, Labels, MetadataOptions, NodeClass, Quantity, Text};
use crate::snapshot::{Family, digest};

#[derive(Clone, Debug, Default, Serialize)]
pub struct TemplateSpec {
    pub image: Text,
    pub user_data: String,
    pub is_spot: bool,
    pub reservation: Option<Text>,
    pub efa_interfaces: i64,
    pub tags: Labels,
    profile: Text,
    security_groups: Vec<String>,
    devices: Vec<BlockDevice>,
    metadata: MetadataOptions,
    monitoring: bool,
    public_ip: Option<bool>,
    ip_prefixes: Option<Int>,
    is_ipv6: bool,
}

fn small(number: Option<Int>) -> Option<i32> {
    number.and_then(|number| number.0.try_into().ok())
}

fn stated(text: &Text) -> Option<String> {
    text.non_empty().map(Text::to_string)
}

impl TemplateSpec {
    /// What the class decides. Its status must be resolved.
    pub fn of_class(class: &NodeClass, is_ipv6: bool) -> Self {
        let spec = &class.spec;
        let default_disk = |(name, gib): &(&str, i64)| BlockDevice {
            device_name: (*name).into(),
            ebs: Ebs {
                volume_size: Some(Quantity::of("", gib * GI)),
                volume_type: "gp3".into(),
                encrypted: Some(Flag(true)),
                ..Ebs::default()
            },
            ..BlockDevice::default()
        };
        let defaults = || Family::of(spec).default_disks().iter().map(default_disk).collect();
        Self {
            profile: class.status.instance_profile.clone(),
            security_groups: class.status.security_groups.iter().map(|group| group.id.to_string()).collect(),
            devices: if spec.block_device_mappings.is_empty() {
                defaults()
            } else {
                spec.block_device_mappings.clone()
            },
            metadata: spec.metadata_options.clone(),
            monitoring: spec.detailed_monitoring.0,
            public_ip: spec.associate_public_ip_address.map(|flag| flag.0),
            ip_prefixes: spec.ip_prefix_count,
            is_ipv6,
            ..Self::default()
        }
    }

    pub fn name(&self) -> Text {
        format!("dovetail/{}", digest(self)).into()
    }

    fn data(&self) -> RequestLaunchTemplateData {
        let or = |text: &'_ Text, default: &str| stated(text).unwrap_or_else(|| default.into());
        let metadata = LaunchTemplateInstanceMetadataOptionsRequest::builder()
            .http_endpoint(or(&self.metadata.http_endpoint, "enabled").as_str().into())
            .http_protocol_ipv6(or(&self.metadata.http_protocol_ipv6, "disabled").as_str().into())
            .http_tokens(or(&self.metadata.http_tokens, "required").as_str().into())
            .http_put_response_hop_limit(small(self.metadata.http_put_response_hop_limit).unwrap_or(1));
        // A node that was not planned on a reservation must not use one up.
        let reservation = LaunchTemplateCapacityReservationSpecificationRequest::builder();
        let reservation = match &self.reservation {
            Some(id) => reservation
                .capacity_reservation_preference(CapacityReservationPreference::CapacityReservationsOnly)
                .capacity_reservation_target(
                    CapacityReservationTarget::builder().capacity_reservation_id(id.as_str()).build(),
                ),
            None => reservation.capacity_reservation_preference(CapacityReservationPreference::None),
        };
        let tagged = [ResourceType::NetworkInterface]
            .into_iter()
            .chain(self.is_spot.then_some(ResourceType::SpotInstancesRequest));
        let tagged = tagged.map(|kind| {
            LaunchTemplateTagSpecificationRequest::builder().resource_type(kind).set_tags(ec2_tags(&self.tags)).build()
        });
        RequestLaunchTemplateData::builder()
            .image_id(self.image.as_str())
            .set_user_data((!self.user_data.is_empty()).then(|| BASE64_STANDARD.encode(&self.user_data)))
            .iam_instance_profile(
                LaunchTemplateIamInstanceProfileSpecificationRequest::builder().name(self.profile.as_str()).build(),
            )
            .set_block_device_mappings((!self.devices.is_empty()).then(|| self.devices.iter().map(disk).collect()))
            .set_network_interfaces(Some(
                (0..self.efa_interfaces.max(1) as i32).map(|card| self.interface(card)).collect(),
            ))
            .metadata_options(metadata.build())
            .monitoring(LaunchTemplatesMonitoringRequest::builder().enabled(self.monitoring).build())
            .capacity_reservation_specification(reservation.build())
            .set_tag_specifications(Some(tagged.collect()))
            .build()
    }

    /// With EFA there is one on each network card.
    fn interface(&self, card: i32) -> LaunchTemplateInstanceNetworkInterfaceSpecificationRequest {
        let (has_efa, prefixes) = (self.efa_interfaces > 0, small(self.ip_prefixes).filter(|_| card == 0));
        LaunchTemplateInstanceNetworkInterfaceSpecificationRequest::builder()
            .device_index(card.min(1))
            .set_network_card_index(has_efa.then_some(card))
            .set_interface_type(has_efa.then(|| "efa".into()))
            .set_groups(Some(self.security_groups.clone()))
            .set_associate_public_ip_address(self.public_ip)
            .set_ipv4_prefix_count(prefixes.filter(|_| !self.is_ipv6))
            .set_ipv6_prefix_count(prefixes.filter(|_| self.is_ipv6))
            .set_ipv6_address_count(self.is_ipv6.then_some(1))
            .set_primary_ipv6((self.is_ipv6 && card == 0).then_some(true))
            .build()
    }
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
            .launch_template_data(spec.data());
        let reply = request.tag_specifications(tagging(ResourceType::LaunchTemplate, &spec.tags)).send().await;
        unless_done(
            reply.map_err(failed("ec2:CreateLaunchTemplate")),
            "InvalidLaunchTemplateName.AlreadyExistsException",
        )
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
        let data = spec.data();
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
