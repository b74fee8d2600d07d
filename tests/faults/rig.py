"""What is tested: two web processes, two workers, PostgreSQL, a broker and an SMS gateway."""

import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import psycopg
from psycopg.rows import dict_row

from portal.app import create_app
from portal.core.database import db
from portal.core.embedded import EmbeddedPostgres
from portal.core.event_readers import LEASE
from portal.settings import Settings
from tests.support.broker import running_tansu
from tests.support.fake_provider import Reply, fake_provider
from tests.support.installations import Installation
from tests.support.waiting import eventually
from tests.support.world import World

_SECRET_KEY = "a key that only the fault run uses"
_THREADS_OF_A_BUSY_WORKER = 4  # it has one until its jobs begin
_SETTLES_WITHIN_SECONDS = 180  # an SMS that was cut off takes a minute to become Unknown

_UNFINISHED = """
SELECT FROM identity.events WHERE position IS NULL OR position > (
    SELECT min(coalesce(position, 0)) FROM unnest('{kafka,notifications}'::text[]) AS name
    LEFT JOIN identity.event_readers USING (name)
)
UNION ALL SELECT FROM identity.company_invitations WHERE status = 'Pending' AND expires_at < now()
UNION ALL SELECT FROM notifications.sms_messages WHERE status = 'Queued'
"""
# Gives up after three seconds on work that a worker has in hand.
_HURRY = (
    "UPDATE identity.event_readers SET held_until = now()"
    f" WHERE held_until BETWEEN now() AND now() + interval '{LEASE.seconds - 3} s'",
    "UPDATE notifications.sms_messages SET check_at = now()"
    " WHERE status = 'Queued' AND sent_at < now() - interval '3 s'",
)


class Rig:
    def __init__(self, installation, broker, gateway, cleanup, hurry):
        self.installation, self.broker, self.gateway = installation, broker, gateway
        self._database_url = EmbeddedPostgres(installation.data_dir).url
        self._cleanup, self._hurry = cleanup, hurry
        self._workers = [self._start_worker(), self._start_worker()]
        serve = installation.serve("serve", "--workers", "2", "--no-worker")
        self.server = cleanup.enter_context(serve)
        eventually(lambda: len(self.workers()) == 2)

    @contextmanager
    def world(self):
        """For setting the scene, before anything breaks."""
        app = create_app(Settings(database_url=self._database_url, secret_key=_SECRET_KEY))
        yield World(app)
        with app.app_context():
            db.engine.dispose()

    def sql(self, statement, *values):
        """Tries until the database answers, so a statement must be safe to repeat."""

        def attempt():
            options = {"autocommit": True, "row_factory": dict_row}
            with (
                suppress(psycopg.OperationalError),
                psycopg.connect(self._database_url, **options) as connection,
            ):
                cursor = connection.execute(statement, values)
                return [cursor.fetchall() if cursor.description is not None else None]

        return eventually(attempt)[0]

    def workers(self):
        """Those at work. Replaces any that has ended, as a service manager would."""
        self._workers = [
            worker if worker.poll() is None else self._start_worker() for worker in self._workers
        ]
        return [w for w in self._workers if w.num_threads() >= _THREADS_OF_A_BUSY_WORKER]

    def web_processes(self):
        """Those that have a client."""

        def is_serving(process):
            with suppress(psutil.NoSuchProcess):
                return any(
                    connection.raddr and connection.laddr.port == self.server.port
                    for connection in process.net_connections("tcp")
                )

        return list(filter(is_serving, self.server.process.children(recursive=True)))

    def events_published(self):
        rows = self.sql("SELECT position FROM identity.event_readers WHERE name = 'kafka'")
        return sum(row["position"] for row in rows)

    def tend(self):
        self.workers()
        for statement in _HURRY if self._hurry else ():
            self.sql(statement)

    def settle(self):
        """Waits for the background work to end, and says whether it did."""
        deadline = time.monotonic() + _SETTLES_WITHIN_SECONDS
        while self.sql(f"SELECT count(*) FROM ({_UNFINISHED}) unfinished")[0]["count"]:
            if time.monotonic() > deadline:
                return False
            self.tend()
            time.sleep(1)
        return True

    def _start_worker(self):
        return self._cleanup.enter_context(self.installation.start("worker")).process


def _accept_slowly(_request):
    time.sleep(0.1)  # so that faults often find an SMS on its way
    return Reply("0: Accepted for delivery", 202)


@contextmanager
def running_rig(folder, hurry):
    with ExitStack() as cleanup:
        broker = cleanup.enter_context(running_tansu())
        broker.create_topics()
        gateway = cleanup.enter_context(fake_provider())
        gateway.always(_accept_slowly)
        installation = Installation(
            folder,
            secret_key=_SECRET_KEY,
            base_url="http://portal.test",
            expiry_interval_seconds=0.5,
            kafka_bootstrap_servers=broker.servers[0],
            sms_provider="kannel",
            sms_url=gateway.url,
            sms_username="portal",
            sms_password="unused",
            sms_sender="Portal",
            sms_per_day=10**7,
        )
        yield Rig(installation, broker, gateway, cleanup, hurry)
