//! One test for each goal and rule that `tests/cases` does not cover.

use super::*;
use crate::snapshot::Reason;
use crate::testing::*;

pub(super) const M6A: &str = "m6a.large, m6a.xlarge, m6a.2xlarge";

pub(super) fn types(plan: &Plan) -> Vec<&str> {
    plan.node_claims.iter().map(|launch| launch.instance_type.as_str()).collect()
}

pub(super) fn left_out(plan: &Plan) -> Vec<(&str, &str)> {
    plan.unschedulable.iter().map(|entry| (entry.pod.as_str(), entry.reason.as_str())).collect()
}

pub(super) fn removed(plan: &Plan) -> Vec<(&str, Reason)> {
    plan.removals.iter().map(|removal| (removal.node.as_str(), removal.reason)).collect()
}

fn claim(node: &str, created: &str, more: &str) -> String {
    format!(
        "{{kind: NodeClaim, metadata: {{name: c-{node}, creationTimestamp: '{created}', labels: {{node.kubernetes.io/instance-type: m6a.large}}}}, spec: {{{more}}}, status: {{nodeName: {node}}}}}"
    )
}

#[test]
fn under_a_limit_one_important_pod_goes_before_many_others() {
    let plan = plan_of(&[
        pool("default", M6A, "", "limits: {cpu: 4}"),
        deployment("small", 3, "1", ""),
        deployment("vital", 1, "3500m", "priority: 10"),
    ]);
    assert_eq!(plan.node_claims[0].pods, ["default/vital-0"]);
    assert_eq!(
        left_out(&plan),
        ["default/small-0", "default/small-1", "default/small-2"].map(|pod| (pod, "NodePoolLimit"))
    );
}

#[test]
fn a_pod_rides_on_an_accelerator_node_but_never_enlarges_it() {
    let gpu = deployment("train", 1, "1", "resources: {limits: {nvidia.com/gpu: 1}}");
    let with = |cpu| {
        plan_of(&[
            pool("default", "g5.xlarge, g5.2xlarge, m6a.2xlarge", "", ""),
            gpu.clone(),
            deployment("web", 1, cpu, ""),
        ])
    };
    assert_eq!(types(&with("2")), ["g5.xlarge"]);
    assert_eq!(types(&with("5")), ["g5.xlarge", "m6a.2xlarge"]);
}

#[test]
fn a_preference_is_given_up_only_by_the_pods_that_cannot_keep_it() {
    let apart = format!(
        "affinity: {{podAntiAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, podAffinityTerm: {}}}]}}}}",
        term(ZONE, "web")
    );
    let documents = [pool("default", M6A, "", ""), deployment("web", 5, "100m", &apart)];
    let plan = plan_of(&documents);
    assert_eq!(plan.node_claims.iter().map(|launch| &launch.zone).collect::<BTreeSet<_>>().len(), 3);
    assert!(plan.unschedulable.is_empty() && plan.warnings[0].contains("2 of the pods"), "{plan:?}");
    assert_eq!(
        plan_with(&snapshot(&documents), &Options { respect_preferences: false, ..Options::default() })
            .node_claims
            .len(),
        1
    );
}

#[test]
fn a_soft_hostname_spread_asks_for_three_nodes_not_one_a_pod() {
    let plan = plan_of(&[
        pool("default", M6A, "", ""),
        deployment("web", 9, "100m", &spread(HOST, "web", 1, "ScheduleAnyway")),
    ]);
    assert_eq!(plan.node_claims.iter().map(|launch| launch.pods.len()).collect::<Vec<_>>(), [3, 3, 3]);
}

#[test]
fn many_spot_nodes_are_spread_over_types_and_zones() {
    let plan = plan_of(&[
        pool("default", "m6a.large, m6i.large, m5.large", &one_of("karpenter.sh/capacity-type", "spot"), ""),
        deployment("web", 16, "1500m", ""),
    ]);
    let mut counts = BTreeMap::new();
    plan.node_claims.iter().for_each(|launch| *counts.entry((&launch.instance_type, &launch.zone)).or_insert(0) += 1);
    assert_eq!((plan.node_claims.len(), counts.into_values().max()), (16, Some(4)));
}

#[test]
fn min_values_keeps_a_load_small_enough_for_other_families() {
    let families = "{key: karpenter.k8s.aws/instance-family, operator: Exists, minValues: 2}";
    let with = |replicas, cpu| {
        plan_of(&[
            pool("default", "m6a.large, m6a.xlarge, m5.large", families, ""),
            deployment("web", replicas, cpu, ""),
        ])
    };
    assert_eq!(types(&with(3, "1")), ["m6a.large"; 3]);
    assert_eq!(left_out(&with(1, "3")), [("default/web-0", "MinValuesNotMet")]);
}

#[test]
fn overlays_change_prices_and_slice_gpus() {
    let overlay = |name: &str, kind: &str, effect: &str| {
        format!(
            "{{kind: NodeOverlay, metadata: {{name: {name}}}, spec: {{requirements: [{}], {effect}}}}}",
            one_of("node.kubernetes.io/instance-type", kind)
        )
    };
    let plan = plan_of(&[
        pool("default", "m6a.large, m5.large", "", ""),
        overlay("deal", "m5.large", "priceAdjustment: -50%"),
        deployment("web", 1, "1", ""),
    ]);
    assert_eq!((types(&plan), plan.hourly_cost), (vec!["m5.large"], 0.048));
    let sliced = deployment("infer", 4, "500m", "resources: {limits: {nvidia.com/gpu: 1}}");
    assert_eq!(
        types(&plan_of(&[
            pool("default", "g5.xlarge", "", ""),
            overlay("slices", "g5.xlarge", "capacity: {nvidia.com/gpu: 4}"),
            sliced
        ])),
        ["g5.xlarge"]
    );
}

#[test]
fn a_spread_over_a_pools_open_label_chooses_its_values() {
    let plan = plan_of(&[
        pool("default", M6A, &one_of("cell", "x, y"), ""),
        deployment("web", 4, "100m", &spread("cell", "web", 1, "DoNotSchedule")),
    ]);
    let cells: BTreeMap<_, _> =
        plan.node_claims.iter().map(|launch| (launch.labels["cell"].as_str(), launch.pods.len())).collect();
    assert_eq!(cells, [("x", 2), ("y", 2)].into());
}

#[test]
fn a_shared_claim_is_attached_once_and_an_exclusive_one_has_one_user() {
    let with = |mode: &str, replicas| {
        let claim =
            format!("{{kind: PersistentVolumeClaim, metadata: {{name: data}}, spec: {{accessModes: [{mode}]}}}}");
        plan_of(&[
            pool("default", "m6a.large", "", ""),
            claim,
            deployment("web", replicas, "10m", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]")
                .replace("512Mi", "1Mi"),
        ])
    };
    assert_eq!(types(&with("ReadWriteOnce", 28)), ["m6a.large"]);
    assert_eq!(left_out(&with("ReadWriteOncePod", 2)), [("default/web-1", "VolumeInUse")]);
}

#[test]
fn a_daemon_set_counts_for_what_its_live_pods_ask() {
    let live = pod("agent-1", "agent", "old", "1500m", "")
        .replace("kind: ReplicaSet, name: old", "kind: DaemonSet, name: agent");
    let plan = plan_of(&[
        pool("default", M6A, "", ""),
        workload("DaemonSet", "agent", 0, "100m", ""),
        node("old", "", 2, "a"),
        live,
        deployment("web", 1, "1", ""),
    ]);
    assert_eq!(types(&plan), ["m6a.xlarge"]);
}

#[test]
fn a_provisioner_is_read_with_its_old_defaults() {
    let provisioner =
        "{apiVersion: karpenter.sh/v1alpha5, kind: Provisioner, metadata: {name: old}, spec: {labels: {team: web}}}"
            .to_owned();
    let plan = plan_of(&[provisioner, deployment("web", 1, "1", "nodeSelector: {team: web}")]);
    assert_eq!((types(&plan), plan.node_claims[0].capacity_type.as_str()), (vec!["c6a.large"], "on-demand"));
}

#[test]
fn what_is_not_modelled_is_reported_and_blocks_no_other_pod() {
    let class =
        "{kind: EC2NodeClass, metadata: {name: default}, spec: {networkInterfaces: [{deviceIndex: 0}]}}".to_owned();
    let unsupported =
        [deployment("dra", 1, "1", "resourceClaims: [{name: gpu}]"), deployment("win", 1, "1", "os: {name: windows}")];
    let plan =
        plan_of(&[&unsupported[..], &[pool("default", M6A, "", ""), class, deployment("web", 1, "1", "")]].concat());
    assert_eq!(left_out(&plan), [("default/dra-0", "Unsupported"), ("default/win-0", "NoMatchingLabels")]);
    assert_eq!(
        (types(&plan), &plan.warnings[..]),
        (vec!["m6a.large"], &["EC2NodeClass default: spec.networkInterfaces is not honoured".to_owned()][..])
    );
}

#[test]
fn a_static_pool_is_filled_to_its_size_and_no_further() {
    let plan = plan_of(&[pool("default", M6A, "", "replicas: 3"), deployment("web", 4, "1500m", "")]);
    assert_eq!((types(&plan), left_out(&plan)), (vec!["m6a.large"; 3], vec![("default/web-3", "NodePoolLimit")]));
    let plan = plan_of(&[
        pool("default", M6A, "", "replicas: 1"),
        node("a", "default", 2, "a"),
        node("b", "default", 2, "a"),
        pod("web", "web", "a", "1", ""),
    ]);
    assert_eq!(removed(&plan), [("b", Reason::ScaledDown)]);
}

#[test]
fn drift_waits_for_the_budget_and_expiry_does_not() {
    let with = |types: &str, spec: &str| {
        let frozen = pool("default", types, "", "disruption: {consolidateAfter: Never, budgets: [{nodes: '1'}]}");
        let fleet = ["a", "b"].map(|name| {
            [
                node(name, "default", 2, "a"),
                claim(name, "2026-01-01T00:00:00Z", spec),
                pod(&format!("web-{name}"), "web", name, "1500m", ""),
            ]
        });
        plan_of(&[&[frozen], &fleet.concat()[..]].concat())
    };
    assert_eq!(removed(&with(M6A, "")), []);
    let drifted = with("m5.large", "");
    assert_eq!((removed(&drifted), types(&drifted)), (vec![("a", Reason::Drifted)], vec!["m5.large"]));
    assert!(drifted.kept[0].message.contains("budget"));
    assert_eq!(removed(&with(M6A, "expireAfter: 720h")), [("a", Reason::Expired), ("b", Reason::Expired)]);
}

#[test]
fn a_wasteful_node_stays_for_each_protection_and_the_plan_says_which() {
    let base = [pool("default", M6A, "", ""), node("big", "default", 8, "a"), pod("web", "web", "big", "1", "")];
    assert_eq!(removed(&plan_of(&base)), [("big", Reason::Underutilized)]);
    let budget = "{kind: PodDisruptionBudget, metadata: {name: all}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}".to_owned();
    let paused =
        "{kind: Namespace, metadata: {name: kube-system, annotations: {dovetail/pause-disruption: 'true'}}}".to_owned();
    for (change, expected) in [
        (budget, "PodDisruptionBudget all"),
        (paused, "paused"),
        (base[2].replace("labels:", "annotations: {karpenter.sh/do-not-disrupt: 'true'}, labels:"), "do-not-disrupt"),
        (base[1].replace("labels:", "creationTimestamp: '2026-06-01T11:50:00Z', labels:"), "--min-node-age"),
        (pool("default", M6A, "", "disruption: {consolidationPolicy: WhenEmpty}"), "only empty"),
        (pool("default", M6A, "", "disruption: {budgets: [{nodes: '0', reasons: [Underutilized]}]}"), "budget"),
    ] {
        let plan = plan_of(&[&base[..], &[change]].concat());
        assert!(plan.removals.is_empty() && plan.kept[0].message.contains(expected), "{expected}: {plan:?}");
    }
}

#[test]
fn a_small_saving_is_taken_only_if_min_saving_allows() {
    let cluster = snapshot(&[
        pool("default", "c6a.large", "", ""),
        node("a", "default", 2, "a"),
        pod("web", "web", "a", "1", ""),
    ]);
    let asking = |options| move |min_saving| Options { min_saving, ..options };
    let count = |options| plan_with(&cluster, &options).removals.len();
    assert_eq!([0.11, 0.12].map(asking(at_list_price())).map(count), [1, 0]);
    // The move takes a tenth of the saving, and the disk adds to what is at stake.
    assert_eq!([0.10, 0.11].map(asking(Options::default())).map(count), [1, 0]);
}

#[test]
fn room_that_a_terminating_pod_holds_moves_nothing() {
    let daemon = |name, node, more: &str| {
        pod(name, "agent", node, "800m", more).replace("kind: ReplicaSet, name: old", "kind: DaemonSet, name: agent")
    };
    let pin = "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}]}}}";
    let old = daemon("agent-old", "a", "").replace("labels:", &format!("deletionTimestamp: '{NOW}', labels:"));
    let plan = plan_of(&[
        pool("default", M6A, "", ""),
        workload("DaemonSet", "agent", 0, "800m", ""),
        node("a", "", 2, "a"),
        pod("web", "web", "a", "1", ""),
        old,
        daemon("agent-new", "", pin),
    ]);
    assert_eq!((plan.evictions.len(), left_out(&plan)), (0, vec![("default/agent-new", "WaitingForRoom")]));
}

#[test]
fn pods_stay_with_the_booting_node_that_was_bought_for_them() {
    let booting = |name: &str, pods: &str| {
        let labels = format!(
            "{{karpenter.sh/nodepool: default, node.kubernetes.io/instance-type: m6a.large, {ZONE}: us-east-1a}}"
        );
        format!(
            "{{kind: NodeClaim, metadata: {{name: {name}, labels: {labels}, annotations: {{dovetail/pods: '{pods}'}}}}}}"
        )
    };
    let plan = plan_of(&[
        pool("default", M6A, "", ""),
        booting("x", "default/web-1"),
        booting("y", "default/web-0"),
        deployment("web", 2, "1", ""),
    ]);
    assert_eq!(
        plan.placements().map(|(pod, node)| (pod.as_str(), node.as_str())).collect::<Vec<_>>(),
        [("default/web-1", "x"), ("default/web-0", "y")]
    );
}

#[test]
fn karpenters_consolidation_replaces_nodes_with_at_most_one() {
    let fleet =
        ["a", "b"].map(|name| [node(name, "default", 4, "a"), pod(&format!("web-{name}"), "web", name, "800m", "")]);
    let cluster = snapshot(&[&[pool("default", M6A, "", "")], &fleet.concat()[..]].concat());
    let step = karpenter_step(&cluster, &Options { ignore_budgets: true, ..Options::default() }).unwrap();
    assert_eq!((step.removals.len(), types(&step)), (2, vec!["m6a.large"]));
}

fn preferring_zone(zone: &str) -> String {
    let wish = format!("{{weight: 1, preference: {{matchExpressions: [{}]}}}}", one_of(ZONE, zone));
    format!("affinity: {{nodeAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{wish}]}}}}")
}

#[test]
fn a_preference_that_a_running_pod_goes_without_does_not_pin_its_node() {
    let plan = plan_of(&[
        pool("default", M6A, "", ""),
        node("big", "default", 8, "a"),
        pod("web", "web", "big", "1", &preferring_zone("mars")),
    ]);
    assert_eq!((removed(&plan), types(&plan)), (vec![("big", Reason::Underutilized)], vec!["m6a.large"]));
}

#[test]
fn one_pods_preference_never_keeps_another_out() {
    let needs_b = deployment("b", 1, "100m", &format!("nodeSelector: {{{ZONE}: us-east-1b}}"));
    let plan = plan_of(&[
        pool("default", M6A, "", "limits: {nodes: 1}"),
        deployment("a", 2, "100m", &preferring_zone("us-east-1a")),
        needs_b,
    ]);
    assert_eq!(left_out(&plan), []);
}

#[test]
fn a_limit_that_a_removal_frees_is_used_at_once() {
    let elsewhere = deployment("web", 1, "1", &format!("nodeSelector: {{{ZONE}: us-east-1b}}"));
    let plan = plan_of(&[pool("default", M6A, "", "limits: {nodes: 1}"), node("idle", "default", 2, "a"), elsewhere]);
    assert_eq!((removed(&plan), left_out(&plan)), (vec![("idle", Reason::Empty)], vec![]));
}

#[test]
fn a_pool_over_its_limit_can_shrink_by_replacement() {
    let plan = plan_of(&[
        pool("default", M6A, "", "limits: {cpu: 4}"),
        node("big", "default", 8, "a"),
        pod("web", "web", "big", "1", ""),
    ]);
    assert_eq!((removed(&plan), types(&plan)), (vec![("big", Reason::Underutilized)], vec!["m6a.large"]));
}

#[test]
fn a_static_node_is_replaced_in_its_zone_by_one_that_holds_its_pods() {
    let tied = pod("db", "db", "old", "3", &format!("nodeSelector: {{{ZONE}: us-east-1c}}"));
    let expired = claim("old", "2026-01-01T00:00:00Z", "expireAfter: 720h");
    let plan = plan_of(&[pool("default", M6A, "", "replicas: 1"), node("old", "default", 4, "c"), expired, tied]);
    assert_eq!((types(&plan), left_out(&plan)), (vec!["m6a.xlarge"], vec![]));
}

#[test]
fn consolidation_keeps_a_running_pods_wish_to_be_apart() {
    let apart = format!(
        "affinity: {{podAntiAffinity: {{preferredDuringSchedulingIgnoredDuringExecution: [{{weight: 1, podAffinityTerm: {}}}]}}}}",
        term(HOST, "noisy")
    );
    let pods = [pod("noisy", "noisy", "a", "100m", ""), pod("quiet", "quiet", "b", "100m", &apart)];
    let plan = plan_of(
        &[&[pool("default", M6A, "", ""), node("a", "default", 2, "a"), node("b", "default", 2, "a")], &pods[..]]
            .concat(),
    );
    assert_eq!(removed(&plan), []);
}

#[test]
fn a_pending_pod_does_not_void_the_bound_on_a_budgeted_step() {
    let mut documents = vec![pool("default", M6A, "", "disruption: {budgets: [{nodes: '2'}]}")];
    for index in 0..150 {
        let name = format!("n{index}");
        documents.push(node(&name, "default", 8, "a"));
        documents.push(pod(&format!("web-{index}"), "web", &name, &format!("{}m", 100 + index), ""));
    }
    documents.push(deployment("late", 1, "100m", ""));
    let plan = plan_of(&documents);
    assert_eq!(plan.removals.len(), 2);
    assert!(plan.gap.is_some_and(|gap| gap < 0.01), "{:?}", plan.gap);
}

#[test]
fn spread_pods_that_need_a_partner_all_find_one_in_their_own_zone() {
    let follower = format!("{}, {}", required("podAffinity", HOST, "cache"), spread(ZONE, "web", 1, "DoNotSchedule"));
    let plan = plan_of(&[
        pool("default", M6A, "", ""),
        deployment("cache", 4, "100m", &spread(ZONE, "cache", 1, "DoNotSchedule")),
        deployment("web", 90, "10m", &follower),
    ]);
    assert_eq!(left_out(&plan), []);
}

#[test]
fn a_preference_gives_way_to_a_daemonset_that_lacks_room() {
    let only_a = one_of(ZONE, "us-east-1a");
    let waiting = format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{matchFields: [{}]}}]}}}}}}",
        one_of("metadata.name", "full")
    );
    let plan = plan_of(&[
        pool("default", M6A, &only_a, ""),
        node("full", "", 2, "c"),
        pod("web", "web", "full", "1500m", &preferring_zone("us-east-1c")),
        workload("DaemonSet", "agent", 0, "800m", ""),
        pod("agent-1", "agent", "", "800m", &waiting)
            .replace("kind: ReplicaSet, name: old", "kind: DaemonSet, name: agent"),
    ]);
    assert_eq!((plan.evictions.len(), left_out(&plan)), (1, vec![]));
}
