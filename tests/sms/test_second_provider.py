import pytest

from tests.support.fake_provider import Hang, fake_provider
from tests.support.sms import (
    BAD_NUMBER,
    DELIVERED,
    FORBIDDEN,
    GARBAGE,
    NO_MONEY,
    PHONE,
    TAKEN,
    THROTTLED,
    Smsc,
    as_the_second,
    ask_for_code,
    history,
    invite_several,
    messages,
    metric,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def second(world, smsc):
    with fake_provider() as server:
        provider = Smsc(server)
        world.configure(sms_concurrency=1, **as_the_second(provider.settings))
        yield provider


@pytest.fixture
def operator(world, noon):
    """Name it before `smsc`: it signs in by the code in the SMS file."""
    return world.browser(world.operator())


def holds(world):
    return [metric(world, f"notifications_sms_{name}") for name in ("holds", "queue_held")]


@pytest.mark.parametrize("refusal", [NO_MONEY, THROTTLED], ids=["account", "for now"])
def test_it_takes_over_and_hands_back(world, agency, smsc, second, travel, refusal):
    smsc.on_send = refusal
    during = invite_several(world, agency, 3)
    world.work()
    assert (len(smsc.phones), sorted(second.phones), holds(world)) == (1, during, [1, 0])

    smsc.on_send = TAKEN
    travel(seconds=30)
    world.invite(agency)
    world.work()
    after = invite_several(world, agency, 2)
    world.work()

    assert (sorted(smsc.phones[2:]), len(second.phones), holds(world)) == (after, 3, [0, 0])
    assert metric(world, "notifications_sms_today") == 6


def test_a_try_that_fails_costs_its_message_no_wait(world, agency, smsc, second, travel):
    smsc.on_send = second.on_send = NO_MONEY
    world.invite(agency, PHONE)
    world.work()
    assert (messages(world), holds(world)) == (["Queued"], [2, 1])

    second.on_send = TAKEN
    travel(seconds=30)
    ask_for_code(world, agency.owner.phone)
    world.work()
    travel(seconds=30)
    world.work()

    assert (messages(world), holds(world)) == (["Sent"] * 2, [1, 0])


@pytest.mark.parametrize("silence", [Hang(), GARBAGE], ids=["time-out", "garbage"])
def test_an_unknown_invitation_never_goes_twice(world, agency, smsc, second, travel, silence):
    world.configure(sms_timeout_seconds=2)
    smsc.on_send, smsc.on_question = silence, GARBAGE
    world.invite(agency, PHONE)
    for _ in range(3):
        world.work()
        travel(hours=1)

    assert (smsc.phones, second.phones, second.questions) == ([PHONE], [], [])
    assert messages(world) == ["Unknown"]


@pytest.mark.parametrize("reply", [TAKEN, GARBAGE], ids=["sent", "unknown"])
def test_a_code_asked_for_again_goes_by_the_other(world, agency, smsc, second, travel, reply):
    smsc.on_send = reply
    for _ in range(3):
        ask_for_code(world, agency.owner.phone)
        world.work()
        travel(minutes=3)

    assert messages(world, "provider") == ["smsc", "smsc-fallback", "smsc"]


@pytest.mark.parametrize(
    ("first_says", "second_says", "status", "offered"),
    [
        (BAD_NUMBER, TAKEN, "Failed", 0),
        (FORBIDDEN, TAKEN, "Sent", 1),
        (FORBIDDEN,) * 2 + ("Failed", 1),
    ],
)
def test_only_a_refusal_that_may_be_the_accounts_is_offered_to_the_other(
    world, agency, smsc, second, first_says, second_says, status, offered
):
    smsc.on_send, second.on_send = first_says, second_says
    world.invite(agency)

    world.work()

    assert (messages(world), len(smsc.phones), len(second.phones)) == ([status], 1, offered)


def test_history_shows_each_attempt_and_no_price(world, agency, manager, smsc, second, travel):
    smsc.on_send, second.on_send, second.on_question = NO_MONEY, TAKEN | {"cost": "8.41"}, DELIVERED
    invitation_id = world.invite(agency, PHONE)
    world.work()
    travel(minutes=1)
    world.work()

    refused, delivered = manager.get(f"{agency.url}/invitations/{invitation_id}").all(
        ".timeline .points li"
    )
    assert "SMS: " in refused
    assert "доставлено" in delivered.lower()
    assert not any(word in history(manager, agency, invitation_id) for word in ("8.41", "money"))


def test_the_console_shows_each_attempt_with_its_cause_and_cost(
    world, agency, operator, smsc, second
):
    smsc.on_send, second.on_send = NO_MONEY, TAKEN | {"cost": "8.41"}
    ask_for_code(world, agency.owner.phone)
    world.work()

    page = operator.get("/operator/people").submit("Найти", phoneNumber=agency.owner.phone)

    refused, sent = page.all(".rows .points li")
    assert "smsc; error 3: no money" in refused
    assert "smsc-fallback" in sent
    assert "8.41" in sent


def test_a_telegram_code_passes_those_that_a_hold_keeps(world, smsc):
    smsc.on_send = NO_MONEY
    for _ in range(9):
        ask_for_code(world, world.user().phone)
    world.work()

    with fake_provider() as telegram:
        telegram.always({"ok": True, "result": {"request_id": "1"}})
        world.configure(telegram_gateway_token="token", telegram_gateway_url=telegram.url)
        world.api().post("/auth/codes", {"phoneNumber": world.user().phone, "channel": "telegram"})
        world.work()

    assert messages(world) == ["Queued"] * 9 + ["Sent"]
