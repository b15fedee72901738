//! What `diff` and `advise` print, and the parts of a plan that are for those who pay.

use serde::{Deserialize, Serialize};

use crate::api::Text;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    pub format_version: u32,
    pub hourly_delta: f64,
    pub monthly_delta: f64,
    pub before: AtRest,
    pub after: AtRest,
    /// The objects that differ, as `Kind/namespace/name`.
    pub changed: Vec<Text>,
    pub region: Text,
    pub prices_as_of: Text,
    pub warnings: Vec<String>,
}

/// A cluster once its pods are placed and nothing more is worth consolidating.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AtRest {
    pub hourly_bill: f64,
    pub nodes: usize,
    pub pods: usize,
    /// They are in no figure.
    pub unschedulable: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advised {
    pub format_version: u32,
    /// At rest, which is what each saving is measured from.
    pub hourly_bill: f64,
    pub region: Text,
    pub prices_as_of: Text,
    pub advice: Vec<Advice>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    pub object: Text,
    pub hourly_saving: f64,
    pub monthly_saving: f64,
    pub message: String,
    pub risk: String,
}

/// Who the nodes' price falls on, in dollars an hour at list price.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CostBy {
    /// Absent for namespaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<Text>,
    pub groups: Vec<GroupCost>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupCost {
    pub name: Text,
    pub before: f64,
    pub after: f64,
}
