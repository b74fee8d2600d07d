"""A call does whatever the code of that page would have done."""

import pytest

from tests.signin.stand_ins import ON, code_page, is_signed_in
from tests.support.apps import Client
from tests.support.offices import join_link

pytestmark = pytest.mark.slow


@pytest.fixture
def by_call(ask_for_call, call):
    return lambda page, phone: call(ask_for_call(page), phone).submit(ON)


def test_signing_in(world, agency, by_call):
    wanted, phone = f"{agency.url}/team", agency.owner.phone
    page = world.browser().get(wanted).submit("Получить код", phoneNumber=phone)
    assert by_call(page, phone).path == wanted
    assert len(world.sms(phone)) == 1


def test_an_invitations_link(world, agency, by_call):
    phone = world.phone()
    invitation_id = world.invite(agency, phone)
    page = world.browser().get(f"/i/{invitation_id}").submit(f"Получить код на +7***{phone[-4:]}")
    by_call(page, phone).submit("Принять приглашение", name="Анна")
    assert world.invitation(invitation_id).status == "Accepted"


def test_starting_an_agency(world, by_call):
    world.configure(signup=True)
    phone = world.phone()
    page = by_call(world.browser().get("/start").submit("Получить код", phoneNumber=phone), phone)
    assert page.path == "/start"
    assert is_signed_in(page.client)


def test_a_join_link(world, agency, by_call):
    phone, link = world.phone(), join_link(world, agency)
    page = world.browser().get(link["path"]).submit("Получить код", phoneNumber=phone)
    assert "Отправить заявку" in by_call(page, phone).all("button")


def test_both_steps_of_changing_the_number(world, anna, by_call):
    new, browser = world.phone(), world.sign_in(anna)
    browser.get("/account/phone")
    page = by_call(browser.post("/account/phone", {"phoneNumber": new}), anna.phone)
    assert page.path == "/account/phone/new"
    by_call(page, new)
    assert world.user(new).id == anna.id


def test_an_operators_proof(world, by_call, travel):
    operator = world.operator()
    console, proof = world.sign_in(operator), "/operator/proof?next=/operator/log"
    travel(minutes=11)
    page = console.get(proof)
    assert by_call(page.submit(page.all("main button")[0]), operator.phone).path == "/operator/log"
    assert console.get(proof).path == "/operator/log"


def test_signing_in_to_an_app(world, agency, ask_for_call, call):
    crm, phone = Client(world, agency), world.member(agency, name="Анна").phone
    page = world.browser().get(crm.url()).submit("Получить код", phoneNumber=phone)
    page = call(ask_for_call(page), phone)
    # Or a browser would stop at the redirect to the app.
    assert "form-action" not in page.response.headers["Content-Security-Policy"]
    assert crm.redeem(page.submit(ON).submit("Разрешить и войти").query["code"]).status_code == 200


def test_a_phone_that_would_get_no_code_is_not_let_in(world, ask_for_call, call):
    phone = world.phone()
    with world.unchanged():
        page = call(ask_for_call(code_page(world, phone)), phone)
    assert "нет ни учётной записи" in page.text
    assert not page.html.select("[name=code]")
