//! The commands that need a cluster or an AWS account.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::args::{Command, DoctorArgs, FleetArgs, KubeArgs, OptimizeArgs, Output, ServingArgs, TimingArgs};
use super::console::{self, Deadline};
use super::source::{read_catalog, read_commitments};
use super::{BadInput, CHECK_FAILED};
use crate::catalog::Catalog;
use crate::cluster::doctor::{self, Verdict};
use crate::cluster::run::{Runner, Settings, Solver, dry_run, trial};
use crate::cluster::{self, Access, Addresses, Cluster, CommitmentsReader, Listen};
use crate::control::{Config, Extent, Proposal, Scope};
use crate::input::Input;
use crate::render::counted;

/// In the loop, this is what counts as a run when garbage is collected.
const COLLECTION_PERIOD: Duration = Duration::from_mins(2);

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    cluster::block_on(async {
        match command {
            Command::Optimize(args) => return Box::pin(optimize(&args)).await,
            Command::Doctor(args) => return Box::pin(doctor(&args)).await,
            Command::Snapshot(args) => snapshot(&args).await?,
            Command::Release(args) => {
                let extent = if args.purge { Extent::Everything } else { Extent::Marks };
                console::print(&match cluster::release(&args.kube.access(), extent).await? {
                    0 => "No node has a taint, cordon or unfinished removal from dovetail.\n".to_owned(),
                    changed => format!("Released the nodes: {} changed.\n", counted(changed, "object")),
                })?;
            }
            Command::Commitments => commitments().await?,
            _ => catalog().await?,
        }
        Ok(ExitCode::SUCCESS)
    })
}

pub fn read(args: &KubeArgs, catalog: Option<Catalog>) -> anyhow::Result<(Input, Catalog)> {
    cluster::block_on(cluster::read(&args.access(), catalog))
}

pub fn configured_region() -> Option<String> {
    cluster::block_on(async { Ok(cluster::configured_region().await) }).ok()?.filter(|region| !region.is_empty())
}

pub fn context_name(args: &KubeArgs) -> Option<String> {
    args.access().context_name()
}

impl KubeArgs {
    fn access(&self) -> Access {
        Access { kubeconfig: self.kubeconfig.clone(), context: self.context.clone(), namespace: self.namespace.clone() }
    }
}

impl FleetArgs {
    /// Only the full scope launches nodes, and so needs its name.
    fn cluster(&self, scope: Scope) -> Result<Cluster, BadInput> {
        let stated = |value: &Option<String>| value.clone().filter(|value| !value.is_empty());
        let name = stated(&self.cluster_name)
            .or_else(|| (scope != Scope::Full).then(String::new))
            .ok_or_else(|| BadInput("--cluster-name is needed: the EKS cluster that new nodes join".into()))?;
        Ok(Cluster {
            name: name.into(),
            endpoint: stated(&self.cluster_endpoint),
            ca_bundle: stated(&self.cluster_ca_bundle),
            service_cidr: stated(&self.cluster_service_cidr),
            interruption_queue: stated(&self.interruption_queue),
        })
    }
}

/// One object to a line, so that it can be searched, and read back in little memory.
async fn snapshot(args: &KubeArgs) -> anyhow::Result<()> {
    let objects = cluster::redacted_objects(&args.access()).await?;
    let unreadable = objects.header().into_iter().flat_map(|header| &header.unreadable);
    console::warn_all(&unreadable.map(|object| format!("{object} is skipped: {}", object.problem)).collect::<Vec<_>>());
    console::emit(|out| objects.manifests().try_for_each(|object| writeln!(out, "---\n{object}")))
}

async fn catalog() -> anyhow::Result<()> {
    let priced = cluster::fetch_catalog(None).await?;
    priced.warnings.values().for_each(|warning| console::say("warning", warning));
    console::emit(|out| {
        serde_json::to_writer_pretty(&mut *out, &priced.catalog).map_err(Into::into).and_then(|()| writeln!(out))
    })
}

async fn commitments() -> anyhow::Result<()> {
    let (commitments, warnings) = cluster::fetch_commitments().await?;
    console::warn_all(&warnings);
    console::print("# All that this account owns. Trim each to this cluster's share before you use it.\n")?;
    console::print_as(Output::Yaml, &commitments, String::new)
}

async fn doctor(args: &DoctorArgs) -> anyhow::Result<ExitCode> {
    let (access, cluster) = (args.fleet.kube.access(), args.fleet.cluster(Scope::Full)?);
    let catalog = args.catalog.as_deref().map(read_catalog).transpose()?;
    let findings = doctor::examine(&access, &cluster, catalog.clone()).await?;
    findings.iter().try_for_each(|(verdict, message)| print_finding(*verdict, message))?;
    let mut has_failed = findings.iter().any(|(verdict, _)| *verdict == Verdict::Failure);
    if !args.launch {
        print_finding(
            Verdict::Note,
            "AWS permissions that change something are not tried; `doctor --launch` tries them",
        )?;
    } else if has_failed {
        print_finding(Verdict::Note, "no node is launched while a check fails")?;
    } else {
        let control = Config::for_trial(cluster.name.clone(), args.launch_timeout);
        let solver: Solver = Arc::new(|_, _| anyhow::bail!("doctor makes no plan"));
        let settings = Settings {
            access,
            cluster,
            control,
            catalog,
            commitments: None,
            lease_duration: Duration::ZERO,
            solver,
            stop: stop_on_signal()?,
        };
        let tell = |stage, outcome: anyhow::Result<String>| {
            has_failed |= outcome.is_err();
            // The node must be removed even if nobody reads on.
            _ = match outcome {
                Ok(what) => print_finding(Verdict::Ok, &format!("{stage}: {what}")),
                Err(error) => print_finding(Verdict::Failure, &format!("{stage}: {error:#}")),
            };
        };
        trial(&Runner::connect(settings).await?, &args.launch_image, args.launch_timeout, tell).await?;
    }
    Ok(u8::from(has_failed).into())
}

fn print_finding(verdict: Verdict, message: &str) -> anyhow::Result<()> {
    let label = match verdict {
        Verdict::Ok => "ok",
        Verdict::Note => "note",
        Verdict::Warning => "warn",
        Verdict::Failure => "FAIL",
    };
    console::print(&console::terminal().wrap(message, &format!("{label:<6}"), "      "))
}

/// A second signal ends the process at once.
fn stop_on_signal() -> anyhow::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGINT] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

async fn optimize(args: &OptimizeArgs) -> anyhow::Result<ExitCode> {
    let catalog = args.planning.catalog.as_deref().map(read_catalog).transpose()?;
    let show = |Proposal { basis, plan, .. }: &Proposal| console::print_plan(args.output, basis, plan);
    let left_out = if args.dry_run || (args.once && args.scope == Scope::Observe) {
        let proposal = rehearse(args, catalog).await?;
        console::warn_all(&proposal.plan.warnings);
        show(&proposal)?;
        proposal.plan.unschedulable.len()
    } else {
        let (stop, limit) = (stop_on_signal()?, args.planning.time_limit);
        let cut_short = stop.clone();
        let solver: Solver = Arc::new(move |snapshot, options| {
            Ok(Deadline::new(limit, cut_short.clone()).plan(snapshot, options)?.plan)
        });
        let runner = Runner::connect(settings(args, catalog, solver, stop)?).await?;
        if args.once { runner.once(args.wait, show).await? } else { for_ever(args, &runner).await.map(|()| 0)? }
    };
    Ok(if args.fail_on_unschedulable && left_out > 0 { CHECK_FAILED.into() } else { ExitCode::SUCCESS })
}

async fn for_ever(args: &OptimizeArgs, runner: &Runner) -> anyhow::Result<()> {
    if args.fail_on_unschedulable {
        tracing::warn!("--fail-on-unschedulable is not used without --once; alert on dovetail_unschedulable_pods");
    }
    let ServingArgs { metrics_port, health_probe_port, metrics_address, health_address, report_address } = args.serving;
    if args.scope != Scope::Observe && report_address.is_some() {
        tracing::warn!("--report-address is used only under --scope observe");
    }
    let metrics = Listen { address: metrics_address, port: metrics_port };
    let probes = Listen { address: health_address, port: health_probe_port };
    runner.for_ever(Addresses { metrics, probes, report: report_address }).await
}

/// Given the cluster's name, it resolves the classes and decides on actions as a real run would.
async fn rehearse(args: &OptimizeArgs, catalog: Option<Catalog>) -> anyhow::Result<Proposal> {
    let limit = args.planning.time_limit;
    let solver: Solver =
        Arc::new(move |snapshot, options| Ok(Deadline::interactive(limit).plan(snapshot, options)?.plan));
    if args.fleet.cluster(args.scope).is_ok() {
        return dry_run(&Runner::connect(settings(args, catalog, solver, Arc::default())?).await?).await;
    }
    let (mut input, catalog) = cluster::read(&args.fleet.kube.access(), catalog).await?;
    let mut snapshot = args.planning.study(catalog)?.observe(&input.objects)?;
    snapshot.warnings.append(&mut input.warnings);
    snapshot.warnings.push("no actions are listed without --cluster-name".into());
    let plan = solver(&snapshot, &args.planning.options())?;
    Ok(Proposal { basis: snapshot.into(), plan, is_basis_complete: true })
}

fn settings(
    args: &OptimizeArgs,
    catalog: Option<Catalog>,
    solver: Solver,
    stop: Arc<AtomicBool>,
) -> Result<Settings, BadInput> {
    let cluster = args.fleet.cluster(args.scope)?;
    if args.scope != Scope::Full && cluster.interruption_queue.is_some() {
        tracing::warn!("--interruption-queue is read only under --scope full");
    }
    let TimingArgs {
        batch_idle_duration,
        batch_max_duration,
        registration_timeout,
        hold_timeout,
        orphan_grace,
        lease_duration,
    } = args.timing;
    let control = Config {
        scope: args.scope,
        cluster_name: cluster.name.clone(),
        options: args.planning.options(),
        assumptions: args.planning.assumptions(),
        max_launches: args.max_launches,
        batch_idle: batch_idle_duration,
        batch_max: batch_max_duration,
        registration_timeout,
        hold_timeout,
        orphan_grace,
        collection_period: if args.once { Duration::MAX } else { COLLECTION_PERIOD },
    };
    let path = args.planning.commitments_path().map(Path::to_owned);
    let commitments = path.map(|path| Arc::new(move || read_commitments(&path)) as CommitmentsReader);
    Ok(Settings {
        access: args.fleet.kube.access(),
        cluster,
        control,
        catalog,
        commitments,
        lease_duration,
        solver,
        stop,
    })
}
