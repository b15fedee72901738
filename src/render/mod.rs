//! Plans for people: a table for the terminal, and a page to pass on.

mod answers;
mod causes;
mod html;
mod markup;
mod summary;
mod table;
mod usage;

pub use answers::{advice_table, diff_markdown, diff_table};
use comfy_table::{CellAlignment, Table, presets};
pub use html::{Context, report};
pub use table::{Terminal, table};
pub use usage::{NodeUsage, RESOURCES, end_state};

use crate::format::Plan;
use crate::snapshot::Reason;

/// Karpenter's word `Underutilized` misleads for a node that is full but dear.
pub fn reason(reason: Reason) -> String {
    if reason == Reason::Underutilized { "cheaper elsewhere".into() } else { reason.to_string() }
}

/// What the controller would do at once, if the plan says.
pub fn actions(plan: &Plan) -> String {
    match plan.actions.as_deref() {
        None => String::new(),
        Some([]) => "\nActions: none.\n".into(),
        Some(actions) => {
            let rows =
                actions.iter().map(|one| vec![format!("  {}", one.action), one.object.clone(), one.detail.clone()]);
            format!("\nActions:\n{}", columns(rows.collect(), []))
        }
    }
}

/// Aligned columns with no rules between them. Those in `numeric` are set right.
pub fn columns(rows: Vec<Vec<String>>, numeric: impl IntoIterator<Item = usize>) -> String {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    for index in numeric {
        table.column_mut(index).into_iter().for_each(|column| column.set_cell_alignment(CellAlignment::Right));
    }
    table.trim_fmt() + "\n"
}

/// Names come from the input, and must not be able to move a terminal's cursor.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

/// Dollars, with the decimals that an hourly price needs.
pub fn price(amount: f64) -> String {
    money(amount, if amount.abs() < 100.0 { 4 } else { 2 })
}

pub fn money(amount: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", amount.abs());
    let (whole, fraction) = digits.split_at(digits.find('.').unwrap_or(digits.len()));
    let is_negative = amount < 0.0 && digits.contains(|c: char| ('1'..='9').contains(&c));
    format!("{}${}{fraction}", if is_negative { "-" } else { "" }, thousands(whole))
}

pub fn thousands(digits: impl ToString) -> String {
    let groups: Vec<String> = digits
        .to_string()
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(|group| String::from_utf8_lossy(group).into_owned())
        .collect();
    groups.join(",")
}

pub fn percent(share: f64, decimals: usize) -> String {
    format!("{:.decimals$}%", share * 100.0 + 0.0)
}

/// `1 node`, `2 nodes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}
