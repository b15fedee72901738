"""Keeps `dovetail optimize` going as Kubernetes would: as a CronJob's successive runs, or as one loop."""

import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .binary import Dovetail
from .process import Process
from .waiting import PATIENCE, wait_until

T = TypeVar("T")

# Short, so that longer work has to span runs.
_WAIT = ("--wait", "3s")
# Longer than the loop takes to start a batch after the last change.
_QUIET = 2.5


class Driver:
    def __init__(
        self,
        dovetail: Dovetail,
        mode: str,
        flags: tuple[str, ...],
        may_fail: bool,
        after_kill: Callable[[], None] | None,
        kubeconfig: Path | None,
    ) -> None:
        self._dovetail = dovetail
        self._mode = mode
        self._flags = flags if mode == "loop" or "--wait" in flags else (*flags, *_WAIT)
        self._may_fail = may_fail
        self._after_kill = after_kill
        self._kubeconfig = kubeconfig
        self._completed = 0
        self.process = self._start()

    def __enter__(self) -> "Driver":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is not None:
            self.process.kill()
        elif self._mode == "cronjob":
            self._judge(self.process.wait(PATIENCE))
        elif self.process.status is not None:
            self._judge(self.process.status)
        elif self.process.terminate(PATIENCE) != 0 and not self._may_fail and self._after_kill is None:
            raise RuntimeError(f"the loop did not end cleanly on SIGTERM:\n{self.process.describe()}")

    def tend(self) -> None:
        """Starts the next run if the last has ended."""
        if (status := self.process.status) is not None:
            self._judge(status)
            self._completed += status >= 0
            self.process = self._start()

    def until(self, what: str, probe: Callable[[], T | None], timeout: float = PATIENCE) -> T:
        def tended() -> T | None:
            self.tend()
            return probe()

        return wait_until(what, tended, timeout)

    def carry_on(self, seconds: float = 0.0) -> None:
        """Gives dovetail the chance to do what it should not: at least one more whole run, or a quiet spell."""
        end = time.monotonic() + max(seconds, _QUIET if self._mode == "loop" else 0.0)
        runs = self._completed + (2 if self._mode == "cronjob" else 0)
        self.until("dovetail has had another turn", lambda: time.monotonic() >= end and self._completed >= runs)

    def _start(self) -> Process:
        args = self._dovetail.optimize_args(self._mode, *self._flags)
        return self._dovetail.start(*args, kubeconfig=self._kubeconfig)

    def _judge(self, status: int) -> None:
        if status == -signal.SIGKILL and self._after_kill is not None:
            self._after_kill()
        elif not ((status == 0 and self._mode == "cronjob") or (status == 1 and self._may_fail)):
            raise RuntimeError(f"dovetail ended unexpectedly:\n{self.process.describe()}")
