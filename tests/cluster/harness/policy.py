"""Judges recorded AWS calls by the shipped IAM policy: actions, resources and tag conditions."""

import json
from collections.abc import Iterator
from fnmatch import fnmatchcase
from string import Template
from typing import NamedTuple

from .aws_wire import AwsCall, members, scalars, tags, tags_for
from .compute import Compute
from .project import ACCOUNT, CLUSTER, NODE_ROLE, QUEUE, REGION, ROOT, Json

Context = dict[str, list[str]]

_EC2 = f"arn:aws:ec2:{REGION}:{ACCOUNT}"
_IAM = f"arn:aws:iam::{ACCOUNT}"


class Need(NamedTuple):
    action: str
    resource: str
    context: Context


def statements() -> list[Json]:
    text = Template((ROOT / "cronjob/iam-policy.json").read_text()).substitute(
        AWS_PARTITION="aws",
        AWS_REGION=REGION,
        AWS_ACCOUNT_ID=ACCOUNT,
        CLUSTER_NAME=CLUSTER,
        NODE_ROLE=NODE_ROLE,
        INTERRUPTION_QUEUE=QUEUE,
    )
    return list(json.loads(text)["Statement"])


def denied(calls: list[AwsCall], compute: Compute) -> list[Need]:
    policy = statements()
    needs = (need for call in calls for need in _needs(call, calls, compute))
    return [need for need in needs if not any(_allows(statement, need) for statement in policy)]


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _holds(operator: str, actual: list[str], wanted: list[str]) -> bool:
    if operator == "Null":
        return wanted == ["false" if actual else "true"]
    if operator == "StringEquals":
        return any(value in wanted for value in actual)
    if operator == "StringLike":
        return any(fnmatchcase(value, pattern) for value in actual for pattern in wanted)
    if operator == "ForAllValues:StringEquals":
        return all(value in wanted for value in actual)
    raise NotImplementedError(f"IAM condition operator {operator}")


def _allows(statement: Json, need: Need) -> bool:
    if statement["Effect"] != "Allow":
        raise NotImplementedError("Deny statements")
    context = need.context | {"aws:RequestedRegion": [REGION]}
    return (
        any(fnmatchcase(need.action, pattern) for pattern in _listed(statement["Action"]))
        and any(fnmatchcase(need.resource, pattern) for pattern in _listed(statement["Resource"]))
        and all(
            _holds(operator, context.get(key, []), _listed(wanted))
            for operator, terms in statement.get("Condition", {}).items()
            for key, wanted in terms.items()
        )
    )


def _requested(given: dict[str, str]) -> Context:
    return {f"aws:RequestTag/{key}": [value] for key, value in given.items()} | {"aws:TagKeys": list(given)}


def _carried(given: dict[str, str]) -> Context:
    return {f"aws:ResourceTag/{key}": [value] for key, value in given.items()}


def _needs(call: AwsCall, calls: list[AwsCall], compute: Compute) -> Iterator[Need]:
    if call.service == "ec2" and call.is_write:
        yield from _ec2_needs(call, compute)
    elif call.service == "iam":
        yield from _iam_needs(call, calls)
    elif call.service == "ssm":
        yield Need(call.name, f"arn:aws:ssm:{REGION}::parameter{call.params['Name']}", {})
    elif call.service == "eks":
        yield Need(call.name, f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{call.params.get('name')}", {})
    elif call.service == "sqs":
        queue = call.params.get("QueueName") or call.params["QueueUrl"].rsplit("/", 1)[1]
        yield Need(call.name, f"arn:aws:sqs:{REGION}:{ACCOUNT}:{queue}", {})
    else:
        yield Need(call.name, "*", {})


def _ec2_needs(call: AwsCall, compute: Compute) -> Iterator[Need]:
    created = {"CreateFleet": ("fleet", "instance", "volume"), "CreateLaunchTemplate": ("launch-template",)}
    for kind in created.get(call.action, ()):
        context = _requested(tags_for(call.params, kind))
        yield Need(call.name, f"{_EC2}:{kind}/new", context)
        yield Need("ec2:CreateTags", f"{_EC2}:{kind}/new", context | {"ec2:CreateAction": [call.action]})
    if call.action == "CreateFleet" and call.status == 200:
        for config in members(call.params, "LaunchTemplateConfigs"):
            template = compute.template_of(config)
            for action in (call.name, "ec2:RunInstances"):
                yield Need(action, f"{_EC2}:launch-template/{template.id}", _carried(template.tags))
    if call.action not in created:
        known = {instance.id: instance.tags for instance in compute.launched}
        for target in scalars(call.params, "InstanceId") + scalars(call.params, "ResourceId") or ["unknown"]:
            context = _carried(known.get(target, {})) | _requested(tags(call.params))
            yield Need(call.name, f"{_EC2}:instance/{target}", context)


def _iam_needs(call: AwsCall, calls: list[AwsCall]) -> Iterator[Need]:
    name = call.params.get("InstanceProfileName")
    creations = (c.params for c in calls if c.action == "CreateInstanceProfile")
    creation = next((params for params in creations if params["InstanceProfileName"] == name), {})
    context = _carried(tags(creation, "Tags.member")) | _requested(tags(call.params, "Tags.member"))
    yield Need(call.name, f"{_IAM}:instance-profile{creation.get('Path', '/')}{name}", context)
    if call.action == "AddRoleToInstanceProfile":
        role = f"{_IAM}:role/{call.params['RoleName']}"
        yield Need("iam:PassRole", role, {"iam:PassedToService": ["ec2.amazonaws.com"]})
