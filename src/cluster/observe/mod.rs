//! Observing: watches and pollers, each a task of its own, so that one that fails or hangs holds up no other.

mod bootstrap;
mod buffers;
mod cache;
mod catalog;
mod commitments;
mod owners;
mod pollers;
mod watch;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use bootstrap::{Cluster, bootstrap};
pub use buffers::buffer_source;
pub use cache::Cache;
pub use catalog::{current_catalog, fetch_catalog};
pub use commitments::{CommitmentsFile, CommitmentsReader};
use tokio::sync::watch as channel;
use tokio::task::JoinSet;

use super::aws::Aws;
use super::kube::{Fence, Kube, Store};
use super::metrics::Metrics;
use crate::catalog::Catalog;
use crate::control::{Inquiries, Message, Observed, Readings, Scope};

/// The clients, and all else that lasts as long as the process.
#[derive(Clone)]
pub struct Services {
    pub scope: Scope,
    pub cluster: Cluster,
    pub kube: Kube,
    pub store: Store,
    pub aws: Aws,
    /// In place of AWS's.
    pub catalog: Option<Arc<Catalog>>,
    pub commitments: Option<Arc<CommitmentsFile>>,
    pub metrics: Arc<Metrics>,
}

#[derive(Default)]
struct Polled {
    readings: Readings,
    inbox: Vec<Message>,
    /// The tasks whose last try failed.
    failing: BTreeSet<String>,
    is_renewing_catalog: bool,
}

/// What each poller works with.
#[derive(Clone)]
struct Poller {
    services: Arc<Services>,
    cache: Cache,
    fence: Fence,
    polled: Arc<Mutex<Polled>>,
    inquiries: channel::Receiver<Inquiries>,
}

impl Poller {
    fn polled(&self) -> MutexGuard<'_, Polled> {
        self.polled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Polls for as long as it lives.
pub struct Observer {
    poller: Poller,
    inquiries: channel::Sender<Inquiries>,
    pub tasks: JoinSet<()>,
}

impl Observer {
    /// The fence guards its writes: the cached catalog and the last good commitments.
    pub fn start(services: Services, cache: Cache, fence: Fence) -> Self {
        let (sender, inquiries) = channel::channel(Inquiries::default());
        let poller = Poller { services: services.into(), cache, fence, polled: Arc::default(), inquiries };
        Self { tasks: poller.spawn_all(), poller, inquiries: sender }
    }

    pub fn observe(&self) -> Observed {
        // Readings first: the claim of every instance in them is then in the cache.
        let commitments = self.poller.services.commitments.as_ref().map(|file| file.current().clone());
        let readings = Readings { commitments, ..self.poller.polled().readings.clone() };
        Observed { readings, ..self.poller.cache.observed() }
    }

    pub fn take_messages(&self) -> Vec<Message> {
        std::mem::take(&mut self.poller.polled().inbox)
    }

    pub fn inquire(&self, inquiries: Inquiries) {
        self.inquiries.send_if_modified(|old| std::mem::replace(old, inquiries.clone()) != inquiries);
    }

    /// A run that ended now would leave the next to begin the renewal again.
    pub fn is_renewing_catalog(&self) -> bool {
        self.poller.polled().is_renewing_catalog
    }

    pub fn failing_tasks(&self) -> usize {
        self.poller.polled().failing.len()
    }
}
