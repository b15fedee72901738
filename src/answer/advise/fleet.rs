//! Changes to NodePools, nodes, node groups and commitments.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Candidate, Scenario};
use crate::answer::Study;
use crate::answer::protections::unprotect;
use crate::answer::rest::Rested;
use crate::api::{self, Expression, Operator, Text, names};
use crate::catalog::{CapacityType, Commitments, PlanType, SavingsPlan};
use crate::render::{percent, price};
use crate::snapshot::{Node, Pool, Snapshot, implicit_pool, node_groups};

const OF_SIZE: [&str; 3] =
    ["karpenter.k8s.aws/instance-cpu", "karpenter.k8s.aws/instance-size", "karpenter.k8s.aws/instance-memory"];
const OF_FAMILY: [&str; 2] = [names::INSTANCE_TYPE, names::FAMILY];
/// Of a one-year Compute Savings Plan with nothing paid upfront, on a usual type.
const USUAL_DISCOUNT: f64 = 0.27;
/// Guesses at the share of the nodes' price that a change saves.
const OF_SPOT: f64 = 0.6;
const OF_CHOICE: f64 = 0.2;

pub fn candidates<'a>(study: &Study<'_>, rested: &'a Rested) -> Vec<Candidate<'a>> {
    let snapshot = &rested.snapshot;
    let in_use = snapshot.pools.iter().enumerate().filter(|(_, pool)| !pool.is_assumed && pool.unusable.is_none());
    let in_use: Vec<(&Pool, f64)> = in_use
        .map(|(id, pool)| (pool, price_of(snapshot.nodes.iter().filter(|node| node.pool == Some(id)))))
        .filter(|(pool, cost)| *cost > 0.0 && pool.replicas().is_none())
        .collect();
    let mut found: Vec<_> = in_use.iter().flat_map(|(pool, cost)| wider(pool, *cost)).collect();
    found.extend(in_use.iter().filter_map(|(pool, cost)| consolidated(pool, *cost)));
    found.extend(merged(&in_use));
    found.extend(snapshot.nodes.iter().filter_map(protected_node));
    found.extend(pools_for_groups(snapshot));
    found.extend(savings_plan(snapshot).filter(|_| !study.options.list_price));
    found
}

fn price_of<'a>(nodes: impl IntoIterator<Item = &'a Node>) -> f64 {
    nodes.into_iter().filter_map(|node| node.price).sum()
}

fn wider(pool: &Pool, cost: f64) -> Vec<Candidate<'_>> {
    let without = |keys: &'static [&'static str], message: &str, risk, share: f64| {
        let drop_rules = move |scenario: &mut Scenario| {
            let Some(edited) = scenario.objects.node_pools.get_mut(&pool.name).map(Arc::make_mut) else { return };
            let rules = &mut edited.spec.template.spec.requirements;
            rules.retain(|rule| !keys.contains(&rule.key.as_str()));
            // Otherwise it would take burstable and old types too.
            if keys == OF_FAMILY {
                let usual = implicit_pool().spec.template.spec.requirements;
                let is_unstated = |key: &Text| pool.requirements.0.iter().all(|rule| rule.key != *key);
                rules.extend(
                    usual.into_iter().filter(|rule| rule.key != names::CAPACITY_TYPE && is_unstated(&rule.key)),
                );
            }
        };
        Candidate::new(format!("{}/{}", api::NODE_POOL.kind, pool.name), message.into(), risk, share * cost, drop_rules)
    };
    let limits = |keys: &[&str]| pool.requirements.0.iter().any(|rule| keys.contains(&rule.key.as_str()));
    let refuses = |key, value: &str| !pool.allows(key, Some(&value.into()));
    [
        refuses(names::CAPACITY_TYPE, CapacityType::Spot.as_str()).then(|| {
            let risk = "EC2 takes spot nodes back at two minutes' notice, so their pods must bear a restart.";
            without(&[names::CAPACITY_TYPE], "Allow spot.", risk, OF_SPOT)
        }),
        refuses(names::ARCH, "arm64").then(|| {
            let risk = "Every image that may land there, DaemonSets' too, must be built for arm64.";
            without(&[names::ARCH], "Allow arm64.", risk, OF_CHOICE)
        }),
        limits(&OF_SIZE).then(|| {
            without(&OF_SIZE, "Allow nodes of any size.", "The loss of a larger node takes more pods down.", OF_CHOICE)
        }),
        limits(&OF_FAMILY).then(|| {
            let risk = "Other families have other processors, disks and bandwidth.";
            without(
                &OF_FAMILY,
                "Allow any c, m or r type of generation 5 or later, in place of its list.",
                risk,
                OF_CHOICE,
            )
        }),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn consolidated(pool: &Pool, cost: f64) -> Option<Candidate<'_>> {
    let policy = &pool.object.spec.disruption;
    let never = policy.consolidate_after.as_ref().is_some_and(|wait| wait.length().is_none());
    (never || policy.consolidation_policy == names::WHEN_EMPTY).then(|| {
        Candidate::new(
            format!("{}/{}", api::NODE_POOL.kind, pool.name),
            "Let its nodes be consolidated: set consolidationPolicy to WhenEmptyOrUnderutilized, and consolidateAfter to a duration.".into(),
            "Its pods will be restarted on other nodes now and then.",
            OF_SPOT * cost,
            |scenario| {
                let edited = scenario.objects.node_pools.get_mut(&pool.name).map(Arc::make_mut);
                edited.into_iter().for_each(|pool| pool.spec.disruption = Default::default());
            },
        )
    })
}

/// As if any pod could run in any pool. Accelerators' taints stay.
fn merged<'a>(pools: &[(&'a Pool, f64)]) -> Option<Candidate<'a>> {
    let (largest, _) = pools.iter().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|_| pools.len() > 1)?;
    let keys: BTreeSet<Text> =
        pools.iter().flat_map(|(pool, _)| pool.custom_keys()).cloned().chain([names::NODE_POOL.into()]).collect();
    let taints = pools
        .iter()
        .flat_map(|(pool, _)| pool.taints())
        .filter(|taint| !taint.key.contains("gpu") && !taint.key.contains("neuron"));
    let tolerations: Vec<_> = taints
        .map(|taint| api::Toleration { key: taint.key.clone(), operator: "Exists".into(), ..Default::default() })
        .collect();
    let change = move |scenario: &mut Scenario| {
        scenario.objects.node_pools.values_mut().for_each(|pool| Arc::make_mut(pool).spec.weight = Default::default());
        let of_workloads = scenario
            .objects
            .pods
            .values_mut()
            .filter(|pod| pod.metadata.owner().is_none_or(|owner| owner.kind != api::DAEMON_SET.kind));
        for spec in of_workloads.map(|pod| Arc::make_mut(&mut Arc::make_mut(pod).spec.shared)) {
            spec.node_selector.retain(|key, _| !keys.contains(key));
            let terms =
                spec.affinity.node_affinity.required.iter_mut().flat_map(|required| &mut required.node_selector_terms);
            for rule in terms.flat_map(|term| &mut term.match_expressions).filter(|rule| keys.contains(&rule.key)) {
                *rule = Expression { operator: Operator::Exists, ..Expression::one_of(names::OS, []) };
            }
            spec.tolerations.extend(tolerations.iter().cloned());
        }
    };
    Some(Candidate::new(
        format!("{}/{}", api::NODE_POOL.kind, largest.name),
        format!("Merge the {} NodePools that are in use, so that their pods share nodes.", pools.len()),
        "Workloads that the pools keep apart would share nodes, and with them noise and any breach.",
        OF_CHOICE * pools.iter().map(|(_, cost)| cost).sum::<f64>(),
        change,
    ))
}

fn protected_node(node: &Node) -> Option<Candidate<'_>> {
    let annotation = node.protection.filter(|_| node.pool.is_some())?;
    let change = |Scenario { objects, .. }: &mut Scenario| {
        objects
            .nodes
            .get_mut(&node.name)
            .into_iter()
            .for_each(|node| unprotect(node, |node| &node.metadata, |node| &mut node.metadata));
        let claim = objects.node_claims.get_mut(node.claim_name());
        claim.into_iter().for_each(|claim| unprotect(claim, |claim| &claim.metadata, |claim| &mut claim.metadata));
    };
    let (object, message) =
        (format!("{}/{}", api::NODE.kind, node.name), format!("Take the annotation {annotation} off it."));
    Some(Candidate::new(
        object,
        message,
        "Its pods may be restarted on other nodes.",
        OF_CHOICE * price_of([node]),
        change,
    ))
}

fn pools_for_groups(snapshot: &Snapshot) -> Vec<Candidate<'_>> {
    let candidates = node_groups::of(snapshot).into_iter().map(|(group, nodes)| {
        let promise = OF_SPOT * price_of(nodes.iter().copied());
        Candidate::new(
            format!("NodeGroup/{group}"),
            "Move its pods to a NodePool with the same labels, taints and capacity type.".into(),
            "The provisioner itself needs somewhere else to run, and nodes will come and go more often.",
            promise,
            move |scenario| node_groups::give_to_a_pool(&mut scenario.objects, group, &nodes),
        )
    });
    candidates.collect()
}

/// For the on-demand nodes that run no Job, as far as no commitment covers them yet.
fn savings_plan<'a>(snapshot: &Snapshot) -> Option<Candidate<'a>> {
    let runs_a_job = |node: &Node| {
        let owners = node.pods.iter().filter_map(|pod| snapshot.pods[*pod].object.as_ref()?.metadata.owner());
        owners.into_iter().any(|owner| owner.kind == api::JOB.kind)
    };
    let steady: Vec<&Node> =
        snapshot.nodes.iter().filter(|node| node.billed_as == CapacityType::OnDemand && !runs_a_job(node)).collect();
    let charged = snapshot.market.bill(steady.iter().filter_map(|node| snapshot.charge_of(node, [])), 0.0).compute;
    let uncovered = charged - snapshot.market.commitments.iter().map(|commitment| commitment.hourly_price).sum::<f64>();
    let hourly_commitment = Some(uncovered * (1.0 - USUAL_DISCOUNT)).filter(|amount| *amount > 0.0)?;
    let plan = SavingsPlan {
        id: None,
        r#type: PlanType::Compute,
        family: None,
        hourly_commitment,
        discount: Some(USUAL_DISCOUNT),
        end: None,
        rates: BTreeMap::new(),
    };
    let region = snapshot.market.catalog.region.clone();
    Some(Candidate::new(
        "SavingsPlan/Compute".into(),
        format!(
            "The on-demand nodes that run no Job would fill a Savings Plan of {} an hour, at an assumed {} off.",
            price(hourly_commitment),
            percent(USUAL_DISCOUNT, 0)
        ),
        "It is paid for a year, used or not. This is one moment's fleet: commit to its quietest hour, and take other advice first.",
        uncovered,
        move |scenario| {
            let file =
                scenario.commitments.get_or_insert_with(|| Commitments::new(region.clone(), Vec::new(), Vec::new()));
            file.savings_plans.push(plan.clone());
        },
    ))
}
