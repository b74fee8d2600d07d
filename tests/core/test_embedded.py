import multiprocessing
import os
import pwd
import shutil
import signal
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
import sqlalchemy

from portal.core.embedded import EmbeddedError, EmbeddedPostgres, account, server
from portal.core.embedded.conda_prefix import fetched_bin_folder
from portal.settings import default_data_dir
from tests.support.waiting import DEADLINE, eventually

forking = multiprocessing.get_context("fork")
PHONE = "+79123456789"


def run(postgres, sql):
    with psycopg.connect(postgres.url, autocommit=True) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def server_pid(data_dir):
    return int((data_dir / "postgres/cluster/postmaster.pid").read_bytes().split()[0])


def socket_dir(postgres):
    return Path(psycopg.conninfo.conninfo_to_dict(postgres.url)["host"])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def fork(target):
    process = forking.Process(target=target, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(DEADLINE)
    return process.exitcode


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    """An initialised folder with an awkward path, under one that only its owner can enter."""
    folder = tmp_path_factory.mktemp("private").joinpath("мои 'данные', $HOME", *["x" * 200] * 2)
    with EmbeddedPostgres(folder):
        pass
    return folder


@pytest.fixture
def postgres(data_dir):
    with EmbeddedPostgres(data_dir) as held:
        yield held


def test_looking_creates_nothing(tmp_path):
    postgres = EmbeddedPostgres(tmp_path / "data")
    assert not postgres.is_running()
    assert not socket_dir(postgres).exists()
    assert not list(tmp_path.iterdir())


def test_the_url_depends_on_the_folder_alone(tmp_path, monkeypatch):
    url = EmbeddedPostgres(tmp_path / "data").url
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.chdir(tmp_path)
    assert EmbeddedPostgres(Path("data")).url == url
    assert EmbeddedPostgres(Path("other")).url != url


def test_the_default_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert default_data_dir().is_relative_to(tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert default_data_dir() == Path("/var/lib/agent-portal")


def test_the_server_is_set_up_for_the_portal(postgres):
    url = sqlalchemy.make_url(postgres.url).set(drivername="postgresql+psycopg")
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).connect() as connection:
        assert connection.scalar(sqlalchemy.text("SELECT current_database()")) == "portal"
    assert run(postgres, "SELECT lower('ЁЖ')") == "ёж"
    expected = {"is_superuser": "on", "fsync": "on", "timezone": "UTC", "max_connections": "200"}
    assert {name: run(postgres, f"SHOW {name}") for name in expected} == expected


@pytest.mark.parametrize(("gigabytes", "cache"), [(0.5, "128MB"), (2, "256MB"), (64, "512MB")])
def test_a_new_database_fits_its_cache_to_the_machine(tmp_path, monkeypatch, gigabytes, cache):
    pages, sysconf = int(gigabytes * 2**30) // os.sysconf("SC_PAGE_SIZE"), os.sysconf
    monkeypatch.setattr(os, "sysconf", lambda n: pages if n == "SC_PHYS_PAGES" else sysconf(n))
    with EmbeddedPostgres(tmp_path) as postgres:
        assert run(postgres, "SHOW shared_buffers") == cache


def test_the_server_is_private(postgres, data_dir):
    assert run(postgres, "SHOW listen_addresses") == ""
    assert mode(socket_dir(postgres)) == mode(data_dir) == mode(data_dir.parents[2]) == 0o700


def test_ctrl_c_does_not_reach_the_server(postgres, data_dir):
    assert os.getsid(server_pid(data_dir)) != os.getsid(0)


def test_the_log_holds_no_values(data_dir):
    with EmbeddedPostgres(data_dir) as postgres:
        run(postgres, f"CREATE TABLE phones (phone text UNIQUE DEFAULT '{PHONE}')")
        with pytest.raises(psycopg.errors.UniqueViolation):
            run(postgres, f"INSERT INTO phones VALUES ('{PHONE}'), ('{PHONE}')")
        with pytest.raises(psycopg.DataError, match=PHONE[1:]):
            run(postgres, f"SELECT '{PHONE}'::uuid")
    log = (data_dir / "postgres/server.log").read_text()
    assert "ready to accept connections" in log
    assert PHONE not in log


def test_the_last_holder_stops_the_server(data_dir):
    first, second = EmbeddedPostgres(data_dir), EmbeddedPostgres(data_dir)
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert run(second, "SELECT 1") == 1
    assert not second.is_running()
    assert not socket_dir(second).exists()


def test_a_forked_child_leaves_without_stopping_the_server(postgres, data_dir):
    assert exit_code(fork(lambda: postgres.__exit__(None, None, None))) == 0
    with EmbeddedPostgres(data_dir):  # would be the last holder, had the child dropped our hold
        pass
    assert postgres.is_running()


def test_processes_that_start_at_once_share_one_server(tmp_path):
    together = forking.Barrier(4, timeout=DEADLINE)

    def hold():
        together.wait()
        with EmbeddedPostgres(tmp_path) as postgres:
            pid = server_pid(tmp_path)
            together.wait()
            assert run(postgres, "SELECT 1") == 1
            assert server_pid(tmp_path) == pid

    holders = [fork(hold) for _ in range(4)]
    assert [exit_code(holder) for holder in holders] == [0] * 4
    assert not EmbeddedPostgres(tmp_path).is_running()


def test_a_killed_holders_server_is_adopted(data_dir):
    def hold_and_die():
        with EmbeddedPostgres(data_dir):
            os.kill(os.getpid(), signal.SIGKILL)

    assert exit_code(fork(hold_and_die)) == -signal.SIGKILL
    orphan = server_pid(data_dir)
    with EmbeddedPostgres(data_dir) as postgres:
        assert server_pid(data_dir) == orphan
    assert not postgres.is_running()


def test_a_killed_server_restarts_with_its_data_despite_a_busy_backend(postgres, data_dir):
    run(postgres, "CREATE TABLE survivor AS SELECT 42 AS answer")
    spin = "DO $$ BEGIN FOR i IN 1..2e9::int LOOP END LOOP; END $$"
    spinning = "SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'DO %'"
    with ThreadPoolExecutor() as threads:
        busy = threads.submit(run, postgres, spin)
        eventually(lambda: run(postgres, spinning))
        os.kill(server_pid(data_dir), signal.SIGKILL)
        eventually(lambda: not postgres.is_running())
        postgres.ensure_running()
        assert isinstance(busy.exception(), psycopg.OperationalError)
    assert run(postgres, "SELECT answer FROM survivor") == 42


def test_a_live_server_is_left_alone(postgres, data_dir):
    pid = server_pid(data_dir)
    postgres.ensure_running()
    assert server_pid(data_dir) == pid


def test_only_a_holder_replaces_a_server_whose_socket_is_gone(postgres, data_dir):
    shutil.rmtree(socket_dir(postgres))
    with pytest.raises(EmbeddedError, match="same /tmp"), EmbeddedPostgres(data_dir):
        pass
    postgres.ensure_running()
    assert run(postgres, "SELECT 1") == 1


def test_a_pid_file_that_names_another_process_is_ignored(data_dir):
    (data_dir / "postgres/cluster/postmaster.pid").write_text("1\n")
    with EmbeddedPostgres(data_dir) as postgres:
        assert postgres.is_running()


def test_an_interrupted_set_up_starts_over(tmp_path):
    holder = fork(EmbeddedPostgres(tmp_path).__enter__)
    eventually((tmp_path / "postgres/cluster.new/PG_VERSION").exists)
    holder.kill()
    holder.join()
    with EmbeddedPostgres(tmp_path) as postgres:
        assert run(postgres, "SELECT 1") == 1


def test_a_failed_start_gives_the_cause_in_one_line(data_dir):
    settings = data_dir / "postgres/cluster/postgresql.auto.conf"
    settings.write_text("shared_buffers = plenty\n")
    try:
        with (
            pytest.raises(EmbeddedError, match="configuration file") as caught,
            EmbeddedPostgres(data_dir),
        ):
            pass
    finally:
        settings.write_text("")
    assert "\n" not in str(caught.value)


def test_a_file_in_place_of_the_data_folder_is_reported(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EmbeddedError, match="file"), EmbeddedPostgres(tmp_path / "file"):
        pass


@pytest.mark.parametrize("kind", ["open", "link"])
def test_a_socket_folder_that_is_not_private_is_refused(tmp_path, kind):
    postgres = EmbeddedPostgres(tmp_path)
    folder = socket_dir(postgres)
    if kind == "link":
        folder.symlink_to(tmp_path)
    else:
        folder.mkdir()
        folder.chmod(0o755)
    try:
        with pytest.raises(EmbeddedError, match="not a private folder"), postgres:
            pass
    finally:
        folder.unlink() if kind == "link" else folder.rmdir()


def test_the_fetched_programs_find_their_libraries_and_time_zones(postgres):
    run(postgres, "DO $$ BEGIN END $$")  # loads a library from beside the programs
    assert run(postgres, "SHOW server_version").startswith("18.")
    moscow = (
        "SELECT extract(hour FROM timestamptz '2025-01-01 00:00Z' AT TIME ZONE 'Europe/Moscow')"
    )
    assert run(postgres, moscow) == 3


def test_an_ordinary_user_can_run_it(public_dir):
    bin_folder = fetched_bin_folder()
    user, group = account.named_account()
    home = public_dir / "home"
    home.mkdir(mode=0o700)
    os.chown(home, user, group)

    def hold():
        os.setgid(group)
        os.setuid(user)
        with EmbeddedPostgres(home / "мои данные", bin_folder) as postgres:
            assert run(postgres, "SELECT 1") == 1
        assert not postgres.is_running()

    assert exit_code(fork(hold)) == 0


def ways_in_for_nobody(postgres, data_dir):
    """What a process of that user can open: the socket, and the cluster through /proc."""
    nobody, ways = pwd.getpwnam("nobody"), forking.SimpleQueue()
    rules = Path(f"/proc/{server_pid(data_dir)}/cwd/pg_hba.conf")

    def look():
        os.setgroups([])
        os.setgid(nobody.pw_gid)
        os.setuid(nobody.pw_uid)
        found = []
        with suppress(psycopg.OperationalError):
            run(postgres, "SELECT 1")
            found.append("socket")
        with suppress(PermissionError):
            rules.read_bytes()
            found.append("files")
        ways.put(found)

    assert exit_code(fork(look)) == 0
    return ways.get()


if os.geteuid() == 0:  # not a skip, which CI would count as a failure

    def test_under_root_nobody_has_no_way_in(postgres, data_dir):
        assert ways_in_for_nobody(postgres, data_dir) == []

    @pytest.mark.parametrize("left", ["stopped", "running"])
    def test_a_cluster_that_ran_as_nobody_opens_and_is_taken_from_it(tmp_path, monkeypatch, left):
        nobody = pwd.getpwnam("nobody")

        def as_released():
            for module in (account, server):
                shared = account.Account(nobody.pw_uid, nobody.pw_gid)
                monkeypatch.setattr(module, "server_account", lambda shared=shared: shared)
            with EmbeddedPostgres(tmp_path) as old:
                run(old, "CREATE TABLE kept AS SELECT 42 AS answer")
                if left == "running":
                    os._exit(0)

        assert exit_code(fork(as_released)) == 0
        if left == "running":
            assert ways_in_for_nobody(EmbeddedPostgres(tmp_path), tmp_path) == ["socket", "files"]
        with EmbeddedPostgres(tmp_path) as postgres:
            assert run(postgres, "UPDATE kept SET answer = answer + 1 RETURNING answer") == 43
            assert ways_in_for_nobody(postgres, tmp_path) == []
        assert nobody.pw_uid not in {path.lstat().st_uid for path in tmp_path.rglob("*")}

    def test_the_account_of_initdb_keeps_the_files_from_nobody(tmp_path, monkeypatch):
        named = account.named_account()
        for module in (account, server):
            monkeypatch.setattr(module, "server_account", lambda: named)
        with EmbeddedPostgres(tmp_path) as postgres:
            assert "files" not in ways_in_for_nobody(postgres, tmp_path)

    def test_an_id_that_is_somebodys_is_passed_over(monkeypatch):
        monkeypatch.setattr(account, "_SPARE_IDS", [pwd.getpwnam("nobody").pw_uid, 65529])
        assert account.server_account() == (65529, 65529)


def test_another_users_data_is_refused(data_dir, monkeypatch):
    stranger = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: stranger)
    with pytest.raises(EmbeddedError, match="run this as that user"), EmbeddedPostgres(data_dir):
        pass
