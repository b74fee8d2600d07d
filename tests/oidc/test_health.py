"""What an app's page tells an owner."""

import pytest

from tests.support.team import remove

NO_PKCE = {"code_challenge": None, "code_challenge_method": None, "nonce": None}


@pytest.fixture
def health(agency, olga):
    return lambda app: olga.open(f"{agency.url}/integrations/apps/{app.id}").all("#health")[0]


@pytest.mark.slow
def test_each_mistake_in_a_set_up_is_named(crm, browser, health, travel):
    def with_a_wrong_secret():
        crm.http.post("/oauth/token", data={"grant_type": "authorization_code"}, auth=(crm.id, "x"))

    def used_twice():
        tokens = crm.sign_in(browser)
        crm.refresh(tokens)
        travel(minutes=1)
        crm.refresh(tokens)

    other = "https://crm.example.com/other"
    for words, attempt in {
        f"кто угодно. {other}": lambda: browser.get(crm.url(redirect_uri=other)),
        "ни PKCE, ни nonce": lambda: browser.get(crm.url(**NO_PKCE)),
        "метод S256": lambda: browser.get(crm.url(code_challenge_method="plain")),
        "неверный scope": lambda: browser.get(crm.url(scope="profile")),
        "authorization code flow": lambda: browser.get(crm.url(response_type="id_token")),
        "неверный секрет": with_a_wrong_secret,
        "не прошёл проверку": lambda: crm.redeem(crm.code(browser), code_verifier="w" * 43),
        "с другим адресом": lambda: crm.redeem(crm.code(browser), redirect_uri=other),
        "повторно использовало": used_twice,
        "request_not_supported": lambda: browser.get(crm.url(request="a.b.c")),
        f"адреса после выхода. {other}": lambda: browser.get(
            crm.logout_url(client_id=crm.id, post_logout_redirect_uri=other)
        ),
    }.items():
        attempt()
        assert words in health(crm)


def test_a_no_a_silent_request_and_a_leaver_are_no_mistakes(
    world, crm, anna, browser, owner, health
):
    assert "Входов пока не замечено" in health(crm)
    browser.get(crm.url()).submit("Не разрешать")
    world.browser().get(crm.url(prompt="none"))
    tokens = crm.sign_in(browser)
    remove(owner, anna)
    assert crm.is_shut_out(tokens)

    assert ("Последний вход" in health(crm), "ошибка" in health(crm)) == (True, False)


def test_it_says_how_a_leaver_is_shut_out(crm, listening, browser, health):
    tokens = crm.sign_in(browser)
    assert "Доступ не закрывается" in health(crm)

    crm.refresh(tokens)
    assert "в следующий раз обновит вход" in health(crm)
    assert "за несколько секунд" in health(listening)
