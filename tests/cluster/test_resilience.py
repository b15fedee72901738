"""Spot launches that leave EC2 a choice, and CapacityBuffers."""

from harness import objects
from harness.aws_wire import members
from harness.project import APPS, INSTANCE_TYPE, ZONE
from harness.views import provider_id
from harness.world import World


def buffer(name: str, **spec) -> dict:
    return objects.manifest("autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", name, APPS, spec=spec)


def status_of(world: World, name: str) -> tuple:
    status = world.kube.get("CapacityBuffer", name, APPS).get("status", {})
    return status.get("replicas"), {c["type"]: (c["status"], c["reason"]) for c in status.get("conditions", [])}


def test_a_claim_takes_the_type_and_zone_that_ec2_chose(world: World):
    pool = objects.node_pool(
        types=["c6a.large", "c6i.large", "m6a.large", "m6i.large", "r6a.large"], capacity_types=["spot"]
    )
    apps = [objects.deployment(f"app{index}", 1, "1500m", "1Gi") for index in range(6)]

    world.provision(objects.node_class(), pool, *apps)

    fleets = [members(call.params, "LaunchTemplateConfigs") for call in world.aws.named("ec2:CreateFleet")]
    offered = [[(c["Overrides.1.InstanceType"], c["Overrides.1.AvailabilityZone"]) for c in fleet] for fleet in fleets]
    assert all(len(set(pools)) >= 10 and len({name for name, _ in pools}) == 5 for pools in offered)
    launched = world.compute.launched
    assert len(launched) == 6
    assert any(i.offering.zone != pools[0][1] for i, pools in zip(launched, offered, strict=True))
    labels = {provider_id(claim): claim["metadata"]["labels"] for claim in world.kube.items("NodeClaim")}
    for instance in launched:
        own = labels[instance.provider_id]
        assert (own[INSTANCE_TYPE], own[ZONE]) == (instance.offering.instance_type, instance.offering.zone)


def test_a_buffer_keeps_room_that_pods_take_and_says_how_it_stands(world: World):
    web = objects.deployment("web", 1, "1500m", "1Gi")
    world.create(objects.node_class(), objects.node_pool(types=["m6a.large"], consolidate=True), web)
    world.kube.create(
        buffer("spare", scalableRef={"apiGroup": "apps", "kind": "Deployment", "name": "web"}, replicas=1)
    )
    world.kube.create(buffer("lost", podTemplateRef={"name": "shape"}, replicas=1))
    fits = (1, {"ReadyForProvisioning": ("True", "Resolved"), "Provisioning": ("True", "FitsExistingCapacity")})

    def runs(nodes: int):
        return lambda: len(world.compute.running) == nodes and world.settled() and status_of(world, "spare") == fits

    with world.drive("loop") as driver:
        driver.until("a node stands by", runs(2))
        assert status_of(world, "lost")[1]["ReadyForProvisioning"] == ("False", "PodTemplateNotFound")
        world.scale("web", 2)
        driver.until("the room is bought again", runs(3))
        world.kube.create(objects.manifest("v1", "PodTemplate", "shape", APPS, template=web["spec"]["template"]))
        driver.until("the second buffer has room", lambda: runs(4)() and status_of(world, "lost") == fits)
        world.pass_minutes(20)
        driver.carry_on()

    assert len(world.compute.launched) == len(world.compute.running) == 4
    assert [room["onExistingNodes"] for room in world.dovetail.plan()["spareRoom"]] == [1, 1]
