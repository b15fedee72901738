"""Each scope beside the real Karpenter. The file's name keeps pytest from collecting it unasked."""

from collections.abc import Iterator

import pytest

from harness import objects, probes, scenarios
from harness.driver import Driver
from harness.project import Json
from harness.tripwire import AFTER, BEFORE
from harness.views import condition, names
from harness.waiting import SLOW, wait_until
from harness.world import World

from .controller import Karpenter

TYPES = ("m6a.large", "m6a.xlarge", "m6a.2xlarge", "m6a.4xlarge")
REPLICAS, MIN_AVAILABLE = 28, 24
# Just over the default of --min-node-age.
AGING_MINUTES = 16
# Longer than dovetail takes to begin a step that it sees.
QUIET = 15


@pytest.fixture
def karpenter(world: World) -> Iterator[Karpenter]:
    with Karpenter(world) as controller:
        yield controller
        for run in controller.runs:
            print(run.describe())


def loose_fleet(world: World, karpenter: Karpenter) -> None:
    """Karpenter buys two m6a.4xlarge. Smaller nodes would do for less, but it never replaces one node by several."""
    pool = objects.node_pool(types=TYPES, consolidate=True)
    web = objects.deployment("web", REPLICAS, "900m", "1Gi")
    world.create(objects.node_class(), pool, *scenarios.daemon_sets(), web)
    karpenter.start()
    wait_until("Karpenter's fleet is running", world.settled, SLOW)
    assert [instance.offering.instance_type for instance in world.compute.running] == ["m6a.4xlarge"] * 2


def forbid(world: World, *reasons: str) -> None:
    budgets = [{"nodes": "100%"}, *({"nodes": "0", "reasons": [reason]} for reason in reasons)]
    world.kube.patch("NodePool", "default", {"spec": {"disruption": {"budgets": budgets}}})


def opt_in(world: World) -> None:
    forbid(world, "Underutilized")
    world.kube.patch("NodePool", "default", {"metadata": {"annotations": {"dovetail/consolidate": "true"}}})


def relabel_pool(world: World, edition: str) -> None:
    world.kube.patch("NodePool", "default", {"spec": {"template": {"metadata": {"labels": {"edition": edition}}}}})


def retag_class(world: World, tags: Json | None) -> None:
    world.kube.patch("EC2NodeClass", "default", {"spec": {"tags": tags}})


def claims(world: World) -> set[str]:
    return names(world.kube.items("NodeClaim"))


def drifted(world: World) -> set[str]:
    return names([claim for claim in world.kube.items("NodeClaim") if condition(claim, "Drifted")])


def all_are_of(world: World, edition: str) -> bool:
    labels = [node["metadata"]["labels"] for node in world.kube.items("Node")]
    return all(each.get("edition") == edition for each in labels) and world.settled()


def assert_karpenter_sees_drift(world: World) -> None:
    """On every claim, for a change of the class and then of the pool. A budget must forbid acting on it."""
    assert drifted(world) == set()
    retag_class(world, {"team": "other"})
    wait_until("the class's change has drifted every claim", lambda: drifted(world) == claims(world))
    retag_class(world, None)
    wait_until("undoing it has cleared the drift", lambda: not drifted(world))
    relabel_pool(world, "last")
    wait_until("the pool's change has drifted every claim", lambda: drifted(world) == claims(world))


def consolidate(world: World, driver: Driver) -> None:
    """Until the fleet is cheaper, and a further quarter of an hour brings no further step."""
    before = world.compute.hourly_cost
    world.pass_minutes(AGING_MINUTES)
    driver.until("the fleet is cheaper", lambda: world.compute.hourly_cost < before and world.settled(), 2 * SLOW)
    fleet = None
    while fleet != (fleet := claims(world)):
        world.pass_minutes(AGING_MINUTES)
        driver.carry_on(QUIET)
        driver.until("the step has ended", world.settled, SLOW)
    assert world.compute.hourly_cost < before
    print(f"from {before:.3f} to {world.compute.hourly_cost:.3f} $/h")


def test_observe_writes_nothing(world: World, karpenter: Karpenter) -> None:
    loose_fleet(world, karpenter)
    world.pass_minutes(AGING_MINUTES)

    with world.drive("loop", "--scope", "observe", "--list-price") as driver:

        def gauge(name: str) -> float:
            try:
                return sum(probes.metric(driver.process, f"dovetail_hourly_{name}_dollars"))
            except OSError:
                return 0.0

        def bill_is_right() -> bool:
            assert gauge("bill") == pytest.approx(world.compute.hourly_cost, abs=0.001)
            return True

        driver.until("the bill is the fleet's", bill_is_right)
        driver.until("a saving is in sight", lambda: 0 < gauge("saving") < world.compute.hourly_cost)
        assert "m6a.4xlarge" in probes.fetch(driver.process, "--metrics-address", "/")

        # Pending pods are what would most tempt it to act.
        world.scale("web", REPLICAS + 12)
        driver.until("Karpenter has added a node", lambda: len(world.compute.running) > 2 and world.settled())
        driver.until("the bill has followed", bill_is_right)

    assert [call.kind for call in world.api.writes()] == []
    assert world.aws.writes() == []


def test_consolidate_lowers_the_cost_of_a_rested_fleet(world: World, karpenter: Karpenter) -> None:
    loose_fleet(world, karpenter)
    karpenter.come_to_rest()
    serving, bought = world.guard("web", MIN_AVAILABLE), karpenter.claims_created()
    opt_in(world)

    with world.drive("loop", "--scope", "consolidate") as driver:
        consolidate(world, driver)
        fleet = claims(world)
        karpenter.come_to_rest()

    assert claims(world) == fleet
    assert karpenter.claims_created() == bought, "Karpenter bought nodes for pods that dovetail moved"
    assert min(serving) >= MIN_AVAILABLE
    assert world.aws.writes() == []
    forbid(world, "Underutilized", "Drifted")
    assert_karpenter_sees_drift(world)


def test_consolidate_survives_a_kill_at_every_kind_of_write(world: World, karpenter: Karpenter) -> None:
    loose_fleet(world, karpenter)
    serving, bought = world.guard("web", MIN_AVAILABLE), karpenter.claims_created()
    opt_in(world)
    world.tripwire.arm(lambda kind, moment: True)

    with world.drive("loop", "--scope", "consolidate", after_kill=world.lapse_lease) as driver:
        consolidate(world, driver)

    print(f"killed {len(world.tripwire.tripped)} times: {world.tripwire.tripped}")
    assert world.settled()
    assert karpenter.claims_created() == bought, "Karpenter bought nodes for pods that dovetail moved"
    assert min(serving) >= MIN_AVAILABLE
    assert world.aws.writes() == []
    for write in ("create nodeclaims", "patch nodes", "delete nodeclaims"):
        assert {moment for kind, moment in world.tripwire.tripped if kind.startswith(write)} == {BEFORE, AFTER}, write


def test_full_replaces_what_karpenter_had_found_drifted(world: World, karpenter: Karpenter) -> None:
    loose_fleet(world, karpenter)
    forbid(world, "Underutilized", "Drifted")
    relabel_pool(world, "second")
    wait_until("Karpenter has found the drift", lambda: drifted(world) == claims(world))
    karpenter.stop()
    forbid(world, "Underutilized")

    with world.drive("loop") as driver:
        driver.until("dovetail has replaced every node", lambda: all_are_of(world, "second"), SLOW)


def test_karpenter_drifts_the_nodes_that_full_hands_back(world: World, karpenter: Karpenter) -> None:
    loose_fleet(world, karpenter)
    karpenter.stop()
    forbid(world, "Underutilized")
    world.scale("web", REPLICAS + 12)
    with world.drive("loop") as driver:
        driver.until("dovetail has added a node", lambda: len(world.compute.running) > 2 and world.settled())
    fleet = claims(world)

    # As its user runs it: the controller's own account may not change a pool or a class.
    world.dovetail.run("release", kubeconfig=world.admin_kubeconfig)
    karpenter.start()
    karpenter.come_to_rest()

    assert claims(world) == fleet
    forbid(world, "Underutilized", "Drifted")
    assert_karpenter_sees_drift(world)
    forbid(world, "Underutilized")
    wait_until("Karpenter has replaced every node", lambda: all_are_of(world, "last"), SLOW)
