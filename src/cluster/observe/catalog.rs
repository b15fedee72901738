//! Where prices come from: AWS, by way of the cached catalog; else the last known; else the built-in catalog.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use super::pollers::within;
use super::{Poller, Services};
use crate::catalog::Catalog;
use crate::cluster::aws::{Aws, Priced};
use crate::cluster::kube::Store;
use crate::control::{Scope, Seen};
use crate::snapshot::built_in_catalog;

/// The Pricing API has many pages.
const DEADLINE: Duration = Duration::from_mins(10);
/// Pods wait this long for new prices. Then the last known will do.
const PATIENCE: Duration = Duration::from_secs(20);
const INTERVAL: Duration = Duration::from_mins(1);

pub async fn fetch_catalog(known: Option<Priced>) -> anyhow::Result<Priced> {
    Ok(Aws::connect().await?.catalog(known, Timestamp::now()).await?)
}

/// With its warnings, for commands that change nothing.
pub async fn current_catalog(store: &Store, built_in: impl FnOnce() -> Catalog) -> (Catalog, Vec<String>) {
    let cached = store.catalog().await;
    let fetched = match cached.clone() {
        Some(cached) if cached.is_fresh(Timestamp::now()) => Ok(cached),
        known => fetch_catalog(known).await,
    };
    match fetched {
        Ok(priced) => (priced.catalog, priced.warnings.into_values().collect()),
        Err(error) => {
            let catalog = cached.map_or_else(built_in, |cached| cached.catalog);
            let (region, date) = (&catalog.region, &catalog.prices_as_of);
            let warning = format!("the last known prices are used, for {region} as of {date}: {error:#}");
            (catalog, vec![warning])
        }
    }
}

impl Poller {
    pub(super) async fn poll_catalog(self) {
        if let Some(given) = &self.services.catalog {
            return self.publish_catalog(given.clone());
        }
        let mut known = self.services.store.catalog().await;
        loop {
            let is_stale = known.as_ref().is_none_or(|known| !known.is_fresh(Timestamp::now()));
            let fetched = if is_stale { self.renew_catalog(known.as_ref()).await } else { None };
            let is_news = fetched.is_some() || self.polled().readings.catalog.is_awaited();
            known = fetched.or(known);
            match &known {
                _ if !is_news => {}
                Some(known) => {
                    known.warnings.values().for_each(|warning| tracing::warn!("{warning}"));
                    self.publish_catalog(known.catalog.clone().into());
                }
                None => {
                    tracing::warn!("no catalog could be had from AWS, so the built-in one and its prices are used");
                    self.publish_catalog(self.cache.read(built_in_catalog).into());
                }
            }
            sleep(INTERVAL).await;
        }
    }

    fn publish_catalog(&self, catalog: Arc<Catalog>) {
        self.publish(|readings| readings.catalog = Seen::At(Timestamp::now(), catalog));
    }

    async fn renew_catalog(&self, known: Option<&Priced>) -> Option<Priced> {
        let Services { aws, store, .. } = &*self.services;
        self.polled().is_renewing_catalog = true;
        let mut fetch = Box::pin(within(DEADLINE, async { Ok(aws.catalog(known.cloned(), Timestamp::now()).await?) }));
        let fetched = match timeout(PATIENCE, &mut fetch).await {
            Ok(fetched) => fetched,
            Err(_) => {
                if let Some(known) = known.filter(|_| self.polled().readings.catalog.is_awaited()) {
                    tracing::warn!("AWS is slow to give prices, so the last known are used meanwhile");
                    self.publish_catalog(known.catalog.clone().into());
                }
                fetch.await
            }
        };
        // An observer need have no AWS rights.
        let is_needed = self.services.scope != Scope::Observe || known.is_some();
        self.note("fetch the catalog", "", fetched.as_ref().err().filter(|_| is_needed));
        if let Some(priced) = fetched.as_ref().ok().filter(|_| self.fence.is_open()) {
            let saved = store.save_catalog(priced).await.context("ConfigMap dovetail-catalog");
            self.note("cache the catalog", "", saved.as_ref().err());
        }
        self.polled().is_renewing_catalog = false;
        self.cache.wake.notify_one();
        fetched.ok()
    }
}
