//! The commands that change nothing: `plan`, `explain` and `compare`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;

use super::args::{CompareArgs, ExplainArgs, PlanArgs, PlanningArgs, SourceArgs};
use super::console::{self, Deadline};
use super::{BadInput, PODS_LEFT_OUT, cluster};
use crate::catalog::{Catalog, Commitments};
use crate::compare::{self, Comparison};
use crate::format::{Options, Strategy};
use crate::input::{self, Input};
use crate::plan::Planned;
use crate::snapshot::Snapshot;
use crate::{explain, render, solve};

pub fn read_catalog(path: &Path) -> anyhow::Result<Catalog> {
    let refuse = |problem| {
        BadInput(format!("{}: not a usable catalog: {problem}; `dovetail catalog` writes one", path.display()))
    };
    Ok(Catalog::parse(&input::read_text(path)?).map_err(refuse)?)
}

pub fn read_commitments(path: &Path) -> anyhow::Result<Commitments> {
    let refuse = |problem| BadInput(format!("{}: not usable as commitments: {problem}", path.display()));
    Ok(Commitments::parse(&input::read_document(path)?).map_err(refuse)?)
}

impl PlanningArgs {
    /// The file of commitments, unless none is to be used.
    pub fn commitments_path(&self) -> Option<&Path> {
        if self.list_price && self.commitments.is_some() {
            console::say("warning", "--commitments is not used under --list-price");
        }
        self.commitments.as_deref().filter(|_| !self.list_price)
    }

    pub fn read_commitments(&self) -> anyhow::Result<Option<Commitments>> {
        self.commitments_path().map(read_commitments).transpose()
    }
}

fn observe(source: &SourceArgs, planning: &PlanningArgs) -> anyhow::Result<Snapshot> {
    let given = planning.catalog.as_deref().map(read_catalog).transpose()?;
    let commitments = planning.read_commitments()?;
    let (mut input, catalog) = if source.paths.is_empty() || source.cluster {
        cluster::read(&source.kube, given)?
    } else {
        (Input::default(), given.unwrap_or_else(Catalog::built_in))
    };
    let applied = input.objects.daemon_sets.clone();
    input.read_paths(&source.paths)?;
    // An edited copy of a live DaemonSet still has its UID, but is as little applied as one written afresh.
    for (key, set) in &mut input.objects.daemon_sets {
        if applied.get(key).is_some_and(|applied| applied.spec != set.spec) {
            Arc::make_mut(set).metadata.uid = Default::default();
        }
    }
    if !source.paths.is_empty()
        && !source.cluster
        && (source.kube.context.is_some() || source.kube.kubeconfig.is_some())
    {
        input.warnings.push(
            "--kubeconfig and --context are not used, since -f reads only files; add --cluster to read both".into(),
        );
    }
    let mut snapshot = Snapshot::new(&input.objects, Arc::new(catalog), &planning.assumptions())?;
    commitments.iter().for_each(|file| snapshot.commit_to(file));
    snapshot.warnings.splice(..0, input.warnings);
    // The process is about to end, and freeing a large cluster piece by piece takes longer than planning for it.
    std::mem::forget(input.objects);
    Ok(snapshot)
}

pub fn plan(args: &PlanArgs) -> anyhow::Result<ExitCode> {
    let snapshot = observe(&args.source, &args.planning)?;
    let options = Options { ignore_budgets: args.ignore_budgets, ..args.planning.options() };
    let mut planned = Deadline::interactive(args.planning.time_limit).plan(&snapshot, &options)?;
    let exported = args.export_model.as_deref().map_or(Ok(()), |path| export(&mut planned, path));
    let plan = &planned.plan;
    console::warn_all(&plan.warnings);
    console::print_plan(args.output, &snapshot, plan)?;
    if let Some(path) = &args.report {
        std::fs::write(path, render::report(&snapshot, plan))
            .with_context(|| format!("cannot write the report to {}", path.display()))?;
    }
    exported?;
    Ok(if args.fail_on_unschedulable && !plan.unschedulable.is_empty() {
        PODS_LEFT_OUT.into()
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
    let (snapshot, subject) = (observe(&args.source, &args.planning)?, &args.subject);
    let account = match snapshot.pod_id(subject).or_else(|| snapshot.pod_id(&format!("default/{subject}"))) {
        Some(pod) => {
            let plan = Deadline::interactive(args.planning.time_limit).plan(&snapshot, &args.planning.options())?.plan;
            let indent = |line: &str| if line.starts_with(' ') { "  " } else { "" };
            explain::of_pod(&snapshot, &plan, pod)
                .lines()
                .map(|line| console::terminal().wrap(line.trim(), indent(line), indent(line)))
                .collect()
        }
        None => explain::of_instance_type(&snapshot, subject).ok_or_else(|| {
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
    let catalog = Arc::new(planning.catalog.as_deref().map_or_else(|| Ok(Catalog::built_in()), read_catalog)?);
    let planner = |snapshot: &Snapshot, options: &Options| {
        Ok(Deadline::new(planning.time_limit, Arc::default()).plan(snapshot, options)?.plan)
    };
    let bench = compare::Bench {
        catalog,
        commitments: planning.read_commitments()?,
        assumptions: planning.assumptions(),
        options: planning.options(),
        planner: &planner,
    };
    let mut comparison = Comparison::default();
    for path in &args.paths {
        let mut input = Input::default();
        input.read_paths(std::slice::from_ref(path))?;
        comparison
            .inputs
            .push(bench.contest(&path.file_stem().unwrap_or(path.as_os_str()).to_string_lossy(), &mut input)?);
        console::warn_all(&input.warnings);
    }
    let starting = |name: &str| console::say("comparing", name);
    if !args.replay.is_empty() {
        comparison = bench.replays(&args.replay, starting)?;
    } else if args.paths.is_empty() {
        comparison = bench.bundled(starting)?;
    }
    console::print_as(args.output, &comparison, || comparison.table())
}
