"""The less usual ways to launch: placement groups, tenancy, capacity blocks, Windows, IPv6 and devices."""

from datetime import timedelta

from harness import devices, objects, sizing, user_data
from harness.account import WINDOWS_GIB, WINDOWS_IMAGE
from harness.aws_wire import members, utc_now
from harness.compute import Instance
from harness.driver import Driver
from harness.kubelet import node_name
from harness.placement import SPREAD_LIMIT, PlacementGroup
from harness.project import APPS, CAPACITY_TYPE, CLUSTER, NODE_POOL, ZONE, ZONES, instance_types
from harness.reservations import BLOCK, Reservation
from harness.views import app_of, condition, is_serving, node_of
from harness.world import World

GROUP, PARTITION = "karpenter.k8s.aws/placement-group-id", "karpenter.k8s.aws/placement-group-partition"
TENANCY = "karpenter.k8s.aws/instance-tenancy"
POD_ENI, ADDRESS = "vpc.amazonaws.com/pod-eni", "vpc.amazonaws.com/PrivateIPv4Address"
FLEET = "ec2:CreateFleet"


def own_pool(name: str, *requirements: dict, **class_spec: object) -> list[dict]:
    """A pool of m6a.large, and a class, both of this name."""
    node_class, pool = objects.node_class(**class_spec), objects.node_pool(name, ["m6a.large"])
    node_class["metadata"]["name"] = name
    pool["spec"]["template"]["spec"]["nodeClassRef"] = objects.CLASS_REFERENCE | {"name": name}
    pool["spec"]["template"]["spec"]["requirements"] += requirements
    return [node_class, pool]


def app(name: str, replicas: int = 1, cpu: str = "1500m", **spec: object) -> dict:
    """For the pool of the same name. By default each pod fills a node."""
    return objects.deployment(name, replicas, cpu, "1Gi", **{"nodeSelector": {NODE_POOL: name}} | spec)


def asking(deployment: dict, resource: str) -> dict:
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {resource: "1"}
    return deployment


def instances(world: World, pool: str) -> list[Instance]:
    return [instance for instance in world.compute.launched if instance.tags[NODE_POOL] == pool]


def labels(world: World, instance: Instance) -> dict[str, str]:
    return world.kube.get("Node", node_name(instance))["metadata"]["labels"]


def homes(world: World) -> dict[str, Instance]:
    """Where each app of one pod runs."""
    by_node = {node_name(instance): instance for instance in world.compute.running}
    return {app_of(pod): by_node[node_of(pod)] for pod in world.kube.items("Pod", APPS)}


def await_uninitialized(world: World, driver: Driver, count: int) -> None:
    """Asserts that so many nodes join, and then stay as they are."""

    def claims(kind: str) -> int:
        return sum(condition(claim, kind) for claim in world.kube.items("NodeClaim"))

    driver.until("the nodes have joined", lambda: claims("Registered") >= count)
    driver.carry_on()
    assert (claims("Registered"), claims("Initialized")) == (count, 0)


def test_nodes_lie_in_their_placement_groups_as_each_strategy_allows(world: World):
    cluster, spread, partition = world.compute.placement_groups = [
        PlacementGroup("pg-0a", "close", "cluster"),
        PlacementGroup("pg-0b", "apart", "spread"),
        PlacementGroup("pg-0c", "racks", "partition", 3),
    ]
    world.create(
        *own_pool("close", placementGroupSelector={"name": cluster.name}),
        *own_pool("apart", objects.requirement(ZONE, ZONES[0]), placementGroupSelector={"name": spread.name}),
        *own_pool("racks", placementGroupSelector={"id": partition.id}),
        *own_pool("no-name", placementGroupSelector={"name": "absent"}),
        *own_pool("no-id", placementGroupSelector={"id": "pg-0d"}),
        # Its pods would rather lie in several zones.
        app(
            "close",
            3,
            topologySpreadConstraints=[objects.spread("close", ZONE) | {"whenUnsatisfiable": "ScheduleAnyway"}],
        ),
        app("apart", SPREAD_LIMIT + 1),
        app("racks", 3, "100m", topologySpreadConstraints=[objects.spread("racks", PARTITION) | {"minDomains": 3}]),
        app("no-name"),
        app("no-id"),
    )

    def running() -> int:
        return sum(map(is_serving, world.kube.items("Pod", APPS)))

    with world.drive("loop") as driver:
        driver.until("all run that can", lambda: running() >= 3 + SPREAD_LIMIT + 3)
        assert all(instance.seat for instance in world.compute.launched)
        # A later node must follow the group to its zone.
        world.scale("close", 4)
        driver.until("the new pod runs", lambda: running() >= 4 + SPREAD_LIMIT + 3)

    for group, count in ((cluster, 4), (spread, SPREAD_LIMIT), (partition, 3)):
        seated = [(each.seat.group, labels(world, each).get(GROUP)) for each in instances(world, group.name)]
        assert seated == [(group, group.id)] * count
    assert len({instance.offering.zone for instance in instances(world, "close")}) == 1
    numbered = {(each.seat.partition, labels(world, each).get(PARTITION)) for each in instances(world, "racks")}
    assert numbered == {(1, "1"), (2, "2"), (3, "3")}
    # EC2 had to refuse nothing.
    assert len(world.aws.named(FLEET)) == len(world.compute.launched) == running()
    [left] = [pod["metadata"]["name"] for pod in world.kube.items("Pod", APPS, "app=apart") if not node_of(pod)]
    own = [event for event in world.kube.items("Event", APPS) if "dovetail" in str(event.get("source"))]
    assert any(event["involvedObject"]["name"] == left and event["type"] == "Warning" for event in own), own
    assert condition(world.kube.get("EC2NodeClass", "close"), "Ready")
    for name in ("no-name", "no-id"):
        assert condition(world.kube.get("EC2NodeClass", name), "Ready", "False")


def test_a_pool_or_a_pod_that_asks_for_dedicated_tenancy_gets_it_on_demand(world: World):
    def pool(name: str, *tenancies: str) -> dict:
        built = objects.node_pool(name, ["m6a.large"], ["spot", "on-demand"])
        built["spec"]["template"]["spec"]["requirements"] += [objects.requirement(TENANCY, *tenancies)] * bool(
            tenancies
        )
        return built

    world.provision(
        objects.node_class(),
        *(pool("dedicated", "dedicated"), pool("open")),
        *(app("dedicated"), app("open"), app("asks", nodeSelector={NODE_POOL: "open", TENANCY: "dedicated"})),
    )

    found = {
        name: (each.template.tenancy, labels(world, each).get(TENANCY), each.offering.capacity_type)
        for name, each in homes(world).items()
    }
    assert found["dedicated"] == found["asks"] == ("dedicated", "dedicated", "on-demand")
    assert found["open"] == ("default", "default", "spot")


def test_a_capacity_block_is_used_until_forty_minutes_before_its_end(world: World):
    block = Reservation("cr-1", "p5.48xlarge", ZONES[0], count=2, kind=BLOCK, end=utc_now() + timedelta(minutes=64))
    world.compute.reservations = [block]
    world.provision(
        objects.node_class(capacityReservationSelectorTerms=[{"id": block.id}]),
        objects.node_pool("train", ["p5.48xlarge", "g5.xlarge"], ["reserved", "on-demand"]),
        asking(app("train"), sizing.GPU),
    )

    [first] = world.compute.launched
    assert (first.template.reservation, first.offering.capacity_type) == (block.id, BLOCK)
    expected = {CAPACITY_TYPE: "reserved", "karpenter.k8s.aws/capacity-reservation-type": BLOCK}
    assert labels(world, first).items() >= expected.items()
    block.end -= timedelta(minutes=20)
    world.pass_minutes(20)
    world.dovetail.once()
    assert world.settled()
    assert not first.terminated

    block.end -= timedelta(minutes=5)
    world.pass_minutes(5)
    with world.drive("loop") as driver:
        driver.until("its node is replaced", lambda: first.terminated and world.settled())

    [second] = world.compute.launched[1:]
    assert (second.template.reservation, second.offering.capacity_type) == (None, "on-demand")
    assert any("Interrupted" in message for message in world.said("Removing")) or world.events("Interrupted")


def test_nodes_for_pod_enis_and_for_windows_are_initialized_once_they_have_their_addresses(world: World):
    windows = app("windows", nodeSelector={"kubernetes.io/os": "windows"}, os={"name": "windows"})
    world.create(
        *own_pool("windows", amiSelectorTerms=[{"alias": "windows2022@latest"}]),
        *own_pool("guarded"),
        asking(windows, ADDRESS),
        asking(app("guarded"), POD_ENI),
    )

    with world.drive("loop") as driver:
        await_uninitialized(world, driver, 2)
        # As the VPC resource controller does.
        addresses = {
            "guarded": {POD_ENI: "9"},
            "windows": {ADDRESS: str(instance_types()["m6a.large"]["ipv4PerEni"] - 1)},
        }
        for instance in world.compute.launched:
            status = dict.fromkeys(("capacity", "allocatable"), addresses[instance.tags[NODE_POOL]])
            world.kube.patch("Node", f"{node_name(instance)}/status", {"status": status})
        driver.until("the pods run", world.settled)

    assert len(world.compute.launched) == 2
    template = homes(world)["windows"].template
    assert template.image == WINDOWS_IMAGE
    disks = [(disk["DeviceName"], disk["Ebs.VolumeSize"]) for disk in members(template.data, "BlockDeviceMapping")]
    assert disks == [("/dev/sda1", str(WINDOWS_GIB))]
    assert user_data.parse_windows(template.user_data).cluster == {
        "name": CLUSTER,
        "apiServerEndpoint": world.api.url,
        "certificateAuthority": world.plane.certificates.authority_base64,
    }


def test_an_ipv6_cluster_gets_nitro_nodes_with_an_ipv6_address(world: World):
    """The m4.large is cheaper, and runs on Xen."""
    services = "fd00:10:96::/108"
    world.aws.use_ipv6(services)
    world.kubelet.join_delay = None
    world.create(objects.node_class(), objects.node_pool("web", ["m4.large", "r6a.large"]), app("web"))

    world.dovetail.once()

    [instance], [fleet] = world.compute.launched, world.aws.named(FLEET)
    assert instance.offering.instance_type == "r6a.large"
    assert "m4.large" not in fleet.params.values()
    [interface] = instance.template.interfaces
    assert (interface["Ipv6AddressCount"], interface["PrimaryIpv6"]) == ("1", "true")
    assert user_data.parse(instance.template.user_data).cluster["cidr"] == services


def test_claimed_devices_get_nodes_that_are_initialized_once_their_drivers_list_them(world: World):
    world.kubelet.withheld = {sizing.GPU, "vpc.amazonaws.com/efa"}
    claims = [
        devices.claim_template("any", devices.GPUS),
        devices.claim_template(
            "a10g", devices.GPUS, 'device.attributes["gpu.nvidia.com"].productName == "NVIDIA A10G"'
        ),
        devices.claim_template("efa", devices.EFAS),
    ]
    apps = [
        app(name, nodeSelector={}, resourceClaims=[{"name": "device", "resourceClaimTemplateName": name}])
        for name in ("any", "a10g", "efa")
    ]
    pool = objects.node_pool(types=["m6a.large", "g4dn.xlarge", "g5.xlarge", "c5n.9xlarge"])
    world.create(objects.node_class(), pool, *devices.classes(), *claims, *apps)

    with world.drive("loop") as driver:
        await_uninitialized(world, driver, 3)
        world.kube.create_all([each for instance in world.compute.launched for each in devices.slices(instance)])
        driver.until("the pods run", world.settled)

    found = homes(world)
    types = {name: instance.offering.instance_type for name, instance in found.items()}
    assert types == {"any": "g4dn.xlarge", "a10g": "g5.xlarge", "efa": "c5n.9xlarge"}
    assert [interface.get("InterfaceType") for interface in found["efa"].template.interfaces] == ["efa"]
    assert len(world.compute.launched) == 3
