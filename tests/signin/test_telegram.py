import json

import pytest

from tests.signin.stand_ins import BY_TELEGRAM, HELP, ON, code_page, is_signed_in
from tests.support.api import problem
from tests.support.fake_provider import Hang, Raw, Reply
from tests.support.sms import messages


def ask(world, phone, channel="telegram"):
    return world.api().post("/auth/codes", {"phoneNumber": phone, "channel": channel})


def works(world, phone, code):
    return world.api().post("/auth/tokens", {"phoneNumber": phone, "code": code}).status_code == 200


@pytest.mark.slow
def test_the_page_sends_there_only_when_the_person_chooses_it(world, telegram, anna, travel):
    page = code_page(world, anna.phone)
    assert (len(world.sms(anna.phone)), telegram.sent) == (1, [])
    travel(seconds=61)

    page = page.click(HELP).submit(BY_TELEGRAM)

    assert "Проверьте Telegram" in page.text
    assert len(world.sms(anna.phone)) == 1
    ((_, code),) = telegram.sent
    assert is_signed_in(page.submit(ON, code=code).client)


def test_the_api_sends_there_and_keeps_no_code(world, telegram, anna):
    assert ask(world, anna.phone).status_code == 202

    assert world.sms(anna.phone) == []
    ((phone, code),) = telegram.sent
    assert phone == anna.phone
    assert messages(world, "channel, status, code_text") == [("telegram", "Sent", None)]
    assert works(world, phone, code)


ERRORS = {
    "not on Telegram": {"ok": False, "error": "PHONE_NUMBER_NOT_AVAILABLE"},
    "a wrong token": {"ok": False, "error": "ACCESS_TOKEN_INVALID"},
    "no money": Reply({"ok": False, "error": "BALANCE_NOT_ENOUGH"}, 400),
    "an error of no known shape": {"ok": False, "error": {"code": 7}},
    "throttled": Reply("", 429),
    "a proxy's page": Reply("<html>", 502),
    "not JSON": "ok",
    "hung up": Raw(),
    "silence": Hang(),
}


@pytest.mark.parametrize("reply", ERRORS.values(), ids=ERRORS)
def test_any_error_sends_the_same_code_by_sms(world, telegram, anna, reply):
    world.configure(sms_timeout_seconds=1)
    telegram.server.reply(reply)

    ask(world, anna.phone)

    code = world.last_code(anna.phone)
    (request,) = telegram.server.requests
    assert json.loads(request.body)["code"] == code
    assert len(world.sms(anna.phone)) == 1
    assert works(world, anna.phone, code)


@pytest.mark.parametrize(("error", "asked"), [("not on Telegram", 2), ("a wrong token", 1)])
def test_only_a_fault_of_the_service_makes_the_next_code_skip_it(world, telegram, error, asked):
    telegram.server.always(ERRORS[error])
    for person in (world.user(), world.user()):
        ask(world, person.phone)
        assert len(world.sms(person.phone)) == 1
    assert len(telegram.server.requests) == asked


def test_where_it_is_not_set_up_the_code_goes_by_sms(world, telegram, anna):
    world.configure(telegram_gateway_token=None)
    assert ask(world, anna.phone).status_code == 202
    assert (len(world.sms(anna.phone)), telegram.server.requests) == (1, [])


def test_an_unknown_phone_gets_the_same_answer_and_no_code(world, telegram):
    phone = world.phone()
    assert [ask(world, phone).status_code for _ in range(2)] == [202, 429]
    assert (world.sms(phone), telegram.server.requests) == ([], [])


def test_the_channels_share_one_set_of_limits(world, telegram, anna, travel):
    for channel, other in [("sms", "telegram"), ("telegram", "sms")] * 2:
        assert ask(world, anna.phone, channel).status_code == 202
        assert ask(world, anna.phone, other).status_code == 429
        travel(seconds=61)
    assert ask(world, anna.phone, "sms").status_code == 202
    travel(seconds=61)

    assert ask(world, anna.phone).status_code == 429
    assert len(messages(world)) == 5


@pytest.mark.parametrize("channel", ["call", "Telegram", "", 1])
def test_the_api_takes_no_other_channel(world, telegram, switchboard, anna, channel):
    assert problem(ask(world, anna.phone, channel))[0] == 400
    assert messages(world) == []
