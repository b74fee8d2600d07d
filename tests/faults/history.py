"""All that a run leaves behind, as plain data. Ids are strings."""

import json
from dataclasses import dataclass
from typing import NamedTuple

from portal.companies.models import OWNER_ROLE_ID
from portal.invitations.links import read_link_id
from tests.support.broker import TOPICS


class Seat(NamedTuple):
    company_id: str
    user_id: str
    phone: str
    role_id: str


@dataclass(frozen=True)
class Call:
    """A request, and the answer at which its client stopped retrying."""

    action: str
    key: str
    seat: Seat
    invitation_id: str | None = None
    status: int | None = None
    body: dict | None = None
    setbacks: tuple[str, ...] = ()  # what each earlier attempt got

    @property
    def succeeded(self):
        return self.status in {200, 201}


class Invitation(NamedTuple):
    company_id: str
    phone: str
    role_id: str
    status: str
    version: int
    sms_status: str | None


class Membership(NamedTuple):
    id: str
    company_id: str
    user_id: str
    invitation_id: str
    status: str


class Assignment(NamedTuple):
    company_id: str
    user_id: str
    role_id: str


class Event(NamedTuple):
    id: str
    topic: str
    key: str
    payload: dict


@dataclass
class History:
    faults: list[str]
    has_settled: bool
    # What the clients did and were told.
    calls: list[Call]
    made_overdue: set[str]
    # The database, less the owners' own memberships and roles.
    invitations: dict[str, Invitation]
    memberships: list[Membership]
    assignments: list[Assignment]
    logged: list[Event]
    # The outside.
    published: list[Event]  # each partition in its order
    texted: list[tuple[str, str]]  # an invitation's id, and the phone that got its link


_INVITATIONS = """
SELECT i.id::text, i.company_id::text, i.phone_number AS phone, target_role_id::text AS role_id,
    i.status, version, sms.status AS sms_status
FROM identity.company_invitations i
LEFT JOIN notifications.sms_messages sms ON invitation_id = i.id AND kind = 'Invitation'
"""
_MEMBERSHIPS = """
SELECT id::text, company_id::text, user_id::text, invitation_id::text, status
FROM identity.agent_memberships WHERE (company_id, user_id) NOT IN (
    SELECT company_id, user_id FROM identity.role_assignments WHERE role_id = %s
)
"""
_ASSIGNMENTS = """
SELECT company_id::text, user_id::text, role_id::text
FROM identity.role_assignments WHERE role_id <> %s AND ended_at IS NULL
"""
_EVENTS = """
SELECT event_id::text AS id, type AS topic, subject_id::text AS key, payload
FROM identity.events e WHERE type = ANY(%s) ORDER BY e.id
"""


def read_history(rig, load, faults, has_settled):
    return History(
        faults=faults,
        has_settled=has_settled,
        calls=load.calls,
        made_overdue=load.made_overdue,
        invitations={row.pop("id"): Invitation(**row) for row in rig.sql(_INVITATIONS)},
        memberships=[Membership(**row) for row in rig.sql(_MEMBERSHIPS, OWNER_ROLE_ID)],
        assignments=[Assignment(**row) for row in rig.sql(_ASSIGNMENTS, OWNER_ROLE_ID)],
        logged=[Event(**row) for row in rig.sql(_EVENTS, list(TOPICS))],
        published=[_event(record) for record in rig.broker.records()],
        texted=[_sms(request.query) for request in rig.gateway.requests],
    )


def _event(record):
    event_id = dict(record.headers)["ce_id"].decode()
    return Event(event_id, record.topic, record.key.decode(), json.loads(record.value))


def _sms(query):
    return str(read_link_id(query["text"].partition("/i/")[2].split()[0])), query["to"]
