//! Why a pod has no place, in one reason and its nearest miss.

mod account;
mod choice;
mod miss;
mod size;
mod stay;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use account::{of_instance_type, of_pod};
use miss::{Miss, Stage};
use rustc_hash::FxHashMap;
pub use stay::Ties;

use crate::api::{Resources, Text, names};
use crate::format::{Plan, Unschedulable};
use crate::snapshot::{Node, PodId, Seats, Snapshot, TemplateId, Unusable, VolumeNeeds, repelling, stored};

type Identity<'a> = (TemplateId, Vec<&'a Arc<VolumeNeeds>>);

pub struct Explainer<'a> {
    snapshot: &'a Snapshot,
    plan: &'a Plan,
    /// What the plan adds to each existing node.
    added: BTreeMap<&'a Text, Resources>,
    known: FxHashMap<Identity<'a>, (Text, Text)>,
}

impl<'a> Explainer<'a> {
    pub fn new(snapshot: &'a Snapshot, plan: &'a Plan) -> Self {
        let added = plan
            .existing_nodes
            .iter()
            .map(|node| (&node.name, snapshot.requests_of(node.pods.iter().filter_map(|pod| snapshot.pod_id(pod)))));
        Self { snapshot, plan, added: added.collect(), known: FxHashMap::default() }
    }

    pub fn unschedulable(&mut self, id: PodId) -> Unschedulable {
        let pod = &self.snapshot.pods[id];
        let spoken = |miss: Miss| (miss.reason.into(), miss.message.into());
        let (reason, message) = self.own_fault(id).map(spoken).unwrap_or_else(|| {
            let identity = (pod.template, pod.volumes_when_placed().map(|(_, needs)| needs).collect());
            let known = self.known.get(&identity).cloned().unwrap_or_else(|| spoken(self.nearest_miss(id)));
            // A message that names the pod's claim is not true of its siblings.
            if !pod.volumes.iter().any(|volume| known.1.contains(volume.claim.as_str())) {
                self.known.insert(identity, known.clone());
            }
            known
        });
        Unschedulable { pod: pod.key.clone(), reason, message }
    }

    /// What no node could mend.
    fn own_fault(&self, id: PodId) -> Option<Miss> {
        let (pod, template) = (&self.snapshot.pods[id], self.snapshot.template_of(id));
        let miss = |reason, message| Some(Miss::new(Stage::Unusable, reason, message));
        if let Some(why) = &template.unplaceable {
            return miss("Unsupported", why.to_string());
        }
        if let Some(annotation) = pod.protection.filter(|_| self.snapshot.outlasts_drain(pod)) {
            let node = &pod.node_name;
            return miss(
                "NotEvicted",
                format!("it is marked {annotation}, so it stays on {node}, and nothing is bought for it"),
            );
        }
        if pod.refused_by.len() >= names::MOST_REFUSALS {
            let (nodes, annotation) = (pod.refused_by.join(", "), stored::REFUSED_BY.key);
            return miss(
                "Refused",
                format!(
                    "the nodes planned for it ({nodes}) would not take it, so no more are launched; see its FailedScheduling \
                     Events, then remove its {annotation} annotation"
                ),
            );
        }
        if let Some(why) = self.snapshot.launch_halt(pod) {
            return miss("CircuitBreakerOpen", format!("no more nodes are launched for {}: {why}", pod.workload()));
        }
        let blocked = pod
            .volumes_when_placed()
            .find_map(|(claim, needs)| Some(format!("claim {claim} {}", needs.problem.as_ref()?)));
        miss("VolumeUnavailable", blocked?)
    }

    fn nearest_miss(&self, pod: PodId) -> Miss {
        let pools = (0..self.snapshot.pools.len())
            .map(|pool| self.in_pool(pod, pool).unwrap_or_else(|_| self.between_pods(pod)));
        let misses: Vec<Miss> = pools.collect();
        let mut nearest =
            misses.iter().min_by(|a, b| b.stage.cmp(&a.stage).then(a.distance.total_cmp(&b.distance))).cloned();
        // Whether a toleration is the smaller change depends on what the taint is for, so both are given.
        let only_taint = misses.iter().find(|miss| miss.stage == Stage::Taints && miss.distance == 0.0);
        if let Some((nearest, other)) = nearest.as_mut().filter(|miss| miss.stage > Stage::Taints).zip(only_taint) {
            nearest.message = format!("{}. Another pool has room, but {}", nearest.message, other.message);
        }
        let backing_off = misses.iter().zip(&self.snapshot.pools).find_map(|(miss, pool)| {
            (miss.stage == Stage::Unusable && matches!(pool.unusable, Some(Unusable::BackingOff(_)))).then_some(miss)
        });
        let suits_no_pool = nearest.as_ref().is_none_or(|miss| miss.stage <= Stage::Volumes);
        let instead = suits_no_pool.then(|| backing_off.cloned().or_else(|| self.on_existing_nodes(pod))).flatten();
        let mut miss = instead.or(nearest).unwrap_or_else(|| self.between_pods(pod));
        if let Some(shut_out) = self.snapshot.market.unavailable.over_quota() {
            miss.message = format!("{}. The account's vCPU quota now rules out {shut_out}", miss.message);
        }
        miss
    }
}

/// `seats` are the node's once its terminating pods have gone.
pub fn unplaced_daemon(
    snapshot: &Snapshot,
    pod: PodId,
    node: &Node,
    seats: &Seats<'_>,
    fits_soon: bool,
) -> Unschedulable {
    let (template, name) = (snapshot.template_of(pod), &node.name);
    let obstacle = || {
        let movable = node.pods.iter().filter(|pod| snapshot.pods[**pod].is_movable());
        let held: Vec<String> = movable
            .clone()
            .filter_map(|pod| Some(format!("{} {}", snapshot.pods[*pod].key, snapshot.eviction_objection(*pod)?)))
            .collect();
        match (snapshot.repair_objection(node), held.first()) {
            (Some(why), _) => format!("no pod is moved, since {why}"),
            (_, Some(example)) => {
                format!("{} of its {} workload pods cannot be evicted: {example}", held.len(), movable.count())
            }
            _ if movable.count() == 0 => {
                "it has no workload pod to move; lower the DaemonSet's requests or keep it off such nodes".into()
            }
            _ => match snapshot.removal_objection(node) {
                Some(why) => format!("moving its pods does not help, and it is not replaced, since {why}"),
                None => "no other node, old or new, takes its pods".into(),
            },
        }
    };
    let (reason, message) = if fits_soon {
        ("WaitingForRoom".into(), format!("it will fit on {name} once the terminating pods there have gone"))
    } else if node.deleting {
        ("NodeDeleted".into(), format!("its node {name} is being deleted"))
    } else if let Some(taint) = repelling(&node.taints, &template.tolerations) {
        ("UntoleratedTaint".into(), format!("its node {name} has the taint {taint}, which it does not tolerate"))
    } else if let Some(port) = template.ports.iter().find(|port| seats.ports.iter().any(|taken| port.clashes(taken))) {
        ("HostPortTaken".into(), format!("{port} is taken on its node {name}; {}", obstacle()))
    } else if let Some((resource, short)) = size::shortfall(&template.requests, &seats.free) {
        (
            size::reason(resource),
            format!("its node {name} is short by {}; {}", size::amount_of(resource, short), obstacle()),
        )
    } else {
        ("NoMatchingLabels".into(), format!("its node {name} does not match its node selector or affinity"))
    };
    Unschedulable { pod: snapshot.pods[pod].key.clone(), reason: String::into(reason), message: message.into() }
}
