"""Starts and stops Karpenter, in an environment that leads only to proxies of its own."""

import os
import socket
import time

from harness.api_proxy import ApiProxy
from harness.binary import binary
from harness.control_plane import OTHER_NAMESPACE
from harness.ports import free_port
from harness.process import Process
from harness.project import CLUSTER, REGION
from harness.tripwire import Tripwire
from harness.views import condition, name_of
from harness.waiting import SLOW, wait_until
from harness.world import World

from . import aws

_LEASE = "karpenter-leader-election"
# It leaves a node alone for 20 s after it has counted a pending pod onto it.
_NOMINATION = 20
# It looks for a disruption every 10 s, and checks one for 15 s before it acts.
_DECISION = 35
_LONGEST_REST = 1800


def require_loopback_only() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise RuntimeError(f"Karpenter is run only where there is nothing but loopback, not beside {interfaces}")


class Karpenter:
    def __init__(self, world: World) -> None:
        require_loopback_only()
        self.api = ApiProxy(world.plane, Tripwire())
        self.aws = aws.second_proxy(world)
        self.runs: list[Process] = []
        self._world = world
        self._nudges = 0

    def __enter__(self) -> "Karpenter":
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.runs:
            process.kill()
        self.api.stop()
        self.aws.stop()
        bugs = self.api.server.bugs + self.aws.server.bugs
        assert not bugs, "\n".join(bugs)

    def start(self) -> None:
        """Returns once it leads and its NodePools are Ready."""
        kube = self._world.kube
        self.runs.append(
            Process([binary("KARPENTER_BIN")], self._world.folder / f"karpenter-{len(self.runs)}", self._environment())
        )

        def is_ready() -> bool:
            self.runs[-1].require_running()
            leads = _LEASE in map(name_of, kube.items("Lease", OTHER_NAMESPACE))
            return leads and all(condition(pool, "Ready") for pool in kube.items("NodePool"))

        wait_until("Karpenter is ready", is_ready, SLOW)

    def stop(self) -> None:
        self.runs[-1].require_running()
        self.runs[-1].kill()
        # Lets the proxy pass on a last renewal. Deleting the Lease spares the wait for it to lapse.
        time.sleep(0.5)
        self._world.kube.delete("Lease", _LEASE, OTHER_NAMESPACE)

    def claims_created(self) -> int:
        return sum(call.verb == "create" and call.status == 201 for call in self.api.writes("nodeclaims"))

    def evictions(self) -> list[str]:
        """The pods that it has evicted or deleted."""
        calls = [call for call in self.api.writes() if call.kind in ("create pods/eviction", "delete pods")]
        return [call.name for call in calls if 200 <= call.status < 300]

    def come_to_rest(self) -> None:
        """Waits until it has looked afresh at a settled fleet, and left it as it is."""
        deadline = time.monotonic() + _LONGEST_REST
        while time.monotonic() < deadline:
            wait_until("the fleet has settled", self._world.settled, SLOW, interval=1)
            if self._stays(_NOMINATION):
                self._nudge()
                if self._stays(_DECISION) and self._world.settled():
                    return
        raise TimeoutError(f"Karpenter has not come to rest in {_LONGEST_REST} s")

    def _stays(self, seconds: int) -> bool:
        before = self._activity()
        for _ in range(seconds):
            time.sleep(1)
            self.runs[-1].require_running()
            if self._activity() != before:
                return False
        return True

    def _activity(self) -> tuple[set[str], set[str], set[str]]:
        world = self._world
        claims = set(map(name_of, world.kube.items("NodeClaim")))
        return {instance.id for instance in world.compute.running}, claims, world.leaving()

    def _nudge(self) -> None:
        """Having found nothing, it looks again only after five minutes or a change. This limit is never reached."""
        self._nudges += 1
        for pool in self._world.kube.items("NodePool"):
            self._world.kube.patch("NodePool", name_of(pool), {"spec": {"limits": {"cpu": 100_000 + self._nudges}}})

    def _environment(self) -> dict[str, str]:
        folder, plane = self._world.folder, self._world.plane
        kubeconfig = plane.kubeconfig(folder / "karpenter.kubeconfig", self.api.server.port, plane.admin_token)
        return {
            "HOME": str(folder),
            "KUBECONFIG": str(kubeconfig),
            "AWS_ACCESS_KEY_ID": "karpenter",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": self.aws.url,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "CLUSTER_NAME": CLUSTER,
            "CLUSTER_ENDPOINT": self._world.api.url,
            # It then goes by its built-in prices, which are the catalog's for all but bare metal.
            "ISOLATED_VPC": "true",
            "DISABLE_DRY_RUN": "true",
            "LEADER_ELECTION_NAMESPACE": OTHER_NAMESPACE,
            "METRICS_PORT": str(free_port()),
            "HEALTH_PROBE_PORT": str(free_port()),
            "LOG_OUTPUT_PATHS": "stderr",
        }
