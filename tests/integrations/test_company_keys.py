"""Keys that belong to the company."""

from datetime import timedelta
from uuid import uuid4

import pytest

from portal.companies.access import Actor
from portal.companies.api_keys import Scope
from portal.core import clock
from portal.retention.company_closing import close_company
from portal.retention.erasure import erase_person
from tests.support.api import COMPANY, INVITATIONS, ApiClient, api_routes, problem
from tests.support.integrations import FEED, api_key, company_key, company_key_api
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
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

KEYS = f"{COMPANY}/api-keys"
UNAUTHORIZED, FORBIDDEN = (401, "UNAUTHORIZED"), (403, "FORBIDDEN")

ANY_SCOPE = "company.read team.list_roles offices.index"
OPENS = {
    "invitations:read": "invitations.index invitations.read "
    "joining.list_links joining.list_requests",
    "invitations:write": "invitations.invite invitations.invite_batch invitations.preview "
    "invitations.revoke invitations.resend "
    "joining.create_link joining.delete_link joining.approve joining.reject",
    "members:read": "team.list_members team.read_member staff.list_records "
    "paperwork.list_documents paperwork.list_questions paperwork.members_receipts",
    "members:write": "team.change_member team.set_roles team.remove_member "
    "team.pause_member team.resume_member team.report_lost_phone "
    "staff.put_records staff.remove_record",
    "events:read": "events.index",
}


@pytest.fixture
def owner(world, agency):
    return world.owner_api(agency)


@pytest.fixture
def role_id(world, agency):
    return world.role(agency, HIRING, INTEGRATIONS, name="Интегратор")


@pytest.fixture
def denis(world, agency, role_id):
    return world.member(agency, role_id, name="Денис")


@pytest.mark.parametrize("scope", Scope)
def test_a_scope_opens_its_routes_and_no_other_even_on_an_owners_key(world, agency, scope):
    world.operator(agency.owner.phone)
    key = company_key(world, agency, scopes=[scope])
    api = ApiClient(world.app, key.secret)
    ids = {"user_id": world.member(agency).id, "invitation_id": world.invite(agency)}
    ids |= {"role_id": agency.manager_role_id, "company_id": agency.id, "api_key_id": key.key.id}
    routes = [route for route in api_routes(world.app, **ids) if not route.is_open]
    opened = {f"api.{name}" for name in f"{ANY_SCOPE} {OPENS[scope]}".split()}
    assert opened < {route.endpoint for route in routes}

    with world.unchanged():
        for route in (route for route in routes if route.endpoint not in opened):
            assert problem(api.call(route.method, route.path, {})) == FORBIDDEN, route
    for route in (route for route in routes if route.endpoint in opened):
        status = api.call(route.method, route.path, {}).status_code
        assert status == 200 if route.method == "GET" else status not in (401, 403, 500), route


def test_a_key_is_shown_once_listed_with_its_last_use_and_revoked(world, agency, owner):
    api_key(world, agency, name="Личный")
    made = owner.post(KEYS, {"name": "CRM", "scopes": ["events:read", "members:read"] * 2}).json
    api, path = ApiClient(world.app, made.pop("apiKey")), f"{KEYS}/{made['apiKeyId']}"
    assert (made["scopes"], made["lastUsedAt"]) == (["members:read", "events:read"], None)
    assert owner.get(KEYS).json["items"] == [made]

    assert api.get(FEED).status_code == 200
    assert owner.get(KEYS).json["items"][0]["lastUsedAt"] is not None

    assert owner.call("DELETE", path).status_code == 204
    assert (problem(api.get(FEED)), owner.get(KEYS).json["items"]) == (UNAUTHORIZED, [])


def test_a_bad_request_is_a_fault_of_its_field(world, owner):
    bad = [
        ("name", " "),
        ("scopes", None),
        ("scopes", []),
        ("scopes", ["roles:write"]),
        *(("expiresAt", t) for t in ("2020-01-01T00:00:00Z", "2090-01-01T00:00:00", "soon")),
        *(("expiresAt", t) for t in ("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00")),
    ]
    with world.unchanged():
        for field, value in bad:
            response = owner.post(KEYS, {"name": "CRM", "scopes": ["events:read"], field: value})
            assert [f["field"].split(".")[0] for f in response.json["errors"]] == [field], value


def test_a_key_works_until_it_expires(world, agency, travel):
    api = company_key_api(world, agency, expiresAt=(clock.now() + timedelta(days=2)).isoformat())
    travel(days=1)
    assert api.invite(world.phone()).status_code == 201

    travel(days=1)
    with world.unchanged():
        assert problem(api.invite(world.phone())) == UNAUTHORIZED


@pytest.mark.parametrize("how", ["removed", "left", "demoted", "erased"])
def test_a_key_and_its_invitations_outlive_its_maker(world, agency, owner, role_id, denis, how):
    api = company_key_api(world, agency, denis)
    by_key = api.invite(world.phone(), targetRoleId=str(role_id)).json["invitationId"]
    by_hand = world.invite(agency, by=denis, targetRoleId=role_id)

    if how == "erased":
        with world.transaction():
            erase_person(denis.phone)
    elif how == "demoted":
        set_roles(owner, denis, AGENT_ROLE_ID)
    else:
        remove(owner, denis) if how == "removed" else leave(world.api(denis), agency)

    assert statuses(world, by_key, by_hand) == [
        "Pending",
        "Pending" if how == "erased" else "Revoked",
    ]
    later = api.invite(world.phone()).json["invitationId"]
    assert api.get(f"{INVITATIONS}/{later}").json["invitedByUserId"] == str(denis.id)
    assert [api.get(path).status_code for path in (MEMBERS, FEED, COMPANY)] == [200] * 3
    assert api.revoke(by_key).status_code == 200


def test_closing_the_company_ends_it(world, agency):
    api = company_key_api(world, agency)
    with world.transaction():
        close_company(Actor(agency.owner.id, agency.id), {"name": "Дом у реки"})
    assert problem(api.get(COMPANY)) == UNAUTHORIZED


def test_it_reaches_nothing_in_its_makers_other_company(world, agency):
    other = world.company(owner=agency.owner)
    api, anna, elsewhere = company_key_api(world, agency), world.member(other), world.invite(other)
    with world.unchanged():
        assert api.get(f"{INVITATIONS}/{elsewhere}").status_code == 404
        assert problem(api.revoke(elsewhere)) == FORBIDDEN
        assert remove(api, anna).status_code == 404


def test_only_someone_who_manages_integrations_makes_one(world, agency):
    manager = world.api(world.member(agency, agency.manager_role_id), agency)
    with world.unchanged():
        assert problem(manager.post(KEYS, {"name": "К", "scopes": ["members:read"]})) == FORBIDDEN


def test_rule_2_it_can_do_no_more_than_its_maker_could(world, agency, owner, role_id, denis):
    api, signer_id = company_key_api(world, agency, denis), world.role(agency, "deals.sign")
    agent, signer = world.member(agency), world.member(agency, signer_id)
    edit_role(owner, role_id, HIRING, INTEGRATIONS, EDITING_ROLES, "deals.sign", name="Главный")

    with world.unchanged():
        refused = [
            api.invite(world.phone(), targetRoleId=str(signer_id)),
            set_roles(api, agent, agency.manager_role_id),
            remove(api, signer),
            remove(api, denis),
        ]
    assert [problem(response) for response in refused] == [FORBIDDEN] * 4
    assert remove(api, agent).status_code == 204


def test_an_owners_key_gives_any_role_but_neither_makes_nor_unmakes_an_owner(world, agency, owner):
    api, anna, partner = company_key_api(world, agency), world.member(agency), world.member(agency)
    set_roles(owner, partner, OWNER_ROLE_ID)
    later_id = world.role(agency, HIRING, EDITING_ROLES, INTEGRATIONS, "deals.sign")

    with world.unchanged():
        refused = [
            set_roles(api, anna, OWNER_ROLE_ID),
            api.invite(world.phone(), targetRoleId=str(OWNER_ROLE_ID)),
            set_roles(api, partner, AGENT_ROLE_ID),
            remove(api, partner),
            remove(api, agency.owner),
        ]
    assert [response.status_code for response in refused] == [403] * 5
    assert set_roles(api, anna, later_id).json["roleIds"] == [str(later_id)]
    assert remove(api, anna).status_code == 204


def test_rule_8_each_key_has_idempotency_keys_of_its_own(world, agency, owner):
    callers, key = [owner, company_key_api(world, agency), company_key_api(world, agency)], uuid4()
    phones = [(world.phone(), world.phone()) for _ in callers]

    def answers(api, alone, in_a_batch):
        invited = api.invite(alone, key=key)
        batch = api.post(f"{INVITATIONS}/batch", {"items": [{"phoneNumber": in_a_batch}]}, key=key)
        revoked = api.revoke(invited.json["invitationId"], key=key)
        assert [r.status_code for r in (invited, batch, revoked)] == [201, 200, 200]
        return invited.json, batch.json, revoked.json

    first = [answers(api, *pair) for api, pair in zip(callers, phones, strict=True)]
    with world.unchanged():
        assert [answers(api, *pair) for api, pair in zip(callers, phones, strict=True)] == first
