import os
import signal
import socket
import subprocess
import sys

import pytest

from tests.support.waiting import DEADLINE, eventually

SUPERVISOR = """
import os, signal, sys
from portal.server import supervisor

supervisor.TICK_SECONDS = supervisor.FIRST_BACKOFF_SECONDS = 0.02
supervisor.GRACE_SECONDS = float(sys.argv[1])
signal.signal(signal.SIGHUP, getattr(signal, sys.argv[2]))

def tick():
    with open("ticks", "a") as ticks:
        print("tick", file=ticks)
    raise RuntimeError("the tick broke")

children = [supervisor.Child("web", sys.argv[3:])]
supervisor.supervise(children, {**os.environ, "GREETING": "hello"}, on_tick=tick)
"""

# Like a web server: a worker of its own shares its port, and outlives it unless killed.
SERVER = """
import os, signal, socket, sys, time

def note(name, text):
    with open(name, "a") as file:
        print(text, file=file)

def wind_down(*_):
    note("farewells", os.environ["GREETING"])
    os._exit(0)

listener = socket.create_server(("127.0.0.1", 0))
signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork():
    if sys.argv[1] == "polite":
        signal.signal(signal.SIGTERM, wind_down)
    note("starts", f"{os.getpid()} {listener.getsockname()[1]}")
time.sleep(300)
"""


def is_free(port):
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


class Rig:
    def __init__(self, folder):
        self.folder = folder

    def start(self, *, manner="polite", grace=DEADLINE, sighup="SIG_DFL", argv=None):
        argv = argv or [sys.executable, "-c", SERVER, manner]
        with (self.folder / "log").open("w") as log:
            self.supervisor = subprocess.Popen(
                [sys.executable, "-u", "-c", SUPERVISOR, str(grace), sighup, *argv],
                cwd=self.folder,
                stdout=log,
            )

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def logged(self, text):
        return sum(text in line for line in self.lines("log"))

    def server(self, number=1):
        """The pid and port of that run of the child, once it is up."""
        eventually(lambda: len(self.lines("starts")) >= number)
        return map(int, self.lines("starts")[number - 1].split())

    def stop(self, number=signal.SIGTERM):
        self.supervisor.send_signal(number)
        return self.supervisor.wait(DEADLINE)


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path)
    yield rig
    rig.stop(signal.SIGKILL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_everything_in_good_order(rig, number):
    rig.start()
    _, port = rig.server()
    assert rig.stop(number) == 0
    assert rig.lines("farewells") == ["hello"]
    eventually(lambda: is_free(port))


def test_a_child_that_will_not_stop_is_killed(rig):
    rig.start(manner="stubborn", grace=0.1)
    _, port = rig.server()
    assert rig.stop() == 0
    eventually(lambda: is_free(port))


def test_a_dead_child_is_replaced_and_its_workers_are_cleared(rig):
    rig.start()
    pid, port = rig.server()
    os.kill(pid, signal.SIGKILL)
    _, new_port = rig.server(2)
    eventually(lambda: new_port == port or is_free(port))
    assert rig.logged("child.exited") == 1


def test_children_end_when_the_supervisor_is_killed(rig):
    rig.start()
    _, port = rig.server()
    rig.stop(signal.SIGKILL)
    eventually(lambda: is_free(port))
    assert rig.lines("farewells") == ["hello"]


def test_a_child_that_cannot_start_is_tried_again(rig):
    rig.start(argv=[str(rig.folder / "missing")])
    eventually(lambda: rig.logged("child.not_started") >= 2)
    assert rig.stop() == 0


def test_a_failing_tick_is_logged_and_ticks_go_on(rig):
    rig.start()
    eventually(lambda: rig.logged("supervisor_tick_failed") >= 2)
    assert rig.logged("the tick broke")
    assert rig.stop() == 0


def test_under_nohup_a_hang_up_stops_nothing(rig):
    rig.start(sighup="SIG_IGN")
    rig.server()
    rig.supervisor.send_signal(signal.SIGHUP)
    ticks = len(rig.lines("ticks"))
    eventually(lambda: len(rig.lines("ticks")) > ticks + 2)
    assert rig.stop() == 0
