//! `diff` and `advise`.

use std::process::ExitCode;

use super::args::{AdviseArgs, DiffArgs, DiffOutput, Output};
use super::{BadInput, CHECK_FAILED, console};
use crate::answer::{self, Study};
use crate::api::Objects;
use crate::format::Advised;
use crate::input::Input;
use crate::render;

pub fn diff(args: &DiffArgs) -> anyhow::Result<ExitCode> {
    let reads_standard_input = |paths: &[std::path::PathBuf]| paths.iter().any(|path| path.as_os_str() == "-");
    if reads_standard_input(&args.source.paths) && reads_standard_input(&args.with) {
        anyhow::bail!(BadInput("only one of -f and --with can be standard input".into()));
    }
    let mut change = Input::default();
    change.read_paths(&args.with)?;
    let (input, study) = args.source.read(&args.planning)?;
    let mut diff = answer::diff(&study, &input.objects, &change.objects)?;
    diff.warnings.splice(..0, input.warnings.into_iter().chain(change.warnings));
    console::warn_all(&diff.warnings);
    match args.output {
        DiffOutput::Table => console::print(&render::diff_table(&diff, console::terminal()))?,
        DiffOutput::Markdown => console::print(&render::diff_markdown(&diff))?,
        DiffOutput::Json => console::print_as(Output::Json, &diff, String::new)?,
        DiffOutput::Yaml => console::print_as(Output::Yaml, &diff, String::new)?,
    }
    let strands_pods = diff.after.unschedulable > diff.before.unschedulable;
    let fails = args.fail_above.is_some_and(|most| diff.monthly_delta > most || strands_pods);
    Ok(if fails { CHECK_FAILED.into() } else { ExitCode::SUCCESS })
}

pub fn advice(study: &Study<'_>, objects: &Objects) -> anyhow::Result<Advised> {
    answer::advise(study, objects, |number, all, object| {
        console::say("trying", &format!("{number} of {all}, {object}"))
    })
}

pub fn advise(args: &AdviseArgs) -> anyhow::Result<()> {
    let (input, study) = args.source.read(&args.planning)?;
    let mut advised = advice(&study, &input.objects)?;
    advised.warnings.splice(..0, input.warnings);
    console::warn_all(&advised.warnings);
    console::print_as(args.output, &advised, || render::advice_table(&advised, console::terminal()))
}
