"""A ledger of IAM instance profiles, which also lists them: moto heeds no path prefix, and nothing in it grows old."""

import threading
from dataclasses import dataclass, field
from datetime import datetime

from .account import Account
from .aws_wire import AwsCall, iam_reply, page, tags, to_xml, utc_now
from .project import ACCOUNT, Json
from .server import Reply


@dataclass
class Profile:
    name: str
    path: str
    tags: dict[str, str]
    role: str | None = None
    created: datetime = field(default_factory=utc_now)
    deleted: bool = False

    @property
    def arn(self) -> str:
        return f"arn:aws:iam::{ACCOUNT}:instance-profile{self.path}{self.name}"


class Profiles:
    def __init__(self, account: Account) -> None:
        # By name, with the deleted ones.
        self.created: dict[str, Profile] = {}
        self.page_size = 100
        self._account = account
        self._lock = threading.Lock()

    def find(self, name: str) -> Profile | None:
        profile = self.created.get(name)
        return None if profile is None or profile.deleted else profile

    def answer(self, call: AwsCall) -> Reply:
        with self._lock:
            if call.action == "ListInstanceProfiles":
                return self._list(call)
            reply = self._account.forward(call.request)
            if reply.status == 200:
                self._note(call.action, call.params.get("InstanceProfileName", ""), call.params)
            return reply

    def _note(self, action: str, name: str, params: Json) -> None:
        match action:
            case "CreateInstanceProfile":
                self.created[name] = Profile(name, params.get("Path", "/"), tags(params, "Tags.member"))
            case "TagInstanceProfile":
                self.created[name].tags |= tags(params, "Tags.member")
            case "AddRoleToInstanceProfile":
                self.created[name].role = params["RoleName"]
            case "RemoveRoleFromInstanceProfile":
                self.created[name].role = None
            case "DeleteInstanceProfile":
                self.created[name].deleted = True

    def _list(self, call: AwsCall) -> Reply:
        # A page's place does not shift when those before it are deleted.
        found = [p for p in self.created.values() if p.path.startswith(call.params.get("PathPrefix", "/"))]
        paging = {"MaxResults": call.params.get("MaxItems", 100), "NextToken": call.params.get("Marker")}
        part, marker = page(paging, len(found), 1000, self.page_size)
        listed = "".join(to_xml({"member": _described(profile)}) for profile in found[part] if not profile.deleted)
        rest = to_xml({"IsTruncated": "true" if marker else "false", "Marker": marker})
        return iam_reply(call.action, f"<InstanceProfiles>{listed}</InstanceProfiles>{rest}")


def _described(profile: Profile) -> Json:
    """As in IAM's own listing, there are no tags."""
    role = {
        "Path": "/",
        "RoleName": profile.role,
        "RoleId": "AROA00000000000000000",
        "Arn": f"arn:aws:iam::{ACCOUNT}:role/{profile.role}",
        "CreateDate": profile.created,
    }
    return {
        "Path": profile.path,
        "InstanceProfileName": profile.name,
        "InstanceProfileId": "AIPA00000000000000000",
        "Arn": profile.arn,
        "CreateDate": profile.created,
        "Roles": {"member": role if profile.role else None},
    }
