import pytest

from tests.support.api import problem

LEAVE = "Покинуть компанию"


@pytest.fixture
def anna(world, agency):
    return world.member(agency, name="Анна")


@pytest.fixture
def account(world, anna):
    return world.sign_in(anna).get("/account")


@pytest.fixture
def other_device(world, anna, account, travel):
    travel(minutes=2)  # a second sign-in code
    browser = world.browser()
    browser.http.environ_base["HTTP_USER_AGENT"] = "Mozilla/5.0 (Linux; Android) Chrome/1 Safari/1"
    browser.get("/").submit("Получить код", phoneNumber=anna.phone)
    browser.page.submit("Продолжить", code=world.last_code(anna.phone))
    return browser


def is_signed_in(browser):
    return browser.get("/account").path == "/account"


def test_the_name_can_be_changed_but_not_removed(world, anna, account):
    with world.unchanged():
        assert account.submit("Сохранить", name=" ").status_code == 400
    account.submit("Сохранить", name="Анна  Орлова")
    assert world.api(anna).get("/me").json["name"] == "Анна Орлова"


def test_the_language_follows_the_account_to_another_device(world, anna, account, travel):
    english = account.client.post("/language", {"language": "en", "next": "/account"})
    assert english.heading == "Account"
    travel(minutes=2)
    assert world.sign_in(anna).get("/account").heading == "Account"


def test_another_device_is_named_and_can_be_signed_out(account, other_device):
    page = account.client.get("/account")
    assert "Chrome, Android" in page.text
    after = page.submit("Завершить")
    assert (after.path == "/account", "Chrome, Android" in after.text) == (True, False)
    assert (is_signed_in(account.client), is_signed_in(other_device)) == (True, False)


@pytest.mark.slow
def test_signing_out_everywhere_ends_ones_own_sessions_and_tokens(
    world, olga, anna, account, other_device
):
    api = world.api(anna)
    account.submit("Выйти на всех устройствах")
    assert list(map(is_signed_in, [account.client, other_device, olga])) == [False, False, True]
    assert problem(api.get("/me")) == (401, "UNAUTHORIZED")


@pytest.mark.slow
def test_leaving_asks_first_and_survives_a_second_tap(world, anna, account):
    with world.unchanged():
        confirmation = account.click("Покинуть: Дом у реки")
    after = confirmation.submit(LEAVE)
    assert (after.path == "/account", "Дом у реки" in after.text) == (True, False)
    assert world.api(anna).get("/me").json["memberships"] == []
    with world.unchanged():
        assert "Вы не состоите в этой компании" in confirmation.submit(LEAVE).text


def test_rule_6_the_last_owner_is_told_before_trying_to_leave(world, olga):
    with world.unchanged():
        page = olga.get("/account").click("Покинуть: Дом у реки")
        assert "должен остаться владелец" in page.all(".notice")[0]
        assert page.all("main button") == []
        assert "должен остаться владелец" in olga.post(page.path).all(".notice.error")[0]


def test_two_like_devices_read_differently(world, agency, olga, travel):
    travel(minutes=2)
    world.sign_in(agency.owner)
    newer, older = olga.get("/account").all(".rows")[-1].split("Завершить")
    assert ("(2)" in newer, "(1)" in older) == (True, True)
