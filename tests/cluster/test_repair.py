"""Making room for DaemonSet pods."""

import json

import pytest

from harness import objects, probes, scenarios
from harness.project import APPS
from harness.scenarios import SMALL_FLEET
from harness.views import condition, is_deleting, is_serving, is_unschedulable, name_of, node_of
from harness.waiting import SLOW, wait_until
from harness.world import World


def unowned_node(world: World, pods: int = 10) -> None:
    allocatable = {"cpu": "2", "memory": "8Gi", "pods": str(pods)}
    world.kubelet.register(objects.node("unowned", {"kubernetes.io/os": "linux"}, [], allocatable))


def start(world: World, *items: dict) -> None:
    world.kube.create_all([objects.node_class(), objects.node_pool(types=["m6a.large"], consolidate=True), *items])
    wait_until("the apps run", lambda: len(world.kube.items("Pod", APPS)) and world.apps_run())


def add_daemon_set(world: World, daemon_set: dict) -> None:
    world.kube.create(daemon_set)
    wait_until("its pod finds no room", lambda: any(map(is_unschedulable, world.kube.items("Pod", APPS))))


def test_a_new_daemon_set_comes_to_run_on_every_node_of_a_full_cluster(world: World):
    replicas = 4 * SMALL_FLEET
    world.provision(*scenarios.small())
    serving = world.guard("web", replicas - 2)
    scanner = objects.daemon_set("scanner", "400m", "256Mi")
    path = world.folder / "scanner.json"
    path.write_text(json.dumps(scanner))
    preview = world.dovetail.plan("--cluster", "-f", str(path))
    world.kube.create(scanner)

    with world.drive("loop") as driver:
        driver.until("the DaemonSet runs everywhere", world.settled, SLOW)

    assert min(serving) >= replicas - 2
    # One pod leaves each node, and the three share a new one.
    assert len(world.evictions()) == len(preview["evictions"]) == SMALL_FLEET
    assert [instance.offering.price for instance in world.compute.launched[SMALL_FLEET:]] == [preview["hourlyCost"]]


def test_a_pod_slot_is_freed_on_a_node_that_no_pool_owns(world: World):
    unowned_node(world, pods=3)
    start(world, objects.deployment("web", 3, "100m", "64Mi"))
    add_daemon_set(world, objects.daemon_set("scanner", "100m", "64Mi"))

    with world.drive("cronjob") as driver:
        driver.until("the DaemonSet runs everywhere", world.apps_run, SLOW)

    assert len(world.evictions()) == len(world.compute.launched) == 1


def test_a_port_that_no_move_can_free_is_explained_and_moves_nothing(world: World):
    web, scanner = objects.deployment("web", 1, "100m", "64Mi"), objects.daemon_set("scanner", "100m", "64Mi")
    for item in (web, scanner):
        item["spec"]["template"]["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    unowned_node(world)
    start(world, web)
    add_daemon_set(world, scanner)

    world.dovetail.once("--wait", "3s")

    assert (world.evictions(), world.compute.launched) == ([], [])
    assert any("80" in message for message in world.said("HostPortTaken"))


def test_a_rollout_on_full_nodes_moves_nothing(world: World):
    world.provision(*scenarios.small(), objects.daemon_set("scanner", "100m", "64Mi"))
    world.kubelet.never_ends = lambda pod: True
    world.kube.patch("DaemonSet", "scanner", {"spec": {"template": {"metadata": {"labels": {"v": "2"}}}}}, APPS)

    with world.drive("loop") as driver:
        driver.until("a pod is ending", lambda: any(map(is_deleting, world.kube.items("Pod", APPS))))
        driver.carry_on(4)
        world.kubelet.never_ends = lambda pod: False
        driver.until("it has rolled out", lambda: len(world.kube.items("Pod", APPS, "v=2")) == SMALL_FLEET)
        driver.until("all run", world.settled)

    assert (world.evictions(), len(world.compute.launched)) == ([], SMALL_FLEET)


def test_no_room_is_made_for_a_daemon_set_whose_pods_are_never_created(world: World):
    world.provision(*scenarios.small())
    homes = {name_of(pod): node_of(pod) for pod in world.kube.items("Pod", APPS)}
    world.kube.create(objects.daemon_set("scanner", "400m", "256Mi", serviceAccountName="missing"))

    run = world.dovetail.once("--wait", "3s")

    assert {name_of(pod): node_of(pod) for pod in world.kube.items("Pod", APPS)} == homes
    assert len(world.compute.launched) == SMALL_FLEET
    assert "DaemonSet apps/scanner" in run.stderr


def test_a_daemon_set_on_a_label_that_comes_after_launch_gets_one_larger_node(world: World):
    world.kubelet.late_labels = {"agent": "ready"}
    pool = objects.node_pool(types=["m6a.large", "m6a.xlarge"])
    world.provision(objects.node_class(), pool, objects.deployment("web", 1, "1500m", "1Gi"))
    add_daemon_set(world, objects.daemon_set("scanner", "600m", "64Mi", nodeSelector=world.kubelet.late_labels))

    def initialized() -> int:
        return sum(bool(condition(claim, "Initialized")) for claim in world.kube.items("NodeClaim"))

    with world.drive("loop") as driver:
        driver.until("the new node runs", lambda: initialized() == 2)
        # The move waits this long for a label that comes only with the moved pod.
        world.pass_minutes(2)
        driver.until("the pod has moved", lambda: world.evictions() and world.settled(), SLOW)
        driver.carry_on()

    assert [instance.offering.instance_type for instance in world.compute.launched] == ["m6a.large", "m6a.xlarge"]
    assert sum(name.startswith("web-") for name in world.evictions()) == 1


@pytest.mark.long
def test_a_repair_that_never_helps_opens_the_circuit_breaker(world: World):
    """Each new node turns out to have a taint that keeps the moved pod off."""
    most_launches = 6
    pool = objects.node_pool(types=["m6a.large", "m6a.xlarge"])
    world.provision(objects.node_class(), pool, objects.deployment("web", 1, "1500m", "1Gi"))
    world.kubelet.stray_taints = [{"key": "stray", "effect": "NoSchedule"}]
    add_daemon_set(world, objects.daemon_set("scanner", "600m", "64Mi"))
    world.aws.calls.clear()

    def launches() -> int:
        return len(world.aws.named("ec2:CreateFleet"))

    with world.drive("loop") as driver:
        driver.until("it stops", lambda: world.events("CircuitBreakerOpen") or launches() > most_launches, SLOW)
        assert launches() <= most_launches
        driver.until("the pool says so", lambda: condition(world.kube.get("NodePool", "default"), "CircuitBreakerOpen"))
        driver.carry_on(7)
        assert 1 in probes.metric(driver.process, "dovetail_circuit_breaker_open", node_pool="default")
        assert sum(probes.metric(driver.process, "dovetail_circuit_breaker_trips_total")) >= 1

    assert launches() <= most_launches
    assert sum(name.startswith("web-") for name in world.evictions()) == 0
    assert all(map(is_serving, world.kube.items("Pod", APPS, "app=web")))
    about = [event["involvedObject"] for event in world.events("CircuitBreakerOpen")]
    assert ("NodePool", "default") in [(item["kind"], item["name"]) for item in about]
