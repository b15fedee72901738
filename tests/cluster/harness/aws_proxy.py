"""A proxy before moto that records dovetail's calls and injects faults."""

import contextlib
import enum
import json
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from . import listings, refusals
from .account import HARNESS_KEY, Account
from .aws_wire import AwsCall, AwsError, error_reply, json_reply, parse
from .compute import Compute
from .profiles import Profiles
from .project import Json
from .server import Reply, Request, Server
from .settings import Settings
from .tripwire import Tripwire

SPOT_ADVISOR_PATH = "/spot-bid-advisor/spot-advisor-data.json"


class Fault(enum.Enum):
    THROTTLED = enum.auto()
    SERVER_ERROR = enum.auto()
    # The call takes effect, and then the connection is cut.
    LOST_REPLY = enum.auto()
    # A 400, which says nothing of what an earlier try of the same request did.
    REQUEST_EXPIRED = enum.auto()
    UNAVAILABLE = enum.auto()
    # No answer until `release`, and then the connection is cut. The call has no effect.
    HANG = enum.auto()


class AwsProxy:
    def __init__(self, account: Account, tripwire: Tripwire, endpoint: str, authority: str) -> None:
        self.calls: list[AwsCall] = []
        self.settings = Settings()
        self.profiles = Profiles(account)
        self.compute = Compute(account, self.settings, self.profiles)
        # Calls of these names are denied, as by an IAM policy that lacks them.
        self.denied: set[str] = set()
        # Every connection to these services, such as `eks`, is cut.
        self.unreachable: set[str] = set()
        # Calls of these names answer 503 for as long as they are listed.
        self.unavailable: set[str] = set()
        # Calls of these names are answered by the function, and never reach moto.
        self.handlers: dict[str, Callable[[AwsCall], Reply]] = {}
        # moto's IDs, and those by which dovetail is to know the same things.
        self.aliases: dict[str, str] = {}
        # The Spot Advisor's feed, which is public and no call of an API.
        self.spot_advisor: Json | None = None
        self._released = threading.Event()
        self._account = account
        self._tripwire = tripwire
        self._cluster: Json = {"endpoint": endpoint, "certificateAuthority": {"data": authority}}
        self._faults: dict[str, list[Fault]] = {}
        self._lock = threading.Lock()
        self.server = Server(self._answer)
        self.url = f"http://127.0.0.1:{self.server.port}"

    def inject(self, name: str, fault: Fault, times: int) -> None:
        """Spoils the next calls of this name, such as `ec2:CreateFleet`."""
        self._faults.setdefault(name, []).extend([fault] * times)

    def use_ipv6(self, service_cidr: str) -> None:
        """EKS now describes the cluster as one whose Services have these addresses."""
        self._cluster["kubernetesNetworkConfig"] = {"ipFamily": "ipv6", "serviceIpv6Cidr": service_cidr}

    def backdate(self, age: timedelta) -> None:
        """Makes every launch template and instance profile that much older."""
        for template in self.compute.templates:
            template.created -= age
        for profile in self.profiles.created.values():
            profile.created -= age

    def release(self) -> None:
        """Ends the calls that hang."""
        self._released.set()

    def stop(self) -> None:
        self.release()
        self.server.stop()

    def named(self, name: str) -> list[AwsCall]:
        return [call for call in self.calls if call.name == name]

    def writes(self) -> list[AwsCall]:
        return [call for call in self.calls if call.is_write]

    def _answer(self, request: Request) -> Reply:
        if request.path == SPOT_ADVISOR_PATH:
            return Reply(404, {}) if self.spot_advisor is None else json_reply(self.spot_advisor)
        call = parse(request)
        if call.access_key == HARNESS_KEY:
            return self._serve(call, None)
        if self.aliases:
            originals = {alias: original for original, alias in self.aliases.items()}
            call = parse(replace(request, body=_renamed(request.body, originals)))
        with self._tripwire.guard(call.name) if call.is_write else contextlib.nullcontext():
            with self._lock:
                self.calls.append(call)
                fault = self._faults[call.name].pop(0) if self._faults.get(call.name) else None
            if call.service in self.unreachable:
                raise ConnectionAbortedError
            reply = self._serve(call, Fault.UNAVAILABLE if call.name in self.unavailable else fault)
            call.status = reply.status
        if fault is Fault.LOST_REPLY:
            raise ConnectionAbortedError
        return replace(reply, body=_renamed(reply.body, self.aliases))

    def _serve(self, call: AwsCall, fault: Fault | None) -> Reply:
        try:
            if fault is Fault.THROTTLED and call.service == "ec2":
                raise refusals.throttled()
            if fault is Fault.THROTTLED:
                raise AwsError("Throttling" if call.service == "iam" else "ThrottlingException", "Rate exceeded")
            if fault is Fault.SERVER_ERROR:
                raise AwsError("InternalError", "An internal error has occurred.", 500)
            if fault is Fault.REQUEST_EXPIRED:
                raise AwsError("RequestExpired", "Request has expired.")
            if fault is Fault.UNAVAILABLE:
                raise AwsError("Unavailable", "The server is overloaded and can't handle the request.", 503)
            if fault is Fault.HANG:
                self._released.wait()
                raise ConnectionAbortedError
            if call.name in self.denied and call.access_key != HARNESS_KEY:
                raise _denial(call)
            return self.handlers.get(call.name, self._route)(call)
        except AwsError as error:
            return error_reply(call.service, error)

    def _route(self, call: AwsCall) -> Reply:
        if call.name == "pricing:GetProducts":
            return listings.products(call)
        if call.name == "ssm:GetParameter" and call.params["Name"].startswith("/aws/"):
            return listings.image_parameter(call)
        if call.name == "ec2:DescribeSpotPriceHistory":
            return listings.spot_prices(call)
        if call.name == "ec2:DescribeImages":
            return listings.images(self._account, call)
        if setting := self.settings.answer(call):
            return setting
        if call.action in listings.PAGED:
            return listings.paged(self._account, call)
        if call.service == "ec2":
            return self.compute.answer(call)
        if call.service == "iam":
            return self.profiles.answer(call)
        reply = self._account.forward(call.request)
        if call.name == "eks:DescribeCluster" and reply.status == 200:
            # moto makes up a public endpoint, which nothing must ever connect to.
            cluster = json.loads(reply.body)["cluster"] | self._cluster
            return replace(reply, body=json.dumps({"cluster": cluster}).encode(), headers={})
        return reply


def _denial(call: AwsCall) -> AwsError:
    message = (
        f"User: dovetail is not authorized to perform: {call.permission} "
        f"because no identity-based policy allows the {call.permission} action"
    )
    if call.service == "ec2":
        return AwsError("UnauthorizedOperation", f"You are not authorized to perform this operation. {message}", 403)
    if call.service == "iam":
        return AwsError("AccessDenied", message, 403)
    return AwsError("AccessDeniedException", message, 403 if call.service == "eks" else 400)


def _renamed(body: bytes, names: dict[str, str]) -> bytes:
    for old, new in names.items():
        body = body.replace(old.encode(), new.encode())
    return body
