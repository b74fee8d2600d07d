"""The numbers that accounts have left, filled from what is known of earlier moves."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.execute("""
        CREATE TABLE identity.former_phones (
            phone_number varchar(32) NOT NULL,
            left_at timestamptz NOT NULL,
            user_id uuid NOT NULL,
            CONSTRAINT pk_former_phones PRIMARY KEY (phone_number, left_at, user_id),
            CONSTRAINT fk_former_phones_user_id
                FOREIGN KEY (user_id) REFERENCES identity.users (id) ON DELETE RESTRICT
        );
        CREATE INDEX ix_former_phones_user_id ON identity.former_phones (user_id);
        CREATE TABLE identity.erased_phones (
            subject_id uuid NOT NULL,
            sealed text NOT NULL,
            created_at timestamptz NOT NULL,
            CONSTRAINT pk_erased_phones PRIMARY KEY (subject_id, sealed)
        )
    """)
    # As a key, each new version waited for every foreign key's check of the company.
    op.execute("ALTER TABLE identity.companies DROP CONSTRAINT ux_companies_id_access_version")
    # A move was not recorded, so the last time that the account was seen with a number stands in.
    op.execute("""
        INSERT INTO identity.former_phones
        SELECT seen.phone, max(seen.at), seen.user_id
        FROM (
            SELECT updated_by_user_id, phone_number, updated_at FROM identity.company_invitations
            WHERE status IN ('Accepted', 'Declined')
            UNION ALL
            SELECT user_id, last_phone, ended_at FROM identity.agent_memberships
            WHERE ended_at IS NOT NULL
            UNION ALL
            SELECT user_id, phone_number, created_at FROM identity.join_requests
            UNION ALL
            SELECT (payload ->> 'userId')::uuid, payload ->> 'phoneNumber', created_at
            FROM identity.events
            WHERE type = 'pin.identity.member-changed.v1' AND payload ->> 'status' = 'Active'
        ) AS seen (user_id, phone, at)
        JOIN identity.users ON users.id = seen.user_id
        WHERE seen.phone <> users.phone_number
            AND starts_with(seen.phone, '+') AND starts_with(users.phone_number, '+')
        GROUP BY seen.phone, seen.user_id
    """)
