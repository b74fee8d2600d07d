"""The check value by which the database knows its secret key. It gives nothing of the key away."""

from sqlalchemy import CheckConstraint, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core.db import schema
from portal.core.db.session import Model, db
from portal.core.signing import keyed_hash
from portal.settings import SettingsError


class WrongSecretKey(SettingsError):
    def __init__(self) -> None:
        super().__init__(
            "the secret key is not this installation's: set PORTAL_SECRET_KEY to the right one, "
            "or put back the data folder's secret-key file. "
            "To move to another key, run `portal secret-key change`"
        )


class KeyCheck(Model):
    __tablename__ = "secret_key_check"
    __table_args__ = (CheckConstraint("id", name="one_row"),)

    id: Mapped[bool] = mapped_column(primary_key=True, default=True)
    value: Mapped[str]


def key_check() -> str:
    """The check value of this process's key. Every release's backups carry it."""
    return keyed_hash("backup").hex()


def stored_key_check() -> str | None:
    """The database's check value, or None if an earlier release left it without one."""
    return db.session.scalar(select(KeyCheck.value)) if schema.has_table(KeyCheck) else None


def store_first_key_check(value: str) -> None:
    db.session.execute(insert(KeyCheck).values(value=value).on_conflict_do_nothing())


def replace_key_check(value: str) -> None:
    db.session.merge(KeyCheck(id=True, value=value))
