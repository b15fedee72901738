//! `--survive`, and the zones that EC2 may choose for a node.

use std::collections::BTreeMap;

use super::Audit;
use super::hosts::{EndState, Host};
use crate::api::{Text, names};
use crate::snapshot::{FailureDomain, Node, PodId, WorkloadId};

impl Audit<'_> {
    /// Only what the plan places is held to it.
    pub fn survival(&mut self, state: &EndState<'_>) {
        let (snapshot, Some(domain)) = (self.snapshot, self.options.survive) else { return };
        let given_up = self.plan.resilience.iter().flat_map(|resilience| &resilience.given_up).collect::<Vec<_>>();
        let key = |host: &'_ Host<'_>, pod: PodId| Some((snapshot.peers_of(pod)?, host.label(domain.key())?.clone()));
        let mut counts: BTreeMap<(WorkloadId, Text), u32> = BTreeMap::new();
        for host in &state.hosts {
            host.staying
                .iter()
                .chain(&host.added)
                .filter_map(|pod| key(host, *pod))
                .for_each(|key| *counts.entry(key).or_default() += 1);
        }
        for (host, &pod) in state.hosts.iter().flat_map(|host| host.added.iter().map(move |pod| (host, pod))) {
            let Some(key) = key(host, pod).filter(|_| snapshot.pods[pod].nominated.is_none()) else { continue };
            let workload = &snapshot.workloads[key.0];
            if counts[&key] > workload.half() && !given_up.contains(&&workload.key) && !snapshot.is_tied(pod, domain) {
                self.misplaced(pod, host, format!("over half of {} would be lost with that {domain}", workload.key));
            }
        }
    }

    pub fn is_concentrated(&self, node: &Node) -> bool {
        let mut domains = [FailureDomain::Node, FailureDomain::Zone]
            .into_iter()
            .filter(|domain| Some(*domain) <= self.options.survive);
        domains.any(|domain| {
            self.snapshot.surplus_on(node, domain, &self.snapshot.replicas_by_domain(&self.snapshot.nodes, domain)) > 0
        })
    }

    /// The checks between nodes take a node to lie where it is planned.
    pub fn fallback_zones(&mut self, state: &EndState<'_>) {
        for host in
            state.hosts.iter().filter(|host| host.launch.is_some_and(|launch| !launch.fallback_zones.is_empty()))
        {
            let is_spread =
                |pod: &&PodId| self.snapshot.template_of(**pod).spread.iter().any(|rule| rule.key == names::ZONE);
            if let Some(&pod) = host.added.iter().find(is_spread) {
                self.misplaced(pod, host, "it is spread by zone, and the node may be launched in another");
            }
        }
    }
}
