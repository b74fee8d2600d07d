"""Inbound hooks, and the calls that they have had."""

from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE identity.inbound_hooks (
            id uuid CONSTRAINT pk_inbound_hooks PRIMARY KEY CONSTRAINT fk_inbound_hooks_id
                REFERENCES identity.api_keys ON DELETE RESTRICT,
            company_id uuid NOT NULL CONSTRAINT fk_inbound_hooks_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            target_role_id uuid NOT NULL CONSTRAINT fk_inbound_hooks_target_role_id
                REFERENCES identity.role_definitions ON DELETE RESTRICT,
            office_id uuid CONSTRAINT fk_inbound_hooks_office_id
                REFERENCES identity.offices ON DELETE RESTRICT,
            invites_per_day bigint NOT NULL,
            field_names jsonb NOT NULL
        );
        CREATE INDEX ix_inbound_hooks_company_id ON identity.inbound_hooks (company_id);

        CREATE TABLE identity.inbound_calls (
            id uuid CONSTRAINT pk_inbound_calls PRIMARY KEY,
            hook_id uuid NOT NULL CONSTRAINT fk_inbound_calls_hook_id
                REFERENCES identity.inbound_hooks ON DELETE RESTRICT,
            company_id uuid NOT NULL CONSTRAINT fk_inbound_calls_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            fields jsonb NOT NULL,
            phones text[] NOT NULL,
            phone_number varchar(32),
            name text,
            external_id text,
            outcome varchar(16) NOT NULL,
            why_waiting varchar(16),
            invitation_id uuid CONSTRAINT fk_inbound_calls_invitation_id
                REFERENCES identity.company_invitations ON DELETE RESTRICT,
            created_at timestamptz NOT NULL
        );
        CREATE INDEX ix_inbound_calls_hook_id_created_at
            ON identity.inbound_calls (hook_id, created_at);
        CREATE INDEX ix_inbound_calls_phone_number ON identity.inbound_calls (phone_number);
        CREATE INDEX ix_inbound_calls_company_id_outcome
            ON identity.inbound_calls (company_id, outcome)
    """)
