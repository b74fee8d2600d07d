"""Brings the database to this release's schema, and says whether it is there."""

from functools import cache

from sqlalchemy import text

from portal.core.db.session import Model, advisory_lock, db, transaction
from portal.core.resources import MIGRATIONS
from portal.settings import SettingsError


def migrate() -> None:
    """Migrates in one transaction. Of several processes that start at once, the first does it."""
    if not is_migrated():
        with transaction():
            upgrade_to("head")


def upgrade_to(revision: str) -> None:
    # Here, because Alembic would cost each web process and worker 8 MB for nothing.
    from alembic import command, config

    lock_migrations()
    options = config.Config()
    options.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(options, revision)


def lock_migrations() -> None:
    # A migration may take long, but it must not queue behind traffic and block it all meanwhile.
    db.session.execute(text("SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0"))
    advisory_lock("migrations")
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


def has_table(model: type[Model]) -> bool:
    """Whether the model's table exists, which in an earlier release's schema it may not."""
    found = db.session.scalar(text("SELECT to_regclass(:name)"), {"name": str(model.__table__)})
    return found is not None


def is_known(revision: str) -> bool:
    return revision in _revisions()


@cache
def _revisions() -> list[str]:
    """The revisions, newest first, from the beginnings of the migrations' file names."""
    return sorted((path.name[:4] for path in MIGRATIONS.glob("versions/*.py")), reverse=True)
