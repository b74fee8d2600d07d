"""Operators and their log; a company's profile, logo and verification; complaints."""

from alembic import op

revision = "0009"
down_revision = "0008"

SQL = """
ALTER TABLE identity.users ADD is_operator boolean NOT NULL DEFAULT false;
CREATE INDEX ix_users_operators ON identity.users (created_at) WHERE is_operator;

CREATE TABLE identity.operator_keys (
    id uuid CONSTRAINT pk_operator_keys PRIMARY KEY,
    name text NOT NULL,
    secret_hash bytea NOT NULL CONSTRAINT ux_operator_keys_secret_hash UNIQUE,
    created_at timestamptz NOT NULL,
    revoked_at timestamptz
);

CREATE TABLE identity.operator_log (
    id uuid CONSTRAINT pk_operator_log PRIMARY KEY,
    deed varchar(16) NOT NULL,
    operator_id uuid
        CONSTRAINT fk_operator_log_operator_id REFERENCES identity.users ON DELETE RESTRICT,
    key_name text,
    company_id uuid,
    user_id uuid CONSTRAINT fk_operator_log_user_id REFERENCES identity.users ON DELETE RESTRICT,
    detail text,
    reason text,
    created_at timestamptz NOT NULL
);
CREATE INDEX ix_operator_log_created_at_id ON identity.operator_log (created_at, id);
CREATE INDEX ix_operator_log_company_id_created_at_id
    ON identity.operator_log (company_id, created_at, id);
CREATE FUNCTION identity.refuse_to_edit() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN RAISE 'the log of operators is only added to'; END $$;
CREATE TRIGGER refuse_to_edit BEFORE UPDATE OR DELETE ON identity.operator_log
    FOR EACH ROW EXECUTE FUNCTION identity.refuse_to_edit();

ALTER TABLE identity.companies
    ADD version bigint NOT NULL DEFAULT 1,
    ADD status_reason text,
    ADD is_verified boolean NOT NULL DEFAULT true,
    ADD verification_asked_at timestamptz,
    ADD why_not_verified text,
    ADD pending_name text,
    ADD own_invites_per_day bigint,
    ADD sms_are_paused boolean NOT NULL DEFAULT false,
    ADD city text,
    ADD website text,
    ADD tax_number text,
    ADD contact_name text,
    ADD contact_phone text,
    ADD welcome_text text,
    ADD next_url text,
    ADD logo_key text;
CREATE INDEX ix_companies_created_at_id ON identity.companies (created_at, id);
CREATE INDEX ix_companies_founder_id ON identity.companies (founder_id);

CREATE TABLE identity.company_logos (
    company_id uuid CONSTRAINT pk_company_logos PRIMARY KEY
        CONSTRAINT fk_company_logos_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    image bytea NOT NULL
);

ALTER TABLE notifications.sms_messages ADD parts bigint;
CREATE INDEX ix_role_assignments_company_id_id ON identity.role_assignments (company_id, id);

CREATE TABLE notifications.complaints (
    invitation_id uuid CONSTRAINT pk_complaints PRIMARY KEY
        CONSTRAINT fk_complaints_invitation_id REFERENCES identity.company_invitations
        ON DELETE RESTRICT,
    company_id uuid NOT NULL
        CONSTRAINT fk_complaints_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    grounds varchar(16) NOT NULL,
    evidence text NOT NULL,
    created_at timestamptz NOT NULL,
    reviewed_at timestamptz
);
CREATE INDEX ix_complaints_open ON notifications.complaints (company_id, created_at)
    WHERE reviewed_at IS NULL;
"""


def upgrade() -> None:
    op.execute(SQL)
