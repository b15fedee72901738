//! What has come of recent actions. A crash loses it, and every rule reads its absence as "unknown".

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::action::{Action, Chain, Outcome, Report, Subject};
use super::reply::LaunchReply;
use super::world::Message;
use crate::api::{NodeClaim, Text};
use crate::snapshot::{Phase, Snapshot, age, later};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// The executor reads the object afresh after a conflict, so little more is needed.
const FIRST_RETRY_AFTER_CONFLICT: Duration = Duration::from_millis(100);
/// A subject that has not been asked for in this long starts afresh.
const RETRY_MEMORY: Duration = Duration::from_mins(2);
/// How long the cache may take to show a write whose reply was lost.
const CONFIRMATION: Duration = Duration::from_secs(15);
/// A webhook may refuse a pod for ever, which must not keep the others waiting.
const REFUSED_EVICTION_PAUSE: Duration = Duration::from_secs(15);

#[derive(Debug)]
struct Pause {
    until: Timestamp,
    attempts: u32,
    is_after_error: bool,
}

/// What this process knows of a claim's CreateFleet requests.
#[derive(Clone, Debug, Default)]
pub struct Sends {
    /// Some send may have launched an instance that no reply has named.
    pub may_exist: bool,
    pub reply: Option<LaunchReply>,
    /// Of the order that the reply is to.
    pub retries: u32,
    pub last_error: Option<Text>,
}

/// An eviction that the cache has yet to show.
#[derive(Debug)]
struct Unshown {
    uid: Text,
    /// For one that may not have happened.
    doubted_until: Option<Timestamp>,
}

#[derive(Debug, Default)]
pub struct Recent {
    in_flight: BTreeSet<Subject>,
    pauses: BTreeMap<Subject, Pause>,
    /// Since the last cycle.
    pub reports: Vec<Report>,
    /// With when each was received.
    pub messages: Vec<(Timestamp, Message)>,
    /// By the claim's name. A claim that is not here was made by an earlier process, which may have sent it.
    sends: BTreeMap<Text, Sends>,
    /// Claims whose creation may or may not have gone through, and until when they are waited for.
    unconfirmed_claims: BTreeMap<Text, Timestamp>,
    pub templates: BTreeSet<Text>,
    /// By name: that the instance profile exists, or why not.
    pub profiles: BTreeMap<Text, Result<(), Text>>,
    /// By the pod's key.
    unshown_evictions: BTreeMap<Text, Unshown>,
    /// By the pod's UID: until when waves pass it over.
    refused_evictions: BTreeMap<Text, Timestamp>,
    /// By node: why a pod could not be given its hold's toleration.
    pub refused_holds: BTreeMap<Text, Text>,
    /// When each piece of garbage was collected.
    pub collected: BTreeMap<Text, Timestamp>,
}

pub enum Availability {
    Free,
    InFlight,
    Paused { until: Timestamp, is_after_error: bool },
}

impl Recent {
    pub fn availability(&self, subject: &Subject, now: Timestamp) -> Availability {
        match self.pauses.get(subject) {
            _ if self.in_flight.contains(subject) => Availability::InFlight,
            Some(&Pause { until, is_after_error, .. }) if until > now => Availability::Paused { until, is_after_error },
            _ => Availability::Free,
        }
    }

    pub fn any_in_flight(&self, is_meant: impl Fn(&Subject) -> bool) -> bool {
        self.in_flight.iter().any(is_meant)
    }

    pub fn sends(&self, claim: &NodeClaim) -> Option<&Sends> {
        self.sends.get(&claim.metadata.name)
    }

    /// Whether a new solve might not see every claim, and so buy its pods a second node.
    pub fn is_creating_claims(&self) -> bool {
        !self.unconfirmed_claims.is_empty() || self.any_in_flight(|subject| matches!(subject, Subject::NewClaim(_)))
    }

    /// Whether the cache may not yet show all that waves have done.
    pub fn is_evicting(&self) -> bool {
        !self.unshown_evictions.is_empty() || self.in_flight.contains(&Subject::Wave)
    }

    pub fn was_evicted(&self, pod: &Text) -> bool {
        self.unshown_evictions.get(pod).is_some_and(|unshown| unshown.doubted_until.is_none())
    }

    pub fn was_refused(&self, pod_uid: &Text) -> bool {
        self.refused_evictions.contains_key(pod_uid)
    }

    /// When the next of these waits ends.
    pub fn next_change(&self) -> Option<Timestamp> {
        let doubts = self.unshown_evictions.values().filter_map(|unshown| unshown.doubted_until.as_ref());
        self.unconfirmed_claims.values().chain(self.refused_evictions.values()).chain(doubts).min().copied()
    }

    pub fn dispatch(&mut self, chain: &Chain, now: Timestamp) {
        self.in_flight.insert(chain.subject.clone());
        if let Subject::Garbage(name) = &chain.subject {
            self.collected.insert(name.clone(), now);
        }
    }

    pub fn absorb(&mut self, report: Report, now: Timestamp) {
        report.steps().for_each(|(action, outcome)| self.note(action, outcome, now));
        let subject = &report.chain.subject;
        self.in_flight.remove(subject);
        // An Event or a save that comes along with other work does not count against it.
        let is_aside =
            |action: &Action| report.chain.actions.len() > 1 && matches!(action, Action::Say(_) | Action::SaveState);
        let failure = report.steps().find(|(action, outcome)| !outcome.is_success() && !is_aside(action));
        let attempts = self.pauses.get(subject).map_or(0, |pause| pause.attempts);
        let pause = match failure {
            // Refused pods are passed over one by one, so the next wave need not wait.
            Some((Action::Evict { .. } | Action::Surge { .. }, _)) if *subject == Subject::Wave => {
                Pause { until: now, attempts: 0, is_after_error: false }
            }
            Some((_, Outcome::Denied(_))) => {
                Pause { until: later(now, report.chain.rest), attempts: 0, is_after_error: false }
            }
            Some((_, outcome)) => {
                let first = if *outcome == Outcome::Conflict { FIRST_RETRY_AFTER_CONFLICT } else { FIRST_RETRY };
                let wait = first.saturating_mul(2u32.saturating_pow(attempts)).min(LONGEST_RETRY);
                Pause { until: later(now, wait), attempts: attempts + 1, is_after_error: outcome.error().is_some() }
            }
            None => Pause { until: later(now, report.chain.rest), attempts: 0, is_after_error: false },
        };
        self.pauses.insert(subject.clone(), pause);
        self.reports.push(report);
    }

    fn note(&mut self, action: &Action, outcome: &Outcome, now: Timestamp) {
        match (action, outcome) {
            (Action::EnsureProfile(class), Outcome::Done) => {
                self.profiles.insert(class.status.instance_profile.clone(), Ok(()));
            }
            (Action::EnsureProfile(class), Outcome::Refused(why)) => {
                self.profiles.insert(class.status.instance_profile.clone(), Err(why.clone()));
            }
            (Action::CreateTemplate { spec, .. }, Outcome::Done) => _ = self.templates.insert(spec.name()),
            (Action::DeleteTemplate(name), _) => _ = self.templates.remove(name),
            (Action::DeleteProfile { name, .. }, _) => {
                self.profiles.remove(name);
                self.pauses.remove(&Subject::Profile(name.clone()));
            }
            (Action::CreateClaim(claim), Outcome::Done) => {
                _ = self.sends.insert(claim.metadata.name.clone(), Sends::default())
            }
            (Action::CreateClaim(claim), Outcome::Unknown(_)) => {
                self.unconfirmed_claims.insert(claim.metadata.name.clone(), later(now, CONFIRMATION));
            }
            (Action::Launch(claim, order), _) => self.note_send(&claim.name, order.retries, outcome),
            (Action::Evict { pod, .. } | Action::Surge { pod, .. }, _) => {
                if matches!(outcome, Outcome::Done | Outcome::Unknown(_)) {
                    let doubted_until = (*outcome != Outcome::Done).then(|| later(now, CONFIRMATION));
                    self.unshown_evictions.insert(pod.key(), Unshown { uid: pod.uid.clone(), doubted_until });
                }
                if !matches!(outcome, Outcome::Done | Outcome::NotSent) {
                    self.refused_evictions.insert(pod.uid.clone(), later(now, REFUSED_EVICTION_PAUSE));
                }
            }
            (Action::Tolerate { node, .. }, Outcome::Refused(why)) => {
                _ = self.refused_holds.insert(node.clone(), why.clone())
            }
            (Action::Acknowledge(receipt), Outcome::Done) => {
                self.messages.retain(|(_, message)| message.receipt != *receipt)
            }
            _ => {}
        }
    }

    fn note_send(&mut self, claim: &Text, retries: u32, outcome: &Outcome) {
        let sends = self.sends.entry(claim.clone()).or_insert(Sends { may_exist: true, ..Sends::default() });
        match outcome {
            Outcome::Answered(reply) => {
                sends.may_exist &= !reply.is_conclusive;
                (sends.reply, sends.retries) = (Some(reply.clone()), retries);
                sends.last_error = reply.passing.clone().or(sends.last_error.take());
                if !reply.faults.is_empty() {
                    // Someone may have deleted a template.
                    self.templates.clear();
                }
            }
            Outcome::Unknown(why) => (sends.may_exist, sends.last_error) = (true, Some(why.clone())),
            _ => {}
        }
    }

    /// Drops all that the cluster now shows by itself, or that is too old to matter.
    pub fn prune(&mut self, snapshot: &Snapshot, collection_period: Duration) {
        let now = snapshot.now;
        let claims = || snapshot.nodes.iter().filter_map(|node| node.claim.as_deref());
        let unlaunched: BTreeSet<&Text> =
            claims().filter(|claim| claim.status.provider_id.is_empty()).map(|claim| &claim.metadata.name).collect();
        self.sends.retain(|name, _| unlaunched.contains(name));
        self.unconfirmed_claims.retain(|name, until| *until > now && !unlaunched.contains(name));
        self.unshown_evictions.retain(|key, unshown| {
            let pod = snapshot.pod_id(key).map(|pod| &snapshot.pods[pod]).filter(|pod| pod.phase == Phase::Bound);
            let looks_untouched =
                pod.and_then(|pod| pod.object.as_ref()).is_some_and(|pod| pod.metadata.uid == unshown.uid);
            looks_untouched && unshown.doubted_until.is_none_or(|until| until > now)
        });
        self.refused_evictions.retain(|_, until| *until > now);
        self.refused_holds.retain(|node, _| snapshot.node_id(node).is_some_and(|node| snapshot.nodes[node].is_held()));
        self.collected.retain(|_, collected| age(*collected, now) < collection_period);
        self.messages.retain(|(received, _)| age(*received, now) < Message::VISIBILITY);
        self.pauses
            .retain(|_, pause| pause.until > now || (pause.attempts > 0 && age(pause.until, now) < RETRY_MEMORY));
    }
}
