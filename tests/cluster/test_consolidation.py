"""Which nodes are removed to save money, and when."""

import pytest

from harness import objects, scenarios, shrinking
from harness.project import APPS, PAUSE
from harness.views import name_of, node_of
from harness.waiting import SLOW, wait_until
from harness.world import World

MOST_STEERED = 20


def test_three_nodes_of_one_family_become_two_of_another_in_one_step(world: World):
    pool = objects.node_pool(types=["m6a.xlarge"], consolidate=True)
    pool["spec"]["disruption"]["budgets"] = [{"nodes": "100%"}]
    world.provision(objects.node_class(), pool, *scenarios.daemon_sets(), objects.deployment("db", 6, "500m", "6Gi"))
    wider = objects.node_pool(types=["m6a.xlarge", "r6a.xlarge", "r6a.large"])["spec"]["template"]
    world.kube.patch("NodePool", "default", {"spec": {"template": wider}})
    serving = world.guard("db", 5)
    world.pass_minutes(16)

    # By default a third node would keep half of the replicas from lying on one.
    with world.drive("loop", "--resilience-premium", "0") as driver:
        driver.until("all three are going", lambda: len(world.leaving()) == 3)
        driver.until("they have gone", lambda: len(world.compute.running) == 2 and world.settled(), SLOW)

    types = [instance.offering.instance_type for instance in world.compute.launched]
    assert sorted(types) == ["m6a.xlarge"] * 3 + ["r6a.large", "r6a.xlarge"]
    assert sum(name.startswith("db-") for name in world.evictions()) == 6
    assert min(serving) >= 5


def test_consolidation_waits_for_the_nodes_age_the_flag_the_pause_and_the_budgets_window(world: World):
    world.oversize_a_node()

    def does_nothing(*flags: str) -> bool:
        world.dovetail.once(*flags)
        return len(world.compute.launched) == 1 and world.settled()

    assert does_nothing()
    assert any("--min-node-age" in message for message in world.said("NodeKept"))
    world.pass_minutes(16)
    assert does_nothing("--no-consolidation")
    world.kube.patch("Namespace", "kube-system", {"metadata": {"annotations": {PAUSE: "true"}}})
    assert does_nothing()
    world.kube.patch("Namespace", "kube-system", {"metadata": {"annotations": {PAUSE: None}}})
    freeze = {"nodes": "0", "schedule": "* * * * *", "duration": "1h", "reasons": ["Underutilized"]}
    world.kube.patch("NodePool", "default", {"spec": {"disruption": {"budgets": [freeze]}}})
    assert does_nothing()

    world.kube.patch("NodePool", "default", {"spec": {"disruption": {"budgets": [freeze | {"reasons": ["Empty"]}]}}})
    world.dovetail.once()
    assert len(world.compute.launched) == 2


def test_a_move_does_not_buy_a_node_for_a_preference_that_the_pod_went_without(world: World):
    zone = objects.requirement("topology.kubernetes.io/zone", "us-east-1c")
    wish = {"weight": 1, "preference": {"matchExpressions": [zone]}}
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}
    pool = objects.node_pool(types=["m6a.large"], consolidate=True)
    anywhere = {"template": {"spec": {"requirements": list(pool["spec"]["template"]["spec"]["requirements"])}}}
    pool["spec"]["template"]["spec"]["requirements"].append(zone | {"values": ["us-east-1a"]})
    apps = [objects.deployment(app, 3, "500m", "1Gi", affinity=affinity) for app in ("web", "api")]
    world.provision(objects.node_class(), pool, apps[0])
    world.provision(apps[1])
    world.kube.patch("NodePool", "default", {"spec": anywhere})
    for app in ("web", "api"):
        world.scale(app, 1)
    wait_until("the apps have shrunk", world.settled)
    assert len({node_of(pod) for pod in world.kube.items("Pod", APPS)}) == 2
    world.pass_minutes(16)

    with world.drive("loop") as driver:
        driver.until("one node is left", lambda: len(world.compute.running) == 1 and world.settled())

    assert len(world.compute.launched) == 2
    assert [name_of(node) for node in world.kube.items("Node")] == [node_of(world.kube.items("Pod", APPS)[0])]


@pytest.mark.long
def test_a_mixed_step_with_too_many_destinations_to_steer_ends_near_a_fresh_plans_cost(world: World):
    """Each node holds a worker and two smaller pods. Were all apps to shrink alike, few nodes would be destinations."""
    pool = objects.node_pool(types=["c6a.large", "m6a.large"], consolidate=True)
    pool["spec"]["disruption"]["budgets"] = [{"nodes": "100%"}]
    shapes = {"web": (80, "400m", "1Gi"), "worker": (60, "900m", "1500Mi"), "cache": (40, "300m", "3Gi")}
    apps = [objects.deployment(app, *shape) for app, shape in shapes.items()]
    shrunk = shrinking.provision_and_shrink(world, pool, apps, {"web": 80, "worker": 8, "cache": 36})
    serving = world.guard("web", 60)
    world.pass_minutes(16)
    assert len(world.dovetail.plan()["existingNodes"]) > MOST_STEERED

    with world.drive("loop") as driver:
        shrinking.come_to_rest(world, driver)

    assert world.compute.hourly_cost <= 1.08 * shrunk.fresh_cost
    assert min(serving) >= 60
