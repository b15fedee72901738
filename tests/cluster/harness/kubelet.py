"""Stands in for every node's kubelet, and for the cloud controller that deletes the Nodes of dead instances."""

import ipaddress
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial

from . import objects, sizing, user_data
from .account import WINDOWS_BUILD, WINDOWS_IMAGE
from .compute import Compute, Instance
from .kube import UNREACHABLE, ApiError, Kube, path_of
from .mirror import Mirror
from .project import INSTANCE_TYPE, REGION, ZONE, Json, catalog, instance_types
from .views import condition, is_daemon, is_deleting, name_of, node_of

_HEARTBEAT = 10.0
# The object changed or went, or the API server is restarting. The next round tries again.
_PASSING = {401, 403, 404, 409, 429, 500, 503, 504}


def node_name(instance: Instance) -> str:
    return f"{instance.id}.ec2.internal"


def platform_labels(instance: Instance) -> dict[str, str]:
    instance_type, zone, _ = instance.offering
    arch = instance_types()[instance_type]["arch"]
    system = "windows" if instance.template.image == WINDOWS_IMAGE else "linux"
    return ({"node.kubernetes.io/windows-build": WINDOWS_BUILD} if system == "windows" else {}) | {
        "kubernetes.io/os": system,
        "beta.kubernetes.io/os": system,
        "kubernetes.io/arch": arch,
        "beta.kubernetes.io/arch": arch,
        INSTANCE_TYPE: instance_type,
        "beta.kubernetes.io/instance-type": instance_type,
        ZONE: zone,
        "failure-domain.beta.kubernetes.io/zone": zone,
        "topology.ebs.csi.aws.com/zone": zone,
        "topology.k8s.aws/zone-id": catalog()["zones"][zone],
        "topology.kubernetes.io/region": REGION,
        "failure-domain.beta.kubernetes.io/region": REGION,
    }


class Kubelet:
    def __init__(self, kube: Kube, compute: Compute) -> None:
        # Seconds from a launch to its Node, and between one Node and the next. None: no Node joins.
        self.join_delay: float | None = 0.1
        # Seconds from a pod's binding to its being Ready.
        self.start_delay = 0.0
        # Pods for which these hold do not start, run without becoming Ready, or do not end.
        self.never_starts: Callable[[Json], bool] = lambda pod: False
        self.never_ends: Callable[[Json], bool] = lambda pod: False
        # By instance type: the MiB by which a node's memory falls short of the usual.
        self.missing_memory: dict[str, int] = {}
        # An agent gives a node these labels, but only once the node runs a pod that is not a DaemonSet's.
        self.late_labels: dict[str, str] = {}
        # Something gives each new node these taints, which its pool does not declare.
        self.stray_taints: list[Json] = []
        # False: the device plugin never comes up.
        self.offers_gpus = True
        # No device plugin offers these resources either.
        self.withheld: set[str] = set()
        self.bugs: list[str] = []
        self.pods = Mirror(kube, "Pod")
        self._kube = kube
        self._compute = compute
        self._joined: set[str] = set()
        self._labelled: set[str] = set()
        self._last_join = 0.0
        self._heartbeats: dict[str, float] = {}
        self._gone: set[str] = set()
        self._bound_at: dict[str, float] = {}
        self._done: set[tuple[str, str]] = set()
        self._addresses = iter(ipaddress.IPv4Network("10.0.0.0/16").hosts())
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self.pods.stop()

    def register(self, node: Json) -> None:
        """Creates the Node, keeps it Ready and runs its pods."""
        try:
            self._kube.create(node)
        except ApiError as error:
            # As a kubelet does, it takes over a Node that exists.
            if error.status != 409:
                raise
        self._heartbeats[name_of(node)] = time.monotonic()

    def join(self, instance: Instance) -> None:
        """Registers an instance's Node, knowing only what the machine itself would."""
        parse = user_data.parse_windows if instance.template.image == WINDOWS_IMAGE else user_data.parse
        config = parse(instance.template.user_data)
        missing = self.missing_memory.get(instance.offering.instance_type, 0) * sizing.MI
        resources = sizing.resources(instance, config, missing, self.offers_gpus)
        for amounts in resources.values():
            for name in self.withheld:
                amounts.pop(name, None)
        node = objects.node(
            node_name(instance),
            config.labels | platform_labels(instance),
            [*config.kubelet.get("registerWithTaints", []), *self.stray_taints],
            resources["allocatable"],
            resources["capacity"],
        )
        node["spec"]["providerID"] = instance.provider_id
        self.register(node)
        self._joined.add(instance.id)
        self._last_join = time.monotonic()

    def _run(self) -> None:
        while not self._stopping.wait(0.05):
            self._attempt(self._join_next)
            for instance in self._compute.launched:
                if instance.terminated and node_name(instance) in self._heartbeats:
                    self._attempt(partial(self._retire, node_name(instance)))
            for name, last in self._heartbeats.copy().items():
                if time.monotonic() > last + _HEARTBEAT:
                    self._attempt(partial(self._renew, name))
            for pod in self.pods.items():
                if node_of(pod) and not self._stopping.is_set():
                    self._attempt(partial(self._tend, pod))

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except UNREACHABLE:
            pass
        except Exception as error:
            passing = isinstance(error, ApiError) and error.status in _PASSING
            if not passing and (trace := traceback.format_exc()) not in self.bugs:
                self.bugs.append(trace)

    def _join_next(self) -> None:
        delay = self.join_delay
        if delay is None:
            return
        for instance in self._compute.running:
            due = time.monotonic() >= max(instance.launched_at, self._last_join) + delay
            if due and instance.id not in self._joined:
                self.join(instance)
                return

    def _renew(self, name: str) -> None:
        self._kube.apply(objects.lease(name, "kube-node-lease", name, 40))
        self._heartbeats[name] = time.monotonic()

    def _retire(self, name: str) -> None:
        silent = objects.status_condition("Ready", "Unknown", "NodeStatusUnknown")
        try:
            self._kube.patch("Node", f"{name}/status", {"status": {"conditions": [silent]}})
        except ApiError as error:
            if error.status != 404:
                raise
        self._kube.delete("Node", name)
        del self._heartbeats[name]
        self._gone.add(name)

    def _tend(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        path = path_of("Pod", pod["metadata"]["namespace"], name_of(pod))
        # The pod garbage collector would take a minute over the pods of a Node that is gone.
        if is_deleting(pod) or node_of(pod) in self._gone:
            if (uid, "ended") not in self._done and (node_of(pod) in self._gone or not self.never_ends(pod)):
                self._kube.request("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": uid}})
                self._done.add((uid, "ended"))
        elif not condition(pod, "Ready") and not self.never_starts(pod):
            if time.monotonic() < self._bound_at.setdefault(uid, time.monotonic()) + self.start_delay:
                return
            stages = ("Initialized", "ContainersReady", "Ready")
            if (uid, stages[-1]) in self._done:
                return
            conditions = [objects.status_condition(kind) for kind in stages]
            status = {"phase": "Running", "startTime": conditions[0]["lastTransitionTime"], "conditions": conditions}
            status["podIP"] = str(next(self._addresses))
            self._kube.request("PATCH", f"{path}/status", {"status": status}, "application/strategic-merge-patch+json")
            self._done.add((uid, stages[-1]))
        elif self.late_labels and condition(pod, "Ready") and not is_daemon(pod) and node_of(pod) not in self._labelled:
            self._kube.patch("Node", node_of(pod), {"metadata": {"labels": self.late_labels}})
            self._labelled.add(node_of(pod))
