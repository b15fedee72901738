"""moto, seeded as the AWS account of one EKS cluster."""

import http.client
import json
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import boto3
import botocore.session
from botocore.config import Config

from .ports import free_port
from .process import Process
from .project import CLUSTER, NODE_ROLE, QUEUE, REGION, SERVICE_CIDR, ZONES, Json
from .server import Reply, Request, end_to_end
from .waiting import wait_until

# The proxy neither records nor disturbs calls signed with this key.
HARNESS_KEY = "harness"

IMAGES = {
    "x86_64/standard": "ami-00000000000000a01",
    "x86_64/nvidia": "ami-00000000000000a02",
    "x86_64/neuron": "ami-00000000000000a03",
    "arm64/standard": "ami-00000000000000b01",
    "arm64/nvidia": "ami-00000000000000b02",
}
# The size of every image's root snapshot, as for the EKS images.
IMAGE_GIB = 20
# Someone's own image: it boots only by UEFI, and from /dev/sda1.
CUSTOM_IMAGE = "ami-00000000000000c01"
# EKS's Windows Server 2022 Core.
WINDOWS_IMAGE, WINDOWS_GIB, WINDOWS_BUILD = "ami-00000000000000d01", 50, "10.0.20348"
SPOT_ROLE = "AWSServiceRoleForEC2Spot"
SPOT_ROLE_PATH = "/aws-service-role/spot.amazonaws.com/"


@dataclass
class Network:
    # Each zone's first subnet.
    subnets: dict[str, str]
    security_group: str
    vpc: str = ""
    # The zone of every subnet.
    zones: dict[str, str] = field(default_factory=dict)


def _discoverable(kind: str) -> list[Json]:
    return [{"ResourceType": kind, "Tags": [{"Key": "karpenter.sh/discovery", "Value": CLUSTER}]}]


def _image(variant: str, image_id: str) -> Json:
    return {
        "ami_id": image_id,
        "name": f"amazon-eks-node-al2023-{variant.replace('/', '-')}-1.34-v20260101",
        "architecture": variant.split("/")[0],
        "boot_mode": "uefi" if variant.startswith("arm64") else "uefi-preferred",
        "owner_id": "602401143452",
        "public": True,
        "virtualization_type": "hvm",
        "root_device_type": "ebs",
        "root_device_name": "/dev/xvda",
        "creation_date": "2026-01-01T00:00:00.000Z",
    }


class Account:
    def __init__(self, folder: Path) -> None:
        self.port = free_port()
        self.network = Network({}, "")
        # moto takes seconds to list the instance types, which never change.
        self.listings: dict[str, list[str]] = {}
        self._folder = folder
        # The user's own AWS profile and configuration must not reach these clients.
        unset = {"profile": (None, None, None, None)}
        files = dict.fromkeys(("config_file", "credentials_file"), (None, None, os.devnull, None))
        self._session = boto3.Session(botocore_session=botocore.session.Session(session_vars=unset | files))
        self.ec2, self.eks, self.iam, self.sqs = (self.client(name, self.port) for name in ("ec2", "eks", "iam", "sqs"))

    def __enter__(self) -> "Account":
        images = self._folder / "images.json"
        custom = {"name": "custom", "boot_mode": "uefi", "root_device_name": "/dev/sda1"}
        listed = [*(_image(*item) for item in IMAGES.items()), _image("x86_64/standard", CUSTOM_IMAGE) | custom]
        windows = {
            "name": "Windows_Server-2022-English-Core-EKS_Optimized-1.34-2026.01.01",
            "platform": "windows",
            "root_device_name": "/dev/sda1",
        }
        listed.append(_image("x86_64/standard", WINDOWS_IMAGE) | windows)
        images.write_text(json.dumps(listed))
        self._moto = Process(
            [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(self.port)],
            self._folder / "moto",
            {"MOTO_AMIS_PATH": str(images), "AWS_EC2_METADATA_DISABLED": "true", "HOME": str(self._folder)},
        )
        try:
            wait_until("moto answers", self._answers)
        except BaseException:
            self._moto.kill()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._moto.kill()

    def client(self, service: str, port: int, key: str = HARNESS_KEY) -> Any:
        return self._session.client(
            service,
            region_name=REGION,
            endpoint_url=f"http://127.0.0.1:{port}",
            aws_access_key_id=key,
            aws_secret_access_key="dummy",
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    def forward(self, request: Request) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(request.method, request.path, request.body, request.headers)
            response = connection.getresponse()
            return Reply(response.status, end_to_end(response.getheaders()), response.read())
        finally:
            connection.close()

    def reset(self) -> None:
        self.forward(Request("POST", "/moto-api/reset", {}, b""))
        vpc = self.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        self.network = Network({}, self.add_security_group(vpc), vpc)
        subnets = {zone: self.add_subnet(zone, f"10.0.{32 * i}.0/19") for i, zone in enumerate(ZONES)}
        self.network.subnets = subnets
        self.iam.create_role(RoleName=SPOT_ROLE, Path=SPOT_ROLE_PATH, AssumeRolePolicyDocument="{}")
        role = self.iam.create_role(RoleName=NODE_ROLE, AssumeRolePolicyDocument="{}")["Role"]["Arn"]
        self.eks.create_cluster(
            name=CLUSTER,
            version="1.34",
            roleArn=role,
            resourcesVpcConfig={"subnetIds": list(subnets.values())},
            kubernetesNetworkConfig={"serviceIpv4Cidr": SERVICE_CIDR, "ipFamily": "ipv4"},
        )

    def add_subnet(self, zone: str, cidr: str) -> str:
        """One that the usual selectors find. From 10.0.96.0 on, the VPC is free."""
        subnet = self.ec2.create_subnet(
            VpcId=self.network.vpc, AvailabilityZone=zone, CidrBlock=cidr, TagSpecifications=_discoverable("subnet")
        )["Subnet"]["SubnetId"]
        self.network.zones[subnet] = zone
        return str(subnet)

    def add_security_group(self, vpc: str) -> str:
        """One that the usual selectors find."""
        tags = _discoverable("security-group")
        group = self.ec2.create_security_group(
            VpcId=vpc, GroupName="nodes", Description="nodes", TagSpecifications=tags
        )
        return str(group["GroupId"])

    def create_queue(self) -> str:
        return str(self.sqs.create_queue(QueueName=QUEUE)["QueueUrl"])

    def _answers(self) -> bool:
        self._moto.require_running()
        try:
            return self.forward(Request("POST", "/moto-api/reset", {}, b"")).status == 200
        except OSError:
            return False
