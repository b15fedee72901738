//! What the bill changes about a plan.

use std::sync::Arc;

use super::*;
use crate::catalog::Catalog;
use crate::snapshot::Assumptions;
use crate::testing::*;

fn plain() -> Options {
    Options { resilience_premium: 0.0, ..Options::default() }
}

#[test]
fn an_idle_reservation_is_used_until_it_ends() {
    let documents = [pool("default", "m6a.large, m6i.large", "", ""), deployment("web", 1, "1", "")];
    let until = |end: &str| {
        let entry = format!("{{instanceType: m6i.large, count: 1, hourlyPrice: 0.05, end: {end}}}");
        plan_with(&committed(&documents, &format!("reservedInstances: [{entry}]")), &plain())
    };
    let (running, ended) = (until("2026-06-02"), until("2026-06-01"));
    let bill = running.bill.clone().unwrap();
    assert_eq!((types(&running), running.hourly_cost), (vec!["m6i.large"], 0.096));
    assert_eq!((bill.before.idle_commitment, bill.after.idle_commitment, bill.after.compute), (0.05, 0.0, 0.05));
    assert_eq!((types(&ended), ended.bill.as_ref().unwrap().after.compute), (vec!["m6a.large"], 0.0864));
    assert!(warns(&ended, "reservedInstances[0] ended"), "{:?}", ended.warnings);
}

#[test]
fn covered_nodes_are_not_traded_for_spot() {
    let markets = one_of("karpenter.sh/capacity-type", "spot, on-demand");
    let documents =
        [pool("default", "m6a.xlarge", &markets, ""), node("old", "default", 4, "a"), pod("p", "a", "old", "3", "")];
    let covered = committed(&documents, "savingsPlans: [{type: Compute, hourlyCommitment: 0.1296, discount: 0.25}]");
    assert_eq!(removed(&plan_of(&documents)), ["old"]);
    assert!(plan_with(&covered, &Options::default()).changes_nothing());
}

#[test]
fn a_public_address_is_charged_for_each_node() {
    let class = "{kind: EC2NodeClass, metadata: {name: default}, spec: {associatePublicIPAddress: true}}".to_owned();
    let reference = "{spec: {template: {spec: {nodeClassRef: {name: default}}}}}";
    let documents = [with(&pool("default", "m6a.large", "", ""), reference), class, deployment("web", 2, "1", "")];
    assert_eq!(plan_of(&documents).bill.unwrap().after.public_addresses, 0.01);
}

#[test]
fn busy_pods_do_not_get_burstable_nodes_and_idle_ones_do() {
    let bought = |cpu: &str, options: &Options| {
        let documents = [pool("default", "t3.medium, c6a.large", "", ""), deployment("web", 1, cpu, "")];
        let assumptions = Assumptions::at(NOW.parse().unwrap());
        let snapshot = Snapshot::new(&objects(&documents), Arc::new(Catalog::built_in()), &assumptions).unwrap();
        types(&plan_with(&snapshot, options)).join(" ")
    };
    assert_eq!(bought("1500m", &at_list_price()), "t3.medium");
    assert_eq!(bought("1500m", &plain()), "c6a.large");
    assert_eq!(bought("200m", &plain()), "t3.medium");
}

#[test]
fn of_two_nodes_the_one_whose_pods_are_cheaper_to_delete_goes() {
    for (dear, cheap) in [("a", "b"), ("b", "a")] {
        let costly = "{metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: '100000'}}}";
        let documents = [
            pool("default", "m6a.large", "", ""),
            node("a", "default", 2, "a"),
            node("b", "default", 2, "a"),
            with(&pod("dear", "one", dear, "500m", ""), costly),
            pod("cheap", "other", cheap, "500m", ""),
        ];
        assert_eq!(removed(&plan_with(&snapshot(&documents), &plain())), [cheap]);
    }
}

#[test]
fn at_list_price_a_plan_has_no_bill_and_moves_are_free() {
    let mut documents = vec![pool("default", "m6a.large, c6a.large", "", ""), node("old", "default", 2, "a")];
    documents.push(pod("p", "a", "old", "1", ""));
    let (snapshot, dear_moves) = (snapshot(&documents), Options { move_cost: 0.02, ..Options::default() });
    let listed = plan_with(&snapshot, &Options { list_price: true, ..dear_moves });
    assert_eq!((removed(&listed), &listed.bill), (vec!["old"], &None));
    assert!(plan_with(&snapshot, &dear_moves).changes_nothing());
}

#[test]
fn a_pod_goes_to_free_room_before_it_buys_credits_on_a_running_node() {
    let burstable = |name| {
        with(&node(name, "default", 2, "a"), "{metadata: {labels: {node.kubernetes.io/instance-type: t3.large}}}")
    };
    for (burst, fixed) in [("a", "b"), ("b", "a")] {
        let pool = pool("default", "t3.large, m6a.large", "", "");
        let documents = [pool, burstable(burst), node(fixed, "default", 2, "a"), deployment("web", 1, "1500m", "")];
        let assumptions = Assumptions::at(NOW.parse().unwrap());
        let snapshot = Snapshot::new(&objects(&documents), Arc::new(Catalog::built_in()), &assumptions).unwrap();
        let plan = plan_with(&snapshot, &Options { consolidate: false, ..plain() });
        assert_eq!((plan.existing_nodes[0].name.as_str(), plan.bill.unwrap().after.cpu_credits), (fixed, 0.0));
    }
}
