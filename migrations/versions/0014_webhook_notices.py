"""Whether a webhook's owner has been told that the portal turned it off."""

from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.execute(
        "ALTER TABLE integrations.webhook_endpoints ADD owner_is_told boolean NOT NULL DEFAULT true"
    )
