"""PostgreSQL as it is run out there: behind a stock PgBouncer, managed, and with a standby."""

import zipfile
from contextlib import ExitStack, contextmanager

import psycopg
import pytest
from sqlalchemy import text

from portal.app import create_app
from portal.core.db import idle_connections, schema
from portal.core.db.backups import BackupError, require_whole
from portal.core.db.session import db, transaction
from portal.settings import Settings
from tests.support.api import problem
from tests.support.databases import scratch_database
from tests.support.installations import answer
from tests.support.pgbouncer import through_pgbouncer
from tests.support.races import at_once
from tests.support.replicated import primary_and_standby
from tests.support.waiting import eventually
from tests.support.world import World

pytestmark = pytest.mark.slow

KEY = "a key that only tests use"


@contextmanager
def portal_on(url, tmp_path, **settings):
    app = create_app(Settings(database_url=url, secret_key=KEY, data_dir=tmp_path, **settings))
    try:
        yield World(app)
    finally:
        with app.app_context():
            db.engine.dispose()


@contextmanager
def migrated_on(url, tmp_path):
    with portal_on(url, tmp_path) as world:
        with world.app.app_context():
            schema.migrate()
        yield world


def readiness(world):
    response = world.app.test_client().get("/readyz")
    return response.status_code, response.text.strip()


def sessions_in(url):
    others = "SELECT count(*) - 1 FROM pg_stat_activity WHERE datname = current_database()"
    with psycopg.connect(url) as connection:
        return connection.execute(f"{others} AND backend_type = 'client backend'").fetchone()[0]


@pytest.mark.parametrize(
    ("given", "read"),
    [
        ("u:p@a:6432,b/db?sslmode=require", "u:p@/db?host=a,b&port=6432,5432&{0}&sslmode=require"),
        ("[::1]:1,b:2", "/?host=%3A%3A1,b&port=1,2&{0}"),
        ("a,b/db?target_session_attrs=any", "/db?host=a,b&port=5432,5432&target_session_attrs=any"),
        ("u:with,comma@a/db", "u:with,comma@a/db"),
    ],
)
def test_a_url_may_have_several_hosts(given, read):
    url = Settings(database_url=f"postgres://{given}", secret_key=KEY).database_url

    assert url == "postgresql://" + read.format("target_session_attrs=primary")
    assert Settings(database_url=url, secret_key=KEY).database_url == url  # as a child reads it


def test_it_finds_the_primary_and_follows_a_failover(tmp_path):
    with (
        primary_and_standby() as pair,
        migrated_on(pair.url("standby", "primary"), tmp_path) as world,
    ):
        api = world.owner_api(world.company())
        first = api.invite(phone := world.phone()).json["invitationId"]
        with portal_on(pair.url("standby"), tmp_path) as on_the_standby:
            eventually(lambda: readiness(on_the_standby) == (503, "the database is read-only"))
            eventually(lambda: on_the_standby.count("company_invitations"))

        pair.fail_over()

        assert (api.invite(world.phone()).status_code, readiness(world)) == (201, (200, "ok"))
        assert api.invite(phone).json["invitationId"] == first


def test_a_database_turned_read_only_says_so_and_recovers_by_itself(server_url, tmp_path):
    def turn(value):
        with psycopg.connect(server_url, autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")

    with scratch_database(server_url) as url, migrated_on(url, tmp_path) as world:
        ((name,),), agency = world.rows("SELECT current_database()"), world.company()
        api, guest = world.owner_api(agency), world.user()
        guests_api, invitation_id = world.api(guest), world.invite(agency, guest.phone)
        turn("on")
        with world.app.app_context():
            db.engine.dispose()  # a managed server applies it to open sessions too

        assert readiness(world) == (503, "the database is read-only")
        assert api.get("/companies/my/members").status_code == 200
        assert problem(api.invite(world.phone()))[0] == 503
        assert problem(guests_api.accept(invitation_id))[0] == 503
        assert problem(api.post("/companies/my/offices", {"name": "Центр"}))[0] == 503

        turn("off")
        assert api.invite(world.phone()).status_code == 201


def test_with_no_right_to_make_a_database_a_backup_is_read_back_and_kept(tmp_path, portal):
    with (
        primary_and_standby() as pair,
        psycopg.connect(pair.url("primary"), autocommit=True) as admin,
    ):
        admin.execute("CREATE ROLE tenant LOGIN; ALTER DATABASE postgres OWNER TO tenant")
        file, url = tmp_path / "backup.zip", pair.url("primary").replace("admin@", "tenant@")
        settings = {"database_url": url, "secret_key": KEY}
        portal("migrate", **settings)

        made = answer(portal("backup", "--check", file, **settings))

    assert (made["checkedBy"], file.exists()) == ("Reading", True)
    with zipfile.ZipFile(file) as whole, zipfile.ZipFile(cut := tmp_path / "cut.zip", "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, b"" if name == "identity.role_definitions" else whole.read(name))
    with pytest.raises(BackupError, match="role_definitions has lost rows"):
        require_whole(cut)


def test_an_idle_process_gives_its_connections_back(server_url, tmp_path, monkeypatch):
    monkeypatch.setattr(idle_connections, "IDLE_SECONDS", 0.2)
    with scratch_database(server_url) as url, portal_on(url, tmp_path, database_pool=4) as world:
        others = "SELECT count(*), pg_sleep(0.1) FROM pg_stat_activity WHERE datname = :name"
        others += " AND backend_type = 'client backend'"
        ((name,),) = world.rows("SELECT current_database()")
        assert max(at_once(*[lambda: world.rows(others, name=name)[0][0]] * 8)) <= 4

        eventually(lambda: sessions_in(url) == 0)
        assert world.rows("SELECT 1") == [(1,)]


def test_three_busy_processes_share_a_stock_pgbouncer(server_url, tmp_path):
    """It has 20 connections for their 48, and lends each for a whole session."""
    with ExitStack() as running:
        direct = running.enter_context(scratch_database(server_url))
        url = running.enter_context(through_pgbouncer(direct, as_it_comes=True))
        worlds = [running.enter_context(portal_on(url, tmp_path)) for _ in range(3)]
        served = set()

        def keep_busy(world, number):
            def has_everyone_had_a_turn():
                with world.app.app_context(), transaction():
                    db.session.execute(text("SELECT pg_sleep(0.2)"))
                served.add((world, number))
                return len(served) == 48

            return lambda: eventually(has_everyone_had_a_turn)

        assert all(at_once(*(keep_busy(world, n) for world in worlds for n in range(16))))
