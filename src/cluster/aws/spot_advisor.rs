//! How often spot instances are interrupted, from the Spot Advisor's feed. It is public, but no documented API.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use serde::Deserialize;

use super::Aws;
use crate::api::Text;
use crate::catalog::WORST_INTERRUPTION_BAND;

const BUCKET: &str = "spot-bid-advisor";
const FILE: &str = "spot-advisor-data.json";
/// Many clusters cannot reach it, and their pods must not wait for it.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Feed {
    /// By region, operating system and instance type.
    spot_advisor: BTreeMap<String, BTreeMap<String, BTreeMap<Text, Advice>>>,
}

#[derive(Deserialize)]
struct Advice {
    #[serde(rename = "r")]
    band: u8,
}

impl Aws {
    /// By instance type.
    pub(super) async fn interruption_bands(&self) -> anyhow::Result<BTreeMap<Text, u8>> {
        let url = match &self.endpoint {
            Some(endpoint) => format!("{}/{BUCKET}/{FILE}", endpoint.trim_end_matches('/')),
            None => format!("https://{BUCKET}.s3.amazonaws.com/{FILE}"),
        };
        let reply = reqwest::Client::builder().timeout(PATIENCE).build()?.get(url).send().await?;
        let mut feed: Feed = serde_json::from_slice(&reply.error_for_status()?.bytes().await?)?;
        let by_type = feed.spot_advisor.remove(&self.region).and_then(|mut by_system| by_system.remove("Linux"));
        let by_type = by_type.with_context(|| format!("it has nothing for {}", self.region))?;
        Ok(by_type.into_iter().map(|(name, advice)| (name, advice.band.min(WORST_INTERRUPTION_BAND))).collect())
    }
}
