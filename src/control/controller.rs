//! One cycle: observe, decide, check. The controller keeps what must pass from one cycle to the next.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::action::{Action, Chain, Outcome, Report, Subject};
use super::backoff::State;
use super::check::{Finding, check};
use super::classes::{self, Readiness};
use super::config::{Config, Scope};
use super::decision::Cycle;
use super::fleet::Identity;
use super::pacing::{Pacing, Proposal, SolveOrder};
use super::recent::{Availability, Recent};
use super::world::{Inquiries, Message, Observed, World};
use super::{beside, buffers, decide, trial};
use crate::api::{Objects, SnapshotHeader, Text, instance_id, names};
use crate::catalog::Catalog;
use crate::snapshot::{Assumptions, Circuit, Node, Snapshot, SnapshotError, age, node_groups, stored};

/// How long dovetail stands back after Karpenter has made a NodeClaim.
const RIVAL_LASTS: Duration = Duration::from_mins(10);

pub struct Controller {
    config: Config,
    state: State,
    /// Whether the state may differ from the stored one.
    is_unsaved: bool,
    identity: Identity,
    /// When its first cycle was.
    began: Option<Timestamp>,
    recent: Recent,
    pacing: Pacing,
}

/// What the executor, the solver and the pollers are to do now.
pub struct Reconciled {
    pub chains: Vec<Chain>,
    /// Why chains were dropped. Each is a bug.
    pub findings: Vec<Finding>,
    pub solve: Option<SolveOrder>,
    pub inquiries: Inquiries,
    /// The next cycle is due then, or when anything changes or ends.
    pub wake_at: Timestamp,
    /// The circuits that have just opened, each with its pool.
    pub tripped: Vec<(Circuit, Text)>,
    /// Chains that are wanted, but wait after an error.
    pub failing: usize,
}

impl Controller {
    pub fn new(config: Config, state: State) -> Self {
        let (identity, recent, pacing) = Default::default();
        Self { config, state, is_unsaved: false, identity, began: None, recent, pacing }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn receive(&mut self, messages: impl IntoIterator<Item = Message>, now: Timestamp) {
        self.recent.messages.extend(messages.into_iter().map(|message| (now, message)));
    }

    /// Reports must be absorbed before the cluster is read for the next cycle, which then shows their writes.
    pub fn absorb(&mut self, report: Report, now: Timestamp) {
        let is_done = report.outcomes.len() == report.chain.actions.len()
            && report.outcomes.last().is_some_and(Outcome::is_success);
        match report.chain.subject {
            Subject::State => self.is_unsaved |= !is_done,
            Subject::Failure(_) | Subject::Garbage(_) | Subject::Departure(_) => self.pacing.is_owed |= is_done,
            Subject::NewClaim(_) | Subject::Wave | Subject::Step(_) => self.pacing.is_outdated = true,
            _ => {}
        }
        self.recent.absorb(report, now);
    }

    /// Hears that a solve has ended, with a plan or without.
    pub fn end_solve(&mut self, now: Timestamp) {
        self.pacing.end(now);
    }

    pub fn observe(&mut self, observed: Observed, now: Timestamp) -> Result<World, SnapshotError> {
        let Observed { mut objects, unreadable, broken_watches, revision, readings } = observed;
        let fleet = readings.fleet.value().map(AsRef::as_ref);
        self.identity = self.identity.updated(&self.config.cluster_name, &objects, fleet);
        let in_use = classes::in_use(&objects);
        let mut classes = objects.node_classes.clone();
        classes.retain(|name, _| in_use.contains(name));
        let mut header = SnapshotHeader { unreadable, ..self.state.header(now) };
        header.impaired = readings.impaired.value().map(|impaired| of_claims(impaired, &objects)).unwrap_or_default();
        header.ipv6.0 = readings.bootstrap.value().is_some_and(|cluster| cluster.is_ipv6());
        header.buffer_sources = buffers::sources(&objects, &readings);
        let mut rival_claim = None;
        match self.config.scope {
            Scope::Observe => {}
            Scope::Consolidate => beside::lay_over(&objects, &mut header),
            Scope::Full => {
                classes::lay_over(&mut objects, &readings, &self.recent, &mut header);
                rival_claim = rival_claim_since(&objects, *self.began.get_or_insert(now), now);
            }
        }
        objects.mark_live(header.clone());
        // No plan is made before the catalog has come, so until then none is needed.
        let catalog = readings.catalog.value().cloned().unwrap_or_else(|| Arc::new(Catalog::empty()));
        let initialization_timeout = self.config.registration_timeout;
        let assumptions = Assumptions { now, initialization_timeout, ..self.config.assumptions.clone() };
        let mut snapshot = Snapshot::new(&objects, catalog, &assumptions)?;
        if self.config.scope == Scope::Observe {
            snapshot = node_groups::as_pools(snapshot, objects, &assumptions)?;
        }
        readings.commitments.iter().for_each(|commitments| commitments.apply(&mut snapshot));
        let (snapshot, identity, state) = (snapshot.into(), self.identity.clone(), self.state.clone());
        Ok(World { now, snapshot, classes, readings, identity, rival_claim, broken_watches, state, header, revision })
    }

    /// With `may_solve`, it may order a solve, whose answer is the `proposal` of a later cycle.
    pub fn reconcile(&mut self, world: &World, proposal: Option<&Proposal>, may_solve: bool) -> Reconciled {
        self.recent.prune(&world.snapshot, self.config.collection_period);
        let mut decision = decide(world, proposal, &self.recent, &self.config);
        let findings = check(world, proposal, &self.config, &mut decision.chains);
        self.recent.reports.clear();

        let has_state_changed = decision.state != self.state;
        (self.state, self.is_unsaved) = (decision.state, self.is_unsaved || has_state_changed);
        let mut wake_at = decision.wake_at;
        match self.recent.availability(&Subject::State, world.now) {
            _ if !self.is_unsaved => {}
            Availability::Free => {
                decision.chains.push(Chain {
                    subject: Subject::State,
                    actions: vec![Action::SaveState],
                    rest: Default::default(),
                });
                self.is_unsaved = false;
            }
            Availability::Paused { until, .. } => wake_at = wake_at.min(until),
            Availability::InFlight => {}
        }
        decision.chains.iter().for_each(|chain| self.recent.dispatch(chain, world.now));

        self.pacing.observe(world, self.is_resolving(world));
        self.pacing.is_owed |= decision.is_plan_stale;
        if proposal.is_some() {
            self.pacing.wanted_at = [Some(decision.wake_at), self.recent.next_change()].into_iter().flatten().min();
        }
        let mut solve = None;
        if may_solve && self.can_solve(world) {
            match self.pacing.due_at(&self.config) {
                // The snapshot does not show the new state yet.
                _ if has_state_changed => wake_at = world.now,
                due if due > world.now => wake_at = wake_at.min(due),
                _ => solve = Some(self.pacing.begin(world, &self.config, !self.is_stepping())),
            }
        }
        let ends = [self.state.next_change(world.now), self.recent.next_change()];
        Reconciled {
            chains: decision.chains,
            findings,
            solve,
            inquiries: decision.inquiries,
            wake_at: ends.into_iter().flatten().fold(wake_at, Timestamp::min),
            tripped: decision.tripped,
            failing: decision.failing,
        }
    }

    /// The chain that creates a NodeClaim for `doctor --launch`, or `None` while that must wait for a reading.
    pub fn trial(&mut self, world: &World) -> Option<anyhow::Result<Chain>> {
        let is_due = self.can_solve(world) && !self.is_resolving(world);
        is_due.then(|| {
            let chain = trial::first_chain(&Cycle::new(world, &self.recent, &self.config))?;
            if let Some(finding) = check(world, None, &self.config, &mut vec![chain.clone()]).first() {
                anyhow::bail!("{finding}");
            }
            self.recent.dispatch(&chain, world.now);
            Ok(chain)
        })
    }

    fn is_resolving(&self, world: &World) -> bool {
        let is_resolving =
            |class| matches!(classes::readiness(class, &world.readings, &self.recent), Readiness::Resolving);
        let awaits_aws =
            || world.readings.queue.is_awaited() || world.classes.values().map(AsRef::as_ref).any(is_resolving);
        buffers::awaits_sources(&world.snapshot, &world.readings) || (self.config.scope == Scope::Full && awaits_aws())
    }

    fn is_stepping(&self) -> bool {
        self.recent.is_evicting() || self.recent.any_in_flight(|subject| matches!(subject, Subject::Step(_)))
    }

    fn can_solve(&self, world: &World) -> bool {
        let readings = &world.readings;
        !self.pacing.is_solving
            && !self.recent.is_creating_claims()
            && world.obstacle().is_none()
            && readings.catalog.value().is_some()
            && (self.config.scope != Scope::Full
                || (world.cluster_uid().is_some() && readings.bootstrap.value().is_some()))
    }

    /// Whether pods are waiting on another solve, since a launch has failed or a plan has gone stale.
    pub fn owes_solve(&self) -> bool {
        self.pacing.is_owed
    }

    /// Whether nodes are joining, pods landing or drains under way.
    pub fn is_busy(&self, world: &World) -> bool {
        let is_in_motion = |node: &Node| {
            let is_managed = node.claim.as_ref().is_some_and(|claim| claim.spec.node_class_ref.is_ec2());
            node.is_held()
                || node.object.as_ref().is_some_and(|node| node.has_taint(names::STEER_TAINT))
                || (is_managed && (node.booting || node.deleting || node.leaving.is_some()))
        };
        self.pacing.is_batch_open()
            || world.snapshot.awaits_successors()
            || world.snapshot.nodes.iter().any(is_in_motion)
    }
}

/// This shows a Karpenter that has no Lease, and no pod in the cluster.
fn rival_claim_since(objects: &Objects, began: Timestamp, now: Timestamp) -> Option<Text> {
    let mut claims = objects.node_claims.values().filter(|claim| claim.spec.node_class_ref.is_ec2());
    let found = claims.find(|claim| {
        let metadata = &claim.metadata;
        metadata.creation_timestamp.is_some_and(|created| created > began && age(created, now) < RIVAL_LASTS)
            && metadata.annotation(names::POOL_HASH).is_some()
            && !metadata.generate_name.is_empty()
            && !stored::LAUNCH.is_on(metadata)
    });
    found.map(|claim| claim.metadata.name.clone())
}

/// The account's other instances are none of the cluster's business.
fn of_claims(by_instance: &BTreeMap<Text, Timestamp>, objects: &Objects) -> BTreeMap<Text, Timestamp> {
    let claimed = objects.node_claims.values().filter_map(|claim| instance_id(&claim.status.provider_id));
    claimed.filter_map(|id| Some((id.into(), *by_instance.get(id)?))).collect()
}
