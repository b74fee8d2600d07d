"""Every way in asks for the name on a long-unused account, and then goes on as it would have."""

from uuid import UUID

import pytest

from portal.invitations.links import short_id
from tests.support.apps import Client
from tests.support.offices import join_link
from tests.support.passkeys import Authenticator
from tests.support.staff import staff_record

PHONE, NAME = "+79123456789", "Анна Соколова"


@pytest.fixture
def anna(world):
    return world.user(PHONE, NAME)


def asked_whose(world, code_page):
    world.rows("UPDATE identity.users SET last_used_at = now() - interval '181 days'")
    page = code_page.submit("Продолжить", code=world.last_code(PHONE))
    assert page.heading == "Это ваша учётная запись?"
    return page


@pytest.mark.usefixtures("anna")
@pytest.mark.parametrize("answer", ["Это я, войти", "Завести новую учётную запись"])
@pytest.mark.parametrize("way", ["invitation", "staff", "join link", "sign-up"])
def test_it_leads_back_to_the_page_that_wanted_the_code(world, agency, way, answer):
    browser = world.browser()
    world.configure(signup=True)
    if way == "invitation":
        start = browser.get(f"/i/{short_id(UUID(str(world.invite(agency, PHONE))))}")
    elif way == "staff":
        start = browser.get(f"/s/{staff_record(world, agency, PHONE)}")
    else:
        start = browser.get("/start" if way == "sign-up" else join_link(world, agency)["path"])
    (button,) = (label for label in start.all("button") if label.startswith("Получить код"))
    typed = {"phoneNumber": PHONE} if start.html.select("[name=phoneNumber]") else {}

    page = asked_whose(world, start.submit(button, **typed)).submit(answer, name=NAME)

    assert (page.path, page.status_code) == (start.path, 200)
    assert browser.get("/account").path == "/account"


def test_on_the_way_to_an_app_its_form_may_lead_there(world, agency, anna):
    app = Client(world, agency)
    world.member(agency, person=anna)
    app.code(world.browser(anna))
    code_page = world.browser().get(app.url()).submit("Получить код", phoneNumber=PHONE)

    page = asked_whose(world, code_page)

    assert "form-action" not in page.response.headers["Content-Security-Policy"]
    assert "code" in page.submit("Это я, войти", name=NAME).query


def test_a_passkey_stands_for_the_name(world, anna):
    world.configure(base_url="http://localhost")
    (key := Authenticator()).add_in(world.browser(anna))
    code_page = world.browser().get("/account").submit("Получить код", phoneNumber=PHONE)
    assert key.use_on(asked_whose(world, code_page)).path == "/account"
