//! Changes to workloads, their budgets and DaemonSets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Candidate, Scenario};
use crate::answer::protections::unprotect;
use crate::answer::rest::Rested;
use crate::api::{self, CPU, MEMORY, PodSpec, Quantity, Text, names, show};
use crate::snapshot::{Node, NodeId, Pod, PodId, Role, Snapshot, controller_of};

/// A request crosses a size step narrowly if this much less would stay below it.
const TRIM: f64 = 0.1;
/// Of its node. The waste around smaller pods is filled by others.
const LARGE_SHARE: f64 = 0.2;
/// Such a trim must save this many times what the trimmed resources cost by themselves.
const OUT_OF_PROPORTION: f64 = 1.5;
/// Guesses at the share of their nodes' price that a protection, and a rule of placement, keeps from being saved.
const OF_PROTECTION: f64 = 0.4;
const OF_RULE: f64 = 0.05;
const MOST_NAMED: usize = 3;

pub fn candidates(rested: &Rested) -> Vec<Candidate<'_>> {
    let (objects, snapshot) = (&rested.objects, &rested.snapshot);
    let (mut by_workload, mut by_budget) = (BTreeMap::<String, Vec<PodId>>::new(), BTreeMap::<Text, Vec<PodId>>::new());
    for (id, pod) in snapshot.pods.iter().enumerate().filter(|(_, pod)| pod.node.is_some()) {
        let Some(object) = pod.object.as_deref() else { continue };
        for name in snapshot.pod_budgets.blocking(pod) {
            by_budget.entry(api::key(&object.metadata.namespace, name)).or_default().push(id);
        }
        if pod.role == Role::Workload {
            let (kind, key) = controller_of(objects, &object.metadata).unwrap_or((api::POD.kind, pod.key.clone()));
            by_workload.entry(format!("{kind}/{key}")).or_default().push(id);
        }
    }
    let mut found: Vec<_> = by_budget.into_iter().map(|(key, pods)| budget(snapshot, key, &pods)).collect();
    for (name, pods) in &by_workload {
        found.extend(protection(snapshot, name, pods));
        found.extend(surge(snapshot, name, pods));
        found.extend(placement_rules(snapshot, name, pods));
        found.extend(large_request(snapshot, name, pods));
    }
    found.extend(snapshot.nodes.iter().filter_map(|node| protections_together(snapshot, node)));
    found.extend(snapshot.daemon_sets.iter().map(|set| daemon_set(snapshot, &set.key, set.template)));
    found
}

fn price_of_nodes(snapshot: &Snapshot, pods: &[PodId]) -> f64 {
    let nodes: BTreeSet<NodeId> = pods.iter().filter_map(|pod| snapshot.pods[*pod].node).collect();
    nodes.into_iter().filter_map(|node| snapshot.nodes[node].price).sum()
}

fn editing<'a>(
    snapshot: &'a Snapshot,
    pods: &[PodId],
    edit: impl Fn(&mut Arc<api::Pod>) + 'a,
) -> impl Fn(&mut Scenario) + 'a {
    let keys: Vec<&Text> = pods.iter().map(|pod| &snapshot.pods[*pod].key).collect();
    move |scenario| keys.iter().for_each(|key| scenario.objects.pods.get_mut(*key).into_iter().for_each(&edit))
}

fn editing_specs<'a>(
    snapshot: &'a Snapshot,
    pods: &[PodId],
    edit: impl Fn(&mut PodSpec) + 'a,
) -> impl Fn(&mut Scenario) + 'a {
    editing(snapshot, pods, move |pod| edit(Arc::make_mut(&mut Arc::make_mut(pod).spec.shared)))
}

fn budget<'a>(snapshot: &Snapshot, key: Text, pods: &[PodId]) -> Candidate<'a> {
    Candidate::new(
        format!("{}/{key}", api::POD_BUDGET.kind),
        format!(
            "Let it allow one disruption. Now it keeps pods such as {} from being moved.",
            snapshot.pods[pods[0]].key
        ),
        "One of its pods at a time is down while it moves. With a single replica, that is an outage.",
        OF_PROTECTION * price_of_nodes(snapshot, pods),
        move |scenario| scenario.objects.remove(api::POD_BUDGET.kind, &key),
    )
}

/// Where it would be refused, the plan saves nothing and so it is not advised.
fn surge<'a>(snapshot: &'a Snapshot, name: &str, pods: &[PodId]) -> Option<Candidate<'a>> {
    let is_pinned = |pod: &Pod| pod.surge.is_none() && snapshot.pod_budgets.exhausted(pod).is_some();
    let could_help = name.starts_with(api::DEPLOYMENT.kind) && pods.iter().any(|pod| is_pinned(&snapshot.pods[*pod]));
    could_help.then(|| {
        Candidate::new(
            name.into(),
            format!(
                r#"Annotate it {}: "true". Its pods can then move, since each successor is Ready first."#,
                names::SURGE
            ),
            "While a pod moves, one more replica runs than the Deployment asks for.",
            OF_PROTECTION * price_of_nodes(snapshot, pods),
            editing(snapshot, pods, |pod| {
                Arc::make_mut(pod).metadata.annotations.insert(names::SURGE.into(), "true".into());
            }),
        )
    })
}

fn protection<'a>(snapshot: &'a Snapshot, name: &str, pods: &[PodId]) -> Option<Candidate<'a>> {
    let annotation = pods.iter().find_map(|pod| snapshot.pods[*pod].protection)?;
    Some(Candidate::new(
        name.into(),
        format!("Take the annotation {annotation} off its pods."),
        "Its pods may be restarted on other nodes, and lose work that they have not saved.",
        OF_PROTECTION * price_of_nodes(snapshot, pods),
        editing(snapshot, pods, |pod| unprotect(pod, |pod| &pod.metadata, |pod| &mut pod.metadata)),
    ))
}

/// Where several hold one node, none saves anything by itself.
fn protections_together<'a>(snapshot: &'a Snapshot, node: &Node) -> Option<Candidate<'a>> {
    let pods = || node.pods.iter().map(|id| (*id, &snapshot.pods[*id]));
    let budgets: BTreeSet<Text> = pods()
        .filter_map(|(_, pod)| Some((&pod.object.as_ref()?.metadata.namespace, snapshot.pod_budgets.blocking(pod))))
        .flat_map(|(namespace, names)| names.into_iter().map(|name| api::key(namespace, name)))
        .collect();
    let annotated: Vec<PodId> = pods().filter(|(_, pod)| pod.protection.is_some()).map(|(id, _)| id).collect();
    let templates: BTreeSet<usize> = annotated.iter().map(|pod| snapshot.pods[*pod].template).collect();
    if budgets.len() + templates.len() < 2 {
        return None;
    }
    let of_budgets = budgets.iter().map(|key| format!("{} {key}", api::POD_BUDGET.kind));
    let of_pods = annotated.iter().map(|pod| format!("the annotation on pod {}", snapshot.pods[*pod].key));
    let named: Vec<String> = of_budgets.chain(of_pods).take(MOST_NAMED).collect();
    let lift = editing(snapshot, &annotated, |pod| unprotect(pod, |pod| &pod.metadata, |pod| &mut pod.metadata));
    Some(Candidate::new(
        format!("{}/{}", api::NODE.kind, node.name),
        format!("Lift all that holds it at once, such as {}.", named.join(" and ")),
        "Each of those pods is down while it moves.",
        OF_PROTECTION * node.price?,
        move |scenario| {
            budgets.iter().for_each(|key| scenario.objects.remove(api::POD_BUDGET.kind, key));
            lift(scenario);
        },
    ))
}

fn placement_rules<'a>(snapshot: &'a Snapshot, name: &str, pods: &[PodId]) -> Vec<Candidate<'a>> {
    let Some(spec) = snapshot.pods[pods[0]].object.as_ref().map(|pod| &pod.spec.shared) else { return Vec::new() };
    let risk = "More of its replicas can go down with one node or zone.";
    let rule = |message: &str, weight: f64, edit: fn(&mut PodSpec)| {
        let promise = weight * price_of_nodes(snapshot, pods);
        Candidate::new(name.into(), message.into(), risk, promise, editing_specs(snapshot, pods, edit))
    };
    let repels = !api::is_default(&spec.affinity.pod_anti_affinity);
    let anti_affinity = repels.then(|| {
        rule("Drop its pod anti-affinity.", OF_PROTECTION, |spec| spec.affinity.pod_anti_affinity = Default::default())
    });
    let spreads = !spec.topology_spread_constraints.is_empty();
    let spread = spreads.then(|| {
        rule("Drop its topology spread constraints.", OF_RULE, |spec| spec.topology_spread_constraints.clear())
    });
    anti_affinity.into_iter().chain(spread).collect()
}

fn large_request<'a>(snapshot: &'a Snapshot, name: &str, pods: &[PodId]) -> Vec<Candidate<'a>> {
    let share_of = |pod: PodId, resource: &str| {
        let room = snapshot.pods[pod].node.map_or(0, |node| snapshot.nodes[node].allocatable.get(resource));
        snapshot.template_of(pod).requests.get(resource) as f64 / room.max(1) as f64
    };
    let large =
        [CPU, MEMORY].into_iter().filter(|resource| pods.iter().any(|pod| share_of(*pod, resource) >= LARGE_SHARE));
    let trimmed = |amount: i64| (amount as f64 * (1.0 - TRIM)) as i64;
    large
        .map(|resource| {
            let asked = snapshot.template_of(pods[0]).requests.get(resource);
            let paid: f64 = pods.iter().map(|pod| share_of(*pod, resource) * price_of_nodes(snapshot, &[*pod])).sum();
            let trim = editing_specs(snapshot, pods, move |spec| {
                let containers = spec.containers.iter_mut().chain(&mut spec.init_containers);
                for stated in containers.map(|one| &mut one.resources).chain([&mut spec.resources]) {
                    let amount = stated
                        .requests
                        .get(resource)
                        .or(stated.limits.get(resource))
                        .map(|amount| amount.amount(resource));
                    stated
                        .requests
                        .extend(amount.map(|amount| (resource.into(), Quantity::of(resource, trimmed(amount)))));
                }
            });
            let [now, less] = [asked, trimmed(asked)].map(|amount| show(resource, amount));
            let message =
                format!("Ask for {less} of {resource}, not {now}: the request is just too large for a cheaper fit.");
            let risk = "Its pods may be throttled, or evicted for memory, if they use all that they ask for now.";
            Candidate {
                threshold: OUT_OF_PROPORTION * TRIM * paid,
                ..Candidate::new(name.into(), message, risk, OF_PROTECTION * paid, trim)
            }
        })
        .collect()
}

fn daemon_set<'a>(snapshot: &'a Snapshot, key: &'a Text, template: usize) -> Candidate<'a> {
    let template = &snapshot.templates[template];
    let hosts = snapshot.nodes.iter().filter(|node| template.accepts(&node.labels, &node.taints));
    let share = |node: &Node| {
        [CPU, MEMORY]
            .map(|name| template.requests.get(name) as f64 / node.allocatable.get(name).max(1) as f64)
            .into_iter()
            .fold(0.0, f64::max)
    };
    let [cpu, memory] = [CPU, MEMORY].map(|name| show(name, template.requests.get(name)));
    Candidate::new(
        format!("{}/{key}", api::DAEMON_SET.kind),
        format!(
            "This is what its {cpu} of cpu and {memory} of memory on each node cost. Ask for less, or run it on fewer nodes."
        ),
        "With smaller requests it can be starved on a busy node, and nodes without it lose what it does.",
        hosts.map(|node| share(node) * node.price.unwrap_or(0.0)).sum(),
        move |scenario| {
            scenario.objects.remove(api::DAEMON_SET.kind, key);
            let own = snapshot.pods.iter().filter(|pod| matches!(&pod.role, Role::Daemon(set) if set == key));
            own.for_each(|pod| scenario.objects.remove(api::POD.kind, &pod.key));
        },
    )
}
