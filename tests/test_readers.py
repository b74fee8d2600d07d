"""Who is shown what: one condition for a manager's reads, and an allow list for the invitee's."""

import sys
from uuid import uuid4

import pytest
from sqlalchemy import select, text

from portal.companies import built_once
from portal.companies.models import Membership
from portal.companies.queries import members_seen_by
from portal.core.db.session import db
from portal.invitations.models import Invitation
from portal.invitations.reading.filters import invitations_seen_by
from tests.support.api import INVITATIONS
from tests.support.team import MEMBERS, remove

SECRET = "Тайна"


@pytest.fixture
def narrow(monkeypatch):
    def narrow(seen_by, condition):
        for module in list(sys.modules.values()):
            if module.__name__.startswith("portal.") and seen_by.__name__ in vars(module):
                monkeypatch.setattr(module, seen_by.__name__, lambda a: seen_by(a) & condition)
        built_once._shared.cache_clear()

    yield narrow
    built_once._shared.cache_clear()


@pytest.mark.slow
def test_narrowing_two_conditions_hides_a_person_from_every_read(world, agency, narrow):
    hidden = world.member(agency, name=SECRET)
    waiting_id = world.invite(agency, inviteeName=SECRET)
    browser, api = world.browser(agency.owner), world.owner_api(agency)
    world.member(agency, person=hidden, role_id=agency.manager_role_id)
    pages = (
        f"invitations invitations?q={SECRET[1:]} invitations.csv invitations/{waiting_id} "
        f"invite?replaces={waiting_id} invitations/revoke/check?selected={waiting_id} activity "
        f"team team?q={SECRET[1:]} team/{hidden.id} team/{hidden.id}/remove "
        f"team/{hidden.id}/edit team.csv"
    )
    pages = [agency.url, *(f"{agency.url}/{page}" for page in pages.split())]
    routes = [INVITATIONS, f"{INVITATIONS}/{waiting_id}", MEMBERS]

    def telling():
        answers = {url: browser.http.get(url, buffered=True) for url in pages}
        answers |= {route: api.get(route) for route in routes}
        assert all(answer.status_code < 500 for answer in answers.values())
        return [url for url, answer in answers.items() if SECRET in answer.text]

    assert telling() == pages + routes
    narrow(invitations_seen_by, Invitation.invited_by_user_id != agency.owner.id)
    narrow(members_seen_by, Membership.user_id != hidden.id)

    assert telling() == []
    with world.unchanged():
        assert remove(api, hidden).status_code == 404
        assert api.revoke(waiting_id).status_code == 403
        assert api.post(f"{INVITATIONS}/{waiting_id}/resend").status_code == 404


def test_the_invitee_gets_only_the_fields_that_are_named(world, agency):
    person, note = world.user(), str(uuid4())
    world.invite(agency, person.phone, inviteeName=SECRET, externalId=note)

    (item,) = world.api(person).get("/me/agent-invitations").json["items"]

    assert (item["inviteeName"], item["externalId"]) == (None, None)
    page = world.browser(person).http.get(item["link"])
    assert page.status_code == 200
    assert SECRET not in page.text
    assert note not in page.text


def test_no_index_serves_a_condition_that_is_only_checked(world, agency):
    def plan_of(condition):
        query = select(Invitation.id).where(condition)
        sql = query.compile(db.engine, compile_kwargs={"literal_binds": True})
        return "".join(db.session.scalars(text(f"EXPLAIN {sql}")))

    theirs = Invitation.company_id == agency.id
    with world.transaction():
        assert "Index Cond" in plan_of(theirs)
        assert "Index Cond" not in plan_of(built_once.only_checked(theirs))
