//! How a plan leaves the cluster to stand a loss, and what that costs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::api::{Text, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Resilience {
    /// What was spent of `--resilience-premium`.
    pub hourly_cost: f64,
    pub hourly_cost_of_spot_share: f64,
    /// Of the spot vCPUs, in one type and zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_spot_share: Option<f64>,
    pub nodes_by_zone: BTreeMap<Text, usize>,
    /// Workloads that have several replicas, and all of them there.
    pub workloads_on_one_node: usize,
    pub workloads_in_one_zone: usize,
    pub worst_node: Option<Loss>,
    pub worst_zone: Option<Loss>,
    pub worst_spot_pool: Option<Loss>,
    /// Under `--survive`: the workloads for which it was given up, so that their pods have a place.
    #[serde(skip_serializing_if = "is_default")]
    pub given_up: Vec<Text>,
}

/// What goes with one node, zone or spot pool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Loss {
    pub name: Text,
    pub nodes: usize,
    pub pods: usize,
    /// Those that have no replica elsewhere.
    pub workloads_down: Vec<Text>,
}

/// The room that is kept free for one CapacityBuffer, or for one NodePool's headroom.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SpareRoom {
    /// `CapacityBuffer/namespace/name` or `NodePool/name`.
    pub object: Text,
    pub units: u32,
    /// What each unit asks for.
    pub requests: BTreeMap<Text, String>,
    pub on_existing_nodes: u32,
    pub on_new_nodes: u32,
    /// Why the others have no room.
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: Text,
}
