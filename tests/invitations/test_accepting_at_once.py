"""A newcomer's accept in one statement stores what the accept under locks would."""

import json
import re
from uuid import UUID, uuid4

import pytest

from portal.accounts.users import NameRequest, UserType, lock_user
from portal.companies.access import Actor
from portal.invitations.answering import accept_at_once, read_unlocked
from portal.invitations.corrections import rename_invitee
from portal.invitations.reading.search import rename_user
from portal.paperwork.agreeing import NO_REPLY
from tests.support.offices import office
from tests.support.paperwork import publish
from tests.support.staff import staff_record

TABLES = {
    "users": "id = :user",
    "company_invitations": "accepted_by_user_id = :user",
    "agent_memberships": "user_id = :user",
    "role_assignments": "user_id = :user",
    "team_spells": """
        membership_id IN (SELECT id FROM identity.agent_memberships WHERE user_id = :user)
    """,
}
A_TIME, AN_ID = r"\d{4}-\d\d-\d\dT[\d:.]+", r"[0-9a-f]{8}-[0-9a-f-]{27}"


def stored_by_accepting(world, agency, name, is_an_agent, fields, **options):
    """The person's rows and the events, with what is theirs alone numbered or blanked."""
    person = world.user(name=name)
    with world.transaction():
        lock_user(person.id).type = UserType.AGENT if is_an_agent else UserType.INVESTOR
    invitation_id = world.invite(agency, person.phone, **fields)
    earlier, ids = len(world.events()), {}
    answer = world.api(person).accept(invitation_id, **options)
    assert answer.status_code == 200

    rows = {
        table: world.rows(
            f"SELECT to_jsonb(t) FROM identity.{table} t WHERE {which}", user=person.id
        )[0][0]
        for table, which in TABLES.items()
    }
    events = [
        [e.type, e.subject_id, e.company_id, e.actor_id, e.cause, e.payload]
        for e in world.events()[earlier:]
    ]
    text = json.dumps([answer.json, rows, events], default=str).replace(person.phone, "phone")
    text = re.sub(AN_ID, lambda id_: str(ids.setdefault(id_[0], len(ids))), text)
    return json.loads(re.sub(A_TIME, "time", text))


@pytest.mark.parametrize("kind", ["bare", "named", "an agent", "a manager", "of an office"])
def test_both_ways_store_the_same(world, agency, kind, monkeypatch):
    office_id, manager = office(world, agency, "Центр"), {"targetRoleId": agency.manager_role_id}
    fields = {
        "named": {"inviteeName": "Аня Ёлкина", "metadata": {"desk": "12"}, "newPerson": True},
        "an agent": {"inviteeName": "Аня"},
        "a manager": manager,
        "of an office": manager | {"officeId": office_id, "managesOfficeIds": [office_id]},
    }.get(kind, {})
    who = ("Анна" if kind == "named" else None, kind == "an agent", fields)

    under_locks = stored_by_accepting(world, agency, *who, key=str(uuid4()))
    monkeypatch.delattr("portal.invitations.answering.accept")
    assert stored_by_accepting(world, agency, *who) == under_locks


def rename_the_invitee(world, agency, person, invitation_id):
    with world.transaction():
        rename_invitee(Actor(agency.owner.id, agency.id), invitation_id, "Другая")


def rename_the_account(world, agency, person, invitation_id):
    with world.transaction():
        rename_user(person.id, NameRequest.read({"name": "Другая"}))


MEANWHILE = {
    "nothing": lambda *_: None,
    "revoked": lambda world, agency, _, id_: world.owner_api(agency).revoke(id_),
    "invitee renamed": rename_the_invitee,
    "account renamed": rename_the_account,
    "phone changed": lambda world, _, person, __: world.change_phone(person, world.phone()),
    "suspended": lambda world, agency, *_: world.suspend(agency),
    "joined": lambda world, agency, person, _: world.member(
        agency, agency.manager_role_id, person=person
    ),
    "listed": lambda world, agency, person, _: staff_record(world, agency, person.phone),
    "documents": lambda world, agency, *_: publish(world.owner_api(agency)),
}


@pytest.mark.parametrize("change", MEANWHILE)
def test_it_writes_nothing_if_anything_has_changed_since_its_read(world, agency, change):
    person = world.user()
    invitation_id = UUID(str(world.invite(agency, person.phone)))
    with world.app.app_context():
        read = read_unlocked(person.id, invitation_id)
    MEANWHILE[change](world, agency, person, invitation_id)

    if change == "nothing":
        with world.app.app_context():
            assert accept_at_once(read, NO_REPLY).status == "Accepted"
    else:
        with world.unchanged(), world.app.app_context():
            assert accept_at_once(read, NO_REPLY) is None
