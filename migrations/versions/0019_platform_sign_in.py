"""How and when a session was proven, and when an account was last signed out everywhere."""

from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE identity.users ADD signed_out_at timestamptz;
        ALTER TABLE identity.sessions
            ADD proof varchar(16),
            ADD proven_at timestamptz,
            ADD platform_sid text,
            ADD platform_issued_at timestamptz;
        CREATE INDEX ix_sessions_platform_sid ON identity.sessions (platform_sid)
    """)
