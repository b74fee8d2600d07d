"""A conda channel on loopback, and an empty cache for it."""

import hashlib
import io
import json
import shlex
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from portal.core.embedded import conda_prefix
from tests.support.waiting import DEADLINE

RECORD = {"name": "postgresql", "version": "18.0", "build": "0", "build_number": 0, "depends": []}
PACKAGE = "postgresql-18.0-0.tar.bz2"


def forwarding_scripts(real_bin):
    """Small stand-ins, by name, that run the real programs."""
    return {
        name: f'#!/bin/sh\nexec {shlex.quote(str(real_bin / name))} "$@"\n'
        for name in ("initdb", "postgres")
    }


def conda_package(scripts):
    files = {f"bin/{name}": text for name, text in scripts.items()}
    paths = [{"_path": path, "path_type": "hardlink"} for path in files]
    files["info/paths.json"] = json.dumps({"paths_version": 1, "paths": paths})
    files["info/index.json"] = json.dumps(RECORD)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class Channel(ThreadingHTTPServer):
    def __init__(self, package):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/channel"
        self.package = package
        record = RECORD | {"sha256": hashlib.sha256(package).hexdigest(), "size": len(package)}
        self.index = json.dumps({"packages": {PACKAGE: record}}).encode()
        self.is_up = True
        self.requests = []
        self.may_finish = threading.Event()  # while clear, a download stops half-way
        self.may_finish.set()

    @property
    def downloads(self):
        return sum(path.endswith(PACKAGE) for path in self.requests)

    def handle_error(self, *_):
        """Tests kill their clients."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        channel = self.server
        channel.requests.append(self.path)
        files = {"repodata.json": channel.index, PACKAGE: channel.package}
        name = self.path.removeprefix("/channel/noarch/")
        if not channel.is_up or name not in files:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(files[name])))
        self.end_headers()
        half = len(files[name]) // 2
        self.wfile.write(files[name][:half])
        if name == PACKAGE:
            channel.may_finish.wait(DEADLINE)
        self.wfile.write(files[name][half:])

    def do_HEAD(self):
        self.send_error(404)

    def log_message(self, *_):
        pass


@pytest.fixture
def public_dir():
    """Unlike `tmp_path`, within the reach of the server's account."""
    with TemporaryDirectory(dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def real_bin():
    return conda_prefix.fetched_bin_folder()


@pytest.fixture
def channel(real_bin, public_dir, monkeypatch):
    """In place of conda-forge, on a machine that has no PostgreSQL programs yet."""
    with Channel(conda_package(forwarding_scripts(real_bin))) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setattr(conda_prefix, "CHANNEL", server.url)
        monkeypatch.setattr(conda_prefix, "cache_folder", lambda: public_dir / "cache")
        yield server
        server.may_finish.set()
        server.shutdown()
