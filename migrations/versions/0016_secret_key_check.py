"""A check value of the secret key. The portal writes the row once it has tried the key."""

from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.execute(
        """
        CREATE TABLE identity.secret_key_check (
            id boolean CONSTRAINT pk_secret_key_check PRIMARY KEY
                CONSTRAINT ck_secret_key_check_one_row CHECK (id),
            value text NOT NULL
        )
        """
    )
