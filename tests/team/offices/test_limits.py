"""Nobody escapes a limit or widens their own."""

from uuid import UUID

import pytest

from portal.companies.access import Actor
from portal.team.member_edits import patch_member
from tests.support.api import COMPANY, INVITATIONS
from tests.support.integrations import key_api
from tests.support.offices import manager_of, member_of
from tests.support.races import overlapping
from tests.support.system_roles import OWNER_ROLE_ID
from tests.support.team import (
    EDITING_ROLES,
    HIRING,
    INTEGRATIONS,
    MEMBERS,
    edit_role,
    leave,
    remove,
    set_roles,
    statuses,
)


def limit_of(api, person):
    limit = api.get(f"{MEMBERS}/{person.id}").json["managesOfficeIds"]
    return limit and {*limit}


def set_limit(api, person, office_ids):
    return api.patch(f"{MEMBERS}/{person.id}", managesOfficeIds=office_ids)


def test_a_manager_cannot_lift_or_widen_their_own(world, manager, limited, centre, north):
    with world.unchanged():
        assert set_limit(limited, manager, None).status_code == 403
        assert set_limit(limited, manager, [centre, north]).status_code == 400
        assert limited.patch(f"{MEMBERS}/{manager.id}", officeId=north).status_code == 400
        assert limited.patch(f"{MEMBERS}/{manager.id}", officeId=None).status_code == 403


@pytest.mark.parametrize("is_limited", [True, False])
def test_they_cannot_limit_or_remove_one_who_manages_more(
    world, agency, limited, centre, north, is_limited
):
    terms = {"managesOfficeIds": [centre, north]} if is_limited else {}
    senior = member_of(world, agency, centre, targetRoleId=agency.manager_role_id, **terms)
    with world.unchanged():
        assert set_limit(limited, senior, []).status_code == 403
        assert remove(limited, senior).status_code == 403
    assert limit_of(limited, senior) == ({centre} if is_limited else None)


def test_a_limited_manager_gets_no_other_permission_by_a_role(world, agency, owner, manager):
    roles = [world.role(agency, each, name=each) for each in (EDITING_ROLES, INTEGRATIONS)]
    with world.unchanged():
        for role_id in (*roles, OWNER_ROLE_ID):
            assert set_roles(owner, manager, agency.manager_role_id, role_id).status_code == 400
        assert edit_role(owner, agency.manager_role_id, HIRING, INTEGRATIONS).status_code == 400


def test_one_who_holds_more_cannot_be_limited(world, agency, owner, centre):
    admin = world.member(agency, world.role(agency, HIRING, EDITING_ROLES))
    with world.unchanged():
        for person in (admin, agency.owner):
            assert set_limit(owner, person, [centre]).status_code == 400


def test_widening_a_role_revokes_the_limited_invitations_to_it(world, agency, owner, manager):
    role_id = world.role(agency, HIRING)
    theirs = world.invite(agency, by=manager, targetRoleId=role_id)
    owners = world.invite(agency, targetRoleId=role_id)
    edit_role(owner, role_id, HIRING, "crm.read")
    assert statuses(world, theirs) == ["Pending"]
    edit_role(owner, role_id, HIRING, INTEGRATIONS)
    assert statuses(world, theirs, owners) == ["Revoked", "Pending"]


def test_losing_the_role_and_getting_it_back_keeps_the_limit(agency, owner, manager, centre):
    set_roles(owner, manager)
    set_roles(owner, manager, agency.manager_role_id)
    assert limit_of(owner, manager) == {centre}


def test_accepting_another_managers_invitation_keeps_the_limit(
    world, agency, owner, manager, centre
):
    role_id = world.role(agency, HIRING)
    for by in (manager, agency.owner):
        made = world.invite(agency, manager.phone, by=by, targetRoleId=role_id)
        assert world.api(manager).accept(made).status_code == 200
        assert limit_of(owner, manager) == {centre}


def test_accepting_adds_the_inviters_offices_and_takes_none_away(
    world, agency, owner, manager, centre, north
):
    other = manager_of(world, agency, north)
    whole = world.member(agency, agency.manager_role_id)
    for person in (other, whole):
        made = world.invite(agency, person.phone, by=manager, targetRoleId=agency.manager_role_id)
        assert world.api(person).accept(made).status_code == 200
    assert (limit_of(owner, other), limit_of(owner, whole)) == ({centre, north}, None)


def test_one_who_leaves_cannot_come_back_by_an_earlier_invitation(world, agency, manager, limited):
    way_back = world.invite(agency, manager.phone, targetRoleId=agency.manager_role_id)
    leave(limited, agency)
    assert statuses(world, way_back) == ["Revoked"]


def test_narrowing_revokes_the_invitations_that_would_undo_it(world, agency, owner, centre):
    manager = world.member(agency, agency.manager_role_id)
    terms = {"targetRoleId": agency.manager_role_id}
    to_them = world.invite(agency, manager.phone, **terms)
    by_them, to_an_agent = (
        world.invite(agency, by=manager, **terms),
        world.invite(agency, by=manager),
    )
    assert set_limit(owner, manager, [centre]).json["managesOfficeIds"] == [centre]
    assert statuses(world, to_them, by_them, to_an_agent) == ["Revoked", "Revoked", "Pending"]


def test_the_page_asks_before_it_revokes_them(world, agency, owner, centre):
    manager = world.member(agency, agency.manager_role_id)
    world.invite(agency, by=manager, targetRoleId=agency.manager_role_id, inviteeName="Вера")
    form = world.browser(agency.owner).get(f"{agency.url}/team/{manager.id}/edit")
    with world.unchanged():
        question = form.submit("Сохранить", reach="some", managesOfficeIds=[centre])
    assert "Вера" in question.text
    question.submit("Сохранить")
    assert limit_of(owner, manager) == {centre}


def test_a_members_key_is_limited_with_its_maker(world, agency, owner, centre, north):
    maker = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    key, hidden = key_api(world, agency, maker), world.invite(agency, officeId=north)
    set_roles(owner, maker, agency.manager_role_id)
    set_limit(owner, maker, [centre])
    assert key.get(f"{INVITATIONS}/{hidden}").status_code == 404
    assert key.get(f"{COMPANY}/events").status_code == 403
    made = key.invite(world.phone()).json["invitationId"]
    assert world.invitation(made).office_id == UUID(centre)


def test_an_invite_in_flight_meets_the_new_limit(world, agency, centre, north):
    manager = world.member(agency, agency.manager_role_id)
    api, by = world.api(manager, agency), Actor(agency.owner.id, agency.id)
    _, late = overlapping(
        world,
        lambda: patch_member(by, manager.id, {"managesOfficeIds": [centre]}),
        lambda: api.invite(world.phone(), officeId=north),
    )
    assert late.status_code == 400
    assert world.count("company_invitations") == 1


def test_removing_someone_spares_what_they_sent_in_another_office(
    world, agency, owner, limited, centre, north
):
    colleague = manager_of(world, agency, centre, north)
    sent = [world.invite(agency, by=colleague, officeId=id_) for id_ in (centre, north)]
    set_limit(owner, colleague, [centre])
    assert remove(limited, colleague).status_code == 204
    assert statuses(world, *sent) == ["Revoked", "Pending"]
