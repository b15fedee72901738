//! Fills the cache through kube's watcher, with a task for each kind.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, anyhow};
use futures::StreamExt;
use kube::Api;
use kube::api::ObjectMeta;
use kube::runtime::watcher::{self, Event};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::task::JoinSet;

use super::Cache;
use crate::api::{OBSERVED, Resource, Text};
use crate::cluster::kube::{Kube, PATIENCE, status_of};

/// The API server ends a watch after this, so that a dead connection is noticed.
const WATCH_SECONDS: u32 = 120;
const RELIST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RELIST_PAUSE: Duration = Duration::from_secs(8);
/// How often a CRD that is not there is looked for.
const CRD_PAUSE: Duration = Duration::from_secs(15);
/// A server that has just started serves its CRDs a little later. So a CRD is gone only if this many lists say so.
const LISTS_TO_BELIEVE: u32 = 3;
/// How often a first list is tried while the server is busy.
const FIRST_LIST_TRIES: u32 = 4;

/// An object of any kind, left as text, so that one that cannot be decoded does not end the watch.
#[derive(Clone, Debug)]
struct Raw {
    metadata: ObjectMeta,
    json: Box<RawValue>,
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Identity {
            namespace: Option<String>,
            name: Option<String>,
            uid: Option<String>,
            resource_version: Option<String>,
        }
        #[derive(Deserialize)]
        struct Header {
            metadata: Identity,
        }
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let Header { metadata: Identity { namespace, name, uid, resource_version } } =
            serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        Ok(Self { metadata: ObjectMeta { namespace, name, uid, resource_version, ..ObjectMeta::default() }, json })
    }
}

impl kube::Resource for Raw {
    type DynamicType = Resource;
    type Scope = kube::core::DynamicResourceScope;

    fn kind(resource: &Resource) -> Cow<'_, str> {
        resource.kind.into()
    }

    fn group(resource: &Resource) -> Cow<'_, str> {
        resource.group().into()
    }

    fn version(resource: &Resource) -> Cow<'_, str> {
        resource.version().into()
    }

    fn plural(resource: &Resource) -> Cow<'_, str> {
        resource.plural.into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

type Events = futures::stream::BoxStream<'static, watcher::Result<Event<Raw>>>;

fn explain(kube: &Kube, error: watcher::Error) -> anyhow::Error {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => kube.explain(error),
        other => other.into(),
    }
}

fn is_unserved(resource: Resource, error: &anyhow::Error) -> bool {
    match status_of(error) {
        Some(404) => resource.is_custom() || resource.is_optional(),
        Some(403) => resource.is_optional(),
        _ => false,
    }
}

impl Cache {
    /// The cluster as it is now, for commands that do not stay.
    pub async fn list(kube: &Kube) -> anyhow::Result<Self> {
        let cache = Self::default();
        for resource in OBSERVED {
            drop(cache.first_list(kube, resource).await?);
        }
        Ok(cache)
    }

    /// Lists every kind, and then watches it until the set is dropped.
    pub async fn watch(kube: &Kube) -> anyhow::Result<(Self, JoinSet<()>)> {
        let cache = Self::default();
        let listed = futures::future::try_join_all(OBSERVED.map(|resource| cache.first_list(kube, resource))).await?;
        let tasks = OBSERVED
            .into_iter()
            .zip(listed)
            .map(|(resource, events)| cache.clone().keep_current(kube.clone(), resource, events));
        Ok((cache.clone(), tasks.collect()))
    }

    /// `None` if the kind is not served.
    async fn first_list(&self, kube: &Kube, resource: Resource) -> anyhow::Result<Option<Events>> {
        for tries in 1.. {
            match self.relist(kube, resource).await {
                Err(error) if is_unserved(resource, &error) => {
                    if status_of(&error) == Some(403) {
                        tracing::warn!(
                            "what depends on {} is not honoured, since they may not be listed",
                            resource.plural
                        );
                    }
                    break;
                }
                Err(error) if tries < FIRST_LIST_TRIES && matches!(status_of(&error), Some(429 | 500..)) => {
                    tokio::time::sleep(RELIST_PAUSE).await;
                }
                listed => return listed.map(Some),
            }
        }
        self.end_list(resource, false);
        Ok(None)
    }

    /// Returns the events that follow the list.
    async fn relist(&self, kube: &Kube, resource: Resource) -> anyhow::Result<Events> {
        let api = Api::<Raw>::all_with(kube.client.clone(), &resource);
        let mut events = watcher::watcher(api, watcher::Config::default().timeout(WATCH_SECONDS)).boxed();
        let listing = || format!("GET {}", resource.path(""));
        self.begin_list(resource);
        loop {
            let event = tokio::time::timeout(PATIENCE, events.next()).await.ok().flatten();
            let event = event.context("the API server did not answer in time").with_context(listing)?;
            match event.map_err(|error| explain(kube, error)).with_context(listing)? {
                Event::InitDone => {
                    self.end_list(resource, true);
                    return Ok(events);
                }
                other => self.take(resource, other),
            }
        }
    }

    fn take(&self, resource: Resource, event: Event<Raw>) {
        match event {
            Event::Apply(object) | Event::InitApply(object) => self.absorb(resource, object.json.get()),
            Event::Delete(Raw { metadata: ObjectMeta { namespace, name, uid, .. }, .. }) => {
                let name = name.unwrap_or_default();
                let key = namespace.map_or_else(|| Text::from(&*name), |namespace| crate::api::key(&namespace, &name));
                self.forget(resource, key, &uid.unwrap_or_default().into());
            }
            Event::Init | Event::InitDone => {}
        }
    }

    /// The watcher would resume after an error by itself, but without a sign that it has. So each error begins a new list.
    async fn follow(&self, kube: &Kube, resource: Resource, mut events: Events) -> anyhow::Error {
        loop {
            match events.next().await {
                Some(Ok(event)) => self.take(resource, event),
                Some(Err(error)) => return explain(kube, error),
                None => return anyhow!("the watch has ended"),
            }
        }
    }

    async fn keep_current(self, kube: Kube, resource: Resource, mut events: Option<Events>) {
        let (mut failures, mut unserved) = (0, if events.is_some() { 0 } else { LISTS_TO_BELIEVE });
        loop {
            if let Some(events) = events.take() {
                let error = self.follow(&kube, resource, events).await;
                tracing::debug!(kind = resource.kind, "the watch broke: {error:#}");
                self.note_broken(resource, format!("{error:#}").into());
            }
            let pause = RELIST_PAUSE.saturating_mul(2u32.saturating_pow(failures)).min(LONGEST_RELIST_PAUSE);
            tokio::time::sleep(if unserved >= LISTS_TO_BELIEVE { CRD_PAUSE } else { pause }).await;
            match self.relist(&kube, resource).await {
                Ok(listed) => (events, failures, unserved) = (Some(listed), 0, 0),
                Err(error) if is_unserved(resource, &error) => {
                    (failures, unserved) = (0, unserved.saturating_add(1));
                    if unserved >= LISTS_TO_BELIEVE {
                        self.end_list(resource, false);
                    }
                }
                Err(error) => {
                    failures += 1;
                    self.note_broken(resource, format!("{error:#}").into());
                }
            }
        }
    }
}
