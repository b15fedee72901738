"""Starts the binary under test, in an environment that leads only to the proxies."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from .ports import free_port
from .process import Process
from .project import CATALOG, CLUSTER, REGION, Json
from .waiting import PATIENCE

# Long enough that a busy machine does not cost a run its Lease.
LEASE_SECONDS = 10


def binary(variable: str = "DOVETAIL_BIN") -> str:
    path = os.environ.get(variable, "")
    if not os.access(path, os.X_OK):
        raise FileNotFoundError(f"{variable} must name a program, not {path!r}; the scripts under scripts/ set it")
    return path


class Dovetail:
    def __init__(
        self, folder: Path, kubeconfig: Path, endpoint: str, aws_url: str, on_start: Callable[[Process], None]
    ) -> None:
        self.runs: list[Process] = []
        self.endpoint = endpoint
        # None leaves the Lease at dovetail's own default.
        self.lease_seconds: int | None = LEASE_SECONDS
        self._folder = folder
        self._on_start = on_start
        empty = folder / "empty-aws-config"
        empty.touch()
        self._env = {
            "HOME": str(folder),
            "KUBECONFIG": str(kubeconfig),
            "AWS_ACCESS_KEY_ID": "dovetail",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": aws_url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(empty),
            "AWS_SHARED_CREDENTIALS_FILE": str(empty),
            # For the commands that are not given these as flags.
            "CLUSTER_NAME": CLUSTER,
            "CLUSTER_ENDPOINT": endpoint,
            "RUST_BACKTRACE": "1",
        }
        self._env |= {name: os.environ[name] for name in ("LOG_LEVEL", "LLVM_PROFILE_FILE") if name in os.environ}

    def start(self, *args: str, kubeconfig: Path | None = None) -> Process:
        env = self._env | ({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})
        process = Process([binary(), *args], self._folder / f"dovetail-{len(self.runs):03}", env)
        self.runs.append(process)
        self._on_start(process)
        return process

    def run(self, *args: str, status: int = 0, kubeconfig: Path | None = None) -> Process:
        process = self.start(*args, kubeconfig=kubeconfig)
        if process.wait(PATIENCE) != status:
            raise RuntimeError(f"expected exit status {status}:\n{process.describe()}")
        return process

    def plan(self, *flags: str) -> Json:
        return dict(json.loads(self.run("plan", "--catalog", str(CATALOG), "-o", "json", *flags).stdout))

    def optimize_args(self, mode: str, *flags: str, catalog: Path | None = CATALOG) -> list[str]:
        """The command line of one mode. Flags given here replace the defaults."""
        defaults = {
            "--cluster-name": CLUSTER,
            "--cluster-endpoint": self.endpoint,
            "--namespace": "kube-system",
        }
        if self.lease_seconds is not None:
            defaults["--lease-duration"] = f"{self.lease_seconds}s"
        if catalog is not None:
            defaults["--catalog"] = str(catalog)
        if mode == "loop":
            defaults |= {flag: f"127.0.0.1:{free_port()}" for flag in ("--metrics-address", "--health-address")}
        else:
            defaults["--wait"] = "0s"
        kept = [word for flag, value in defaults.items() if flag not in flags for word in (flag, value)]
        return ["optimize", *([] if mode == "loop" else ["--once"]), *kept, *flags]

    def once(self, *flags: str, status: int = 0, catalog: Path | None = CATALOG) -> Process:
        return self.run(*self.optimize_args("cronjob", *flags, catalog=catalog), status=status)

    def stop(self) -> None:
        for process in self.runs:
            process.kill()
