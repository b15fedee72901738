//! Which pods may be evicted and which nodes removed.

use super::hosts::{EndState, Host};
use super::{Audit, TOLERANCE};
use crate::snapshot::{Node, Phase, Reason};

impl Audit<'_> {
    pub fn disruption(&mut self, state: &EndState<'_>) {
        let snapshot = self.snapshot;
        for &id in &state.evicted {
            let pod = &snapshot.pods[id];
            let Some(home) = pod.node.filter(|_| pod.is_movable()) else {
                self.fault(format!("{} is evicted, but is no running workload pod", pod.key));
                continue;
            };
            let (node, removal) = (&snapshot.nodes[home], state.removed.get(&home));
            let is_placed = || self.plan.unschedulable.iter().all(|entry| entry.pod != pod.key);
            let problem = match removal {
                Some(why) if why.is_forced() => None,
                None if !self.lacks_room_for_daemons(node) => {
                    Some("its node stays and no DaemonSet needs the room".into())
                }
                _ if node.is_virtual() => Some("its node is a virtual one".into()),
                _ if !is_placed() => Some("it gets no new place".into()),
                _ if node.is_protected() || snapshot.paused => Some("its node must not be disturbed".into()),
                // The step's own evictions may have used up a budget for now.
                Some(_) if node.leaving.is_some() && pod.has_controller && !pod.is_protected() => None,
                _ => snapshot.eviction_objection(id).map(|objection| format!("it {objection}")),
            };
            problem
                .into_iter()
                .for_each(|problem: String| self.fault(format!("{} is evicted, but {problem}", pod.key)));
        }
        for host in &state.hosts {
            let is_closed = host.node.is_some_and(|node| !snapshot.nodes[node].takes_moved_pods());
            for &pod in host.added.iter().filter(|pod| is_closed && state.evicted.contains(pod)) {
                self.misplaced(pod, host, "the node is dead, virtual or being drained");
            }
            for &pod in
                host.added.iter().filter(|pod| state.evicted.contains(pod) && snapshot.pods[**pod].node == host.node)
            {
                self.misplaced(pod, host, "it is evicted and put back");
            }
        }
        for (&id, &why) in &state.removed {
            let node = &snapshot.nodes[id];
            let stays = node.pods.iter().any(|pod| snapshot.pods[*pod].is_movable() && !state.evicted.contains(pod));
            if let Some(problem) = self.removal_fault(node, why).or(stays.then_some("a pod of it is not evicted")) {
                self.fault(format!("{} is removed as {why}, but {problem}", node.name));
            }
        }
        let is_chosen = |id: usize| {
            snapshot.nodes[id].leaving.is_none() && state.removed.get(&id).is_some_and(|why| !why.is_forced())
        };
        for budget in &snapshot.daemon_budgets {
            let left = budget.left(|id| state.removed.contains_key(&id) && !is_chosen(id));
            if budget.nodes.iter().filter(|id| is_chosen(**id)).count() > left {
                self.fault(format!("PodDisruptionBudget {} would keep some removal from ending", budget.name));
            }
        }
        for budget in snapshot.allowed_disruptions.iter().filter(|_| !self.options.ignore_budgets) {
            let removed = state.removed.iter().map(|(node, why)| (&snapshot.nodes[*node], *why));
            if removed
                .filter(|(node, why)| node.pool == Some(budget.pool) && node.leaving.is_none() && budget.counts(*why))
                .count()
                > budget.nodes
            {
                self.findings.push(super::Finding {
                    subject: super::Subject::Plan,
                    message: format!("NodePool {} is over its disruption budget", snapshot.pools[budget.pool].name),
                });
            }
        }
    }

    /// Only of a plan that does nothing but consolidate is the saving plain to see.
    pub fn balanced(&mut self, state: &EndState<'_>) {
        let (snapshot, plan) = (self.snapshot, self.plan);
        let begun = state.removed.iter().map(|(node, why)| (&snapshot.nodes[*node], *why));
        let is_for_moves = |host: &Host<'_>| {
            host.added.iter().all(|pod| state.evicted.contains(pod)) && !(host.is_new() && host.added.is_empty())
        };
        let is_plain = begun.clone().all(|(node, why)| why.saves_money() && node.leaving.is_none())
            && plan.evictions.iter().all(|eviction| eviction.reason.saves_money())
            && state.hosts.iter().all(is_for_moves);
        let asked: f64 =
            begun.filter(|(_, why)| *why == Reason::Underutilized).map(|(node, _)| node.balanced_saving).sum();
        let saved = plan.bill.as_ref().map_or(plan.current_hourly_cost, |bill| bill.before.total) - plan.total();
        if is_plain && asked > 0.0 && saved < asked - TOLERANCE {
            self.fault(format!("the policy Balanced asks the step to save {asked}, and it saves {saved}"));
        }
    }

    fn removal_fault(&self, node: &Node, why: Reason) -> Option<&'static str> {
        let snapshot = self.snapshot;
        let Some(pool) = node.pool.map(|pool| &snapshot.pools[pool]) else {
            return (node.leaving != Some(why)).then_some("no NodePool owns it");
        };
        let pods = || node.pods.iter().map(|pod| &snapshot.pods[*pod]).filter(|pod| pod.phase == Phase::Bound);
        let policy = &pool.object.spec.disruption;
        let is_true = node.leaving == Some(why)
            || match why {
                Reason::Empty => !pods().any(|pod| pod.is_movable()),
                Reason::Underutilized => policy.consolidation_policy != "WhenEmpty",
                Reason::DaemonSetDoesNotFit => self.lacks_room_for_daemons(node),
                Reason::Concentrated => self.is_concentrated(node),
                Reason::ScaledDown => pool.replicas().is_some(),
                _ => node.disruption_reason == Some(why),
            };
        let never = policy.consolidate_after.as_ref().is_some_and(|period| period.length().is_none());
        let is_awaited = |pod: &usize| snapshot.pods[*pod].is_expected(snapshot.now);
        if !is_true {
            Some("that does not apply to it")
        } else if !why.is_forced() && (node.is_protected() || snapshot.paused || pods().any(|pod| pod.is_protected())) {
            Some("it must not be disturbed")
        } else if !why.is_forced() && node.leaving.is_none() && node.pods.iter().any(is_awaited) {
            Some("a pod is expected on it")
        } else if !why.is_forced() && node.waiting_claim.is_some() {
            Some("a claim lies on its disk")
        } else {
            (why.saves_money() && (!self.options.consolidate || (never && node.leaving.is_none())))
                .then_some("consolidation is off")
        }
    }

    fn lacks_room_for_daemons(&self, node: &Node) -> bool {
        let snapshot = self.snapshot;
        let room = snapshot.room_on(node);
        let taken: Vec<_> = node.pods.iter().flat_map(|pod| &snapshot.template_of(*pod).ports).collect();
        snapshot.absent_daemons(node).map(|template| &snapshot.templates[template]).any(|daemon| {
            daemon.requests.iter().any(|(name, _)| room.get(name) < 0)
                || daemon.ports.iter().any(|port| taken.iter().any(|other| port.clashes(other)))
        })
    }
}
