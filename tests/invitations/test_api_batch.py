from uuid import uuid4

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.team import EDITING_ROLES

ANNA, BORIS = {"phoneNumber": "+79123456789"}, {"phoneNumber": "+79123456780"}


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def batch(api, *items, key=None, **options):
    return api.post(f"{INVITATIONS}/batch", {"items": items}, key=key or uuid4(), **options)


def codes(response):
    assert response.status_code == 200
    return [item.get("code") for item in response.json["items"]]


def test_each_item_gets_its_own_answer_in_order(world, agency):
    deputy = world.api(world.member(agency, agency.manager_role_id), agency)
    waiting = world.phone()
    world.invite(agency, waiting)
    response = batch(
        deputy,
        ANNA,
        {"phoneNumber": "123"},
        {"phoneNumber": "8 912 345 67 89"},
        {"phoneNumber": waiting},
        BORIS | {"targetRoleId": uuid4()},
        BORIS | {"targetRoleId": world.role(agency, EDITING_ROLES)},
        None,
        BORIS,
    )
    assert codes(response) == [
        None,
        "ValidationError",
        "IDENTITY_INVITATION_DUPLICATE",
        "IDENTITY_INVITATION_DUPLICATE",
        "IDENTITY_ROLE_NOT_FOUND",
        "FORBIDDEN",
        "ValidationError",
        None,
    ]
    first, bad, *_, last = response.json["items"]
    assert bad["title"].startswith("phoneNumber: Не хватает цифр")
    for item, sent in ((first, ANNA), (last, BORIS)):
        assert world.invitation(item["invitationId"]).phone_number == sent["phoneNumber"]
        assert len(world.events(item["invitationId"])) == 1


def test_an_item_keeps_its_own_terms(world, agency, api):
    terms = {"inviteeName": "Анна", "externalId": "7", "targetRoleId": str(agency.manager_role_id)}
    (item,) = batch(api, ANNA | terms | {"expiresInDays": 3}).json["items"]
    assert terms.items() <= api.get(f"{INVITATIONS}/{item['invitationId']}").json.items()
    stored = world.invitation(item["invitationId"])
    assert (stored.expires_at - stored.created_at).days == 3


def test_an_overdue_invitation_makes_way(world, agency, api):
    anna = world.user(ANNA["phoneNumber"])
    overdue = world.ended_invitation(agency, anna, "Overdue")
    assert codes(batch(api, ANNA, BORIS)) == [None, None]
    assert world.invitation(overdue).status == "Expired"


def test_a_repeat_gets_the_first_answer_in_any_language(world, api):
    items, key = [ANNA, {"phoneNumber": "123"}], uuid4()
    first = batch(api, *items, key=key)
    with world.unchanged():
        repeat = batch(api, *items, key=key, headers={"Accept-Language": "en"})
    assert (repeat.status_code, repeat.json) == (200, first.json)


def test_a_key_does_not_serve_another_batch(world, api):
    key = uuid4()
    batch(api, ANNA, BORIS, key=key)
    with world.unchanged():
        for items in ([ANNA], [BORIS, ANNA]):
            assert problem(batch(api, *items, key=key)) == (422, "IDEMPOTENCY_KEY_REUSED")


def test_a_batch_needs_a_key_and_a_list(world, api):
    path = f"{INVITATIONS}/batch"
    with world.unchanged():
        assert problem(api.post(path, {"items": [ANNA]})) == (400, "ValidationError")
        for body in ({}, {"items": []}, {"items": ANNA}, [ANNA]):
            assert problem(api.post(path, body, key=uuid4())) == (400, "ValidationError")


@pytest.mark.slow
def test_a_batch_holds_a_thousand_and_no_more(world, api):
    items = [{"phoneNumber": world.phone()} for _ in range(1001)]
    with world.unchanged():
        assert problem(batch(api, *items)) == (400, "ValidationError")
    assert codes(batch(api, *items[:1000])) == [None] * 1000
    assert world.count("company_invitations") == 1000


def test_a_suspended_company_is_refused_as_a_whole(world, agency, api):
    world.suspend(agency)
    with world.unchanged():
        assert problem(batch(api, ANNA, BORIS)) == (409, "IDENTITY_COMPANY_SUSPENDED")
