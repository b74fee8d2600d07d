"""The invite form's message and language, and what it remembers."""

import pytest

from tests.support.api import COMPANY, INVITATIONS
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import archive_role

PHONE, SEND = "+79123456789", "Отправить приглашение"
FRESH = (str(AGENT_ROLE_ID), "14", "", "")
PROGRAMS = {"externalId": "7", "metadata": {"desk": "12"}, "redirectUrl": "https://crm.test/a"}
WORDS = {"message": "Ждём\nв среду", "locale": "en"}


@pytest.fixture
def form(agency, olga):
    return lambda: olga.get(f"{agency.url}/invite")


@pytest.fixture
def api(world, agency):
    api = world.owner_api(agency)
    api.patch(COMPANY, nextUrl="https://crm.test")
    return api


def choices(page):
    def chosen(name):
        select = page.html.select_one(f"[name={name}]")
        return (select.select_one("[selected]") or select.option)["value"]

    message = page.html.select_one("[name=message]").text
    return chosen("targetRoleId"), page.value("expiresInDays"), message, chosen("locale")


def send(page, **typed):
    return page.submit("Продолжить", **{"phoneNumber": PHONE, **typed}).submit(SEND)


def waiting(api):
    (invitation,) = api.get(INVITATIONS, status="Pending").json["items"]
    return invitation


def test_the_message_and_the_language_are_shown_and_then_sent(api, form):
    check = form().submit("Продолжить", phoneNumber=PHONE, message="Ждём\r\nв среду", locale="en")
    message, sms = check.all(".bubble")
    assert (message, sms.split(".")[0]) == ("Ждём в среду", "You are invited to Дом у реки")
    assert choices(check.submit("Изменить"))[2:] == tuple(WORDS.values())

    check.submit(SEND)

    assert waiting(api).items() >= WORDS.items()


def test_a_long_message_is_refused_at_its_field_and_kept(world, form):
    with world.unchanged():
        page = form().submit("Продолжить", phoneNumber=PHONE, message="я" * 501)
    assert [field["name"] for field in page.html.select("[aria-invalid]")] == ["message"]
    assert choices(page)[2] == "я" * 501


@pytest.mark.slow
def test_the_form_starts_from_the_last_choices_but_not_the_last_person(world, agency, form):
    role_id = str(world.role(agency, "listings.publish"))
    assert choices(form()) == FRESH

    send(form(), inviteeName="Анна", targetRoleId=role_id, expiresInDays="3", **WORDS)
    page = form()

    assert choices(page) == (role_id, "3", *WORDS.values())
    assert not any(map(page.value, ("phoneNumber", "inviteeName")))
    send(page, phoneNumber=world.phone(), message="", locale="")
    assert choices(form()) == (role_id, "3", "", "")


def test_choices_are_one_managers_in_one_company_and_not_a_programs(world, agency, api, olga, form):
    api.invite(world.phone(), **WORDS)
    assert choices(form()) == FRESH

    send(form(), **WORDS)

    deputy = world.browser(world.member(agency, agency.manager_role_id))
    assert choices(deputy.get(f"{agency.url}/invite")) == FRESH
    assert choices(olga.get(f"{world.company(owner=agency.owner).url}/invite")) == FRESH


@pytest.mark.slow
def test_a_role_that_manages_or_is_gone_is_not_remembered(world, agency, api, form):
    send(form(), targetRoleId=str(agency.manager_role_id))
    assert choices(form()) == FRESH

    role_id = world.role(agency)
    send(form(), targetRoleId=str(role_id))
    archive_role(api, role_id)
    assert choices(form()) == FRESH


def test_fixing_the_number_keeps_the_words_and_the_programs_fields(world, agency, api, olga):
    wrong_id = world.invite(agency, **WORDS, **PROGRAMS)

    send(olga.get(f"{agency.url}/invite?replaces={wrong_id}"))

    assert waiting(api).items() >= (WORDS | PROGRAMS | {"phoneNumber": PHONE}).items()


@pytest.mark.parametrize("field", WORDS)
def test_clearing_the_message_or_the_language_is_a_change(world, agency, api, olga, field):
    wrong_id = world.invite(agency, PHONE, **WORDS)

    send(olga.get(f"{agency.url}/invite?replaces={wrong_id}"), **{field: ""})

    assert waiting(api).items() >= (WORDS | {field: None}).items()


@pytest.mark.parametrize("has_moved", [False, True])
def test_inviting_again_keeps_all_that_still_holds_and_sends_an_sms(
    world, agency, api, olga, has_moved
):
    earlier_id = world.invite(agency, PHONE, sendSms=False, **WORDS, **PROGRAMS)
    api.revoke(earlier_id)
    if has_moved:
        api.patch(COMPANY, nextUrl="https://new.test")

    olga.get(f"{agency.url}/invitations/{earlier_id}").submit("Пригласить снова")

    kept = WORDS | PROGRAMS | ({"redirectUrl": None} if has_moved else {})
    assert waiting(api).items() >= kept.items()
    assert len(world.sms(PHONE)) == 1
