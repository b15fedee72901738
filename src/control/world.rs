//! What has been observed, what has not, and what the controller would like to know.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::backoff::State;
use super::fleet::{Fleet, Identity, Mismatch};
use super::leftovers::Inventory;
use super::user_data::Bootstrap;
use crate::api::{self, BufferSource, NodeClassStatus, Objects, SnapshotHeader, Text, Unreadable};
use crate::catalog::{Catalog, Commitments};
use crate::snapshot::Snapshot;

/// A rule that needs what has not been seen waits. The others go on.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Seen<T> {
    /// The first answer has yet to come.
    #[default]
    Awaited,
    /// As of when it was asked for.
    At(Timestamp, T),
    Failed(Text),
}

impl<T> Seen<T> {
    pub fn get(&self) -> Option<(Timestamp, &T)> {
        if let Self::At(time, value) = self { Some((*time, value)) } else { None }
    }

    pub fn value(&self) -> Option<&T> {
        self.get().map(|(_, value)| value)
    }

    pub fn failure(&self) -> Option<&Text> {
        if let Self::Failed(why) = self { Some(why) } else { None }
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self, Self::Awaited)
    }
}

/// What an EC2NodeClass's selectors find.
#[derive(Clone, Debug, Default)]
pub struct Resolved {
    /// Without conditions.
    pub status: NodeClassStatus,
    /// By subnet.
    pub free_addresses: BTreeMap<Text, i64>,
    /// By capacity reservation.
    pub free_instances: BTreeMap<Text, u32>,
    pub placement_group: Option<api::PlacementGroup>,
    /// Some subnet gives each instance a public address.
    pub has_public_subnet: bool,
    pub warnings: Vec<String>,
}

/// An EC2NodeClass as it is between two edits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClassVersion {
    pub name: Text,
    uid: Text,
    generation: i64,
}

impl ClassVersion {
    pub fn of(class: &api::NodeClass) -> Self {
        Self {
            name: class.metadata.name.clone(),
            uid: class.metadata.uid.clone(),
            generation: class.metadata.generation,
        }
    }
}

/// A controller of pods, or a PodTemplate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub kind: Text,
    /// `namespace/name`
    pub key: Text,
}

/// What a message of the interruption queue says of an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notice {
    /// EC2 takes it back in two minutes.
    Reclaimed,
    Stopped,
    /// It must go, but there is time.
    Maintenance,
    /// Worth an Event, no more.
    AtRisk,
}

#[derive(Clone, Debug)]
pub struct Message {
    pub receipt: Text,
    /// By instance ID. Empty if the message is of no concern, or cannot be read.
    pub notices: Vec<(Text, Notice)>,
    pub sent: Option<Timestamp>,
}

impl Message {
    /// A message that has not been deleted by then is delivered again.
    pub const VISIBILITY: Duration = Duration::from_secs(20);
}

/// All that is polled and not watched.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    pub catalog: Seen<Arc<Catalog>>,
    pub bootstrap: Seen<Arc<Bootstrap>>,
    pub classes: BTreeMap<ClassVersion, Seen<Arc<Resolved>>>,
    pub fleet: Seen<Arc<Fleet>>,
    /// By instance ID: since when it has failed a status check.
    pub impaired: Seen<Arc<BTreeMap<Text, Timestamp>>>,
    pub inventory: Seen<Arc<Inventory>>,
    /// Whether the interruption queue answers. Its messages come apart.
    pub queue: Seen<()>,
    /// VolumeAttachments, counted by node.
    pub attachments: Seen<Arc<BTreeMap<Text, usize>>>,
    /// How many pods each wants.
    pub owners: BTreeMap<Owner, Seen<u32>>,
    /// The objects that CapacityBuffers name.
    pub buffer_sources: BTreeMap<Owner, BufferSource>,
    pub commitments: Option<Committed>,
}

/// The file of commitments as it was when it last could be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Committed {
    pub last_good: Arc<Commitments>,
    /// What is wrong with it now.
    pub fault: Option<String>,
}

impl Committed {
    pub fn apply(&self, snapshot: &mut Snapshot) {
        snapshot.commit_to(&self.last_good);
        snapshot.warnings.extend(self.fault.iter().map(|fault| format!("the last good commitments are used: {fault}")));
    }
}

/// What the pollers are to ask about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inquiries {
    /// Whether the instances, launch templates and profiles are dovetail's business.
    pub aws: bool,
    pub fleet_interval: Duration,
    pub classes: BTreeSet<ClassVersion>,
    /// Reading a message hides it from every other reader.
    pub messages: bool,
    pub attachments: bool,
    pub owners: BTreeSet<Owner>,
    pub buffer_sources: BTreeSet<Owner>,
}

impl Readings {
    /// Whether a first answer to any of these has yet to come.
    pub fn lack(&self, inquiries: &Inquiries) -> bool {
        (inquiries.aws && (self.fleet.is_awaited() || self.impaired.is_awaited() || self.inventory.is_awaited()))
            || (inquiries.messages && self.queue.is_awaited())
            || (inquiries.attachments && self.attachments.is_awaited())
            || inquiries.owners.iter().any(|owner| !self.owners.contains_key(owner))
    }
}

#[derive(Debug, Default)]
pub struct Observed {
    pub objects: Objects,
    /// Objects that are left out of `objects`.
    pub unreadable: Vec<Unreadable>,
    /// By kind: why its watch is broken.
    pub broken_watches: BTreeMap<&'static str, Text>,
    /// Rises with every change to what is read of the objects.
    pub revision: u64,
    pub readings: Readings,
}

pub struct World {
    pub now: Timestamp,
    pub snapshot: Arc<Snapshot>,
    /// The EC2NodeClasses as they are stored. The snapshot's have the status that they should have.
    pub classes: BTreeMap<Text, Arc<api::NodeClass>>,
    pub readings: Readings,
    pub identity: Identity,
    /// A NodeClaim that Karpenter has lately made, although dovetail has taken its place.
    pub rival_claim: Option<Text>,
    pub broken_watches: BTreeMap<&'static str, Text>,
    pub state: State,
    /// With the revision, all that a plan depends on but for the time.
    pub header: SnapshotHeader,
    pub revision: u64,
}

/// Why no plan can be made or acted on.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Obstacle {
    #[error(transparent)]
    Foreign(Mismatch),
    #[error(
        "Karpenter has made NodeClaim {0} while dovetail was running, and two provisioners would undo each other's work; \
         stop Karpenter, or use --scope consolidate"
    )]
    Rival(Text),
    #[error("the watch of {0} is broken, so the cluster's state is not known: {1}")]
    BrokenWatch(&'static str, Text),
    #[error("whether the instances are this cluster's is not known: {0}")]
    UnknownFleet(Text),
    #[error("the settings that new nodes need are not known: {0}")]
    NoBootstrap(Text),
}

impl World {
    pub fn is_foreign(&self) -> bool {
        matches!(self.identity, Identity::Foreign(_))
    }

    /// Present once the cluster's name is known to be that of this API server. Nothing in AWS is changed before.
    pub fn cluster_uid(&self) -> Option<&Text> {
        if let Identity::Confirmed(uid) = &self.identity { Some(uid) } else { None }
    }

    pub fn knows_nodes_and_pods(&self) -> bool {
        [api::NODE, api::NODE_CLAIM, api::POD].iter().all(|resource| !self.broken_watches.contains_key(resource.kind))
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        let of_identity = match &self.identity {
            Identity::Foreign(mismatch) => Some(Obstacle::Foreign(mismatch.clone())),
            Identity::Unknown => self.readings.fleet.failure().cloned().map(Obstacle::UnknownFleet),
            Identity::Confirmed(_) => None,
        };
        let of_watch =
            self.broken_watches.first_key_value().map(|(kind, why)| Obstacle::BrokenWatch(kind, why.clone()));
        let of_rival = self.rival_claim.clone().map(Obstacle::Rival);
        of_identity
            .or(of_rival)
            .or(of_watch)
            .or_else(|| self.readings.bootstrap.failure().cloned().map(Obstacle::NoBootstrap))
    }
}
