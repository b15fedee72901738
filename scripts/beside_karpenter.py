"""Runs Karpenter's scheduler, greedy and the optimizer on each input, and prints a Markdown table."""

import argparse
import json
import multiprocessing
import os
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parent.parent / "bench-data"
ALLOWS_SPOT = re.compile(r"karpenter\.sh/capacity-type, operator: In, values: \[[^\]]*spot")
HEADINGS = (
    "input",
    "Karpenter, $/h",
    "greedy, $/h",
    "dovetail, $/h",
    "saving",
    "proven gap",
    "nodes",
    "CPU seconds",
    "peak MB",
)


@dataclass(frozen=True)
class Run:
    output: dict[str, Any]
    seconds: float
    megabytes: float


def run(*command: str | Path) -> Run:
    """From a fresh process, since a child's peak memory starts at its parent's."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(measure, command)


def measure(*command: str | Path) -> Run:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise RuntimeError(f"{command} ended with status {process.returncode}")
        output.seek(0)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Run(json.load(output), usage.ru_utime + usage.ru_stime, peak / 1e6)


def fair_catalog(catalog: Path, workload: Path) -> str:
    """In EC2 nearly every type has a spot price. Karpenter would lose by those that lack one in the catalog."""
    content = json.loads(catalog.read_text())
    if ALLOWS_SPOT.search(workload.read_text()):
        content["instanceTypes"] = [kind for kind in content["instanceTypes"] if kind.get("spot")]
    return json.dumps(content)


def row(name: str, theirs: Run, greedy: Run, ours: Run) -> tuple[str, ...]:
    result, plan = theirs.output, ours.output
    is_whole = result["placed"] == result["pods"] and not plan["unschedulable"]
    return (
        f"`{name}`",
        f"{result['hourlyCost']:,.2f}" if is_whole else f"placed {result['placed'] / result['pods']:.0%}",
        f"{greedy.output['hourlyCost']:,.2f}",
        f"{plan['hourlyCost']:,.2f}",
        f"{1 - plan['hourlyCost'] / result['hourlyCost']:.1%}" if is_whole else "",
        f"{plan['gap']:.2%}",
        f"{result['nodes']}, {len(plan['nodeClaims'])}",
        f"{theirs.seconds:.2f}, {ours.seconds:.2f}",
        f"{theirs.megabytes:.0f}, {ours.megabytes:.0f}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dovetail")
    parser.add_argument("karpenter")
    parser.add_argument("--catalog", type=Path, default=DATA / "catalog.json")
    parser.add_argument("inputs", nargs="*", type=Path, default=[DATA / "example.yaml", *sorted(DATA.glob("inputs/*"))])
    args = parser.parse_args()
    print("|", " | ".join(HEADINGS), "|\n| --- |" + " ---: |" * (len(HEADINGS) - 1))
    ratios = []
    for workload in args.inputs:
        with tempfile.NamedTemporaryFile("w", suffix=".json") as catalog:
            print(fair_catalog(args.catalog, workload), file=catalog, flush=True)
            plan = (args.dovetail, "plan", "-f", workload, "--catalog", catalog.name, "--list-price", "-o", "json")
            theirs, greedy, ours = (
                run(args.karpenter, catalog.name, workload),
                run(*plan, "--strategy=greedy"),
                run(*plan),
            )
        print("|", " | ".join(row(workload.stem, theirs, greedy, ours)), "|", flush=True)
        ratios.append(theirs.seconds / ours.seconds)
    median = statistics.median(ratios)
    print(f"\nPairs are Karpenter's, then dovetail's. Karpenter took a median {median:.1f} times the CPU time.")


if __name__ == "__main__":
    main()
