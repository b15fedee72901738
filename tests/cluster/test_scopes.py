"""`--scope observe` and `consolidate` beside a stand-in for Karpenter, the metrics, and the way back."""

import json
import time
import urllib.error

import pytest

from harness import karpenter, objects, scenarios
from harness.control_plane import OTHER_NAMESPACE
from harness.kubelet import node_name
from harness.probes import fetch, metric
from harness.project import APPS, FINALIZER, INSTANCE_TYPE, ZONE, ZONES
from harness.views import condition, is_deleting, name_of, names, node_of, taint_keys
from harness.waiting import wait_until
from harness.world import World

POOL_HASHES = {key: value for key, value in karpenter.HASHES.items() if key.startswith("karpenter.sh/")}
CLASS_HASHES = {key: value for key, value in karpenter.HASHES.items() if key not in POOL_HASHES}
SWITCHED_OFF = [{"nodes": "100%"}, {"nodes": "0", "reasons": ["Underutilized"]}]
XLARGE = 0.1728
DISK = 20 * 0.08 / 730


def annotations(item: dict) -> dict:
    return item["metadata"].get("annotations", {})


def karpenters_fleet(world: World, budgets: list, types: tuple = (karpenter.TYPE,)) -> None:
    """Two nodes, each with a pod, and both pods would fit on one."""
    pool = objects.node_pool(types=types, consolidate=True)
    pool["metadata"]["annotations"] = POOL_HASHES | {"dovetail/consolidate": "true"}
    pool["spec"] |= {"limits": {"cpu": "40"}}
    pool["spec"]["disruption"]["budgets"] = budgets
    world.kube.create_all([objects.node_class(), pool])
    ready = {"status": {"conditions": [objects.status_condition("Ready")]}}
    world.kube.patch("EC2NodeClass", "default/status", ready)
    for index in range(2):
        karpenter.add_node(world, f"default-{index}", ZONES[0])
    for app in ("web", "api"):
        world.kube.create(objects.deployment(app, 1, "1500m", "1Gi"))
        wait_until(
            "Karpenter's fleet is running",
            lambda app=app: len(world.kube.items("Pod", APPS)) > (app == "api") and world.settled(),
        )
    assert len({node_of(pod) for pod in world.kube.items("Pod", APPS)}) == 2
    world.kube.create(objects.lease("karpenter-leader-election", OTHER_NAMESPACE, "karpenter-0", 600))
    world.pass_minutes(20)
    world.aws.calls.clear()


def act_as_karpenter(world: World) -> None:
    """Launches the claims that lack an instance, and ends those that are deleted."""
    for claim in world.kube.items("NodeClaim"):
        name, pinned = name_of(claim), {rule["key"]: rule["values"][0] for rule in claim["spec"]["requirements"]}
        if is_deleting(claim):
            node = claim["status"]["nodeName"]
            assert node not in {node_of(pod) for pod in world.kube.items("Pod", APPS) if not is_deleting(pod)}
            world.ec2.terminate_instances(InstanceIds=[claim["status"]["providerID"].rsplit("/", 1)[1]])
            world.kube.patch("Node", node, {"metadata": {"finalizers": None}})
            world.kube.patch("NodeClaim", name, {"metadata": {"finalizers": None}})
        elif "status" not in claim or "providerID" not in claim["status"]:
            instance = karpenter.launch(world, karpenter.TAGS, pinned[ZONE], pinned[INSTANCE_TYPE])
            claim = world.kube.patch("NodeClaim", name, {"metadata": {"labels": pinned, "finalizers": [FINALIZER]}})
            world.kubelet.join(instance)
            metadata = karpenter.node_metadata(claim) | {"annotations": annotations(claim)}
            world.kube.patch("Node", node_name(instance), {"metadata": metadata})
            world.kube.patch("NodeClaim", f"{name}/status", {"status": karpenter.claim_status(instance)})


def test_an_observer_writes_nothing_and_reports_the_saving(world: World):
    karpenters_fleet(world, [{"nodes": "0"}])

    with world.drive("loop", "--scope", "observe") as driver:
        loop = driver.process

        def saving() -> list[float]:
            try:
                return metric(loop, "dovetail_hourly_saving_dollars")
            except urllib.error.URLError:
                return []

        assert driver.until("it has planned", saving) == [pytest.approx(XLARGE + DISK)]
        assert metric(loop, "dovetail_hourly_bill_dollars") == [pytest.approx(2 * (XLARGE + DISK))]
        of_pool = {"nodes": 2, "hourly_cost_dollars": 2 * XLARGE, "hourly_saving_dollars": XLARGE, "refused": 0}
        assert metric(loop, "dovetail_node_pool_gap_ratio", node_pool="default") == [pytest.approx(0, abs=0.005)]
        for name, value in of_pool.items():
            assert metric(loop, f"dovetail_node_pool_{name}", node_pool="default") == [pytest.approx(value)], name
        assert [metric(loop, f"dovetail_node_pool_{name}", resource="cpu") for name in ("usage", "limit")] == [
            [8],
            [40],
        ]
        assert set(metric(loop, "dovetail_errors_total")) == {0}
        assert metric(loop, "dovetail_node_pool_disruptions_total", reason="Underutilized") == [0]
        assert metric(loop, "karpenter_pods_state") == []
        assert "$127.74" in fetch(loop, "--metrics-address", "/")

    assert world.api.writes() == []
    assert world.aws.calls == []


def test_an_observer_beside_cluster_autoscaler_prices_its_node_groups(world: World):
    labels = {INSTANCE_TYPE: "m6a.xlarge", ZONE: ZONES[0], "eks.amazonaws.com/nodegroup": "general"}
    world.kubelet.register(objects.node("spare", labels, [], **karpenter.RESOURCES))

    plan = json.loads(world.dovetail.once("--scope", "observe", "-o", "json").stdout)

    assert [(removal["node"], removal["hourlyPrice"]) for removal in plan["removals"]] == [("spare", XLARGE)]


@pytest.mark.parametrize("mode", ["cronjob", "loop"])
def test_consolidation_goes_through_karpenter_and_leaves_nothing_behind(world: World, mode: str):
    karpenters_fleet(world, SWITCHED_OFF, (karpenter.TYPE, "c6a.xlarge"))

    def is_done() -> bool:
        act_as_karpenter(world)
        items = world.kube.items("Node") + world.kube.items("NodeClaim")
        return (
            len(items) == 2
            and world.settled()
            and not any("karpenter.sh/do-not-disrupt" in annotations(i) for i in items)
        )

    with world.drive(mode, "--scope", "consolidate") as driver:
        driver.until("one cheaper node is left", is_done)

    [claim], [node] = world.kube.items("NodeClaim"), world.kube.items("Node")
    assert [instance.offering.instance_type for instance in world.compute.running] == ["c6a.xlarge"]
    assert POOL_HASHES.items() <= annotations(claim).items()
    assert not taint_keys(node)
    assert len(world.evictions()) == 2
    assert world.aws.calls == []

    world.dovetail.run("release", "--purge", kubeconfig=world.admin_kubeconfig)
    left = [key for item in world.kube.items("Node") + world.kube.items("NodeClaim") for key in annotations(item)]
    stored = names(world.kube.items("ConfigMap", "kube-system") + world.kube.items("Lease", "kube-system"))
    assert not [name for name in [*left, *stored] if name.startswith("dovetail")]


def test_a_pool_that_karpenter_still_consolidates_is_refused(world: World):
    karpenters_fleet(world, [{"nodes": "100%"}])

    with world.drive("loop", "--scope", "consolidate") as driver:
        [message] = driver.until("the pool is told", lambda: world.said("ConsolidationRefused"))
        driver.carry_on()
        assert metric(driver.process, "dovetail_node_pool_refused", node_pool="default") == [1]

    assert "reasons: [Underutilized]" in message
    assert world.evictions() == []


@pytest.mark.parametrize(("lease", "holder"), [("blue-karpenter-leader", "x"), ("nodes", "karpenter-5d8f7-x2x9k_0a1b")])
def test_a_karpenter_with_a_renamed_lease_is_noticed(world: World, lease: str, holder: str):
    world.kube.create(objects.lease(lease, OTHER_NAMESPACE, holder, 600))
    try:
        assert f"{OTHER_NAMESPACE}/{lease}" in world.dovetail.once(status=1).stderr
    finally:
        world.kube.delete("Lease", lease, OTHER_NAMESPACE)


def test_a_karpenter_with_no_lease_is_noticed_by_its_pod(world: World):
    world.create(objects.node_class(), objects.node_pool())
    karpenter.add_node(world, "default-0", ZONES[0])
    pod = objects.pod("karpenter-0", "controller", "100m", "100Mi")
    pod["metadata"]["labels"]["app.kubernetes.io/name"] = "karpenter"
    world.kube.create(pod)
    wait_until("it runs", lambda: condition(world.kube.get("Pod", "karpenter-0", APPS), "Ready"))

    assert f"{APPS}/karpenter-0" in world.dovetail.once(status=1).stderr


def test_a_karpenter_pod_that_cannot_end_on_a_dead_node_holds_nothing_up(world: World):
    world.create(objects.node_class(), objects.node_pool())
    pod = objects.pod("karpenter-0", "controller", "100m", "100Mi")
    pod["metadata"]["labels"]["app.kubernetes.io/name"] = "karpenter"
    pod["metadata"]["finalizers"] = ["example.com/stuck"]
    pod["spec"] |= {"nodeName": "dead", "terminationGracePeriodSeconds": 1}
    world.kube.create(pod)
    world.kube.patch("Pod", "karpenter-0/status", {"status": {"phase": "Running"}}, APPS)
    try:
        world.dovetail.once(status=1)
        world.kube.delete("Pod", "karpenter-0", APPS)
        time.sleep(2)

        world.dovetail.once()
        assert world.kube.get("Pod", "karpenter-0", APPS)["status"]["phase"] == "Running"
    finally:
        world.kube.patch("Pod", "karpenter-0", {"metadata": {"finalizers": None}}, APPS)


def test_release_has_karpenter_hash_the_nodes_that_dovetail_launched(world: World):
    node_class, pool = objects.node_class(), objects.node_pool(types=["m6a.large"])
    node_class["metadata"]["annotations"], pool["metadata"]["annotations"] = CLASS_HASHES, POOL_HASHES
    world.provision(node_class, pool, objects.deployment("web", 1, "1", "1Gi"))

    world.dovetail.run("release", kubeconfig=world.admin_kubeconfig)

    [claim], [profile] = world.kube.items("NodeClaim"), world.aws.profiles.created.values()
    assert annotations(claim)["karpenter.k8s.aws/instance-profile-name"] == profile.name
    assert {"topology.kubernetes.io/region", "karpenter.k8s.aws/ec2nodeclass"} <= profile.tags.keys()
    for kind in ("NodePool", "EC2NodeClass"):
        assert not [key for key in annotations(world.kube.get(kind, "default")) if key.endswith("-version")]


def test_karpenters_series_have_the_fleets_values(world: World):
    world.kube.create_all([objects.node_class(), objects.node_pool(types=["m6a.large"]), *scenarios.daemon_sets()])

    with world.drive("loop") as driver:
        loop = driver.process
        driver.until("it watches", lambda: world.is_watching("pods"))
        driver.carry_on()
        world.kube.create(objects.deployment("web", 2, "1", "1Gi"))
        driver.until(
            "both pods run",
            lambda: (
                metric(loop, "karpenter_pods_state", namespace=APPS, phase="Running")
                == [1] * len(world.kube.items("Pod", APPS))
                and len(world.compute.running) == 2
                and world.settled()
            ),
        )
        assert sum(metric(loop, "karpenter_nodes_created_total", nodepool="default")) == 2
        assert metric(loop, "dovetail_node_pool_launches_total", node_pool="default", capacity_type="on-demand") == [2]
        assert metric(loop, "dovetail_pod_wait_seconds_count", node_pool="default") == [2]
        assert metric(loop, "karpenter_nodepools_usage", resource_type="cpu") == [4]
        assert metric(loop, "karpenter_nodes_allocatable", resource_type="cpu", instance_type="m6a.large") == [1.93] * 2
        assert metric(loop, "karpenter_nodes_total_pod_requests", resource_type="memory") == [2**30] * 2
        assert len(metric(loop, "karpenter_pods_startup_duration_seconds")) == 5

        world.kube.delete("NodeClaim", name_of(world.kube.items("NodeClaim")[0]))
        driver.until("the node has gone", lambda: metric(loop, "karpenter_nodes_terminated_total") == [1])
        assert metric(loop, "dovetail_node_pool_disruptions_total", reason="Deleted") == [1]
        assert len(metric(loop, "karpenter_nodes_termination_duration_seconds", nodepool="default")) == 5

    assert len(world.said("Nominated")) >= 2
