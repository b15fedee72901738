"""Random workloads, and the Kubernetes objects that describe them. Shared by generate.py and cluster.py."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, TypeVar

Object = dict[str, Any]
T = TypeVar("T")

ZONES = ("us-east-1a", "us-east-1b", "us-east-1c")
ZONE = "topology.kubernetes.io/zone"
HOSTNAME = "kubernetes.io/hostname"
ARCH = "kubernetes.io/arch"
AWS = "karpenter.k8s.aws/"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def pick(rng: Random, weights: Mapping[T, float]) -> T:
    return rng.choices(list(weights), list(weights.values()))[0]


@dataclass(frozen=True)
class Sizes:
    """Weights of millicores, and of GiB for each core. People ask for round figures, so these are not continuous."""

    cpu: Mapping[int, float]
    gib_per_core: Mapping[float, float]

    def draw(self, rng: Random) -> tuple[int, int]:
        """Millicores and MiB."""
        cpu = pick(rng, self.cpu)
        memory = cpu * 1.024 * pick(rng, self.gib_per_core)
        step = 64 if memory < 1024 else 256 if memory < 4096 else 1024
        return cpu, max(step, round(memory / step) * step)


SERVICE = Sizes(
    {50: 4, 100: 14, 200: 10, 250: 16, 300: 5, 500: 20, 750: 4, 1000: 15, 1500: 4, 2000: 6, 4000: 2},
    {0.5: 4, 1: 16, 1.5: 8, 2: 26, 3: 10, 4: 20, 6: 6, 8: 7, 16: 3},
)
BATCH = Sizes(
    {250: 6, 500: 16, 1000: 30, 1500: 5, 2000: 18, 3000: 5, 4000: 12, 6000: 2, 8000: 4, 16000: 2},
    {0.5: 6, 1: 14, 1.5: 6, 2: 24, 3: 10, 4: 22, 6: 7, 8: 9, 12: 2},
)
DATABASE = Sizes({250: 8, 500: 18, 1000: 26, 2000: 24, 3000: 6, 4000: 14, 8000: 4}, {2: 18, 4: 36, 6: 16, 8: 24, 12: 6})


def replica_counts(rng: Random, pods: int, workloads: int, sigma: float = 1.2) -> list[int]:
    """Log-normal counts of at least one that sum to `pods`: many small workloads and a few large ones."""
    weights = [rng.lognormvariate(0, sigma) for _ in range(workloads)]
    counts = [1] * workloads
    for index in rng.choices(range(workloads), weights, k=pods - workloads):
        counts[index] += 1
    return counts


def quantities(cpu: int, memory: int) -> dict[str, str]:
    """In the canonical form that the API server prints."""
    requests = {"cpu": f"{cpu}m" if cpu % 1000 else str(cpu // 1000)}
    if memory:
        requests["memory"] = f"{memory}Mi" if memory % 1024 else f"{memory // 1024}Gi"
    return requests


def requirement(key: str, operator: str, *values: str) -> Object:
    return {"key": key, "operator": operator, "values": list(values)}


def node_terms(expression: Object) -> Object:
    return {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}


@dataclass
class Workload:
    name: str
    replicas: int
    cpu: int
    memory: int
    kind: str = "Deployment"
    namespace: str = ""
    extended: dict[str, str] = field(default_factory=dict)
    rules: Object = field(default_factory=dict)
    """The fields of the pod's spec that say where it may run."""
    claims: list[Object] = field(default_factory=list)

    @property
    def selector(self) -> Object:
        return {"matchLabels": {"app": self.name}}

    def spread(self, key: str, max_skew: int = 1) -> None:
        self.rules.setdefault("topologySpreadConstraints", []).append(
            {
                "maxSkew": max_skew,
                "topologyKey": key,
                "whenUnsatisfiable": "DoNotSchedule",
                "labelSelector": self.selector,
            }
        )

    def keep_apart(self, key: str) -> None:
        self._affinity("podAntiAffinity", [{"topologyKey": key, "labelSelector": self.selector}])

    def keep_together(self, key: str) -> None:
        self._affinity("podAffinity", [{"topologyKey": key, "labelSelector": self.selector}])

    def require(self, expression: Object) -> None:
        self._affinity("nodeAffinity", node_terms(expression))

    def _affinity(self, kind: str, terms: object) -> None:
        self.rules.setdefault("affinity", {})[kind] = {REQUIRED: terms}

    def manifest(self) -> Object:
        resources = {"requests": quantities(self.cpu, self.memory)}
        if self.extended:
            resources["limits"] = self.extended
        pod = {"containers": [{"name": "main", "image": "app", "resources": resources}], **self.rules}
        spec: Object
        if self.kind == "Job":
            spec = {"parallelism": self.replicas, "template": {"spec": {"restartPolicy": "Never", **pod}}}
        else:
            spec = {} if self.kind == "DaemonSet" else {"replicas": self.replicas}
            spec |= {"selector": self.selector, "template": {"metadata": {"labels": {"app": self.name}}, "spec": pod}}
        if self.claims:
            spec["volumeClaimTemplates"] = self.claims
        return {
            "apiVersion": "batch/v1" if self.kind == "Job" else "apps/v1",
            "kind": self.kind,
            "metadata": {"name": self.name} | ({"namespace": self.namespace} if self.namespace else {}),
            "spec": spec,
        }


def draw(rng: Random, prefix: str, counts: Sequence[int], sizes: Sizes, kind: str = "Deployment") -> list[Workload]:
    return [Workload(f"{prefix}{index}", count, *sizes.draw(rng), kind=kind) for index, count in enumerate(counts)]


def daemon_set(name: str, cpu: int, memory: int) -> Workload:
    rules = {"tolerations": [{"operator": "Exists"}]}
    return Workload(name, 0, cpu, memory, kind="DaemonSet", namespace="kube-system", rules=rules)


def base_daemon_sets() -> list[Workload]:
    return [
        daemon_set("aws-node", 50, 0),
        daemon_set("kube-proxy", 100, 0),
        daemon_set("ebs-csi-node", 30, 120),
        daemon_set("fluent-bit", 100, 128),
    ]


def node_pool(
    name: str = "default",
    *,
    categories: Sequence[str] = ("c", "m", "r"),
    architectures: Sequence[str] = ("amd64",),
    capacity_types: Sequence[str] = ("on-demand",),
    min_generation: int = 5,
    max_vcpus: int | None = None,
    taints: Sequence[Object] = (),
) -> Object:
    requirements = [
        requirement(ARCH, "In", *architectures),
        requirement("karpenter.sh/capacity-type", "In", *capacity_types),
        requirement(AWS + "instance-category", "In", *categories),
        requirement(AWS + "instance-generation", "Gt", str(min_generation - 1)),
    ]
    if max_vcpus:
        requirements.append(requirement(AWS + "instance-cpu", "Lt", str(max_vcpus + 1)))
    spec = {
        "nodeClassRef": {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"},
        "requirements": requirements,
        "expireAfter": "Never",
    }
    return {
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodePool",
        "metadata": {"name": name},
        "spec": {"template": {"spec": spec | ({"taints": list(taints)} if taints else {})}},
    }


def node_class() -> Object:
    discovery = [{"tags": {"karpenter.sh/discovery": "bench"}}]
    return {
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "default"},
        "spec": {
            "role": "KarpenterNodeRole-bench",
            "amiSelectorTerms": [{"alias": "al2023@latest"}],
            "subnetSelectorTerms": discovery,
            "securityGroupSelectorTerms": discovery,
        },
    }


_PLAIN = re.compile(r"[A-Za-z/][\w./@-]*|\d+(m|[KMGT]i)")
_KEYWORDS = {"true", "false", "null", "yes", "no", "on", "off", "y", "n"}


def yaml_scalar(value: object) -> str:
    """Quotes whatever YAML 1.1 or 1.2 might read as something other than a string."""
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS:
        return value
    return json.dumps(value)
