"""`plan --report`, opened in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import objects
from harness.project import ROOT

HOSTILE = "<img src=x onerror=\"document.title='run'\"></td></table>"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]

MEASURE = """<script>addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const width = (element) => element.getBoundingClientRect().width;
  const height = document.documentElement.scrollHeight;
  all("details").forEach((details) => details.open = true);
  const bar = document.querySelector("#nodes .bar");
  const facts = {
    title: document.title,
    opening: all("header h1, header .saving").map((line) => line.textContent),
    images: all("img").length,
    fetched: performance.getEntriesByType("resource").length,
    nodes: all("#nodes tbody tr").length,
    filled: [...bar.children].reduce((sum, part) => sum + width(part), 0) / width(bar),
    costs: all("#cost tbody td:first-child").map((cell) => cell.textContent),
    leftOut: document.querySelector("#left-out")?.textContent,
    height,
    width: innerWidth,
    sideways: document.documentElement.scrollWidth > document.documentElement.clientWidth,
    scrollBoxes: all("body *:not(.bar)").filter((element) => getComputedStyle(element).overflow != "visible").length,
  };
  parent.document.body.textContent = JSON.stringify(facts);
})</script>"""


def planned(page: Path, *arguments: str, manifests: str = "") -> dict:
    command = [os.environ["DOVETAIL_BIN"], "plan", *arguments, "--report", str(page), "-o", "json"]
    return json.loads(
        subprocess.run(command, input=manifests, text=True, capture_output=True, check=True, env={}).stdout
    )


def measured(report: Path, width: int) -> dict:
    """The page's policy forbids all scripts. It is taken out, so that escaping alone has to keep names inert."""
    text, policies = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", report.read_text())
    assert policies == 1
    # In a frame, since Chromium's window cannot be as narrow as a phone.
    framed, page = html.escape(text.replace("</head>", MEASURE + "</head>")), report.with_name("frame.html")
    page.write_text(
        f'<!doctype html><meta charset="utf-8"><iframe width="{width}" height="900" srcdoc="{framed}"></iframe>'
    )
    browser = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, BROWSERS)), None)
    assert browser, "no Chromium is on the PATH; install it, or name it in CHROMIUM"
    command = [browser, *QUIET, f"--user-data-dir={page.parent / 'profile'}", "--window-size=1200,900"]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    dom = subprocess.run([*command, "--dump-dom", page.as_uri()], capture_output=True, text=True, timeout=180).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_the_report_holds_a_thousand_nodes_and_keeps_names_as_text(tmp_path: Path):
    items = [objects.node_pool(types=["m6a.large"]), objects.deployment("web", 1000, "1500m", "1Gi")]
    items.append(objects.pod(HOSTILE, "giant", "1", "900Gi"))
    page = tmp_path / "plan.html"
    planned(page, "-f", "-", manifests=json.dumps(items))

    facts = measured(page, 1200)

    assert (facts["title"], facts["images"], facts["fetched"]) == ("dovetail plan", 0, 0)
    assert HOSTILE in facts["leftOut"]
    assert "short by" in facts["leftOut"]
    assert facts["costs"] == ["This plan", "With greedy packing", "No plan can cost less than"]
    assert facts["nodes"] == 1000
    assert facts["filled"] == pytest.approx(1, abs=0.01)
    assert facts["height"] < 3000
    assert not facts["sideways"]
    assert not facts["scrollBoxes"]


def test_the_report_opens_with_the_saving_and_fits_a_phone(tmp_path: Path):
    page, cluster = tmp_path / "plan.html", tmp_path / "prod.yaml"
    manifests = (ROOT / "docs/guide/cluster.yaml").read_text()
    cluster.write_text(re.sub(r"node-(\d)", r"ip-192-168-100-10\1.ec2.internal", manifests))
    bill = planned(page, "-f", str(cluster), "--ignore-budgets")["bill"]
    before, after = (bill[side]["total"] * 730 for side in ("before", "after"))

    facts = measured(page, 400)

    assert facts["opening"][0] == "prod.yaml, us-east-1"
    figures = [float(figure.replace(",", "")) for figure in re.findall(r"\d[\d,.]*", facts["opening"][1])]
    assert figures == pytest.approx([before - after, 100 * (1 - after / before), before], abs=0.06)
    assert (facts["width"], facts["sideways"], facts["scrollBoxes"]) == (400, False, 0)
