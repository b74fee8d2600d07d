"""A download is whole, or it is an error."""

import json
from pathlib import Path

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import REGISTRY

import portal
from portal.core.errors import Unavailable
from portal.core.telemetry import tracing
from portal.web.companies import closing
from portal.web.shared import downloads
from tests.support.logs import captured_logs

FILES = ["invitations.csv", "invitations.xlsx", "team.csv", "team.xlsx", "settings/data.zip"]


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(tracing, "_tracer", provider.get_tracer("tests"))
    return exporter.get_finished_spans


@pytest.mark.parametrize("name", FILES)
def test_a_file_states_its_length(world, agency, name):
    response = world.browser(agency.owner).http.get(f"{agency.url}/{name}", buffered=True)
    assert response.status_code == 200
    assert int(response.headers["Content-Length"]) == len(response.data) > 0


@pytest.mark.parametrize("name", ["invitations.csv", "team.xlsx", "settings/data.zip"])
@pytest.mark.parametrize(("error", "status"), [(RuntimeError, 500), (Unavailable, 503)])
def test_a_failure_midway_is_an_error_to_everyone(
    world, agency, monkeypatch, spans, name, error, status
):
    def cut(*_):
        yield b"the first half"
        raise error

    browser = world.browser(agency.owner)
    monkeypatch.setattr(closing, "export_company", cut)
    monkeypatch.setattr(downloads, "_FORMATS", dict.fromkeys(["csv", "xlsx"], (cut, "text/csv")))
    with captured_logs() as logs, world.unchanged():
        response = browser.http.get(f"{agency.url}/{name}", buffered=True)

    assert response.status_code == status
    assert "Content-Disposition" not in response.headers
    lines = map(json.loads, logs.getvalue().splitlines())
    (line,) = [line for line in lines if line["event"] == "request"]
    assert line["status"] == status
    labels = {"method": "GET", "route": line["route"], "status": str(status)}
    assert REGISTRY.get_sample_value("portal_http_requests_total", labels) == 1
    assert spans()[-1].attributes["http.response.status_code"] == status
    assert not spans()[-1].status.is_ok


def test_head_makes_no_file(world, agency):
    browser = world.browser(agency.owner)
    with world.unchanged():
        response = browser.http.head(f"{agency.url}/settings/data.zip", buffered=True)
    assert (response.status_code, response.mimetype) == (200, "application/zip")


def test_no_view_answers_before_it_knows_the_outcome():
    sources = list(Path(portal.__file__).parent.rglob("*.py"))
    assert "downloads.py" in {path.name for path in sources}
    assert [path.name for path in sources if "stream_with_context" in path.read_text()] == []
