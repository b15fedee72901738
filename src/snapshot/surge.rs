//! Which pods have their successors started before they are evicted, and how far that has come.
//!
//! A pod that loses its template's hash is let go by its ReplicaSet, which makes another, and it serves on meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::overlap::Overlap;
use super::{Phase, Pod, PodId, Reason, Requirement, Selector, Snapshot, controller_of, later, stored};
use crate::api::{self, Labels, Metadata, Objects, OwnerReference, Text, Workload, names};

/// For kube-proxy and load balancers to hear of a successor.
const LEAST_READY: Duration = Duration::from_secs(3);
const TIME_TO_BE_READY: Duration = Duration::from_mins(15);

#[derive(Clone, Debug)]
pub enum Surge {
    /// The successor cannot lie where these do not hold, for as long as the pod itself runs.
    Wanted {
        record: SurgeRecord,
        domains: Vec<Requirement>,
    },
    /// It is moved as any other pod is. `is_own` if its workload has asked, and not its NodePool.
    Refused {
        why: String,
        is_own: bool,
    },
    /// Whether it would be safe cannot be told, so the pod stays.
    Unknown,
    Begun(Begun),
}

/// Stored on the pod with the very write that takes it from its ReplicaSet. It is all that undoing that needs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SurgeRecord {
    pub since: Timestamp,
    /// `namespace/name`
    pub deployment: Text,
    pub replica_set: OwnerReference,
    pub hash: Text,
    /// How many of the Deployment's pods were Ready, this one included.
    pub ready: usize,
}

#[derive(Clone, Debug)]
pub struct Begun {
    pub record: SurgeRecord,
    /// From when the Deployment does without the pod. `None` while it lacks a Ready successor.
    pub relieved_at: Option<Timestamp>,
    pub deadline: Timestamp,
}

impl SurgeRecord {
    /// `None` too if someone has given the pod its hash back.
    pub fn of(pod: &Metadata) -> Option<Self> {
        stored::SURGING.read(pod).filter(|_| pod.label(names::TEMPLATE_HASH).is_none())
    }
}

impl Surge {
    /// As it stands if the Deployment has gone.
    pub(super) fn begun(pod: &Metadata) -> Option<Box<Self>> {
        SurgeRecord::of(pod)
            .map(|record| Self::Begun(Begun { relieved_at: None, deadline: record.since, record }).into())
    }
}

impl Pod {
    /// Whether its successor is to start first.
    pub fn surges(&self) -> bool {
        matches!(self.surge.as_deref(), Some(Surge::Wanted { .. }))
    }

    /// Present while it serves on without a ReplicaSet.
    pub fn surging(&self) -> Option<&Begun> {
        let is_serving = self.object.as_ref().is_some_and(|object| !object.metadata.is_deleting());
        if let Some(Surge::Begun(begun)) = self.surge.as_deref() { is_serving.then_some(begun) } else { None }
    }

    /// It is bound, and is not being deleted.
    pub fn is_running(&self) -> bool {
        self.phase == Phase::Bound || self.surging().is_some()
    }

    pub fn successor_domains(&self) -> &[Requirement] {
        if let Some(Surge::Wanted { domains, .. }) = self.surge.as_deref() { domains } else { &[] }
    }
}

/// The pods must know their nodes, and the nodes why they are due to go.
pub fn assess(snapshot: &mut Snapshot, objects: &Objects) {
    let asks = |object: &Metadata| object.annotation(names::SURGE).is_some();
    let is_in_use = snapshot.pools.iter().any(|pool| asks(&pool.object.metadata))
        || objects.deployments.values().chain(objects.stateful_sets.values()).any(|one| asks(&one.metadata))
        || objects.pods.values().any(|pod| asks(&pod.metadata) || stored::SURGING.is_on(&pod.metadata));
    if !is_in_use {
        return;
    }
    let mut reader = Reader { ready: ready_times(objects), overlap: Overlap::new(snapshot), snapshot, objects };
    let surges: Vec<_> = (0..snapshot.pods.len()).map(|id| reader.surge_of(id)).collect();
    snapshot.pods.iter_mut().zip(surges).for_each(|(pod, surge)| pod.surge = surge.map(Box::new));
    let refusals = refusals(&snapshot.pods);
    snapshot.warnings.extend(refusals);
}

/// By Deployment: since when each of its pods has been Ready, the earliest first.
fn ready_times(objects: &Objects) -> BTreeMap<Text, Vec<Timestamp>> {
    let mut times: BTreeMap<Text, Vec<Timestamp>> = BTreeMap::new();
    for pod in objects.pods.values().filter(|pod| !pod.metadata.is_deleting() && !pod.is_finished()) {
        let ready = api::condition(&pod.status.conditions, "Ready").filter(|ready| ready.status == "True");
        // Its ReplicaSet may not yet have let go of one that is surging.
        let deployment = deployment_of(objects, &pod.metadata).filter(|_| SurgeRecord::of(&pod.metadata).is_none());
        if let Some((deployment, ready)) = deployment.zip(ready) {
            times.entry(deployment).or_default().push(ready.last_transition_time.unwrap_or_default());
        }
    }
    times.values_mut().for_each(|times| times.sort_unstable());
    times
}

fn deployment_of(objects: &Objects, pod: &Metadata) -> Option<Text> {
    controller_of(objects, pod).filter(|(kind, _)| *kind == api::DEPLOYMENT.kind).map(|(_, key)| key)
}

/// One for each reason.
fn refusals(pods: &[Pod]) -> Vec<String> {
    let mut by_reason: BTreeMap<&str, Vec<&Text>> = BTreeMap::new();
    for pod in pods {
        if let Some(Surge::Refused { why, .. }) = pod.surge.as_deref() {
            by_reason.entry(why).or_default().push(&pod.key);
        }
    }
    let warning = |(why, pods): (&str, Vec<&Text>)| {
        format!("{} is not honoured for {} of the pods, such as {}: {why}", names::SURGE, pods.len(), pods[0])
    };
    by_reason.into_iter().map(warning).collect()
}

struct Reader<'a> {
    snapshot: &'a Snapshot,
    objects: &'a Objects,
    ready: BTreeMap<Text, Vec<Timestamp>>,
    overlap: Overlap<'a>,
}

impl Reader<'_> {
    fn surge_of(&mut self, id: PodId) -> Option<Surge> {
        let (snapshot, pod) = (self.snapshot, &self.snapshot.pods[id]);
        if let Some(Surge::Begun(begun)) = pod.surge.as_deref() {
            return Some(Surge::Begun(self.progress(begun)));
        }
        let (object, node) = (pod.object.as_deref()?, &snapshot.nodes[pod.node?]);
        // One that is not Ready has nothing to keep up, and a failing instance waits for no successor.
        let is_urgent =
            matches!(node.leaving.or(node.disruption_reason), Some(Reason::Interrupted | Reason::Unhealthy));
        if !pod.is_movable() || !pod.ready || is_urgent {
            return None;
        }
        let of_workload = || {
            let (kind, key) = controller_of(self.objects, &object.metadata)?;
            self.objects.metadata(kind, &key)?.annotation(names::SURGE)
        };
        let own = object.metadata.annotation(names::SURGE).or_else(of_workload);
        let surge = match own.or_else(|| snapshot.pools[node.pool?].object.metadata.annotation(names::SURGE))? {
            "false" => return None,
            "true" => self.wanted(id, object, own.is_some()),
            _ => Err(r#"it is neither "true" nor "false""#.into()),
        };
        Some(surge.unwrap_or_else(|why| Surge::Refused { why, is_own: own.is_some() }))
    }

    fn progress(&self, begun: &Begun) -> Begun {
        let record = begun.record.clone();
        let deployment = self.objects.deployments.get(&record.deployment).filter(|one| !one.metadata.is_deleting());
        let Some(Workload { spec, .. }) = deployment.map(AsRef::as_ref) else { return begun.clone() };
        let settling = Duration::from_secs(spec.min_ready_seconds.0.max(0).unsigned_abs()).max(LEAST_READY);
        let wanted = spec.replicas.map_or(record.ready, |count| record.ready.min(count.0.max(0) as usize));
        let relieved_at = match wanted.checked_sub(1) {
            None => Some(record.since),
            Some(last) => self.ready.get(&record.deployment).and_then(|times| Some(later(*times.get(last)?, settling))),
        };
        Begun { deadline: later(record.since, TIME_TO_BE_READY.saturating_add(settling)), relieved_at, record }
    }

    fn wanted(&mut self, id: PodId, pod: &api::Pod, is_own: bool) -> Result<Surge, String> {
        let (objects, metadata) = (self.objects, &pod.metadata);
        if pod.is_owned_by(api::STATEFUL_SET.kind) {
            return Err("a StatefulSet's pod keeps its name, so its successor cannot exist beside it".into());
        }
        let parts = (deployment_of(objects, metadata), metadata.owner(), metadata.labels.get(names::TEMPLATE_HASH));
        let (Some(key), Some(replica_set), Some(hash)) = parts else {
            return Err("only a Deployment's pod can be taken from its ReplicaSet".into());
        };
        if self.is_blind_in(&metadata.namespace) {
            return Ok(Surge::Unknown);
        }
        let deployment = objects.deployments.get(&key).ok_or("its Deployment is not in the input")?;
        if deployment.spec.strategy.r#type == "Recreate" {
            return Err("its Deployment's strategy is Recreate, which forbids an old and a new pod at once".into());
        }
        let most_surge = deployment.spec.strategy.rolling_update.max_surge.as_ref();
        if !is_own && most_surge.is_some_and(|share| share.of(1) == Some(0)) {
            return Err("its Deployment's maxSurge is 0, and only its NodePool has asked".into());
        }
        hazard(objects, pod).map_or(Ok(()), Err)?;
        let template = self.snapshot.template_of(id);
        if [names::DISRUPTED_TAINT, names::CORDON_TAINT].iter().any(|taint| template.tolerates(taint)) {
            return Err(
                "it tolerates the taints of a node that is being emptied, so its successor could land there".into()
            );
        }
        let domains = self
            .overlap
            .open_domains(self.snapshot.pods[id].template)
            .ok_or("its own anti-affinity or topology spread leaves its successor no place while it runs")?;
        let (replica_set, hash, ready) = (replica_set.clone(), hash.clone(), self.ready.get(&key).map_or(0, Vec::len));
        let record = SurgeRecord { since: self.snapshot.now, deployment: key, replica_set, hash, ready: ready.max(1) };
        Ok(Surge::Wanted { record, domains })
    }

    /// Every cluster has a Service, and this pod a Deployment. So if there is none, they could not be listed.
    fn is_blind_in(&self, namespace: &Text) -> bool {
        let hidden = self.snapshot.set_aside.iter().filter(|hidden| hidden.namespace == *namespace);
        let kinds: BTreeSet<&str> = hidden.map(|hidden| hidden.kind.as_str()).collect();
        let is_unlisted = self.objects.services.is_empty() || self.objects.deployments.is_empty();
        (self.snapshot.is_live && is_unlisted)
            || kinds.contains(api::SERVICE.kind)
            || kinds.contains(api::DEPLOYMENT.kind)
    }
}

/// A volume that two nodes cannot have at once, a Service that would drop the pod, or a controller that would adopt it.
fn hazard(objects: &Objects, pod: &api::Pod) -> Option<String> {
    let namespace = &pod.metadata.namespace;
    let is_shareable = |claim: &api::VolumeClaim| {
        claim.spec.access_modes.iter().any(|mode| *mode == "ReadWriteMany" || *mode == "ReadOnlyMany")
    };
    let of_volume = |volume: &api::PodVolume| {
        let claim = volume.persistent_volume_claim.as_ref().map(|claim| api::key(namespace, &claim.claim_name));
        let is_exclusive = claim.map_or(volume.aws_elastic_block_store.is_some(), |claim| {
            objects.volume_claims.get(&claim).is_none_or(|claim| !is_shareable(claim))
        });
        is_exclusive
            .then(|| format!("its volume {} is ReadWriteOnce, so two nodes cannot have it at once", volume.name))
    };
    let by_hash = |service: &&api::Service| {
        let selector = &service.spec.selector;
        selector.contains_key(names::TEMPLATE_HASH) && Selector::of_labels(selector).selects(&*pod.metadata.labels)
    };
    let of_service = || {
        let service = objects.services_in(namespace).find(by_hash)?;
        Some(format!("Service {} selects it by {}, and would drop it", service.metadata.key(), names::TEMPLATE_HASH))
    };
    pod.spec.shared.volumes.iter().find_map(of_volume).or_else(of_service).or_else(|| adopter(objects, &pod.metadata))
}

fn adopter(objects: &Objects, pod: &Metadata) -> Option<String> {
    let mut labels = Labels::clone(&pod.labels);
    labels.remove(names::TEMPLATE_HASH);
    let kinds = [(api::DAEMON_SET.kind, &objects.daemon_sets), (api::REPLICA_SET.kind, &objects.replica_sets)];
    kinds.into_iter().find_map(|(kind, all)| {
        let mut near =
            all.range(api::key(&pod.namespace, "")..).take_while(|(_, one)| one.metadata.namespace == pod.namespace);
        let (key, _) = near.find(|(_, one)| Selector::of(one.spec.selector.as_ref()).selects(&labels))?;
        Some(format!("{kind} {key} selects it too, and would adopt and delete it"))
    })
}

/// A pod that serves on without a ReplicaSet holds its room and needs no other place, as one that is ending does.
pub(super) fn phase_of(pod: &api::Pod) -> Phase {
    let is_leaving = pod.metadata.is_deleting() || SurgeRecord::of(&pod.metadata).is_some();
    if is_leaving { Phase::Terminating } else { Phase::Bound }
}
