"""The clock runs a day ahead, and is put right."""

from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from apscheduler.schedulers import base as schedulers
from sqlalchemy import DateTime
from structlog.testing import capture_logs

from portal.accounts.operators import Operator
from portal.accounts.sign_in_links import LINK_PATH, issue_sign_in_link, owner_of_link
from portal.accounts.submissions import Submission
from portal.companies.secrets import is_second_tap
from portal.core import clock
from portal.core.db.session import Model
from portal.core.events.readers import NOTIFICATIONS
from portal.core.telemetry.job_runs import JobTally
from portal.sms.sender.holds import hold_queue
from portal.worker import clock_watch
from portal.worker.clock_steps import WAITS, bring_back_waits
from portal.worker.clock_watch import ClockWatch, Every
from portal.worker.schedule import running_worker
from tests.support.api import INVITATIONS
from tests.support.fake_provider import Reply, fake_provider
from tests.support.integrations import delivery_rows, receiving
from tests.support.sms import DELIVERED, Smsc
from tests.support.waiting import eventually

PHONE = "+79123456789"
DAY = timedelta(days=1)


def a_day_ahead():
    return clock.set_back(-DAY)


@contextmanager
def put_right(world):
    with a_day_ahead():
        yield
    with world.app.app_context():
        assert not bring_back_waits()


def ask_for_code(world):
    return world.api().post("/auth/codes", {"phoneNumber": PHONE})


@pytest.mark.slow
def test_a_running_worker_goes_on_and_says_so(world, agency, monkeypatch):
    class WallClock(datetime):
        @classmethod
        def now(cls, tz=None):
            return clock.now().astimezone(tz)

    for module in (schedulers, clock_watch):
        monkeypatch.setattr(module, "datetime", WallClock)

    def steps():
        return [line["seconds"] for line in logs if line["event"] == "clock.stepped"]

    with capture_logs() as logs, running_worker(world.app):
        with a_day_ahead():
            eventually(steps)
            world.invite(agency, PHONE)
            eventually(lambda: world.sms_so_far(PHONE))
        world.invite(agency, later := world.phone())
        eventually(lambda: world.sms_so_far(later))
        last_success = "SELECT max(succeeded_at) FROM identity.job_records"
        eventually(lambda: world.rows(last_success)[0][0] < clock.horizon())

    assert steps() == pytest.approx([86400, -86400], abs=5)


def test_a_step_forward_leaves_no_runs_to_catch_up():
    now = datetime.now(UTC)
    assert Every(0.15).get_next_fire_time(now - 365 * DAY, now) > now


@pytest.mark.parametrize("trace", ["job", "code"])
def test_a_step_that_no_worker_saw_is_told_and_mended(world, trace):
    with a_day_ahead(), world.app.app_context():
        if trace == "code":
            ask_for_code(world)
        else:
            (tally := JobTally()).note("clean-up", failed=False)
            tally.write_down()
    http = world.app.test_client()
    ready = http.get("/readyz")
    assert (ready.status_code, "ok, but the clock is 86" in ready.text) == (200, True)

    with capture_logs() as logs, world.app.app_context():
        assert not ClockWatch().step()

    assert [line["event"] for line in logs] == ["clock.behind"]
    assert http.get("/readyz").text == "ok\n"


def test_with_no_step_no_wait_is_cut_short(world):
    with world.transaction():
        hold_queue("blocked", world.settings.sms_provider, rest=timedelta(minutes=16))
    before = world.rows("SELECT * FROM notifications.holds")
    with world.app.app_context():
        ClockWatch().step()
    assert world.rows("SELECT * FROM notifications.holds") == before


def test_a_phone_waits_a_minute_for_its_next_code(world, travel):
    world.user(PHONE)
    with a_day_ahead():
        ask_for_code(world)
    assert ask_for_code(world).headers["Retry-After"] == "60"

    with world.app.app_context():
        bring_back_waits()
    assert len(world.sms(PHONE)) == 1
    assert ask_for_code(world).status_code == 429
    travel(seconds=61)
    assert ask_for_code(world).status_code == 202


def test_no_secret_lives_a_day_longer(world, travel):
    anna = world.user(PHONE)
    with put_right(world):
        ask_for_code(world)
        code, api, then = world.last_code(PHONE), world.api(anna), clock.now()
        assert api.get("/me").status_code == 200
        with world.transaction():
            link = issue_sign_in_link(anna.id).removeprefix(LINK_PATH)

    assert api.get("/me").status_code == 401
    assert not is_second_tap(then)
    assert not Operator(anna.id, proven_at=then).is_freshly_proven
    travel(minutes=16)
    assert world.api().post("/auth/tokens", {"phoneNumber": PHONE, "code": code}).status_code == 400
    with world.transaction():
        assert owner_of_link(link) is None


def test_a_form_sent_again_is_no_second_tap(world):
    form = Submission(b"browser", b"form")
    with world.app.app_context():
        with a_day_ahead():
            form.claim()
            form.finish("the first answer")
        assert form.claim() is None


def test_a_dead_workers_lease_and_a_hold_end(world, agency, travel):
    world.invite(agency)
    world.work()
    with put_right(world):
        world.rows(
            "UPDATE identity.event_readers SET holder = gen_random_uuid(), held_until = :until "
            "WHERE name = :name",
            until=clock.now(),
            name=NOTIFICATIONS,
        )
        with world.transaction():
            hold_queue("no money", world.settings.sms_provider)
        world.invite(agency, PHONE)

    travel(seconds=31)
    assert len(world.sms(PHONE)) == 1
    assert world.rows("SELECT * FROM notifications.holds") == []


@pytest.mark.slow
def test_sms_sent_ahead_bar_no_resend_and_keep_their_dates(world, agency, travel):
    with put_right(world):
        resend = f"{INVITATIONS}/{world.invite(agency, PHONE)}/resend"
        for minutes in (2, 4):
            world.work()
            with clock.set_back(-timedelta(minutes=minutes)):
                world.owner_api(agency).post(resend)
                world.work()
        assert len(world.sms(PHONE)) == 3

    world.owner_api(agency).post(resend)
    assert len(world.sms(PHONE)) == 4
    ahead = "SELECT count(*) FROM notifications.sms_messages WHERE sent_at > :horizon"
    assert world.rows(ahead, horizon=clock.horizon()) == [(3,)]


def test_the_provider_is_still_asked_about_an_sms(world, agency, travel):
    with fake_provider() as server:
        smsc = Smsc(server)
        world.configure(**smsc.settings)
        with put_right(world):
            world.invite(agency)
            world.work()
        smsc.on_question = DELIVERED
        travel(seconds=61)
        world.work()
    assert world.rows("SELECT status FROM notifications.sms_messages") == [("Delivered",)]


def test_a_webhook_is_tried_again(world, agency, travel):
    with receiving(world, agency) as receiver:
        receiver.server.reply(Reply("", 500))
        with put_right(world):
            world.invite(agency)
            world.work()
        assert [row.status for row in delivery_rows(world)] == ["Waiting"]
        travel(seconds=60)
        world.work()
    assert [row.status for row in delivery_rows(world)] == ["Delivered"]


def test_every_column_that_is_named_as_a_wait_is_brought_back():
    endings = ("_until", "due_at", "free_at", "again_at", "look_at", "check_at", "not_before")
    named = {
        f"{table.name}.{column.name}"
        for table in Model.metadata.tables.values()
        for column in table.columns
        if isinstance(column.type, DateTime) and column.name.endswith(endings)
    }
    listed = {f"{wait.column.class_.__tablename__}.{wait.column.key}" for wait in WAITS}
    assert "holds.try_again_at" in named
    assert named - listed == set()
