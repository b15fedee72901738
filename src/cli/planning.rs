//! The commands that change nothing: `plan`, `explain` and `compare`.

use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;

use super::args::{CompareArgs, ExplainArgs, Output, PlanArgs, PlanningArgs, SourceArgs};
use super::console::{self, Deadline};
use super::source::read_catalog;
use super::{BadInput, CHECK_FAILED, answers};
use crate::answer::{self, Study};
use crate::api::Objects;
use crate::catalog::Catalog;
use crate::compare::Comparison;
use crate::format::Strategy;
use crate::input::Input;
use crate::plan::Planned;
use crate::snapshot::Snapshot;
use crate::{explain, render, solve};

const LEAST_SECOND_TIME: Duration = Duration::from_millis(300);
const MOST_NODES_FOR_ADVICE: usize = 1_000;

/// The objects are never freed: the process is about to end, and for a large cluster that takes longer than planning.
fn observe(
    source: &SourceArgs,
    planning: &PlanningArgs,
) -> anyhow::Result<(&'static Objects, Study<'static>, Snapshot)> {
    let (input, study) = source.read(planning)?;
    let mut snapshot = study.observe(&input.objects)?;
    snapshot.warnings.splice(..0, input.warnings);
    Ok((Box::leak(input.objects.into()), study, snapshot))
}

pub fn plan(args: &PlanArgs) -> anyhow::Result<ExitCode> {
    let (objects, mut study, snapshot) = observe(&args.source, &args.planning)?;
    study.options.ignore_budgets = args.ignore_budgets;
    let mut planned = Deadline::interactive(study.time_limit).plan(&snapshot, &study.options)?;
    let exported = args.export_model.as_deref().map_or(Ok(()), |path| export(&mut planned, path));
    let plan = &mut planned.plan;
    // The second plan may take as long as the first did, and a little more.
    let took = Duration::from_secs_f64(plan.solve_seconds);
    let time = if plan.cut_short {
        Duration::ZERO
    } else {
        study.time_limit.saturating_sub(took).min(took + LEAST_SECOND_TIME)
    };
    answer::note_held_back(&study, objects, &snapshot, plan, time);
    if args.report.is_some() || args.group_by.is_some() || (args.output != Output::Table && !study.options.list_price) {
        plan.cost_by = Some(answer::cost_by(objects, &snapshot, plan, args.group_by.as_deref()));
    }
    console::warn_all(&plan.warnings);
    console::print_plan(args.output, &snapshot, plan)?;
    if let Some(path) = &args.report {
        let is_worth_advice = (1..=MOST_NODES_FOR_ADVICE).contains(&snapshot.nodes.len());
        let advice = if is_worth_advice { answers::advice(&study, objects)?.advice } else { Vec::new() };
        let context = render::Context { cluster: &args.source.name(), advice: &advice };
        std::fs::write(path, render::report(&snapshot, plan, context))
            .with_context(|| format!("cannot write the report to {}", path.display()))?;
    }
    exported?;
    Ok(if args.fail_on_unschedulable && !plan.unschedulable.is_empty() {
        CHECK_FAILED.into()
    } else {
        ExitCode::SUCCESS
    })
}

fn export(planned: &mut Planned, path: &Path) -> anyhow::Result<()> {
    let failure = || format!("cannot write the model to {}", path.display());
    std::fs::File::create(path).with_context(failure)?;
    let mut model = solve::export(&planned.round.formulation.problem, &planned.round.solved).with_context(failure)?;
    anyhow::ensure!(model.write(path), failure());
    if !model.is_exact {
        planned.plan.warnings.push(
            "the batch is too large for the exact model, so the exported one chooses among the plan's own loads".into(),
        );
    }
    Ok(())
}

pub fn explain(args: &ExplainArgs) -> anyhow::Result<()> {
    let ((objects, study, snapshot), subject) = (observe(&args.source, &args.planning)?, &args.subject);
    let plan = || anyhow::Ok(Deadline::interactive(study.time_limit).plan(&snapshot, &study.options)?.plan);
    let wrapped = |account: String| {
        let indent = |line: &str| if line.starts_with(' ') { "  " } else { "" };
        account.lines().map(|line| console::terminal().wrap(line.trim(), indent(line), indent(line))).collect()
    };
    let named_node =
        subject.split_once('/').filter(|(kind, _)| ["node", "nodes", "no"].contains(&&*kind.to_lowercase()));
    let node = snapshot.node_once_named(named_node.map_or(subject, |(_, name)| name));
    let pod = snapshot.pod_id(subject).or_else(|| snapshot.pod_id(&format!("default/{subject}")));
    let account = match (pod, node, named_node) {
        (Some(pod), ..) => wrapped(explain::of_pod(&snapshot, &plan()?, pod)),
        (_, Some(node), _) => wrapped(answer::of_node(&study, objects, &snapshot, &plan()?, node)?),
        (.., Some((_, name))) => {
            let similar = snapshot.nodes.iter().find(|node| node.name.contains(name));
            let similar = similar.map(|node| format!("; did you mean node/{}?", node.name)).unwrap_or_default();
            anyhow::bail!(BadInput(format!("the input has no node {name}{similar}")))
        }
        _ => explain::of_instance_type(&snapshot, subject).ok_or_else(|| {
            let name = subject.rsplit('/').next().unwrap_or(subject);
            let similar = snapshot
                .pods
                .iter()
                .find(|pod| pod.key.contains(name))
                .map(|pod| format!("; did you mean {}?", pod.key));
            BadInput(format!(
                "{subject} is neither a pod of the input, as NAMESPACE/POD, nor a type of the catalog{}",
                similar.unwrap_or_default()
            ))
        })?,
    };
    console::warn_all(&snapshot.warnings);
    console::print(&account)
}

pub fn compare(args: &CompareArgs) -> anyhow::Result<()> {
    let planning = &args.planning;
    if planning.strategy == Strategy::Greedy {
        console::say("warning", "--strategy is not used: compare runs both");
    }
    let study = planning.study(planning.catalog.as_deref().map_or_else(|| Ok(Catalog::built_in()), read_catalog)?)?;
    let mut comparison = Comparison::default();
    for path in &args.paths {
        let mut input = Input::default();
        input.read_paths(std::slice::from_ref(path))?;
        comparison
            .inputs
            .push(study.contest(&path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy(), &mut input)?);
        console::warn_all(&input.warnings);
    }
    let starting = |name: &str| console::say("comparing", name);
    if !args.replay.is_empty() {
        comparison = study.replays(&args.replay, starting)?;
    } else if args.paths.is_empty() {
        comparison = study.bundled(starting)?;
    }
    console::print_as(args.output, &comparison, || comparison.table())
}
