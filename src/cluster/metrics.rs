//! Prometheus metrics and health probes, and the server for them.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Context;
use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::get;
use jiff::Timestamp;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;

use crate::catalog::CapacityType;
use crate::cli::args::ServingArgs;
use crate::plan::Plan;
use crate::snapshot::{Phase, Reason, Snapshot};

/// A loop that has not come round in this many seconds is stuck.
const STUCK_AFTER: u64 = 900;

type Labelled = Family<[(&'static str, String); 1], Counter>;

pub struct Metrics {
    registry: Registry,
    cost: Gauge<f64, AtomicU64>,
    gap: Gauge<f64, AtomicU64>,
    solve_seconds: Histogram,
    pending: Gauge,
    unschedulable: Gauge,
    pub leader: Gauge,
    pub evictions: Counter,
    launches: Labelled,
    removals: Labelled,
    errors: Labelled,
    /// When the loop last came round, in seconds since the epoch.
    heartbeat: AtomicU64,
}

fn epoch_seconds() -> u64 {
    Timestamp::now().as_second().unsigned_abs()
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("dovetail");
        macro_rules! registered {
            ($name:literal, $help:literal, $metric:expr) => {{
                let metric = $metric;
                registry.register($name, $help, Clone::clone(&metric));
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
            heartbeat: epoch_seconds().into(),
            registry,
        };
        // A series that first appears at 1 shows no increase, so alerts would miss the first error.
        CapacityType::ALL
            .iter()
            .for_each(|kind| drop(metrics.launches.get_or_create(&[("capacity_type", kind.to_string())])));
        ["launch", "pass"].iter().for_each(|task| drop(metrics.errors.get_or_create(&[("task", (*task).into())])));
        metrics
    }

    pub fn beat(&self) {
        self.heartbeat.store(epoch_seconds(), Ordering::Relaxed);
    }

    pub fn observe(&self, snapshot: &Snapshot, plan: &Plan) {
        self.cost.set(plan.current_hourly_cost);
        self.pending.set(snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending).count() as i64);
        self.unschedulable.set(plan.unschedulable.len() as i64);
        self.solve_seconds.observe(plan.solve_seconds);
        if let Some(gap) = plan.gap.filter(|_| !plan.node_claims.is_empty() || !plan.removals.is_empty()) {
            self.gap.set(gap);
        }
    }

    pub fn count_launch(&self, capacity_type: CapacityType) {
        self.launches.get_or_create(&[("capacity_type", capacity_type.to_string())]).inc();
    }

    pub fn count_removal(&self, reason: Reason) {
        self.removals.get_or_create(&[("reason", reason.to_string())]).inc();
    }

    pub fn count_error(&self, task: &str) {
        self.errors.get_or_create(&[("task", task.into())]).inc();
    }

    /// A replica that is standing by is ready too, or a rollout could never finish.
    pub async fn serve(self: &Arc<Self>, args: &ServingArgs) -> anyhow::Result<()> {
        let (of_metrics, of_health) = (self.clone(), self.clone());
        let scrape = async move || {
            let mut text = String::new();
            _ = prometheus_client::encoding::text::encode(&mut text, &of_metrics.registry);
            ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
        };
        let probe = async move || match epoch_seconds().saturating_sub(of_health.heartbeat.load(Ordering::Relaxed)) {
            ..STUCK_AFTER => (StatusCode::OK, "ok\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "the loop is stuck\n"),
        };
        let probes = Router::new().route("/healthz", get(probe.clone())).route("/readyz", get(probe));
        for (address, port, routes) in [
            (args.metrics_address, args.metrics_port, Router::new().route("/metrics", get(scrape))),
            (args.health_address, args.health_probe_port, probes),
        ] {
            let everywhere =
                [SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)), SocketAddr::from((Ipv4Addr::UNSPECIFIED, port))];
            let addresses = address.map_or(everywhere.to_vec(), |address| vec![address]);
            let listener = TcpListener::bind(&addresses[..])
                .await
                .with_context(|| format!("cannot listen on {}", addresses[0]))?;
            tokio::spawn(axum::serve(listener, routes).into_future());
        }
        Ok(())
    }
}
