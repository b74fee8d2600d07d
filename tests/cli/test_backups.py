import json
import stat
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

from portal.app import create_app
from portal.core.db import backups, schema
from portal.core.db.session import db, transaction
from portal.core.embedded import EmbeddedPostgres
from tests.support.databases import contents, scratch_database
from tests.support.installations import Installation, answer, complaint
from tests.support.integrations import api_key, receiving
from tests.support.journey import browser_at, hire, sign_in
from tests.support.lists import paste
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.support.debian_postgres"]

OWNER, ANNA = "+79000000001", "+79123456789"
OTHER_KEY = "another installation's key"

# Each finds the rows of a change that was copied in part.
TORN = [
    """SELECT id FROM identity.company_invitations i
       WHERE version <> (SELECT count(*) FROM identity.events WHERE subject_id = i.id)""",
    """SELECT id FROM identity.events WHERE type LIKE '%invitation-changed%'
       AND subject_id NOT IN (SELECT id FROM identity.company_invitations)""",
    """SELECT i.id, r.key FROM identity.company_invitations i
       FULL JOIN identity.idempotency_records r
           ON substring(r.result::text, '[0-9a-f-]{36}') = i.id::text
       WHERE i.id IS NULL OR r.key IS NULL""",
]
WITHOUT_AN_SMS = """
    SELECT id FROM identity.company_invitations
    EXCEPT SELECT invitation_id FROM notifications.sms_messages
"""


def rows(url, sql):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def connected(settings, url):
    with create_app(settings.model_copy(update={"database_url": url})).app_context():
        yield
        db.engine.dispose()


@pytest.fixture
def target(server_url):
    with scratch_database(server_url) as url:
        yield url


@pytest.fixture
def file(tmp_path):
    return tmp_path / "portal.zip"


@pytest.fixture
def backed_up(world, agency, run, file):
    world.member(agency)
    answer(run("backup", file))


def rewrite(file, change):
    with zipfile.ZipFile(file) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def edit_manifest(file, **fields):
    def change(members):
        members["manifest.json"] = json.dumps(json.loads(members["manifest.json"]) | fields)

    rewrite(file, change)


def test_a_backup_under_load_moves_to_an_outside_server_and_the_journey_works_on_it(
    tmp_path, portal, file, debian_server_url
):
    old = Installation(tmp_path)
    here = {"data_dir": old.data_dir}
    acknowledged, enough = [], threading.Event()

    def load(prefix):
        for number in range(5000):
            if enough.is_set():
                return
            invited = server.invite(token, f"{prefix}{number:07}")
            acknowledged.append(invited.json()["invitationId"])

    with old.serve("serve", "--workers", "1") as server, ThreadPoolExecutor() as pool:
        made = answer(portal("company", "create", "--name", "Дом", "--owner-phone", OWNER, **here))
        owner = ["--user", made["ownerUserId"], "--company", made["companyId"]]
        token = answer(portal("token", *owner, **here))["accessToken"]
        session = sign_in(old, server, OWNER).http
        clients = [pool.submit(load, prefix) for prefix in ("+7916", "+7926", "+7903")]
        try:
            eventually(lambda: len(acknowledged) >= 20)
            before = set(acknowledged)
            answer(portal("backup", file, **here))
            so_far = len(acknowledged)
            eventually(lambda: len(acknowledged) > so_far + len(clients))
        finally:
            enough.set()
        assert [client.result() for client in clients] == [None] * 3

    with zipfile.ZipFile(file) as archive, scratch_database(debian_server_url) as url:
        outside = {"database_url": url, "secret_key": archive.read("secret-key").decode()}
        answer(portal("restore", file, "--move", **outside, **here))

        copied = {str(id_) for (id_,) in rows(url, "SELECT id FROM identity.company_invitations")}
        assert before <= copied < set(acknowledged)
        assert [rows(url, torn) for torn in TORN] == [[]] * len(TORN)

        (tmp_path / "new").mkdir()
        new = Installation(tmp_path / "new", **outside)
        with new.serve("serve", "--workers", "1") as server:
            hire(new, server, lambda: server.invite(token, ANNA), ANNA, "Анна")
            olga = browser_at(server)
            olga.http._cookies = session._cookies
            assert "Анна" in olga.get(f"/c/{made['companyId']}/team").text
            assert rows(url, WITHOUT_AN_SMS) == []


def test_every_table_is_copied_as_it_was_when_the_backup_began(
    world, agency, run, file, debian_server_url, monkeypatch
):
    with receiving(world, agency):
        world.member(agency, name='Анна "\\N" д\'Арк \\. 🙂')
        paste(world.browser(agency.owner), agency, "Борис\t+79160000000")
    api_key(world, agency)
    assert run("migrate").returncode == 0  # the world has not yet remembered its key
    before, copy_out = contents(world.settings.database_url), backups._copy_out

    def copy_beside_a_change(table, archive):
        with ThreadPoolExecutor() as another_connection:
            another_connection.submit(world.member, agency).result()
        return copy_out(table, archive)

    monkeypatch.setattr(backups, "_copy_out", copy_beside_a_change)
    written = answer(run("backup", file))

    with scratch_database(debian_server_url) as url:
        assert answer(run("restore", file, "--move", database_url=url)) == written | {
            "removals": None
        }
        assert contents(url) == before != contents(world.settings.database_url)
    assert written["rows"] == sum(map(len, before.values())) - 1  # the schema's revision


def test_an_earlier_releases_backup_is_restored_and_migrated(world, run, file, server_url, target):
    with scratch_database(server_url) as old:
        with connected(world.settings, old), transaction():
            schema.upgrade_to("0001")
        rows(
            old,
            "INSERT INTO identity.companies"
            " VALUES (gen_random_uuid(), 'Дом', 'Agency', 'Active', 'UTC', now())",
        )
        answer(run("backup", file, database_url=old))
        assert run("migrate", database_url=old).returncode == 0

        answer(run("restore", file, "--move", database_url=target))

        assert contents(target) == contents(old)
    assert answer(run("company", "list", database_url=target))["name"] == "Дом"


def flip_a_byte(file):
    rewrite(file, lambda _: None)  # uncompressed, so only the checksum can tell
    file.write_bytes(file.read_bytes().replace(b"\tAgency\tActive\t", b"\tAgency Active\t"))


def make_foreign(members):
    members.clear()
    members["notes.txt"] = "something else"


NOT_WHOLE = "not a whole backup"
FAULTS = {
    "empty": (lambda file: file.write_bytes(b""), NOT_WHOLE),
    "truncated": (lambda file: file.write_bytes(file.read_bytes()[:-200]), NOT_WHOLE),
    "a changed byte": (flip_a_byte, NOT_WHOLE),
    "another zip": (lambda file: rewrite(file, make_foreign), NOT_WHOLE),
    "a lost table": (lambda file: rewrite(file, lambda m: m.pop("identity.events")), NOT_WHOLE),
    "lost rows": (lambda f: rewrite(f, lambda m: m.update({"identity.events": ""})), NOT_WHOLE),
    "a newer schema": (lambda file: edit_manifest(file, revision="9999"), "newer release"),
    "a newer format": (lambda file: edit_manifest(file, format=99), "newer release"),
}


@pytest.mark.usefixtures("backed_up")
def test_a_bad_file_is_refused_in_one_line_and_changes_nothing(run, file, target):
    assert run("migrate", database_url=target).returncode == 0
    whole, before = file.read_bytes(), contents(target)

    for fault, (spoil, words) in FAULTS.items():
        file.write_bytes(whole)
        spoil(file)
        assert words in complaint(run("restore", file, database_url=target)), fault
        assert contents(target) == before, fault

    file.write_bytes(whole)
    assert answer(run("restore", file, "--move", database_url=target))["rows"]


@pytest.mark.usefixtures("backed_up")
def test_an_installation_with_data_is_not_overwritten(world, agency, run, file):
    world.invite(agency)
    before = contents(world.settings.database_url)

    assert "has data" in complaint(run("restore", file))
    assert contents(world.settings.database_url) == before


@pytest.mark.usefixtures("backed_up")
def test_someone_elses_table_in_our_schema_is_not_dropped(run, file, target):
    assert run("migrate", database_url=target).returncode == 0
    rows(target, "CREATE TABLE identity.passports AS SELECT 1 AS id")

    assert "identity.passports" in complaint(run("restore", file, database_url=target))
    assert rows(target, "SELECT id FROM identity.passports") == [(1,)]


@pytest.mark.usefixtures("backed_up")
def test_a_failed_backup_leaves_the_last_one_as_it_was(run, file, target):
    before = file.read_bytes(), set(file.parent.iterdir())

    assert "holds no installation" in complaint(run("backup", file, database_url=target))
    assert "no folder" in complaint(run("backup", file.parent / "missing" / "portal.zip"))
    assert (file.read_bytes(), set(file.parent.iterdir())) == before


@pytest.mark.usefixtures("backed_up")
def test_only_an_earlier_backup_of_the_same_installation_is_replaced(run, file, target, tmp_path):
    good, notes = file.read_bytes(), tmp_path / "notes.txt"
    notes.write_text("something else")
    assert run("migrate", database_url=target).returncode == 0

    assert "not replaced" in complaint(run("backup", file, database_url=target))
    answer(run("user", "create", "--phone", ANNA, database_url=target))
    assert "not replaced" in complaint(run("backup", file, database_url=target))
    assert "not replaced" in complaint(run("backup", notes))
    assert (file.read_bytes(), notes.read_text()) == (good, "something else")

    answer(run("backup", file))
    assert file.read_bytes() != good


@pytest.mark.usefixtures("backed_up")
def test_the_file_is_private_and_leaves_out_a_key_that_the_operator_set(world, run, file, target):
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with zipfile.ZipFile(file) as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert world.settings.secret_key.encode() not in everything

    result = run("restore", file, database_url=target, secret_key=OTHER_KEY)
    assert result.returncode == 0
    assert "set PORTAL_SECRET_KEY to the one it had" in result.stderr


class TestAGeneratedKey:
    KEY = "the key that was generated"

    @pytest.fixture(autouse=True)
    def in_the_backup(self, backed_up, world, file):
        world.configure(secret_key=self.KEY)
        with world.app.app_context(), file.open("wb") as output:
            backups.write_backup(output, self.KEY)

    def test_replaces_that_of_a_running_embedded_installation(self, portal, file, tmp_path):
        with EmbeddedPostgres(tmp_path / "new"):
            result = portal("restore", file, data_dir=tmp_path / "new")

        key_file = tmp_path / "new" / "secret-key"
        assert (result.returncode, key_file.read_text()) == (0, self.KEY)
        assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
        assert "restart the portal" in result.stderr

    def test_does_not_replace_the_data_folders_when_restored_elsewhere(
        self, world, run, file, target
    ):
        key_file = world.settings.data_dir / "secret-key"
        key_file.write_text("of the installation that runs here")

        result = run("restore", file, database_url=target, secret_key=OTHER_KEY)

        assert key_file.read_text() == "of the installation that runs here"
        assert f"unzip -p {file} secret-key" in result.stderr
        assert self.KEY not in result.stdout + result.stderr
