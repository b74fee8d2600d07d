"""A message's attempts and channel; holds on one company; proof by a call; passkeys."""

from alembic import op

revision = "0012"
down_revision = "0011"

SQL = """
ALTER TABLE notifications.sms_messages
    ADD asked_from text,
    ADD channel varchar(16) NOT NULL DEFAULT 'sms',
    ADD detail text,
    ADD cost text;
ALTER TABLE notifications.holds ADD company_id uuid;

CREATE TABLE notifications.earlier_attempts (
    message_id uuid CONSTRAINT fk_earlier_attempts_message_id
        REFERENCES notifications.sms_messages ON DELETE CASCADE,
    number bigint,
    channel varchar(16) NOT NULL,
    provider text,
    status varchar(16) NOT NULL,
    detail text,
    parts bigint,
    cost text,
    started_at timestamptz NOT NULL,
    CONSTRAINT pk_earlier_attempts PRIMARY KEY (message_id, number)
);

CREATE TABLE notifications.call_checks (
    id uuid CONSTRAINT pk_call_checks PRIMARY KEY,
    phone_number varchar(32) NOT NULL,
    browser bytea NOT NULL,
    challenge bytea NOT NULL,
    code_hash bytea NOT NULL,
    asker bytea NOT NULL,
    message_id uuid CONSTRAINT fk_call_checks_message_id
        REFERENCES notifications.sms_messages ON DELETE CASCADE,
    state varchar(16) NOT NULL,
    check_id text,
    number_to_call text,
    look_at timestamptz,
    ends_at timestamptz NOT NULL
);
CREATE INDEX ix_call_checks_phone_number ON notifications.call_checks (phone_number);
CREATE INDEX ix_call_checks_message_id ON notifications.call_checks (message_id);
CREATE INDEX ix_call_checks_due ON notifications.call_checks (look_at) WHERE look_at IS NOT NULL;

CREATE TABLE identity.passkeys (
    id uuid CONSTRAINT pk_passkeys PRIMARY KEY,
    user_id uuid NOT NULL
        CONSTRAINT fk_passkeys_user_id REFERENCES identity.users ON DELETE RESTRICT,
    credential_id bytea NOT NULL CONSTRAINT ux_passkeys_credential_id UNIQUE,
    public_key bytea NOT NULL,
    sign_count bigint NOT NULL,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    last_used_at timestamptz
);
CREATE INDEX ix_passkeys_user_id ON identity.passkeys (user_id);
ALTER TABLE identity.sessions ADD passkey_id uuid
    CONSTRAINT fk_sessions_passkey_id REFERENCES identity.passkeys ON DELETE SET NULL;
CREATE INDEX ix_sessions_passkey_id ON identity.sessions (passkey_id);
ALTER TABLE identity.users ADD was_offered_a_passkey boolean NOT NULL DEFAULT false;
"""


def upgrade() -> None:
    op.execute(SQL)
