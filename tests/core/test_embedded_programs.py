"""Where the embedded database's programs come from."""

import multiprocessing
import os
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import psycopg
import pytest

from portal.core.embedded import EmbeddedError, EmbeddedPostgres, conda_prefix
from portal.core.embedded.conda_prefix import fetched_bin_folder
from tests.support.conda_channel import conda_package
from tests.support.installations import kill
from tests.support.waiting import DEADLINE, eventually


def fetch_in_another_process():
    process = multiprocessing.get_context("fork").Process(target=fetched_bin_folder, daemon=True)
    process.start()
    return process


def write_programs(folder, scripts):
    folder.mkdir(parents=True)
    for name, text in scripts.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return folder


def programs_of_version(major, folder):
    return write_programs(
        folder, {"postgres": f"#!/bin/sh\necho 'postgres (PostgreSQL) {major}.4'"}
    )


def saved_answer(data_dir, bin_folder=None):
    with EmbeddedPostgres(data_dir, bin_folder) as server, psycopg.connect(server.url) as database:
        return database.execute("SELECT answer FROM saved").fetchone()[0]


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory, real_bin):
    folder = tmp_path_factory.mktemp("data")
    with EmbeddedPostgres(folder, real_bin) as server, psycopg.connect(server.url) as database:
        database.execute("CREATE TABLE saved AS SELECT 42 AS answer")
    return folder


def test_one_download_serves_every_data_folder(channel, data_dir, tmp_path, capfd):
    with EmbeddedPostgres(tmp_path):
        pass
    first = capfd.readouterr()
    channel.requests.clear()

    assert saved_answer(data_dir) == 42

    assert first.out == ""
    assert "Fetching PostgreSQL 18" in first.err
    assert "Downloading 1 packages" in first.err
    assert channel.requests == []
    assert capfd.readouterr() == ("", "")


def test_a_start_does_not_import_rattler(data_dir):
    start = """
import pathlib, sys, portal.cli.main, portal.server.wsgi_app
with portal.core.embedded.EmbeddedPostgres(pathlib.Path(sys.argv[1])):
    print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", start, data_dir], text=True).split()
    assert "portal.core.embedded.conda_prefix" in modules
    assert "rattler" not in modules


def test_a_package_that_is_not_the_one_in_the_index_is_refused(channel, public_dir):
    genuine, channel.package = channel.package, conda_package({"postgres": "something else"})

    with pytest.raises(EmbeddedError, match="hash mismatch"):
        fetched_bin_folder()

    assert not list(public_dir.glob("cache/*/bin/postgres"))
    channel.package = genuine
    assert "exec" in (fetched_bin_folder() / "postgres").read_text()


def test_first_starts_that_come_together_download_once(channel, capfd):
    channel.may_finish.clear()
    first = fetch_in_another_process()
    eventually(lambda: channel.downloads)
    capfd.readouterr()
    second = fetch_in_another_process()
    eventually(lambda: "Fetching" in capfd.readouterr().err)
    channel.may_finish.set()

    for process in (first, second):
        process.join(DEADLINE)

    assert (first.exitcode, second.exitcode, channel.downloads) == (0, 0, 1)


@pytest.mark.parametrize(("kills_download", "downloads"), [(True, 2), (False, 1)])
def test_a_start_after_a_killed_one_works(channel, data_dir, kills_download, downloads):
    channel.may_finish.clear()
    start = psutil.Process(fetch_in_another_process().pid)
    eventually(lambda: channel.downloads)
    kill([start, *(start.children() if kills_download else [])])
    channel.may_finish.set()

    assert saved_answer(data_dir) == 42
    assert channel.downloads == downloads


def test_a_strict_umask_does_not_shut_the_server_out(channel, data_dir):
    before = os.umask(0o077)
    try:
        assert saved_answer(data_dir) == 42
    finally:
        os.umask(before)
    assert mode(conda_prefix.cache_folder()) == mode(fetched_bin_folder()) == 0o755


def test_an_existing_cache_folder_keeps_its_mode(channel):
    conda_prefix.cache_folder().mkdir(mode=0o700)
    assert (fetched_bin_folder() / "postgres").exists()
    assert mode(conda_prefix.cache_folder()) == 0o700


def test_a_cache_that_cannot_be_written_is_reported(channel):
    conda_prefix.cache_folder().touch()
    with pytest.raises(EmbeddedError, match=r"Not a directory.*PORTAL_POSTGRES_BIN"):
        fetched_bin_folder()


def test_the_default_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert conda_prefix.cache_folder().is_relative_to(tmp_path)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    assert conda_prefix.cache_folder() == Path("/var/cache/agent-portal")


def test_a_folder_without_the_programs_is_refused(data_dir, public_dir):
    with pytest.raises(EmbeddedError, match=r"no `postgres`.*PORTAL_POSTGRES_BIN"):
        saved_answer(data_dir, public_dir)


@pytest.mark.parametrize("major", [15, 17, 19])
def test_another_major_version_than_the_clusters_is_refused(data_dir, public_dir, major):
    with pytest.raises(EmbeddedError, match=f"made by PostgreSQL 18, .* has PostgreSQL {major}"):
        saved_answer(data_dir, programs_of_version(major, public_dir / "bin"))


@pytest.mark.parametrize("major", [15, 16])
def test_no_cluster_is_made_without_the_builtin_locale(tmp_path, public_dir, major):
    with pytest.raises(EmbeddedError, match=r"17 or newer.*PORTAL_DATABASE_URL"):
        saved_answer(tmp_path, programs_of_version(major, public_dir / "bin"))
    assert not list(tmp_path.glob("postgres/cluster*"))
