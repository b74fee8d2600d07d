"""Brings the database to this release's schema, and says whether it is there."""

from functools import cache

from sqlalchemy import text

from portal.core.database import db, take_turns, transaction
from portal.core.resources import MIGRATIONS
from portal.settings import SettingsError


def migrate() -> None:
    """In one transaction. Of several processes that start at once, the first does it."""
    if not is_migrated():
        with transaction():
            upgrade_to("head")


def upgrade_to(revision: str) -> None:
    # Here, because Alembic would cost each web process and worker 8 MB for nothing.
    from alembic import command, config

    take_turns_migrating()
    options = config.Config()
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, revision)


def take_turns_migrating() -> None:
    # A migration may take long, but it must not queue behind traffic and block it all meanwhile.
    db.session.execute(text("SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0"))
    take_turns("migrations")
    db.session.execute(text("SET LOCAL lock_timeout = '10s'; SET LOCAL enable_seqscan = on"))


def is_migrated() -> bool:
    with transaction():
        return current_revision() == _revisions()[0]


def current_revision() -> str | None:
    if db.session.scalar(text("SELECT to_regclass('alembic_version')")) is None:
        return None
    revision: str | None = db.session.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and not is_known(revision):
        raise SettingsError(
            f"the database is from a newer release (schema {revision}): upgrade the portal"
        )
    return revision


def is_known(revision: str) -> bool:
    return revision in _revisions()


@cache
def _revisions() -> list[str]:
    """Newest first. A migration's file name begins with its revision."""
    return sorted((path.name[:4] for path in MIGRATIONS.glob("versions/*.py")), reverse=True)
