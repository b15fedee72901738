//! Keeps a claim, its Node and its instance in step: labels, taints, conditions and tags.

use std::time::Duration;

use serde_json::json;

use super::action::{Action, NodeEdit, Ref, Registration, Subject};
use super::decision::{Cycle, Draft};
use super::fleet::CLUSTER_UID_TAG;
use super::patch::{stamp, with_conditions};
use super::stage::{Lifecycle, Managed};
use crate::api::{self, Labels, NodeClaim, Taint, Text, names};
use crate::snapshot::{Node, Snapshot, digest, stored};

/// Time for new tags to show in a listing.
const TAGGING_PAUSE: Duration = Duration::from_mins(2);

pub fn reconcile(cycle: &Cycle<'_>, one: &Managed<'_>, draft: &mut Draft<'_>) {
    let mut actions: Vec<Action> = adopt(cycle, one).into_iter().chain(name_profile(one)).collect();
    if let Some(node) = one.object {
        let is_initialized = match &one.lifecycle {
            Lifecycle::Joined => {
                actions.push(register(cycle, one.claim, node));
                false
            }
            Lifecycle::Registered { lacks, .. } | Lifecycle::Degraded { lacks } if lacks.is_empty() => {
                actions.push(Action::Label(Ref::node(node), vec![(names::INITIALIZED.into(), Some("true".into()))]));
                true
            }
            other => matches!(other, Lifecycle::Initialized),
        };
        let waiting =
            if is_initialized { "" } else { "its Node is not Ready, or has startup taints or resources outstanding" };
        let wanted = [
            ("Launched", true, ""),
            ("Registered", true, ""),
            ("Initialized", is_initialized, waiting),
            ("Ready", is_initialized, waiting),
        ];
        if let Some(conditions) = with_conditions(&one.claim.status.conditions, &wanted, cycle.now) {
            actions.push(Action::SetStatus(
                Ref::claim(one.claim),
                json!({"nodeName": one.node.name, "conditions": conditions}),
            ));
        }
        if is_initialized && !one.claim.is("Initialized") {
            draft.state().end_backoff(one.pool_name());
        }
        actions.extend(note_pod_events(cycle, one));
        draft.act_then_rest(Subject::Tags(one.uid()), tag(cycle, one), TAGGING_PAUSE);
    }
    draft.act(Subject::Claim(one.uid()), actions);
}

/// Takes the pool and the class as they are now for what Karpenter's node was made from, so that it does not look drifted.
fn adopt(cycle: &Cycle<'_>, one: &Managed<'_>) -> Option<Action> {
    let pool = &cycle.snapshot.pools[one.node.pool?];
    let is_due = pool.unusable.is_none() && !stored::POOL_HASH.is_on(&one.claim.metadata);
    is_due.then(|| Action::Annotate(Ref::claim(one.claim), pool.baseline_annotations().collect()))
}

/// After a rollback, Karpenter would delete a profile that no claim names.
fn name_profile(one: &Managed<'_>) -> Option<Action> {
    let profile = one.instance()?.profile.non_empty()?;
    let is_due = one.claim.metadata.annotation(names::PROFILE_NAME).is_none();
    is_due.then(|| Action::Annotate(Ref::claim(one.claim), vec![(names::PROFILE_NAME.into(), Some(profile.clone()))]))
}

/// One patch takes the boot taint off and cordons the node, so that nothing lands ahead of its DaemonSets.
fn register(cycle: &Cycle<'_>, claim: &NodeClaim, node: &api::Node) -> Action {
    let mut taints = node.taints_without(names::UNREGISTERED_TAINT);
    // User data that dovetail wrote has set them already, and an agent may have lifted a startup taint since.
    if node.metadata.label(names::DO_NOT_SYNC_TAINTS) != Some("true") {
        let is_set =
            |taint: &Taint| node.spec.taints.iter().any(|set| set.key == taint.key && set.effect == taint.effect);
        taints
            .extend(claim.spec.taints.iter().chain(&claim.spec.startup_taints).filter(|taint| !is_set(taint)).cloned());
    }
    let labels = claim.metadata.labels.iter().map(|(key, value)| (key.clone(), Some(value.clone())));
    let edit = NodeEdit {
        taints: Some(taints),
        unschedulable: Some(true),
        labels: labels.chain([(names::REGISTERED.into(), Some("true".into()))]).collect(),
        annotations: (!node.spec.unschedulable.0).then(|| stored::CORDONED_SINCE.set(&cycle.now)).into_iter().collect(),
    };
    let other_finalizers = node.metadata.finalizers.iter().filter(|name| **name != names::FINALIZER).cloned();
    let registration = Registration {
        edit,
        claim: Ref::claim(claim),
        other_owners: node
            .metadata
            .owner_references
            .iter()
            .filter(|other| other.uid != claim.metadata.uid)
            .cloned()
            .collect(),
        finalizers: other_finalizers.chain([names::FINALIZER.into()]).collect(),
    };
    Action::Register(Ref::node(node), registration.into())
}

/// Gives the instance the tags that it lacks: its Node's name and, once adopted, the cluster's identity.
fn tag(cycle: &Cycle<'_>, one: &Managed<'_>) -> Option<Action> {
    let (instance, cluster_uid) = (one.instance()?, cycle.world.cluster_uid()?);
    let wanted =
        [("Name", &one.node.name), (names::NODE_CLAIM, &one.claim.metadata.name), (CLUSTER_UID_TAG, cluster_uid)];
    let missing = wanted.into_iter().filter(|(key, _)| !instance.tags.contains_key(*key));
    let missing: Labels = missing.map(|(key, value)| (key.into(), value.clone())).collect();
    let is_due = !missing.is_empty() && instance.is_tagged_for(&cycle.config.cluster_name);
    is_due.then(|| Action::Tag(instance.id.clone(), missing))
}

/// A hash of the node's pods, if they are not those on record. `consolidateAfter` counts from the last pod that came or
/// went, which only a record can tell after a restart.
pub fn changed_pod_set(snapshot: &Snapshot, node: &Node) -> Option<Text> {
    let quiet = snapshot.pools[node.pool?].object.spec.disruption.consolidate_after.as_ref()?.length()?;
    // Karpenter keeps that record itself.
    if quiet.is_zero() || node.booting || snapshot.is_beside_karpenter {
        return None;
    }
    let running = node.pods.iter().map(|pod| &snapshot.pods[*pod]).filter(|pod| pod.is_movable());
    let hash = digest(&running.map(|pod| &pod.key).collect::<Vec<_>>());
    (stored::POD_SET.read(&node.claim.as_ref()?.metadata).as_ref() != Some(&hash)).then_some(hash)
}

fn note_pod_events(cycle: &Cycle<'_>, one: &Managed<'_>) -> Vec<Action> {
    let Some(hash) = changed_pod_set(cycle.snapshot, one.node) else { return Vec::new() };
    vec![
        Action::SetStatus(Ref::claim(one.claim), json!({"lastPodEventTime": stamp(cycle.now)})),
        Action::Annotate(Ref::claim(one.claim), vec![stored::POD_SET.set(&hash)]),
    ]
}
