//! The Lease that keeps two dovetails, or dovetail and Karpenter, from acting together.
//!
//! Clocks differ, so a Lease lapses when this process has seen it unchanged for its duration, as in client-go.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::bail;
use http::Method;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use kube::api::{Api, ListParams, ObjectMeta, PostParams};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::karpenter::{self, BesideKarpenter};
use super::{JSON_PATCH, Kube, status_of};
use crate::control::Scope;

pub(super) const OWN_LEASE: &str = "dovetail";
const DEFAULT_SECONDS: i32 = 15;
/// A holder stops acting after this share of the duration, well before anyone may take its place.
const SAFE_SHARE: f64 = 0.75;
const RENEWALS_A_DURATION: u32 = 5;
/// A rival's Lease that ran out this long ago by the wall clock is not waited for at first sight. It may lie there for ever.
const GREATEST_SKEW: Duration = Duration::from_hours(1);
/// A holder that cannot renew for this long gives up, although nobody has taken its place.
const LONGEST_LAPSE: Duration = Duration::from_mins(2);

/// Until when this process may act. Every write asks it first.
#[derive(Clone, Debug)]
pub struct Fence(Arc<Mutex<Tenure>>);

#[derive(Clone, Debug)]
enum Tenure {
    Unlimited,
    /// It may be renewed after it has lapsed, for as long as nobody else has held it.
    Until(Instant),
    Lost(String),
}

impl Fence {
    pub fn always_open() -> Self {
        Self(Arc::new(Tenure::Unlimited.into()))
    }

    pub fn always_closed() -> Self {
        Self(Arc::new(Tenure::Lost("it was never held".into()).into()))
    }

    fn tenure(&self) -> MutexGuard<'_, Tenure> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn extend(&self, until: Instant) {
        if let Tenure::Until(end) = &mut *self.tenure() {
            *end = until;
        }
    }

    fn lose(&self, why: impl ToString) {
        *self.tenure() = Tenure::Lost(why.to_string());
    }

    pub fn is_open(&self) -> bool {
        match *self.tenure() {
            Tenure::Unlimited => true,
            Tenure::Until(end) => Instant::now() < end,
            Tenure::Lost(_) => false,
        }
    }

    /// Fails once it will never be open again.
    pub fn ensure_not_lost(&self) -> anyhow::Result<()> {
        match &*self.tenure() {
            Tenure::Lost(why) => bail!("the Lease is lost: {why}"),
            Tenure::Until(end) if end.elapsed() > LONGEST_LAPSE => bail!("the Lease is lost: it could not be renewed"),
            _ => Ok(()),
        }
    }
}

fn duration_of(spec: &LeaseSpec) -> Duration {
    Duration::from_secs(spec.lease_duration_seconds.unwrap_or(DEFAULT_SECONDS).max(0).unsigned_abs().into())
}

fn held_spec(lease: &Lease) -> Option<&LeaseSpec> {
    lease.spec.as_ref().filter(|spec| spec.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty()))
}

/// How long ago it ran out, were its holder's clock the same as this one. Zero if it has not.
fn overdue(spec: &LeaseSpec) -> Duration {
    let renewed = spec.renew_time.as_ref().or(spec.acquire_time.as_ref()).map_or(Timestamp::UNIX_EPOCH, |time| time.0);
    Duration::try_from(Timestamp::now().duration_since(renewed)).unwrap_or_default().saturating_sub(duration_of(spec))
}

async fn leases_named(kube: &Kube, name: &str) -> anyhow::Result<Vec<Lease>> {
    let named = ListParams::default().fields(&format!("metadata.name={name}"));
    Ok(kube.call(Api::<Lease>::all(kube.client.clone()).list(&named)).await?.items)
}

/// Fails if Karpenter seems to be running, at one glance.
pub async fn require_no_karpenter(kube: &Kube) -> anyhow::Result<()> {
    let leases = karpenter::leases(kube).await?;
    let live = leases.iter().find(|lease| held_spec(lease).is_some_and(|spec| overdue(spec).is_zero()));
    Ok(live.map(BesideKarpenter::holding).or(karpenter::running_pod(kube).await?).map_or(Ok(()), Err)?)
}

/// A Lease as it was last seen.
struct Sighting {
    spec: LeaseSpec,
    since: Instant,
    has_changed: bool,
}

/// Someone who holds a Lease, as far as can be told.
struct Rival {
    duration: Duration,
    /// It has been seen to renew, or has by the wall clock. Otherwise it may only be that nobody has cleared the Lease.
    is_active: bool,
}

pub enum Attempt {
    Won(Leadership),
    /// With how long the holder's Lease lasts.
    Held(Duration),
}

#[derive(Clone)]
pub struct Election {
    kube: Kube,
    namespace: String,
    identity: String,
    duration: Duration,
    scope: Scope,
    /// By UID.
    sightings: Arc<Mutex<BTreeMap<Option<String>, Sighting>>>,
}

impl Election {
    pub fn new(kube: &Kube, namespace: &str, duration: Duration, scope: Scope) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| OWN_LEASE.into());
        Self {
            kube: kube.clone(),
            namespace: namespace.into(),
            identity: format!("{host}-{}-{}", std::process::id(), Timestamp::now().as_nanosecond()),
            duration: duration.max(Duration::from_secs(1)),
            scope,
            sightings: Arc::default(),
        }
    }

    fn is_own(&self, lease: &Lease) -> bool {
        lease.metadata.name.as_deref() == Some(OWN_LEASE) && lease.metadata.namespace.as_ref() == Some(&self.namespace)
    }

    fn rival_in(&self, lease: &Lease) -> Option<Rival> {
        let spec = held_spec(lease).filter(|spec| spec.holder_identity.as_ref() != Some(&self.identity))?;
        let mut sightings = self.sightings.lock().unwrap_or_else(PoisonError::into_inner);
        let seen = |has_changed| Sighting { spec: spec.clone(), since: Instant::now(), has_changed };
        let sighting = sightings.entry(lease.metadata.uid.clone()).or_insert_with(|| seen(false));
        if sighting.spec != *spec {
            // A holder's clock may be wrong, but it does not run backwards.
            *sighting = seen(spec.renew_time >= sighting.spec.renew_time);
        }
        let is_abandoned = !self.is_own(lease) && !sighting.has_changed && overdue(spec) > GREATEST_SKEW;
        (sighting.since.elapsed() < duration_of(spec) && !is_abandoned)
            .then(|| Rival { duration: duration_of(spec), is_active: sighting.has_changed || overdue(spec).is_zero() })
    }

    /// Beside a running Karpenter it is an error.
    async fn karpenter(&self) -> anyhow::Result<Option<Rival>> {
        if self.scope != Scope::Full {
            return Ok(None);
        }
        let (leases, pod) = tokio::try_join!(karpenter::leases(&self.kube), karpenter::running_pod(&self.kube))?;
        let rivals: Vec<(Rival, &Lease)> =
            leases.iter().filter_map(|lease| Some((self.rival_in(lease)?, lease))).collect();
        let active = rivals.iter().find(|(rival, _)| rival.is_active).map(|(_, lease)| BesideKarpenter::holding(lease));
        active.or(pod).map_or(Ok(()), Err)?;
        Ok(rivals.into_iter().next().map(|(rival, _)| rival))
    }

    /// Another dovetail, in any namespace; and the Lease of this one's.
    async fn dovetail(&self) -> anyhow::Result<(Option<Rival>, Option<Lease>)> {
        let leases = leases_named(&self.kube, OWN_LEASE).await?;
        let rivals: Vec<Rival> = leases.iter().filter_map(|lease| self.rival_in(lease)).collect();
        Ok((rivals.into_iter().next(), leases.into_iter().find(|lease| self.is_own(lease))))
    }

    pub async fn attempt(&self) -> anyhow::Result<Attempt> {
        let (karpenter, (dovetail, own)) = tokio::try_join!(self.karpenter(), self.dovetail())?;
        if let Some(rival) = karpenter.or(dovetail) {
            return Ok(Attempt::Held(rival.duration));
        }
        let started = Instant::now();
        if !self.take(own).await? {
            return Ok(Attempt::Held(self.duration));
        }
        // Each writes before it looks, so of two that start together at least one sees the other.
        if let (Some(rival), _) = self.dovetail().await? {
            self.change("holderIdentity", Value::Null).await?;
            return Ok(Attempt::Held(rival.duration));
        }
        let (fence, mut tasks) = (Fence(Arc::new(Tenure::Until(self.safe_until(started)).into())), JoinSet::new());
        tasks.spawn(self.clone().keep_renewing(fence.clone()));
        tasks.spawn(self.clone().look_out_for_karpenter(fence.clone()));
        Ok(Attempt::Won(Leadership { fence, election: self.clone(), tasks }))
    }

    /// Returns whether the write was made. The API server lets one rival's through.
    async fn take(&self, found: Option<Lease>) -> anyhow::Result<bool> {
        let now = Some(MicroTime(Timestamp::now()));
        let spec = Some(LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: Some(self.duration.as_secs_f64().ceil() as i32),
            acquire_time: now.clone(),
            renew_time: now,
            ..LeaseSpec::default()
        });
        let (leases, params) =
            (Api::<Lease>::namespaced(self.kube.client.clone(), &self.namespace), PostParams::default());
        let written = match found {
            Some(lease) => self.kube.call(leases.replace(OWN_LEASE, &params, &Lease { spec, ..lease })).await,
            None => {
                let metadata = ObjectMeta { name: Some(OWN_LEASE.into()), ..ObjectMeta::default() };
                self.kube.call(leases.create(&params, &Lease { metadata, spec })).await
            }
        };
        match written {
            Err(error) if status_of(&error) == Some(409) => Ok(false),
            written => written.map(|_| true),
        }
    }

    /// One request, which goes through only while the Lease is still this process's. Returns whether it was.
    async fn change(&self, field: &str, value: Value) -> anyhow::Result<bool> {
        let patch = json!([
            {"op": "test", "path": "/spec/holderIdentity", "value": self.identity},
            {"op": "replace", "path": format!("/spec/{field}"), "value": value},
        ]);
        let path = format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{OWN_LEASE}", self.namespace);
        match self.kube.send(Method::PATCH, &path, JSON_PATCH, &patch).await {
            Err(error) if matches!(status_of(&error), Some(404 | 422)) => Ok(false),
            written => written.map(|_| true),
        }
    }

    fn safe_until(&self, sent: Instant) -> Instant {
        sent + self.duration.mul_f64(SAFE_SHARE)
    }

    async fn renew(&self, fence: &Fence) -> anyhow::Result<()> {
        let started = Instant::now();
        let is_own = self.change("renewTime", json!(MicroTime(Timestamp::now()))).await?;
        // While it had lapsed, a dovetail of another namespace may have begun.
        if !is_own || (!fence.is_open() && self.dovetail().await?.0.is_some()) {
            fence.lose("another dovetail holds it");
        }
        fence.extend(self.safe_until(started));
        Ok(())
    }

    async fn keep_renewing(self, fence: Fence) {
        let mut ticks = tokio::time::interval(self.duration / RENEWALS_A_DURATION);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while fence.ensure_not_lost().is_ok() {
            ticks.tick().await;
            match tokio::time::timeout(self.duration.mul_f64(SAFE_SHARE), self.renew(&fence)).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => tracing::warn!("the Lease is not renewed: {error:#}"),
                Err(_) => tracing::warn!("the Lease is not renewed: the API server did not answer in time"),
            }
        }
    }

    async fn look_out_for_karpenter(self, fence: Fence) {
        loop {
            tokio::time::sleep(self.duration / RENEWALS_A_DURATION).await;
            match self.karpenter().await {
                Err(error) if error.is::<BesideKarpenter>() => return fence.lose(error),
                Err(error) => tracing::debug!("cannot look for Karpenter's Lease: {error:#}"),
                Ok(_) => {}
            }
        }
    }
}

pub struct Leadership {
    pub fence: Fence,
    election: Election,
    tasks: JoinSet<()>,
}

impl Leadership {
    pub async fn give_up(mut self) {
        self.fence.lose("it was given up");
        self.tasks.shutdown().await;
        if let Ok(Err(error)) =
            tokio::time::timeout(self.election.duration, self.election.change("holderIdentity", Value::Null)).await
        {
            tracing::debug!("the Lease is left to lapse: {error:#}");
        }
    }
}
