//! Writes a solve's outcome up as a plan.

use std::collections::BTreeMap;

use super::outcome::Outcome;
use super::{Bill, Eviction, FORMAT_VERSION, Options, Placement, Plan, Removal, Round, Unschedulable, dollars};
use super::{launches, losses, repair};
use crate::api::Text;
use crate::explain::{self, Explainer};
use crate::snapshot::{NodeId, Phase, PodId, Reason, Role, Snapshot};

/// `most_cost` is what the new nodes may cost at their dearest fallbacks.
pub fn plan(
    snapshot: &Snapshot,
    options: &Options,
    round: &Round,
    withheld: &BTreeMap<PodId, String>,
    most_cost: Option<f64>,
) -> Plan {
    let (outcome, catalog) = (&round.outcome, &snapshot.market.catalog);
    let key = |pod: &PodId| snapshot.pods[*pod].key.clone();
    let markup = most_cost.filter(|_| outcome.cost > 0.0).map_or(f64::INFINITY, |most| (most / outcome.cost).max(1.0));
    let mut plan = Plan {
        format_version: FORMAT_VERSION,
        strategy: options.strategy,
        hourly_cost: dollars(outcome.cost),
        hourly_savings: dollars(outcome.savings),
        current_hourly_cost: dollars(
            snapshot.nodes.iter().filter_map(|node| node.price).map(|price| price + options.node_cost).sum(),
        ),
        prices_as_of: catalog.prices_as_of.clone(),
        spot_prices_as_of: catalog.spot_prices_as_of.clone().filter(|_| outcome.buys_spot(snapshot)),
        node_claims: launches::describe(snapshot, options, round, markup),
        bill: (!options.list_price).then(|| bill(snapshot, options, outcome)),
        warnings: snapshot.warnings.clone(),
        ..Plan::default()
    };
    if !options.list_price || options.survive.is_some() {
        let names: Vec<Text> = plan.node_claims.iter().map(|launch| launch.name.clone()).collect();
        let (resilience, warning) = losses::assess(snapshot, options, round, &names);
        plan.resilience = Some(resilience);
        plan.warnings.extend(warning);
    }
    launches::sort(&mut plan.node_claims);
    for (id, reason) in &outcome.removed {
        let node = &snapshot.nodes[*id];
        plan.removals.push(Removal {
            node: node.name.clone(),
            reason: *reason,
            instance_type: node.instance_type().into(),
            hourly_price: node.price,
        });
    }
    for pod in &outcome.evicted {
        let reason = snapshot.pods[*pod]
            .node
            .and_then(|node| outcome.removed.get(&node))
            .copied()
            .unwrap_or(Reason::DaemonSetDoesNotFit);
        let (node, surge) = (snapshot.pods[*pod].node_name.clone(), snapshot.pods[*pod].surges());
        plan.evictions.push(Eviction { pod: key(pod), node, reason, surge });
    }
    let mut added = outcome.added.clone();
    seat_daemons(snapshot, outcome, &mut added, &mut plan);
    for (node, mut pods) in added {
        pods.sort_unstable();
        plan.existing_nodes
            .push(Placement { name: snapshot.nodes[node].name.clone(), pods: pods.iter().map(key).collect() });
    }
    account_for_the_rest(snapshot, round, withheld, &mut plan);
    let surging = plan.evictions.iter().filter(|eviction| eviction.surge).count();
    plan.notes
        .extend((surging > 0).then(|| format!("{surging} of the moved pods run on until their successors are Ready.")));
    plan.warnings.extend(super::warnings::about(snapshot, options, round, &plan));
    plan
}

fn bill(snapshot: &Snapshot, options: &Options, outcome: &Outcome) -> Bill {
    let (market, catalog) = (&snapshot.market, &snapshot.market.catalog);
    let spot = catalog.spot_prices_as_of.as_ref().filter(|_| outcome.spot.total > 0);
    let spot = spot.map(|date| format!(", and spot prices as of {date}")).unwrap_or_default();
    let commitments = match market.commitments.len() {
        0 => "No Savings Plan or Reserved Instance is counted".to_owned(),
        count => format!("Commitments are counted in full, used or not ({count} in force)"),
    };
    Bill {
        before: snapshot.bill(options.node_cost).rounded(),
        after: outcome.bill(snapshot, options).rounded(),
        moves: dollars(outcome.moves(snapshot, options)),
        prices: format!(
            "Instances are at list prices for {} as of {}{spot}; disks, addresses and CPU credits at those of us-east-1. {commitments}.",
            catalog.region, catalog.prices_as_of
        ),
        ..Bill::default()
    }
}

/// How many pods that DaemonSets have yet to create would not fit on their nodes as these are.
pub fn homeless_daemons(snapshot: &Snapshot) -> usize {
    let on = |node: &crate::snapshot::Node| {
        let mut seats = snapshot.seats(node, node.pods.iter().copied());
        let uncreated = repair::absent(snapshot, node).into_iter().filter(|(daemon, _)| daemon.is_err());
        uncreated.filter(|(_, pod)| pod.accepts(&node.labels, &node.taints) && !seats.try_seat(pod)).count()
    };
    snapshot.nodes.iter().filter(|node| !node.deleting).map(on).sum()
}

/// A pending DaemonSet pod stands under its node if it fits there once the evictions are done.
fn seat_daemons(snapshot: &Snapshot, outcome: &Outcome, added: &mut BTreeMap<NodeId, Vec<PodId>>, plan: &mut Plan) {
    let mut homeless: BTreeMap<usize, Vec<&Text>> = BTreeMap::new();
    for (id, node) in snapshot.nodes.iter().enumerate().filter(|(id, _)| !outcome.removed.contains_key(id)) {
        let absent = repair::absent(snapshot, node);
        if absent.is_empty() {
            continue;
        }
        let staying = || node.pods.iter().copied().filter(|pod| !outcome.evicted.contains(pod));
        let mut now = snapshot.seats(node, staying());
        let mut soon = snapshot.seats(node, staying().filter(|pod| snapshot.pods[*pod].phase == Phase::Bound));
        for (daemon, template) in absent {
            let is_welcome = !node.deleting && template.accepts(&node.labels, &node.taints);
            let (fits_now, fits_soon) = (is_welcome && now.try_seat(template), is_welcome && soon.try_seat(template));
            match daemon {
                Ok(pod) if fits_now => added.entry(id).or_default().push(pod),
                Ok(pod) => plan.unschedulable.push(explain::unplaced_daemon(snapshot, pod, node, &soon, fits_soon)),
                Err(set) if is_welcome && !fits_soon => homeless.entry(set).or_default().push(&node.name),
                Err(_) => {}
            }
        }
    }
    let idle = repair::idle_daemon_sets(snapshot);
    for (set, nodes) in homeless {
        let why = if idle.contains(&set) {
            "no room is made there until its controller creates a pod for them"
        } else {
            "the plan cannot make room there"
        };
        let (set, count, example) = (&snapshot.daemon_sets[set].key, nodes.len(), nodes[0]);
        plan.warnings
            .push(format!("DaemonSet {set} will not fit on {count} of the nodes, such as {example}, and {why}"));
    }
}

/// Every pod that needs a place and has none in the plan so far gets a reason.
fn account_for_the_rest(snapshot: &Snapshot, round: &Round, withheld: &BTreeMap<PodId, String>, plan: &mut Plan) {
    let mut is_placed = vec![false; snapshot.pods.len()];
    let placed = round.outcome.bought.iter().map(|node| &node.pods).chain(round.outcome.added.values());
    placed.flatten().for_each(|pod| is_placed[*pod] = true);
    let mut explainer = Explainer::new(snapshot, plan);
    let mut found = Vec::new();
    for (id, pod) in snapshot.pods.iter().enumerate().filter(|(id, _)| !is_placed[*id]) {
        let because = |reason: &str, message: String| Unschedulable {
            pod: pod.key.clone(),
            reason: reason.into(),
            message: message.into(),
        };
        if pod.role != Role::Workload {
            let is_lost = pod.phase == Phase::Pending && pod.node.is_none();
            found.extend(is_lost.then(|| {
                because("NodeNotFound", format!("it belongs on node {}, which is not in the input", pod.node_name))
            }));
        } else if pod.phase == Phase::Pending || round.outcome.evicted.contains(&id) {
            found.push(match withheld.get(&id) {
                Some(finding) => {
                    because("NotVerified", format!("the place found for it failed verification: {finding}"))
                }
                None => explainer.unschedulable(id),
            });
        }
    }
    plan.unschedulable.append(&mut found);
    plan.unschedulable.sort_by(|a, b| a.pod.cmp(&b.pod));
}
