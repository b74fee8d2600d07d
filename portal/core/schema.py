"""Brings the database to this release's schema, and says whether it is there."""

from functools import cache

import flask_migrate
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from portal.core.database import db, transaction
from portal.core.resources import MIGRATIONS
from portal.settings import SettingsError


def migrate() -> None:
    if not is_migrated():
        flask_migrate.upgrade()


def is_migrated() -> bool:
    with transaction():
        revision = MigrationContext.configure(db.session.connection()).get_current_revision()
    if revision is not None and revision not in _revisions():
        raise SettingsError(
            f"the database is from a newer release (schema {revision}): upgrade the portal"
        )
    return revision == _revisions()[0]


@cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory(MIGRATIONS).walk_revisions()]
