from datetime import timedelta

import pytest

from portal.core import clock
from portal.integrations.webhooks import deliveries, endpoints
from portal.integrations.webhooks.notices import tell_of_next_stopped_webhook
from portal.integrations.webhooks.sending import WebhookSender
from tests.support.fake_provider import fake_provider
from tests.support.integrations import receiving
from tests.support.sms import NO_MONEY, Smsc
from tests.support.team import HIRING, INTEGRATIONS, remove


@pytest.fixture
def go_to(travel):
    """The next such hour in Moscow."""

    def go(hour):
        now = clock.now() + timedelta(hours=3)
        travel(hours=(hour - now.hour) % 24)

    return go


@pytest.fixture(autouse=True)
def _by_day(go_to):
    go_to(12)


def turn_off_untold(world, company, receiver):
    receiver.fail(410)
    world.invite(company, sendSms=False)
    with world.app.app_context():
        deliveries.queue_from_log()
        lane = WebhookSender()
        while lane.step():
            pass
        lane.close()
    assert receiver.why_off == "Gone"


def notices(world):
    return world.rows("SELECT * FROM notifications.sms_messages WHERE kind = 'Notice'")


@pytest.mark.slow
def test_whoever_set_it_up_is_told_and_at_most_once_a_day(world, agency, travel):
    anna = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    before = len(world.sms(anna.phone))
    with receiving(world, agency, by=anna) as hers, receiving(world, agency, by=anna) as second:
        turn_off_untold(world, agency, hers)
        assert world.sms(anna.phone)[before:] == [
            "Дом у реки: неработающий вебхук отключён. http://portal.test"
        ]

        turn_off_untold(world, agency, second)
        world.work()
        travel(days=2)
        world.work()

    assert [(row.status, row.code_text) for row in notices(world)] == [("Sent", None)]


@pytest.mark.parametrize("since", ["turned on", "deleted", "removed", "suspended"])
def test_nobody_is_told_what_no_longer_concerns_them(world, agency, since):
    anna = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    with receiving(world, agency, by=anna) as hers:
        turn_off_untold(world, agency, hers)
        hers.recover()
        {
            "turned on": lambda: hers.do(deliveries.resume),
            "deleted": lambda: hers.do(endpoints.delete_endpoint),
            "removed": lambda: remove(world.owner_api(agency), anna),
            "suspended": lambda: world.suspend(agency),
        }[since]()
        world.work()

    assert notices(world) == []


def test_turning_it_off_by_hand_sends_nothing(world, receiver):
    receiver.do(endpoints.turn_off)
    world.work()

    assert notices(world) == []


@pytest.mark.parametrize("stopped_at", [12, 23])
def test_it_never_goes_at_night(world, agency, receiver, go_to, stopped_at):
    go_to(stopped_at)
    turn_off_untold(world, agency, receiver)
    with world.transaction():
        tell_of_next_stopped_webhook()

    go_to(2)
    assert world.sms(agency.owner.phone) == []
    go_to(10)
    assert len(world.sms(agency.owner.phone)) == 1


def test_it_outlasts_a_provider_that_is_out_of_use(world, agency, receiver, travel):
    turn_off_untold(world, agency, receiver)
    with fake_provider() as server:
        provider = Smsc(server)
        usual, provider.on_send = provider.on_send, NO_MONEY
        world.configure(**provider.settings)
        world.work()
        assert [row.status for row in notices(world)] == ["Queued"]

        provider.on_send = usual
        travel(hours=1)
        world.work()

    assert notices(world)[0].sent_at
