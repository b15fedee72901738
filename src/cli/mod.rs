//! The commands: each reads the outside world, calls the pure core, and prints.

mod answers;
mod args;
#[cfg(feature = "cluster")]
mod cluster;
mod console;
mod planning;
mod source;

use std::process::ExitCode;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};

use crate::input::{BadInput, InputError};
use crate::snapshot::SnapshotError;

/// The exit status under `--fail-on-unschedulable` and `--fail-above`.
const CHECK_FAILED: u8 = 3;

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let cli = Cli::parse();
    console::start_logging(cli.log_level, cli.log_format);
    dispatch(cli.command).unwrap_or_else(|error| {
        match cli.log_format {
            args::LogFormat::Json => tracing::error!("{error:#}"),
            args::LogFormat::Text => console::say("error", &format!("{error:#}")),
        }
        let is_bad_input = error
            .chain()
            .any(|cause| cause.is::<BadInput>() || cause.is::<InputError>() || cause.is::<SnapshotError>());
        ExitCode::from(if is_bad_input { 2 } else { 1 })
    })
}

fn dispatch(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Plan(args) => return planning::plan(&args),
        Command::Diff(args) => return answers::diff(&args),
        Command::Advise(args) => answers::advise(&args)?,
        Command::Explain(args) => planning::explain(&args)?,
        Command::Compare(args) => planning::compare(&args)?,
        Command::Crds => {
            let rules = crate::input::yaml_value(crate::api::crd::RULES).unwrap_or_default();
            let documents = crate::api::crd::definitions(&rules)
                .iter()
                .map(serde_saphyr::to_string)
                .collect::<Result<Vec<_>, _>>()?;
            console::print(&documents.join("---\n"))?;
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "dovetail", &mut script);
            console::emit(|out| out.write_all(&script))?;
        }
        live => return cluster::run(live),
    }
    Ok(ExitCode::SUCCESS)
}

#[cfg(not(feature = "cluster"))]
mod cluster {
    use super::BadInput;
    use super::args::{Command, KubeArgs};
    use crate::catalog::Catalog;
    use crate::input::Input;

    fn missing() -> anyhow::Error {
        BadInput("this build lacks the `cluster` feature, so it plans only for files; pass -f".into()).into()
    }

    pub fn run(_: Command) -> anyhow::Result<std::process::ExitCode> {
        Err(missing())
    }

    pub fn configured_region() -> Option<String> {
        ["AWS_REGION", "AWS_DEFAULT_REGION"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|region| !region.is_empty()))
    }

    pub fn context_name(_: &KubeArgs) -> Option<String> {
        None
    }

    pub fn read(_: &KubeArgs, _: Option<Catalog>) -> anyhow::Result<(Input, Catalog)> {
        Err(missing())
    }
}
