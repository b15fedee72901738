"""What AWS publishes and moto lacks or does not page: prices, instance types and the EKS images' parameters."""

import json
import re
from functools import cache
from xml.etree import ElementTree

from .account import IMAGE_GIB, IMAGES, WINDOWS_GIB, WINDOWS_IMAGE, Account
from .aws_wire import AwsCall, AwsError, children_xml, ec2_reply, from_xml, json_reply, page, scalars, to_xml
from .kube import now
from .project import REGION, Json, instance_types
from .server import Reply

_IMAGE_PARAMETER = re.compile(r"/aws/service/eks/optimized-ami/1\.\d+/amazon-linux-2023/(\w+/\w+)/[^/]+/image_id")
_WINDOWS_PARAMETER = re.compile(
    r"/aws/service/ami-windows-latest/Windows_Server-2022-English-Core-EKS_Optimized-1\.\d+/image_id"
)
# Made up: what a dedicated instance costs, as a multiple of a shared one.
DEDICATED_FACTOR = 1.17
PAGED = {
    "DescribeInstanceTypes": ("instanceTypeSet", 100),
    "DescribeInstanceTypeOfferings": ("instanceTypeOfferingSet", 1000),
}


def paged(account: Account, call: AwsCall) -> Reply:
    element, largest = PAGED[call.action]
    whole = {key: value for key, value in call.params.items() if key not in ("MaxResults", "NextToken")}
    key = json.dumps(whole, sort_keys=True)
    if key not in account.listings:
        reply = account.forward(call.with_params(whole))
        if reply.status != 200:
            return reply
        found = from_xml(reply).findall(f"{element}/item")
        account.listings[key] = [ElementTree.tostring(item, encoding="unicode") for item in found]
    items = account.listings[key]
    part, token = page(call.params, len(items), largest)
    return ec2_reply(call.action, f"<{element}>{''.join(items[part])}</{element}>{to_xml({'nextToken': token})}")


def images(account: Account, call: AwsCall) -> Reply:
    """moto gives every image a snapshot of 15 GiB."""
    reply = account.forward(call.request)
    if reply.status != 200:
        return reply
    root = from_xml(reply)
    for image in root.findall("imagesSet/item"):
        for size in image.iter("volumeSize"):
            size.text = str(WINDOWS_GIB if image.findtext("imageId") == WINDOWS_IMAGE else IMAGE_GIB)
    return ec2_reply(call.action, children_xml(root))


def spot_prices(call: AwsCall) -> Reply:
    wanted = scalars(call.params, "InstanceType")
    timestamp = now()
    prices = [
        {
            "instanceType": name,
            "availabilityZone": zone,
            "productDescription": "Linux/UNIX",
            "spotPrice": f"{price:.6f}",
            "timestamp": timestamp,
        }
        for name, entry in instance_types().items()
        for zone, price in entry.get("spot", {}).items()
        if not wanted or name in wanted
    ]
    part, token = page(call.params, len(prices), 1000)
    # This call ends its pages with an empty token, not an absent one.
    return ec2_reply(call.action, to_xml({"spotPriceHistorySet": prices[part], "nextToken": token or ""}))


def _products(entry: Json) -> list[Json]:
    """Bare metal is listed only as dedicated, and t2 never is."""
    if "metal" in entry["name"]:
        return [_product(entry, "Dedicated", entry["onDemand"])]
    shared = _product(entry, "Shared", entry["onDemand"])
    if entry["name"].startswith("t2."):
        return [shared]
    return [shared, _product(entry, "Dedicated", entry["onDemand"] * DEDICATED_FACTOR)]


def _product(entry: Json, tenancy: str, price: float) -> Json:
    sku = f"{entry['name']}.{tenancy}".upper()
    family = "Compute Instance (bare metal)" if "metal" in entry["name"] else "Compute Instance"
    attributes = {
        "instanceType": entry["name"],
        "regionCode": REGION,
        "servicecode": "AmazonEC2",
        "operatingSystem": "Linux",
        "preInstalledSw": "NA",
        "licenseModel": "No License required",
        "capacitystatus": "Used",
        "marketoption": "OnDemand",
        "tenancy": tenancy,
    }
    rate = {"unit": "Hrs", "pricePerUnit": {"USD": f"{price:.10f}"}}
    return {
        "serviceCode": "AmazonEC2",
        "product": {"sku": sku, "productFamily": family, "attributes": attributes},
        "terms": {"OnDemand": {f"{sku}.TERM": {"sku": sku, "priceDimensions": {f"{sku}.TERM.RATE": rate}}}},
    }


@cache
def _price_list() -> list[Json]:
    return [product for entry in instance_types().values() for product in _products(entry)]


def products(call: AwsCall) -> Reply:
    def matches(product: Json) -> bool:
        fields = {key.lower(): value for key, value in product["attributes"].items()}
        fields["productfamily"] = product["productFamily"]
        return all(fields.get(term["Field"].lower()) == term["Value"] for term in call.params.get("Filters", []))

    found = [each for each in _price_list() if matches(each["product"])]
    part, token = page(call.params, len(found), 100)
    body = {"FormatVersion": "aws_v1", "PriceList": [json.dumps(product) for product in found[part]]}
    return json_reply(body | ({"NextToken": token} if token else {}))


def image_parameter(call: AwsCall) -> Reply:
    name = call.params["Name"]
    match = _IMAGE_PARAMETER.fullmatch(name)
    image = WINDOWS_IMAGE if _WINDOWS_PARAMETER.fullmatch(name) else match and IMAGES.get(match[1])
    if not image:
        raise AwsError("ParameterNotFound", name)
    return json_reply({"Parameter": {"Name": name, "Type": "String", "Value": image, "Version": 1}})
