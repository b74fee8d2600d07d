"""Whom a call lets in, and what happens when none comes."""

from functools import partial

import pytest

from portal.console.status import sms_queue
from portal.signin.by_call import code_of
from tests.signin.stand_ins import BY_CALL, BY_SMS, HELP, ON, again, code_page, is_signed_in
from tests.support.fake_provider import Hang, Raw, Reply
from tests.support.races import at_once
from tests.support.sms import messages

AWAITED, LAPSED = "уже ждут на другой странице", "Звонок не пришёл вовремя"
BROKEN = "сейчас не работает"


@pytest.fixture
def waiting(world, anna, ask_for_call):
    return ask_for_call(code_page(world, anna.phone))


def number_on(page):
    return [link["href"] for link in page.html.select("main [href^='tel:']")]


def strangers_help(world, phone):
    """By /start, whose limits are apart from those of signing in."""
    world.configure(signup=True)
    return world.browser().get("/start").submit("Получить код", phoneNumber=phone).click(HELP)


def test_the_page_gives_the_number_and_warns_against_calling_for_others(waiting):
    assert number_on(waiting) == ["tel:+78005008275"]
    assert "Никогда не звоните по чужой просьбе" in waiting.text


@pytest.mark.slow
def test_nothing_works_until_this_very_phone_has_called(world, anna, waiting, call):
    page = call(waiting, world.phone())
    assert not page.html.select("[name=code]")
    with page.client.http.session_transaction() as session, world.app.app_context():
        code = code_of(page.path.rpartition("/")[2], session["csrf_token"])

    assert page.client.post("/sign-in/code", {"code": code}).status_code == 400
    assert call(waiting, anna.phone).value("code") == code


def test_another_browser_gets_nothing_from_the_address(world, anna, waiting, call):
    stranger = code_page(world, anna.phone)
    own_step = stranger.click(HELP).url.partition("?")[2]
    call(waiting, anna.phone)
    for url in (waiting.url, f"{waiting.path}?{own_step}"):
        assert not stranger.client.get(url).html.select("[name=code]")


@pytest.mark.slow
def test_a_call_is_used_once(anna, waiting, call, travel):
    page = call(waiting, anna.phone)
    page.submit(ON).submit("Выйти")
    assert again(page).submit(ON).status_code == 400
    assert not is_signed_in(page.client)


@pytest.mark.slow
def test_a_call_to_change_the_number_does_not_sign_in(world, anna, ask_for_call, call):
    browser = world.sign_in(anna)
    page = browser.post("/account/phone", {"phoneNumber": world.phone()})
    page = call(ask_for_call(page), anna.phone)

    proof = {"phoneNumber": anna.phone, "code": page.value("code")}
    assert world.api().post("/auth/tokens", proof).status_code == 400
    assert page.submit(ON).path == "/account/phone/new"


def test_a_stranger_cannot_wait_for_the_same_call(world, anna, switchboard, waiting, travel):
    theirs = strangers_help(world, anna.phone)
    travel(seconds=61)
    assert AWAITED in theirs.submit(BY_CALL).text
    world.work()
    assert len(switchboard.phones) == 1


def test_the_owner_is_told_not_to_call_while_a_stranger_waits(world, anna, switchboard, travel):
    theirs, own = strangers_help(world, anna.phone), code_page(world, anna.phone).click(HELP)
    travel(seconds=61)
    theirs.submit(BY_CALL)
    page = own.submit(BY_CALL)
    assert "Не звоните" in page.text
    assert page.submit(BY_SMS).path == "/sign-in/code"


def test_of_two_browsers_that_ask_at_once_one_gets_a_check(world, anna, switchboard, travel):
    pages = [strangers_help(world, anna.phone), code_page(world, anna.phone).click(HELP)]
    travel(seconds=61)
    answers = at_once(*(partial(page.submit, BY_CALL) for page in pages))
    assert sorted(AWAITED in page.text for page in answers) == [False, True]


@pytest.mark.slow
def test_a_stranger_cannot_catch_the_owners_redial(world, anna, waiting, call, travel):
    theirs = strangers_help(world, anna.phone)
    travel(seconds=61)
    call(waiting, anna.phone)

    assert AWAITED in theirs.submit(BY_CALL).text
    travel(minutes=2)
    assert again(theirs).submit(BY_CALL).path.startswith("/no-code/call/")


def test_asking_again_leads_to_the_same_check(waiting):
    assert waiting.click("Попробовать другой способ").submit(BY_CALL).path == waiting.path


def test_a_call_has_the_limits_of_a_code(world, anna, switchboard):
    page = code_page(world, anna.phone).click(HELP).submit(BY_CALL)
    world.work()
    assert (page.path, switchboard.server.requests) == ("/no-code", [])
    assert page.all(".notice.warning")


def test_where_calls_are_not_set_up_the_choice_sends_an_sms(world, anna):
    world.browser().post("/sign-in", {"phoneNumber": anna.phone, "channel": "call"})
    assert len(world.sms(anna.phone)) == 1


def test_a_check_that_the_service_ends_lapses(world, anna, switchboard, waiting, call, travel):
    switchboard.statuses = dict.fromkeys(switchboard.statuses, 402)
    page = call(waiting, anna.phone)
    assert (LAPSED in page.text, number_on(page)) == (True, [])
    assert messages(world, "channel, status")[-1] == ("call", "Failed")

    travel(seconds=61)
    assert page.click("Попробовать другой способ").submit(BY_CALL).path.startswith("/no-code/call/")


def test_the_number_leaves_the_page_in_time_with_or_without_a_worker(world, waiting, travel):
    travel(minutes=5)
    assert (LAPSED in again(waiting).text, number_on(again(waiting))) == (True, [])
    world.work()
    assert not again(waiting).html.select("[data-poll]")


def test_a_number_that_comes_too_late_is_not_asked_for(world, anna, switchboard, travel):
    page = code_page(world, anna.phone).click(HELP)
    travel(seconds=61)
    page = page.submit(BY_CALL)
    travel(seconds=31)
    assert BROKEN in again(page).text
    world.work()
    assert switchboard.server.requests == []


ERRORS = {
    "a wrong key": {"status": "ERROR", "status_code": 200},
    "an empty answer": {"status": "OK", "status_code": 100},
    "odd values": {"status_code": 100, "check_id": "1", "call_phone": "<b>", "check_status": [401]},
    "a proxy's page": Reply("<html>", 502),
    "hung up": Raw(),
    "silence": Hang(),
}


@pytest.mark.parametrize("reply", ERRORS.values(), ids=ERRORS)
def test_a_check_that_cannot_be_opened_leads_to_the_other_ways(
    world, anna, switchboard, ask_for_call, reply
):
    world.configure(sms_timeout_seconds=1)
    switchboard.server.reply(reply)
    page = ask_for_call(code_page(world, anna.phone))
    assert BROKEN in page.text
    assert BY_SMS in page.click("Попробовать другой способ").all("button")


@pytest.mark.slow
@pytest.mark.parametrize("reply", ERRORS.values(), ids=ERRORS)
def test_an_error_while_waiting_neither_confirms_nor_ends_it(
    world, anna, switchboard, waiting, call, travel, reply
):
    world.configure(sms_timeout_seconds=1)
    switchboard.server.reply(reply)
    assert number_on(call(waiting, world.phone()))
    world.configure(sms_timeout_seconds=5)
    assert is_signed_in(call(waiting, anna.phone).submit(ON).client)


@pytest.mark.slow
def test_an_account_with_no_money_raises_the_alarm_and_costs_the_person_no_minute(
    world, anna, switchboard, ask_for_call, travel
):
    def holds():
        with world.transaction():
            return [(hold.provider, hold.cause) for hold in sms_queue().holds]

    switchboard.server.reply({"status": "ERROR", "status_code": 201})
    page = code_page(world, anna.phone)
    ask_for_call(page)
    assert holds() == [("smsru-calls", "code 201: no money")]

    page.client.get("/sign-in").submit("Получить код", phoneNumber=anna.phone)
    assert len(world.sms(anna.phone)) == 2

    travel(minutes=10)
    ask_for_call(code_page(world, anna.phone))
    assert holds() == []
