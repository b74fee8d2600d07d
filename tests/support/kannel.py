"""A real Kannel on loopback. A module gets the fixture by naming this one in `pytest_plugins`."""

import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

import pytest

from tests.support.waiting import eventually, free_port, is_listening

BEARERBOX = Path("/usr/sbin/bearerbox")
SMSBOX = Path("/usr/sbin/smsbox")
FAKESMSC = Path("/usr/lib/kannel/test/fakesmsc")

_CONFIGURATION = """\
group = core
admin-port = {admin}
admin-interface = 127.0.0.1
admin-password = only-for-tests
smsbox-port = {boxes}
smsbox-interface = 127.0.0.1
dlr-storage = internal

group = smsc
smsc = fake
smsc-id = fake
port = {smsc}
our-host = 127.0.0.1
connect-allow-ip = 127.0.0.1
denied-prefix = "+90"

group = smsbox
bearerbox-host = 127.0.0.1
sendsms-port = {sendsms}
sendsms-interface = 127.0.0.1

group = sendsms-user
username = portal
password = kannel-secret
max-messages = 2
concatenation = true

group = sms-service
keyword = default
text = unused
max-messages = 0
"""

_OVER_SMPP = """
group = smsc
smsc = smpp
smsc-id = operator
host = 127.0.0.1
port = {port}
transceiver-mode = true
smsc-username = portal
smsc-password = secret
system-type = test
preferred-prefix = "+7"
"""

_RECEIVED = re.compile(r"Got message \d+: <(\S+) (\S+) (?:ucs-2|udh (\S+) data) (\S+)>$", re.M)


class Received(NamedTuple):
    sender: str
    phone: str
    text: str
    parts: int


class Kannel:
    def __init__(self, port, smsc_log, processes):
        self.settings = {
            "sms_provider": "kannel",
            "sms_url": f"http://127.0.0.1:{port}/cgi-bin/sendsms",
            "sms_username": "portal",
            "sms_password": "kannel-secret",
            "sms_sender": "Portal",
        }
        self.process_ids = [process.pid for process in processes]
        self._smsc_log = smsc_log

    def received(self):
        """The whole messages that reached the operator, each joined from its parts."""
        whole, unfinished = [], {}
        for sender, phone, header, data in _RECEIVED.findall(self._smsc_log.read_text("latin-1")):
            reference, count, number = _unquote(header)[-3:] if header else (None, 1, 1)
            parts = unfinished.setdefault((phone, reference), {})
            parts[number] = _unquote(data)
            if len(parts) == count:
                text = b"".join(parts[n] for n in sorted(parts)).decode("utf-16-be")
                whole.append(Received(sender, phone, text, count))
                parts.clear()
        return whole


def _unquote(encoded):
    return unquote_to_bytes(encoded.replace("+", " "))


@contextmanager
def running_kannel(folder, operator=None):
    """With a `MobileOperator`, SMS to +7 go through it, and the reports are what it says."""
    ports = set()
    while len(ports) < 4:
        ports.add(free_port())
    admin, boxes, smsc, sendsms = ports
    configuration = folder / "kannel.conf"
    configuration.write_text(
        _CONFIGURATION.format(admin=admin, boxes=boxes, smsc=smsc, sendsms=sendsms)
        + (_OVER_SMPP.format(port=operator.port) if operator else "")
    )
    with ExitStack() as cleanup:
        processes = []

        def start(program, *arguments, ready):
            log = folder / f"{program.name}.log"
            output = cleanup.enter_context(log.open("wb"))
            argv = [program, *map(str, arguments)]
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
            process = cleanup.enter_context(subprocess.Popen(argv, cwd=folder, **streams))
            cleanup.callback(process.kill)
            processes.append(process)
            eventually(lambda: process.poll() is not None or ready())
            assert process.poll() is None, log.read_text(errors="replace")

        def bearerbox_says(words):
            return words in (folder / "bearerbox.log").read_bytes()

        # By its log: it would take a probe of its ports for a box or an operator.
        start(BEARERBOX, configuration, ready=lambda: bearerbox_says(b"Start-up done"))
        to_bearerbox = ["-H", "127.0.0.1", "-r", smsc, "-m", 0, "1 2 text nop"]
        start(FAKESMSC, *to_bearerbox, ready=lambda: bearerbox_says(b"Fakesmsc client connected"))
        start(
            SMSBOX,
            configuration,
            ready=lambda: bearerbox_says(b"Client connected from") and is_listening(sendsms),
        )
        if operator:
            eventually(operator.is_bound.is_set)
        yield Kannel(sendsms, folder / "fakesmsc.log", processes)


@pytest.fixture
def new_kannel(tmp_path_factory):
    """`with new_kannel() as gateway` runs one for the block."""
    if not all(program.exists() for program in (BEARERBOX, SMSBOX, FAKESMSC)):
        pytest.skip("needs Debian's kannel and kannel-extras")
    return lambda operator=None: running_kannel(tmp_path_factory.mktemp("kannel"), operator)


@pytest.fixture
def kannel(new_kannel):
    """Its `settings` point the portal at it. It has no route to +90, and delivers all else."""
    with new_kannel() as gateway:
        yield gateway
