"""Makes time pass for stored objects. The API server lets nobody backdate one, so this rewrites them in its etcd."""

import base64
import http.client
import json
import re
from datetime import datetime, timedelta

from .project import Json

_PREFIXES = ("/registry/minions/", "/registry/karpenter.sh/nodeclaims/", "/registry/pods/")
_TIME = re.compile(rb"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?=(\.\d+)?Z)")


def backdate(etcd_port: int, minutes: float) -> None:
    """Moves every time in the Nodes, NodeClaims and Pods back, those in annotations too."""
    for prefix in _PREFIXES:
        keys = {"key": _encoded(prefix.encode()), "range_end": _encoded(prefix[:-1].encode() + b"0")}
        for entry in _call(etcd_port, "range", keys).get("kvs", []):
            _rewrite(etcd_port, entry["key"], timedelta(minutes=minutes))


def _rewrite(port: int, key: str, shift: timedelta) -> None:
    def earlier(found: re.Match[bytes]) -> bytes:
        return (datetime.fromisoformat(found[0].decode()) - shift).isoformat(timespec="seconds").encode()

    while entries := _call(port, "range", {"key": key}).get("kvs"):
        value = _TIME.sub(earlier, base64.b64decode(entries[0]["value"]))
        unchanged = {"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": entries[0]["mod_revision"]}
        put = {"request_put": {"key": key, "value": _encoded(value)}}
        if _call(port, "txn", {"compare": [unchanged], "success": [put]}).get("succeeded"):
            return


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _call(port: int, verb: str, body: Json) -> Json:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("POST", f"/v3/kv/{verb}", json.dumps(body))
        response = connection.getresponse()
        if response.status != 200:
            raise RuntimeError(f"etcd answered {response.status}: {response.read().decode()}")
        return dict(json.load(response))
    finally:
        connection.close()
