"""The SMS queue in front of a scripted provider.

The provider speaks SMSC's protocol, the only one in which a lost send can be asked about.
"""

import threading
from contextlib import contextmanager

from portal.sms.queueing import read_from_log
from portal.worker.schedule import jobs_for
from tests.support.api import INVITATIONS
from tests.support.fake_provider import Reply

PHONE = "+79123456789"
API_KEY = "provider-s3cret"

TAKEN = {"id": 7, "cnt": 2}
NO_MONEY = {"error": "no money", "error_code": 3}
FORBIDDEN = {"error": "message is denied", "error_code": 6}
BAD_NUMBER = {"error": "invalid number", "error_code": 7}
THROTTLED = {"error": "too many requests", "error_code": 9}
GARBAGE = Reply("<html>Bad gateway</html>", 502)

NEVER_GOT_IT, ON_ITS_WAY, DELIVERED, LAPSED = ({"status": code} for code in (-3, 0, 1, 3))


class Smsc:
    """`on_send` and `on_question` are its replies: anything that FakeProvider takes."""

    def __init__(self, server):
        self.on_send, self.on_question = TAKEN, ON_ITS_WAY
        self.settings = {"sms_provider": "smsc", "sms_url": server.url, "sms_api_key": API_KEY}
        self._server = server
        server.always(self._reply)

    @property
    def phones(self):
        """One for each attempt to send, in order."""
        return [form["phones"] for form in self._forms("send")]

    @property
    def texts(self):
        return [form["mes"] for form in self._forms("send")]

    @property
    def questions(self):
        return self._forms("status")

    def _forms(self, script):
        return [r.form for r in self._server.requests[:] if r.path == f"/sys/{script}.php"]

    def _reply(self, request):
        reply = self.on_send if request.path == "/sys/send.php" else self.on_question
        return reply(request) if callable(reply) else reply


def as_the_second(settings):
    return {name.replace("sms_", "sms_fallback_"): value for name, value in settings.items()}


@contextmanager
def worker_steps(world):
    """One worker's jobs by name, to be run a step at a time."""
    with world.app.app_context(), jobs_for(world.settings, threading.Event()) as jobs:
        yield {job.name: job.step for job in jobs}


def queue_only(world):
    with world.app.app_context():
        read_from_log()


def invite_several(world, company, count):
    """Gives their phones."""
    phones = [world.phone() for _ in range(count)]
    for phone in phones:
        world.invite(company, phone)
    return phones


def ask_for_code(world, phone):
    assert world.api().post("/auth/codes", {"phoneNumber": phone}).status_code == 202


def resend(world, company, invitation_id):
    return world.owner_api(company).post(f"{INVITATIONS}/{invitation_id}/resend")


def sms_status(world, company, invitation_id):
    return world.owner_api(company).get(f"{INVITATIONS}/{invitation_id}").json["smsStatus"]


def messages(world, columns="status"):
    """Oldest first, and one batch in its invitations' order. One column gives plain values."""
    rows = world.rows(f"""
        SELECT {columns} FROM notifications.sms_messages ORDER BY created_at,
            (SELECT created_at FROM identity.company_invitations WHERE id = invitation_id)
    """)
    return [tuple(row) if len(row) > 1 else row[0] for row in rows]


def history(browser, company, invitation_id):
    return " ".join(browser.get(f"{company.url}/invitations/{invitation_id}").all(".timeline li"))


def metric(world, name):
    world.configure(metrics_token="token")
    page = world.app.test_client().get("/metrics", headers={"Authorization": "Bearer token"})
    (line,) = [line for line in page.text.splitlines() if line.startswith(f"{name} ")]
    return float(line.split()[-1])
