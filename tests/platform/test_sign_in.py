import time
from uuid import UUID, uuid4

import pytest

from portal.core.db.session import is_in_transaction
from portal.invitations.links import short_id
from portal.signin import platform_client
from tests.support.apps import Client
from tests.support.fake_provider import Drip, Hang, Raw, Reply
from tests.support.logs import captured_logs
from tests.support.offices import join_link
from tests.support.platform_provider import BUTTON, LOGOUT_EVENT, OTHER_KEY, verified

FAILED, DOWN, REFUSED = "Войти не удалось", "сейчас не отвечает", "не подтвердил вход"
AN_HOUR_AGO = time.time() - 3600


def is_in(browser):
    return browser.http.get("/account").status_code == 200


def leave(browser, at="/sign-in"):
    return browser.get(at).click(BUTTON)


def phone_of(platform, user_id):
    return platform.get(f"/platform/users/{user_id}").json["phoneNumber"]


def test_an_invitee_gets_an_account_under_their_sub_and_accepts(world, agency, provider, platform):
    sub, phone = uuid4(), world.phone()
    link = f"/i/{short_id(invitation_id := world.invite(agency, phone))}"

    page = provider.sign_in(sub, at=link, name="Анна Иванова", **verified(phone))
    assert page.path == link
    (made,) = [e["data"] for e in platform.feed("pin.identity.user-changed.v1")[-1:]]
    assert (made["id"], made["phoneNumber"], made["name"]) == (str(sub), phone, "Анна Иванова")
    page.submit("Принять приглашение")

    assert world.invitation(invitation_id).accepted_by_user_id == sub
    assert world.rows("SELECT proof FROM identity.sessions") == [("Platform",)]


def test_another_number_cannot_accept_and_may_switch_accounts(world, agency, provider):
    link = f"/i/{short_id(world.invite(agency))}"
    page = provider.sign_in(uuid4(), at=link, **verified(world.phone()))

    assert (page.path, page.all("main button.primary")[0][:12]) == (link, "Получить код")
    assert page.click(BUTTON).query["prompt"] == "login"


@pytest.mark.slow
@pytest.mark.parametrize("only", [False, True])
def test_every_sign_in_page_offers_it_and_is_come_back_to(world, agency, provider, only):
    crm, link, anna = Client(world, agency), join_link(world, agency)["path"], world.user()
    invitation = f"/i/{short_id(world.invite(agency, anna.phone))}"
    world.configure(signup=True, oidc_only=only)
    ends = {"/": "/me", "/account": "/account", "/start": "/start", link: link}

    for at, end in (ends | {invitation: invitation}).items():
        assert ("Получить код" in world.browser().get(at).text) != only
        assert provider.sign_in(anna.id, at=at).path == end
    back = provider.sign_in(agency.owner.id, at=crm.url()).submit("Разрешить и войти")
    assert crm.redeem(back.query["code"]).status_code == 200


def test_it_never_leads_off_the_portal(world, provider):
    browser = world.browser()
    left = browser.get("/sign-in/oidc?next=//example.test")
    assert browser.get(provider.callback(left, world.user().id)).path == "/me"


def test_without_the_settings_there_is_no_such_way(world):
    browser = world.browser()
    assert not browser.get("/sign-in").html.select("a[href*=oidc]")
    assert browser.get("/sign-in/oidc").status_code == 404
    assert browser.http.post("/sign-in/oidc/logout").status_code == 404


def test_the_phone_may_come_from_userinfo_but_only_the_same_persons(world, provider, platform):
    sub, phone = uuid4(), world.phone()
    provider.userinfo = verified(phone) | {"sub": str(uuid4())}
    assert REFUSED in provider.sign_in(sub).text

    provider.userinfo = verified(phone)
    provider.sign_in(sub)
    assert phone_of(platform, sub) == phone


def test_an_account_that_cannot_be_had_gets_its_reason(world, provider, platform):
    taken, erased, free = world.user(), platform.user(), world.phone()
    platform.call("DELETE", f"/platform/users/{erased}")
    cases = [
        (uuid4(), verified(taken.phone), "другой учётной записи"),
        (world.user().id, verified(taken.phone), "другой учётной записи"),
        (uuid4(), {}, "не передал подтверждённый номер"),
        (uuid4(), verified(free) | {"phone_number_verified": "false"}, "не передал"),
        (uuid4(), verified("call me"), "не передал"),
        (erased, verified(free), "удалены"),
        ("anna", verified(free), "не UUID"),
        (UUID(int=0), verified(free), "не UUID"),
    ]
    with world.unchanged(), captured_logs() as log:
        for sub, claims, words in cases:
            page = provider.sign_in(sub, **claims)
            assert (page.heading, words in page.text, is_in(page.client)) == (FAILED, True, False)
            assert page.click("Попробовать ещё раз").query["prompt"] == "login"
    assert log.getvalue().count("platform.sign_in_refused") == len(cases)


def test_a_verified_landline_makes_an_account_with_no_phone(provider, platform):
    provider.sign_in(sub := uuid4(), **verified("+74951234567"))
    assert phone_of(platform, sub) is None


def test_the_account_follows_a_new_number_but_never_back(world, provider, platform):
    anna, new = world.user(), world.phone()
    old_device = world.browser(anna)

    provider.sign_in(anna.id, phone_number=new)
    assert (phone_of(platform, anna.id), is_in(old_device)) == (anna.phone, True)
    page = provider.sign_in(anna.id, **verified(new))
    assert (phone_of(platform, anna.id), is_in(old_device), is_in(page.client)) == (
        new,
        False,
        True,
    )
    assert is_in(provider.sign_in(anna.id, **verified(anna.phone)).client)
    assert phone_of(platform, anna.id) == new


@pytest.mark.parametrize(
    "lie",
    [
        {"nonce": "another"},
        {"nonce": None},
        {"aud": "another"},
        {"iss": "https://another.test"},
        {"exp": AN_HOUR_AGO},
        {"key": OTHER_KEY},
        {"auth_time": -1e30},
    ],
    ids=lambda lie: next(iter(lie)),
)
def test_a_wrong_id_token_signs_nobody_in(world, provider, lie):
    page = provider.sign_in(world.user().id, **lie)
    assert (page.status_code, REFUSED in page.text, is_in(page.client)) == (403, True, False)


def test_a_refusal_is_shown_and_the_next_try_keeps_its_way_back(world, provider):
    browser = world.browser()
    state = {"state": leave(browser, "/account").query["state"], "error": "access_denied"}
    page = browser.get("/sign-in/oidc/callback", query_string=state)
    assert REFUSED in page.text

    back = provider.callback(page.click("Попробовать ещё раз"), world.user().id)
    assert browser.get(back).path == "/account"


def test_a_wrong_client_secret_is_named_in_the_log(world, provider):
    world.configure(oidc_client_secret="wrong")
    with captured_logs() as log:
        assert REFUSED in provider.sign_in(world.user().id).text
    assert "invalid_client" in log.getvalue()


@pytest.mark.parametrize("step", ["openid-configuration", "token", "keys", "userinfo"])
@pytest.mark.parametrize("reply", [Reply(status=502), Raw(), "<html>", [7]], ids=repr)
def test_a_broken_provider_gets_a_page(world, provider, step, reply):
    provider.instead[step], browser = reply, world.browser()
    page = leave(browser)
    if step != "openid-configuration":
        page = browser.get(provider.callback(page, world.user().id))
    assert (page.heading, DOWN in page.text or REFUSED in page.text) == (FAILED, True)
    assert not is_in(browser)


@pytest.mark.parametrize("reply", [Hang(), Drip(b"HTTP/1.0 200 OK\r\n\r\n")], ids=["hang", "drip"])
def test_a_slow_provider_is_given_up_on(world, provider, monkeypatch, reply):
    monkeypatch.setattr(platform_client, "_TIMEOUT_SECONDS", 0.2)
    provider.instead["openid-configuration"] = reply
    page = leave(world.browser())
    assert (page.status_code, DOWN in page.text) == (503, True)


def test_no_call_is_made_while_a_connection_is_held(world, provider, monkeypatch):
    held, exchange = [], platform_client.exchange
    monkeypatch.setattr(
        platform_client,
        "exchange",
        lambda *args, **kwargs: held.append(is_in_transaction()) or exchange(*args, **kwargs),
    )
    anna = world.user()
    provider.sign_in(anna.id, world.browser(anna), at="/account/proof")
    assert len(held) >= 4
    assert not any(held)


def test_two_tabs_each_come_back_to_their_own_page(world, provider):
    browser, anna = world.browser(), world.user()
    first, second = leave(browser, "/account"), leave(browser, "/me")
    assert browser.get(provider.callback(first, anna.id)).path == "/account"
    assert browser.get(provider.callback(second, anna.id)).path == "/me"
    assert world.count("sessions") == 1


def test_a_callback_works_once_in_its_own_browser_and_in_time(world, provider, travel):
    browser, anna = world.browser(), world.user()
    back, late = (provider.callback(leave(browser, "/account"), anna.id) for _ in range(2))

    stranger = world.browser().get(back)
    assert (stranger.status_code, is_in(stranger.client)) == (400, False)
    assert [browser.get(back).path for _ in range(2)] == ["/account"] * 2
    travel(minutes=31)
    assert browser.get(late).status_code == 400
    assert provider.calls("token") == 1


@pytest.mark.parametrize("value", ["%00", "%ff", "%ed%a0%80", "9" * 5000], ids=len)
def test_a_malformed_value_breaks_no_route_and_signs_nobody_in(world, provider, value):
    browser = world.browser()
    state = leave(browser).query["state"]

    def status(path):
        return browser.http.get(f"/sign-in/oidc{path}").status_code

    assert status(f"?next={value}&again={value}") == 303
    assert status(f"/callback?state={value}&code={value}") == 400
    for name in ("code", "error", "error_description", "iss"):
        assert status(f"/callback?state={state}&{name}={value}") == 403, name
    form = {"data": f"logout_token={value}", "content_type": "application/x-www-form-urlencoded"}
    assert browser.http.post("/sign-in/oidc/logout", **form).status_code == 400
    assert not is_in(browser)


def test_after_signing_out_the_provider_must_ask_again(world, provider):
    browser, anna = world.browser(), world.user()
    left = leave(browser)
    assert "prompt" not in left.query
    browser.get(provider.callback(left, anna.id)).submit("Выйти")

    assert browser.get(provider.callback(left, anna.id)).query["prompt"] == "login"
    assert REFUSED in provider.sign_in(anna.id, browser, auth_time=AN_HOUR_AGO).text
    assert is_in(provider.sign_in(anna.id, browser).client)


def test_a_remembered_sign_in_does_not_outlive_sign_out_everywhere(world, provider):
    anna, lost_phone = world.user(), world.browser()
    provider.sign_in(anna.id, at="/account").submit("Выйти на всех устройствах")

    left = provider.sign_in(anna.id, lost_phone, auth_time=AN_HOUR_AGO)
    assert (left.query["prompt"], is_in(lost_phone)) == ("login", False)
    assert lost_phone.get(provider.callback(left, anna.id)).path == "/me"


@pytest.mark.parametrize("auth_time", [AN_HOUR_AGO, None], ids=["old", "none"])
def test_a_remembered_sign_in_is_no_fresh_proof_for_an_operator(world, provider, auth_time):
    operator, anna = world.operator(), world.user()
    world.configure(oidc_only=True)
    browser = provider.sign_in(operator.id, auth_time=auth_time).client
    person = browser.get("/operator/people").submit("Найти", phoneNumber=anna.phone)

    proof = person.click("Удалить данные")
    assert proof.path == "/account/proof"
    page = browser.get(provider.callback(proof.click(BUTTON), operator.id))
    assert page.path == "/operator/people/person/erase"


@pytest.mark.slow
def test_a_logout_ends_its_sid_or_all_that_its_sub_proved_there(world, agency, provider):
    anna, crm = agency.owner, Client(world, agency)
    phone, laptop = (provider.sign_in(anna.id, sid=sid).client for sid in "ab")
    by_sms, boris = world.browser(anna), provider.sign_in(world.user().id, sid="c").client
    tokens, everyone = crm.sign_in(phone), (phone, laptop, by_sms, boris)

    assert provider.log_out(sid="a") == provider.log_out(sid="c", sub=str(anna.id)) == 200
    assert [*map(is_in, everyone), crm.is_shut_out(tokens)] == [False, True, True, True, True]
    assert provider.log_out(sub=str(anna.id)) == provider.log_out(sub="nobody") == 200
    assert [*map(is_in, everyone)] == [False, False, True, True]


def test_a_replayed_logout_ends_no_later_session(world, provider):
    anna = world.user()
    token = provider.signed(events=LOGOUT_EVENT, sub=str(anna.id), iat=int(time.time()) - 5)
    browser = provider.sign_in(anna.id).client
    assert (provider.post_logout(token), is_in(browser)) == (200, True)


def test_a_wrong_logout_token_ends_nothing(world, provider):
    anna = world.user()
    browser = provider.sign_in(anna.id).client
    lies = [
        *({name: None} for name in ("iss", "aud", "iat", "events", "sub")),
        *({name: "another"} for name in ("iss", "aud", "events", "nonce")),
        {"events": {}},
        {"exp": AN_HOUR_AGO},
        {"key": OTHER_KEY},
    ]
    for lie in lies:
        assert provider.log_out(**{"sub": str(anna.id)} | lie) == 400, lie
    for token in ("", "a.b.c", "я.я.я", "W10.W10.W10", "e30.e30.", "Nw.Nw.Nw"):
        assert provider.post_logout(token) == 400, token
    assert is_in(browser)
