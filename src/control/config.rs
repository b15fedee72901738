//! The settings that decisions depend on.

use std::time::Duration;

use crate::api::Text;
use crate::format::Options;
use crate::snapshot::Assumptions;

/// How long a step may take beyond the time that nodes have to join.
const DRAIN_TIMEOUT: Duration = Duration::from_mins(45);

/// How much of Karpenter's work is dovetail's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Scope {
    /// Only watch, beside any provisioner or none, and report what could be saved
    Observe,
    /// Beside Karpenter, choose what to consolidate in the NodePools that opt in
    Consolidate,
    /// Take Karpenter's place
    #[default]
    Full,
}

#[derive(Clone, Debug)]
pub struct Config {
    pub scope: Scope,
    pub cluster_name: Text,
    pub options: Options,
    /// Its `now` is replaced in each cycle.
    pub assumptions: Assumptions,
    pub max_launches: usize,
    pub batch_idle: Duration,
    pub batch_max: Duration,
    pub registration_timeout: Duration,
    pub hold_timeout: Duration,
    pub orphan_grace: Duration,
    /// A tenth of the fleet may be collected as garbage in this time.
    pub collection_period: Duration,
}

impl Config {
    /// For `doctor --launch`, which plans nothing and collects nothing.
    pub fn for_trial(cluster_name: Text, registration_timeout: Duration) -> Self {
        Self {
            scope: Scope::Full,
            cluster_name,
            options: Options::default(),
            assumptions: Assumptions::at(Default::default()),
            max_launches: 1,
            batch_idle: Duration::ZERO,
            batch_max: Duration::ZERO,
            registration_timeout,
            hold_timeout: Duration::ZERO,
            orphan_grace: Duration::MAX,
            collection_period: Duration::MAX,
        }
    }

    pub fn step_timeout(&self) -> Duration {
        self.registration_timeout.saturating_add(DRAIN_TIMEOUT)
    }
}
