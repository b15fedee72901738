"""From pending pods to instances, and on to running pods."""

import json
import re
from collections import Counter

import pytest

from harness import objects, scenarios, user_data
from harness.control_plane import OTHER_NAMESPACE
from harness.probes import fetch
from harness.project import APPS, CLUSTER, CLUSTER_DNS, FINALIZER, HOLD, SERVICE_CIDR, UNREGISTERED, Offering
from harness.scenarios import SMALL_FLEET
from harness.views import condition, is_daemon, name_of, names, node_of, provider_id, taint_keys
from harness.waiting import SLOW
from harness.world import World

# A bound that tells a few further tries from a launch at every batch.
RETRIES = 4


def strand_a_pod(world: World) -> None:
    """Creates a pod that its planned node will never run, for a reason that no model could know."""
    world.create(objects.node_class(), objects.node_pool(types=["m6a.xlarge"]))
    world.kube.create(objects.pod("stranded", "stranded", "1", "1Gi", schedulerName="absent"))
    refusal = objects.status_condition("PodScheduled", "False", "Unschedulable")
    world.kube.patch("Pod", "stranded/status", {"status": {"conditions": [refusal]}}, APPS)


def held(world: World) -> list[dict]:
    return [node for node in world.kube.items("Node") if HOLD in taint_keys(node)]


def test_pending_pods_get_the_planned_instances_once_only(world: World):
    world.kubelet.join_delay = None
    world.create(*scenarios.mixed())

    plan = json.loads(world.dovetail.once("-o", "json").stdout)

    planned = plan["nodeClaims"]
    assert sum(len(claim["pods"]) for claim in planned) == 200
    assert all(sorted(claim["daemonSets"]) == ["apps/logs", "apps/network"] for claim in planned)
    offerings = Counter(Offering(c["instanceType"], c["zone"], c["capacityType"]) for c in planned)
    assert Counter(instance.offering for instance in world.compute.launched) == offerings
    claims = {provider_id(claim): claim for claim in world.kube.items("NodeClaim")}
    assert sorted(claims) == sorted(instance.provider_id for instance in world.compute.launched)

    world.dovetail.once()

    assert len(world.aws.named("ec2:CreateFleet")) == len(planned)
    assert names(world.kube.items("NodeClaim")) == names(list(claims.values()))


def test_instances_claims_and_nodes_follow_karpenters_conventions(world: World):
    world.provision(*scenarios.small())

    claims = {provider_id(claim): claim for claim in world.kube.items("NodeClaim")}
    assert len(claims) == SMALL_FLEET
    for instance in world.compute.launched:
        claim = claims[instance.provider_id]
        assert instance.client_token
        tags = {
            f"kubernetes.io/cluster/{CLUSTER}": "owned",
            "eks:eks-cluster-name": CLUSTER,
            "karpenter.sh/nodepool": "default",
            "karpenter.k8s.aws/ec2nodeclass": "default",
            "karpenter.sh/nodeclaim": name_of(claim),
            "dovetail/cluster-uid": world.cluster_uid(),
        }
        assert instance.tags.items() >= tags.items()
        assert all(condition(claim, kind) for kind in ("Launched", "Registered", "Initialized", "Ready"))
        node = world.kube.get("Node", claim["status"]["nodeName"])["metadata"]
        assert FINALIZER in claim["metadata"]["finalizers"]
        assert FINALIZER in node["finalizers"]
        assert node["labels"]["karpenter.sh/registered"] == node["labels"]["karpenter.sh/initialized"] == "true"
        assert [owner["name"] for owner in node["ownerReferences"]] == [name_of(claim)]

    # The other one is that of the class's dry run.
    template = world.compute.launched[0].template
    assert all(instance.template == template for instance in world.compute.launched)
    assert len(world.compute.templates) <= 2
    assert template.security_groups == [world.account.network.security_group]
    config = user_data.parse(template.user_data)
    assert config.cluster == {
        "name": CLUSTER,
        "apiServerEndpoint": world.api.url,
        "certificateAuthority": world.plane.certificates.authority_base64,
        "cidr": SERVICE_CIDR,
    }
    assert config.kubelet["clusterDNS"] == [CLUSTER_DNS]
    assert [taint["key"] for taint in config.kubelet["registerWithTaints"]] == [UNREGISTERED]
    assert condition(world.kube.get("NodePool", "default"), "Ready")
    assert condition(world.kube.get("EC2NodeClass", "default"), "Ready")


@pytest.mark.long
def test_pods_land_as_planned_on_nodes_that_join_one_by_one(world: World):
    world.kubelet.join_delay = 0.7
    world.create(*scenarios.mixed())

    with world.drive("cronjob") as driver:
        driver.until("every pod runs", world.settled, SLOW)
        driver.carry_on()

    assert world.settled()
    assert sum(not is_daemon(pod) for pod in world.kube.items("Pod", APPS)) == 200
    # The first run's own plan: on a busy machine, the time limit could end a second search elsewhere.
    planned = float(re.findall(r"hourly_cost=([\d.]+)", world.dovetail.runs[0].stderr)[0])
    assert sum(instance.offering.price for instance in world.compute.launched) <= planned * 1.01
    assert world.evictions() == []


def test_max_launches_caps_a_batch(world: World):
    world.kubelet.join_delay = None
    world.create(*scenarios.small())

    world.dovetail.once("--max-launches", "2")
    assert len(world.compute.launched) == 2

    world.dovetail.once("--max-launches", "2")
    assert len(world.compute.launched) == SMALL_FLEET


def test_a_run_that_waits_for_nodes_plans_for_new_pods(world: World):
    world.kubelet.join_delay = None
    world.create(*scenarios.small())

    with world.drive("cronjob", "--wait", "80s") as driver:
        first_run = driver.process
        driver.until("the first batch is launched", lambda: len(world.compute.launched) == SMALL_FLEET)
        world.scale("web", 4 * (SMALL_FLEET + 1))
        driver.until("the new pods have an instance", lambda: len(world.compute.launched) > SMALL_FLEET)
        assert driver.process is first_run
        world.kubelet.join_delay = 0.1
        driver.until("every pod runs", world.settled)

    assert len(world.compute.launched) == SMALL_FLEET + 1


def test_an_impossible_pod_gets_an_event_and_blocks_no_other(world: World):
    world.create(*scenarios.small(), objects.pod("giant", "giant", "1", "900Gi"))

    world.dovetail.once()

    assert len(world.compute.launched) == SMALL_FLEET
    events = [json.loads(call.body) for call in world.api.writes("events") if call.status == 201]
    assert any(e["involvedObject"]["name"] == "giant" and "memory" in e["message"].lower() for e in events), events


def test_a_hold_lapses_and_a_refused_pod_causes_few_launches(world: World):
    strand_a_pod(world)

    with world.drive("cronjob", "--hold-timeout", "2s") as driver:
        first = name_of(driver.until("a node is held", lambda: held(world))[0])
        driver.until("the hold has lapsed", lambda: first not in names(held(world)))
        driver.until("the pod is planned again", lambda: len(world.compute.launched) > 1)
        driver.carry_on(12)

    assert len(world.compute.launched) <= RETRIES
    assert any(event["involvedObject"]["name"] == "stranded" for event in world.kube.items("Event", APPS))


def test_release_lifts_holds_and_nothing_else(world: World):
    strand_a_pod(world)
    with world.drive("cronjob", "--wait", "0s") as driver:
        [node] = driver.until("a node is held", lambda: held(world))
    theirs = {"key": "maintenance", "effect": "NoSchedule"}
    taints = world.kube.get("Node", name_of(node))["spec"]["taints"]
    world.kube.patch("Node", name_of(node), {"spec": {"taints": [*taints, theirs]}})
    cordoned = objects.node("cordoned-by-hand", {}, [], {"cpu": "1", "memory": "1Gi", "pods": "10"})
    cordoned["spec"]["unschedulable"] = True
    world.kubelet.register(cordoned)

    world.dovetail.run("release")

    assert held(world) == []
    assert theirs in world.kube.get("Node", name_of(node))["spec"]["taints"]
    assert world.kube.get("Node", "cordoned-by-hand")["spec"]["unschedulable"]


def test_the_loop_serves_health_and_metrics(world: World):
    world.create(*scenarios.small())

    with world.drive("loop") as driver:
        driver.until("every pod runs", world.settled)

        fetch(driver.process, "--health-address", "/healthz")
        fetch(driver.process, "--health-address", "/readyz")
        lines = fetch(driver.process, "--metrics-address", "/metrics").splitlines()

    metrics = {line.split()[2] for line in lines if line.startswith("# TYPE")}
    assert all(name.startswith(("dovetail_", "karpenter_", "controller_runtime_")) for name in metrics)
    for topic in ("cost", "gap", "solve", "pending", "launch", "error"):
        assert any(topic in name for name in metrics), f"no metric for {topic} among {metrics}"


def test_two_runs_at_once_launch_one_fleet(world: World):
    world.create(*scenarios.small())

    with world.drive("cronjob") as first, world.drive("cronjob") as second:
        first.until("every pod runs", lambda: second.tend() or world.settled())

    assert len(world.compute.launched) == SMALL_FLEET


def test_a_laptops_run_beside_the_installed_one_launches_one_fleet(world: World):
    world.create(*scenarios.small())
    laptop = world.drive("cronjob", "--namespace", OTHER_NAMESPACE, kubeconfig=world.admin_kubeconfig)

    with laptop, world.drive("loop") as installed:
        installed.until("every pod runs", world.settled)

    assert len(world.compute.launched) == SMALL_FLEET
    assert all(node_of(pod) for pod in world.kube.items("Pod", APPS))
