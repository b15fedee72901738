"""Reads user data as AL2023's nodeadm or the Windows bootstrap script, and the kubelet, would."""

import email
import re
from dataclasses import dataclass, field

import yaml

from .project import Json

# The kubelet refuses to start with any other label of Kubernetes' own domains.
_RESERVED = re.compile(r"(.+\.)?(kubernetes|k8s)\.io/")
_PERMITTED = re.compile(
    r"(.+\.)?(kubelet|node)\.kubernetes\.io/|(beta\.)?kubernetes\.io/(arch|os|hostname|instance-type)$"
    r"|(topology|failure-domain\.beta)\.kubernetes\.io/(zone|region)$"
)


@dataclass
class NodeConfig:
    cluster: Json = field(default_factory=dict)
    kubelet: Json = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    local_storage: str = ""


def parse_windows(user_data: str) -> NodeConfig:
    """Raises ValueError if the node could not join."""
    script = re.fullmatch(r"\s*<powershell>.*Start-EKSBootstrap\.ps1(.*)</powershell>\s*", user_data, re.DOTALL)
    options = dict(re.findall(r" -(\w+) '([^']*)'", script[1])) if script else {}
    fields = {
        "name": "EKSClusterName",
        "apiServerEndpoint": "APIServerEndpoint",
        "certificateAuthority": "Base64ClusterCA",
    }
    if missing := [option for option in fields.values() if not options.get(option)]:
        raise ValueError(f"the user data runs no Start-EKSBootstrap.ps1 with {missing}:\n{user_data}")
    flags = dict(flag.split("=", 1) for flag in options.get("KubeletExtraArgs", "").split())
    taints = re.findall(r"([^,=:]+)=?([^,:]*):(\w+)", flags.get("--register-with-taints", ""))
    config = NodeConfig(
        cluster={name: options[option] for name, option in fields.items()},
        kubelet={
            "maxPods": int(flags.get("--max-pods", 110)),
            "registerWithTaints": [{"key": key, "value": value, "effect": effect} for key, value, effect in taints],
        },
        labels=dict(pair.split("=", 1) for pair in flags.get("--node-labels", "").split(",") if pair),
    )
    _check_labels(config)
    return config


def parse(user_data: str) -> NodeConfig:
    """Merges the NodeConfig parts, later ones winning. Raises ValueError if the node could not join."""
    config = NodeConfig()
    for part in email.message_from_string(user_data).walk():
        payload = part.get_payload(decode=True)
        if part.get_content_type() != "application/node.eks.aws" or not isinstance(payload, bytes):
            continue
        spec = yaml.safe_load(payload)["spec"]
        config.cluster |= spec.get("cluster", {})
        config.kubelet |= spec.get("kubelet", {}).get("config", {})
        config.local_storage = spec.get("instance", {}).get("localStorage", {}).get("strategy", config.local_storage)
        for flag in spec.get("kubelet", {}).get("flags", []):
            if flag.startswith("--node-labels="):
                pairs = flag.removeprefix("--node-labels=").strip('"').split(",")
                config.labels |= dict(pair.split("=", 1) for pair in pairs if pair)

    if missing := [
        k for k in ("name", "apiServerEndpoint", "certificateAuthority", "cidr") if not config.cluster.get(k)
    ]:
        raise ValueError(f"the user data's NodeConfig lacks cluster fields {missing}:\n{user_data}")
    _check_labels(config)
    return config


def _check_labels(config: NodeConfig) -> None:
    if refused := [key for key in config.labels if _RESERVED.match(key) and not _PERMITTED.match(key)]:
        raise ValueError(f"the kubelet refuses the labels {refused}")
