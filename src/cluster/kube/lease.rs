//! The Lease that keeps two dovetails, or dovetail and Karpenter, from acting together.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Api, ListParams, ObjectMeta, PostParams};
use tokio::task::JoinHandle;

use super::{Kube, status_of};

const OWN_LEASE: &str = "dovetail";
pub const KARPENTERS_LEASE: &str = "karpenter-leader-election";

/// Until when this process may act. Every write asks it first.
#[derive(Clone, Debug, Default)]
pub struct Fence(Arc<Mutex<Option<Instant>>>);

impl Fence {
    pub fn always_open() -> Self {
        Self(Arc::new(Mutex::new(Some(Instant::now() + Duration::from_hours(24)))))
    }

    fn set(&self, until: Option<Instant>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = until;
    }

    pub fn is_open(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|until| Instant::now() < until)
    }

    pub fn pass(&self) -> anyhow::Result<()> {
        anyhow::ensure!(self.is_open(), "the Lease is lost, so nothing more is changed");
        Ok(())
    }
}

fn is_live(lease: &Lease) -> bool {
    lease.spec.as_ref().is_some_and(|spec| {
        let renewed = spec.renew_time.as_ref().or(spec.acquire_time.as_ref()).map_or(0, |time| time.0.as_millisecond());
        let lasts = i64::from(spec.lease_duration_seconds.unwrap_or(15)) * 1000;
        spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty())
            && renewed + lasts > Timestamp::now().as_millisecond()
    })
}

/// The namespaces in which a Lease of this name is held.
pub async fn live_leases(kube: &Kube, name: &str) -> anyhow::Result<Vec<String>> {
    let (all, named) =
        (Api::<Lease>::all(kube.client.clone()), ListParams::default().fields(&format!("metadata.name={name}")));
    let leases = kube.call(all.list(&named)).await?;
    Ok(leases.into_iter().filter(is_live).filter_map(|lease| lease.metadata.namespace).collect())
}

async fn refuse_beside_karpenter(kube: &Kube) -> anyhow::Result<()> {
    match live_leases(kube, KARPENTERS_LEASE).await?.first() {
        Some(namespace) => Err(anyhow::anyhow!(
            "Karpenter holds the Lease {namespace}/{KARPENTERS_LEASE}, and two provisioners would undo each other's work; \
             scale Karpenter to zero first, or use `plan` or --dry-run"
        )),
        None => Ok(()),
    }
}

pub struct Leadership {
    pub fence: Fence,
    holder: Holder,
    renewal: JoinHandle<()>,
}

#[derive(Clone)]
struct Holder {
    kube: Kube,
    leases: Api<Lease>,
    namespace: String,
    identity: String,
    duration: Duration,
}

impl Holder {
    /// Takes, renews or gives up the Lease. Returns whether the write was made; the API server lets one rival's through.
    async fn write(&self, holds: bool) -> anyhow::Result<bool> {
        let found = self.kube.call(self.leases.get_opt(OWN_LEASE)).await?;
        let old = found.as_ref().and_then(|lease| lease.spec.clone()).unwrap_or_default();
        let is_own = old.holder_identity.as_ref() == Some(&self.identity);
        if !is_own && (!holds || found.as_ref().is_some_and(is_live)) {
            return Ok(false);
        }
        let now = Some(MicroTime(Timestamp::now()));
        let spec = LeaseSpec {
            holder_identity: holds.then(|| self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs_f64().ceil() as i32),
            acquire_time: if is_own { old.acquire_time } else { now.clone() },
            renew_time: now,
            ..LeaseSpec::default()
        };
        let params = PostParams::default();
        let written = match found {
            Some(lease) => {
                self.kube.call(self.leases.replace(OWN_LEASE, &params, &Lease { spec: Some(spec), ..lease })).await
            }
            None => {
                let metadata = ObjectMeta { name: Some(OWN_LEASE.into()), ..ObjectMeta::default() };
                self.kube.call(self.leases.create(&params, &Lease { metadata, spec: Some(spec) })).await
            }
        };
        match written {
            Err(error) if status_of(&error) == Some(409) => Ok(false),
            written => written.map(|_| true),
        }
    }

    async fn has_rival_elsewhere(&self) -> anyhow::Result<bool> {
        Ok(live_leases(&self.kube, OWN_LEASE).await?.iter().any(|namespace| *namespace != self.namespace))
    }

    /// A holder stops acting well before anyone may take its place.
    fn safe_until(&self, written: Instant) -> Option<Instant> {
        Some(written + self.duration.mul_f64(0.75))
    }

    async fn renew(self, fence: Fence) {
        while fence.is_open() {
            tokio::time::sleep(self.duration / 5).await;
            let started = Instant::now();
            match async {
                refuse_beside_karpenter(&self.kube).await?;
                self.write(true).await
            }
            .await
            {
                Ok(true) if fence.is_open() => fence.set(self.safe_until(started)),
                Ok(_) => fence.set(None),
                Err(error) => tracing::warn!("the Lease is not renewed: {error:#}"),
            }
        }
    }
}

impl Leadership {
    /// `None` while another dovetail acts, in this namespace or any other. Beside Karpenter it is an error.
    pub async fn try_take(kube: &Kube, namespace: &str, duration: Duration) -> anyhow::Result<Option<Self>> {
        refuse_beside_karpenter(kube).await?;
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "dovetail".into());
        let holder = Holder {
            kube: kube.clone(),
            leases: Api::namespaced(kube.client.clone(), namespace),
            namespace: namespace.into(),
            identity: format!("{host}-{}-{}", std::process::id(), Timestamp::now().as_nanosecond()),
            duration: duration.max(Duration::from_secs(1)),
        };
        let started = Instant::now();
        if holder.has_rival_elsewhere().await? || !holder.write(true).await? {
            return Ok(None);
        }
        // Each writes before it looks, so of two that start together at least one sees the other.
        if holder.has_rival_elsewhere().await? {
            holder.write(false).await?;
            return Ok(None);
        }
        let fence = Fence::default();
        fence.set(holder.safe_until(started));
        Ok(Some(Self { renewal: tokio::spawn(holder.clone().renew(fence.clone())), fence, holder }))
    }

    pub async fn give_up(self) {
        self.fence.set(None);
        self.renewal.abort();
        _ = self.renewal.await;
        // A renewal that was already on its way can make the first try fail.
        for _ in 0..2 {
            if self.holder.write(false).await.unwrap_or(true) {
                return;
            }
        }
    }
}
