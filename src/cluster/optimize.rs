//! `dovetail optimize`: passes under the Lease, for one run or for ever.

use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use jiff::Timestamp;

use super::act::{self, Actor, Pass, Setting};
use super::aws::Aws;
use super::kube::{Kube, Leadership, Mirror, NODE_CLAIM, NODE_CLASS, NODE_POOL, Store};
use super::metrics::Metrics;
use super::{cluster_name, namespace_of};
use crate::api::Object;
use crate::cli::args::OptimizeArgs;
use crate::cli::console::{self, Deadline};
use crate::cli::{PODS_LEFT_OUT, read_catalog};
use crate::snapshot::Snapshot;

/// Solves in a row that may follow a failed launch at once. Each benches more, so few are ever needed.
const MOST_RETRIES: usize = 30;
const BUSY_PAUSE: Duration = Duration::from_millis(500);
const IDLE_PAUSE: Duration = Duration::from_secs(5);

pub async fn run(args: OptimizeArgs) -> anyhow::Result<ExitCode> {
    let catalog = args.planning.catalog.as_deref().map(read_catalog).transpose()?;
    if args.dry_run {
        return dry_run(&args, catalog).await;
    }
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [signal_hook::consts::SIGTERM, signal_hook::consts::SIGINT] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, stop.clone())?;
        signal_hook::flag::register(signal, stop.clone())?;
    }
    let (cluster_name, kube) = (cluster_name(&args.fleet)?, Kube::connect(&args.fleet.kube).await?);
    let store = Store::new(&kube, &namespace_of(&args.fleet.kube));
    let setting = Setting {
        cluster_name,
        store,
        kube,
        aws: Aws::connect().await?,
        catalog: catalog.map(Arc::new),
        metrics: Metrics::new().into(),
        stop,
        args,
    };
    if setting.args.once { once(&setting).await } else { for_ever(&setting).await }
}

fn exit_code(args: &OptimizeArgs, left_out: usize) -> ExitCode {
    if args.fail_on_unschedulable && left_out > 0 { PODS_LEFT_OUT.into() } else { ExitCode::SUCCESS }
}

/// Unlike `plan`, it resolves the classes' selectors as a real run would.
async fn dry_run(args: &OptimizeArgs, catalog: Option<crate::catalog::Catalog>) -> anyhow::Result<ExitCode> {
    let kube = Kube::connect(&args.fleet.kube).await?;
    let store = Store::new(&kube, &namespace_of(&args.fleet.kube));
    let (mut input, catalog) = super::observe(&kube, &store, catalog).await?;
    if let Ok(name) = cluster_name(&args.fleet) {
        let aws = Aws::connect().await?;
        let version = act::bootstrap(&name, &args.fleet, &aws, &kube, &store).await?.version;
        let mut header = input.objects.header().cloned().unwrap_or_default();
        for (name, class) in input.objects.node_classes.clone() {
            match aws.resolve(&class, &version).await {
                Ok(resolved) => {
                    header.reservations.extend(resolved.free_instances.clone());
                    input.objects.insert(Object::NodeClass(act::with_status(&class, &resolved).into()));
                }
                Err(error) => {
                    let users = input
                        .objects
                        .node_pools
                        .values()
                        .filter(|pool| pool.spec.template.spec.node_class_ref.name == name);
                    header.stalled_pools.extend(users.map(|pool| {
                        (pool.metadata.name.clone(), format!("its EC2NodeClass {name} is not ready: {error:#}").into())
                    }));
                }
            }
        }
        input.objects.mark_live(crate::api::SnapshotHeader { taken_at: Some(Timestamp::now()), ..header });
    }
    let mut snapshot = Snapshot::new(&input.objects, catalog.into(), &args.planning.assumptions())?;
    snapshot.warnings.append(&mut input.warnings);
    let plan = Deadline::interactive(args.planning.time_limit).plan(&snapshot, &args.planning.options())?.plan;
    console::warn_all(&plan.warnings);
    console::print_plan(args.output, &snapshot, &plan)?;
    Ok(exit_code(args, plan.unschedulable.len()))
}

impl Setting {
    fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    async fn pause(&self, length: Duration) {
        let end = Instant::now() + length;
        while !self.is_stopping() && Instant::now() < end {
            tokio::time::sleep((end - Instant::now()).min(Duration::from_millis(50))).await;
        }
    }

    /// Rivals wait for different lengths, so that they do not collide again.
    async fn stand_by(&self) {
        self.pause(Duration::from_millis(
            300 + u64::from(Timestamp::now().subsec_nanosecond().unsigned_abs()) / 1000 % 700,
        ))
        .await;
    }

    async fn try_lead(&self) -> anyhow::Result<Option<Leadership>> {
        Leadership::try_take(&self.kube, &namespace_of(&self.args.fleet.kube), self.args.timing.lease_duration).await
    }

    /// Passes until `goes_on` says otherwise, a signal comes or the Lease is lost. The cluster is read only once the
    /// Lease is held, so all that an earlier holder did is seen.
    async fn lead(
        &self,
        leadership: Leadership,
        mut goes_on: impl FnMut(anyhow::Result<Pass>) -> anyhow::Result<bool>,
    ) -> anyhow::Result<()> {
        self.metrics.leader.set(1);
        let passes = async {
            let mirror = Mirror::list(&self.kube).await?;
            if let Some(missing) =
                [NODE_POOL, NODE_CLAIM, NODE_CLASS].into_iter().find(|resource| !mirror.serves(*resource))
            {
                bail!(
                    "the cluster has no {} CRD; install them with `dovetail crds | kubectl create -f -`",
                    missing.kind
                );
            }
            let _watches = mirror.watch();
            let actor = Actor::new(self, mirror.clone(), leadership.fence.clone()).await?;
            let mut retries = 0;
            while !self.is_stopping() {
                ensure!(leadership.fence.is_open(), "the Lease is lost");
                self.metrics.beat();
                let started = Instant::now();
                let pass = actor.pass().await;
                let (is_busy, again) = pass.as_ref().map_or((true, false), |pass| (pass.is_busy, pass.again));
                retries = if again { retries + 1 } else { 0 };
                let is_failing = pass.as_ref().map_or(true, |pass| pass.errors > 0);
                if self.is_stopping() || !(goes_on(pass)? || (1..MOST_RETRIES).contains(&retries)) {
                    break;
                }
                if !(1..MOST_RETRIES).contains(&retries) {
                    // However fast things change, at least half of the time is rest.
                    self.pause(
                        started.elapsed().clamp(Duration::from_millis(100), Duration::from_secs(1))
                            + if is_failing { Duration::from_secs(1) } else { Duration::ZERO },
                    )
                    .await;
                    tokio::select! {
                        () = mirror.changed() => {}
                        () = self.pause(if is_busy { BUSY_PAUSE } else { IDLE_PAUSE }) => {}
                    }
                }
            }
            Ok(())
        };
        let outcome = passes.await;
        leadership.give_up().await;
        self.metrics.leader.set(0);
        outcome
    }
}

async fn once(setting: &Setting) -> anyhow::Result<ExitCode> {
    let (args, started) = (&setting.args, Instant::now());
    let leadership = loop {
        match setting.try_lead().await? {
            Some(leadership) => break leadership,
            None if started.elapsed() <= args.timing.lease_duration + Duration::from_secs(1)
                && !setting.is_stopping() =>
            {
                setting.stand_by().await
            }
            None => {
                tracing::info!("another dovetail holds the Lease, so this run does nothing");
                return Ok(ExitCode::SUCCESS);
            }
        }
    };
    let (mut leaves_at, mut left_out, mut errors) = (None, 0, 0);
    let goes_on = |pass: anyhow::Result<Pass>| {
        let has_time = leaves_at.is_some_and(|end| Instant::now() < end);
        let pass = match pass {
            Err(error) if has_time => {
                tracing::error!("{error:#}");
                errors = 1;
                return Ok(true);
            }
            pass => pass?,
        };
        errors = pass.errors;
        if let Some((snapshot, plan)) = &pass.planned {
            left_out = plan.unschedulable.len();
            if leaves_at.is_none() {
                console::print_plan(args.output, snapshot, plan)?;
            }
        }
        let end = *leaves_at.get_or_insert(Instant::now() + args.wait);
        Ok(Instant::now() < end && pass.is_busy)
    };
    setting.lead(leadership, goes_on).await?;
    ensure!(errors == 0, "{errors} tasks failed, as logged above; the next run tries them again");
    Ok(exit_code(args, left_out))
}

async fn for_ever(setting: &Setting) -> anyhow::Result<ExitCode> {
    if setting.args.fail_on_unschedulable {
        tracing::warn!("--fail-on-unschedulable is not used without --once; alert on dovetail_unschedulable_pods");
    }
    setting.metrics.serve(&setting.args.serving).await?;
    // The same failure is logged once a minute, not at every try.
    let mut last: Option<(String, Instant)> = None;
    let mut report = |error: &anyhow::Error| {
        setting.metrics.count_error("pass");
        let message = format!("{error:#}");
        if last.as_ref().is_none_or(|(said, when)| *said != message || when.elapsed() > Duration::from_mins(1)) {
            tracing::error!("{message}");
            last = Some((message, Instant::now()));
        }
    };
    while !setting.is_stopping() {
        setting.metrics.beat();
        let outcome = match setting.try_lead().await {
            Ok(Some(leadership)) => {
                let goes_on = |pass: anyhow::Result<Pass>| {
                    pass.map_or_else(|error| report(&error), drop);
                    Ok(true)
                };
                setting.lead(leadership, goes_on).await
            }
            waiting => waiting.map(drop),
        };
        outcome.unwrap_or_else(|error| report(&error));
        setting.pause(Duration::from_secs(1)).await;
        setting.stand_by().await;
    }
    Ok(ExitCode::SUCCESS)
}
