import pytest

from portal.console.status import current_status
from portal.core.telemetry import job_runs
from portal.core.telemetry.job_runs import JobTally
from tests.support.fake_provider import fake_provider
from tests.support.integrations import receiving
from tests.support.sms import NO_MONEY, Smsc, invite_several, metric, queue_only


def status(world):
    with world.transaction():
        return current_status()


def lags(world):
    return {reader.name: reader.lag_events for reader in status(world).readers}


def write_down(world, tally):
    with world.app.app_context():
        tally.write_down()


def test_each_reader_in_use_has_its_own_lag(world, agency, travel):
    world.work()
    world.invite(agency)
    travel(minutes=10)
    assert lags(world) == {"notifications": 1, "webhooks": 1}

    queue_only(world)
    world.configure(kafka_bootstrap_servers=("127.0.0.1:1",))

    assert lags(world) == {"kafka": len(world.events()), "notifications": 0, "webhooks": 1}
    ages = {reader.name: reader.lag_seconds >= 600 for reader in status(world).readers}
    assert ages == {"kafka": True, "notifications": False, "webhooks": True}


@pytest.mark.slow
def test_the_sms_queue_shows_what_waits_and_why(world, agency):
    invite_several(world, agency, 3)
    queue_only(world)
    assert (status(world).sms_queue.due, metric(world, "notifications_sms_queue_held")) == (3, 0)

    with fake_provider() as server:
        provider = Smsc(server)
        provider.on_send = NO_MONEY
        world.configure(**provider.settings)
        world.work()

    queue = status(world).sms_queue
    assert (queue.due + queue.later, queue.sent_today) == (3, 0)
    assert [(h.provider, h.company_id, h.cause) for h in queue.holds] == [
        ("smsc", None, queue.held_because)
    ]
    assert metric(world, "notifications_sms_queue_held") == 1


def test_a_failing_webhook_is_counted(world, agency):
    with receiving(world, agency) as receiver:
        receiver.fail()
        world.invite(agency)
        world.work()

    assert status(world).webhooks.model_dump(by_alias=False) == {
        "waiting": 1,
        "failing_endpoints": 1,
    }


def test_two_workers_runs_add_up_and_a_failure_keeps_the_last_success(world):
    first, second = JobTally(), JobTally()
    first.note("clean-up", failed=False)
    second.note("clean-up", failed=True)

    for tally in (first, second, first):
        write_down(world, tally)

    (job,) = status(world).jobs
    assert (job.name, job.runs, job.failures) == ("clean-up", 2, 1)
    assert job.succeeded_at


def test_runs_that_could_not_be_written_down_are_counted_later(world, monkeypatch):
    tally = JobTally()
    tally.note("clean-up", failed=True)
    with monkeypatch.context() as patch:
        patch.setattr(job_runs, "run", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            write_down(world, tally)

    write_down(world, tally)

    assert [(job.runs, job.failures) for job in status(world).jobs] == [(1, 1)]
