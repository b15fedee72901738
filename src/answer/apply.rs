//! Lays manifests over a cluster, and does to its pods what their controllers would.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::{self, Container, Int, Metadata, Object, Objects, Pod, PodSpec, Text, Workload};
use crate::snapshot::{SnapshotError, controller_of};

/// As many as a workload may stand for.
const MOST_ADDED: usize = 1_000_000;

/// Returns whether any pod of a workload has gone, to be made anew or not.
pub fn apply(cluster: &mut Objects, change: &Objects) -> Result<bool, SnapshotError> {
    let before = cluster.shallow_copy();
    cluster.extend(change);
    keep_what_the_server_keeps(cluster, &before, change);
    let mut running: BTreeMap<(&str, Text), Vec<&Arc<Pod>>> = BTreeMap::new();
    for pod in before.pods.values().filter(|pod| !pod.is_finished() && !pod.metadata.is_deleting()) {
        controller_of(&before, &pod.metadata).into_iter().for_each(|owner| running.entry(owner).or_default().push(pod));
    }
    let kinds = [
        ("Deployment", &change.deployments, &before.deployments),
        ("StatefulSet", &change.stateful_sets, &before.stateful_sets),
        ("ReplicaSet", &change.replica_sets, &before.replica_sets),
        ("DaemonSet", &change.daemon_sets, &before.daemon_sets),
    ];
    let mut has_removed = false;
    for (kind, applied, known) in kinds {
        for (key, new) in applied {
            let Some(mut pods) = running.remove(&(kind, key.clone())) else { continue };
            let is_same = match known.get(key).filter(|old| !old.spec.template.spec.containers.is_empty()) {
                Some(old) => old.spec.template.spec == new.spec.template.spec,
                None => pods.iter().all(|pod| is_made_from(&pod.spec.shared, &new.spec.template.spec)),
            };
            // Without `replicas`, an autoscaler's count stands.
            let stated = new.spec.replicas.filter(|_| kind != "DaemonSet");
            let wanted = stated.map_or(Ok(pods.len()), |count| usize::try_from(count.0));
            let wanted = wanted.ok().filter(|count| *count <= MOST_ADDED).ok_or_else(|| {
                SnapshotError::new(format!(
                    "{}: spec.replicas: it must be from 0 to {MOST_ADDED}",
                    cluster.cite(kind, key)
                ))
            })?;
            pods.sort_by_key(|pod| (pod.spec.node_name.is_empty(), pod.metadata.name.len(), &pod.metadata.name));
            let kept = if is_same { wanted.min(pods.len()) } else { 0 };
            has_removed |= kept < pods.len();
            pods[kept..].iter().for_each(|pod| cluster.remove(api::POD.kind, &pod.metadata.key()));
            match kind {
                // It is as little applied as one written afresh.
                "DaemonSet" if !is_same => {
                    edit(&mut cluster.daemon_sets, key, |set| set.metadata.uid = Text::default())
                }
                "DaemonSet" => {}
                _ if kept == 0 => start_afresh(cluster, &before, (kind, key), wanted),
                "StatefulSet" => add_with_new_volumes(cluster, new, wanted - kept),
                _ => add_like(cluster, pods[0], wanted - kept),
            }
        }
    }
    Ok(has_removed)
}

fn edit<T: Clone>(all: &mut BTreeMap<Text, Arc<T>>, key: &Text, change: impl FnOnce(&mut T)) {
    all.get_mut(key).map(Arc::make_mut).into_iter().next().map(change);
}

/// A manifest has no status and no UID, which the object keeps.
fn keep_what_the_server_keeps(cluster: &mut Objects, before: &Objects, change: &Objects) {
    for (key, old) in before.node_classes.iter().filter(|(key, _)| change.node_classes.contains_key(*key)) {
        edit(&mut cluster.node_classes, key, |new| {
            if api::is_default(&new.status) {
                (new.status, new.metadata.uid) = (old.status.clone(), old.metadata.uid.clone());
            }
        });
    }
    for (key, old) in before.daemon_sets.iter().filter(|(key, _)| change.daemon_sets.contains_key(*key)) {
        edit(&mut cluster.daemon_sets, key, |new| {
            new.metadata.uid = if new.spec == old.spec { old.metadata.uid.clone() } else { Text::default() };
        });
    }
}

/// As far as scheduling goes. Admission may have given the pod defaults, sidecars and tolerations.
fn is_made_from(pod: &PodSpec, template: &PodSpec) -> bool {
    let asks_the_same = |stated: &Container, made: &Container| {
        let (requests, limits) = (&stated.resources.requests, &stated.resources.limits);
        let implied = limits.iter().filter(|(name, _)| !requests.contains_key(*name));
        requests.iter().chain(implied).all(|(name, amount)| {
            made.resources
                .requests
                .get(name)
                .or(made.resources.limits.get(name))
                .is_some_and(|made| made.amount(name) == amount.amount(name))
        })
    };
    let has_all = |stated: &[Container], made: &[Container]| {
        stated.iter().all(|one| made.iter().any(|other| other.name == one.name && asks_the_same(one, other)))
    };
    // The API server writes `matchLabelKeys` into the selectors.
    let rules = |spec: &PodSpec| {
        let terms = [&spec.affinity.pod_affinity, &spec.affinity.pod_anti_affinity]
            .map(|terms| (terms.required.len(), terms.preferred.len()));
        let spreads = spec.topology_spread_constraints.iter();
        (
            terms,
            spreads
                .map(|rule| (rule.topology_key.clone(), rule.max_skew, rule.when_unsatisfiable.clone()))
                .collect::<Vec<_>>(),
        )
    };
    has_all(&template.containers, &pod.containers)
        && has_all(&template.init_containers, &pod.init_containers)
        && template.node_selector == pod.node_selector
        && template.affinity.node_affinity == pod.affinity.node_affinity
        && rules(template) == rules(pod)
        && template.tolerations.iter().all(|toleration| pod.tolerations.contains(toleration))
}

/// A workload with no pod of its own stands for its replicas.
fn start_afresh(cluster: &mut Objects, before: &Objects, (kind, key): (&str, &Text), replicas: usize) {
    let owner = Some((kind, key.clone()));
    cluster.pods.retain(|_, pod| controller_of(before, &pod.metadata) != owner);
    let workloads = match kind {
        "Deployment" => &mut cluster.deployments,
        "StatefulSet" => &mut cluster.stateful_sets,
        _ => &mut cluster.replica_sets,
    };
    edit(workloads, key, |workload| workload.spec.replicas = Some(Int(replicas as i64)));
}

fn add_like(cluster: &mut Objects, model: &Pod, count: usize) {
    let Metadata { namespace, name, labels, annotations, owner_references, .. } = model.metadata.clone();
    let metadata = Metadata { namespace, labels, annotations, owner_references, ..Metadata::default() };
    let spec = api::BoundSpec { node_name: Text::default(), shared: model.spec.shared.clone() };
    for index in 0..count {
        let metadata = Metadata { name: format!("{name}-added-{index}").into(), ..metadata.clone() };
        cluster.insert(Object::Pod(Pod { metadata, spec: spec.clone(), ..Pod::default() }.into()));
    }
}

/// Under another name, since a workload that has pods stands for no more.
fn add_with_new_volumes(cluster: &mut Objects, set: &Workload, count: usize) {
    if count > 0 {
        let mut added = set.clone();
        (added.metadata.name, added.spec.replicas) =
            (format!("{}-added", set.metadata.name).into(), Some(Int(count as i64)));
        cluster.insert(Object::StatefulSet(added.into()));
    }
}
