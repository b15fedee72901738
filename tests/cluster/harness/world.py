"""All that one test acts on: an empty cluster, a fresh account, the proxies, the kubelet and the binary."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

from . import objects, past, policy, scenarios
from .account import Account
from .api_proxy import ApiProxy
from .aws_proxy import AwsProxy
from .binary import Dovetail
from .control_plane import ControlPlane
from .driver import Driver
from .kube import ApiError, path_of
from .kubelet import Kubelet
from .project import APPS, DISRUPTED, HOLD, STEER, UNREGISTERED, Json
from .tripwire import Tripwire
from .views import (
    app_of,
    condition,
    is_daemon,
    is_deleting,
    is_serving,
    is_unschedulable,
    name_of,
    node_of,
    provider_id,
    taint_keys,
)
from .waiting import PATIENCE, SLOW, wait_until


class World:
    def __init__(self, plane: ControlPlane, account: Account, folder: Path) -> None:
        with ThreadPoolExecutor(1) as beside:
            reset = beside.submit(account.reset)
            plane.clean()
            plane.grant("cronjob")
            reset.result()
        self.plane = plane
        self.account = account
        self.folder = folder
        self.kube = plane.kube
        self.tripwire = Tripwire()
        self.api = ApiProxy(plane, self.tripwire)
        self.aws = AwsProxy(account, self.tripwire, self.api.url, plane.certificates.authority_base64)
        self.compute = self.aws.compute
        self.kubelet = Kubelet(self.kube, self.compute)
        self.admin_kubeconfig = plane.kubeconfig(folder / "admin.kubeconfig", self.api.server.port, plane.admin_token)
        self.kubeconfig = plane.kubeconfig(folder / "dovetail.kubeconfig", self.api.server.port, plane.dovetail_token)
        self.dovetail = Dovetail(folder, self.kubeconfig, self.api.url, self.aws.url, self.tripwire.aim)
        # A restarting API server refuses everyone until it has read its roles.
        self.expects_forbidden = False

    def __enter__(self) -> "World":
        return self

    def __exit__(self, *_: object) -> None:
        self.dovetail.stop()
        self.kubelet.stop()
        self.api.stop()
        self.aws.stop()

    @cached_property
    def ec2(self) -> Any:
        """Through the proxy, so that its launches reach the ledger, but unrecorded."""
        return self.account.client("ec2", self.aws.server.port)

    def cluster_uid(self) -> str:
        return str(self.kube.get("Namespace", "kube-system")["metadata"]["uid"])

    def create(self, *items: Json) -> None:
        """Creates the objects in a cluster with no room, and waits until the scheduler has given up on all pods."""
        self.kube.create_all(list(items))
        expected = sum(item["spec"].get("replicas", item["kind"] == "Pod") for item in items)
        wait_until(
            f"{expected} pods are Unschedulable",
            lambda: sum(map(is_unschedulable, self.kubelet.pods.items())) >= expected,
            PATIENCE + expected / 10,
        )

    def scale(self, app: str, replicas: int) -> None:
        self.kube.patch("Deployment", app, {"spec": {"replicas": replicas}}, APPS)

    def drive(
        self,
        mode: str,
        *flags: str,
        may_fail: bool = False,
        after_kill: Callable[[], None] | None = None,
        kubeconfig: Path | None = None,
    ) -> Driver:
        """Runs dovetail for the length of a `with` block. An exit status of 1 fails the test unless `may_fail`."""
        words = [word for flag in flags for word in flag.split("=", 1)]
        self.plane.grant(mode, words[words.index("--scope") + 1] if "--scope" in words else "full")
        return Driver(self.dovetail, mode, flags, may_fail, after_kill, kubeconfig)

    def provision(self, *items: Json) -> None:
        """Has dovetail build the fleet that a test starts from."""
        self.create(*items)
        with self.drive("cronjob") as driver:
            driver.until("the first fleet is running", self.settled, SLOW)

    def pass_minutes(self, minutes: float) -> None:
        """Makes every node and pod, and all that has been noted on them, that much older."""
        past.backdate(self.plane.etcd_port, minutes)

    def guard(self, app: str, min_available: int) -> list[int]:
        """Puts the app under a PodDisruptionBudget, and returns the record of its serving pods."""
        self.kubelet.start_delay = 0.2
        self.kube.create(objects.budget(app, min_available))
        wait_until(
            "the budget allows a disruption",
            lambda: self.kube.get("PodDisruptionBudget", app, APPS)["status"]["disruptionsAllowed"],
        )
        return self.watch_availability(app)

    def oversize_a_node(self) -> list[int]:
        """Leaves one m6a.2xlarge whose three pods fit an m6a.large. Returns their record, as `guard` does."""
        pool = objects.node_pool(types=["m6a.large", "m6a.2xlarge"], consolidate=True)
        web = objects.deployment("web", 16, "450m", "1Gi")
        self.provision(objects.node_class(), pool, *scenarios.daemon_sets(), web)
        assert [instance.offering.instance_type for instance in self.compute.launched] == ["m6a.2xlarge"]
        self.scale("web", 3)
        wait_until("the app has shrunk", self.settled)
        return self.guard("web", 2)

    def events(self, reason: str) -> list[Json]:
        return list(self.kube.request("GET", f"{path_of('Event')}?fieldSelector=reason%3D{reason}")["items"])

    def said(self, reason: str) -> list[str]:
        """The messages of the Events with this reason."""
        return [event["message"] for event in self.events(reason)]

    def is_watching(self, resource: str) -> bool:
        return any((call.verb, call.resource, call.status) == ("watch", resource, 200) for call in self.api.calls)

    def leaving(self) -> set[str]:
        """The nodes that are tainted for removal."""
        return {name_of(node) for node in self.kube.items("Node") if DISRUPTED in taint_keys(node)}

    def lapse_lease(self) -> None:
        """Spares a test with many crashes the wait for each dead run's Lease."""
        # Lets the proxies read what the dead run had already sent.
        time.sleep(0.05)
        lapsed = {"spec": {"holderIdentity": None, "renewTime": "2000-01-01T00:00:00.000000Z"}}
        try:
            self.kube.patch("Lease", "dovetail", lapsed, "kube-system")
        except ApiError as error:
            if error.status != 404:
                raise

    def evictions(self) -> list[str]:
        """The pods that dovetail has evicted or deleted."""
        calls = [call for call in self.api.writes() if call.kind in ("create pods/eviction", "delete pods")]
        return [call.name for call in calls if 200 <= call.status < 300]

    def watch_availability(self, app: str) -> list[int]:
        """A list that grows by the number of the app's serving pods at every change to any pod."""
        counts: list[int] = []
        self.kubelet.pods.listeners.append(
            lambda pods: counts.append(sum(is_serving(pod) for pod in pods if app_of(pod) == app))
        )
        return counts

    def apps_run(self) -> bool:
        """Asserts that every app has all of its pods, and that they run."""
        nodes = self.kube.items("Node")
        pods = self.kube.items("Pod", APPS)
        waiting = [name_of(pod) for pod in pods if not is_serving(pod)]
        assert not waiting, f"{len(waiting)} pods are not running, such as {waiting[:5]}"
        counts = Counter(app_of(pod) for pod in pods if not is_daemon(pod))
        for app in self.kube.items("Deployment", APPS) + self.kube.items("StatefulSet", APPS):
            assert counts[name_of(app)] == app["spec"]["replicas"], f"pods by app: {counts}"
        daemons = {(app_of(pod), node_of(pod)) for pod in pods if is_daemon(pod)}
        for daemon_set in self.kube.items("DaemonSet", APPS):
            lacking = [name_of(node) for node in nodes if (name_of(daemon_set), name_of(node)) not in daemons]
            assert not lacking, f"{name_of(daemon_set)} does not run on {lacking}"
        return True

    def settled(self) -> bool:
        """Asserts that every pod runs, and that nothing is half done or left over."""
        self.apps_run()
        nodes = self.kube.items("Node")
        for node in nodes:
            assert not taint_keys(node) & {HOLD, STEER, DISRUPTED, UNREGISTERED}, f"{name_of(node)} has {node['spec']}"
            assert not node["spec"].get("unschedulable"), f"{name_of(node)} is cordoned"
            assert not is_deleting(node), f"{name_of(node)} is being deleted"
        claims = self.kube.items("NodeClaim")
        for claim in claims:
            assert condition(claim, "Initialized"), f"{name_of(claim)} is not Initialized: {claim.get('status')}"
            assert not is_deleting(claim), f"{name_of(claim)} is being deleted"
        running = sorted(instance.provider_id for instance in self.compute.running)
        claimed = sorted(map(provider_id, claims))
        joined = sorted(node["spec"]["providerID"] for node in nodes)
        assert running == claimed == joined, f"instances {running}, claims {claimed}, nodes {joined}"
        return True

    def audit(self) -> None:
        """What must hold after every test: dovetail kept within its permissions, and nothing broke unseen."""
        bugs = self.kubelet.bugs + self.api.server.bugs + self.aws.server.bugs
        assert not bugs, "\n".join(bugs)
        forbidden = {call.kind for call in self.api.calls if call.status == 403}
        assert self.expects_forbidden or not forbidden, f"the shipped RBAC forbids {forbidden}"
        denied = policy.denied(self.aws.calls, self.compute)
        assert not denied, f"the shipped IAM policy denies {denied[:3]}"
        panicked = [run.describe() for run in self.dovetail.runs if "panicked at" in run.stderr]
        assert not panicked, panicked[0]

    def report(self) -> str:
        """What to read when a test fails."""
        writes = Counter(f"{call.kind} -> {call.status}" for call in self.api.writes())
        writes.update(f"{call.name} -> {call.status}" for call in self.aws.writes())
        lines = [f"{count:5} {write}" for write, count in writes.items()]
        lines += [f"killed {moment} {kind}" for kind, moment in self.tripwire.tripped]
        lines += [run.describe() for run in self.dovetail.runs[:-3][:1] + self.dovetail.runs[-3:]]
        return "\n".join(lines + self.kubelet.bugs + self.api.server.bugs + self.aws.server.bugs)
