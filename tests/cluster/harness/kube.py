"""A small Kubernetes client that deals in plain JSON."""

import http.client
import json
import ssl
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import urlencode

from .project import Json

_GROUPS = {
    "api/v1": "ConfigMap Event Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate ResourceQuota "
    "Service ServiceAccount",
    "apis/admissionregistration.k8s.io/v1": "ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding",
    "apis/apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apis/apps/v1": "DaemonSet Deployment ReplicaSet StatefulSet",
    "apis/autoscaling.x-k8s.io/v1beta1": "CapacityBuffer",
    "apis/coordination.k8s.io/v1": "Lease",
    "apis/discovery.k8s.io/v1": "EndpointSlice",
    "apis/karpenter.k8s.aws/v1": "EC2NodeClass",
    "apis/karpenter.sh/v1": "NodeClaim NodePool",
    "apis/karpenter.sh/v1alpha1": "NodeOverlay",
    "apis/policy/v1": "PodDisruptionBudget",
    "apis/rbac.authorization.k8s.io/v1": "ClusterRole ClusterRoleBinding Role RoleBinding",
    "apis/resource.k8s.io/v1": "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice",
}
_PREFIXES = {kind: prefix for prefix, kinds in _GROUPS.items() for kind in kinds.split()}

# What a request to an API server that is down or restarting raises.
UNREACHABLE = (OSError, http.client.HTTPException)


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


def now() -> str:
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def now_micro(skew: timedelta = timedelta()) -> str:
    return (datetime.now(timezone.utc) + skew).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def path_of(kind: str, namespace: str | None = None, name: str | None = None, prefix: str | None = None) -> str:
    plural = kind.lower() + "s"
    plural = plural[:-1] + "es" if kind.endswith("s") else plural.replace("policys", "policies")
    parts = [prefix or _PREFIXES[kind], namespace and f"namespaces/{namespace}", plural, name]
    return "/" + "/".join(part for part in parts if part)


def _collection(body: Json) -> str:
    prefix = ("apis/" if "/" in body["apiVersion"] else "api/") + body["apiVersion"]
    return path_of(body["kind"], body["metadata"].get("namespace"), prefix=prefix)


class Kube:
    def __init__(self, port: int, authority: Path, token: str) -> None:
        self._port = port
        self._tls = ssl.create_default_context(cafile=authority)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._local = threading.local()

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls, timeout=120)

    def request(self, method: str, path: str, body: object = None, content_type: str = "application/json") -> Json:
        payload = None if body is None else json.dumps(body).encode()
        headers = self._headers | {"Content-Type": content_type}
        while True:
            kept, self._local.connection = getattr(self._local, "connection", None), None
            connection = kept or self.connect()
            try:
                connection.request(method, path, payload, headers)
                response = connection.getresponse()
                data = response.read()
                break
            except UNREACHABLE:
                connection.close()
                # A kept connection may date from before a restart.
                if kept is None:
                    raise
        self._local.connection = connection
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}: {data.decode()}")
        return dict(json.loads(data)) if data.startswith(b"{") else {}

    def create(self, body: Json) -> Json:
        return self.request("POST", _collection(body), body)

    def create_all(self, bodies: list[Json]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.create, bodies))

    def apply(self, body: Json, dry_run: bool = False) -> Json:
        query = "fieldManager=tests&force=true&fieldValidation=Strict" + ("&dryRun=All" if dry_run else "")
        path = f"{_collection(body)}/{body['metadata']['name']}?{query}"
        return self.request("PATCH", path, body, "application/apply-patch+yaml")

    def get(self, kind: str, name: str, namespace: str | None = None) -> Json:
        return self.request("GET", path_of(kind, namespace, name))

    def items(self, kind: str, namespace: str | None = None, labels: str = "") -> list[Json]:
        return list(self.request("GET", f"{path_of(kind, namespace)}?{urlencode({'labelSelector': labels})}")["items"])

    def patch(self, kind: str, name: str, patch: Json, namespace: str | None = None) -> Json:
        """A merge patch. The name may end in a subresource, as in `web-0/status`."""
        return self.request("PATCH", path_of(kind, namespace, name), patch, "application/merge-patch+json")

    def delete(self, kind: str, name: str | None, namespace: str | None = None, at_once: bool = False) -> None:
        """Deletes the object if it exists; with no name, all of its kind."""
        try:
            self.request("DELETE", path_of(kind, namespace, name), {"gracePeriodSeconds": 0} if at_once else None)
        except ApiError as error:
            if error.status != 404:
                raise

    def watch(self, connection: http.client.HTTPSConnection, kind: str, version: str) -> Iterator[Json]:
        connection.request("GET", f"{path_of(kind)}?watch=true&resourceVersion={version}", headers=self._headers)
        response = connection.getresponse()
        if response.status != 200:
            raise ApiError(response.status, response.read().decode())
        for line in response:
            yield json.loads(line)
