//! Beside a stand-in for Karpenter, and taking over from it.

use serde_json::{Value, json};

use super::super::workloads::App;
use super::super::{Sim, mins, secs};
use crate::api::{self, Text, names};
use crate::control::{EventReason, Scope};

const SIZES: &[&str] = &["c6a.large", "m6a.large", "m6a.2xlarge"];

/// Three pods on an m6a.2xlarge, which would fit a large.
fn handed_over(scope: Scope, annotation: Value, budgets: Value) -> Sim {
    handed_over_with(App { max_unavailable: Some(1), ..App::new("web", 3, 500, 512) }, scope, annotation, budgets)
}

fn handed_over_with(app: App, scope: Scope, annotation: Value, budgets: Value) -> Sim {
    let mut sim = Sim::settled(&["m6a.2xlarge"], [app]);
    sim.crash();
    sim.config.scope = scope;
    let annotations = json!({names::CONSOLIDATE: annotation, names::POOL_HASH: "1", names::POOL_HASH_VERSION: "v3"});
    sim.patch(api::NODE_POOL, "default", json!({"metadata": {"annotations": annotations}}));
    let template = json!({"spec": {"requirements": super::super::setup::requirements(SIZES, &["us-east-1a", "us-east-1b", "us-east-1c"])}});
    sim.edit_pool("default", json!({"template": template, "disruption": {"budgets": budgets}}));
    sim.watch_availability("web");
    sim
}

fn karpenters_off() -> Value {
    json!([{"nodes": "0", "reasons": ["Underutilized"]}])
}

fn opted_in() -> Sim {
    handed_over(Scope::Consolidate, json!("true"), karpenters_off())
}

fn running_types(sim: &Sim) -> Vec<&str> {
    sim.running().map(|machine| machine.instance.instance_type.as_str()).collect()
}

fn assert_consolidated_to(sim: &Sim, instance_type: &str) {
    assert_eq!(
        (running_types(sim), sim.launches(), sim.evicted("web"), sim.serving("web")),
        (vec![instance_type], 2, 3, 3)
    );
    let nodes = sim.api.objects.nodes.values().map(|node| &node.metadata);
    for object in nodes.chain(sim.api.objects.node_claims.values().map(|claim| &claim.metadata)) {
        assert!(
            [names::DO_NOT_DISRUPT, "dovetail/pods"].iter().all(|key| object.annotation(key).is_none()),
            "{object:?}"
        );
    }
    assert!(
        sim.ledger.fewest_serving["web"] >= 2 && sim.api.objects.nodes.values().all(|node| node.spec.taints.is_empty())
    );
}

#[test]
fn a_pool_that_opts_in_is_consolidated_through_karpenter_whenever_dovetail_is_killed() {
    let mut undisturbed = opted_in();
    let begins = undisturbed.run_until("the step begins", |sim| sim.leaving() > 0);
    for after in (0..120).step_by(7) {
        let mut sim = opted_in();
        sim.run(begins + secs(after));
        sim.crash();
        sim.run(mins(30));
        assert_consolidated_to(&sim, "c6a.large");
        assert_eq!(
            sim.api.objects.node_claims.values().next().unwrap().metadata.annotation(names::POOL_HASH),
            Some("1")
        );
    }
}

#[test]
fn an_offering_that_karpenter_cannot_launch_is_set_aside() {
    let mut sim = opted_in();
    sim.faults.sold_out.insert("c6a.large".into());
    sim.run(mins(25));
    assert_eq!((running_types(&sim), sim.serving("web")), (vec!["m6a.large"], 3));
    assert!(sim.has_said(&EventReason::LaunchFailed, "c6a.large/"));
}

#[test]
fn a_pool_is_left_alone_unless_it_opts_in_with_karpenters_consolidation_off() {
    let off = karpenters_off();
    for (scope, annotation, budgets, is_refused) in [
        (Scope::Consolidate, Value::Null, off.clone(), false),
        (Scope::Consolidate, json!("true"), json!([{"nodes": "10%"}]), true),
        (Scope::Observe, json!("true"), off, false),
    ] {
        let mut sim = handed_over(scope, annotation, budgets);
        sim.run(mins(40));
        assert_eq!((running_types(&sim), sim.evicted("web")), (vec!["m6a.2xlarge"], 0));
        assert_eq!(sim.has_said(&EventReason::ConsolidationRefused, "Karpenter still consolidates it"), is_refused);
    }
}

#[test]
fn pending_pods_are_left_to_karpenter() {
    let mut sim = opted_in();
    sim.app("web").replicas = 30;
    sim.run(mins(40));
    assert_eq!((sim.launches(), sim.evicted("web")), (1, 0));
}

#[test]
fn drift_that_karpenter_had_found_is_carried_out() {
    let mut sim = Sim::one_node();
    let (name, claim): (Text, _) =
        sim.api.objects.node_claims.first_key_value().map(|(name, claim)| (name.clone(), claim.clone())).unwrap();
    let mut conditions = claim.status.conditions.clone();
    conditions.push(super::super::kubelet::condition("Drifted", "True", "NodePoolDrifted", sim.now));
    sim.patch(api::NODE_CLAIM, &name, json!({"status": {"conditions": conditions}}));
    sim.come_to_rest(mins(20));
    assert!(!sim.api.objects.node_claims.contains_key(&name) && sim.launches() == 2);
}

#[test]
fn claims_say_whether_they_have_drifted_and_pods_hear_of_their_node() {
    let mut sim = Sim::one_node();
    let holds = |sim: &Sim, name| sim.api.objects.node_claims.values().all(|claim| claim.is(name));
    sim.set_budget("default", "0");
    sim.run(mins(1));
    assert!(holds(&sim, "Consolidatable") && !holds(&sim, "Drifted") && sim.said(&EventReason::Nominated).len() == 3);
    for (label, has_drifted) in [(json!("b"), true), (Value::Null, false)] {
        let metadata = if has_drifted { json!({"labels": {"a": label}}) } else { label };
        sim.edit_pool("default", json!({"template": {"metadata": metadata}}));
        sim.run(mins(1));
        assert_eq!(holds(&sim, "Drifted"), has_drifted);
    }
}

#[test]
fn one_replica_serves_throughout_a_consolidation_beside_karpenter() {
    let mut sim = handed_over_with(
        App { surges: true, max_unavailable: Some(0), ..App::new("web", 1, 500, 512) },
        Scope::Consolidate,
        json!("true"),
        karpenters_off(),
    );
    sim.crash_at_each_stage();
    sim.run(mins(45));
    assert_eq!(
        (running_types(&sim), sim.ledger.fewest_serving["web"], sim.pods_of("web").count()),
        (vec!["c6a.large"], 1, 1)
    );
}

#[test]
fn a_do_not_disrupt_of_false_does_not_pass_for_the_guard() {
    let mut sim = opted_in();
    sim.edit_pool("default", json!({"template": {"metadata": {"annotations": {names::DO_NOT_DISRUPT: "false"}}}}));
    sim.await_launches(2);
    let new = &sim.claim_of(&sim.ec2.machines[1]).unwrap().metadata;
    assert_eq!(new.annotation(names::DO_NOT_DISRUPT), Some("true"));
}

#[test]
fn nodes_that_lack_karpenters_hashes_ask_for_a_release_which_keeps_their_drift() {
    let mut sim = handed_over(Scope::Consolidate, Value::Null, karpenters_off());
    let drifted = super::super::kubelet::condition("Drifted", "True", "NodePoolDrifted", sim.now);
    sim.run(mins(1));
    assert!(sim.has_said(&EventReason::ReleaseNeeded, "dovetail release"));
    sim.patch(api::NODE_CLAIM, &sim.first_claim(), json!({"status": {"conditions": [drifted]}}));
    sim.release();
    let claim = &sim.api.objects.node_claims[&sim.first_claim()].metadata;
    assert_eq!(
        [names::POOL_HASH, names::POOL_HASH_VERSION].map(|key| claim.annotation(key)),
        [Some("drifted"), Some("v3")]
    );
}

#[test]
fn release_keeps_drift_that_no_condition_tells_of_yet() {
    for has_drifted in [false, true] {
        let mut sim = Sim::one_node();
        sim.crash();
        if has_drifted {
            sim.drift("default");
        }
        sim.release();
        let claim = &sim.api.objects.node_claims[&sim.first_claim()].metadata;
        assert_eq!(claim.annotation(names::POOL_HASH).is_some(), has_drifted);
    }
}

#[test]
fn no_pod_is_moved_to_a_replacement_that_has_drifted() {
    let mut sim = opted_in();
    sim.await_launches(2);
    let claim = sim.claim_of(&sim.ec2.machines[1]).unwrap().metadata.name.clone();
    sim.run_until("it is initialized", |sim| sim.api.objects.node_claims[&claim].is("Initialized"));
    let mut conditions = sim.api.objects.node_claims[&claim].status.conditions.clone();
    conditions.push(super::super::kubelet::condition("Drifted", "True", "RequirementsDrifted", sim.now));
    sim.patch(api::NODE_CLAIM, &claim, json!({"status": {"conditions": conditions}}));
    sim.run(mins(2));
    assert!(sim.has_said(&EventReason::RemovalRolledBack, "its replacement has drifted") && sim.evicted("web") <= 1);
}
