from uuid import uuid4

import pytest

from tests.support.api import problem
from tests.support.staff import pause
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import HIRING, MEMBERS, kinds, leave, new_events, remove, set_roles

NOT_FOUND = (404, "IDENTITY_MEMBER_NOT_FOUND")


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def names(response):
    return [member["name"] for member in response.json["items"]]


def test_the_list_holds_active_members_newest_first(world, agency, api):
    anna = world.member(agency, name="Анна")
    remove(api, world.member(agency, name="Борис"))
    first, second = api.get(MEMBERS).json["items"]
    assert first.pop("joinedAt").endswith("Z")
    assert first == {
        "userId": str(anna.id),
        "name": "Анна",
        "phoneNumber": anna.phone,
        "roleIds": [str(AGENT_ROLE_ID)],
        "status": "Active",
        "permissions": [],
        "externalId": None,
        "metadata": {},
        "officeId": None,
        "managesOfficeIds": None,
        "email": None,
        "answers": {},
        "paused": False,
        "version": 1,
    }
    assert second["roleIds"] == [str(OWNER_ROLE_ID)]


def test_each_member_reads_the_same_alone_and_in_the_list(world, agency, api):
    mentor = world.role(agency, "crm.leads.read")
    for role_ids in [mentor, agency.manager_role_id], [mentor], [mentor], []:
        person = world.member(agency)
        world.member(world.company(), person=person)
        set_roles(api, person, *role_ids)
    pause(api, world.member(agency, mentor))

    listed = api.get(MEMBERS).json["items"]

    assert listed == [api.get(f"{MEMBERS}/{member['userId']}").json for member in listed]
    assert listed == api.get(MEMBERS, status="Active").json["items"]
    assert [(len(m["roleIds"]), len(m["permissions"]), m["paused"]) for m in listed[:5]] == [
        (1, 0, True),
        (0, 0, False),
        (1, 1, False),
        (1, 1, False),
        (2, 2, False),
    ]


def test_the_list_is_paged_and_searched(world, agency, api):
    world.member(agency, person=world.user("+79123456789", "Пётр Ёлкин"))
    first = api.get(MEMBERS, limit=1)
    second = api.get(MEMBERS, limit=1, cursor=first.json["nextCursor"])
    assert (names(first), names(second)) == (["Пётр Ёлкин"], ["Ольга Смирнова"])
    assert second.json["nextCursor"] is None
    for query in ("ЕЛКИН", "8 (912) 345-67-89", "345-67"):
        assert names(api.get(MEMBERS, q=query)) == ["Пётр Ёлкин"]


def test_setting_roles_replaces_them_and_publishes_the_new_access(world, agency, api):
    anna, role_id = world.member(agency), agency.manager_role_id
    with new_events(world) as events:
        response = set_roles(api, anna, role_id, role_id)
    assert (response.status_code, response.json["roleIds"]) == (200, [str(role_id)])
    assert kinds(events) == ["user-access", "member"]
    assert events[0].payload == {
        "userId": str(anna.id),
        "companyId": str(agency.id),
        "roleIds": [str(role_id)],
        "permissions": [HIRING],
        "version": 2,
    }


def test_setting_the_same_roles_is_no_change(world, agency, api):
    anna = world.member(agency)
    with world.unchanged():
        assert set_roles(api, anna, AGENT_ROLE_ID).status_code == 200


def test_only_system_roles_and_the_companys_own_can_be_set(world, agency, api):
    anna, archived = world.member(agency), world.role(agency)
    world.archive_role_only(archived)
    refusals = {
        uuid4(): (400, "IDENTITY_ROLE_NOT_FOUND"),
        archived: (400, "IDENTITY_ROLE_NOT_FOUND"),
        world.role(None): (403, "IDENTITY_ASSIGNMENT_PLATFORM_SCOPE_FORBIDDEN"),
        world.company().manager_role_id: (409, "IDENTITY_ASSIGNMENT_COMPANY_MISMATCH"),
        "manager": (400, "ValidationError"),
    }
    with world.unchanged():
        assert {id_: problem(set_roles(api, anna, id_)) for id_ in refusals} == refusals


def test_a_body_without_roles_does_not_clear_them(world, agency, api):
    path = f"{MEMBERS}/{world.member(agency).id}/roles"
    with world.unchanged():
        for body in ({}, {"roleIds": None}):
            assert problem(api.call("PUT", path, body)) == (400, "ValidationError")


def test_a_former_member_or_an_outsider_is_not_found(world, agency, api):
    former, outsider = world.member(agency), world.user()
    remove(api, former)
    with world.unchanged():
        for person in (former, outsider):
            assert problem(set_roles(api, person, AGENT_ROLE_ID)) == NOT_FOUND
            assert problem(remove(api, person)) == NOT_FOUND
            assert problem(leave(world.api(person), agency)) == NOT_FOUND


def test_a_misspelt_choice_removes_nobody(world, agency, api):
    anna = world.member(agency)
    with world.unchanged():
        for query in ({"keepSentInvitations": "maybe"}, {"keepInvitations": "true"}):
            assert problem(remove(api, anna, **query)) == (400, "ValidationError")
