"""Dynamic Resource Allocation: what NVIDIA's driver and DRANET install, and what they find on an instance."""

from . import objects
from .compute import Instance
from .kubelet import node_name
from .project import APPS, Json, instance_types

GPUS, EFAS = "gpu.nvidia.com", "efa.networking.k8s.aws"

_VERSION = "resource.k8s.io/v1"
_DRANET = "dra.net"
_EFA = "Elastic Fabric Adapter (EFA)"
_PRODUCTS = {"t4": "Tesla T4", "a10g": "NVIDIA A10G", "l4": "NVIDIA L4", "h100": "NVIDIA H100 80GB HBM3"}


def _selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def classes() -> list[Json]:
    rules = {
        GPUS: f'device.driver == "{GPUS}" && device.attributes["{GPUS}"].type == "gpu"',
        EFAS: f'device.driver == "{_DRANET}" && device.attributes["{_DRANET}"].pciDevice == "{_EFA}"',
    }
    return [
        objects.manifest(_VERSION, "DeviceClass", name, spec={"selectors": _selectors(rule)})
        for name, rule in rules.items()
    ]


def claim_template(name: str, device_class: str, *expressions: str) -> Json:
    exactly = {"deviceClassName": device_class} | ({"selectors": _selectors(*expressions)} if expressions else {})
    spec = {"spec": {"devices": {"requests": [{"name": "device", "exactly": exactly}]}}}
    return objects.manifest(_VERSION, "ResourceClaimTemplate", name, APPS, spec=spec)


def slices(instance: Instance) -> list[Json]:
    """DRANET lists every interface, and one is an EFA only if the launch asked for that."""
    found = {
        _DRANET: [
            _device(f"pci-{index}", {f"{_DRANET}/pciDevice": _EFA if is_efa else "Elastic Network Adapter (ENA)"})
            for index, is_efa in enumerate(each.get("InterfaceType") == "efa" for each in instance.template.interfaces)
        ]
    }
    if gpu := instance_types()[instance.offering.instance_type].get("gpu"):
        attributes = {"type": "gpu", "productName": _PRODUCTS[gpu["name"]]}
        found[GPUS] = [_device(f"gpu-{index}", attributes) for index in range(gpu["count"])]
    node = node_name(instance)
    place = {"nodeName": node, "pool": {"name": node, "generation": 1, "resourceSliceCount": 1}}
    return [
        objects.manifest(_VERSION, "ResourceSlice", f"{node}-{name}", spec={"driver": name, "devices": each, **place})
        for name, each in found.items()
    ]


def _device(name: str, attributes: dict[str, str]) -> Json:
    return {"name": name, "attributes": {key: {"string": value} for key, value in attributes.items()}}
