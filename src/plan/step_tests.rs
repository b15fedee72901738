//! Steps: how they are chosen under a budget, and when one that has begun goes on.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::tests::{M6A, left_out, removed, types};
use super::*;
use crate::api::Objects;
use crate::snapshot::Reason;
use crate::testing::*;

const LIVE: &str = "{apiVersion: dovetail/v1, kind: Snapshot, metadata: {name: live}, formatVersion: 1}";

/// The claim of a node whose removal began at this time of today.
fn begun(node: &str, why: Reason, time: &str) -> String {
    let marks = format!("{{dovetail/removal: {why}, dovetail/removal-since: '2026-06-01T{time}Z'}}");
    format!("{{kind: NodeClaim, metadata: {{name: c-{node}, annotations: {marks}}}, status: {{nodeName: {node}}}}}")
}

fn tainted(node: &str) -> String {
    node.replace("status:", "spec: {taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}, status:")
}

/// With pods of the ReplicaSet `old` evicted from it between these times of today.
fn evicted_from(node: &str, time: &str, last: &str) -> String {
    let record = format!(r#"{{"first":"2026-06-01T{time}Z","last":"2026-06-01T{last}Z","owners":["default/old"]}}"#);
    node.replace("labels:", &format!("annotations: {{dovetail/evictions: '{record}'}}, labels:"))
}

fn created(pod: &str, time: &str) -> String {
    pod.replacen("labels:", &format!("creationTimestamp: '2026-06-01T{time}Z', labels:"), 1)
}

fn unstarted(pod: &str) -> String {
    pod.replacen("spec:", "status: {phase: Pending}, spec:", 1)
}

/// `big` is on its way out, and `small` has room for its pod.
fn step_under_way(why: Reason) -> Vec<String> {
    vec![
        pool("default", M6A, "", ""),
        tainted(&node("big", "default", 8, "a")),
        begun("big", why, "11:30:00"),
        node("small", "default", 2, "b"),
        pod("web", "web", "big", "1", ""),
    ]
}

fn assert_called_off(documents: &[String], cause: &str) -> Plan {
    let plan = plan_of(documents);
    let said = plan.kept.iter().find(|kept| kept.node == "big").map(|kept| &kept.message);
    assert!(plan.evictions.is_empty() && said.is_some_and(|said| said.contains(cause)), "{cause}: {plan:#?}");
    plan
}

#[test]
fn a_step_goes_on_although_it_has_used_up_a_pod_disruption_budget() {
    let budget = "{kind: PodDisruptionBudget, metadata: {name: all}, spec: {minAvailable: 1, selector: {}}}";
    let plan = plan_of(&[step_under_way(Reason::Underutilized), vec![budget.into()]].concat());
    assert_eq!((removed(&plan), types(&plan)), (vec![("big", Reason::Underutilized)], vec![]));
}

#[test]
fn a_step_is_called_off_when_its_reason_has_lapsed_or_its_time_is_up() {
    assert_called_off(&step_under_way(Reason::Empty), "a pod has arrived");
    assert_called_off(&step_under_way(Reason::Drifted), "ceased to drift");
    let late = vec![begun("big", Reason::Underutilized, "10:59:00")];
    assert_called_off(&[step_under_way(Reason::Underutilized), late].concat(), "too long");
}

#[test]
fn a_step_is_called_off_when_new_pods_need_its_node() {
    let with =
        |cpu, more: &str| [step_under_way(Reason::Underutilized), vec![pod("new", "new", "", cpu, more)]].concat();
    for (documents, cause) in [
        (with("6", ""), "no longer saves"),
        (with("1", &format!("nodeSelector: {{{HOST}: big}}")), "no place otherwise"),
    ] {
        let plan = assert_called_off(&documents, cause);
        assert_eq!((types(&plan), left_out(&plan)), (vec![], vec![]));
    }
    let plan = plan_of(&with("1", ""));
    assert_eq!((removed(&plan).len(), types(&plan)), (1, vec!["m6a.large"]));
}

#[test]
fn a_successor_that_stays_pending_ends_the_step_and_protects_its_peers() {
    let with = |successor: String| {
        let source = evicted_from(&tainted(&node("big", "default", 8, "a")), "11:40:00", "11:58:00");
        [step_under_way(Reason::Underutilized), vec![source, successor]].concat()
    };
    let (unbound, bound) = (pod("next", "web", "", "100m", ""), unstarted(&pod("next", "web", "small", "100m", "")));
    for (successor, is_stuck) in [
        (created(&unbound, "11:58:01"), false),
        (created(&unbound, "11:58:00"), true),
        (created(&bound, "11:45:01"), false),
        (created(&bound, "11:45:00"), true),
    ] {
        let documents = with(successor);
        let snapshot = snapshot(&documents);
        assert_eq!(snapshot.awaits_successors(), !is_stuck);
        assert_eq!(snapshot.eviction_objection(snapshot.pod_id("default/web").unwrap()).is_some(), is_stuck);
        if is_stuck {
            assert_called_off(&documents, "default/next, the successor of an evicted pod, stays Pending");
        } else {
            assert_eq!(plan_of(&documents).removals.len(), 1);
        }
    }
    // Much younger than the evictions, older, or another owner's.
    for stranger in [
        created(&bound, "11:59:00"),
        created(&bound, "11:30:00"),
        created(&bound, "11:45:00").replace("name: old", "name: other"),
    ] {
        let documents = with(stranger);
        assert!(!snapshot(&documents).awaits_successors() && plan_of(&documents).removals.len() == 1);
    }
}

#[test]
fn a_step_under_way_buys_no_node_for_a_preference_that_it_gave_up() {
    let wish = format!("{{weight: 1, preference: {{matchExpressions: [{}]}}}}", one_of(ZONE, "us-east-1c"));
    let wish = format!("affinity: {{nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{wish}]}}}}");
    let plan = plan_of(&[step_under_way(Reason::Underutilized), vec![pod("web", "web", "big", "1", &wish)]].concat());
    assert_eq!((removed(&plan).len(), types(&plan)), (1, vec![]));
}

#[test]
fn an_expired_node_stays_while_launches_fail() {
    let claim = "{kind: NodeClaim, metadata: {name: c, creationTimestamp: '2026-01-01T00:00:00Z'}, spec: {expireAfter: 1h}, status: {nodeName: big}}";
    let with = |header: String| {
        vec![
            header,
            pool("default", M6A, "", ""),
            node("big", "default", 8, "a"),
            claim.into(),
            pod("web", "web", "big", "1", ""),
        ]
    };
    assert_eq!(removed(&plan_of(&with(LIVE.into()))), [("big", Reason::Expired)]);
    assert_called_off(&with(LIVE.replace("formatVersion", "launchesFailing: true, formatVersion")), "has expired, but");
}

#[test]
fn a_live_cluster_makes_room_for_a_proposed_daemon_set_but_not_for_one_that_has_no_pods() {
    let plan_with_set = |set: String, running: &[String]| {
        let base =
            [LIVE.into(), pool("default", M6A, "", ""), node("a", "", 2, "a"), pod("web", "web", "a", "1500m", "")];
        plan_of(&[&base[..], &[set], running].concat())
    };
    let proposed = workload("DaemonSet", "agent", 0, "800m", "");
    let applied = proposed.replace("name: agent", "name: agent, uid: x");
    let small = [pod("agent-1", "agent", "a", "100m", "").replace("ReplicaSet, name: old", "DaemonSet, name: agent")];

    assert_eq!(plan_with_set(proposed.clone(), &[]).evictions.len(), 1);
    assert_eq!(plan_with_set(proposed, &small).evictions.len(), 1);
    assert_eq!(plan_with_set(applied.clone(), &small).evictions, []);
    let idle = plan_with_set(applied, &[]);
    assert!(idle.evictions.is_empty() && idle.warnings.iter().any(|said| said.contains("until its controller")));
}

#[test]
fn nodes_that_only_a_budget_keeps_apart_are_told_so() {
    let web = |name| pod(name, "web", name, "1500m", "").replace("512Mi", "3200Mi");
    let fleet = ["a", "b"].map(|name| [node(name, "default", 2, "a"), web(name)]).concat();
    let plan = plan_of(&[vec![pool("default", "m6a.large, c6a.xlarge", "", "")], fleet].concat());
    assert_eq!((removed(&plan), plan.kept.len()), (vec![], 2));
    // $0.0198 of instances and a disk of $0.0022, less two moves.
    assert!(plan.kept[0].message.contains("one of 2 whose replacement would save $0.0200"), "{:?}", plan.kept);
}

fn fleet_cost(cluster: &Objects) -> f64 {
    observe(cluster).nodes.iter().filter_map(|node| node.price).sum()
}

/// Takes step after step, and returns how many there were.
fn come_to_rest(cluster: &mut Objects, options: &Options) -> usize {
    let step = || {
        let snapshot = observe(cluster);
        let plan = plan_with(&snapshot, options);
        carry_out(cluster, &snapshot, &plan);
        (!plan.removals.is_empty()).then_some(())
    };
    std::iter::from_fn(step).count()
}

#[test]
fn a_step_puts_its_pods_where_they_leave_the_next_step_a_saving() {
    // `big` goes first. Its pod must join `full`, or the node that it joins instead is too full to shrink.
    for (full, half) in [("x", "y"), ("y", "x")] {
        let mut cluster = objects(&[
            pool("default", M6A, "", ""),
            node("big", "default", 8, "a"),
            node(full, "default", 4, "a"),
            node(half, "default", 4, "a"),
            pod("small", "small", "big", "400m", ""),
            pod("wide", "wide", full, "2500m", "")
                .replace("labels:", "annotations: {karpenter.sh/do-not-disrupt: 'true'}, labels:"),
            pod("tall", "tall", half, "1800m", "").replace("512Mi", "6Gi"),
        ]);
        let plan = plan_with(&observe(&cluster), &Options::default());
        assert_eq!(plan.placements().map(|(_, node)| node.as_str()).collect::<Vec<_>>(), [full]);
        assert_eq!((come_to_rest(&mut cluster, &Options::default()), dollars(fleet_cost(&cluster))), (2, 0.2592));
    }
}

#[test]
fn with_preferences_too_a_plan_that_is_carried_out_leaves_no_further_step() {
    let options = Options { ignore_budgets: true, ..Options::default() };
    let mut steps = 0;
    for seed in 0..25 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let wishes = ["a", "b", "c"].map(|app| {
            let kind = ["podAffinity", "podAntiAffinity"].choose(&mut rng).unwrap();
            let term = term([ZONE, HOST].choose(&mut rng).unwrap(), ["a", "b", "c"].choose(&mut rng).unwrap());
            let list = format!("[{{weight: 1, podAffinityTerm: {term}}}]");
            (app, format!("affinity: {{{kind}: {{preferredDuringSchedulingIgnoredDuringExecution: {list}}}}}"))
        });
        let mut documents = vec![pool("default", "c6a.large, m6a.large, m6a.xlarge", "", "")];
        for name in ["n0", "n1", "n2", "n3"] {
            documents.push(node(
                name,
                "default",
                *[2, 4].choose(&mut rng).unwrap(),
                ["a", "b"].choose(&mut rng).unwrap(),
            ));
            for index in 0..rng.random_range(1..=2) {
                let (app, wish) = wishes.choose(&mut rng).unwrap();
                documents.push(pod(&format!("{name}-{index}"), app, name, "800m", wish));
            }
        }
        let taken = come_to_rest(&mut objects(&documents), &options);
        assert!(taken <= 1, "seed {seed}:\n{}", documents.join("\n---\n"));
        steps += taken;
    }
    assert!(steps > 15);
}

#[test]
fn a_slow_owners_successor_is_awaited_before_it_exists() {
    let record = r#"{"first":"2026-06-01T11:56:00Z","last":"2026-06-01T11:56:00Z","owners":["default/old"],"slow":{"default/old":1}}"#;
    let source =
        node("a", "", 2, "a").replace("labels:", &format!("annotations: {{dovetail/evictions: '{record}'}}, labels:"));
    let awaits = |source: &str, pods: &[String]| {
        snapshot(&[&[source.into(), node("b", "", 2, "a")], pods].concat()).awaits_successors()
    };
    let of_job = |name, node| pod(name, "work", node, "1", "").replace("ReplicaSet", "Job");
    assert!(awaits(&source, &[]));
    assert!(!awaits(&source, &[of_job("not-evicted", "a")]));
    assert!(!awaits(&source, &[created(&of_job("next", "b"), "11:59:00")]));
    assert!(!awaits(&source.replace("11:56", "11:55"), &[]));
}

#[test]
fn no_node_is_replaced_for_a_port_that_another_daemon_set_holds() {
    let with_port =
        |text: String| text.replace("containers: [{", "containers: [{ports: [{containerPort: 9100, hostPort: 9100}], ");
    let first = pod("one-1", "one", "a", "100m", "").replace("ReplicaSet, name: old", "DaemonSet, name: one");
    let sets = ["one", "two"].map(|name| with_port(workload("DaemonSet", name, 0, "100m", "")));
    let base = [pool("default", M6A, "", ""), node("a", "default", 2, "a"), pod("web", "web", "a", "1", "")];
    for running in [vec![with_port(first)], vec![]] {
        assert_eq!(removed(&plan_of(&[&base[..], &sets, &running].concat())), []);
    }
}

#[test]
fn the_nodes_of_a_deleted_pool_are_drained() {
    let claim =
        format!("{{kind: NodeClaim, metadata: {{name: c, deletionTimestamp: '{NOW}'}}, status: {{nodeName: a}}}}");
    let plan = plan_of(&[
        LIVE.into(),
        pool("next", M6A, "", ""),
        node("a", "gone", 2, "a"),
        claim,
        pod("web", "web", "a", "1", ""),
    ]);
    assert_eq!((removed(&plan), types(&plan)), (vec![("a", Reason::Deleted)], vec!["m6a.large"]));
}

#[test]
fn a_pod_that_would_end_with_its_node_keeps_it_if_a_budget_covers_it() {
    let budget = "{kind: PodDisruptionBudget, metadata: {name: all}, spec: {maxUnavailable: 1, selector: {}}}";
    let tolerant = pod("web", "web", "big", "1", "tolerations: [{operator: Exists}]");
    let base = vec![LIVE.into(), pool("default", M6A, "", ""), node("big", "default", 8, "a"), tolerant];
    let claim = "{kind: NodeClaim, metadata: {name: c}, status: {nodeName: big}}".to_owned();
    assert_eq!(plan_of(&[base.clone(), vec![claim.clone()]].concat()).removals.len(), 1);
    assert_called_off(&[base, vec![claim, budget.into()]].concat(), "past its PodDisruptionBudget");
}
