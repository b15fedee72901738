//! The file of commitments, read again and again. The last good one is stored, so that it outlasts the process.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::sleep;

use super::Poller;
use crate::catalog::Commitments;
use crate::cluster::kube::Store;
use crate::control::Committed;

const INTERVAL: Duration = Duration::from_secs(5);

pub type CommitmentsReader = Arc<dyn Fn() -> anyhow::Result<Commitments> + Send + Sync>;

pub struct CommitmentsFile {
    read: CommitmentsReader,
    current: Mutex<Committed>,
}

impl CommitmentsFile {
    /// A bad file is an error only if there never was a good one.
    pub async fn open(read: CommitmentsReader, store: &Store) -> anyhow::Result<Self> {
        let current = match read() {
            Ok(file) => Committed { last_good: file.into(), fault: None },
            Err(error) => {
                let fault = Some(format!("{error:#}"));
                Committed { last_good: store.commitments().await.ok_or(error)?.into(), fault }
            }
        };
        Ok(Self { read, current: current.into() })
    }

    pub fn current(&self) -> MutexGuard<'_, Committed> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_again(&self) {
        match (self.read)() {
            Ok(file) => *self.current() = Committed { last_good: file.into(), fault: None },
            Err(error) => self.current().fault = Some(format!("{error:#}")),
        }
    }
}

impl Poller {
    pub(super) async fn poll_commitments(self, file: Arc<CommitmentsFile>) {
        let (store, mut has_warned) = (&self.services.store, false);
        let mut stored = store.commitments().await.map(Arc::new);
        loop {
            let Committed { last_good, fault } = file.current().clone();
            if fault.is_some() {
                self.services.metrics.count_error("read the commitments");
            }
            if stored.as_ref() != Some(&last_good) && self.fence.is_open() {
                match store.save_commitments(&last_good).await {
                    Ok(()) => stored = Some(last_good),
                    Err(_) if has_warned => {}
                    Err(error) => {
                        tracing::warn!("the last good commitments are not stored for the next run: {error:#}");
                        has_warned = true;
                    }
                }
            }
            sleep(INTERVAL).await;
            file.read_again();
        }
    }
}
