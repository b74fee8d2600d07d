"""A download is whole, or it is an error. One that nobody waits for stops."""

import gzip
import io
import json
import subprocess
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client import REGISTRY
from python_calamine import CalamineWorkbook

import portal
from portal.core.errors import Unavailable
from portal.core.telemetry import tracing
from portal.web.companies import closing
from portal.web.shared import downloads
from tests.support.logs import captured_logs
from tests.support.waiting import DEADLINE, eventually, free_port, is_listening

FILES = ["invitations.csv", "invitations.xlsx", "team.csv", "team.xlsx", "settings/data.zip"]


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(tracing, "_tracer", provider.get_tracer("tests"))
    return exporter.get_finished_spans


def test_a_workbooks_sheet_is_named_in_the_readers_language(world, agency):
    answer = world.browser(agency.owner).http.get(f"{agency.url}/team.xlsx", buffered=True)
    assert CalamineWorkbook.from_filelike(io.BytesIO(answer.data)).sheet_names == ["Лист1"]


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


def test_no_other_view_answers_before_it_knows_the_outcome():
    sources = Path(portal.__file__).parent.rglob("*.py")
    assert [p.name for p in sources if "stream_with_context" in p.read_text()] == ["downloads.py"]


@pytest.fixture
def slow_download(agency, olga, monkeypatch):
    """Begins a download, each of which now counts as slow."""
    monkeypatch.setattr(downloads, "BEGIN_AFTER_SECONDS", 0)
    return lambda name: olga.http.get(f"{agency.url}/{name}", headers={"Accept-Encoding": "gzip"})


def test_a_slow_file_comes_the_same_in_gzip(world, agency, olga, slow_download):
    world.invite(agency, inviteeName="Анна")
    plain = olga.http.get(f"{agency.url}/invitations.csv", buffered=True)
    with slow_download("invitations.csv") as slow:
        assert slow.headers["Content-Encoding"] == "gzip"
        assert gzip.decompress(slow.data) == plain.data
    assert ("Анна" in plain.text, "Content-Encoding" in plain.headers) == (True, False)


def test_the_companys_data_is_in_activity_before_any_leaves(world, slow_download):
    with slow_download("settings/data.zip"):
        assert world.events()[-1].cause == "exported"


def test_a_reader_who_stalls_holds_up_no_other_file(agency, olga, slow_download):
    def another():
        return olga.http.get(f"{agency.url}/team.csv", buffered=True).status_code

    with slow_download("settings/data.zip"), ThreadPoolExecutor(1) as thread:
        assert thread.submit(another).result(DEADLINE) == 200


def test_a_slow_file_that_fails_cannot_be_unpacked(slow_download, monkeypatch):
    def cut(*_):
        yield from (b"the first", b"", b" half")
        raise RuntimeError

    monkeypatch.setattr(closing, "export_company", cut)
    with captured_logs() as logs, slow_download("settings/data.zip") as slow:
        data = slow.data
    with pytest.raises(zlib.error, match="invalid block type"):
        zlib.decompressobj(wbits=31).decompress(data)  # which would forgive a mere cut
    assert "download.failed" in logs.getvalue()


@pytest.mark.slow
def test_a_companys_files_take_turns_and_another_companys_do_not_wait(world, agency, monkeypatch):
    begun, may_end = [], threading.Event()

    def export(actor):
        begun.append(actor.company_id)
        assert actor.company_id != agency.id or may_end.wait(DEADLINE)
        yield b"zip"

    def download(company):
        browser = world.browser(company.owner)
        return browser.http.get(f"{company.url}/settings/data.zip", buffered=True).data

    monkeypatch.setattr(closing, "export_company", export)
    monkeypatch.setattr(downloads, "_TURN_SECONDS", 0.01)
    in_turn, waits, other = downloads._in_turn, [], world.company()
    monkeypatch.setattr(downloads, "_in_turn", lambda p: (waits.append(x) or x for x in in_turn(p)))
    with ThreadPoolExecutor() as threads:
        theirs = [threads.submit(download, agency) for _ in range(2)]
        eventually(lambda: begun and b"" in waits)
        assert download(other) == b"zip"
        assert begun == [agency.id, other.id]
        may_end.set()
        assert [each.result() for each in theirs] == [b"zip", b"zip"]


ENDLESS = """
import itertools, pathlib, time
from flask import Flask
from portal.web.shared.downloads import whole_file

app = Flask(__name__)

def pieces():
    try:
        for _ in itertools.count():
            time.sleep(0.01)
            yield b""
    finally:
        pathlib.Path(__file__).with_name("stopped").touch()

app.get("/")(lambda: whole_file("endless.csv", "text/csv", pieces()))
"""


@pytest.mark.slow
def test_the_real_server_stops_a_file_whose_reader_has_gone(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    port = free_port()
    argv = [sys.executable, "-m", "granian", "--interface=wsgi", f"--port={port}", "endless:app"]
    with subprocess.Popen([*argv, "--workers-kill-timeout=1"], cwd=tmp_path) as server:
        try:
            eventually(lambda: is_listening(port))
            url = f"http://127.0.0.1:{port}/"
            with httpx.stream("GET", url, timeout=DEADLINE, trust_env=False) as answer:
                assert answer.status_code == 200
                assert not (tmp_path / "stopped").exists()
            eventually((tmp_path / "stopped").exists)
        finally:
            server.terminate()
