"""The record of job runs, and indexes for large companies and for cleaning up."""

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
"""


def upgrade() -> None:
    op.execute(SQL)
