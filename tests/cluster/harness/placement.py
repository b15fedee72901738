"""Placement groups, which moto does not implement."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from .aws_wire import AwsError, passes_filters, scalars
from .project import ACCOUNT, REGION, Json, Offering

SPREAD_LIMIT = 7


class Seat(NamedTuple):
    """Where an instance lies in its group."""

    group: "PlacementGroup"
    zone: str
    partition: int | None


@dataclass
class PlacementGroup:
    id: str
    name: str
    strategy: str
    partitions: int | None = None

    @property
    def arn(self) -> str:
        return f"arn:aws:ec2:{REGION}:{ACCOUNT}:placement-group/{self.name}"

    def seat(self, offering: Offering, placement: Json, taken: list[Seat]) -> Seat:
        """Raises unless the group can take one more instance beside those that it has."""
        zones = Counter(seat.zone for seat in taken)
        if self.strategy == "cluster" and set(zones) - {offering.zone}:
            raise AwsError("InvalidParameterValue", f"The placement group '{self.name}' is in another zone.")
        if self.strategy == "cluster" and offering.instance_type.startswith(("t2.", "t3.", "t3a.", "t4g.")):
            raise AwsError("InvalidParameterCombination", "Cluster placement groups do not support this type.")
        if self.strategy == "spread" and placement.get("Tenancy") == "dedicated":
            raise AwsError("InvalidParameterCombination", "Spread placement groups do not support this tenancy.")
        if self.strategy == "spread" and zones[offering.zone] >= SPREAD_LIMIT:
            raise AwsError(
                "InsufficientInstanceCapacity",
                "You've reached the limit of instances in this spread placement group. "
                "A spread placement group can have up to seven instances per Availability Zone.",
            )
        numbers = range(1, (self.partitions or 0) + 1)
        if "PartitionNumber" not in placement:
            # EC2 promises no even spread.
            return Seat(self, offering.zone, max(numbers, default=None))
        if int(placement["PartitionNumber"]) not in numbers:
            raise AwsError("InvalidParameterValue", f"The placement group '{self.name}' has no such partition.")
        return Seat(self, offering.zone, int(placement["PartitionNumber"]))

    def described(self) -> Json:
        return {
            "groupName": self.name,
            "groupId": self.id,
            "groupArn": self.arn,
            "state": "available",
            "strategy": self.strategy,
            "partitionCount": self.partitions,
            "spreadLevel": "rack" if self.strategy == "spread" else None,
        }


def find(groups: list[PlacementGroup], name_or_id: str) -> PlacementGroup:
    for group in groups:
        if name_or_id in (group.id, group.name):
            return group
    raise AwsError("InvalidPlacementGroup.Unknown", f"The placement group '{name_or_id}' is unknown.")


def listed(groups: list[PlacementGroup], params: Json) -> list[Json]:
    """A filter that matches nothing gives an empty list, but an unknown name or ID is an error."""
    named = [find(groups, each) for each in scalars(params, "GroupId") + scalars(params, "GroupName")]
    return [
        group.described()
        for group in named or groups
        if passes_filters(params, {"group-name": group.name, "state": "available", "strategy": group.strategy}, {})
    ]
