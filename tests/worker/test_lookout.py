"""The worker runs a job only once one shared statement says that it has work."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest
from sqlalchemy import literal_column
from sqlalchemy.exc import ProgrammingError

from portal.core.db.statements import run
from portal.core.features import Job
from portal.worker import lookout
from portal.worker.lookout import Lookout
from portal.worker.schedule import jobs_for, running_worker
from tests.support.waiting import DEADLINE, eventually

WAITING = """
    SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'
"""


@contextmanager
def all_jobs(world):
    with world.app.app_context(), jobs_for(world.settings, threading.Event()) as jobs:
        yield jobs


@pytest.fixture
def woken(world, monkeypatch):
    """Looks once, and gives the names of the jobs that have work."""

    def look():
        names = set()
        with all_jobs(world) as jobs, monkeypatch.context() as patch:
            patch.setattr(lookout, "_LONGEST_WAIT_SECONDS", 0)
            Lookout(jobs, lambda job: names.add(job.name)).step()
        return names

    return look


def test_it_names_the_jobs_with_work_and_no_other(world, agency, woken):
    world.work()
    assert woken() == set()

    world.api().post("/auth/codes", {"phoneNumber": agency.owner.phone})
    assert woken() == {"send-codes"}

    world.work(), world.invite(agency)
    assert woken() == {"queue-sms", "queue-webhooks", "queue-for-crm"}

    world.run_jobs(lambda name: name.startswith("queue-"))
    assert woken() == {"send-invitations"}


def test_if_it_cannot_look_each_job_looks_for_itself(world):
    names, broken = set(), Job("broken", 1, bool, when=literal_column("no_such_column"))
    with all_jobs(world) as jobs, pytest.raises(ProgrammingError):
        Lookout([*jobs, broken], lambda job: names.add(job.name)).step()
    assert "send-codes" in names


def test_no_job_that_runs_often_asks_for_itself(world, tmp_path):
    world.configure(backup_dir=tmp_path, call_in_api_key="key", kafka_bootstrap_servers=["kafka:1"])
    with all_jobs(world) as jobs:
        assert {"check-calls", "publish-to-kafka", "record-removals"} < {job.name for job in jobs}
        assert [job.name for job in jobs if job.when is None and job.every_seconds < 10] == []


@pytest.mark.slow
def test_a_write_ends_the_wait(world):
    def wait():
        with world.app.app_context():
            ((seen,),) = run("SELECT pg_current_snapshot()::text")
            run(lookout._WAIT, seen=seen, pause=1.0, pauses=int(10 * DEADLINE))

    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(wait)
        eventually(lambda: world.rows(WAITING) or waiting.done())  # other tests write too
        world.user()
        waiting.result()  # or the statement's time-out ends it


@pytest.mark.slow
def test_a_running_worker_is_woken_for_a_code_and_for_what_falls_due(world, agency, monkeypatch):
    monkeypatch.setattr("portal.worker.schedule.UNWOKEN_SECONDS", 10 * DEADLINE)
    phone, later = agency.owner.phone, world.company().owner.phone
    postpone = "UPDATE notifications.sms_messages SET due_at = now() + :by WHERE sent_at IS NULL"
    world.api().post("/auth/codes", {"phoneNumber": later})
    world.rows(postpone, by=timedelta(days=1))
    with running_worker(world.app):
        eventually(lambda: world.rows(WAITING))
        world.api().post("/auth/codes", {"phoneNumber": phone})
        eventually(lambda: world.sms_so_far(phone))
        assert world.sms_so_far(later) == []
        world.rows(postpone, by=timedelta(seconds=2))
        eventually(lambda: world.sms_so_far(later))
