"""The chart, the plain manifests and the IAM policy.

`World.audit` also holds the calls of every other test against the policy and the RBAC rules.
"""

import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

from harness import policy, scenarios
from harness.control_plane import ControlPlane
from harness.project import MANIFESTS, MODES, QUEUE, ROOT, documents
from harness.world import World


@pytest.fixture(scope="module")
def rendered(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("rendered")
    subprocess.run([ROOT / "scripts/render-manifests", folder], check=True)
    return folder


@pytest.mark.parametrize("mode", MODES)
def test_the_api_server_accepts_the_rendered_chart(plane: ControlPlane, rendered: Path, mode: str):
    accepted = [plane.kube.apply(item, dry_run=True) for item in documents((rendered / f"{mode}.yaml").read_text())]

    workloads = {item["kind"] for item in accepted} & {"CronJob", "Deployment"}
    assert workloads == {"CronJob" if mode == "cronjob" else "Deployment"}


@pytest.mark.parametrize("mode", MODES)
def test_the_plain_manifests_are_the_rendered_chart(rendered: Path, mode: str):
    plain, chart = (documents((folder / f"{mode}.yaml").read_text()) for folder in (MANIFESTS, rendered))

    assert plain == chart, "run scripts/render-manifests"


def test_the_iam_policy_allows_the_calls_of_a_nodes_whole_life(world: World):
    world.account.create_queue()
    world.create(*scenarios.small())
    world.dovetail.run("catalog")

    with world.drive("cronjob", "--interruption-queue", QUEUE) as driver:
        driver.until("every pod runs", world.settled)
        world.kube.delete("NodeClaim", None)
        first = list(world.compute.launched)
        driver.until("the fleet is replaced", lambda: all(i.terminated for i in first) and world.settled())

    made = {call.name for call in world.aws.calls}
    for pattern in ("ec2:CreateFleet", "ec2:TerminateInstances", "iam:Create*", "pricing:*", "sqs:*", "ssm:*"):
        assert any(fnmatchcase(name, pattern) for name in made), f"no call of {pattern} to judge"
    assert policy.denied(world.aws.calls, world.compute) == []


def test_the_chart_mounts_the_commitments_as_they_were_written(plane: ControlPlane, tmp_path: Path):
    text = "# {{ not a template }}\nformatVersion: 1\nsavingsPlans: []\n"
    (tmp_path / "commitments.yaml").write_text(text)
    values = ["--set", "clusterName=c,mode=loop", "--set-file", f"commitments.text={tmp_path}/commitments.yaml"]
    command = ["helm", "template", "dovetail", ROOT / "cronjob/chart", "--namespace", "kube-system", *values]
    rendered = subprocess.run(command, check=True, capture_output=True, text=True).stdout

    accepted = {item["kind"]: plane.kube.apply(item, dry_run=True) for item in documents(rendered)}

    pod, file = accepted["Deployment"]["spec"]["template"]["spec"], accepted["ConfigMap"]
    (container,), (volume,) = pod["containers"], pod["volumes"]
    assert (volume["configMap"]["name"], file["data"]) == (file["metadata"]["name"], {"commitments.yaml": text})
    assert f"--commitments={container['volumeMounts'][0]['mountPath']}/commitments.yaml" in container["args"]
