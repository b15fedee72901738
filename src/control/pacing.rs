//! When to solve, and whether to look for savings too. A quiet cluster is looked at ever more seldom.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::config::{Config, Scope};
use super::world::World;
use crate::api::{SnapshotHeader, Text};
use crate::format::{Options, Plan};
use crate::snapshot::{Phase, Role, Snapshot, age, later};

/// Time alone can change a plan, as when a node expires. So an unchanged cluster is solved again, within these bounds.
const SHORTEST_RESYNC: Duration = Duration::from_secs(1);
const LONGEST_RESYNC: Duration = Duration::from_mins(1);
/// However fast things change, the solver rests for as long as it worked, up to this.
const LONGEST_REST: Duration = Duration::from_secs(1);
/// The search for savings is the dear part. Between two lie this many times the length of one.
const SEARCH_PAUSE_AFTER_CHANGE: u32 = 10;
const SEARCH_PAUSE_AT_REST: u32 = 100;
const SHORTEST_SEARCH_PAUSE: Duration = Duration::from_secs(5);
/// How long solves wait for a class that is being resolved. Without it, pods would go to a lighter pool.
const TIME_TO_RESOLVE: Duration = Duration::from_secs(20);

pub struct SolveOrder {
    pub basis: Arc<Snapshot>,
    pub options: Options,
    pub is_basis_complete: bool,
}

/// A solve's answer.
pub struct Proposal {
    pub basis: Arc<Snapshot>,
    pub plan: Plan,
    /// No step's action was in flight when the basis was taken.
    pub is_basis_complete: bool,
}

impl SolveOrder {
    pub fn answered(self, plan: Plan) -> Proposal {
        Proposal { basis: self.basis, plan, is_basis_complete: self.is_basis_complete }
    }
}

#[derive(Debug, Default)]
pub struct Pacing {
    /// What the cluster last looked like, and since when.
    seen: Option<(u64, SnapshotHeader)>,
    changed_at: Timestamp,
    pub is_solving: bool,
    /// Something has happened that the last solve did not see.
    pub is_outdated: bool,
    /// A launch has failed or a plan gone stale, so pods are waiting on the next solve.
    pub is_owed: bool,
    solved_at: Option<Timestamp>,
    rests_until: Timestamp,
    /// A rule that only runs with a plan waits for this time.
    pub wanted_at: Option<Timestamp>,
    /// When the last search for savings began, and how long it took.
    search: Option<(Timestamp, Duration)>,
    is_searching: bool,
    seen_pending: BTreeSet<Text>,
    /// When the first pod of the open batch came, and when the last did.
    batch: Option<(Timestamp, Timestamp)>,
    resolving_since: Option<Timestamp>,
}

impl Pacing {
    pub fn observe(&mut self, world: &World, is_resolving: bool) {
        let now = world.now;
        let seen = Some((world.revision, SnapshotHeader { taken_at: None, ..world.header.clone() }));
        if self.seen != seen {
            self.is_owed |= self.seen.as_ref().is_some_and(|(_, header)| header.impaired != world.header.impaired);
            (self.seen, self.changed_at, self.is_outdated) = (seen, now, true);
        }
        let pending =
            world.snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending && pod.role == Role::Workload);
        let pending: BTreeSet<Text> = pending.map(|pod| pod.key.clone()).collect();
        if !pending.is_subset(&self.seen_pending) && self.solved_at.is_some() {
            self.batch = Some((self.batch.map_or(now, |(first, _)| first), now));
        }
        self.seen_pending = pending;
        self.resolving_since = is_resolving.then(|| self.resolving_since.unwrap_or(now));
    }

    pub fn is_batch_open(&self) -> bool {
        self.batch.is_some()
    }

    /// When the next solve is due.
    pub fn due_at(&self, config: &Config) -> Timestamp {
        let wanted = match self.solved_at {
            Some(solved) if !self.is_outdated && !self.is_owed => {
                let resync = (age(self.changed_at, solved) / 2).clamp(SHORTEST_RESYNC, LONGEST_RESYNC);
                later(solved, resync).min(self.wanted_at.unwrap_or(Timestamp::MAX))
            }
            _ => Timestamp::MIN,
        };
        // Pods that come together are solved together: a batch stays open while more keep coming.
        let closes = self.batch.map(|(first, last)| later(first, config.batch_max).min(later(last, config.batch_idle)));
        let resolved = self.resolving_since.map(|since| later(since, TIME_TO_RESOLVE));
        // Nothing waits for an observer's plan, and each is a whole search for savings.
        let search = self.search.filter(|_| config.scope == Scope::Observe);
        let paused =
            search.map(|(began, took)| later(began, (took * SEARCH_PAUSE_AFTER_CHANGE).max(SHORTEST_SEARCH_PAUSE)));
        [closes, resolved, paused].into_iter().flatten().fold(wanted.max(self.rests_until), Timestamp::max)
    }

    pub fn begin(&mut self, world: &World, config: &Config, is_basis_complete: bool) -> SolveOrder {
        let observes = config.scope == Scope::Observe;
        let seek_savings = observes
            || self.search.is_none_or(|(began, took)| {
                let factor = if self.changed_at > began { SEARCH_PAUSE_AFTER_CHANGE } else { SEARCH_PAUSE_AT_REST };
                age(began, world.now) >= (took * factor).max(SHORTEST_SEARCH_PAUSE)
            });
        (self.is_solving, self.is_searching, self.is_outdated, self.is_owed) = (true, seek_savings, false, false);
        (self.solved_at, self.batch, self.wanted_at) = (Some(world.now), None, None);
        let options =
            Options { seek_savings, ignore_budgets: observes, step_timeout: config.step_timeout(), ..config.options };
        SolveOrder { basis: world.snapshot.clone(), options, is_basis_complete }
    }

    pub fn end(&mut self, now: Timestamp) {
        let began = self.solved_at.unwrap_or(now);
        let took = age(began, now);
        (self.is_solving, self.rests_until) = (false, later(now, took.min(LONGEST_REST)));
        if self.is_searching {
            self.search = Some((began, took));
        }
    }
}
