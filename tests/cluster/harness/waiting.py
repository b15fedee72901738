"""Polling. Timeouts only end a test that would hang, so they are generous."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 90.0
# For whole steps, with their waves.
SLOW = 300.0


def wait_until(what: str, probe: Callable[[], T | None], timeout: float = PATIENCE, interval: float = 0.2) -> T:
    """Returns the probe's first truthy result. A probe may also say "not yet", and why, by failing an assertion."""
    deadline = time.monotonic() + timeout
    while True:
        reason = ""
        try:
            if result := probe():
                return result
        except AssertionError as error:
            reason = f": {error}"
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s until {what}{reason}")
        time.sleep(interval)
