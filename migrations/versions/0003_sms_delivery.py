"""Delivery status, retries, reminders, recipients' stops, and daily limits."""

from alembic import op

revision = "0003"
down_revision = "0002"

SQL = """
ALTER TABLE identity.companies ADD reminds boolean NOT NULL DEFAULT true;
ALTER TABLE identity.import_drafts ADD sms_not_before timestamptz;

CREATE TABLE identity.daily_counts (
    name text,
    day date,
    used bigint NOT NULL,
    CONSTRAINT pk_daily_counts PRIMARY KEY (name, day)
);

ALTER TABLE notifications.sms_messages
    ADD reason varchar(16),
    ADD company_id uuid,
    ADD traceparent text,
    ADD due_at timestamptz,
    ADD daytime_only boolean NOT NULL DEFAULT false,
    ADD attempts bigint NOT NULL DEFAULT 0,
    ADD provider text,
    ADD provider_id text,
    ADD check_at timestamptz,
    ADD settled_at timestamptz;
UPDATE notifications.sms_messages SET
    due_at = created_at,
    company_id = (SELECT company_id FROM identity.company_invitations WHERE id = invitation_id);
ALTER TABLE notifications.sms_messages ALTER due_at SET NOT NULL, ALTER attempts DROP DEFAULT;

DROP INDEX notifications.ux_sms_messages_first, notifications.ix_sms_messages_queue;
CREATE UNIQUE INDEX ux_sms_messages_once ON notifications.sms_messages (invitation_id, kind)
    WHERE kind IN ('Invitation', 'Reminder');
CREATE INDEX ix_sms_messages_queue ON notifications.sms_messages (company_id, due_at)
    WHERE status = 'Queued';
CREATE INDEX ix_sms_messages_check_at ON notifications.sms_messages (check_at)
    WHERE check_at IS NOT NULL;
CREATE INDEX ix_sms_messages_invitation_id ON notifications.sms_messages (invitation_id);
CREATE INDEX ix_sms_messages_phone_number ON notifications.sms_messages (phone_number);
CREATE INDEX ix_sms_messages_company_id_status_invitation_id
    ON notifications.sms_messages (company_id, status, invitation_id);

CREATE TABLE notifications.holds (
    provider text CONSTRAINT pk_holds PRIMARY KEY,
    cause text NOT NULL,
    since timestamptz NOT NULL,
    try_again_at timestamptz NOT NULL
);

CREATE TABLE notifications.wrong_person_flags (
    invitation_id uuid CONSTRAINT pk_wrong_person_flags PRIMARY KEY
        CONSTRAINT fk_wrong_person_flags_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    created_at timestamptz NOT NULL
);

CREATE TABLE notifications.opt_outs (
    phone_number varchar(32),
    company_id uuid CONSTRAINT fk_opt_outs_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    created_at timestamptz NOT NULL,
    CONSTRAINT pk_opt_outs PRIMARY KEY (phone_number, company_id)
);
"""


def upgrade() -> None:
    op.execute(SQL)
