//! A pod whose successor starts first is in two places for a while.

use super::Audit;
use super::hosts::{EndState, Host, Machine};
use crate::api::names;
use crate::snapshot::{Labelled, PodId, PodTerm, Role};

impl Audit<'_> {
    pub fn surge(&mut self, state: &EndState<'_>) {
        let snapshot = self.snapshot;
        for eviction in &self.plan.evictions {
            if snapshot.pod_id(&eviction.pod).is_some_and(|pod| snapshot.pods[pod].surges() != eviction.surge) {
                self.fault(format!("the plan is wrong on whether the successor of {} starts first", eviction.pod));
            }
        }
        for host in &state.hosts {
            for &pod in &host.added {
                let mut machines = host.fallbacks.iter().chain([&host.machine]);
                if snapshot.pods[pod].surges() && machines.any(|machine| self.is_repelled(pod, machine)) {
                    self.misplaced(pod, host, "its own rules keep it away while its predecessor runs");
                }
            }
            self.room_beside_predecessors(state, host);
        }
    }

    /// By a peer as it lies now, whether or not that moves too, or by the pod's spread.
    fn is_repelled(&self, id: PodId, machine: &Machine<'_>) -> bool {
        let (snapshot, pod) = (self.snapshot, &self.snapshot.pods[id]);
        let holds_peer = |term: &PodTerm| {
            let Some(domain) = machine.labels.label(&term.key) else { return false };
            let there = snapshot.nodes.iter().filter(|node| node.labels.get(&term.key) == Some(domain));
            let mut others = there.flat_map(|node| &node.pods).map(|other| &snapshot.pods[*other]);
            others.any(|other| other.is_running() && other.template == pod.template)
        };
        let is_own =
            |term: &&PodTerm| term.key != names::HOSTNAME && snapshot.templates.matches(&term.query, pod.template);
        snapshot.templates[pod.template].anti_affinity.iter().filter(is_own).any(holds_peer)
            || pod.successor_domains().iter().any(|rule| !rule.holds(&machine.labels))
    }

    fn room_beside_predecessors(&mut self, state: &EndState<'_>, host: &Host<'_>) {
        let snapshot = self.snapshot;
        let own = host.node.into_iter().flat_map(|node| &snapshot.nodes[node].pods);
        let lingering: Vec<&PodId> =
            own.filter(|pod| snapshot.pods[**pod].surges() && state.evicted.contains(pod)).collect();
        if lingering.is_empty() {
            return;
        }
        let newcomers = host.added.iter().filter(|pod| snapshot.pods[**pod].role == Role::Workload);
        let used = snapshot.requests_of(host.staying.iter().chain(lingering).chain(newcomers.clone()).copied());
        for &pod in newcomers {
            let mut asked = snapshot.template_of(pod).requests.iter();
            if asked.any(|(name, _)| used.get(name) > host.machine.allocatable.get(name)) {
                self.misplaced(pod, host, "its room is held by a pod that waits for its successor");
            }
        }
    }
}
