"""Indexes: a smaller one of events, and those for an invitation's last SMS and a team's size."""

from alembic import op

revision = "0028"
down_revision = "0027"

SQL = """
DROP INDEX identity.ux_events_position;
CREATE UNIQUE INDEX ux_events_position ON identity.events (position) WHERE position IS NOT NULL;

DROP INDEX notifications.ix_sms_messages_invitation_id;
CREATE INDEX ix_sms_messages_invitation_id
    ON notifications.sms_messages (invitation_id, created_at) INCLUDE (kind, status, sent_at);

CREATE INDEX ix_team_spells_company_id_ended_at ON identity.team_spells (company_id, ended_at)
    WHERE ended_at IS NOT NULL;
"""


def upgrade() -> None:
    op.execute(SQL)
