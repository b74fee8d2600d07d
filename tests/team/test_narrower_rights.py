"""A role that only hires, and the permission that only reads."""

from urllib.parse import urlsplit

import pytest

from tests.support.api import INVITATIONS
from tests.support.integrations import company_key_api
from tests.support.offices import ask_to_join, join_link, office
from tests.support.staff import (
    hiring_only_role,
    pause,
    put_staff,
    report_lost,
    resume,
    staff_record,
)
from tests.support.team import (
    EDITING_ROLES,
    HIRING,
    INTEGRATIONS,
    MEMBERS,
    READING,
    ROLES,
    edit_role,
    remove,
    set_roles,
)


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def new_role(api, *permissions, name="Рекрутер", **fields):
    return api.post(ROLES, {"name": name, "permissions": permissions, **fields})


@pytest.fixture
def recruiter(world, agency, api):
    return world.member(agency, new_role(api, HIRING, hiringOnly=True).json["roleId"])


@pytest.fixture
def reader(world, agency):
    return world.member(agency, world.role(agency, READING, name="Ассистент"))


def test_a_recruiter_invites_and_revokes_and_changes_no_member(world, agency, recruiter):
    hers, agent = world.api(recruiter, agency), world.member(agency)
    assert hers.revoke(hers.invite(world.phone()).json["invitationId"]).status_code == 200
    with world.unchanged():
        refused = [
            remove(hers, agent),
            pause(hers, agent),
            hers.patch(f"{MEMBERS}/{agent.id}", externalId="1"),
        ]
        assert (
            put_staff(hers, {"phoneNumber": agent.phone, "name": "Другое"})[0]["code"]
            == "FORBIDDEN"
        )
    assert [each.status_code for each in refused] == [403] * 3


def test_a_company_key_made_by_a_recruiter_hires_and_changes_no_member(world, agency, api):
    maker = world.member(agency, hiring_only_role(world, agency, INTEGRATIONS, EDITING_ROLES))
    key, agent, away = company_key_api(world, agency, maker), *map(world.member, [agency] * 2)
    pause(api, away)
    set_roles(api, maker, world.role(agency, HIRING, INTEGRATIONS))  # the key stays as it was made

    assert key.invite(world.phone()).status_code == 201
    with world.unchanged():
        refused = [
            remove(key, agent),
            pause(key, agent),
            resume(key, away),
            report_lost(key, agent, world.phone()),
            set_roles(key, agent),
            key.patch(f"{MEMBERS}/{agent.id}", externalId="1"),
            key.invite(world.phone(), targetRoleId=str(agency.manager_role_id)),
        ]
        (renamed,) = put_staff(key, {"phoneNumber": agent.phone, "name": "Другое"})
    assert ([each.status_code for each in refused], renamed["code"]) == ([403] * 7, "FORBIDDEN")
    assert pause(company_key_api(world, agency, maker), agent).status_code == 200


def test_a_reader_reads_and_invites_nobody(world, agency, reader):
    hers = world.api(reader, agency)
    assert [hers.get(path).status_code for path in (INVITATIONS, MEMBERS)] == [200, 200]
    assert hers.invite(world.phone()).status_code == 403


def test_rule_2_a_recruiter_grants_reading_and_not_the_whole_of_managing(world, agency, api):
    own = new_role(api, HIRING, EDITING_ROLES, hiringOnly=True).json["roleId"]
    hers = world.api(world.member(agency, own), agency)
    reading = world.role(agency, READING, name="Ассистент")
    holder = world.member(agency, reading)
    assert hers.invite(world.phone(), targetRoleId=str(reading)).status_code == 201
    with world.unchanged():
        refused = [
            hers.invite(world.phone(), targetRoleId=str(agency.manager_role_id)),
            new_role(hers, HIRING, name="Шире"),
            hers.call(
                "PUT",
                f"{ROLES}/{own}",
                {"name": "Рекрутер", "permissions": [HIRING], "hiringOnly": False},
            ),
            set_roles(hers, holder),
            edit_role(hers, reading, name="Ассистент"),
        ]
    assert [each.status_code for each in refused] == [403] * 5


def test_no_stored_role_gains_or_loses_anything(world, agency, api):
    role_id = new_role(api, HIRING, hiringOnly=True).json["roleId"]
    assert edit_role(api, role_id, HIRING, name="Кадровик").json["hiringOnly"] is True
    assert READING not in api.get(f"{MEMBERS}/{agency.owner.id}").json["permissions"]


def test_narrowing_a_role_revokes_the_invitations_that_would_undo_it(world, agency, api):
    role_id = world.role(agency, HIRING)
    sent = world.invite(
        agency, by=world.member(agency, role_id), targetRoleId=agency.manager_role_id
    )
    api.call(
        "PUT",
        f"{ROLES}/{role_id}",
        {"name": "Наставник", "permissions": [HIRING], "hiringOnly": True},
    )
    assert world.invitation(sent).status == "Revoked"


@pytest.mark.slow
@pytest.mark.parametrize("who", ["reader", "recruiter"])
def test_their_pages_offer_nothing_that_would_be_refused(world, agency, api, who, request):
    office(world, agency, "Север")
    browser = world.browser(request.getfixturevalue(who))
    world.invite(agency), staff_record(world, agency), remove(api, world.member(agency))
    world.ended_invitation(agency, world.user(), "Expired")
    pause(api, world.member(agency))
    ask_to_join(world, join_link(world, agency), "Глеб")
    ahead, seen, actions = {agency.url, f"{agency.url}/team?status=Ended"}, set(), set()
    while ahead:
        seen.add(url := ahead.pop())
        page = browser.get(url, buffered=True)
        assert page.status_code == 200, url
        if hasattr(page, "html"):
            links = {
                a["href"] for a in page.html.select("a[href]") if a["href"].startswith(agency.url)
            }
            ahead |= {urlsplit(link).path for link in links if "?who=" not in link} - seen
            actions |= {
                each.get("formaction") or each["action"]
                for each in page.html.select("form[method=post], [formaction]")
            }
    changes = {action for action in actions if action.startswith(agency.url)}
    assert len(seen) > 12
    assert not (
        changes if who == "reader" else [a for a in changes if "/team/" in a and "/notes" not in a]
    )
