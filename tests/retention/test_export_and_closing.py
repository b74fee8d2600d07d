"""An owner downloads the company's data, and closes it."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from portal.accounts.users import NameRequest
from portal.companies.access import Actor
from portal.invitations.links import short_id
from portal.invitations.reading.search import rename_user
from portal.retention import company_export
from portal.retention.company_closing import close_company
from portal.retention.erasure import erase_person
from tests.support.api import INVITATIONS, problem
from tests.support.integrations import api_key, key_api, webhook
from tests.support.lists import paste
from tests.support.races import overlapping
from tests.support.team import kinds, new_events, remove, statuses

CLOSE = "Закрыть компанию навсегда"


@pytest.fixture
def page(world, agency):
    browser = world.browser(agency.owner)
    return lambda: browser.get(f"{agency.url}/settings/close")


@pytest.mark.slow
def test_the_download_holds_all_of_the_companys_own_and_nothing_else(
    world, agency, page, monkeypatch
):
    monkeypatch.setattr(company_export, "ROWS_AT_A_TIME", 2)
    rival, former = world.company("Тайна"), world.member(agency, name="Борис")
    world.member(rival, person=former)
    remove(world.owner_api(agency), former)
    with world.transaction():
        rename_user(former.id, NameRequest.read({"name": "Тайна"}))
    invited = [world.invite(agency, externalId=str(n)) for n in range(4)]
    secret = api_key(world, agency).secret
    webhook(world, agency, "https://crm.example.com/hook")
    world.rows("UPDATE integrations.webhook_endpoints SET why_off = 'ByHand'")
    world.work()

    response = page().click("Скачать")

    assert int(response.headers["Content-Length"]) == len(response.data)
    archive = ZipFile(BytesIO(response.data))
    texts = {
        name.removesuffix(".jsonl"): archive.read(name).decode() for name in archive.namelist()
    }
    rows = {name: list(map(json.loads, text.splitlines())) for name, text in texts.items()}
    assert [row["id"] for row in rows["invitations"][1:]] == list(map(str, invited))
    assert [row["name"] for row in rows["members"]] == ["Ольга Смирнова", "Борис"]
    *own_events, of_this_export = [e for e in world.events() if e.company_id == agency.id]
    assert of_this_export.cause == "exported"
    assert {row["eventId"] for row in rows["events"]} == {str(e.event_id) for e in own_events}
    counts = {
        "company": 1,
        "roles": 3,
        "role-assignments": 2,
        "sms": 5,
        "api-keys": 1,
        "webhooks": 1,
    }
    assert {name: len(rows[name]) for name in counts} == counts
    for private in ("Тайна", str(rival.id), secret):
        assert private not in "".join(texts.values())


def test_a_manager_can_neither_download_nor_close(world, agency):
    browser = world.browser(world.member(agency, agency.manager_role_id))
    with world.unchanged():
        assert browser.get(f"{agency.url}/settings/data.zip").status_code == 403
        assert (
            browser.post(f"{agency.url}/settings/close", {"name": "Дом у реки"}).status_code == 403
        )


@pytest.mark.slow
def test_closing_ends_everything_and_records_it(world, agency, page):
    agent, waiting, elsewhere = world.member(agency), world.invite(agency), world.company()
    world.member(elsewhere, person=agent)
    keyed, owner = key_api(world, agency), world.owner_api(agency)
    listed = paste(page().client, agency, "Имя;Телефон", f"Анна;{world.phone()}")
    listed.submit("Взять эти столбцы").submit("Отправить 1 приглашение")
    owner.revoke(world.events()[-1].subject_id)
    webhook(world, agency, "https://crm.example.com/hook")
    with world.unchanged():
        assert page().submit(CLOSE, name="Дом").status_code == 400
    assert page().all(".facts dd") == ["1", "2", "1", "1"]

    with new_events(world) as events:
        assert page().double_tap(CLOSE, name="«дом у  реки»").path == "/me"

    assert sorted(kinds(events)) == [
        *["agent-membership"] * 2,
        *["company"] * 2,  # for its own history, and for those who subscribe
        "company-invitation",
        *["integration"] * 2,
        *["member"] * 2,
        *["user-access"] * 2,
    ]
    assert statuses(world, waiting) == ["Revoked"]
    assert [m["companyId"] for m in world.api(agent).get("/me").json["memberships"]] == [
        str(elsewhere.id)
    ]
    assert [api.get(INVITATIONS).status_code for api in (keyed, owner)] == [401, 403]
    assert [world.count(t) for t in ("import_drafts", "sent_lists", "import_mappings")] == [0] * 3
    assert "Компания закрыта" in world.browser().get(f"/i/{short_id(waiting)}").text
    with world.transaction():
        assert erase_person(agency.owner.phone).user_id == agency.owner.id


def test_it_closes_only_what_it_listed(world, agency, page):
    old_page = page()
    world.invite(agency)
    with world.unchanged():
        shown_again = old_page.submit(CLOSE, name="Дом у реки")
    assert (shown_again.status_code, shown_again.all(".facts dd")[0]) == (409, "1")


@pytest.mark.parametrize("late", ["invite", "accept"])
def test_nothing_slips_in_beside_the_closing(world, agency, late):
    person, owner = world.user(), world.owner_api(agency)
    invitation_id, invitee = world.invite(agency, person.phone), world.api(person)

    _, response = overlapping(
        world,
        lambda: close_company(Actor(agency.owner.id, agency.id), {"name": "Дом у реки"}),
        lambda: owner.invite(world.phone()) if late == "invite" else invitee.accept(invitation_id),
    )

    assert problem(response)[0] in {403, 409}
    assert world.count("agent_memberships WHERE status = 'Active'") == 0
    assert world.count("company_invitations WHERE status <> 'Revoked'") == 0
