"""A version for each account, and keys that may sync a platform's own records."""

from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE identity.users ADD version bigint NOT NULL DEFAULT 1;
        CREATE INDEX ix_users_created_at_id ON identity.users (created_at, id);
        ALTER TABLE identity.operator_keys ADD may_sync boolean NOT NULL DEFAULT false
    """)
