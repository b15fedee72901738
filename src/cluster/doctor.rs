//! `dovetail doctor`: what would stop or spoil a first launch. It changes nothing.

use std::process::ExitCode;

use anyhow::{bail, ensure};
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::act::{bootstrap, check_identity};
use super::aws::Aws;
use super::kube::{
    JSON, KARPENTERS_LEASE, Kube, Mirror, NODE_CLAIM, NODE_CLASS, NODE_POOL, OBSERVED, Store, live_leases,
};
use super::{cluster_name, namespace_of};
use crate::api::{Objects, names};
use crate::catalog::Catalog;
use crate::cli::args::FleetArgs;
use crate::cli::console;
use crate::snapshot::{Assumptions, Snapshot};

/// Verb, group and resource; and whether it is needed only in dovetail's own namespace, under which name.
const WRITES: [(&str, &str, &str, Option<&str>); 19] = [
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
    ("list", "storage.k8s.io", "volumeattachments", None),
    ("list", "coordination.k8s.io", "leases", None),
    ("create", "coordination.k8s.io", "leases", Some("")),
    ("update", "coordination.k8s.io", "leases", Some("dovetail")),
    ("create", "", "configmaps", Some("")),
    ("patch", "", "configmaps", Some("dovetail-state")),
    ("patch", "", "configmaps", Some("dovetail-catalog")),
];

#[derive(Default)]
struct Report {
    text: String,
    failures: usize,
}

impl Report {
    fn line(&mut self, verdict: &str, message: &str) {
        self.text += &console::terminal().wrap(message, &format!("{verdict:<6}"), "      ");
    }

    fn check<T>(&mut self, subject: &str, outcome: anyhow::Result<T>) -> Option<T> {
        match &outcome {
            Ok(_) => self.line("ok", subject),
            Err(error) => self.line("FAIL", &format!("{subject}: {error:#}")),
        }
        self.failures += usize::from(outcome.is_err());
        outcome.ok()
    }
}

pub async fn run(args: &FleetArgs) -> anyhow::Result<ExitCode> {
    let (name, namespace, kube) = (cluster_name(args)?, namespace_of(&args.kube), Kube::connect(&args.kube).await?);
    kube.get("/version").await?;
    let mut report = Report::default();
    report.check("Kubernetes permissions", permissions(&kube, &namespace).await);
    report.check("no Karpenter is running", rival(&kube).await);
    let objects = report.check("CRDs and objects", objects(&kube).await);
    if let Some((objects, aws)) = objects.zip(report.check("AWS region", Aws::connect().await)) {
        let instances = aws.instances(&name).await.map_err(Into::into);
        report.check(
            "the instances are this cluster's",
            instances.and_then(|instances| check_identity(&name, &objects, &instances)),
        );
        let cluster = report.check(
            "cluster settings for new nodes",
            bootstrap(&name, args, &aws, &kube, &Store::new(&kube, &namespace)).await,
        );
        for (class, version) in
            objects.node_classes.values().filter_map(|class| Some((class, &cluster.as_ref()?.version)))
        {
            let resolved =
                report.check(&format!("EC2NodeClass {}", class.metadata.name), aws.resolve(class, version).await);
            resolved.iter().flat_map(|resolved| &resolved.warnings).for_each(|warning| report.line("warn", warning));
        }
        let priced =
            report.check("instance types and prices", aws.catalog(None, Timestamp::now()).await.map_err(Into::into));
        priced.iter().flat_map(|priced| priced.warnings.values()).for_each(|warning| report.line("warn", warning));
        if let Some(queue) = args.interruption_queue.as_deref().filter(|queue| !queue.is_empty()) {
            report.check("interruption queue", aws.queue_url(queue).await.map_err(Into::into));
        }
        pools(&mut report, args, objects, priced.map_or_else(Catalog::built_in, |priced| priced.catalog));
    }
    report.line("note", "AWS permissions that change something are not tried; cronjob/iam-policy.json lists them");
    console::print(&report.text)?;
    Ok(ExitCode::from(u8::from(report.failures > 0)))
}

async fn permissions(kube: &Kube, namespace: &str) -> anyhow::Result<()> {
    let reads = OBSERVED
        .iter()
        .flat_map(|resource| ["list", "watch"].map(|verb| (verb, resource.group(), resource.plural, None)));
    let mut missing = Vec::new();
    for (verb, group, path, name) in reads.chain(WRITES) {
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

async fn rival(kube: &Kube) -> anyhow::Result<()> {
    match live_leases(kube, KARPENTERS_LEASE).await?.first() {
        Some(namespace) => {
            bail!("the Lease {namespace}/{KARPENTERS_LEASE} is held; scale Karpenter to zero before `optimize`")
        }
        None => Ok(()),
    }
}

async fn objects(kube: &Kube) -> anyhow::Result<Objects> {
    let mirror = Mirror::list(kube).await?;
    let missing: Vec<_> = [NODE_POOL, NODE_CLAIM, NODE_CLASS]
        .into_iter()
        .filter(|resource| !mirror.serves(*resource))
        .map(|resource| resource.kind)
        .collect();
    ensure!(
        missing.is_empty(),
        "there is no CRD for {}; run `dovetail crds | kubectl create -f -`",
        missing.join(", ")
    );
    ensure!(!mirror.objects().node_pools.is_empty(), "there is no NodePool");
    Ok(mirror.objects())
}

fn pools(report: &mut Report, args: &FleetArgs, mut objects: Objects, catalog: Catalog) {
    objects.mark_live(Default::default());
    let Some(snapshot) = report.check(
        "NodePools",
        Snapshot::new(&objects, catalog.into(), &Assumptions::at(Timestamp::now())).map_err(Into::into),
    ) else {
        return;
    };
    snapshot.warnings.iter().for_each(|warning| report.line("warn", warning));
    if snapshot.market.offerings.iter().any(|offering| offering.is_spot()) {
        if args.interruption_queue.is_none() {
            report
                .line("warn", "a NodePool allows spot, and without --interruption-queue its nodes vanish unannounced");
        }
        report.line("warn", "a CronJob can miss spot's two-minute notice between its runs; use the loop with spot");
    }
    if snapshot.paused {
        report.line("warn", &format!("voluntary disruption is paused by {}", names::PAUSE));
    }
}
