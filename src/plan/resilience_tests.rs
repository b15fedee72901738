//! Spread replicas, diverse spot, and room that is kept free.

use super::*;
use crate::snapshot::FailureDomain;
use crate::testing::*;

const SIZES: &str = "m6a.large, m6a.xlarge, m6a.2xlarge";

fn zones(plan: &Plan) -> usize {
    plan.node_claims.iter().map(|launch| &launch.zone).collect::<BTreeSet<_>>().len()
}

fn buffer(spec: &str) -> String {
    let reference = "scalableRef: {apiGroup: apps, kind: Deployment, name: web}";
    format!("{{kind: CapacityBuffer, metadata: {{name: spare}}, spec: {{{reference}, {spec}}}}}")
}

#[test]
fn replicas_are_spread_as_far_as_the_premium_pays() {
    // Two large nodes cost one disk more than an xlarge, which is 1.3%.
    let snapshot = snapshot(&[pool("default", SIZES, "", ""), deployment("web", 2, "1500m", "")]);
    let paying = |resilience_premium| plan_with(&snapshot, &Options { resilience_premium, ..Options::default() });
    let (spread, stacked) = (paying(0.03), paying(0.01));
    assert_eq!((types(&spread), zones(&spread)), (vec!["m6a.large"; 2], 2));
    assert_eq!(types(&stacked), ["m6a.xlarge"]);
}

#[test]
fn stacked_replicas_that_run_are_moved_only_to_survive() {
    let snapshot = snapshot(&[
        pool("default", "m6a.large", "", ""),
        node("old", "default", 2, "a"),
        pod("one", "web", "old", "500m", ""),
        pod("two", "web", "old", "500m", ""),
    ]);
    assert!(plan_with(&snapshot, &Options::default()).changes_nothing());
    let plan = plan_with(&snapshot, &Options { survive: Some(FailureDomain::Zone), ..Options::default() });
    assert!(!plan.evictions.is_empty() && plan.node_claims.iter().any(|launch| launch.zone != "us-east-1a"));
}

#[test]
fn a_spot_launch_offers_other_zones_unless_a_pod_is_tied_to_one() {
    let all = "m6a.xlarge, m6i.xlarge, m5.xlarge, r6a.xlarge, c6a.xlarge";
    let spot = pool("default", all, &one_of("karpenter.sh/capacity-type", "spot"), "");
    let launch = |rule: &str| plan_of(&[spot.clone(), deployment("web", 1, "3", rule)]).node_claims.remove(0);
    let (free, tied) = (launch(""), launch(&format!("nodeSelector: {{{ZONE}: us-east-1a}}")));
    assert_eq!((free.fallback_types.len(), free.fallbacks().count()), (4, 9));
    assert_eq!((tied.fallback_types.len(), tied.fallbacks().count()), (4, 4));
}

#[test]
fn a_buffer_takes_the_larger_of_its_counts_within_its_limits() {
    for (spec, units) in [
        ("replicas: 2, percentage: 51", 3),
        ("replicas: 5, percentage: 50", 5),
        ("replicas: 5, limits: {cpu: 2500m}", 2),
        ("limits: {cpu: 4}", 4),
    ] {
        let plan = plan_of(&[pool("default", "m6a.large", "", ""), deployment("web", 4, "1", ""), buffer(spec)]);
        let room = &plan.spare_room[0];
        assert_eq!(
            (room.units, room.on_new_nodes, plan.node_claims.len()),
            (units, units, 4 + units as usize),
            "{spec}"
        );
        assert_eq!(plan.placements().count(), 4, "{spec}");
    }
}

#[test]
fn a_node_that_holds_only_a_buffers_room_stays() {
    let mut documents =
        vec![pool("default", "m6a.large", "", ""), node("old", "default", 2, "a"), deployment("web", 0, "1", "")];
    assert_eq!(removed(&plan_of(&documents)), ["old"]);
    documents.push(buffer("replicas: 1"));
    let plan = plan_of(&documents);
    assert!(plan.changes_nothing() && plan.spare_room[0].on_existing_nodes == 1, "{plan:#?}");
}

#[test]
fn pods_come_before_spare_room_under_a_limit() {
    let limited = pool("default", "m6a.large", "", "limits: {cpu: 4}");
    let plan = plan_of(&[limited, deployment("web", 2, "1", ""), buffer("replicas: 3")]);
    assert_eq!((plan.placements().count(), plan.unschedulable.len()), (2, 0));
    assert!(warns(&plan, "CapacityBuffer/default/spare lacks room for 3"), "{:?}", plan.warnings);
}

#[test]
fn a_small_node_that_keeps_replicas_apart_is_no_saving() {
    let mut documents = vec![pool("default", "m6a.large, m6a.2xlarge", "", ""), node("small", "default", 2, "b")];
    for index in 0..10 {
        let name = format!("big{index}");
        documents.extend([
            node(&name, "default", 8, "a"),
            pod(&name, &name, &name, "7", "").replace("name: old", &format!("name: {name}")),
        ]);
    }
    documents.extend([pod("one", "web", "big0", "500m", ""), pod("two", "web", "small", "500m", "")]);
    let snapshot = snapshot(&documents);
    assert_eq!(removed(&plan_with(&snapshot, &Options { resilience_premium: 0.0, ..Options::default() })), ["small"]);
    let plan = plan_with(&snapshot, &Options::default());
    assert_eq!(plan.resilience.unwrap().workloads_in_one_zone, 0);
}
