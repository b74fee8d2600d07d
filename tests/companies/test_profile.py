"""A company's own words about itself, and who sees them when."""

import pytest

from portal.invitations.links import short_id
from portal.retention.erasure import erase_person
from tests.support.api import COMPANY, PLATFORM, problem


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


@pytest.mark.parametrize(
    ("field", "written", "stored"),
    [
        ("taxNumber", "7707083893", "7707083893"),
        ("taxNumber", " ИНН: 7707\xa0083-893\u200b", "7707083893"),
        ("taxNumber", "500100732259", "500100732259"),
        ("website", "example.com/дом", "https://example.com/дом"),
        ("website", " http://пример.рф ", "http://пример.рф"),
        ("website", "«www.example.com»;", "https://www.example.com"),
        ("nextUrl", "crm.example.com:8443/a?b=c", "https://crm.example.com:8443/a?b=c"),
        ("contactPhone", "8 (495) 123-45-67", "+74951234567"),
        ("welcomeText", " Раз \r\n\r\n\r\n два ", "Раз\n\nдва"),
        ("welcomeText", "я\r\n" * 250, "\n".join("я" * 250)),
        ("city", " ", None),
    ],
)
def test_a_field_as_people_write_it(api, field, written, stored):
    assert api.patch(COMPANY, **{field: written}).json[field] == stored


@pytest.mark.slow
def test_what_is_refused_names_its_field_and_changes_nothing(world, api):
    bad = {
        "taxNumber": [
            "7707083894",
            "500100732258",
            "500100732269",
            "0" * 10,
            "7707083893/770701001",
        ],
        "website": [
            "javascript:alert(1)",
            "https://bank.ru@evil.example",
            "дом у реки",
            "ftp://a.ru",
        ],
        "nextUrl": [
            "https:/example.com",
            "example.com,vk.com/x",
            "example..com",
            "a.ru/" + "x" * 293,
        ],
        "contactPhone": ["12"],
        "welcomeText": ["я" * 501, "\x00"],
        "timeZone": ["Mars"],
        "name": [" "],
        "verified": [True],
    }
    for field, values in bad.items():
        for value in values:
            with world.unchanged():
                answer = api.patch(COMPANY, city="Казань", **{field: value})
            assert [fault["field"] for fault in answer.json["errors"]] == [field], value


def test_a_patch_changes_what_it_names_and_a_stale_one_nothing(world, agency, api):
    first = api.patch(COMPANY, city="Казань", contactName="Ольга").json
    second = api.patch(COMPANY, contactName=None, name=None, version=first["version"]).json
    assert second == first | {"contactName": None, "version": first["version"] + 1}

    manager = world.api(world.member(agency, agency.manager_role_id), agency)
    with world.unchanged():
        stale = api.patch(COMPANY, city="Уфа", version=first["version"])
        assert problem(stale) == (409, "CONCURRENCY_CONFLICT")
        assert problem(manager.patch(COMPANY, city="Уфа")) == (403, "FORBIDDEN")
        assert api.patch(COMPANY, city="Казань").json == manager.get(COMPANY).json == second


def test_while_sign_up_is_on_a_new_name_waits_for_the_operator(world, agency, api):
    world.configure(signup=True)
    company = api.patch(COMPANY, name="Госуслуги").json
    assert (company["name"], company["pendingName"]) == ("Дом у реки", "Госуслуги")
    invitation_id = world.invite(agency, phone := world.phone())
    assert "Дом у реки" in world.sms(phone)[0]
    page = world.browser().get(f"/i/{short_id(invitation_id)}")
    assert "Дом у реки" in page.text
    assert "Госуслуги" not in page.response.text

    form = world.browser(agency.owner).get(f"{agency.url}/settings")
    form.submit("Сохранить", timeZone="Asia/Omsk")
    approved = world.api(world.operator()).patch(f"{PLATFORM}/{agency.id}", verified=True).json
    assert (approved["name"], approved["pendingName"]) == ("Госуслуги", None)


def test_the_invitee_sees_the_profile_as_text_and_is_led_on_after_accepting(world, agency, api):
    person = world.user(name="Анна")
    api.patch(COMPANY, welcomeText="<b>Ждём</b>", website="аpple.com", nextUrl="crm.example.com/hi")
    page = world.browser(person).get(f"/i/{short_id(world.invite(agency, person.phone))}")

    assert "<b>Ждём</b>" in page.text
    assert "xn--pple-43d.com" in page.text  # its first letter is Cyrillic
    assert "crm.example.com" not in page.response.text
    assert page.submit("Принять приглашение").html.select_one("[href='https://crm.example.com/hi']")


def test_an_old_profile_form_undoes_nothing(world, agency, api):
    api.patch(COMPANY, welcomeText="Раз\nдва", contactPhone="84951234567")
    page = world.browser(agency.owner).get(f"{agency.url}/settings/profile")
    api.patch(COMPANY, city="Казань")

    page = page.submit("Сохранить", contactName="Ольга", welcomeText="Раз\r\nдва")
    assert (page.status_code, page.value("city")) == (409, "Казань")
    assert "Контактное лицо" in page.submit("Сохранить").click("Журнал").text


def test_erasure_reaches_a_contact(world, api):
    api.patch(COMPANY, contactName="Вера", contactPhone="+79161230001")
    with world.transaction():
        erase_person("+79161230001")
    company = api.get(COMPANY).json
    assert (company["contactName"], company["contactPhone"]) == (None, None)
    assert "1230001" not in str(world.events())


def test_its_labels_follow_each_reader_and_not_the_first(world, agency, api):
    api.patch(COMPANY, city="Тверь")
    link = f"/i/{short_id(world.invite(agency))}"

    for language, label in (("ru", "Город"), ("en", "City"), ("ru", "Город")):
        assert label in world.browser().get(link, headers={"Accept-Language": language}).all("dt")
