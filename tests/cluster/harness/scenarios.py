"""Clusters that several tests start from."""

import random
from collections.abc import Sequence

from . import objects
from .project import HOSTNAME, ZONE, Json

SMALL_FLEET = 3


def small(types: Sequence[str] = ("m6a.xlarge",), capacity_types: Sequence[str] = ("on-demand",)) -> list[Json]:
    """Twelve pods that fill exactly three 4-vCPU nodes however the work is split, so any fourth launch is a fault."""
    return [
        objects.node_class(),
        objects.node_pool(types=types, capacity_types=capacity_types),
        *daemon_sets(),
        objects.deployment("web", 4 * SMALL_FLEET, "900m", "1Gi"),
    ]


def daemon_sets() -> list[Json]:
    """The second has no wildcard toleration, so a hold keeps it off a node."""
    return [
        objects.daemon_set("network", "50m", "64Mi", tolerations=objects.TOLERATE_ALL),
        objects.daemon_set("logs", "150m", "256Mi"),
    ]


def mixed() -> list[Json]:
    """200 pods of six shapes, with spread and anti-affinity, and two DaemonSets."""
    return [
        objects.node_class(),
        objects.node_pool(consolidate=True),
        *daemon_sets(),
        objects.deployment("web", 60, "250m", "512Mi", topologySpreadConstraints=[objects.spread("web", ZONE)]),
        objects.deployment("api", 50, "500m", "1Gi"),
        objects.deployment("worker", 40, "1100m", "1500Mi"),
        objects.deployment("cache", 15, "300m", "5Gi"),
        objects.deployment("sidekick", 30, "100m", "128Mi"),
        objects.deployment("db", 5, "2", "9Gi", affinity={"podAntiAffinity": objects.affinity_to("db", HOSTNAME)}),
    ]


def random_apps(seed: int) -> tuple[Json, list[Json]]:
    """A NodePool with the default budget, and three to seven Deployments whose replicas are multiples of five."""
    rng = random.Random(seed)
    sizes = ("large", "xlarge", "2xlarge", "4xlarge")[: rng.randint(2, 4)]
    types = [f"{family}.{size}" for family in ("c6a", "m6a", "r6a") for size in sizes]
    apps = []
    for app in (f"app-{index}" for index in range(rng.randint(3, 7))):
        cpu = rng.choice((100, 250, 300, 500, 750, 1000, 1500))
        memory = cpu * rng.choice((1, 2, 2, 3, 4, 4, 6, 8))
        rules = {"topologySpreadConstraints": [objects.spread(app, ZONE)]} if rng.random() < 0.15 else {}
        apps.append(objects.deployment(app, 5 * rng.randint(1, 10), f"{cpu}m", f"{memory}Mi", **rules))
    return objects.node_pool(types=types, consolidate=True), apps
