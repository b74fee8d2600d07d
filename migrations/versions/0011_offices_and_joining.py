"""Offices; join links and requests; notes, progress, bulk actions and digests; the team's past."""

from alembic import op

revision = "0011"
down_revision = "0010"

SQL = """
CREATE TABLE identity.offices (
    id uuid CONSTRAINT pk_offices PRIMARY KEY,
    company_id uuid NOT NULL
        CONSTRAINT fk_offices_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    archived_at timestamptz
);
CREATE INDEX ix_offices_company_id ON identity.offices (company_id);
ALTER TABLE identity.companies ADD office_ids uuid[] NOT NULL DEFAULT '{}';
ALTER TABLE identity.import_drafts ADD office_id uuid
    CONSTRAINT fk_import_drafts_office_id REFERENCES identity.offices ON DELETE RESTRICT;

ALTER TABLE identity.company_invitations
    ADD office_id uuid
        CONSTRAINT fk_company_invitations_office_id REFERENCES identity.offices ON DELETE RESTRICT,
    ADD manages_office_ids uuid[],
    ADD source varchar(16) NOT NULL DEFAULT 'Unknown',
    ADD code_asked_at timestamptz,
    ADD signed_in_at timestamptz;
CREATE INDEX ix_company_invitations_office
    ON identity.company_invitations (company_id, office_id, created_at, id)
    INCLUDE (status, expires_at, accepted_at, declined_at) WHERE office_id IS NOT NULL;
CREATE INDEX ix_company_invitations_sender
    ON identity.company_invitations (company_id, invited_by_user_id, created_at, id)
    INCLUDE (status, accepted_at, office_id, company_key_id, source);
CREATE INDEX ix_company_invitations_role
    ON identity.company_invitations (company_id, target_role_id, created_at, id)
    WHERE target_role_id <> 'a9e47000-0000-4000-8000-000000000001';

ALTER TABLE identity.agent_memberships
    ADD office_id uuid
        CONSTRAINT fk_agent_memberships_office_id REFERENCES identity.offices ON DELETE RESTRICT,
    ADD manages_office_ids uuid[],
    ADD display_name text,
    ADD end_cause text,
    ADD end_reason text;
CREATE INDEX ix_agent_memberships_office
    ON identity.agent_memberships (company_id, office_id, joined_at, id)
    WHERE office_id IS NOT NULL;
UPDATE identity.agent_memberships AS member SET end_cause = (
    SELECT cause FROM identity.events
    WHERE subject_id = member.id AND type = 'pin.identity.agent-membership-changed.v1'
    ORDER BY id DESC LIMIT 1
) WHERE status = 'Ended';

CREATE TABLE identity.team_spells (
    id uuid CONSTRAINT pk_team_spells PRIMARY KEY,
    company_id uuid NOT NULL,
    membership_id uuid NOT NULL CONSTRAINT fk_team_spells_membership_id
        REFERENCES identity.agent_memberships ON DELETE RESTRICT,
    office_id uuid,
    recruiter_id uuid,
    source varchar(16) NOT NULL,
    began_at timestamptz NOT NULL,
    is_joining boolean NOT NULL,
    ended_at timestamptz,
    is_leaving boolean NOT NULL DEFAULT false
);
-- From the log: a spell runs from each opening to the ending after it.
WITH changes AS (
    SELECT id, company_id, subject_id, created_at, payload->>'status' AS status,
        (payload->>'invitationId')::uuid AS invitation_id,
        lag(payload->>'status') OVER (PARTITION BY subject_id ORDER BY id) AS was
    FROM identity.events WHERE type = 'pin.identity.agent-membership-changed.v1'
), turns AS (
    SELECT *, lead(created_at) OVER (PARTITION BY subject_id ORDER BY id) AS ended_at
    FROM changes WHERE status IS DISTINCT FROM was
)
INSERT INTO identity.team_spells
SELECT gen_random_uuid(), turns.company_id, subject_id, NULL,
    coalesce(company_key_id, invited_by_user_id), 'Unknown', turns.created_at, true,
    ended_at, ended_at IS NOT NULL
FROM turns LEFT JOIN identity.company_invitations sent ON sent.id = invitation_id
WHERE turns.status = 'Active';
CREATE INDEX ix_team_spells_company_id_began_at_id
    ON identity.team_spells (company_id, began_at, id)
    INCLUDE (ended_at, is_joining, is_leaving, office_id, recruiter_id, source);
CREATE UNIQUE INDEX ux_team_spells_open ON identity.team_spells (membership_id)
    WHERE ended_at IS NULL;

CREATE TABLE identity.join_links (
    id uuid CONSTRAINT pk_join_links PRIMARY KEY,
    company_id uuid NOT NULL
        CONSTRAINT fk_join_links_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    token text NOT NULL CONSTRAINT ux_join_links_token UNIQUE,
    name text NOT NULL,
    target_role_id uuid NOT NULL CONSTRAINT fk_join_links_target_role_id
        REFERENCES identity.role_definitions ON DELETE RESTRICT,
    office_id uuid
        CONSTRAINT fk_join_links_office_id REFERENCES identity.offices ON DELETE RESTRICT,
    max_requests bigint NOT NULL,
    requests bigint NOT NULL,
    codes_left bigint NOT NULL,
    created_by_user_id uuid NOT NULL
        CONSTRAINT fk_join_links_created_by_user_id REFERENCES identity.users ON DELETE RESTRICT,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    deleted_at timestamptz
);
CREATE INDEX ix_join_links_company_id ON identity.join_links (company_id);

CREATE TABLE identity.join_requests (
    id uuid CONSTRAINT pk_join_requests PRIMARY KEY,
    company_id uuid NOT NULL
        CONSTRAINT fk_join_requests_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    join_link_id uuid NOT NULL
        CONSTRAINT fk_join_requests_join_link_id REFERENCES identity.join_links ON DELETE RESTRICT,
    office_id uuid
        CONSTRAINT fk_join_requests_office_id REFERENCES identity.offices ON DELETE RESTRICT,
    user_id uuid NOT NULL
        CONSTRAINT fk_join_requests_user_id REFERENCES identity.users ON DELETE RESTRICT,
    name text,
    phone_number varchar(32) NOT NULL,
    status varchar(16) NOT NULL,
    invitation_id uuid CONSTRAINT fk_join_requests_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    created_at timestamptz NOT NULL,
    version bigint NOT NULL
);
CREATE INDEX ix_join_requests_company_id_created_at_id
    ON identity.join_requests (company_id, created_at, id);
CREATE INDEX ix_join_requests_company_id_status ON identity.join_requests (company_id, status);
CREATE INDEX ix_join_requests_user_id_join_link_id
    ON identity.join_requests (user_id, join_link_id);

CREATE TABLE identity.invitation_notes (
    id uuid CONSTRAINT pk_invitation_notes PRIMARY KEY,
    company_id uuid NOT NULL
        CONSTRAINT fk_invitation_notes_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    invitation_id uuid NOT NULL CONSTRAINT fk_invitation_notes_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    author_id uuid NOT NULL
        CONSTRAINT fk_invitation_notes_author_id REFERENCES identity.users ON DELETE RESTRICT,
    text text NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ix_invitation_notes_company_id ON identity.invitation_notes (company_id);
CREATE INDEX ix_invitation_notes_invitation_id ON identity.invitation_notes (invitation_id);

CREATE TABLE identity.invitation_chases (
    id uuid CONSTRAINT pk_invitation_chases PRIMARY KEY,
    company_id uuid NOT NULL
        CONSTRAINT fk_invitation_chases_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid NOT NULL
        CONSTRAINT fk_invitation_chases_user_id REFERENCES identity.users ON DELETE RESTRICT,
    deed varchar(16) NOT NULL,
    invitation_ids uuid[] NOT NULL,
    left_out bigint NOT NULL,
    sms_parts bigint NOT NULL,
    language text NOT NULL,
    results json NOT NULL,
    is_running boolean NOT NULL,
    updated_at timestamptz NOT NULL
);
CREATE INDEX ix_invitation_chases_running ON identity.invitation_chases (updated_at)
    WHERE is_running;

CREATE TABLE notifications.digests (
    company_id uuid
        CONSTRAINT fk_digests_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid CONSTRAINT fk_digests_user_id REFERENCES identity.users ON DELETE RESTRICT,
    news_since timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    CONSTRAINT pk_digests PRIMARY KEY (company_id, user_id)
);
CREATE INDEX ix_digests_due_at ON notifications.digests (due_at);

ALTER TABLE notifications.sms_messages ADD is_bulk boolean NOT NULL DEFAULT true;
CREATE INDEX ix_sms_messages_arrived
    ON notifications.sms_messages (company_id, stale_at, invitation_id) WHERE status = 'Delivered';
DROP INDEX notifications.ix_sms_messages_queue;
CREATE INDEX ix_sms_messages_queue ON notifications.sms_messages (company_id, is_bulk, due_at)
    WHERE status = 'Queued';
"""


def upgrade() -> None:
    op.execute(SQL)
