"""The identity model, the event log and the SMS queue."""

from alembic import op

revision = "0001"
down_revision = None

ACCOUNTS = """
CREATE SCHEMA IF NOT EXISTS identity;

CREATE TABLE identity.users (
    id uuid CONSTRAINT pk_users PRIMARY KEY,
    phone_number varchar(32) NOT NULL CONSTRAINT ux_users_phone_number UNIQUE,
    name text,
    search_key text NOT NULL,
    type varchar(16) NOT NULL,
    language text,
    token_epoch bigint NOT NULL,
    access_version bigint NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE identity.sign_in_codes (
    id uuid CONSTRAINT pk_sign_in_codes PRIMARY KEY,
    challenge bytea NOT NULL,
    code_hash bytea NOT NULL,
    wrong_guesses bigint NOT NULL,
    expires_at timestamptz NOT NULL,
    used_at timestamptz,
    used_by_form bytea
);
CREATE INDEX ix_sign_in_codes_challenge ON identity.sign_in_codes (challenge);

CREATE TABLE identity.sign_in_links (
    token_hash bytea CONSTRAINT pk_sign_in_links PRIMARY KEY,
    user_id uuid NOT NULL CONSTRAINT fk_sign_in_links_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    token_epoch bigint NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE identity.sessions (
    id uuid CONSTRAINT pk_sessions PRIMARY KEY,
    token_hash bytea NOT NULL CONSTRAINT ux_sessions_token_hash UNIQUE,
    user_id uuid NOT NULL CONSTRAINT fk_sessions_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    user_agent text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ix_sessions_user_id ON identity.sessions (user_id);

CREATE TABLE identity.known_browsers (
    user_id uuid CONSTRAINT fk_known_browsers_user_id REFERENCES identity.users ON DELETE RESTRICT,
    browser_hash bytea,
    created_at timestamptz NOT NULL,
    CONSTRAINT pk_known_browsers PRIMARY KEY (user_id, browser_hash)
);
"""

COMPANIES = """
CREATE TABLE identity.companies (
    id uuid CONSTRAINT pk_companies PRIMARY KEY,
    name text NOT NULL,
    type varchar(16) NOT NULL,
    status varchar(16) NOT NULL,
    time_zone text NOT NULL,
    created_at timestamptz NOT NULL
);

CREATE TABLE identity.role_definitions (
    id uuid CONSTRAINT pk_role_definitions PRIMARY KEY,
    code text NOT NULL CONSTRAINT ux_role_definitions_code UNIQUE,
    name text NOT NULL,
    kind varchar(16) NOT NULL,
    company_id uuid CONSTRAINT fk_role_definitions_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    status varchar(16) NOT NULL,
    permissions text[] NOT NULL,
    created_at timestamptz NOT NULL,
    CONSTRAINT ck_role_definitions_company CHECK ((kind = 'Internal') = (company_id IS NOT NULL))
);
CREATE INDEX ix_role_definitions_company_id ON identity.role_definitions (company_id);

INSERT INTO identity.role_definitions (id, code, name, kind, status, permissions, created_at) VALUES
    ('a9e47000-0000-4000-8000-000000000001', 'agent', 'Агент', 'System', 'Active', '{}', 'epoch'),
    ('a9e47000-0000-4000-8000-000000000002', 'agency-owner', 'Владелец', 'System', 'Active',
        '{identity.integrations.manage,identity.roles.manage,identity.users.manage}', 'epoch');

CREATE TABLE identity.role_assignments (
    id uuid CONSTRAINT pk_role_assignments PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_role_assignments_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid NOT NULL CONSTRAINT fk_role_assignments_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    role_id uuid NOT NULL CONSTRAINT fk_role_assignments_role_id
        REFERENCES identity.role_definitions ON DELETE RESTRICT,
    created_at timestamptz NOT NULL,
    ended_at timestamptz
);
CREATE INDEX ix_role_assignments_user_id ON identity.role_assignments (user_id);
CREATE UNIQUE INDEX ux_role_assignments_active
    ON identity.role_assignments (company_id, user_id, role_id) WHERE ended_at IS NULL;
"""

INVITATIONS = """
CREATE TABLE identity.company_invitations (
    id uuid CONSTRAINT pk_company_invitations PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_company_invitations_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    phone_number varchar(32) NOT NULL,
    target_role_id uuid NOT NULL CONSTRAINT fk_company_invitations_role
        REFERENCES identity.role_definitions ON DELETE RESTRICT,
    status varchar(16) NOT NULL CONSTRAINT ck_company_invitations_status
        CHECK (status IN ('Pending', 'Accepted', 'Declined', 'Expired', 'Revoked')),
    expires_at timestamptz NOT NULL,
    invitee_name text,
    search_key text NOT NULL DEFAULT '',
    external_id text,
    invited_by_user_id uuid NOT NULL CONSTRAINT fk_company_invitations_invited_by_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    accepted_by_user_id uuid CONSTRAINT fk_company_invitations_accepted_by_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    accepted_at timestamptz,
    declined_at timestamptz,
    revoked_at timestamptz,
    created_at timestamptz NOT NULL,
    created_by_user_id uuid CONSTRAINT fk_company_invitations_created_by_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    updated_at timestamptz NOT NULL,
    updated_by_user_id uuid CONSTRAINT fk_company_invitations_updated_by_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    version bigint NOT NULL CONSTRAINT ck_company_invitations_version CHECK (version >= 1),
    CONSTRAINT ck_company_invitations_lifetime CHECK (expires_at > created_at)
);
CREATE UNIQUE INDEX ux_company_invitations_active
    ON identity.company_invitations (company_id, phone_number, target_role_id)
    WHERE status = 'Pending';
CREATE INDEX ix_company_invitations_company_id
    ON identity.company_invitations (company_id, created_at, id);
CREATE INDEX ix_company_invitations_phone ON identity.company_invitations (phone_number);
CREATE INDEX ix_company_invitations_status ON identity.company_invitations (status, expires_at);
CREATE INDEX ix_company_invitations_created_at ON identity.company_invitations (created_at);

CREATE TABLE identity.agent_memberships (
    id uuid CONSTRAINT pk_agent_memberships PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_agent_memberships_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid NOT NULL CONSTRAINT fk_agent_memberships_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    status varchar(16) NOT NULL,
    invitation_id uuid CONSTRAINT fk_agent_memberships_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    joined_at timestamptz NOT NULL,
    ended_at timestamptz,
    version bigint NOT NULL,
    CONSTRAINT ux_agent_memberships_user_id_company_id UNIQUE (user_id, company_id)
);
CREATE INDEX ix_agent_memberships_company_id_joined_at_id
    ON identity.agent_memberships (company_id, joined_at, id);
"""

CORE = """
CREATE TABLE identity.events (
    id bigint GENERATED BY DEFAULT AS IDENTITY CONSTRAINT pk_events PRIMARY KEY,
    position bigint,
    event_id uuid NOT NULL,
    type text NOT NULL,
    subject_id uuid NOT NULL,
    company_id uuid NOT NULL,
    actor_id uuid,
    payload json NOT NULL,
    cause text,
    traceparent text,
    created_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX ux_events_position ON identity.events (position);
CREATE INDEX ix_events_unnumbered ON identity.events (id) WHERE position IS NULL;
CREATE INDEX ix_events_subject_id ON identity.events (subject_id);
CREATE INDEX ix_events_company_id_created_at_event_id
    ON identity.events (company_id, created_at, event_id);

CREATE TABLE identity.event_readers (
    name text CONSTRAINT pk_event_readers PRIMARY KEY,
    position bigint NOT NULL,
    holder uuid,
    held_until timestamptz
);

CREATE TABLE identity.idempotency_records (
    key uuid,
    scope text,
    fingerprint bytea NOT NULL,
    result json,
    created_at timestamptz NOT NULL,
    CONSTRAINT pk_idempotency_records PRIMARY KEY (key, scope)
);
CREATE INDEX ix_idempotency_records_created_at ON identity.idempotency_records (created_at);

CREATE TABLE identity.rate_hits (
    id bigint GENERATED BY DEFAULT AS IDENTITY CONSTRAINT pk_rate_hits PRIMARY KEY,
    counter bytea NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ix_rate_hits_counter_created_at ON identity.rate_hits (counter, created_at);
"""

NOTIFICATIONS = """
CREATE SCHEMA IF NOT EXISTS notifications;

CREATE TABLE notifications.sms_messages (
    id uuid CONSTRAINT pk_sms_messages PRIMARY KEY,
    kind varchar(16) NOT NULL,
    status varchar(16) NOT NULL,
    phone_number varchar(32) NOT NULL,
    invitation_id uuid CONSTRAINT fk_sms_messages_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    code_text text,
    stale_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    sent_at timestamptz
);
CREATE UNIQUE INDEX ux_sms_messages_first
    ON notifications.sms_messages (invitation_id) WHERE kind = 'Invitation';
CREATE INDEX ix_sms_messages_queue
    ON notifications.sms_messages (kind, created_at) WHERE status = 'Queued';
"""


def upgrade() -> None:
    for part in (ACCOUNTS, COMPANIES, INVITATIONS, CORE, NOTIFICATIONS):
        op.execute(part)
