//! The plan as one page that needs nothing else: no script, font or image.

use std::collections::BTreeMap;

use super::summary::{Line, bill_parts, costs, headline, resilience, spare_room, verdict};
use super::table::by_message;
use super::usage::{RESOURCES, Split};
use super::{NodeUsage, counted, end_state, money, percent, price, thousands};
use crate::api::show;
use crate::format::{HOURS_A_MONTH, Plan};
use crate::snapshot::Snapshot;

/// Markup. Text gets into it only through `text`, which escapes it.
struct Html(String);

fn text(plain: &str) -> Html {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    Html(entities.iter().fold(plain.to_owned(), |text, (mark, entity)| text.replace(*mark, entity)))
}

fn element(name: &str, class: &str, children: impl IntoIterator<Item = Html>) -> Html {
    let class = if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") };
    Html(format!("<{name}{class}>{}</{name}>", children.into_iter().map(|child| child.0).collect::<String>()))
}

/// Each column has a heading and a class.
fn grid(columns: &[(&str, &str)], rows: impl IntoIterator<Item = Vec<Html>>) -> Html {
    let head = element("tr", "", columns.iter().map(|(heading, class)| element("th", class, [text(heading)])));
    let row = |cells: Vec<Html>| {
        element("tr", "", cells.into_iter().zip(columns).map(|(cell, (_, class))| element("td", class, [cell])))
    };
    element(
        "div",
        "scroll",
        [element("table", "", [element("thead", "", [head]), element("tbody", "", rows.into_iter().map(row))])],
    )
}

fn section(id: &str, title: &str, children: impl IntoIterator<Item = Html>) -> Html {
    Html(format!(
        "\n<section id=\"{id}\">{}{}</section>",
        element("h2", "", [text(title)]).0,
        children.into_iter().map(|child| child.0).collect::<String>()
    ))
}

/// Each part has a class and a share of the whole width.
fn bar(title: &str, parts: &[(&str, f64)]) -> Html {
    let spans = parts.iter().map(|(class, share)| {
        format!("<span class=\"{class}\" style=\"width:{}\"></span>", percent(share.clamp(0.0, 1.0), 1))
    });
    Html(format!("<div class=\"bar\" role=\"img\" title=\"{}\">{}</div>", text(title).0, spans.collect::<String>()))
}

pub fn report(snapshot: &Snapshot, plan: &Plan) -> String {
    let nodes = end_state(snapshot, plan);
    let mut body = vec![
        element("h1", "", [text("dovetail plan")]),
        element("p", "", [text(&format!("{} {}", headline(plan), verdict(plan)))]),
        section("cost", "Cost", [cost(plan)].into_iter().chain(plan.bill.as_ref().map(|_| bill(plan)))),
    ];
    let points: Vec<String> =
        plan.resilience.iter().flat_map(resilience).chain(plan.spare_room.iter().map(spare_room)).collect();
    if !points.is_empty() {
        body.push(section(
            "resilience",
            "Resilience",
            [element("ul", "", points.iter().map(|point| element("li", "", [text(point)])))],
        ));
    }
    if !plan.unschedulable.is_empty() {
        body.push(section(
            "left-out",
            &format!("Left out: {}", counted(plan.unschedulable.len(), "pod")),
            [left_out(plan)],
        ));
    }
    let method = "Each node's price is divided by its cpu and its memory in equal parts, according to requests.";
    body.push(section(
        "namespaces",
        "Cost by namespace",
        [element("p", "", [text(method)]), namespaces(snapshot, &nodes)],
    ));
    body.push(section(
        "nodes",
        &format!("After the plan: {}", counted(nodes.len(), "node")),
        [legend(), node_rows(&nodes)],
    ));
    if !plan.removals.is_empty() {
        let rows = plan.removals.iter().map(|gone| {
            [
                &*gone.node,
                &gone.instance_type,
                &gone.reason.to_string(),
                &gone.hourly_price.map_or("unknown".into(), price),
            ]
            .map(text)
            .into()
        });
        body.push(section(
            "removals",
            "Removed",
            [grid(&[("Node", ""), ("Type", ""), ("Reason", ""), ("An hour", "number")], rows)],
        ));
    }
    let notes: Vec<String> = plan
        .warnings
        .iter()
        .cloned()
        .chain(plan.kept.iter().map(|kept| format!("{} {}", kept.node, kept.message)))
        .collect();
    if !notes.is_empty() {
        body.push(section(
            "notes",
            "Notes",
            [element("ul", "scroll", notes.iter().map(|note| element("li", "", [text(note)])))],
        ));
    }
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>dovetail plan</title>\n<style>\n{}</style></head>\n{}</html>\n",
        include_str!("report.css"),
        element("body", "", body).0,
    )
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

fn namespaces(snapshot: &Snapshot, nodes: &[NodeUsage]) -> Html {
    let mut by_namespace: BTreeMap<&str, f64> = BTreeMap::new();
    let mut overheads = [("(DaemonSets)", 0.0, "daemons"), ("(reserved)", 0.0, "reserved"), ("(idle)", 0.0, "idle")];
    for (node, (split, resource)) in
        nodes.iter().flat_map(|node| node.split.iter().zip(RESOURCES).map(move |each| (node, each)))
    {
        let rate = node.price / 2.0 / split.total().max(1) as f64;
        for template in node.pods.iter().map(|pod| snapshot.template_of(*pod)) {
            *by_namespace.entry(&template.namespace).or_default() += rate * template.requests.get(resource) as f64;
        }
        overheads
            .iter_mut()
            .zip([split.daemons, split.reserved, split.idle])
            .for_each(|(line, amount)| line.1 += rate * amount as f64);
    }
    let mut lines: Vec<_> = by_namespace.into_iter().map(|(name, cost)| (name, cost, "pods")).collect();
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    money_rows("Namespace", &[&lines[..], &overheads].concat())
}

const PARTS: [(&str, &str); 4] =
    [("reserved", "reserved"), ("daemons", "DaemonSets"), ("pods", "pods"), ("idle", "idle")];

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
            ("Zone", ""),
            ("Pods", "number"),
            ("CPU", "half"),
            ("Memory", "half"),
            ("An hour", "number"),
        ],
        rows,
    )
}
