"""What the person reads before accepting, and where they go afterwards."""

import pytest

from tests.support.api import COMPANY
from tests.support.integrations import app_of, company_key_api
from tests.support.team import remove

PHONE, START, DEALS = "+79123456789", "https://crm.example.test/start", "https://app.test/deals"
ACCEPT = "Принять приглашение"


@pytest.fixture
def api(world, agency):
    api = world.owner_api(agency)
    contact = {"contactName": "Вера", "contactPhone": "+74951234567"}
    assert api.patch(COMPANY, welcomeText="Рады вам", **contact).status_code == 200
    return api


@pytest.fixture
def anna(world):
    return world.user(PHONE, "Анна")


@pytest.fixture
def accepted(world, agency, anna):
    def page(**fields):
        link = f"/i/{world.invite(agency, PHONE, **fields)}"
        return world.browser(anna).get(link).submit(ACCEPT)

    return page


def ways_out(page):
    return [link["href"] for link in page.html.select("main a.button[href^=http]")]


def language(page):
    return page.html.html["lang"]


def test_before_accepting_they_see_the_message_as_text_and_whom_to_call(world, agency, api):
    page = world.browser().get(f"/i/{world.invite(agency, message='<b>Ждём</b> в среду')}")

    assert page.all(".bubble") == ["<b>Ждём</b> в среду"]
    assert page.all("a[href='tel:+74951234567']") == ["+7 495 123-45-67"]


def test_an_ended_invitation_shows_its_message_to_nobody(world, agency, api):
    invitation_id = world.invite(agency, message="Ждём в среду")
    api.revoke(invitation_id)
    assert "Ждём" not in world.browser().open(f"/i/{invitation_id}", 410).response.text


def test_a_keys_invitation_does_not_name_the_keys_maker(world, agency):
    invitation_id = company_key_api(world, agency).invite(PHONE).json["invitationId"]
    page = world.browser().get(f"/i/{invitation_id}")
    assert (page.status_code, "Ольга" in page.text, "CRM" in page.text) == (200, False, False)


def test_afterwards_come_the_welcome_the_contact_and_one_way_on(world, agency, api, accepted):
    api.patch(COMPANY, nextUrl=START)
    app_of(world, agency, origin="https://app.test")

    page = accepted()

    assert page.all(".bubble") == ["Рады вам"]
    assert "Вера +7 495 123-45-67" in page.text
    assert ways_out(page) == [START]
    assert ways_out(world.browser().get(page.path)) == []


def test_with_no_next_url_continue_opens_the_app(world, agency, accepted):
    page = accepted()
    assert ways_out(page) == []

    app_of(world, agency, origin="https://app.test")
    assert ways_out(page.client.get(page.path)) == ["https://app.test"]


def test_an_invitations_own_address_comes_first_while_its_app_exists(world, agency, api, accepted):
    api.patch(COMPANY, nextUrl=START)
    client_id = app_of(world, agency, origin="https://app.test")

    page = accepted(redirectUrl=DEALS)
    assert ways_out(page) == [DEALS]

    api.call("DELETE", f"{COMPANY}/apps/{client_id}")
    assert ways_out(page.client.get(page.path)) == [START]


@pytest.mark.parametrize("how", ["removed", "suspended"])
def test_there_is_no_way_on_once_access_has_ended(world, agency, api, anna, accepted, how):
    api.patch(COMPANY, nextUrl=START)
    page = accepted()

    remove(api, anna) if how == "removed" else world.suspend(agency)

    assert ways_out(page.client.get(page.path)) == ways_out(page.client.get("/me")) == []


def test_the_home_page_lists_each_companys_contact_and_apps(world, agency, api, anna):
    other = world.company("Этажи")
    api.patch(COMPANY, nextUrl=START)
    world.owner_api(other).patch(COMPANY, nextUrl="https://site.test")
    app_of(world, agency, "Сделки")
    app_of(world, other, "Учёба", "https://school.test")
    app_of(world, world.company(), "Чужое", "https://foreign.test")
    for company in (agency, other):
        world.member(company, person=anna)

    page = world.browser(anna).get("/")

    assert page.all(".tiles > li") == [
        "Д Дом у реки Агент Контакт Вера +7 495 123-45-67 Сделки",
        "Э Этажи Агент Учёба site.test",
    ]
    assert ways_out(page) == [
        "https://crm.example.test",
        "https://school.test",
        "https://site.test",
    ]


@pytest.mark.parametrize(
    ("locale", "of_phone", "shown"), [("en", "ru", "en"), ("ru", "en", "ru"), (None, "en", "en")]
)
def test_the_first_page_is_in_the_invitations_language(world, agency, locale, of_phone, shown):
    link = f"/i/{world.invite(agency, locale=locale)}"
    page = world.browser().get(link, headers={"Accept-Language": of_phone})
    assert (language(page), page.heading.startswith("You")) == (shown, shown == "en")


def test_a_language_that_the_person_chose_comes_first(world, agency):
    browser, link = world.browser(), f"/i/{world.invite(agency, locale='en')}"
    assert (language(browser.get(link)), language(browser.get("/"))) == ("en", "en")

    browser.post("/language", {"language": "ru"})

    assert (language(browser.get(link)), language(browser.get("/"))) == ("ru", "ru")
