"""Making room for DaemonSets, consolidating, and interruptions."""

import json

from harness import objects, scenarios
from harness.kube import now
from harness.project import ACCOUNT, APPS, QUEUE, REGION
from harness.scenarios import SMALL_FLEET
from harness.tripwire import AFTER, BEFORE
from harness.waiting import wait_until
from harness.world import World

# No node in a test is 15 minutes old, and the API server lets nobody backdate one.
ANY_AGE = ("--min-node-age", "0s")
PAUSE = "dovetail/pause-disruption"
SLOW = 300


def guard(world: World, app: str, min_available: int) -> list[int]:
    """Puts the app under a PodDisruptionBudget, and returns the record of its serving pods."""
    world.kubelet.start_delay = 0.2
    world.kube.create(objects.budget(app, min_available))
    wait_until(
        "the budget allows a disruption",
        lambda: world.kube.get("PodDisruptionBudget", app, APPS)["status"]["disruptionsAllowed"],
    )
    return world.watch_availability(app)


def oversized_node(world: World) -> list[int]:
    """One m6a.2xlarge whose three remaining pods fit an m6a.large."""
    pool = objects.node_pool(types=["m6a.large", "m6a.2xlarge"], consolidate=True)
    world.provision(objects.node_class(), pool, *scenarios.daemon_sets(), objects.deployment("web", 16, "450m", "1Gi"))
    assert [instance.offering.instance_type for instance in world.compute.launched] == ["m6a.2xlarge"]
    world.scale("web", 3)
    wait_until("the app has shrunk", world.settled)
    return guard(world, "web", 2)


def test_a_new_daemon_set_comes_to_run_on_every_node_of_a_full_cluster(world: World, mode: str):
    replicas = 4 * SMALL_FLEET
    world.provision(*scenarios.small())
    serving = guard(world, "web", replicas - 2)
    world.kube.create(objects.daemon_set("scanner", "400m", "256Mi"))

    with world.drive(mode) as driver:
        driver.until("the DaemonSet runs everywhere", world.settled, SLOW)

    assert min(serving) >= replicas - 2
    # One pod leaves each node, and the three share a new one.
    assert len(world.evictions()) == SMALL_FLEET
    assert len(world.compute.launched) == SMALL_FLEET + 1


def test_a_cluster_scaled_down_settles_near_a_fresh_plans_cost_and_then_rests(world: World, mode: str):
    types = [f"{family}.{size}" for family in ("c6a", "m6a", "r6a") for size in ("large", "xlarge", "2xlarge")]
    pool = objects.node_pool(types=types, consolidate=True)
    # On so few nodes the default budget is one node a step, which rules out every many-to-many replacement.
    pool["spec"]["disruption"]["budgets"] = [{"nodes": "100%"}]
    base = [objects.node_class(), pool, *scenarios.daemon_sets()]
    apps = {"web": (25, "500m", "1Gi"), "worker": (15, "1100m", "1500Mi"), "cache": (10, "300m", "5Gi")}
    world.provision(*base, *(objects.deployment(app, *shape) for app, shape in apps.items()))
    shrunk = [objects.deployment(app, count * 2 // 5, *size) for app, (count, *size) in apps.items()]
    path = world.folder / "fresh.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": base + shrunk}))
    fresh = world.dovetail.plan("-f", str(path))["hourlyCost"]
    for app, (count, *_) in apps.items():
        world.scale(app, count * 2 // 5)
    wait_until("the apps have shrunk", world.settled)
    assert world.compute.hourly_cost > 1.5 * fresh
    serving = guard(world, "web", 7)

    def at_rest() -> bool:
        assert world.compute.hourly_cost <= fresh * 1.08, f"${world.compute.hourly_cost} an hour against ${fresh}"
        return world.settled() and not world.dovetail.plan(*ANY_AGE)["removals"] and world.settled()

    with world.drive(mode, *ANY_AGE) as driver:
        driver.until("the fleet has settled", at_rest, SLOW)
        evicted, launched = world.evictions(), len(world.compute.launched)
        driver.carry_on()

    assert world.settled()
    assert (world.evictions(), len(world.compute.launched)) == (evicted, launched)
    assert min(serving) >= 7


def test_an_interruption_message_replaces_its_node(world: World, mode: str):
    replicas = 4 * SMALL_FLEET
    world.provision(*scenarios.small(["m6a.xlarge", "m6i.xlarge"], ["spot"]))
    serving = guard(world, "web", replicas - 2)
    doomed = world.compute.launched[0]
    warning = {
        "version": "0",
        "id": "1e5527d7-bb36-4607-3370-4164db56a40e",
        "source": "aws.ec2",
        "detail-type": "EC2 Spot Instance Interruption Warning",
        "account": ACCOUNT,
        "region": REGION,
        "time": now(),
        "detail": {"instance-id": doomed.id, "instance-action": "terminate"},
    }
    queue = world.account.create_queue()
    for body in ("not JSON", json.dumps(warning)):
        world.account.sqs.send_message(QueueUrl=queue, MessageBody=body)

    with world.drive(mode, "--interruption-queue", QUEUE) as driver:
        driver.until("the node is replaced", lambda: doomed.terminated and world.settled(), SLOW)

    assert len(world.compute.running) == SMALL_FLEET
    assert len(world.compute.launched) == SMALL_FLEET + 1
    assert world.compute.launched[-1].offering != doomed.offering
    assert min(serving) >= replicas - 2
    assert len(world.aws.named("sqs:DeleteMessage")) == 2


def test_consolidation_waits_for_the_pause_the_flag_and_the_nodes_age(world: World):
    oversized_node(world)

    world.dovetail.once()
    world.dovetail.once(*ANY_AGE, "--no-consolidation")
    world.kube.patch("Namespace", "kube-system", {"metadata": {"annotations": {PAUSE: "true"}}})
    world.dovetail.once(*ANY_AGE)
    assert len(world.compute.launched) == 1
    assert world.settled()

    world.kube.patch("Namespace", "kube-system", {"metadata": {"annotations": {PAUSE: None}}})
    world.kubelet.join_delay = None
    with world.drive("cronjob", *ANY_AGE, "--wait", "0s") as driver:
        driver.until("a replacement is launched", lambda: len(world.compute.launched) == 2)
        driver.carry_on()
    # The replacement is not Initialized yet.
    assert world.evictions() == []


def test_killed_at_each_stage_a_replacement_ends_as_a_clean_one_does(world: World, mode: str):
    serving = oversized_node(world)
    old = world.compute.launched[0]
    # These writes mark no stage of a step, and test_crashes.py covers them.
    routine = ("leases", "events", "nodepools/status", "ec2nodeclasses/status")
    world.tripwire.arm(lambda kind, moment: not any(word in kind for word in routine))

    with world.drive(mode, *ANY_AGE, after_kill=world.lapse_lease) as driver:
        driver.until("the node is replaced", lambda: old.terminated and world.settled(), SLOW)
        driver.carry_on()

    assert world.settled()
    assert [instance.offering.instance_type for instance in world.compute.launched] == ["m6a.2xlarge", "m6a.large"]
    assert sum(name.startswith("web-") for name in set(world.evictions())) == 3
    assert min(serving) >= 2
    for write in ("ec2:CreateFleet", "create pods/eviction", "ec2:TerminateInstances"):
        assert {moment for kind, moment in world.tripwire.tripped if kind == write} == {BEFORE, AFTER}, write
