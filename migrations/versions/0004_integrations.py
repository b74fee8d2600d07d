"""API keys, the change feed and webhooks."""

from alembic import op

revision = "0004"
down_revision = "0003"

SQL = """
CREATE INDEX ix_events_feed ON identity.events (company_id, position) WHERE position IS NOT NULL;

CREATE TABLE identity.api_keys (
    id uuid CONSTRAINT pk_api_keys PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_api_keys_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid NOT NULL CONSTRAINT fk_api_keys_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    name text NOT NULL,
    hint text NOT NULL,
    secret_hash bytea NOT NULL CONSTRAINT ux_api_keys_secret_hash UNIQUE,
    created_at timestamptz NOT NULL,
    last_used_at timestamptz,
    revoked_at timestamptz
);
CREATE INDEX ix_api_keys_company_id ON identity.api_keys (company_id);

CREATE SCHEMA integrations;

CREATE TABLE integrations.webhook_endpoints (
    id uuid CONSTRAINT pk_webhook_endpoints PRIMARY KEY,
    company_id uuid NOT NULL CONSTRAINT fk_webhook_endpoints_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    owner_id uuid NOT NULL CONSTRAINT fk_webhook_endpoints_owner_id
        REFERENCES identity.users ON DELETE RESTRICT,
    url text NOT NULL,
    event_types text[] NOT NULL,
    after_position bigint NOT NULL,
    why_off varchar(16),
    secret_generation bigint NOT NULL,
    rotated_at timestamptz,
    free_at timestamptz NOT NULL,
    failing_since timestamptz,
    created_at timestamptz NOT NULL
);
CREATE INDEX ix_webhook_endpoints_company_id ON integrations.webhook_endpoints (company_id);

CREATE TABLE integrations.webhook_deliveries (
    id uuid CONSTRAINT pk_webhook_deliveries PRIMARY KEY,
    endpoint_id uuid NOT NULL CONSTRAINT fk_webhook_deliveries_endpoint_id
        REFERENCES integrations.webhook_endpoints ON DELETE CASCADE,
    event_row_id bigint CONSTRAINT fk_webhook_deliveries_event_row_id
        REFERENCES identity.events ON DELETE RESTRICT,
    status varchar(16) NOT NULL,
    attempts bigint NOT NULL,
    due_at timestamptz NOT NULL,
    tried_at timestamptz,
    http_status bigint,
    failure text,
    created_at timestamptz NOT NULL,
    CONSTRAINT ux_webhook_deliveries_endpoint_id_event_row_id UNIQUE (endpoint_id, event_row_id)
);
CREATE INDEX ix_webhook_deliveries_endpoint_id_created_at_id
    ON integrations.webhook_deliveries (endpoint_id, created_at, id);
CREATE INDEX ix_webhook_deliveries_waiting ON integrations.webhook_deliveries (endpoint_id, due_at)
    WHERE status = 'Waiting';
"""


def upgrade() -> None:
    op.execute(SQL)
