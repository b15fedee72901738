//! What a plan comes to, in the words that the table and the report share.

use super::{counted, percent, price, thousands};
use crate::api::PODS;
use crate::format::{Loss, Plan, Resilience, SpareRoom, Status, Strategy};
use crate::snapshot::Charges;

/// A smaller saving over greedy would be shown as none.
const LEAST_SHOWN_SAVING: f64 = 0.0005;
const MOST_NAMES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Line {
    Before,
    After,
    Change,
    Greedy,
}

impl Line {
    pub fn label(self) -> &'static str {
        match self {
            Self::Before => "Before",
            Self::After => "After",
            Self::Change => "Change",
            Self::Greedy => "With greedy packing",
        }
    }
}

/// In dollars an hour: the bill, or else the list price.
pub fn costs(plan: &Plan) -> Vec<(Line, f64)> {
    let listed = plan.current_hourly_cost;
    let (before, after, greedy) = match &plan.bill {
        Some(bill) => (bill.before.total, bill.after.total, bill.with_greedy),
        None => (
            listed,
            listed + plan.net_cost(),
            plan.greedy_hourly_cost.map(|cost| listed + cost - plan.greedy_hourly_savings),
        ),
    };
    let is_rival = plan.strategy == Strategy::Optimal && plan.greedy_hourly_cost.is_some_and(|cost| cost > 0.0);
    let mut lines = vec![(Line::Before, before), (Line::After, after)];
    lines.extend((before > 0.0).then_some((Line::Change, after - before)));
    lines.extend(greedy.filter(|_| is_rival).map(|cost| (Line::Greedy, cost)));
    lines
}

/// The parts of the bill that are not zero, each with its name and what it is before and after.
pub fn bill_parts(plan: &Plan) -> Vec<(&'static str, [f64; 2])> {
    let Some(bill) = &plan.bill else { return Vec::new() };
    let both = |part: fn(&Charges) -> f64| [part(&bill.before), part(&bill.after)];
    let parts = [
        ("instances", both(|charges| charges.compute)),
        ("disks", both(|charges| charges.disks)),
        ("addresses", both(|charges| charges.public_addresses)),
        ("CPU credits", both(|charges| charges.cpu_credits)),
        ("node cost", both(|charges| charges.node_cost)),
    ];
    parts.into_iter().filter(|(_, amounts)| amounts.iter().any(|amount| *amount > 0.0)).collect()
}

/// How good the plan is, and which prices it uses.
pub fn verdict(plan: &Plan) -> String {
    let costs = costs(plan);
    let of = |wanted: Line| costs.iter().find(|(line, _)| *line == wanted).map(|(_, cost)| *cost);
    let saving = of(Line::After).zip(of(Line::Greedy)).map(|(after, greedy)| 1.0 - after / greedy);
    let saving = saving
        .filter(|saving| *saving >= LEAST_SHOWN_SAVING)
        .map(|saving| format!("{} cheaper than greedy. ", percent(saving, 1)));
    let proof = match (plan.status, plan.gap) {
        _ if plan.unpriced_nodes > 0 => {
            format!(
                "The catalog has no price for {}, which these figures leave out",
                counted(plan.unpriced_nodes, "node")
            )
        }
        (Status::Optimal, _) => "Proven optimal".into(),
        (_, Some(gap)) => format!("Proven within {} of the optimum", percent((gap * 1e4).ceil() / 1e4, 2)),
        (_, None) => "Packed greedily, with no bound".into(),
    };
    let prices = match &plan.bill {
        Some(bill) if bill.before.idle_commitment.max(bill.after.idle_commitment) > 0.0 => {
            let [before, after] = [bill.before, bill.after].map(|charges| price(charges.idle_commitment));
            format!("{} Of those, {before} an hour is idle before and {after} after.", bill.prices)
        }
        Some(bill) => bill.prices.clone(),
        None => {
            let spot = plan.spot_prices_as_of.as_ref().map(|date| format!(", spot prices as of {date}"));
            format!("Prices as of {}{}.", plan.prices_as_of, spot.unwrap_or_default())
        }
    };
    format!("{}{proof}. {prices}", saving.unwrap_or_default())
}

pub fn headline(plan: &Plan) -> String {
    let placed = plan.placements().count().saturating_sub(plan.evictions.len());
    let (added, removed, moved, left) =
        (plan.node_claims.len(), plan.removals.len(), plan.evictions.len(), plan.unschedulable.len());
    if placed + added + removed + moved + left == 0 {
        return "No changes: no pod needs a place, and no node is to go.".into();
    }
    let [removed, moved, left] = [removed, moved, left].map(thousands);
    format!(
        "{} to add, {removed} to remove. {} to place, {moved} to move, {left} left out.",
        counted(added, "node"),
        counted(placed, "pod")
    )
}

/// A sentence or two for each point.
pub fn resilience(found: &Resilience) -> Vec<String> {
    let zones: Vec<String> =
        found.nodes_by_zone.iter().map(|(zone, nodes)| format!("{} in {zone}", thousands(nodes))).collect();
    let mut lines: Vec<String> =
        (!zones.is_empty()).then(|| format!("Nodes: {}.", zones.join(", "))).into_iter().collect();
    let losses = [("node", &found.worst_node), ("zone", &found.worst_zone), ("spot pool", &found.worst_spot_pool)];
    lines.extend(
        losses.into_iter().filter_map(|(what, worst)| Some(loss(what, worst.as_ref().filter(|worst| worst.pods > 0)?))),
    );
    if found.workloads_in_one_zone > 0 {
        let [zone, node] = [found.workloads_in_one_zone, found.workloads_on_one_node].map(thousands);
        lines
            .push(format!("Workloads with several replicas and all of them in one zone: {zone}. On one node: {node}."));
    }
    let spent = [
        (found.hourly_cost, "spread replicas and better types"),
        (found.hourly_cost_of_spot_share, "--max-spot-share"),
    ];
    lines.extend(
        spent
            .into_iter()
            .filter(|(cost, _)| *cost > 0.0)
            .map(|(cost, what)| format!("{} an hour is spent on {what}.", price(cost))),
    );
    lines
}

fn loss(what: &str, Loss { name, pods, workloads_down, .. }: &Loss) -> String {
    let named: Vec<&str> = workloads_down.iter().take(MOST_NAMES).map(|key| key.as_str()).collect();
    let down = match workloads_down.len() - named.len() {
        _ if named.is_empty() => "and no workload loses every replica".into(),
        0 => format!("with every replica of {}", named.join(", ")),
        others => format!("with every replica of {} and of {}", named.join(", "), counted(others, "other workload")),
    };
    format!("The worst {what} to lose is {name}: {}, {down}.", counted(*pods, "pod"))
}

pub fn spare_room(room: &SpareRoom) -> String {
    let requests: Vec<String> = room
        .requests
        .iter()
        .filter(|(name, _)| **name != PODS)
        .map(|(name, amount)| format!("{amount} {name}"))
        .collect();
    let [old, new] = [room.on_existing_nodes, room.on_new_nodes].map(thousands);
    format!(
        "{}: {} of {}; {old} on existing nodes, {new} on new ones.",
        room.object,
        counted(room.units as usize, "unit"),
        requests.join(", ")
    )
}
