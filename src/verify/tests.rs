//! Each test spoils a sound plan in one way.

use super::*;
use crate::format::{Eviction, Placement, Removal, Unschedulable};
use crate::snapshot::Reason;
use crate::testing::*;

fn assert_caught(documents: &[String], expected: &str, spoil: impl FnOnce(&mut Plan)) {
    let (snapshot, options) = (snapshot(documents), Options::default());
    let mut plan = plan_with(&snapshot, &options);
    spoil(&mut plan);
    let findings: Vec<String> = check(&snapshot, &options, &plan).iter().map(Finding::to_string).collect();
    assert!(findings.iter().any(|finding| finding.contains(expected)), "{expected:?} is not among {findings:?}");
}

/// Moves every pod to the first new node.
fn crowd(plan: &mut Plan) {
    plan.node_claims[0].pods = plan.placements().map(|(pod, _)| pod.clone()).collect();
    plan.node_claims.iter_mut().skip(1).for_each(|launch| launch.pods.clear());
}

#[test]
fn pods_that_do_not_go_together_are_caught() {
    let port = deployment("web", 3, "100m", "hostNetwork: true")
        .replace("[{resources", "[{ports: [{containerPort: 80}], resources");
    for (workload, expected) in [
        (deployment("web", 3, "1500m", ""), "needs 4500m cpu"),
        (port, "host port 80"),
        (deployment("web", 3, "100m", &required("podAntiAffinity", HOST, "web")), "anti-affinity"),
        (deployment("web", 3, "100m", &spread(HOST, "web", 1, "DoNotSchedule")), "of its spread"),
        (deployment("web", 3, "100m", &spread(ZONE, "web", 1, "DoNotSchedule")), "no order"),
    ] {
        assert_caught(&[pool("default", "m6a.large", "", ""), workload], expected, crowd);
    }
}

#[test]
fn a_plan_that_misstates_itself_is_caught() {
    let cluster = [
        pool("default", "m6a.large", "", "limits: {nodes: 1}"),
        workload("DaemonSet", "agent", 0, "100m", ""),
        deployment("web", 1, "1", ""),
    ];
    assert_caught(&cluster, "stands 0 times", |plan| plan.node_claims[0].pods.clear());
    assert_caught(&cluster, "stands 2 times", |plan| plan.node_claims[0].pods.push("default/web-0".into()));
    assert_caught(&cluster, "it costs", |plan| plan.node_claims[0].hourly_price = 0.01);
    assert_caught(&cluster, "the plan costs", |plan| plan.hourly_cost = 0.0);
    assert_caught(&cluster, "the bound", |plan| plan.lower_bound = Some(9.0));
    assert_caught(&cluster, "DaemonSets", |plan| plan.node_claims[0].daemon_sets.clear());
    assert_caught(&cluster, "which a m5.large breaks", |plan| {
        plan.node_claims[0].fallback_types.push("m5.large".into())
    });
    assert_caught(&cluster, "over its limit", |plan| plan.node_claims.push(plan.node_claims[0].clone()));
}

#[test]
fn a_node_that_would_refuse_the_pod_is_caught() {
    let volume = "volumes: [{name: v, persistentVolumeClaim: {claimName: lost}}]";
    for (rule, expected) in [
        ("nodeSelector: {team: web}", "selectors"),
        (volume, "claim default/lost"),
        (&required("podAffinity", ZONE, "db"), "no order"),
    ] {
        assert_caught(&[node("old", "", 2, "a"), deployment("web", 1, "1", rule)], expected, |plan| {
            plan.unschedulable.clear();
            plan.existing_nodes.push(Placement { name: "old".into(), pods: vec!["default/web-0".into()] });
        });
    }
}

#[test]
fn a_disruption_that_is_not_allowed_is_caught() {
    let never = pool("default", "m6a.large", "", "disruption: {consolidateAfter: Never, budgets: [{nodes: '0'}]}");
    let cluster = [never, node("old", "default", 2, "a"), pod("web", "web", "old", "1", "")];
    let remove = |reason| {
        move |plan: &mut Plan| {
            plan.removals.push(Removal { node: "old".into(), reason, instance_type: "".into(), hourly_price: None })
        }
    };
    assert_caught(&cluster, "consolidation is off", remove(Reason::Underutilized));
    assert_caught(&cluster, "disruption budget", remove(Reason::Underutilized));
    assert_caught(&cluster, "does not apply", remove(Reason::Expired));
    assert_caught(&cluster, "no DaemonSet needs the room", |plan| {
        plan.evictions.push(Eviction {
            pod: "default/web".into(),
            node: "old".into(),
            reason: Reason::DaemonSetDoesNotFit,
            surge: false,
        });
    });
}

#[test]
fn a_pod_that_is_left_out_although_it_fits_is_caught() {
    let leave_out = |plan: &mut Plan| {
        let pod = plan.node_claims[0].pods.pop().unwrap();
        plan.unschedulable.push(Unschedulable { pod, reason: "NodePoolLimit".into(), message: "none".into() });
    };
    for rule in [String::new(), spread(ZONE, "web", 1, "DoNotSchedule"), required("podAntiAffinity", HOST, "web")] {
        assert_caught(
            &[pool("default", "m6a.large", "", ""), deployment("web", 3, "500m", &rule)],
            "but fits on",
            leave_out,
        );
    }
}

#[test]
fn a_launch_that_breaks_a_group_or_min_values_or_a_drivers_limit_is_caught() {
    let header = with(&live(), "{placementGroups: {default: {id: pg-1, strategy: spread}}}");
    let class = "{kind: EC2NodeClass, metadata: {name: default}, spec: {placementGroupSelector: {id: pg-1}}}";
    let full = [header, class.into(), pool("default", "m6a.large", "", ""), deployment("web", 21, "1500m", "")];
    assert_caught(&full, "only 7 instances free", |plan| plan.node_claims.push(plan.node_claims[0].clone()));

    let families = "{key: karpenter.k8s.aws/instance-family, operator: Exists, minValues: 2}";
    let varied = [pool("default", "m6a.large, m5.large", families, ""), deployment("web", 1, "1", "")];
    assert_caught(&varied, "too few values", |plan| {
        (plan.node_claims[0].fallback_types, plan.node_claims[0].flexible_types) = Default::default();
    });

    let limited = [
        pool("default", "m6a.large", "", ""),
        "{kind: StorageClass, metadata: {name: other}, provisioner: a.b, volumeBindingMode: WaitForFirstConsumer}"
            .into(),
        "{kind: CSINode, metadata: {name: old}, spec: {drivers: [{name: a.b, allocatable: {count: 1}}]}}".into(),
        with(
            &workload("StatefulSet", "db", 2, "10m", ""),
            "{spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: other}}]}}",
        ),
    ];
    assert_caught(&limited, "no more volumes of a.b", crowd);
}

#[test]
fn a_step_that_saves_too_little_for_balanced_is_caught() {
    let under = |policy: &str| {
        let pool =
            pool("default", "c6a.large, m6a.large", "", &format!("disruption: {{consolidationPolicy: {policy}}}"));
        snapshot(&[pool, node("old", "default", 2, "a"), pod("web", "web", "old", "1", "")])
    };
    let plan = plan_with(&under("WhenEmptyOrUnderutilized"), &at_list_price());
    let findings = check(&under("Balanced"), &at_list_price(), &plan);
    assert!(findings.iter().any(|finding| finding.to_string().contains("Balanced")), "{findings:?}");
}

#[test]
fn a_successor_that_has_no_place_beside_its_predecessor_is_caught() {
    let cluster = |value: &str| {
        let owners = "[{kind: ReplicaSet, name: web-abc, controller: true}]";
        let metadata = format!(
            "{{annotations: {{dovetail/surge: '{value}'}}, labels: {{pod-template-hash: abc}}, ownerReferences: {owners}}}"
        );
        let replica = pod("web", "web", "big", "1", &required("podAntiAffinity", ZONE, "web"));
        snapshot(&[
            pool("default", "m6a.2xlarge", "", ""),
            node("big", "default", 8, "a"),
            node("small", "", 2, "a"),
            deployment("web", 1, "1", ""),
            with(&replica, &format!("{{metadata: {metadata}}}")),
        ])
    };
    let plan = plan_with(&cluster("false"), &at_list_price());
    let findings = format!("{:?}", check(&cluster("true"), &at_list_price(), &plan));
    assert!(findings.contains("while its predecessor runs") && findings.contains("starts first"), "{findings}");
}
