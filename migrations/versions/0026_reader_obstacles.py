"""What keeps a reader of the event log from going on."""

from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.execute("ALTER TABLE identity.event_readers ADD COLUMN obstacles jsonb")
