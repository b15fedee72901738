//! Everything that talks to Kubernetes or AWS.

mod aws;
pub mod doctor;
mod execute;
mod kube;
mod metrics;
mod observe;
pub mod run;

use std::sync::Arc;

use anyhow::{bail, ensure};
use jiff::Timestamp;

use self::execute::Executor;
pub use self::kube::Access;
use self::kube::{Fence, Kube, Store};
pub use self::metrics::{Addresses, Listen};
use self::observe::{Cache, buffer_source, current_catalog};
pub use self::observe::{Cluster, CommitmentsReader, fetch_catalog};
use crate::api::{Objects, SnapshotHeader};
use crate::catalog::{Catalog, Commitments};
use crate::control::{self, Chain, Extent, Observed, Outcome, State};
use crate::input::Input;
use crate::snapshot::{built_in_catalog, class_hash, stored};

/// A node that changes while `release` patches it is left for the next round.
const RELEASE_ROUNDS: usize = 5;

pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // kube's client panics beside the AWS SDK unless one provider is chosen first.
    _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(Box::pin(work));
    runtime.shutdown_background();
    outcome
}

async fn connect(access: &Access) -> anyhow::Result<(Kube, Store)> {
    let kube = Kube::connect(access).await?;
    let store = Store::new(&kube, &access.namespace());
    Ok((kube, store))
}

async fn objects(kube: &Kube, store: &Store) -> anyhow::Result<Objects> {
    let Observed { mut objects, unreadable, .. } = Cache::list(kube).await?.observed();
    // A reader may well lack the right to see dovetail's own state.
    let mut header = SnapshotHeader { unreadable, ..store.state().await.unwrap_or_default().header(Timestamp::now()) };
    for (key, buffer) in &objects.buffers {
        header.buffer_sources.insert(key.clone(), buffer_source(kube, &control::source_of(buffer)).await);
    }
    objects.mark_live(header);
    Ok(objects)
}

/// The account's, with warnings of what is left out.
pub async fn fetch_commitments() -> anyhow::Result<(Commitments, Vec<String>)> {
    aws::Aws::connect().await?.commitments().await
}

/// By the environment or the profile. No network is asked.
pub async fn configured_region() -> Option<String> {
    aws::configured_region().await
}

/// The cluster and a catalog for it, for commands that change nothing.
pub async fn read(access: &Access, given: Option<Catalog>) -> anyhow::Result<(Input, Catalog)> {
    let (kube, store) = connect(access).await?;
    let mut input = Input::over(objects(&kube, &store).await?);
    if let Some(catalog) = given {
        return Ok((input, catalog));
    }
    let (catalog, warnings) = current_catalog(&store, || built_in_catalog(&input.objects)).await;
    input.warnings.extend(warnings);
    Ok((input, catalog))
}

/// Pods hold no secret in the first place: only the fields that scheduling reads were ever kept.
pub async fn redacted_objects(access: &Access) -> anyhow::Result<Objects> {
    let (kube, store) = connect(access).await?;
    let mut objects = objects(&kube, &store).await?;
    for class in objects.node_classes.values_mut().map(Arc::make_mut) {
        class.metadata.annotations.insert(stored::SNAPSHOT_HASH.key.into(), class_hash(class));
        (class.spec.user_data, class.spec.tags, class.spec.context) = Default::default();
    }
    for claim in objects.node_claims.values_mut().map(Arc::make_mut) {
        claim.metadata.annotations.remove(stored::LAUNCH.key);
    }
    Ok(objects)
}

/// Returns how many objects it changed. It takes no Lease: it is for when dovetail is stopped, or cannot be.
pub async fn release(access: &Access, extent: Extent) -> anyhow::Result<usize> {
    let (kube, store) = connect(access).await?;
    let mut released = lift(&kube, |objects| control::release(objects, Extent::Marks)).await?;
    released += lift(&kube, control::ask_for_hashes).await?;
    if extent == Extent::Everything {
        released += lift(&kube, |objects| control::release(objects, extent)).await?;
        store.delete_all().await?;
    }
    Ok(released)
}

async fn lift(kube: &Kube, chains_for: impl Fn(&Objects) -> Vec<Chain>) -> anyhow::Result<usize> {
    let mut released = 0;
    for _ in 0..RELEASE_ROUNDS {
        let cache = Cache::list(kube).await?;
        let chains = cache.read(&chains_for);
        let (wanted, executor) =
            (chains.len(), Executor::new(kube.clone(), cache, Fence::always_open(), None, State::default()));
        let reports = futures::future::join_all(chains.into_iter().map(|chain| executor.run(chain))).await;
        let outcomes = || reports.iter().filter_map(|report| report.outcomes.last());
        ensure!(
            outcomes().all(|outcome| outcome.error().is_none()),
            "some nodes could not be released, as logged above"
        );
        let lifted = outcomes().filter(|outcome| **outcome == Outcome::Done).count();
        released += lifted;
        if lifted == wanted {
            return Ok(released);
        }
    }
    bail!("some nodes kept changing; run it again")
}
