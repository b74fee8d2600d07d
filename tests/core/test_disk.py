import shutil
from types import SimpleNamespace

import pytest
from sqlalchemy import text

from portal.console.status import current_status
from portal.core.db import disk
from portal.core.db.session import db
from tests.support.logs import captured_logs

GB = 1024**3


@pytest.fixture
def make_the_probe_fail(monkeypatch):
    raising = "DO $$ BEGIN RAISE USING ERRCODE = '{}'; END $$"
    return lambda code: monkeypatch.setattr(disk, "_SPILL", [raising.format(code)])


@pytest.fixture
def leave_free(monkeypatch):
    def leave(free, total=20 * GB):
        usage = SimpleNamespace(total=total, free=free)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    return leave


def get(world, path):
    world.configure(metrics_token="token")
    return world.app.test_client().get(path, headers={"Authorization": "Bearer token"})


def notices(console):
    return console.get("/operator").all("main .error, main .warning")


def test_the_probe_writes_to_the_servers_disk(world):
    setting, query = disk._SPILL
    with world.transaction():
        db.session.execute(text(setting))
        (found,) = db.session.scalar(text(f"EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) {query}"))

    assert found["Plan"]["Temp Written Blocks"] > 0


def test_a_full_disk_is_named_everywhere_until_there_is_room(
    world, make_the_probe_fail, monkeypatch
):
    console = world.browser(world.operator())
    make_the_probe_fail("53100")

    with captured_logs() as log:
        ready = get(world, "/readyz")

    assert (ready.status_code, ready.text.strip()) == (503, "the database's disk is full")
    assert "disk is full" in log.getvalue()
    metrics = get(world, "/metrics").text.splitlines()
    assert {"portal_database_up 0.0", "portal_database_disk_full 1.0"} <= {*metrics}
    with world.transaction():
        assert current_status().as_json()["database"]["diskIsFull"] is True
    (notice,) = notices(console)
    assert "заполнен" in notice

    monkeypatch.undo()
    assert get(world, "/readyz").status_code == 200


@pytest.mark.parametrize(("free", "cause"), [(GB, ""), (0, ": the disk is full")])
def test_a_lost_database_is_blamed_on_the_disk_only_if_that_is_full(
    world, make_the_probe_fail, leave_free, free, cause
):
    make_the_probe_fail("57P03")
    leave_free(free)

    assert get(world, "/readyz").text.strip() == f"the database is out of reach{cause}"


def test_the_console_warns_before_the_disk_is_full(world, leave_free):
    console = world.browser(world.operator())
    for free, total in [(3 * GB, 20 * GB), (6 * GB, 1000 * GB)]:
        leave_free(free, total)
        assert notices(console) == []

    leave_free(GB)

    assert "1024 МБ" in notices(console)[0]
    assert get(world, "/readyz").status_code == 200
