"""What `doctor` finds in the AWS account, and its trial launch."""

import re
from collections.abc import Callable

import pytest

from harness import objects
from harness.account import CUSTOM_IMAGE, IMAGE_GIB, SPOT_ROLE
from harness.compute import UNUSABLE_KEY
from harness.kubelet import node_name
from harness.project import APPS, CATALOG, CLUSTER, NODE_ROLE
from harness.settings import NODE_ROLE_ARN, key_id
from harness.views import is_serving, node_of
from harness.world import World

CHECKS = (
    "ec2:GetInstanceMetadataDefaults",
    "ec2:GetEbsDefaultKmsKeyId",
    "kms:DescribeKey",
    "iam:GetRole",
    "eks:DescribeAccessEntry",
)
STAGES = ("launch", "join", "run a pod", "remove")


class Findings:
    def __init__(self, output: str) -> None:
        """A long finding goes on in indented lines."""
        lines = re.sub(r"\n +", " ", output).splitlines()
        self.lines = [(line[:6].strip(), line[6:]) for line in lines]

    def __repr__(self) -> str:
        return "\n".join(map(" ".join, self.lines))

    def has(self, verdicts: str, *words: str) -> bool:
        """Whether one finding has any of these verdicts, such as `warn FAIL`, and all of the words."""
        return any(verdict in verdicts.split() and all(word in text for word in words) for verdict, text in self.lines)

    def stages(self) -> list[tuple[str, str]]:
        pattern = re.compile(f"({'|'.join(STAGES)})(:|$)")
        return [(found[1], verdict) for verdict, text in self.lines if (found := pattern.match(text))]


def doctor(world: World, *flags: str, status: int = 0) -> Findings:
    """As an administrator runs it."""
    args = ("doctor", "--cluster-name", CLUSTER, "--namespace", "kube-system", *flags)
    return Findings(world.dovetail.run(*args, status=status, kubeconfig=world.admin_kubeconfig).stdout)


def volume(device: str, gib: int, **ebs: str) -> dict:
    return {"deviceName": device, "ebs": {"volumeSize": f"{gib}Gi", "encrypted": True, **ebs}}


def spot_pool() -> dict:
    return objects.node_pool(capacity_types=["spot"])


def test_a_sound_account_passes_every_check(world: World):
    key = world.aws.settings.add_key("Enabled")
    volumes = [volume("/dev/xvda", IMAGE_GIB), volume("/dev/xvdb", 1, kmsKeyID=key)]
    world.create(objects.node_class(blockDeviceMappings=volumes), spot_pool())

    findings = doctor(world)

    assert [name for name in CHECKS if not world.aws.named(name)] == []
    assert not findings.has("note warn", SPOT_ROLE)
    assert world.aws.writes() == []


def test_each_fault_of_the_account_has_its_finding(world: World):
    settings = world.aws.settings
    settings.default_key, key = settings.add_key("Disabled"), settings.add_key("PendingDeletion")
    settings.metadata_defaults = {"httpTokens": "required", "httpTokensEnforced": "enabled"}
    settings.access_entries = set()
    world.account.iam.delete_role(RoleName=SPOT_ROLE)
    other_vpc = world.ec2.create_vpc(CidrBlock="10.1.0.0/16")["Vpc"]["VpcId"]
    world.account.add_security_group(other_vpc)
    volumes = [volume("/dev/xvda", IMAGE_GIB - 1), volume("/dev/xvdb", 1, kmsKeyID=key)]
    node_class = objects.node_class(blockDeviceMappings=volumes, metadataOptions={"httpTokens": "optional"})
    world.create(node_class, spot_pool())

    findings = doctor(world, status=1)

    failures = [[key_id(settings.default_key)], [key_id(key)], ["httpTokens"], [other_vpc], ["snapshot"]]
    assert [words for words in [*failures, [NODE_ROLE, "aws-auth"]] if not findings.has("FAIL", *words)] == []
    assert findings.has("warn", SPOT_ROLE)


def test_a_missing_node_role_and_an_image_that_does_not_suit_are_named(world: World):
    """The class sizes /dev/xvda, and an m4 cannot boot by UEFI."""
    world.account.iam.delete_role(RoleName=NODE_ROLE)
    image = {"amiFamily": "AL2023", "amiSelectorTerms": [{"id": CUSTOM_IMAGE}]}
    node_class = objects.node_class(**image, blockDeviceMappings=[volume("/dev/xvda", 50)])
    world.create(node_class, objects.node_pool(types=["m4.large", "m6a.large"]))

    findings = doctor(world, status=1)

    assert findings.has("FAIL", NODE_ROLE)
    assert findings.has("warn FAIL", CUSTOM_IMAGE, "/dev/sda1")
    assert findings.has("note warn FAIL", CUSTOM_IMAGE, "UEFI") or findings.has("note warn FAIL", CUSTOM_IMAGE, "uefi")


def test_aws_auth_serves_in_place_of_an_access_entry(world: World, request: pytest.FixtureRequest):
    world.aws.settings.access_entries = None
    roles = f"- rolearn: {NODE_ROLE_ARN}\n  groups: [system:bootstrappers, system:nodes]\n"
    world.kube.create(objects.manifest("v1", "ConfigMap", "aws-auth", "kube-system", data={"mapRoles": roles}))
    request.addfinalizer(lambda: world.kube.delete("ConfigMap", "aws-auth", "kube-system"))
    world.create(objects.node_class(), objects.node_pool())

    findings = doctor(world)

    assert any((call.name, call.status) == ("aws-auth", 200) for call in world.api.calls)
    assert not findings.has("note warn", NODE_ROLE)


def test_a_check_that_may_not_be_made_is_a_note(world: World):
    world.aws.denied.update(CHECKS)
    volumes = [volume("/dev/xvda", IMAGE_GIB, kmsKeyID=world.aws.settings.add_key("Enabled"))]
    world.create(objects.node_class(blockDeviceMappings=volumes), spot_pool())

    findings = doctor(world)

    denied = [name for name in CHECKS if world.aws.named(name)]
    assert denied
    assert [name for name in denied if not findings.has("note", name)] == []


def assert_nothing_is_left(world: World) -> None:
    assert world.compute.running == []
    assert [item for kind in ("Pod", "Node", "NodeClaim") for item in world.kube.items(kind)] == []


@pytest.mark.parametrize("flags", [(), ("--catalog", str(CATALOG))])
def test_a_trial_launch_runs_a_pod_on_one_small_node_and_removes_both(world: World, flags: tuple[str, ...]):
    world.create(objects.node_class(), objects.node_pool())
    ran: set[tuple[str, str]] = set()
    world.kubelet.pods.listeners.append(
        lambda pods: ran.update((pod["metadata"]["namespace"], node_of(pod)) for pod in pods if is_serving(pod))
    )

    findings = doctor(world, "--launch", *flags)

    assert findings.stages() == [(stage, "ok") for stage in STAGES]
    [instance] = world.compute.launched
    assert instance.offering.instance_type == "c6a.large"
    assert ran == {("kube-system", node_name(instance))}
    assert_nothing_is_left(world)


def test_a_trial_node_is_left_to_a_pod_that_has_come_to_it_and_may_not_be_evicted(world: World):
    web = objects.deployment("web", 1, "100m", "64Mi", tolerations=[{"operator": "Exists"}])
    world.create(objects.node_class(), objects.node_pool(), web, objects.budget("web", 1))
    # The trial's own pod waits, or the trial could be over before kube-scheduler next tries the other.
    serving: list[bool] = []
    world.kubelet.pods.listeners.append(lambda pods: serving.extend(filter(None, map(is_serving, pods))))
    world.kubelet.never_starts = lambda pod: pod["metadata"]["namespace"] != APPS and not serving

    findings = doctor(world, "--launch", "--launch-timeout", "15s", "--catalog", str(CATALOG), status=1)

    assert findings.has("FAIL", "remove: ", f"pod {APPS}/web-")
    assert [is_serving(pod) for pod in world.kube.items("Pod", APPS)] == [True]
    assert len(world.compute.running) == 1


def refuse_the_launch(world: World) -> None:
    world.compute.refused_pools.add("default")


def end_the_instance(world: World) -> None:
    world.compute.dies_of = UNUSABLE_KEY


def keep_the_node_out(world: World) -> None:
    world.kubelet.join_delay = None


def keep_the_pod_pending(world: World) -> None:
    world.kubelet.never_starts = lambda pod: True


@pytest.mark.parametrize(
    ("spoil", "stage", "cause"),
    [
        (refuse_the_launch, "launch", "UnauthorizedOperation"),
        (end_the_instance, "join", UNUSABLE_KEY.code),
        (keep_the_node_out, "join", ""),
        (keep_the_pod_pending, "run a pod", ""),
    ],
)
def test_a_failed_trial_names_its_stage_and_leaves_nothing(
    world: World, spoil: Callable[[World], None], stage: str, cause: str
):
    world.create(objects.node_class(), objects.node_pool())
    spoil(world)

    # A stage that has a cause of its own must not be overtaken by its timeout on a busy machine.
    findings = doctor(world, "--launch", "--launch-timeout", "30s" if cause else "4s", status=1)

    assert [name for name, verdict in findings.stages() if verdict == "FAIL"] == [stage]
    assert findings.has("FAIL", f"{stage}: ", cause)
    assert_nothing_is_left(world)


def test_with_a_catalog_no_prices_are_asked_for(world: World):
    world.create(objects.node_class(), objects.node_pool())

    doctor(world, "--catalog", str(CATALOG))

    assert world.aws.named("pricing:GetProducts") == []
