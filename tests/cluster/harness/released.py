"""Puts back a cluster as a released version of dovetail left it, with instances to match."""

import json
from datetime import datetime, timezone
from pathlib import Path

from . import etcd, karpenter, past
from .account import IMAGES
from .compute import Instance
from .kubelet import node_name
from .project import CLUSTER, INSTANCE_TYPE, NODE_ROLE, ROOT, Json
from .views import name_of, provider_id
from .waiting import wait_until
from .world import World

RELEASES = ROOT / "tests/cluster/released"
_OWNERS_OF_PODS = ("ReplicaSet", "Deployment")


def restore(world: World, path: Path) -> None:
    """The objects are as old as when they were taken. Only the names that EC2 and the cluster gave are exchanged."""
    text = path.read_text()
    stored = json.loads(text)["items"]
    [header], [node_class] = _of_kind(stored, "Snapshot"), _of_kind(stored, "EC2NodeClass")
    _answer_to_hashed_ids(world, node_class["status"])
    if profile := node_class["spec"].get("instanceProfile"):
        iam = world.account.client("iam", world.aws.server.port)
        iam.create_instance_profile(InstanceProfileName=profile)
        iam.add_role_to_instance_profile(InstanceProfileName=profile, RoleName=NODE_ROLE)

    subnets = world.account.network.subnets
    join_delay, world.kubelet.join_delay = world.kubelet.join_delay, None
    renamed = {subnet["id"]: subnets[subnet["zone"]] for subnet in node_class["status"]["subnets"]}
    instances = [_relaunch(world, claim, renamed) for claim in _of_kind(stored, "NodeClaim")]
    taken = datetime.fromisoformat(header["takenAt"][: len("2000-01-01T00:00:00")] + "+00:00")
    shift = datetime.now(timezone.utc).replace(microsecond=0) - taken
    items = json.loads(past.shifted(_with(renamed, text).encode(), shift))["items"]

    _store(world, [item for item in items if item["kind"] != "Snapshot"])
    for instance in instances:
        world.kubelet.join(instance)
    world.kubelet.join_delay = join_delay


def _of_kind(items: list[Json], *kinds: str) -> list[Json]:
    return [item for item in items if item["kind"] in kinds]


def _with(renamed: dict[str, str], text: str) -> str:
    for old, new in renamed.items():
        text = text.replace(old, new)
    return text


def _answer_to_hashed_ids(world: World, status: Json) -> None:
    """The claims hold hashes of these IDs, so here it is the account that has to change."""
    [group] = status["securityGroups"]
    world.aws.aliases[world.account.network.security_group] = group["id"]
    for image in status["amis"]:
        if image["id"] not in IMAGES.values():
            world.aws.aliases[IMAGES["x86_64/standard"]] = image["id"]


def _relaunch(world: World, claim: Json, renamed: dict[str, str]) -> Instance:
    """Launches what the claim's stored request did, and notes the new names."""
    order = json.loads(claim["metadata"]["annotations"]["dovetail/launch"])
    renamed[order["tags"]["eks:eks-cluster-name"]] = CLUSTER
    renamed[order["tags"]["dovetail/cluster-uid"]] = world.cluster_uid()
    tags = json.loads(_with(renamed, json.dumps(order["tags"])))
    instance = karpenter.launch(world, tags, order["zone"], claim["metadata"]["labels"][INSTANCE_TYPE])
    renamed[claim["status"]["nodeName"]] = node_name(instance)
    renamed[provider_id(claim).rsplit("/", 1)[1]] = instance.id
    return instance


def _store(world: World, items: list[Json]) -> None:
    """Pods come before their owners, who would otherwise make new ones, and so as orphans that are then adopted."""
    port, pods, owners = world.plane.etcd_port, _of_kind(items, "Pod"), _of_kind(items, *_OWNERS_OF_PODS)
    etcd.store(port, [item for item in items if item["kind"] not in ("Pod", *_OWNERS_OF_PODS)])
    etcd.store(port, [pod | {"metadata": pod["metadata"] | {"ownerReferences": []}} for pod in pods])
    wait_until("the pods are seen", lambda: len(world.kubelet.pods.items()) == len(pods))
    etcd.store(port, owners)

    def are_adopted() -> bool:
        owned = [pod for pod in world.kubelet.pods.items() if pod["metadata"].get("ownerReferences")]
        return sorted(map(name_of, owned)) == sorted(map(name_of, pods))

    wait_until("the pods are adopted", are_adopted)
