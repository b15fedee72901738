//! Carries actions out on the model, a step of each chain at a time, with whatever mishaps the seed picks.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use rand::RngExt;

use super::faults::Mishap;
use super::workloads::is_serving;
use super::{Sim, secs};
use crate::api::{self, NodeClaim, Object, Taint, Toleration};
use crate::control::{Action, Chain, Concern, LaunchReply, Outcome, Ref, Report};
use crate::snapshot::later;

const LATENCY_MILLIS: std::ops::Range<u64> = 5..80;
pub const DEADLINE: Duration = secs(30);

pub struct Running {
    chain: Chain,
    outcomes: Vec<Outcome>,
    /// When its next action takes effect, and what befalls that.
    next: (Timestamp, Option<Mishap>),
}

impl Sim {
    pub(super) fn begin(&mut self, chain: Chain) -> Running {
        Running { next: self.schedule(&chain, 0), chain, outcomes: Vec::new() }
    }

    fn schedule(&mut self, chain: &Chain, step: usize) -> (Timestamp, Option<Mishap>) {
        let mishap = self.draw_mishap(chain, &chain.actions[step]);
        let latency = if mishap == Some(Mishap::Hang) {
            DEADLINE
        } else {
            Duration::from_millis(self.rng.random_range(LATENCY_MILLIS))
        };
        let time = later(self.now, latency);
        if mishap.is_some() && chain.subject.is_urgent() {
            self.ledger.excuse_warnings(later(time, DEADLINE));
        }
        self.has_come(time);
        (time, mishap)
    }

    pub(super) fn run_chains(&mut self) {
        let Some(process) = &mut self.process else { return };
        let mut staying = Vec::new();
        for mut running in std::mem::take(&mut process.chains) {
            if !self.has_come(running.next.0) {
                staying.push(running);
                continue;
            }
            let action = running.chain.actions[running.outcomes.len()].clone();
            let Some(outcome) = self.attempt(&action, running.next.1) else { return self.crash() };
            let goes_on = outcome.is_success() || action.is_optional();
            running.outcomes.push(outcome);
            if goes_on && running.outcomes.len() < running.chain.actions.len() {
                running.next = self.schedule(&running.chain, running.outcomes.len());
                staying.push(running);
            } else if let Some(process) = &mut self.process {
                process.controller.absorb(Report { chain: running.chain, outcomes: running.outcomes }, self.now);
                process.is_woken = true;
            }
        }
        self.process.iter_mut().for_each(|process| process.chains.append(&mut staying));
    }

    /// `None` is a crash.
    fn attempt(&mut self, action: &Action, mishap: Option<Mishap>) -> Option<Outcome> {
        let outcome = match (mishap, action) {
            (Some(Mishap::CrashBefore), _) => Outcome::NotSent,
            (Some(Mishap::Refused), Action::Launch(_, order)) => {
                let mut reply = LaunchReply::default();
                reply.file(order, "AuthFailure", "the credentials could not be validated", Concern::default());
                Outcome::Answered(reply)
            }
            (Some(Mishap::Refused), Action::Say(_)) => Outcome::Postponed("401".into()),
            (Some(Mishap::Refused), _) => Outcome::Refused("403".into()),
            (Some(Mishap::Throttled), Action::Launch(..) | Action::Terminate(_)) => {
                Outcome::Unknown("RequestLimitExceeded".into())
            }
            (Some(Mishap::Throttled), _) => Outcome::Postponed("429".into()),
            _ => self.apply(action, mishap.is_none()),
        };
        let described = action.describe();
        self.note(format_args!(
            "> {} {} {}: {outcome:?} {}",
            described.action,
            described.object,
            described.detail,
            mishap.map(|mishap| format!("{mishap:?}")).unwrap_or_default()
        ));
        match mishap {
            Some(Mishap::CrashBefore | Mishap::CrashAfter) => None,
            Some(Mishap::LostReply | Mishap::Hang) => Some(Outcome::Unknown("no answer came".into())),
            _ => Some(outcome),
        }
    }

    fn apply(&mut self, action: &Action, is_answered: bool) -> Outcome {
        self.judge_action(action);
        let (target, outcome) = match action {
            Action::CreateClaim(claim) => {
                let is_new = self.api.create(Object::NodeClaim(NodeClaim::clone(claim).into()), self.now);
                (&Ref::claim(claim), if is_new { Outcome::Done } else { Outcome::Conflict })
            }
            Action::Evict { pod, .. } if self.api.find(pod).is_some() => return self.evict(pod),
            Action::Tolerate { pod, hold, .. } if self.api.find(pod).is_some() => (pod, self.tolerate(pod, hold)),
            Action::DeletePod { pod, grace } if self.api.find(pod).is_some() => {
                self.api.delete(api::POD, &pod.key(), later(self.now, grace.unwrap_or_default()));
                (pod, Outcome::Done)
            }
            Action::Evict { pod, .. } | Action::Tolerate { pod, .. } | Action::DeletePod { pod, .. } => {
                (pod, Outcome::Conflict)
            }
            Action::DeleteClaim(object) | Action::DeleteNode(object) => {
                if self.api.find(object).is_some() {
                    self.api.delete(object.resource, &object.key(), self.now);
                }
                (object, Outcome::Done)
            }
            other => match other.merge_patch() {
                Some(patch) => {
                    let is_applied = self.api.patch(patch.object.resource, &patch.object.key(), &patch.body);
                    (patch.object, if is_applied { Outcome::Done } else { Outcome::Conflict })
                }
                None => return self.apply_elsewhere(other),
            },
        };
        if is_answered {
            self.show_to_cache(target.resource, &target.key());
        }
        outcome
    }

    /// The actions that touch no object of the cache.
    fn apply_elsewhere(&mut self, action: &Action) -> Outcome {
        match action {
            Action::Launch(claim, order) => return Outcome::Answered(self.create_fleet(order, &claim.uid)),
            Action::Terminate(id) | Action::Tag(id, _) => {
                let Some(index) = self.visible(id) else { return Outcome::Conflict };
                match action {
                    Action::Tag(_, tags) => self.ec2.machines[index].instance.tags.extend(tags.clone()),
                    _ => self.end_instance(index, Duration::ZERO, "Client.UserInitiatedShutdown"),
                }
            }
            Action::CreateTemplate { spec, .. } => _ = self.ec2.templates.insert(spec.name(), spec.clone()),
            Action::Acknowledge(receipt) => self.ec2.queue.retain(|(_, message)| message.receipt != *receipt),
            Action::SaveState => {
                let state =
                    self.process.as_ref().map(|process| serde_json::to_string(process.controller.state()).unwrap());
                self.stored_state = crate::control::State::parse(&state.unwrap()).unwrap();
            }
            Action::Say(event) => self.events.push(event.clone()),
            _ => {}
        }
        Outcome::Done
    }

    fn evict(&mut self, target: &Ref) -> Outcome {
        let pod = self.api.objects.pods[&target.key()].clone();
        let app = self.app_of(&pod).unwrap();
        if self.faults.guarded_apps.contains(&app.name) {
            return Outcome::Refused("a webhook refuses it".into());
        } else if is_serving(&pod) && self.disruptions_allowed(app) == Some(0) {
            return Outcome::Postponed("it would violate the pod's disruption budget".into());
        }
        if !pod.metadata.is_deleting() {
            self.note_eviction(&pod);
            self.delete_pod(&pod, pod.grace_period());
        }
        Outcome::Done
    }

    fn tolerate(&mut self, pod: &Ref, hold: &Taint) -> Outcome {
        if self.faults.refuses_tolerations {
            return Outcome::Refused("a policy refuses it".into());
        }
        let (key, value, effect) = (hold.key.clone(), hold.value.clone(), hold.effect.clone());
        let toleration = Toleration { key, value, effect, operator: "Equal".into() };
        self.api.edit_pod(&pod.key(), |pod| Arc::make_mut(&mut pod.spec.shared).tolerations.push(toleration));
        Outcome::Done
    }
}
