//! The plan as a table: what is added, moved and removed, what is left out, and what it costs.

use std::collections::BTreeMap;

use super::summary::{Line, bill_parts, costs, headline, resilience, spare_room, verdict};
use super::{NodeUsage, columns, counted, end_state, money, percent, price, printable, reason, thousands};
use crate::api::Text;
use crate::format::{HOURS_A_MONTH, Launch, Plan, Unschedulable};
use crate::snapshot::Snapshot;

/// The most rows that one section shows.
const MOST_ROWS: usize = 30;

#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    pub width: usize,
    pub colour: bool,
}

impl Terminal {
    pub fn wrap(self, text: &str, first: &str, rest: &str) -> String {
        let options = textwrap::Options::new(self.width)
            .initial_indent(first)
            .subsequent_indent(rest)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(&printable(text), options.break_words(false)) + "\n"
    }

    /// Colours each line by the sign that it starts with.
    fn paint(self, text: &str) -> String {
        let painted = text.lines().map(|line| {
            let code = match line.get(..4) {
                Some("  + ") => "32",
                Some("  - ") => "31",
                Some("  ~ " | "  ! ") => "33",
                Some("Plan") => "1",
                _ => "",
            };
            if self.colour && !code.is_empty() { format!("\x1b[{code}m{line}\x1b[0m\n") } else { format!("{line}\n") }
        });
        painted.collect()
    }
}

pub fn table(snapshot: &Snapshot, plan: &Plan, terminal: Terminal) -> String {
    let sections = [
        ("Add", additions(snapshot, plan, terminal)),
        ("Place on existing nodes", placements(plan)),
        ("Move", moves(plan)),
        ("Remove", removals(plan)),
        (
            "Keep",
            limited(
                plan.kept
                    .iter()
                    .map(|kept| terminal.wrap(&format!("{} {}", kept.node, kept.message), "    ", "      "))
                    .collect(),
                "nodes",
            ),
        ),
        ("Keep free", sentences(plan.spare_room.iter().map(spare_room), terminal)),
        ("Leave out", left_out(plan, terminal)),
        ("Resilience", sentences(plan.resilience.iter().flat_map(resilience), terminal)),
    ];
    let mut text: String = sections
        .iter()
        .filter(|(_, body)| !body.is_empty())
        .map(|(title, body)| format!("{title}:\n{body}\n"))
        .collect();
    text += &summary(plan, terminal);
    text.extend(plan.notes.iter().map(|note| format!("\n{}", terminal.wrap(note, "", ""))));
    terminal.paint(&text)
}

fn sentences(all: impl Iterator<Item = String>, terminal: Terminal) -> String {
    limited(all.map(|sentence| terminal.wrap(&sentence, "    ", "      ")).collect(), "lines")
}

fn limited(mut lines: Vec<String>, noun: &str) -> String {
    if lines.len() > MOST_ROWS + 1 {
        let hidden = lines.drain(MOST_ROWS..).count();
        lines.push(format!("    ... and {} more {noun}; -o json lists them all\n", thousands(hidden)));
    }
    lines.concat()
}

fn limited_columns(rows: Vec<Vec<String>>, numeric: impl IntoIterator<Item = usize>, noun: &str) -> String {
    if rows.is_empty() {
        String::new()
    } else {
        limited(columns(rows, numeric).lines().map(|line| format!("{line}\n")).collect(), noun)
    }
}

fn additions(snapshot: &Snapshot, plan: &Plan, terminal: Terminal) -> String {
    let usage = end_state(snapshot, plan);
    let mut groups: Vec<Vec<(&Launch, &NodeUsage)>> = Vec::new();
    for node in plan.node_claims.iter().zip(&usage) {
        let likeness =
            |launch: &'_ Launch| (launch.node_pool.clone(), launch.instance_type.clone(), launch.capacity_type);
        match groups.iter_mut().rev().find(|group| likeness(group[0].0) == likeness(node.0)) {
            Some(group) => group.push(node),
            None => groups.push(vec![node]),
        }
    }
    if groups.is_empty() {
        return String::new();
    }
    let region = snapshot.market.catalog.region.as_str();
    let mut rows = vec![
        ["    NODES", "TYPE", "POOL", "CAPACITY", "ZONES", "PODS", "CPU", "MEM", "$/HOUR"].map(String::from).to_vec(),
    ];
    for group in groups {
        let mut zones: BTreeMap<&str, usize> = BTreeMap::new();
        group.iter().for_each(|(launch, _)| {
            *zones.entry(launch.zone.strip_prefix(region).unwrap_or(&launch.zone)).or_default() += 1
        });
        let zones: Vec<String> = zones.iter().map(|(zone, nodes)| format!("{zone}:{nodes}")).collect();
        let (first, [cpu, memory]) = (group[0].0, NodeUsage::fullness(group.iter().map(|(_, usage)| *usage)));
        rows.push(vec![
            format!("  + {:>5}", thousands(group.len())),
            first.instance_type.to_string(),
            shortened(&first.node_pool, terminal.width.saturating_sub(80).max(8)),
            first.capacity_type.to_string(),
            zones.join(" "),
            thousands(group.iter().map(|(launch, _)| launch.pods.len()).sum::<usize>()),
            percent(cpu, 0),
            percent(memory, 0),
            price(group.iter().map(|(launch, _)| launch.hourly_price).sum()).replace('$', ""),
        ]);
    }
    limited_columns(rows, 5..9, "types")
}

fn shortened(name: &str, most: usize) -> String {
    if name.chars().count() <= most { name.into() } else { name.chars().take(most - 1).chain(['…']).collect() }
}

fn placements(plan: &Plan) -> String {
    let rows =
        plan.existing_nodes.iter().map(|node| vec![format!("  ~ {}", node.name), counted(node.pods.len(), "pod")]);
    limited_columns(rows.collect(), [1], "nodes")
}

/// The pods of a removed node are counted under its removal.
fn moves(plan: &Plan) -> String {
    let homes: BTreeMap<&Text, &Text> =
        if plan.evictions.is_empty() { BTreeMap::new() } else { plan.placements().collect() };
    let singly =
        plan.evictions.iter().filter(|eviction| plan.removals.iter().all(|removal| removal.node != eviction.node));
    let lines = singly.map(|eviction| {
        let home = homes.get(&eviction.pod).map_or("nowhere", |home| home.as_str());
        printable(&format!("  ~ {}: {} -> {home} ({})", eviction.pod, eviction.node, eviction.reason)) + "\n"
    });
    limited(lines.collect(), "pods")
}

fn removals(plan: &Plan) -> String {
    let mut moved: BTreeMap<&Text, usize> = BTreeMap::new();
    plan.evictions.iter().for_each(|eviction| *moved.entry(&eviction.node).or_default() += 1);
    let mut rows = vec![["    NODE", "TYPE", "REASON", "MOVES", "$/HOUR"].map(String::from).to_vec()];
    rows.extend(plan.removals.iter().map(|removal| {
        let saved = removal.hourly_price.map_or("unknown".into(), |saved| price(saved).replace('$', ""));
        let moves = thousands(moved.get(&removal.node).copied().unwrap_or(0));
        vec![format!("  - {}", removal.node), removal.instance_type.to_string(), reason(removal.reason), moves, saved]
    }));
    if plan.removals.is_empty() { String::new() } else { limited_columns(rows, 3..5, "nodes") }
}

/// Pods that are left out for the same reason, together.
pub fn by_message(plan: &Plan) -> Vec<Vec<&Unschedulable>> {
    let mut groups: BTreeMap<&Text, Vec<&Unschedulable>> = BTreeMap::new();
    plan.unschedulable.iter().for_each(|entry| groups.entry(&entry.message).or_default().push(entry));
    let mut groups: Vec<_> = groups.into_values().collect();
    groups.sort_by_key(|group| &group[0].pod);
    groups
}

fn left_out(plan: &Plan, terminal: Terminal) -> String {
    let entries = by_message(plan).into_iter().map(|group| {
        let others =
            if group.len() > 1 { format!(" and {} like it", thousands(group.len() - 1)) } else { String::new() };
        terminal.wrap(&format!("{}{others}: {}", group[0].pod, group[0].reason), "  ! ", "    ")
            + &terminal.wrap(&group[0].message, "      ", "      ")
    });
    limited(entries.collect(), "reasons")
}

fn summary(plan: &Plan, terminal: Terminal) -> String {
    let (costs, parts) = (costs(plan), bill_parts(plan));
    if plan.node_claims.is_empty() && costs.iter().all(|(_, cost)| *cost == 0.0) {
        let doubt = (plan.unpriced_nodes > 0).then(|| terminal.wrap(&verdict(plan), "", ""));
        return terminal.wrap(&headline(plan), "Plan: ", "      ") + &doubt.unwrap_or_default();
    }
    let headings = [""].into_iter().chain(parts.iter().map(|(name, _)| *name)).chain(["an hour", "a month"]);
    let mut rows = vec![headings.map(str::to_uppercase).collect::<Vec<_>>()];
    for (line, cost) in costs {
        let shares = parts.iter().map(|(_, [before, after])| match line {
            Line::Before => price(*before),
            Line::After => price(*after),
            Line::Change => price(after - before),
            Line::Greedy => String::new(),
        });
        let totals = [price(cost), money(cost * HOURS_A_MONTH, 2)];
        rows.push([format!("    {}", line.label())].into_iter().chain(shares).chain(totals).collect());
    }
    format!(
        "{}\n{}\n{}",
        terminal.wrap(&headline(plan), "Plan: ", "      "),
        columns(rows, 1..parts.len() + 3),
        terminal.wrap(&verdict(plan), "", "")
    )
}
