"""The output that the guide and the README show is the binary's. UPDATE_GENERATED=1 renews it."""

import os
import re
import shlex
import subprocess

import pytest

from harness.project import ROOT

BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.DOTALL | re.MULTILINE)
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
# The solves behind advice have seconds at most, which an unoptimised build on a busy machine can overrun.
ATTEMPTS = 3


def replayed(block: str) -> str:
    """The block's commands, each with what it prints on standard output. Only `echo $?` may follow a failure."""
    commands, shown, status = re.findall(r"^\$ (.*)", block, re.MULTILINE), "", 0
    for command, following in zip(commands, [*commands[1:], None], strict=True):
        shown += f"$ {command}\n"
        if command == "echo $?":
            shown += f"{status}\n"
            continue
        program, *arguments = shlex.split(command)
        assert program == "dovetail", command
        assert {"-f", "--cluster"}.intersection(arguments) == {"-f"}, f"{command} would read a cluster"
        run = [os.environ["DOVETAIL_BIN"], *arguments]
        done = subprocess.run(run, cwd=ROOT, env=ENVIRONMENT, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0 or following == "echo $?", done.stderr
        shown, status = shown + done.stdout, done.returncode
    return shown


def current(block: re.Match[str]) -> str:
    for _ in range(ATTEMPTS):
        if (shown := replayed(block[0])) == block[0]:
            break
    return shown


@pytest.mark.parametrize("name", ["docs/guide.md", "README.md"])
def test_the_page_shows_what_its_commands_print(name: str):
    page = ROOT / name
    written = page.read_text()

    renewed, blocks = BLOCK.subn(current, written)

    assert blocks
    if os.environ.get("UPDATE_GENERATED"):
        page.write_text(renewed)
    else:
        assert renewed == written, f"{name} is out of date; run `UPDATE_GENERATED=1 scripts/test -k test_guide`"
