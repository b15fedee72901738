//! Resolves EC2NodeClasses, and reports on them and on NodePools in their status.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::Actor;
use super::hands::with_conditions;
use crate::api::{Int, NodeClass, NodeClassStatus, Objects, Resources, SnapshotHeader, Text};
use crate::cli::args::FleetArgs;
use crate::cluster::aws::{Aws, AwsError, Bootstrap, Resolved};
use crate::cluster::kube::{Kube, NODE_CLASS, NODE_POOL, Store};
use crate::snapshot::Snapshot;

const RESOLVED_LASTS: Duration = Duration::from_mins(1);
const RETRY_AFTER: Duration = Duration::from_secs(5);

/// What flags do not say comes from EKS, and what EKS does not say from the cluster itself.
pub async fn bootstrap(
    name: &str,
    args: &FleetArgs,
    aws: &Aws,
    kube: &Kube,
    store: &Store,
) -> anyhow::Result<Bootstrap> {
    let endpoint = args.cluster_endpoint.clone().filter(|endpoint| !endpoint.is_empty());
    let eks = match aws.describe_cluster(name).await {
        Err(error) if error.is_final && endpoint.is_some() => {
            tracing::warn!("{error}; the cluster's own settings are used");
            Default::default()
        }
        described => described.context("check --cluster-name, or pass --cluster-endpoint")?,
    };
    let field =
        async |path: &str, pointer: &str| Some(kube.get_json(path).await.ok()?.pointer(pointer)?.as_str()?.to_owned());
    let certificate = match args.cluster_ca_bundle.clone().or(eks.certificate) {
        Some(certificate) => certificate,
        None => BASE64_STANDARD.encode(
            store
                .text("kube-root-ca.crt", "ca.crt")
                .await?
                .context("the cluster's CA is not known; pass --cluster-ca-bundle")?,
        ),
    };
    let service_cidr = match eks.service_cidr {
        Some(cidr) => Some(cidr),
        None => field("/apis/networking.k8s.io/v1/servicecidrs/kubernetes", "/spec/cidrs/0").await,
    };
    let version = match eks.version {
        Some(version) => version,
        None => {
            let server = kube.get_json("/version").await?;
            ["major", "minor"]
                .map(|part| server[part].as_str().unwrap_or_default().trim_end_matches('+').to_owned())
                .join(".")
        }
    };
    // Were a passing failure taken for a cluster without DNS, nodes would be launched that cannot resolve a name.
    let dns = match kube.get_json("/api/v1/namespaces/kube-system/services/kube-dns").await {
        Err(error) if matches!(crate::cluster::kube::status_of(&error), Some(403 | 404)) => None,
        found => found?["spec"]["clusterIP"].as_str().map(str::to_owned),
    };
    let endpoint =
        endpoint.or(eks.endpoint).context("EKS names no endpoint for the cluster; pass --cluster-endpoint")?;
    Ok(Bootstrap { name: name.into(), endpoint, certificate, service_cidr, dns, version })
}

/// The class as it is once its status says what was resolved.
pub fn with_status(class: &NodeClass, resolved: &Resolved) -> NodeClass {
    NodeClass {
        status: NodeClassStatus { conditions: class.status.conditions.clone(), ..resolved.status.clone() },
        ..class.clone()
    }
}

/// A pool launches only while its class is resolved.
pub fn stall_unresolved(
    objects: &Objects,
    classes: &BTreeMap<Text, (i64, Result<Resolved, String>)>,
    header: &mut SnapshotHeader,
) {
    for (name, pool) in &objects.node_pools {
        let class = &pool.spec.template.spec.node_class_ref.name;
        let why = match (classes.get(class), objects.node_classes.get(class)) {
            (_, None) => "does not exist".into(),
            (Some((generation, Ok(resolved))), Some(object))
                if *generation == object.metadata.generation && with_status(object, resolved) == **object =>
            {
                continue;
            }
            (Some((_, Err(why))), _) => format!("is not ready: {why}"),
            _ => "is not resolved yet".into(),
        };
        header.stalled_pools.insert(name.clone(), format!("its EC2NodeClass {class} {why}").into());
    }
}

impl Actor<'_> {
    pub(super) async fn resolve_classes(&self, objects: &Objects) -> anyhow::Result<()> {
        let setting = self.setting;
        if self.is_due("bootstrap", Duration::from_mins(10)) || self.memory().bootstrap.is_none() {
            let found =
                bootstrap(&setting.cluster_name, &setting.args.fleet, &setting.aws, &setting.kube, &setting.store)
                    .await?;
            self.memory().bootstrap = Some(found.into());
        }
        let cluster = self.memory().bootstrap.clone().unwrap_or_default();
        let references = objects
            .node_pools
            .values()
            .map(|pool| &pool.spec.template.spec.node_class_ref)
            .filter(|reference| reference.is_ec2());
        let used: BTreeSet<&Text> = references.map(|reference| &reference.name).collect();
        self.memory().classes.retain(|name, _| used.contains(name));
        let jobs =
            used.iter().filter_map(|name| objects.node_classes.get(*name)).map(|class| self.resolve(class, &cluster));
        self.hands.each("resolve an EC2NodeClass", jobs).await;
        Ok(())
    }

    async fn resolve(&self, class: &Arc<NodeClass>, cluster: &Bootstrap) -> anyhow::Result<()> {
        let (aws, name, generation) = (&self.setting.aws, &class.metadata.name, class.metadata.generation);
        let known = self.memory().classes.get(name).filter(|(of, _)| *of == generation).map(|(_, known)| known.clone());
        let is_due = self
            .is_due(&format!("class {name}"), if matches!(known, Some(Ok(_))) { RESOLVED_LASTS } else { RETRY_AFTER });
        let outcome = match known {
            Some(known) if !is_due => known,
            known => {
                let fresh = async {
                    let mut resolved = aws.resolve(class, &cluster.version).await?;
                    self.hands.fence.pass()?;
                    aws.ensure_profile(&cluster.name, class).await?;
                    resolved.status.instance_profile = aws.profile_name(&cluster.name, class);
                    anyhow::Ok(resolved)
                };
                match (fresh.await, known) {
                    (Ok(resolved), _) => {
                        self.memory().state.reservations.extend(resolved.free_instances.clone());
                        resolved.warnings.iter().for_each(|warning| self.warn_once(warning));
                        Ok(resolved)
                    }
                    // A passing failure is no reason to drop what was true a minute ago.
                    (Err(error), Some(Ok(known)))
                        if error.downcast_ref::<AwsError>().is_some_and(|error| !error.is_final) =>
                    {
                        Ok(known)
                    }
                    (Err(error), _) => {
                        let why = format!("{error:#}");
                        // Selectors that match nothing are the class's fault, and its status says so.
                        if error.is::<AwsError>() {
                            self.hands.note::<()>("resolve an EC2NodeClass", Err(error.context(name.clone())));
                        }
                        Err(why)
                    }
                }
            }
        };
        self.memory().classes.insert(name.clone(), (generation, outcome.clone()));

        let mut status = match &outcome {
            Ok(resolved) if with_status(class, resolved) != **class => {
                let NodeClassStatus { subnets, security_groups, amis, capacity_reservations, instance_profile, .. } =
                    &resolved.status;
                json!({"subnets": subnets, "securityGroups": security_groups, "amis": amis, "capacityReservations": capacity_reservations, "instanceProfile": instance_profile})
            }
            _ => json!({}),
        };
        let parts = [
            "SubnetsReady",
            "SecurityGroupsReady",
            "AMIsReady",
            "InstanceProfileReady",
            "CapacityReservationsReady",
            "ValidationSucceeded",
        ];
        let mut conditions: Vec<_> =
            parts.into_iter().filter(|_| outcome.is_ok()).map(|part| (part, true, "")).collect();
        conditions.push(("Ready", outcome.is_ok(), outcome.as_ref().err().map_or("", String::as_str)));
        with_conditions(&class.status.conditions, &conditions)
            .into_iter()
            .for_each(|conditions| status["conditions"] = conditions);
        if status != json!({}) {
            self.hands.patch_status(NODE_CLASS, &class.metadata, status).await?;
        }
        Ok(())
    }

    pub(super) async fn report_pools(&self, snapshot: &Snapshot) {
        let own = snapshot.pools.iter().enumerate().filter(|(_, pool)| !pool.foreign && !pool.is_assumed);
        let jobs = own.filter_map(|(id, pool)| {
            let (old, members) =
                (&pool.object.status, snapshot.nodes.iter().filter(|node| node.pool == Some(id) && !node.deleting));
            let count = Int(members.clone().count() as i64);
            let mut held: Resources = members.map(|node| &node.capacity).sum();
            held.set("nodes", count.0);
            let (held, why) = (held.quantities(), pool.unusable.as_deref().unwrap_or_default());
            let is_class_ready = !why.starts_with("its EC2NodeClass");
            let wanted = [
                ("ValidationSucceeded", true, ""),
                ("NodeClassReady", is_class_ready, if is_class_ready { "" } else { why }),
                ("Ready", why.is_empty(), why),
            ];
            let conditions = with_conditions(&old.conditions, &wanted);
            let mut resources: BTreeMap<&Text, Value> = old.resources.keys().map(|name| (name, Value::Null)).collect();
            resources.extend(held.iter().map(|(name, amount)| (name, json!(amount))));
            let mut status = json!({"resources": resources, "nodes": count});
            let has_changed = conditions.is_some() || old.resources != held || old.nodes != Some(count);
            conditions.into_iter().for_each(|conditions| status["conditions"] = conditions);
            has_changed.then(|| self.hands.patch_status(NODE_POOL, &pool.object.metadata, status))
        });
        self.hands.each("report on a NodePool", jobs).await;
    }
}
