"""The chart's scopes, values, hooks, alerts and dashboard."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
import yaml

from harness.control_plane import ControlPlane
from harness.kube import now, path_of
from harness.process import Process, program
from harness.project import MANIFESTS, MODES, ROOT, SHIPPED_CRDS, Json, documents
from harness.views import name_of, names
from harness.waiting import PATIENCE, wait_until

CHART = ROOT / "cronjob/chart"
SCOPES = ("observe", "consolidate", "full")
MONITORING = ("serviceMonitor.enabled=true", "prometheusRule.enabled=true", "grafanaDashboard.enabled=true")
RBAC = ("ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
READING = {"get", "list", "watch"}


def run(*command: str | Path) -> str:
    done = subprocess.run([program(str(command[0])), *command[1:]], capture_output=True, text=True)
    if done.returncode != 0:
        raise ValueError(done.stdout + done.stderr)
    return done.stdout


def render(*values: str, chart: Path = CHART) -> list[Json]:
    settings = ",".join(("clusterName=c", *values))
    return documents(run("helm", "template", "dovetail", chart, "--namespace", "kube-system", "--set", settings))


def hook_of(item: Json) -> str | None:
    return item["metadata"].get("annotations", {}).get("helm.sh/hook")


def lasting(items: list[Json]) -> list[Json]:
    return [item for item in items if not hook_of(item)]


def kinds(items: list[Json]) -> set[str]:
    return {item["kind"] for item in items}


def one(items: list[Json], kind: str) -> Json:
    (found,) = (item for item in items if item["kind"] == kind)
    return found


def pod_of(items: list[Json]) -> Json:
    return one(items, "Deployment")["spec"]["template"]["spec"]


def env_of(items: list[Json]) -> dict[str, str]:
    return {entry["name"]: entry["value"] for entry in pod_of(items)["containers"][0]["env"]}


def rights(items: list[Json]) -> set[tuple[str, str, str]]:
    """Each a verb, a resource and a name, which is empty for any."""
    rules = [rule for item in items for rule in item.get("rules", [])]
    return {(v, r, n) for x in rules for v in x["verbs"] for r in x["resources"] for n in x.get("resourceNames", [""])}


def writes(items: list[Json]) -> set[str]:
    return {" ".join(right).strip() for right in rights(items) if right[0] not in READING}


@pytest.fixture(scope="module")
def api(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ControlPlane]:
    """Not the shared one, since Helm installs and uninstalls here."""
    with ControlPlane(tmp_path_factory.mktemp("chart"), SHIPPED_CRDS, controllers=False) as started:
        yield started


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("scope", SCOPES)
def test_the_api_server_accepts_each_scope(api: ControlPlane, scope: str, mode: str):
    extras = "loop.replicas=2,hostNetwork=true,report.expose=true,catalog.configMap=a,commitments.configMap=b"
    items = render(f"scope={scope}", f"mode={mode}", "grafanaDashboard.enabled=true", "commonLabels.team=a", extras)

    accepted = [api.kube.apply(item, dry_run=True) for item in items]

    workload = "Deployment" if mode == "loop" or scope == "observe" else "CronJob"
    assert kinds(accepted) & {"CronJob", "Deployment"} == {workload}


@pytest.mark.parametrize("scope", ["observe", "consolidate"])
def test_the_plain_manifest_of_a_scope_is_the_chart_without_hooks(scope: str):
    chart = lasting(render(f"scope={scope}", "mode=loop", "clusterName="))

    assert documents((MANIFESTS / f"{scope}.yaml").read_text()) == chart, "run scripts/render-manifests"


def test_observe_can_only_read():
    items = lasting(render("scope=observe"))

    assert writes(items) == set()
    assert {name for _, kind, name in rights(items) if kind == "configmaps"} == {"dovetail-catalog", "dovetail-state"}
    assert "priorityClassName" not in pod_of(items), "it could preempt"


@pytest.mark.parametrize("mode", MODES)
def test_consolidate_writes_only_what_it_must(mode: str):
    items = lasting(render("scope=consolidate", f"mode={mode}"))

    own = ["leases dovetail", *(f"configmaps dovetail-{name}" for name in ("catalog", "commitments", "state"))]
    assert writes(items) == {
        *(f"create {kind}" for kind in ("nodeclaims", "events", "pods/eviction", "leases", "configmaps")),
        *("patch nodeclaims", "delete nodeclaims", "patch nodes", "update nodepools/finalizers"),
        *("patch pods", "delete pods"),
        *(f"{verb} {what}" for verb in ("update", "patch") for what in own),
    }
    assert not {name for _, _, name in rights(items)} & {"kube-dns", "aws-auth", "kube-root-ca.crt", "kubernetes"}


def test_the_harness_grants_a_scope_and_takes_it_back(api: ControlPlane):
    for scope in ("observe", "consolidate", "full"):
        api.grant("loop", scope)

        assert api.allows("dovetail", "list", "pods")
        assert api.allows("dovetail", "create", "nodeclaims", group="karpenter.sh") == (scope != "observe")
        assert api.allows("dovetail", "get", "configmaps", "aws-auth") == (scope == "full")


@pytest.mark.parametrize("scope", SCOPES)
def test_only_full_reads_the_queue(scope: str):
    items = render(f"scope={scope}", "mode=loop", "interruptionQueue=q")

    assert ("INTERRUPTION_QUEUE" in env_of(items)) == (scope == "full")
    assert (f"--scope={scope}" in pod_of(items)["containers"][0]["args"]) == (scope != "full")


@pytest.mark.parametrize(
    ("values", "address", "ports"),
    [((), "127.0.0.1:8082", [8080]), (("report.expose=true", "report.port=9000"), "0.0.0.0:9000", [8080, 9000])],
)
def test_the_report_stays_on_loopback_unless_exposed(values: tuple[str, ...], address: str, ports: list[int]):
    items = render("scope=observe", *values)

    assert env_of(items)["DOVETAIL_REPORT_ADDRESS"] == address
    assert [port["port"] for port in one(items, "Service")["spec"]["ports"]] == ports


def test_a_catalog_is_mounted_beside_the_commitments():
    pod = pod_of(render("scope=observe", "catalog.configMap=prices", "commitments.configMap=plans"))

    (container,) = pod["containers"]
    sources = {volume["name"]: volume["configMap"]["name"] for volume in pod["volumes"]}
    paths = {sources[mount["name"]]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert f"--catalog={paths['prices']}/catalog.json" in container["args"]
    assert f"--commitments={paths['plans']}/commitments.yaml" in container["args"]


@pytest.mark.parametrize("create", [True, False])
def test_the_service_account_can_be_named(create: bool):
    items = render("mode=loop", "serviceAccount.name=mine", f"serviceAccount.create={json.dumps(create)}")

    assert pod_of(items)["serviceAccountName"] == "mine"
    assert {subject["name"] for item in items for subject in item.get("subjects", [])} == {"mine"}
    assert [name_of(item) for item in items if item["kind"] == "ServiceAccount"] == ["mine"] * create


def test_common_labels_are_everywhere_but_in_selectors():
    labels = ("commonLabels.team=a", "commonLabels.tier=x", "podLabels.tier=y", "serviceMonitor.labels.tier=z")
    items = render("scope=consolidate", "mode=loop", "loop.replicas=2", *labels, *MONITORING)

    pods = [one(items, kind)["spec"]["template"] for kind in ("Deployment", "Job")]
    assert {item["metadata"]["labels"].get("team") for item in items + pods} == {"a"}
    assert [item["metadata"]["labels"]["tier"] for item in (*pods, one(items, "ServiceMonitor"))] == ["y", "y", "z"]
    assert "team" not in one(items, "Deployment")["spec"]["selector"]["matchLabels"]


def test_the_host_network_keeps_cluster_dns():
    pod = pod_of(render("mode=loop", "hostNetwork=true", "dnsPolicy=ClusterFirst"))

    assert (pod["hostNetwork"], pod["dnsPolicy"]) == (True, "ClusterFirstWithHostNet")


def test_only_several_replicas_get_a_disruption_budget():
    items = render("mode=loop", "loop.replicas=2")

    budget = one(items, "PodDisruptionBudget")["spec"]
    assert (budget["maxUnavailable"], budget["selector"]) == (1, one(items, "Deployment")["spec"]["selector"])
    for values in ("mode=loop", "loop.replicas=2", "mode=loop,loop.replicas=2,podDisruptionBudget.enabled=false"):
        assert "PodDisruptionBudget" not in kinds(render(values))


def test_the_memory_request_covers_the_benchmarks():
    peaks = re.findall(r"\| (\d+) MB \|", (ROOT / "docs/benchmarks.md").read_text())

    request = pod_of(render("mode=loop"))["containers"][0]["resources"]["requests"]["memory"]
    assert int(request.removesuffix("Mi")) >= max(map(int, peaks))


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ("scope=watch", "scope"),
        ("clusterName=", "clusterName is required"),
        ("scope=observe,report.port=8080", "must differ"),
        ("catalog.configMap=dovetail-catalog", "catalog"),
        ("serviceAccount.name=dovetail-purge", "serviceAccount"),
        (r"commonLabels.app\.kubernetes\.io/name=x", "app.kubernetes.io/name"),
    ],
)
def test_bad_values_are_refused(values: str, complaint: str):
    with pytest.raises(ValueError, match=complaint):
        render(values)


@pytest.mark.parametrize("scope", SCOPES)
def test_reused_values_may_lack_the_newer_ones(tmp_path: Path, scope: str):
    old = shutil.copytree(CHART, tmp_path / "chart")
    values = yaml.safe_load((old / "values.yaml").read_text())
    newer = "scope catalog report hooks podDisruptionBudget serviceMonitor prometheusRule grafanaDashboard"
    for key in (*newer.split(), "hostNetwork", "commonLabels", "commitments"):
        del values[key]
    (old / "values.yaml").write_text(yaml.safe_dump(values | {"serviceAccount": {"annotations": {}}}))
    chosen = () if scope == "full" else (f"scope={scope}",)

    for more in ((), ("mode=loop", "loop.replicas=2", "report.expose=true", *MONITORING)):
        assert render(*chosen, *more, chart=old) == render(*chosen, *more)


def test_hooks_have_the_rights_of_release_and_can_be_turned_off():
    observe, consolidate, full = ([item for item in render(f"scope={s}") if hook_of(item)] for s in SCOPES)

    patches = {f"patch {kind}" for kind in ("nodes", "pods", "nodeclaims", "nodepools", "ec2nodeclasses")}
    patches.add("delete pods")
    deletes = {f"delete configmaps dovetail-{name}" for name in ("catalog", "commitments", "state")}
    assert writes(observe) == patches
    assert writes(consolidate) == patches | deletes | {"delete leases dovetail"}
    assert full == []
    assert not any(map(hook_of, render("scope=observe", "hooks.enabled=false")))


def test_helm_climbs_down_and_up_and_leaves_nothing_behind(tmp_path: Path):
    jobs = path_of("Job", "kube-system", prefix="apis/batch/v1")

    def helm(*args: str) -> list[list[str]]:
        """Stands in for the hooks' Jobs, and returns their arguments."""
        command = [program("helm"), *args, "--namespace", "kube-system", "--kubeconfig", str(kubeconfig)]
        process, ran = Process(command, tmp_path / "helm"), {}

        def ended() -> bool:
            for job in plane.kube.request("GET", jobs)["items"]:
                pod = job["spec"]["template"]["spec"]
                if name_of(job) not in ran and plane.allows(pod["serviceAccountName"], "patch", "nodes"):
                    could_act = plane.allows("dovetail", "delete", "nodes")
                    assert "scope=full" in args or not could_act, "the old pod could still act"
                    ran[name_of(job)] = pod["containers"][0]["args"][:-1]
                    conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
                    status = {"startTime": now(), "completionTime": now(), "succeeded": 1, "conditions": conditions}
                    path = f"{jobs}/{name_of(job)}/status"
                    plane.kube.request("PATCH", path, {"status": status}, "application/merge-patch+json")
            return process.status is not None

        try:
            wait_until("Helm has ended", ended, PATIENCE)
        finally:
            process.kill()
        assert process.status == 0, process.describe()
        return list(ran.values())

    def ours() -> list[tuple[str, Json]]:
        found = [(kind, item) for kind in (*RBAC, "Deployment", "Service") for item in plane.kube.items(kind)]
        return [(kind, item) for kind, item in found if name_of(item).startswith("dovetail")]

    with ControlPlane(tmp_path, SHIPPED_CRDS, controllers=False) as plane:
        kubeconfig = plane.kubeconfig(tmp_path / "kubeconfig", plane.port, plane.admin_token)
        for kind, item in ours():
            plane.kube.delete(kind, name_of(item), item["metadata"].get("namespace"))
        upgrade = ("upgrade", "dovetail", str(CHART), "--reuse-values", "--set")

        assert helm("install", "dovetail", str(CHART), "--set", "clusterName=c") == []
        assert helm(*upgrade, "scope=full") == []
        assert helm(*upgrade, "scope=consolidate") == [["release"]]
        assert helm(*upgrade, "scope=full") == [["release"]]
        assert helm(*upgrade, "scope=observe") == [["release"]]
        assert {name_of(item) for _, item in ours()} == {"dovetail"}
        assert helm(*upgrade, "scope=consolidate") == []
        assert helm("uninstall", "dovetail") == [["release", "--purge"]]
        assert ours() == []
        assert not names(plane.kube.request("GET", jobs)["items"])


def test_a_variable_of_extra_env_replaces_the_charts_own():
    extra = (
        "extraEnv[0].name=LOG_LEVEL",
        "extraEnv[0].value=debug",
        "extraEnv[1].name=AWS_REGION",
        "extraEnv[1].value=b",
    )
    [loop] = [item for item in render("mode=loop", "region=us-east-1", *extra) if item["kind"] == "Deployment"]

    env = loop["spec"]["template"]["spec"]["containers"][0]["env"]
    assert [one["value"] for one in env if one["name"] in ("LOG_LEVEL", "AWS_REGION")] == ["debug", "b"]


def test_monitoring_is_off_by_default_and_needs_a_loop():
    operated = {"ServiceMonitor", "PrometheusRule"}
    assert not kinds(render("mode=loop")) & {*operated, "ConfigMap"}
    assert not kinds(render("mode=cronjob", *MONITORING)) & operated

    items = render("scope=observe", "prometheusRule.skip={DovetailDown}", *MONITORING)

    monitor, service = one(items, "ServiceMonitor")["spec"], one(items, "Service")
    (endpoint,) = monitor["endpoints"]
    assert monitor["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    assert (endpoint["port"], endpoint["honorLabels"]) == (service["spec"]["ports"][0]["name"], True)
    assert "DovetailDown" not in json.dumps(one(items, "PrometheusRule"))


def series(name: str, values: str, labels: str = "", pod: str = "a") -> Json:
    return {"series": f'{name}{{job="dovetail",pod="{pod}",{labels}}}', "values": values}


UP, LEADER, STANDBY = (
    series("up", "1x60"),
    series("dovetail_leader", "1x60"),
    series("dovetail_leader", "0x60", pod="b"),
)
CPU = 'node_pool="p",resource="cpu"'
LIMIT = series("dovetail_node_pool_limit", "100x60", CPU)
# A scope, an hour of series, and the alert that fires after half of it.
CASES = [
    *((scope, [], "DovetailDown") for scope in SCOPES),
    *((scope, [UP, LEADER, STANDBY, series("up", "0x60", pod="b")], None) for scope in SCOPES),
    ("observe", [UP, STANDBY], None),
    ("consolidate", [UP, STANDBY], "DovetailNoLeader"),
    ("full", [UP, STANDBY], "DovetailNoLeader"),
    ("observe", [UP, series("dovetail_errors_total", "0+1x60", 'task="pass"')], "DovetailCannotPlan"),
    ("observe", [UP, series("dovetail_errors_total", "0x26 1x30", 'task="pass"')], None),
    ("observe", [UP, LIMIT, series("dovetail_node_pool_usage", "95x60", CPU)], "DovetailNodePoolNearLimit"),
    ("observe", [UP, LIMIT, series("dovetail_node_pool_usage", "80x60", CPU)], None),
    ("consolidate", [UP, series("dovetail_node_pool_refused", "1x60", 'node_pool="p"')], "DovetailNodePoolRefused"),
    ("consolidate", [UP, series("dovetail_node_pool_refused", "0x60", 'node_pool="p"')], None),
    ("full", [UP, series("dovetail_errors_total", "_x20 1x40", 'task="check"')], "DovetailCheckFailed"),
    ("full", [UP, series("dovetail_errors_total", "0+1x60", 'task="launch"')], "DovetailLaunchesFailing"),
    ("full", [UP, series("dovetail_circuit_breaker_open", "1x60", 'node_pool="p"')], "DovetailCircuitOpen"),
    ("full", [UP, LEADER, series("dovetail_unschedulable_pods", "2x60")], "DovetailPodsUnschedulable"),
    ("full", [UP, LEADER, STANDBY, series("dovetail_unschedulable_pods", "2x60", pod="b")], None),
]


@pytest.mark.parametrize("scope", SCOPES)
def test_alerts_fire_when_they_should(tmp_path: Path, scope: str):
    rules = one(render(f"scope={scope}", "mode=loop", *MONITORING), "PrometheusRule")["spec"]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rules))

    def case(inputs: list[Json], alert: str | None) -> Json:
        firing = [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else []
        query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m"}
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [query | {"exp_samples": firing}]}

    tests = [case(inputs, alert) for its_scope, inputs, alert in CASES if its_scope == scope]
    (tmp_path / "tests.yaml").write_text(json.dumps({"rule_files": ["rules.yaml"], "tests": tests}))

    run("promtool", "check", "rules", "--lint-fatal", tmp_path / "rules.yaml")
    run("promtool", "test", "rules", tmp_path / "tests.yaml")


def test_the_dashboards_queries_parse(tmp_path: Path):
    file = one(render("grafanaDashboard.enabled=true"), "ConfigMap")
    panels = json.loads(file["data"]["dovetail.json"])["panels"]

    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{index}", "expr": query} for index, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))

    assert file["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert f"{len(queries)} rules found" in run("promtool", "check", "rules", tmp_path / "rules.yaml")
