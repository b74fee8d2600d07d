"""Team changes and lists that overlap, each on its own database connection.

A deadlock would be answered as CONCURRENCY_CONFLICT, so the tests name every allowed outcome.
"""

from collections import Counter
from datetime import timedelta
from functools import partial
from uuid import uuid4

import pytest

from portal.companies.access import Actor
from portal.companies.members.memberships import holders_of
from portal.core import clock
from portal.invitations.answering import accept
from portal.lists import sending
from portal.team import members
from tests.support.api import INVITATIONS, problem
from tests.support.lists import paste
from tests.support.races import at_once, overlapping
from tests.support.system_roles import AGENT_ROLE_ID, OWNER_ROLE_ID
from tests.support.team import leave, remove, roles_held, set_roles, statuses

pytestmark = pytest.mark.slow

INVALID_STATUS = "IDENTITY_INVITATION_INVALID_STATUS"
ROUNDS = 5


def outcome(response):
    return "done" if response.status_code < 300 else problem(response)[1]


def owners(world, company):
    with world.transaction():
        return holders_of(company.id, OWNER_ROLE_ID)


def times_invited(world, phones):
    sql = "SELECT phone_number FROM identity.company_invitations WHERE status = 'Pending'"
    times = Counter(row.phone_number for row in world.rows(sql))
    return {times[phone] for phone in phones}


@pytest.mark.parametrize(
    ("act", "refusal"),
    [
        (lambda api, company, other: remove(api, other), "FORBIDDEN"),
        (lambda api, company, other: set_roles(api, other, AGENT_ROLE_ID), "FORBIDDEN"),
        (lambda api, company, other: leave(api, company), "IDENTITY_LAST_OWNER"),
    ],
    ids=["remove each other", "demote each other", "both leave"],
)
def test_rule_6_two_owners_acting_at_once_leave_one(world, act, refusal):
    for _ in range(ROUNDS):
        company = world.company()
        first, second = company.owner, world.member(company)
        set_roles(world.owner_api(company), second, OWNER_ROLE_ID)

        responses = at_once(
            partial(act, world.api(first, company), company, second),
            partial(act, world.api(second, company), company, first),
        )
        assert set(map(outcome, responses)) == {"done", refusal}
        assert len(owners(world, company)) == 1


def test_rule_6_an_owner_being_removed_cannot_strike_back(world, agency, second_owner):
    _, late = overlapping(
        world,
        partial(members.remove_member, Actor(agency.owner.id, agency.id), second_owner.id, {}),
        partial(remove, world.api(second_owner, agency), agency.owner),
    )
    assert outcome(late) == "FORBIDDEN"
    assert owners(world, agency) == [agency.owner.id]


def test_accept_against_removal_always_ends_with_the_person_out(world, agency, owner):
    for _ in range(ROUNDS):
        anna = world.member(agency)
        invitation_id = world.invite(agency, anna.phone, targetRoleId=agency.manager_role_id)
        accepted, removed = at_once(
            partial(world.api(anna).accept, invitation_id), partial(remove, owner, anna)
        )
        assert outcome(removed) == "done"
        ending = (outcome(accepted), *statuses(world, invitation_id))
        assert ending in {("done", "Accepted"), (INVALID_STATUS, "Revoked")}
        assert roles_held(world, agency, anna) == set()


def test_a_removal_waits_for_an_accept_and_takes_the_new_role_too(world, agency, owner):
    anna = world.member(agency)
    invitation_id = world.invite(agency, anna.phone, targetRoleId=agency.manager_role_id)
    _, late = overlapping(
        world, partial(accept, anna.id, invitation_id), partial(remove, owner, anna)
    )
    assert outcome(late) == "done"
    assert roles_held(world, agency, anna) == set()


def test_an_accept_waits_for_a_demotion_and_finds_the_invitation_revoked(world, agency, deputy):
    way_back = world.invite(agency, deputy.phone, by=deputy, targetRoleId=agency.manager_role_id)
    _, late = overlapping(
        world,
        partial(
            members.set_roles,
            Actor(agency.owner.id, agency.id),
            deputy.id,
            {"roleIds": []},
            within_their_office=False,
        ),
        partial(world.api(deputy).accept, way_back),
    )
    assert outcome(late) == INVALID_STATUS
    assert roles_held(world, agency, deputy) == set()


def test_batches_in_opposite_orders_invite_everyone_once(world, agency, owner, deputy):
    apis = [owner, world.api(deputy, agency)]
    for _ in range(ROUNDS):
        phones = [world.phone() for _ in range(60)]
        with clock.set_back(timedelta(days=31)):  # overdue rivals are locked, and inserted twice
            for phone in phones[::20]:
                world.invite(agency, phone)
        items = [{"phoneNumber": phone} for phone in phones]
        responses = at_once(
            *(
                partial(api.post, f"{INVITATIONS}/batch", {"items": order}, key=uuid4())
                for api, order in zip(apis, [items, items[::-1]], strict=True)
            )
        )
        assert list(map(outcome, responses)) == ["done", "done"]
        codes = Counter(item.get("code") for r in responses for item in r.json["items"])
        assert codes == {None: 60, "IDENTITY_INVITATION_DUPLICATE": 60}
        assert times_invited(world, phones) == {1}


def test_imports_in_opposite_orders_and_roles_invite_everyone_once(
    world, agency, deputy, monkeypatch
):
    monkeypatch.setattr(sending, "CHUNK_SIZE", 30)
    browsers = [world.browser(agency.owner), world.browser(deputy)]

    def worker():
        while world.transaction()(sending.send_next_chunk)():
            pass

    for _ in range(ROUNDS):
        phones = [world.phone() for _ in range(100)]
        first, second = (
            paste(browsers[0], agency, *phones),
            paste(browsers[1], agency, *phones[::-1]),
        )
        send = "Отправить 100 приглашений"
        pages = at_once(
            partial(first.submit, send),
            partial(second.submit, send, targetRoleId=str(agency.manager_role_id)),
        )
        for page in pages:
            if page.status_code == 409:  # the other's first chunk got in before it had looked
                assert "Список изменился" in page.text
                page = page.submit("Отправить 70 приглашений")
            assert page.status_code == 200
        at_once(worker, worker)
        assert times_invited(world, phones) == {1}
