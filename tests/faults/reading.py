"""Gathers the history once the run is over."""

import json

from portal.companies.events import MemberChanged
from portal.invitations.links import read_link_id
from tests.faults.history import (
    Agency,
    Assignment,
    Event,
    History,
    Invitation,
    Member,
    Membership,
    Sms,
)
from tests.support.broker import TOPICS
from tests.support.system_roles import OWNER_ROLE_ID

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
) AND company_id IN (SELECT id FROM identity.companies WHERE is_verified)
"""
_ASSIGNMENTS = """
SELECT company_id::text, user_id::text, role_id::text
FROM identity.role_assignments WHERE role_id <> %s AND ended_at IS NULL
    AND company_id IN (SELECT id FROM identity.companies WHERE is_verified)
"""
_EVENTS = """
SELECT event_id::text AS id, type AS topic, subject_id::text AS key, payload
FROM identity.events e WHERE type = ANY(%s) ORDER BY e.id
"""
_MEMBERS = """
SELECT m.id::text, company_id::text, user_id::text, m.status, u.name,
    CASE WHEN merged_into_user_id IS NULL THEN u.phone_number ELSE last_phone END AS phone,
    paused_at IS NOT NULL AS is_paused,
    member_version AS version, m.joined_at < %s AS is_from_the_release, array(
        SELECT role_id::text FROM identity.role_assignments a
        WHERE (a.company_id, a.user_id) = (m.company_id, m.user_id) AND a.ended_at IS NULL
        ORDER BY role_id
    ) AS role_ids
FROM identity.agent_memberships m JOIN identity.users u ON u.id = user_id
"""
_AGENCIES = """
SELECT id::text, founder_id::text, status, array(
    SELECT user_id::text FROM identity.agent_memberships
    WHERE company_id = c.id AND status = 'Active'
) AS members, array(
    SELECT ARRAY[user_id::text, status] FROM identity.join_requests WHERE company_id = c.id
) AS requests, array(
    SELECT user_id::text FROM identity.agent_memberships
    WHERE company_id = c.id AND paused_at IS NOT NULL
) AS paused, array(
    SELECT phone_number FROM identity.staff_records WHERE company_id = c.id AND status = 'Waiting'
) AS unconfirmed, (
    SELECT count(*) FROM identity.team_spells WHERE company_id = c.id AND ended_at IS NULL
) AS headcount
FROM identity.companies c WHERE NOT is_verified  -- it signed up
"""


def read_history(rig, load, faults, left_out, has_settled):
    return History(
        faults=faults,
        left_out=left_out,
        has_settled=has_settled,
        calls=load.calls,
        made_overdue=load.made_overdue,
        diary=load.diary,
        invitations={row.pop("id"): Invitation(**row) for row in rig.sql(_INVITATIONS)},
        memberships=[Membership(**row) for row in rig.sql(_MEMBERSHIPS, OWNER_ROLE_ID)],
        assignments=[Assignment(**row) for row in rig.sql(_ASSIGNMENTS, OWNER_ROLE_ID)],
        members=[Member(**row) for row in rig.sql(_MEMBERS, rig.todays_code_since)],
        agencies=[_agency(**row) for row in rig.sql(_AGENCIES)],
        logged=[Event(**row) for row in rig.sql(_EVENTS, list(TOPICS))],
        member_events=[Event(**row) for row in rig.sql(_EVENTS, [MemberChanged.event_type])],
        published=[_event(record) for record in rig.broker.records()],
        texted=[
            _sms(sms, gateway)
            for gateway in rig.gateways
            for sms in gateway.taken
            if "/i/" in sms["text"]
        ],
    )


def _agency(requests, **row):
    sets = {name: frozenset(row[name]) for name in ("members", "paused", "unconfirmed")}
    return Agency(requests=tuple(sorted(map(tuple, requests))), **row | sets)


def _event(record):
    event_id = dict(record.headers)["ce_id"].decode()
    return Event(event_id, record.topic, record.key.decode(), json.loads(record.value))


def _sms(query, gateway):
    link = query["text"].partition("/i/")[2].split()[0]
    return Sms(str(read_link_id(link)), query["to"], gateway.name)
