"""Crashes dovetail at its writes. Both proxies pass every write through one Tripwire."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .process import Process

BEFORE, AFTER = "before", "after"


class Tripwire:
    def __init__(self) -> None:
        self.tripped: list[tuple[str, str]] = []
        self._wanted: Callable[[str, str], bool] = lambda kind, moment: False
        self._victim: Process | None = None
        self._fired = False
        self._lock = threading.Lock()

    def arm(self, wanted: Callable[[str, str], bool]) -> None:
        """Kills the victim once at each kind of write and moment for which `wanted` holds, over as many runs."""
        self._wanted = wanted

    def aim(self, victim: Process) -> None:
        with self._lock:
            self._victim = victim
            self._fired = False

    @contextmanager
    def guard(self, kind: str) -> Iterator[None]:
        """Surrounds the passing on of a write. Raises ConnectionAbortedError if it is to get no reply."""
        with self._lock:
            # Writes sent beside the fatal one are lost too, so that none takes effect without having had its turn.
            if self._fired:
                raise ConnectionAbortedError
            due = [m for m in (BEFORE, AFTER) if (kind, m) not in self.tripped and self._wanted(kind, m)]
            if due and self._victim is not None:
                if due[0] == AFTER:
                    yield
                self.tripped.append((kind, due[0]))
                self._fired = True
                self._victim.kill()
                raise ConnectionAbortedError
        yield
