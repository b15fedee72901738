//! The AWS side: the catalog, what selectors resolve to, launch templates, instances and interruption messages.

mod account;
mod catalog;
mod commitments;
mod fleet;
mod images;
mod profile;
mod queue;
mod selectors;
mod spot_advisor;
mod template;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ec2::primitives::DateTime;
use aws_sdk_ec2::types::{Filter, ResourceType, Tag, TagSpecification};
pub use catalog::Priced;
use jiff::Timestamp;
use tokio::sync::OnceCell;

use crate::api::{Labels, Text};

#[derive(Clone)]
pub struct Aws {
    pub region: String,
    ec2: aws_sdk_ec2::Client,
    eks: aws_sdk_eks::Client,
    iam: aws_sdk_iam::Client,
    kms: aws_sdk_kms::Client,
    /// Only the commercial and the Chinese partition have the API.
    pricing: Option<aws_sdk_pricing::Client>,
    savings_plans: aws_sdk_savingsplans::Client,
    sqs: aws_sdk_sqs::Client,
    ssm: aws_sdk_ssm::Client,
    /// What stands in for every service of AWS, if anything does.
    endpoint: Option<String>,
    queue_url: Arc<OnceCell<String>>,
}

/// A call that failed after the SDK's own retries.
#[derive(Debug, thiserror::Error)]
#[error("{call} failed: {detail}")]
pub struct AwsError {
    call: &'static str,
    pub code: String,
    detail: String,
    /// AWS said no, and would say so again. Otherwise the call may even have taken effect.
    pub is_final: bool,
}

impl AwsError {
    /// The caller lacks the right to ask.
    pub fn is_denial(&self) -> bool {
        is_denial(&self.code)
    }
}

fn is_denial(code: &str) -> bool {
    code.contains("Unauthorized") || code.contains("AccessDenied")
}

/// For `map_err`: names the call as an IAM policy would.
fn failed<E: ProvideErrorMetadata + std::error::Error + Send + Sync + 'static>(
    call: &'static str,
) -> impl FnOnce(SdkError<E>) -> AwsError {
    move |error| {
        let code = error.code().unwrap_or_default().to_owned();
        let is_refusal = error
            .raw_response()
            .is_some_and(|reply| reply.status().is_client_error() && reply.status().as_u16() != 429);
        let is_throttle = code.contains("Throttl") || code == "RequestLimitExceeded";
        // The next request is signed afresh.
        let is_expiry = ["RequestExpired", "ExpiredToken", "ExpiredTokenException"].contains(&code.as_str());
        let is_denial = is_denial(&code);
        let detail = match error.message() {
            Some(message) => format!(
                "{code}: {message}{}",
                if is_denial { "; cronjob/iam-policy.json has the permissions that dovetail needs" } else { "" }
            ),
            None if !code.is_empty() => code.clone(),
            None => in_plain_words(&anyhow::Error::from(error)),
        };
        AwsError { call, code, detail, is_final: is_refusal && !is_throttle && !is_expiry }
    }
}

/// The SDK draws a tree of every place where it has looked for credentials.
fn in_plain_words(error: &anyhow::Error) -> String {
    if error.chain().any(|cause| cause.to_string().contains("credential")) {
        "no AWS credentials were found; log in as for the AWS CLI, or give the pod an IAM role".into()
    } else {
        error.root_cause().to_string()
    }
}

/// What EKS knows of a cluster.
#[derive(Clone, Debug, Default)]
pub struct EksCluster {
    pub endpoint: Option<String>,
    pub certificate: Option<String>,
    pub service_cidr: Option<String>,
    pub version: Option<String>,
}

impl Aws {
    pub async fn connect() -> anyhow::Result<Self> {
        Self::connect_or_in(None).await
    }

    /// `region` is for where the AWS configuration has none.
    pub async fn connect_or_in(region: Option<&str>) -> anyhow::Result<Self> {
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(Duration::from_secs(5))
            .operation_attempt_timeout(Duration::from_mins(1));
        let region = RegionProviderChain::default_provider().or_else(region.map(|name| Region::new(name.to_owned())));
        let config: SdkConfig = aws_config::defaults(BehaviorVersion::latest())
            .region(region)
            .timeout_config(timeouts.build())
            .load()
            .await;
        let region = config
            .region()
            .map(ToString::to_string)
            .ok_or_else(|| anyhow::anyhow!("no AWS region is set; set AWS_REGION"))?;
        let pricing = pricing_region(&region)
            .map(|region| aws_sdk_pricing::config::Builder::from(&config).region(Region::new(region)).build());
        Ok(Self {
            region,
            ec2: aws_sdk_ec2::Client::new(&config),
            eks: aws_sdk_eks::Client::new(&config),
            iam: aws_sdk_iam::Client::new(&config),
            kms: aws_sdk_kms::Client::new(&config),
            pricing: pricing.map(aws_sdk_pricing::Client::from_conf),
            savings_plans: aws_sdk_savingsplans::Client::new(&config),
            endpoint: config.endpoint_url().map(str::to_owned),
            sqs: aws_sdk_sqs::Client::new(&config),
            ssm: aws_sdk_ssm::Client::new(&config),
            queue_url: Arc::default(),
        })
    }

    pub async fn describe_cluster(&self, name: &str) -> Result<EksCluster, AwsError> {
        let reply = self.eks.describe_cluster().name(name).send().await.map_err(failed("eks:DescribeCluster"))?;
        Ok(reply.cluster.map_or_else(EksCluster::default, |cluster| EksCluster {
            endpoint: cluster.endpoint,
            certificate: cluster.certificate_authority.and_then(|authority| authority.data),
            service_cidr: cluster
                .kubernetes_network_config
                .and_then(|network| network.service_ipv4_cidr.or(network.service_ipv6_cidr)),
            version: cluster.version,
        }))
    }
}

pub async fn configured_region() -> Option<String> {
    let chain = RegionProviderChain::first_try(EnvironmentVariableRegionProvider::new());
    Some(chain.or_else(ProfileFileRegionProvider::new()).region().await?.to_string())
}

/// The Pricing API is served in only a few regions, and credentials hold in only one partition.
fn pricing_region(region: &str) -> Option<&'static str> {
    match region.split('-').collect::<Vec<_>>()[..] {
        ["ap", _, _] => Some("ap-south-1"),
        ["eu", _, _] => Some("eu-central-1"),
        ["cn", _, _] => Some("cn-northwest-1"),
        ["us" | "ca" | "sa" | "mx" | "me" | "af" | "il", _, _] => Some("us-east-1"),
        _ => None,
    }
}

fn time(time: &DateTime) -> Option<Timestamp> {
    Timestamp::from_second(time.secs()).ok()
}

fn filter(name: impl Into<String>, values: impl IntoIterator<Item = impl ToString>) -> Filter {
    Filter::builder().name(name).set_values(Some(values.into_iter().map(|value| value.to_string()).collect())).build()
}

fn ec2_tags(tags: &Labels) -> Option<Vec<Tag>> {
    Some(tags.iter().map(|(key, value)| Tag::builder().key(key.as_str()).value(value.as_str()).build()).collect())
}

fn tagging(resource: ResourceType, tags: &Labels) -> TagSpecification {
    TagSpecification::builder().resource_type(resource).set_tags(ec2_tags(tags)).build()
}

fn tag_map(tags: &[Tag]) -> BTreeMap<Text, Text> {
    tags.iter().filter_map(|tag| Some((tag.key()?.into(), tag.value()?.into()))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn prices_are_asked_for_only_within_the_regions_partition() {
        let regions = [
            "sa-east-1",
            "eu-west-1",
            "cn-north-1",
            "us-gov-west-1",
            "us-iso-east-1",
            "eu-isoe-west-1",
            "eusc-de-east-1",
        ];
        let expected = [Some("us-east-1"), Some("eu-central-1"), Some("cn-northwest-1"), None, None, None, None];
        assert_eq!(regions.map(super::pricing_region), expected);
    }
}
