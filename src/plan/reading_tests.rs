//! Workloads, claims, selectors and budgets mean what Kubernetes and Karpenter take them to mean.

use std::sync::Arc;

use crate::catalog::Catalog;
use crate::format::{Options, Plan};
use crate::snapshot::{Assumptions, Snapshot};
use crate::testing::*;

fn terms(terms: &[String]) -> String {
    let terms: Vec<String> = terms.iter().map(|term| format!("{{matchExpressions: [{term}]}}")).collect();
    let selector = format!("{{nodeSelectorTerms: [{}]}}", terms.join(", "));
    format!("affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {selector}}}}}")
}

fn with_whole_catalog(documents: &[String], edit: impl FnOnce(&mut Catalog)) -> Plan {
    let mut catalog = Catalog::built_in();
    edit(&mut catalog);
    let snapshot = Snapshot::new(&objects(documents), Arc::new(catalog), &Assumptions::at(NOW.parse().unwrap()));
    plan_with(&snapshot.unwrap(), &Options::default())
}

#[test]
fn a_workload_without_replicas_has_its_autoscalers_minimum() {
    let autoscaler = |kind: &str, minimum: &str| {
        format!(
            "{{kind: {kind}, metadata: {{name: scaler}}, spec: {{scaleTargetRef: {{kind: Deployment, name: web}}, {minimum}}}}}"
        )
    };
    let (stated, horizontal) = (deployment("web", 2, "1", ""), autoscaler("HorizontalPodAutoscaler", "minReplicas: 6"));
    let unstated = with(&stated, "{spec: {replicas: null}}");
    assert_eq!(snapshot(&[unstated.clone(), horizontal.clone()]).pods.len(), 6);
    assert_eq!(snapshot(&[unstated, autoscaler("ScaledObject", "minReplicaCount: 4")]).pods.len(), 4);
    assert_eq!(snapshot(&[stated, horizontal.clone()]).pods.len(), 2);
    assert!(warns(&plan_of(&[horizontal]), "default/scaler is skipped"));
}

#[test]
fn a_job_stands_for_the_pods_that_it_would_run_now() {
    for (patch, pods) in [
        ("{}", 4),
        ("{spec: {suspend: true}}", 0),
        ("{spec: {completions: 3}}", 3),
        ("{spec: {completions: 10}, status: {succeeded: 8}}", 2),
        ("{status: {succeeded: 1}}", 0),
        ("{spec: {completions: 10}, status: {succeeded: 5, failedIndexes: '1,3-5'}}", 1),
        ("{status: {completionTime: '2026-01-01T00:00:00Z'}}", 0),
        ("{metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}}", 0),
        ("{status: {conditions: [{type: Failed, status: 'True'}]}}", 0),
    ] {
        let job = with(&workload("Job", "batch", 1, "1", ""), "{spec: {parallelism: 4}}");
        assert_eq!(snapshot(&[with(&job, patch)]).pods.len(), pods, "{patch}");
    }
}

#[test]
fn claims_ask_what_their_volumes_do() {
    let mounting = pod("p", "db", "", "1", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]");
    let needs = |claim: &str, more: &[String]| {
        let claim = with(
            "{kind: PersistentVolumeClaim, metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}",
            claim,
        );
        snapshot(&[&[mounting.clone(), claim][..], more].concat()).pods[0].volumes[0].needs.clone()
    };
    let volume = |holder: &str| {
        let metadata = format!("{{name: disk, labels: {{{ZONE}: us-east-1b}}}}");
        [format!(
            "{{kind: PersistentVolume, metadata: {metadata}, spec: {{claimRef: {{namespace: default, name: {holder}}}}}}}"
        )]
    };
    assert!(needs("{}", &[]).ebs && !needs("{spec: {accessModes: [ReadWriteMany]}}", &[]).ebs);
    let named = "{spec: {volumeName: disk}}";
    assert_eq!(needs(named, &volume("data")).problem, None);
    assert!(needs(named, &volume("older")).problem.as_ref().unwrap().contains("belongs to claim older"));
    assert!(needs(&with(named, "{status: {phase: Lost}}"), &volume("data")).problem.as_ref().unwrap().contains("lost"));
    assert!(needs("{status: {phase: Lost}}", &[]).problem.as_ref().unwrap().contains("lost"));
    let released = with(&volume("data")[0], "{status: {phase: Released}}");
    assert!(needs(named, &[released]).problem.as_ref().unwrap().contains("released"));
    assert_eq!(needs("{}", &volume("data")).clauses[0].to_string(), format!("{ZONE}=us-east-1b"));

    let class = "{kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner}";
    let of_class = |class: String| needs("{spec: {storageClassName: local}}", &[class]);
    let published = of_class(with(class, "{metadata: {annotations: {dovetail/instance-store: 'true'}}}"));
    assert!(
        of_class(class.into()).problem.is_some() && published.problem.is_none() && published.local_bytes == 1 << 30
    );
}

#[test]
fn each_static_volume_serves_one_claim_that_it_suits() {
    let class = "{kind: StorageClass, metadata: {name: local}, provisioner: kubernetes.io/no-provisioner}";
    let host = |name: &str| {
        let affinity = format!("{{required: {{nodeSelectorTerms: [{{matchExpressions: [{}]}}]}}}}", one_of(HOST, name));
        let spec = format!("{{storageClassName: local, accessModes: [ReadWriteOnce], nodeAffinity: {affinity}}}");
        let volume =
            format!("{{kind: PersistentVolume, metadata: {{name: {name}, labels: {{disk: {name}}}}}, spec: {spec}}}");
        [node(name, "", 8, "a"), volume]
    };
    for (asked, expected) in [
        ("", &["a", "b"][..]),
        ("selector: {matchLabels: {disk: b}}", &["b"]),
        ("volumeMode: Block", &[]),
        ("accessModes: [ReadWriteMany]", &[]),
    ] {
        let claims = format!("[{{metadata: {{name: data}}, spec: {{storageClassName: local, {asked}}}}}]");
        let set =
            with(&workload("StatefulSet", "db", 3, "1", ""), &format!("{{spec: {{volumeClaimTemplates: {claims}}}}}"));
        let plan = plan_of(&[host("a"), host("b"), [class.into(), set]].concat());
        assert_eq!(plan.placements().map(|(_, node)| node.as_str()).collect::<Vec<_>>(), expected, "{asked}");
    }
}

#[test]
fn a_placeholder_in_a_label_is_named_as_one() {
    assert!(warns(&plan_of(&[pool("main", "'${type}'", "", "")]), "render the template"));
    assert!(warns(
        &plan_of(&[deployment("web", 1, "1", "nodeSelector: {team: '{{ .team }}'}")]),
        "render the template"
    ));
}

#[test]
fn an_open_label_gets_a_value_that_suits_the_pod_and_its_volumes() {
    let rule = |operator: &str, value: &str| format!("{{key: tier, operator: {operator}, values: [{value}]}}");
    let value = |of_pool: String, workloads: &[String]| {
        let plan = plan_of(&[&[pool("main", "m6a.large", &of_pool, "")][..], workloads].concat());
        plan.node_claims[0].labels["tier"].to_string()
    };
    let asking = |of_pod: String| [pod("p", "web", "", "1", &terms(&[of_pod]))];
    assert_eq!(value(rule("Exists", ""), &asking(rule("NotIn", "payments"))), "any");
    assert_eq!(value(rule("Exists", ""), &asking(rule("NotIn", "any"))), "any-other");
    assert_eq!(value(rule("Exists", ""), &asking(rule("Gt", "'7'"))), "8");
    assert_eq!(value(rule("Gt", "'5'"), &asking(rule("NotIn", "'6'"))), "7");
    let class = format!(
        "{{kind: StorageClass, metadata: {{name: racked}}, allowedTopologies: [{{matchLabelExpressions: [{}]}}]}}",
        rule("In", "r2")
    );
    let claims = "{spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: racked}}]}}";
    assert_eq!(value(rule("In", "r1, r2"), &[class, with(&workload("StatefulSet", "db", 1, "1", ""), claims)]), "r2");
}

#[test]
fn required_terms_are_tried_in_order() {
    let wanting = |types: [&str; 2], replicas| {
        deployment(
            "web",
            replicas,
            "1500m",
            &terms(&types.map(|name| one_of("node.kubernetes.io/instance-type", name))),
        )
    };
    let (dear, cheap) = (pool("dear", "r6a.large", "", "limits: {nodes: 1}"), pool("cheap", "c6a.large", "", ""));
    let plan = |workload| plan_of(&[dear.clone(), cheap.clone(), workload]);
    assert_eq!(types(&plan(wanting(["r6a.large", "c6a.large"], 1))), ["r6a.large"]);
    assert_eq!(types(&plan(wanting(["absent.large", "c6a.large"], 1))), ["c6a.large"]);
    assert_eq!(types(&plan(wanting(["r6a.large", "c6a.large"], 2))), ["c6a.large", "r6a.large"]);
}

#[test]
fn budgets_are_read_as_karpenter_reads_them() {
    let plan = |budgets: &str| {
        let nodes = ["a", "b", "c"].map(|name| node(name, "main", 2, "a"));
        plan_of(&[&[pool("main", "m6a.large", "", &format!("disruption: {{{budgets}}}"))][..], &nodes].concat())
    };
    for (budgets, removals) in [
        ("", 1),
        ("budgets: []", 3),
        ("budgets: [{nodes: '0', schedule: '0/30 * * * *', duration: 10m}]", 0),
        ("budgets: [{nodes: '0', schedule: '15/30 * * * *', duration: 10m}]", 3),
    ] {
        assert_eq!(plan(budgets).removals.len(), removals, "{budgets}");
    }
    let misspelt = plan("budgets: [{nodes: '0', reasons: [empty]}]");
    assert!(misspelt.removals.is_empty() && warns(&misspelt, "budgets[0].reasons"));
    assert!(warns(&plan("budgets: [{reasons: [Expired]}]"), "which no budget limits"));
    assert!(warns(&plan("budgets: [{reason: Empty}]"), "budgets[0].reason is not honoured"));
}

#[test]
fn the_nearest_miss_is_in_the_pool_that_lacks_least() {
    let tainted = |name, types| {
        with(
            &pool(name, types, "", ""),
            &format!("{{spec: {{template: {{spec: {{taints: [{{key: {name}, effect: NoSchedule}}]}}}}}}}}"),
        )
    };
    let train =
        with(&pod("p", "train", "", "1", ""), "{spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}");
    let plan = plan_of(&[
        pool("plain", "m6a.large", "", ""),
        tainted("batch", "c6a.large"),
        tainted("gpu", "g5.xlarge"),
        train,
    ]);
    assert!(plan.unschedulable[0].message.contains("the taint gpu"), "{plan:#?}");
    let plan =
        plan_of(&[pool("plain", "m6a.large", "", ""), tainted("big", "m6a.2xlarge"), pod("p", "web", "", "6", "")]);
    assert!(["short by", "the taint big"].iter().all(|part| plan.unschedulable[0].message.contains(part)), "{plan:#?}");
}

#[test]
fn an_overlay_can_price_a_type_that_has_no_price() {
    let launched = |spec: &str| {
        let overlay = format!("{{kind: NodeOverlay, metadata: {{name: own}}, spec: {{{spec}}}}}");
        let unprice = |catalog: &mut Catalog| catalog.instance_types.iter_mut().for_each(|kind| kind.on_demand = None);
        with_whole_catalog(&[pool("main", "m6a.large", "", ""), overlay, pod("p", "web", "", "1", "")], unprice)
            .hourly_cost
    };
    assert_eq!([launched("price: '0.5'"), launched("priceAdjustment: '+0.5'")], [0.5, 0.0]);
}

#[test]
fn a_g6f_is_a_gpu_type() {
    let main = pool("main", "g6f.large, r6a.2xlarge", "", "");
    let train =
        with(&pod("p", "train", "", "1", ""), "{spec: {containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}}");
    assert_eq!(types(&with_whole_catalog(&[main.clone(), train.clone()], |_| ())), ["g6f.large"]);
    let web = [main.clone(), pod("p", "web", "", "1", "")];
    assert_eq!(types(&with_whole_catalog(&web, |_| ())), ["r6a.2xlarge"]);

    // A file that gives it no GPU is believed, but other pods still keep off it.
    let from_file =
        |catalog: &mut Catalog| *catalog = Catalog::parse(include_str!("../../bench-data/catalog.json")).unwrap();
    assert_eq!(with_whole_catalog(&[main, train], from_file).unschedulable.len(), 1);
    assert_eq!(types(&with_whole_catalog(&web, from_file)), ["r6a.2xlarge"]);
}

#[test]
fn the_refusal_of_too_many_replicas_names_its_file() {
    let objects = objects(&[pool("main", "m6a.large", "", ""), deployment("web", 2_000_000, "1", "")]);
    let refusal = Snapshot::new(&objects, catalog(), &Assumptions::at(NOW.parse().unwrap())).unwrap_err();
    assert!(refusal.to_string().starts_with("test:3: Deployment default/web: spec.replicas"), "{refusal}");
}

#[test]
fn only_an_outright_price_makes_an_offering_and_spot_only_where_it_is_named() {
    const MARKET: &str = "karpenter.sh/capacity-type";
    let plan = |market: &str, spec: &str| {
        let overlay = format!("{{kind: NodeOverlay, metadata: {{name: own}}, spec: {{{spec}}}}}");
        let documents = [pool("main", "m6a.large", &one_of(MARKET, market), ""), overlay, pod("p", "web", "", "1", "")];
        with_whole_catalog(&documents, |catalog| {
            catalog.instance_types.iter_mut().for_each(|kind| (kind.on_demand, kind.spot) = Default::default());
        })
    };
    assert!(warns(&plan("on-demand", "priceAdjustment: '-100%'"), "no price for the types that it allows"));
    assert!(plan("spot", "price: '0.5'").node_claims.is_empty());
    assert_eq!(plan("spot", &format!("price: '0.5', requirements: [{}]", one_of(MARKET, "spot"))).hourly_cost, 0.5);
}

#[test]
fn an_observer_prices_node_groups_as_pools_where_there_is_none() {
    let member = with(&node("big", "", 8, "a"), "{metadata: {labels: {eks.amazonaws.com/nodegroup: general}}}");
    let documents = [live(), member, pod("web", "web", "big", "1", "")];
    let imagined = |documents: &[String]| {
        let assumptions = crate::snapshot::Assumptions::at(NOW.parse().unwrap());
        let snapshot = crate::snapshot::node_groups::as_pools(snapshot(documents), objects(documents), &assumptions);
        plan_with(&snapshot.unwrap(), &at_list_price())
    };
    let plan = imagined(&documents);
    assert!(
        types(&plan) == ["c6a.large"] && plan.node_claims[0].node_pool == "for-general" && warns(&plan, "for-GROUP")
    );
    assert!(imagined(&[&documents[..], &[pool("default", "m6a.large", "", "")]].concat()).changes_nothing());
}
