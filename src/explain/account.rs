//! The full accounts that `dovetail explain` prints.

use std::fmt::Write;

use super::{Explainer, choice, size};
use crate::api::{CPU, DISK, MEMORY, PODS, Text, show};
use crate::format::Plan;
use crate::render::{columns, price};
use crate::snapshot::{Offering, Phase, PodId, Role, Snapshot};

/// What the plan does with a pod, then how it fares in each pool.
pub fn of_pod(snapshot: &Snapshot, plan: &Plan, id: PodId) -> String {
    let (pod, template) = (&snapshot.pods[id], snapshot.template_of(id));
    let asked: Vec<String> = size::needs(snapshot, id)
        .iter()
        .filter(|(name, _)| **name != PODS)
        .map(|(name, amount)| size::amount_of(name, amount))
        .collect();
    let mut text =
        format!("{} asks for {}.\n", pod.key, if asked.is_empty() { "no resources".into() } else { asked.join(", ") });
    let home = plan.placements().find(|(key, _)| **key == pod.key).map(|(_, home)| home);
    let launch = plan.node_claims.iter().find(|launch| Some(&launch.name) == home);
    _ = match (plan.unschedulable.iter().find(|entry| entry.pod == pod.key), launch, home) {
        (Some(entry), ..) => writeln!(text, "It is left out ({}): {}.", entry.reason, entry.message),
        (_, Some(new), _) => writeln!(
            text,
            "It goes to {}, a new {} {} in {}.",
            new.name, new.capacity_type, new.instance_type, new.zone
        ),
        (.., Some(node)) => writeln!(text, "It goes to the existing node {node}."),
        _ if pod.phase == Phase::Waiting => {
            writeln!(text, "It needs no place yet: it is gated, being deleted, or still in the scheduler's hands.")
        }
        _ => writeln!(text, "It stays on {}.", pod.node_name),
    };
    if let Some(why) = launch.and_then(|launch| choice::of_type(snapshot, launch)) {
        _ = writeln!(text, "{why}");
    }
    if let Some(kept) = plan.kept.iter().find(|kept| kept.node == pod.node_name) {
        _ = writeln!(text, "That node {}.", kept.message);
    }
    if pod.role != Role::Workload {
        return text;
    }
    let explainer = Explainer::new(snapshot, plan);
    let mut pools: Vec<_> = snapshot.pools.iter().enumerate().collect();
    pools.sort_by_key(|(_, pool)| std::cmp::Reverse(pool.weight()));
    for (index, pool) in pools {
        _ = write!(text, "\nNodePool {} (weight {})\n  ", pool.name, pool.weight());
        _ = match explainer.in_pool(id, index) {
            Ok(miss) => writeln!(text, "{}: {}.", miss.reason, miss.message),
            Err(offering) => {
                let (kind, cost) = (&snapshot.market.instance_type(offering).name, price(offering.price));
                writeln!(
                    text,
                    "Can take it. By itself it would need {} {kind}, at {cost} an hour.",
                    offering.capacity_type
                )
            }
        };
    }
    let welcoming = snapshot.nodes.iter().filter(|node| template.accepts(&node.labels, &node.taints));
    let roomy = welcoming.clone().filter(|node| template.requests.fits_in(&snapshot.room_on(node))).count();
    if !snapshot.nodes.is_empty() {
        _ = writeln!(
            text,
            "\nExisting nodes\n  {} of {} pass its selectors and tolerations, and {roomy} of those have room.",
            welcoming.count(),
            snapshot.nodes.len()
        );
    }
    text
}

/// From the advertised size to the room for pods, in each pool that allows the type. `None` if the catalog lacks it.
pub fn of_instance_type(snapshot: &Snapshot, name: &str) -> Option<String> {
    let position = snapshot.market.catalog.position(name)?;
    let mut text = String::new();
    for (index, pool) in snapshot.pools.iter().enumerate() {
        let mut offerings: Vec<&Offering> =
            snapshot.market.offerings.iter().filter(|o| o.pool == index && o.instance_type == position).collect();
        offerings.sort_by_key(|offering| &offering.fitting.daemon_sets);
        if offerings.is_empty() {
            let labels = snapshot.market.catalog.instance_types[position].node_labels();
            let broken = pool.requirements.0.iter().find(|rule| labels.contains_key(&rule.key) && !rule.holds(&labels));
            let why =
                broken.map(|rule| format!("it requires {rule}")).or(pool.unusable.as_ref().map(ToString::to_string));
            _ = writeln!(
                text,
                "NodePool {} does not launch {name}: {}.\n",
                pool.name,
                why.as_deref().unwrap_or("no zone, capacity type or image of its own has it")
            );
        }
        for alike in offerings.chunk_by(|a, b| a.fitting.daemon_sets == b.fitting.daemon_sets) {
            _ = writeln!(text, "{name} in NodePool {}\n{}", pool.name, arithmetic(snapshot, alike));
        }
    }
    Some(text.trim_end().to_owned() + "\n")
}

fn arithmetic(snapshot: &Snapshot, offerings: &[&Offering]) -> String {
    let (offering, fitting) = (offerings[0], &offerings[0].fitting);
    let usual = [CPU, MEMORY, PODS, DISK];
    let extended = fitting.size.capacity.iter().map(|(name, _)| name.as_str()).filter(|name| !usual.contains(name));
    let resources: Vec<&str> = usual.into_iter().chain(extended).collect();
    let row = |label: String, amount: &dyn Fn(&str) -> i64| {
        let cells = resources.iter().map(|name| {
            Some(amount(name))
                .filter(|n| *n != 0)
                .map_or("-".into(), |n| if n < 0 { "none".into() } else { show(name, n) })
        });
        [format!("  {label}")].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let mut rows = vec![[""].iter().chain(&resources).map(|name| (*name).to_owned()).collect()];
    rows.push(row("advertised".into(), &|name| size::steps(snapshot, offering, name).0));
    for (_, step) in size::steps(snapshot, offering, MEMORY).1 {
        let amount = |name: &str| {
            size::steps(snapshot, offering, name)
                .1
                .iter()
                .find(|(_, what)| *what == step)
                .map_or(0, |(amount, _)| *amount)
        };
        rows.push(row(format!("less {step}"), &amount));
    }
    rows.push(row("allocatable".into(), &|name| fitting.size.allocatable.get(name)));
    for set in fitting.daemon_sets.iter().map(|set| &snapshot.daemon_sets[*set]) {
        rows.push(row(format!("less {}", set.key), &|name| snapshot.templates[set.template].requests.get(name)));
    }
    rows.push(row("room for pods".into(), &|name| fitting.room.get(name)));

    let mut text = columns(rows, 1..resources.len() + 1);
    _ = writeln!(
        text,
        "  It attaches {} EBS volumes and has {} GB of instance store.",
        fitting.size.ebs_slots,
        snapshot.market.instance_type(offering).local_nvme_gb
    );
    let mut prices: Vec<_> = offerings
        .iter()
        .map(|offering| (offering.capacity_type, offering.price.to_bits(), offering.zone.clone()))
        .collect();
    prices.sort();
    prices.dedup();
    for same in prices.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let zones: Vec<Text> = same.iter().map(|(.., zone)| zone.clone()).collect();
        _ = writeln!(text, "  {} an hour {} in {}", price(f64::from_bits(same[0].1)), same[0].0, zones.join(", "));
    }
    text
}
