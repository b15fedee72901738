//! Whether a step that has begun goes on, or is called off.

use std::collections::BTreeSet;

use super::{Options, Planner, Round};
use crate::problem::COST_TOLERANCE;
use crate::snapshot::{Node, NodeId, PodId, Reason, Snapshot, age, stored};
use crate::solve::{Clock, Earlier};

/// Why the node's voluntary removal must stop whatever a solve finds, if so.
pub fn hindrance(snapshot: &Snapshot, options: &Options, node: &Node, why: Reason) -> Option<String> {
    let begun = node.claim.as_ref().and_then(|claim| stored::REMOVAL_SINCE.or_long_ago(&claim.metadata));
    let is_overdue =
        begun.is_some_and(|begun| age(begun, snapshot.now) > options.step_timeout) && !snapshot.is_empty(node);
    let mut replacements = node.pods.iter().filter_map(|pod| snapshot.pods[*pod].nominated);
    let has_outdated_replacement = replacements.any(|other| snapshot.nodes[other].is_outdated());
    let lapses = [
        (why.saves_money() && !options.consolidate, "consolidation is off"),
        (why == Reason::Concentrated && options.survive.is_none(), "--survive is off"),
        (why == Reason::Empty && !snapshot.is_empty(node), "a pod has arrived on it"),
        (
            why == Reason::Drifted && node.disruption_reason.is_none() && !snapshot.is_empty(node),
            "it has ceased to drift",
        ),
        (why.saves_money() && has_outdated_replacement, "its replacement has drifted already"),
        (is_overdue, "the step took too long"),
    ];
    // The cause may lie with the successor's new node, so it stops the whole step.
    let stuck = || {
        snapshot
            .nodes
            .iter()
            .filter(|other| other.is_in_step() && other.pool == node.pool)
            .find_map(|other| snapshot.stall_on(other))
    };
    // A PodDisruptionBudget is not among these: the step's own evictions use it up for a while.
    let anchored = |id: &PodId| {
        let pod = &snapshot.pods[*id];
        let why = (pod.is_movable() || pod.is_protected()).then(|| snapshot.lasting_objection(*id))??;
        Some(format!("pod {} {why}", pod.key))
    };
    snapshot
        .objection(node)
        .or_else(stuck)
        .or_else(|| snapshot.disruption_halt(node, why).filter(|_| !snapshot.is_empty(node)))
        .or_else(|| lapses.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why.into()))
        .or_else(|| node.pods.iter().find_map(anchored))
        .or_else(|| node.data_objection())
}

impl Planner<'_> {
    /// The first solve. Pods come and go during a step, so going on with one is weighed against stopping it.
    pub(super) fn provision_or_stop(&self, clock: &dyn Clock) -> Round {
        let snapshot = self.snapshot;
        if !snapshot.nodes.iter().any(Node::is_in_step) {
            return self.provision(BTreeSet::new(), clock);
        }
        let going = self.go_on(&Earlier { clock, reserve: clock.remaining() / 3 });
        let in_step =
            || going.request.gone.iter().filter(|(node, why)| snapshot.nodes[**node].is_in_step() && !why.is_forced());
        let could_take = |node: NodeId, pod: &PodId| {
            snapshot.template_of(*pod).accepts(&snapshot.nodes[node].labels, &snapshot.nodes[node].taints)
        };

        if in_step().any(|(node, _)| going.outcome.left.iter().any(|pod| could_take(*node, pod))) {
            let stopped = self.provision(in_step().map(|(node, _)| *node).collect(), clock);
            let helped = going.outcome.left.iter().find(|pod| !stopped.outcome.left.contains(pod));
            if let Some(pod) = helped.filter(|_| stopped.outcome.left.len() < going.outcome.left.len()) {
                let why = format!("pod {} has no place otherwise", snapshot.pods[*pod].key);
                return Round { called_off: Some(why), ..stopped };
            }
        }
        let saving: BTreeSet<NodeId> = in_step().filter(|(_, why)| why.saves_money()).map(|(node, _)| *node).collect();
        if !saving.is_empty() && !going.outcome.bought.is_empty() {
            let stopped = self.provision(saving, clock);
            // A step that has begun is finished for any saving at all, so its moves are not held against it again.
            let net = |round: &Round| {
                round.outcome.net
                    - if self.options.minds_bill() { round.outcome.moves(snapshot, self.options) } else { 0.0 }
            };
            if stopped.outcome.left.len() <= going.outcome.left.len()
                && net(&stopped) - self.needless_replacements(&stopped) <= net(&going) + COST_TOLERANCE
            {
                return Round { called_off: Some("the step no longer saves money".into()), ..stopped };
            }
        }
        going
    }

    /// Pods keep the places that the step gave them, unless strays have made that dearer than placing them afresh.
    fn go_on(&self, clock: &dyn Clock) -> Round {
        let nominated = self.provision(BTreeSet::new(), &Earlier { clock, reserve: clock.remaining() / 3 });
        let has_moves = nominated.request.nominated.iter().any(|(pod, _)| self.snapshot.pods[*pod].is_movable());
        if !has_moves || nominated.outcome.bought.is_empty() {
            return nominated;
        }
        let afresh = Planner { keeps_nominations: false, ..self.clone() }.provision(BTreeSet::new(), clock);
        let is_better = afresh.outcome.removed == nominated.outcome.removed
            && afresh.outcome.left.len() <= nominated.outcome.left.len()
            && afresh.outcome.net < nominated.outcome.net - COST_TOLERANCE;
        if is_better { afresh } else { nominated }
    }

    /// What the nodes cost that were bought for running pods, and that this round leaves empty.
    fn needless_replacements(&self, round: &Round) -> f64 {
        let snapshot = self.snapshot;
        let bought: BTreeSet<NodeId> =
            snapshot.pods.iter().filter(|pod| pod.is_movable()).filter_map(|pod| pod.nominated).collect();
        let needless = bought.into_iter().filter(|node| !round.outcome.added.contains_key(node));
        let empty = needless.map(|node| &snapshot.nodes[node]).filter(|node| snapshot.is_empty(node));
        empty.map(|node| round.request.pricing.of_node(snapshot, node, &node.pods)).sum()
    }
}
