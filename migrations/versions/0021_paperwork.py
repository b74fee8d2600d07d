"""Documents, receipts, questions and answers, and how long a company keeps its candidates."""

from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE identity.companies
            ADD has_paperwork boolean NOT NULL DEFAULT false,
            ADD candidate_retention_days bigint;
        ALTER TABLE identity.agent_memberships ADD answers jsonb;
        CREATE INDEX ix_join_requests_phone_number ON identity.join_requests (phone_number);

        CREATE TABLE identity.document_versions (
            id uuid CONSTRAINT pk_document_versions PRIMARY KEY,
            document_id uuid NOT NULL,
            company_id uuid CONSTRAINT fk_document_versions_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            number bigint NOT NULL,
            title text NOT NULL,
            kind varchar(16) NOT NULL,
            required boolean NOT NULL,
            text text,
            pdf bytea,
            is_pdf boolean NOT NULL,
            sha256 text NOT NULL,
            created_at timestamptz NOT NULL,
            published_at timestamptz,
            ended_at timestamptz
        );
        CREATE UNIQUE INDEX ux_document_versions_current ON identity.document_versions (document_id)
            WHERE published_at IS NOT NULL AND ended_at IS NULL;
        CREATE INDEX ix_document_versions_company_id_created_at
            ON identity.document_versions (company_id, created_at);

        CREATE TABLE identity.receipts (
            id uuid CONSTRAINT pk_receipts PRIMARY KEY,
            version_id uuid NOT NULL CONSTRAINT fk_receipts_version_id
                REFERENCES identity.document_versions ON DELETE RESTRICT,
            company_id uuid CONSTRAINT fk_receipts_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            accepted_at timestamptz NOT NULL,
            withdrawn_at timestamptz,
            proven_by varchar(16),
            proven_at timestamptz,
            user_id uuid CONSTRAINT fk_receipts_user_id
                REFERENCES identity.users ON DELETE RESTRICT,
            name text,
            phone_number varchar(32),
            address text
        );
        CREATE INDEX ix_receipts_company_id_accepted_at_id
            ON identity.receipts (company_id, accepted_at, id);
        CREATE INDEX ix_receipts_withdrawn ON identity.receipts (company_id, withdrawn_at)
            WHERE withdrawn_at IS NOT NULL;
        CREATE INDEX ix_receipts_user_id ON identity.receipts (user_id);
        CREATE INDEX ix_receipts_version_id ON identity.receipts (version_id);

        CREATE TABLE identity.questions (
            company_id uuid CONSTRAINT fk_questions_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            key text,
            label text NOT NULL,
            type varchar(16) NOT NULL,
            required boolean NOT NULL,
            options text[],
            place bigint,
            CONSTRAINT pk_questions PRIMARY KEY (company_id, key)
        )
    """)
