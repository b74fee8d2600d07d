from uuid import uuid4

import pytest

from portal.console.operators import create_operator_key, revoke_operator_key
from tests.support.api import COMPANY, PLATFORM, ApiClient, api_routes, problem
from tests.support.integrations import key_api


@pytest.fixture
def api(world):
    with world.transaction():
        return ApiClient(world.app, create_operator_key({"name": "Биллинг"}))


def names(api, **query):
    return [item["name"] for item in api.get(PLATFORM, **query).json["items"]]


def test_creating_is_idempotent_and_verified_by_default(world, api):
    owner, key = world.user(), uuid4()
    body = {"name": "Свой дом", "ownerPhone": owner.phone}
    first, again = (api.post(PLATFORM, body, key=key) for _ in range(2))

    assert (first.status_code, first.json["ownerUserId"]) == (201, str(owner.id))
    assert again.json == first.json
    assert api.get(first.location.removeprefix("/api/v1")).json["verified"] is True
    assert api.post(PLATFORM, body | {"name": "Второй", "verified": False}).status_code == 201
    assert (names(api), names(api, verified="false")) == (["Второй", "Свой дом"], ["Второй"])


def test_search_and_filters(world, agency, api):
    other = world.company("Ёлки-Палки")
    world.owner_api(other).patch(COMPANY, taxNumber="9103000009", city="Уфа")
    world.suspend(other)

    for query in ("елки", "ПАЛКИ уфа", other.owner.phone, "9103000009", str(other.id)):
        assert names(api, q=query) == ["Ёлки-Палки"], query
    assert names(api, q="%") == names(api, q=world.member(agency).phone) == []
    assert names(api, status="Active") == ["Дом у реки"]


def test_a_quota_of_its_own_holds_at_once_and_null_restores_the_default(world, agency, api):
    url, owner = f"{PLATFORM}/{agency.id}", world.owner_api(agency)
    assert api.patch(url, invitesPerDay=0).json["invitesPerDay"] == 0
    assert api.patch(url, verified=True).json["invitesPerDay"] == 0
    assert owner.invite(world.phone()).status_code == 429

    assert api.patch(url, invitesPerDay=None).json["invitesPerDay"] == 10_000
    assert owner.invite(world.phone()).status_code == 201
    world.work()
    assert api.get(url).json["smsParts"] == 2


def test_suspending_takes_a_reason_that_managers_see_and_closing_is_final(world, agency, api):
    url = f"{PLATFORM}/{agency.id}"
    with world.unchanged():
        assert problem(api.patch(url, status="Suspended", verified=False)) == (
            400,
            "ValidationError",
        )
        assert problem(api.patch(url, verified=False, version=9)) == (409, "CONCURRENCY_CONFLICT")

    assert api.patch(url, status="Suspended", reason="Не оплачено").json["status"] == "Suspended"
    assert "Не оплачено" in world.browser(agency.owner).get(agency.url).all(".notice")[0]
    assert api.patch(url, status="Active").json["statusReason"] is None

    assert api.patch(url, status="Closed", reason="По просьбе").json["status"] == "Closed"
    with world.unchanged():
        assert problem(api.patch(url, status="Active")) == (409, "IDENTITY_COMPANY_SUSPENDED")
    assert problem(api.get(f"{PLATFORM}/{uuid4()}")) == (404, "IDENTITY_COMPANY_NOT_FOUND")
    logged = world.rows("SELECT deed, key_name FROM identity.operator_log ORDER BY created_at")
    assert logged[1:] == [(deed, "Биллинг") for deed in ("Suspended", "Activated", "Closed")]


@pytest.mark.slow
def test_an_operators_key_opens_platform_alone_and_a_companys_key_never_does(world, api):
    for route in api_routes(world.app):
        if not route.is_open and not route.path.startswith(PLATFORM):
            assert problem(api.call(route.method, route.path)) == (403, "FORBIDDEN")
    assert problem(key_api(world, world.company(owner=world.operator())).get(PLATFORM))[0] == 403

    with world.transaction():
        revoke_operator_key({"name": "Биллинг"})
    assert problem(api.get(PLATFORM)) == (401, "UNAUTHORIZED")
