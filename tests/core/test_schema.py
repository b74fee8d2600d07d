import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from portal.app import create_app
from portal.core.db import schema
from portal.core.db.session import Model, db
from portal.settings import SettingsError
from tests.support.databases import scratch_database
from tests.support.world import World


@pytest.fixture
def blank(server_url, base_settings):
    """An installation whose database has never been migrated."""
    with scratch_database(server_url) as url:
        app = create_app(base_settings.model_copy(update={"database_url": url}))
        with app.app_context():
            yield World(app)
            db.engine.dispose()


def test_the_migrations_build_what_the_models_describe(world):
    options = {"include_schemas": True, "compare_server_default": True}
    with world.transaction():
        context = MigrationContext.configure(db.session.connection(), opts=options)
        assert compare_metadata(context, Model.metadata) == []


def test_an_installation_is_ready_once_migrated_and_migrating_again_is_harmless(blank):
    http = blank.app.test_client()
    assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 503)

    schema.migrate()
    schema.migrate()

    assert http.get("/readyz").status_code == 200
    roles = blank.rows("SELECT code, cardinality(permissions) FROM identity.role_definitions")
    assert dict(roles) == {"agent": 0, "agency-owner": 3}


def test_a_database_from_a_newer_release_is_refused(blank):
    schema.migrate()
    blank.rows("UPDATE alembic_version SET version_num = 'future'")

    with pytest.raises(SettingsError, match="newer release"):
        schema.migrate()
