//! Carries out a plan's removals and evictions: mark, wait for the replacements, evict in waves, delete.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::events::Tone;
use super::{Actor, Hands, is_managed, since, stamp};
use crate::api::{self, CPU, MEMORY, NodeClaim, Taint, Text, names};
use crate::cluster::kube::{NODE, NODE_CLAIM};
use crate::cluster::later;
use crate::plan::{Eviction, Plan, Removal};
use crate::render::price;
use crate::snapshot::{Node, Phase, Pod, Reason, Role, Snapshot, age};

/// On a NodeClaim: when its removal began.
pub const REMOVAL_SINCE: &str = "dovetail/removal-since";
const EXCLUDE_FROM_LOAD_BALANCERS: &str = "node.kubernetes.io/exclude-from-external-load-balancers";
/// How long a step may take beyond the time that nodes have to join.
const DRAIN_TIMEOUT: Duration = Duration::from_mins(45);
const SPARED_FOR: Duration = Duration::from_mins(30);
/// Lets the successors of one wave appear before the next is judged.
const BETWEEN_WAVES: Duration = Duration::from_millis(1500);
const LARGEST_WAVE: usize = 100;
/// With more destinations, steering costs too many writes, and a stray successor matters less.
const MOST_STEERED: usize = 20;
/// As on a general-purpose type.
const BYTES_PER_MILLICORE: i64 = 4 << 20;

pub fn is_tainted(node: &api::Node) -> bool {
    node.spec.taints.iter().any(|taint| taint.key == names::DISRUPTED_TAINT)
}

/// The taint goes first: a mark without it is only begun again, but a taint without a mark would stay for ever.
pub async fn call_off(
    hands: &Hands,
    claim: &NodeClaim,
    node: Option<&api::Node>,
    spared_until: Option<Timestamp>,
) -> anyhow::Result<()> {
    if let Some(node) = node.filter(|node| is_tainted(node)) {
        let taints: Vec<&Taint> = node.spec.taints.iter().filter(|taint| taint.key != names::DISRUPTED_TAINT).collect();
        hands.patch_exactly(NODE, &node.metadata, json!({"spec": {"taints": taints}})).await?;
    }
    let marks = [(names::REMOVAL, None), (REMOVAL_SINCE, None), (names::SPARED_UNTIL, spared_until.map(stamp))];
    hands.annotate(NODE_CLAIM, &claim.metadata, &marks).await.map(drop)
}

/// Whether each evicted pod's new place is running, with its DaemonSets on it.
pub fn readiness<'p>(snapshot: &Snapshot, plan: &'p Plan) -> BTreeMap<&'p Text, bool> {
    let is_open = |node: &Node| !node.booting && node.ready && node.annotation(names::CORDONED_SINCE).is_none();
    let evicted: BTreeSet<&Text> = plan.evictions.iter().map(|eviction| &eviction.pod).collect();
    let homes = plan.placements().filter(|(pod, _)| evicted.contains(pod));
    homes.map(|(pod, home)| (pod, snapshot.node_id(home).is_some_and(|node| is_open(&snapshot.nodes[node])))).collect()
}

impl Actor<'_> {
    /// Marks the nodes that are to go, before anything is launched for them, and rolls back those that no longer are.
    pub(super) async fn begin_steps(&self, snapshot: &Snapshot, plan: &Plan) {
        let removals: BTreeMap<&Text, &Removal> =
            plan.removals.iter().map(|removal| (&removal.node, removal)).collect();
        let managed = snapshot
            .nodes
            .iter()
            .filter(|node| is_managed(node))
            .filter_map(|node| Some((node, node.claim.as_deref()?)));
        let jobs = managed.map(|(node, claim)| self.mark(snapshot, node, claim, removals.get(&node.name).copied()));
        self.hands.each("begin or roll back a removal", jobs).await;
    }

    async fn mark(
        &self,
        snapshot: &Snapshot,
        node: &Node,
        claim: &NodeClaim,
        removal: Option<&Removal>,
    ) -> anyhow::Result<()> {
        let begun = claim.metadata.annotation(names::REMOVAL).and_then(Reason::parse);
        let timeout = self.setting.args.timing.registration_timeout.saturating_add(DRAIN_TIMEOUT);
        let is_overdue =
            since(claim.metadata.annotation(REMOVAL_SINCE), snapshot.now).is_some_and(|taken| taken > timeout);
        let Some(removal) = removal.filter(|removal| removal.reason.is_forced() || !is_overdue) else {
            // Karpenter may have stopped in the middle of a step of its own.
            if node.deleting || (begun.is_none() && !node.object.as_deref().is_some_and(is_tainted)) {
                return Ok(());
            }
            let spared_until = (begun.is_some() && !snapshot.paused).then(|| later(snapshot.now, SPARED_FOR));
            let why = if is_overdue {
                "it took too long"
            } else if snapshot.paused {
                "disruption is paused"
            } else {
                "its pods cannot all be moved now"
            };
            self.event(
                NODE_CLAIM,
                &claim.metadata,
                Tone::Warning,
                "RemovalRolledBack",
                &format!("The node stays, since {why}"),
            )
            .await;
            return call_off(&self.hands, claim, node.object.as_deref(), spared_until).await;
        };
        if begun != Some(removal.reason) && !node.deleting {
            let marks =
                [(names::REMOVAL, Some(removal.reason.to_string())), (REMOVAL_SINCE, Some(stamp(snapshot.now)))];
            self.hands.annotate(NODE_CLAIM, &claim.metadata, &marks).await?;
            self.hands.metrics.count_removal(removal.reason);
            let cost =
                removal.hourly_price.map(|cost| format!("; it costs {} an hour", price(cost))).unwrap_or_default();
            self.event(
                NODE_CLAIM,
                &claim.metadata,
                Tone::Normal,
                "Removing",
                &format!("Removing the node as {}{cost}", removal.reason),
            )
            .await;
        }
        let is_final = node.deleting || removal.reason.is_forced();
        if let Some(object) = node.object.as_deref().filter(|object| {
            !is_tainted(object) || (is_final && object.metadata.label(EXCLUDE_FROM_LOAD_BALANCERS).is_none())
        }) {
            let mut taints = object.spec.taints.clone();
            taints.extend((!is_tainted(object)).then(|| Taint::new(names::DISRUPTED_TAINT, "NoSchedule")));
            let mut patch = json!({"spec": {"taints": taints}});
            if is_final {
                patch["metadata"]["labels"][EXCLUDE_FROM_LOAD_BALANCERS] = "karpenter".into();
            }
            self.hands.patch_exactly(NODE, &object.metadata, patch).await?;
        }
        if removal.reason.is_forced() && !claim.metadata.is_deleting() {
            self.hands.delete(NODE_CLAIM, &claim.metadata, None).await?;
        }
        Ok(())
    }

    /// Works from a snapshot that was taken after the taints were set, so pods that arrived meanwhile are in the plan.
    pub(super) async fn advance_steps(&self, snapshot: &Snapshot, plan: &Plan) {
        let is_marked = |node: &Node| {
            !node.deleting
                && node.leaving.is_some_and(|why| !why.is_forced())
                && node.object.as_deref().is_none_or(is_tainted)
        };
        let removed: BTreeSet<&Text> = plan.removals.iter().map(|removal| &removal.node).collect();
        let emptied = snapshot.nodes.iter().filter(|node| is_marked(node) && removed.contains(&node.name));
        let emptied = emptied
            .filter(|node| !node.pods.iter().any(|pod| snapshot.pods[*pod].is_movable()) && !snapshot.launches_failing);
        self.hands
            .each(
                "delete a NodeClaim",
                emptied
                    .filter_map(|node| node.claim.as_ref())
                    .map(|claim| self.hands.delete(NODE_CLAIM, &claim.metadata, None)),
            )
            .await;

        let ready = readiness(snapshot, plan);
        let voluntary = plan.evictions.iter().filter(|eviction| !eviction.reason.is_forced());
        let is_all_ready = voluntary.clone().all(|eviction| ready.get(&eviction.pod) == Some(&true));
        let source = |eviction: &Eviction| snapshot.node_id(&eviction.node).map(|node| &snapshot.nodes[node]);
        let due =
            voluntary.filter(|eviction| !removed.contains(&eviction.node) || source(eviction).is_some_and(is_marked));
        let mut pods: Vec<&Pod> =
            due.filter_map(|eviction| Some(&snapshot.pods[snapshot.pod_id(&eviction.pod)?])).collect();
        if pods.is_empty()
            || !is_all_ready
            || snapshot.launches_failing
            || has_successors_waiting(snapshot, plan, &pods)
            || !self.is_due("wave", BETWEEN_WAVES)
        {
            return;
        }
        // Successors land wherever there is room, so the large go first, while there is the most.
        let size = |pod: &Pod| {
            let requests = &snapshot.templates[pod.template].requests;
            requests.get(CPU) + requests.get(MEMORY) / BYTES_PER_MILLICORE
        };
        pods.sort_by_key(|pod| std::cmp::Reverse(size(pod)));
        let mut wave = pods.len().div_ceil(3).min(LARGEST_WAVE);
        if self.hands.note("steer a wave", self.narrow(snapshot, plan, &mut pods).await).is_none() {
            return;
        }
        let mut cordoned = BTreeSet::new();
        for pod in pods {
            let Some(node) = pod.node.map(|node| &snapshot.nodes[node]).filter(|_| wave > 0) else { break };
            let evicted = async {
                if !removed.contains(&node.name) && cordoned.insert(&node.name) {
                    self.cordon(node).await.inspect_err(|_| _ = cordoned.remove(&node.name))?;
                }
                self.evict(
                    pod,
                    if removed.contains(&node.name) {
                        "its node is being replaced"
                    } else {
                        "a DaemonSet pod needs the room"
                    },
                )
                .await
            };
            wave -= usize::from(self.hands.note("evict a pod", evicted.await) == Some(true));
        }
    }

    /// Keeps the pods that are bound for one node, and cordons the step's other destinations. Otherwise kube-scheduler
    /// gives successors the emptiest node, the rest no longer fit, and the step buys back what it saved.
    async fn narrow(&self, snapshot: &Snapshot, plan: &Plan, pods: &mut Vec<&Pod>) -> anyhow::Result<()> {
        let moving: BTreeSet<Text> = pods.iter().map(|pod| pod.key.clone()).collect();
        let homes: BTreeMap<&Text, &Text> = plan.placements().filter(|(pod, _)| moving.contains(*pod)).collect();
        let destinations: BTreeSet<&Text> = homes.values().copied().collect();
        if !(2..=MOST_STEERED).contains(&destinations.len()) {
            return Ok(());
        }
        pods.retain(|pod| snapshot.pod_id(&pod.key).is_some_and(|id| snapshot.eviction_objection(id).is_none()));
        let Some(open) = pods.first().and_then(|pod| homes.get(&pod.key).copied()) else { return Ok(()) };
        pods.retain(|pod| homes.get(&pod.key) == Some(&open));
        let others = destinations.into_iter().filter(|name| *name != open).filter_map(|name| snapshot.node_id(name));
        // A cordon would stay for as long as a DaemonSet pod is absent.
        for node in others.map(|id| &snapshot.nodes[id]).filter(|node| snapshot.absent_daemons(node).next().is_none()) {
            self.cordon(node).await?;
        }
        Ok(())
    }

    /// DaemonSet pods tolerate a cordon and the evicted pods' successors do not, so the freed room goes where it should.
    async fn cordon(&self, node: &Node) -> anyhow::Result<()> {
        let Some(object) = node.object.as_deref().filter(|object| !object.spec.unschedulable.0) else { return Ok(()) };
        let patch = json!({"metadata": {"annotations": {names::CORDONED_SINCE: stamp(Timestamp::now())}}, "spec": {"unschedulable": true}});
        self.hands.patch_exactly(NODE, &object.metadata, patch).await.map(drop)
    }
}

/// Whether a pod that may stand for an evicted one has no node yet. Pods that were left out before the step do not count.
fn has_successors_waiting(snapshot: &Snapshot, plan: &Plan, evicting: &[&Pod]) -> bool {
    let begun = evicting
        .iter()
        .filter_map(|pod| since(snapshot.nodes[pod.node?].annotation(REMOVAL_SINCE), snapshot.now))
        .max();
    let recent = begun.unwrap_or(Duration::from_mins(5));
    let left_out: BTreeSet<&Text> = plan.unschedulable.iter().map(|entry| &entry.pod).collect();
    let unbound = snapshot.pods.iter().filter(|pod| {
        pod.role == Role::Workload && pod.has_controller && matches!(pod.phase, Phase::Pending | Phase::Waiting)
    });
    unbound.filter_map(|pod| Some((pod, pod.object.as_ref()?))).any(|(pod, object)| {
        let is_new = object
            .metadata
            .creation_timestamp
            .is_some_and(|created| age(created, snapshot.now) <= recent.saturating_add(Duration::from_secs(1)));
        let is_kin = evicting.iter().any(|other| other.template == pod.template);
        is_new
            && object.spec.shared.scheduling_gates.is_empty()
            && !object.metadata.is_deleting()
            && (is_kin || !left_out.contains(&pod.key))
    })
}
