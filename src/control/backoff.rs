//! The controller's state: what is backing off, and which circuits are open. Losing it costs retries, never an instance.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::api::{Flag, Labels, PlacementGroup, Precedents, SnapshotHeader, Text};
use crate::snapshot::{Circuit, Pool, Snapshot, age, later, pool_key, pool_of_key};

const FORMAT_VERSION: u32 = 1;

/// An offering's first wait, and how long a pool's launches count as failing after one has.
const FIRST_UNAVAILABLE: Duration = Duration::from_mins(3);
const LONGEST_BACKOFF: Duration = Duration::from_hours(1);
/// After this long without a failure, the next one counts as a first.
const BACKOFF_MEMORY: Duration = Duration::from_hours(1);
/// More would overflow, and no wait grows that long.
const MOST_DOUBLINGS: u32 = 12;

/// Failures, each of an attempt that began after the one before had failed, at which a circuit opens.
pub const FAILURES_TO_OPEN: u32 = 3;
const FIRST_OPEN: Duration = Duration::from_mins(15);
const LONGEST_OPEN: Duration = Duration::from_hours(4);
/// Longer than a rolled-back step takes to be tried and to fail again.
const BREAKER_MEMORY: Duration = Duration::from_hours(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct State {
    format_version: u32,
    /// By `type/zone/capacity-type`, where `*` stands for all.
    #[serde(rename = "benched")]
    unavailable_offerings: BTreeMap<Text, Backoff>,
    #[serde(rename = "stalledPools")]
    pool_backoffs: BTreeMap<Text, Backoff>,
    /// In any pool. It counts for all of them only where `failed_launches` does not say whose it was.
    last_failed_launch: Option<Timestamp>,
    /// Free instances by capacity reservation, as last seen.
    pub reservations: BTreeMap<Text, u32>,
    /// By pool.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    failed_launches: BTreeMap<Text, Timestamp>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    breakers: BTreeMap<Circuit, Breaker>,
    /// By pool.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub precedents: BTreeMap<Text, Precedents>,
    /// By pool: its configuration when EC2 last refused it an instance type.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    refused_as: BTreeMap<Text, Text>,
    /// By class.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub validations: BTreeMap<Text, Validation>,
    /// By class, as last seen.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub placement_groups: BTreeMap<Text, PlacementGroup>,
    /// By name: the claims that were written for Karpenter, until their nodes run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub pinned: BTreeMap<Text, Pinned>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pinned {
    #[serde(default)]
    pub pool: Text,
    pub offering: Text,
    pub since: Timestamp,
}

/// What came of a class's last dry run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// A hash of the class as it was then.
    pub configuration: Text,
    pub until: Timestamp,
    pub problem: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Backoff {
    until: Timestamp,
    #[serde(rename = "strikes")]
    attempts: u32,
    cause: Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Breaker {
    failures: u32,
    trips: u32,
    /// When the last attempt that failed began, and when it failed.
    last_attempt: Timestamp,
    pub last_failure: Timestamp,
    pub open_until: Timestamp,
    /// Empty for nodes that no pool owns.
    pub pool: Text,
    /// Of the pool and its class. An edit to either may have mended the fault, so it closes the circuit.
    pub configuration: Text,
    cause: Text,
}

/// An attempt that went wrong.
pub struct Failure {
    pub circuit: Circuit,
    pub began: Timestamp,
    pub pool: Text,
    pub configuration: Text,
    pub cause: String,
}

impl Breaker {
    pub fn message(&self, circuit: &Circuit) -> String {
        format!("{circuit} have stopped: {}", self.why())
    }

    fn why(&self) -> String {
        format!(
            "the circuit breaker is open until {:.0}, after {} attempts went wrong; the last time, {}",
            self.open_until, self.failures, self.cause
        )
    }
}

impl Default for State {
    fn default() -> Self {
        let (unavailable_offerings, pool_backoffs, reservations, failed_launches, breakers) = Default::default();
        let (format_version, last_failed_launch) = (FORMAT_VERSION, None);
        Self {
            format_version,
            unavailable_offerings,
            pool_backoffs,
            last_failed_launch,
            reservations,
            failed_launches,
            breakers,
            precedents: BTreeMap::new(),
            refused_as: BTreeMap::new(),
            validations: BTreeMap::new(),
            placement_groups: BTreeMap::new(),
            pinned: BTreeMap::new(),
        }
    }
}

fn doubled(first: Duration, times: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << times.min(MOST_DOUBLINGS)).min(longest)
}

/// Doubles the wait, unless it is still running: the failures of one batch are one attempt.
fn back_off(backoffs: &mut BTreeMap<Text, Backoff>, key: Text, first: Duration, cause: &str, now: Timestamp) {
    backoffs.retain(|_, backoff| age(backoff.until, now) < BACKOFF_MEMORY);
    let backoff = backoffs.entry(key).or_insert(Backoff { until: now, attempts: 0, cause: cause.into() });
    if backoff.until <= now {
        let until = later(now, doubled(first, backoff.attempts, LONGEST_BACKOFF));
        *backoff = Backoff { until, attempts: backoff.attempts + 1, cause: cause.into() };
    }
}

impl State {
    pub fn parse(json: &str) -> anyhow::Result<Self> {
        let state: Self = serde_json::from_str(json)?;
        let version = state.format_version;
        anyhow::ensure!(version == FORMAT_VERSION, "its formatVersion is {version}, from a later release");
        Ok(state)
    }

    pub fn mark_unavailable(&mut self, offering: Text, cause: &str, now: Timestamp) {
        back_off(&mut self.unavailable_offerings, offering, FIRST_UNAVAILABLE, cause, now);
    }

    /// For that pool alone, since the cause may lie in its tags, its image or its role.
    pub fn mark_refused(&mut self, pool: &Pool, offering: &str, cause: &str, now: Timestamp) {
        self.refused_as.insert(pool.name.clone(), pool.configuration());
        back_off(&mut self.unavailable_offerings, pool_key(&pool.name, offering), LONGEST_BACKOFF, cause, now);
    }

    /// For that pool alone, since a placement group or dedicated hardware can be full where EC2 is not.
    pub fn mark_unavailable_to(&mut self, pool: &Pool, offering: &str, cause: &str, now: Timestamp) {
        self.refused_as.insert(pool.name.clone(), pool.configuration());
        self.mark_unavailable(pool_key(&pool.name, offering), cause, now);
    }

    pub fn count_refused(&self, pool: &str, now: Timestamp) -> usize {
        let waiting = self.unavailable_offerings.iter().filter(|(_, backoff)| backoff.until > now);
        waiting.filter(|(key, _)| pool_of_key(key) == Some(pool)).count()
    }

    /// An edit to a pool or its class may have mended what was refused.
    pub fn forget_refusals(&mut self, snapshot: &Snapshot) {
        self.refused_as
            .retain(|pool, then| snapshot.pool_named(pool).is_some_and(|pool| pool.configuration() == *then));
        self.unavailable_offerings
            .retain(|key, _| pool_of_key(key).is_none_or(|pool| self.refused_as.contains_key(pool)));
    }

    pub fn back_off_pool(&mut self, pool: &str, first: Duration, cause: &str, now: Timestamp) {
        back_off(&mut self.pool_backoffs, pool.into(), first, cause, now);
        self.note_failed_launch(pool, now);
    }

    pub fn note_failed_launch(&mut self, pool: &str, now: Timestamp) {
        self.failed_launches.retain(|_, failed| age(*failed, now) < FIRST_UNAVAILABLE);
        self.failed_launches.insert(pool.into(), now);
        self.last_failed_launch = Some(now);
    }

    pub fn is_backing_off(&self, pool: &str, now: Timestamp) -> bool {
        self.pool_backoffs.get(pool).is_some_and(|backoff| backoff.until > now)
    }

    pub fn pools_backing_off(&self, now: Timestamp) -> impl Iterator<Item = &Text> {
        self.pool_backoffs.keys().filter(move |pool| self.is_backing_off(pool, now))
    }

    /// A node is running, so the pool works.
    pub fn end_backoff(&mut self, pool: &str) {
        self.pool_backoffs.remove(pool);
    }

    /// Attempts that were already under way at the last failure could not have learned from it, and do not count.
    pub fn is_news(&self, circuit: &Circuit, began: Timestamp) -> bool {
        self.breakers
            .get(circuit)
            .is_none_or(|breaker| began > breaker.last_attempt && began.as_second() >= breaker.last_failure.as_second())
    }

    /// Returns whether this has opened the circuit.
    pub fn count_failure(&mut self, failure: Failure, now: Timestamp) -> bool {
        let Failure { circuit, began, pool, configuration, cause } = failure;
        if !self.is_news(&circuit, began) {
            return false;
        }
        let (failures, trips, open_until) =
            self.breakers.get(&circuit).map_or((0, 0, now), |old| (old.failures, old.trips, old.open_until));
        let cause = cause.into();
        let mut breaker = Breaker {
            failures: failures + 1,
            trips,
            last_attempt: began,
            last_failure: now,
            open_until,
            pool,
            configuration,
            cause,
        };
        let opens = breaker.failures >= FAILURES_TO_OPEN && open_until <= now;
        if opens {
            (breaker.open_until, breaker.trips) = (later(now, doubled(FIRST_OPEN, trips, LONGEST_OPEN)), trips + 1);
        }
        self.breakers.insert(circuit, breaker);
        opens
    }

    /// A success makes up for one failure, so that a large fleet's rare ones never add up.
    pub fn count_success(&mut self, circuit: &Circuit) {
        self.breakers
            .get_mut(circuit)
            .into_iter()
            .for_each(|breaker| breaker.failures = breaker.failures.saturating_sub(1));
    }

    /// Forgets the breakers that have long been quiet, and those for which `still_applies` does not hold.
    pub fn prune_breakers(&mut self, now: Timestamp, still_applies: impl Fn(&Circuit, &Breaker) -> bool) {
        let is_recent = |breaker: &Breaker| age(breaker.open_until.max(breaker.last_failure), now) < BREAKER_MEMORY;
        self.breakers.retain(|circuit, breaker| is_recent(breaker) && still_applies(circuit, breaker));
    }

    pub fn open_circuits(&self, now: Timestamp) -> impl Iterator<Item = (&Circuit, &Breaker)> {
        self.breakers.iter().filter(move |(_, breaker)| breaker.open_until > now)
    }

    pub fn is_open(&self, circuit: &Circuit, now: Timestamp) -> bool {
        self.breakers.get(circuit).is_some_and(|breaker| breaker.open_until > now)
    }

    /// When the next wait ends.
    pub fn next_change(&self, now: Timestamp) -> Option<Timestamp> {
        let backoffs =
            self.unavailable_offerings.values().chain(self.pool_backoffs.values()).map(|backoff| backoff.until);
        let failures = self.failed_launches.values().chain(&self.last_failed_launch);
        let failures = failures.map(|failed| later(*failed, FIRST_UNAVAILABLE));
        let breakers = self.breakers.values().map(|breaker| breaker.open_until);
        backoffs.chain(failures).chain(breakers).filter(|end| *end > now).min()
    }

    /// What a plan must know of all this.
    pub fn header(&self, now: Timestamp) -> SnapshotHeader {
        let waiting = |(_, backoff): &(&Text, &Backoff)| backoff.until > now;
        let why = |backoff: &Backoff| {
            format!("it is backing off until {:.0} after this failure: {}", backoff.until, backoff.cause).into()
        };
        let is_recent = |failed: &Timestamp| age(*failed, now) < FIRST_UNAVAILABLE;
        let backing_off = || self.pool_backoffs.iter().filter(waiting);
        let lately_failed = self.failed_launches.iter().filter(|(_, failed)| is_recent(failed)).map(|(pool, _)| pool);
        let halted = self.open_circuits(now).filter(|(circuit, _)| matches!(circuit, Circuit::Pool(_)));
        let pool_backoffs: Labels = (backing_off().map(|(pool, backoff)| (pool.clone(), why(backoff))))
            .chain(halted.map(|(_, breaker)| (breaker.pool.clone(), breaker.why().into())))
            .collect();
        let failing_pools = pool_backoffs.keys().chain(lately_failed).cloned().collect();
        SnapshotHeader {
            taken_at: Some(now),
            unavailable_offerings: self
                .unavailable_offerings
                .iter()
                .filter(waiting)
                .map(|(key, _)| key.clone())
                .collect(),
            launches_failing: Flag(!pool_backoffs.is_empty() || self.last_failed_launch.iter().any(is_recent)),
            pool_backoffs,
            failing_pools,
            open_circuits: self
                .open_circuits(now)
                .map(|(circuit, breaker)| (circuit.key(), breaker.why().into()))
                .collect(),
            reservations: self.reservations.clone(),
            placement_groups: self.placement_groups.clone(),
            precedents: self.precedents.clone(),
            ..SnapshotHeader::default()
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
    fn an_offering_is_unavailable_for_longer_each_time_and_forgiven_at_last() {
        let mut state = State::default();
        let mut fail_at = |minute| {
            state.mark_unavailable("m6a.large/us-east-1a/spot".into(), "sold out", at(minute));
            (minute..).find(|later| state.header(at(*later)).unavailable_offerings.is_empty()).unwrap()
        };
        assert_eq!([0, 1, 3, 9, 500].map(&mut fail_at), [3, 3, 9, 21, 503]);
    }

    #[test]
    fn a_circuit_opens_at_the_third_generation_of_failures_and_then_for_longer_each_time() {
        let (mut state, circuit) = (State::default(), Circuit::Launches("shop/web".into()));
        let mut fail = |(began, minute)| {
            let (pool, configuration, cause) = Default::default();
            state.prune_breakers(at(minute), |_, _| true);
            state.count_failure(
                Failure { circuit: circuit.clone(), began: at(began), pool, configuration, cause },
                at(minute),
            );
            (minute..).find(|later| !state.is_open(&circuit, at(*later))).unwrap() - minute
        };
        let of_one_batch = [(0, 1), (0, 2), (0, 3)];
        assert_eq!(of_one_batch.map(&mut fail), [0, 0, 0]);
        assert_eq!([(4, 5), (6, 7), (30, 31), (70, 71), (500, 501)].map(&mut fail), [0, 15, 30, 60, 0]);
    }

    #[test]
    fn the_first_stored_format_opens_whole() {
        let stored = r#"{"formatVersion":1,"benched":{"*/*/spot":{"until":"1970-01-01T00:03:00Z","strikes":1,"cause":"quota"}},"stalledPools":{"default":{"until":"1970-01-01T00:01:00Z","strikes":2,"cause":"no node joined"}},"lastFailedLaunch":"1970-01-01T00:00:00Z","reservations":{"cr-1":2}}"#;
        assert_eq!(serde_json::to_string(&State::parse(stored).unwrap()).unwrap(), stored);
        assert!(State::parse(r#"{"formatVersion":2}"#).is_err());
    }
}
