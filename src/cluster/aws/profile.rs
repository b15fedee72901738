//! The instance profile for a class that names a role.

use std::collections::BTreeMap;

use aws_sdk_iam::types::Tag;

use super::{Aws, AwsError, failed, time};
use crate::api::{Labels, NodeClass, Text, names};
use crate::control::{Profile, cluster_tags};
use crate::snapshot::digest;

/// Tells dovetail's profiles from Karpenter's in the IAM policy, since both have the same other tags.
const MAKER_TAG: (&str, &str) = ("dovetail/managed", "true");

fn iam_tags(tags: Labels) -> Option<Vec<Tag>> {
    Some(tags.into_iter().filter_map(|(key, value)| Tag::builder().key(&*key).value(&*value).build().ok()).collect())
}

impl Aws {
    /// Each role has a profile of its own, so a change of role leaves running nodes their credentials.
    pub fn profile_name(&self, cluster: &str, class: &NodeClass) -> Text {
        let managed =
            || format!("{cluster}_{}", digest(&(&self.region, &class.metadata.name, &class.spec.role))).into();
        class.spec.instance_profile.non_empty().cloned().unwrap_or_else(managed)
    }

    /// Safe to repeat from any point.
    pub async fn ensure_profile(&self, cluster: &str, class: &NodeClass) -> Result<(), AwsError> {
        if class.spec.role.is_empty() {
            return Ok(());
        }
        let (name, role) = (self.profile_name(cluster, class), class.spec.role.rsplit('/').next().unwrap_or_default());
        let found = match self
            .iam
            .get_instance_profile()
            .instance_profile_name(&*name)
            .send()
            .await
            .map_err(failed("iam:GetInstanceProfile"))
        {
            Err(error) if error.code == "NoSuchEntity" => None,
            reply => reply?.instance_profile,
        };
        if found.is_none() {
            let path = format!("{}{}/", self.profile_path(cluster), class.metadata.uid);
            let request = self
                .iam
                .create_instance_profile()
                .instance_profile_name(&*name)
                .path(path)
                .set_tags(iam_tags(cluster_tags(cluster)));
            unless_done(request.send().await.map_err(failed("iam:CreateInstanceProfile")), "EntityAlreadyExists")?;
        }
        if found.as_ref().is_none_or(|profile| profile.roles().is_empty()) {
            let request = self.iam.add_role_to_instance_profile().instance_profile_name(&*name).role_name(role);
            unless_done(request.send().await.map_err(failed("iam:AddRoleToInstanceProfile")), "LimitExceeded")?;
        }
        // These come last, since an earlier release's policy lets no role be added to a profile that has them.
        if found.is_none_or(|profile| profile.tags().iter().all(|tag| tag.key() != names::NODE_CLASS)) {
            let mut tags = cluster_tags(cluster);
            let for_karpenter = [(names::REGION, &*self.region), (names::NODE_CLASS, &class.metadata.name)];
            tags.extend(for_karpenter.into_iter().chain([MAKER_TAG]).map(|(key, value)| (key.into(), value.into())));
            let request = self.iam.tag_instance_profile().instance_profile_name(&*name).set_tags(iam_tags(tags));
            if let Err(error) = request.send().await.map_err(failed("iam:TagInstanceProfile")) {
                tracing::warn!("Karpenter could not delete the instance profile {name} after a rollback: {error}");
            }
        }
        Ok(())
    }

    fn profile_path(&self, cluster: &str) -> String {
        format!("/karpenter/{}/{cluster}/", self.region)
    }

    /// Those of dovetail's making for this cluster.
    pub async fn profiles(&self, cluster: &str) -> Result<BTreeMap<Text, Profile>, AwsError> {
        let request = self.iam.list_instance_profiles().path_prefix(self.profile_path(cluster));
        let listed =
            request.into_paginator().items().send().try_collect().await.map_err(failed("iam:ListInstanceProfiles"))?;
        let own =
            listed.iter().filter(|found| is_own_name(cluster, found.instance_profile_name())).filter_map(|found| {
                let roles = found.roles().iter().map(|role| role.role_name().into()).collect();
                Some((found.instance_profile_name().into(), Profile { created: time(found.create_date())?, roles }))
            });
        Ok(own.collect())
    }

    pub async fn delete_profile(&self, name: &str, roles: &[Text]) -> Result<(), AwsError> {
        for role in roles {
            let request =
                self.iam.remove_role_from_instance_profile().instance_profile_name(name).role_name(role.as_str());
            unless_done(request.send().await.map_err(failed("iam:RemoveRoleFromInstanceProfile")), "NoSuchEntity")?;
        }
        let reply = self.iam.delete_instance_profile().instance_profile_name(name).send().await;
        unless_done(reply.map_err(failed("iam:DeleteInstanceProfile")), "NoSuchEntity")
    }
}

/// Karpenter's lie under the same path, and end in a decimal number. The rare digest that looks like one is left alone.
fn is_own_name(cluster: &str, name: &str) -> bool {
    let suffix = name.strip_prefix(cluster).and_then(|rest| rest.strip_prefix('_')).unwrap_or_default();
    suffix.len() == digest(&()).len() && u64::from_str_radix(suffix, 16).is_ok() && suffix.parse::<u64>().is_err()
}

/// `code` is how AWS says that an earlier try, whose reply was lost, did the work.
pub(super) fn unless_done<T>(reply: Result<T, AwsError>, code: &str) -> Result<(), AwsError> {
    reply.map(drop).or_else(|error| if error.code == code { Ok(()) } else { Err(error) })
}
