"""Makes moto's fleets and instances behave more like EC2's, and keeps a ledger of what was launched."""

import base64
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple
from xml.etree import ElementTree

from . import placement, refusals
from .account import IMAGE_GIB, IMAGES, WINDOWS_GIB, WINDOWS_IMAGE, Account
from .aws_wire import (
    AwsCall,
    AwsError,
    children_xml,
    ec2_reply,
    from_xml,
    members,
    page,
    passes_filters,
    scalars,
    tags,
    tags_for,
    to_xml,
    utc_now,
)
from .placement import PlacementGroup, Seat
from .profiles import Profile, Profiles
from .project import NODE_POOL, Json, Offering, instance_types
from .reservations import BLOCK, Reservation
from .server import Reply
from .settings import Settings

STATUS_CHECKS = ("systemStatus", "instanceStatus", "attachedEbsStatus")
_USER_DATA_LIMIT = 16 * 1024
_TOKEN_LIMIT = 64
_MARKET = "TargetCapacitySpecification.DefaultTargetCapacityType"


class StateReason(NamedTuple):
    code: str
    message: str


UNUSABLE_KEY = StateReason(
    "Client.InvalidKMSKey.InvalidState",
    "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state",
)


@dataclass
class Template:
    id: str
    name: str
    image: str
    user_data: str
    security_groups: list[str]
    disk_gib: int
    tags: dict[str, str]
    # The rest of the request, without the prefix `LaunchTemplateData.`.
    data: Json = field(default_factory=dict, repr=False)
    created: datetime = field(default_factory=utc_now)
    deleted: bool = False

    @property
    def profile(self) -> str | None:
        return self.data.get("IamInstanceProfile.Name")

    @property
    def reservation(self) -> str | None:
        return self.data.get("CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId")

    @property
    def metadata_options(self) -> dict[str, str]:
        prefix = "MetadataOptions."
        return {_lowered(key.removeprefix(prefix)): value for key, value in self.data.items() if key.startswith(prefix)}

    @property
    def interfaces(self) -> list[Json]:
        return members(self.data, "NetworkInterface")

    @property
    def placement(self) -> dict[str, str]:
        prefix = "Placement."
        return {key.removeprefix(prefix): value for key, value in self.data.items() if key.startswith(prefix)}

    @property
    def group(self) -> str | None:
        """The placement group's ID or name."""
        return self.placement.get("GroupId") or self.placement.get("GroupName")

    @property
    def tenancy(self) -> str:
        return self.placement.get("Tenancy", "default")

    def is_named_in(self, params: Json, prefix: str) -> bool:
        return self.name == params.get(f"{prefix}LaunchTemplateName") or self.id == params.get(
            f"{prefix}LaunchTemplateId"
        )


@dataclass
class Instance:
    id: str
    offering: Offering
    template: Template
    tags: dict[str, str]
    client_token: str
    launched_at: float = field(default_factory=time.monotonic)
    terminated: bool = False
    # Why EC2 itself ended it.
    died_of: StateReason | None = None
    subnet: str = ""
    profile: Profile | None = None
    seat: Seat | None = None
    # Since when each of these STATUS_CHECKS has failed.
    impaired: dict[str, datetime] = field(default_factory=dict)

    @property
    def provider_id(self) -> str:
        return f"aws:///{self.offering.zone}/{self.id}"


class Compute:
    def __init__(self, account: Account, settings: Settings, profiles: Profiles) -> None:
        # With the deleted ones.
        self.templates: list[Template] = []
        self.launched: list[Instance] = []
        # CreateFleet finds no capacity for these offerings.
        self.sold_out: Callable[[Offering], bool] = lambda offering: False
        # For this many seconds after its launch, no other call knows of an instance.
        self.lag = 0.0
        # CreateFleet succeeds, and EC2 ends the instance for this reason before it boots.
        self.dies_of: StateReason | None = None
        # CreateFleet is denied for these NodePools, as by a service control policy.
        self.refused_pools: set[str] = set()
        # CreateFleet takes these instance types for an invalid configuration.
        self.unsupported_types: set[str] = set()
        # A service control policy forbids running these instance types.
        self.forbidden_types: set[str] = set()
        # The most vCPUs that may run, by class and capacity type, such as ("standard", "spot").
        self.quotas: dict[tuple[str, str], int] = {}
        # This many more fleets are created, and then throttled as they launch.
        self.throttled_fleets = 0
        # These have filled up since DescribeSubnets last counted their addresses.
        self.full_subnets: set[str] = set()
        # False: spot overrides are tried in the request's order, as on-demand ones are.
        self.shuffles_spot = True
        self.reservations: list[Reservation] = []
        self.placement_groups: list[PlacementGroup] = []
        # Pages of templates, statuses and reservations are cut short at this length.
        self.page_size = 1000
        self.profiles = profiles
        self._account = account
        self._settings = settings
        self._spare_capacity = random.Random(0)
        self._fleets: dict[str, tuple[Json, Reply]] = {}
        # moto is not safe under concurrent writes.
        self._lock = threading.Lock()

    @property
    def running(self) -> list[Instance]:
        return [instance for instance in self.launched if not instance.terminated]

    @property
    def hourly_cost(self) -> float:
        return sum(instance.offering.price for instance in self.running)

    def template_of(self, params: Json, prefix: str = "LaunchTemplateSpecification.") -> Template:
        """The template that a request names; by default, one of a fleet's LaunchTemplateConfigs."""
        for template in self.templates:
            if template.is_named_in(params, prefix) and not template.deleted:
                return template
        raise AwsError("InvalidLaunchTemplateName.NotFoundException", "The launch template does not exist.")

    def answer(self, call: AwsCall) -> Reply:
        handlers = {
            "ec2:CreateFleet": self._create_fleet,
            "ec2:CreateFleet (dry run)": self._try_fleet,
            "ec2:CreateLaunchTemplate": self._create_template,
            "ec2:CreateTags": self._create_tags,
            "ec2:DeleteLaunchTemplate": self._delete_template,
            "ec2:DescribeCapacityReservations": self._describe_reservations,
            "ec2:DescribeInstanceStatus": self._describe_statuses,
            "ec2:DescribeInstances": self._describe,
            "ec2:DescribeLaunchTemplates": self._describe_templates,
            "ec2:DescribePlacementGroups": self._describe_groups,
            "ec2:RunInstances (dry run)": self._try_instance,
            "ec2:TerminateInstances": self._terminate,
        }
        if call.name == "ec2:RunInstances":
            raise NotImplementedError("the harness launches only by CreateFleet")
        with self._lock:
            return handlers[call.name](call) if call.name in handlers else self._account.forward(call.request)

    def _create_template(self, call: AwsCall) -> Reply:
        data = {key.removeprefix("LaunchTemplateData."): value for key, value in call.params.items()}
        user_data = base64.b64decode(data.get("UserData", ""))
        if len(user_data) > _USER_DATA_LIMIT:
            raise AwsError("InvalidUserData.Malformed", "User data is limited to 16384 bytes.")
        reply = self._account.forward(call.request)
        if reply.status == 200:
            holders = [data, *members(data, "NetworkInterface")]
            disks = {disk["DeviceName"]: disk for disk in members(data, "BlockDeviceMapping")}
            root_device, root_gib = _root_of(data.get("ImageId", ""))
            template = Template(
                id=from_xml(reply).findtext(".//launchTemplateId", ""),
                name=data["LaunchTemplateName"],
                image=data.get("ImageId", ""),
                user_data=user_data.decode(),
                security_groups=sorted({group for holder in holders for group in scalars(holder, "SecurityGroupId")}),
                disk_gib=int(disks.get(root_device, {}).get("Ebs.VolumeSize", root_gib)),
                tags=tags_for(call.params, "launch-template"),
                data=data,
            )
            self.templates.append(template)
        return reply

    def _delete_template(self, call: AwsCall) -> Reply:
        template = self.template_of(call.params, "")
        reply = self._account.forward(call.request)
        template.deleted = reply.status == 200
        return reply

    def _describe_templates(self, call: AwsCall) -> Reply:
        found = [t for t in self.templates if passes_filters(call.params, {"launch-template-name": t.name}, t.tags)]
        # A page's place does not shift when those before it are deleted.
        part, token = page(call.params, len(found), 200, self.page_size)
        listed = [
            {
                "launchTemplateId": template.id,
                "launchTemplateName": template.name,
                "createTime": template.created,
                "tagSet": [{"key": key, "value": value} for key, value in template.tags.items()],
            }
            for template in found[part]
            if not template.deleted
        ]
        return ec2_reply(call.action, to_xml({"launchTemplates": listed, "nextToken": token}))

    def _describe_reservations(self, call: AwsCall) -> Reply:
        found = [r for r in self.reservations if passes_filters(call.params, {"state": r.state}, r.tags)]
        part, token = page(call.params, len(found), 1000, self.page_size)
        listed = [reservation.described(self._using(reservation)) for reservation in found[part]]
        return ec2_reply(call.action, to_xml({"capacityReservationSet": listed, "nextToken": token}))

    def _using(self, reservation: Reservation) -> int:
        return sum(instance.template.reservation == reservation.id for instance in self.running)

    def _describe_groups(self, call: AwsCall) -> Reply:
        listed = placement.listed(self.placement_groups, call.params)
        return ec2_reply(call.action, to_xml({"placementGroupSet": listed}))

    def _seat(self, template: Template, offering: Offering) -> Seat | None:
        if template.group is None:
            return None
        group = placement.find(self.placement_groups, template.group)
        taken = [instance.seat for instance in self.running if instance.seat and instance.seat.group is group]
        return group.seat(offering, template.placement, taken)

    def _describe_statuses(self, call: AwsCall) -> Reply:
        if members(call.params, "Filter") or members(call.params, "InstanceId"):
            raise NotImplementedError("the harness lists the statuses of all instances only")
        unseen = self._unseen()
        found = [instance for instance in self.running if instance.id not in unseen]
        part, token = page(call.params, len(found), 1000, self.page_size)
        return ec2_reply(call.action, to_xml({"instanceStatusSet": [*map(_status, found[part])], "nextToken": token}))

    def _authorize(self, call: AwsCall) -> None:
        if tags_for(call.params, "instance").get(NODE_POOL) in self.refused_pools:
            raise refusals.forbidden(call.permission)

    def _try_fleet(self, call: AwsCall) -> Reply:
        """It does not get as far as the fleet's own RunInstances, so it misses all that only that would refuse."""
        self._authorize(call)
        self._choices(call)
        raise _would_succeed()

    def _try_instance(self, call: AwsCall) -> Reply:
        """It says nothing of capacity or quotas."""
        self._authorize(call)
        template = self.template_of(call.params, "LaunchTemplate.")
        interfaces = members(call.params, "NetworkInterface")
        if "SubnetId" in call.params and (interfaces or members(template.data, "NetworkInterface")):
            raise AwsError(
                "InvalidParameterCombination",
                "Network interfaces and an instance-level subnet ID may not be specified on the same request",
            )
        subnet = (interfaces[0] if interfaces else call.params).get("SubnetId")
        if subnet is None:
            raise AwsError("VPCIdNotSpecified", "No default VPC for this user")
        given = {key: call.params[key] for key in ("InstanceType", "ImageId") if key in call.params}
        offering = self._offering(template, {"InstanceType": "m1.small", "SubnetId": subnet} | given, "on-demand")
        self._check_request(call, template, offering)
        raise _would_succeed()

    def _create_fleet(self, call: AwsCall) -> Reply:
        token = call.params.get("ClientToken", "")
        if len(token) > _TOKEN_LIMIT:
            raise AwsError("InvalidParameterValue", "The client token is limited to 64 characters.")
        self._authorize(call)
        if token in self._fleets:
            params, reply = self._fleets[token]
            if params != call.params:
                raise AwsError("IdempotentParameterMismatch", "The client token was used with other parameters.")
            return reply
        reply = self._fulfil(call)
        # A fleet that found no capacity is remembered too: asking again takes a new token.
        if token and reply.status == 200:
            self._fleets[token] = (call.params, reply)
        return reply

    def _choices(self, call: AwsCall) -> list[tuple[Json, Json, Offering]]:
        """A fleet's overrides, each with its config and what it would launch."""
        if call.params["TargetCapacitySpecification.TotalTargetCapacity"] != "1":
            raise NotImplementedError("the harness launches one instance for each fleet")
        capacity_type = call.params[_MARKET]
        if capacity_type == BLOCK and any(key.startswith("OnDemandOptions.") for key in call.params):
            raise AwsError("InvalidParameterCombination", "OnDemandOptions cannot be given for a Capacity Block.")
        return [
            (config, override, self._offering(self.template_of(config), override, capacity_type))
            for config in members(call.params, "LaunchTemplateConfigs")
            for override in members(config, "Overrides")
        ]

    def _fulfil(self, call: AwsCall) -> Reply:
        """Launches the first override that is not refused, and reports those before it as errors.

        Spot goes by EC2's own spare capacity, so there the overrides are tried in an order of its own.
        """
        choices = self._choices(call)
        if choices[0][2].capacity_type == "spot" and self.shuffles_spot:
            self._spare_capacity.shuffle(choices)
        is_throttled = self.throttled_fleets > 0
        self.throttled_fleets -= is_throttled
        errors: list[Json] = []
        for config, override, offering in choices:
            template = self.template_of(config)
            try:
                if is_throttled:
                    raise refusals.throttled()
                self._check_request(call, template, offering)
                self._check_room(template, override["SubnetId"], offering)
            except AwsError as error:
                errors.append(_fleet_error(template, override, offering, error))
            else:
                return self._launch(call, config, override, offering, errors)
        return ec2_reply(call.action, to_xml({"fleetId": "fleet-empty", "errorSet": errors, "fleetInstanceSet": []}))

    def _check_request(self, call: AwsCall, template: Template, offering: Offering) -> None:
        """Raises what RunInstances would, even in a dry run."""
        if offering.instance_type in self.forbidden_types:
            raise refusals.forbidden("ec2:RunInstances")
        if template.profile is not None and self.profiles.find(template.profile) is None:
            raise refusals.missing_profile(template.profile)
        if template.disk_gib < (least := _root_of(template.image)[1]):
            raise refusals.small_volume(template.disk_gib, least)
        if template.group is not None:
            placement.find(self.placement_groups, template.group)
        options = self._settings.metadata_defaults | template.metadata_options
        refusals.check_metadata(options, tags_for(call.params, "instance"))

    def _check_room(self, template: Template, subnet: str, offering: Offering) -> None:
        """Raises what only a real launch finds."""
        if offering.instance_type in self.unsupported_types:
            raise refusals.unsupported(offering)
        if (quota := refusals.quota_of(offering)) in self.quotas:
            counted = [offering, *(i.offering for i in self.running if refusals.quota_of(i.offering) == quota)]
            if sum(instance_types()[each.instance_type]["vcpus"] for each in counted) > self.quotas[quota]:
                raise refusals.over_quota(offering, self.quotas[quota])
        if subnet in self.full_subnets:
            raise refusals.full_subnet(subnet)
        self._seat(template, offering)
        is_for_block = template.data.get("InstanceMarketOptions.MarketType") == BLOCK
        if is_for_block != (offering.capacity_type == BLOCK) or (is_for_block and not template.reservation):
            raise AwsError("InvalidParameterValue", "The market type (purchasing) option is not valid.")
        if reservation := next((r for r in self.reservations if r.id == template.reservation), None):
            reservation.check(offering, template.tenancy, self._using(reservation))
        elif self.sold_out(offering):
            raise refusals.no_capacity(offering)

    def _offering(self, template: Template, override: Json, capacity_type: str) -> Offering:
        zone = self._account.network.zones.get(override.get("SubnetId", ""))
        if zone is None or override.get("AvailabilityZone", zone) != zone:
            raise AwsError("InvalidSubnetID.NotFound", f"No such subnet in that zone: {override}")
        variants = {image: variant for variant, image in IMAGES.items()} | {WINDOWS_IMAGE: "x86_64/windows"}
        variant = variants.get(override.get("ImageId", template.image))
        if variant is None:
            raise AwsError("InvalidAMIID.NotFound", f"No such image: {override}")
        shape = instance_types().get(override["InstanceType"])
        if shape is not None and (shape["arch"] == "arm64") != variant.startswith("arm64"):
            raise AwsError("InvalidParameterValue", f"The image's architecture is not the type's: {override}")
        return Offering(override["InstanceType"], zone, capacity_type)

    def _launch(self, call: AwsCall, config: Json, override: Json, offering: Offering, errors: list[Json]) -> Reply:
        first = "LaunchTemplateConfigs.1"
        params = {key: value for key, value in call.params.items() if not key.startswith("LaunchTemplateConfigs.")}
        params |= {f"{first}.{key}": value for key, value in config.items() if not key.startswith("Overrides.")}
        params |= {f"{first}.Overrides.1.{key}": value for key, value in override.items()}
        # moto launches nothing for any other market.
        params[_MARKET] = "spot" if offering.capacity_type == "spot" else "on-demand"
        reply = self._account.forward(call.with_params(params))
        if reply.status != 200:
            return reply
        fleet = from_xml(reply)
        template = self.template_of(config)
        instance = Instance(
            id=fleet.findtext(".//instanceIds/item", ""),
            offering=offering,
            template=template,
            tags=tags_for(call.params, "instance"),
            client_token=call.params.get("ClientToken", ""),
            subnet=override["SubnetId"],
            profile=self.profiles.find(template.profile or ""),
            seat=self._seat(template, offering),
        )
        # moto drops them under a fleet, which would look like drift.
        if groups := instance.template.security_groups:
            self._account.ec2.modify_instance_attribute(InstanceId=instance.id, Groups=groups)
        if self.dies_of is not None:
            self._account.ec2.terminate_instances(InstanceIds=[instance.id])
            instance.terminated, instance.died_of = True, self.dies_of
        self.launched.append(instance)
        for launched in fleet.findall("fleetInstanceSet/item"):
            _set_child(launched, "launchTemplateAndOverrides", _echoed(template, override))
        return ec2_reply(call.action, children_xml(fleet) + to_xml({"errorSet": errors}))

    def _unseen(self) -> set[str]:
        return {instance.id for instance in self.launched if time.monotonic() < instance.launched_at + self.lag}

    def _named(self, ids: list[str]) -> list[Instance]:
        if unseen := self._unseen().intersection(ids):
            raise AwsError("InvalidInstanceID.NotFound", f"The instance ID '{min(unseen)}' does not exist")
        return [instance for instance in self.launched if instance.id in ids]

    def _create_tags(self, call: AwsCall) -> Reply:
        instances = self._named(scalars(call.params, "ResourceId"))
        reply = self._account.forward(call.request)
        if reply.status == 200:
            for instance in instances:
                instance.tags |= tags(call.params)
        return reply

    def _terminate(self, call: AwsCall) -> Reply:
        instances = self._named(scalars(call.params, "InstanceId"))
        reply = self._account.forward(call.request)
        if reply.status == 200:
            for instance in instances:
                instance.terminated = True
        return reply

    def _describe(self, call: AwsCall) -> Reply:
        self._named(scalars(call.params, "InstanceId"))
        hidden = self._unseen()
        params = {key: value for key, value in call.params.items() if not key.startswith("Filter.")}
        kept = []
        for term in members(call.params, "Filter"):
            values = scalars(term, "Value")
            if term["Name"] == "client-token":
                hidden |= {i.id for i in self.launched if i.client_token not in values}
            elif term["Name"] == "instance-lifecycle":
                hidden |= {i.id for i in self.launched if i.offering.capacity_type not in values}
            else:
                kept.append(term)
        for index, term in enumerate(kept, 1):
            params |= {f"Filter.{index}.{key}": value for key, value in term.items()}
        reply = self._account.forward(call.with_params(params))
        return self._corrected(reply, hidden) if reply.status == 200 else reply

    def _corrected(self, reply: Reply, hidden: set[str]) -> Reply:
        """Without the hidden instances, and with what moto does not know of the others."""
        root = from_xml(reply)
        known = {instance.id: instance for instance in self.launched}
        for reservations in root.findall("reservationSet"):
            for reservation in list(reservations):
                for described in reservation.findall("instancesSet/item"):
                    instance_id = described.findtext("instanceId", "")
                    if instance_id in hidden:
                        reservations.remove(reservation)
                    instance = known.get(instance_id)
                    _set_child(described, "clientToken", instance.client_token if instance else "")
                    if instance and instance.profile and not instance.terminated:
                        _set_child(described, "iamInstanceProfile", {"arn": instance.profile.arn})
                    if instance and instance.template.reservation:
                        _set_child(described, "capacityReservationId", instance.template.reservation)
                    if instance and instance.offering.capacity_type == BLOCK:
                        _set_child(described, "instanceLifecycle", BLOCK)
                    if instance and instance.template.placement:
                        _set_child(described, "placement", _placement(instance))
                    if instance and instance.died_of:
                        _set_child(described, "stateReason", instance.died_of._asdict())
                        _set_child(described, "reason", instance.died_of.code)
        return replace(reply, body=ec2_reply("DescribeInstances", children_xml(root)).body)


def _root_of(image: str) -> tuple[str, int]:
    """The image's root device, and the GiB of its snapshot."""
    return ("/dev/sda1", WINDOWS_GIB) if image == WINDOWS_IMAGE else ("/dev/xvda", IMAGE_GIB)


def _placement(instance: Instance) -> Json:
    described: Json = {"availabilityZone": instance.offering.zone, "tenancy": instance.template.tenancy}
    if seat := instance.seat:
        described |= {"groupId": seat.group.id, "groupName": seat.group.name, "partitionNumber": seat.partition}
    return described


def _set_child(parent: ElementTree.Element, name: str, value: object) -> None:
    for stale in parent.findall(name):
        parent.remove(stale)
    parent.append(ElementTree.fromstring(to_xml({name: value})))


def _lowered(name: str) -> str:
    """A request's field as a reply spells it."""
    return name[0].lower() + name[1:]


def _would_succeed() -> AwsError:
    return AwsError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)


def _echoed(template: Template, override: Json) -> Json:
    return {
        "launchTemplateSpecification": {"launchTemplateId": template.id, "version": "1"},
        "overrides": {_lowered(key): value for key, value in override.items() if "." not in key},
    }


def _fleet_error(template: Template, override: Json, offering: Offering, error: AwsError) -> Json:
    return {
        "launchTemplateAndOverrides": _echoed(template, override),
        "lifecycle": offering.capacity_type,
        "errorCode": error.code,
        "errorMessage": str(error),
    }


def _status(instance: Instance) -> Json:
    def check(since: datetime | None) -> Json:
        detail = {"name": "reachability", "status": "failed" if since else "passed", "impairedSince": since}
        return {"status": "impaired" if since else "ok", "details": [detail]}

    return {
        "instanceId": instance.id,
        "availabilityZone": instance.offering.zone,
        "instanceState": {"code": 16, "name": "running"},
    } | {name: check(instance.impaired.get(name)) for name in STATUS_CHECKS}
