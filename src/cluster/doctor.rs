//! `dovetail doctor`: what would stop or spoil a first launch. It changes nothing.

use std::collections::BTreeSet;

use anyhow::ensure;
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::aws::{Aws, AwsError};
use super::kube::{Access, JSON, Kube, Store, require_no_karpenter, status_of};
use super::observe::{Cache, Cluster, bootstrap};
use crate::api::{NodeClass, OBSERVED, Objects, SnapshotHeader, names};
use crate::catalog::Catalog;
use crate::control::check_identity;
use crate::input::yaml_value;
use crate::snapshot::{Assumptions, Snapshot};

/// Verb, group and resource; and whether it is needed only in dovetail's own namespace, under which name.
const RIGHTS: [(&str, &str, &str, Option<&str>); 23] = [
    ("create", "karpenter.sh", "nodeclaims", None),
    ("patch", "karpenter.sh", "nodeclaims", None),
    ("delete", "karpenter.sh", "nodeclaims", None),
    ("patch", "karpenter.sh", "nodeclaims/status", None),
    ("patch", "karpenter.sh", "nodepools/status", None),
    ("patch", "karpenter.k8s.aws", "ec2nodeclasses/status", None),
    ("patch", "", "nodes", None),
    ("delete", "", "nodes", None),
    ("patch", "", "pods", None),
    ("delete", "", "pods", None),
    ("create", "", "pods/eviction", None),
    ("create", "", "events", None),
    ("get", "apps", "replicasets", None),
    ("get", "apps", "statefulsets", None),
    ("get", "batch", "jobs", None),
    ("list", "storage.k8s.io", "volumeattachments", None),
    ("list", "coordination.k8s.io", "leases", None),
    ("create", "coordination.k8s.io", "leases", Some("")),
    ("update", "coordination.k8s.io", "leases", Some("dovetail")),
    ("patch", "coordination.k8s.io", "leases", Some("dovetail")),
    ("create", "", "configmaps", Some("")),
    ("patch", "", "configmaps", Some("dovetail-state")),
    ("patch", "", "configmaps", Some("dovetail-catalog")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    Note,
    Warning,
    Failure,
}

#[derive(Default)]
struct Report(Vec<(Verdict, String)>);

impl Report {
    fn line(&mut self, verdict: Verdict, message: &str) {
        self.0.push((verdict, message.into()));
    }

    fn check<T>(&mut self, subject: &str, outcome: anyhow::Result<T>) -> Option<T> {
        match &outcome {
            Ok(_) => self.line(Verdict::Ok, subject),
            Err(error) => self.line(Verdict::Failure, &format!("{subject}: {error:#}")),
        }
        outcome.ok()
    }

    /// For a check that dovetail itself does not need the right to make. A problem gets the verdict.
    fn inspect(&mut self, subject: &str, verdict: Verdict, finding: anyhow::Result<Option<String>>) {
        let is_denial = |error: &anyhow::Error| {
            status_of(error) == Some(403) || error.downcast_ref().is_some_and(AwsError::is_denial)
        };
        match finding {
            Ok(None) => self.line(Verdict::Ok, subject),
            Ok(Some(problem)) => self.line(verdict, &format!("{subject}: {problem}")),
            Err(error) => {
                let verdict = if is_denial(&error) { Verdict::Note } else { Verdict::Warning };
                self.line(verdict, &format!("{subject}: not checked: {error:#}"));
            }
        }
    }
}

pub async fn examine(
    access: &Access,
    args: &Cluster,
    catalog: Option<Catalog>,
) -> anyhow::Result<Vec<(Verdict, String)>> {
    let (namespace, kube) = (access.namespace(), Kube::connect(access).await?);
    kube.get("/version").await?;
    let mut report = Report::default();
    report.check("Kubernetes permissions", permissions(&kube, &namespace).await);
    report.check("no Karpenter is running", require_no_karpenter(&kube).await);
    let objects = report.check("CRDs and objects", objects(&kube).await);
    if let Some((objects, aws)) = objects.zip(report.check("AWS region", Aws::connect().await)) {
        let fleet = aws.fleet(&args.name, BTreeSet::new()).await.map_err(Into::into);
        report.check(
            "the instances are this cluster's",
            fleet.and_then(|fleet| Ok(check_identity(&args.name, &objects, &fleet)?)),
        );
        let cluster = report.check(
            "cluster settings for new nodes",
            bootstrap(args, &aws, &kube, &Store::new(&kube, &namespace)).await,
        );
        for (class, version) in
            objects.node_classes.values().filter_map(|class| Some((class, &cluster.as_ref()?.version)))
        {
            let resolved =
                report.check(&format!("EC2NodeClass {}", class.metadata.name), aws.resolve(class, version).await);
            if let Some(resolved) = resolved {
                resolved.warnings.iter().for_each(|warning| report.line(Verdict::Warning, warning));
                account(
                    &mut report,
                    &aws,
                    &kube,
                    args,
                    &NodeClass { status: resolved.status, ..NodeClass::clone(class) },
                )
                .await;
            }
        }
        let catalog = match catalog {
            Some(given) => given,
            None => prices(&mut report, &aws).await,
        };
        if let Some(queue) = args.interruption_queue.as_deref() {
            report.check("interruption queue", aws.queue_url(queue).await.map_err(Into::into));
        }
        if pools(&mut report, args, objects, catalog) {
            report.inspect("the role for spot", Verdict::Warning, aws.check_spot_role().await.map_err(Into::into));
        }
    }
    Ok(report.0)
}

async fn prices(report: &mut Report, aws: &Aws) -> Catalog {
    let fetched = aws.catalog(None, Timestamp::now()).await.map_err(Into::into);
    let Some(priced) = report.check("instance types and prices", fetched) else { return Catalog::built_in() };
    priced.warnings.values().for_each(|warning| report.line(Verdict::Warning, warning));
    priced.catalog
}

/// The class's status is resolved.
async fn account(report: &mut Report, aws: &Aws, kube: &Kube, args: &Cluster, class: &NodeClass) {
    let of_class = |what: &str| format!("EC2NodeClass {}, {what}", class.metadata.name);
    let (faults, doubts) = match aws.check_images(class).await {
        Ok((fault, doubt)) => (Ok(fault), doubt),
        Err(error) => (Err(error), Vec::new()),
    };
    for (what, finding) in [
        ("instance metadata", aws.check_metadata_defaults(class).await),
        ("encryption keys", aws.check_keys(class).await),
        ("VPC", aws.check_vpc(class).await),
        ("images", faults),
    ] {
        report.inspect(&of_class(what), Verdict::Failure, finding.map_err(Into::into));
    }
    doubts.iter().for_each(|doubt| report.line(Verdict::Warning, &format!("{}: {doubt}", of_class("images"))));
    report.inspect(&of_class("node role"), Verdict::Failure, node_access(aws, kube, &args.name, class).await);
}

/// What keeps nodes with the class's role from joining, if anything.
async fn node_access(aws: &Aws, kube: &Kube, cluster: &str, class: &NodeClass) -> anyhow::Result<Option<String>> {
    let Some(role) = aws.node_role(class).await? else {
        return Ok(Some(match class.spec.role.non_empty() {
            Some(role) => format!("role {role} does not exist"),
            None => format!("instance profile {} does not exist, or has no role", class.spec.instance_profile),
        }));
    };
    let has_entry = aws.has_access_entry(cluster, &role).await;
    if has_entry.as_ref().is_ok_and(|has_entry| *has_entry) {
        return Ok(None);
    }
    let mapped = match kube.get_json("/api/v1/namespaces/kube-system/configmaps/aws-auth").await {
        Err(error) if status_of(&error) == Some(404) => Value::Null,
        found => found?["data"]["mapRoles"].as_str().and_then(yaml_value).unwrap_or_default(),
    };
    // `aws-auth` names a role without its path.
    let name = role.rsplit('/').next();
    let mut arns = mapped.as_array().into_iter().flatten().filter_map(|entry| entry["rolearn"].as_str());
    let may_join = arns.any(|arn| arn.rsplit('/').next() == name) || has_entry?;
    Ok((!may_join).then(|| {
        format!("{role} has no access entry of type EC2_LINUX and is not in aws-auth, so its nodes cannot join")
    }))
}

async fn permissions(kube: &Kube, namespace: &str) -> anyhow::Result<()> {
    let reads = OBSERVED
        .iter()
        .flat_map(|resource| ["list", "watch"].map(|verb| (verb, resource.group(), resource.plural, None)));
    let mut missing = Vec::new();
    for (verb, group, path, name) in reads.chain(RIGHTS) {
        let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
        let wanted = json!({"verb": verb, "group": group, "resource": resource, "subresource": subresource, "name": name, "namespace": name.map(|_| namespace)});
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": {"resourceAttributes": wanted}});
        let reply =
            kube.send(Method::POST, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", JSON, &review).await?;
        if serde_json::from_str::<Value>(&reply)?["status"]["allowed"] != true {
            missing.push(format!("{verb} {path}"));
        }
    }
    ensure!(missing.is_empty(), "it may not {}; cronjob/manifests has the roles", missing.join(", "));
    Ok(())
}

async fn objects(kube: &Kube) -> anyhow::Result<Objects> {
    let cache = Cache::list(kube).await?;
    cache.require_crds()?;
    let (mut objects, unreadable) = (cache.observed().objects, cache.observed().unreadable);
    ensure!(!objects.node_pools.is_empty(), "there is no NodePool");
    objects.mark_live(SnapshotHeader { unreadable, ..SnapshotHeader::default() });
    Ok(objects)
}

/// Returns whether any allows spot.
fn pools(report: &mut Report, args: &Cluster, objects: Objects, catalog: Catalog) -> bool {
    let Some(snapshot) = report.check(
        "NodePools",
        Snapshot::new(&objects, catalog.into(), &Assumptions::at(Timestamp::now())).map_err(Into::into),
    ) else {
        return false;
    };
    snapshot.warnings.iter().for_each(|warning| report.line(Verdict::Warning, warning));
    let allows_spot = snapshot.market.offerings.iter().any(|offering| offering.is_spot());
    if allows_spot {
        if args.interruption_queue.is_none() {
            report.line(
                Verdict::Warning,
                "a NodePool allows spot, and without --interruption-queue its nodes vanish unannounced",
            );
        }
        report.line(
            Verdict::Warning,
            "a CronJob can miss spot's two-minute notice between its runs; use the loop with spot",
        );
    }
    if snapshot.paused {
        report.line(Verdict::Warning, &format!("voluntary disruption is paused by {}", names::PAUSE));
    }
    allows_spot
}
