"""Shrinks seeded fleets to 40% of their pods, and reports where consolidation at default flags comes to rest."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from harness import scenarios, shrinking
from harness.account import Account
from harness.control_plane import ControlPlane
from harness.project import crd_folder
from harness.views import name_of
from harness.world import World

TARGET = 0.08
ROW = "{:>5} {:>5} {:>10} {:>7} {:>7} {:>7} {:>9} {:>8}"


def measure(world: World, seed: int, budget: str | None) -> float:
    """The share by which the fleet at rest is dearer than a fresh plan."""
    pool, apps = scenarios.random_apps(seed)
    if budget is not None:
        pool["spec"]["disruption"]["budgets"] = [{"nodes": budget}]
    shrunk = shrinking.provision_and_shrink(world, pool, apps)
    before, start = len(world.compute.running), time.monotonic()
    with world.drive("loop") as driver:
        shrinking.come_to_rest(world, driver)
    excess = world.compute.hourly_cost / shrunk.fresh_cost - 1
    pods = sum(app["spec"]["replicas"] for app in shrunk.apps)
    evictions = sum(name.startswith(tuple(map(name_of, apps))) for name in world.evictions())
    nodes = f"{before} to {len(world.compute.running)}"
    costs = f"{shrunk.fresh_cost:.3f}", f"{world.compute.hourly_cost:.3f}", f"{excess:+.1%}"
    print(ROW.format(seed, pods, nodes, *costs, evictions, f"{time.monotonic() - start:.0f}"), flush=True)
    return excess


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-settle", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 20), metavar=("FIRST", "END"))
    parser.add_argument("--budget", help="the NodePool's disruption budget, in place of the default 10%%")
    args = parser.parse_args()
    print(ROW.format("seed", "pods", "nodes", "fresh", "at rest", "excess", "evictions", "seconds"), flush=True)
    excesses = []
    with tempfile.TemporaryDirectory(prefix="dovetail-bench-") as name:
        folder = Path(name)
        with ControlPlane(folder, crd_folder()) as plane, Account(folder) as account:
            for seed in range(*args.seeds):
                (folder / str(seed)).mkdir()
                with World(plane, account, folder / str(seed)) as world:
                    excesses.append(measure(world, seed, args.budget))
                world.audit()
    within = sum(excess <= TARGET for excess in excesses)
    print(f"median {statistics.median(excesses):+.1%}, most {max(excesses):+.1%}")
    print(f"{within} of {len(excesses)} within {TARGET:.0%}")


if __name__ == "__main__":
    main()
