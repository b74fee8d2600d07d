"""A frozen server is in tests/server/test_database_outages.py."""

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine

from portal.core.db import watchdog
from portal.core.db.session import advisory_lock
from portal.core.db.watchdog import Watchdog
from tests.support.waiting import DEADLINE, eventually, free_port

pytestmark = pytest.mark.slow


def test_a_slow_statement_on_a_server_that_answers_is_not_cut(world, monkeypatch):
    looks, look = [], Watchdog._look
    monkeypatch.setattr(Watchdog, "_look", lambda self: looks.append(look(self)))
    monkeypatch.setattr(watchdog, "SLOW_SECONDS", 0.1)

    def wait_for_the_turn():
        with world.transaction():
            advisory_lock("slow")
        return "finished"

    with ThreadPoolExecutor(1) as thread:
        with world.transaction():
            advisory_lock("slow")
            slow = thread.submit(wait_for_the_turn)
            eventually(lambda: len(looks) >= 2 or slow.done())

        assert slow.result(DEADLINE) == "finished"


def probe_of(*ports):
    probe = Watchdog(create_engine("postgresql+psycopg://"))
    hosts, ports = ",".join("127.0.0.1" for _ in ports), ",".join(map(str, ports))
    probe._address = {"host": hosts, "port": ports, "connect_timeout": 2, "sslmode": "disable"}
    return probe


def test_a_silent_server_is_frozen_though_the_next_address_refuses():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert not probe_of(silent.getsockname()[1], free_port())._answers()
    assert probe_of(free_port())._answers()


def test_a_server_that_cannot_fork_is_not_frozen():
    words = "could not fork new process for connection: Resource temporarily unavailable"

    def refuse():
        with server.accept()[0] as connection:
            connection.recv(1000)
            connection.sendall(f"E{words}\n\0".encode())

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as thread:
        server.settimeout(DEADLINE)
        thread.submit(refuse)
        assert probe_of(server.getsockname()[1])._answers()
