"""Why someone was removed stays on their period in the team when they come back.

Search finds an accepted invitation by the company's own name for the member.
"""

from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.execute("""
        ALTER TABLE identity.team_spells ADD end_reason text;
        CREATE INDEX ix_team_spells_membership_id ON identity.team_spells (membership_id)
            WHERE ended_at IS NOT NULL
    """)
    op.execute("""
        UPDATE identity.company_invitations invitation
        SET account_search_key = concat_ws(' ', account_search_key, invited_as_key)
        FROM identity.agent_memberships membership
        WHERE (membership.company_id, user_id) = (invitation.company_id, accepted_by_user_id)
            AND strpos(concat_ws(' ', search_key, account_search_key), invited_as_key) = 0
    """)
