//! Acting: each pass makes the cluster and EC2 a step more like the plan, and decides nothing itself.
//!
//! All state is in the API server and in EC2's tags, and every step is safe to repeat. A CronJob's run, a turn of the loop
//! and a restart after a crash are therefore the same code.

mod classes;
mod drain;
mod events;
mod hands;
mod interruptions;
mod landing;
mod launch;
mod lifecycle;
mod orphans;
mod steering;
mod steps;
mod termination;
mod waves;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;

pub use self::classes::{bootstrap, with_status};
pub use self::hands::Hands;
pub use self::landing::release;
pub use self::launch::ORDER;
pub use self::orphans::check_identity;
use super::aws::{Aws, Bootstrap, Instance, Priced, Resolved};
use super::kube::{Fence, Kube, Mirror, State, Store};
use super::metrics::Metrics;
use crate::api::{Objects, Text, names};
use crate::catalog::Catalog;
use crate::cli::args::OptimizeArgs;
use crate::cli::console::Deadline;
use crate::plan::{Options, Plan};
use crate::snapshot::{Node, Phase, Role, Snapshot, since};

/// How long a step may take beyond the time that nodes have to join.
const DRAIN_TIMEOUT: Duration = Duration::from_mins(45);

/// What lasts for the life of the process.
pub struct Setting {
    pub args: OptimizeArgs,
    pub cluster_name: String,
    pub kube: Kube,
    pub store: Store,
    pub aws: Aws,
    pub catalog: Option<Arc<Catalog>>,
    pub metrics: Arc<Metrics>,
    pub stop: Arc<AtomicBool>,
}

/// What lasts as long as the Lease is held.
pub struct Actor<'a> {
    setting: &'a Setting,
    hands: Hands,
    memory: Mutex<Memory>,
}

/// Caches and pacing. All but `state` may be lost without harm.
#[derive(Default)]
struct Memory {
    state: State,
    saved_state: State,
    cluster_uid: Text,
    bootstrap: Option<Arc<Bootstrap>>,
    priced: Option<(Priced, Arc<Catalog>)>,
    /// By class, with the generation that it is of.
    classes: BTreeMap<Text, (i64, Result<Resolved, String>)>,
    instances: Arc<BTreeMap<Text, Instance>>,
    instances_seen: Option<Timestamp>,
    templates: BTreeSet<Text>,
    queue_url: Option<String>,
    /// When each recurring task was last done.
    done: BTreeMap<String, Instant>,
    orphans_collected: BTreeSet<Text>,
    /// The pending pods that have been seen, when the first of the open batch came, and when the last did.
    seen_pending: BTreeSet<Text>,
    batch: Option<(Instant, Instant)>,
    has_planned: bool,
    /// How long the last search for savings took.
    search_took: Duration,
    warned: BTreeSet<String>,
}

/// What a pass found and did.
#[derive(Default)]
pub struct Pass {
    pub planned: Option<(Snapshot, Plan)>,
    /// Nodes are joining, pods landing or drains under way.
    pub is_busy: bool,
    /// A launch failed or a claim was dropped, so the batch should be solved again at once.
    pub again: bool,
    pub errors: usize,
}

impl<'a> Actor<'a> {
    pub async fn new(setting: &'a Setting, mirror: Mirror, fence: Fence) -> anyhow::Result<Self> {
        let state = setting.store.state().await?;
        let memory = Memory { saved_state: state.clone(), state, ..Memory::default() };
        Ok(Self {
            hands: Hands::new(&setting.kube, mirror, fence, setting.metrics.clone()),
            memory: memory.into(),
            setting,
        })
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether the task was last done at least this long ago. If so, it counts as done now.
    fn is_due(&self, task: &str, interval: Duration) -> bool {
        let done = &mut self.memory().done;
        let is_due = done.get(task).is_none_or(|last| last.elapsed() >= interval);
        if is_due {
            done.insert(task.into(), Instant::now());
        }
        is_due
    }

    fn step_timeout(&self) -> Duration {
        self.setting.args.timing.registration_timeout.saturating_add(DRAIN_TIMEOUT)
    }

    fn warn_once(&self, warning: &str) {
        if self.memory().warned.insert(warning.into()) {
            tracing::warn!("{warning}");
        }
    }

    /// An error means that nothing could safely be done. Errors with single objects are logged and counted instead.
    pub async fn pass(&self) -> anyhow::Result<Pass> {
        anyhow::ensure!(self.hands.mirror.is_current(), "the watches are broken, so the cluster's state is not known");
        self.memory().done.retain(|_, last| last.elapsed() < Duration::from_hours(1));
        let objects = self.hands.mirror.objects();
        self.look_at_fleet(&objects).await?;
        let catalog = self.catalog().await;
        self.resolve_classes(&objects).await?;
        drop(objects);
        self.take_interruptions().await;

        let mut pass = Pass::default();
        let snapshot = self.observe(&catalog)?;
        pass.again = self.tend_claims(&snapshot).await;
        self.collect_orphans(&snapshot).await;
        drop(snapshot);
        let snapshot = self.observe(&catalog)?;
        self.land(&snapshot).await;
        self.report_pools(&snapshot).await;
        self.save_state().await;
        drop(snapshot);

        let snapshot = self.observe(&catalog)?;
        if self.is_batch_closed(&snapshot) {
            let plan = self.plan(&snapshot)?;
            anyhow::ensure!(
                !self.setting.stop.load(std::sync::atomic::Ordering::Relaxed),
                "the search was cut short by a signal, so its plan is not acted on"
            );
            self.begin_steps(&snapshot, &plan).await;
            self.keep_promises(&snapshot, &plan).await;
            pass.again |= self.launch(&snapshot, &plan).await;
            self.evict_wave(&snapshot, &plan).await;
            self.forget_waves(&snapshot, &plan).await;
            self.end_steps(&snapshot, &plan).await;
            self.terminate(&snapshot, &plan).await;
            self.explain(&snapshot, &plan).await;
            self.explain_kept(&snapshot, &plan).await;
            self.save_state().await;
            pass.is_busy = !(plan.node_claims.is_empty() && plan.evictions.is_empty() && plan.removals.is_empty());
            pass.is_busy |= snapshot.nodes.iter().any(is_in_motion) || snapshot.awaits_successors();
            pass.planned = Some((snapshot, plan));
        } else {
            pass.is_busy = true;
        }
        pass.errors = self.hands.take_errors();
        Ok(pass)
    }

    fn observe(&self, catalog: &Arc<Catalog>) -> anyhow::Result<Snapshot> {
        let (mut objects, memory): (Objects, _) = (self.hands.mirror.objects(), self.memory());
        let mut header = memory.state.header(Timestamp::now());
        classes::stall_unresolved(&objects, &memory.classes, &mut header);
        objects.mark_live(header);
        drop(memory);
        let mut snapshot = Snapshot::new(&objects, catalog.clone(), &self.setting.args.planning.assumptions())?;
        snapshot.warnings.extend(self.hands.mirror.warnings());
        Ok(snapshot)
    }

    /// Pods that come together are solved together: a batch stays open while more keep coming.
    fn is_batch_closed(&self, snapshot: &Snapshot) -> bool {
        let (mut memory, timing, now) = (self.memory(), &self.setting.args.timing, Instant::now());
        let pending = snapshot.pods.iter().filter(|pod| pod.phase == Phase::Pending && pod.role == Role::Workload);
        let pending: BTreeSet<Text> = pending.map(|pod| pod.key.clone()).collect();
        if !pending.is_subset(&memory.seen_pending) && memory.has_planned {
            memory.batch = Some((memory.batch.map_or(now, |(first, _)| first), now));
        }
        memory.seen_pending = pending;
        memory.batch.take_if(|(first, last)| {
            now - *last >= timing.batch_idle_duration || now - *first >= timing.batch_max_duration
        });
        memory.has_planned = true;
        memory.batch.is_none()
    }

    fn plan(&self, snapshot: &Snapshot) -> anyhow::Result<Plan> {
        let Setting { args, stop, metrics, .. } = self.setting;
        // The search for savings is the dear part, and is kept to a tenth of the time.
        let pause = (self.memory().search_took * 10).max(Duration::from_secs(5));
        let options = Options {
            seek_savings: self.is_due("savings", pause),
            step_timeout: self.step_timeout(),
            ..args.planning.options()
        };
        let plan = tokio::task::block_in_place(|| {
            Deadline::new(args.planning.time_limit, stop.clone()).plan(snapshot, &options)
        })?
        .plan;
        if options.seek_savings {
            self.memory().search_took = Duration::from_secs_f64(plan.solve_seconds);
        }
        plan.warnings.iter().for_each(|warning| self.warn_once(warning));
        metrics.observe(snapshot, &plan);
        if !plan.node_claims.is_empty() {
            let (nodes, cost, savings, gap, seconds) =
                (plan.node_claims.len(), plan.hourly_cost, plan.hourly_savings, plan.gap, plan.solve_seconds);
            tracing::info!(
                nodes,
                hourly_cost = cost,
                hourly_savings = savings,
                gap,
                seconds,
                left_out = plan.unschedulable.len(),
                "planned"
            );
        }
        Ok(plan)
    }

    /// The given catalog; else AWS's, by way of the cache; else the last known.
    async fn catalog(&self) -> Arc<Catalog> {
        let (Setting { catalog, store, aws, .. }, now) = (self.setting, Timestamp::now());
        if let Some(given) = catalog {
            return given.clone();
        }
        let held = self.memory().priced.as_ref().map(|(priced, catalog)| (priced.is_fresh(now), catalog.clone()));
        if let Some((_, catalog)) = held.filter(|(is_fresh, _)| *is_fresh) {
            return catalog;
        }
        let held = self.memory().priced.take().map(|(priced, _)| priced);
        let known = if held.is_some() { held } else { store.catalog().await };
        let is_cached = known.as_ref().is_some_and(|known| known.is_fresh(now));
        let priced = aws.catalog(known, now).await;
        let Some(priced) = self.hands.note("fetch the catalog", priced.map_err(Into::into)) else {
            self.warn_once("no catalog could be had from AWS, so the built-in one and its prices are used");
            return Arc::new(Catalog::built_in());
        };
        if !is_cached {
            self.hands.note("cache the catalog", store.save_catalog(&priced).await);
        }
        priced.warnings.values().for_each(|warning| self.warn_once(warning));
        let catalog = Arc::new(priced.catalog.clone());
        self.memory().priced = Some((priced, catalog.clone()));
        catalog
    }

    async fn save_state(&self) {
        let changed = {
            let memory = self.memory();
            (memory.state != memory.saved_state).then(|| memory.state.clone())
        };
        let Some(state) = changed.filter(|_| self.hands.fence.is_open()) else { return };
        if self.hands.note("save the state", self.setting.store.save_state(&state).await).is_some() {
            self.memory().saved_state = state;
        }
    }
}

/// Whether it is dovetail's to look after.
fn is_managed(node: &Node) -> bool {
    node.claim.as_ref().is_some_and(|claim| claim.spec.node_class_ref.is_ec2())
}

fn is_in_motion(node: &Node) -> bool {
    let is_held = node.annotation(names::HELD_SINCE).or(node.annotation(names::CORDONED_SINCE)).is_some();
    is_held
        || node.object.as_deref().is_some_and(steering::is_steered)
        || (is_managed(node) && (node.booting || node.deleting || node.leaving.is_some()))
}

/// To the second, as the API server keeps times.
fn stamp(time: Timestamp) -> String {
    format!("{time:.0}")
}
