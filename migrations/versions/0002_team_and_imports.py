"""Former members' last known details, overview visits, and import drafts."""

from alembic import op

revision = "0002"
down_revision = "0001"

SQL = """
ALTER TABLE identity.agent_memberships
    ADD last_phone varchar(32),
    ADD last_name text,
    ADD last_search_key text;

CREATE TABLE identity.company_visits (
    company_id uuid CONSTRAINT fk_company_visits_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid CONSTRAINT fk_company_visits_user_id REFERENCES identity.users ON DELETE RESTRICT,
    seen_at timestamptz NOT NULL,
    previous_visit_at timestamptz NOT NULL,
    CONSTRAINT pk_company_visits PRIMARY KEY (company_id, user_id)
);

CREATE TABLE identity.import_drafts (
    id uuid CONSTRAINT pk_import_drafts PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_import_drafts_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid NOT NULL CONSTRAINT fk_import_drafts_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    source text NOT NULL,
    lines json NOT NULL,
    layout json NOT NULL,
    corrections json NOT NULL,
    rows json NOT NULL,
    target_role_id uuid NOT NULL CONSTRAINT fk_import_drafts_target_role_id
        REFERENCES identity.role_definitions ON DELETE RESTRICT,
    expires_in_days bigint NOT NULL,
    revision bigint NOT NULL,
    confirmed_rows json NOT NULL,
    to_send bigint NOT NULL,
    sent bigint NOT NULL,
    invited bigint NOT NULL,
    stopped_because text,
    updated_at timestamptz NOT NULL
);
CREATE INDEX ix_import_drafts_sending ON identity.import_drafts (updated_at) WHERE sent < to_send;
"""


def upgrade() -> None:
    op.execute(SQL)
