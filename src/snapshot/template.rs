//! Everything that the scheduler reads from a pod, volumes aside, held once for all pods that share it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::devices::{self, DeviceClaims};
use super::replicas::REPLICATED;
use super::selector::{Clause, Labelled, Requirement, Selector, admit, repelling};
use super::{DefaultSpread, requests, windows};
use crate::api::{
    LabelSelector, Labels, Objects, Operator, PodAffinityTerm, PodSpec, PreferredPodTerm, Resources, SpreadConstraint,
    Taint, Text, Toleration, names,
};
use crate::catalog::Catalog;

pub type TemplateId = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Template {
    pub namespace: Text,
    /// Only those that some selector asks about.
    pub labels: Labels,
    pub requests: Resources,
    pub priority: i64,
    pub clauses: Vec<Clause>,
    pub tolerations: Vec<Toleration>,
    pub ports: Vec<HostPort>,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    pub spread: Vec<Spread>,
    /// In the order in which they are given up.
    pub preferences: Vec<Preference>,
    pub unplaceable: Option<Unplaceable>,
}

/// Why no node that dovetail knows of will do for a pod.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Unplaceable {
    #[error("{0}")]
    Devices(Text),
    #[error("it is for Fargate, which gives it a node of its own")]
    Fargate,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostPort {
    pub port: i64,
    pub protocol: Text,
    /// Empty for every address.
    pub address: Text,
}

/// Pods that `selector` matches, in `namespaces` or in one that `namespace_selector` matches.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodQuery {
    pub selector: Selector,
    pub namespaces: BTreeSet<Text>,
    pub namespace_selector: Option<Selector>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodTerm {
    pub key: Text,
    pub query: PodQuery,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Spread {
    pub key: Text,
    pub query: PodQuery,
    pub max_skew: u32,
    pub min_domains: usize,
    pub honours_affinity: bool,
    pub honours_taints: bool,
    /// It is kube-scheduler's, and stands nowhere in the pod.
    pub is_default: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Preference {
    Near(PodTerm),
    Apart(PodTerm),
    Node(Selector),
    Spread(Spread),
    /// No `PreferNoSchedule` taint that the pod does not tolerate.
    Untainted,
}

impl Template {
    /// For one of the taints that have no value, and keep new pods away.
    pub fn tolerates(&self, key: &str) -> bool {
        Taint::new(key, "NoSchedule").is_tolerated(&self.tolerations)
    }

    pub fn accepts(&self, labels: &(impl Labelled + ?Sized), taints: &[Taint]) -> bool {
        admit(&self.clauses, labels) && repelling(taints, &self.tolerations).is_none()
    }

    /// Its required node affinity terms, if it has several. A new node meets the first that can be met.
    pub fn ordered_terms(&self) -> &[Selector] {
        self.clauses.iter().find(|clause| clause.0.len() > 1).map_or(&[], |clause| &clause.0)
    }

    /// The node that a DaemonSet pod was made for.
    pub fn pinned_node(&self) -> Option<&Text> {
        let mut requirements = self.clauses.iter().flat_map(Clause::requirements);
        let pin = requirements.find(|rule| rule.key == names::NODE_NAME && rule.operator == Operator::In)?;
        pin.values.first().filter(|_| pin.values.len() == 1)
    }
}

impl HostPort {
    pub fn clashes(&self, other: &Self) -> bool {
        let same_address = self.address == other.address || self.address.is_empty() || other.address.is_empty();
        self.port == other.port && self.protocol == other.protocol && same_address
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "host port {}/{}", self.port, self.protocol)
    }
}

/// Where a pod comes from, which decides what is still to be added to it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The API server has stored it, so no LimitRange changes it now.
    pub admitted: bool,
    pub daemon: bool,
}

/// Makes templates; equal pods get the same one.
pub struct TemplateMaker<'a> {
    objects: &'a Objects,
    default_spread: &'a DefaultSpread,
    device_claims: DeviceClaims,
    asked_labels: FxHashSet<Text>,
    defaults: BTreeMap<&'a Text, Resources>,
    default_priority: i64,
    has_soft_taints: bool,
    has_windows: bool,
    ids: FxHashMap<Arc<Template>, TemplateId>,
    pub made: Vec<Arc<Template>>,
}

impl<'a> TemplateMaker<'a> {
    pub fn new(objects: &'a Objects, catalog: &Catalog, default_spread: &'a DefaultSpread) -> Self {
        let namespaces = objects.limit_ranges.values().map(|range| &range.metadata.namespace);
        let ranges_in = |namespace: &'a Text| {
            objects.limit_ranges.values().map(Arc::as_ref).filter(move |range| range.metadata.namespace == *namespace)
        };
        let default_classes = objects.priority_classes.values().filter(|class| class.global_default.0);
        let pool_taints = objects.node_pools.values().flat_map(|pool| &pool.spec.template.spec.taints);
        let mut asked_labels = asked_labels(objects);
        let services = objects.services.values().filter(|_| !default_spread.is_empty());
        asked_labels.extend(services.flat_map(|service| service.spec.selector.keys().cloned()));
        Self {
            objects,
            default_spread,
            device_claims: DeviceClaims::read(objects, catalog),
            asked_labels,
            defaults: namespaces.map(|namespace| (namespace, requests::defaults(ranges_in(namespace)))).collect(),
            default_priority: default_classes.map(|class| class.value.0).min().unwrap_or(0),
            has_soft_taints: objects
                .nodes
                .values()
                .flat_map(|node| &node.spec.taints)
                .chain(pool_taints)
                .any(Taint::is_soft),
            has_windows: windows::has_class(objects),
            ids: FxHashMap::default(),
            made: Vec::new(),
        }
    }

    pub fn relevant_labels(&self, labels: &Labels) -> Labels {
        labels.iter().filter(|(key, _)| self.asked_labels.contains(*key)).map(|(k, v)| (k.clone(), v.clone())).collect()
    }

    /// The same for a pod of a controller of this kind and name.
    pub fn labels_under(&self, labels: &Labels, controller: Option<(&str, &str)>) -> Labels {
        let mut relevant = self.relevant_labels(labels);
        if let Some((kind, name)) =
            controller.filter(|(kind, _)| !self.default_spread.is_empty() && REPLICATED.contains(kind))
        {
            relevant.insert(names::CONTROLLER.into(), format!("{kind}/{name}").into());
        }
        relevant
    }

    pub fn intern(&mut self, template: Template) -> TemplateId {
        if let Some(id) = self.ids.get(&template) {
            return *id;
        }
        let template = Arc::new(template);
        self.ids.insert(template.clone(), self.made.len());
        self.made.push(template);
        self.made.len() - 1
    }

    pub fn describe(&self, namespace: &Text, mut labels: Labels, spec: &PodSpec, origin: Origin) -> Template {
        let runtime =
            self.objects.runtime_classes.get(&spec.runtime_class_name).map(Arc::as_ref).cloned().unwrap_or_default();
        let overhead = if spec.overhead.is_empty() { &runtime.overhead.pod_fixed } else { &spec.overhead };
        let defaults = self.defaults.get(namespace).filter(|_| !origin.admitted).cloned().unwrap_or_default();

        let mut node_selector = runtime.scheduling.node_selector;
        node_selector.extend(spec.node_selector.clone());
        if spec.os.name == "windows" {
            node_selector.insert(names::OS.into(), spec.os.name.clone());
        }
        let mut clauses: Vec<Clause> = Selector::of_labels(&node_selector).0.into_iter().map(Clause::from).collect();
        clauses.extend(spec.affinity.node_affinity.required.iter().map(Clause::of));
        clauses.extend((self.has_windows && !origin.daemon).then(|| windows::keeping_off(spec)).flatten());

        let mut requests = requests::effective(spec, &defaults, &overhead.into());
        if !origin.admitted && !spec.host_network.0 && windows::is_for_windows(spec) {
            requests.set(names::WINDOWS_ADDRESS, 1);
        }
        let devices = self.device_claims.of_pod(namespace, spec);
        if let Ok(devices) = &devices {
            requests.add(&devices.counts);
            clauses.extend(devices.clauses.iter().cloned());
        }
        labels.extend(self.device_claims.plugin_label(&requests).filter(|_| !origin.daemon));
        let off_plugin = devices::away_from_plugin(&requests);

        // A toleration of a hold is this planner's own doing, and would only tell equal pods apart.
        let own = spec.tolerations.iter().filter(|toleration| toleration.key != names::HOLD_TAINT).cloned();
        let mut tolerations: Vec<Toleration> = own.chain(runtime.scheduling.tolerations).collect();
        if origin.daemon {
            tolerations.extend(daemon_tolerations(spec.host_network.0));
        }
        tolerations.sort();
        tolerations.dedup();

        let has_default_spread = spec.topology_spread_constraints.is_empty() && !origin.daemon;
        let by_default = has_default_spread.then(|| self.default_spread.of_pod(self.objects, namespace, &labels));
        let constraints = by_default.as_deref().unwrap_or(&spec.topology_spread_constraints);
        let peers = Peers { namespace, labels: &labels, constraints, has_default_spread };
        let terms = |terms: &[PodAffinityTerm]| terms.iter().map(|term| peers.term(term)).collect::<Vec<_>>();
        let hard_spread = constraints.iter().filter(|rule| !is_soft(rule));
        Template {
            namespace: namespace.clone(),
            requests,
            priority: self.priority(spec),
            clauses,
            tolerations,
            ports: host_ports(spec),
            affinity: terms(&spec.affinity.pod_affinity.required),
            anti_affinity: terms(&spec.affinity.pod_anti_affinity.required).into_iter().chain(off_plugin).collect(),
            spread: hard_spread.map(|rule| peers.spread(rule)).collect(),
            preferences: peers.preferences(spec).chain(self.has_soft_taints.then_some(Preference::Untainted)).collect(),
            unplaceable: (spec.scheduler_name == "fargate-scheduler")
                .then_some(Unplaceable::Fargate)
                .or(devices.err().map(|why| Unplaceable::Devices(why.into()))),
            labels,
        }
    }

    fn priority(&self, spec: &PodSpec) -> i64 {
        let class = self.objects.priority_classes.get(&spec.priority_class_name).map(|class| class.value);
        spec.priority.or(class).map_or_else(
            || match spec.priority_class_name.as_str() {
                "system-cluster-critical" => 2_000_000_000,
                "system-node-critical" => 2_000_001_000,
                _ => self.default_priority,
            },
            |priority| priority.0,
        )
    }
}

fn is_soft(rule: &SpreadConstraint) -> bool {
    rule.when_unsatisfiable == "ScheduleAnyway"
}

/// Turns a pod's rules about other pods into queries.
struct Peers<'a> {
    namespace: &'a Text,
    labels: &'a Labels,
    constraints: &'a [SpreadConstraint],
    has_default_spread: bool,
}

impl Peers<'_> {
    fn selector(&self, stated: Option<&LabelSelector>, matching: &[Text], mismatching: &[Text]) -> Selector {
        let keys =
            matching.iter().map(|key| (key, Operator::In)).chain(mismatching.iter().map(|key| (key, Operator::NotIn)));
        let own = keys.filter_map(|(key, operator)| {
            Some(Requirement { operator, ..Requirement::equals(key, self.labels.get(key)?) })
        });
        let mut selector = Selector::of(stated).and(Selector(own.collect()));
        selector.0.sort();
        selector.0.dedup();
        selector
    }

    fn term(&self, term: &PodAffinityTerm) -> PodTerm {
        let mut namespaces: BTreeSet<Text> = term.namespaces.iter().cloned().collect();
        if namespaces.is_empty() && term.namespace_selector.is_none() {
            namespaces.insert(self.namespace.clone());
        }
        let query = PodQuery {
            selector: self.selector(term.label_selector.as_ref(), &term.match_label_keys, &term.mismatch_label_keys),
            namespaces,
            namespace_selector: term.namespace_selector.as_ref().map(|selector| Selector::of(Some(selector))),
        };
        PodTerm { key: term.topology_key.clone(), query }
    }

    fn spread(&self, rule: &SpreadConstraint) -> Spread {
        let selector = self.selector(rule.label_selector.as_ref(), &rule.match_label_keys, &[]);
        // kube-scheduler counts no pod for an empty selector here.
        let selector = if selector.0.is_empty() { Selector::of(None) } else { selector };
        Spread {
            key: rule.topology_key.clone(),
            query: PodQuery { selector, namespaces: [self.namespace.clone()].into(), namespace_selector: None },
            max_skew: rule.max_skew.0.clamp(1, 1 << 24) as u32,
            min_domains: rule.min_domains.0.max(1) as usize,
            honours_affinity: rule.node_affinity_policy != "Ignore",
            honours_taints: rule.node_taints_policy == "Honor",
            is_default: self.has_default_spread,
        }
    }

    fn preferences(&self, spec: &PodSpec) -> impl Iterator<Item = Preference> {
        let heaviest_first = |terms: &[PreferredPodTerm]| {
            let mut terms: Vec<_> = terms.iter().collect();
            terms.sort_by_key(|term| std::cmp::Reverse(term.weight));
            terms.into_iter().map(|term| self.term(&term.pod_affinity_term)).collect::<Vec<_>>()
        };
        let mut node_terms: Vec<_> = spec.affinity.node_affinity.preferred.iter().collect();
        node_terms.sort_by_key(|term| std::cmp::Reverse(term.weight));
        let soft_spread = self.constraints.iter().filter(|rule| is_soft(rule));
        (heaviest_first(&spec.affinity.pod_affinity.preferred).into_iter().map(Preference::Near))
            .chain(heaviest_first(&spec.affinity.pod_anti_affinity.preferred).into_iter().map(Preference::Apart))
            .chain(node_terms.into_iter().map(|term| Preference::Node(Selector::of_term(&term.preference))))
            .chain(soft_spread.map(|rule| Preference::Spread(self.spread(rule))))
    }
}

/// What the DaemonSet controller adds to its pods.
fn daemon_tolerations(host_network: bool) -> impl Iterator<Item = Toleration> {
    let evicting = ["not-ready", "unreachable"].map(|name| (name, "NoExecute"));
    let blocking = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"].into_iter();
    let blocking = blocking.chain(host_network.then_some("network-unavailable")).map(|name| (name, "NoSchedule"));
    evicting.into_iter().chain(blocking).map(|(name, effect)| Toleration {
        key: format!("node.kubernetes.io/{name}").into(),
        operator: "Exists".into(),
        value: Text::default(),
        effect: effect.into(),
    })
}

fn host_ports(spec: &PodSpec) -> Vec<HostPort> {
    let lasting = spec.containers.iter().chain(spec.init_containers.iter().filter(|container| container.is_sidecar()));
    let ports = lasting.flat_map(|container| &container.ports).map(|port| HostPort {
        port: if port.host_port.0 == 0 && spec.host_network.0 { port.container_port.0 } else { port.host_port.0 },
        protocol: port.protocol.non_empty().cloned().unwrap_or_else(|| "TCP".into()),
        address: if port.host_ip == "0.0.0.0" { Text::default() } else { port.host_ip.clone() },
    });
    ports.filter(|port| port.port > 0).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The keys of pod labels that any selector reads. The others must not tell pods apart.
fn asked_labels(objects: &Objects) -> FxHashSet<Text> {
    let workloads =
        [&objects.daemon_sets, &objects.deployments, &objects.stateful_sets, &objects.replica_sets, &objects.jobs];
    let blueprints = workloads.into_iter().flat_map(BTreeMap::values).map(AsRef::as_ref);
    let of_buffers =
        objects.header().into_iter().flat_map(|header| header.buffer_sources.values().flat_map(|read| &read.object));
    let blueprints = blueprints.chain(of_buffers).map(|workload| &workload.spec.template.spec);
    let blueprints = blueprints.chain(objects.pod_templates.values().map(|named| &named.template.spec));
    let mut selectors: Vec<&LabelSelector> =
        objects.disruption_budgets.values().flat_map(|pdb| &pdb.spec.selector).collect();
    let mut keys = FxHashSet::default();
    for spec in objects.pods.values().map(|pod| pod.spec.shared.as_ref()).chain(blueprints) {
        for affinity in [&spec.affinity.pod_affinity, &spec.affinity.pod_anti_affinity] {
            for term in affinity.required.iter().chain(affinity.preferred.iter().map(|term| &term.pod_affinity_term)) {
                selectors.extend(&term.label_selector);
                keys.extend(term.match_label_keys.iter().chain(&term.mismatch_label_keys));
            }
        }
        for rule in &spec.topology_spread_constraints {
            selectors.extend(&rule.label_selector);
            keys.extend(&rule.match_label_keys);
        }
    }
    for selector in selectors {
        keys.extend(selector.match_labels.keys().chain(selector.match_expressions.iter().map(|rule| &rule.key)));
    }
    keys.into_iter().cloned().collect()
}
