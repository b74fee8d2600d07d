"""What lets an invitation be written in one statement."""

from alembic import op

revision = "0007"
down_revision = "0006"

SQL = """
ALTER TABLE identity.companies ADD access_version bigint NOT NULL DEFAULT 0,
    ADD CONSTRAINT ux_companies_id_access_version UNIQUE (id, access_version);

CREATE FUNCTION identity.undo() RETURNS boolean LANGUAGE plpgsql AS
    $$ BEGIN RAISE 'a step of the statement did not apply, so the portal undoes it'; END $$;
"""


def upgrade() -> None:
    op.execute(SQL)
