"""Karpenter's own way into the world's AWS account, with the parts of EC2 that only it uses."""

import random
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

from harness import listings
from harness.aws_proxy import AwsProxy
from harness.aws_wire import AwsCall, AwsError, ec2_reply, from_xml, members, page, parse, scalars, to_xml
from harness.compute import Compute
from harness.project import Json, Offering, instance_types
from harness.server import Reply
from harness.tripwire import Tripwire
from harness.world import World

_CONFIGS = "LaunchTemplateConfigs"
_COUNT = "TargetCapacitySpecification.TotalTargetCapacity"


def second_proxy(world: World) -> AwsProxy:
    """It shares the world's ledgers, but not its record of calls or its tripwire, which stay dovetail's."""
    proxy = AwsProxy(world.account, Tripwire(), world.api.url, world.plane.certificates.authority_base64)
    proxy.compute, proxy.profiles, proxy.settings = world.compute, world.aws.profiles, world.aws.settings
    proxy.handlers = {
        "ec2:CreateFleet": partial(_create_fleet, world.compute),
        "ec2:DescribeInstanceStatus": _no_impaired_instances,
        "ec2:DescribeInstanceTypeOfferings": _catalogs_offerings,
        "ec2:DescribeInstanceTypes (dry run)": _would_succeed,
        "ec2:DescribeLaunchTemplates": partial(_describe_templates, world.compute),
        "ec2:DescribeSpotPriceHistory": _spot_prices,
    }
    return proxy


def _would_succeed(call: AwsCall) -> Reply:
    raise AwsError("DryRunOperation", "Request would have succeeded, but DryRun flag is set.", 412)


def _no_impaired_instances(call: AwsCall) -> Reply:
    return ec2_reply(call.action, to_xml({"instanceStatusSet": []}))


def _spot_prices(call: AwsCall) -> Reply:
    """Karpenter asks for longer pages than the harness serves."""
    return listings.spot_prices(replace(call, params=call.params | {"MaxResults": 1000}))


def _catalogs_offerings(call: AwsCall) -> Reply:
    """In place of moto's, so that both controllers can buy the same types in the same zones."""
    offerings = [
        {"instanceType": name, "locationType": "availability-zone", "location": zone}
        for name, entry in instance_types().items()
        for zone in entry["zones"]
    ]
    part, token = page(call.params, len(offerings), 1000)
    return ec2_reply(call.action, to_xml({"instanceTypeOfferingSet": offerings[part], "nextToken": token}))


def _describe_templates(compute: Compute, call: AwsCall) -> Reply:
    """Karpenter asks for a template by name, and creates it if that fails."""
    names = scalars(call.params, "LaunchTemplateName")
    if not names:
        return compute.answer(call)
    found = [compute.template_of({"LaunchTemplateName": name}, "") for name in names]
    listed = [{"launchTemplateId": template.id, "launchTemplateName": template.name} for template in found]
    return ec2_reply(call.action, to_xml({"launchTemplates": listed}))


def _create_fleet(compute: Compute, call: AwsCall) -> Reply:
    """Karpenter merges like requests into one fleet, and leaves it to EC2 to pick the cheapest override."""
    if call.params.get("OnDemandOptions.AllocationStrategy") != "lowest-price":
        raise NotImplementedError("Karpenter is served only on-demand fleets at the lowest price")
    launched: list[str] = []
    for index in range(int(call.params[_COUNT])):
        reply = compute.answer(parse(call.with_params(_one_of_fleet(call.params, index))))
        if reply.status != 200:
            return reply
        items = from_xml(reply).findall("fleetInstanceSet/item")
        launched += [ElementTree.tostring(item, encoding="unicode") for item in items]
    return ec2_reply(call.action, f"<fleetId>fleet-1</fleetId><fleetInstanceSet>{''.join(launched)}</fleetInstanceSet>")


def _one_of_fleet(params: Json, index: int) -> Json:
    """The request for one of the fleet's instances, with only the override that it gets."""
    token = f"{params['ClientToken']}-{index}"
    choices = [(config, override) for config in members(params, _CONFIGS) for override in members(config, "Overrides")]
    # Zones tie on price. A retry must break the tie in the same way.
    random.Random(token).shuffle(choices)
    config, override = min(choices, key=lambda choice: _price(choice[1]))
    single = {key: value for key, value in params.items() if not key.startswith(_CONFIGS)}
    single |= {f"{_CONFIGS}.1.{key}": value for key, value in config.items() if not key.startswith("Overrides.")}
    single |= {f"{_CONFIGS}.1.Overrides.1.{key}": value for key, value in override.items()}
    return single | {_COUNT: "1", "ClientToken": token}


def _price(override: Json) -> float:
    return Offering(override["InstanceType"], override["AvailabilityZone"], "on-demand").price
