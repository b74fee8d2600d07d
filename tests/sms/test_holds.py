import pytest

from portal.invitations.links import short_id
from portal.sms.sender.outage_detection import SILENCES_BEFORE_A_HOLD
from tests.support.races import at_once
from tests.support.sms import (
    GARBAGE,
    NO_MONEY,
    PHONE,
    TAKEN,
    ask_for_code,
    invite_several,
    messages,
    metric,
)

pytestmark = pytest.mark.slow

HELD = "notifications_sms_queue_held"
WARNING = "Сейчас SMS не отправляются"


@pytest.fixture(autouse=True)
def one_at_a_time(world):
    world.configure(sms_concurrency=1)


@pytest.fixture
def waiting(world, agency, smsc):
    """The phones of five invitations, the first of which found the account empty."""
    smsc.on_send = NO_MONEY
    phones = invite_several(world, agency, 5)
    world.work()
    return phones


def test_an_account_failure_holds_codes_and_invitations_alike(world, agency, smsc, waiting):
    ask_for_code(world, agency.owner.phone)

    world.work()

    assert len(smsc.phones) == 1
    assert messages(world) == ["Queued"] * 6


def test_under_a_hold_the_workers_try_one_sms_between_them(world, smsc, waiting, travel):
    travel(seconds=30)

    at_once(*[world.work] * 3)

    first, second = smsc.phones
    assert first != second, "the first may itself be at fault"


def test_the_queue_resumes_by_itself_and_has_lost_nothing(world, smsc, waiting, travel):
    smsc.on_send = TAKEN
    travel(seconds=30)

    world.work()

    assert sorted(smsc.phones[1:]) == waiting
    assert messages(world) == ["Sent"] * 5
    assert metric(world, "notifications_sms_today") == 5


def test_a_hold_shows_to_managers_visitors_and_the_operator_until_it_ends(
    world, agency, manager, smsc, travel
):
    invitee = world.browser()
    link = f"/i/{short_id(world.invite(agency, PHONE))}"

    def signs():
        pages = manager.get(agency.url), invitee.get("/"), invitee.get(f"{link}/code")
        return [*(WARNING in page.text for page in pages), metric(world, HELD) == 1]

    assert signs() == [False] * 4
    smsc.on_send = NO_MONEY
    world.work()
    assert signs() == [True] * 4

    smsc.on_send = TAKEN
    travel(seconds=30)
    world.work()
    assert signs() == [False] * 4


def test_an_outage_is_not_offered_the_whole_queue(world, agency, smsc, travel):
    smsc.on_send = smsc.on_question = GARBAGE
    invite_several(world, agency, SILENCES_BEFORE_A_HOLD + 4)

    world.work()
    assert messages(world).count("Unknown") == SILENCES_BEFORE_A_HOLD
    assert metric(world, HELD) == 1

    smsc.on_send = TAKEN
    travel(seconds=30)
    world.work()
    assert messages(world).count("Sent") == 4
    assert metric(world, HELD) == 0


def test_a_lost_answer_now_and_then_holds_nothing(world, agency, smsc):
    smsc.on_send = lambda _: GARBAGE if len(smsc.phones) % 2 else TAKEN
    invite_several(world, agency, 2 * SILENCES_BEFORE_A_HOLD + 2)

    world.work()

    assert set(messages(world)) == {"Unknown", "Sent"}


def test_a_hold_belongs_to_its_provider(world, waiting, travel):
    world.configure(sms_provider="file")
    travel(seconds=5)

    assert [len(world.sms(phone)) for phone in waiting] == [1] * 5
    assert metric(world, HELD) == 0
    world.configure(sms_provider="smsc")
    assert metric(world, HELD) == 1
