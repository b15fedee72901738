#!/usr/bin/env python3
"""Writes a large running cluster as `kubectl get -o json` or `-o yaml` would print it."""

import argparse
import json
import math
import re
import textwrap
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path
from random import Random

from workloads import (
    ARCH,
    AWS,
    HOSTNAME,
    REQUIRED,
    SERVICE,
    ZONE,
    ZONES,
    Object,
    Workload,
    base_daemon_sets,
    draw,
    node_class,
    node_pool,
    pick,
    quantities,
    replica_counts,
    requirement,
    yaml_scalar,
)

CATALOG = Path(__file__).resolve().parent / "catalog.json"
REGION = "us-east-1"
REGISTRY = f"111122223333.dkr.ecr.{REGION}.amazonaws.com"
# Long ago, so that no node is too young to consolidate.
EPOCH = datetime(2025, 1, 6)
GENERATIONS = ("5", "5a", "6i", "6a", "7i")
PODS_PER_WORKLOAD = 30
NAMESPACES = 40

# --- Which pod runs where ---


@dataclass(frozen=True)
class InstanceType:
    """Sized by Karpenter's arithmetic for AL2023. Memory is in MiB."""

    name: str
    vcpus: int
    memory: int
    max_pods: int
    manufacturer: str
    zones: tuple[str, ...]

    @property
    def memory_capacity(self) -> int:
        return self.memory - math.ceil(self.memory * 0.075)

    @property
    def allocatable_memory(self) -> int:
        return self.memory_capacity - (255 + 11 * self.max_pods) - 100

    @property
    def allocatable_cpu(self) -> int:
        return self.vcpus * 1000 - int(70 + 5 * min(self.vcpus - 2, 2) + 2.5 * max(self.vcpus - 4, 0))


@dataclass
class Node:
    index: int
    zone: str
    weight: float
    cpu: int = 0
    memory: int = 0
    pods: int = 0
    images: set[str] = field(default_factory=set)

    @property
    def address(self) -> str:
        return address(0, self.index)

    @property
    def name(self) -> str:
        return f"ip-{self.address.replace('.', '-')}.ec2.internal"

    def add(self, workload: Workload) -> None:
        self.cpu += workload.cpu
        self.memory += workload.memory
        self.pods += 1
        self.images.add(workload.name)

    def load(self, kind: InstanceType) -> float:
        return max(self.cpu / kind.allocatable_cpu, self.memory / kind.allocatable_memory)


@dataclass
class Placement:
    workload: Workload
    nodes: list[Node]
    """One for each running pod. The workload's other replicas are pending."""


class TooDenseError(Exception):
    pass


def address(network: int, index: int) -> str:
    rest, host = divmod(index, 250)
    return f"10.{network + rest // 256}.{rest % 256}.{host + 4}"


def read_types(catalog: Object) -> dict[str, list[InstanceType]]:
    """The c, m and r types of each generation."""
    types: dict[str, list[InstanceType]] = {generation: [] for generation in GENERATIONS}
    for entry in catalog["instanceTypes"]:
        name = entry["name"]
        match = re.fullmatch(r"[cmr](\w+)\.\w*large", name)
        if match and match[1] in types:
            pods = entry["enis"] * (entry["ipv4PerEni"] - 1) + 2
            zones = tuple(entry["zones"])
            kind = InstanceType(name, entry["vcpus"], entry["memoryMiB"], pods, entry["cpuManufacturer"], zones)
            types[match[1]].append(kind)
    return types


def place(rng: Random, nodes: list[Node], running: int, pending: int) -> list[Placement]:
    """Scatters `running` pods, DaemonSets' included, over nodes that are given a type afterwards."""
    placements = [Placement(daemon, nodes) for daemon in base_daemon_sets()]
    running -= len(placements) * len(nodes)
    areas = {zone: [node for node in nodes if node.zone == zone] for zone in ZONES} | {"": nodes}
    weights = {zone: list(accumulate(node.weight for node in area)) for zone, area in areas.items()}

    def workloads(prefix: str, pods: int) -> list[Workload]:
        return draw(
            rng, prefix, replica_counts(rng, pods, math.ceil(pods / PODS_PER_WORKLOAD)) if pods else [], SERVICE
        )

    # Half of the pending pods scale up what runs already, so their rules involve running pods.
    growth = pending // 2 if running else 0
    old, new = workloads("service-", running), workloads("launch-", pending - growth)
    for workload, is_running in [*((item, True) for item in old), *((item, False) for item in new)]:
        workload.namespace = f"team-{rng.randrange(NAMESPACES):02}"
        spread = rng.random() < 0.4
        apart = rng.random() < 0.15 and workload.replicas <= min(50, len(nodes) // len(ZONES))
        if spread:
            workload.spread(ZONE)
        if apart:
            workload.keep_apart(HOSTNAME)
        hosts: list[Node] = []
        first = rng.randrange(len(ZONES))
        while is_running and len(hosts) < workload.replicas:
            zone = ZONES[(first + len(hosts)) % len(ZONES)] if spread else ""
            node = rng.choices(areas[zone], cum_weights=weights[zone])[0]
            if not (apart and node in hosts):
                hosts.append(node)
        placements.append(Placement(workload, hosts))
    for workload in rng.choices(old[: math.ceil(growth / 10)], k=growth):
        workload.replicas += 1
    for placement in placements:
        for node in placement.nodes:
            node.add(placement.workload)
    return placements


def choose_type(rng: Random, node: Node, types: dict[str, list[InstanceType]]) -> InstanceType:
    """Aims well above 60% on average: sizes double, so the type that fits is often emptier than wanted."""
    target = rng.triangular(0.3, 1.1, 0.95)
    for generation in rng.sample(GENERATIONS, len(GENERATIONS)):
        fitting = [
            kind
            for kind in types[generation]
            if node.zone in kind.zones and node.pods <= kind.max_pods and node.load(kind) <= 1
        ]
        if fitting:
            return min(
                fitting,
                key=lambda kind: (
                    abs(node.cpu / kind.allocatable_cpu - target) + abs(node.memory / kind.allocatable_memory - target)
                ),
            )
    raise TooDenseError(f"no instance type holds the {node.pods} pods of one node: raise --nodes or lower --running")


# --- Objects ---


def uid(rng: Random) -> str:
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def digest(rng: Random) -> str:
    return f"{rng.getrandbits(256):064x}"


def suffix(number: int, length: int) -> str:
    """Distinct for distinct numbers, in the alphabet of Kubernetes' generated names."""
    alphabet = "bcdfghjklmnpqrstvwxz2456789"
    scrambled = (number + 1) * 2654435761
    return "".join(alphabet[scrambled // len(alphabet) ** place % len(alphabet)] for place in range(length))


def timestamp(rng: Random, first_day: int) -> str:
    return (EPOCH + timedelta(days=first_day, seconds=rng.randrange(7 * 86400))).isoformat() + "Z"


def image(name: str) -> str:
    return f"{REGISTRY}/{name}:v1.8.2"


def node_object(rng: Random, node: Node, kind: InstanceType, zone_id: str) -> Object:
    family, size = kind.name.split(".")
    created, instance = timestamp(rng, 0), f"i-0{rng.getrandbits(64):016x}"
    labels = {
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/instance-type": kind.name,
        "beta.kubernetes.io/os": "linux",
        "failure-domain.beta.kubernetes.io/region": REGION,
        "failure-domain.beta.kubernetes.io/zone": node.zone,
        AWS + "ec2nodeclass": "default",
        AWS + "instance-capability-flex": "false",
        AWS + "instance-category": family[0],
        AWS + "instance-cpu": str(kind.vcpus),
        AWS + "instance-cpu-manufacturer": kind.manufacturer,
        AWS + "instance-family": family,
        AWS + "instance-generation": family[1],
        AWS + "instance-hypervisor": "nitro",
        AWS + "instance-memory": str(kind.memory),
        AWS + "instance-size": size,
        AWS + "instance-tenancy": "default",
        "karpenter.sh/capacity-type": "on-demand",
        "karpenter.sh/initialized": "true",
        "karpenter.sh/nodepool": "default",
        "karpenter.sh/registered": "true",
        ARCH: "amd64",
        HOSTNAME: node.name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": kind.name,
        "topology.ebs.csi.aws.com/zone": node.zone,
        "topology.k8s.aws/zone-id": zone_id,
        "topology.kubernetes.io/region": REGION,
        ZONE: node.zone,
    }
    conditions = [
        ("MemoryPressure", "False", "KubeletHasSufficientMemory", "kubelet has sufficient memory available"),
        ("DiskPressure", "False", "KubeletHasNoDiskPressure", "kubelet has no disk pressure"),
        ("PIDPressure", "False", "KubeletHasSufficientPID", "kubelet has sufficient PID available"),
        ("Ready", "True", "KubeletReady", "kubelet is posting ready status"),
    ]

    def resources(cpu: int, memory: int, disk_gib: int) -> Object:
        sizes = {"memory": f"{memory * 1024}Ki", "ephemeral-storage": f"{disk_gib << 20}Ki", "pods": str(kind.max_pods)}
        return quantities(cpu, 0) | sizes | {"hugepages-1Gi": "0", "hugepages-2Mi": "0"}

    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "annotations": {
                "alpha.kubernetes.io/provided-node-ip": node.address,
                "csi.volume.kubernetes.io/nodeid": json.dumps({"ebs.csi.aws.com": instance}),
                "node.alpha.kubernetes.io/ttl": "0",
                "volumes.kubernetes.io/controller-managed-attach-detach": "true",
            },
            "creationTimestamp": created,
            "finalizers": ["karpenter.sh/termination"],
            "labels": labels,
            "name": node.name,
            "resourceVersion": str(rng.randrange(10**8)),
            "uid": uid(rng),
        },
        "spec": {"providerID": f"aws:///{node.zone}/{instance}"},
        "status": {
            "addresses": [
                {"address": node.address, "type": "InternalIP"},
                {"address": node.name, "type": "InternalDNS"},
                {"address": node.name, "type": "Hostname"},
            ],
            "allocatable": resources(kind.allocatable_cpu, kind.allocatable_memory, 17),
            "capacity": resources(kind.vcpus * 1000, kind.memory_capacity, 20),
            "conditions": [
                dict(zip(("type", "status", "reason", "message"), condition, strict=True))
                | {"lastHeartbeatTime": created, "lastTransitionTime": created}
                for condition in conditions
            ],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}},
            # The kubelet reports at most 50.
            "images": [
                {"names": [f"{REGISTRY}/{name}@sha256:{digest(rng)}", image(name)], "sizeBytes": rng.randrange(10**9)}
                for name in sorted(node.images)[:50]
            ],
            "nodeInfo": {
                "architecture": "amd64",
                "bootID": uid(rng),
                "containerRuntimeVersion": "containerd://1.7.23",
                "kernelVersion": "6.1.119-129.201.amzn2023.x86_64",
                "kubeletVersion": "v1.31.4",
                "machineID": digest(rng)[:32],
                "operatingSystem": "linux",
                "osImage": "Amazon Linux 2023",
                "systemUUID": uid(rng),
            },
        },
    }


def container(rng: Random, name: str, cpu: int, memory: int, port: int) -> Object:
    def probe(path: str) -> Object:
        timing = {"failureThreshold": 3, "periodSeconds": 10, "successThreshold": 1, "timeoutSeconds": 1}
        return {"httpGet": {"path": path, "port": port, "scheme": "HTTP"}, **timing}

    requests = quantities(cpu, memory)
    settings = ("LOG_LEVEL", "DATABASE_URL", "CACHE_URL", "QUEUE_URL", "TRACING_URL", "FEATURES", "BUCKET", "RELEASE")
    return {
        "env": [
            {"name": "POD_NAME", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}},
            *({"name": key, "value": f"{name}-{digest(rng)[:16]}"} for key in settings[: rng.randint(2, 8)]),
        ],
        "image": image(name),
        "imagePullPolicy": "IfNotPresent",
        "livenessProbe": probe("/healthz"),
        "name": name,
        "ports": [{"containerPort": port, "protocol": "TCP"}],
        "readinessProbe": probe("/readyz"),
        "resources": {"requests": requests} | ({"limits": {"memory": requests["memory"]}} if memory else {}),
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "volumeMounts": [
            {
                "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount",
                "name": "kube-api-access-${token}",
                "readOnly": True,
            }
        ],
    }


def pod_spec(rng: Random, workload: Workload) -> Object:
    daemon = workload.kind == "DaemonSet"
    if not daemon and workload.cpu >= 250 and workload.memory >= 256 and rng.random() < 0.3:
        containers = [
            container(rng, workload.name, workload.cpu - 100, workload.memory - 128, 8080),
            container(rng, "proxy", 100, 128, 15000),
        ]
    else:
        containers = [container(rng, workload.name, workload.cpu, workload.memory, 8080)]
    namespace = {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}, "path": "namespace"}
    sources = [
        {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
        {"configMap": {"items": [{"key": "ca.crt", "path": "ca.crt"}], "name": "kube-root-ca.crt"}},
        {"downwardAPI": {"items": [namespace]}},
    ]
    spec = {
        "containers": containers,
        "dnsPolicy": "ClusterFirst",
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
        "priority": 0,
        "restartPolicy": "Always",
        "schedulerName": "default-scheduler",
        "securityContext": {},
        "serviceAccount": workload.name,
        "serviceAccountName": workload.name,
        "terminationGracePeriodSeconds": 30,
        "tolerations": [
            {"effect": "NoExecute", "key": f"node.kubernetes.io/{key}", "operator": "Exists", "tolerationSeconds": 300}
            for key in ("not-ready", "unreachable")
        ],
        "volumes": [{"name": "kube-api-access-${token}", "projected": {"defaultMode": 420, "sources": sources}}],
        **workload.rules,
    }
    if daemon:
        pin = {"nodeSelectorTerms": [{"matchFields": [requirement("metadata.name", "In", "${node}")]}]}
        spec["affinity"] = {"nodeAffinity": {REQUIRED: pin}}
    return spec


def pod_condition(kind: str, status: str) -> Object:
    return {"lastProbeTime": None, "lastTransitionTime": "${created}", "status": status, "type": kind}


def running_status(rng: Random, spec: Object) -> Object:
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    return {
        "conditions": [pod_condition(kind, "True") for kind in kinds],
        "containerStatuses": [
            {
                "containerID": f"containerd://${{container}}{index:02x}",
                "image": item["image"],
                "imageID": f"{REGISTRY}/{item['name']}@sha256:{digest(rng)}",
                "lastState": {},
                "name": item["name"],
                "ready": True,
                "restartCount": 0,
                "started": True,
                "state": {"running": {"startedAt": "${created}"}},
            }
            for index, item in enumerate(spec["containers"])
        ],
        "hostIP": "${host}",
        "hostIPs": [{"ip": "${host}"}],
        "phase": "Running",
        "podIP": "${ip}",
        "podIPs": [{"ip": "${ip}"}],
        "qosClass": "Burstable",
        "startTime": "${created}",
    }


def pod_templates(rng: Random, workload: Workload, owner_uid: str) -> tuple[Object, Object]:
    """A running and a pending pod, with ${placeholders} for whatever differs between replicas."""
    revision = suffix(rng.getrandbits(32), 10)
    if workload.kind == "DaemonSet":
        kind, owner, revision_label = "DaemonSet", workload.name, "controller-revision-hash"
    else:
        kind, owner, revision_label = "ReplicaSet", f"{workload.name}-{revision}", "pod-template-hash"
    reference = {"apiVersion": "apps/v1", "blockOwnerDeletion": True, "controller": True}
    metadata = {
        "annotations": {
            "checksum/config": digest(rng),
            "prometheus.io/port": "8080",
            "prometheus.io/scrape": "true",
        },
        "creationTimestamp": "${created}",
        "generateName": f"{owner}-",
        "labels": {
            "app": workload.name,
            "app.kubernetes.io/managed-by": "Helm",
            "app.kubernetes.io/part-of": workload.namespace,
            "example.com/replica": "r-${suffix}",
            revision_label: revision,
        },
        "name": owner + "-${suffix}",
        "namespace": workload.namespace,
        "ownerReferences": [reference | {"kind": kind, "name": owner, "uid": owner_uid}],
        "resourceVersion": "${version}",
        "uid": "${uid}",
    }
    spec = pod_spec(rng, workload)
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata}
    refusal = pod_condition("PodScheduled", "False") | {"reason": "Unschedulable", "message": "no nodes are available"}
    return (
        pod | {"spec": spec | {"nodeName": "${node}"}, "status": running_status(rng, spec)},
        pod | {"spec": spec, "status": {"conditions": [refusal], "phase": "Pending", "qosClass": "Burstable"}},
    )


# --- Printing ---

_PLACEHOLDER = re.compile(r"\$\{(\w+)\}")
# Block style leaves more unquoted than flow style does. Times and versions would not read back as strings.
_PLAIN_IN_BLOCK = re.compile(r"(?!\$\{(created|version)\})(\w+://|\d+\.dkr\.|[\w-]*\$\{)\S*|[a-z]+( [A-Za-z]+)+")


def block(value: object, indent: str) -> str:
    """YAML in kubectl's style. The caller indents the first line."""
    if isinstance(value, dict) and value:
        lines = []
        for key, item in sorted(value.items()):
            if item and isinstance(item, dict | list):
                inner = indent + "  " if isinstance(item, dict) else indent
                lines.append(f"{key}:\n{inner}{block(item, inner)}")
            else:
                lines.append(f"{key}: {block(item, indent)}")
        return f"\n{indent}".join(lines)
    if isinstance(value, list) and value:
        return f"\n{indent}".join("- " + block(item, indent + "  ") for item in value)
    return value if isinstance(value, str) and _PLAIN_IN_BLOCK.fullmatch(value) else yaml_scalar(value)


@dataclass(frozen=True)
class Format:
    head: str
    item: Callable[[Object], str]
    separator: str
    tail: str


FORMATS = {
    "json": Format(
        '{\n    "apiVersion": "v1",\n    "items": [\n',
        lambda item: textwrap.indent(json.dumps(item, indent=4, sort_keys=True), " " * 8),
        ",\n",
        '\n    ],\n    "kind": "List",\n    "metadata": {\n        "resourceVersion": ""\n    }\n}\n',
    ),
    "yaml": Format(
        "apiVersion: v1\nitems:\n",
        lambda item: block([item], ""),
        "\n",
        '\nkind: List\nmetadata:\n  resourceVersion: ""\n',
    ),
}


def printed_pods(
    rng: Random, placements: Sequence[Placement], uids: dict[str, str], show: Callable[[Object], str]
) -> Iterator[str]:
    serial = 0
    for placement in sorted(placements, key=lambda item: (item.workload.namespace, item.workload.name)):
        workload = placement.workload
        # Printing is the slow part, so it is done once for each workload and filled in for each pod.
        running, pending = (
            _PLACEHOLDER.sub(r"%(\1)s", show(template).replace("%", "%%"))
            for template in pod_templates(rng, workload, uids[workload.name])
        )
        waiting = [None] * (workload.replicas - len(placement.nodes))
        for node in [*placement.nodes, *waiting]:
            serial += 1
            values = {
                "suffix": suffix(serial, 5),
                "token": suffix(rng.getrandbits(24), 5),
                "uid": uid(rng),
                "version": str(rng.randrange(10**8)),
                "created": timestamp(rng, 7),
            }
            if node is None:
                yield pending % values
            else:
                where = {"node": node.name, "host": node.address, "ip": address(64, serial)}
                yield running % (values | where | {"container": digest(rng)[:62]})


def write(path: Path, style: Format, seed: int, node_count: int, running: int, pending: int) -> None:
    rng = Random(seed)
    catalog = json.loads(CATALOG.read_text(encoding="utf-8"))
    types = read_types(catalog)
    nodes = [Node(index, ZONES[index % len(ZONES)], pick(rng, {1: 3, 2: 4, 4: 3})) for index in range(node_count)]
    placements = place(rng, nodes, running, pending)
    kinds = [choose_type(rng, node, types) for node in nodes]
    uids = {placement.workload.name: uid(rng) for placement in placements}

    def items() -> Iterator[str]:
        yield style.item(node_class())
        for daemon in base_daemon_sets():
            manifest = daemon.manifest()
            manifest["metadata"]["uid"] = uids[daemon.name]
            yield style.item(manifest)
        for node, kind in zip(nodes, kinds, strict=True):
            yield style.item(node_object(rng, node, kind, catalog["zones"][node.zone]))
        yield from printed_pods(rng, placements, uids, style.item)

    with path.open("w", encoding="utf-8") as out:
        out.write(style.head + style.item(node_pool()))
        out.writelines(style.separator + item for item in items())
        out.write(style.tail)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the file to write")
    parser.add_argument("--nodes", type=int, required=True, metavar="N")
    parser.add_argument("--running", type=int, required=True, metavar="N", help="running pods, DaemonSets' included")
    parser.add_argument("--pending", type=int, default=0, metavar="N", help="pending pods (default: 0)")
    parser.add_argument("--format", choices=FORMATS, default="json", help="(default: json)")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    args = parser.parse_args()
    daemons = len(base_daemon_sets())
    if args.nodes < len(ZONES):
        parser.error(f"--nodes must be at least {len(ZONES)}, one for each zone")
    if args.running < daemons * args.nodes:
        parser.error(f"--running must be at least {daemons * args.nodes}: each node runs {daemons} DaemonSet pods")
    if args.pending < 0:
        parser.error("--pending must not be negative")
    try:
        write(args.path, FORMATS[args.format], args.seed, args.nodes, args.running, args.pending)
    except (TooDenseError, OSError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
