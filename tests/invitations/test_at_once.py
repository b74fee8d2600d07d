"""The API's invite decides on an unlocked read. What if the facts change before it writes?"""

from functools import partial
from uuid import uuid4

import pytest

from portal.companies.access import Actor
from portal.companies.access_checks import read_caller
from portal.companies.errors import CompanySuspended
from portal.companies.locks import Lock, get_company, while_unchanged
from portal.core.db.idempotency import KeyReused
from portal.core.errors import Forbidden, RateLimited, Refusal
from portal.invitations.errors import DuplicateInvitation
from portal.invitations.inviting.creating import invite
from portal.team.members import remove_member
from tests.support.api import problem
from tests.support.races import at_once, overlapping
from tests.support.team import HIRING, archive_role, edit_role, leave, remove, set_roles


@pytest.fixture
def role_id(world, agency):
    return world.role(agency, HIRING)


@pytest.fixture
def manager(world, agency, role_id):
    return world.member(agency, role_id)


@pytest.fixture
def send(world, agency, manager):
    """Invites on what the manager held when the test began."""
    actor = Actor(manager.id, agency.id)
    with world.app.app_context():
        standing = read_caller(actor)

    def send(phone=None, key=None):
        with world.app.app_context():
            fields = {"phoneNumber": phone or world.phone()}
            return invite(actor, fields, str(key or uuid4()), standing)

    return send


@pytest.mark.parametrize("loss", ["removed", "left", "demoted", "role edited", "role archived"])
def test_a_right_lost_since_the_read_is_noticed(world, agency, manager, role_id, send, loss):
    owner = world.owner_api(agency)
    response = {
        "removed": lambda: remove(owner, manager),
        "left": lambda: leave(world.api(manager), agency),
        "demoted": lambda: set_roles(owner, manager),
        "role edited": lambda: edit_role(owner, role_id),
        "role archived": lambda: archive_role(owner, role_id),
    }[loss]()
    assert response.status_code < 300

    with world.unchanged(), pytest.raises(Forbidden):
        send()


def test_a_suspension_since_the_read_is_noticed(world, agency, send):
    world.suspend(agency)
    with world.unchanged(), pytest.raises(CompanySuspended):
        send()


def test_a_change_to_someone_else_only_costs_a_second_try(world, agency, send):
    remove(world.owner_api(agency), world.member(agency))
    assert len(world.events(send().invitation_id)) == 1


def test_an_invite_that_waits_behind_its_senders_removal_is_refused(world, agency, manager):
    api, before = world.api(manager, agency), world.count("company_invitations")

    _, response = overlapping(
        world,
        lambda: remove_member(Actor(agency.owner.id, agency.id), manager.id, {}),
        lambda: api.invite(world.phone()),
    )

    assert problem(response) == (403, "FORBIDDEN")
    assert world.count("company_invitations") == before


@pytest.mark.parametrize("refusal", [DuplicateInvitation, KeyReused, RateLimited])
def test_whichever_step_fails_the_others_leave_nothing(world, send, refusal):
    phone, key = world.phone(), uuid4()
    send(phone, key)
    used = world.rows("SELECT name, used FROM identity.daily_counts")
    if refusal is RateLimited:
        world.configure(invites_per_day=2)  # the manager's own was the first

    with world.unchanged(), pytest.raises(Refusal) as raised:
        send(
            phone if refusal is DuplicateInvitation else None, key if refusal is KeyReused else None
        )

    assert isinstance(raised.value, refusal)
    assert world.rows("SELECT name, used FROM identity.daily_counts") == used


@pytest.mark.slow
def test_repeats_that_meet_on_both_paths_do_not_deadlock(world, agency):
    world.invite(agency)
    world.configure(invites_per_day=1)
    apis = [world.owner_api(agency) for _ in range(4)]
    for _ in range(15):
        phone, key = world.phone(), uuid4()
        answers = at_once(*(partial(api.invite, phone, key=key) for api in apis))
        assert {answer.status_code for answer in answers} == {429}


def test_the_exclusive_lock_alone_stops_an_invite_that_read_before_it(world, agency):
    with world.transaction():
        read_earlier = get_company(agency.id)
        assert while_unchanged(read_earlier).run()

        get_company(agency.id, Lock.EXCLUSIVE)

        assert not while_unchanged(read_earlier).run()


def test_a_copy_of_a_company_refuses_a_change_that_would_be_lost(world, agency):
    with world.transaction(), pytest.raises(AttributeError, match="is a copy"):
        get_company(agency.id).name = "Другое имя"
