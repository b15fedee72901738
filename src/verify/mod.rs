//! Checks a plan against the snapshot and the catalog, before it is printed or acted on.
//!
//! It works on pods and nodes by name and shares nothing with the formulation or the solver, so a fault in those
//! cannot hide itself.

mod bill;
mod disruption;
mod hosts;
mod left_out;
mod order;
mod resilience;
mod surge;
mod topology;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::api::{Resources, Text, names, show};
use crate::format::{Options, Plan, Status};
use crate::snapshot::{Phase, PodId, Role, Snapshot, Template, VolumeNeeds, admit, repelling};
use hosts::{EndState, Host, Machine};

/// Dollars an hour.
const TOLERANCE: f64 = 1e-6;
/// A plan that is within this share of its bound may be called optimal.
const OPTIMAL_GAP: f64 = 1e-4;

#[derive(Clone, Debug)]
pub struct Finding {
    pub subject: Subject,
    pub message: String,
}

/// What is at fault, which decides what the planner falls back on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Plan,
    Pod(PodId),
    Bound,
    /// A pod is left out that fits on the plan as it stands.
    LeftOut,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

struct Audit<'a> {
    snapshot: &'a Snapshot,
    options: &'a Options,
    plan: &'a Plan,
    findings: Vec<Finding>,
}

/// Nothing, if the plan is sound.
pub fn check(snapshot: &Snapshot, options: &Options, plan: &Plan) -> Vec<Finding> {
    let mut audit = Audit { snapshot, options, plan, findings: Vec::new() };
    let state = EndState::new(&mut audit);
    audit.accounting(&state);
    for host in state.hosts.iter().filter(|host| host.is_new() || !host.added.is_empty()) {
        std::iter::once(&host.machine).chain(&host.fallbacks).for_each(|machine| audit.fit(host, machine));
    }
    audit.shared_volumes(&state);
    audit.limits(&state);
    audit.costs(&state);
    plan.bill.iter().for_each(|bill| audit.bill(&state, bill));
    audit.disruption(&state);
    audit.surge(&state);
    audit.balanced(&state);
    audit.survival(&state);
    audit.fallback_zones(&state);
    let mut census = topology::Census::new(snapshot, &state.hosts);
    audit.topology(&state, &mut census);
    audit.left_out(&state, &mut census);
    audit.findings
}

fn is_proven(cost: f64, bound: f64) -> bool {
    bound.is_finite() && cost - bound <= OPTIMAL_GAP * cost.abs().max(bound.abs()) + TOLERANCE
}

impl Audit<'_> {
    fn fault(&mut self, message: String) {
        self.findings.push(Finding { subject: Subject::Plan, message });
    }

    fn misplaced(&mut self, pod: PodId, host: &Host<'_>, problem: impl fmt::Display) {
        self.findings.push(Finding {
            subject: Subject::Pod(pod),
            message: format!("{} on {}: {problem}", self.snapshot.pods[pod].key, host.name),
        });
    }

    fn accounting(&mut self, state: &EndState<'_>) {
        let snapshot = self.snapshot;
        let mut mentions = vec![0; snapshot.pods.len()];
        state.hosts.iter().flat_map(|host| &host.added).for_each(|pod| mentions[*pod] += 1);
        for entry in &self.plan.unschedulable {
            match snapshot.pod_id(&entry.pod).filter(|_| !entry.reason.is_empty() && !entry.message.is_empty()) {
                Some(pod) => mentions[pod] += 1,
                None => self.fault(format!("{} is left out, but is unknown or has no reason", entry.pod)),
            }
        }
        for (id, (pod, mentions)) in snapshot.pods.iter().zip(mentions).enumerate() {
            let goes_with_node =
                pod.role != Role::Workload && pod.node.is_some_and(|node| state.removed.contains_key(&node));
            let due = usize::from(state.evicted.contains(&id) || (pod.phase == Phase::Pending && !goes_with_node));
            if mentions != due {
                self.fault(format!("{} stands {mentions} times in the plan, not {due}", pod.key));
            }
        }
    }

    fn fit(&mut self, host: &Host<'_>, machine: &Machine<'_>) {
        let snapshot = self.snapshot;
        let mut used = Resources::default();
        let present =
            host.staying.iter().map(|pod| snapshot.pods[*pod].template).chain(machine.daemons.iter().copied());
        let present: Vec<&Template> = present.map(|template| &snapshot.templates[template]).collect();
        present.iter().for_each(|template| used.add(&template.requests));
        let mut ports: Vec<_> = present.iter().flat_map(|template| &template.ports).collect();
        if host.is_new() && !used.fits_in(&machine.allocatable) {
            self.fault(format!("{}: its DaemonSets alone do not fit", host.name));
        }
        let mut by_template: BTreeMap<usize, Vec<PodId>> = BTreeMap::new();
        host.added.iter().for_each(|pod| by_template.entry(snapshot.pods[*pod].template).or_default().push(*pod));
        for pods in by_template.values() {
            let (pod, template) = (pods[0], snapshot.template_of(pods[0]));
            if !admit(&template.clauses, &machine.labels) || template.unplaceable.is_some() {
                self.misplaced(pod, host, "its selectors reject the node");
            }
            if let Some(taint) = repelling(machine.taints, &template.tolerations) {
                self.misplaced(pod, host, format!("it does not tolerate {taint}"));
            }
            if let Some(port) =
                template.ports.iter().find(|port| pods.len() > 1 || ports.iter().any(|taken| port.clashes(taken)))
            {
                self.misplaced(pod, host, format!("{port} is taken"));
            }
            ports.extend(&template.ports);
            used.add_times(&template.requests, pods.len() as i64);
            // An old node may be short already of something that no newcomer asks for.
            if let Some((name, _)) =
                template.requests.iter().find(|(name, _)| used.get(name) > machine.allocatable.get(name))
            {
                let figures = format!(
                    "needs {} {name} and has {}",
                    show(name, used.get(name)),
                    show(name, machine.allocatable.get(name))
                );
                self.misplaced(pod, host, format!("the node {figures}"));
            }
        }
        self.volumes(host, machine);
    }

    fn volumes(&mut self, host: &Host<'_>, machine: &Machine<'_>) {
        let snapshot = self.snapshot;
        let present = host.staying.iter().flat_map(|pod| &snapshot.pods[*pod].volumes);
        let mut mounted: BTreeMap<&Text, &VolumeNeeds> =
            present.map(|volume| (&volume.claim, &*volume.needs)).collect();
        let mut reported = host.node.map(|node| snapshot.nodes[node].reported_storage.clone()).unwrap_or_default();
        for &pod in &host.added {
            for (claim, needs) in snapshot.pods[pod].volumes_when_placed() {
                if needs.problem.is_some() || !admit(&needs.clauses, &machine.labels) {
                    self.misplaced(pod, host, format!("claim {claim} cannot be used there"));
                }
                if mounted.insert(claim, needs).is_some() {
                    continue;
                }
                if needs.ebs
                    && machine
                        .ebs_slots
                        .is_some_and(|slots| mounted.values().filter(|needs| needs.ebs).count() as i64 > slots)
                {
                    self.misplaced(pod, host, "the node can attach no more EBS volumes");
                }
                if let Some((driver, limit)) =
                    needs.limited_driver.as_ref().and_then(|own| machine.attachments.get_key_value(own))
                    && mounted.values().filter(|other| other.limited_driver == needs.limited_driver).count() as i64
                        > *limit
                {
                    self.misplaced(pod, host, format!("the node can attach no more volumes of {driver}"));
                }
                let has_space = match reported.get_mut(&needs.storage_class) {
                    _ if needs.reported_use() == 0 => true,
                    Some(free) => {
                        *free -= needs.reported_use();
                        *free >= 0
                    }
                    None => {
                        mounted.values().map(|needs| i128::from(needs.local_bytes)).sum::<i128>()
                            <= machine.local_bytes.into()
                    }
                };
                if !has_space {
                    self.misplaced(pod, host, format!("the node has no local space for claim {claim}"));
                }
            }
        }
    }

    fn shared_volumes(&mut self, state: &EndState<'_>) {
        let snapshot = self.snapshot;
        let mut users: BTreeMap<&Text, Vec<&Host<'_>>> = BTreeMap::new();
        for host in &state.hosts {
            let volumes = host.staying.iter().chain(&host.added).flat_map(|pod| &snapshot.pods[*pod].volumes);
            volumes.for_each(|volume| users.entry(&volume.claim).or_default().push(host));
        }
        for (host, &pod) in state.hosts.iter().flat_map(|host| host.added.iter().map(move |pod| (host, pod))) {
            for (claim, needs) in snapshot.pods[pod].volumes_when_placed().filter(|(claim, _)| users[claim].len() > 1) {
                let differs = |key| users[claim].iter().any(|other| other.label(key) != host.label(key));
                if needs.exclusive
                    || (needs.local_bytes > 0 && differs(names::HOSTNAME))
                    || (needs.ebs && differs(names::ZONE))
                {
                    self.misplaced(pod, host, format!("claim {claim} cannot be shared with its other users"));
                }
            }
        }
    }

    /// Judged on the end state, and only for what the plan adds to.
    fn limits(&mut self, state: &EndState<'_>) {
        for (id, pool) in self.snapshot.pools.iter().enumerate() {
            let members = || {
                state.hosts.iter().filter(|host| {
                    host.pool == Some(id) && host.node.is_none_or(|node| !self.snapshot.nodes[node].deleting)
                })
            };
            for (name, limit) in pool.limits.iter() {
                let of =
                    |machine: &Machine<'_>| if *name == "nodes" { 1 } else { i128::from(machine.capacity.get(name)) };
                let most = |host: &Host<'_>| {
                    host.fallbacks.iter().map(|machine| of(machine)).fold(of(&host.machine), i128::max)
                };
                if members().any(|host| host.is_new() && most(host) > 0)
                    && members().map(most).sum::<i128>() > limit.into()
                {
                    self.findings.push(Finding {
                        subject: Subject::Plan,
                        message: format!("NodePool {} would be over its limit of {name}", pool.name),
                    });
                }
            }
        }
        for (allotment, free) in &self.snapshot.market.allotments {
            let drawing = state.hosts.iter().filter(|host| host.is_new() && allotment.covers(&host.machine.labels));
            if drawing.count() > *free as usize {
                self.fault(format!("{allotment} has only {free} instances free"));
            }
        }
    }

    fn costs(&mut self, state: &EndState<'_>) {
        let (plan, node_cost) = (self.plan, self.options.node_cost);
        let cost: f64 =
            state.hosts.iter().filter(|host| host.is_new()).map(|host| host.machine.price + node_cost).sum();
        let savings: f64 = state
            .removed
            .keys()
            .filter_map(|node| self.snapshot.nodes[*node].price)
            .map(|price| price + node_cost)
            .sum();
        if (cost - plan.hourly_cost).abs() > TOLERANCE || (savings - plan.hourly_savings).abs() > TOLERANCE {
            self.fault(format!(
                "the plan costs {cost} and saves {savings}, not {} and {}",
                plan.hourly_cost, plan.hourly_savings
            ));
        }
        let (net, bound) = (cost - savings, plan.lower_bound.unwrap_or(f64::NEG_INFINITY));
        if bound > net + TOLERANCE || (plan.status == Status::Optimal && plan.bill.is_none() && !is_proven(net, bound))
        {
            let message = format!("the bound {bound} and the status do not suit a net cost of {net}");
            self.findings.push(Finding { subject: Subject::Bound, message });
        }
        let names: BTreeSet<&Text> = state.hosts.iter().map(|host| host.name).collect();
        if names.len() < state.hosts.len() {
            self.fault("two nodes have one name".into());
        }
    }
}

#[cfg(test)]
mod tests;
