//! Prometheus metrics and health probes.

mod changes;
mod gauges;
mod karpenter;
mod server;

use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use changes::Changes;
use gauges::Latest;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
pub use server::{Addresses, Listen};

use crate::api::Text;
use crate::catalog::CapacityType;
use crate::control::{Action, EventReason, Mark, Outcome, Scope, State};
use crate::format::Plan;
use crate::snapshot::{Circuit, Phase, Snapshot};

type Labels = Vec<(&'static str, String)>;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A loop that has not come round in this long is stuck.
const STUCK_AFTER: Duration = Duration::from_mins(15);
/// Longer than an API server takes to restart.
const FAILING_AFTER: Duration = Duration::from_mins(2);

type Labelled = Family<[(&'static str, String); 1], Counter>;
type ByCircuit<M> = Family<[(&'static str, String); 2], M>;

fn circuit_labels(circuit: &Circuit, pool: &str) -> [(&'static str, String); 2] {
    [("node_pool", pool.into()), ("cause", circuit.cause())]
}

struct Health {
    came_round: Instant,
    /// Since when every cycle has failed, and why the last did.
    failing: Option<(Instant, String)>,
}

impl Health {
    fn note(&mut self, failure: Option<String>, now: Instant) {
        let since = self.failing.take().map_or(now, |(since, _)| since);
        (self.came_round, self.failing) = (now, failure.map(|why| (since, why)));
    }

    fn fault(&self, now: Instant) -> Option<&str> {
        match &self.failing {
            _ if now - self.came_round >= STUCK_AFTER => Some("the loop is stuck"),
            Some((since, why)) if now - *since >= FAILING_AFTER => Some(why),
            _ => None,
        }
    }
}

pub struct Metrics {
    registry: Registry,
    scope: Scope,
    cluster: Text,
    latest: Arc<Mutex<Latest>>,
    changes: Mutex<Changes>,
    cost: Gauge<f64, AtomicU64>,
    gap: Gauge<f64, AtomicU64>,
    solve_seconds: Histogram,
    pending: Gauge,
    unschedulable: Gauge,
    pub leader: Gauge,
    evictions: Counter,
    launches: Labelled,
    removals: Labelled,
    errors: Labelled,
    open_circuits: ByCircuit<Gauge>,
    trips: ByCircuit<Counter>,
    backing_off: Family<[(&'static str, String); 1], Gauge>,
    health: Mutex<Health>,
}

impl Metrics {
    pub fn new(scope: Scope, cluster: Text) -> Self {
        let (mut registry, latest) = (Registry::default(), Arc::<Mutex<Latest>>::default());
        registry.register_collector(Box::new(gauges::OfPools(latest.clone())));
        let changes = Changes::new(&mut registry, scope == Scope::Full).into();
        if scope == Scope::Full {
            registry.register_collector(Box::new(karpenter::Gauges(latest.clone())));
        }
        macro_rules! registered {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register(concat!("dovetail_", $name), $help, Clone::clone(&metric));
                metric
            }};
        }
        let metrics = Self {
            cost: registered!(
                "hourly_cost_dollars",
                "What the nodes that have a price cost an hour",
                Gauge::<f64, AtomicU64>::default()
            ),
            gap: registered!(
                "gap_ratio",
                "How far above its bound the last plan that changed something was",
                Gauge::<f64, AtomicU64>::default()
            ),
            solve_seconds: registered!(
                "solve_duration_seconds",
                "The time that plans take",
                Histogram::new(exponential_buckets(0.01, 2.0, 12))
            ),
            pending: registered!("pending_pods", "Pods that need a place", Gauge::<i64>::default()),
            unschedulable: registered!(
                "unschedulable_pods",
                "Pods that the last plan left out",
                Gauge::<i64>::default()
            ),
            leader: registered!("leader", "1 while this replica holds the Lease", Gauge::<i64>::default()),
            evictions: registered!("evictions", "Pods evicted", Counter::<u64>::default()),
            launches: registered!("launches", "Instances launched", Labelled::default()),
            removals: registered!("removals", "Nodes whose removal began", Labelled::default()),
            errors: registered!("errors", "Tasks that failed", Labelled::default()),
            open_circuits: registered!("circuit_breaker_open", "Circuits that are open", ByCircuit::<Gauge>::default()),
            trips: registered!(
                "circuit_breaker_trips",
                "Times that a circuit has opened",
                ByCircuit::<Counter>::default()
            ),
            backing_off: registered!(
                "node_pool_backing_off",
                "1 while the pool launches nothing after a failure",
                Family::<_, Gauge>::default()
            ),
            health: Health { came_round: Instant::now(), failing: None }.into(),
            registry,
            scope,
            cluster,
            latest,
            changes,
        };
        // A series that first appears at 1 shows no increase, so alerts would miss the first error.
        CapacityType::ALL
            .iter()
            .for_each(|kind| drop(metrics.launches.get_or_create(&[("capacity_type", kind.to_string())])));
        ["launch", "pass"].iter().for_each(|task| drop(metrics.errors.get_or_create(&[("task", (*task).into())])));
        metrics
    }

    fn health(&self) -> MutexGuard<'_, Health> {
        lock(&self.health)
    }

    /// The loop has come round, and has failed for this reason or not at all.
    pub fn beat(&self, failure: Option<String>) {
        self.health().note(failure, Instant::now());
    }

    /// `started` is when the cycle that saw it began.
    pub fn observe_cluster(&self, snapshot: &Arc<Snapshot>, started: Instant) {
        lock(&self.changes).follow(snapshot, started.elapsed());
        lock(&self.latest).cluster = Some(snapshot.clone());
    }

    pub fn observe_plan(&self, snapshot: &Arc<Snapshot>, plan: &Plan) {
        lock(&self.latest).planned = Some((snapshot.clone(), plan.clone().into()));
        self.cost.set(plan.current_hourly_cost);
        self.pending.set(snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending).count() as i64);
        self.unschedulable.set(plan.unschedulable.len() as i64);
        self.solve_seconds.observe(plan.solve_seconds);
        if let Some(gap) = plan.gap.filter(|_| !plan.node_claims.is_empty() || !plan.removals.is_empty()) {
            self.gap.set(gap);
        }
    }

    pub fn observe_breakers(&self, state: &State, now: jiff::Timestamp, tripped: &[(Circuit, Text)]) {
        tripped.iter().for_each(|(circuit, pool)| _ = self.trips.get_or_create(&circuit_labels(circuit, pool)).inc());
        self.backing_off.clear();
        for pool in state.pools_backing_off(now) {
            self.backing_off.get_or_create(&[("node_pool", pool.to_string())]).set(1);
        }
        self.open_circuits.clear();
        for (circuit, breaker) in state.open_circuits(now) {
            self.open_circuits.get_or_create(&circuit_labels(circuit, &breaker.pool)).inc();
        }
    }

    /// What is backing off or open is now the next holder's to tell.
    pub fn stand_down(&self) {
        self.leader.set(0);
        *lock(&self.latest) = Latest::default();
        lock(&self.changes).forget();
        self.backing_off.clear();
        self.open_circuits.clear();
    }

    pub fn count(&self, action: &Action, outcome: &Outcome) {
        match action {
            _ if *outcome != Outcome::Done => {}
            Action::RecordLaunch(_, kind, _) => {
                _ = self.launches.get_or_create(&[("capacity_type", kind.to_string())]).inc()
            }
            Action::Mark(_, Mark::Leaving { reason, .. }) => {
                _ = self.removals.get_or_create(&[("reason", reason.to_string())]).inc()
            }
            Action::Evict { .. } => _ = self.evictions.inc(),
            Action::Say(event) if event.reason == EventReason::LaunchFailed => self.count_error("launch"),
            Action::Say(event) if event.reason == EventReason::InsufficientCapacity => {
                self.count_error("find capacity")
            }
            _ => {}
        }
    }

    pub fn count_error(&self, task: &str) {
        self.errors.get_or_create(&[("task", task.into())]).inc();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_probe_fails_while_cycles_keep_failing_and_when_none_comes() {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let mut health = Health { came_round: start, failing: None };
        health.note(Some("first".into()), at(0));
        health.note(Some("last".into()), at(100));
        assert_eq!([119, 120].map(|seconds| health.fault(at(seconds))), [None, Some("last")]);
        health.note(None, at(130));
        assert_eq!([1029, 1030].map(|seconds| health.fault(at(seconds))), [None, Some("the loop is stuck")]);
    }
}
