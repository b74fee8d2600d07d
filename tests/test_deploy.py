"""The files in deploy/, and the operations page, agree with the portal."""

import json
import re
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from portal.console.gauges import gauges
from portal.console.status import current_status
from portal.core.telemetry.job_runs import JobTally
from portal.settings import Settings
from tests.support.integrations import receiving

ROOT = Path(__file__).parents[1]
DEPLOY, MANUAL = ROOT / "deploy", ROOT / "docs/reference/monitoring.md"
ALERTS, ALERT_TESTS = (DEPLOY / "prometheus" / name for name in ("alerts.yml", "alerts.test.yml"))

DASHBOARD = json.loads((DEPLOY / "grafana" / "identity-overview.json").read_text())
RULES = [rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]]
PANEL_QUERIES = [
    target["expr"].replace("$__rate_interval", "5m")
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
]
QUERIES = [*PANEL_QUERIES, *(rule["expr"] for rule in RULES)]


def metrics_in(query):
    """Whatever is not a label, a function or a keyword."""
    return set(
        re.findall(r"\b[a-z]\w*", re.sub(r"\{.*?\}|by \(.*?\)|\w+(?=\(| by)", "", query))
    ) - {"and", "or", "unless"}


def labels_in(query):
    grouped = ",".join(re.findall(r"by \((.*?)\)", query))
    return {*re.findall(r"\w+", grouped), *re.findall(r'(\w+)(?:=|!=|=~|!~)"', query)}


def promtool(*arguments):
    if not shutil.which("promtool"):
        pytest.skip("promtool is not installed: Debian has it in `prometheus`")
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    return result.returncode, result.stdout + result.stderr


@pytest.fixture
def served(world, agency):
    """The labels of each metric in a real answer, once everything has happened once."""
    with receiving(world, agency):
        world.owner_api(agency).invite(world.phone())
        world.work()
    tally = JobTally()
    tally.note("clean-up", failed=False)
    with world.app.app_context():
        tally.write_down()
    world.configure(metrics_token="token")
    page = world.app.test_client().get("/metrics", headers={"Authorization": "Bearer token"})
    found = defaultdict(set)
    for family in text_string_to_metric_families(page.text):
        for sample in family.samples:
            found[sample.name] |= sample.labels.keys()
    return dict(found)


@pytest.mark.slow
def test_each_metric_and_label_that_a_query_names_is_served(served):
    known = served | {"up": {"job"}}  # Prometheus's own
    for query in QUERIES:
        names = metrics_in(query)
        assert names, query
        assert names <= known.keys(), query
        for name in names:  # a selector belongs to its own metric, a grouping to all
            without_others = re.sub(rf"\b(?!{name}\b)\w+\{{.*?\}}", "", query)
            assert labels_in(without_others) <= known[name], query


def test_what_every_instance_reads_from_the_database_is_never_added_up(world):
    with world.transaction():
        shared = {family.name for family in gauges(current_status(), None)}
    added = {name for query in QUERIES if "sum" in query for name in metrics_in(query)}
    assert added
    assert {name.removesuffix("_total") for name in added} & shared == set()


@pytest.mark.slow
def test_the_manual_lists_the_metrics_and_alerts_that_there_are(served):
    ours = r"(?:portal|identity|notifications|integrations)_\w+"
    parts = r"_(bucket|count|sum)$"
    names = {re.sub(parts, "", name) for name in served if re.fullmatch(ours, name)}
    listed = re.findall(rf"`({ours})", MANUAL.read_text())
    assert set(listed) == {name for name in names if not name.endswith("_created")}
    assert set(re.findall(r"`(Portal[A-Z]\w+)`", MANUAL.read_text())) == {r["alert"] for r in RULES}


def test_the_dashboard_has_its_agreed_name():
    assert DASHBOARD["uid"] == DASHBOARD["title"] == "identity-overview"


def test_promtool_accepts_the_rules_and_the_dashboards_queries(tmp_path):
    rules = [{"record": f"panel:{n}", "expr": query} for n, query in enumerate(PANEL_QUERIES)]
    panels = tmp_path / "panels.yml"
    panels.write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))

    status, output = promtool("check", "rules", ALERTS, panels)

    assert status == 0, output


def test_each_alert_fires_when_it_should_and_not_before():
    status, output = promtool("test", "rules", ALERT_TESTS)

    assert status == 0, output
    tested = re.findall(r'alertname="(\w+)"', ALERT_TESTS.read_text())
    assert set(tested) == {rule["alert"] for rule in RULES}


def test_compose_serves_https_rotates_every_log_and_runs_kafka_only_if_asked():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    portal = services["portal"]

    assert ("--https" in portal["command"], portal["ports"]) == (
        True,
        ["0.0.0.0:80:80", "0.0.0.0:443:443"],
    )
    assert portal["environment"]["PORTAL_BACKUP_DIR"] == "${PORTAL_BACKUP_DIR:-/data/backups}"
    assert portal["volumes"] == ["portal:/data"]
    assert all(service["logging"]["options"]["max-size"] for service in services.values())
    assert {name for name, service in services.items() if "profiles" in service} == {"kafka"}


def test_what_ships_on_loopback_trusts_one_proxy():
    unit = (DEPLOY / "agent-portal.service").read_text().splitlines()

    assert "${PORTAL_TRUSTED_PROXIES:-1}" in (DEPLOY / "compose.proxy.yaml").read_text()
    assert "ExecStart=/opt/agent-portal/bin/portal serve $SERVE_OPTIONS" in unit
    assert "Environment=PORTAL_TRUSTED_PROXIES=1" in unit


def test_each_setting_that_a_file_names_exists():
    files = [
        ALERTS,
        DEPLOY / "Dockerfile",
        DEPLOY / "nginx.conf",
        *DEPLOY.glob("*.yaml"),
        *DEPLOY.glob("*.service"),
    ]
    named = {name for file in files for name in re.findall(r"\bPORTAL_(\w+)", file.read_text())}
    assert named
    assert {name.lower() for name in named} <= Settings.model_fields.keys()
