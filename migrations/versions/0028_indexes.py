"""Two indexes that make an event cheaper to write, and an invitation's last SMS to read."""

from alembic import op

revision = "0028"
down_revision = "0027"

SQL = """
DROP INDEX identity.ux_events_position;
CREATE UNIQUE INDEX ux_events_position ON identity.events (position) WHERE position IS NOT NULL;

DROP INDEX notifications.ix_sms_messages_invitation_id;
CREATE INDEX ix_sms_messages_invitation_id
    ON notifications.sms_messages (invitation_id, created_at) INCLUDE (kind, status, sent_at);
"""


def upgrade() -> None:
    op.execute(SQL)
