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
    let mut of_stateful_set = asking("", (POD, stateful));
    of_stateful_set.remove(DEPLOYMENT);
    for (documents, why) in [
        (of_stateful_set, "StatefulSet"),
        (asking("", (DEPLOYMENT, "{spec: {strategy: {type: Recreate}}}")), "Recreate"),
        (asking("", (POD, &OPT_IN.replace("true", "yes"))), "neither"),
        (asking("tolerations: [{operator: Exists}]", (POD, "{}")), "tolerates"),
        (asking(&required("podAntiAffinity", "karpenter.sh/nodepool", "web"), (POD, "{}")), "anti-affinity"),
        (with_volume("ReadWriteOnce"), "ReadWriteOnce"),
        (with_service("pod-template-hash: abc"), "Service default/blue"),
    ] {
        let plan = plan_of(&documents);
        assert!(plan.changes_nothing() && warns(&plan, why), "{why}: {plan:?}");
    }
    for documents in [with_volume("ReadWriteMany"), with_service("app: web"), with_service("pod-template-hash: xyz")] {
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
