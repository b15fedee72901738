#!/usr/bin/env python3
"""Cuts a file of every region's prices down to regions.json, which the binary embeds."""

import argparse
import json
from pathlib import Path

KEPT = ["onDemand", "spotRegionAverage"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="with a date, its columns, and by region and type a row of prices")
    source = json.loads(parser.parse_args().source.read_text())
    places = [source["columns"].index(name) for name in KEPT]
    rows = [
        f"{json.dumps(region)}:"
        + json.dumps({name: [row[at] for at in places] for name, row in types.items()}, separators=(",", ":"))
        for region, types in sorted(source["regions"].items())
    ]
    text = f'{{"date":{json.dumps(source["date"])},"regions":{{\n' + ",\n".join(rows) + "\n}}\n"
    (Path(__file__).parent / "regions.json").write_text(text)


if __name__ == "__main__":
    main()
