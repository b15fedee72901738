//! Undoes every hold, cordon, taint, surge and step of dovetail's, and hands its nodes back to Karpenter.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::action::{Action, Chain, Mark, Ref, Subject};
use super::beside::unguard;
use super::landing::lift;
use super::surge;
use crate::api::{self, Metadata, NodeClaim, Objects, Text, names};
use crate::catalog::Catalog;
use crate::snapshot::stored::{self, Change};
use crate::snapshot::{Assumptions, Node, Reason, Snapshot, SurgeRecord};

/// In place of a hash of Karpenter's, which is a number. It differs from every one, so the node stays drifted.
const DRIFTED_HASH: &str = "drifted";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// What would hold up pods or Karpenter.
    Marks,
    /// Every annotation of dovetail's too.
    Everything,
}

/// A chain for each object that has something to lift.
pub fn release(objects: &Objects, extent: Extent) -> Vec<Chain> {
    let chain = |object: &Metadata, actions: Vec<Action>| {
        (!actions.is_empty()).then(|| Chain {
            subject: Subject::Release(object.uid.clone()),
            actions,
            rest: Duration::ZERO,
        })
    };
    let (mut chains, drifted) = (Vec::new(), drifted_claims(objects));
    let of_claim = |claim: &NodeClaim| of_claim(objects, claim, extent, drifted.contains(&claim.metadata.name));
    for pod in objects.pods.values().filter(|pod| !pod.metadata.is_deleting()) {
        let undo = SurgeRecord::of(&pod.metadata).map(|record| surge::undo(pod, &record));
        chains.extend(chain(&pod.metadata, undo.into_iter().collect()));
    }
    let claims = || objects.node_claims.values().map(AsRef::as_ref);
    let by_node: BTreeMap<&Text, &NodeClaim> =
        claims().rev().map(|claim: &NodeClaim| (&claim.status.node_name, claim)).collect();
    let mut joined = BTreeSet::new();
    for node in objects.nodes.values() {
        let claim = by_node.get(&node.metadata.name).copied();
        joined.extend(claim.map(|claim| &claim.metadata.name));
        let of_claim = claim.map(of_claim).unwrap_or_default();
        chains.extend(chain(&node.metadata, of_node(node, claim, extent).into_iter().chain(of_claim).collect()));
    }
    let alone = claims().filter(|claim| !joined.contains(&claim.metadata.name));
    chains.extend(alone.filter_map(|claim| chain(&claim.metadata, of_claim(claim))));
    chains
}

/// Karpenter gives its hashes to the claims that lack them only when their pool or class lacks the hash's version. These
/// follow the chains of `release`, which tell it the claims that have drifted.
pub fn ask_for_hashes(objects: &Objects) -> Vec<Chain> {
    let lacking = |hash: &str, label: &str| -> BTreeSet<Text> {
        let claims = objects.node_claims.values().map(|claim| &claim.metadata);
        let own = claims.filter(|claim| is_unhashed(claim, hash));
        own.filter_map(|claim| claim.label(label).map(Text::from)).collect()
    };
    let (of_pools, of_classes) =
        (lacking(names::POOL_HASH, names::NODE_POOL), lacking(names::CLASS_HASH, names::NODE_CLASS));
    let pools = of_pools.iter().filter_map(|name| Some(&objects.node_pools.get(name)?.metadata));
    let classes = of_classes.iter().filter_map(|name| Some(&objects.node_classes.get(name)?.metadata));
    let pools = pools.map(|pool| (api::NODE_POOL, pool, names::POOL_HASH_VERSION));
    let classes = classes.map(|class| (api::NODE_CLASS, class, names::CLASS_HASH_VERSION));
    let versioned = pools.chain(classes).filter(|(_, object, version)| object.annotation(version).is_some());
    versioned
        .map(|(resource, object, version)| Chain {
            subject: Subject::Release(object.uid.clone()),
            actions: vec![Action::Annotate(Ref::new(resource, object), vec![(version.into(), None)])],
            rest: Duration::ZERO,
        })
        .collect()
}

/// Whether dovetail launched it, and Karpenter has yet to give it this hash.
pub fn is_unhashed(claim: &Metadata, hash: &str) -> bool {
    let is_unversioned = || claim.annotation(names::POOL_HASH_VERSION).is_none();
    stored::LAUNCH.is_on(claim) && claim.annotation(hash).is_none_or(|value| value == DRIFTED_HASH && is_unversioned())
}

/// An interruption's message has been consumed, so its mark is all that is left of it.
fn is_called_off(claim: &NodeClaim) -> bool {
    stored::REMOVAL.is_on(&claim.metadata)
        && stored::REMOVAL.read(&claim.metadata) != Some(Reason::Interrupted)
        && !claim.metadata.is_deleting()
}

fn annotations_to_clear(object: &Metadata, extent: Extent) -> Vec<Change> {
    let own = object.annotations.keys().filter(|key| extent == Extent::Everything && key.starts_with("dovetail/"));
    own.map(|key| (key.clone(), None)).chain(unguard(object)).collect()
}

fn of_node(node: &api::Node, claim: Option<&NodeClaim>, extent: Extent) -> Option<Action> {
    let (mut edit, cleared) = (lift(node, None), annotations_to_clear(&node.metadata, extent));
    let is_lifted = |key: &Text| {
        *key == names::STEER_TAINT
            || *key == names::LEAVING_TAINT
            || (*key == names::DISRUPTED_TAINT && claim.is_some_and(is_called_off))
    };
    edit.taints.iter_mut().for_each(|taints| taints.retain(|taint| !is_lifted(&taint.key)));
    let is_edited =
        edit.unschedulable.is_some() || edit.taints.as_ref() != Some(&node.spec.taints) || !cleared.is_empty();
    edit.annotations.extend(cleared);
    is_edited.then(|| Action::EditNode(Ref::node(node), edit))
}

/// By name. A pool or a class may have changed since a condition was last written.
fn drifted_claims(objects: &Objects) -> BTreeSet<Text> {
    let snapshot = Snapshot::new(objects, Catalog::empty().into(), &Assumptions::at(Timestamp::UNIX_EPOCH));
    let nodes = snapshot.iter().flat_map(|snapshot| &snapshot.nodes);
    let found = nodes.filter(|node| node.disruption_reason == Some(Reason::Drifted)).map(Node::claim_name);
    let said = objects.node_claims.iter().filter(|(_, claim)| claim.is("Drifted")).map(|(name, _)| name);
    found.chain(said).cloned().collect()
}

fn of_claim(objects: &Objects, claim: &NodeClaim, extent: Extent, has_drifted: bool) -> Vec<Action> {
    let (metadata, mut changes) = (&claim.metadata, annotations_to_clear(&claim.metadata, extent));
    if stored::LAUNCH.is_on(metadata) {
        let class = objects.node_classes.get(&claim.spec.node_class_ref.name);
        let profile = class.and_then(|class| class.status.instance_profile.non_empty()).filter(|_| !has_drifted);
        let pool = metadata.label(names::NODE_POOL).and_then(|name| objects.node_pools.get(name));
        // Without the version, Karpenter would clear the condition and then write its own hash over this one.
        let version = pool.and_then(|pool| pool.metadata.annotation(names::POOL_HASH_VERSION));
        let wanted = [
            (names::POOL_HASH_VERSION, version.filter(|_| has_drifted).map(Text::from)),
            (names::PROFILE_NAME, profile.cloned()),
            (names::POOL_HASH, has_drifted.then(|| DRIFTED_HASH.into())),
        ];
        let missing = wanted.into_iter().filter(|(key, value)| value.is_some() && metadata.annotation(key).is_none());
        changes.extend(missing.map(|(key, value)| (key.into(), value)));
    }
    let unmark = is_called_off(claim).then(|| Action::Mark(Ref::claim(claim), Mark::Staying { spared_until: None }));
    unmark.into_iter().chain((!changes.is_empty()).then(|| Action::Annotate(Ref::claim(claim), changes))).collect()
}
