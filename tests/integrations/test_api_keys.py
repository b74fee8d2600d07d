import hashlib
import re

import pytest

from portal.companies.api_keys import MAX_KEYS
from tests.support.api import INVITATIONS, ApiClient, problem
from tests.support.integrations import api_key
from tests.support.logs import captured_logs
from tests.support.races import at_once
from tests.support.team import HIRING, INTEGRATIONS


@pytest.fixture
def index(olga, agency):
    return lambda: olga.get(f"{agency.url}/integrations")


@pytest.fixture
def form(index):
    return index().click("Новый ключ")


def secret_on(page):
    return page.html.select_one("#secret")["value"]


def test_a_key_is_shown_once_and_stored_only_as_a_hash(world, index, form):
    with captured_logs() as log:
        made = form.submit("Создать ключ", name="Битрикс")
        secret = secret_on(made)
        assert ApiClient(world.app, secret).get(INVITATIONS).status_code == 200

    assert re.fullmatch("apk_[0-9a-f]{48}", secret)
    assert made.response.headers["Cache-Control"] == "no-store"
    (row,) = world.rows("SELECT * FROM identity.api_keys")
    assert row.secret_hash == hashlib.sha256(secret.encode()).digest()
    assert f"Битрикс {secret[:10]}…" in index().text
    for place in (repr(row), repr(world.events()), index().response.text, log.getvalue()):
        assert secret[10:] not in place
        assert form.value("formId") not in place


def test_the_list_says_who_made_a_key_and_when_it_was_last_used(world, agency, index):
    api = ApiClient(world.app, api_key(world, agency).secret)
    assert "Ольга Смирнова · ещё не использовался" in index().text

    api.get("/me")

    assert re.search(r"Ольга Смирнова · использован .*\d\d:\d\d", index().text)


def test_a_double_tap_makes_one_key_and_shows_it_both_times(world, form):
    pages = at_once(*[lambda: form.submit("Создать ключ", name="CRM")] * 2)

    assert secret_on(pages[0]) == secret_on(pages[1])
    assert world.count("api_keys") == 1


def test_sending_the_form_again_later_shows_nothing(world, form, travel):
    secret = secret_on(form.submit("Создать ключ", name="CRM"))
    travel(minutes=1)

    again = form.submit("Создать ключ", name="CRM")

    assert (again.status_code, world.count("api_keys")) == (409, 1)
    assert "только один раз" in again.text
    assert secret not in again.response.text
    assert secret_on(again.submit("Создать ключ")) != secret


def test_someone_elses_form_id_does_not_give_their_key(world, agency, form):
    secret = secret_on(form.submit("Создать ключ", name="CRM"))
    anna = world.browser(world.member(agency, world.role(agency, HIRING, INTEGRATIONS)))

    hers = anna.get(form.path).submit("Создать ключ", name="CRM", formId=form.value("formId"))

    assert secret_on(hers) != secret


@pytest.mark.parametrize("name", [" ", "a\0b", "я" * 121], ids=["blank", "NUL", "long"])
def test_a_key_needs_a_readable_name(world, form, name):
    with world.unchanged():
        page = form.submit("Создать ключ", name=name)

    assert (page.status_code, len(page.all("#name-note.fault"))) == (400, 1)


def test_a_revoked_key_is_refused_at_once_and_leaves_the_list(world, agency, olga, index):
    revoked, kept = (ApiClient(world.app, api_key(world, agency, name=n).secret) for n in "ЯЮ")
    assert revoked.get("/me").status_code == 200
    page = index()
    action = page.html.select_one("[aria-label='Отозвать: Я'] + form")["action"]

    assert olga.post(action).all(".rows b") == ["Ю"]

    with world.unchanged():
        assert problem(revoked.invite(world.phone())) == (401, "UNAUTHORIZED")
        assert olga.post(action).status_code == 200
    assert kept.get("/me").status_code == 200
    history = olga.page.click("Журнал").text
    assert "Ключ API создан" in history
    assert "Ключ API отозван" in history


def test_only_live_keys_count_towards_the_limit(world, agency, index, form):
    for _ in range(MAX_KEYS):
        api_key(world, agency)
    assert "Сначала отзовите один" in form.submit("Создать ключ", name="CRM").text

    index().submit("Отозвать ключ")

    assert secret_on(form.submit("Создать ключ", name="CRM"))


@pytest.mark.parametrize("permission", [HIRING, INTEGRATIONS])
def test_one_of_the_two_permissions_opens_nothing(world, agency, form, permission):
    key = api_key(world, agency).key
    anna = world.browser(world.member(agency, world.role(agency, permission)))
    here = f"{agency.url}/integrations"
    home = anna.get("/")
    assert (home.status_code, "Дом у реки" in home.response.text) == (200, True)
    assert "Интеграции" not in home.all("a")

    with world.unchanged():
        pages = [
            anna.get(here),
            anna.post(form.path, {"name": "CRM", "formId": form.value("formId")}),
            anna.post(f"{here}/keys/{key.id}/revoke"),
            anna.post(f"{here}/webhooks/new", {"url": "https://crm.example.com"}),
        ]
    assert [page.status_code for page in pages] == [403] * 4
