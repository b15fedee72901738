//! The cluster in memory: kept current by watches, and updated at once with dovetail's own writes.
//!
//! The last matters most. Were a new NodeClaim unseen until its watch event came, its pods could be bought a second node.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use tokio::sync::Notify;

use crate::api::{self, Metadata, Object, Objects, Resource, Text, Unreadable};
use crate::control::Observed;

/// Deleted objects that are remembered, so that a late reply to a write cannot bring one back.
const MOST_TOMBSTONES: usize = 2_000;

#[derive(Clone, Default)]
pub struct Cache {
    held: Arc<Mutex<Held>>,
    /// Told of all that calls for a cycle.
    pub wake: Arc<Notify>,
}

type Key = (&'static str, Text);

#[derive(Default)]
struct Held {
    objects: Objects,
    /// With their resource versions.
    unreadable: BTreeMap<Key, (Unreadable, Text)>,
    tombstones: VecDeque<Text>,
    broken_watches: BTreeMap<&'static str, Text>,
    /// Kinds that the API server does not serve.
    missing: BTreeSet<&'static str>,
    /// By kind, while it is being listed: the keys that the list has brought, or that have been written since it began.
    listing: BTreeMap<&'static str, BTreeSet<Text>>,
    revision: u64,
}

/// Versions of one resource rise with time.
fn number(version: &str) -> u128 {
    version.parse().unwrap_or(u128::MAX)
}

fn key_of(object: &Metadata) -> Text {
    if object.namespace.is_empty() { object.name.clone() } else { object.key() }
}

/// An object as it came, decoded or not.
struct Entry {
    metadata: Metadata,
    content: Result<Object, Unreadable>,
}

impl Entry {
    /// One object that cannot be read must not stop the rest.
    fn decode(resource: Resource, json: &str) -> Option<Self> {
        let problem = match Object::decode(resource.api_version, resource.kind, json) {
            Ok(mut objects) => {
                let mut object = objects.pop()?;
                if let Object::Deployment(deployment) = &mut object {
                    deployment.outline();
                }
                return Some(Self { metadata: object.metadata_mut().clone(), content: Ok(object) });
            }
            Err(problem) => problem,
        };
        let whole: Value = serde_json::from_str(json).ok()?;
        let text = |part: &str, field: &str| Text::from(whole[part][field].as_str().unwrap_or_default());
        let either = |field: &str| text("spec", field).non_empty().cloned().unwrap_or_else(|| text("status", field));
        let [namespace, name, uid, resource_version] =
            ["namespace", "name", "uid", "resourceVersion"].map(|field| text("metadata", field));
        let metadata = Metadata { namespace, name, uid, resource_version, ..Metadata::default() };
        let (node_name, provider_id) = (either("nodeName"), either("providerID"));
        let unreadable = Unreadable { node_name, provider_id, ..Unreadable::new(resource.kind, &metadata, problem) };
        Some(Self { metadata, content: Err(unreadable) })
    }
}

impl Held {
    /// Its UID and its resource version.
    fn identity(&self, key: &Key) -> Option<(&Text, &Text)> {
        let readable = self.objects.metadata(key.0, &key.1).map(|object| (&object.uid, &object.resource_version));
        readable.or_else(|| self.unreadable.get(key).map(|(object, version)| (&object.uid, version)))
    }

    /// Returns whether anything that is read has changed.
    fn update(&mut self, resource: Resource, Entry { metadata, content }: Entry) -> bool {
        let key = (resource.kind, key_of(&metadata));
        // A list is believed over what was there before it, since etcd may have been restored.
        let is_first_of_list = self.listing.get_mut(resource.kind).is_some_and(|listed| listed.insert(key.1.clone()));
        let is_outdated =
            self.identity(&key).is_some_and(|(_, held)| number(held) > number(&metadata.resource_version));
        if (is_outdated && !is_first_of_list) || self.tombstones.contains(&metadata.uid) {
            return false;
        }
        match content {
            Ok(mut object) => {
                let is_same = self.objects.holds_same(&mut object);
                self.unreadable.remove(&key);
                self.objects.insert(object);
                !is_same
            }
            // Its old version must not go on being acted on.
            Err(unreadable) => {
                self.objects.remove(key.0, &key.1);
                self.unreadable
                    .insert(key, (unreadable.clone(), metadata.resource_version))
                    .is_none_or(|(old, _)| old != unreadable)
            }
        }
    }

    fn bury(&mut self, resource: Resource, key: Text, uid: &Text) -> bool {
        let key = (resource.kind, key);
        let is_held = self.identity(&key).is_some_and(|(held, _)| held == uid);
        if is_held {
            self.objects.remove(key.0, &key.1);
            self.unreadable.remove(&key);
        }
        self.tombstones.push_back(uid.clone());
        self.tombstones.drain(..self.tombstones.len().saturating_sub(MOST_TOMBSTONES));
        is_held
    }
}

impl Cache {
    fn lock(&self) -> MutexGuard<'_, Held> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Held) -> bool) {
        let mut held = self.lock();
        if change(&mut held) {
            held.revision += 1;
            self.wake.notify_one();
        }
    }

    /// Without readings.
    pub fn observed(&self) -> Observed {
        let mut held = self.lock();
        held.objects.shrink();
        Observed {
            objects: held.objects.shallow_copy(),
            unreadable: held.unreadable.values().map(|(object, _)| object.clone()).collect(),
            broken_watches: held.broken_watches.clone(),
            revision: held.revision,
            ..Observed::default()
        }
    }

    pub fn read<T>(&self, read: impl FnOnce(&Objects) -> T) -> T {
        read(&self.lock().objects)
    }

    pub fn require_crds(&self) -> anyhow::Result<()> {
        let held = self.lock();
        let required = [api::NODE_POOL, api::NODE_CLAIM, api::NODE_CLASS].map(|resource| resource.kind);
        let missing: Vec<_> = required.into_iter().filter(|kind| held.missing.contains(kind)).collect();
        anyhow::ensure!(
            missing.is_empty(),
            "there is no CRD for {}; install them with `dovetail crds | kubectl create -f -`",
            missing.join(", ")
        );
        Ok(())
    }

    /// Takes in an object from a watch, a list or the reply to a write.
    pub fn absorb(&self, resource: Resource, json: &str) {
        let Some(entry) = Entry::decode(resource, json).filter(|entry| !entry.metadata.uid.is_empty()) else { return };
        let is_gone = entry.metadata.is_deleting() && entry.metadata.finalizers.is_empty() && resource.is_custom();
        self.change(|held| {
            if is_gone {
                held.bury(resource, key_of(&entry.metadata), &entry.metadata.uid)
            } else {
                held.update(resource, entry)
            }
        });
    }

    pub fn forget(&self, resource: Resource, key: Text, uid: &Text) {
        self.change(|held| held.bury(resource, key, uid));
    }

    pub(super) fn begin_list(&self, resource: Resource) {
        self.lock().listing.insert(resource.kind, BTreeSet::new());
    }

    /// A kind that is not served has no objects.
    pub(super) fn end_list(&self, resource: Resource, is_served: bool) {
        self.change(|held| {
            let listed = held.listing.remove(resource.kind).unwrap_or_default();
            held.objects.retain(resource.kind, |key, _| listed.contains(key));
            held.unreadable.retain(|(kind, key), _| *kind != resource.kind || listed.contains(key));
            let was_broken = held.broken_watches.remove(resource.kind).is_some();
            let was_served =
                if is_served { !held.missing.remove(resource.kind) } else { held.missing.insert(resource.kind) };
            is_served || was_served || was_broken
        });
    }

    pub(super) fn note_broken(&self, resource: Resource, why: Text) {
        self.change(|held| held.broken_watches.insert(resource.kind, why).is_none());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pool(version: u32, weight: &str) -> String {
        format!(r#"{{"metadata":{{"name":"a","uid":"1","resourceVersion":"{version}"}},"spec":{{"weight":{weight}}}}}"#)
    }

    fn weight(cache: &Cache) -> Option<i64> {
        cache.read(|objects| objects.node_pools.get("a").map(|pool| pool.spec.weight.0))
    }

    #[test]
    fn an_object_that_becomes_unreadable_is_not_acted_on_in_its_old_version() {
        let cache = Cache::default();
        cache.absorb(api::NODE_POOL, &pool(1, "1"));
        cache.absorb(api::NODE_POOL, &pool(3, "[]"));
        cache.absorb(api::NODE_POOL, &pool(2, "2"));
        assert_eq!((weight(&cache), cache.observed().unreadable.len()), (None, 1));
        cache.absorb(api::NODE_POOL, &pool(4, "4"));
        assert_eq!((weight(&cache), cache.observed().unreadable.len()), (Some(4), 0));
    }

    #[test]
    fn a_write_outlasts_an_older_list_and_a_late_reply_brings_nothing_back() {
        let cache = Cache::default();
        cache.begin_list(api::NODE_POOL);
        cache.absorb(api::NODE_POOL, &pool(5, "5"));
        cache.absorb(api::NODE_POOL, &pool(4, "4"));
        cache.end_list(api::NODE_POOL, true);
        assert_eq!(weight(&cache), Some(5));
        cache.forget(api::NODE_POOL, "a".into(), &"1".into());
        cache.absorb(api::NODE_POOL, &pool(6, "6"));
        assert_eq!(weight(&cache), None);
    }

    #[test]
    fn a_change_to_fields_that_are_not_read_calls_for_no_cycle() {
        let cache = Cache::default();
        let revision_after = |json: String| {
            cache.absorb(api::NODE_POOL, &json);
            cache.observed().revision
        };
        assert_eq!([pool(1, "1"), pool(2, "1"), pool(3, "2")].map(revision_after), [1, 1, 2]);
    }
}
