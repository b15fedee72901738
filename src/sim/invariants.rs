//! What must always hold, and what must hold at rest. All is judged on the model's truth.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::ec2::Machine;
use super::kubelet::is_ready;
use super::scheduler::{pinned_node, selects, spare_share};
use super::workloads::is_serving;
use super::{Sim, secs};
use crate::api::{Metadata, NodeClaim, Pod, Text, names};
use crate::control::{Action, Chain, Message, Subject};
use crate::format::Plan;
use crate::snapshot::{age, later, stored};

const TIME_TO_HEED_A_WARNING: Duration = secs(10);
/// Nobody can act on a change before a watch has brought it, and watches may lag this long unnoticed.
pub const TIME_TO_LEARN: Duration = secs(10);

/// What a wave has taken from an app.
struct Debt {
    source: Text,
    at: Timestamp,
    serving_before: usize,
    evicted: usize,
}

#[derive(Default)]
pub struct Ledger {
    /// Workload pods, each with its app.
    pub evictions: Vec<(Text, Text)>,
    /// Machines that EC2 has warned of, and since when dovetail could have acted.
    pub warnings: Vec<(usize, Timestamp)>,
    /// When dovetail last changed anything but Events.
    pub last_change: Timestamp,
    pub cycles: usize,
    /// By app.
    pub fewest_serving: BTreeMap<Text, usize>,
    pub most_leaving: usize,
    /// When something other than dovetail last changed the cluster.
    last_upset: Timestamp,
    /// By app.
    debts: BTreeMap<Text, Debt>,
}

impl Ledger {
    pub fn excuse_warnings(&mut self, until: Timestamp) {
        self.warnings.iter_mut().for_each(|(_, since)| *since = until.max(*since));
    }
}

fn is_protected(object: &Metadata) -> bool {
    object.annotation(names::DO_NOT_DISRUPT) == Some("true")
}

impl Sim {
    /// Notes a change from outside.
    pub(super) fn upset(&mut self, what: impl std::fmt::Display) {
        self.note(format_args!("! {what}"));
        self.ledger.last_upset = self.now;
    }

    pub(super) fn claim_of(&self, machine: &Machine) -> Option<&Arc<NodeClaim>> {
        self.api.objects.node_claims.values().find(|claim| Some(&claim.metadata.uid) == machine.claim.as_ref())
    }

    fn is_terminating(&self, node: &Text) -> bool {
        self.api
            .objects
            .node_claims
            .values()
            .any(|claim| claim.status.node_name == *node && claim.metadata.is_deleting())
    }

    pub(super) fn leaving(&self) -> usize {
        let nodes = self.api.objects.nodes.values();
        nodes.filter(|node| node.has_taint(names::DISRUPTED_TAINT) || node.has_taint(names::LEAVING_TAINT)).count()
    }

    pub(super) fn evicted(&self, app: &str) -> usize {
        self.ledger.evictions.iter().filter(|(of, _)| *of == app).count()
    }

    pub(super) fn note_eviction(&mut self, pod: &Pod) {
        let app = self.app_of(pod).unwrap().clone();
        if app.is_daemon() {
            return;
        }
        self.ledger.evictions.push((app.name.clone(), pod.metadata.name.clone()));
        if !self.is_terminating(&pod.spec.node_name) && is_serving(pod) {
            let has_learned = age(self.ledger.last_upset, self.now) > TIME_TO_LEARN + super::executor::DEADLINE;
            if has_learned && app.surges && !app.spreads_over_zones && app.replicas > 0 && self.serving(&app.name) == 1
            {
                self.fail(format_args!("{} is evicted before its successor is Ready", pod.metadata.key()));
            }
            let debt = Debt {
                source: pod.spec.node_name.clone(),
                at: self.now,
                serving_before: self.serving(&app.name),
                evicted: 0,
            };
            self.ledger.debts.entry(app.name).or_insert(debt).evicted += 1;
        }
    }

    pub(super) fn judge_plan(&self, plan: &Plan) {
        if let Some(doubt) = plan.warnings.iter().find(|warning| warning.starts_with("a weaker bound")) {
            self.fail(doubt);
        }
    }

    /// As it is decided on.
    pub(super) fn judge_chain(&self, chain: &Chain) {
        let has_learned = age(self.ledger.last_upset, self.now) > TIME_TO_LEARN;
        let evicted = chain.actions.iter().filter_map(|action| match action {
            Action::Evict { pod, .. } | Action::Surge { pod, .. } if chain.subject == Subject::Wave => {
                self.api.objects.pods.get(&pod.key())
            }
            _ => None,
        });
        for pod in evicted {
            let (objects, key, app) = (&self.api.objects, pod.metadata.key(), self.app_of(pod).unwrap());
            let is_paused = objects.namespaces["kube-system"].metadata.annotation(names::PAUSE).is_some();
            let is_node_protected =
                objects.nodes.get(&pod.spec.node_name).is_some_and(|node| is_protected(&node.metadata));
            if has_learned && (is_paused || is_protected(&pod.metadata) || is_node_protected) {
                self.fail(format_args!("{key} is evicted against a protection"));
            } else if has_learned && !self.has_new_place(pod) {
                self.fail(format_args!("{key} is evicted before it has a new place"));
            } else if self.ledger.debts.contains_key(&app.name) {
                self.fail(format_args!("{key} is evicted while an earlier wave is still owed successors"));
            }
        }
    }

    /// A node that gives up pods for a DaemonSet counts as having the room.
    fn has_new_place(&self, pod: &Pod) -> bool {
        let objects = &self.api.objects;
        let staying = || objects.pods.values().filter(|other| !other.metadata.is_deleting());
        let gives_room =
            |name: &Text| staying().any(|other| other.spec.node_name.is_empty() && pinned_node(other) == Some(name));
        let mut others = objects
            .nodes
            .iter()
            .filter(|(name, node)| **name != pod.spec.node_name && !node.has_taint(names::DISRUPTED_TAINT));
        others.any(|(name, node)| {
            is_ready(&node.status.conditions)
                && selects(node, &pod.spec.shared)
                && (spare_share(node, pod, staying()).is_some() || gives_room(name))
        })
    }

    /// As it takes effect.
    pub(super) fn judge_action(&mut self, action: &Action) {
        if !matches!(
            action,
            Action::Say(_)
                | Action::EnsureProfile(_)
                | Action::Validate { .. }
                | Action::SaveState
                | Action::Acknowledge(_)
        ) {
            self.ledger.last_change = self.now;
        }
        match action {
            Action::Terminate(id) => {
                let machine = self.ec2.machines.iter().find(|machine| machine.instance.id == *id).unwrap();
                if machine.is_foreign {
                    self.fail(format_args!("{id} is terminated, and is not this cluster's"));
                } else if self.claim_of(machine).is_some_and(|claim| !claim.metadata.is_deleting()) {
                    self.fail(format_args!("{id} is terminated, and its claim has not been deleted"));
                }
            }
            Action::DeletePod { pod, .. } => {
                let node = self.api.objects.pods.get(&pod.key()).and_then(|pod| pod.spec.node_name.non_empty());
                if node.is_some_and(|node| !self.is_terminating(node)) {
                    self.fail(format_args!("{pod} is deleted from a node that stays"));
                }
            }
            _ => {}
        }
    }

    pub(super) fn judge_moment(&mut self) {
        let mut claimed = BTreeSet::new();
        for machine in self.running() {
            let Some(claim) = self.claim_of(machine) else {
                self.fail(format_args!("the claim of {} was let go while it runs", machine.instance.id));
            };
            if !claimed.insert(&claim.metadata.name) {
                self.fail(format_args!("NodeClaim {} has two instances", claim.metadata.name));
            }
        }
        self.judge_warnings();
        let mut debts = std::mem::take(&mut self.ledger.debts);
        debts.retain(|app, debt| self.is_still_owed(app, debt));
        self.ledger.debts = debts;
        self.ledger.most_leaving = self.ledger.most_leaving.max(self.leaving());
        for app in self.ledger.fewest_serving.keys().cloned().collect::<Vec<_>>() {
            let serving = self.serving(&app);
            self.ledger.fewest_serving.entry(app).and_modify(|fewest| *fewest = serving.min(*fewest));
        }
    }

    /// The record of a debt is on its node, so it ends with a node that is forced to go.
    fn is_still_owed(&self, app: &Text, debt: &Debt) -> bool {
        let replicas = self.apps.iter().find(|one| one.name == *app).map_or(0, |app| app.replicas);
        let is_successor = |pod: &&Arc<Pod>| {
            is_serving(pod)
                && pod.metadata.creation_timestamp.is_some_and(|made| made.as_second() >= debt.at.as_second())
        };
        self.serving(app) < debt.serving_before.min(replicas)
            && self.pods_of(app).filter(is_successor).count() < debt.evicted
            && self.api.objects.nodes.contains_key(&debt.source)
    }

    fn judge_warnings(&mut self) {
        if !self.faults.unreadable.is_empty() {
            self.ledger.excuse_warnings(later(self.now, Message::VISIBILITY + Message::VISIBILITY));
        }
        let mut warnings = std::mem::take(&mut self.ledger.warnings);
        warnings.retain(|(index, _)| {
            let machine = &self.ec2.machines[*index];
            let node = self.api.objects.nodes.get(&machine.node_name());
            machine.is_running() && node.is_some_and(|node| !node.has_taint(names::DISRUPTED_TAINT))
        });
        for (index, since) in &warnings {
            let could_act = (*since).max(self.restarts_at);
            if self.has_lasted(could_act, TIME_TO_HEED_A_WARNING) {
                self.fail(format_args!("the warning of i-{index} has not been acted on"));
            }
        }
        self.ledger.warnings = warnings;
    }

    pub(super) fn waiting_pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.api.objects.pods.values().filter(|pod| !is_serving(pod))
    }

    /// What is half done or left over, if anything. A pod may wait if an Event has said why.
    pub(super) fn unrest(&self) -> Option<String> {
        let objects = &self.api.objects;
        let is_explained = |pod: &Pod| self.events.iter().any(|event| event.object.uid == pod.metadata.uid);
        let unexplained = || self.waiting_pods().find(|pod| !pod.spec.node_name.is_empty() || !is_explained(pod));
        let ownerless = || objects.pods.values().find(|pod| pod.metadata.owner().is_none());
        let is_short = |app: &&super::App| {
            self.pods_of(&app.name).count() < app.replicas && !self.faults.quotas.contains(&app.namespace)
        };
        let own_taints = [names::HOLD_TAINT, names::STEER_TAINT, names::DISRUPTED_TAINT, names::UNREGISTERED_TAINT];
        let marked_node = || {
            objects.nodes.values().find(|node| {
                node.spec.unschedulable.0
                    || node.metadata.is_deleting()
                    || own_taints.iter().any(|key| node.has_taint(key))
            })
        };
        let unsettled_claim = || {
            objects.node_claims.values().find(|claim| {
                let has_instance = self.running().any(|machine| machine.provider_id() == claim.status.provider_id);
                let is_in_use = claim.is("Initialized")
                    || objects.pods.values().any(|pod| pod.spec.node_name == claim.status.node_name && is_serving(pod));
                !has_instance || !is_in_use || claim.metadata.is_deleting() || stored::REMOVAL.is_on(&claim.metadata)
            })
        };
        (unexplained().map(|pod| format!("pod {} does not run, and nothing says why", pod.metadata.key())))
            .or_else(|| ownerless().map(|pod| format!("pod {} has no owner", pod.metadata.key())))
            .or_else(|| self.apps.iter().find(is_short).map(|app| format!("{} lacks pods", app.name)))
            .or_else(|| marked_node().map(|node| format!("{} is still tainted or cordoned", node.metadata.name)))
            .or_else(|| unsettled_claim().map(|claim| format!("NodeClaim {} is not at rest", claim.metadata.name)))
            .or_else(|| {
                (objects.nodes.len() != self.running().count()).then(|| "Nodes and instances do not pair off".into())
            })
    }
}
