//! Lays manifests over a cluster, and does to its pods what their controllers would.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::api::{
    self, Container, Int, Metadata, Object, Objects, Pod, PodSpec, PodTemplate, Text, Workload, WorkloadSpec, names,
};
use crate::snapshot::{SnapshotError, autoscaled_minimums, controller_of, running_now};

const KINDS: [&str; 5] = ["Deployment", "StatefulSet", "ReplicaSet", "DaemonSet", "Job"];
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
    let (old_minimums, new_minimums) = (autoscaled_minimums(&before), autoscaled_minimums(change));
    let mut has_removed = false;
    for (owner, mut pods) in running {
        let (Some(kind), key) = (KINDS.into_iter().find(|kind| *kind == owner.0), &owner.1) else { continue };
        let [old, new] = [&before, change].map(|objects| workload(objects, kind, key));
        let old = old.filter(|old| !old.spec.template.spec.containers.is_empty());
        let count = pods.len() as i64;
        let wanted = match (new, new_minimums.get(&owner)) {
            (None, None) => continue,
            (Some(job), _) if kind == api::JOB.kind => running_now(job),
            (Some(Workload { spec: WorkloadSpec { replicas: Some(stated), .. }, .. }), minimum) => {
                minimum.map_or(stated.0, |minimum| stated.0.max(*minimum))
            }
            // An autoscaler that rests on its minimum follows it down.
            (_, Some(minimum)) if old_minimums.get(&owner) == Some(&count) => *minimum,
            (_, minimum) => minimum.map_or(count, |minimum| count.max(*minimum)),
        };
        let wanted = if kind == api::DAEMON_SET.kind { count } else { wanted };
        let wanted = usize::try_from(wanted).ok().filter(|count| *count <= MOST_ADDED).ok_or_else(|| {
            SnapshotError::new(format!("{}: spec.replicas: it must be from 0 to {MOST_ADDED}", cluster.cite(kind, key)))
        })?;
        let is_same = match (old, new) {
            (_, None) => true,
            (Some(old), Some(new)) => old.spec.template == new.spec.template,
            (None, Some(new)) => pods.iter().all(|pod| is_made_from(pod, &new.spec.template)),
        };
        pods.sort_by_key(|pod| (pod.spec.node_name.is_empty(), pod.metadata.name.len(), &pod.metadata.name));
        let kept = if is_same { wanted.min(pods.len()) } else { 0 };
        has_removed |= kept < pods.len();
        pods[kept..].iter().for_each(|pod| cluster.remove(api::POD.kind, &pod.metadata.key()));
        match (kind, new.or(old)) {
            // It is as little applied as one written afresh.
            ("DaemonSet", _) if !is_same => {
                edit(&mut cluster.daemon_sets, key, |set| set.metadata.uid = Text::default())
            }
            ("DaemonSet", _) => {}
            (_, Some(known)) if kept == 0 => {
                let injected = injected(&pods[0].spec.shared, &old.unwrap_or(known).spec.template.spec);
                start_afresh(cluster, &before, (kind, key), wanted, injected);
            }
            ("StatefulSet", Some(known)) => add_with_new_volumes(cluster, known, wanted - kept),
            _ => add_like(cluster, pods[0], wanted - kept),
        }
    }
    Ok(has_removed)
}

fn workload<'a>(objects: &'a Objects, kind: &str, key: &Text) -> Option<&'a Workload> {
    let all = match kind {
        "Deployment" => &objects.deployments,
        "StatefulSet" => &objects.stateful_sets,
        "ReplicaSet" => &objects.replica_sets,
        "DaemonSet" => &objects.daemon_sets,
        "Job" => &objects.jobs,
        _ => return None,
    };
    all.get(key).map(AsRef::as_ref).filter(|workload| !workload.is_outline())
}

/// The containers and init containers that admission has added, as it will to the next pods.
fn injected(pod: &PodSpec, template: &PodSpec) -> [Vec<Container>; 2] {
    [(&pod.containers, &template.containers), (&pod.init_containers, &template.init_containers)].map(
        |(made, stated)| {
            let (changed, others) = pair_off(stated, made);
            others.into_iter().skip(changed).cloned().collect()
        },
    )
}

/// By their requests, since a pod's containers are read without names. Returns how many of those stated are not among
/// those made, and which of those made are left over.
fn pair_off<'a>(stated: &[Container], made: &'a [Container]) -> (usize, Vec<&'a Container>) {
    let (mut missing, mut others) = (0, Vec::from_iter(made));
    // One that asks for nothing would pair with any.
    let (silent, asking): (Vec<_>, Vec<_>) = stated.iter().partition(|one| api::is_default(&one.resources));
    for one in asking.into_iter().chain(silent) {
        match others.iter().position(|other| asks_the_same(one, other)) {
            Some(at) => _ = others.remove(at),
            None => missing += 1,
        }
    }
    (missing, others)
}

fn asks_the_same(stated: &Container, made: &Container) -> bool {
    let (requests, limits) = (&stated.resources.requests, &stated.resources.limits);
    let implied = limits.iter().filter(|(name, _)| !requests.contains_key(*name));
    requests.iter().chain(implied).all(|(name, amount)| {
        let asked = made.resources.requests.get(name).or(made.resources.limits.get(name));
        asked.is_some_and(|asked| asked.amount(name) == amount.amount(name))
    })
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
fn is_made_from(pod: &Pod, template: &PodTemplate) -> bool {
    let is_marked_alike =
        template.metadata.labels.iter().all(|(key, value)| pod.metadata.labels.get(key) == Some(value))
            && pod.metadata.annotation(names::DO_NOT_DISRUPT) == template.metadata.annotation(names::DO_NOT_DISRUPT);
    let (pod, template): (&PodSpec, _) = (&pod.spec.shared, &template.spec);
    let has_all = |stated: &[Container], made: &[Container]| pair_off(stated, made).0 == 0;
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
    is_marked_alike
        && has_all(&template.containers, &pod.containers)
        && has_all(&template.init_containers, &pod.init_containers)
        && template.node_selector == pod.node_selector
        && template.affinity.node_affinity == pod.affinity.node_affinity
        && rules(template) == rules(pod)
        && template.tolerations.iter().all(|toleration| pod.tolerations.contains(toleration))
}

/// A workload with no pod of its own stands for its replicas.
fn start_afresh(
    cluster: &mut Objects,
    before: &Objects,
    (kind, key): (&str, &Text),
    replicas: usize,
    injected: [Vec<Container>; 2],
) {
    let owner = Some((kind, key.clone()));
    cluster.pods.retain(|_, pod| controller_of(before, &pod.metadata) != owner);
    let workloads = match kind {
        "Deployment" => &mut cluster.deployments,
        "StatefulSet" => &mut cluster.stateful_sets,
        "Job" => &mut cluster.jobs,
        _ => &mut cluster.replica_sets,
    };
    edit(workloads, key, |workload| {
        workload.spec.replicas = Some(Int(replicas as i64));
        let PodSpec { containers, init_containers, .. } = &mut workload.spec.template.spec;
        [containers, init_containers].into_iter().zip(injected).for_each(|(stated, added)| stated.extend(added));
    });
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
