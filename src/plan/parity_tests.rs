//! Pod ENIs, GPUs by Dynamic Resource Allocation, Windows and IPv6.

use super::*;
use crate::catalog::Catalog;
use crate::snapshot::Assumptions;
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
        ("exactly: {deviceClassName: gpu.nvidia.com, selectors: [{cel: {expression: 'true'}}]}", "selectors"),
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
        let assumptions = Assumptions::at(NOW.parse().unwrap());
        types(&plan_with(
            &Snapshot::new(&objects(&documents), Catalog::built_in().into(), &assumptions).unwrap(),
            &at_list_price(),
        ))
        .join(" ")
    };
    assert_eq!([live(), with(&live(), "{ipv6: true}")].map(bought), ["m4.large", "r6a.large"]);
}
