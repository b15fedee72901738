//! Serves the metrics, the probes and an observer's report. Nothing that it serves changes anything.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::task::block_in_place;

use super::{Metrics, lock};
use crate::answer::cost_by;
use crate::api::Objects;
use crate::control::Scope;
use crate::format::Plan;
use crate::render;

const DEFAULT_REPORT_ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8082);

/// A port on all addresses, or one address.
#[derive(Clone, Copy, Debug)]
pub struct Listen {
    pub address: Option<SocketAddr>,
    pub port: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Addresses {
    pub metrics: Listen,
    pub probes: Listen,
    pub report: Option<SocketAddr>,
}

impl Listen {
    fn candidates(self) -> Vec<SocketAddr> {
        let everywhere = || vec![(Ipv6Addr::UNSPECIFIED, self.port).into(), (Ipv4Addr::UNSPECIFIED, self.port).into()];
        self.address.map_or_else(everywhere, |address| vec![address])
    }
}

impl Metrics {
    pub async fn serve(self: &Arc<Self>, addresses: Addresses) -> anyhow::Result<()> {
        let probes = Router::new().route("/healthz", get(probe)).route("/readyz", get(probe));
        let mut listeners = vec![(addresses.probes.candidates(), probes)];
        let mut metrics = Router::new().route("/metrics", get(scrape));
        if self.scope == Scope::Observe {
            // The report names every workload, so it shares the metrics' port only if that is on loopback too.
            let shared = addresses.metrics.address.filter(|address| address.ip().is_loopback());
            match addresses.report.or(shared).unwrap_or(DEFAULT_REPORT_ADDRESS) {
                same if Some(same) == addresses.metrics.address => metrics = metrics.route("/", get(report)),
                own => listeners.push((vec![own], Router::new().route("/", get(report)))),
            }
        }
        for (candidates, routes) in listeners.into_iter().chain([(addresses.metrics.candidates(), metrics)]) {
            let listener = TcpListener::bind(&candidates[..])
                .await
                .with_context(|| format!("cannot listen on {}", candidates[0]))?;
            tokio::spawn(axum::serve(listener, routes.with_state(self.clone())).into_future());
        }
        Ok(())
    }
}

async fn scrape(State(metrics): State<Arc<Metrics>>) -> impl IntoResponse {
    let mut text = String::new();
    _ = block_in_place(|| prometheus_client::encoding::text::encode(&mut text, &metrics.registry));
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}

/// A replica that is standing by is ready too, or a rollout could never finish.
async fn probe(State(metrics): State<Arc<Metrics>>) -> (StatusCode, String) {
    match metrics.health().fault(Instant::now()) {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(why) => (StatusCode::SERVICE_UNAVAILABLE, format!("{why}\n")),
    }
}

async fn report(State(metrics): State<Arc<Metrics>>) -> Result<Html<String>, (StatusCode, &'static str)> {
    let planned = lock(&metrics.latest).planned.clone();
    let (snapshot, plan) = planned.ok_or((StatusCode::SERVICE_UNAVAILABLE, "The first plan is not made yet.\n"))?;
    let cluster = metrics.cluster.non_empty().map_or("This cluster", |name| name);
    Ok(Html(block_in_place(|| {
        let cost_by = Some(cost_by(&Objects::default(), &snapshot, &plan, None));
        render::report(&snapshot, &Plan { cost_by, ..Plan::clone(&plan) }, render::Context { cluster, advice: &[] })
    })))
}
