//! Everything that talks to Kubernetes or AWS.

mod act;
mod aws;
mod doctor;
mod kube;
mod metrics;
mod optimize;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use self::aws::Aws;
use self::kube::{Fence, Kube, Mirror, Store, own_namespace};
use crate::api::Objects;
use crate::catalog::Catalog;
use crate::cli::args::{Command, FleetArgs, KubeArgs};
use crate::cli::{BadInput, console};
use crate::input::Input;
use crate::render::counted;
use crate::snapshot::{SNAPSHOT_HASH, class_hash};

fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    // kube's client panics beside the AWS SDK unless one provider is chosen first.
    _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let outcome = runtime.block_on(work);
    runtime.shutdown_background();
    outcome
}

pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    block_on(async {
        match command {
            Command::Optimize(args) => return Box::pin(optimize::run(args)).await,
            Command::Doctor(args) => return Box::pin(doctor::run(&args.fleet)).await,
            Command::Snapshot(args) => snapshot(&args).await?,
            Command::Release(args) => release(&args).await?,
            _ => catalog().await?,
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// The cluster and a catalog for it, for commands that change nothing.
pub fn read(args: &KubeArgs, catalog: Option<Catalog>) -> anyhow::Result<(Input, Catalog)> {
    block_on(async {
        let kube = Kube::connect(args).await?;
        Box::pin(observe(&kube, &Store::new(&kube, &namespace_of(args)), catalog)).await
    })
}

async fn objects(kube: &Kube, store: &Store) -> anyhow::Result<Input> {
    let mirror = Mirror::list(kube).await?;
    let mut input = Input::over(mirror.objects());
    input.warnings = mirror.warnings();
    // A reader may well lack the right to see dovetail's own state.
    input.objects.mark_live(store.state().await.unwrap_or_default().header(Timestamp::now()));
    Ok(input)
}

async fn observe(kube: &Kube, store: &Store, given: Option<Catalog>) -> anyhow::Result<(Input, Catalog)> {
    let mut input = objects(kube, store).await?;
    if let Some(catalog) = given {
        return Ok((input, catalog));
    }
    let (cached, now) = (store.catalog().await, Timestamp::now());
    let fetched = match cached.clone() {
        Some(cached) if cached.is_fresh(now) => Ok(cached),
        known => async { Ok(Aws::connect().await?.catalog(known, now).await?) }.await,
    };
    let catalog = match fetched {
        Ok(priced) => {
            input.warnings.extend(priced.warnings.into_values());
            priced.catalog
        }
        Err::<_, anyhow::Error>(error) => {
            let catalog = cached.map_or_else(Catalog::built_in, |cached| cached.catalog);
            input.warnings.push(format!(
                "the last known prices are used, for {} as of {}: {error:#}",
                catalog.region, catalog.prices_as_of
            ));
            catalog
        }
    };
    Ok((input, catalog))
}

/// One object to a line, so that it can be searched, and read back in little memory.
async fn snapshot(args: &KubeArgs) -> anyhow::Result<()> {
    let kube = Kube::connect(args).await?;
    let mut input = objects(&kube, &Store::new(&kube, &namespace_of(args))).await?;
    redact(&mut input.objects);
    console::warn_all(&input.warnings);
    console::emit(|out| input.objects.manifests().try_for_each(|object| writeln!(out, "---\n{object}")))
}

/// Pods hold no secret in the first place: only the fields that scheduling reads were ever kept.
fn redact(objects: &mut Objects) {
    for class in objects.node_classes.values_mut().map(Arc::make_mut) {
        class.metadata.annotations.insert(SNAPSHOT_HASH.into(), class_hash(class));
        (class.spec.user_data, class.spec.tags, class.spec.context) = Default::default();
    }
    for claim in objects.node_claims.values_mut().map(Arc::make_mut) {
        claim.metadata.annotations.remove(act::ORDER);
    }
}

async fn catalog() -> anyhow::Result<()> {
    let priced = Aws::connect().await?.catalog(None, Timestamp::now()).await?;
    priced.warnings.values().for_each(|warning| console::say("warning", warning));
    console::emit(|out| {
        serde_json::to_writer_pretty(&mut *out, &priced.catalog).map_err(Into::into).and_then(|()| writeln!(out))
    })
}

/// Takes no Lease: it is for when dovetail is stopped, or cannot be.
async fn release(args: &KubeArgs) -> anyhow::Result<()> {
    let kube = Kube::connect(args).await?;
    let mut released = 0;
    // A node that changes while it is being patched is left for the next round.
    for _ in 0..5 {
        let hands =
            act::Hands::new(&kube, Mirror::list(&kube).await?, Fence::always_open(), metrics::Metrics::new().into());
        let (lifted, wanted) = act::release(&hands).await;
        anyhow::ensure!(hands.take_errors() == 0, "some nodes could not be released, as logged above");
        released += lifted;
        if lifted == wanted {
            return console::print(&format!("Lifted {} of dovetail's.\n", counted(released, "mark")));
        }
    }
    anyhow::bail!("some nodes kept changing; run it again")
}

fn cluster_name(args: &FleetArgs) -> anyhow::Result<String> {
    let name = args.cluster_name.clone().filter(|name| !name.is_empty());
    Ok(name.ok_or_else(|| BadInput("--cluster-name is needed: the EKS cluster that new nodes join".into()))?)
}

fn namespace_of(args: &KubeArgs) -> String {
    args.namespace.clone().filter(|name| !name.is_empty()).unwrap_or_else(own_namespace)
}

fn later(time: Timestamp, by: Duration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
