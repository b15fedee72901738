//! A change's price and advice, for a terminal or a pull request.

use super::{Terminal, columns, counted, money, price, printable, thousands};
use crate::format::{Advised, AtRest, Diff, HOURS_A_MONTH};

const MOST_OBJECTS_NAMED: usize = 20;

fn headline(diff: &Diff) -> String {
    let amount = format!("{} a month ({} an hour)", money(diff.monthly_delta.abs(), 2), price(diff.hourly_delta.abs()));
    let stranded = diff.after.unschedulable.saturating_sub(diff.before.unschedulable);
    match diff.hourly_delta {
        _ if stranded > 0 => format!("This change leaves {} with no place.", counted(stranded, "more pod")),
        delta if delta > 0.0 => format!("This change costs {amount}."),
        delta if delta < 0.0 => format!("This change saves {amount}."),
        _ => "This change costs nothing.".into(),
    }
}

fn rows(diff: &Diff) -> Vec<Vec<String>> {
    let row = |name: &str, side: &AtRest| {
        let counts = [side.nodes, side.pods, side.unschedulable].map(thousands);
        [&[name.into()][..], &counts, &[price(side.hourly_bill), money(side.hourly_bill * HOURS_A_MONTH, 2)]].concat()
    };
    let head = ["", "Nodes", "Pods", "Unschedulable", "An hour", "A month"].map(String::from).to_vec();
    vec![head, row("Without it", &diff.before), row("With it", &diff.after)]
}

fn method(diff: &Diff) -> String {
    format!("Both sides are fully consolidated. Prices are for {} as of {}.", diff.region, diff.prices_as_of)
}

pub fn diff_table(diff: &Diff, terminal: Terminal) -> String {
    let mut rows = rows(diff);
    rows[0].iter_mut().for_each(|heading| *heading = heading.to_uppercase());
    format!(
        "{}\n{}\n{}",
        terminal.wrap(&headline(diff), "", ""),
        columns(rows, 1..6),
        terminal.wrap(&method(diff), "", "")
    )
}

/// Names come from the input, and must not become markup, a link or a mention.
fn as_code(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

pub fn diff_markdown(diff: &Diff) -> String {
    let mut lines: Vec<String> = rows(diff).iter().map(|row| format!("| {} |", row.join(" | "))).collect();
    lines.insert(1, "| --- | ---: | ---: | ---: | ---: | ---: |".into());
    let mut changed: Vec<String> = diff.changed.iter().take(MOST_OBJECTS_NAMED).map(|name| as_code(name)).collect();
    let others = diff.changed.len() - changed.len();
    changed.extend((others > 0).then(|| counted(others, "other object")));
    let warnings: Vec<String> =
        diff.warnings.iter().map(|warning| format!("- Warning: {}", as_code(warning))).collect();
    let parts = [
        format!("**{}**", headline(diff)),
        lines.join("\n"),
        if changed.is_empty() { "No object differs.".into() } else { format!("Changed: {}.", changed.join(", ")) },
        warnings.join("\n"),
        format!(
            "Both sides are fully consolidated. Prices are for {} as of {}.",
            as_code(&diff.region),
            as_code(&diff.prices_as_of)
        ),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
}

pub fn advice_table(advised: &Advised, terminal: Terminal) -> String {
    let bill = money(advised.hourly_bill * HOURS_A_MONTH, 2);
    let costs = format!(
        "Once consolidated, the cluster costs {bill} a month, at prices for {} as of {}.",
        advised.region, advised.prices_as_of
    );
    if advised.advice.is_empty() {
        return terminal.wrap(&format!("{costs} No change that was tried saves more."), "", "");
    }
    let opening = format!("{costs} Each saving is for that one change, so they do not add up.");
    let entries = advised.advice.iter().map(|one| {
        terminal.wrap(&format!("{} a month: {}", money(one.monthly_saving, 2), one.object), "", "  ")
            + &terminal.wrap(&one.message, "  ", "  ")
            + &terminal.wrap(&format!("Risk: {}", one.risk), "  ", "  ")
    });
    [terminal.wrap(&opening, "", "")].into_iter().chain(entries).collect::<Vec<_>>().join("\n")
}
