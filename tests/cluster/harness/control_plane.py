"""etcd, kube-apiserver, kube-scheduler and kube-controller-manager, with the CRDs and dovetail's RBAC installed."""

import contextlib
import json
import secrets
from collections.abc import Iterator
from pathlib import Path

from . import objects
from .certificates import Certificates
from .kube import UNREACHABLE, ApiError, Kube, path_of
from .ports import free_port
from .process import Process, program
from .project import APPS, CLUSTER_DNS, MANIFESTS, SERVICE_CIDR, Json, documents
from .views import condition, name_of, names
from .waiting import wait_until

_RBAC_KINDS = {"ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"}
_CONTROLLERS = (
    "daemonset,deployment,disruption,endpointslice,garbagecollector,nodelifecycle,podgc,replicaset,"
    "resourceclaim-controller,root-ca-cert-publisher,serviceaccount,statefulset,taint-eviction-controller"
)
# Where Karpenter, and a second dovetail, keep their Leases.
OTHER_NAMESPACE = "elsewhere"


class ControlPlane:
    def __init__(self, folder: Path, crds: Path, storage: str = "application/json", controllers: bool = True) -> None:
        """`past` can rewrite what is stored only if it is JSON. Without `controllers`, only the API server runs."""
        self.folder = folder
        self.port = free_port()
        self.certificates = Certificates(folder)
        self.admin_token = secrets.token_hex(16)
        self.kube = Kube(self.port, self.certificates.authority, self.admin_token)
        self.dovetail_token = ""
        self._crds = crds
        self._storage = storage
        self._has_controllers = controllers
        self.etcd_port = free_port()
        self._etcd = f"http://127.0.0.1:{self.etcd_port}"
        self._processes: dict[str, Process] = {}
        self._granted = ""
        self._installed: set[tuple[str, str, str | None]] = set()

    def __enter__(self) -> "ControlPlane":
        try:
            self._start_etcd()
            self.start_api_server()
            # Before the controllers: the garbage collector looks for new kinds only every 30 s.
            self._install(self._definitions())
            if self._has_controllers:
                self._start_controllers()
            self._furnish()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes.values()):
            process.kill()

    def kubeconfig(self, path: Path, port: int, token: str) -> Path:
        cluster = {
            "server": f"https://127.0.0.1:{port}",
            "certificate-authority-data": self.certificates.authority_base64,
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def grant(self, mode: str, scope: str = "full") -> None:
        """Gives the ServiceAccount exactly what the manifests of this mode and scope give it."""
        manifest = mode if scope == "full" else scope
        if manifest == self._granted:
            return
        wanted = [
            item for item in documents((MANIFESTS / f"{manifest}.yaml").read_text()) if item["kind"] in _RBAC_KINDS
        ]
        installed = {(item["kind"], name_of(item), item["metadata"].get("namespace")) for item in wanted}
        for item in wanted:
            self.kube.apply(item)
        for kind, name, namespace in self._installed - installed:
            self.kube.delete(kind, name, namespace)
        self._granted, self._installed = manifest, installed
        # The authorizer learns of roles by a watch. Each role differs between scopes in one of these.
        signs = {
            ("patch", "nodes", ""): scope != "observe",
            ("delete", "nodes", ""): scope == "full",
            ("create", "configmaps", ""): scope != "observe",
            ("get", "configmaps", "kube-root-ca.crt"): scope == "full",
            ("get", "services", "kube-dns"): scope == "full",
        }
        wait_until("the rights are in force", lambda: all(self.allows("dovetail", *s) == signs[s] for s in signs))

    def allows(self, account: str, verb: str, resource: str, name: str = "", group: str = "") -> bool:
        """Whether this ServiceAccount of kube-system may do that there."""
        attributes = {"namespace": "kube-system", "verb": verb, "group": group, "resource": resource, "name": name}
        spec = {"user": f"system:serviceaccount:kube-system:{account}", "resourceAttributes": attributes}
        review = self.kube.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return bool(review["status"]["allowed"])

    @contextlib.contextmanager
    def without_crd(self, name: str) -> Iterator[None]:
        try:
            self.kube.delete("CustomResourceDefinition", name)
            wait_until("the CRD has gone", lambda: name not in names(self.kube.items("CustomResourceDefinition")))
            yield
        finally:
            self._install([crd for crd in self._definitions() if name_of(crd) == name])

    def stop_api_server(self) -> None:
        self._processes["kube-apiserver"].kill()

    def start_api_server(self) -> None:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(f"{self.admin_token},admin,admin,system:masters\n")
        server = self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            f"--storage-media-type={self._storage}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.certificates.serving}",
            f"--tls-private-key-file={self.certificates.serving_key}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--service-account-issuer=https://127.0.0.1",
            f"--service-account-key-file={self.certificates.token_key}",
            f"--service-account-signing-key-file={self.certificates.token_key}",
            f"--service-cluster-ip-range={SERVICE_CIDR}",
        )

        def ready() -> bool:
            server.require_running()
            try:
                self.kube.request("GET", "/readyz")
            except (ApiError, *UNREACHABLE):
                return False
            return True

        wait_until("the API server is ready", ready)

    def clean(self) -> None:
        """Removes what a test and dovetail leave. Nothing else may be acting on the cluster."""
        if self._processes["kube-apiserver"].status is not None:
            self.start_api_server()
        wait_until("the cluster is empty", self._sweep, interval=0)
        self.kube.delete("Lease", None, "kube-node-lease")
        for namespace in ("kube-system", OTHER_NAMESPACE):
            for name in ("dovetail", "karpenter-leader-election"):
                self.kube.delete("Lease", name, namespace)
            for name in ("dovetail-state", "dovetail-catalog", "dovetail-commitments"):
                self.kube.delete("ConfigMap", name, namespace)
        for namespace in (APPS, "default"):
            self.kube.delete("Event", None, namespace)
        self.kube.patch("Namespace", "kube-system", {"metadata": {"annotations": None}})

    def _sweep(self) -> bool:
        empty = True
        workloads = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
        templates = ("PodTemplate", "ResourceClaimTemplate")
        for kind in (
            "CapacityBuffer",
            *workloads,
            "PodDisruptionBudget",
            *templates,
            "Pod",
            "Service",
            "EndpointSlice",
        ):
            if self.kube.items(kind, APPS):
                empty = False
                self.kube.delete(kind, None, APPS, at_once=True)
        claimed = ("PersistentVolumeClaim", "PersistentVolume", "ResourceClaim", "ResourceSlice", "DeviceClass")
        for kind in ("Node", "NodeClaim", "NodePool", "EC2NodeClass", "NodeOverlay", *claimed):
            for item in self.kube.items(kind):
                empty = False
                namespace = item["metadata"].get("namespace")
                try:
                    self.kube.patch(kind, name_of(item), {"metadata": {"finalizers": None}}, namespace)
                except ApiError as error:
                    if error.status != 404:
                        raise
                self.kube.delete(kind, name_of(item), namespace)
        return empty

    def _start(self, name: str, *flags: str) -> Process:
        self._processes[name] = Process([program(name), *flags], self.folder / name)
        return self._processes[name]

    def _start_etcd(self) -> None:
        peer = f"http://127.0.0.1:{free_port()}"
        self._start(
            "etcd",
            f"--data-dir={self.folder / 'etcd-data'}",
            f"--listen-client-urls={self._etcd}",
            f"--advertise-client-urls={self._etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            "--unsafe-no-fsync",
        )

    def _definitions(self) -> list[Json]:
        crds = [crd for path in sorted(self._crds.glob("*.yaml")) for crd in documents(path.read_text())]
        if not crds:
            raise FileNotFoundError(f"no CRDs in {self._crds}")
        return crds

    def _install(self, crds: list[Json]) -> None:
        self.kube.create_all(crds)
        wait_until(
            "the CRDs are served",
            lambda: all(condition(crd, "Established") for crd in self.kube.items("CustomResourceDefinition")),
        )

    def _start_controllers(self) -> None:
        flags = (
            f"--kubeconfig={self.kubeconfig(self.folder / 'admin.kubeconfig', self.port, self.admin_token)}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=1000",
            "--kube-api-burst=2000",
        )
        self._start("kube-scheduler", *flags)
        self._start(
            "kube-controller-manager",
            *flags,
            f"--controllers={_CONTROLLERS}",
            f"--root-ca-file={self.certificates.authority}",
        )

    def _furnish(self) -> None:
        for name in (APPS, OTHER_NAMESPACE):
            self.kube.create(objects.manifest("v1", "Namespace", name))
        dns = {"clusterIP": CLUSTER_DNS, "ports": [{"port": 53, "protocol": "UDP"}]}
        self.kube.create(objects.manifest("v1", "Service", "kube-dns", "kube-system", spec=dns))
        self.grant("cronjob")
        path = path_of("ServiceAccount", "kube-system", "dovetail/token")
        self.dovetail_token = self.kube.request("POST", path, {"spec": {"expirationSeconds": 86400}})["status"]["token"]

        def furnished() -> bool:
            for process in self._processes.values():
                process.require_running()
            return bool(self.kube.items("ServiceAccount", APPS) and self.kube.items("ConfigMap", APPS))

        if self._has_controllers:
            wait_until("the controllers have started", furnished)
