"""Indexes for search. They need no extension: pg_trgm sees no Cyrillic in a C locale."""

from alembic import op

revision = "0008"
down_revision = "0007"

SQL = """
ALTER TABLE identity.agent_memberships
    ADD known_phone text NOT NULL DEFAULT '', ADD name_keys text NOT NULL DEFAULT '';

CREATE FUNCTION identity.copy_for_search() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT coalesce(NEW.last_phone, phone_number),
        concat_ws(chr(10), coalesce(NEW.last_search_key, search_key), NEW.invited_as_key)
    INTO NEW.known_phone, NEW.name_keys FROM identity.users WHERE id = NEW.user_id;
    RETURN NEW;
END $$;
CREATE TRIGGER copy_for_search BEFORE INSERT OR UPDATE ON identity.agent_memberships
    FOR EACH ROW EXECUTE FUNCTION identity.copy_for_search();

CREATE FUNCTION identity.touch_memberships() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE identity.agent_memberships SET name_keys = '' WHERE user_id = NEW.id;
    RETURN NULL;
END $$;
CREATE TRIGGER touch_memberships AFTER UPDATE OF phone_number, search_key ON identity.users
    FOR EACH ROW EXECUTE FUNCTION identity.touch_memberships();

UPDATE identity.agent_memberships SET name_keys = '';

-- Each run of two or three characters, marked so that companies hardly ever share an entry.
CREATE FUNCTION identity.fragments(company uuid, one text, two text, three text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE COST 1000 AS $$
DECLARE
    mark text := left(company::text, 8);
    whole text;
    runs text[] := '{}';
BEGIN
    FOREACH whole IN ARRAY ARRAY[one, two, nullif(three, two)] LOOP
        FOR start IN 1 .. coalesce(length(whole), 0) - 1 LOOP
            runs := runs || (mark || substr(whole, start, 2)) || (mark || substr(whole, start, 3));
        END LOOP;
    END LOOP;
    RETURN runs;
END $$;
CREATE INDEX ix_agent_memberships_search ON identity.agent_memberships
    USING gin (identity.fragments(company_id, known_phone, name_keys, ''));
CREATE INDEX ix_agent_memberships_counts ON identity.agent_memberships (company_id, status);

ALTER TABLE identity.company_invitations ADD is_indexed boolean NOT NULL DEFAULT false;
CREATE INDEX ix_company_invitations_unindexed ON identity.company_invitations (company_id)
    WHERE status <> 'Pending' AND NOT is_indexed;
CREATE INDEX ix_company_invitations_search ON identity.company_invitations
    USING gin (identity.fragments(company_id, phone_number, search_key, account_search_key))
    WHERE is_indexed;
"""


def upgrade() -> None:
    op.execute(SQL)
