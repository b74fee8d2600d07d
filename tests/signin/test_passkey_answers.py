"""What the portal takes from an authenticator."""

import json
from functools import partial

import pytest
from webauthn.helpers import bytes_to_base64url

from portal.accounts import passkeys, webauthn
from portal.accounts.webauthn import options_to_sign_in
from portal.console.account_recovery import recover_account
from portal.web.signin.passkeys import passkeys_work_here
from tests.signin.stand_ins import again, is_signed_in
from tests.support.passkeys import ADD, USE, Authenticator, stored_passkey
from tests.support.races import at_once, overlapping

pytestmark = pytest.mark.usefixtures("on_localhost")


@pytest.fixture
def browser(world, anna):
    return world.sign_in(anna)


@pytest.fixture
def key(world, browser):
    key = Authenticator()
    key.add_in(browser)
    assert world.count("passkeys") == 1
    return key


@pytest.fixture
def door(world):
    return world.browser().get("/sign-in")


def test_an_answer_works_once_even_with_no_counter(key, door):
    answer = key.get(door)
    door.submit(USE, credential=answer)
    assert is_signed_in(door.client)
    door.client.page.submit("Выйти")

    assert "не сработал" in again(door).submit(USE, credential=answer).text
    assert not is_signed_in(door.client)


@pytest.mark.slow
def test_another_browsers_challenge_is_refused(world, key, door):
    answer, other = key.get(door), world.browser()
    other.get("/sign-in").submit(USE, credential=answer)
    assert not is_signed_in(other)
    assert is_signed_in(door.submit(USE, credential=answer).client)


def test_a_challenge_lasts_an_hour(key, door, travel):
    travel(minutes=61)
    assert not is_signed_in(key.use_on(door).client)


def test_a_challenge_to_add_does_not_sign_in(key, browser):
    answer = key.get(browser.get("/account/passkeys/new"))
    browser.page.submit("Выйти")
    assert not is_signed_in(browser.get("/sign-in").submit(USE, credential=answer).client)


@pytest.mark.parametrize(
    "change",
    [
        {"verifies": False},
        {"origin": "http://localhost:81"},
        {"user_handle": bytes(16)},
        {"key": Authenticator().key},
        {"id": b"nobody's"},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_wrong_answer_does_not_sign_in(key, door, change):
    vars(key).update(change)
    assert key.use_on(door).all(".notice.error")
    assert not is_signed_in(door.client)


def test_a_counter_that_stands_still_gives_a_copy_away(world, key, door):
    key.count = 2**32 - 1
    assert is_signed_in(key.use_on(door).client)
    assert not is_signed_in(key.use_on(world.browser().get("/sign-in")).client)


@pytest.mark.parametrize(
    "change",
    [
        {"verifies": False},
        {"origin": "http://localhost:81"},
        {"id": Authenticator(id_bytes=4000).id},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_wrong_answer_adds_nothing(world, browser, change):
    key = Authenticator()
    vars(key).update(change)
    assert (key.add_in(browser).status_code, world.count("passkeys")) == (400, 0)


def test_nobody_takes_over_the_id_of_anothers_passkey(world, key):
    assert key.add_in(world.sign_in(world.user())).status_code == 400
    assert world.count("passkeys") == 1


def test_an_account_has_ten_at_most(world, anna, browser):
    for _ in range(10):
        stored_passkey(world, anna)
    assert (Authenticator().add_in(browser).status_code, world.count("passkeys")) == (400, 10)


def spoiled(answer):
    good = json.loads(answer)
    yield from ("", "null", "[]", "{}", "\0", "[" * 15_000, answer[:-9])
    for name in ("rawId", "type", "response"):
        yield from (json.dumps(good | {name: odd}) for odd in (None, 7, "я", {}))
    for name in good["response"]:
        for odd in (None, [], "", "я", "_w", "oA", "bnVsbA", good["response"][name][:-8]):
            yield json.dumps(good | {"response": good["response"] | {name: odd}})
    for odd in (None, 7, "", "_wA"):
        said = {"type": "webauthn.create", "origin": "http://localhost", "challenge": odd}
        client = {"clientDataJSON": bytes_to_base64url(json.dumps(said).encode())}
        yield json.dumps(good | {"response": good["response"] | client})


@pytest.mark.slow
def test_a_malformed_answer_is_a_plain_refusal(world, browser, key, door):
    form = browser.get("/account/passkeys/new")
    for answer in spoiled(Authenticator().create(form)):
        assert form.submit(ADD, credential=answer).status_code == 400, answer
    for answer in spoiled(key.get(door)):
        page = door.submit(USE, credential=answer)
        assert (page.path, page.status_code) == ("/sign-in", 200), answer
    assert (world.count("passkeys"), world.count("sessions")) == (1, 1)


def test_a_form_left_open_needs_a_new_proof(world, browser, travel):
    page = browser.get("/account/passkeys/new")
    travel(minutes=11)
    page = page.submit(ADD, credential=Authenticator().create(page))
    assert (page.path, world.count("passkeys")) == ("/account/proof", 0)


def recover(world, person):
    with world.transaction():
        recover_account(person.id, world.phone(), end_integrations=False)


def test_a_thief_who_is_put_out_in_mid_request_adds_none(world, anna, browser, monkeypatch):
    def after_a_recovery(user_id, lock=webauthn.lock_user):
        at_once(lambda: recover(world, anna))  # on another thread, so in its own transaction
        return lock(user_id)

    monkeypatch.setattr(webauthn, "lock_user", after_a_recovery)
    Authenticator().add_in(browser)
    assert (world.count("passkeys"), world.count("sessions")) == (0, 0)


def test_a_sign_in_during_a_recovery_does_not_outlive_it(world, anna, key, door):
    recovery = partial(recover_account, anna.id, world.phone(), end_integrations=False)
    overlapping(world, recovery, lambda: key.use_on(door))
    assert world.count("sessions") == 0


@pytest.mark.parametrize(
    ("base_url", "party"),
    [
        ("http://localhost:8000", "localhost"),
        ("https://agents.example.com", "agents.example.com"),
        ("http://agents.example.com", None),
        ("https://127.0.0.1", None),
        ("https://[::1]", None),
        ("https://агенты.рф", "xn--80agg6aza8c.xn--p1ai"),
        ("https://xn--80agg6aza8c.xn--p1ai", "xn--80agg6aza8c.xn--p1ai"),
    ],
)
def test_they_need_a_name_and_a_secure_origin(world, base_url, party):
    world.configure(base_url=base_url)
    with world.app.app_context():
        assert passkeys.relying_party() == party


@pytest.mark.parametrize("base_url", ["https://агенты.рф", "https://xn--80agg6aza8c.xn--p1ai"])
def test_a_cyrillic_host_offers_them_under_the_name_that_browsers_send(world, base_url):
    world.configure(base_url=base_url)
    in_punycode = "xn--80agg6aza8c.xn--p1ai"

    with world.app.test_request_context(base_url=f"https://{in_punycode}"):
        options = json.loads(options_to_sign_in("a browser"))
        assert passkeys_work_here()
    assert (options["rpId"], options["timeout"]) == (in_punycode, 300_000)
