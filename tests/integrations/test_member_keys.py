import pytest

from tests.support.api import INVITATIONS, ApiClient, api_routes, problem
from tests.support.integrations import FEED, api_key, key_api
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import (
    HIRING,
    INTEGRATIONS,
    MEMBERS,
    ROLES,
    edit_role,
    leave,
    remove,
    set_roles,
)

UNAUTHORIZED, FORBIDDEN = (401, "UNAUTHORIZED"), (403, "FORBIDDEN")

# A key may call these and nothing else.
ALLOWED = {
    "api.company.read",
    *(f"api.invitations.{name}" for name in ("invite", "invite_batch", "preview", "index")),
    *(f"api.invitations.{name}" for name in ("read", "revoke", "resend")),
    *("api.events.index", "api.team.list_members", "api.team.list_roles", "api.me.read"),
    *("api.team.read_member", "api.integrations.list_keys", "api.integrations.list_apps"),
    *("api.offices.index", "api.joining.list_links", "api.joining.list_requests"),
    *("api.staff.list_records", "api.paperwork.list_documents", "api.paperwork.list_questions"),
    *("api.paperwork.members_receipts", "api.webhooks.index", "api.inbound_hooks.index"),
}


@pytest.fixture
def role_id(world, agency):
    return world.role(agency, HIRING, INTEGRATIONS)


@pytest.fixture
def anna(world, agency, role_id):
    return world.member(agency, role_id)


def test_a_key_invites_and_reads_as_the_member_who_made_it(world, agency, anna):
    api = key_api(world, agency, anna)

    invitation_id = api.invite(world.phone()).json["invitationId"]

    assert api.get(f"{INVITATIONS}/{invitation_id}").json["invitedByUserId"] == str(anna.id)
    assert [api.get(path).status_code for path in (INVITATIONS, MEMBERS, ROLES, FEED)] == [200] * 4
    assert api.revoke(invitation_id).status_code == 200


def test_no_key_changes_the_team_even_an_owners(world, agency, anna, role_id):
    api, invitation_id = key_api(world, agency), world.invite(world.company(), agency.owner.phone)
    ids = {"user_id": anna.id, "role_id": role_id, "company_id": agency.id}
    routes = api_routes(world.app, invitation_id=invitation_id, **ids)
    others = [route for route in routes if route.endpoint not in ALLOWED and not route.is_open]
    assert {"api.team.remove_member", "api.me.accept"} < {route.endpoint for route in others}

    with world.unchanged():
        for route in others:
            body = {"roleIds": []} if "members" in route.path else {"name": "Новая роль"}
            assert problem(api.call(route.method, route.path, body)) == FORBIDDEN, route


def test_a_key_sees_nothing_of_its_makers_other_companies(world, agency):
    other = world.company(owner=agency.owner)
    api, elsewhere = key_api(world, agency), world.invite(other)

    assert [held["companyId"] for held in api.get("/me").json["memberships"]] == [str(agency.id)]
    with world.unchanged():
        assert api.get(f"{INVITATIONS}/{elsewhere}").status_code == 404
        assert problem(api.revoke(elsewhere)) == FORBIDDEN


def test_a_key_has_only_the_permissions_that_its_maker_has_now(world, agency, anna, role_id):
    api, owner = key_api(world, agency, anna), world.owner_api(agency)

    edit_role(owner, role_id, HIRING)
    assert (api.get(INVITATIONS).status_code, problem(api.get(FEED))) == (200, FORBIDDEN)

    set_roles(owner, anna, AGENT_ROLE_ID)
    with world.unchanged():
        assert problem(api.invite(world.phone())) == (401, "UNAUTHORIZED")


@pytest.mark.parametrize("how", ["removed", "left"])
def test_a_former_members_key_is_refused_even_if_they_return(world, agency, anna, role_id, how):
    hers, owners = key_api(world, agency, anna), key_api(world, agency)
    hers_elsewhere = key_api(world, world.company(owner=anna))

    remove(world.owner_api(agency), anna) if how == "removed" else leave(world.api(anna), agency)
    with world.unchanged():
        assert problem(hers.invite(world.phone())) == UNAUTHORIZED
    world.member(agency, role_id, person=anna)

    assert problem(hers.get(INVITATIONS)) == UNAUTHORIZED
    assert owners.get(INVITATIONS).status_code == hers_elsewhere.get(INVITATIONS).status_code == 200


def test_only_the_whole_key_works(world, agency):
    new = api_key(world, agency)
    for guess in ("apk_", "apk_é", new.key.hint, new.secret[:-1], new.secret + "0"):
        assert problem(ApiClient(world.app, guess).get("/me")) == UNAUTHORIZED


def test_a_key_outlives_a_change_of_the_portals_own_key(world, agency):
    api = key_api(world, agency)
    world.configure(secret_key="another key that only tests use")

    assert api.get("/me").status_code == 200


def test_each_use_is_noted_to_the_minute_even_a_refused_one(world, agency, travel):
    def last_use():
        return world.rows("SELECT last_used_at FROM identity.api_keys")[0][0]

    api = key_api(world, agency)
    assert last_use() is None
    api.get("/me")
    first = last_use()

    travel(seconds=-30)  # so that no minute passes on a slow machine
    api.get("/me")
    assert last_use() == first

    travel(minutes=3)
    assert problem(api.post(ROLES, {})) == FORBIDDEN
    assert last_use() > first
