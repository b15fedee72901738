//! Why a node is due to go, money aside.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::drift::Baseline;
use super::market::Market;
use super::nodes::Node;
use super::pool::Pool;
use super::{age, capacity_blocks, stored};
use crate::api::{SnapshotHeader, instance_id, names};

/// How long an instance may fail a status check of EC2's. A reboot takes less.
const IMPAIRED_FOR: Duration = Duration::from_mins(5);

/// Why a node is removed or a pod evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reason {
    Empty,
    Underutilized,
    DaemonSetDoesNotFit,
    /// A static pool has more nodes than its `replicas`.
    ScaledDown,
    /// Under `--survive`: it, or its zone, holds over half of a workload's replicas.
    Concentrated,
    Drifted,
    Expired,
    Interrupted,
    Unhealthy,
    /// Someone deleted the Node or its NodeClaim.
    Deleted,
}

impl Reason {
    pub const ALL: [Self; 10] = [
        Self::Empty,
        Self::Underutilized,
        Self::DaemonSetDoesNotFit,
        Self::ScaledDown,
        Self::Concentrated,
        Self::Drifted,
        Self::Expired,
        Self::Interrupted,
        Self::Unhealthy,
        Self::Deleted,
    ];

    /// Budgets and protections do not keep such a node.
    pub fn is_forced(self) -> bool {
        self >= Self::Expired
    }

    /// Such a node must go, but short of a deadline not before its pods have somewhere to run.
    pub fn awaits_capacity(self) -> bool {
        matches!(self, Self::Expired | Self::Interrupted)
    }

    pub fn saves_money(self) -> bool {
        self <= Self::Underutilized
    }

    pub fn parse(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

/// `header` is that of a live cluster.
pub fn assess(nodes: &mut [Node], pools: &[Pool], market: &Market, header: Option<&SnapshotHeader>, now: Timestamp) {
    nodes.iter_mut().for_each(|node| note_departure(node, header));
    let is_beside_karpenter = header.is_some_and(|header| header.beside_karpenter.0);
    for (id, pool) in pools.iter().enumerate() {
        let mut members: Vec<&mut Node> = nodes.iter_mut().filter(|node| node.pool == Some(id)).collect();
        // When many fail together the cause is elsewhere, and new nodes would fail too.
        let ailing = members.iter().filter(|node| !node.booting && ailments(node, header).next().is_some()).count();
        let repairs = ailing <= members.len().div_ceil(5);
        let baseline = Baseline::of(pool);
        for node in &mut members {
            let Some(claim) = node.claim.clone() else { continue };
            let is_unhealthy =
                ailments(node, header).any(|(since, patience)| since.is_some_and(|since| age(since, now) >= patience));
            let lifetime = claim.spec.expire_after.as_ref().and_then(|period| period.length());
            let is_expired =
                lifetime.zip(claim.metadata.creation_timestamp).is_some_and(|(life, born)| age(born, now) >= life);
            node.reclaimed_at = capacity_blocks::deadline(node, pool, now);
            node.disruption_reason = if node.deleting {
                None
            } else if is_beside_karpenter {
                claim.is("Drifted").then_some(Reason::Drifted)
            } else if node.reclaimed_at.is_some() {
                Some(Reason::Interrupted)
            } else if is_unhealthy && repairs {
                Some(Reason::Unhealthy)
            } else if is_expired {
                Some(Reason::Expired)
            } else {
                (!node.booting && baseline.has_drifted(&claim, &node.labels, market)).then_some(Reason::Drifted)
            };
        }
    }
}

fn note_departure(node: &mut Node, header: Option<&SnapshotHeader>) {
    let (is_live, is_beside_karpenter) = (header.is_some(), header.is_some_and(|header| header.beside_karpenter.0));
    let Some(claim) = &node.claim else { return };
    let begun = stored::REMOVAL.read(&claim.metadata);
    let is_deleted = node.deleting && is_live;
    let leaving = if is_deleted { begun.filter(|why| why.is_forced()).or(Some(Reason::Deleted)) } else { begun };
    // Deleting a NodePool deletes its claims, whose nodes must still be drained.
    let is_orphan = is_live && claim.spec.node_class_ref.is_ec2();
    node.leaving = leaving.filter(|why| node.pool.is_some() || (is_orphan && why.is_forced()));
    // A plan either removes such a node or calls the step off, which lifts the taint.
    if node.is_in_step() {
        let is_own = |key: &str| key == names::LEAVING_TAINT || (key == names::DISRUPTED_TAINT && !is_beside_karpenter);
        node.taints.retain(|taint| !is_own(&taint.key));
    }
}

/// Each bad condition, with when it began and how long it is borne.
fn ailments(node: &Node, header: Option<&SnapshotHeader>) -> impl Iterator<Item = (Option<Timestamp>, Duration)> {
    let instance = node.claim.as_ref().and_then(|claim| instance_id(&claim.status.provider_id));
    let impaired = header.zip(instance).and_then(|(header, id)| header.impaired.get(id).copied());
    let conditions = node.object.iter().flat_map(|node| &node.status.conditions).filter_map(|condition| {
        let minutes = match (condition.r#type.as_str(), condition.status.as_str()) {
            ("Ready", "False" | "Unknown") => 30,
            ("StorageReady" | "NetworkingReady" | "KernelReady" | "ContainerRuntimeReady", "False") => 30,
            ("AcceleratedHardwareReady", "False") => 10,
            _ => return None,
        };
        Some((condition.last_transition_time, Duration::from_mins(minutes)))
    });
    conditions.chain(impaired.map(|since| (Some(since), IMPAIRED_FOR)))
}
