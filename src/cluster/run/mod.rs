//! `dovetail optimize`: cycles under the Lease, for one run or for ever.

mod dry_run;
mod session;
mod trial;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
pub use dry_run::dry_run;
use jiff::Timestamp;
use session::Session;
pub use trial::trial;

use super::aws::Aws;
use super::kube::{Access, Attempt, BesideKarpenter, Election, Fence, Kube, Leadership, Store};
use super::metrics::{Addresses, Metrics};
use super::observe::{Cluster, CommitmentsFile, CommitmentsReader, Services};
use crate::catalog::Catalog;
use crate::control::{Config, Proposal, Scope};
use crate::format::{Options, Plan};
use crate::snapshot::Snapshot;

/// Solves that may follow failed launches once `--wait` is over. Each sets more aside, so few are ever needed.
const MOST_RETRIES: usize = 30;
/// How long a run may go on after `--wait`, to finish the launches and other actions that it has begun.
const WIND_DOWN: Duration = Duration::from_mins(3);
/// How long a run waits for another's Lease to lapse, beyond its own `--lease-duration`.
const LONGEST_FOREIGN_LEASE: Duration = Duration::from_mins(1);
const LEASE_SLACK: Duration = Duration::from_secs(2);
/// How often a signal is looked for.
const SIGNAL_POLL: Duration = Duration::from_millis(200);
/// The same failure is logged this often, not at every try.
const REPEAT_FAILURE: Duration = Duration::from_mins(1);

pub type Solver = Arc<dyn Fn(&Snapshot, &Options) -> anyhow::Result<Plan> + Send + Sync>;

pub struct Settings {
    pub access: Access,
    pub cluster: Cluster,
    pub control: Config,
    pub catalog: Option<Catalog>,
    pub commitments: Option<CommitmentsReader>,
    pub lease_duration: Duration,
    pub solver: Solver,
    /// Set by a signal.
    pub stop: Arc<AtomicBool>,
}

pub struct Runner {
    settings: Settings,
    services: Services,
    election: Election,
}

impl Runner {
    pub async fn connect(mut settings: Settings) -> anyhow::Result<Self> {
        let (kube, namespace) = (Kube::connect(&settings.access).await?, settings.access.namespace());
        let scope = settings.control.scope;
        let election = Election::new(&kube, &namespace, settings.lease_duration, scope);
        let (cluster, catalog) = (settings.cluster.clone(), settings.catalog.take().map(Arc::new));
        // With a catalog, only the full scope asks AWS anything. And an observer can do with the built-in one.
        let fallback = catalog.clone().or_else(|| (scope == Scope::Observe).then(|| Catalog::built_in().into()));
        let region = fallback.as_ref().filter(|_| scope != Scope::Full).map(|catalog| catalog.region.as_str());
        let (store, aws) = (Store::new(&kube, &namespace), Aws::connect_or_in(region).await?);
        let commitments = match settings.commitments.take() {
            Some(reader) => Some(CommitmentsFile::open(reader, &store).await?.into()),
            None => None,
        };
        Ok(Self {
            services: Services {
                cluster,
                kube,
                store,
                aws,
                catalog,
                commitments,
                scope,
                metrics: Metrics::new(scope, settings.cluster.name.clone()).into(),
            },
            settings,
            election,
        })
    }

    fn is_stopping(&self) -> bool {
        self.settings.stop.load(Ordering::Relaxed)
    }

    async fn pause(&self, length: Duration) {
        let end = Instant::now() + length;
        while !self.is_stopping() && Instant::now() < end {
            tokio::time::sleep(end.saturating_duration_since(Instant::now()).min(SIGNAL_POLL)).await;
        }
    }

    /// Rivals wait for different lengths, so that they do not collide again.
    async fn stand_by(&self) {
        const SHORTEST: Duration = Duration::from_millis(300);
        const SPREAD_MICROS: i32 = 700_000;
        let jitter = Timestamp::now().subsec_microsecond() % SPREAD_MICROS;
        self.pause(SHORTEST + Duration::from_micros(jitter.unsigned_abs().into())).await;
    }

    async fn work<T>(
        &self,
        fence: Fence,
        work: impl AsyncFnOnce(&mut Session<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut session = Session::start(self, fence).await?;
        let outcome = work(&mut session).await;
        session.end().await;
        outcome
    }

    async fn lead<T>(
        &self,
        leadership: Leadership,
        work: impl AsyncFnOnce(&mut Session<'_>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        self.services.metrics.leader.set(1);
        let outcome = self.work(leadership.fence.clone(), work).await;
        leadership.give_up().await;
        self.services.metrics.stand_down();
        outcome
    }

    /// Stays for `wait` after its first plan, which `show` is given. Returns how many pods the last plan left out.
    pub async fn once(&self, wait: Duration, show: impl Fn(&Proposal) -> anyhow::Result<()>) -> anyhow::Result<usize> {
        let started = Instant::now();
        loop {
            let patience = match self.election.attempt().await? {
                Attempt::Won(leadership) => {
                    return self.lead(leadership, async |session| self.run_once(session, wait, show).await).await;
                }
                Attempt::Held(duration) => {
                    duration.min(LONGEST_FOREIGN_LEASE).max(self.settings.lease_duration) + LEASE_SLACK
                }
            };
            if started.elapsed() > patience || self.is_stopping() {
                tracing::info!("another dovetail holds the Lease, so this run does nothing");
                return Ok(0);
            }
            self.stand_by().await;
        }
    }

    async fn run_once(
        &self,
        session: &mut Session<'_>,
        wait: Duration,
        show: impl Fn(&Proposal) -> anyhow::Result<()>,
    ) -> anyhow::Result<usize> {
        let (mut leaves_at, mut left_out, mut retries, mut failure) = (None::<Instant>, 0, 0, None);
        let started = Instant::now();
        while !self.is_stopping() {
            let is_over = leaves_at.is_some_and(|end| Instant::now() >= end);
            let may_solve = !is_over || (session.controller.owes_solve() && retries < MOST_RETRIES);
            let turn = session.cycle(may_solve)?;
            if let Some(proposal) = &turn.proposal {
                leaves_at.map_or_else(|| show(proposal), |_| Ok(()))?;
                (left_out, retries) = (proposal.plan.unschedulable.len(), retries + usize::from(is_over));
                let is_at_rest = !turn.is_busy && proposal.plan.changes_nothing();
                let end = leaves_at.unwrap_or(Instant::now() + wait);
                leaves_at = Some(if is_at_rest { end.min(Instant::now()) } else { end });
            }
            failure = turn.failure;
            // A run that cannot make its first plan only does what needs none.
            let gave_up_at = (leaves_at.is_none() && failure.is_some()).then_some(started);
            let is_owed = session.controller.owes_solve() && retries < MOST_RETRIES && failure.is_none();
            let has_ended = session.is_idle() && !turn.awaits_readings && !is_owed;
            let is_finished = (is_over || gave_up_at.is_some()) && has_ended;
            if is_finished || leaves_at.or(gave_up_at).is_some_and(|end| end.elapsed() > WIND_DOWN) {
                break;
            }
            session.wait(leaves_at.filter(|_| !is_over)).await;
        }
        if let Some(failure) = failure {
            bail!(failure);
        }
        let errors = session.failing_tasks();
        ensure!(errors == 0, "{errors} tasks failed, as logged above; the next run tries them again");
        Ok(left_out)
    }

    pub async fn for_ever(&self, addresses: Addresses) -> anyhow::Result<()> {
        let metrics = &self.services.metrics;
        metrics.serve(addresses).await?;
        let mut last: Option<(String, Instant)> = None;
        let mut report = |failure: &str| {
            metrics.count_error("pass");
            if last.as_ref().is_none_or(|(said, when)| said != failure || when.elapsed() > REPEAT_FAILURE) {
                tracing::error!("{failure}");
                last = Some((failure.into(), Instant::now()));
            }
        };
        while !self.is_stopping() {
            let cycles = async |session: &mut Session<'_>| {
                while !self.is_stopping() {
                    let failure = session.cycle(true)?.failure;
                    failure.iter().for_each(|failure| report(failure));
                    metrics.beat(failure);
                    session.wait(None).await;
                }
                Ok(())
            };
            let outcome = if self.services.scope == Scope::Observe {
                self.work(Fence::always_closed(), cycles).await
            } else {
                match self.election.attempt().await {
                    Ok(Attempt::Won(leadership)) => self.lead(leadership, cycles).await,
                    other => other.map(drop),
                }
            };
            match outcome {
                Ok(()) => metrics.beat(None),
                Err(error) => {
                    report(&format!("{error:#}"));
                    // Standing by is no fault, beside Karpenter either.
                    metrics.beat((!error.is::<BesideKarpenter>()).then(|| format!("{error:#}")));
                }
            }
            self.pause(Duration::from_secs(1)).await;
            self.stand_by().await;
        }
        Ok(())
    }
}
