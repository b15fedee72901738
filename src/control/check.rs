//! The second opinion on actions, as `verify` is on plans.
//!
//! It reads the snapshot and EC2's listing afresh and uses none of the jobs' rules, so a fault in those cannot hide itself.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::action::{Action, Chain, EvictionCause, Mark, NodeEdit, Ref};
use super::config::{Config, Scope};
use super::fleet::{InstanceState, instance_id};
use super::pacing::Proposal;
use super::world::World;
use crate::api::{self, NodeClaim, Text, names};
use crate::snapshot::{AllowedDisruptions, Node, Phase, Pod, PodId, Reason, ReplacementStatus, Role, Snapshot, stored};

const OWN_TAINTS: [&str; 5] =
    [names::HOLD_TAINT, names::LEAVING_TAINT, names::STEER_TAINT, names::DISRUPTED_TAINT, names::UNREGISTERED_TAINT];

#[derive(Clone, Debug)]
pub struct Finding {
    action: Action,
    pub problem: &'static str,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let described = self.action.describe();
        write!(f, "{} {}: {}", described.action, described.object, self.problem)
    }
}

type Verdict = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Verdict {
    if holds { Ok(()) } else { Err(problem) }
}

struct Audit<'a> {
    world: &'a World,
    snapshot: &'a Snapshot,
    config: &'a Config,
    /// By the claim's name.
    claimed: BTreeMap<&'a Text, (&'a Node, &'a NodeClaim)>,
    /// Where the plan puts each pod.
    homes: BTreeMap<&'a Text, &'a Text>,
    allowed: Vec<AllowedDisruptions>,
    /// The pods that this decision's new claims are for.
    served: BTreeSet<Text>,
}

/// Drops every chain that has a faulted action, and returns why.
pub fn check(world: &World, proposal: Option<&Proposal>, config: &Config, chains: &mut Vec<Chain>) -> Vec<Finding> {
    if chains.is_empty() {
        return Vec::new();
    }
    let snapshot = &*world.snapshot;
    let claims = snapshot.nodes.iter().filter_map(|node| Some((node, node.claim.as_deref()?)));
    let mut audit = Audit {
        claimed: claims.map(|(node, claim)| (&claim.metadata.name, (node, claim))).collect(),
        homes: proposal.iter().flat_map(|proposal| proposal.plan.placements()).collect(),
        allowed: snapshot.allowed_disruptions.clone(),
        served: BTreeSet::new(),
        world,
        snapshot,
        config,
    };
    let mut findings = Vec::new();
    chains.retain(|chain| {
        let found = chain
            .actions
            .iter()
            .find_map(|action| Some(Finding { problem: audit.judge(action).err()?, action: action.clone() }));
        let is_sound = found.is_none();
        findings.extend(found);
        is_sound
    });
    findings
}

impl<'a> Audit<'a> {
    fn judge(&mut self, action: &Action) -> Verdict {
        self.within_scope(action)?;
        match action {
            Action::EnsureProfile(_) | Action::CreateTemplate { .. } | Action::Validate { .. } | Action::Tag(..) => {
                self.cluster_uid().map(drop)
            }
            Action::DeleteTemplate(name) => {
                self.cluster_uid()?;
                let unlaunched = self.claimed.values().filter(|(_, claim)| claim.status.provider_id.is_empty());
                let mut choices = unlaunched
                    .filter_map(|(_, claim)| stored::LAUNCH.read(&claim.metadata))
                    .flat_map(|order| order.choices);
                require(choices.all(|choice| choice.template != *name), "a NodeClaim is still to be launched from it")
            }
            Action::DeleteProfile { name, .. } => {
                self.cluster_uid()?;
                let fleet = self.world.readings.fleet.value().ok_or("EC2 has not been asked")?;
                let mut live = fleet.instances.values().filter(|instance| instance.state != InstanceState::Terminated);
                require(live.all(|instance| instance.profile != *name), "an instance has it")?;
                require(
                    self.snapshot.pools.iter().all(|pool| pool.class.status.instance_profile != *name),
                    "a class has it",
                )
            }
            Action::CreateClaim(claim) => self.creation(claim),
            Action::Launch(target, order) => {
                let (_, claim) = self.claim(target)?;
                self.cluster_uid()?;
                require(claim.status.provider_id.is_empty(), "the claim has an instance")?;
                require(!claim.metadata.is_deleting(), "the claim is being deleted")?;
                require(stored::LAUNCH.read(&claim.metadata).as_ref() == Some(order), "it is not the request on record")
            }
            Action::Terminate(id) => self.termination(id),
            Action::RemoveFinalizer(target, _) if target.resource == api::NODE_CLAIM => self.release(target),
            Action::Mark(target, Mark::Leaving { reason, .. }) => self.marking(target, *reason),
            Action::Mark(target, Mark::Staying { .. }) => require(
                self.claim(target)?.0.leaving.is_none_or(|why| !why.is_forced()),
                "a forced removal cannot be called off",
            ),
            Action::DeleteClaim(target) => self.deletion(target),
            Action::Evict { pod, cause, .. } => self.eviction(pod, *cause),
            Action::Surge { pod, cause, .. } => {
                require(self.bound_pod(pod)?.1.surges(), "its successor may not start first")?;
                if *cause == EvictionCause::Drain { self.drain(pod) } else { self.voluntary_eviction(pod, *cause) }
            }
            Action::UndoSurge { pod, .. } => require(self.bound_pod(pod)?.1.surging().is_some(), "it is not surging"),
            Action::DeletePod { pod, .. } => self.pod_deletion(pod),
            Action::EditNode(target, edit) => self.edit(target, edit),
            Action::Register(target, registration) => self.edit(target, &registration.edit),
            _ => Ok(()),
        }
    }

    fn within_scope(&self, action: &Action) -> Verdict {
        let is_consolidation = || match action {
            Action::DeleteClaim(target) => self
                .claim(target)
                .is_ok_and(|(node, claim)| node.leaving.is_some() || stored::LAUNCHED_FOR.is_on(&claim.metadata)),
            Action::Mark(_, Mark::Leaving { reason, .. }) => !reason.is_forced() && *reason != Reason::Drifted,
            Action::Evict { cause, .. } | Action::Surge { cause, .. } => *cause != EvictionCause::Drain,
            Action::UndoSurge { .. } => true,
            Action::Annotate(target, _) => target.resource == api::NODE_CLAIM,
            Action::CreateClaim(_) | Action::EditNode(..) | Action::Mark(..) | Action::SaveState | Action::Say(_) => {
                true
            }
            _ => false,
        };
        match self.config.scope {
            Scope::Observe => Err("nothing is changed under --scope observe"),
            Scope::Consolidate => require(is_consolidation(), "that is Karpenter's to do"),
            Scope::Full => Ok(()),
        }
    }

    fn cluster_uid(&self) -> Result<&'a Text, &'static str> {
        self.world.cluster_uid().ok_or("the instances are not known to be this cluster's")
    }

    fn claim(&self, target: &Ref) -> Result<(&'a Node, &'a NodeClaim), &'static str> {
        let found = self.claimed.get(&target.name).filter(|(_, claim)| claim.spec.node_class_ref.is_ec2());
        found.copied().ok_or("it is no NodeClaim of an EC2NodeClass")
    }

    fn bound_pod(&self, target: &Ref) -> Result<(PodId, &'a Pod, &'a Node), &'static str> {
        let id = self.snapshot.pod_id(&target.key()).ok_or("there is no such pod")?;
        let pod = &self.snapshot.pods[id];
        Ok((id, pod, &self.snapshot.nodes[pod.node.filter(|_| pod.is_running()).ok_or("it is not running")?]))
    }

    fn running_on(&self, node: &'a Node) -> impl Iterator<Item = &'a Pod> + use<'a> {
        let snapshot = self.snapshot;
        node.pods.iter().map(move |pod| &snapshot.pods[*pod]).filter(|pod| pod.is_movable())
    }

    fn creation(&mut self, claim: &NodeClaim) -> Verdict {
        let pool = claim.metadata.label(names::NODE_POOL).and_then(|name| self.snapshot.pool_named(name));
        require(pool.is_some_and(|pool| pool.unusable.is_none()), "its NodePool can launch nothing")?;
        if self.config.scope == Scope::Full {
            self.cluster_uid()?;
            let has_finalizer = claim.metadata.finalizers.iter().any(|name| *name == names::FINALIZER);
            require(has_finalizer, "it could go before its instance")?;
        }
        let pods = stored::NOMINATED_PODS.read(&claim.metadata).unwrap_or_default();
        require(pods.into_iter().all(|pod| self.served.insert(pod)), "another new claim is for one of its pods")
    }

    fn termination(&self, id: &Text) -> Verdict {
        let (cluster, uid) = (&self.config.cluster_name, self.cluster_uid()?);
        let instance = self.world.readings.fleet.value().and_then(|fleet| fleet.instances.get(id));
        require(instance.is_none_or(|instance| !instance.is_foreign(cluster, uid)), "it is another cluster's")?;
        if let Some((_, claim)) =
            self.claimed.values().find(|(_, claim)| instance_id(&claim.status.provider_id) == Some(id))
        {
            return require(claim.metadata.is_deleting(), "its NodeClaim has not been deleted");
        }
        require(
            instance.is_some_and(|instance| instance.is_tagged_for(cluster)),
            "nothing shows it to be this cluster's",
        )?;
        let is_its =
            |node: &&Node| node.object.as_ref().is_some_and(|node| instance_id(&node.spec.provider_id) == Some(id));
        let node = self.snapshot.nodes.iter().find(is_its);
        require(node.is_none_or(|node| !node.ready || self.running_on(node).next().is_none()), "its Node runs pods")
    }

    fn release(&self, target: &Ref) -> Verdict {
        let (_, claim) = self.claim(target)?;
        require(claim.metadata.is_deleting(), "the claim has not been deleted")?;
        let Some(id) = instance_id(&claim.status.provider_id) else { return Ok(()) };
        let fleet = self.world.readings.fleet.value().ok_or("EC2 has not been asked")?;
        let (cluster, uid) = (&self.config.cluster_name, self.cluster_uid()?);
        match fleet.instances.get(id) {
            Some(found) => require(
                found.state == InstanceState::Terminated || found.is_foreign(cluster, uid),
                "its instance is running",
            ),
            None => require(fleet.absent.contains(id), "EC2 has not been asked for its instance"),
        }
    }

    fn undisturbed(&self, node: &Node) -> Verdict {
        require(!self.snapshot.paused, "disruption is paused")?;
        require(!node.is_protected(), "the node is under do-not-disrupt")
    }

    fn marking(&mut self, target: &Ref, reason: Reason) -> Verdict {
        let (node, _) = self.claim(target)?;
        if reason.is_forced() {
            return require(
                reason == Reason::Interrupted || node.disruption_reason == Some(reason),
                "that does not apply to it",
            );
        }
        self.undisturbed(node)?;
        require(node.pool.is_some(), "no NodePool owns it")?;
        require(node.leaving.is_none_or(|why| !why.is_forced()), "it must go in any case")?;
        require(
            self.running_on(node).all(|pod| pod.has_controller && !pod.is_protected()),
            "one of its pods may not be evicted",
        )?;
        let counting = self.allowed.iter_mut().filter(|budget| Some(budget.pool) == node.pool && budget.counts(reason));
        for budget in counting.filter(|_| node.leaving.is_none()) {
            budget.nodes = budget.nodes.checked_sub(1).ok_or("its NodePool's disruption budget is used up")?;
        }
        Ok(())
    }

    fn deletion(&self, target: &Ref) -> Verdict {
        let (node, claim) = self.claim(target)?;
        let fleet = self.world.readings.fleet.value().zip(instance_id(&claim.status.provider_id));
        let is_lost = fleet.is_some_and(|(fleet, id)| match fleet.instances.get(id) {
            Some(instance) => instance.state != InstanceState::Running,
            None => fleet.absent.contains(id) && !node.ready,
        });
        if is_lost || node.deleting || node.leaving.is_some_and(Reason::is_forced) {
            return Ok(());
        }
        let would_come_back = |pod: &Pod| self.snapshot.templates[pod.template].tolerates(names::DISRUPTED_TAINT);
        require(self.running_on(node).all(|pod| node.is_in_step() && would_come_back(pod)), "its node runs pods")?;
        require(
            self.running_on(node).all(|pod| !self.snapshot.is_owed_its_like(pod)),
            "an earlier wave is still owed successors",
        )?;
        require(
            !node.is_in_step() || node.replacement <= ReplacementStatus::Ending,
            "its pods' successors have not started",
        )
    }

    fn eviction(&self, target: &Ref, cause: EvictionCause) -> Verdict {
        let (_, pod, _) = self.bound_pod(target)?;
        match cause {
            EvictionCause::Drain => self.drain(target),
            EvictionCause::Surged => require(
                pod.surging().and_then(|begun| begun.relieved_at).is_some_and(|time| time <= self.snapshot.now),
                "its successor is not Ready",
            ),
            EvictionCause::Repair | EvictionCause::Replacement => {
                require(pod.is_movable() && !pod.surges(), "its successor is to start first")?;
                self.voluntary_eviction(target, cause)
            }
        }
    }

    fn drain(&self, target: &Ref) -> Verdict {
        let (_, pod, node) = self.bound_pod(target)?;
        require(node.deleting, "its node is not being terminated")?;
        require(!pod.is_protected(), "it is under do-not-disrupt")
    }

    fn voluntary_eviction(&self, target: &Ref, cause: EvictionCause) -> Verdict {
        let (snapshot, (id, pod, node)) = (self.snapshot, self.bound_pod(target)?);
        self.undisturbed(node)?;
        require(pod.role == Role::Workload && snapshot.eviction_objection(id).is_none(), "it may not be evicted")?;
        require(
            !snapshot.awaits_successors_in(node.pool) && !snapshot.is_owed_its_like(pod),
            "an earlier wave is still owed successors",
        )?;
        let home =
            self.homes.get(&pod.key).and_then(|home| snapshot.node_once_named(home)).map(|home| &snapshot.nodes[home]);
        require(
            home.is_some_and(|home| home.object.is_some() && home.ready && !home.booting),
            "its new place is not running",
        )?;
        match cause {
            EvictionCause::Repair => {
                require(snapshot.absent_daemons(node).next().is_some(), "no DaemonSet needs its room")
            }
            _ => require(node.is_in_step(), "its node is not being replaced"),
        }
    }

    fn pod_deletion(&self, target: &Ref) -> Verdict {
        let pod = &self.snapshot.pods[self.snapshot.pod_id(&target.key()).ok_or("there is no such pod")?];
        if pod.phase == Phase::Pending {
            return require(pod.role != Role::Workload, "it is a pending workload pod");
        }
        let (_, _, node) = self.bound_pod(target)?;
        require(node.deleting && node.has_deadline(), "its node has no deadline")
    }

    fn edit(&self, target: &Ref, edit: &NodeEdit) -> Verdict {
        let node = self.snapshot.node_id(&target.name).and_then(|id| self.snapshot.nodes[id].object.as_ref());
        let node = node.ok_or("there is no such Node")?;
        let mut foreign = node.spec.taints.iter().filter(|taint| !OWN_TAINTS.contains(&taint.key.as_str()));
        require(
            edit.taints.as_ref().is_none_or(|taints| foreign.all(|taint| taints.contains(taint))),
            "it lifts another's taint",
        )?;
        require(
            edit.unschedulable != Some(false) || stored::CORDONED_SINCE.is_on(&node.metadata),
            "it lifts another's cordon",
        )
    }
}
