import json
from contextlib import contextmanager
from datetime import datetime

import pytest

from portal.app import create_app
from portal.core.database import db
from portal.core.installation import open_installation
from portal.settings import Settings
from tests.released.database import load_as_released, released_key
from tests.released.files import BACKUP, MANIFEST
from tests.released.reading import at
from tests.support.databases import scratch_database
from tests.support.installations import Installation, answer
from tests.support.world import World


@pytest.fixture(scope="module")
def manifest():
    return json.loads(MANIFEST.read_text())


@contextmanager
def database_as_released(server_url):
    with scratch_database(server_url) as url:
        settings = Settings(database_url=url, secret_key=released_key())
        load_as_released(settings)
        yield settings


@pytest.fixture(scope="module")
def as_released(server_url):
    with database_as_released(server_url) as settings:
        yield settings


@pytest.fixture(scope="module", params=["restored", "migrated in place"])
def upgraded(request, server_url, tmp_path_factory):
    """The settings of the stored copy, once today's command has opened it."""
    folder = tmp_path_factory.mktemp("upgraded")
    if request.param == "restored":
        installation = Installation(folder)
        answer(installation.run("restore", BACKUP))
        with open_installation(Settings(data_dir=installation.data_dir)) as settings:
            yield settings
    else:
        with database_as_released(server_url) as settings:
            given = settings.model_dump(include={"database_url", "secret_key"})
            migration = Installation(folder, **given).run("migrate")
            assert migration.returncode == 0, migration.stderr
            yield settings


@pytest.fixture
def copy(upgraded, manifest, tmp_path):
    """A world on the test's own clone of it, at the time of the backup."""
    with (
        scratch_database(upgraded.database_url, cloned=True) as url,
        at(datetime.fromisoformat(manifest["takenAt"])),
    ):
        own = {"database_url": url, "data_dir": tmp_path, "base_url": manifest["baseUrl"]}
        app = create_app(upgraded.model_copy(update=own))
        yield World(app)
        with app.app_context():
            db.engine.dispose()
