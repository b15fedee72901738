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
