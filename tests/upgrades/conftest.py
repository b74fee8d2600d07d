import json
from contextlib import contextmanager
from datetime import datetime

import pytest

from portal.app import create_app
from portal.core.db.session import db
from portal.core.installation import open_installation
from portal.settings import Settings
from tests.support.databases import scratch_database
from tests.support.fake_provider import Reply, fake_provider
from tests.support.installations import Installation, answer
from tests.support.world import World
from tests.upgrades.database import load_as_released, released_key
from tests.upgrades.files import FIRST, RELEASES
from tests.upgrades.reading import api_of, at


def restore(installation, backup):
    """The one call of `portal restore`. The tests expect sessions and sign-ins to survive it."""
    answer(installation.run("restore", backup, "--move"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def manifest(release):
    return json.loads(release.manifest.read_text())


@contextmanager
def database_as_released(server_url, release=FIRST):
    with scratch_database(server_url) as url:
        settings = Settings(database_url=url, secret_key=released_key(release))
        load_as_released(release, settings)
        yield settings


@pytest.fixture(scope="module")
def as_released(server_url, release):
    with database_as_released(server_url, release) as settings:
        yield settings


@pytest.fixture(scope="module", params=["restored", "migrated in place"])
def upgraded(request, release, server_url, tmp_path_factory):
    """The settings of the stored copy, once today's command has opened it."""
    folder = tmp_path_factory.mktemp("upgraded")
    if request.param == "restored":
        installation = Installation(folder)
        restore(installation, release.backup)
        with open_installation(Settings(data_dir=installation.data_dir)) as settings:
            yield settings
    else:
        with database_as_released(server_url, release) as settings:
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


@pytest.fixture
def owner(copy, manifest):
    agency = manifest["companies"]["agency"]
    return api_of(copy, agency["ownerId"], agency["id"])


@pytest.fixture
def browser(copy, manifest):
    """The owner's, with the cookie that the release gave it."""
    browser = copy.browser()
    browser.http.set_cookie("portal_session", manifest["session"])
    return browser


@pytest.fixture
def receiver(copy):
    """Stands at the stored webhook's and apps' addresses, so that the worker calls nothing else."""
    copy.configure(webhooks_allow_private=True)
    with fake_provider() as server:
        server.always(Reply(status=204))
        copy.rows("UPDATE integrations.webhook_endpoints SET url = :url", url=server.url)
        copy.rows(
            "UPDATE integrations.apps SET backchannel_logout_uri = :url", url=f"{server.url}/out"
        )
        yield server
