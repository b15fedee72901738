//! The pods of an input: those written out, and those that workloads stand for.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rustc_hash::FxHashMap;

use super::replicas::{WorkloadId, Workloads};
use super::surge::{self, Surge};
use super::template::{Origin, Template, TemplateId, TemplateMaker};
use super::volumes::{Volume, VolumeNeeds, VolumeReader};
use super::{NodeId, SnapshotError, stored, workloads};
use crate::api::{self, Labels, Metadata, Objects, PodSpec, Resources, Text, Workload, names};

pub type PodId = usize;

/// A pod that is this long past its own end is not waited for: its kubelet is gone.
const OVERSTAY: Duration = Duration::from_mins(1);

#[derive(Clone, Debug)]
pub struct Pod {
    /// `namespace/name`
    pub key: Text,
    /// `None` for one that a workload only stands for.
    pub object: Option<Arc<api::Pod>>,
    pub template: TemplateId,
    pub volumes: Vec<Volume>,
    pub role: Role,
    pub phase: Phase,
    /// Where it is bound or about to be or, for a pending DaemonSet pod, the node that it was made for.
    pub node_name: Text,
    pub node: Option<NodeId>,
    pub ready: bool,
    pub has_controller: bool,
    /// `None` too once it is ending.
    pub replica_of: Option<WorkloadId>,
    /// It is a StatefulSet's that is ending, and whose successor comes only afterwards.
    is_restarting: bool,
    /// `do-not-disrupt`, or the annotation that it has to that effect.
    pub protection: Option<&'static str>,
    /// Nodes that would not take it although a plan said they would.
    pub refused_by: Vec<Text>,
    /// The NodeClaim that was launched for it and is not yet open to other pods.
    pub nominated: Option<NodeId>,
    pub surge: Option<Box<Surge>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    Workload,
    /// With its DaemonSet's `namespace/name`.
    Daemon(Text),
    Static,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Needs a place.
    Pending,
    /// Unbound, but gated, being deleted or still in the scheduler's hands.
    Waiting,
    Bound,
    /// Being deleted, or serving on only until its successor is Ready.
    Terminating,
}

#[derive(Clone, Debug)]
pub struct DaemonSet {
    pub key: Text,
    pub template: TemplateId,
    /// A file lays it over a live cluster, to see what applying it would do.
    pub is_proposed: bool,
}

impl Pod {
    /// A pending pod that has no object.
    pub fn implied(key: Text, template: TemplateId) -> Self {
        Self {
            key,
            object: None,
            template,
            volumes: Vec::new(),
            role: Role::Workload,
            phase: Phase::Pending,
            node_name: Text::default(),
            node: None,
            ready: false,
            has_controller: true,
            replica_of: None,
            is_restarting: false,
            protection: None,
            refused_by: Vec::new(),
            nominated: None,
            surge: None,
        }
    }

    /// Whether it must go elsewhere if its node goes.
    pub fn is_movable(&self) -> bool {
        self.role == Role::Workload && self.phase == Phase::Bound
    }

    /// Whether it is being deleted. A topology spread does not count such a pod.
    pub fn is_deleted(&self) -> bool {
        self.phase == Phase::Terminating && self.surging().is_none()
    }

    pub fn deletion_cost(&self) -> f64 {
        let stated = self.object.as_ref().and_then(|object| object.metadata.annotation(names::DELETION_COST));
        stated.and_then(|cost| cost.parse::<i32>().ok()).map_or(0.0, f64::from)
    }

    pub fn is_protected(&self) -> bool {
        self.protection.is_some()
    }

    /// Whether it does not run on its node, and yet has a claim on it: kube-scheduler is about to bind it there, or it
    /// is restarting.
    pub fn is_expected(&self, now: Timestamp) -> bool {
        self.role == Role::Workload && (self.phase == Phase::Waiting || (self.is_ending(now) && self.is_restarting))
    }

    /// Whether a drain evicts it, where others just end with their node.
    pub fn is_drained(&self, template: &Template) -> bool {
        self.phase == Phase::Bound && self.role != Role::Static && !template.tolerates(names::DISRUPTED_TAINT)
    }

    /// Its controller's `namespace/name`.
    pub fn owner(&self) -> Option<Text> {
        let metadata = &self.object.as_ref()?.metadata;
        let owner = match self.surge.as_deref() {
            Some(Surge::Begun(begun)) => &begun.record.replica_set,
            _ => metadata.owner()?,
        };
        Some(api::key(&metadata.namespace, &owner.name))
    }

    /// Its controller, or itself if it has none.
    pub fn workload(&self) -> Text {
        self.owner().unwrap_or_else(|| self.key.clone())
    }

    pub fn has_overstayed(&self, now: Timestamp) -> bool {
        let end = self.object.as_ref().and_then(|object| object.metadata.deletion_timestamp);
        end.is_some_and(|end| super::age(end, now) > OVERSTAY)
    }

    pub fn is_ending(&self, now: Timestamp) -> bool {
        self.phase == Phase::Terminating && !self.has_overstayed(now)
    }

    /// A ReplicaSet replaces a pod as soon as it begins to end. Other controllers may wait until it has.
    pub fn is_succeeded_late(&self) -> bool {
        self.object.as_ref().and_then(|object| object.metadata.owner()).is_some_and(|owner| owner.kind != "ReplicaSet")
    }

    /// An evicted pod comes back with new ephemeral claims; a pending pod keeps those it has.
    pub fn volumes_when_placed(&self) -> impl Iterator<Item = (&Text, &Arc<VolumeNeeds>)> {
        self.volumes.iter().map(|volume| {
            (&volume.claim, volume.successor.as_ref().filter(|_| self.phase == Phase::Bound).unwrap_or(&volume.needs))
        })
    }
}

pub struct PodReader<'a> {
    objects: &'a Objects,
    now: Timestamp,
    volumes: VolumeReader<'a>,
    pub templates: TemplateMaker<'a>,
    pub workloads: Workloads<'a>,
    pub warnings: Vec<String>,
}

impl<'a> PodReader<'a> {
    pub fn new(objects: &'a Objects, templates: TemplateMaker<'a>, now: Timestamp) -> Self {
        Self {
            objects,
            now,
            volumes: VolumeReader::new(objects),
            templates,
            workloads: Workloads::default(),
            warnings: Vec::new(),
        }
    }

    /// All pods that have not finished, sorted by key.
    pub fn pods(&mut self) -> Result<Vec<Pod>, SnapshotError> {
        let mut pods = self.written();
        let implied = workloads::unrepresented(self.objects)?;
        for (kind, workload, count) in implied.into_iter().rev() {
            self.imply(kind, workload, count, &mut pods);
        }
        pods.sort_by(|a, b| a.key.cmp(&b.key));
        let before = pods.len();
        pods.dedup_by(|later, earlier| later.key == earlier.key);
        if pods.len() < before {
            let lost = before - pods.len();
            self.warnings.push(format!(
                "{lost} pods of workloads are left out, since other pods have their names; rename a workload"
            ));
        }
        Ok(pods)
    }

    /// Each asks for the most that its template or any of its live pods does.
    pub fn daemon_sets(&mut self, pods: &[Pod]) -> Vec<DaemonSet> {
        let mut live: BTreeMap<&Text, Resources> = BTreeMap::new();
        for pod in pods.iter().filter(|pod| pod.phase != Phase::Terminating) {
            if let Role::Daemon(set) = &pod.role {
                live.entry(set).or_default().raise_to(&self.templates.made[pod.template].requests);
            }
        }
        let objects = self.objects;
        for set in live.keys().filter(|set| !objects.daemon_sets.contains_key(**set)) {
            self.warnings.push(format!(
                "DaemonSet {set} has pods in the input but is not in it, so new nodes keep no room for it"
            ));
        }
        let sets = objects.daemon_sets.iter().filter(|(_, set)| !set.metadata.is_deleting());
        sets.map(|(key, set)| {
            let source = &set.spec.template;
            let labels = self.templates.relevant_labels(&source.metadata.labels);
            let origin = Origin { admitted: false, daemon: true };
            let mut template = self.templates.describe(&set.metadata.namespace, labels, &source.spec, origin);
            live.get(key).into_iter().for_each(|asked| template.requests.raise_to(asked));
            let is_proposed = objects.header().is_some() && set.metadata.uid.is_empty();
            DaemonSet { key: key.clone(), template: self.templates.intern(template), is_proposed }
        })
        .collect()
    }

    fn written(&mut self) -> Vec<Pod> {
        let mut known: FxHashMap<(*const PodSpec, &Text, Labels, Origin), TemplateId> = FxHashMap::default();
        let mut pods = Vec::with_capacity(self.objects.pods.len());
        for (key, pod) in &self.objects.pods {
            // The kubelet marks a pod as finished just before it goes.
            let is_restarting = pod.metadata.is_deleting() && workloads::is_wanted_replica(self.objects, pod);
            if pod.is_finished() && !is_restarting {
                continue;
            }
            let (metadata, spec) = (&pod.metadata, &pod.spec.shared);
            let role = match metadata.owner() {
                Some(owner) if owner.kind == "DaemonSet" => Role::Daemon(api::key(&metadata.namespace, &owner.name)),
                _ if pod.is_static() => Role::Static,
                _ => Role::Workload,
            };
            let admitted = !pod.spec.node_name.is_empty() || !metadata.uid.is_empty() || !api::is_default(&pod.status);
            let origin = Origin { admitted, daemon: matches!(role, Role::Daemon(_)) };
            let controller = metadata.owner().map(|owner| (owner.kind.as_str(), owner.name.as_str()));
            let labels = self.templates.labels_under(&metadata.labels, controller);
            let identity = (Arc::as_ptr(spec), &metadata.namespace, labels, origin);
            let template = *known.entry(identity).or_insert_with_key(|(_, namespace, labels, _)| {
                let template = self.templates.describe(namespace, labels.clone(), spec, origin);
                self.templates.intern(template)
            });
            let pinned = self.templates.made[template].pinned_node().filter(|_| origin.daemon);
            let (volumes, phase) =
                (self.volumes.of_pod(&metadata.namespace, &metadata.name, spec, &[]), self.phase(pod));
            let awaited_on = destination(pod, &volumes).filter(|_| phase == Phase::Waiting && role == Role::Workload);
            pods.push(Pod {
                key: key.clone(),
                object: Some(pod.clone()),
                template,
                node_name: pod.spec.node_name.non_empty().or(pinned).or(awaited_on).cloned().unwrap_or_default(),
                volumes,
                role,
                phase,
                node: None,
                ready: !pod.spec.node_name.is_empty() && api::holds(&pod.status.conditions, "Ready") != Some(false),
                has_controller: metadata.owner().is_some(),
                replica_of: self.workloads.of_pod(metadata).filter(|_| phase != Phase::Terminating),
                is_restarting,
                protection: protection(metadata, pod.status.start_time, self.now),
                refused_by: stored::REFUSED_BY.read(metadata).unwrap_or_default(),
                nominated: None,
                surge: Surge::begun(metadata),
            });
        }
        pods
    }

    fn phase(&self, pod: &api::Pod) -> Phase {
        if !pod.spec.node_name.is_empty() {
            return surge::phase_of(pod);
        }
        let is_live = self.objects.header().is_some() && !pod.metadata.uid.is_empty();
        let scheduled = api::condition(&pod.status.conditions, "PodScheduled");
        let given_up =
            scheduled.is_some_and(|c| c.reason == "Unschedulable") && pod.status.nominated_node_name.is_empty();
        let held_back = pod.metadata.is_deleting() || !pod.spec.shared.scheduling_gates.is_empty();
        if held_back || (is_live && !given_up) { Phase::Waiting } else { Phase::Pending }
    }

    fn imply(&mut self, kind: &'a str, workload: &'a Workload, count: usize, pods: &mut Vec<Pod>) {
        let (Metadata { namespace, name, .. }, source) = (&workload.metadata, &workload.spec.template);
        let generated: &[&str] = match kind {
            "Deployment" => &[names::TEMPLATE_HASH],
            "StatefulSet" => &["controller-revision-hash"],
            "Job" => &["job-name", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"],
            _ => &[],
        };
        let mut labels: Labels = generated.iter().map(|key| (Text::from(*key), name.clone())).collect();
        labels.extend(Labels::clone(&source.metadata.labels));
        let origin = Origin { admitted: false, daemon: false };
        let template = self.templates.describe(
            namespace,
            self.templates.labels_under(&labels, Some((kind, name))),
            &source.spec,
            origin,
        );
        let is_bound = !source.spec.node_name.is_empty();
        let unbound = if source.spec.scheduling_gates.is_empty() { Phase::Pending } else { Phase::Waiting };
        let replica = Pod {
            phase: if is_bound { Phase::Bound } else { unbound },
            node_name: source.spec.node_name.clone(),
            ready: is_bound,
            replica_of: self.workloads.id(namespace, kind, name),
            protection: protection(&source.metadata, None, self.now),
            ..Pod::implied(Text::default(), self.templates.intern(template))
        };
        pods.extend((0..count).map(|index| {
            let name = format!("{name}-{index}");
            let volumes = self.volumes.of_pod(namespace, &name, &source.spec, &workload.spec.volume_claim_templates);
            Pod { key: api::key(namespace, &name), volumes, ..replica.clone() }
        }));
    }
}

/// Applying a proposed DaemonSet replaces its pods, so those that it would enlarge are planned for as if they had gone.
pub fn drop_outgrown_daemons(pods: &mut Vec<Pod>, sets: &[DaemonSet], templates: &[Arc<Template>]) {
    for set in sets.iter().filter(|set| set.is_proposed) {
        let wanted = &templates[set.template].requests;
        pods.retain(|pod| {
            !matches!(&pod.role, Role::Daemon(key) if *key == set.key)
                || wanted.fits_in(&templates[pod.template].requests)
        });
    }
}

/// `do-not-disrupt` is `true`, or a duration counted from the pod's start.
fn protection(metadata: &Metadata, started: Option<Timestamp>, now: Timestamp) -> Option<&'static str> {
    let lasts = |length| started.is_none_or(|started| super::age(started, now) < length);
    let holds = |(key, value): &(&str, &str)| {
        let is_timed = |stated| *key == names::DO_NOT_DISRUPT && api::duration(stated).is_some_and(lasts);
        metadata.annotation(key).is_some_and(|stated| stated == *value || is_timed(stated))
    };
    let protections = [(names::DO_NOT_DISRUPT, "true"), (names::DO_NOT_EVICT, "true"), (names::SAFE_TO_EVICT, "false")];
    protections.into_iter().find(holds).map(|(key, _)| key).filter(|_| !metadata.is_deleting())
}

/// The node that an unbound pod is on its way to: the one that it has preempted others on, or the only one that its
/// volumes can be on.
fn destination<'a>(pod: &'a api::Pod, volumes: &'a [Volume]) -> Option<&'a Text> {
    let is_on_its_way = !pod.metadata.is_deleting() && pod.spec.shared.scheduling_gates.is_empty();
    let of_volumes = || volumes.iter().find_map(|volume| volume.needs.only_node());
    pod.status.nominated_node_name.non_empty().or_else(of_volumes).filter(|_| is_on_its_way)
}
