"""Builders of the Kubernetes objects that tests create."""

from collections.abc import Sequence

from .kube import now, now_micro
from .project import APPS, CAPACITY_TYPE, CLUSTER, INSTANCE_TYPE, NODE_ROLE, Json

CLASS_REFERENCE = {"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"}
TOLERATE_ALL = [{"operator": "Exists"}]


def manifest(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: object) -> Json:
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def reference_to(owner: Json) -> Json:
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    return reference | {key: owner["metadata"][key] for key in ("name", "uid")} | {"blockOwnerDeletion": True}


def requirement(key: str, *values: str, operator: str = "In") -> Json:
    return {"key": key, "operator": operator, "values": list(values)}


def node_class(**spec: object) -> Json:
    discovery = [{"tags": {"karpenter.sh/discovery": CLUSTER}}]
    defaults = {
        "role": NODE_ROLE,
        "amiSelectorTerms": [{"alias": "al2023@latest"}],
        "subnetSelectorTerms": discovery,
        "securityGroupSelectorTerms": discovery,
    }
    return manifest("karpenter.k8s.aws/v1", "EC2NodeClass", "default", spec=defaults | spec)


def node_pool(
    name: str = "default",
    types: Sequence[str] = (),
    capacity_types: Sequence[str] = ("on-demand",),
    architectures: Sequence[str] = ("amd64",),
    taints: Sequence[Json] = (),
    consolidate: bool = False,
) -> Json:
    """With no types: generation 6 of categories c, m and r, up to 16 vCPUs."""
    shapes = [
        requirement("karpenter.k8s.aws/instance-category", "c", "m", "r"),
        requirement("karpenter.k8s.aws/instance-generation", "6"),
        requirement("karpenter.k8s.aws/instance-cpu", "17", operator="Lt"),
    ]
    requirements = [
        requirement("kubernetes.io/arch", *architectures),
        requirement(CAPACITY_TYPE, *capacity_types),
        *([requirement(INSTANCE_TYPE, *types)] if types else shapes),
    ]
    spec = {
        "template": {"spec": {"nodeClassRef": CLASS_REFERENCE, "requirements": requirements, "taints": list(taints)}},
        "disruption": {"consolidateAfter": "0s" if consolidate else "Never"},
    }
    return manifest("karpenter.sh/v1", "NodePool", name, spec=spec)


def _template(app: str, cpu: str, memory: str, spec: Json) -> Json:
    container = {"name": "main", "image": "pause", "resources": {"requests": {"cpu": cpu, "memory": memory}}}
    return {"metadata": {"labels": {"app": app}}, "spec": {"containers": [container], **spec}}


def pod(name: str, app: str, cpu: str, memory: str, **spec: object) -> Json:
    template = _template(app, cpu, memory, spec)
    built = manifest("v1", "Pod", name, APPS, spec=template["spec"])
    built["metadata"] |= template["metadata"]
    return built


def deployment(app: str, replicas: int, cpu: str, memory: str, **spec: object) -> Json:
    body = {
        "replicas": replicas,
        "selector": {"matchLabels": {"app": app}},
        "template": _template(app, cpu, memory, spec),
    }
    return manifest("apps/v1", "Deployment", app, APPS, spec=body)


def stateful_set(app: str, replicas: int, cpu: str, memory: str, **spec: object) -> Json:
    body = deployment(app, replicas, cpu, memory, **spec)["spec"] | {"podManagementPolicy": "Parallel"}
    return manifest("apps/v1", "StatefulSet", app, APPS, spec=body)


def daemon_set(app: str, cpu: str, memory: str, **spec: object) -> Json:
    body = {"selector": {"matchLabels": {"app": app}}, "template": _template(app, cpu, memory, spec)}
    return manifest("apps/v1", "DaemonSet", app, APPS, spec=body)


def budget(app: str, min_available: int) -> Json:
    spec = {"minAvailable": min_available, "selector": {"matchLabels": {"app": app}}}
    return manifest("policy/v1", "PodDisruptionBudget", app, APPS, spec=spec)


def service(app: str, selector: Json | None = None) -> Json:
    spec = {"selector": selector or {"app": app}, "ports": [{"port": 80}]}
    return manifest("v1", "Service", app, APPS, spec=spec)


def bound_volume(name: str) -> list[Json]:
    """A ReadWriteOnce claim and its volume, as the controller that binds them leaves them."""
    size = {"storage": "1Gi"}
    volume = {"capacity": size, "nfs": {"server": "files.invalid", "path": "/"}}
    volume["claimRef"] = {"namespace": APPS, "name": name}
    access = {"accessModes": ["ReadWriteOnce"]}
    spec = {"resources": {"requests": size}, "volumeName": name, **access}
    claim = manifest("v1", "PersistentVolumeClaim", name, APPS, spec=spec)
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [manifest("v1", "PersistentVolume", name, spec=volume | access), claim]


def spread(app: str, key: str, max_skew: int = 1) -> Json:
    return {
        "maxSkew": max_skew,
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
    }


def affinity_to(app: str, key: str) -> Json:
    """The value of `podAffinity` or `podAntiAffinity`."""
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}
    return {"requiredDuringSchedulingIgnoredDuringExecution": [term]}


def lease(name: str, namespace: str, holder: str, seconds: int) -> Json:
    spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": now_micro()}
    return manifest("coordination.k8s.io/v1", "Lease", name, namespace, spec=spec)


def status_condition(kind: str, status: str = "True", reason: str | None = None) -> Json:
    return {"type": kind, "status": status, "reason": reason or kind, "message": "", "lastTransitionTime": now()}


def node(name: str, labels: Json, taints: Sequence[Json], allocatable: Json, capacity: Json | None = None) -> Json:
    status = {
        "capacity": capacity or allocatable,
        "allocatable": allocatable,
        "conditions": [status_condition("Ready") | {"lastHeartbeatTime": now()}],
    }
    built = manifest("v1", "Node", name, spec={"taints": list(taints)}, status=status)
    built["metadata"]["labels"] = labels | {"kubernetes.io/hostname": name}
    return built
