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

HOSTILE = "<img src=x onerror=\"document.title='run'\"></td></table>"
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]

MEASURE = """<script>addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const width = (element) => element.getBoundingClientRect().width;
  const bar = document.querySelector("#nodes .bar");
  const facts = {
    title: document.title,
    images: all("img").length,
    fetched: performance.getEntriesByType("resource").length,
    nodes: all("#nodes tbody tr").length,
    filled: [...bar.children].reduce((sum, part) => sum + width(part), 0) / width(bar),
    costs: all("#cost tbody td:first-child").map((cell) => cell.textContent),
    leftOut: document.querySelector("#left-out").textContent,
    height: document.documentElement.scrollHeight,
    sideways: document.documentElement.scrollWidth > innerWidth,
  };
  document.body.textContent = JSON.stringify(facts);
})</script>"""


def measured(page: Path) -> dict:
    """The page's policy forbids all scripts. It is taken out, so that escaping alone has to keep names inert."""
    text, policies = re.subn(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", page.read_text())
    assert policies == 1
    page.write_text(text.replace("</head>", MEASURE + "</head>"))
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
    command = [os.environ["DOVETAIL_BIN"], "plan", "-f", "-", "--report", str(page)]
    subprocess.run(command, input=json.dumps(items), text=True, capture_output=True, check=True, env={})

    facts = measured(page)

    assert (facts["title"], facts["images"], facts["fetched"]) == ("dovetail plan", 0, 0)
    assert HOSTILE in facts["leftOut"]
    assert "short by" in facts["leftOut"]
    assert facts["costs"] == ["This plan", "With greedy packing", "No plan can cost less than"]
    assert facts["nodes"] == 1000
    assert facts["filled"] == pytest.approx(1, abs=0.01)
    assert facts["height"] < 3000
    assert not facts["sideways"]
