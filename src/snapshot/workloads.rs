//! How many pods a workload stands for, where the input has none of its own.

use std::collections::{BTreeMap, BTreeSet};

use super::SnapshotError;
use crate::api::{self, Metadata, Objects, Text, Workload};

/// More than six times what Kubernetes supports in one cluster.
const MOST_PODS: usize = 1_000_000;
/// Of all the pods that workloads stand for, together.
const MOST_VOLUMES: usize = 1_000_000;

/// Each with its kind and its number of pods.
pub fn unrepresented(objects: &Objects) -> Result<Vec<(&'static str, &Workload, usize)>, SnapshotError> {
    let (represented, minimums) = (represented(objects), autoscaled_minimums(objects));
    let kinds = [
        ("Deployment", &objects.deployments),
        ("StatefulSet", &objects.stateful_sets),
        ("ReplicaSet", &objects.replica_sets),
        ("Job", &objects.jobs),
    ];
    let (mut found, mut total, mut volumes) = (Vec::new(), objects.pods.len(), 0);
    for (kind, workloads) in kinds {
        let whole = workloads.iter().filter(|(_, workload)| !workload.is_outline());
        for (key, workload) in whole.filter(|(key, _)| !represented.contains(&(kind, (*key).clone()))) {
            let (field, stated) = match (workload.spec.replicas, minimums.get(&(kind, key.clone()))) {
                _ if kind == "Job" => ("spec.parallelism", running_now(workload)),
                (None, Some(minimum)) => ("its autoscaler's minimum", *minimum),
                (replicas, _) => ("spec.replicas", replicas.map_or(1, |count| count.0)),
            };
            let refuse = |problem: String| SnapshotError(format!("{}: {field}: {problem}", objects.cite(kind, key)));
            let count = usize::try_from(stated).map_err(|_| refuse(format!("{stated} is negative")))?;
            total = total.saturating_add(count);
            if total > MOST_PODS {
                return Err(refuse(format!("{stated} takes the input past {MOST_PODS} pods, the limit")));
            }
            let each = claim_names(workload).count();
            volumes += count * each;
            if volumes > MOST_VOLUMES {
                let problem =
                    format!("{stated} pods of {each} claims take the input past {MOST_VOLUMES} claims, the limit");
                return Err(refuse(problem));
            }
            if let Some(problem) = claim_names(workload).find_map(|name| api::overlong(name)) {
                return Err(SnapshotError(format!(
                    "{}: the name of a volume or claim: {problem}",
                    objects.cite(kind, key)
                )));
            }
            found.push((kind, workload.as_ref(), count));
        }
    }
    Ok(found)
}

/// For each claim of one of its pods: what the claim is named after.
fn claim_names(workload: &Workload) -> impl Iterator<Item = &Text> {
    let mounted = workload.spec.template.spec.volumes.iter().filter_map(|volume| {
        let own = (volume.ephemeral.is_some() || volume.aws_elastic_block_store.is_some()).then_some(&volume.name);
        volume.persistent_volume_claim.as_ref().map(|claim| &claim.claim_name).or(own)
    });
    workload.spec.volume_claim_templates.iter().map(|template| &template.metadata.name).chain(mounted)
}

/// A workload without `replicas` starts with one pod, even if its autoscaler may take that away.
pub fn autoscaled_minimums(objects: &Objects) -> BTreeMap<(&str, Text), i64> {
    let autoscalers = objects.autoscalers.values().chain(objects.scaled_objects.values());
    autoscalers.filter_map(|one| Some((one.target(), one.spec.min_replicas?.0.max(1)))).collect()
}

/// Whether the pod is a StatefulSet's, and the input does not show that one to have been scaled down past it.
pub fn is_wanted_replica(objects: &Objects, pod: &api::Pod) -> bool {
    let Metadata { namespace, name, .. } = &pod.metadata;
    let owner = pod.metadata.owner().filter(|owner| owner.kind == api::STATEFUL_SET.kind);
    owner.is_some_and(|owner| {
        objects.stateful_sets.get(&api::key(namespace, &owner.name)).is_none_or(|set| has_replica(set, name))
    })
}

/// Whether a StatefulSet of the input wants the claim, by its `namespace/name`, for one of its pods.
pub fn is_of_a_replica(objects: &Objects, claim: &str) -> bool {
    objects.stateful_sets.values().any(|set| {
        let prefix = |template: &api::ClaimTemplate| format!("{}/{}-", set.metadata.namespace, template.metadata.name);
        let mut pods =
            set.spec.volume_claim_templates.iter().filter_map(|template| claim.strip_prefix(&prefix(template)));
        pods.any(|pod| has_replica(set, pod))
    })
}

fn has_replica(set: &Workload, pod: &str) -> bool {
    let ordinal =
        pod.strip_prefix(set.metadata.name.as_str()).and_then(|rest| rest.strip_prefix('-')?.parse::<i64>().ok());
    let place = ordinal.map(|ordinal| ordinal.saturating_sub(set.spec.ordinals.start.0));
    place.is_some_and(|place| (0..set.spec.replicas.map_or(i64::MAX, |count| count.0)).contains(&place))
}

/// How many numbers a list like `1,3-5` has.
fn count_indexes(list: &str) -> i64 {
    let size = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(i64::from(last.parse::<u32>().ok()?.checked_sub(first.parse().ok()?)?) + 1)
    };
    list.split(',').filter_map(size).sum()
}

/// How many pods a Job has at once.
pub fn running_now(Workload { metadata, spec, status }: &Workload) -> i64 {
    let endings = ["Complete", "Failed", "SuccessCriteriaMet", "FailureTarget"];
    let has_ended = metadata.is_deleting()
        || status.completion_time.is_some()
        || endings.iter().any(|ending| api::holds(&status.conditions, ending) == Some(true));
    let done = status.succeeded.0.saturating_add(count_indexes(&status.failed_indexes));
    let parallelism = spec.parallelism.map_or(1, |count| count.0);
    match spec.completions {
        _ if has_ended || spec.suspend.0 => 0,
        Some(completions) => parallelism.min(completions.0.saturating_sub(done).max(0)),
        // Its work is done once any pod has succeeded.
        None if status.succeeded.0 > 0 => 0,
        None => parallelism,
    }
}

/// The workload that a person edits to change the pod: its kind, and its `namespace/name`.
pub fn controller_of<'a>(objects: &'a Objects, pod: &'a Metadata) -> Option<(&'a str, Text)> {
    let owner = pod.owner()?;
    let key = api::key(&pod.namespace, &owner.name);
    if owner.kind != "ReplicaSet" {
        return Some((&owner.kind, key));
    }
    let parent = match objects.replica_sets.get(&key) {
        Some(set) => set.metadata.owner().map(|parent| (parent.kind.as_str(), api::key(&pod.namespace, &parent.name))),
        None => {
            let stem = owner.name.rsplit_once('-').map(|(name, _)| api::key(&pod.namespace, name));
            let is_generated =
                |stem: &Text| pod.label(api::names::TEMPLATE_HASH).is_some() || objects.deployments.contains_key(stem);
            stem.filter(is_generated).map(|stem| ("Deployment", stem))
        }
    };
    parent.or(Some((&owner.kind, key)))
}

/// Workloads that other objects already speak for: their own Pods or, for a ReplicaSet, its Deployment.
fn represented(objects: &Objects) -> BTreeSet<(&str, Text)> {
    fn owner_of(metadata: &Metadata) -> Option<(&str, Text)> {
        metadata.owner().map(|owner| (owner.kind.as_str(), api::key(&metadata.namespace, &owner.name)))
    }
    let mut found: BTreeSet<_> = objects.pods.values().filter_map(|pod| owner_of(&pod.metadata)).collect();
    let parents: Vec<_> = (found.iter().filter(|(kind, _)| *kind == "ReplicaSet"))
        .filter_map(|(_, key)| match objects.replica_sets.get(key) {
            Some(set) => owner_of(&set.metadata),
            None => Some(("Deployment", key.rsplit_once('-')?.0.into())),
        })
        .collect();
    found.extend(parents);
    for (key, set) in &objects.replica_sets {
        if owner_of(&set.metadata)
            .is_some_and(|(kind, owner)| kind == "Deployment" && objects.deployments.contains_key(&owner))
        {
            found.insert(("ReplicaSet", key.clone()));
        }
    }
    found
}
