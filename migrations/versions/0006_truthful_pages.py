"""Stops by phone, corrections, twin roles, founders, and what forms and codes need to remember."""

from collections import Counter

from alembic import op
from sqlalchemy import text

revision = "0006"
down_revision = "0005"

SCHEMA = """
CREATE TABLE identity.last_submissions (
    browser bytea CONSTRAINT pk_last_submissions PRIMARY KEY,
    fingerprint bytea NOT NULL,
    answer text,
    updated_at timestamptz NOT NULL
);

CREATE TABLE identity.invitation_corrections (
    invitation_id uuid CONSTRAINT pk_invitation_corrections PRIMARY KEY
        CONSTRAINT fk_invitation_corrections_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    replaced_by_id uuid NOT NULL CONSTRAINT fk_invitation_corrections_replaced_by_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    created_at timestamptz NOT NULL
);

ALTER TABLE identity.companies ADD founder_id uuid
    CONSTRAINT fk_companies_founder_id REFERENCES identity.users ON DELETE RESTRICT;
ALTER TABLE identity.role_definitions ADD twin_number bigint;
ALTER TABLE identity.agent_memberships ADD invited_as text, ADD invited_as_key text;
ALTER TABLE identity.sign_in_codes
    ADD asker bytea, ADD askers_wrong_guesses bigint NOT NULL DEFAULT 0;
ALTER TABLE notifications.sms_messages ADD challenge bytea;
ALTER TABLE notifications.opt_outs ADD reason varchar(16) NOT NULL DEFAULT 'OptedOut';
"""

DATA = """
UPDATE identity.companies SET founder_id = first.user_id
FROM (
    SELECT DISTINCT ON (company_id) company_id, user_id FROM identity.role_assignments
    WHERE role_id = 'a9e47000-0000-4000-8000-000000000002' ORDER BY company_id, created_at
) first WHERE first.company_id = companies.id;

-- A second accept overwrote the invitation that had opened the membership. Its event still has it.
UPDATE identity.agent_memberships SET invitation_id = opening.invitation_id
FROM (
    SELECT DISTINCT ON (m.id) m.id,
        CASE WHEN actor_id IS NOT NULL THEN (payload ->> 'invitationId')::uuid END AS invitation_id
    FROM identity.agent_memberships m JOIN identity.events ON subject_id = m.id
    WHERE m.version > 1 AND cause = 'joined' AND events.created_at >= m.joined_at
    ORDER BY m.id, events.id
) opening WHERE opening.id = agent_memberships.id;

UPDATE identity.agent_memberships SET invited_as = invitee_name, invited_as_key = search_key
FROM identity.company_invitations invitation
WHERE invitation.id = invitation_id AND invitee_name IS NOT NULL;

-- A correction recorded the new invitation just before it revoked the old one.
INSERT INTO identity.invitation_corrections
SELECT fix.subject_id, replacement.subject_id, fix.created_at
FROM identity.events fix, LATERAL (
    SELECT subject_id FROM identity.events made
    WHERE made.company_id = fix.company_id AND made.actor_id = fix.actor_id AND made.id < fix.id
        AND made.created_at BETWEEN fix.created_at - interval '1 minute' AND fix.created_at
        AND made.subject_id <> fix.subject_id AND made.payload ->> 'status' = 'Pending'
    ORDER BY made.traceparent IS NOT DISTINCT FROM fix.traceparent DESC, made.id DESC LIMIT 1
) replacement WHERE fix.cause = 'number_fixed';

-- "This is not me" now covers the phone and the company.
INSERT INTO notifications.opt_outs (phone_number, company_id, created_at, reason)
SELECT phone_number, company_id, min(flag.created_at), 'WrongPerson'
FROM notifications.wrong_person_flags flag
JOIN identity.company_invitations invitation ON invitation.id = invitation_id
WHERE phone_number LIKE '+%'
GROUP BY phone_number, company_id ON CONFLICT DO NOTHING;

-- These keys are refused on every call, yet were listed as live and could come back.
UPDATE identity.api_keys SET revoked_at = now() WHERE revoked_at IS NULL AND NOT EXISTS (
    SELECT FROM identity.role_assignments held JOIN identity.role_definitions r ON r.id = role_id
    WHERE (held.company_id, held.user_id) = (api_keys.company_id, api_keys.user_id)
        AND ended_at IS NULL AND 'identity.users.manage' = ANY(permissions)
);
"""

OWN_ROLES = """
SELECT id, company_id, name FROM identity.role_definitions
WHERE kind = 'Internal' AND status = 'Active' ORDER BY created_at, id
"""
NUMBER_A_TWIN = "UPDATE identity.role_definitions SET twin_number = :number WHERE id = :id"
IN_RUSSIAN = {"agent": "агент", "owner": "владелец", "manager": "менеджер"}


def upgrade() -> None:
    op.execute(SCHEMA)
    op.execute(DATA)
    _number_the_twins()


def _number_the_twins() -> None:
    """Names are folded here and not in SQL, because servers differ in locale."""
    connection, seen = op.get_bind(), Counter[tuple[object, str]]()
    for role_id, company_id, name in connection.execute(text(OWN_ROLES)).all():
        key = name.casefold().replace("ё", "е")
        key = IN_RUSSIAN.get(key, key)
        seen[company_id, key] += 1
        number = seen[company_id, key] + (key in {"агент", "владелец"})  # the system's is first
        if number > 1:
            connection.execute(text(NUMBER_A_TWIN), {"number": number, "id": role_id})
