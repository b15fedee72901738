//! Which pods may have their successors started first, and the room that this takes.

use crate::testing::*;

const BUDGET: &str = "{kind: PodDisruptionBudget, metadata: {name: strict}, spec: {maxUnavailable: 0, selector: {}}}";
const OPT_IN: &str = "{metadata: {annotations: {dovetail/surge: 'true'}}}";
const POOL: usize = 0;
const DEPLOYMENT: usize = 1;
const POD: usize = 2;

fn replica(app: &str, node: &str, cpu: &str, more: &str) -> String {
    let owners = format!("[{{kind: ReplicaSet, name: {app}-abc, controller: true}}]");
    let metadata = format!("{{metadata: {{labels: {{pod-template-hash: abc}}, ownerReferences: {owners}}}}}");
    with(&pod(app, app, node, cpu, more), &metadata)
}

/// One pod, which its budget pins to a node four times its size.
fn pinned(more: &str, patches: &[(usize, &str)]) -> Vec<String> {
    let mut documents = vec![
        pool("default", "m6a.large, m6a.2xlarge", "", ""),
        deployment("web", 1, "1", ""),
        replica("web", "big", "1", more),
        node("big", "default", 8, "a"),
        BUDGET.into(),
    ];
    patches.iter().for_each(|(at, patch)| documents[*at] = with(&documents[*at], patch));
    documents
}

#[test]
fn a_pod_a_deployment_or_a_pool_opts_in_and_the_nearest_has_the_say() {
    let opt_out = OPT_IN.replace("true", "false");
    for (patches, moves) in [
        (vec![], false),
        (vec![(POOL, OPT_IN)], true),
        (vec![(DEPLOYMENT, OPT_IN)], true),
        (vec![(POD, OPT_IN), (DEPLOYMENT, &opt_out)], true),
        (vec![(POOL, OPT_IN), (DEPLOYMENT, &opt_out)], false),
    ] {
        let plan = plan_of(&pinned("", &patches));
        let surges: Vec<_> = plan.evictions.iter().map(|eviction| eviction.surge).collect();
        assert_eq!(surges, vec![true; moves.into()], "{patches:?}");
    }
}

#[test]
fn an_unsafe_surge_is_refused_with_the_reason() {
    let asking = |more: &str, patch: (usize, &str)| pinned(more, &[(POOL, OPT_IN), patch]);
    let with_volume = |mode: &str| {
        let claim =
            format!("{{kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{accessModes: [{mode}]}}}}");
        [asking("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]", (POD, "{}")), vec![claim]].concat()
    };
    let with_service = |selector: &str| {
        let service = format!("{{kind: Service, metadata: {{name: blue}}, spec: {{selector: {{{selector}}}}}}}");
        [asking("", (POD, "{}")), vec![service]].concat()
    };
    let stateful = "{metadata: {ownerReferences: [{kind: StatefulSet, name: web, controller: true}]}}";
    let adopter = with(&workload("DaemonSet", "agent", 0, "10m", ""), "{spec: {selector: {matchLabels: {app: web}}}}");
    let mut with_null = asking("", (DEPLOYMENT, "{spec: {strategy: {type: Recreate, rollingUpdate: unset}}}"));
    with_null[DEPLOYMENT] = with_null[DEPLOYMENT].replace(r#""unset""#, "null");
    let mut of_stateful_set = asking("", (POD, stateful));
    of_stateful_set.remove(DEPLOYMENT);
    for (documents, why) in [
        (of_stateful_set, "StatefulSet"),
        (asking("", (DEPLOYMENT, "{spec: {strategy: {type: Recreate}}}")), "Recreate"),
        (with_null, "Recreate"),
        (asking("", (POD, &OPT_IN.replace("true", "yes"))), "neither"),
        (asking("tolerations: [{operator: Exists}]", (POD, "{}")), "tolerates"),
        (asking(&required("podAntiAffinity", "karpenter.sh/nodepool", "web"), (POD, "{}")), "anti-affinity"),
        (asking("", (DEPLOYMENT, "{spec: {strategy: {rollingUpdate: {maxSurge: 0%}}}}")), "maxSurge"),
        ([asking("", (POD, "{}")), vec![adopter]].concat(), "DaemonSet default/agent selects it"),
        (with_volume("ReadWriteOnce"), "ReadWriteOnce"),
        (with_service("pod-template-hash: abc"), "Service default/blue"),
    ] {
        let plan = plan_of(&documents);
        assert!(plan.changes_nothing() && warns(&plan, why), "{why}: {plan:?}");
    }
    for documents in [
        with_volume("ReadWriteMany"),
        with_service("app: web"),
        with_service("pod-template-hash: xyz"),
        with_service("matchLabels: {app: web}"),
    ] {
        assert_eq!(removed(&plan_of(&documents)), ["big"]);
    }
}

#[test]
fn a_successor_is_planned_where_its_predecessor_does_not_repel_it() {
    let plan = plan_of(&pinned(&required("podAntiAffinity", ZONE, "web"), &[(POOL, OPT_IN)]));
    let launch = &plan.node_claims[0];
    assert!(launch.fallback_zones.keys().chain([&launch.zone]).all(|zone| *zone != "us-east-1a"), "{launch:?}");
}

#[test]
fn where_services_cannot_be_listed_the_pod_stays() {
    let mut documents = [pinned("", &[(POOL, OPT_IN)]), vec![live(), claim("big")]].concat();
    documents.retain(|document| document != BUDGET);
    let plan = plan_of(&documents);
    assert!(plan.changes_nothing() && plan.kept[0].message.contains("Services cannot be read"), "{plan:?}");
    documents.push("{kind: Service, metadata: {name: kubernetes}}".into());
    assert_eq!(removed(&plan_of(&documents)), ["big"]);
}

/// A replica on a node of its own in each of these zones. The first so many nodes have drifted.
fn drifted(rule: &str, zones: &[&str], count: usize) -> Vec<String> {
    let pool = pool("default", "m6a.large", "", "disruption: {consolidateAfter: Never, budgets: [{nodes: 100%}]}");
    let mut documents = vec![with(&pool, OPT_IN), deployment("web", zones.len(), "1", "")];
    for (index, zone) in zones.iter().enumerate() {
        let status = if index < count { "True" } else { "False" };
        documents.push(node(zone, "default", 2, zone));
        documents
            .push(with(&claim(zone), &format!("{{status: {{conditions: [{{type: Drifted, status: '{status}'}}]}}}}")));
        documents.push(with(&replica("web", zone, "1", rule), &format!("{{metadata: {{name: web-{zone}}}}}")));
    }
    documents
}

fn zones(plan: &crate::format::Plan) -> Vec<&str> {
    plan.node_claims.iter().map(|launch| launch.zone.as_str()).collect()
}

#[test]
fn replicas_that_repel_each_other_do_not_swap_zones_and_are_evicted_first_where_all_are_held() {
    let apart = required("podAntiAffinity", ZONE, "web");
    assert_eq!(zones(&plan_of(&drifted(&apart, &["a", "b"], 2))), ["us-east-1c"]);
    let plan = plan_of(&drifted(&apart, &["a", "b", "c"], 1));
    assert!(zones(&plan) == ["us-east-1a"] && !plan.evictions[0].surge && warns(&plan, "no place"), "{plan:?}");
}

#[test]
fn a_spread_counts_the_predecessor_both_before_and_during_the_surge() {
    let evenly = spread(ZONE, "web", 1, "DoNotSchedule");
    assert_eq!(zones(&plan_of(&drifted(&evenly, &["a", "b"], 1))), ["us-east-1c"]);

    let mut documents = drifted(&evenly, &["a"], 0);
    let record = format!(
        r#"{{"since":"{NOW}","deployment":"default/web","replicaSet":{{"name":"web-abc"}},"hash":"abc","ready":1}}"#
    );
    let parted =
        format!("{{metadata: {{annotations: {{dovetail/surging: '{record}'}}, labels: {{pod-template-hash: null}}}}}}");
    documents.push(with(&documents[4], &parted));
    documents[4] = replica("web", "", "100m", &evenly);
    let plan = plan_of(&documents);
    assert!(plan.existing_nodes.is_empty() && zones(&plan) != ["us-east-1a"], "{plan:?}");
}
