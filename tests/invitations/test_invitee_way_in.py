"""The invitee's language, passkey and office."""

import json

from portal.invitations.links import short_id
from tests.support.offices import member_of, office
from tests.support.passkeys import ORIGIN, USE, Authenticator


def link_to(world, agency, phone=None, **fields):
    return f"/i/{short_id(world.invite(agency, phone, **fields))}"


def test_an_english_invitation_stays_english_until_signing_out(world, agency):
    world.configure(base_url=ORIGIN)
    phone, browser = world.phone(), world.browser()
    page = browser.get(link_to(world, agency, phone, locale="en"))
    page = page.submit(page.all("main button")[0])
    pages = [page.click("The code did not come")]
    page = page.submit("Continue", code=world.last_code(phone))
    pages += [page.submit("Accept the invitation", name="Ann")]
    pages += [browser.get(url) for url in ("/account/passkeys/new", "/", "/account")]

    assert [page.html.html["lang"] for page in pages] == ["en"] * 5
    assert browser.get("/").submit("Sign out").html.html["lang"] == "ru"


def test_a_manager_who_checks_the_link_keeps_their_language(world, agency, olga):
    olga.get(link_to(world, agency, locale="en"))
    assert olga.get(agency.url).html.html["lang"] == "ru"


def test_the_page_offers_a_passkey_alike_to_every_phone(world, agency):
    world.configure(base_url=ORIGIN)
    anna, key = world.user(name="Анна"), Authenticator()
    key.add_in(world.browser(anna))
    hers, nobodys = (world.browser().get(link_to(world, agency, p)) for p in (anna.phone, None))
    for page in (hers, nobodys):
        options = json.loads(page.html.select_one("[data-passkey]")["data-passkey"])
        assert not options.get("allowCredentials")

    refused = hers.submit(USE, credential="{}")
    assert (refused.path, len(refused.all(".notice.error"))) == (hers.path, 1)
    assert "Принять приглашение" in key.use_on(refused).all("main button")
    assert key.use_on(nobodys).heading == "Это приглашение для другого номера"


def test_the_invitee_sees_the_office_before_and_after_accepting(world, agency):
    anna = world.user(name="Анна")
    link = link_to(world, agency, anna.phone, officeId=office(world, agency, "Север"))
    assert "Офис Север" in world.browser().get(link).all(".facts div")
    assert "Ваш офис: Север." in world.browser(anna).get(link).submit("Принять приглашение").text
    assert "Офис" not in world.browser().open(link_to(world, agency)).all("dt")


def test_a_member_is_shown_the_office_that_they_keep_and_a_stranger_is_not(world, agency):
    north, south = office(world, agency, "Север"), office(world, agency, "Юг")
    anna = member_of(world, agency, north, name="Анна")
    link = link_to(world, agency, anna.phone, officeId=south, targetRoleId=world.role(agency))

    assert "Север" not in world.browser().open(link).text
    page = world.browser(anna).get(link)
    assert "Офис Север" in page.all(".facts div")
    assert "Ваш офис: Север." in page.submit("Принять приглашение").text
