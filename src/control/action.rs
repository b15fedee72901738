//! What the controller can do, and what can come of it.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::reply::LaunchReply;
use super::template::TemplateSpec;
use crate::api::{self, Labels, Metadata, NodeClaim, NodeClass, OwnerReference, Resource, Taint, Text, names};
use crate::catalog::CapacityType;
use crate::snapshot::stored::{self, Change, LaunchOrder};
use crate::snapshot::{Circuit, Reason, SurgeRecord};

/// An object as the decision saw it. A write to another of the same name fails.
#[derive(Clone, Debug, PartialEq)]
pub struct Ref {
    pub resource: Resource,
    pub namespace: Text,
    pub name: Text,
    pub uid: Text,
    pub version: Text,
}

impl Ref {
    pub fn new(resource: Resource, object: &Metadata) -> Self {
        let Metadata { namespace, name, uid, resource_version, .. } = object;
        let (namespace, name, uid, version) = (namespace.clone(), name.clone(), uid.clone(), resource_version.clone());
        Self { resource, namespace, name, uid, version }
    }

    pub fn claim(claim: &NodeClaim) -> Self {
        Self::new(api::NODE_CLAIM, &claim.metadata)
    }

    pub fn node(node: &api::Node) -> Self {
        Self::new(api::NODE, &node.metadata)
    }

    pub fn pod(pod: &api::Pod) -> Self {
        Self::new(api::POD, &pod.metadata)
    }

    /// Its key among the objects of its kind.
    pub fn key(&self) -> Text {
        if self.namespace.is_empty() { self.name.clone() } else { api::key(&self.namespace, &self.name) }
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.resource.kind, self.key())
    }
}

/// A change to a Node that fails if anyone else has changed it since, because lists are replaced whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeEdit {
    pub taints: Option<Vec<Taint>>,
    pub unschedulable: Option<bool>,
    pub labels: Vec<Change>,
    pub annotations: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Registration {
    pub edit: NodeEdit,
    /// Its owner from now on. The claim's annotations are copied to the Node, but for dovetail's own.
    pub claim: Ref,
    pub other_owners: Vec<OwnerReference>,
    pub finalizers: Vec<Text>,
}

/// Where a NodeClaim stands on its way out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Leaving { reason: Reason, since: Timestamp, deadline: Option<Timestamp> },
    Staying { spared_until: Option<Timestamp> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EvictionCause {
    Repair,
    Replacement,
    Drain,
    Surged,
}

impl fmt::Display for EvictionCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Repair => "a DaemonSet pod needs the room",
            Self::Replacement => "its node is being replaced",
            Self::Surged => "its successor is Ready",
            Self::Drain => "its node is being terminated",
        })
    }
}

#[derive(Clone, Debug)]
pub enum Action {
    EnsureProfile(Arc<NodeClass>),
    CreateTemplate {
        pool: Text,
        spec: Arc<TemplateSpec>,
    },
    /// Creates the template, and launches from it as a dry run.
    Validate {
        class: Text,
        configuration: Text,
        spec: Arc<TemplateSpec>,
        order: Arc<LaunchOrder>,
    },
    DeleteTemplate(Text),
    DeleteProfile {
        name: Text,
        roles: Vec<Text>,
    },
    CreateClaim(Arc<NodeClaim>),
    /// Under a client token that is made of the claim's UID.
    Launch(Ref, Arc<LaunchOrder>),
    /// Sets the status that names the claim's instance.
    RecordLaunch(Ref, CapacityType, Value),
    Register(Ref, Box<Registration>),
    EditNode(Ref, NodeEdit),
    Label(Ref, Vec<Change>),
    Annotate(Ref, Vec<Change>),
    Mark(Ref, Mark),
    /// A merge patch of the status.
    SetStatus(Ref, Value),
    Tolerate {
        pod: Ref,
        node: Text,
        hold: Taint,
        is_first: bool,
    },
    Evict {
        pod: Ref,
        node: Text,
        cause: EvictionCause,
    },
    /// Takes the pod from its ReplicaSet, which then starts its successor.
    Surge {
        pod: Ref,
        node: Text,
        cause: EvictionCause,
        record: Box<SurgeRecord>,
    },
    UndoSurge {
        pod: Ref,
        hash: Text,
        owners: Vec<OwnerReference>,
    },
    DeletePod {
        pod: Ref,
        grace: Option<Duration>,
    },
    DeleteClaim(Ref),
    DeleteNode(Ref),
    /// With the finalizers that stay.
    RemoveFinalizer(Ref, Vec<Text>),
    Tag(Text, Labels),
    Terminate(Text),
    /// Deletes the queue's message with this receipt.
    Acknowledge(Text),
    /// Stores the newest controller state, unless that has been done.
    SaveState,
    Say(Event),
}

impl Action {
    /// Whether its chain goes on although it has failed.
    pub fn is_optional(&self) -> bool {
        matches!(self, Self::Say(_) | Self::SaveState | Self::Evict { .. } | Self::Surge { .. } | Self::Tolerate { .. })
    }

    /// The launch that the next cycle makes of a new claim.
    pub fn ensuing_launch(&self) -> Option<Self> {
        let Self::CreateClaim(claim) = self else { return None };
        Some(Self::Launch(Ref::claim(claim), stored::LAUNCH.read(&claim.metadata)?.into()))
    }

    /// Takes dovetail's finalizer off, and deletes the Node if that has not been asked for yet.
    pub fn let_node_go(node: &api::Node) -> Vec<Self> {
        let deletion = (!node.metadata.is_deleting()).then(|| Self::DeleteNode(Ref::node(node)));
        Self::remove_finalizer(api::NODE, &node.metadata).into_iter().chain(deletion).collect()
    }

    pub fn remove_finalizer(resource: Resource, object: &Metadata) -> Option<Self> {
        let others: Vec<Text> = object.finalizers.iter().filter(|name| **name != names::FINALIZER).cloned().collect();
        (others.len() < object.finalizers.len()).then(|| Self::RemoveFinalizer(Ref::new(resource, object), others))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Normal,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum EventReason {
    Launched,
    LaunchFailed,
    InsufficientCapacity,
    QuotaExceeded,
    ValidationFailed,
    RegistrationTimedOut,
    InitializationTimedOut,
    NodeDegraded,
    NodeGone,
    InstanceGone,
    ForeignInstance,
    TerminationRefused,
    HoldRefused,
    PlacementRefused,
    Removing,
    RemovalBlocked,
    RemovalRolledBack,
    RepairTimedOut,
    SuccessorsMissing,
    CircuitBreakerOpen,
    Evicted,
    NotEvicted,
    Surging,
    SurgeRefused,
    SurgeUndone,
    Deleted,
    Interrupted,
    RebalanceRecommended,
    NodeKept,
    Nominated,
    ConsolidationRefused,
    ReleaseNeeded,
    Unreadable,
    /// A plan's reason for leaving a pod out.
    LeftOut(Text),
}

impl EventReason {
    pub fn tone(&self) -> Tone {
        match self {
            Self::Launched
            | Self::Nominated
            | Self::Removing
            | Self::Evicted
            | Self::NotEvicted
            | Self::Surging
            | Self::RebalanceRecommended
            | Self::NodeKept => Tone::Normal,
            _ => Tone::Warning,
        }
    }

    pub fn about(self, object: Ref, message: impl Into<String>) -> Event {
        Event { object, reason: self, message: message.into() }
    }
}

impl fmt::Display for EventReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeftOut(reason) => f.write_str(reason),
            own => write!(f, "{own:?}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub object: Ref,
    pub reason: EventReason,
    pub message: String,
}

impl Event {
    /// The API server keeps an Event for an hour, so one that still holds is said again a little sooner.
    pub const REPEAT: Duration = Duration::from_mins(50);
}

/// What a chain works on. Each has one chain in flight at most, and a pause of its own after a failure.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    /// By receipt.
    Message(Text),
    /// By name, since it has no UID yet.
    NewClaim(Text),
    // The rest go by their object's UID, or their instance's ID.
    Claim(Text),
    Failure(Text),
    Termination(Text),
    Tags(Text),
    Nominations(Text),
    Departure(Text),
    Step(Text),
    Hold(Text),
    Record(Text),
    Node(Text),
    Pod(Text),
    Surge(Text),
    /// A pod is asked for less often while its PodDisruptionBudget is known to be used up.
    Eviction {
        pod: Text,
        is_budget_spent: bool,
    },
    Garbage(Text),
    Profile(Text),
    Validation(Text),
    Status(Text),
    Release(Text),
    Event(Text, EventReason),
    Trip(Circuit),
    Wave,
    Leftovers,
    State,
}

impl Subject {
    /// An instance may be gone in two minutes, so these wait behind nothing.
    pub fn is_urgent(&self) -> bool {
        matches!(self, Self::Message(_) | Self::Departure(_))
    }
}

/// Actions that are taken in order, up to the first that fails. Chains run side by side.
#[derive(Clone, Debug)]
pub struct Chain {
    pub subject: Subject,
    pub actions: Vec<Action>,
    /// How long the subject is left alone after success, for effects that show late or never.
    pub rest: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Done,
    /// EC2 answered a launch, with an instance or without.
    Answered(LaunchReply),
    /// The object has changed or gone. The next cycle sees it as it is.
    Conflict,
    /// Not now, as under a PodDisruptionBudget.
    Postponed(Text),
    /// It did not take effect, and would not if it were tried again.
    Refused(Text),
    /// AWS has refused a dry run or a chore. No pod or node waits on those, so it is no error.
    Denied(Text),
    /// It may or may not have taken effect.
    Unknown(Text),
    /// The Lease was not held.
    NotSent,
}

impl Outcome {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Done | Self::Answered(_))
    }

    pub fn error(&self) -> Option<&Text> {
        match self {
            Self::Refused(why) | Self::Unknown(why) => Some(why),
            _ => None,
        }
    }
}

/// A chain that has ended, with an outcome for each action that was tried.
#[derive(Clone, Debug)]
pub struct Report {
    pub chain: Chain,
    pub outcomes: Vec<Outcome>,
}

impl Report {
    pub fn steps(&self) -> impl Iterator<Item = (&Action, &Outcome)> {
        self.chain.actions.iter().zip(&self.outcomes)
    }
}
