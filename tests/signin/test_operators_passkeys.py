"""An operator who has a passkey must use it, and an operator can take away anyone's."""

import pytest

from tests.signin.stand_ins import is_signed_in
from tests.support.api import PLATFORM
from tests.support.installations import Installation, answer, complaint
from tests.support.passkeys import ADD, Authenticator, stored_passkey

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("on_localhost")]

PROOF, REMOVE = "/account/proof", "Удалить ключ входа"


@pytest.fixture
def operator(world):
    return world.operator()


@pytest.fixture
def key():
    return Authenticator()


@pytest.fixture
def by_key(world, operator, key):
    return key.add_in(world.sign_in(operator)).client


@pytest.fixture
def by_code(world, operator, by_key, travel):
    travel(seconds=61)
    return world.sign_in(operator)


def test_a_code_does_not_open_the_console(world, key, by_key, by_code):
    assert by_key.get("/operator/log").path == "/operator/log"
    with world.unchanged():
        assert by_code.post("/operator/people", {"phoneNumber": world.phone()}).path == PROOF
    page = by_code.get("/operator/log")
    assert page.path == PROOF
    assert key.use_on(page).path == "/operator/log"


def test_a_token_no_longer_opens_platform(world, operator):
    api = world.api(operator)
    assert api.get(PLATFORM).status_code == 200
    stored_passkey(world, operator)
    assert api.get(PLATFORM).status_code == 403


def test_a_code_neither_adds_nor_removes_one(world, operator, key, travel):
    form = world.sign_in(operator).get("/account/passkeys/new")
    travel(seconds=61)
    key.add_in(world.sign_in(operator))
    before = world.rows("SELECT * FROM identity.passkeys")

    assert form.submit(ADD, credential=Authenticator().create(form)).path == PROOF
    assert form.client.get(f"/account/passkeys/{before[0].id}").submit(REMOVE).path == PROOF
    assert world.rows("SELECT * FROM identity.passkeys") == before


def test_a_session_loses_the_console_with_its_passkey(world, operator, by_key):
    (first,) = world.rows("SELECT id FROM identity.passkeys")
    stored_passkey(world, operator)
    by_key.get(f"/account/passkeys/{first.id}").submit(REMOVE)
    assert by_key.get("/operator/log").path == PROOF


def test_a_grave_action_asks_for_the_passkey_again(world, agency, anna, key, by_key, travel):
    company = f"/operator/companies/{agency.id}"
    page = by_key.get(company)
    travel(minutes=11)
    with world.unchanged():
        page = page.submit("Добавить владельца", phoneNumber=anna.phone)
    assert page.path == PROOF
    assert key.use_on(page).submit("Добавить владельца", phoneNumber=anna.phone).path == company


def test_a_command_recovers_from_its_loss(world, operator, anna, key, by_key, tmp_path, travel):
    shared = world.settings.model_dump(include={"database_url", "secret_key", "base_url"})
    reset, portal = ("operator", "reset-passkeys", "--phone"), Installation(tmp_path, **shared)
    stored_passkey(world, anna)

    assert "No operator has this number" in complaint(portal.run(*reset, anna.phone))
    assert answer(portal.run(*reset, operator.phone)) == {"removed": 1}

    assert not is_signed_in(by_key)
    assert "больше не привязан" in key.use_on(by_key.page).text
    travel(seconds=61)
    assert "Ключи входа удалены" in world.sign_in(operator).get("/operator/log").text
    assert world.count("passkeys") == 1


@pytest.mark.parametrize(
    ("link", "button"),
    [("Изменить номер", "Перенести на новый номер"), ("Удалить данные", "Удалить данные человека")],
)
def test_moving_or_erasing_an_account_removes_its_passkeys(world, anna, by_key, link, button):
    stored_passkey(world, anna)
    page = by_key.get("/operator/people").submit("Найти", phoneNumber=anna.phone)
    assert "Ключей входа: 1" in page.text
    typed = {"phoneNumber": world.phone()} if "номер" in link else {}

    page.click(link).submit(button, reason="Обращение 7", **typed)

    (left,) = world.rows("SELECT user_id FROM identity.passkeys")
    assert left.user_id != anna.id
