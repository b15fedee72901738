"""kube-scheduler binds every pod of a random cluster to the node that the plan gives it."""

import json

import pytest

from harness import objects, random_cluster
from harness.project import APPS
from harness.views import app_of, is_daemon, name_of, node_of
from harness.waiting import wait_until
from harness.world import World

STEER = "tests/steer"


def tolerate(spec: dict, toleration: dict) -> None:
    spec["tolerations"] = [*spec.get("tolerations", []), toleration]


@pytest.mark.parametrize("seed", range(8))
def test_the_scheduler_binds_every_pod_as_planned(world: World, seed: int):
    cluster = random_cluster.generate(seed)
    items = [objects.node_class(), *cluster.pools, *cluster.daemon_sets, *cluster.pods]
    path = world.folder / "cluster.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))

    plan = world.dovetail.plan("-f", str(path), "--time-limit", "3s")

    assert plan["unschedulable"] == []
    claims = plan["nodeClaims"]
    taints = {name_of(pool): pool["spec"]["template"]["spec"]["taints"] for pool in cluster.pools}
    for claim in claims:
        steer = {"key": STEER, "value": claim["name"], "effect": "NoSchedule"}
        node = objects.node(claim["name"], claim["labels"], [*taints[claim["nodePool"]], steer], claim["allocatable"])
        world.kubelet.register(node)

    for daemon_set in cluster.daemon_sets:
        tolerate(daemon_set["spec"]["template"]["spec"], {"key": STEER, "operator": "Exists"})
    planned = {pod: claim["name"] for claim in claims for pod in claim["pods"]}
    for pod in cluster.pods:
        tolerate(pod["spec"], {"key": STEER, "value": planned[f"{APPS}/{name_of(pod)}"]})
    world.kube.create_all([*cluster.daemon_sets, *cluster.pods])

    def all_bound() -> bool:
        pods = world.kube.items("Pod", APPS)
        refusals = {name_of(pod): pod["status"].get("conditions") for pod in pods if not node_of(pod)}
        assert not refusals, refusals
        assert {f"{APPS}/{name_of(pod)}": node_of(pod) for pod in pods if not is_daemon(pod)} == planned
        daemons = {(f"{APPS}/{app_of(pod)}", node_of(pod)) for pod in pods if is_daemon(pod)}
        expected = {(name, claim["name"]) for claim in claims for name in claim["daemonSets"]}
        assert daemons == expected, f"the DaemonSet controller and the plan differ on {daemons ^ expected}"
        # Otherwise a DaemonSet that the plan forgot could be missed for being slow.
        statuses = [item["status"] for item in world.kube.items("DaemonSet", APPS)]
        assert all("observedGeneration" in status for status in statuses)
        assert sum(status["desiredNumberScheduled"] for status in statuses) == len(expected)
        return True

    wait_until("every pod is bound as planned", all_bound, timeout=60)
