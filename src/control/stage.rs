//! Where each NodeClaim stands in its life, worked out once in a cycle from the claim, its Node and EC2.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;

use super::fleet::{Fleet, Instance, InstanceState, instance_id};
use super::recent::Recent;
use super::world::World;
use crate::api::{self, NodeClaim, Resources, Taint, Text, names};
use crate::snapshot::{Node, NodeId, Reason, age, stored};

/// An instance that is tagged with a claim's name, but this much older, was launched for an earlier claim of that name.
const NAMESAKE_SLACK: Duration = Duration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Lifecycle<'a> {
    /// No instance is on record. One may exist once any send's outcome is unknown, a crash included.
    Requested {
        may_exist: bool,
    },
    Launched {
        since: Timestamp,
    },
    /// Its Node is there, but not yet registered.
    Joined,
    Registered {
        since: Timestamp,
        lacks: Vec<Lack>,
    },
    Initialized,
    /// Past its timeout. Plans judge it by what it has.
    Degraded {
        lacks: Vec<Lack>,
    },
    /// It was registered, and its Node has gone.
    NodeGone {
        registered: Timestamp,
    },
    /// EC2 says that its instance has ended.
    Lost(&'a Instance),
}

/// What keeps a node from being initialized.
#[derive(Clone, Debug, PartialEq)]
pub enum Lack {
    Readiness,
    Taint(Text),
    Resource(Text),
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Readiness => f.write_str("is not Ready"),
            Self::Taint(key) => write!(f, "still has the taint {key}"),
            Self::Resource(name) => write!(f, "offers no {name}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Departure {
    /// It can be undone.
    Voluntary {
        reason: Reason,
        since: Timestamp,
    },
    Forced {
        reason: Reason,
        since: Timestamp,
        deadline: Option<Timestamp>,
    },
    /// The claim has been deleted.
    Terminating(TerminationStage),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TerminationStage {
    Draining,
    Detaching { since: Timestamp },
    InstanceEnding,
}

/// What EC2 says of a claim's instance.
#[derive(Clone, Copy, Debug)]
pub enum Sighting<'a> {
    Found(&'a Instance),
    /// EC2 was asked at this time, and knew of none. It may only be lagging.
    Absent(Timestamp),
    Unknown,
}

/// A node that is dovetail's to look after.
pub struct Managed<'a> {
    pub id: NodeId,
    pub node: &'a Node,
    pub claim: &'a NodeClaim,
    pub object: Option<&'a api::Node>,
    pub sighting: Sighting<'a>,
    pub lifecycle: Lifecycle<'a>,
    pub departure: Option<Departure>,
}

impl<'a> Managed<'a> {
    pub fn all(world: &'a World, recent: &Recent) -> Vec<Self> {
        let fleet = world.readings.fleet.get().map(|(at, fleet)| (at, &**fleet));
        let mut by_claim: BTreeMap<&Text, Vec<&Instance>> = BTreeMap::new();
        for instance in fleet.iter().flat_map(|(_, fleet)| fleet.instances.values()) {
            if let Some(claim) = instance.tags.get(names::NODE_CLAIM) {
                by_claim.entry(claim).or_default().push(instance);
            }
        }
        let claimed =
            world.snapshot.nodes.iter().enumerate().filter_map(|(id, node)| Some((id, node, node.claim.as_deref()?)));
        let own = claimed.filter(|(.., claim)| claim.spec.node_class_ref.is_ec2());
        own.map(|(id, node, claim)| {
            let tagged = by_claim.get(&claim.metadata.name).map_or(&[][..], Vec::as_slice);
            let sighting = fleet.map_or(Sighting::Unknown, |(at, fleet)| sight(claim, at, fleet, tagged));
            let lifecycle = lifecycle(node, claim, sighting, recent, world.now);
            Self {
                id,
                node,
                claim,
                object: node.object.as_deref(),
                sighting,
                lifecycle,
                departure: departure(claim, world.now),
            }
        })
        .collect()
    }

    pub fn uid(&self) -> Text {
        self.claim.metadata.uid.clone()
    }

    /// By its label, which outlasts the pool.
    pub fn pool_name(&self) -> &'a str {
        self.claim.metadata.label(names::NODE_POOL).unwrap_or_default()
    }

    pub fn instance_id(&self) -> Option<&'a str> {
        instance_id(&self.claim.status.provider_id)
    }

    pub fn instance(&self) -> Option<&'a Instance> {
        if let Sighting::Found(instance) = self.sighting { Some(instance) } else { None }
    }

    pub fn is_terminating(&self) -> bool {
        matches!(self.departure, Some(Departure::Terminating(_)))
    }

    pub fn has_ready_node(&self) -> bool {
        self.object.is_some() && self.node.ready
    }

    pub fn launched(&self) -> Timestamp {
        self.claim.since("Launched").unwrap_or(self.created())
    }

    pub fn created(&self) -> Timestamp {
        self.claim.metadata.creation_timestamp.unwrap_or_default()
    }
}

/// By its ID or, if the launch was never recorded, by its tag.
fn sight<'a>(claim: &NodeClaim, at: Timestamp, fleet: &'a Fleet, tagged: &[&'a Instance]) -> Sighting<'a> {
    let Some(id) = instance_id(&claim.status.provider_id) else {
        let is_own = |instance: &&&Instance| {
            let times = instance.launched.zip(claim.metadata.creation_timestamp);
            !instance.is_ending() && times.is_none_or(|(launched, created)| age(launched, created) < NAMESAKE_SLACK)
        };
        return tagged.iter().find(is_own).map_or(Sighting::Absent(at), |instance| Sighting::Found(instance));
    };
    match fleet.instances.get(id) {
        Some(instance) => Sighting::Found(instance),
        None if fleet.absent.contains(id) => Sighting::Absent(at),
        None => Sighting::Unknown,
    }
}

fn lifecycle<'a>(
    node: &Node,
    claim: &NodeClaim,
    sighting: Sighting<'a>,
    recent: &Recent,
    now: Timestamp,
) -> Lifecycle<'a> {
    if claim.status.provider_id.is_empty() {
        return Lifecycle::Requested { may_exist: recent.sends(claim).is_none_or(|sends| sends.may_exist) };
    }
    if let Sighting::Found(instance) = sighting
        && (instance.is_ending() || (instance.state == InstanceState::Stopped && node.booting))
    {
        return Lifecycle::Lost(instance);
    }
    let Some(object) = &node.object else {
        return match claim.since("Registered") {
            Some(registered) => Lifecycle::NodeGone { registered },
            None => Lifecycle::Launched {
                since: claim.since("Launched").or(claim.metadata.creation_timestamp).unwrap_or(now),
            },
        };
    };
    if object.metadata.label(names::REGISTERED).is_none() {
        Lifecycle::Joined
    } else if object.metadata.label(names::INITIALIZED).is_some() {
        Lifecycle::Initialized
    } else if node.is_degraded {
        Lifecycle::Degraded { lacks: lacks(claim, object, &node.published_devices) }
    } else {
        Lifecycle::Registered {
            since: claim.since("Registered").unwrap_or(now),
            lacks: lacks(claim, object, &node.published_devices),
        }
    }
}

fn lacks(claim: &NodeClaim, node: &api::Node, published_devices: &Resources) -> Vec<Lack> {
    let is_startup = |taint: &Taint| {
        claim.spec.startup_taints.iter().any(|declared| declared.key == taint.key && declared.effect == taint.effect)
    };
    let readiness = (api::holds(&node.status.conditions, "Ready") != Some(true)).then_some(Lack::Readiness);
    let taints = node.spec.taints.iter().filter(|taint| is_startup(taint) || names::is_transient_taint(&taint.key));
    let extended =
        claim.spec.resources.requests.iter().filter(|(name, amount)| amount.units() > 0 && name.contains('/'));
    let offered = |name: &Text| match name.as_str() {
        names::CLAIMED_GPUS | names::CLAIMED_EFAS => published_devices.get(name),
        _ => node.status.allocatable.get(name).map_or(0, |amount| amount.units()),
    };
    let missing = extended.filter(|(name, _)| offered(name) <= 0);
    let taints = taints.map(|taint| Lack::Taint(taint.key.clone()));
    readiness.into_iter().chain(taints).chain(missing.map(|(name, _)| Lack::Resource(name.clone()))).collect()
}

fn departure(claim: &NodeClaim, now: Timestamp) -> Option<Departure> {
    if claim.metadata.is_deleting() {
        let stage = match claim.since("Drained") {
            _ if claim.is("InstanceTerminating") => TerminationStage::InstanceEnding,
            Some(since) => TerminationStage::Detaching { since },
            None => TerminationStage::Draining,
        };
        return Some(Departure::Terminating(stage));
    }
    let reason = stored::REMOVAL.read(&claim.metadata)?;
    let since = stored::REMOVAL_SINCE.or_long_ago(&claim.metadata).unwrap_or(now);
    Some(if reason.is_forced() {
        Departure::Forced { reason, since, deadline: stored::DEADLINE.read(&claim.metadata) }
    } else {
        Departure::Voluntary { reason, since }
    })
}
