"""The record of job runs, and indexes for large companies."""

from alembic import op

revision = "0005"
down_revision = "0004"

SQL = """
CREATE TABLE identity.job_records (
    name text CONSTRAINT pk_job_records PRIMARY KEY,
    runs bigint NOT NULL,
    failures bigint NOT NULL,
    succeeded_at timestamptz
);

ALTER TABLE identity.company_invitations ADD account_search_key text;
UPDATE identity.company_invitations
SET account_search_key = coalesce(membership.last_search_key, users.search_key)
FROM identity.agent_memberships membership JOIN identity.users ON users.id = membership.user_id
WHERE membership.company_id = company_invitations.company_id AND users.id = accepted_by_user_id;

DROP INDEX identity.ix_company_invitations_company_id;
CREATE INDEX ix_company_invitations_company_id
    ON identity.company_invitations (company_id, created_at, id) INCLUDE (
        expires_at, accepted_at, declined_at, status, phone_number, search_key, account_search_key
    );
CREATE INDEX ix_company_invitations_counts ON identity.company_invitations (company_id, status);
CREATE INDEX ix_sms_messages_troubled ON notifications.sms_messages (company_id, stale_at)
    WHERE status IN ('Failed', 'Unknown', 'Cancelled');
CREATE INDEX ix_company_invitations_external_id
    ON identity.company_invitations (company_id, external_id) WHERE external_id IS NOT NULL;
CREATE INDEX ix_company_invitations_answerer ON identity.company_invitations (updated_by_user_id)
    WHERE status IN ('Accepted', 'Declined');
CREATE INDEX ix_sms_messages_sent ON notifications.sms_messages (company_id, sent_at)
    WHERE sent_at IS NOT NULL;
"""


def upgrade() -> None:
    op.execute(SQL)
