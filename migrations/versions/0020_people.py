"""Staff records, pauses, lost phones, merged accounts, and roles that only hire."""

from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    _narrower_rights()
    _members()
    _accounts()
    _staff_records()
    _recovery_requests()


def _narrower_rights() -> None:
    op.execute("""
        ALTER TABLE identity.role_definitions ADD hiring_only boolean NOT NULL DEFAULT false;
        ALTER TABLE identity.api_keys ADD hiring_only boolean NOT NULL DEFAULT false
    """)


def _members() -> None:
    op.execute("""
        ALTER TABLE identity.agent_memberships
            ADD email text,
            ADD clashes jsonb,
            ADD paused_at timestamptz,
            ADD paused_for varchar(16),
            ADD pause_reason text;
        CREATE INDEX ix_agent_memberships_email ON identity.agent_memberships (company_id, email)
            WHERE email IS NOT NULL;
        CREATE INDEX ix_agent_memberships_clashes ON identity.agent_memberships (company_id)
            WHERE clashes IS NOT NULL;
        ALTER TABLE identity.company_invitations ADD new_person boolean NOT NULL DEFAULT false
    """)
    # Twins keep their ids. The mark is what lets Team point them out.
    op.execute("""
        UPDATE identity.agent_memberships
        SET clashes = jsonb_build_object('external_id', external_id)
        WHERE status = 'Active' AND (company_id, external_id) IN (
            SELECT company_id, external_id FROM identity.agent_memberships
            WHERE status = 'Active' AND external_id <> '' GROUP BY 1, 2 HAVING count(*) > 1
        )
    """)


def _accounts() -> None:
    op.execute("""
        ALTER TABLE identity.users
            ADD last_used_at timestamptz,
            ADD merged_into_user_id uuid CONSTRAINT fk_users_merged_into_user_id
                REFERENCES identity.users ON DELETE RESTRICT;
        CREATE INDEX ix_users_merged_into_user_id ON identity.users (merged_into_user_id)
            WHERE merged_into_user_id IS NOT NULL;
        ALTER TABLE notifications.sms_messages ADD code_hash bytea
    """)
    # Use was not recorded, so the latest trace of it stands in.
    op.execute("""
        UPDATE identity.users SET last_used_at = seen.at
        FROM (
            SELECT user_id, max(at) AS at FROM (
                SELECT user_id, created_at FROM identity.sessions
                UNION ALL
                SELECT user_id, created_at FROM identity.known_browsers
                UNION ALL
                SELECT actor_id, created_at FROM identity.events WHERE api_key_id IS NULL
                UNION ALL
                SELECT user_id, expires_at - interval '30 days' FROM integrations.app_grants
            ) AS traces (user_id, at) GROUP BY user_id
        ) AS seen
        WHERE seen.user_id = users.id
    """)


def _staff_records() -> None:
    op.execute("""
        ALTER TABLE identity.companies ADD has_staff_records boolean NOT NULL DEFAULT false;
        ALTER TABLE identity.import_drafts ADD is_staff boolean NOT NULL DEFAULT false;
        CREATE TABLE identity.staff_records (
            id uuid CONSTRAINT pk_staff_records PRIMARY KEY,
            company_id uuid NOT NULL CONSTRAINT fk_staff_records_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            phone_number varchar(32) NOT NULL,
            status varchar(16) NOT NULL,
            name text,
            search_key text NOT NULL,
            target_role_id uuid NOT NULL CONSTRAINT fk_staff_records_target_role_id
                REFERENCES identity.role_definitions ON DELETE RESTRICT,
            office_id uuid CONSTRAINT fk_staff_records_office_id
                REFERENCES identity.offices ON DELETE RESTRICT,
            external_id text,
            email text,
            joined_at timestamptz NOT NULL,
            new_person boolean NOT NULL,
            role_given_by uuid CONSTRAINT fk_staff_records_role_given_by
                REFERENCES identity.users ON DELETE RESTRICT,
            user_id uuid CONSTRAINT fk_staff_records_user_id
                REFERENCES identity.users ON DELETE RESTRICT,
            created_at timestamptz NOT NULL,
            ended_at timestamptz
        );
        CREATE UNIQUE INDEX ux_staff_records_listed
            ON identity.staff_records (company_id, phone_number)
            WHERE status IN ('Waiting', 'Declined');
        CREATE INDEX ix_staff_records_company_id_status_joined_at_id
            ON identity.staff_records (company_id, status, joined_at, id);
        CREATE INDEX ix_staff_records_phone_number ON identity.staff_records (phone_number);
        CREATE INDEX ix_staff_records_user_id ON identity.staff_records (user_id);

        ALTER TABLE identity.team_spells
            ALTER membership_id DROP NOT NULL,
            ADD staff_record_id uuid CONSTRAINT fk_team_spells_staff_record_id
                REFERENCES identity.staff_records ON DELETE RESTRICT;
        CREATE UNIQUE INDEX ux_team_spells_staff_record ON identity.team_spells (staff_record_id)
            WHERE staff_record_id IS NOT NULL;

        ALTER TABLE notifications.complaints
            DROP CONSTRAINT pk_complaints,
            ADD id uuid NOT NULL DEFAULT gen_random_uuid() CONSTRAINT pk_complaints PRIMARY KEY,
            ADD CONSTRAINT ux_complaints_invitation_id UNIQUE (invitation_id),
            ADD staff_record_id uuid CONSTRAINT ux_complaints_staff_record_id UNIQUE
                CONSTRAINT fk_complaints_staff_record_id
                REFERENCES identity.staff_records ON DELETE RESTRICT;
        ALTER TABLE notifications.complaints
            ALTER invitation_id DROP NOT NULL, ALTER id DROP DEFAULT
    """)


def _recovery_requests() -> None:
    op.execute("""
        CREATE TABLE identity.recovery_requests (
            id uuid CONSTRAINT pk_recovery_requests PRIMARY KEY,
            company_id uuid NOT NULL CONSTRAINT fk_recovery_requests_company_id
                REFERENCES identity.companies ON DELETE RESTRICT,
            user_id uuid NOT NULL CONSTRAINT fk_recovery_requests_user_id
                REFERENCES identity.users ON DELETE RESTRICT,
            phone_number varchar(32) NOT NULL,
            status varchar(16) NOT NULL,
            vouched_by_user_id uuid NOT NULL CONSTRAINT fk_recovery_requests_vouched_by_user_id
                REFERENCES identity.users ON DELETE RESTRICT,
            vouched_by_key_id uuid,
            created_at timestamptz NOT NULL,
            proven_at timestamptz,
            expires_at timestamptz NOT NULL
        );
        CREATE INDEX ix_recovery_requests_user_id ON identity.recovery_requests (user_id)
    """)
