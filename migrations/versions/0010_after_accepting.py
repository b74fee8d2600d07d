"""An invitation's message and way on; company keys and own permissions; apps and sign-ins."""

from alembic import op

revision = "0010"
down_revision = "0009"

SQL = """
ALTER TABLE identity.company_invitations
    ADD custom_data jsonb,
    ADD message text,
    ADD locale text,
    ADD redirect_url text,
    ADD send_sms boolean NOT NULL DEFAULT true,
    ADD company_key_id uuid;

CREATE TABLE identity.last_typed_invitations (
    company_id uuid CONSTRAINT fk_last_typed_invitations_company_id
        REFERENCES identity.companies ON DELETE RESTRICT,
    user_id uuid CONSTRAINT fk_last_typed_invitations_user_id
        REFERENCES identity.users ON DELETE RESTRICT,
    invitation_id uuid NOT NULL CONSTRAINT fk_last_typed_invitations_invitation_id
        REFERENCES identity.company_invitations ON DELETE RESTRICT,
    CONSTRAINT pk_last_typed_invitations PRIMARY KEY (company_id, user_id)
);

ALTER TABLE identity.agent_memberships
    ADD member_version bigint NOT NULL DEFAULT 0,
    ADD external_id text,
    ADD custom_data jsonb;
UPDATE identity.agent_memberships SET member_version = version, external_id = (
    SELECT external_id FROM identity.company_invitations WHERE id = invitation_id
);
CREATE INDEX ix_agent_memberships_external_id
    ON identity.agent_memberships (company_id, external_id) WHERE external_id IS NOT NULL;

ALTER TABLE identity.companies
    ADD own_permissions text[] NOT NULL DEFAULT '{}',
    ADD app_origins text[] NOT NULL DEFAULT '{}';
ALTER TABLE identity.api_keys ADD scopes text[], ADD permissions text[], ADD expires_at timestamptz;
ALTER TABLE identity.events ADD api_key_id uuid;

CREATE TABLE integrations.apps (
    id uuid CONSTRAINT pk_apps PRIMARY KEY,
    company_id uuid NOT NULL
        CONSTRAINT fk_apps_company_id REFERENCES identity.companies ON DELETE RESTRICT,
    name text NOT NULL,
    redirect_uris text[] NOT NULL,
    home_url text NOT NULL,
    backchannel_logout_uri text,
    secret_hash bytea NOT NULL CONSTRAINT ux_apps_secret_hash UNIQUE,
    secret_made_at timestamptz NOT NULL,
    free_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    deleted_at timestamptz
);
CREATE INDEX ix_apps_company_id ON integrations.apps (company_id);

CREATE TABLE integrations.app_consents (
    user_id uuid CONSTRAINT fk_app_consents_user_id REFERENCES identity.users ON DELETE RESTRICT,
    app_id uuid CONSTRAINT fk_app_consents_app_id REFERENCES integrations.apps,
    scopes text[] NOT NULL,
    given_at timestamptz NOT NULL,
    CONSTRAINT pk_app_consents PRIMARY KEY (user_id, app_id)
);

CREATE TABLE integrations.app_grants (
    id uuid CONSTRAINT pk_app_grants PRIMARY KEY,
    app_id uuid NOT NULL CONSTRAINT fk_app_grants_app_id REFERENCES integrations.apps,
    user_id uuid NOT NULL
        CONSTRAINT fk_app_grants_user_id REFERENCES identity.users ON DELETE RESTRICT,
    token_epoch bigint NOT NULL,
    session_id uuid NOT NULL,
    authenticated_at timestamptz NOT NULL,
    scope text NOT NULL,
    redirect_uri text NOT NULL,
    code_challenge text NOT NULL,
    nonce text,
    generation bigint NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ix_app_grants_app_id ON integrations.app_grants (app_id);
CREATE INDEX ix_app_grants_user_id_app_id ON integrations.app_grants (user_id, app_id);

CREATE TABLE integrations.app_logouts (
    grant_id uuid CONSTRAINT pk_app_logouts PRIMARY KEY,
    app_id uuid NOT NULL CONSTRAINT fk_app_logouts_app_id REFERENCES integrations.apps,
    user_id uuid NOT NULL
        CONSTRAINT fk_app_logouts_user_id REFERENCES identity.users ON DELETE RESTRICT,
    attempts bigint NOT NULL DEFAULT 0,
    due_at timestamptz NOT NULL,
    http_status bigint,
    failure text
);
CREATE INDEX ix_app_logouts_app_id_due_at ON integrations.app_logouts (app_id, due_at);

CREATE TABLE integrations.signing_keys (
    id text CONSTRAINT pk_signing_keys PRIMARY KEY,
    sealed_pem text NOT NULL,
    created_at timestamptz NOT NULL,
    retired_at timestamptz
);
"""


def upgrade() -> None:
    op.execute(SQL)
