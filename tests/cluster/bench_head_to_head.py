"""Gives Karpenter and dovetail the same seeded waves of Deployments, to rest, then scales down by a third, to rest.

Then dovetail takes over the fleet that Karpenter left. Costs are list prices, and the NodePool has the default budget.
dovetail plays the waves twice: with `--list-price`, and with its default flags.
"""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from beside.controller import Karpenter, require_loopback_only
from harness import objects, scenarios
from harness.account import Account
from harness.binary import binary
from harness.control_plane import ControlPlane
from harness.driver import Driver
from harness.project import CATALOG, ZONE, Json, crd_folder
from harness.views import name_of
from harness.waiting import SLOW, wait_until
from harness.world import World

WAVES, APPS_PER_WAVE = 4, 3
# Just over the default of --min-node-age.
AGING_MINUTES = 16
LONGEST_STEPS = 900
LIST_PRICE = ("--list-price",)

Waves = list[list[Json]]


@dataclass
class Run:
    """Hourly costs, and the evictions of both phases."""

    at_rest: float
    scaled_down: float
    evictions: int


@dataclass
class Takeover:
    """Hourly savings on Karpenter's scaled-down fleet."""

    promised: float
    saved: float


@dataclass
class Result:
    karpenter: Run
    at_list_price: Run
    by_default: Run
    takeover: Takeover
    least: Run


def random_waves(seed: int) -> Waves:
    """150 to 200 pods in all. Replicas are multiples of three, so that a third is exact."""
    rng = random.Random(seed)
    while True:
        waves = [[random_app(rng, f"app-{wave}-{app}") for app in range(APPS_PER_WAVE)] for wave in range(WAVES)]
        if 150 <= sum(app["spec"]["replicas"] for wave in waves for app in wave) <= 200:
            return waves


def random_app(rng: random.Random, app: str) -> Json:
    cpu = rng.choice((100, 250, 300, 500, 750, 1000, 1500))
    memory = cpu * rng.choice((1, 2, 2, 3, 4, 4, 6, 8))
    rules = {"topologySpreadConstraints": [objects.spread(app, ZONE)]} if rng.random() < 0.15 else {}
    return objects.deployment(app, 3 * rng.randint(1, 9), f"{cpu}m", f"{memory}Mi", **rules)


def node_agents() -> list[Json]:
    """Without the priority, one can lose its room on a new node to the apps, and Karpenter leaves it Pending."""
    agents = scenarios.daemon_sets()
    for agent in agents:
        agent["spec"]["template"]["spec"]["priorityClassName"] = "system-node-critical"
    return agents


def least_possible(waves: Waves) -> Run:
    """The bounds that dovetail proves for all of the pods at once, which no controller can beat."""

    def bound(thirds: int) -> float:
        apps = [app for wave in waves for app in wave]
        scaled = [app | {"spec": app["spec"] | {"replicas": app["spec"]["replicas"] * thirds // 3}} for app in apps]
        items = [objects.node_class(), objects.node_pool(), *node_agents(), *scaled]
        command = [binary(), "plan", "-f", "-", "-o", "json", "--catalog", str(CATALOG), *LIST_PRICE]
        done = subprocess.run(
            command, input=json.dumps({"kind": "List", "items": items}), text=True, check=True, stdout=subprocess.PIPE
        )
        return float(json.loads(done.stdout)["lowerBound"])

    return Run(bound(3), bound(2), 0)


def note(world: World, what: str) -> None:
    fleet = f"{len(world.compute.running)} nodes, {world.compute.hourly_cost:.3f} $/h"
    print(f"{time.strftime('%T')} {world.folder.name}: {what}: {fleet}", file=sys.stderr, flush=True)


def play(world: World, waves: Waves, come_to_rest: Callable[[], None], evictions: Callable[[], list[str]]) -> Run:
    for wave in waves:
        world.kube.create_all(wave)
        wait_until("the wave is running", world.apps_run, SLOW, interval=1)
    note(world, "all waves run")
    come_to_rest()
    note(world, "at rest")
    at_rest = world.compute.hourly_cost
    for app in (app for wave in waves for app in wave):
        world.scale(name_of(app), app["spec"]["replicas"] * 2 // 3)
    come_to_rest()
    # Without the DaemonSets' pods, and with each pod once, however often it was asked to go.
    evicted = {pod for pod in evictions() if pod.startswith("app-")}
    note(world, f"at rest after the scale-down, {len(evicted)} evictions in all")
    return Run(at_rest, world.compute.hourly_cost, len(evicted))


def rest_dovetail(world: World, driver: Driver, flags: tuple[str, ...]) -> None:
    """Lets a quarter of an hour pass whenever dovetail is idle, until that brings no further step."""

    def is_idle() -> bool:
        return world.settled() and not world.dovetail.plan(*flags)["removals"] and world.settled()

    driver.until("the fleet has settled", world.settled, LONGEST_STEPS)
    fleet = None
    while fleet != (fleet := [instance.id for instance in world.compute.running]):
        world.pass_minutes(AGING_MINUTES)
        driver.until("dovetail is idle", is_idle, LONGEST_STEPS)


def under_dovetail(world: World, waves: Waves, flags: tuple[str, ...]) -> Run:
    with world.drive("loop", *flags) as driver:
        return play(world, waves, lambda: rest_dovetail(world, driver, flags), world.evictions)


def under_karpenter(world: World, waves: Waves) -> Run:
    with Karpenter(world) as karpenter:
        karpenter.start()
        run = play(world, waves, karpenter.come_to_rest, karpenter.evictions)
        karpenter.stop()
    return run


def take_over(world: World) -> Takeover:
    before = world.compute.hourly_cost
    world.pass_minutes(AGING_MINUTES)
    plan = world.dovetail.plan(*LIST_PRICE, "--ignore-budgets")
    promised = plan["hourlySavings"] - plan["hourlyCost"]
    with world.drive("loop", *LIST_PRICE) as driver:
        rest_dovetail(world, driver, LIST_PRICE)
    note(world, f"taken over, where the plan promised {before - promised:.3f} $/h")
    return Takeover(promised, before - world.compute.hourly_cost)


@contextlib.contextmanager
def empty_cluster(plane: ControlPlane, account: Account, folder: Path) -> Iterator[World]:
    folder.mkdir()
    with World(plane, account, folder) as world:
        world.create(objects.node_class(), objects.node_pool(consolidate=True), *node_agents())
        yield world
    world.audit()


def measure(plane: ControlPlane, account: Account, folder: Path, seed: int) -> Result:
    waves = random_waves(seed)
    with empty_cluster(plane, account, folder / f"seed-{seed}-karpenter") as world:
        karpenter, takeover = under_karpenter(world, waves), take_over(world)
    with empty_cluster(plane, account, folder / f"seed-{seed}-list-price") as world:
        at_list_price = under_dovetail(world, waves, LIST_PRICE)
    with empty_cluster(plane, account, folder / f"seed-{seed}-default") as world:
        return Result(karpenter, at_list_price, under_dovetail(world, waves, ()), takeover, least_possible(waves))


def table(title: str, results: list[Result]) -> str:
    """In Markdown, summed over the results."""

    def row(name: str, figure: Callable[[Run], float], digits: int) -> str:
        theirs = [figure(result.karpenter) for result in results]
        cells = [name, f"{sum(theirs):.{digits}f}"]
        for ours in zip(*((figure(one.at_list_price), figure(one.by_default)) for one in results), strict=True):
            change = f"{sum(ours) / sum(theirs) - 1:+.1%}, " if sum(theirs) else ""
            worse = sum(round(own - other, 6) > 0 for own, other in zip(ours, theirs, strict=True))
            cells.append(f"{sum(ours):.{digits}f} ({change}worse on {worse})")
        cells.append(f"{sum(figure(result.least) for result in results):.{digits}f}")
        return f"| {' | '.join(cells)} |"

    taken = sum(result.karpenter.scaled_down for result in results)
    saved = sum(result.takeover.saved for result in results) / taken
    promised = sum(result.takeover.promised for result in results) / taken
    lines = [
        f"| {title} | Karpenter | dovetail `--list-price` | dovetail by default | proven least |",
        "| --- | ---: | ---: | ---: | ---: |",
        row("$/h at rest", lambda run: run.at_rest, 2),
        row("$/h after the scale-down", lambda run: run.scaled_down, 2),
        row("evictions in all", lambda run: run.evictions, 0),
        f"| taking over a rested fleet | | {saved:.1%}, where `plan --ignore-budgets` promised {promised:.1%} | | |",
    ]
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-head-to-head", description=__doc__)
    parser.add_argument("--seeds", type=int, default=4, metavar="NUMBER", help="how many to run (default: 4)")
    parser.add_argument("--first-seed", type=int, default=0, metavar="SEED")
    parser.add_argument("--logs", type=Path, metavar="FOLDER", help="a new folder in which to keep the logs")
    args = parser.parse_args()
    if args.seeds < 1:
        parser.error("--seeds must be at least 1")
    require_loopback_only()
    results = []
    with tempfile.TemporaryDirectory(prefix="dovetail-bench-") as name:
        folder = (args.logs or Path(name) / "logs").resolve()
        folder.mkdir(parents=True)
        with ControlPlane(folder, crd_folder()) as plane, Account(folder) as account:
            for seed in range(args.first_seed, args.first_seed + args.seeds):
                results.append(measure(plane, account, folder, seed))
                print(table(f"seed {seed}", results[-1:]), flush=True)
    if len(results) > 1:
        print(table(f"{len(results)} seeds", results))


if __name__ == "__main__":
    main()
