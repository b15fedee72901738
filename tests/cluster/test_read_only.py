"""The commands that only look: plan, --dry-run, snapshot, catalog and doctor."""

import json
from collections import Counter

import pytest

from harness import objects, scenarios
from harness.aws_proxy import Fault
from harness.listings import DEDICATED_FACTOR
from harness.project import APPS, CLUSTER, REGION, ZONES, instance_types
from harness.scenarios import SMALL_FLEET
from harness.views import names
from harness.world import World


def assert_nothing_written(world: World) -> None:
    assert world.api.calls or world.aws.calls
    assert [call.kind for call in world.api.writes()] == []
    assert [call.name for call in world.aws.writes()] == []


def essence(plan: dict) -> tuple:
    nodes = Counter((c["instanceType"], c["capacityType"], len(c["pods"])) for c in plan["nodeClaims"])
    return nodes, round(plan["hourlyCost"], 6), plan["existingNodes"], plan["unschedulable"]


def test_plan_and_dry_run_write_nothing(world: World):
    world.create(*scenarios.small())

    plan = world.dovetail.plan()
    dry_run = json.loads(world.dovetail.once("--dry-run", "-o", "json").stdout)

    assert len(plan["nodeClaims"]) == SMALL_FLEET
    assert essence(dry_run) == essence(plan)
    assert_nothing_written(world)


def test_a_dry_run_prints_the_actions_that_it_would_take(world: World):
    world.create(*scenarios.small())

    table = world.dovetail.once("--dry-run").stdout
    actions = json.loads(world.dovetail.once("--dry-run", "-o", "json").stdout).get("actions", [])

    assert "Actions:" in table.splitlines()
    assert all(isinstance(action[field], str) for action in actions for field in ("action", "object", "detail"))
    kinds = Counter(action["action"] for action in actions)
    assert kinds["CreateClaim"] == kinds["Launch"] == SMALL_FLEET
    assert len({action["object"] for action in actions if action["action"] == "CreateClaim"}) == SMALL_FLEET
    assert_nothing_written(world)


def test_a_snapshot_replays_the_live_plan_and_holds_no_secret(world: World):
    _, *rest = scenarios.small()
    world.provision(objects.node_class(userData="#!/bin/sh\necho hush-user-data\n"), *rest)
    secretive = objects.deployment("secretive", 3, "3", "1Gi")
    secretive["spec"]["template"]["spec"]["containers"][0] |= {
        "env": [{"name": "PASSWORD", "value": "hush-env"}],
        "command": ["hush-command"],
        "args": ["hush-argument"],
        "livenessProbe": {"exec": {"command": ["hush-probe"]}},
    }
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(secretive)}
    secretive["spec"]["template"]["metadata"]["annotations"] = applied
    world.create(secretive)
    world.api.calls.clear()
    world.aws.calls.clear()

    snapshot = world.dovetail.run("snapshot").stdout
    path = world.folder / "snapshot.yaml"
    path.write_text(snapshot)
    live = world.dovetail.plan()

    assert "hush" not in snapshot
    assert all(name in snapshot for name in names(world.kube.items("Node")))
    assert len(live["nodeClaims"]) == 3
    assert essence(world.dovetail.plan("-f", str(path))) == essence(live)
    assert_nothing_written(world)


def test_catalog_reads_every_page_of_types_and_prices(world: World):
    text = world.dovetail.run("catalog").stdout

    written = json.loads(text)
    assert (written["formatVersion"], written["region"]) == (1, REGION)
    assert set(ZONES) <= set(written["zones"])
    found = {entry["name"]: entry for entry in written["instanceTypes"]}
    assert len(found) > 0.95 * len(instance_types())
    for name in ("c5d.large", "g5.12xlarge", "m6g.xlarge", "m5.metal", "r6a.2xlarge", "z1d.large"):
        expected = instance_types()[name]
        for key in ("arch", "vcpus", "memoryMiB", "enis", "ipv4PerEni", "gpu", "localNvmeGB"):
            assert found[name].get(key) == expected.get(key), f"{key} of {name}"
        assert found[name]["onDemand"] == pytest.approx(expected["onDemand"])
        assert found[name]["spot"] == pytest.approx(expected["spot"])
    assert found["m6g.xlarge"]["dedicated"] == pytest.approx(found["m6g.xlarge"]["onDemand"] * DEDICATED_FACTOR)
    assert "dedicated" not in found["t2.large"]
    assert sorted(found["m6g.xlarge"]["placementStrategies"]) == ["cluster", "partition", "spread"]
    assert sorted(found["t3.large"]["placementStrategies"]) == ["partition", "spread"]
    assert_nothing_written(world)


def test_the_live_catalog_is_cached_across_runs(world: World):
    world.kubelet.join_delay = None
    world.create(*scenarios.small())

    world.dovetail.once(catalog=None)
    assert len(world.compute.launched) == SMALL_FLEET
    assert "dovetail-catalog" in names(world.kube.items("ConfigMap", "kube-system"))
    fetched = len(world.aws.named("pricing:GetProducts"))
    assert fetched > 1

    world.dovetail.once(catalog=None)
    assert len(world.aws.named("pricing:GetProducts")) == fetched


def test_without_the_pricing_api_the_last_known_prices_are_used(world: World):
    world.create(*scenarios.small())
    world.aws.inject("pricing:GetProducts", Fault.SERVER_ERROR, 1000)

    run = world.dovetail.once(catalog=None)

    assert len(world.compute.launched) == SMALL_FLEET
    assert "price" in run.stderr.lower()


def test_doctor_passes_a_sound_installation(world: World):
    world.create(objects.node_class(), objects.node_pool())

    world.dovetail.run("doctor", "--cluster-name", CLUSTER)

    assert_nothing_written(world)


def test_doctor_names_a_selector_that_matches_nothing_and_a_rival(world: World):
    world.create(objects.node_class(subnetSelectorTerms=[{"tags": {"no": "such"}}]), objects.node_pool())
    world.kube.create(objects.lease("karpenter-leader-election", "kube-system", "karpenter-0", 600))

    run = world.dovetail.run("doctor", "--cluster-name", CLUSTER, status=1)

    assert "subnet" in (run.stdout + run.stderr).lower()
    assert "karpenter-leader-election" in run.stdout + run.stderr


def test_doctor_fails_without_permissions(world: World):
    world.create(objects.node_class(), objects.node_pool())
    world.expects_forbidden = True
    request = f"/api/v1/namespaces/{APPS}/serviceaccounts/default/token"
    token = world.kube.request("POST", request, {"spec": {}})["status"]["token"]
    powerless = world.plane.kubeconfig(world.folder / "powerless.kubeconfig", world.api.server.port, token)

    run = world.dovetail.run("doctor", "--cluster-name", CLUSTER, status=1, kubeconfig=powerless)

    assert "nodeclaims" in (run.stdout + run.stderr).lower()
