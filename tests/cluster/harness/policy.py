"""Judges recorded AWS calls by the shipped IAM policy: actions, resources and tag conditions."""

import json
import string
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from . import settings
from .account import SPOT_ROLE, SPOT_ROLE_PATH
from .aws_wire import AwsCall, members, scalars, tags, tags_for
from .compute import Compute, Template
from .profiles import Profile
from .project import ACCOUNT, CLUSTER, NODE_ROLE, QUEUE, REGION, ROOT, Json

Context = dict[str, list[str]]

_EC2 = f"arn:aws:ec2:{REGION}:{ACCOUNT}"
_IAM = f"arn:aws:iam::{ACCOUNT}"


class Need(NamedTuple):
    action: str
    resource: str
    context: Context


def filled_in(**values: str) -> str:
    """The policy's text. Values given here replace those of the tests' account."""
    return string.Template((ROOT / "cronjob/iam-policy.json").read_text()).substitute(
        {
            "AWS_PARTITION": "aws",
            "AWS_REGION": REGION,
            "AWS_ACCOUNT_ID": ACCOUNT,
            "CLUSTER_NAME": CLUSTER,
            "NODE_ROLE": NODE_ROLE,
            "INTERRUPTION_QUEUE": QUEUE,
        },
        **values,
    )


def statements() -> list[Json]:
    return list(json.loads(filled_in())["Statement"])


def denied(calls: list[AwsCall], compute: Compute) -> list[Need]:
    policy = statements()
    needs = (need for call in calls for need in _needs(call, compute))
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


def _needs(call: AwsCall, compute: Compute) -> Iterator[Need]:
    """A dry run needs all that the call itself would."""
    if call.service == "ec2" and not call.is_read:
        yield from _ec2_needs(call, compute)
    elif call.service == "iam":
        yield from _iam_needs(call, compute)
    elif call.name == "kms:DescribeKey":
        yield Need(call.name, settings.key_arn(settings.key_id(call.params["KeyId"])), {})
    elif call.name == "eks:DescribeAccessEntry":
        yield Need(call.name, settings.access_entry_arn(call.params["principalArn"]), {})
    elif call.service == "ssm":
        yield Need(call.name, f"arn:aws:ssm:{REGION}::parameter{call.params['Name']}", {})
    elif call.service == "eks":
        yield Need(call.name, f"arn:aws:eks:{REGION}:{ACCOUNT}:cluster/{call.params.get('name')}", {})
    elif call.service == "sqs":
        queue = call.params.get("QueueName") or call.params["QueueUrl"].rsplit("/", 1)[1]
        yield Need(call.name, f"arn:aws:sqs:{REGION}:{ACCOUNT}:{queue}", {})
    else:
        yield Need(call.permission, "*", {})


def _templates(compute: Compute, params: Json, prefix: str) -> list[Template]:
    """Those that have ever had the name or the ID."""
    return [template for template in compute.templates if template.is_named_in(params, prefix)]


def _on_template(action: str, template: Template) -> Need:
    return Need(action, f"{_EC2}:launch-template/{template.id}", _carried(template.tags))


def _on_group(action: str, template: Template, compute: Compute) -> list[Need]:
    return [
        Need(action, group.arn, {}) for group in compute.placement_groups if template.group in (group.id, group.name)
    ]


def _creating(call: AwsCall, kind: str, given: dict[str, str]) -> Iterator[Need]:
    yield Need(call.permission, f"{_EC2}:{kind}/new", _requested(given))
    yield Need("ec2:CreateTags", f"{_EC2}:{kind}/new", _requested(given) | {"ec2:CreateAction": [call.action]})


def _ec2_needs(call: AwsCall, compute: Compute) -> Iterator[Need]:
    match call.action:
        case "CreateLaunchTemplate":
            yield from _creating(call, "launch-template", tags_for(call.params, "launch-template"))
        case "DeleteLaunchTemplate":
            yield from (_on_template(call.permission, template) for template in _templates(compute, call.params, ""))
        case "CreateFleet":
            for kind in ("fleet", "instance", "volume"):
                yield from _creating(call, kind, tags_for(call.params, kind))
            for config in members(call.params, "LaunchTemplateConfigs"):
                for template in _templates(compute, config, "LaunchTemplateSpecification."):
                    yield from (_on_template(action, template) for action in (call.permission, "ec2:RunInstances"))
                    yield from _on_group(call.permission, template, compute)
                    yield from _on_group("ec2:RunInstances", template, compute)
        case "RunInstances":
            for template in _templates(compute, call.params, "LaunchTemplate."):
                yield _on_template(call.permission, template)
                yield from _on_group(call.permission, template, compute)
                for kind in ("instance", "volume", "network-interface"):
                    yield from _creating(call, kind, tags_for(template.data, kind) | tags_for(call.params, kind))
        case _:
            known = {instance.id: instance.tags for instance in compute.launched}
            for target in scalars(call.params, "InstanceId") + scalars(call.params, "ResourceId") or ["unknown"]:
                context = _carried(known.get(target, {})) | _requested(tags(call.params))
                yield Need(call.permission, f"{_EC2}:instance/{target}", context)


def _iam_needs(call: AwsCall, compute: Compute) -> Iterator[Need]:
    if call.action == "ListInstanceProfiles":
        yield Need(call.name, f"{_IAM}:instance-profile{call.params.get('PathPrefix', '/')}", {})
    elif call.action == "GetRole":
        # A role that does not exist has no path.
        name = call.params["RoleName"]
        path = SPOT_ROLE_PATH if name == SPOT_ROLE and call.status != 404 else "/"
        yield Need(call.name, f"{_IAM}:role{path}{name}", {})
    else:
        name = call.params.get("InstanceProfileName", "")
        profile = compute.profiles.created.get(name) or Profile(name, call.params.get("Path", "/"), {})
        yield Need(call.name, profile.arn, _carried(profile.tags) | _requested(tags(call.params, "Tags.member")))
    if call.action == "AddRoleToInstanceProfile":
        role = f"{_IAM}:role/{call.params['RoleName']}"
        yield Need("iam:PassRole", role, {"iam:PassedToService": ["ec2.amazonaws.com"]})
