use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::format::{Advice, Diff};
use crate::testing::*;

const SIZES: &str = "m6a.large, m6a.xlarge, m6a.2xlarge, c6a.large, c6a.xlarge";
const DISK: f64 = 20.0 * 0.08 / 730.0;

fn study() -> Study<'static> {
    Study {
        catalog: catalog(),
        commitments: None,
        assumptions: Assumptions::at(NOW.parse().unwrap()),
        options: Options::default(),
        time_limit: Duration::MAX,
        planner: &|snapshot, options, _| Ok(plan_with(snapshot, options)),
    }
}

fn priced(cluster: &[String], change: &[String]) -> Diff {
    diff(&study(), &objects(cluster), &objects(change)).unwrap()
}

/// A pod of the Deployment `app`, as a cluster has it.
fn replica(app: &str, index: usize, node: &str, cpu: &str) -> String {
    let owned =
        pod(&format!("{app}-abc-{index}"), app, node, cpu, "").replace("name: old", &format!("name: {app}-abc"));
    with(&owned, "{metadata: {labels: {pod-template-hash: abc}}}")
}

fn advice_on(cluster: &[String], object: &str, part: &str) -> Option<f64> {
    let advice = advise(&study(), &objects(cluster), |_, _, _| {}).unwrap().advice;
    assert!(
        advice.is_sorted_by(|a, b| a.hourly_saving >= b.hourly_saving) && advice.iter().all(|one| !one.risk.is_empty())
    );
    let is_meant = |one: &&Advice| one.object == object && one.message.contains(part);
    advice.iter().find(is_meant).map(|one| one.hourly_saving)
}

fn assert_near(found: Option<f64>, expected: f64) {
    assert!(found.is_some_and(|found| (found - expected).abs() < 1e-6), "{found:?}, not {expected}");
}

#[test]
fn an_empty_change_costs_nothing_and_more_pods_never_cost_less() {
    for seed in 0..10 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut cluster = vec![pool("default", SIZES, "", "")];
        for index in 0..rng.random_range(1..4) {
            let name = format!("n{index}");
            cluster.push(node(&name, "default", *[2, 4, 8].choose(&mut rng).unwrap(), "a"));
            cluster.extend([replica("web", index, &name, "700m"), replica("api", index, &name, "1100m")]);
        }
        let (running, cpu) = ((cluster.len() - 1) / 3, *["300m", "900m", "2500m"].choose(&mut rng).unwrap());
        assert_eq!(priced(&cluster, &[]).hourly_delta, 0.0);
        assert_eq!(priced(&cluster, &[deployment("web", running, "700m", "")]).hourly_delta, 0.0, "seed {seed}");
        for (app, first, cpu) in [("web", running, "700m"), ("new", 0, cpu)] {
            let deltas =
                [0, 1, 2, 4].map(|more| priced(&cluster, &[deployment(app, first + more, cpu, "")]).hourly_delta);
            assert!(deltas[0] == 0.0 && deltas.is_sorted(), "seed {seed}, {app}: {deltas:?}");
        }
    }
}

#[test]
fn a_running_workload_is_priced_by_its_new_template_and_its_new_count() {
    let mut cluster = vec![pool("default", "m6a.large, m6a.xlarge", "", "")];
    (0..2).for_each(|index| {
        cluster.extend([
            node(&format!("n{index}"), "default", 2, "a"),
            replica("web", index, &format!("n{index}"), "1500m"),
        ])
    });
    let cluster = [cluster, vec![deployment("other", 0, "1", "")]].concat();
    let delta = |change: String| Some(priced(&cluster, &[change]).hourly_delta);
    // At rest the two share an xlarge.
    assert_near(delta(deployment("web", 2, "3", "")), 0.1728 + DISK);
    assert_near(delta(deployment("web", 1, "1500m", "")), -0.0864);
    assert_near(delta(deployment("web", 2, "3", "").replace("replicas: 2, ", "")), 0.1728 + DISK);
    assert_eq!(priced(&cluster, &[deployment("web", 2, "30", "")]).after.unschedulable, 2);
}

/// Three replicas of 3 cpu, each on an xlarge.
fn running(sizes: &str) -> Vec<String> {
    let on = |index| [node(&format!("n{index}"), "default", 4, "a"), replica("web", index, &format!("n{index}"), "3")];
    (0..3).flat_map(on).chain([pool("default", sizes, "", "")]).collect()
}

#[test]
fn only_what_differs_is_priced() {
    let cluster = [running("m6a.xlarge"), vec![deployment("web", 1, "3", "")]].concat();
    assert_eq!(priced(&cluster, &[deployment("web", 1, "3", ""), deployment("tiny", 1, "10m", "")]).hourly_delta, 0.0);
    assert_near(Some(priced(&cluster, &[deployment("web", 2, "3", "")]).hourly_delta), 0.1728 + DISK);
}

#[test]
fn autoscalers_pools_and_daemon_sets_are_priced() {
    let cluster = running("m6a.xlarge");
    let scaler = "{kind: HorizontalPodAutoscaler, apiVersion: autoscaling/v2, metadata: {name: web}, \
        spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 5}}";
    assert_near(Some(priced(&cluster, &[scaler.into()]).hourly_delta), 2.0 * (0.1728 + DISK));
    assert_near(
        Some(priced(&cluster, &[pool("default", "m6i.xlarge", "", "")]).after.hourly_bill),
        3.0 * (0.192 + DISK),
    );
    assert_eq!(priced(&cluster, &[workload("DaemonSet", "agent", 0, "30", "")]).after.unschedulable, 3);
}

#[test]
fn pods_are_known_by_their_template_and_keep_their_sidecars() {
    let containers = "{spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}, {name: proxy, resources: {requests: {cpu: 2}}}]}}";
    let cluster = [
        pool("default", "m6a.large, m6a.xlarge", "", ""),
        node("n", "default", 4, "a"),
        with(&replica("web", 0, "n", "1"), containers),
    ];
    let asking = |cpu: &str| {
        let spec = format!(
            "{{spec: {{template: {{spec: {{containers: [{{name: main, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}}}}}"
        );
        [with(&deployment("web", 1, "1", ""), &spec)]
    };
    assert!(!apply(&mut objects(&cluster), &objects(&asking("1"))).unwrap());
    assert_eq!(priced(&cluster, &asking("1100m")).hourly_delta, 0.0);
}

#[test]
fn a_rollout_frees_no_node_that_its_new_pods_hold_again() {
    assert_eq!(priced(&guarded(), &[deployment("web", 1, "1100m", "")]).hourly_delta, 0.0);
}

#[test]
fn protections_that_hold_a_node_together_are_priced_together() {
    let mut cluster = guarded();
    cluster.extend([replica("api", 0, "big", "100m"), cluster[3].replace("web", "api").replace("strict", "other")]);
    assert_eq!(advice_on(&cluster, "PodDisruptionBudget/default/strict", ""), None);
    assert_near(advice_on(&cluster, "Node/big", "default/other"), 0.2592);
}

fn guarded() -> Vec<String> {
    let budget = "{kind: PodDisruptionBudget, metadata: {name: strict}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}";
    vec![
        pool("default", "m6a.large, m6a.2xlarge", "", ""),
        node("big", "default", 8, "a"),
        replica("web", 0, "big", "1"),
        budget.into(),
    ]
}

#[test]
fn a_budget_that_keeps_a_node_is_named_and_priced() {
    let (cluster, study) = (guarded(), study());
    let (objects, snapshot) = (objects(&cluster), snapshot(&cluster));
    let mut plan = plan_with(&snapshot, &study.options);
    note_held_back(&study, &objects, &snapshot, &mut plan, Duration::MAX);
    assert!(plan.changes_nothing() && plan.notes[0].contains("PodDisruptionBudget strict"), "{plan:?}");
    assert_near(plan.hourly_saving_held_back, 0.2592);
    let account = of_node(&study, &objects, &snapshot, &plan, 0).unwrap();
    assert!(
        ["default/web-abc-0", "strict", "$0.2592", "m6a.large"].iter().all(|part| account.contains(part)),
        "{account}"
    );
    assert_near(advice_on(&cluster, "PodDisruptionBudget/default/strict", ""), 0.2592);
}

#[test]
fn surge_is_advised_where_it_would_be_honoured() {
    let advised = |strategy: &str| {
        let own = with(&deployment("web", 1, "1", ""), &format!("{{spec: {{strategy: {{type: {strategy}}}}}}}"));
        advice_on(&[guarded(), vec![own]].concat(), "Deployment/default/web", "dovetail/surge")
    };
    assert_near(advised("RollingUpdate"), 0.2592);
    assert_eq!(advised("Recreate"), None);
}

#[test]
fn rules_requests_daemon_sets_and_pools_are_priced() {
    let small = || pool("default", "m6a.large, m6a.xlarge", "", "");
    let apart = [small(), deployment("web", 2, "500m", &required("podAntiAffinity", HOST, "web"))];
    assert_near(advice_on(&apart, "Deployment/default/web", "anti-affinity"), 0.0864 + DISK);
    assert_near(advice_on(&[small(), deployment("web", 1, "2", "")], "Deployment/default/web", "1800m"), 0.0864);
    assert_eq!(advice_on(&[small(), deployment("web", 1, "3", "")], "Deployment/default/web", "cpu"), None);
    let crowded = [small(), deployment("web", 1, "1500m", ""), workload("DaemonSet", "agent", 0, "600m", "")];
    assert_near(advice_on(&crowded, "DaemonSet/default/agent", ""), 0.0864);
    let plain = [small(), deployment("web", 1, "1", "")];
    assert_near(advice_on(&plain, "NodePool/default", "c, m or r"), 0.0864 - 0.0765);
    assert_near(advice_on(&plain, "SavingsPlan/Compute", ""), 0.0864 * 0.27);
    assert!(advice_on(&plain, "NodePool/default", "spot").is_some());
}

#[test]
fn separate_pools_and_node_groups_are_priced() {
    let team = |name: &str| {
        [
            pool(name, "m6a.large", "", ""),
            deployment(name, 1, "500m", &format!("nodeSelector: {{karpenter.sh/nodepool: {name}}}")),
        ]
    };
    assert_near(advice_on(&[team("a"), team("b")].concat(), "NodePool/b", "Merge"), 0.0864 + DISK);
    let managed = with(
        &node("big", "", 8, "a"),
        "{metadata: {labels: {karpenter.sh/nodepool: null, eks.amazonaws.com/nodegroup: main}}}",
    );
    assert_near(advice_on(&[managed, replica("web", 0, "big", "1")], "NodeGroup/main", ""), 0.3456 - 0.0765 - DISK);
}

#[test]
fn the_groups_costs_add_up_to_the_nodes_before_and_after() {
    let mut cluster = guarded();
    cluster[3] = deployment("api", 1, "500m", "");
    let (objects, snapshot) = (objects(&cluster), snapshot(&cluster));
    let costs = cost_by(&objects, &snapshot, &plan_with(&snapshot, &Options::default()), Some("app"));
    assert_eq!(
        costs.groups.iter().take(2).map(|group| (group.name.as_str(), group.before > 0.0)).collect::<Vec<_>>(),
        [("web", true), ("api", false)]
    );
    assert_near(Some(costs.groups.iter().map(|group| group.before).sum()), 0.3456);
    assert_near(Some(costs.groups.iter().map(|group| group.after).sum()), 0.0864);
}

#[test]
fn a_live_deployment_without_its_template_keeps_its_pods_rules_in_the_baseline() {
    let selector = "nodeSelector: {node.kubernetes.io/instance-type: m6a.large}";
    let cluster = [
        pool("default", "c6a.large, m6a.large", "", ""),
        node("old", "default", 2, "a"),
        with(&replica("web", 0, "old", "1"), &format!("{{spec: {{{selector}}}}}")),
        "{kind: Deployment, metadata: {name: web, uid: live}, spec: {replicas: 1}}".into(),
    ];
    let diff = priced(&cluster, &[deployment("web", 1, "1", selector)]);
    assert_eq!((diff.before.pods, diff.hourly_delta), (1, 0.0));
}
