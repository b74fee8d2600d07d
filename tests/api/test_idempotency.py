"""Rule 8."""

from uuid import uuid4

import pytest
from sqlalchemy import text

from portal.companies.access import Actor
from portal.core.db.idempotency import IdempotencyKey, run_once
from portal.core.db.session import db
from portal.core.documents import Document
from portal.invitations.inviting.creating import invite
from portal.team.roles import archive_role_as_operator
from tests.support.api import INVITATIONS, problem
from tests.support.races import overlapping

PHONE = "+79123456789"
KEY = uuid4()
REUSED = (422, "IDEMPOTENCY_KEY_REUSED")


@pytest.fixture
def api(world, agency):
    return world.owner_api(agency)


def test_rule_8_another_spelling_of_the_request_and_key_is_a_repeat(world, api):
    first = api.invite(PHONE, key=KEY)
    respelled = {"PhoneNumber": "8 912 345-67-89", "ExpiresInDays": 14, "targetRoleId": None}
    with world.unchanged():
        again = api.post(INVITATIONS, respelled, key=f'"{str(KEY).upper()}"')
    assert (again.status_code, again.data) == (201, first.data)


@pytest.mark.parametrize(
    "change",
    [
        {"phoneNumber": "+79123456780"},
        {"phoneNumber": "nonsense"},
        {"targetRoleId": "a9e47000-0000-4000-8000-00000000ffff"},
        {"expiresInDays": 7},
        {"inviteeName": "Анна"},
        {"externalId": "crm-1"},
    ],
)
def test_rule_8_the_same_key_with_another_request_is_refused(world, api, change):
    api.invite(PHONE, key=KEY)
    with world.unchanged():
        assert problem(api.invite(PHONE, key=KEY, **change)) == REUSED


def test_rule_8_a_refusal_does_not_use_the_key_up(world, api):
    with world.unchanged():
        assert api.invite(PHONE, key=KEY, targetRoleId=uuid4()).status_code == 400
    assert api.invite(PHONE, key=KEY).status_code == 201


def test_rule_8_a_day_later_a_repeat_still_gets_the_first_body(world, agency, api, travel):
    first = api.invite(PHONE, key=KEY)
    assert api.revoke(first.json["invitationId"]).status_code == 200
    travel(hours=24)
    world.work()

    with world.unchanged():
        assert world.owner_api(agency).invite(PHONE, key=KEY).data == first.data


def test_rule_8_a_repeat_during_the_first_request_waits_for_its_result(world, agency, api):
    actor = Actor(agency.owner.id, agency.id)
    first, again = overlapping(
        world,
        lambda: invite(actor, {"phoneNumber": PHONE}, str(KEY)),
        lambda: api.invite(PHONE, key=KEY),
    )
    assert (again.status_code, again.json) == (201, first.as_json())


def test_rule_8_keys_are_scoped_by_company_actor_and_route(world, agency, api):
    colleague = world.api(world.member(agency, agency.manager_role_id), agency)
    in_second_company = world.owner_api(world.company(owner=agency.owner))
    first = api.invite(PHONE, key=KEY)

    assert colleague.invite(world.phone(), key=KEY).status_code == 201
    assert in_second_company.invite(world.phone(), key=KEY).status_code == 201
    assert api.revoke(first.json["invitationId"], key=KEY).json["status"] == "Revoked"


@pytest.mark.parametrize("action", ["accept", "decline", "revoke"])
def test_rule_8_an_answer_or_revoke_may_carry_a_key(world, agency, api, action):
    anna = world.user()
    invitation_id = world.invite(agency, anna.phone)
    other_id = world.invite(agency, anna.phone, targetRoleId=agency.manager_role_id)
    send = getattr(api if action == "revoke" else world.api(anna), action)
    first = send(invitation_id, key=KEY)

    with world.unchanged():
        again = send(invitation_id, key=KEY)
        assert (again.status_code, again.data) == (200, first.data)
        assert problem(send(other_id, key=KEY)) == REUSED
        assert problem(send(other_id, key="no uuid")) == (400, "ValidationError")


def test_rule_8_a_repeat_is_only_for_someone_who_still_has_permission(world, agency):
    manager = world.api(world.member(agency, agency.manager_role_id), agency)
    invitation_id = manager.invite(PHONE, key=KEY).json["invitationId"]
    assert manager.revoke(invitation_id, key=KEY).status_code == 200
    with world.transaction():
        archive_role_as_operator(agency.manager_role_id)

    with world.unchanged():
        assert problem(manager.invite(PHONE, key=KEY)) == (403, "FORBIDDEN")
        assert problem(manager.revoke(invitation_id, key=KEY)) == (403, "FORBIDDEN")


def test_a_table_that_was_empty_when_last_measured_is_still_not_scanned(world, agency):
    world.rows("ANALYZE identity.idempotency_records")
    scans = "SELECT pg_stat_get_xact_numscans('identity.idempotency_records'::regclass)"
    with world.transaction():
        before = db.session.scalar(text(scans))
        attempt = IdempotencyKey(str(uuid4()), "test", agency.owner.id, agency.id)
        run_once(attempt, lambda: None, lambda _: Document(), Document)
        assert db.session.scalar(text(scans)) == before
