//! Answers that come of planning a cluster twice: as it is, and with something changed.

mod advise;
mod apply;
mod diff;
mod node;
mod protections;
mod rest;
mod showback;

use std::sync::Arc;
use std::time::Duration;

pub use advise::advise;
pub use apply::apply;
pub use diff::diff;
pub use node::of_node;
pub use protections::note_held_back;
pub use showback::cost_by;

use crate::api::Objects;
use crate::catalog::{Catalog, Commitments};
use crate::format::{Options, Plan};
use crate::snapshot::{Assumptions, Snapshot};

/// All that a plan needs beside the objects.
#[derive(Clone)]
pub struct Study<'a> {
    pub catalog: Arc<Catalog>,
    pub commitments: Option<Commitments>,
    pub assumptions: Assumptions,
    pub options: Options,
    /// Of each solve.
    pub time_limit: Duration,
    pub planner: &'a dyn Fn(&Snapshot, &Options, Duration) -> anyhow::Result<Plan>,
}

impl Study<'_> {
    pub fn observe(&self, objects: &Objects) -> anyhow::Result<Snapshot> {
        let mut snapshot = Snapshot::new(objects, self.catalog.clone(), &self.assumptions)?;
        self.commitments.iter().for_each(|file| snapshot.commit_to(file));
        Ok(snapshot)
    }

    pub fn plan(&self, snapshot: &Snapshot, options: &Options) -> anyhow::Result<Plan> {
        (self.planner)(snapshot, options, self.time_limit)
    }
}

#[cfg(test)]
mod tests;
