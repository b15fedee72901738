//! Every write to the API server: fenced by the Lease, and mirrored at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::StreamExt;
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::stamp;
use crate::api::{Condition, Metadata};
use crate::cluster::kube::{Fence, JSON, Kube, Mirror, Resource, status_of};
use crate::cluster::metrics::Metrics;

const MERGE_PATCH: &str = "application/merge-patch+json";
/// Objects that are worked on at once.
const WIDTH: usize = 16;

pub struct Hands {
    pub kube: Kube,
    pub mirror: Mirror,
    pub fence: Fence,
    pub metrics: Arc<Metrics>,
    errors: AtomicUsize,
}

impl Hands {
    pub fn new(kube: &Kube, mirror: Mirror, fence: Fence, metrics: Arc<Metrics>) -> Self {
        Self { kube: kube.clone(), mirror, fence, metrics, errors: AtomicUsize::new(0) }
    }

    /// Logs and counts an error. An object that has changed or gone meanwhile is none: the next pass sees it as it is.
    pub fn note<T>(&self, task: &str, outcome: anyhow::Result<T>) -> Option<T> {
        outcome
            .map_err(|error| {
                if matches!(status_of(&error), Some(404 | 409)) {
                    tracing::debug!("cannot {task} yet: {error:#}");
                } else {
                    tracing::error!("cannot {task}: {error:#}");
                    self.errors.fetch_add(1, Ordering::Relaxed);
                    self.metrics.count_error(task);
                }
            })
            .ok()
    }

    pub fn take_errors(&self) -> usize {
        self.errors.swap(0, Ordering::Relaxed)
    }

    /// Runs the jobs side by side, so that one that fails or hangs holds up no other. Returns the results of those that succeed.
    pub async fn each<T>(
        &self,
        task: &str,
        jobs: impl IntoIterator<Item = impl Future<Output = anyhow::Result<T>>>,
    ) -> Vec<T> {
        let outcomes: Vec<_> = futures::stream::iter(jobs).buffer_unordered(WIDTH).collect().await;
        outcomes.into_iter().filter_map(|outcome| self.note(task, outcome)).collect()
    }

    pub async fn write(&self, method: Method, path: &str, content_type: &str, body: &Value) -> anyhow::Result<String> {
        self.fence.pass()?;
        self.kube.send(method, path, content_type, body).await
    }

    pub async fn create(&self, resource: Resource, namespace: &str, body: &Value) -> anyhow::Result<String> {
        let reply = self.write(Method::POST, &resource.path(namespace), JSON, body).await?;
        self.mirror.absorb(resource, &reply);
        Ok(reply)
    }

    async fn merge(&self, resource: Resource, path: &str, patch: &Value) -> anyhow::Result<Metadata> {
        #[derive(serde::Deserialize)]
        struct Reply {
            metadata: Metadata,
        }
        let reply = self.write(Method::PATCH, path, MERGE_PATCH, patch).await?;
        self.mirror.absorb(resource, &reply);
        Ok(crate::api::decode::<Reply>(&reply)?.metadata)
    }

    /// For maps, which merge key by key.
    pub async fn patch(&self, resource: Resource, object: &Metadata, mut patch: Value) -> anyhow::Result<Metadata> {
        patch["metadata"]["uid"] = json!(object.uid);
        self.merge(resource, &resource.path_of(object), &patch).await
    }

    /// For lists, which are replaced whole: it fails if anyone else has changed the object since it was read.
    pub async fn patch_exactly(
        &self,
        resource: Resource,
        object: &Metadata,
        mut patch: Value,
    ) -> anyhow::Result<Metadata> {
        patch["metadata"]["resourceVersion"] = json!(object.resource_version);
        self.patch(resource, object, patch).await
    }

    pub async fn patch_status(&self, resource: Resource, object: &Metadata, status: Value) -> anyhow::Result<Metadata> {
        self.merge(resource, &format!("{}/status", resource.path_of(object)), &json!({"status": status})).await
    }

    /// `None` takes an annotation away.
    pub async fn annotate(
        &self,
        resource: Resource,
        object: &Metadata,
        entries: &[(&str, Option<String>)],
    ) -> anyhow::Result<Metadata> {
        let annotations: serde_json::Map<_, _> =
            entries.iter().map(|(key, value)| ((*key).to_owned(), json!(value))).collect();
        self.patch(resource, object, json!({"metadata": {"annotations": annotations}})).await
    }

    pub async fn delete(
        &self,
        resource: Resource,
        object: &Metadata,
        grace_seconds: Option<i64>,
    ) -> anyhow::Result<()> {
        let options = json!({"preconditions": {"uid": object.uid}, "gracePeriodSeconds": grace_seconds});
        match self.write(Method::DELETE, &resource.path_of(object), JSON, &options).await {
            Ok(reply) if !reply.contains(r#""kind":"Status""#) => self.mirror.absorb(resource, &reply),
            Err(error) if status_of(&error) != Some(404) => return Err(error),
            _ => self.mirror.forget(resource, object),
        }
        Ok(())
    }

    /// Takes dovetail's finalizer off, and deletes the object if that has not been asked for yet.
    pub async fn let_go(&self, resource: Resource, object: &Metadata) -> anyhow::Result<()> {
        let others: Vec<_> = object.finalizers.iter().filter(|name| **name != crate::api::names::FINALIZER).collect();
        if others.len() < object.finalizers.len() {
            self.patch_exactly(resource, object, json!({"metadata": {"finalizers": others}})).await?;
        }
        if !object.is_deleting() {
            self.delete(resource, object, None).await?;
        } else if others.is_empty() {
            self.mirror.forget(resource, object);
        }
        Ok(())
    }
}

/// The conditions with these set: each is a type, whether it holds, and a message. `None` if nothing would change.
pub fn with_conditions(old: &[Condition], wanted: &[(&str, bool, &str)]) -> Option<Value> {
    let (mut conditions, now) = (old.to_vec(), Timestamp::now());
    for (name, holds, message) in wanted {
        let status = if *holds { "True" } else { "False" };
        let unchanged = crate::api::condition(old, name).filter(|condition| condition.status == status);
        let reason = if *holds { (*name).into() } else { format!("Not{name}").into() };
        let condition = Condition {
            r#type: (*name).into(),
            status: status.into(),
            reason: unchanged.map_or(reason, |condition| condition.reason.clone()),
            message: (*message).into(),
            last_transition_time: unchanged.and_then(|condition| condition.last_transition_time).or(Some(now)),
        };
        match conditions.iter_mut().find(|condition| condition.r#type == *name) {
            Some(slot) => *slot = condition,
            None => conditions.push(condition),
        }
    }
    let written = conditions.iter().map(|condition| {
        let Condition { r#type, status, reason, message, last_transition_time } = condition;
        json!({"type": r#type, "status": status, "reason": reason, "message": message, "lastTransitionTime": stamp(last_transition_time.unwrap_or(now))})
    });
    (conditions != old).then(|| written.collect())
}
