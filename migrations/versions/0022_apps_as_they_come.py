"""Apps without PKCE, the e-mail claim, repeated refreshes, and how an app is doing."""

from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE integrations.apps
            ADD require_pkce boolean NOT NULL DEFAULT true,
            ADD email_claim varchar(16) NOT NULL DEFAULT 'Fixed',
            ADD post_logout_redirect_uris text[] NOT NULL DEFAULT '{}',
            ADD last_sign_in_at timestamptz,
            ADD last_refresh_at timestamptz,
            ADD last_mistake varchar(16),
            ADD last_mistake_detail text,
            ADD last_mistake_at timestamptz;
        ALTER TABLE integrations.app_grants
            ALTER code_challenge DROP NOT NULL,
            ADD recent_answers jsonb;
        ALTER TABLE integrations.app_logouts ALTER due_at DROP NOT NULL;
        ALTER TABLE identity.agent_memberships ADD approved_email text;
        ALTER TABLE identity.staff_records ADD approved_email text
    """)
    # The scope `email` was ignored, so an app may have asked for it all along. Its next refresh
    # must not be refused for asking, and its next silent sign-in must not need a new consent.
    op.execute("""
        UPDATE integrations.app_grants SET scope = scope || ' email'
        WHERE scope LIKE '%offline_access%';
        UPDATE integrations.app_consents SET scopes = array_prepend('email', scopes)
    """)
