//! Placement groups, dedicated tenancy and capacity blocks.

use std::collections::BTreeSet;

use super::*;
use crate::api::names;
use crate::snapshot::{Reason, class_hash};
use crate::testing::*;

const CLASS: &str = "{kind: EC2NodeClass, metadata: {name: default}, spec: {placementGroupSelector: {name: near}}}";

/// Each pod takes a node of its own.
fn grouped(group: &str, replicas: usize, more: &str) -> Vec<String> {
    vec![
        with(&live(), &format!("{{placementGroups: {{default: {{id: pg-1, {group}}}}}}}")),
        CLASS.into(),
        pool("default", "m6a.large", "", ""),
        deployment("web", replicas, "1500m", more),
    ]
}

fn member(zone: &str) -> String {
    with(
        &node("old", "", 2, zone),
        &format!("{{metadata: {{labels: {{{}: pg-1}}}}, spec: {{unschedulable: true}}}}", names::PLACEMENT_GROUP),
    )
}

fn values<'a>(plan: &'a Plan, key: &str) -> BTreeSet<&'a str> {
    plan.node_claims.iter().map(|launch| launch.labels[key].as_str()).collect()
}

#[test]
fn a_cluster_group_keeps_to_the_zone_of_its_members_or_else_of_its_pods() {
    let plan = plan_of(&[grouped("strategy: cluster", 4, ""), vec![member("c")]].concat());
    assert_eq!((values(&plan, ZONE), values(&plan, names::PLACEMENT_GROUP)), (["us-east-1c"].into(), ["pg-1"].into()));
    assert!(plan.node_claims.len() == 4 && plan.node_claims.iter().all(|launch| launch.fallback_zones.is_empty()));
    let plan = plan_of(&grouped("strategy: cluster", 2, &format!("nodeSelector: {{{ZONE}: us-east-1b}}")));
    assert_eq!(values(&plan, ZONE), ["us-east-1b"].into());
}

#[test]
fn a_spread_group_holds_seven_in_each_zone() {
    let plan = plan_of(&[grouped("strategy: spread", 23, ""), vec![member("a")]].concat());
    assert_eq!((plan.node_claims.len(), plan.unschedulable.len()), (20, 3));
    assert!(plan.unschedulable[0].message.contains("spread placement group pg-1"), "{:?}", plan.unschedulable);
}

#[test]
fn a_spread_group_keeps_fallbacks_and_even_zones() {
    let mut documents = grouped("strategy: spread", 6, "");
    documents[2] = pool("default", "m6a.large, m6i.large, m5.large", &one_of(names::CAPACITY_TYPE, "on-demand"), "");
    documents.push("{kind: NodeOverlay, metadata: {name: level}, spec: {requirements: [], price: '0.1'}}".into());
    let plan = plan_with(&snapshot(&documents), &at_list_price());
    for zone in values(&plan, ZONE) {
        assert_eq!(plan.node_claims.iter().filter(|launch| launch.zone == zone).count(), 2);
    }
    assert!(plan.node_claims.iter().all(|launch| launch.fallback_types.len() == 2), "{plan:?}");
}

#[test]
fn a_static_pool_fills_partitions_evenly_and_says_when_its_group_is_full() {
    let with_replicas = |group: &str, replicas: usize| {
        let mut documents = grouped(group, 0, "");
        documents[2] = pool("default", "m6a.large", "", &format!("replicas: {replicas}"));
        plan_of(&documents)
    };
    assert_eq!(values(&with_replicas("strategy: partition, partitions: 3", 3), names::PARTITION).len(), 3);
    assert!(warns(&with_replicas("strategy: spread", 22), "gets 21 of its 22 replicas"));
}

#[test]
fn a_pod_that_the_group_keeps_out_is_told_so() {
    let elsewhere = grouped("strategy: cluster", 1, &format!("nodeSelector: {{{ZONE}: us-east-1b}}"));
    let plan = plan_of(&[elsewhere, vec![member("c")]].concat());
    assert!(plan.unschedulable[0].message.contains("placement group of NodePool default lies in one zone"), "{plan:?}");
}

#[test]
fn partitions_are_topology_domains() {
    let plan = plan_of(&grouped(
        "strategy: partition, partitions: 3",
        4,
        &required("podAntiAffinity", names::PARTITION, "web"),
    ));
    assert_eq!((values(&plan, names::PARTITION), plan.unschedulable.len()), (["1", "2", "3"].into(), 1));
}

#[test]
fn a_group_that_has_not_been_looked_up_is_warned_of_and_its_class_keeps_its_hash() {
    let documents = &grouped("", 1, "")[1..];
    assert!(warns(&plan_of(documents), "placementGroupSelector has not been looked up"));
    assert_eq!(class_hash(&objects(documents).node_classes["default"]), "d96a47c9a73ff526");
}

#[test]
fn a_dedicated_node_is_bought_only_for_a_pod_that_needs_one() {
    let either = pool("default", "m6a.large", "", "");
    let plain = plan_of(&[either.clone(), deployment("web", 1, "1", "")]);
    assert!(values(&plain, names::TENANCY) == ["default"].into() && plain.warnings.is_empty());
    let needy = deployment("db", 1, "1500m", &format!("nodeSelector: {{{}: dedicated}}", names::TENANCY));
    let plan = plan_of(&[either, needy, deployment("web", 1, "1500m", "")]);
    assert_eq!((values(&plan, names::TENANCY), dollars(plan.hourly_cost)), (["dedicated", "default"].into(), 0.18144));
    assert!(warns(&plan, "$2 an hour"));
}

fn with_block(end: &str, more: &[String]) -> Plan {
    let block = format!(
        "{{id: cr-1, instanceType: g5.xlarge, availabilityZone: us-east-1b, reservationType: capacity-block, endTime: '2026-06-01T{end}:00Z'}}"
    );
    let documents = [
        with(&live(), "{reservations: {cr-1: 1}}"),
        format!("{{kind: EC2NodeClass, metadata: {{name: default}}, status: {{capacityReservations: [{block}]}}}}"),
        pool("default", "m6a.large, g5.xlarge", &one_of(names::CAPACITY_TYPE, "reserved, on-demand"), ""),
    ];
    plan_of(&[&documents[..], more].concat())
}

#[test]
fn a_capacity_block_is_used_until_it_must_be_drained() {
    let waiting = [deployment("web", 1, "1", "")];
    assert_eq!(values(&with_block("13:01", &waiting), names::RESERVATION_TYPE), ["capacity-block"].into());
    assert_eq!(types(&with_block("13:00", &waiting)), ["m6a.large"]);

    let labels = format!("{{{}: cr-1, {}: reserved}}", names::RESERVATION_ID, names::CAPACITY_TYPE);
    let held = with(&node("old", "default", 2, "b"), &format!("{{metadata: {{labels: {labels}}}}}"));
    let running = [held, claim("old"), pod("web", "web", "old", "1", "")];
    assert!(with_block("12:41", &running).changes_nothing());
    let ending = with_block("12:40", &running);
    assert_eq!((ending.removals[0].reason, types(&ending)), (Reason::Interrupted, vec!["m6a.large"]));
}
