//! The plan as one page that needs nothing else: no script, font or image.

use super::causes::causes;
use super::markup::{Html, bar, element, grid, list, paragraph, section, text};
use super::summary::{Line, bill_parts, costs, headline, resilience, spare_room, verdict};
use super::table::by_message;
use super::usage::{RESOURCES, Split};
use super::{NodeUsage, counted, end_state, money, percent, price, reason, thousands};
use crate::api::show;
use crate::format::{Advice, CostBy, HOURS_A_MONTH, Plan};
use crate::snapshot::Snapshot;

const MOST_OPEN_ROWS: usize = 60;

/// What the page says beside the plan.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context<'a> {
    pub cluster: &'a str,
    pub advice: &'a [Advice],
}

pub fn report(snapshot: &Snapshot, plan: &Plan, context: Context<'_>) -> String {
    let (before, after) = (end_state(snapshot, &Plan::default()), end_state(snapshot, plan));
    let parts = if plan.changes_nothing() { Vec::new() } else { causes(snapshot, plan, &before, &after) };
    let points: Vec<String> =
        plan.resilience.iter().flat_map(resilience).chain(plan.spare_room.iter().map(spare_room)).collect();
    let kept: Vec<String> = plan.kept.iter().map(|kept| format!("{} {}", kept.node, kept.message)).collect();
    let apart = "Each saving is for that one change to the fully consolidated cluster, so they do not add up.";
    let method = "Half of each node's list price is divided by cpu requests, and half by memory requests.";
    let (removed, left) = (plan.removals.len(), plan.unschedulable.len());
    let sections = [
        Some(opening(snapshot, plan, context.cluster)),
        Some(section("cost", "Cost", [cost(plan)])),
        plan.bill.as_ref().map(|_| section("bill", "The bill", [bill(plan)])),
        (!parts.is_empty()).then(|| section("causes", "Where the saving comes from", [by_cause(&parts)])),
        (!context.advice.is_empty())
            .then(|| section("advice", "What would save more", [paragraph(apart), advice_rows(context.advice)])),
        (!points.is_empty()).then(|| section("resilience", "What a loss takes down", [list(&points)])),
        (left > 0).then(|| section("left-out", &format!("Left out: {}", counted(left, "pod")), [left_out(plan)])),
        plan.cost_by.as_ref().map(|costs| {
            let title = format!("Cost by {}", costs.label.as_deref().unwrap_or("namespace"));
            section("namespaces", &title, [paragraph(method), groups(costs)])
        }),
        (!kept.is_empty()).then(|| section("notes", "Nodes that stay", [folded_if_long(kept.len(), list(&kept))])),
        (removed > 0).then(|| section("removals", "Removed", [folded_if_long(removed, removal_rows(plan))])),
        Some(section(
            "nodes",
            &format!("After the plan: {}", counted(after.len(), "node")),
            [legend(), folded_if_long(after.len(), node_rows(&after))],
        )),
    ];
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>dovetail plan</title>\n<style>\n{}</style></head>\n{}</html>\n",
        include_str!("report.css"),
        element("body", "", sections.into_iter().flatten()).0,
    )
}

fn monthly(hourly: f64) -> String {
    money(hourly * HOURS_A_MONTH, 2)
}

fn opening(snapshot: &Snapshot, plan: &Plan, cluster: &str) -> Html {
    let (saving, baseline) = (plan.saving(), plan.baseline());
    let is_running = plan.greedy_hourly_cost.is_none_or(|cost| cost == 0.0);
    let against = if is_running { "now" } else { "with greedy packing" };
    let result = if saving > 0.0 {
        format!(
            "Saves {} a month, {} of the {} {against}",
            monthly(saving),
            percent(saving / baseline, 1),
            monthly(baseline)
        )
    } else if snapshot.has_only_unowned_nodes() {
        format!("{} a month. No saving is looked for, since no NodePool owns a node", monthly(plan.total()))
    } else {
        format!("No saving: {} a month", monthly(plan.total()))
    };
    let assumptions = [verdict(plan), format!("A month is {HOURS_A_MONTH} hours of the pods' present requests.")];
    let warnings: Vec<String> = plan.warnings.iter().map(|warning| format!("Warning: {warning}")).collect();
    let parts = [
        element("h1", "", [text(&format!("{cluster}, {}", snapshot.market.catalog.region))]),
        element("p", "saving", [text(&result)]),
        paragraph(&headline(plan)),
        list(assumptions.iter().chain(&plan.notes)),
        folded_if_long(warnings.len(), list(&warnings)),
    ];
    element("header", "", parts)
}

fn money_rows(heading: &str, lines: &[(&str, f64, &str)]) -> Html {
    let most = lines.iter().map(|(_, cost, _)| *cost).fold(1e-9, f64::max);
    let rows = lines.iter().map(|(label, cost, class)| {
        vec![
            text(label),
            bar(&price(*cost), &[(class, cost / most)]),
            text(&price(*cost)),
            text(&money(cost * HOURS_A_MONTH, 2)),
        ]
    });
    grid(&[(heading, ""), ("", "wide"), ("An hour", "number"), ("A month", "number")], rows)
}

fn cost(plan: &Plan) -> Html {
    let shown = costs(plan).into_iter().filter_map(|(line, cost)| match line {
        Line::After => Some(("This plan", cost, "pods")),
        Line::Change => None,
        Line::Before | Line::Greedy => (cost > 0.0).then_some((line.label(), cost, "reserved")),
    });
    let least = match &plan.bill {
        Some(bill) => bill.lower_bound.filter(|_| bill.moves == 0.0),
        None => plan.lower_bound.map(|bound| plan.current_hourly_cost + bound),
    };
    money_rows(
        "",
        &shown.chain(least.map(|least| ("No plan can cost less than", least, "daemons"))).collect::<Vec<_>>(),
    )
}

fn bill(plan: &Plan) -> Html {
    let rows = bill_parts(plan)
        .into_iter()
        .map(|(name, [before, after])| vec![text(name), text(&price(before)), text(&price(after))]);
    grid(&[("The bill, an hour", ""), ("Before", "number"), ("After", "number")], rows)
}

fn left_out(plan: &Plan) -> Html {
    let rows = by_message(plan).into_iter().map(|group| {
        let names = group.iter().map(|entry| element("div", "", [text(&entry.pod)]));
        let summary =
            element("summary", "", [text(&format!("{} and {} like it", group[0].pod, thousands(group.len() - 1)))]);
        let pods = if group.len() == 1 {
            text(&group[0].pod)
        } else {
            element("details", "", [summary].into_iter().chain(names))
        };
        vec![pods, text(&group[0].reason), text(&group[0].message)]
    });
    grid(&[("Pods", "half"), ("Reason", "half"), ("Why", "")], rows)
}

fn groups(costs: &CostBy) -> Html {
    let most = costs.groups.iter().map(|group| group.after).fold(1e-9, f64::max);
    let rows = costs.groups.iter().map(|group| {
        let [before, after] = [group.before, group.after].map(monthly);
        vec![text(&group.name), bar(&after, &[("pods", group.after / most)]), text(&before), text(&after)]
    });
    grid(&[("A month", ""), ("", "wide"), ("Before", "number"), ("After", "number")], rows)
}

fn by_cause(parts: &[(&str, f64)]) -> Html {
    let rows = parts.iter().map(|(cause, saved)| vec![text(cause), text(&monthly(*saved))]);
    grid(&[("Cause", ""), ("Saved a month", "number")], rows)
}

fn advice_rows(advice: &[Advice]) -> Html {
    let rows = advice.iter().map(|one| {
        let words = [
            element("b", "", [text(&one.object)]),
            element("div", "", [text(&one.message)]),
            element("div", "note", [text(&format!("Risk: {}", one.risk))]),
        ];
        vec![element("div", "", words), text(&monthly(one.hourly_saving))]
    });
    grid(&[("Change", ""), ("Saves a month", "number")], rows)
}

fn removal_rows(plan: &Plan) -> Html {
    let rows = plan.removals.iter().map(|gone| {
        let cost = gone.hourly_price.map_or("unknown".into(), price);
        [&*gone.node, &gone.instance_type, &reason(gone.reason), &cost].map(text).into()
    });
    grid(&[("Node", ""), ("Type", ""), ("Reason", ""), ("An hour", "number")], rows)
}

/// A long table would bury what follows it.
fn folded_if_long(rows: usize, table: Html) -> Html {
    let summary = element("summary", "", [text(&format!("Show all {}", thousands(rows)))]);
    if rows > MOST_OPEN_ROWS { element("details", "", [summary, table]) } else { table }
}

const PARTS: [(&str, &str); 4] =
    [("reserved", "kubelet and system"), ("daemons", "DaemonSets"), ("pods", "pods"), ("idle", "idle")];

fn legend() -> Html {
    element(
        "p",
        "",
        PARTS.iter().flat_map(|(class, label)| [element("span", &format!("key {class}"), []), text(label)]),
    )
}

fn node_rows(nodes: &[NodeUsage]) -> Html {
    let split_bar = |split: &Split, resource: &str| {
        let amounts = PARTS.into_iter().zip([split.reserved, split.daemons, split.pods, split.idle]);
        let title: Vec<String> =
            amounts.clone().map(|((_, label), amount)| format!("{label} {}", show(resource, amount))).collect();
        bar(
            &title.join(", "),
            &amounts
                .map(|((class, _), amount)| (class, amount as f64 / split.total().max(1) as f64))
                .collect::<Vec<_>>(),
        )
    };
    let rows = nodes.iter().map(|node| {
        let name = element("span", "", [text(&node.name), element("span", "note", node.is_new.then(|| text(" new")))]);
        let bars = node.split.iter().zip(RESOURCES).map(|(split, resource)| split_bar(split, resource));
        [name, text(&node.instance_type), text(&node.zone), text(&node.pods.len().to_string())]
            .into_iter()
            .chain(bars)
            .chain([text(&price(node.price))])
            .collect()
    });
    grid(
        &[
            ("Node", ""),
            ("Type", ""),
            ("Zone", "minor"),
            ("Pods", "number"),
            ("CPU", "half"),
            ("Memory", "half"),
            ("An hour", "number"),
        ],
        rows,
    )
}
