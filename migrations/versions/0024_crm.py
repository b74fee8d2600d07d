"""A company's connection to its CRM, and who is who there."""

from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE integrations.crm_connections (
            id uuid CONSTRAINT pk_crm_connections PRIMARY KEY,
            company_id uuid NOT NULL CONSTRAINT ux_crm_connections_company_id UNIQUE
                CONSTRAINT fk_crm_connections_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            owner_id uuid CONSTRAINT fk_crm_connections_owner_id
                REFERENCES identity.users ON DELETE RESTRICT,
            kind varchar(16) NOT NULL,
            host text NOT NULL,
            sealed_address text NOT NULL,
            maker_id text NOT NULL,
            departments jsonb NOT NULL,
            after_position bigint,
            trouble varchar(16),
            failures bigint NOT NULL,
            free_at timestamptz NOT NULL,
            created_at timestamptz NOT NULL
        );

        CREATE TABLE integrations.crm_links (
            connection_id uuid CONSTRAINT fk_crm_links_connection_id
                REFERENCES integrations.crm_connections ON DELETE CASCADE,
            user_id uuid CONSTRAINT fk_crm_links_user_id
                REFERENCES identity.users ON DELETE RESTRICT,
            crm_user_id text,
            if_unmatched varchar(16) NOT NULL DEFAULT 'Look',
            is_dismissed boolean,
            takes_back boolean NOT NULL DEFAULT true,
            office_id uuid,
            tried_email_hash bytea,
            tried_at timestamptz,
            trouble varchar(16),
            is_told boolean NOT NULL DEFAULT false,
            changed_at timestamptz NOT NULL,
            due_at timestamptz,
            version bigint NOT NULL DEFAULT 0,
            CONSTRAINT pk_crm_links PRIMARY KEY (connection_id, user_id),
            CONSTRAINT ux_crm_links_connection_id_crm_user_id UNIQUE (connection_id, crm_user_id)
        );
        CREATE INDEX ix_crm_links_due ON integrations.crm_links (connection_id, due_at)
            WHERE due_at IS NOT NULL;
        CREATE INDEX ix_crm_links_troubled ON integrations.crm_links (connection_id)
            WHERE trouble IS NOT NULL;

        CREATE TABLE integrations.crm_staff_matches (
            connection_id uuid CONSTRAINT fk_crm_staff_matches_connection_id
                REFERENCES integrations.crm_connections ON DELETE CASCADE,
            phone_number varchar(32),
            crm_user_id text NOT NULL,
            draft_id uuid,
            staff_record_id uuid CONSTRAINT fk_crm_staff_matches_staff_record_id
                REFERENCES identity.staff_records ON DELETE RESTRICT,
            created_at timestamptz NOT NULL,
            CONSTRAINT pk_crm_staff_matches PRIMARY KEY (connection_id, phone_number)
        )
    """)
