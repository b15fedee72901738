//! Existing nodes, and NodeClaims whose Node has yet to appear.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::attachments::{Attachments, stated_by};
use super::disruption::Reason;
use super::market::{Daemons, Fitting, Market};
use super::pods::PodId;
use super::pool::{Pool, PoolId};
use super::precedent::awaits_labels;
use super::selector::{Selector, admit};
use super::stored::{self, Annotation, Stored};
use super::successors::ReplacementStatus;
use super::volumes::EBS_DRIVERS;
use super::{Assumptions, age};
use crate::api::{self, Labels, Metadata, NodeClaim, Objects, Operator, Resources, Taint, Text, names};
use crate::catalog::CapacityType;

pub type NodeId = usize;

const COMPUTE_TYPE: &str = "eks.amazonaws.com/compute-type";
const FARGATE: &str = "fargate";

#[derive(Clone, Debug)]
pub struct Node {
    pub name: Text,
    pub pool: Option<PoolId>,
    pub object: Option<Arc<api::Node>>,
    pub claim: Option<Arc<NodeClaim>>,
    /// As they will be once it is running.
    pub labels: Labels,
    /// Those that will outlast start-up.
    pub taints: Vec<Taint>,
    pub capacity: Resources,
    pub allocatable: Resources,
    pub price: Option<f64>,
    pub billed_as: CapacityType,
    /// What its NodePool's policy `Balanced` asks its removal to save, unless it is empty.
    pub balanced_saving: f64,
    pub ebs_slots: Option<i64>,
    pub attachments: Attachments,
    /// Those that its ResourceSlices offer.
    pub published_devices: Resources,
    pub local_bytes: i64,
    /// By StorageClass: its free bytes, from CSIStorageCapacity, or the number of its free static volumes.
    pub reported_storage: BTreeMap<Text, i64>,
    /// A claim on its own disk that no running pod mounts.
    pub waiting_claim: Option<Text>,
    /// It is judged as it will be once running.
    pub booting: bool,
    /// It has not initialized in time, and is judged by what it has.
    pub is_degraded: bool,
    pub ready: bool,
    pub deleting: bool,
    /// `do-not-disrupt`, or the annotation that it has to that effect.
    pub protection: Option<&'static str>,
    pub created: Option<Timestamp>,
    /// Why it is due to go, money aside.
    pub disruption_reason: Option<Reason>,
    /// When EC2 takes its instance, once its capacity block is about to end.
    pub reclaimed_at: Option<Timestamp>,
    /// Why it is going already.
    pub leaving: Option<Reason>,
    pub replacement: ReplacementStatus,
    /// Bound here, terminating ones too, and those that kube-scheduler is about to bind here.
    pub pods: Vec<PodId>,
    /// DaemonSet pods that were made for it and need a place.
    pub pending_daemons: Vec<PodId>,
    /// DaemonSets that should run here and have no pod yet.
    pub unborn_daemons: Vec<usize>,
}

impl Node {
    /// Its claim and its Node, as far as it has them.
    pub fn holders(&self) -> impl Iterator<Item = &Metadata> {
        self.claim.iter().map(|claim| &claim.metadata).chain(self.object.iter().map(|node| &node.metadata))
    }

    /// From its claim, or else its Node.
    pub fn read<T: Stored>(&self, annotation: &Annotation<T>) -> Option<T> {
        self.holders().find_map(|metadata| annotation.read(metadata))
    }

    pub fn has<T: Stored>(&self, annotation: &Annotation<T>) -> bool {
        self.holders().any(|metadata| annotation.is_on(metadata))
    }

    /// Whether it has dovetail's cordon or hold.
    pub fn is_held(&self) -> bool {
        self.object
            .as_ref()
            .is_some_and(|node| stored::CORDONED_SINCE.is_on(&node.metadata) || node.has_taint(names::HOLD_TAINT))
    }

    pub fn last_pod_event(&self) -> Option<Timestamp> {
        let status = self.claim.as_ref().map(|claim| &claim.status);
        let initialized =
            status.and_then(|status| api::condition(&status.conditions, "Initialized")?.last_transition_time);
        status.and_then(|status| status.last_pod_event_time).or(initialized).or(self.created)
    }

    /// Whether its removal has begun and can still be called off.
    pub fn is_in_step(&self) -> bool {
        !self.deleting && self.leaving.is_some_and(|why| !why.is_forced())
    }

    /// Karpenter's taint is on it, and no plan of dovetail's can lift that.
    pub fn is_disrupted_by_another(&self) -> bool {
        self.taints.iter().any(|taint| taint.key == names::DISRUPTED_TAINT)
    }

    pub fn is_outdated(&self) -> bool {
        matches!(self.disruption_reason, Some(Reason::Drifted | Reason::Expired))
    }

    /// Whether its drain will end whatever its pods say.
    pub fn has_deadline(&self) -> bool {
        self.leaving == Some(Reason::Unhealthy)
            || self.has(&stored::DEADLINE)
            || self.claim.as_ref().is_some_and(|claim| claim.spec.termination_grace_period.is_some())
    }

    pub fn is_protected(&self) -> bool {
        self.protection.is_some()
    }

    /// Why its going would destroy data that is still wanted, if so.
    pub fn data_objection(&self) -> Option<String> {
        let claim = self.waiting_claim.as_ref()?;
        Some(format!("claim {claim} lies on its own disk; delete the claim if no pod will come back to it"))
    }

    /// Fargate's or a virtual kubelet's. It is no machine that has room to share out.
    pub fn is_virtual(&self) -> bool {
        let has = |key: &str, value: &str| self.labels.get(key).is_some_and(|found| *found == value);
        let tells = |taint: &Taint| {
            taint.key == "virtual-kubelet.io/provider" || (taint.key == COMPUTE_TYPE && taint.value == FARGATE)
        };
        has(COMPUTE_TYPE, FARGATE) || has("type", "virtual-kubelet") || self.taints.iter().any(tells)
    }

    /// Whether a running pod may be moved to it. Some tolerate every taint, but none can start on a dead node or stay
    /// on one that is being drained.
    pub fn takes_moved_pods(&self) -> bool {
        // One that is starting reports that it is not ready yet, where a dead one reports nothing.
        let readiness = self.object.as_ref().and_then(|node| api::condition(&node.status.conditions, "Ready"));
        readiness.is_none_or(|ready| ready.status != "Unknown")
            && !self.is_virtual()
            && !self.taints.iter().any(|taint| names::is_parting_taint(&taint.key))
    }

    pub fn instance_type(&self) -> &str {
        self.labels.get(names::INSTANCE_TYPE).map_or("", Text::as_str)
    }

    /// The name under which it was planned, which outlasts the Node's arrival.
    pub fn claim_name(&self) -> &Text {
        self.claim.as_ref().map_or(&self.name, |claim| &claim.metadata.name)
    }
}

pub struct NodeReader<'a> {
    pub objects: &'a Objects,
    pub pools: &'a [Pool],
    pub market: &'a Market,
    pub daemons: Daemons<'a>,
    pub assumptions: Assumptions,
    /// The nodes whose static pods are among the pods already.
    pub with_static_pods: BTreeSet<&'a Text>,
}

impl NodeReader<'_> {
    /// Sorted by name.
    pub fn nodes(&self) -> Vec<Node> {
        let (claims, by_identity) = (self.objects.node_claims.values(), claims_by_identity(self.objects));
        let (mut nodes, mut joined) = (Vec::new(), BTreeSet::new());
        for (name, object) in &self.objects.nodes {
            let claim = by_identity.get(&object.spec.provider_id).or(by_identity.get(name)).copied();
            joined.extend(claim.map(|claim| &claim.metadata.name));
            nodes.push(self.node(name, Some(object), claim));
        }
        let alone = claims.filter(|claim| {
            !joined.contains(&claim.metadata.name) && !self.objects.nodes.contains_key(&claim.metadata.name)
        });
        nodes.extend(alone.map(|claim| self.node(&claim.metadata.name, None, Some(claim))));
        nodes.sort_by(|a, b| a.name.cmp(&b.name));
        self.report_storage(&mut nodes);
        for (name, devices) in super::devices::published(self.objects) {
            if let Ok(at) = nodes.binary_search_by(|node| node.name.cmp(name)) {
                // A driver lists its devices as it finds them, so one that is starting may have more to come.
                nodes[at].allocatable.raise_to(&devices);
                nodes[at].published_devices = devices;
            }
        }
        nodes
    }

    fn node(&self, name: &Text, object: Option<&Arc<api::Node>>, claim: Option<&Arc<NodeClaim>>) -> Node {
        let metadata = || object.map(|node| &node.metadata).into_iter().chain(claim.map(|claim| &claim.metadata));
        let mut labels = claim.map(|claim| settled_labels(claim)).unwrap_or_default();
        labels.extend(object.map(|node| Labels::clone(&node.metadata.labels)).unwrap_or_default());
        let header = self.objects.header();
        // A live cluster's nodes are not disrupted by the rules of a pool that nobody wrote.
        let owns =
            |pool: &Pool| labels.get(names::NODE_POOL) == Some(&pool.name) && !(pool.is_assumed && header.is_some());
        let named_pool = self.pools.iter().position(owns);
        let pool = named_pool.map(|id| &self.pools[id]);
        let position = labels.get(names::INSTANCE_TYPE).and_then(|name| self.market.catalog.position(name));
        let kind = position.map(|position| &self.market.catalog.instance_types[position]);
        let (zone, capacity_type) = (labels.get(names::ZONE).cloned().unwrap_or_default(), CapacityType::of(&labels));

        let ready = object.is_none_or(|node| api::holds(&node.status.conditions, "Ready") != Some(false));
        let mut taints = present_taints(object, claim, ready);
        let lasting = lasting_taints(&taints, claim, pool);
        let is_starting = claim.is_some() || labels.contains_key(names::REGISTERED) || lasting != taints;
        let is_initialized = labels.get(names::INITIALIZED).is_some_and(|value| *value == "true");
        let registered =
            claim.and_then(|claim| claim.since("Registered")).filter(|_| header.is_some() && object.is_some());
        let Assumptions { now, initialization_timeout, .. } = self.assumptions;
        let is_degraded = !is_initialized && registered.is_some_and(|since| age(since, now) >= initialization_timeout);
        // With no claim, nobody will lift the taint that it joined with.
        let is_abandoned =
            header.is_some() && claim.is_none() && object.is_some_and(|node| node.has_taint(names::UNREGISTERED_TAINT));
        let is_owned = pool.is_some() || claim.is_some();
        let booting = object.is_none() || (is_owned && !is_initialized && is_starting && !is_degraded && !is_abandoned);

        let mut capacity = object.map(|node| Resources::from(&node.status.capacity)).unwrap_or_default();
        let mut allocatable = object.map(|node| Resources::from(&node.status.allocatable)).unwrap_or_default();
        if allocatable.is_empty() {
            allocatable = capacity.clone();
        }
        let awaits_labels = !is_degraded && claim.is_some_and(|claim| awaits_labels(self.objects, claim, now));
        let as_launched = pool.zip(position).filter(|_| booting || awaits_labels).map(|(pool, position)| {
            let expected = self.market.labels(pool, position, &zone, capacity_type, &fixed_custom_labels(pool));
            (self.market.fitting(pool, position, &expected, self.daemons), expected)
        });
        let mut attachments = self.objects.csi_nodes.get(name).map(|node| stated_by(node)).unwrap_or_default();
        let (mut expected_slots, mut late_daemons) = (None, Vec::new());
        if let Some((fitting, expected)) = &as_launched {
            let template = |set: &usize| &self.daemons.templates[self.daemons.sets[*set].template];
            late_daemons.extend(fitting.daemon_sets.iter().filter(|set| !admit(&template(set).clauses, expected)));
        }
        if booting {
            taints = lasting;
            if claim
                .zip(header)
                .is_some_and(|(claim, header)| header.unreadable.iter().any(|hidden| hidden.is_node_of(claim)))
            {
                taints.push(Taint::new(names::CORDON_TAINT, "NoSchedule"));
            }
            let status = claim.map(|claim| claim.status.clone()).unwrap_or_default();
            capacity = Resources::from(&status.capacity).overlaid(&capacity.without_zeros());
            allocatable = Resources::from(&status.allocatable).overlaid(&allocatable.without_zeros());
            if let Some((Fitting { size, static_requests, .. }, expected)) = as_launched {
                expected_slots = Some(size.ebs_slots);
                attachments = size.attachments.into_iter().chain(attachments).collect();
                (capacity, allocatable) = (size.capacity.overlaid(&capacity), size.allocatable.overlaid(&allocatable));
                if !self.with_static_pods.contains(name) {
                    allocatable.add_times(&static_requests, -1);
                }
                expected.known().into_iter().for_each(|(key, value)| _ = labels.entry(key).or_insert(value));
            }
            labels.extend([names::REGISTERED, names::INITIALIZED].map(|key| (key.into(), "true".into())));
        }
        labels.entry(names::HOSTNAME.into()).or_insert_with(|| name.clone());
        labels.insert(names::NODE_NAME.into(), name.clone());
        names::add_aliases(&mut labels);

        let block_devices = pool.map_or(1, |pool| pool.sizer.block_devices());
        let protects = |key: &&str| metadata().any(|metadata| metadata.annotation(key) == Some("true"));
        let reservation = pool.zip(labels.get(names::RESERVATION_ID));
        let has_lost_reservation = reservation.is_some_and(|(pool, id)| pool.has_lost_reservation(id, now));
        let billed_as = if has_lost_reservation { CapacityType::OnDemand } else { capacity_type };
        Node {
            name: name.clone(),
            pool: named_pool.filter(|id| !self.pools[*id].foreign),
            object: object.cloned(),
            claim: claim.cloned(),
            price: kind.and_then(|kind| self.market.price(kind, &zone, billed_as, &labels)),
            ebs_slots: reported_ebs_slots(self.objects, name)
                .or(expected_slots)
                .or(kind.map(|kind| kind.ebs_slots(block_devices))),
            local_bytes: kind.map_or(0, |kind| kind.local_bytes()),
            capacity: if capacity.is_empty() { allocatable.clone() } else { capacity },
            deleting: metadata().any(|metadata| metadata.is_deleting()),
            protection: [names::DO_NOT_DISRUPT, names::DO_NOT_CONSOLIDATE, names::SCALE_DOWN_DISABLED]
                .into_iter()
                .find(protects),
            created: metadata().find_map(|metadata| metadata.creation_timestamp),
            attachments,
            billed_as,
            balanced_saving: 0.0,
            labels,
            taints,
            allocatable,
            booting,
            is_degraded,
            ready,
            published_devices: Resources::default(),
            reported_storage: BTreeMap::new(),
            waiting_claim: None,
            disruption_reason: None,
            reclaimed_at: None,
            leaving: None,
            replacement: ReplacementStatus::Over,
            pods: Vec::new(),
            pending_daemons: Vec::new(),
            unborn_daemons: late_daemons,
        }
    }

    fn report_storage(&self, nodes: &mut [Node]) {
        // There is a report for each node and class, so they are looked up by a label, not tried in turn.
        let mut by_label: BTreeMap<Option<(&Text, &Text)>, Vec<_>> = BTreeMap::new();
        for report in self.objects.storage_capacities.values() {
            let label = report.node_topology.as_ref().and_then(|topology| topology.match_labels.first_key_value());
            by_label.entry(label).or_default().push((Selector::of(report.node_topology.as_ref()), report));
        }
        for node in nodes.iter_mut().filter(|_| !by_label.is_empty()) {
            let candidates =
                node.labels.iter().map(Some).chain([None]).filter_map(|label| by_label.get(&label)).flatten();
            let applying = candidates.filter(|(selector, _)| selector.selects(&node.labels));
            node.reported_storage =
                applying.map(|(_, report)| (report.storage_class_name.clone(), report.capacity.units())).collect();
        }
    }
}

/// By its Node's name, and by its provider ID.
pub(super) fn claims_by_identity(objects: &Objects) -> BTreeMap<&Text, &Arc<NodeClaim>> {
    let claims = objects.node_claims.values();
    let identities = claims.flat_map(|claim| [(&claim.status.node_name, claim), (&claim.status.provider_id, claim)]);
    identities.filter(|(identity, _)| !identity.is_empty()).collect()
}

pub(super) fn reported_ebs_slots(objects: &Objects, node: &str) -> Option<i64> {
    let mut drivers = objects.csi_nodes.get(node)?.spec.drivers.iter();
    drivers
        .find_map(|driver| driver.allocatable.count.filter(|_| EBS_DRIVERS.contains(&&*driver.name)))
        .map(|count| count.0)
}

fn settled_labels(claim: &NodeClaim) -> Labels {
    let settled = claim.spec.requirements.iter().filter(|rule| rule.operator == Operator::In && rule.values.len() == 1);
    settled
        .map(|rule| (rule.key.clone(), rule.values[0].clone()))
        .chain(Labels::clone(&claim.metadata.labels))
        .collect()
}

pub(super) fn fixed_custom_labels(pool: &Pool) -> Labels {
    let listed = pool.custom_keys().into_iter().map(|key| (key, pool.listed_values(key)));
    listed
        .filter(|(_, values)| values.len() == 1)
        .filter_map(|(key, values)| Some((key.clone(), (*values.first()?).clone())))
        .collect()
}

/// dovetail's own taints and cordon pass within minutes, so plans look past them.
fn present_taints(object: Option<&Arc<api::Node>>, claim: Option<&Arc<NodeClaim>>, ready: bool) -> Vec<Taint> {
    let Some(node) = object else { return claim.map(|claim| claim.spec.taints.clone()).unwrap_or_default() };
    let own_cordon = stored::CORDONED_SINCE.is_on(&node.metadata);
    let mut taints = node.spec.taints.clone();
    if let Some(claim) = claim.filter(|_| node.metadata.label(names::REGISTERED).is_none()) {
        taints.extend(claim.spec.taints.iter().filter(|taint| !node.spec.taints.contains(taint)).cloned());
    }
    taints.extend((!ready).then(|| Taint::new(names::NOT_READY_TAINT, "NoSchedule")));
    taints.extend(node.spec.unschedulable.0.then(|| Taint::new(names::CORDON_TAINT, "NoSchedule")));
    taints.iter_mut().for_each(|taint| taint.time_added = Text::default());
    // The node controller takes a cordon's taint off only a moment after the cordon.
    let is_passing = own_cordon || (claim.is_some() && !node.spec.unschedulable.0);
    taints.retain(|taint| match taint.key.as_str() {
        names::HOLD_TAINT | names::STEER_TAINT => false,
        key => !(is_passing && key == names::CORDON_TAINT),
    });
    taints
}

fn lasting_taints(taints: &[Taint], claim: Option<&Arc<NodeClaim>>, pool: Option<&Pool>) -> Vec<Taint> {
    let specs = claim.map(|claim| &claim.spec).into_iter().chain(pool.map(|pool| &pool.object.spec.template.spec));
    let startup: Vec<&Taint> = specs.flat_map(|spec| &spec.startup_taints).collect();
    let is_startup =
        |taint: &Taint| startup.iter().any(|declared| declared.key == taint.key && declared.effect == taint.effect);
    taints.iter().filter(|taint| !is_startup(taint) && !names::is_transient_taint(&taint.key)).cloned().collect()
}
