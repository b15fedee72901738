//! What an EC2NodeClass's selectors find: subnets, security groups, images, capacity reservations and a placement group.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use aws_sdk_ec2::types::{Filter, PlacementGroupState, Subnet};

use super::{Aws, failed, filter, tag_map, time};
use crate::api::{
    NodeClass, PlacementGroup, PlacementGroupSelector, PlacementStrategy, ReservationStatus, SecurityGroupStatus,
    SelectorTerm, SubnetStatus, Text, is_default, names,
};
use crate::control::Resolved;

/// A term with nothing in it would match everything in the account.
pub(super) fn filters(term: &SelectorTerm, id_filter: &str, name_filter: &str) -> anyhow::Result<Option<Vec<Filter>>> {
    let tags = term.tags.iter().map(|(key, value)| {
        if *value == "*" { filter("tag-key", [key]) } else { filter(format!("tag:{key}"), [value]) }
    });
    let named = [(id_filter, &term.id), (name_filter, &term.name)].into_iter().filter(|(_, value)| !value.is_empty());
    let all: Vec<Filter> = tags.chain(named.map(|(name, value)| filter(name, [value]))).collect();
    ensure!(!all.is_empty(), "a selector term has no id, name or tags");
    Ok(Some(all))
}

impl Aws {
    /// Only reads. `version` is that of Kubernetes, such as `1.33`.
    pub async fn resolve(&self, class: &NodeClass, version: &str) -> anyhow::Result<Resolved> {
        let mut resolved = Resolved::default();
        let (subnets, groups, images) =
            tokio::join!(self.subnets(class), self.security_groups(class), self.images(class, version));
        for subnet in subnets? {
            let [id, zone, zone_id] =
                [subnet.subnet_id(), subnet.availability_zone(), subnet.availability_zone_id()].map(text);
            resolved.free_addresses.insert(id.clone(), subnet.available_ip_address_count().unwrap_or(0).into());
            resolved.has_public_subnet |= subnet.map_public_ip_on_launch() == Some(true);
            resolved.status.subnets.push(SubnetStatus { id, zone, zone_id });
        }
        (resolved.status.security_groups, resolved.status.amis) = (groups?, images?);
        ensure!(!resolved.status.subnets.is_empty(), "its subnetSelectorTerms match no subnet");
        ensure!(!resolved.status.security_groups.is_empty(), "its securityGroupSelectorTerms match no security group");
        ensure!(!resolved.status.amis.is_empty(), "its amiSelectorTerms match no image for Kubernetes {version}");
        ensure!(
            class.spec.role.is_empty() != class.spec.instance_profile.is_empty(),
            "it needs exactly one of role and instanceProfile"
        );
        if !class.spec.capacity_reservation_selector_terms.is_empty() {
            self.reservations(class, &mut resolved).await?;
        }
        if !is_default(&class.spec.placement_group_selector) {
            resolved.placement_group = Some(self.placement_group(&class.spec.placement_group_selector).await?);
        }
        Ok(resolved)
    }

    async fn placement_group(&self, selector: &PlacementGroupSelector) -> anyhow::Result<PlacementGroup> {
        let request = self.ec2.describe_placement_groups();
        let request = match selector.id.non_empty() {
            Some(id) => request.group_ids(id.as_str()),
            None => request.filters(filter("group-name", [&selector.name])),
        };
        let groups = match request.send().await.map_err(failed("ec2:DescribePlacementGroups")) {
            Err(error) if error.code.starts_with("InvalidPlacementGroup") => Vec::new(),
            reply => reply?.placement_groups.unwrap_or_default(),
        };
        // In a filter, `*` would match any name.
        let is_meant = |group: &&aws_sdk_ec2::types::PlacementGroup| {
            (!selector.id.is_empty() || group.group_name() == Some(&selector.name))
                && group.state() == Some(&PlacementGroupState::Available)
        };
        let group =
            groups.iter().find(is_meant).context("its placementGroupSelector matches no available placement group")?;
        let named = group.strategy().map_or("", |strategy| strategy.as_str());
        let strategy = PlacementStrategy::parse(named)
            .with_context(|| format!("its placement group's strategy {named} is not supported"))?;
        let partitions = group.partition_count().filter(|_| strategy == PlacementStrategy::Partition).unwrap_or(0);
        Ok(PlacementGroup {
            id: text(group.group_id()),
            strategy: Some(strategy),
            partitions: partitions.unsigned_abs(),
        })
    }

    async fn subnets(&self, class: &NodeClass) -> anyhow::Result<Vec<Subnet>> {
        let mut found = BTreeMap::new();
        for term in &class.spec.subnet_selector_terms {
            let mut subnets = self
                .ec2
                .describe_subnets()
                .set_filters(filters(term, "subnet-id", "tag:Name")?)
                .into_paginator()
                .items()
                .send();
            while let Some(subnet) = subnets.try_next().await.map_err(failed("ec2:DescribeSubnets"))? {
                found.insert(text(subnet.subnet_id()), subnet);
            }
        }
        Ok(found.into_values().collect())
    }

    async fn security_groups(&self, class: &NodeClass) -> anyhow::Result<Vec<SecurityGroupStatus>> {
        let mut found = BTreeMap::new();
        for term in &class.spec.security_group_selector_terms {
            let mut groups = self
                .ec2
                .describe_security_groups()
                .set_filters(filters(term, "group-id", "group-name")?)
                .into_paginator()
                .items()
                .send();
            while let Some(group) = groups.try_next().await.map_err(failed("ec2:DescribeSecurityGroups"))? {
                found.insert(text(group.group_id()), text(group.group_name()));
            }
        }
        Ok(found.into_iter().map(|(id, name)| SecurityGroupStatus { id, name }).collect())
    }

    async fn reservations(&self, class: &NodeClass, resolved: &mut Resolved) -> anyhow::Result<()> {
        let mut active = self
            .ec2
            .describe_capacity_reservations()
            .filters(filter("state", ["active"]))
            .into_paginator()
            .items()
            .send();
        while let Some(found) = active.try_next().await.map_err(failed("ec2:DescribeCapacityReservations"))? {
            let kind = found.reservation_type().map_or("default", |kind| kind.as_str());
            let status = ReservationStatus {
                id: text(found.capacity_reservation_id()),
                availability_zone: text(found.availability_zone()),
                instance_type: text(found.instance_type()),
                instance_match_criteria: text(found.instance_match_criteria().map(|criteria| criteria.as_str())),
                owner_id: text(found.owner_id()),
                reservation_type: kind.into(),
                end_time: found.end_date().and_then(time).filter(|_| kind == names::CAPACITY_BLOCK),
            };
            if !class
                .spec
                .capacity_reservation_selector_terms
                .iter()
                .any(|term| selects(term, &status, &tag_map(found.tags())))
            {
                continue;
            }
            if (kind != "default" && status.block_end().is_none()) || found.interruptible() == Some(true) {
                let why = "only ordinary ones and capacity blocks are honoured, and no interruptible one";
                resolved.warnings.push(format!("capacity reservation {} is not used: {why}", status.id));
                continue;
            }
            let platform = found.instance_platform().map_or("Linux/UNIX", |platform| platform.as_str());
            let tenancy = found.tenancy().map_or("default", |tenancy| tenancy.as_str());
            if (platform, tenancy) != ("Linux/UNIX", "default") {
                resolved.warnings.push(format!(
                    "capacity reservation {} is not used: it is for {platform} with {tenancy} tenancy, and nodes are Linux/UNIX \
                     with default tenancy",
                    status.id
                ));
                continue;
            }
            resolved
                .free_instances
                .insert(status.id.clone(), found.available_instance_count().unwrap_or(0).max(0).unsigned_abs());
            resolved.status.capacity_reservations.push(status);
        }
        resolved.status.capacity_reservations.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(())
    }
}

pub(super) fn text(value: Option<&str>) -> Text {
    value.unwrap_or_default().into()
}

fn selects(term: &SelectorTerm, reservation: &ReservationStatus, tags: &BTreeMap<Text, Text>) -> bool {
    let fields = [
        (&term.id, &reservation.id),
        (&term.owner_id, &reservation.owner_id),
        (&term.instance_match_criteria, &reservation.instance_match_criteria),
    ];
    *term != SelectorTerm::default()
        && fields.into_iter().all(|(wanted, actual)| wanted.is_empty() || wanted == actual)
        && term.tags.iter().all(|(key, wanted)| tags.get(key).is_some_and(|actual| *wanted == "*" || actual == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reservation_must_match_every_field_of_a_term() {
        let reservation = ReservationStatus { id: "cr-1".into(), owner_id: "1".into(), ..ReservationStatus::default() };
        let tags = [("team".into(), "web".into())].into();
        for (term, expected) in [
            (r#"{"id": "cr-1"}"#, true),
            (r#"{"tags": {"team": "*"}, "ownerID": "1"}"#, true),
            (r#"{"tags": {"team": "web"}, "ownerID": "2"}"#, false),
            ("{}", false),
        ] {
            assert_eq!(selects(&serde_json::from_str(term).unwrap(), &reservation, &tags), expected, "{term}");
        }
    }
}
