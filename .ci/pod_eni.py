"""Fails if dovetail promises any instance type more branch interfaces than a table of the real numbers has."""

import json
import subprocess
import sys
from pathlib import Path

POD_ENI = "vpc.amazonaws.com/pod-eni"
CATALOG = Path(__file__).parent.parent / "bench-data/catalog.json"
# With fewer, the rule or this check has stopped working.
LEAST_TYPES = 500


def pod(instance_type: str) -> object:
    spec = {
        "nodeSelector": {"node.kubernetes.io/instance-type": instance_type},
        "containers": [{"resources": {"requests": {POD_ENI: "1"}}}],
    }
    return {"kind": "Pod", "metadata": {"name": instance_type}, "spec": spec}


def main(binary: str, table: str) -> int:
    real = json.loads(Path(table).read_text())["types"]
    pods = [pod(kind["name"]) for kind in json.loads(CATALOG.read_text())["instanceTypes"]]
    rules = [
        {"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]},
        {"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["us-east-1b"]},
    ]
    pool = {"kind": "NodePool", "metadata": {"name": "all"}, "spec": {"template": {"spec": {"requirements": rules}}}}
    command = [binary, "plan", "-f", "-", "-o", "json", "--strategy", "greedy", "--list-price"]
    plan = subprocess.run(command, input=json.dumps([pool, *pods]), text=True, capture_output=True, check=True)
    promised = {
        node["instanceType"]: int(node["allocatable"][POD_ENI]) for node in json.loads(plan.stdout)["nodeClaims"]
    }
    excessive = {name: count for name, count in promised.items() if count > real.get(name, 0)}
    print(f"{len(promised)} types have branch interfaces; promised too many: {excessive or 'none'}")
    return int(bool(excessive) or len(promised) < LEAST_TYPES)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
