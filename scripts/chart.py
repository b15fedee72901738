#!/usr/bin/env python3
"""Draws the saving over greedy for each input: dovetail compare -o json | scripts/chart.py > savings.svg"""

import argparse
import json
import math
import sys
from dataclasses import dataclass
from html import escape
from typing import Any

# Mid-tones: a page's theme need not be the system's, so the same colours must do on white and on black.
TEXT = "#757d87"
BAR = "#2f81f7"
MARK = "#d9730d"

PLOT_WIDTH = 440
ROW_HEIGHT = 28
TOP = 92
CHARACTER_WIDTH = 8


@dataclass(frozen=True)
class Row:
    name: str
    saving: float
    ceiling: float | None
    """The saving of a plan that costs no more than the lower bound."""


def read_rows(report: Any) -> list[Row]:
    if report["formatVersion"] != 1:
        raise ValueError(f"formatVersion is {report['formatVersion']}, not 1")
    rows = []
    for entry in report["inputs"]:
        greedy, bound = entry["greedy"]["hourlyCost"], entry["optimal"].get("lowerBound")
        ceiling = 1 - bound / greedy if bound is not None and greedy > 0 else None
        rows.append(Row(str(entry["name"]), float(entry["saving"]), ceiling))
    if not rows:
        raise ValueError("it has no inputs")
    return rows


def ticks(rows: list[Row]) -> list[int]:
    """Round percentages that span zero and every value."""
    values = [0.0, *(100 * value for row in rows for value in (row.saving, row.ceiling) if value is not None)]
    low, high = min(values), max(*values, 1)
    step = next(step for power in range(20) for unit in (1, 2, 5) if high - low <= 7 * (step := unit * 10**power))
    return list(range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step))


def text(x: float, y: float, content: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{style}>{escape(content)}</text>'


def rectangle(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    box = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {box} fill="{colour}" fill-opacity="{opacity}"/>'


def draw(rows: list[Row]) -> str:
    scale = ticks(rows)
    left = 28 + CHARACTER_WIDTH * max(len(row.name) for row in rows)
    bottom = TOP + ROW_HEIGHT * len(rows)
    right = left + PLOT_WIDTH
    width, height = right + 156, bottom + 34

    def x(fraction: float) -> float:
        return left + PLOT_WIDTH * (100 * fraction - scale[0]) / (scale[-1] - scale[0])

    title = "Hourly cost saved over greedy packing"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
        f' role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="{TEXT}">',
        f"<title>{title}</title>",
        text(16, 28, title, style=' font-size="16" font-weight="bold"'),
        rectangle(16, 44, 18, 12, BAR),
        text(40, 55, "dovetail's plan"),
        rectangle(160, 41, 3, 18, MARK),
        text(171, 55, "the most that any plan could save, by the proven bound"),
        text(right + 68, TOP - 6, "saving", "end"),
        text(right + 140, TOP - 6, "at most", "end"),
    ]
    for tick in scale:
        parts.append(rectangle(x(tick / 100) - 0.5, TOP, 1, bottom - TOP, TEXT, 0.25 if tick else 1))
        parts.append(text(x(tick / 100), bottom + 18, f"{tick}%", "middle"))
    for index, row in enumerate(rows):
        middle = TOP + ROW_HEIGHT * (index + 0.5)
        start, end = sorted((x(0), x(row.saving)))
        parts.append(text(left - 12, middle + 4.5, row.name, "end"))
        parts.append(rectangle(start, middle - 8, end - start, 16, BAR))
        parts.append(text(right + 68, middle + 4.5, f"{row.saving:.1%}", "end", ' font-weight="bold"'))
        if row.ceiling is not None:
            parts.append(rectangle(x(row.ceiling) - 1.5, middle - 11, 3, 22, MARK))
            parts.append(text(right + 140, middle + 4.5, f"{row.ceiling:.1%}", "end"))
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.parse_args()
    try:
        rows = read_rows(json.load(sys.stdin.buffer))
    except (KeyError, TypeError, ValueError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        parser.exit(2, f"error: stdin is not the output of `dovetail compare -o json`: {problem}\n")
    sys.stdout.buffer.write(draw(rows).encode())


if __name__ == "__main__":
    main()
