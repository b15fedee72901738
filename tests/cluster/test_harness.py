"""The harness does what the other tests rely on. A fault that it failed to inject would let them pass for nothing."""

import gzip
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from fractions import Fraction

import pytest
from botocore.exceptions import ClientError, ConnectionClosedError

from harness import karpenter, objects, policy, sizing
from harness.account import CUSTOM_IMAGE, IMAGE_GIB, IMAGES, SPOT_ROLE
from harness.aws_proxy import Fault
from harness.aws_wire import utc_now
from harness.compute import UNUSABLE_KEY, Instance, Template
from harness.kube import UNREACHABLE, ApiError, Kube
from harness.kubelet import node_name
from harness.process import Process
from harness.project import (
    APPS,
    CLUSTER,
    INSTANCE_TYPE,
    NODE_POOL,
    NODE_ROLE,
    REGION,
    ZONE,
    ZONES,
    Offering,
    instance_types,
)
from harness.reservations import Reservation
from harness.settings import NODE_ROLE_ARN
from harness.sizing import GI, MI
from harness.tripwire import AFTER, BEFORE
from harness.user_data import NodeConfig
from harness.views import is_serving, names
from harness.waiting import wait_until
from harness.world import World

FIRST = Offering("m6a.xlarge", ZONES[0], "spot")
SECOND = Offering("m6i.xlarge", ZONES[1], "spot")


def recorded(world: World, service: str):
    return world.account.client(service, world.aws.server.port, "recorded")


def as_dovetail(world: World) -> Kube:
    return Kube(world.api.server.port, world.plane.certificates.authority, world.plane.dovetail_token)


def described(ec2, **filters: str) -> list[dict]:
    terms = [{"Name": name.replace("_", "-"), "Values": [value]} for name, value in filters.items()]
    return [found["Instances"][0] for found in ec2.describe_instances(Filters=terms)["Reservations"]]


def template(world: World, name: str, **data: object) -> dict:
    """Creates a launch template, and returns what names it in a launch."""
    world.ec2.create_launch_template(
        LaunchTemplateName=name,
        LaunchTemplateData={"ImageId": IMAGES["x86_64/standard"], **data},
        TagSpecifications=[karpenter.tag_list("launch-template", karpenter.TAGS)],
    )
    return {"LaunchTemplateName": name, "Version": "$Latest"}


def fleet_errors(world: World, *offerings: Offering, source: dict | None = None, **more: str) -> list[str]:
    request = karpenter.fleet_request(world, list(offerings)) | more
    if source:
        request["LaunchTemplateConfigs"][0]["LaunchTemplateSpecification"] = source
    return [error["ErrorCode"] for error in world.ec2.create_fleet(**request)["Errors"]]


def test_an_instance_joins_without_a_claim_runs_pods_and_leaves_when_terminated(world: World):
    world.create(objects.deployment("web", 3, "1", "1Gi"))
    instance = karpenter.launch(world, zone=ZONES[1])

    wait_until("the pods run", lambda: all(map(is_serving, world.kube.items("Pod", APPS))))
    labels = world.kube.get("Node", node_name(instance))["metadata"]["labels"]
    assert (labels[INSTANCE_TYPE], labels[ZONE]) == (karpenter.TYPE, ZONES[1])
    assert labels["karpenter.sh/nodepool"] == "default"

    before = names(world.kube.items("Pod", APPS))
    world.ec2.terminate_instances(InstanceIds=[instance.id])
    wait_until("the pods are gone", lambda: not before & names(world.kube.items("Pod", APPS)))
    assert world.kube.items("Node") == []


def test_fleets_honour_tokens_capacity_faults_and_lag(world: World):
    ec2 = recorded(world, "ec2")
    request = karpenter.fleet_request(world, [FIRST, SECOND]) | {"ClientToken": "one"}
    world.compute.sold_out = lambda offering: offering == FIRST
    world.compute.lag = 3600
    for fault in (Fault.THROTTLED, Fault.SERVER_ERROR, Fault.REQUEST_EXPIRED, Fault.LOST_REPLY):
        world.aws.inject("ec2:CreateFleet", fault, 1)
    for code in ("RequestLimitExceeded", "InternalError", "RequestExpired"):
        with pytest.raises(ClientError, match=code):
            ec2.create_fleet(**request)
    assert world.compute.launched == []
    with pytest.raises(ConnectionClosedError):
        ec2.create_fleet(**request)

    reply = ec2.create_fleet(**request)
    [instance] = world.compute.launched
    assert instance.offering == SECOND
    assert reply["Instances"][0]["InstanceIds"] == [instance.id]
    assert reply["Errors"][0]["LaunchTemplateAndOverrides"]["Overrides"]["InstanceType"] == FIRST.instance_type
    with pytest.raises(ClientError, match="IdempotentParameterMismatch"):
        ec2.create_fleet(**request | {"Context": "other"})
    assert ec2.create_fleet(**karpenter.fleet_request(world, [FIRST]))["Instances"] == []

    assert described(ec2) == []
    with pytest.raises(ClientError, match=r"InvalidInstanceID\.NotFound"):
        ec2.describe_instances(InstanceIds=[instance.id])
    world.compute.lag = 0
    assert described(ec2, client_token="other") == []
    [found] = described(ec2, client_token="one", tag_key=f"kubernetes.io/cluster/{CLUSTER}")
    assert (found["ClientToken"], found["InstanceLifecycle"]) == ("one", "spot")
    assert found["Placement"]["AvailabilityZone"] == SECOND.zone
    assert [group["GroupId"] for group in found["SecurityGroups"]] == [world.account.network.security_group]


def test_outages_refusals_and_hangs_last_until_they_are_ended(world: World):
    ec2 = recorded(world, "ec2")
    world.aws.unavailable.add("ec2:DescribeInstances")
    world.compute.refused_pools.add("other")
    for _ in range(2):
        with pytest.raises(ClientError, match="Unavailable"):
            described(ec2)
        with pytest.raises(ClientError, match="UnauthorizedOperation"):
            karpenter.launch(world, karpenter.TAGS | {NODE_POOL: "other"})
    world.aws.unavailable.clear()

    world.aws.inject("ec2:CreateFleet", Fault.HANG, 1)
    with ThreadPoolExecutor(1) as beside:
        hanging = beside.submit(ec2.create_fleet, **karpenter.fleet_request(world, [FIRST]))
        try:
            wait_until("the call has arrived", lambda: world.aws.named("ec2:CreateFleet"))
            instance = karpenter.launch(world)
            assert not hanging.done()
        finally:
            world.aws.release()
        assert isinstance(hanging.exception(), ConnectionClosedError)
    assert [found["InstanceId"] for found in described(ec2)] == [instance.id]


def test_dead_and_untagged_instances_are_found_by_their_ids(world: World):
    untagged = karpenter.launch(world, {"team": "data"})
    world.compute.dies_of = UNUSABLE_KEY
    dead = karpenter.launch(world)

    [found] = described(world.ec2, instance_id=dead.id)
    assert found["State"]["Name"] == "terminated"
    assert (found["StateReason"]["Code"], found["StateReason"]["Message"]) == UNUSABLE_KEY
    assert [found["State"]["Name"] for found in described(world.ec2, instance_id=untagged.id)] == ["running"]
    assert described(world.ec2, instance_id="i-00000000000000000") == []
    assert world.compute.running == [untagged]


def test_a_fleet_reports_each_refusal_inside_its_reply(world: World):
    world.kubelet.join_delay = None
    compute = world.compute
    compute.throttled_fleets, compute.shuffles_spot = 1, False
    for _ in range(2):
        assert fleet_errors(world, FIRST, ClientToken="one") == ["RequestLimitExceeded"]

    compute.unsupported_types, compute.forbidden_types = {"c6a.large"}, {"r6a.large"}
    compute.full_subnets = {world.account.network.subnets[FIRST.zone]}
    invalid, forbidden = (SECOND._replace(instance_type=name) for name in ("c6a.large", "r6a.large"))
    assert fleet_errors(world, invalid, forbidden, FIRST, SECOND) == [
        "InvalidFleetConfiguration",
        "UnauthorizedOperation",
        "InsufficientFreeAddressesInSubnet",
    ]

    compute.quotas = {("standard", "spot"): 6, ("standard", "on-demand"): 0}
    assert fleet_errors(world, SECOND, SECOND._replace(instance_type="t3.large")) == ["MaxSpotInstanceCountExceeded"]
    standard, gpu = (Offering(name, SECOND.zone, "on-demand") for name in ("i3.large", "g5.xlarge"))
    assert fleet_errors(world, standard, gpu) == ["VcpuLimitExceeded"]
    assert [i.offering.instance_type for i in compute.launched] == ["m6i.xlarge", "t3.large", "g5.xlarge"]

    world.aws.settings.metadata_defaults = {"instanceMetadataTags": "enabled"}
    assert fleet_errors(world, gpu) == ["InvalidParameterValue"]
    hidden = template(world, "hidden", MetadataOptions={"InstanceMetadataTags": "disabled"})
    assert fleet_errors(world, gpu, source=hidden) == []
    world.aws.settings.metadata_defaults = {"httpTokensEnforced": "enabled"}
    assert fleet_errors(world, gpu) == ["UnsupportedOperation"]
    world.aws.settings.metadata_defaults = {}

    compute.reservations = [reservation := Reservation("cr-1", gpu.instance_type, gpu.zone, platform="Windows")]
    target = {"CapacityReservationTarget": {"CapacityReservationId": reservation.id}}
    reserved = template(world, "reserved", CapacityReservationSpecification=target)
    assert fleet_errors(world, gpu, source=reserved) == ["InvalidParameterValue"]
    reservation.platform = "Linux/UNIX"
    assert [fleet_errors(world, gpu, source=reserved) for _ in range(2)] == [[], ["ReservationCapacityExceeded"]]
    [found] = world.ec2.describe_capacity_reservations()["CapacityReservations"]
    assert (found["InstancePlatform"], found["Tenancy"], found["AvailableInstanceCount"]) == (
        "Linux/UNIX",
        "default",
        0,
    )


def test_dry_runs_launch_nothing_and_are_judged_like_launches(world: World):
    ec2, subnet = recorded(world, "ec2"), world.account.network.subnets[ZONES[0]]
    fleet = karpenter.fleet_request(world, [FIRST]) | {"DryRun": True}
    instance = {
        "DryRun": True,
        "MinCount": 1,
        "MaxCount": 1,
        "InstanceType": FIRST.instance_type,
        "LaunchTemplate": template(world, "plain"),
        "NetworkInterfaces": [{"DeviceIndex": 0, "SubnetId": subnet}],
        "TagSpecifications": [karpenter.tag_list(kind, karpenter.TAGS) for kind in ("instance", "volume")],
    }
    world.aws.inject("ec2:CreateFleet", Fault.SERVER_ERROR, 1)
    world.compute.sold_out = lambda offering: True
    for call, request in ((ec2.create_fleet, fleet), (ec2.run_instances, instance)):
        with pytest.raises(ClientError, match="DryRunOperation"):
            call(**request)

    assert [(call.name, call.status) for call in world.aws.calls] == [
        ("ec2:CreateFleet (dry run)", 412),
        ("ec2:RunInstances (dry run)", 412),
    ]
    assert (world.aws.writes(), described(world.ec2)) == ([], [])
    denied = {(need.action, need.resource.split(":")[-1]) for need in policy.denied(world.aws.calls, world.compute)}
    assert denied == {(action, "network-interface/new") for action in ("ec2:RunInstances", "ec2:CreateTags")}

    lacking = template(world, "lacking", IamInstanceProfile={"Name": "absent"})
    with pytest.raises(ClientError, match=r"InvalidParameterValue.*Invalid IAM Instance Profile name"):
        ec2.run_instances(**instance | {"LaunchTemplate": lacking})
    with pytest.raises(ClientError, match="InvalidParameterCombination"):
        ec2.run_instances(**instance, SubnetId=subnet)
    world.aws.denied.add("ec2:CreateFleet (dry run)")
    with pytest.raises(ClientError, match="UnauthorizedOperation"):
        ec2.create_fleet(**fleet)
    world.aws.calls.clear()


def test_templates_profiles_and_statuses_are_listed_in_pages_with_their_ages(world: World):
    world.kubelet.join_delay = None
    ec2, iam, path = recorded(world, "ec2"), recorded(world, "iam"), f"/karpenter/{REGION}/{CLUSTER}/"
    world.compute.page_size = world.aws.profiles.page_size = 1
    unrecorded = world.account.client("iam", world.aws.server.port)
    for name, own_path, tags in (("a", path, {}), ("b", path, karpenter.TAGS), ("other", "/", {})):
        listed = karpenter.tag_list("", {f"kubernetes.io/cluster/{CLUSTER}": "owned"} | tags)["Tags"]
        unrecorded.create_instance_profile(InstanceProfileName=name, Path=own_path, Tags=listed)
    unrecorded.add_role_to_instance_profile(InstanceProfileName="a", RoleName=NODE_ROLE)
    for name in ("dovetail/a", "dovetail/b"):
        source = template(world, name, IamInstanceProfile={"Name": "a"})
        fleet_errors(world, FIRST, source=source)
    world.aws.backdate(timedelta(days=2))
    since = utc_now().replace(microsecond=0)
    world.compute.launched[1].impaired = {"attachedEbsStatus": since}

    def every(client, call: str, key: str, **request: object) -> list[dict]:
        return client.get_paginator(call).paginate(**request).build_full_result()[key]

    def templates() -> list[tuple[str, int]]:
        terms = [{"Name": "launch-template-name", "Values": ["dovetail/*"]}, {"Name": "tag-key", "Values": [NODE_POOL]}]
        found = every(ec2, "describe_launch_templates", "LaunchTemplates", Filters=terms)
        return [(each["LaunchTemplateName"], (utc_now() - each["CreateTime"]).days) for each in found]

    def profiles() -> list[tuple[str, int, int]]:
        found = every(iam, "list_instance_profiles", "InstanceProfiles", PathPrefix=path)
        return [(p["InstanceProfileName"], (utc_now() - p["CreateDate"]).days, len(p["Roles"])) for p in found]

    assert (templates(), profiles()) == ([("dovetail/a", 2), ("dovetail/b", 2)], [("a", 2, 1), ("b", 2, 0)])
    assert described(ec2)[0]["IamInstanceProfile"]["Arn"].endswith(f"instance-profile{path}a")
    sound, impaired = (s["AttachedEbsStatus"] for s in every(ec2, "describe_instance_status", "InstanceStatuses"))
    assert (sound["Status"], impaired["Status"], impaired["Details"][0]["ImpairedSince"]) == ("ok", "impaired", since)

    ec2.delete_launch_template(LaunchTemplateName="dovetail/b")
    with pytest.raises(ClientError, match="NotFoundException"):
        fleet_errors(world, FIRST, source=source)
    with pytest.raises(ClientError, match="DeleteConflict"):
        iam.delete_instance_profile(InstanceProfileName="a")
    iam.remove_role_from_instance_profile(InstanceProfileName="a", RoleName=NODE_ROLE)
    for name in ("a", "b", "other"):
        iam.delete_instance_profile(InstanceProfileName=name)
    assert (templates(), profiles()) == ([("dovetail/a", 2)], [])
    # The policy guards Karpenter's profiles, which carry their class's name.
    assert [need.resource.split("/")[-1] for need in policy.denied(world.aws.calls, world.compute)] == ["b", "other"]
    world.aws.calls.clear()


def test_the_account_is_sound_until_it_is_spoilt(world: World):
    ec2, eks, iam, kms = (recorded(world, service) for service in ("ec2", "eks", "iam", "kms"))
    settings, entry = world.aws.settings, {"clusterName": CLUSTER, "principalArn": NODE_ROLE_ARN}

    def default_key_state() -> str:
        return kms.describe_key(KeyId=ec2.get_ebs_default_kms_key_id()["KmsKeyId"])["KeyMetadata"]["KeyState"]

    assert ec2.get_instance_metadata_defaults()["AccountLevel"] == {"ManagedBy": "account"}
    assert default_key_state() == "Enabled"
    assert eks.describe_access_entry(**entry)["accessEntry"]["type"] == "EC2_LINUX"
    assert iam.get_role(RoleName=NODE_ROLE)["Role"]["Arn"] == NODE_ROLE_ARN
    iam.get_role(RoleName=SPOT_ROLE)
    images = ec2.describe_images(ImageIds=[IMAGES["x86_64/standard"], CUSTOM_IMAGE])["Images"]
    assert {(i["BootMode"], i["RootDeviceName"], i["BlockDeviceMappings"][0]["Ebs"]["VolumeSize"]) for i in images} == {
        ("uefi-preferred", "/dev/xvda", IMAGE_GIB),
        ("uefi", "/dev/sda1", IMAGE_GIB),
    }

    settings.default_key = settings.add_key("Disabled")
    assert default_key_state() == "Disabled"
    world.account.iam.delete_role(RoleName=SPOT_ROLE)
    with pytest.raises(ClientError, match="NoSuchEntity"):
        iam.get_role(RoleName=SPOT_ROLE)
    for entries, code in ((set(), "ResourceNotFoundException"), (None, "InvalidRequestException")):
        settings.access_entries = entries
        with pytest.raises(ClientError, match=code):
            eks.describe_access_entry(**entry)
    world.aws.unreachable.add("eks")
    with pytest.raises(ConnectionClosedError):
        eks.describe_cluster(name=CLUSTER)


def test_the_policy_is_within_the_size_that_iam_allows_a_managed_one():
    name = "x" * 36
    text = policy.filled_in(
        AWS_REGION="ap-southeast-2", CLUSTER_NAME=name, NODE_ROLE=f"KarpenterNodeRole-{name}", INTERRUPTION_QUEUE=name
    )

    assert len("".join(text.split())) <= 6144


def allocatable(instance_type: str, kubelet: dict, disk_gib: int = 20, local_storage: str = "") -> dict[str, Fraction]:
    template = Template("", "", "", "", [], disk_gib, {})
    instance = Instance("", Offering(instance_type, ZONES[0], "spot"), template, {}, "")
    found = sizing.resources(instance, NodeConfig(kubelet=kubelet, local_storage=local_storage))
    return {name: sizing.amount(quantity) for name, quantity in found["allocatable"].items()}


@pytest.mark.parametrize(
    ("instance_type", "millicores", "mebibytes", "pods"),
    [("m6a.2xlarge", 7910, 29317, 58), ("c5d.large", 1930, 3114, 29), ("m6g.xlarge", 3920, 14103, 58)],
)
def test_a_node_has_what_karpenter_publishes_or_a_little_more(
    instance_type: str, millicores: int, mebibytes: int, pods: int
):
    found = allocatable(instance_type, {})

    assert (found["cpu"] * 1000, found["pods"], found["ephemeral-storage"]) == (millicores, pods, 17 * GI)
    assert mebibytes <= found["memory"] / MI <= 1.002 * mebibytes


def test_a_nodes_size_follows_its_user_data_and_its_disk():
    usual = allocatable("c5d.large", {})
    kubelet = {
        "maxPods": 110,
        "kubeReserved": {"cpu": "200m"},
        "systemReserved": {"memory": "1Gi"},
        "evictionHard": {"memory.available": "500Mi", "nodefs.available": "20%"},
    }

    found = allocatable("c5d.large", kubelet, disk_gib=100)

    assert (found["cpu"] * 1000, found["pods"], found["ephemeral-storage"]) == (1800, 110, 79 * GI)
    assert usual["memory"] - found["memory"] == GI + 400 * MI
    assert allocatable("c5d.large", {"podsPerCore": 4})["pods"] == 8
    assert allocatable("c5d.large", {}, local_storage="RAID0")["ephemeral-storage"] == 45 * 10**9 - GI


def test_a_node_can_lack_memory_and_gpus_and_gain_labels(world: World):
    def join() -> dict:
        instance = karpenter.launch(world, instance_type="g5.xlarge")
        world.kubelet.join(instance)
        return world.kube.get("Node", node_name(instance))["status"]["allocatable"]

    usual = join()
    world.kubelet.missing_memory = {"g5.xlarge": 1000}
    world.kubelet.offers_gpus = False
    world.kubelet.late_labels = {"agent": "ready"}
    lacking = join()

    assert (usual[sizing.GPU], lacking.get(sizing.GPU)) == ("1", None)
    assert sizing.amount(usual["memory"]) - sizing.amount(lacking["memory"]) == 1000 * MI
    assert world.kube.items("Node", labels="agent") == []
    world.kube.create(objects.pod("web", "web", "1", "1Gi"))
    assert len(wait_until("its node is labelled", lambda: world.kube.items("Node", labels="agent"))) == 1


def test_prices_are_paged_and_images_resolve(world: World):
    pages = list(recorded(world, "pricing").get_paginator("get_products").paginate(ServiceCode="AmazonEC2"))
    assert len(pages) > 1
    listed = [json.loads(each)["product"]["attributes"] for page in pages for each in page["PriceList"]]
    assert len({(each["instanceType"], each["tenancy"]) for each in listed}) == len(listed)
    assert {each["instanceType"] for each in listed} == set(instance_types())

    name = "/aws/service/eks/optimized-ami/1.34/amazon-linux-2023/arm64/standard/recommended/image_id"
    image = recorded(world, "ssm").get_parameter(Name=name)["Parameter"]["Value"]
    assert recorded(world, "ec2").describe_images(ImageIds=[image])["Images"][0]["Architecture"] == "arm64"
    assert recorded(world, "eks").describe_cluster(name=CLUSTER)["cluster"]["endpoint"] == world.api.url


def test_the_policy_check_denies_what_the_policy_does_not_grant(world: World):
    ec2 = recorded(world, "ec2")
    ours, theirs = karpenter.launch(world), karpenter.launch(world, {"team": "data"})
    ec2.terminate_instances(InstanceIds=[ours.id, theirs.id])
    ec2.describe_vpcs()

    denied = [(need.action, need.resource.split("/")[-1]) for need in policy.denied(world.aws.calls, world.compute)]
    assert denied == [("ec2:TerminateInstances", theirs.id), ("ec2:DescribeVpcs", "*")]
    world.aws.calls.clear()


def test_the_api_proxy_passes_watches_and_gzip_under_rbac(world: World):
    kube = as_dovetail(world)
    with pytest.raises(ApiError, match="403"):
        kube.request("GET", "/api/v1/secrets")
    world.expects_forbidden = True

    version = kube.request("GET", "/api/v1/pods")["metadata"]["resourceVersion"]
    # The API server compresses only large replies.
    large = objects.pod("large", "large", "1", "1Gi")
    large["metadata"]["annotations"] = {"padding": "x" * 200_000}
    world.kube.create(large)
    assert next(kube.watch(kube.connect(), "Pod", version))["object"]["metadata"]["name"] == "large"

    connection = kube.connect()
    headers = {"Authorization": f"Bearer {world.plane.dovetail_token}", "Accept-Encoding": "gzip"}
    connection.request("GET", "/api/v1/pods", headers=headers)
    assert names(json.loads(gzip.decompress(connection.getresponse().read()))["items"]) == {"large"}


def test_the_tripwire_kills_before_and_then_after_a_write(world: World):
    world.tripwire.arm(lambda kind, moment: kind == "create leases")
    for exists in (False, True):
        victim = Process([sys.executable, "-c", "import time; time.sleep(90)"], world.folder / "victim")
        world.tripwire.aim(victim)
        with pytest.raises(UNREACHABLE):
            as_dovetail(world).create(objects.lease("dovetail", "kube-system", "someone", 5))
        assert victim.status == -9
        assert ("dovetail" in names(world.kube.items("Lease", "kube-system"))) == exists
    assert world.tripwire.tripped == [("create leases", BEFORE), ("create leases", AFTER)]
