#!/usr/bin/env python3
"""Writes the benchmark inputs in bench-data/inputs from fixed seeds."""

import argparse
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from random import Random

from workloads import (
    ARCH,
    AWS,
    BATCH,
    DATABASE,
    HOSTNAME,
    SERVICE,
    ZONE,
    ZONES,
    Object,
    Workload,
    base_daemon_sets,
    daemon_set,
    draw,
    node_class,
    node_pool,
    node_terms,
    pick,
    replica_counts,
    requirement,
    yaml_scalar,
)

INPUTS = Path(__file__).resolve().parent / "inputs"
GPU = "nvidia.com/gpu"


def cluster(pools: Iterable[Object], workloads: Iterable[Workload]) -> list[Object]:
    return [*pools, node_class(), *(workload.manifest() for workload in [*base_daemon_sets(), *workloads])]


def services(rng: Random, pods: int, count: int) -> list[Workload]:
    workloads = draw(rng, "web", replica_counts(rng, pods, count), SERVICE)
    for workload in workloads:
        if workload.replicas == 1:
            continue
        if rng.random() < 0.7:
            workload.spread(ZONE)
        rule = rng.random()
        # One to a node is asked of small services; large ones settle for a cap.
        if rule < 0.12 and workload.replicas <= 12:
            workload.keep_apart(HOSTNAME)
        elif rule < 0.25:
            workload.spread(HOSTNAME, max(2, workload.replicas // rng.randint(5, 15)))
    return workloads


def jobs(rng: Random, pods: int, count: int) -> list[Workload]:
    return draw(rng, "job", replica_counts(rng, pods, count, sigma=1.6), BATCH, "Job")


def web(rng: Random, pods: int, count: int, max_vcpus: int | None = None) -> list[Object]:
    return cluster([node_pool(max_vcpus=max_vcpus)], services(rng, pods, count))


def batch(rng: Random, pods: int, count: int) -> list[Object]:
    return cluster([node_pool()], jobs(rng, pods, count))


def gpu(rng: Random) -> list[Object]:
    taint = {"key": GPU, "effect": "NoSchedule"}
    pools = [node_pool(), node_pool("gpu", categories=("g", "p"), min_generation=4, taints=[taint])]
    plugin = daemon_set("nvidia-device-plugin", 50, 64)
    plugin.rules["nodeSelector"] = {AWS + "instance-gpu-manufacturer": "nvidia"}
    workloads = [plugin, *services(rng, 400, 20)]
    for index, replicas in enumerate(replica_counts(rng, 600, 36)):
        gpus = pick(rng, {1: 72, 2: 12, 4: 10, 8: 6})
        cores = gpus * pick(rng, {1: 2, 2: 4, 3: 4, 4: 4, 6: 3, 8: 2, 10: 1})
        gib = gpus * pick(rng, {4: 2, 8: 4, 12: 4, 16: 4, 24: 3, 32: 2, 48: 1})
        prefix, kind = ("serve", "Deployment") if gpus == 1 else ("train", "Job")
        workload = Workload(f"{prefix}{index}", replicas, cores * 1000, gib * 1024, kind, extended={GPU: str(gpus)})
        workload.rules["tolerations"] = [{"key": GPU, "operator": "Exists"}]
        if rng.random() < 0.4:
            workload.require(requirement(AWS + "instance-gpu-memory", "Gt", pick(rng, {"20000": 3, "40000": 1})))
        workloads.append(workload)
    return cluster(pools, workloads)


def storage_class(name: str, provisioner: str) -> Object:
    return {
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {"name": name},
        "provisioner": provisioner,
        "volumeBindingMode": "WaitForFirstConsumer",
    }


def claim_spec(class_name: str, gib: int) -> Object:
    return {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": class_name,
        "resources": {"requests": {"storage": f"{gib}Gi"}},
    }


def bound_claim(name: str, gib: int, zone: str) -> list[Object]:
    volume = {
        "accessModes": ["ReadWriteOnce"],
        "capacity": {"storage": f"{gib}Gi"},
        "csi": {"driver": "ebs.csi.aws.com", "volumeHandle": f"vol-{name}"},
        "nodeAffinity": {"required": node_terms(requirement(ZONE, "In", zone))},
    }
    claim = claim_spec("gp3", gib) | {"volumeName": name}
    return [
        {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}, "spec": volume},
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": claim},
    ]


def stateful(rng: Random) -> list[Object]:
    storage = [storage_class("gp3", "ebs.csi.aws.com"), storage_class("local", "topolvm.io")]
    workloads = draw(rng, "db", replica_counts(rng, 500, 44, sigma=0.9), DATABASE, "StatefulSet")
    for workload in workloads:
        local = rng.random() < 0.2
        gib = pick(rng, {20: 3, 50: 4, 100: 5, 200: 3, 500: 2, 1000: 1})
        workload.claims.append({"metadata": {"name": "data"}, "spec": claim_spec("local" if local else "gp3", gib)})
        if not local and workload.replicas <= 9 and rng.random() < 0.4:
            # These have run before, so their volumes hold them to a zone.
            first = rng.randrange(len(ZONES))
            for index in range(workload.replicas):
                storage += bound_claim(f"data-{workload.name}-{index}", gib, ZONES[(first + index) % len(ZONES)])
        elif rng.random() < 0.6:
            workload.spread(ZONE)
        if not local and rng.random() < 0.2:
            workload.claims.append({"metadata": {"name": "log"}, "spec": claim_spec("gp3", 20)})
        if workload.replicas <= 9 and rng.random() < 0.5:
            workload.keep_apart(HOSTNAME)
    return cluster([node_pool(categories=("c", "m", "r", "i"), min_generation=4)], workloads) + storage


def daemonsets(rng: Random) -> list[Object]:
    daemons = [daemon_set("node-exporter", 100, 180), daemon_set("node-local-dns", 25, 64)]
    daemons.append(daemon_set("security-sensor", 200, 512))
    for name, cpu, memory, expression in [
        ("metrics-small", 200, 256, requirement(AWS + "instance-cpu", "Lt", "17")),
        ("metrics-large", 800, 1536, requirement(AWS + "instance-cpu", "Gt", "16")),
        ("numa-tuner", 250, 256, requirement(AWS + "instance-cpu", "Gt", "63")),
        ("profiler-amd64", 150, 384, requirement(ARCH, "In", "amd64")),
        ("profiler-arm64", 100, 256, requirement(ARCH, "In", "arm64")),
    ]:
        daemons.append(daemon_set(name, cpu, memory))
        daemons[-1].require(expression)
    workloads = services(rng, 1000, 50)
    for workload in workloads:
        if rng.random() < 0.4:
            workload.rules["nodeSelector"] = {ARCH: "amd64"}
    return cluster([node_pool(architectures=("amd64", "arm64"))], daemons + workloads)


def spot(rng: Random) -> list[Object]:
    workloads = services(rng, 2000, 45)
    for workload in workloads:
        if rng.random() < 0.3:
            workload.rules["nodeSelector"] = {"karpenter.sh/capacity-type": "on-demand"}
    return cluster([node_pool(capacity_types=("spot", "on-demand"))], workloads + jobs(rng, 3000, 45))


def mixed(rng: Random) -> list[Object]:
    rules: dict[str, Callable[[Workload], None]] = {
        "plain": lambda workload: None,
        "zonespread": lambda workload: workload.spread(ZONE),
        "hostspread": lambda workload: workload.spread(HOSTNAME, pick(rng, {1: 2, 2: 2, 3: 1, 5: 1})),
        "together": lambda workload: workload.keep_together(ZONE),
        "apart": lambda workload: workload.keep_apart(HOSTNAME),
    }
    workloads = []
    for prefix, apply in rules.items():
        for workload in draw(rng, prefix, replica_counts(rng, 1000, 18), SERVICE):
            apply(workload)
            workloads.append(workload)
    return cluster([node_pool()], workloads)


RECIPES: dict[str, Callable[[Random], list[Object]]] = {
    "web-100": partial(web, pods=100, count=14),
    "web-2k": partial(web, pods=2000, count=90),
    "web-2k-capped": partial(web, pods=2000, count=90, max_vcpus=16),
    "batch-10k": partial(batch, pods=10_000, count=100),
    "batch-100k": partial(batch, pods=100_000, count=240),
    "gpu-1k": gpu,
    "stateful-500": stateful,
    "daemonsets-1k": daemonsets,
    "spot-5k": spot,
    "mixed-5k": mixed,
}


def flow(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    return yaml_scalar(value)


def render(name: str) -> str:
    # The name is the seed, so none is hand-picked; a capped input gets its twin's pods.
    objects = RECIPES[name](Random(name.removesuffix("-capped")))
    documents = ("".join(f"{key}: {flow(value)}\n" for key, value in item.items()) for item in objects)
    return "# Written by bench-data/generate.py; do not edit.\n" + "---\n".join(documents)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the files are not current")
    check = parser.parse_args().check
    wanted = {INPUTS / f"{name}.yaml": render(name).encode() for name in RECIPES}
    if check:
        found = {path: path.read_bytes() for path in INPUTS.glob("*.yaml")}
        stale = sorted(path.name for path in wanted | found if wanted.get(path) != found.get(path))
        if stale:
            sys.exit(f"not what bench-data/generate.py writes: {', '.join(stale)}")
        return
    INPUTS.mkdir(exist_ok=True)
    for path, text in wanted.items():
        path.write_bytes(text)


if __name__ == "__main__":
    main()
