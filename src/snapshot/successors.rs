//! What has become of the pods that dovetail evicted of its free will.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Node, Phase, Pod, PodId, PoolId, Reason, Role, Snapshot, age, stored};
use crate::api::{self, Text};

/// Time for a controller to make a successor, and for the watch to tell of it.
pub const TIME_TO_APPEAR: Duration = Duration::from_secs(2);
/// The same at worst, for a ReplicaSet.
const TIME_TO_REPLACE: Duration = Duration::from_secs(30);
/// The same for an owner that may make it only after the evicted pod has ended.
const TIME_TO_END: Duration = Duration::from_mins(5);
const TIME_TO_BIND: Duration = Duration::from_mins(2);
/// Large images are slow to pull.
const TIME_TO_START: Duration = Duration::from_mins(15);
/// Other pools wait this long for a wave, and no longer.
const TIME_TO_STEER: Duration = Duration::from_secs(15);
/// The API server rounds creation times down, and has a clock of its own.
const CLOCK_SLACK: Duration = Duration::from_secs(5);

/// Noted on a Node before each wave. A successor has a name of its own, so it is known by its owner and its age.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EvictionRecord {
    pub first: Timestamp,
    pub last: Timestamp,
    /// As `namespace/name`.
    pub owners: BTreeSet<Text>,
    /// Only from the first release, which has no `owed`: how many pods each owner but a ReplicaSet had on the node.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub slow: BTreeMap<Text, usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// By owner, until it has been seen to make up for its evicted pods.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub owed: BTreeMap<Text, Owed>,
}

/// What one owner must get back to after a wave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owed {
    pub kind: Text,
    /// Its pods that had started before the wave, in the whole cluster.
    pub started: u32,
    pub evicted: u32,
    /// How long the evicted pods may take to end. A quota counts them until they have.
    pub grace_seconds: u64,
}

impl EvictionRecord {
    pub fn of(node: &Node) -> Option<Self> {
        stored::EVICTIONS.read(&node.object.as_ref()?.metadata)
    }

    /// The node's record once these owners' pods are about to be evicted from it.
    pub fn after_wave<'a>(
        node: &Node,
        reason: Reason,
        owed: impl Iterator<Item = (&'a Text, &'a Owed)>,
        now: Timestamp,
    ) -> Self {
        let (first, mut owners, slow, mut all_owed) = Self::of(node).map_or_else(
            || (now, BTreeSet::new(), BTreeMap::new(), BTreeMap::new()),
            |old| (old.first, old.owners, old.slow, old.owed),
        );
        all_owed.extend(owed.map(|(owner, owed)| (owner.clone(), owed.clone())));
        owners.extend(all_owed.keys().cloned());
        Self { first, last: now, owners, slow, reason: Some(reason), owed: all_owed }
    }

    /// When the pod was made, if it may be a successor. Once its owner has made up for the wave, pods that come long
    /// after are the owner's own business: a busy one always has some starting.
    fn covers(&self, pod: &Pod, is_owed: bool) -> Option<Timestamp> {
        let created = pod.object.as_ref()?.metadata.creation_timestamp?;
        let window = if pod.is_succeeded_late() { TIME_TO_END } else { TIME_TO_REPLACE };
        (age(created, self.first) <= CLOCK_SLACK && (is_owed || age(self.last, created) <= window)).then_some(created)
    }
}

/// How the evictions from one node have gone. The worst comes last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReplacementStatus {
    /// There were none, or all successors have started.
    #[default]
    Over,
    /// Evicted pods still hold their room.
    Ending,
    /// A successor may come only after a pod that is slow to end. Other namespaces need not wait for it.
    Deferred,
    /// A successor has its node, and has yet to start.
    Starting,
    /// A successor has yet to get a node, or may have yet to appear.
    Awaited,
    /// A successor is known to have yet to appear.
    Uncreated,
    Stalled(Stall),
}

impl ReplacementStatus {
    /// Whether a successor may at any moment be looking for a node.
    pub fn is_landing(self) -> bool {
        matches!(self, Self::Awaited | Self::Uncreated)
    }

    fn is_in_doubt(self) -> bool {
        self.is_landing() || self == Self::Starting
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stall {
    /// This successor stays Pending.
    Pending(PodId),
    /// The owner at this place in the record has not created its successors.
    Missing(usize),
}

/// What the records of all nodes come to.
#[derive(Clone, Debug, Default)]
pub struct Successions {
    /// The pods of each owner that some record names.
    pods: BTreeMap<Text, Vec<PodId>>,
    /// By owner: a successor that stays Pending.
    pending: BTreeMap<Text, PodId>,
    /// By namespace, since quotas and admission go by that: an owner whose successors are missing.
    missing: BTreeMap<Text, Text>,
    /// Where successors have yet to be created, and whose have yet to start.
    owed_namespaces: BTreeSet<Text>,
    owed_owners: BTreeSet<Text>,
    /// The pools of the nodes whose waves have yet to show how they went. `None` stands for nodes of no pool.
    waiting_pools: BTreeSet<Option<PoolId>>,
    /// One of those waves has only just been made, and is still being steered.
    is_wave_fresh: bool,
}

fn namespace_of(key: &str) -> Text {
    key.split_once('/').map_or("", |(namespace, _)| namespace).into()
}

fn missing_successors(owner: &str) -> String {
    format!("{owner} has not replaced its evicted pods")
}

impl Snapshot {
    pub(super) fn follow_successors(&mut self) {
        let records: Vec<_> =
            self.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, EvictionRecord::of(node)?))).collect();
        self.successions.pods = self.pods_by_owner(records.iter().flat_map(|(_, record)| &record.owners).cloned());
        for (id, record) in records {
            for (place, owner) in record.owners.iter().enumerate() {
                let status = self.status_of_owner(&self.nodes[id], &record, owner, place);
                match status {
                    ReplacementStatus::Stalled(Stall::Pending(pod)) => {
                        _ = self.successions.pending.insert(owner.clone(), pod)
                    }
                    ReplacementStatus::Stalled(Stall::Missing(_)) => {
                        _ = self.successions.missing.insert(namespace_of(owner), owner.clone())
                    }
                    ReplacementStatus::Deferred | ReplacementStatus::Uncreated => {
                        self.successions.owed_namespaces.insert(namespace_of(owner));
                    }
                    ReplacementStatus::Starting | ReplacementStatus::Awaited => {
                        self.successions.owed_owners.insert(owner.clone());
                    }
                    _ => {}
                }
                if status.is_in_doubt() {
                    self.successions.waiting_pools.insert(self.nodes[id].pool);
                    self.successions.is_wave_fresh |= age(record.last, self.now) < TIME_TO_STEER;
                }
                self.nodes[id].replacement = self.nodes[id].replacement.max(status);
            }
        }
        // A successor that has started may not be Ready yet.
        for pod in self.pods.iter().filter(|pod| pod.surging().is_some()) {
            let Some(node) = pod.node.map(|node| &mut self.nodes[node]).filter(|node| !node.deleting) else { continue };
            node.replacement = node.replacement.max(ReplacementStatus::Starting);
            self.successions.waiting_pools.insert(node.pool);
            self.successions.owed_owners.extend(pod.owner());
        }
    }

    fn pods_by_owner(&self, owners: impl Iterator<Item = Text>) -> BTreeMap<Text, Vec<PodId>> {
        let mut by_owner: BTreeMap<Text, Vec<PodId>> = owners.map(|owner| (owner, Vec::new())).collect();
        if !by_owner.is_empty() {
            for (id, pod) in self.pods.iter().enumerate().filter(|(_, pod)| pod.role == Role::Workload) {
                pod.owner().and_then(|owner| by_owner.get_mut(&owner)).into_iter().for_each(|pods| pods.push(id));
            }
        }
        by_owner
    }

    /// For an owner that some record names.
    pub fn pods_of(&self, owner: &str) -> &[PodId] {
        self.successions.pods.get(owner).map_or(&[], Vec::as_slice)
    }

    fn started<'a>(&'a self, pods: &'a [PodId]) -> impl Iterator<Item = &'a api::Pod> {
        // No drain evicts it, so it seems to run until some time after its instance has ended.
        let is_doomed = |pod: &Pod| {
            pod.node.is_none_or(|node| self.nodes[node].deleting) && !pod.is_drained(&self.templates[pod.template])
        };
        let pods = pods.iter().map(|pod| &self.pods[*pod]);
        let started = pods.filter(move |pod| pod.is_movable() && !is_unstarted(pod) && !is_doomed(pod));
        started.filter_map(|pod| pod.object.as_deref())
    }

    /// What the owners of these pods will owe once they have been evicted.
    pub fn owed_for<'a>(&self, evicted: impl Iterator<Item = &'a Pod> + Clone) -> BTreeMap<Text, Owed> {
        let (peers, mut all) = (self.pods_by_owner(evicted.clone().filter_map(Pod::owner)), BTreeMap::new());
        for (owner, object) in evicted.filter_map(|pod| pod.owner().zip(pod.object.as_deref())) {
            let owed = all.entry(owner).or_insert_with_key(|owner| Owed {
                kind: object.metadata.owner().map(|owner| owner.kind.clone()).unwrap_or_default(),
                started: self.started(&peers[owner]).count() as u32,
                evicted: 0,
                grace_seconds: 0,
            });
            (owed.evicted, owed.grace_seconds) =
                (owed.evicted + 1, owed.grace_seconds.max(object.grace_period().as_secs()));
        }
        all
    }

    /// Whether the owner is back at its strength or, as a Job whose pods come and go, has since started as many as it lost.
    pub fn has_paid(&self, record: &EvictionRecord, owner: &str, owed: &Owed) -> bool {
        let started = || self.started(self.pods_of(owner));
        let is_later = |pod: &&api::Pod| {
            pod.metadata.creation_timestamp.is_some_and(|created| age(record.last, created) > CLOCK_SLACK)
        };
        started().count() >= owed.started as usize || started().filter(is_later).count() >= owed.evicted as usize
    }

    fn status_of_owner(&self, node: &Node, record: &EvictionRecord, owner: &Text, place: usize) -> ReplacementStatus {
        let (pods, waited) = (self.pods_of(owner), age(record.last, self.now));
        let owed = record.owed.get(owner).filter(|owed| !self.has_paid(record, owner, owed));
        let successors = pods.iter().filter_map(|pod| Some((*pod, record.covers(&self.pods[*pod], owed.is_some())?)));
        let unstarted: Vec<_> = successors.clone().filter(|(pod, _)| is_unstarted(&self.pods[*pod])).collect();
        let on_node = || pods.iter().map(|pod| &self.pods[*pod]).filter(|pod| pod.node_name == node.name);
        let is_ending = on_node().any(|pod| pod.is_ending(self.now));

        let uncreated = owed.filter(|owed| self.started(pods).count() + unstarted.len() < owed.started as usize);
        let of_uncreated = uncreated.map(|owed| {
            let to_create = if owed.kind == api::REPLICA_SET.kind { TIME_TO_REPLACE } else { TIME_TO_END };
            match waited {
                _ if !is_ending && waited >= to_create.saturating_add(Duration::from_secs(owed.grace_seconds)) => {
                    ReplacementStatus::Stalled(Stall::Missing(place))
                }
                _ if waited < TIME_TO_END => ReplacementStatus::Uncreated,
                _ => ReplacementStatus::Deferred,
            }
        });
        let lost = record
            .slow
            .get(owner)
            .map_or(0, |had| had.saturating_sub(on_node().filter(|pod| pod.is_movable()).count()));
        let arrived = successors.filter(|(pod, _)| self.pods[*pod].node_name != node.name).count();
        let patience = if arrived < lost { TIME_TO_END } else { TIME_TO_APPEAR };
        let of_unstarted = unstarted.iter().map(|(pod, created)| self.status_of_successor(node, *pod, *created));
        of_unstarted
            .chain(of_uncreated)
            .chain((waited < patience).then_some(ReplacementStatus::Awaited))
            .chain(is_ending.then_some(ReplacementStatus::Ending))
            .max()
            .unwrap_or_default()
    }

    fn status_of_successor(&self, source: &Node, id: PodId, created: Timestamp) -> ReplacementStatus {
        let pod = &self.pods[id];
        let patience = if pod.phase == Phase::Bound || pod.nominated.is_some() { TIME_TO_START } else { TIME_TO_BIND };
        let is_refused = pod.phase == Phase::Pending && !pod.refused_by.is_empty();
        match pod.phase {
            // It waits for its old node to go, so that must not wait for it.
            Phase::Pending if self.vanishing.ends_with(pod, source) => ReplacementStatus::Over,
            _ if is_refused || age(created, self.now) >= patience => ReplacementStatus::Stalled(Stall::Pending(id)),
            Phase::Bound => ReplacementStatus::Starting,
            _ => ReplacementStatus::Awaited,
        }
    }

    /// Whether a wave of evictions has yet to show how it went.
    pub fn awaits_successors(&self) -> bool {
        !self.successions.waiting_pools.is_empty()
    }

    /// The same for one pool, which another's slow successors must not hold up.
    pub fn awaits_successors_in(&self, pool: Option<PoolId>) -> bool {
        self.successions.is_wave_fresh || self.successions.waiting_pools.contains(&pool)
    }

    /// Whether an earlier wave, from any pool, is still owed a successor that this pod's could share the fate of.
    pub fn is_owed_its_like(&self, pod: &Pod) -> bool {
        let Successions { owed_namespaces, owed_owners, .. } = &self.successions;
        owed_namespaces.contains(&self.templates[pod.template].namespace)
            || pod.owner().is_some_and(|owner| owed_owners.contains(&owner))
    }

    /// Why the evictions from this node must not be followed by more, if so.
    pub fn stall_on(&self, node: &Node) -> Option<String> {
        match node.replacement {
            ReplacementStatus::Stalled(Stall::Pending(pod)) => {
                Some(format!("{}, the successor of an evicted pod, stays Pending", self.pods[pod].key))
            }
            ReplacementStatus::Stalled(Stall::Missing(place)) => {
                Some(missing_successors(EvictionRecord::of(node)?.owners.iter().nth(place)?))
            }
            _ => None,
        }
    }

    /// What has gone wrong with the successors of pods like this one, if anything.
    pub(super) fn stall_concerning(&self, pod: &Pod) -> Option<String> {
        let Successions { pending, missing, .. } = &self.successions;
        let peer = (!pending.is_empty()).then(|| pending.get(&pod.owner()?)).flatten();
        let of_peer = peer.map(|peer| format!("its peer {} stays Pending", self.pods[*peer].key));
        of_peer.or_else(|| missing.get(&self.templates[pod.template].namespace).map(|owner| missing_successors(owner)))
    }
}

/// Pending as kubectl shows it: with no node, or on one with no container running.
fn is_unstarted(pod: &Pod) -> bool {
    pod.object.as_ref().is_some_and(|object| {
        !object.metadata.is_deleting() && (pod.phase != Phase::Bound || object.status.phase == "Pending")
    })
}
