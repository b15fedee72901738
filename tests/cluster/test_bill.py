"""Commitments: read from the account, and heeded by `optimize`."""

import json

import botocore.session
import pytest
import yaml
from botocore.validate import validate_parameters

from harness import objects
from harness.aws_wire import ec2_reply, json_reply, to_xml
from harness.project import REGION
from harness.world import World

RESERVED = "formatVersion: 1\nreservedInstances: [{instanceType: m6i.large, count: 4, hourlyPrice: 0.05}]\n"
TYPES = ["m6a.large", "m6i.large"]


def serve(world: World, action: str, answer) -> None:
    """Both the request and the reply must suit the API's model."""
    model = botocore.session.get_session().get_service_model("savingsplans").operation_model(action)

    def checked(call):
        validate_parameters(call.params, model.input_shape)
        reply = answer(call.params)
        validate_parameters(reply, model.output_shape)
        return json_reply(reply)

    world.aws.handlers[f"savingsplans:{action}"] = checked


def paged(field: str, items: list, params: dict) -> dict:
    at = int(params.get("nextToken", 0))
    return {field: items[at : at + 2]} | ({"nextToken": str(at + 2)} if at + 2 < len(items) else {})


def rate(name: str, price: str, usage: str = "BoxUsage", operation: str = "RunInstances") -> dict:
    properties = [{"name": "instanceType", "value": name}]
    return {"rate": price, "usageType": f"{usage}:{name}", "operation": operation, "properties": properties}


def reservation(name: str, **fields) -> dict:
    return {
        "reservedInstancesId": name,
        "instanceType": "m6i.large",
        "instanceCount": 3,
        "duration": 31536000,
        "end": "2099-01-01T00:00:00.000Z",
        "fixedPrice": 87.6,
        "usagePrice": 0.0,
        "productDescription": "Linux/UNIX",
        "instanceTenancy": "default",
        "scope": "Region",
        "recurringCharges": [{"frequency": "Hourly", "amount": 0.03}],
    } | fields


def test_commitments_writes_what_can_cover_this_regions_nodes_and_plan_reads_it(world: World):
    common = {"commitment": "1.50000000", "end": "2099-03-31T12:00:00.000Z", "state": "active", "currency": "USD"}
    of_family = common | {"savingsPlanType": "EC2Instance", "ec2InstanceFamily": "m6i"}
    plans = [
        common | {"savingsPlanId": "models", "savingsPlanType": "SageMaker"},
        of_family | {"savingsPlanId": "abroad", "region": "eu-west-1"},
        of_family | {"savingsPlanId": "narrow", "region": REGION},
        common | {"savingsPlanId": "wide", "savingsPlanType": "Compute"},
    ]
    rates = {
        "narrow": [rate("m6i.large", "0.06")],
        "wide": [
            rate("m6a.large", "0.063"),
            rate("m6a.large", "0.5", usage="UnusedBox"),
            rate("m6a.large", "0.9", operation="RunInstances:0004"),
            rate("m6i.large", "0.07", usage="USE1-BoxUsage"),
        ],
    }
    reserved = [
        reservation("regional"),
        reservation("zonal", scope="Availability Zone", availabilityZone="us-east-1b"),
        reservation("windows", productDescription="Windows"),
    ]
    serve(world, "DescribeSavingsPlans", lambda params: paged("savingsPlans", plans, params))
    serve(world, "DescribeSavingsPlanRates", lambda asked: paged("searchResults", rates[asked["savingsPlanId"]], asked))
    world.aws.handlers["ec2:DescribeReservedInstances"] = lambda call: ec2_reply(
        call.action, to_xml({"reservedInstancesSet": reserved})
    )

    run = world.dovetail.run("commitments")
    # These are made with a person's rights, not the controller's.
    calls, world.aws.calls = world.aws.calls, []

    written = yaml.safe_load(run.stdout)
    assert [
        (p["id"], p["type"], p.get("family"), p["hourlyCommitment"], p["rates"]) for p in written["savingsPlans"]
    ] == [
        ("narrow", "EC2Instance", "m6i", 1.5, {"m6i.large": 0.06}),
        ("wide", "Compute", None, 1.5, {"m6a.large": 0.063, "m6i.large": 0.07}),
    ]
    assert [(r["id"], r["count"], r["hourlyPrice"], r.get("zone")) for r in written["reservedInstances"]] == [
        ("regional", 3, pytest.approx(0.04), None),
        ("zonal", 3, pytest.approx(0.04), "us-east-1b"),
    ]
    assert all(name in run.stderr for name in ("models", "abroad", "windows"))
    assert calls[0].params["states"] == ["active"]
    assert not any(call.is_write for call in calls)

    path = world.folder / "commitments.yaml"
    path.write_text(run.stdout)
    assert world.dovetail.plan("--commitments", str(path))["bill"]["before"]["compute"] == pytest.approx(3.24)


@pytest.mark.parametrize("mode", ["cronjob", "loop"])
def test_a_file_that_turns_bad_leaves_the_last_good_one_in_force(world: World, mode: str):
    path = world.folder / "commitments.yaml"
    path.write_text(RESERVED)
    world.create(objects.node_class(), objects.node_pool(types=TYPES), objects.deployment("web", 1, "1500m", "1Gi"))

    def has_said_so() -> bool:
        return any(
            "last good" in run.stderr and "reservedInstances[0].count" in run.stderr for run in world.dovetail.runs
        )

    with world.drive(mode, "--commitments", str(path)) as driver:
        driver.until("the first pod runs", world.settled)
        path.write_text(RESERVED.replace("count: 4", "count: many"))
        driver.until("it says that the file is bad", has_said_so)
        world.scale("web", 2)
        driver.until("the second pod runs", lambda: len(world.compute.launched) == 2 and world.settled())

    assert [instance.offering.instance_type for instance in world.compute.launched] == ["m6i.large"] * 2


def test_a_file_that_was_never_good_is_refused(world: World):
    path = world.folder / "commitments.yaml"
    path.write_text(RESERVED.replace("count", "cuont"))

    assert "reservedInstances[0].cuont" in world.dovetail.once("--commitments", str(path), status=2).stderr


def test_the_catalog_has_interruption_bands_only_where_the_feed_answers(world: World):
    def bands() -> dict:
        types = json.loads(world.dovetail.run("catalog").stdout)["instanceTypes"]
        return {kind["name"]: kind["spotInterruptionBand"] for kind in types if "spotInterruptionBand" in kind}

    assert bands() == {}
    here = {"Linux": {"m6a.large": {"r": 3, "s": 60}}, "Windows": {"m6i.large": {"r": 1, "s": 40}}}
    world.aws.spot_advisor = {"spot_advisor": {REGION: here, "eu-west-1": {"Linux": {"m6a.large": {"r": 0, "s": 1}}}}}
    assert bands() == {"m6a.large": 3}
