//! The cycle: reports and readings in, actions and solves out. Nothing in it waits for the network.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Runner;
use crate::cluster::execute::Executor;
use crate::cluster::kube::Fence;
use crate::cluster::observe::{Cache, Observer};
use crate::control::{Chain, Controller, Proposal, Report, Scope, SolveOrder, State, Subject};
use crate::snapshot::age;

/// However fast things change, a cycle is followed by as much rest as it took, within these bounds.
const SHORTEST_REST: Duration = Duration::from_millis(50);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// The wall clock may jump, and the Lease may lapse with no event.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// A solve that has not ended by then counts as a failure, until it has.
const LONGEST_SOLVE: Duration = Duration::from_mins(15);
/// How long actions in flight may go on after a signal.
const TIME_TO_STOP: Duration = Duration::from_secs(10);

enum Ended {
    Chain(Report),
    Solve(Box<anyhow::Result<Proposal>>),
}

/// What lasts as long as the Lease is held.
pub struct Session<'a> {
    runner: &'a Runner,
    fence: Fence,
    cache: Cache,
    observer: Observer,
    executor: Arc<Executor>,
    pub controller: Controller,
    watches: JoinSet<()>,
    chains: JoinSet<()>,
    /// Chains and solves that have not been heard of.
    outstanding: usize,
    ended: (mpsc::UnboundedSender<Ended>, mpsc::UnboundedReceiver<Ended>),
    /// The subjects whose last chain met an error.
    failing: BTreeSet<Subject>,
    /// Why the last solve gave no plan, until one does.
    solve_failure: Option<String>,
    solving_since: Option<Instant>,
    warned: BTreeSet<String>,
    rest: Duration,
    wake_at: Timestamp,
}

/// What a cycle found and did.
#[derive(Default)]
pub struct Turn {
    /// The plan that it acted on.
    pub proposal: Option<Proposal>,
    /// Why nothing can be planned, if so.
    pub failure: Option<String>,
    pub is_busy: bool,
    pub awaits_readings: bool,
}

impl<'a> Session<'a> {
    /// The cluster is read only once the Lease is held, so all that an earlier holder did is seen.
    pub async fn start(runner: &'a Runner, fence: Fence) -> anyhow::Result<Self> {
        let services = &runner.services;
        let acts = services.scope != Scope::Observe;
        let state = async { if acts { services.store.state().await } else { Ok(State::default()) } };
        let ((cache, watches), state) = tokio::try_join!(Cache::watch(&services.kube), state)?;
        if acts {
            cache.require_crds()?;
        }
        let executor =
            Executor::new(services.kube.clone(), cache.clone(), fence.clone(), Some(services.clone()), state.clone());
        Ok(Self {
            observer: Observer::start(services.clone(), cache.clone(), fence.clone()),
            executor: executor.into(),
            controller: Controller::new(runner.settings.control.clone(), state),
            watches,
            chains: JoinSet::new(),
            outstanding: 0,
            ended: mpsc::unbounded_channel(),
            failing: BTreeSet::new(),
            solve_failure: None,
            solving_since: None,
            warned: BTreeSet::new(),
            rest: Duration::ZERO,
            wake_at: Timestamp::MIN,
            runner,
            fence,
            cache,
        })
    }

    /// An observer holds no Lease, and needs no CRD.
    fn acts(&self) -> bool {
        self.runner.services.scope != Scope::Observe
    }

    pub fn is_idle(&self) -> bool {
        self.outstanding == 0
    }

    pub fn failing_tasks(&self) -> usize {
        self.failing.len() + self.observer.failing_tasks()
    }

    /// An error ends the session: the Lease is lost, or a task has panicked and left its work undone.
    pub fn cycle(&mut self, may_solve: bool) -> anyhow::Result<Turn> {
        if self.acts() {
            self.fence.ensure_not_lost()?;
        }
        for tasks in [&mut self.chains, &mut self.watches, &mut self.observer.tasks] {
            std::iter::from_fn(|| tasks.try_join_next()).collect::<Result<(), _>>()?;
        }
        let (started, now) = (Instant::now(), Timestamp::now());
        self.wake_at = crate::snapshot::later(now, RETRY_AFTER);
        let proposal = self.take_ended(now);
        let turn = if self.fence.is_open() || !self.acts() {
            self.reconcile(proposal, may_solve, now)
        } else {
            Err(anyhow::anyhow!("the Lease has lapsed"))
        };
        self.rest = started.elapsed().clamp(SHORTEST_REST, LONGEST_REST);
        Ok(turn.unwrap_or_else(|error| Turn { failure: Some(format!("{error:#}")), is_busy: true, ..Turn::default() }))
    }

    fn take_ended(&mut self, now: Timestamp) -> Option<Proposal> {
        let mut proposal = None;
        while let Ok(ended) = self.ended.1.try_recv() {
            self.outstanding -= 1;
            match ended {
                Ended::Chain(report) if report.outcomes.iter().any(|outcome| outcome.error().is_some()) => {
                    self.failing.insert(report.chain.subject.clone());
                    self.controller.absorb(report, now);
                }
                Ended::Chain(report) => {
                    self.failing.remove(&report.chain.subject);
                    self.controller.absorb(report, now);
                }
                Ended::Solve(solved) => {
                    self.controller.end_solve(now);
                    self.solving_since = None;
                    self.solve_failure = solved.as_ref().as_ref().err().map(|error| format!("{error:#}"));
                    // A signal cuts the search short.
                    proposal = solved.ok().filter(|_| !self.runner.is_stopping());
                }
            }
        }
        proposal
    }

    fn reconcile(&mut self, proposal: Option<Proposal>, may_solve: bool, now: Timestamp) -> anyhow::Result<Turn> {
        let (metrics, started) = (&self.runner.services.metrics, Instant::now());
        if self.acts() {
            self.cache.require_crds()?;
        }
        self.controller.receive(self.observer.take_messages(), now);
        let world = self.controller.observe(self.observer.observe(), now)?;
        let reconciled = self.controller.reconcile(&world, proposal.as_ref(), may_solve);
        for finding in &reconciled.findings {
            tracing::error!("an action failed its check and is not taken, which is a bug in dovetail: {finding}");
            metrics.count_error("check");
        }
        metrics.observe_cluster(&world.snapshot, started);
        metrics.observe_breakers(self.controller.state(), now, &reconciled.tripped);
        if let Some(proposal) = &proposal {
            self.note_plan(proposal);
            if reconciled.failing == 0 {
                self.failing.clear();
            }
        }
        if self.solving_since.is_some_and(|since| since.elapsed() > LONGEST_SOLVE) {
            self.solve_failure = Some("the solve does not end".into());
        }
        let turn = Turn {
            failure: world.obstacle().map(|obstacle| obstacle.to_string()).or(self.solve_failure.clone()),
            is_busy: self.controller.is_busy(&world) || !reconciled.chains.is_empty(),
            awaits_readings: world.readings.lack(&reconciled.inquiries) || self.observer.is_renewing_catalog(),
            proposal,
        };
        self.executor.set_state(self.controller.state());
        self.observer.inquire(reconciled.inquiries);
        reconciled.chains.into_iter().for_each(|chain| self.execute(chain));
        reconciled.solve.into_iter().for_each(|order| self.solve(order));
        self.wake_at = reconciled.wake_at;
        Ok(turn)
    }

    fn note_plan(&mut self, Proposal { basis, plan, .. }: &Proposal) {
        self.runner.services.metrics.observe_plan(basis, plan);
        plan.warnings
            .iter()
            .filter(|warning| !self.warned.contains(*warning))
            .for_each(|warning| tracing::warn!("{warning}"));
        self.warned = plan.warnings.iter().cloned().collect();
        let (nodes, most) = (plan.node_claims.len(), self.runner.settings.control.max_launches);
        if nodes > 0 && self.acts() {
            let (hourly_cost, hourly_savings, gap, seconds) =
                (plan.hourly_cost, plan.hourly_savings, plan.gap, plan.solve_seconds);
            tracing::info!(
                nodes,
                hourly_cost,
                hourly_savings,
                gap,
                seconds,
                left_out = plan.unschedulable.len(),
                "planned"
            );
        }
        if nodes > most && self.acts() {
            tracing::warn!("the plan has more than --max-launches={most} nodes, so the rest wait for the next batch");
        }
    }

    /// Tells the next cycle of something that has ended.
    fn messenger(&mut self) -> impl FnOnce(Ended) + use<> {
        self.outstanding += 1;
        let (sender, wake) = (self.ended.0.clone(), self.cache.wake.clone());
        move |ended| {
            _ = sender.send(ended);
            wake.notify_one();
        }
    }

    fn execute(&mut self, chain: Chain) {
        let (executor, tell) = (self.executor.clone(), self.messenger());
        self.chains.spawn(async move { tell(Ended::Chain(executor.run(chain).await)) });
    }

    fn solve(&mut self, order: SolveOrder) {
        self.solving_since = Some(Instant::now());
        let (solver, tell) = (self.runner.settings.solver.clone(), self.messenger());
        let solving =
            tokio::task::spawn_blocking(move || solver(&order.basis, &order.options).map(|plan| order.answered(plan)));
        self.chains
            .spawn(async move { tell(Ended::Solve(solving.await.unwrap_or_else(|panic| Err(panic.into())).into())) });
    }

    /// Until something has changed or ended, the next timer runs out, or `latest`.
    pub async fn wait(&self, latest: Option<Instant>) {
        self.runner.pause(self.rest).await;
        let left = latest.map_or(Duration::MAX, |latest| latest.saturating_duration_since(Instant::now()));
        tokio::select! {
            () = self.cache.wake.notified() => {}
            () = self.runner.pause(age(Timestamp::now(), self.wake_at).min(LONGEST_SLEEP).min(left)) => {}
        }
    }

    /// Lets the actions in flight end, as far as there is time.
    pub async fn end(mut self) {
        _ = tokio::time::timeout(TIME_TO_STOP, async { while self.chains.join_next().await.is_some() {} }).await;
    }
}
