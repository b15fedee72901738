//! The optimizer beside greedy packing, on the same inputs.

mod replay;
mod stage;
mod week;

use serde::Serialize;

use crate::answer::Study;
use crate::format::{Options, Strategy, dollars};
use crate::input::Input;
use crate::render::{NodeUsage, columns, end_state, money, percent, price, thousands};
use replay::Replay;
pub use replay::Script;

macro_rules! bundled {
    ($($name:literal)+) => { [$(($name, include_str!(concat!("../../bench-data/inputs/", $name, ".yaml")))),+] };
}

const BUNDLED: [(&str, &str); 10] = bundled!("web-100" "web-2k" "web-2k-capped" "batch-10k" "batch-100k" "gpu-1k" "stateful-500" "daemonsets-1k" "spot-5k" "mixed-5k");

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Comparison {
    format_version: u32,
    pub inputs: Vec<Contest>,
    replays: Vec<Replay>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Contest {
    name: String,
    pods: usize,
    /// As a share of greedy's cost at list price, and of its bill.
    saving: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    bill_saving: Option<f64>,
    greedy: Entry,
    optimal: Entry,
}

/// The cluster once one strategy's plan is carried out.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    hourly_cost: f64,
    /// Absent at list price.
    #[serde(skip_serializing_if = "Option::is_none")]
    hourly_bill: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bill_lower_bound: Option<f64>,
    nodes: usize,
    unschedulable: usize,
    cpu_utilisation: f64,
    memory_utilisation: f64,
    lower_bound: Option<f64>,
    gap: Option<f64>,
    seconds: f64,
}

impl Entry {
    fn paid(&self) -> f64 {
        self.hourly_bill.unwrap_or(self.hourly_cost)
    }
}

fn saving(greedy: f64, optimal: f64) -> f64 {
    if greedy > 0.0 { dollars(1.0 - optimal / greedy) } else { 0.0 }
}

fn bill_saving(greedy: Option<f64>, optimal: Option<f64>) -> Option<f64> {
    Some(saving(greedy?, optimal?))
}

impl Study<'_> {
    pub fn bundled(&self, starting: impl Fn(&str)) -> anyhow::Result<Comparison> {
        let mut comparison = Comparison::default();
        for (name, manifests) in BUNDLED {
            starting(name);
            let mut input = Input::default();
            input.read(name, manifests.as_bytes())?;
            comparison.inputs.push(self.contest(name, &mut input)?);
        }
        Ok(Comparison { inputs: comparison.inputs, ..self.replays(&[Script::Arrivals, Script::Day], starting)? })
    }

    pub fn replays(&self, scripts: &[Script], starting: impl Fn(&str)) -> anyhow::Result<Comparison> {
        let (mut services, mut comparison) = (Input::default(), Comparison::default());
        services.read(BUNDLED[1].0, BUNDLED[1].1.as_bytes())?;
        for script in scripts {
            starting(script.name());
            comparison.replays.push(self.replay(*script, &services.objects)?);
        }
        Ok(comparison)
    }

    /// Adds the snapshot's warnings to the input's.
    pub fn contest(&self, name: &str, input: &mut Input) -> anyhow::Result<Contest> {
        let snapshot = self.observe(&input.objects)?;
        input.warnings.extend(snapshot.warnings.clone());
        let entry = |strategy| {
            let plan = self.plan(&snapshot, &Options { strategy, ..self.options })?;
            let nodes = end_state(&snapshot, &plan);
            let [cpu_utilisation, memory_utilisation] = NodeUsage::fullness(&nodes).map(dollars);
            anyhow::Ok(Entry {
                hourly_cost: dollars(plan.current_hourly_cost + plan.net_cost()),
                hourly_bill: plan.bill.as_ref().map(|bill| bill.after.total),
                bill_lower_bound: plan.bill.as_ref().and_then(|bill| bill.lower_bound),
                nodes: nodes.len(),
                unschedulable: plan.unschedulable.len(),
                cpu_utilisation,
                memory_utilisation,
                lower_bound: plan.lower_bound.map(|bound| dollars(plan.current_hourly_cost + bound)),
                gap: plan.gap,
                seconds: plan.solve_seconds,
            })
        };
        let (greedy, optimal) = (entry(Strategy::Greedy)?, entry(Strategy::Optimal)?);
        Ok(Contest {
            name: name.into(),
            pods: snapshot.pods.len(),
            saving: saving(greedy.hourly_cost, optimal.hourly_cost),
            bill_saving: bill_saving(greedy.hourly_bill, optimal.hourly_bill),
            greedy,
            optimal,
        })
    }
}

impl Default for Comparison {
    fn default() -> Self {
        Self { format_version: 1, inputs: Vec::new(), replays: Vec::new() }
    }
}

impl Comparison {
    pub fn table(&self) -> String {
        let contests = (!self.inputs.is_empty()).then(|| self.table_of_inputs());
        let replays = (!self.replays.is_empty()).then(|| self.table_of_replays());
        let note = "Greedy is a re-implementation of Karpenter's method, not Karpenter itself.\n".to_owned();
        [contests, replays, Some(note)].into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    fn table_of_inputs(&self) -> String {
        let mut rows = vec![
            ["INPUT", "PODS", "STRATEGY", "AN HOUR", "SAVING", "NODES", "CPU", "MEM", "LEFT", "BOUND", "GAP", "TIME"]
                .map(String::from)
                .to_vec(),
        ];
        for contest in &self.inputs {
            let lines = [
                (contest.name.clone(), thousands(contest.pods), "greedy", &contest.greedy, String::new()),
                (
                    String::new(),
                    String::new(),
                    "optimal",
                    &contest.optimal,
                    percent(contest.bill_saving.unwrap_or(contest.saving), 1),
                ),
            ];
            rows.extend(lines.map(|(name, pods, strategy, entry, saving)| {
                let used = [entry.cpu_utilisation, entry.memory_utilisation].map(|share| percent(share, 0));
                let proof =
                    [entry.bill_lower_bound.or(entry.lower_bound).map(price), entry.gap.map(|gap| percent(gap, 2))]
                        .map(Option::unwrap_or_default);
                let head = [name, pods, strategy.into(), price(entry.paid()), saving, thousands(entry.nodes)];
                [&head[..], &used, &[thousands(entry.unschedulable)], &proof, &[format!("{:.2}s", entry.seconds)]]
                    .concat()
            }));
        }
        columns(rows, [1].into_iter().chain(3..12))
    }

    fn table_of_replays(&self) -> String {
        let head = [
            "REPLAY",
            "STRATEGY",
            "SPENT",
            "SAVING",
            "EVICTIONS",
            "LAST NODES",
            "MINUTES DOWN",
            "LAUNCHED",
            "GONE AGAIN",
        ];
        let mut rows = vec![head.map(String::from).to_vec()];
        for replay in &self.replays {
            for (name, strategy, run, saving) in [
                (replay.name, "greedy", &replay.greedy, String::new()),
                ("", "optimal", &replay.optimal, percent(replay.bill_saving.unwrap_or(replay.saving), 1)),
            ] {
                let counts =
                    [run.evictions, run.nodes, run.minutes_wholly_down, run.nodes_launched, run.nodes_removed_again];
                rows.push(
                    [
                        &[name.into(), strategy.into(), money(run.bill.unwrap_or(run.dollars), 2), saving][..],
                        &counts.map(thousands),
                    ]
                    .concat(),
                );
            }
        }
        columns(rows, 2..head.len())
    }
}
