//! The cluster in memory: listed once, kept current by watches, and updated at once with dovetail's own writes.
//!
//! The last matters most. Were a new NodeClaim unseen until its watch event came, its pods could be bought a second node.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::{AsyncBufReadExt, TryStreamExt};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::{Kube, OBSERVED, Resource, status_of};
use crate::api::{Metadata, Object, Objects, Text};

const PAGE: usize = 500;
/// Deleted objects that are remembered, so that a late reply to a write cannot bring one back.
const MOST_TOMBSTONES: usize = 2_000;

#[derive(Clone)]
pub struct Mirror {
    kube: Kube,
    held: Arc<Mutex<Held>>,
    changed: Arc<Notify>,
}

#[derive(Default)]
struct Held {
    objects: Objects,
    tombstones: VecDeque<Text>,
    /// Kinds whose watch is broken.
    stale: BTreeSet<&'static str>,
    /// Kinds that the API server does not serve.
    missing: BTreeSet<&'static str>,
    versions: Vec<(Resource, String)>,
    warnings: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Page<'a> {
    metadata: ListMetadata,
    #[serde(borrow, default)]
    items: Option<Vec<&'a RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMetadata {
    resource_version: String,
    r#continue: String,
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: String,
    #[serde(borrow)]
    object: &'a RawValue,
}

#[derive(Deserialize)]
struct Header {
    metadata: Metadata,
}

/// Versions of one resource rise with time.
fn number(version: &str) -> u128 {
    version.parse().unwrap_or(u128::MAX)
}

fn escaped(text: &str) -> String {
    text.bytes()
        .map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

impl Held {
    /// One object that cannot be read must not stop the rest.
    fn decode(&mut self, resource: Resource, json: &str) -> Option<Object> {
        let decoded = Object::decode(resource.api_version, resource.kind, json).map_err(|error| {
            let name = crate::api::decode::<Header>(json).map(|header| header.metadata.key()).unwrap_or_default();
            self.warnings.insert(format!("{} {} is skipped: {error}", resource.kind, name.trim_start_matches('/')));
        });
        decoded.ok()?.pop()
    }

    fn update(&mut self, mut object: Object) {
        let (kind, key) = (object.kind(), object.identify());
        let new = object.metadata_mut();
        let is_outdated = self
            .objects
            .metadata(kind, &key)
            .is_some_and(|old| number(&old.resource_version) > number(&new.resource_version));
        if !is_outdated && !self.tombstones.contains(&new.uid) {
            self.objects.insert(object);
        }
    }

    fn bury(&mut self, resource: Resource, object: &Metadata) {
        let key = if object.namespace.is_empty() { object.name.clone() } else { object.key() };
        if self.objects.metadata(resource.kind, &key).is_some_and(|held| held.uid == object.uid) {
            self.objects.remove(resource.kind, &key);
        }
        self.tombstones.push_back(object.uid.clone());
        self.tombstones.drain(..self.tombstones.len().saturating_sub(MOST_TOMBSTONES));
    }
}

impl Mirror {
    pub async fn list(kube: &Kube) -> anyhow::Result<Self> {
        let mirror = Self { kube: kube.clone(), held: Arc::default(), changed: Arc::default() };
        for resource in OBSERVED {
            let version = mirror.relist(resource).await?;
            mirror.lock().versions.push((resource, version));
        }
        Ok(mirror)
    }

    fn lock(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn objects(&self) -> Objects {
        let mut held = self.lock();
        held.objects.shrink();
        held.objects.shallow_copy()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.lock().warnings.iter().cloned().collect()
    }

    pub fn serves(&self, resource: Resource) -> bool {
        !self.lock().missing.contains(resource.kind)
    }

    pub fn is_current(&self) -> bool {
        self.lock().stale.is_empty()
    }

    /// Whether some NodeClaim or Node could not be read, so that what seems to have none may have one.
    pub fn has_blind_spots(&self) -> bool {
        self.lock().warnings.iter().any(|warning| warning.starts_with("NodeClaim ") || warning.starts_with("Node "))
    }

    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Takes in the API server's reply to a write.
    pub fn absorb(&self, resource: Resource, json: &str) {
        let mut held = self.lock();
        if let Some(mut object) = held.decode(resource, json).filter(|_| !json.contains(r#""kind":"Status""#)) {
            let metadata = object.metadata_mut();
            if metadata.is_deleting() && metadata.finalizers.is_empty() && resource != super::POD {
                held.bury(resource, metadata);
            } else {
                held.update(object);
            }
        }
    }

    pub fn forget(&self, resource: Resource, object: &Metadata) {
        self.lock().bury(resource, object);
    }

    /// Returns the version to watch from, which is empty if the kind is not served.
    async fn relist(&self, resource: Resource) -> anyhow::Result<String> {
        let (mut listed, mut token) = (BTreeSet::new(), String::new());
        loop {
            let body = match self
                .kube
                .get(&format!("{}?limit={PAGE}&continue={}", resource.path(""), escaped(&token)))
                .await
            {
                Err(error) if status_of(&error) == Some(404) && resource.is_custom() => {
                    self.lock().missing.insert(resource.kind);
                    return Ok(String::new());
                }
                reply => reply?,
            };
            let (page, mut held): (Page<'_>, _) = (serde_json::from_str(&body)?, self.lock());
            for item in page.items.unwrap_or_default() {
                if let Some(mut object) = held.decode(resource, item.get()) {
                    listed.insert(object.identify());
                    held.update(object);
                }
            }
            token = page.metadata.r#continue;
            if token.is_empty() {
                let version = page.metadata.resource_version;
                held.objects.retain(resource.kind, |key, object| {
                    listed.contains(key) || number(&object.resource_version) > number(&version)
                });
                held.missing.remove(resource.kind);
                return Ok(version);
            }
        }
    }

    /// Watches every kind until the set is dropped.
    pub fn watch(&self) -> JoinSet<()> {
        let versions = std::mem::take(&mut self.lock().versions);
        versions.into_iter().map(|(resource, version)| self.clone().follow(resource, version)).collect()
    }

    async fn follow(self, resource: Resource, mut version: String) {
        loop {
            if version.is_empty() {
                tokio::time::sleep(Duration::from_mins(1)).await;
            } else if let Err(error) = self.stream(resource, &mut version).await {
                tracing::debug!(kind = resource.kind, "the watch broke: {error:#}");
                self.lock().stale.insert(resource.kind);
            } else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            }
            version = loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                match self.relist(resource).await {
                    // A server that has just started serves its CRDs a little later.
                    Ok(found) if found.is_empty() && !version.is_empty() => {}
                    Ok(found) => break found,
                    Err(error) => tracing::debug!(kind = resource.kind, "cannot list: {error:#}"),
                }
            };
            self.lock().stale.remove(resource.kind);
            self.changed.notify_one();
        }
    }

    /// Follows one watch to its end.
    async fn stream(&self, resource: Resource, version: &mut String) -> anyhow::Result<()> {
        const SECONDS: u64 = 120;
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={SECONDS}&resourceVersion={version}",
            resource.path("")
        );
        let request = http::Request::get(path).body(Vec::new())?;
        let mut lines = std::pin::pin!(self.kube.call(self.kube.client.request_stream(request)).await?.lines());
        while let Some(line) = tokio::time::timeout(Duration::from_secs(SECONDS + 20), lines.try_next()).await?? {
            let event: WatchEvent<'_> = serde_json::from_str(&line)?;
            anyhow::ensure!(event.r#type != "ERROR", "{}", event.object);
            let Header { metadata } = crate::api::decode(event.object.get())?;
            *version = metadata.resource_version.to_string();
            match event.r#type.as_str() {
                "BOOKMARK" => continue,
                "DELETED" => self.forget(resource, &metadata),
                _ => {
                    let mut held = self.lock();
                    held.decode(resource, event.object.get()).into_iter().for_each(|object| held.update(object));
                }
            }
            self.changed.notify_one();
        }
        Ok(())
    }
}
