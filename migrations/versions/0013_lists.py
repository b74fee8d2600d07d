"""What a manager sets on a list, the columns remembered for a header, and the lists that went."""

from alembic import op

revision = "0013"
down_revision = "0012"

SQL = """
ALTER TABLE identity.import_drafts
    ADD settled jsonb NOT NULL DEFAULT '{}',
    ADD waits_for_morning boolean NOT NULL DEFAULT true;

CREATE TABLE identity.import_mappings (
    company_id uuid CONSTRAINT fk_import_mappings_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    header_digest bytea,
    layout json NOT NULL,
    used_at timestamptz NOT NULL,
    CONSTRAINT pk_import_mappings PRIMARY KEY (company_id, header_digest)
);

CREATE TABLE identity.sent_lists (
    id uuid CONSTRAINT pk_sent_lists PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_sent_lists_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid NOT NULL CONSTRAINT fk_sent_lists_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    source text NOT NULL,
    invitation_ids uuid[] NOT NULL,
    sent_at timestamptz NOT NULL
);
CREATE INDEX ix_sent_lists_company_id ON identity.sent_lists (company_id, sent_at);

-- A row that went became its sender's last invitation to that phone.
INSERT INTO identity.sent_lists
SELECT d.id, d.company_id, d.user_id, d.source, ARRAY(
    SELECT i.id
    FROM json_array_elements(d.confirmed_rows) WITH ORDINALITY AS r(cells, position),
    LATERAL (
        SELECT id FROM identity.company_invitations
        WHERE phone_number = r.cells ->> 3 AND company_id = d.company_id
            AND invited_by_user_id = d.user_id AND created_at <= d.updated_at
        ORDER BY created_at DESC LIMIT 1
    ) AS i
    WHERE r.position <= d.sent
), d.updated_at
FROM identity.import_drafts AS d WHERE d.to_send > 0;
"""


def upgrade() -> None:
    op.execute(SQL)
