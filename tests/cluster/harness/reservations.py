"""Capacity reservations, which moto does not implement."""

from dataclasses import dataclass, field
from datetime import datetime

from .aws_wire import AwsError
from .project import ACCOUNT, Json, Offering

_LINUX, _SHARED = "Linux/UNIX", "default"
BLOCK = "capacity-block"


@dataclass
class Reservation:
    id: str
    instance_type: str
    zone: str
    platform: str = _LINUX
    tenancy: str = _SHARED
    count: int = 1
    state: str = "active"
    tags: dict[str, str] = field(default_factory=dict)
    # Or BLOCK.
    kind: str = "default"
    end: datetime | None = None

    def check(self, offering: Offering, tenancy: str, used: int) -> None:
        """Raises unless such a Linux instance can be launched into it."""
        if (self.kind == BLOCK) != (offering.capacity_type == BLOCK):
            raise AwsError("InvalidParameterValue", "The market type (purchasing) option is not valid.")
        attributes = {
            "InstanceType": (self.instance_type, offering.instance_type),
            "AvailabilityZone": (self.zone, offering.zone),
            "Platform": (self.platform, _LINUX),
            "Tenancy": (self.tenancy, tenancy),
        }
        for name, (reserved, requested) in attributes.items():
            if reserved != requested:
                raise AwsError(
                    "InvalidParameterValue",
                    "Capacity Reservation's attribute does not match with requested instance parameter. "
                    f"Attribute: {name}",
                )
        if self.state != "active" or used >= self.count:
            raise AwsError("ReservationCapacityExceeded", "The reservation does not have sufficient capacity.")

    def described(self, used: int) -> Json:
        return {
            "capacityReservationId": self.id,
            "ownerId": ACCOUNT,
            "instanceType": self.instance_type,
            "instancePlatform": self.platform,
            "availabilityZone": self.zone,
            "tenancy": self.tenancy,
            "totalInstanceCount": self.count,
            "availableInstanceCount": self.count - used,
            "state": self.state,
            "endDateType": "limited" if self.end else "unlimited",
            "endDate": self.end,
            "instanceMatchCriteria": "targeted",
            "reservationType": self.kind,
            "tagSet": [{"key": key, "value": value} for key, value in self.tags.items()],
        }
