"""A hold that only a delivery ends, and what a failed check by call gives back."""

from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE notifications.holds ADD needs_a_delivery_until timestamptz;
        ALTER TABLE notifications.call_checks ADD counters bytea[]
    """)
