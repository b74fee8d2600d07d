"""What real processes tell an operator: logs, traces, metrics and `status`."""

import re
import signal
from contextlib import contextmanager
from urllib.parse import quote, urlsplit
from uuid import uuid4

import httpx
import psycopg
import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import Status
from prometheus_client.parser import text_string_to_metric_families

from tests.support.collector import running_collector
from tests.support.databases import scratch_database
from tests.support.installations import Installation, answer
from tests.support.journey import browser_at, hire, next_sms, sign_in
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.broker"]

INVITATIONS = "/api/v1/companies/my/agent-invitations"
OWNER, ANNA, BORIS = "+79000000001", "+79123456789", "+79167654321"
TRACE_ID, CALLER_SPAN_ID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE_ID}-{CALLER_SPAN_ID}-01"
METRICS_TOKEN = "for-prometheus"


class Site:
    """A migrated installation with one agency."""

    def __init__(self, folder, database_url, portal):
        self.settings = {"database_url": database_url, "secret_key": "a key that only tests use"}
        self.folder, self._portal = folder, portal
        assert self.run("migrate").returncode == 0
        made = answer(self.run("company", "create", "--name", "Дом", "--owner-phone", OWNER))
        self.owner_id, self.pages = made["ownerUserId"], f"/c/{made['companyId']}"
        issued = self.run("token", "--user", self.owner_id, "--company", made["companyId"])
        self.token = answer(issued)["accessToken"]

    def run(self, *arguments):
        return self._portal(*arguments, data_dir=self.folder / "data", **self.settings)

    def installation(self, env=(), **settings):
        made = Installation(self.folder, metrics_token=METRICS_TOKEN, **self.settings, **settings)
        made.env.update(env)
        return made

    def sql(self, statement):
        with psycopg.connect(self.settings["database_url"]) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def refusing_rows(self, table):
        """PostgreSQL's error then quotes the whole row."""
        self.sql(f"ALTER TABLE {table} ADD CONSTRAINT forced CHECK (false) NOT VALID")
        yield
        self.sql(f"ALTER TABLE {table} DROP CONSTRAINT forced")

    def traced_invite(self, server):
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Idempotency-Key": str(uuid4()),
            "traceparent": TRACEPARENT,
        }
        url = server.url + INVITATIONS
        return httpx.post(url, headers=headers, json={"phoneNumber": ANNA}, trust_env=False)


@pytest.fixture
def site(tmp_path, server_url, portal):
    with scratch_database(server_url) as url:
        yield Site(tmp_path, url, portal)


@pytest.fixture
def collector():
    with running_collector() as running:
        yield running


def exporting_to(collector):
    return {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_BSP_SCHEDULE_DELAY": "100"}


def metric(server, name, /, **labels):
    return sum(
        sample.value
        for family in text_string_to_metric_families(server.get("/metrics", METRICS_TOKEN).text)
        for sample in family.samples
        if sample.name == name and labels.items() <= sample.labels.items()
    )


def test_one_trace_runs_from_the_request_through_the_event_and_kafka_to_the_sms(
    site, collector, broker
):
    servers = ",".join(broker.servers)
    installation = site.installation(
        exporting_to(collector), kafka_bootstrap_servers=servers, notifications="kafka"
    )
    with installation.serve("serve", "--workers", "1") as server:
        invitation_id = site.traced_invite(server).json()["invitationId"]
        eventually(lambda: len(collector.spans(TRACE_ID)) >= 3)

    spans = {span.name: span for span in collector.spans(TRACE_ID)}
    request = spans.pop(f"POST {INVITATIONS}")
    assert request.parent_span_id.hex() == CALLER_SPAN_ID
    assert {name: span.parent_span_id for name, span in spans.items()} == {
        "kafka publish": request.span_id,
        "sms send": request.span_id,
    }
    passed_on = f"00-{TRACE_ID}-{request.span_id.hex()}-01"
    assert site.sql("SELECT traceparent FROM identity.events ORDER BY id")[-1] == (passed_on,)
    (record,) = [record for record in broker.records() if record.key.decode() == invitation_id]
    assert dict(record.headers)["traceparent"].decode() == passed_on
    assert [line["trace_id"] for line in server.logged("sms.sent")] == [TRACE_ID]


def test_spans_that_are_still_waiting_are_sent_when_the_portal_stops(site, collector):
    installation = site.installation(
        exporting_to(collector) | {"OTEL_BSP_SCHEDULE_DELAY": "3600000"}
    )
    with installation.serve("serve", "--workers", "1") as server:
        next_sms(installation, ANNA, lambda: site.traced_invite(server))
        server.stop(signal.SIGTERM)

    assert {span.name for span in collector.spans(TRACE_ID)} == {f"POST {INVITATIONS}", "sms send"}


def test_with_the_sdk_turned_off_the_callers_trace_is_still_passed_on(site, collector):
    installation = site.installation(exporting_to(collector) | {"OTEL_SDK_DISABLED": "true"})
    with installation.serve("serve", "--workers", "1", "--no-worker") as server:
        assert site.traced_invite(server).status_code == 201

    assert site.sql("SELECT traceparent FROM identity.events ORDER BY id")[-1] == (TRACEPARENT,)
    assert collector.spans() == []


def test_logs_and_traces_hold_no_phone_code_or_token(site, collector):
    installation = site.installation(exporting_to(collector))
    with installation.serve("serve") as server:
        olga = sign_in(installation, server, OWNER)
        anna = hire(installation, server, lambda: server.invite(site.token, ANNA), ANNA, "Анна")
        link = urlsplit(answer(site.run("user", "sign-in-link", site.owner_id))["url"]).path
        assert browser_at(server).get(link).status_code == 200

        for written in (ANNA, "8 (912) 345-67-89"):
            assert "Анна" in olga.get(f"{site.pages}/team?q={quote(written)}").text
            assert server.get(f"{INVITATIONS}?q={quote(written)}", site.token).json()["items"]
        assert server.get(f"/no/such/page/{ANNA}").status_code == 404

        with site.refusing_rows("identity.company_invitations"):
            fields = {"phoneNumber": BORIS, "inviteeName": "Борис Годунов"}
            assert server.call("POST", INVITATIONS, site.token, json=fields).status_code == 500
        next_sms(installation, BORIS, lambda: server.invite(site.token, BORIS))
        unsent = "SELECT id FROM notifications.sms_messages WHERE status <> 'Sent'"
        eventually(lambda: not site.sql(unsent))  # or the worker's record of it is refused too
        with site.refusing_rows("notifications.sms_messages"):  # this row holds a code
            asked = server.call("POST", "/api/v1/auth/codes", json={"phoneNumber": BORIS})
            assert asked.status_code == 500
        server.stop(signal.SIGTERM)

    failures = server.logged("request.failed")
    assert ['check constraint "forced"' in line["exception"] for line in failures] == [True] * 2
    failed = [span for span in collector.spans() if span.status.code == Status.STATUS_CODE_ERROR]
    assert {span.trace_id.hex() for span in failed} == {line["trace_id"] for line in failures}
    assert "+7***6789" in server.output
    assert "sms send" in collector.text

    codes = [sms[-6:] for phone in (OWNER, ANNA) for sms in installation.sms(phone) if "#" in sms]
    cookies = [cookie.value for user in (olga, anna) for cookie in user.http._cookies.values()]
    assert len(codes) == 2
    assert cookies
    told = re.sub(r'"timestamp": "[^"]*"', "", server.output) + collector.text
    for secret in (site.token, link.rpartition("/")[2], *cookies, "Годунов", "Failing row"):
        assert secret not in told
    assert [code for code in codes if re.search(rf"\b{code}\b", told)] == []
    unpunctuated = re.sub(r"%20|%2[89B]|[ ()+-]", "", told)
    assert [phone for phone in (OWNER, ANNA, BORIS) if phone[2:] in unpunctuated] == []


def test_metrics_add_up_over_web_processes_and_a_worker_that_runs_apart(site, tmp_path):
    (shared := tmp_path / "metrics").mkdir()
    installation = site.installation(
        {"PROMETHEUS_MULTIPROC_DIR": str(shared)}, base_url="http://portal.test"
    )
    with installation.serve("serve", "--no-worker") as server:
        for number in range(12):
            assert server.invite(site.token, f"+791600000{number:02}").status_code == 201

        created = {"method": "POST", "route": INVITATIONS, "status": "201"}
        counts = {metric(server, "portal_http_requests_total", **created) for _ in range(6)}
        assert counts == {12}
        ((events,),) = site.sql("SELECT count(*) FROM identity.events")
        assert metric(server, "portal_reader_lag_events", reader="notifications") == events > 12

        with installation.start("worker"):
            eventually(lambda: metric(server, "notifications_sms_total", status="Sent") == 12)
            eventually(lambda: metric(server, "portal_job_runs_total", name="send-invitations"))
            eventually(lambda: metric(server, "portal_reader_lag_events") == 0)
            status = answer(site.run("status"))

    assert status["smsQueue"]["sentToday"] == 12
    assert {reader["position"] for reader in status["readers"]} == {events}
    assert "send-invitations" in {job["name"] for job in status["jobs"]}
