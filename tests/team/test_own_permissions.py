"""Permissions that a company defines for its own tools."""

import pytest

from tests.support.api import problem
from tests.support.integrations import ACCESS_CHANGED, MEMBER_CHANGED
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import (
    AN_OWNERS,
    EDITING_ROLES,
    HIRING,
    MEMBERS,
    ROLES,
    archive_role,
    edit_role,
    new_events,
    remove,
    set_roles,
    statuses,
)

PUBLISH, SIGN = "listings.publish", "deals.sign"


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def create(api, *permissions, name="Риелтор"):
    return api.post(ROLES, {"name": name, "permissions": permissions})


def held(world, person):
    return [each["permissions"] for each in world.api(person).get("/me").json["memberships"]]


def faults(response):
    assert problem(response) == (400, "ValidationError")
    return [fault["field"] for fault in response.json["errors"]]


def test_a_role_carries_them_to_its_holder_and_they_open_nothing_here(world, agency, api):
    role = create(api, PUBLISH, SIGN, PUBLISH).json
    anna = world.member(agency, role["roleId"])

    assert role["permissions"] == api.get(f"{MEMBERS}/{anna.id}").json["permissions"]
    assert held(world, anna) == [role["permissions"]] == [[SIGN, PUBLISH]]
    assert world.api(anna, agency).get(MEMBERS).status_code == 403


def test_a_name_is_lower_case_dotted_and_not_the_portals(world, agency, api):
    role_id = world.role(agency)
    reserved = ["identity.users.delete", "platform.companies.manage", "Identity.users.manage"]
    odd = ["publish", "a.", ".a", "a..b", "a.b c", "a.b\n", "сделки.всё", "", "a." + "b" * 99, 7]
    with world.unchanged():
        for name in (*reserved, *odd):
            assert faults(create(api, PUBLISH, name)) == ["permissions.1"], name
            assert faults(edit_role(api, role_id, name)) == ["permissions.0"], name


def test_a_company_has_a_hundred_however_they_are_spread(world, agency, api):
    names = [f"tool.p{n}" for n in range(100)]
    first = create(api, HIRING, *names[:60], name="Первая").json["roleId"]
    second = create(api, *names[40:], name="Вторая").json["roleId"]

    with world.unchanged():
        assert faults(create(api, PUBLISH)) == ["permissions"]
        assert faults(edit_role(api, second, PUBLISH, *names[40:])) == ["permissions"]
    assert create(world.owner_api(world.company()), PUBLISH).status_code == 201

    archive_role(api, first)
    assert create(api, PUBLISH).status_code == 201


def test_owners_hold_them_all_and_each_change_is_published(world, agency, api):
    partner = world.member(agency)
    set_roles(api, partner, OWNER_ROLE_ID)

    def published(change):
        with new_events(world) as events:
            assert change().status_code < 300
        told = [e for e in events if e.type in (ACCESS_CHANGED, MEMBER_CHANGED)]
        return sorted((e.type, e.payload["userId"], e.payload["permissions"]) for e in told)

    def both_hold(*own):
        return sorted(
            (kind, str(owner.id), sorted([*AN_OWNERS, *own]))
            for kind in (ACCESS_CHANGED, MEMBER_CHANGED)
            for owner in (agency.owner, partner)
        )

    assert published(lambda: create(api, PUBLISH)) == both_hold(PUBLISH)
    roles = {role["name"]: role for role in api.get(ROLES).json["items"]}
    role_id = roles["Риелтор"]["roleId"]
    assert PUBLISH in roles["Владелец"]["permissions"]
    assert published(lambda: edit_role(api, role_id, SIGN)) == both_hold(SIGN)
    assert published(lambda: edit_role(api, agency.manager_role_id, SIGN, name="Кадры")) == []
    assert published(lambda: archive_role(api, role_id)) == []
    assert published(lambda: archive_role(api, agency.manager_role_id)) == both_hold()


def test_an_owner_holds_them_in_that_company_alone(world, agency, api):
    world.company(owner=agency.owner)
    create(api, PUBLISH)
    assert held(world, agency.owner) == [[*AN_OWNERS, PUBLISH], AN_OWNERS]


def test_rule_2_nobody_gives_or_takes_one_that_they_lack(world, agency):
    own_id = world.role(agency, HIRING, EDITING_ROLES, PUBLISH, name="Администратор")
    signer_id = world.role(agency, SIGN, name="Юрист")
    admin = world.api(world.member(agency, own_id), agency)
    agent, signer = world.member(agency), world.member(agency, signer_id)

    with world.unchanged():
        refused = [
            create(admin, SIGN),
            create(admin, "never.seen"),
            edit_role(admin, own_id, HIRING, EDITING_ROLES, PUBLISH, SIGN),
            edit_role(admin, signer_id),
            archive_role(admin, signer_id),
            admin.invite(world.phone(), targetRoleId=str(signer_id)),
            set_roles(admin, agent, signer_id),
            set_roles(admin, signer, AGENT_ROLE_ID),
            remove(admin, signer),
        ]
    assert [problem(response) for response in refused] == [(403, "FORBIDDEN")] * 9
    assert set_roles(admin, agent, create(admin, PUBLISH).json["roleId"]).status_code == 200


def test_rule_5_losing_one_revokes_the_invitations_that_give_it(world, agency, api):
    own_id, given_id = world.role(agency, HIRING, PUBLISH), world.role(agency, PUBLISH, name="Р")
    denis = world.member(agency, own_id)
    sent = [world.invite(agency, by=denis, targetRoleId=id_) for id_ in (given_id, AGENT_ROLE_ID)]

    edit_role(api, own_id, HIRING)

    assert statuses(world, *sent) == ["Revoked", "Pending"]
