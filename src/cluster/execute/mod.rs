//! Executing: one short function for each action. Fenced, side by side, and with deadlines. It chooses nothing.

mod aws;
mod kube;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore};

use super::kube::{Fence, Kube};
use super::observe::{Cache, Services};
use crate::api::{self, Text};
use crate::control::{Action, Chain, Outcome, Report, State, Subject};

/// An action that takes longer has an unknown outcome.
const DEADLINE: Duration = Duration::from_secs(30);
/// Requests at once in each lane.
const WIDTH: usize = 16;

/// Actions of one lane never wait for those of another.
#[derive(Clone, Copy)]
enum Lane {
    Urgent,
    Launches,
    Aws,
    Chores,
    Queue,
    Events,
    State,
    Kube,
}

impl Lane {
    const COUNT: usize = Self::Kube as usize + 1;

    fn of(subject: &Subject, action: &Action) -> Self {
        match action {
            Action::Launch(..) => Self::Launches,
            Action::EnsureProfile(_) | Action::CreateTemplate { .. } | Action::Tag(..) | Action::Terminate(_) => {
                Self::Aws
            }
            Action::Validate { .. } | Action::DeleteTemplate(_) | Action::DeleteProfile { .. } => Self::Chores,
            Action::Acknowledge(_) => Self::Queue,
            Action::Say(_) => Self::Events,
            Action::SaveState => Self::State,
            _ if subject.is_urgent() => Self::Urgent,
            _ => Self::Kube,
        }
    }
}

pub struct Executor {
    kube: Kube,
    cache: Cache,
    fence: Fence,
    /// `release` has none, and needs none.
    services: Option<Services>,
    lanes: [Semaphore; Lane::COUNT],
    /// By name: the launch templates that are being created. Many new claims share each.
    templates: Mutex<BTreeMap<Text, Weak<OnceCell<Outcome>>>>,
    newest_state: Mutex<State>,
    saved_state: tokio::sync::Mutex<State>,
}

impl Executor {
    /// `state` is the one that is stored.
    pub fn new(kube: Kube, cache: Cache, fence: Fence, services: Option<Services>, state: State) -> Self {
        let (lanes, templates) = (std::array::from_fn(|_| Semaphore::new(WIDTH)), Mutex::default());
        Self {
            kube,
            cache,
            fence,
            services,
            lanes,
            templates,
            newest_state: state.clone().into(),
            saved_state: state.into(),
        }
    }

    /// What `SaveState` stores from now on.
    pub fn set_state(&self, state: &State) {
        self.newest_state.lock().unwrap_or_else(PoisonError::into_inner).clone_from(state);
    }

    pub async fn run(&self, chain: Chain) -> Report {
        let mut outcomes = Vec::new();
        for action in &chain.actions {
            let attempt = || self.attempt(&chain.subject, action);
            let outcome = match action {
                Action::CreateTemplate { spec, .. } => {
                    self.shared_creation(spec.name()).get_or_init(attempt).await.clone()
                }
                _ => attempt().await,
            };
            let goes_on = outcome.is_success() || action.is_optional();
            outcomes.push(outcome);
            if !goes_on {
                break;
            }
        }
        Report { chain, outcomes }
    }

    fn shared_creation(&self, template: Text) -> Arc<OnceCell<Outcome>> {
        let mut templates = self.templates.lock().unwrap_or_else(PoisonError::into_inner);
        templates.retain(|_, creation| creation.strong_count() > 0);
        let creation = templates.get(&template).and_then(Weak::upgrade).unwrap_or_default();
        templates.insert(template, Arc::downgrade(&creation));
        creation
    }

    async fn attempt(&self, subject: &Subject, action: &Action) -> Outcome {
        let _permit = self.lanes[Lane::of(subject, action) as usize].acquire().await;
        if !self.fence.is_open() {
            return Outcome::NotSent;
        }
        let late =
            |_| Outcome::Unknown(format!("no answer came within {}", humantime::format_duration(DEADLINE)).into());
        let outcome = tokio::time::timeout(DEADLINE, Box::pin(self.send(action))).await.unwrap_or_else(late);
        self.record(subject, action, &outcome);
        outcome
    }

    async fn send(&self, action: &Action) -> Outcome {
        match (action, &self.services) {
            (Action::SaveState, Some(services)) => self.save_state(services).await,
            (_, Some(services)) if let Some(outcome) = aws::send(services, action).await => outcome,
            _ => self.write(action).await,
        }
    }

    /// One at a time, so that an older state cannot overtake a newer.
    async fn save_state(&self, services: &Services) -> Outcome {
        let mut saved = self.saved_state.lock().await;
        let newest = self.newest_state.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if *saved == newest {
            Outcome::Done
        } else if self.fence.is_open() {
            kube::outcome_of(services.store.save_state(&newest).await.map(|()| *saved = newest))
        } else {
            Outcome::NotSent
        }
    }

    fn record(&self, subject: &Subject, action: &Action, outcome: &Outcome) {
        let metrics = self.services.as_ref().map(|services| &services.metrics);
        metrics.into_iter().for_each(|metrics| metrics.count(action, outcome));
        match outcome.error() {
            Some(why) => {
                tracing::error!("cannot {} ({}): {why}", task_of(subject, action), action.describe().object);
                metrics.into_iter().for_each(|metrics| metrics.count_error(task_of(subject, action)));
            }
            None if matches!((action, outcome), (Action::Terminate(_), Outcome::Done)) => {
                let instance = action.describe().object;
                match subject {
                    Subject::Garbage(_) => tracing::warn!(instance, "terminated an instance that has no NodeClaim"),
                    _ => tracing::info!(instance, "terminating"),
                }
            }
            None if let (Subject::Leftovers, Outcome::Denied(why)) = (subject, outcome) => {
                tracing::warn!("cannot delete {}, which is no longer used: {why}", action.describe().object);
            }
            None => tracing::debug!(?outcome, "{:?}", action.describe()),
        }
    }
}

/// As the metric of errors names it.
fn task_of(subject: &Subject, action: &Action) -> &'static str {
    match (subject, action) {
        (_, Action::SaveState) => "save the state",
        (_, Action::Say(_)) => "explain",
        (_, Action::CreateTemplate { .. }) => "create a launch template",
        (_, Action::CreateClaim(_) | Action::Launch(..) | Action::RecordLaunch(..)) => "launch",
        (_, Action::Tolerate { .. }) => "give a pod its toleration",
        (_, Action::Evict { .. }) => "evict a pod",
        (_, Action::Surge { .. }) => "start a pod's successor",
        (Subject::Surge(_), _) | (_, Action::UndoSurge { .. }) => "give a pod back to its ReplicaSet",
        (Subject::Release(_), _) => "hand an object back",
        (_, Action::DeletePod { .. }) => "drain a pod",
        (Subject::Garbage(_), Action::DeleteClaim(_)) => "collect a NodeClaim",
        (Subject::Garbage(_), _) => "collect an instance",
        (_, Action::DeleteClaim(_)) => "delete a NodeClaim",
        (Subject::Node(_), Action::EditNode(..)) => "end a wave",
        (Subject::Node(_), _) => "let a Node go",
        (_, Action::DeleteNode(_) | Action::RemoveFinalizer(..) | Action::Terminate(_)) => "terminate a node",
        (_, Action::SetStatus(object, _)) if object.resource == api::NODE_POOL => "report on a NodePool",
        (_, Action::SetStatus(object, _)) if object.resource == api::BUFFER => "report on a CapacityBuffer",
        (Subject::Status(_) | Subject::Profile(_) | Subject::Validation(_), _) => "resolve an EC2NodeClass",
        (Subject::Leftovers, _) => "delete what is no longer used",
        (Subject::Message(_), _) => "handle an interruption message",
        (Subject::Step(_) | Subject::Departure(_), _) => "begin or roll back a removal",
        (Subject::Nominations(_), _) => "note a node's planned pods",
        (Subject::Hold(_), _) => "steer pods to a node",
        (Subject::Wave, _) => "steer a wave",
        (Subject::Record(_), _) => "forget a wave",
        (Subject::Pod(_), _) => "watch over a pod",
        _ => "look after a NodeClaim",
    }
}
