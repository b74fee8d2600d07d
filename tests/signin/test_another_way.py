"""What the code page says after a call or Telegram, and the try that is kept for each."""

import pytest

from portal.invitations.links import short_id
from tests.signin.stand_ins import BY_CALL, BY_SMS, BY_TELEGRAM, HELP, ON, code_page, is_signed_in
from tests.support.sms import messages

NO_CODE = "действующего кода"


@pytest.mark.slow
def test_a_failed_call_leaves_no_code_alive(world, agency, switchboard, travel):
    phone = world.phone()
    page = world.browser().get(f"/i/{short_id(world.invite(agency, phone))}")
    page = page.submit(page.all("main button")[0])
    world.work()
    travel(minutes=11)
    switchboard.server.always({"status": "ERROR", "status_code": 220, "status_text": "down"})
    waiting = page.click(HELP).submit(BY_CALL)
    world.work()
    assert messages(world, "channel, status")[-1] == ("call", "Failed")

    assert NO_CODE in page.client.get(page.url).all("#code-news")[0]
    at_once = waiting.click("Попробовать другой способ").submit(BY_SMS)
    assert (at_once.status_code, len(world.sms(phone))) == (200, 3)


@pytest.mark.slow
def test_five_sms_leave_one_try_for_each_other_way(world, anna, telegram, switchboard, travel):
    ways = code_page(world, anna.phone).click(HELP)
    assert "5 раз в час" in ways.text
    for way in [BY_SMS] * 5 + [BY_TELEGRAM, BY_TELEGRAM, BY_CALL, BY_SMS]:
        travel(seconds=61)
        ways.submit(way)
        world.work()

    assert messages(world, "channel") == ["sms"] * 5 + ["telegram", "call"]


def test_a_way_that_is_not_set_up_buys_no_sixth_sms(world, anna, travel):
    answers = []
    for channel in ["sms"] * 5 + ["telegram"]:
        asked = world.api().post("/auth/codes", {"phoneNumber": anna.phone, "channel": channel})
        answers.append(asked.status_code)
        travel(seconds=61)
    assert answers == [202] * 5 + [429]


def test_the_box_names_telegram_once_it_is_chosen(world, anna, telegram, travel):
    page = code_page(world, anna.phone)
    assert page.all("[for=code]") == ["Код из SMS"]
    travel(seconds=61)
    page = page.click(HELP).submit(BY_TELEGRAM)
    world.work()

    assert page.all("[for=code]") == ["Код из Telegram или SMS"]
    assert is_signed_in(page.submit(ON, code=telegram.sent[-1][1]).client)
