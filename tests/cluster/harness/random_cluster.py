"""Seeded clusters that mix the scheduling rules.

Every pod has a place, and no order of binding leads to a dead end: spread counts only a pod's own app, and affinity
points only at apps that have none. So a pod that kube-scheduler leaves Pending is a fault of the plan.
"""

import copy
import random
from dataclasses import dataclass

from . import objects
from .project import HOSTNAME, ZONE, ZONES, Json

BATCH_TAINT = {"key": "batch", "value": "true", "effect": "NoSchedule"}
_BATCH_TOLERATION = {"key": "batch", "operator": "Exists"}
_ON_BATCH = {"karpenter.sh/nodepool": "batch"}
_EXPORTER_PORT = 9100
_RULES = ("none", "port", "zone-spread", "host-spread", "both-spreads", "host-apart", "zone-apart", "avoid", "follow")


@dataclass
class RandomCluster:
    pools: list[Json]
    daemon_sets: list[Json]
    pods: list[Json]


def generate(seed: int) -> RandomCluster:
    rng = random.Random(seed)
    pools = [
        objects.node_pool(architectures=("amd64", "arm64")),
        objects.node_pool("batch", taints=[BATCH_TAINT]),
    ]
    pods: list[Json] = []
    leaders: dict[str, Json] = {}
    # "none" comes first, so that there is an app to follow or avoid.
    for index, rule in enumerate(["none", *rng.sample(_RULES[1:], 6)]):
        app = f"{rule}-{index}"
        placement = _placement(rng, any_zone=rule == "zone-apart")
        if rule == "follow":
            leader = rng.choice(sorted(leaders))
            spec = leaders[leader] | {"affinity": {"podAffinity": objects.affinity_to(leader, _key(rng))}}
        else:
            spec = placement | _rule(rng, rule, app, sorted(leaders))
            leaders[app] = placement
        replicas = rng.randint(2, 3 if rule in ("zone-apart", "follow") else 7)
        cpu, memory = rng.choice(("100m", "350m", "700m", "1500m")), rng.choice(("128Mi", "900Mi", "3Gi", "6Gi"))
        port = rng.choice((8080, 8080 if placement.get("nodeSelector") == _ON_BATCH else _EXPORTER_PORT))
        for replica in range(replicas):
            pod = objects.pod(f"{app}-{replica}", app, cpu, memory, **copy.deepcopy(spec))
            if rule == "port":
                _open(pod["spec"], port)
            pods.append(pod)
    return RandomCluster(pools, _daemon_sets(rng), pods)


def _key(rng: random.Random) -> str:
    return rng.choice((HOSTNAME, ZONE))


def _open(spec: Json, port: int) -> None:
    spec["containers"][0]["ports"] = [{"containerPort": port, "hostPort": port}]


def _placement(rng: random.Random, any_zone: bool) -> Json:
    choices: list[Json] = [
        {},
        {},
        {"nodeSelector": {"kubernetes.io/arch": rng.choice(("amd64", "arm64"))}},
        {"nodeSelector": {"karpenter.k8s.aws/instance-category": rng.choice("cmr")}},
        {"tolerations": [_BATCH_TOLERATION]},
        {"tolerations": [_BATCH_TOLERATION], "nodeSelector": _ON_BATCH},
    ]
    return rng.choice(choices if any_zone else [*choices, {"nodeSelector": {ZONE: rng.choice(ZONES)}}])


def _rule(rng: random.Random, rule: str, app: str, earlier: list[str]) -> Json:
    if "spread" in rule:
        keys = {"zone-spread": [ZONE], "host-spread": [HOSTNAME], "both-spreads": [ZONE, HOSTNAME]}[rule]
        return {"topologySpreadConstraints": [objects.spread(app, key, rng.randint(1, 2)) for key in keys]}
    if rule.endswith("apart"):
        return {"affinity": {"podAntiAffinity": objects.affinity_to(app, ZONE if rule == "zone-apart" else HOSTNAME)}}
    if rule == "avoid":
        return {"affinity": {"podAntiAffinity": objects.affinity_to(rng.choice(earlier), HOSTNAME)}}
    return {}


def _daemon_sets(rng: random.Random) -> list[Json]:
    terms = [
        {"matchExpressions": [objects.requirement("karpenter.k8s.aws/instance-cpu", "4", operator="Gt")]},
        {"matchExpressions": [objects.requirement(ZONE, rng.choice(ZONES))]},
    ]
    large_or_zonal = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}}
    exporter = objects.daemon_set("exporter", "50m", "64Mi", tolerations=[_BATCH_TOLERATION], nodeSelector=_ON_BATCH)
    _open(exporter["spec"]["template"]["spec"], _EXPORTER_PORT)
    return [
        objects.daemon_set("network", "50m", "64Mi", tolerations=objects.TOLERATE_ALL),
        objects.daemon_set("logs", f"{rng.randint(50, 300)}m", f"{rng.randint(64, 512)}Mi"),
        objects.daemon_set("profiler", "250m", "300Mi", affinity=large_or_zonal),
        objects.daemon_set("emulator", "100m", "200Mi", nodeSelector={"kubernetes.io/arch": "arm64"}),
        exporter,
    ]
