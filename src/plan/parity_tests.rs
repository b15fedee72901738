//! Pod ENIs, Dynamic Resource Allocation, Windows, IPv6, and Karpenter's further settings.

use super::*;
use crate::catalog::Catalog;
use crate::snapshot::{Assumptions, DefaultSpread, MinValuesPolicy};
use crate::testing::*;

fn asking(replicas: usize, resource: &str) -> String {
    deployment("web", replicas, "10m", "").replace("memory: 512Mi", &format!("{resource}: 1"))
}

fn claiming(replicas: usize, request: &str) -> Vec<String> {
    let devices = format!("{{requests: [{{name: gpu, {request}}}]}}");
    vec![
        pool("default", "m6a.large, g5.xlarge", "", ""),
        format!("{{kind: ResourceClaimTemplate, metadata: {{name: gpus}}, spec: {{spec: {{devices: {devices}}}}}}}"),
        deployment("web", replicas, "100m", "resourceClaims: [{name: mine, resourceClaimTemplateName: gpus}]"),
    ]
}

fn selecting(expression: &str) -> String {
    format!(r#"exactly: {{deviceClassName: gpu.nvidia.com, selectors: [{{cel: {{expression: "{expression}"}}}}]}}"#)
}

fn assuming(documents: &[String], change: impl FnOnce(&mut Assumptions)) -> Plan {
    let mut assumptions = Assumptions::at(NOW.parse().unwrap());
    change(&mut assumptions);
    plan_with(&Snapshot::new(&objects(documents), Catalog::built_in().into(), &assumptions).unwrap(), &at_list_price())
}

#[test]
fn branch_interfaces_go_by_size_until_a_node_shows_its_own() {
    let mut documents = vec![pool("default", "m6a.large", "", ""), asking(12, "vpc.amazonaws.com/pod-eni")];
    assert_eq!(plan_of(&documents).node_claims.len(), 2);
    let shown = "{spec: {unschedulable: true}, status: {capacity: {vpc.amazonaws.com/pod-eni: 12}}}";
    documents.push(with(&node("old", "", 2, "a"), shown));
    assert_eq!(plan_of(&documents).node_claims.len(), 1);
}

#[test]
fn claimed_gpus_come_from_new_nodes_and_from_whole_pools_of_slices() {
    let mut documents = claiming(2, "exactly: {deviceClassName: gpu.nvidia.com}");
    assert_eq!(types(&plan_of(&documents)), ["g5.xlarge"; 2]);
    documents.push(node("old", "", 4, "a"));
    for (slices, bought) in [(2, 2), (1, 1)] {
        let spec = format!("driver: gpu.nvidia.com, nodeName: old, pool: {{name: old, resourceSliceCount: {slices}}}");
        let slice =
            format!("{{kind: ResourceSlice, metadata: {{name: s}}, spec: {{{spec}, devices: [{{name: gpu-0}}]}}}}");
        assert_eq!(plan_of(&[&documents[..], &[slice]].concat()).node_claims.len(), bought);
    }
}

#[test]
fn what_else_a_claim_asks_for_is_named() {
    for (request, named) in [
        ("exactly: {deviceClassName: fpga.example.com}", "DeviceClass fpga.example.com"),
        ("exactly: {deviceClassName: gpu.nvidia.com, allocationMode: All}", "allocationMode All"),
        ("exactly: {deviceClassName: gpu.nvidia.com, adminAccess: true}", "adminAccess"),
        (&selecting("device.attributes['gpu.nvidia.com'].uuid == 'x'"), "uuid, which the catalog does not know"),
        (&selecting("device.attributes['gpu.nvidia.com'].productName == 'x'"), "no device in the catalog"),
        (&selecting("device.driver =="), "not CEL"),
        (&selecting("device.driver"), "neither true nor false"),
        (&selecting(&format!("{}true{}", "(".repeat(990), ")".repeat(990))), "not CEL"),
        (&selecting(&format!("1{}", "+1".repeat(990))), "not CEL"),
        (&selecting(&format!("device{}", ".a".repeat(990))), "a selector"),
        (&selecting(&"!".repeat(3000)), "the limit"),
        ("firstAvailable: []", "firstAvailable"),
    ] {
        let left = plan_of(&claiming(1, request)).unschedulable.remove(0);
        assert!(left.reason == "Unsupported" && left.message.contains(named), "{left:?}");
    }
}

#[test]
fn windows_nodes_cost_their_licence_hold_one_interfaces_pods_and_take_no_others() {
    let class = |name: &str, alias: &str| {
        format!(
            "{{kind: EC2NodeClass, metadata: {{name: {name}}}, spec: {{amiSelectorTerms: [{{alias: {alias}@latest}}]}}}}"
        )
    };
    let of_class = |name: &str| {
        with(
            &pool(name, "m6a.large", "", ""),
            &format!("{{spec: {{template: {{spec: {{nodeClassRef: {{name: {name}}}}}}}}}}}"),
        )
    };
    let iis = deployment("iis", 10, "10m", "nodeSelector: {kubernetes.io/os: windows}").replace("512Mi", "1Mi");
    let plan = plan_of(&[
        class("win", "windows2022"),
        class("linux", "al2023"),
        of_class("win"),
        of_class("linux"),
        iis,
        deployment("web", 1, "10m", ""),
    ]);
    let mut bought: Vec<_> =
        plan.node_claims.iter().map(|launch| (launch.node_pool.as_str(), dollars(launch.hourly_price))).collect();
    bought.sort_by(|a, b| a.0.cmp(b.0));
    assert_eq!(bought, [("linux", 0.0864), ("win", 0.1784), ("win", 0.1784)]);
    assert!(plan.node_claims.iter().any(|launch| {
        launch.labels.get("node.kubernetes.io/windows-build").is_some_and(|build| *build == "10.0.20348")
    }));
}

#[test]
fn an_ipv6_cluster_gets_only_nitro_types() {
    let bought = |header: String| {
        let documents = [header, pool("default", "m4.large, r6a.large", "", ""), deployment("web", 1, "1", "")];
        types(&assuming(&documents, |_| {})).join(" ")
    };
    assert_eq!([live(), with(&live(), "{ipv6: true}")].map(bought), ["m4.large", "r6a.large"]);
}

#[test]
fn a_selector_chooses_the_gpu() {
    let (attributes, memory) = ("device.attributes['gpu.nvidia.com']", "device.capacity['gpu.nvidia.com'].memory");
    for (expression, expected) in [
        (format!("{attributes}.type == 'gpu'"), "g4dn.xlarge"),
        (format!("{attributes}.productName.lowerAscii().matches('a10g')"), "g5.xlarge"),
        (format!("{attributes}.cudaComputeCapability.compareTo(semver('8.9.0')) >= 0"), "g6.xlarge"),
        (
            format!(
                "{attributes}.cudaComputeCapability.major() == 8 && {attributes}.cudaComputeCapability.minor() == 6"
            ),
            "g5.xlarge",
        ),
        (format!("{memory}.isGreaterThan(quantity('30Gi'))"), "g6e.xlarge"),
        (
            format!(
                "cel.bind(gpu, {attributes}, gpu.architecture == 'Ampere') && {memory}.isLessThan(quantity('30Gi'))"
            ),
            "g5.xlarge",
        ),
    ] {
        let mut documents = claiming(1, &selecting(&expression));
        documents[0] = pool("default", "m6a.large, g4dn.xlarge, g5.xlarge, g6.xlarge, g6e.xlarge", "", "");
        assert_eq!(types(&assuming(&documents, |_| {})), [expected], "{expression}");
    }
}

#[test]
fn a_gpu_is_not_given_out_by_both_a_claim_and_the_device_plugin() {
    let mut documents = claiming(1, "exactly: {deviceClassName: gpu.nvidia.com}");
    documents.push(asking(1, "nvidia.com/gpu").replace("web", "old"));
    assert_eq!(types(&plan_of(&documents)), ["g5.xlarge"; 2]);
}

#[test]
fn a_claimed_efa_buys_a_type_that_has_one() {
    let mut catalog = Catalog::clone(&catalog());
    let position = catalog.position("g5.xlarge").unwrap();
    catalog.instance_types[position].resources = serde_json::from_str(r#"{"vpc.amazonaws.com/efa": 1}"#).unwrap();
    let objects = objects(&claiming(2, "exactly: {deviceClassName: efa.networking.k8s.aws}"));
    let snapshot = Snapshot::new(&objects, catalog.into(), &Assumptions::at(NOW.parse().unwrap())).unwrap();
    assert_eq!(types(&plan_with(&snapshot, &at_list_price())), ["g5.xlarge"; 2]);
}

#[test]
fn min_values_holds_on_any_label_unless_it_is_best_effort() {
    for (rule, is_met) in [
        (format!("{{key: {ZONE}, operator: Exists, minValues: 3}}"), true),
        (format!("{{key: {ZONE}, operator: Exists, minValues: 4}}"), false),
        ("{key: team, operator: In, values: [a, b], minValues: 2}".into(), true),
        ("{key: kubernetes.io/arch, operator: Exists, minValues: 2}".into(), false),
    ] {
        let documents = [pool("default", "m6a.large", &rule, ""), deployment("web", 1, "1", "")];
        let strict = assuming(&documents, |_| {});
        let reasons: Vec<_> = strict.unschedulable.iter().map(|left| left.reason.as_str()).collect();
        assert_eq!(reasons, &["MinValuesNotMet"][usize::from(is_met)..], "{rule}");
        let relaxed = assuming(&documents, |assumed| assumed.min_values_policy = MinValuesPolicy::BestEffort);
        assert_eq!((types(&relaxed), warns(&relaxed, "minValues")), (vec!["m6a.large"], !is_met), "{rule}");
    }
}

#[test]
fn another_drivers_attachments_are_limited_as_its_nodes_say() {
    let claims = "{spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: other}}]}}";
    let mut documents = vec![
        pool("default", "m6a.large", "", ""),
        "{kind: StorageClass, metadata: {name: other}, provisioner: disk.example.com, volumeBindingMode: WaitForFirstConsumer}".into(),
        with(&workload("StatefulSet", "db", 5, "10m", ""), claims),
        node("old", "", 8, "a"),
    ];
    assert_eq!(assuming(&documents, |_| {}).node_claims.len(), 0);
    let drivers = "[{name: disk.example.com, allocatable: {count: 2}}]";
    documents.push(format!("{{kind: CSINode, metadata: {{name: old}}, spec: {{drivers: {drivers}}}}}"));
    assert_eq!(assuming(&documents, |_| {}).node_claims.len(), 2);
}

#[test]
fn a_default_spread_holds_for_each_controllers_pods_that_state_none() {
    let config = |rule: &str| {
        DefaultSpread::parse(&as_json(&format!("{{podTopologySpread: {{defaultConstraints: [{{{rule}}}]}}}}")))
    };
    let by_zone = config(&format!("topologyKey: {ZONE}, maxSkew: 1, whenUnsatisfiable: DoNotSchedule")).unwrap();
    let bought = |workloads: &[String]| {
        let documents = [&[pool("default", "m6a.large", "", "")], workloads].concat();
        assuming(&documents, |assumed| assumed.default_spread = by_zone.clone()).node_claims.len()
    };
    assert_eq!(bought(&[deployment("web", 3, "10m", "")]), 3);
    assert_eq!(bought(&["a", "b", "c"].map(|app| deployment(app, 1, "10m", ""))), 1);
    assert_eq!(bought(&[deployment("web", 3, "10m", &spread(HOST, "web", 5, "DoNotSchedule"))]), 1);
    assert!(config("topologyKey: a, maxSkew: 0").unwrap_err().contains("defaultConstraints[0].maxSkew"));
}

#[test]
fn balanced_forgoes_a_small_saving_that_moves_many_pods() {
    let plan_under = |policy: &str, vcpus| {
        let disruption = format!("disruption: {{consolidationPolicy: {policy}}}");
        let pool = pool("default", "c6a.large, m6a.large, m6a.2xlarge", "", &disruption);
        plan_with(
            &snapshot(&[pool, node("old", "default", vcpus, "a"), pod("web", "web", "old", "1", "")]),
            &at_list_price(),
        )
    };
    assert_eq!(types(&plan_under("WhenEmptyOrUnderutilized", 2)), ["c6a.large"]);
    let (small, large) = (plan_under("Balanced", 2), plan_under("Balanced", 8));
    assert!(small.changes_nothing() && small.warnings.is_empty(), "{small:?}");
    assert_eq!(types(&large), ["c6a.large"]);
}
