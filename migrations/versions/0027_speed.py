"""Stored counts, an index of answers, cheaper changes to members, and the worker's wait."""

from alembic import op

revision = "0027"
down_revision = "0026"

SQL = """
CREATE TABLE identity.ended_invitation_counts (
    company_id uuid NOT NULL CONSTRAINT fk_ended_invitation_counts_company_id
        REFERENCES identity.companies (id) ON DELETE RESTRICT,
    office_id uuid NOT NULL,
    status varchar(16) NOT NULL,
    count bigint NOT NULL,
    CONSTRAINT pk_ended_invitation_counts PRIMARY KEY (company_id, office_id, status)
);
INSERT INTO identity.ended_invitation_counts
SELECT company_id, coalesce(office_id, '00000000-0000-0000-0000-000000000000'), status, count(*)
FROM identity.company_invitations WHERE is_indexed GROUP BY 1, 2, 3;

CREATE INDEX ix_company_invitations_answers
    ON identity.company_invitations (company_id, coalesce(accepted_at, declined_at))
    INCLUDE (id, office_id, created_at, accepted_at, declined_at)
    WHERE coalesce(accepted_at, declined_at) IS NOT NULL;

-- Editing a role raises a version in each holder's two rows. With room on the page, that touches
-- no index, and the trigger has nothing to copy.
ALTER TABLE identity.agent_memberships SET (fillfactor = 45);
ALTER TABLE identity.users SET (fillfactor = 45);
DROP TRIGGER copy_for_search ON identity.agent_memberships;
CREATE TRIGGER copy_for_search
    BEFORE INSERT OR UPDATE OF user_id, last_phone, last_search_key, invited_as_key, name_keys
    ON identity.agent_memberships FOR EACH ROW EXECUTE FUNCTION identity.copy_for_search();

-- Returns once any transaction that wrote has ended since the snapshot, or after so many pauses.
CREATE FUNCTION identity.wait_for_a_write(seen text, pause float8, pauses int) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    FOR attempt IN 1 .. pauses LOOP
        PERFORM pg_sleep(pause);
        EXIT WHEN pg_current_snapshot()::text <> seen;
    END LOOP;
END $$;
"""


def upgrade() -> None:
    op.execute(SQL)
