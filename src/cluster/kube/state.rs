//! What one run leaves for the next, in two ConfigMaps. Losing them costs retries and API calls, never an instance.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::time::Duration;

use anyhow::Context;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, ObjectMeta, Patch, PatchParams, PostParams};
use serde::{Deserialize, Serialize};

use super::{Kube, status_of};
use crate::api::{Flag, SnapshotHeader, Text};
use crate::cluster::aws::Priced;
use crate::cluster::later;
use crate::snapshot::age;

const STATE: (&str, &str) = ("dovetail-state", "state.json");
const CATALOG: (&str, &str) = ("dovetail-catalog", "catalog.json.gz");
const FORMAT_VERSION: u32 = 1;

const FIRST_BENCH: Duration = Duration::from_mins(3);
const LONGEST_WAIT: Duration = Duration::from_hours(1);
/// After this long without a failure, the next one counts as a first.
const MEMORY: Duration = Duration::from_hours(1);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct State {
    format_version: u32,
    /// By `type/zone/capacity-type`, where `*` stands for all.
    benched: BTreeMap<Text, Setback>,
    stalled_pools: BTreeMap<Text, Setback>,
    last_failed_launch: Option<Timestamp>,
    /// Free instances by capacity reservation, as last seen.
    pub reservations: BTreeMap<Text, u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Setback {
    until: Timestamp,
    strikes: u32,
    cause: Text,
}

impl Default for State {
    fn default() -> Self {
        let (benched, stalled_pools, reservations) = Default::default();
        Self { format_version: FORMAT_VERSION, benched, stalled_pools, last_failed_launch: None, reservations }
    }
}

/// Doubles the wait, unless it is still running: the failures of one batch are one strike.
fn strike(setbacks: &mut BTreeMap<Text, Setback>, key: Text, first: Duration, cause: &str, now: Timestamp) {
    setbacks.retain(|_, setback| age(setback.until, now) < MEMORY);
    let setback = setbacks.entry(key).or_insert(Setback { until: now, strikes: 0, cause: cause.into() });
    if setback.until <= now {
        let wait = first.saturating_mul(1 << setback.strikes.min(12)).min(LONGEST_WAIT);
        *setback = Setback { until: later(now, wait), strikes: setback.strikes + 1, cause: cause.into() };
    }
}

impl State {
    pub fn bench(&mut self, offering: Text, cause: &str, now: Timestamp) {
        strike(&mut self.benched, offering, FIRST_BENCH, cause, now);
    }

    pub fn stall(&mut self, pool: &str, first: Duration, cause: &str, now: Timestamp) {
        strike(&mut self.stalled_pools, pool.into(), first, cause, now);
        self.note_failed_launch(now);
    }

    pub fn note_failed_launch(&mut self, now: Timestamp) {
        self.last_failed_launch = Some(now);
    }

    /// A node is running, so the pool works.
    pub fn clear_stall(&mut self, pool: &str) {
        self.stalled_pools.remove(pool);
    }

    pub fn header(&self, now: Timestamp) -> SnapshotHeader {
        let stalled = || self.stalled_pools.iter().filter(|(_, setback)| setback.until > now);
        let why = |setback: &Setback| {
            format!("it is backing off until {:.0} after this failure: {}", setback.until, setback.cause).into()
        };
        SnapshotHeader {
            taken_at: Some(now),
            benched: self
                .benched
                .iter()
                .filter(|(_, setback)| setback.until > now)
                .map(|(key, _)| key.clone())
                .collect(),
            stalled_pools: stalled().map(|(pool, setback)| (pool.clone(), why(setback))).collect(),
            launches_failing: Flag(
                stalled().next().is_some()
                    || self.last_failed_launch.is_some_and(|failed| age(failed, now) < FIRST_BENCH),
            ),
            reservations: self.reservations.clone(),
            ..SnapshotHeader::default()
        }
    }

    fn parse(json: &str) -> anyhow::Result<Self> {
        let state: Self = serde_json::from_str(json)?;
        anyhow::ensure!(
            state.format_version == FORMAT_VERSION,
            "its formatVersion is {}, from a later release",
            state.format_version
        );
        Ok(state)
    }
}

#[derive(Clone)]
pub struct Store {
    kube: Kube,
    maps: Api<ConfigMap>,
    namespace: String,
}

impl Store {
    pub fn new(kube: &Kube, namespace: &str) -> Self {
        Self { kube: kube.clone(), maps: Api::namespaced(kube.client.clone(), namespace), namespace: namespace.into() }
    }

    pub async fn text(&self, map: &str, key: &str) -> anyhow::Result<Option<String>> {
        Ok(self.kube.call(self.maps.get_opt(map)).await?.and_then(|map| map.data?.remove(key)))
    }

    pub async fn state(&self) -> anyhow::Result<State> {
        let state = self.text(STATE.0, STATE.1).await?.as_deref().map_or(Ok(State::default()), State::parse);
        state.with_context(|| {
            format!("ConfigMap {}/{} cannot be read; delete it to start afresh", self.namespace, STATE.0)
        })
    }

    pub async fn save_state(&self, state: &State) -> anyhow::Result<()> {
        self.save(
            STATE.0,
            ConfigMap { data: Some([(STATE.1.into(), serde_json::to_string(state)?)].into()), ..ConfigMap::default() },
        )
        .await
    }

    /// A cache: whatever is wrong with it, it is only fetched again.
    pub async fn catalog(&self) -> Option<Priced> {
        let packed = self.kube.call(self.maps.get_opt(CATALOG.0)).await.ok()??.binary_data?.remove(CATALOG.1)?;
        let mut json = String::new();
        GzDecoder::new(&packed.0[..]).take(64 << 20).read_to_string(&mut json).ok()?;
        Priced::parse(&json)
    }

    pub async fn save_catalog(&self, catalog: &Priced) -> anyhow::Result<()> {
        let mut packer = GzEncoder::new(Vec::new(), Compression::default());
        packer.write_all(&serde_json::to_vec(catalog)?)?;
        self.save(
            CATALOG.0,
            ConfigMap {
                binary_data: Some([(CATALOG.1.into(), ByteString(packer.finish()?))].into()),
                ..ConfigMap::default()
            },
        )
        .await
    }

    async fn save(&self, name: &str, mut map: ConfigMap) -> anyhow::Result<()> {
        map.metadata = ObjectMeta { name: Some(name.into()), ..ObjectMeta::default() };
        match self.kube.call(self.maps.patch(name, &PatchParams::default(), &Patch::Merge(&map))).await {
            Err(error) if status_of(&error) == Some(404) => {
                self.kube.call(self.maps.create(&PostParams::default(), &map)).await.map(drop)
            }
            patched => patched.map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(minutes: i64) -> Timestamp {
        Timestamp::from_second(minutes * 60).unwrap()
    }

    #[test]
    fn an_offering_is_benched_for_longer_each_time_and_forgiven_at_last() {
        let mut state = State::default();
        let mut bench_at = |minute| {
            state.bench("m6a.large/us-east-1a/spot".into(), "sold out", at(minute));
            (minute..).find(|later| state.header(at(*later)).benched.is_empty()).unwrap()
        };
        assert_eq!([0, 1, 3, 9, 500].map(&mut bench_at), [3, 3, 9, 21, 503]);
    }

    #[test]
    fn the_first_stored_format_opens_whole() {
        let stored = r#"{"formatVersion":1,"benched":{"*/*/spot":{"until":"1970-01-01T00:03:00Z","strikes":1,"cause":"quota"}},"stalledPools":{"default":{"until":"1970-01-01T00:01:00Z","strikes":2,"cause":"no node joined"}},"lastFailedLaunch":"1970-01-01T00:00:00Z","reservations":{"cr-1":2}}"#;
        assert_eq!(serde_json::to_string(&State::parse(stored).unwrap()).unwrap(), stored);
        assert!(State::parse(r#"{"formatVersion":2}"#).is_err());
    }
}
