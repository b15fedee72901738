//! Launching, finding and terminating instances.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::config::retry::RetryConfig;
use aws_sdk_ec2::operation::create_fleet::builders::CreateFleetFluentBuilder;
use aws_sdk_ec2::types::{
    DefaultTargetCapacityType, Filter, FleetLaunchTemplateConfigRequest, FleetLaunchTemplateOverridesRequest,
    FleetLaunchTemplateSpecificationRequest, FleetOnDemandAllocationStrategy, FleetType,
    InstanceNetworkInterfaceSpecification, InstanceStateName, LaunchTemplateAndOverridesResponse,
    LaunchTemplateSpecification, OnDemandOptionsRequest, ResourceType, SpotAllocationStrategy, SpotOptionsRequest,
    SummaryStatus, TargetCapacitySpecificationRequest,
};
use jiff::Timestamp;

use super::profile::unless_done;
use super::selectors::text;
use super::{Aws, AwsError, ec2_tags, failed, filter, tag_map, tagging, time};
use crate::api::{Labels, Text, names};
use crate::catalog::CapacityType;
use crate::control::{
    Concern, Fleet, Instance, InstanceState, LaunchReply, Launched, StateReason, TemplateSpec, cluster_tag,
};
use crate::snapshot::stored::LaunchOrder;

/// EC2 takes no more values in a filter.
const MOST_FILTER_VALUES: usize = 200;
const PAGE_SIZE: i32 = 1000;

fn instance(described: &aws_sdk_ec2::types::Instance) -> Instance {
    let reason = described.state_reason();
    Instance {
        id: text(described.instance_id()),
        instance_type: text(described.instance_type().map(|name| name.as_str())),
        zone: text(described.placement().and_then(|placement| placement.availability_zone())),
        launched: described.launch_time().and_then(time),
        state: match described.state().and_then(|state| state.name()) {
            Some(InstanceStateName::Terminated) => InstanceState::Terminated,
            Some(InstanceStateName::ShuttingDown) => InstanceState::ShuttingDown,
            Some(InstanceStateName::Stopping | InstanceStateName::Stopped) => InstanceState::Stopped,
            _ => InstanceState::Running,
        },
        state_reason: StateReason {
            code: text(reason.and_then(|reason| reason.code())),
            message: text(reason.and_then(|reason| reason.message())),
        },
        tags: tag_map(described.tags()),
        profile: text(described.iam_instance_profile().and_then(|profile| profile.arn()?.rsplit('/').next())),
    }
}

/// EC2 names the place of an override by its subnet, its zone or both.
fn concern<'a>(order: &'a LaunchOrder, named: Option<&'a LaunchTemplateAndOverridesResponse>) -> Concern<'a> {
    let Some(named) = named.and_then(|named| named.overrides()) else { return Concern::default() };
    let by_subnet = order.choices.iter().find(|choice| named.subnet_id() == Some(order.subnet_of(choice)));
    Concern {
        instance_type: named.instance_type().map(|name| name.as_str()),
        zone: by_subnet.map(|choice| order.zone_of(choice).as_str()).or(named.availability_zone()),
    }
}

impl Aws {
    fn fleet_request(&self, order: &LaunchOrder) -> CreateFleetFluentBuilder {
        let configs = order.choices.iter().zip(0..).map(|(choice, priority)| {
            let template = FleetLaunchTemplateSpecificationRequest::builder()
                .launch_template_name(choice.template.as_str())
                .version("$Latest");
            let overrides = FleetLaunchTemplateOverridesRequest::builder()
                .instance_type(choice.instance_type.as_str().into())
                .subnet_id(order.subnet_of(choice).as_str())
                .availability_zone(order.zone_of(choice).as_str())
                .image_id(choice.image.as_str())
                .priority(priority.into());
            FleetLaunchTemplateConfigRequest::builder()
                .launch_template_specification(template.build())
                .overrides(overrides.build())
                .build()
        });
        let request =
            self.ec2.create_fleet().r#type(FleetType::Instant).set_launch_template_configs(Some(configs.collect()));
        let (request, market) = if order.capacity_type == CapacityType::Spot {
            let options =
                SpotOptionsRequest::builder().allocation_strategy(SpotAllocationStrategy::PriceCapacityOptimized);
            (request.spot_options(options.build()), DefaultTargetCapacityType::Spot)
        } else if order.block_end.is_some() {
            (request, DefaultTargetCapacityType::CapacityBlock)
        } else {
            let options =
                OnDemandOptionsRequest::builder().allocation_strategy(FleetOnDemandAllocationStrategy::Prioritized);
            (request.on_demand_options(options.build()), DefaultTargetCapacityType::OnDemand)
        };
        let tagged =
            [ResourceType::Instance, ResourceType::Volume, ResourceType::Fleet].map(|kind| tagging(kind, &order.tags));
        request
            .target_capacity_specification(
                TargetCapacitySpecificationRequest::builder()
                    .total_target_capacity(1)
                    .default_target_capacity_type(market)
                    .build(),
            )
            .set_tag_specifications(Some(tagged.into()))
            .set_context(order.context.non_empty().map(Text::to_string))
    }

    /// Creates the template, which is free, and asks whether a launch from it would be allowed. CreateFleet's own dry run
    /// looks at little, so that of RunInstances follows.
    pub async fn try_launch(&self, spec: &TemplateSpec, order: &LaunchOrder) -> Result<(), AwsError> {
        const ALLOWED: &str = "DryRunOperation";
        self.ensure_template(spec).await?;
        unless_done(self.fleet_request(order).dry_run(true).send().await.map_err(failed("ec2:CreateFleet")), ALLOWED)?;
        let interface = InstanceNetworkInterfaceSpecification::builder()
            .device_index(0)
            .subnet_id(order.subnet.as_str())
            .set_groups(Some(spec.security_groups.clone()));
        let tagged = [ResourceType::Instance, ResourceType::Volume, ResourceType::NetworkInterface];
        let request = self
            .ec2
            .run_instances()
            .dry_run(true)
            .min_count(1)
            .max_count(1)
            .launch_template(
                LaunchTemplateSpecification::builder()
                    .launch_template_name(spec.name().as_str())
                    .version("$Latest")
                    .build(),
            )
            .set_instance_type(order.choices.first().map(|choice| choice.instance_type.as_str().into()))
            .network_interfaces(interface.build())
            .set_tag_specifications(Some(tagged.map(|kind| tagging(kind, &order.tags)).into()));
        unless_done(request.send().await.map_err(failed("ec2:RunInstances")), ALLOWED)
    }

    /// An error leaves it open whether an instance was launched; the same order and token are then safe to send again.
    pub async fn launch(&self, order: &LaunchOrder, token: &str) -> Result<LaunchReply, AwsError> {
        let request = self.fleet_request(order).client_token(token);
        let mut reply = LaunchReply::default();
        // The SDK's own retries would hide that an earlier try may have gone through.
        let request =
            request.customize().config_override(aws_sdk_ec2::Config::builder().retry_config(RetryConfig::disabled()));
        match request.send().await.map_err(failed("ec2:CreateFleet")) {
            Ok(fleet) => {
                reply.is_conclusive = true;
                for error in fleet.errors() {
                    let (code, message) = (error.error_code(), error.error_message());
                    let concern = concern(order, error.launch_template_and_overrides());
                    reply.file(order, code.unwrap_or_default(), message.unwrap_or_default(), concern);
                }
                reply.instance = fleet.instances().iter().find_map(|launched| {
                    let chosen = concern(order, launched.launch_template_and_overrides());
                    let instance_type = launched.instance_type().map(|name| name.as_str()).or(chosen.instance_type);
                    Some(Launched {
                        id: launched.instance_ids().first()?.as_str().into(),
                        instance_type: instance_type.unwrap_or(&order.choices.first()?.instance_type).into(),
                        zone: chosen.zone.unwrap_or(&order.zone).into(),
                    })
                });
            }
            Err(error) if error.is_final && !error.code.starts_with("Idempotent") => {
                reply.file(order, &error.code, &error.to_string(), Concern::default())
            }
            Err(error) => return Err(error),
        }
        Ok(reply)
    }

    /// The cluster's instances by their tags and, of the `claimed` ones, the rest by their IDs.
    pub async fn fleet(&self, cluster: &str, claimed: BTreeSet<Text>) -> Result<Fleet, AwsError> {
        let tagged = vec![
            filter("tag-key", [names::NODE_POOL]),
            filter(format!("tag:{}", cluster_tag(cluster)), ["owned"]),
            filter("instance-state-name", ["pending", "running", "shutting-down", "stopping", "stopped"]),
        ];
        let mut fleet = Fleet { absent: claimed, ..Fleet::default() };
        self.describe(tagged, &mut fleet).await?;
        let unlisted: Vec<Text> = fleet.absent.iter().cloned().collect();
        for ids in unlisted.chunks(MOST_FILTER_VALUES) {
            // As a filter, an unknown ID is no error.
            self.describe(vec![filter("instance-id", ids)], &mut fleet).await?;
        }
        Ok(fleet)
    }

    async fn describe(&self, filters: Vec<Filter>, fleet: &mut Fleet) -> Result<(), AwsError> {
        let request = self.ec2.describe_instances().set_filters(Some(filters));
        let mut reservations = request.into_paginator().page_size(PAGE_SIZE).items().send();
        while let Some(reservation) = reservations.try_next().await.map_err(failed("ec2:DescribeInstances"))? {
            for found in reservation.instances().iter().map(instance) {
                fleet.absent.remove(&found.id);
                fleet.instances.insert(found.id.clone(), found);
            }
        }
        Ok(())
    }

    /// Of all the account's instances, by ID: since when each has failed a status check.
    pub async fn impaired(&self) -> Result<BTreeMap<Text, Timestamp>, AwsError> {
        let mut statuses = self.ec2.describe_instance_status().into_paginator().page_size(PAGE_SIZE).items().send();
        let mut impaired = BTreeMap::new();
        while let Some(status) = statuses.try_next().await.map_err(failed("ec2:DescribeInstanceStatus"))? {
            let own = [status.system_status(), status.instance_status()].into_iter().flatten();
            let own =
                own.filter(|check| check.status() == Some(&SummaryStatus::Impaired)).flat_map(|check| check.details());
            let of_ebs = status.attached_ebs_status().filter(|check| check.status() == Some(&SummaryStatus::Impaired));
            let of_ebs = of_ebs.into_iter().flat_map(|check| check.details()).map(|detail| detail.impaired_since());
            let since = own.map(|detail| detail.impaired_since()).chain(of_ebs).flatten().filter_map(time).min();
            impaired.extend(since.map(|since| (text(status.instance_id()), since)));
        }
        Ok(impaired)
    }

    /// Returns whether EC2 knew the instance. One that is very new may not be known yet.
    pub async fn terminate(&self, id: &str) -> Result<bool, AwsError> {
        known(self.ec2.terminate_instances().instance_ids(id).send().await.map_err(failed("ec2:TerminateInstances")))
    }

    pub async fn tag(&self, id: &str, tags: &Labels) -> Result<bool, AwsError> {
        known(
            self.ec2
                .create_tags()
                .resources(id)
                .set_tags(ec2_tags(tags))
                .send()
                .await
                .map_err(failed("ec2:CreateTags")),
        )
    }
}

fn known<T>(reply: Result<T, AwsError>) -> Result<bool, AwsError> {
    reply.map(|_| true).or_else(|error| if error.code == "InvalidInstanceID.NotFound" { Ok(false) } else { Err(error) })
}
