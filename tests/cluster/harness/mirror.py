"""A watched copy of all objects of one kind."""

import contextlib
import socket
import threading
from collections.abc import Callable

from .kube import UNREACHABLE, ApiError, Kube, path_of
from .project import Json


class Mirror:
    def __init__(self, kube: Kube, kind: str) -> None:
        # Told of every state that the API server went through, which polling would miss.
        self.listeners: list[Callable[[list[Json]], None]] = []
        self._kube = kube
        self._kind = kind
        self._objects: dict[str, Json] = {}
        self._stopping = threading.Event()
        self._connection = kube.connect()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def items(self) -> list[Json]:
        return list(self._objects.copy().values())

    def stop(self) -> None:
        self._stopping.set()
        while self._thread.is_alive():
            if (stream := self._connection.sock) is not None:
                with contextlib.suppress(OSError):
                    socket.socket.shutdown(stream, socket.SHUT_RDWR)
            self._thread.join(0.05)

    def _run(self) -> None:
        while not self._stopping.is_set():
            with contextlib.suppress(ApiError, ValueError, *UNREACHABLE):
                self._follow()
            self._connection.close()
            self._stopping.wait(0.2)

    def _follow(self) -> None:
        listed = self._kube.request("GET", path_of(self._kind))
        self._objects = {item["metadata"]["uid"]: item for item in listed["items"]}
        for event in self._kube.watch(self._connection, self._kind, listed["metadata"]["resourceVersion"]):
            if event["type"] == "ERROR":
                return
            uid = event["object"]["metadata"]["uid"]
            if event["type"] == "DELETED":
                self._objects.pop(uid, None)
            else:
                self._objects[uid] = event["object"]
            for listener in self.listeners:
                listener(self.items())
