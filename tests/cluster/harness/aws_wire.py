"""AWS's wire formats: reading a request, and writing replies and errors."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from fnmatch import fnmatchcase
from urllib.parse import parse_qsl, unquote, urlencode
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from .project import Json
from .server import Reply, Request

_EC2_NAMESPACE = "http://ec2.amazonaws.com/doc/2016-11-15/"
_IAM_NAMESPACE = "https://iam.amazonaws.com/doc/2010-05-08/"


class AwsError(Exception):
    def __init__(self, code: str, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.code = code
        self.status = status


@dataclass
class AwsCall:
    service: str
    action: str
    # The JSON body, or the flat form of the query protocols: {"Filter.1.Name": "tag-key"}.
    params: Json
    access_key: str
    request: Request = field(repr=False)
    status: int = 0

    @property
    def permission(self) -> str:
        """The action in an IAM policy."""
        return f"{self.service}:{self.action}"

    @property
    def name(self) -> str:
        """Such as `ec2:CreateFleet` or `ec2:CreateFleet (dry run)`."""
        return self.permission + (" (dry run)" if self.is_dry_run else "")

    @property
    def is_dry_run(self) -> bool:
        return self.params.get("DryRun") == "true"

    @property
    def is_read(self) -> bool:
        return self.action.startswith(("Describe", "Get", "List", "Receive"))

    @property
    def is_write(self) -> bool:
        return not (self.is_read or self.is_dry_run)

    def with_params(self, params: Json) -> Request:
        return replace(self.request, body=urlencode(params).encode())


def parse(request: Request) -> AwsCall:
    scope = re.search(r"Credential=([^/]+)/\d+/[^/]+/([^/]+)/", request.headers.get("authorization", ""))
    if scope is None:
        raise ValueError(f"unsigned request: {request.method} {request.path}")
    key, service = scope.groups()
    if target := request.headers.get("x-amz-target"):
        return AwsCall(service, target.split(".")[1], json.loads(request.body), key, request)
    if service == "savingsplans":
        return AwsCall(service, request.path.removeprefix("/"), json.loads(request.body), key, request)
    if service == "eks" and request.method == "GET" and re.fullmatch(r"/clusters/[^/]+", request.path):
        return AwsCall(service, "DescribeCluster", {"name": request.path.split("/")[2]}, key, request)
    entry = re.fullmatch(r"/clusters/([^/]+)/access-entries/([^/]+)", request.path)
    if service == "eks" and request.method == "GET" and entry:
        named = {"name": entry[1], "principalArn": unquote(entry[2])}
        return AwsCall(service, "DescribeAccessEntry", named, key, request)
    params = dict(parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True))
    return AwsCall(service, params.get("Action", f"{request.method} {request.path}"), params, key, request)


def members(params: Json, prefix: str) -> list[Json]:
    """The entries of a flattened list, each without its `prefix.N.`. A scalar entry is under the empty key."""
    found: dict[int, Json] = {}
    for key, value in params.items():
        if key.startswith(prefix + "."):
            index, _, rest = key[len(prefix) + 1 :].partition(".")
            found.setdefault(int(index), {})[rest] = value
    return [found[index] for index in sorted(found)]


def scalars(params: Json, prefix: str) -> list[str]:
    return [member[""] for member in members(params, prefix)]


def tags(params: Json, prefix: str = "Tag") -> dict[str, str]:
    return {tag["Key"]: tag.get("Value", "") for tag in members(params, prefix)}


def tags_for(params: Json, resource: str) -> dict[str, str]:
    specifications = [spec for spec in members(params, "TagSpecification") if spec["ResourceType"] == resource]
    return {key: value for spec in specifications for key, value in tags(spec).items()}


def passes_filters(params: Json, fields: dict[str, str], carried: dict[str, str]) -> bool:
    """Whether a resource with these fields and tags is listed. Filtering by any other field is the harness's fault."""

    def values(name: str) -> list[str]:
        if name.startswith("tag:"):
            return [value for key, value in carried.items() if key == name.removeprefix("tag:")]
        return list(carried) if name == "tag-key" else [fields[name]]

    return all(
        any(fnmatchcase(value, pattern) for value in values(term["Name"]) for pattern in scalars(term, "Value"))
        for term in members(params, "Filter")
    )


def utc_now() -> datetime:
    return datetime.now(timezone.utc)


def to_xml(value: object) -> str:
    if isinstance(value, Mapping):
        return "".join(f"<{key}>{to_xml(child)}</{key}>" for key, child in value.items() if child is not None)
    if isinstance(value, list):
        return "".join(f"<item>{to_xml(child)}</item>" for child in value)
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return escape(str(value))


def ec2_reply(action: str, content: str) -> Reply:
    body = f'<{action}Response xmlns="{_EC2_NAMESPACE}">{content}</{action}Response>'
    return Reply(200, {"content-type": "text/xml"}, body.encode())


def iam_reply(action: str, content: str) -> Reply:
    body = f'<{action}Response xmlns="{_IAM_NAMESPACE}"><{action}Result>{content}</{action}Result></{action}Response>'
    return Reply(200, {"content-type": "text/xml"}, body.encode())


def from_xml(reply: Reply) -> ElementTree.Element:
    return ElementTree.fromstring(re.sub(rb' xmlns="[^"]*"', b"", reply.body, count=1))


def children_xml(element: ElementTree.Element) -> str:
    return "".join(ElementTree.tostring(child, encoding="unicode") for child in element)


def json_reply(body: Json, status: int = 200) -> Reply:
    return Reply(status, {"content-type": "application/x-amz-json-1.1"}, json.dumps(body).encode())


def error_reply(service: str, error: AwsError) -> Reply:
    detail = {"Error": {"Code": error.code, "Message": error}}
    if service == "ec2":
        body = to_xml({"Response": {"Errors": detail, "RequestID": "test"}})
    elif service == "iam":
        body = to_xml({"ErrorResponse": detail})
    else:
        return json_reply({"__type": error.code, "message": str(error)}, error.status)
    return Reply(error.status, {"content-type": "text/xml"}, body.encode())


def page(params: Json, total: int, largest: int, cut_at: int | None = None) -> tuple[slice, str | None]:
    """The part of a listing that a request asks for, and the token for the next. AWS may cut a page short."""
    size = int(params.get("MaxResults", largest))
    if not 1 <= size <= largest:
        raise AwsError("InvalidParameterValue", f"MaxResults must be at most {largest}")
    size = min(size, cut_at or size)
    start = int(params.get("NextToken") or 0)
    return slice(start, start + size), str(start + size) if start + size < total else None
