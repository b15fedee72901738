//! Clusters under limits, weights and time limits, and ones too large to pack at once.

use std::sync::atomic::{AtomicU32, Ordering};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::snapshot::Assumptions;
use crate::testing::*;

const TYPES: &str = "c6a.large, c6a.xlarge, c6a.2xlarge, m6a.large, m6a.xlarge, m6a.2xlarge";

fn service(app: &str) -> String {
    format!("{}, {}", spread(ZONE, app, 1, "DoNotSchedule"), required("podAntiAffinity", HOST, app))
}

/// Half-full nodes in three zones, each with four pods of services of three replicas.
fn fleet(nodes: usize) -> Vec<String> {
    let mut documents = vec![pool("default", TYPES, "", "")];
    for index in 0..nodes {
        let name = format!("n{index}");
        documents.push(node(&name, "default", if index % 5 == 0 { 8 } else { 4 }, ["a", "b", "c"][index % 3]));
        for number in 0..4 {
            let app = format!("app{}-{number}", index / 3);
            documents.push(pod(
                &format!("{app}-{index}"),
                &app,
                &name,
                &format!("{}m", 300 + 100 * number),
                &service(&app),
            ));
        }
    }
    documents
}

#[test]
fn under_a_limit_only_the_least_important_pods_are_left_out_and_none_that_fits() {
    for seed in 0..4 {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let mut documents = vec![pool("default", TYPES, "", "limits: {cpu: 60}")];
        for index in 0..36 {
            let (app, priority) = if index % 3 == 0 { (format!("high{index}"), 9) } else { (format!("low{index}"), 0) };
            let cpu = ["100m", "250m", "500m", "1", "1500m"].choose(&mut rng).unwrap();
            documents.push(deployment(
                &app,
                rng.random_range(3..=6),
                cpu,
                &format!("priority: {priority}, {}", service(&app)),
            ));
        }
        // `plan_of` fails if the verifier finds room for one.
        let plan = plan_of(&documents);
        assert!(!plan.unschedulable.is_empty(), "seed {seed}");
        assert!(plan.unschedulable.iter().all(|entry| entry.pod.contains("low")), "seed {seed}");
    }
}

#[test]
fn a_large_fleet_gets_its_whole_budget_of_removals_and_a_tight_bound() {
    let fleet = snapshot(&fleet(720));
    let plan = plan_with(&fleet, &at_list_price());
    assert_eq!([plan.removals.len(), plan_with(&fleet, &Options::default()).removals.len()], [72; 2]);
    assert!(plan.removals.iter().all(|removal| removal.instance_type == "m6a.2xlarge") && plan.node_claims.is_empty());
    assert!(plan.gap.unwrap() < 1e-6, "{:?}", plan.gap);
}

#[test]
fn a_large_cluster_keeps_pods_with_an_affinity_together() {
    // Nodes that only as many pods of different sizes can use make the problem a large one.
    let mut padding = Vec::new();
    for index in 0..720 {
        let spec = "{spec: {taints: [{key: pad, effect: NoSchedule}]}, metadata: {labels: {pad: x}}}";
        padding.push(with(&node(&format!("pad{index}"), "", 2, "c"), spec));
        let rules = "nodeSelector: {pad: x}, tolerations: [{key: pad, operator: Exists}]";
        padding.push(pod(&format!("pad{index}"), "pad", "", &format!("{}m", index + 1), rules));
    }
    let full = pool("default", TYPES, "", "limits: {cpu: 0}");
    let follower = format!("nodeSelector: {{{ZONE}: us-east-1b}}, {}", required("podAffinity", ZONE, "db"));
    for cluster in [
        [full, node("large", "", 8, "a"), deployment("web", 5, "1500m", &required("podAffinity", HOST, "web"))],
        [pool("default", TYPES, "", ""), deployment("db", 1, "1", ""), deployment("web", 2, "500m", &follower)],
    ] {
        let plan = plan_of(&[&padding[..], &[node("a-small", "", 2, "a")], &cluster].concat());
        assert_eq!(plan.unschedulable, []);
    }
}

/// Runs out once it has been read so often.
struct Countdown(AtomicU32);

impl Clock for Countdown {
    fn remaining(&self) -> Duration {
        let left = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        if left.is_ok() { Duration::from_hours(1) } else { Duration::ZERO }
    }
}

#[test]
fn a_search_that_is_cut_short_says_so_and_claims_nothing_that_it_has_not_shown() {
    let (snapshot, options) = (snapshot(&fleet(30)), Options::default());
    let whole = plan_with(&snapshot, &options);
    assert!(!whole.cut_short && whole.net_cost() < 0.0);
    let mut cut = 0;
    for readings in [0, 2, 4, 6, 8, 12, 20, 40] {
        let plan = plan(&snapshot, &options, &Countdown(readings.into())).unwrap().plan;
        assert!(plan.lower_bound.unwrap() <= whole.net_cost() + 1e-9, "{readings}");
        if plan.removals.is_empty() {
            cut += 1;
            assert!(plan.cut_short && plan.status == Status::Feasible, "{readings}");
            assert!(plan.kept.iter().all(|kept| kept.message.contains("time limit")) && !plan.kept.is_empty());
        }
    }
    assert!(cut > 1);
}

#[test]
fn without_consolidation_a_repair_evicts_the_fewest_pods_that_add_no_cost() {
    // Removing the full node would save money, with four evictions.
    let mut documents = vec![
        pool("default", TYPES, "", ""),
        workload("DaemonSet", "agent", 0, "300m", ""),
        node("full", "default", 4, "a"),
        node("roomy", "", 8, "a"),
    ];
    documents.extend((0..4).map(|index| pod(&format!("web{index}"), "web", "full", "950m", "")));
    documents.push(pod("other", "other", "roomy", "1", ""));
    let sparing = Options { consolidate: false, ..Options::default() };
    let plan = plan_with(&snapshot(&documents), &sparing);
    assert_eq!((plan.evictions.len(), plan.removals.len(), plan.node_claims.len()), (1, 0, 0));
    assert_eq!(removed(&plan_of(&documents)), ["full"]);

    // What a pending pod costs is no reason either.
    documents.push(deployment("new", 1, "7", ""));
    let plan = plan_with(&snapshot(&documents), &sparing);
    assert_eq!((plan.evictions.len(), plan.removals.len(), types(&plan)), (1, 0, vec!["c6a.2xlarge"]));
}

#[test]
fn a_plan_says_what_the_weights_cost() {
    let plan_by = |heavy: &str, light: &str| {
        plan_of(&[pool("heavy", heavy, "", "weight: 10"), pool("light", light, "", ""), deployment("web", 1, "1", "")])
    };
    let dear = plan_by("m6a.xlarge", "m6a.large");
    assert_eq!(
        (types(&dear), dear.hourly_cost_of_weights),
        (vec!["m6a.xlarge"], Some(dollars(dear.hourly_cost / 2.0)))
    );
    assert!(warns(&dear, "NodePool weights cost $0.0864 an hour"));
    let free = plan_by("m6a.large", "m6a.xlarge");
    assert_eq!((free.hourly_cost_of_weights, free.warnings.len()), (None, 0));
}

#[test]
fn a_pool_over_its_limit_still_has_a_bound() {
    let documents = [
        pool("default", TYPES, "", "limits: {cpu: 6}, disruption: {budgets: [{nodes: 100%}]}"),
        node("a", "default", 4, "a"),
        node("b", "default", 4, "a"),
        pod("one", "one", "a", "3", ""),
        pod("two", "two", "b", "1", ""),
    ];
    // The best plan replaces both by a c6a.xlarge and a c6a.large, which come to the limit.
    let best = 0.153 + 0.0765 - 2.0 * 0.1728;
    assert_eq!(plan_of(&documents).lower_bound, Some(dollars(best)));
}

#[test]
fn absurd_inputs_are_refused_with_their_file_and_field() {
    let refusal = |document: String| {
        let mut input = crate::input::Input::default();
        let read = input.read("f.yaml", document.as_bytes()).map_err(|error| error.to_string());
        let assumptions = Assumptions::at(NOW.parse().unwrap());
        read.and_then(|()| Snapshot::new(&input.objects, catalog(), &assumptions).map_err(|error| error.to_string()))
            .err()
    };
    let (longest, overlong) = ("a".repeat(253), "a".repeat(254));
    let claims = |name: &str, count: usize, replicas: usize| {
        let templates: Vec<_> = (0..count).map(|index| format!("{{metadata: {{name: {name}{index}}}}}")).collect();
        let set = workload("StatefulSet", "db", replicas, "1", "");
        with(&set, &format!("{{spec: {{volumeClaimTemplates: [{}]}}}}", templates.join(",")))
    };
    for (document, expected) in [
        (deployment(&overlong, 1, "1", ""), "metadata.name: it has 254 characters"),
        (
            with(&deployment("web", 1, "1", ""), &format!("{{metadata: {{namespace: {overlong}}}}}")),
            "metadata.namespace",
        ),
        (claims(&overlong, 1, 1), "StatefulSet default/db: the name of a volume or claim"),
        (claims("data", 200, 100_000), "StatefulSet default/db: spec.replicas: 100000 pods of 200 claims"),
        (pool("fixed", TYPES, "", "replicas: 2000000000"), "NodePool fixed: spec.replicas: 2000000000"),
    ] {
        let error = refusal(document).unwrap_or_default();
        assert!(error.starts_with("f.yaml:1") && error.contains(expected) && error.len() < 200, "{error}");
    }
    assert_eq!(refusal(deployment(&longest, 1, "1", "")), None);
}

#[test]
fn an_absurd_static_pool_does_not_stop_the_others_of_a_live_cluster() {
    let documents = [live(), pool("huge", TYPES, "", "replicas: 2000000000"), pool("small", TYPES, "", "replicas: 2")];
    let plan = plan_of(&documents);
    assert_eq!(plan.node_claims.len(), 2);
    assert!(warns(&plan, "NodePool huge launches nothing: spec.replicas"));
}

#[test]
fn among_many_repairs_one_is_listed_that_frees_what_the_node_lacks() {
    let mut documents = vec![workload("DaemonSet", "agent", 0, "100m", ""), node("full", "", 8, "a")];
    let holding =
        |name: &str, cpu: usize, memory| pod(name, name, "full", &format!("{cpu}m"), "").replace("512Mi", memory);
    documents.extend((0..12).map(|index| holding(&format!("small{index}"), 100 + index, "1Gi")));
    documents.push(holding("rich", 100, "12Gi"));
    let snapshot = snapshot(&documents);
    let request = first_request(&snapshot, &Options::default());
    let listed = request.choices[&0].eviction_sets.iter().filter(|set| !set.bound_only);
    assert!(listed.flat_map(|set| &set.evicted).any(|pod| snapshot.pods[*pod].key.ends_with("rich")));
}

#[test]
fn pools_share_a_fitting_only_if_they_size_their_nodes_alike() {
    let small = with(&pool("small", "m6a.large", "", ""), "{spec: {template: {spec: {kubelet: {maxPods: 4}}}}}");
    let snapshot = snapshot(&[pool("one", "m6a.large", "", ""), small, pool("two", "m6a.large", "", "")]);
    let fitting = |name: &str| {
        let mut offerings = snapshot.market.offerings.iter();
        &offerings.find(|offering| snapshot.pools[offering.pool].name == name).unwrap().fitting
    };
    assert!(std::sync::Arc::ptr_eq(fitting("one"), fitting("two")));
    assert_eq!([fitting("two").room.get("pods"), fitting("small").room.get("pods")], [29, 4]);
}

#[test]
fn small_batches_that_are_spread_over_zones_are_proven_within_one_percent() {
    for input in [include_str!("../../bench-data/example.yaml"), include_str!("../../bench-data/inputs/web-100.yaml")] {
        let (catalog, assumptions) = (crate::catalog::Catalog::built_in(), Assumptions::at(NOW.parse().unwrap()));
        let snapshot = Snapshot::new(&objects(&[input.into()]), catalog.into(), &assumptions).unwrap();
        let gap = plan_with(&snapshot, &at_list_price()).gap.unwrap();
        assert!(gap < 0.01, "{gap}");
    }
}
