"""Starting a pod's successor before evicting it."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

import pytest

from harness import karpenter, objects
from harness.control_plane import OTHER_NAMESPACE
from harness.driver import Driver
from harness.kubelet import node_name
from harness.mirror import Mirror
from harness.project import APPS, PAUSE, ZONES
from harness.views import app_of, is_deleting, is_serving, is_unschedulable, name_of, node_of
from harness.waiting import wait_until
from harness.world import World

SURGE, SURGING, HASH = "dovetail/surge", "dovetail/surging", "pod-template-hash"
# The least for which a successor has been Ready when the old pod is evicted.
READY_SECONDS = 3


def annotated(item: dict, value: str = "true") -> dict:
    item["metadata"]["annotations"] = {SURGE: value}
    return item


def pods_of(world: World, app: str = "web") -> list[dict]:
    return world.kube.items("Pod", APPS, f"app={app}")


def about(world: World, reason: str) -> set[str]:
    return {event["involvedObject"]["name"] for event in world.events(reason)}


def moment(text: str) -> datetime:
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


@pytest.fixture
def endpoints(world: World) -> Iterator[list[int]]:
    """Grows by the number of ready endpoints of the Service `web` at every change to an EndpointSlice."""

    def count(slices: list[dict]) -> None:
        own = [each for each in slices if each["metadata"]["labels"]["kubernetes.io/service-name"] == "web"]
        counts.append(sum(endpoint["conditions"]["ready"] for each in own for endpoint in each["endpoints"] or []))

    counts: list[int] = []
    mirror = Mirror(world.kube, "EndpointSlice")
    mirror.listeners.append(count)
    yield counts
    mirror.stop()


def serve(world: World, endpoints: list[int], *items: dict, pinned: bool = True) -> dict:
    """Returns the one pod of `web`, with which the record of endpoints now starts. Later pods take a second."""
    world.provision(objects.node_class(), objects.service("web"), *items)
    wait_until("the Service has its endpoint", lambda: endpoints[-1:] == [1])
    del endpoints[:-1]
    if pinned:
        world.kube.create(objects.budget("web", 1))
        wait_until(
            "the budget counts the pod",
            lambda: world.kube.get("PodDisruptionBudget", "web", APPS)["status"]["currentHealthy"],
        )
    world.kubelet.start_delay = 1.0
    [pod] = pods_of(world)
    return pod


def drift(world: World) -> None:
    world.kube.patch("NodePool", "default", {"spec": {"template": {"metadata": {"labels": {"team": "web"}}}}})


def allow_a_cheaper_type(world: World) -> None:
    wider = objects.node_pool(types=["m6a.large", "c6a.large"])["spec"]["template"]
    world.kube.patch("NodePool", "default", {"spec": {"template": wider}})
    world.pass_minutes(16)


def add_a_daemon_set(world: World) -> None:
    wider = objects.node_pool(types=["m6a.large", "m6a.xlarge"])["spec"]["template"]
    world.kube.patch("NodePool", "default", {"spec": {"template": wider}})
    world.kube.create(objects.daemon_set("scanner", "600m", "64Mi"))
    wait_until("its pod finds no room", lambda: any(map(is_unschedulable, pods_of(world, "scanner"))))


@pytest.mark.parametrize(
    ("change", "opted_in", "mode", "min_ready"),
    [
        (drift, "deployment", "cronjob", 0),
        (allow_a_cheaper_type, "template", "loop", READY_SECONDS + 2),
        (add_a_daemon_set, "pool", "loop", 0),
    ],
)
def test_a_lone_replica_has_a_ready_endpoint_all_through_its_move(
    world: World, endpoints: list[int], change: Callable[[World], None], opted_in: str, mode: str, min_ready: int
):
    pool, web = objects.node_pool(types=["m6a.large"], consolidate=True), objects.deployment("web", 1, "1500m", "1Gi")
    web["spec"]["minReadySeconds"] = min_ready
    annotated({"deployment": web, "template": web["spec"]["template"], "pool": pool}[opted_in])
    old = serve(world, endpoints, pool, web)
    ending: list[dict] = []
    world.kubelet.pods.listeners.append(
        lambda pods: ending.extend(pod["metadata"] for pod in pods if name_of(pod) == name_of(old) and is_deleting(pod))
    )
    change(world)

    with world.drive(mode) as driver:
        driver.until("the pod has moved", lambda: ending and world.settled())

    assert (min(endpoints), max(endpoints)) == (1, 2)
    [new] = pods_of(world)
    assert node_of(new) != node_of(old)
    [ready] = [moment(each["lastTransitionTime"]) for each in new["status"]["conditions"] if each["type"] == "Ready"]
    evicted = moment(ending[0]["deletionTimestamp"]) - timedelta(seconds=ending[0]["deletionGracePeriodSeconds"])
    assert evicted - ready >= timedelta(seconds=max(min_ready, READY_SECONDS))
    assert [name for name in world.evictions() if name.startswith("web-")] == [name_of(old)]
    assert name_of(old) in [call.name for call in world.api.writes("pods/eviction")]
    assert about(world, "Surging") == {name_of(old)}
    assert len(world.compute.launched) == 2
    assert world.kube.get("Deployment", "web", APPS)["spec"]["replicas"] == 1


def test_a_pod_that_has_not_opted_in_or_cannot_run_twice_is_simply_evicted(world: World, endpoints: list[int]):
    """It also shows that the record of endpoints can tell a gap."""
    small = (1, "100m", "64Mi")
    data = {"name": "data", "persistentVolumeClaim": {"claimName": "data"}}
    refused = {
        "StatefulSet": objects.stateful_set("db", *small),
        "Recreate": objects.deployment("batch", *small),
        "ReadWriteOnce": objects.deployment("files", *small, volumes=[data]),
        HASH: objects.deployment("canary", *small),
    }
    refused["Recreate"]["spec"]["strategy"] = {"type": "Recreate"}
    for app in refused.values():
        annotated(app["spec"]["template"])
    # This one's pool opts in for it, and it opts out.
    shy = annotated(objects.deployment("shy", *small, nodeSelector={"karpenter.sh/nodepool": "eager"}), "false")
    taint = {"key": "eager", "effect": "NoSchedule"}
    shy["spec"]["template"]["spec"]["tolerations"] = [{"key": "eager", "operator": "Exists"}]
    pools = objects.node_pool(types=["m6a.large"]), annotated(objects.node_pool("eager", ["m6a.large"], taints=[taint]))
    apps = objects.deployment("web", *small), shy, *refused.values()
    serve(world, endpoints, *pools, *objects.bound_volume("data"), *apps, pinned=False)
    # No wave need be slow but that of `web`.
    world.kubelet.start_delay = 0.0
    world.kubelet.never_starts = lambda pod: app_of(pod) == "web" and 0 not in endpoints
    old = {app_of(pod): pod for pod in world.kube.items("Pod", APPS)}
    world.kube.create(objects.service("canary", old["canary"]["metadata"]["labels"]))
    world.kube.patch("EC2NodeClass", "default", {"spec": {"tags": {"team": "web"}}})

    warnings = world.dovetail.plan()["warnings"]
    for reason, app in refused.items():
        assert any(reason in warning and name_of(app) in warning for warning in warnings), (reason, warnings)
    with world.drive("loop") as driver:
        driver.until("all have moved", lambda: len(world.evictions()) >= len(old) and world.settled())

    assert (min(endpoints), max(endpoints)) == (0, 1)
    assert sorted(world.evictions()) == sorted(map(name_of, old.values()))
    # Their successors may be told too.
    told, unsuited = about(world, "SurgeRefused"), set(map(name_of, refused.values()))
    assert told >= {name_of(old[app]) for app in unsuited}
    assert {name.split("-")[0] for name in told} == unsuited
    assert world.events("Surging") == []


@pytest.fixture
def old(world: World, endpoints: list[int]) -> dict:
    """A lone replica on a drifted node. Its successors do not become Ready."""
    web = annotated(objects.deployment("web", 1, "1500m", "1Gi"))
    pod = serve(world, endpoints, objects.node_pool(types=["m6a.large"]), web)
    world.kubelet.never_starts = lambda pod: True
    drift(world)
    return pod


def await_surge(world: World, driver: Driver, old: dict) -> None:
    driver.until("a successor is bound", lambda: sum(bool(node_of(pod)) for pod in pods_of(world)) == 2)
    metadata = world.kube.get("Pod", name_of(old), APPS)["metadata"]
    assert HASH not in metadata["labels"]
    assert "ownerReferences" not in metadata
    assert moment(json.loads(metadata["annotations"][SURGING])["since"])


def is_undone(world: World, old: dict) -> bool:
    """Asserts that the old pod is its ReplicaSet's only one again, and that its node is staying."""
    pods = pods_of(world)
    assert [name_of(pod) for pod in pods if is_serving(pod)] == list(map(name_of, pods)) == [name_of(old)]
    metadata = pods[0]["metadata"]
    assert metadata["labels"] == old["metadata"]["labels"]
    # To set this flag takes a right on the ReplicaSet's finalizers.
    owners = [owner | {"blockOwnerDeletion": True} for owner in metadata.get("ownerReferences", [])]
    assert owners == old["metadata"]["ownerReferences"]
    assert SURGING not in metadata.get("annotations", {})
    assert node_of(old) not in world.leaving()
    return True


def test_a_surge_is_undone_if_the_successor_is_never_ready(world: World, endpoints: list[int], old: dict):
    with world.drive("loop") as driver:
        await_surge(world, driver, old)
        world.pass_minutes(14)
        driver.carry_on()
        assert len(pods_of(world)) == 2
        assert world.events("SurgeUndone") == []
        world.pass_minutes(1)
        driver.until("it is undone", lambda: is_undone(world, old))
        driver.until("it says so", lambda: about(world, "SurgeUndone") and world.events("RemovalRolledBack"))

    assert about(world, "SurgeUndone") == {name_of(old)}
    assert set(endpoints) == {1}
    assert world.evictions() == []


def test_a_pause_undoes_a_surge_with_the_rights_that_it_has_beside_karpenter(world: World):
    """Each of Karpenter's two nodes has a pod. Only that of `web` may move, and it fits beside the other."""
    pool = objects.node_pool(types=[karpenter.TYPE], consolidate=True)
    hashes = {key: value for key, value in karpenter.HASHES.items() if key.startswith("karpenter.sh/")}
    pool["metadata"]["annotations"] = hashes | {"dovetail/consolidate": "true"}
    pool["spec"]["disruption"]["budgets"] = [{"nodes": "100%"}, {"nodes": "0", "reasons": ["Underutilized"]}]
    world.kube.create_all([objects.node_class(), pool])
    ready = {"status": {"conditions": [objects.status_condition("Ready")]}}
    world.kube.patch("EC2NodeClass", "default/status", ready)
    karpenter.add_node(world, "default-0", ZONES[0])
    world.kube.create(annotated(objects.deployment("web", 1, "1500m", "1Gi")))
    wait_until("the app runs", world.settled)
    karpenter.add_node(world, "default-1", ZONES[0])
    world.kube.create(objects.pod("bare", "bare", "1500m", "1Gi", nodeName=node_name(world.compute.launched[1])))
    world.kube.create(objects.lease("karpenter-leader-election", OTHER_NAMESPACE, "karpenter-0", 600))
    wait_until("both run", world.settled)
    [old] = pods_of(world)
    world.pass_minutes(20)
    world.kubelet.never_starts = lambda pod: True

    with world.drive("loop", "--scope", "consolidate") as driver:
        await_surge(world, driver, old)
        world.kube.patch("Namespace", "kube-system", {"metadata": {"annotations": {PAUSE: "true"}}})
        driver.until("it is undone", lambda: is_undone(world, old) and world.events("SurgeUndone"))

    assert world.evictions() == []


def test_a_surge_that_a_crash_cut_short_is_undone_by_release_or_ended_by_the_next_run(
    world: World, endpoints: list[int], old: dict
):
    def crash_in_a_surge() -> None:
        with world.drive("loop", after_kill=world.lapse_lease) as driver:
            await_surge(world, driver, old)
            driver.process.kill()

    crash_in_a_surge()
    world.dovetail.run("release")
    wait_until("it is undone", lambda: is_undone(world, old))

    crash_in_a_surge()
    world.kubelet.never_starts = lambda pod: False
    with world.drive("loop") as driver:
        driver.until("the node is replaced", lambda: world.compute.launched[0].terminated and world.settled())

    [new] = pods_of(world)
    assert new["metadata"]["ownerReferences"] == old["metadata"]["ownerReferences"]
    assert min(endpoints) == 1
    assert world.evictions() == [name_of(old)]
