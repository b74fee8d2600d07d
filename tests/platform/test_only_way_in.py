import pytest

from portal.accounts.codes import Challenge, Purpose, issue_code
from portal.accounts.sessions import OnlyThroughThePlatform, Proof, start_session
from portal.accounts.sign_in_links import issue_sign_in_link
from portal.console.operators import set_up_link
from portal.invitations.links import short_id
from portal.web.signin.by_platform import _OWN_WAYS_IN
from tests.support.api import problem
from tests.support.offices import join_link
from tests.support.passkeys import stored_passkey

CLOSED = "отвечает PIN"


@pytest.mark.slow
def test_no_way_in_sends_or_takes_a_code(world, agency, provider):
    anna, link = world.user(), join_link(world, agency)["path"]
    invitation = f"/i/{short_id(world.invite(agency, anna.phone, sendSms=False))}"
    browser = world.browser()
    old_tab = browser.get("/").submit("Получить код", phoneNumber=anna.phone)
    code = world.last_code(anna.phone)
    with world.transaction():
        by_link = issue_sign_in_link(anna.id)
    world.configure(oidc_only=True, signup=True, telegram_gateway_token="t", call_in_api_key="k")

    assert CLOSED in old_tab.submit("Продолжить", code=code).text
    paths = ["/sign-in", "/start/send-code", f"{link}/send-code", f"{invitation}/send-code"]
    for path in [*paths, by_link, "/sign-in/passkey", "/set-up/any"]:
        for channel in ("sms", "telegram", "call"):
            page = browser.post(path, {"phoneNumber": anna.phone, "channel": channel})
            assert (page.status_code, CLOSED in page.text) == (403, True), path
    for path, more in (
        ("codes", {}),
        ("codes", {"channel": "telegram"}),
        ("tokens", {"code": code}),
    ):
        answer = world.api().post(f"/auth/{path}", {"phoneNumber": anna.phone, **more})
        assert problem(answer) == (403, "FORBIDDEN")
    assert (world.count("sessions"), len(world.sms(anna.phone))) == (0, 1)


def test_the_actions_refuse_whoever_calls_them(world, provider):
    anna = world.user()
    world.configure(oidc_only=True)
    for action in (
        lambda: issue_code(Challenge(anna.phone, Purpose.CHANGE_PHONE, "any", "127.0.0.1")),
        lambda: start_session(anna.id, "a browser", "", Proof.SMS),
        lambda: issue_sign_in_link(anna.id),
    ):
        with pytest.raises(OnlyThroughThePlatform), world.transaction():
            action()
    with world.transaction():
        assert set_up_link() is None


def test_each_closed_name_is_a_real_one(world):
    assert {*world.app.view_functions, *world.app.blueprints} >= _OWN_WAYS_IN


def test_a_session_from_a_code_no_longer_counts(world, provider):
    browser = world.browser(world.user())
    world.configure(oidc_only=True)
    assert browser.get("/account").path == "/sign-in"


def test_pages_neither_offer_nor_do_what_the_platform_owns(world, provider):
    operator = world.operator()
    passkey_id = stored_passkey(world, operator)  # which must not lock them out
    world.configure(oidc_only=True)
    account = provider.sign_in(operator.id, at="/account")
    browser = account.client
    person = browser.get("/operator/people").submit("Найти", phoneNumber=operator.phone)

    assert not account.html.select("a[href*='/phone'], a[href*=passkeys]")
    assert not person.html.select("a[href*='/person/phone'], a[href*='/person/link']")
    paths = ["/account/phone", "/account/passkeys/new", f"/account/passkeys/{passkey_id}"]
    paths += [person.url.replace("/person", f"/person/{word}") for word in ("phone", "link")]
    with world.unchanged():
        for path in paths:
            assert CLOSED in browser.get(path).text
            assert CLOSED in browser.post(path, {"phoneNumber": world.phone()}).text


def test_no_account_is_made_from_a_phone_alone(world, provider):
    operator, anna = world.operator(), world.user()
    world.configure(oidc_only=True)
    form = provider.sign_in(operator.id).client.get("/operator/companies/new")
    (button,) = form.all("main button.primary")

    with world.unchanged():
        refused = form.submit(button, name="Дом", ownerPhone=world.phone())
    assert "PIN" in refused.all("#ownerPhone-note")[0]
    refused.submit(button, ownerPhone=anna.phone)
    assert world.count("companies") == 1
