"""The limits on asking for codes and on guessing them."""

from datetime import timedelta

import pytest

from portal.accounts import codes
from portal.core import clock
from portal.core.db.rate_limits import Limit
from tests.support.api import problem

PHONE = "+79123456789"
WRONG = "0"
INVALID = (400, "IDENTITY_CODE_INVALID")
LIMITED = (429, "RATE_LIMITED")


@pytest.fixture(autouse=True)
def anna(world):
    return world.user(PHONE)


@pytest.fixture
def wait(monkeypatch):
    """Stops the clock, so that only `wait(seconds)` moves it."""
    start, waits = clock.now(), []
    monkeypatch.setattr(clock, "now", lambda: start + timedelta(seconds=sum(waits)))
    return waits.append


def ask(world, phone=PHONE, **options):
    return world.api().post("/auth/codes", {"phoneNumber": phone}, **options)


def enter(world, code, phone=PHONE):
    return world.api().post("/auth/tokens", {"phoneNumber": phone, "code": code})


def guess_wrong(world, times):
    with world.unchanged():
        assert [problem(enter(world, WRONG)) for _ in range(times)] == [INVALID] * times


@pytest.mark.slow
@pytest.mark.parametrize(
    ("times", "gap", "window"), [(1, 1, 60), (5, 60, 3600), (10, 3600, 24 * 3600)]
)
def test_a_phone_gets_one_code_a_minute_five_an_hour_and_ten_a_day(world, wait, times, gap, window):
    for _ in range(times):
        assert ask(world).status_code == 202
        world.work()
        wait(gap)

    with world.unchanged():
        refused = ask(world, "8 912 345-67-89")
    assert problem(refused) == LIMITED
    assert len(world.sms(PHONE)) == times
    retry_after = int(refused.headers["Retry-After"])
    assert retry_after == window - times * gap

    wait(retry_after - 1)
    assert problem(ask(world)) == LIMITED
    wait(1)
    assert ask(world).status_code == 202


@pytest.mark.parametrize(("wrong_guesses", "status"), [(4, 200), (5, 400)])
def test_five_wrong_guesses_spoil_a_code(world, wrong_guesses, status):
    ask(world)
    guess_wrong(world, wrong_guesses)
    assert enter(world, world.last_code(PHONE)).status_code == status


@pytest.mark.slow
def test_ten_wrong_guesses_lock_the_hour_and_a_new_code_does_not_reset_them(world, wait):
    for _ in range(2):
        ask(world)
        guess_wrong(world, 5)
        wait(60)
    assert ask(world).status_code == 202

    with world.unchanged():
        refused = enter(world, world.last_code(PHONE))
    assert problem(refused) == LIMITED

    wait(int(refused.headers["Retry-After"]))
    ask(world)
    assert enter(world, world.last_code(PHONE)).status_code == 200


@pytest.mark.usefixtures("wait")
def test_an_unknown_phone_gets_the_same_answers_and_limits(world):
    def answers(phone):
        responses = [ask(world, phone) for _ in range(2)]
        responses += [enter(world, WRONG, phone) for _ in range(11)]
        return [
            (r.status_code, r.headers.get("Retry-After"), r.json | {"traceId": None})
            for r in responses
        ]

    known = answers(PHONE)
    assert [status for status, *_ in known] == [202, 429, *[400] * 10, 429]
    assert answers(world.phone()) == known


@pytest.mark.slow
def test_forty_people_sign_in_from_one_office_with_a_slip_each(world):
    for person in [world.user() for _ in range(40)]:
        assert ask(world, person.phone).status_code == 202
        assert problem(enter(world, WRONG, person.phone)) == INVALID
        assert enter(world, world.last_code(person.phone), person.phone).status_code == 200


def test_an_address_has_a_limit_that_a_forwarded_header_does_not_escape(world, monkeypatch):
    monkeypatch.setattr(codes, "_PER_ADDRESS", [Limit(2, timedelta(hours=1))])
    assert [ask(world, world.phone()).status_code for _ in range(2)] == [202, 202]

    assert problem(ask(world, headers={"X-Forwarded-For": "192.0.2.1"})) == LIMITED
    assert ask(world, environ_overrides={"REMOTE_ADDR": "192.0.2.1"}).status_code == 202


def use_up_the_limits(world, wait):
    for _ in range(6):
        wait(60)
        refused = ask(world)
    assert problem(refused) == LIMITED
    guess_wrong(world, 10)
    assert problem(enter(world, WRONG)) == LIMITED


def signs_in(world, browser):
    browser.get("/sign-in")
    browser.post("/sign-in", {"phoneNumber": PHONE})
    browser.post("/sign-in/code", {"code": world.last_code(PHONE)})
    return browser.http.get_cookie("portal_session") is not None


@pytest.mark.slow
def test_a_stranger_cannot_lock_out_a_browser_that_has_signed_in_before(world, anna, wait):
    hers, a_colleagues = world.sign_in(anna), world.sign_in(world.user())
    hers.post("/sign-out")
    a_colleagues.post("/sign-out")

    use_up_the_limits(world, wait)
    world.work()

    assert not signs_in(world, a_colleagues)
    assert signs_in(world, hers)


def test_a_lock_out_ends_no_session_and_no_token(world, anna, wait):
    browser, api = world.sign_in(anna), world.api(anna)

    use_up_the_limits(world, wait)

    assert browser.get("/sign-in").path != "/sign-in"
    assert api.get("/me").status_code == 200
