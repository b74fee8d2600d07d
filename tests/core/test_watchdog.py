"""A frozen server is in tests/cli/test_database_outages.py."""

from concurrent.futures import ThreadPoolExecutor

from portal.core import watchdog
from portal.core.database import take_turns
from portal.core.watchdog import Watchdog
from tests.support.waiting import DEADLINE, eventually


def test_a_slow_statement_on_a_server_that_answers_is_not_cut(world, monkeypatch):
    looks, look = [], Watchdog._look
    monkeypatch.setattr(Watchdog, "_look", lambda self: looks.append(look(self)))
    monkeypatch.setattr(watchdog, "SLOW_SECONDS", 0.1)

    def wait_for_the_turn():
        with world.transaction():
            take_turns("slow")
        return "finished"

    with ThreadPoolExecutor(1) as thread:
        with world.transaction():
            take_turns("slow")
            slow = thread.submit(wait_for_the_turn)
            eventually(lambda: len(looks) >= 2 or slow.done())

        assert slow.result(DEADLINE) == "finished"
