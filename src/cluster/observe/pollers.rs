//! Asks AWS, and the API server, for what cannot be watched.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::storage::v1::VolumeAttachment;
use kube::api::{Api, ListParams};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Poller, Services, bootstrap, buffer_source, owners};
use crate::api::Text;
use crate::cluster::aws::AwsError;
use crate::control::{ClassVersion, Inquiries, Inventory, Owner, Readings, Scope, Seen, instance_id};

const DEADLINE: Duration = Duration::from_mins(1);
const RETRY_AFTER: Duration = Duration::from_secs(3);
const BOOTSTRAP_INTERVAL: Duration = Duration::from_mins(10);
const CLASS_INTERVAL: Duration = Duration::from_mins(1);
const OWNER_INTERVAL: Duration = Duration::from_secs(15);
const ATTACHMENT_INTERVAL: Duration = Duration::from_secs(2);
const STATUS_CHECK_INTERVAL: Duration = Duration::from_mins(1);
const QUEUE_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_FLEET_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, thiserror::Error)]
#[error("no answer came within {}", humantime::format_duration(*.0))]
struct Late(Duration);

pub(super) async fn within<T>(deadline: Duration, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    timeout(deadline, work).await.map_err(|_| Late(deadline))?
}

/// Whether the same question may well be answered next time.
fn is_passing(error: &anyhow::Error) -> bool {
    error.is::<Late>() || error.downcast_ref::<AwsError>().is_some_and(|error| !error.is_final)
}

fn seen<T>(asked: Timestamp, answer: anyhow::Result<T>) -> Seen<T> {
    answer.map_or_else(|error| Seen::Failed(format!("{error:#}").into()), |value| Seen::At(asked, value))
}

impl Poller {
    pub(super) fn spawn_all(&self) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        tasks.spawn(self.clone().poll_catalog());
        if self.services.scope == Scope::Full {
            tasks.spawn(self.clone().poll_bootstrap());
            tasks.spawn(self.clone().poll_fleet());
            tasks.spawn(self.clone().poll_status_checks());
            tasks.spawn(self.clone().poll_inventory());
            tasks.spawn(self.clone().poll_queue());
        }
        tasks.spawn(self.clone().poll_each(
            |asked| asked.classes.clone(),
            Self::poll_class,
            |readings, class| _ = readings.classes.remove(class),
        ));
        tasks.spawn(self.clone().poll_each(
            |asked| asked.owners.clone(),
            Self::poll_owner,
            |readings, owner| _ = readings.owners.remove(owner),
        ));
        tasks.spawn(self.clone().poll_each(
            |asked| asked.buffer_sources.clone(),
            Self::poll_buffer_source,
            |readings, source| _ = readings.buffer_sources.remove(source),
        ));
        if let Some(file) = self.services.commitments.clone() {
            tasks.spawn(self.clone().poll_commitments(file));
        }
        let attachments = |asked: &Inquiries| asked.attachments.then_some(()).into_iter().collect();
        tasks.spawn(
            self.clone()
                .poll_each(attachments, Self::poll_attachments, |readings, ()| readings.attachments = Seen::Awaited),
        );
        tasks
    }

    /// Keeps a task running for each key that is asked about, and forgets its reading once it no longer is.
    async fn poll_each<K: Clone + Ord, F: Future<Output = ()> + Send + 'static>(
        mut self,
        keys: impl Fn(&Inquiries) -> BTreeSet<K>,
        poll: impl Fn(Self, K) -> F,
        forget: impl Fn(&mut Readings, &K),
    ) {
        let (mut tasks, mut running) = (JoinSet::new(), BTreeMap::<K, AbortHandle>::new());
        while self.inquiries.changed().await.is_ok() {
            let wanted = keys(&self.inquiries.borrow_and_update());
            for (key, task) in running.extract_if(.., |key, _| !wanted.contains(key)) {
                task.abort();
                forget(&mut self.polled().readings, &key);
            }
            for key in wanted {
                running.entry(key.clone()).or_insert_with(|| tasks.spawn(poll(self.clone(), key)));
            }
            let mut ended = std::iter::from_fn(|| tasks.try_join_next());
            if let Some(panic) = ended.find_map(|end| end.err()?.try_into_panic().ok()) {
                std::panic::resume_unwind(panic);
            }
        }
    }

    pub(super) fn publish(&self, write: impl FnOnce(&mut Readings)) {
        write(&mut self.polled().readings);
        self.cache.wake.notify_one();
    }

    /// Counts each failure, and logs the first of a run of them.
    pub(super) fn note(&self, task: &str, subject: &str, error: Option<&anyhow::Error>) {
        let key = format!("{task}{subject}");
        let Some(error) = error else {
            self.polled().failing.remove(&key);
            return;
        };
        self.services.metrics.count_error(task);
        if self.polled().failing.insert(key.clone()) {
            tracing::error!("cannot {key}: {error:#}");
        }
    }

    async fn poll_fleet(mut self) {
        loop {
            let (Services { aws, cluster, .. }, asked) = (&*self.services, Timestamp::now());
            let claimed = self.cache.read(|objects| {
                let own = objects.node_claims.values().filter(|claim| claim.spec.node_class_ref.is_ec2());
                own.filter_map(|claim| instance_id(&claim.status.provider_id)).map(Text::from).collect()
            });
            let fleet = within(DEADLINE, async { Ok(Arc::new(aws.fleet(&cluster.name, claimed).await?)) }).await;
            self.note("list the instances", "", fleet.as_ref().err());
            let (longest, answered) = (if fleet.is_ok() { Duration::MAX } else { RETRY_AFTER }, Instant::now());
            self.publish(|readings| readings.fleet = seen(asked, fleet));
            // The interval may shorten while it runs.
            loop {
                let interval =
                    self.inquiries.borrow_and_update().fleet_interval.clamp(SHORTEST_FLEET_INTERVAL, longest);
                tokio::select! {
                    () = sleep_until(answered + interval) => break,
                    Ok(()) = self.inquiries.changed() => {}
                }
            }
        }
    }

    /// An IAM policy from an earlier release does not allow these two, which must not fail a run.
    async fn poll_status_checks(self) {
        let mut has_warned = false;
        loop {
            let asked = Timestamp::now();
            let impaired = within(DEADLINE, async { Ok(Arc::new(self.services.aws.impaired().await?)) }).await;
            if let Some(error) = impaired.as_ref().err().filter(|_| !has_warned) {
                tracing::warn!("instances that fail EC2's status checks are not noticed: {error:#}");
            }
            has_warned = impaired.is_err();
            self.publish(|readings| readings.impaired = seen(asked, impaired));
            sleep(STATUS_CHECK_INTERVAL).await;
        }
    }

    async fn poll_inventory(self) {
        let Services { aws, cluster, .. } = &*self.services;
        loop {
            let asked = Timestamp::now();
            let (templates, profiles) = tokio::join!(
                within(DEADLINE, async { Ok(aws.templates(&cluster.name).await?) }),
                within(DEADLINE, async { Ok(aws.profiles(&cluster.name).await?) }),
            );
            let warn = |error: &anyhow::Error| tracing::warn!("what is no longer used is not deleted: {error:#}");
            let (templates, profiles) = (templates.inspect_err(warn), profiles.inspect_err(warn));
            let inventory =
                Inventory { templates: templates.unwrap_or_default(), profiles: profiles.unwrap_or_default() };
            self.publish(|readings| readings.inventory = Seen::At(asked, inventory.into()));
            sleep(Inventory::INTERVAL).await;
        }
    }

    async fn poll_queue(self) {
        let (Services { aws, cluster, .. }, mut inquiries) = (&*self.services, self.inquiries.clone());
        let Some(name) = &cluster.interruption_queue else {
            return self.publish(|readings| readings.queue = Seen::At(Timestamp::now(), ()));
        };
        while inquiries.wait_for(|asked| asked.messages).await.is_ok() {
            if !self.fence.is_open() {
                sleep(QUEUE_INTERVAL).await;
                continue;
            }
            let messages = within(DEADLINE, async { Ok(aws.receive(name).await?) }).await;
            self.note("read the interruption queue", "", messages.as_ref().err());
            match messages {
                Ok(messages) if !messages.is_empty() => {
                    self.polled().inbox.extend(messages);
                    self.cache.wake.notify_one();
                }
                drained => {
                    let pause = if drained.is_ok() { QUEUE_INTERVAL } else { RETRY_AFTER };
                    if self.polled().readings.queue.is_awaited() {
                        self.publish(|readings| readings.queue = seen(Timestamp::now(), drained.map(drop)));
                    }
                    sleep(pause).await;
                }
            }
        }
    }

    async fn poll_bootstrap(self) {
        let Services { aws, cluster, kube, store, .. } = &*self.services;
        loop {
            let found = within(DEADLINE, bootstrap(cluster, aws, kube, store)).await.map(Arc::new);
            self.note("read the cluster's settings", "", found.as_ref().err());
            let pause = if found.is_ok() { BOOTSTRAP_INTERVAL } else { RETRY_AFTER };
            // They hardly ever change, so the last that were read will do.
            let is_whole = found.as_ref().is_ok_and(|found| found.service_cidr.is_some());
            if is_whole || self.polled().readings.bootstrap.value().is_none() {
                self.publish(|readings| readings.bootstrap = seen(Timestamp::now(), found));
            }
            sleep(pause).await;
        }
    }

    async fn poll_class(self, version: ClassVersion) {
        let (Services { aws, cluster, .. }, subject) = (&*self.services, format!(" ({})", version.name));
        loop {
            let class = self.cache.read(|objects| objects.node_classes.get(&version.name).cloned());
            let settings = self.polled().readings.bootstrap.value().cloned();
            let Some((class, settings)) = class.filter(|class| ClassVersion::of(class) == version).zip(settings) else {
                sleep(Duration::from_millis(50)).await;
                continue;
            };
            let asked = Timestamp::now();
            let resolved = within(DEADLINE, aws.resolve(&class, &settings.version)).await.map(|mut resolved| {
                resolved.status.instance_profile = aws.profile_name(&cluster.name, &class);
                Arc::new(resolved)
            });
            // Selectors that match nothing are the class's fault, and its status says so.
            let failure = resolved.as_ref().err().filter(|error| error.is::<AwsError>() || error.is::<Late>());
            self.note("resolve an EC2NodeClass", &subject, failure);
            let known = self.polled().readings.classes.get(&version).and_then(Seen::value).cloned();
            let warnings = resolved.iter().flat_map(|resolved| &resolved.warnings);
            let is_news = |warning: &&String| known.as_ref().is_none_or(|known| !known.warnings.contains(warning));
            warnings.filter(is_news).for_each(|warning| tracing::warn!("{warning}"));
            let pause = if resolved.is_ok() { CLASS_INTERVAL } else { RETRY_AFTER };
            // A passing failure is no reason to drop what was true a minute ago.
            if !(failure.is_some_and(is_passing) && known.is_some()) {
                self.publish(|readings| _ = readings.classes.insert(version.clone(), seen(asked, resolved)));
            }
            sleep(pause).await;
        }
    }

    async fn poll_owner(self, owner: Owner) {
        loop {
            let asked = Timestamp::now();
            let wanted = within(DEADLINE, owners::wanted_pods(&self.services.kube, &owner)).await;
            self.publish(|readings| _ = readings.owners.insert(owner.clone(), seen(asked, wanted)));
            sleep(OWNER_INTERVAL).await;
        }
    }

    async fn poll_buffer_source(self, source: Owner) {
        loop {
            let read = buffer_source(&self.services.kube, &source).await;
            self.publish(|readings| _ = readings.buffer_sources.insert(source.clone(), read));
            sleep(OWNER_INTERVAL).await;
        }
    }

    async fn poll_attachments(self, (): ()) {
        let kube = &self.services.kube;
        loop {
            let asked = Timestamp::now();
            let listed =
                kube.call(Api::<VolumeAttachment>::all(kube.client.clone()).list(&ListParams::default())).await;
            self.note("list the VolumeAttachments", "", listed.as_ref().err());
            let counts = listed.map(|list| {
                let mut counts = BTreeMap::new();
                list.into_iter()
                    .for_each(|attachment| *counts.entry(attachment.spec.node_name.into()).or_default() += 1);
                Arc::new(counts)
            });
            self.publish(|readings| readings.attachments = seen(asked, counts));
            sleep(ATTACHMENT_INTERVAL).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_that_hangs_is_a_passing_failure() {
        let hung = crate::cluster::block_on(within(Duration::ZERO, std::future::pending::<anyhow::Result<()>>()));
        assert!(is_passing(&hung.unwrap_err()) && !is_passing(&anyhow::anyhow!("no subnet matches")));
    }
}
