"""What is tested: two web processes, two workers, PostgreSQL, Kafka and two SMS gateways."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import psycopg
from psycopg.rows import dict_row

from portal.accounts.tokens import issue_token
from portal.accounts.users import User
from portal.app import create_app
from portal.core import clock
from portal.core.events.readers import LEASE
from portal.settings import Settings
from tests.faults.clock import ON_THE_PATH, STEP_SECONDS, Clock
from tests.faults.databases import Embedded, replicated
from tests.faults.disk import own_disk
from tests.faults.gateways import TIMEOUT_SECONDS, running_gateway
from tests.faults.patience import PATIENCE_SECONDS, patiently
from tests.faults.release import TODAY, export_release
from tests.support.broker import running_broker
from tests.support.installations import Installation
from tests.support.kafka_cluster import running_cluster

_SECRET_KEY = "a key that only the fault run uses"
_THREADS_OF_A_BUSY_WORKER = 8  # it has a few until its jobs begin

_UNFINISHED = """
SELECT FROM identity.events WHERE position IS NULL OR position > (
    SELECT min(coalesce(position, 0)) FROM unnest('{kafka,notifications}'::text[]) AS name
    LEFT JOIN identity.event_readers USING (name)
)
UNION ALL SELECT FROM identity.company_invitations WHERE status = 'Pending' AND expires_at < now()
UNION ALL SELECT FROM notifications.sms_messages WHERE status = 'Queued'
UNION ALL SELECT FROM identity.invitation_chases WHERE is_running
"""
# Gives up after a few seconds on work that a worker has in hand.
_HURRY = (
    "UPDATE identity.event_readers SET held_until = now()"
    f" WHERE held_until BETWEEN now() AND now() + interval '{LEASE.seconds - 3} s'",
    "UPDATE notifications.sms_messages SET check_at = now()"
    " WHERE status = 'Queued' AND sent_at < now() - interval '6 s'",
)


class Rig:
    def __init__(self, installation, database, broker, gateways, disk):
        self.installation, self.broker, self.gateways = installation, broker, gateways
        self.database, self.disk, self.hurries = database, disk, False
        self.clock = Clock(installation.folder)
        self.is_up_to_date = threading.Event()
        self.processes = ExitStack()
        self._app = create_app(Settings(database_url=self.database.url, secret_key=_SECRET_KEY))
        self._tended_at = 0

    def start(self, code):
        """From the source in this folder."""
        self.installation.env["PYTHONPATH"] = f"{code}{os.pathsep}{ON_THE_PATH}"
        self.installation.env["CLOCK_SHIFT_FILE"] = str(self.clock.file)
        self.todays_code_since = datetime.now(UTC)
        serve = self.installation.serve(
            "serve", "--workers", "2", "--no-worker", seconds=PATIENCE_SECONDS
        )
        self.server = self.processes.enter_context(serve)
        self._workers = [self._start_worker(), self._start_worker()]
        patiently(lambda: len(self.workers()) == 2, "the workers")
        if code == TODAY:
            self.is_up_to_date.set()

    def upgrade(self):
        """As the manual says: stop everything, and start `serve`, which migrates."""
        patiently(self._stop_the_workers, "the released workers to stop")
        self.processes.close()
        self.start(TODAY)

    def _stop_the_workers(self):
        """To be repeated, since a released worker can miss a signal."""
        running = [worker for worker in self._workers if worker.poll() is None]
        for worker in running:
            worker.terminate()
        return not running

    def set_the_scene(self, companies, people):
        script = [sys.executable, "-P", Path(__file__).with_name("scene.py")]
        script += [self.database.url, str(companies), str(people)]
        return json.loads(subprocess.check_output(script, env=self.installation.env))

    def token(self, user_id, company_id=None):
        """A new one each time, since a run may outlast one."""
        with self._app.app_context():
            return issue_token(User(id=user_id, token_epoch=0), company_id)

    def code_for(self, phone):
        return next(filter(None, (gateway.code_for(phone) for gateway in self.gateways)), None)

    def connect(self, **options):
        return psycopg.connect(
            self.database.url, autocommit=True, target_session_attrs="primary", **options
        )

    def sql(self, statement, *values):
        """Tries until the database answers, so a statement must be safe to repeat."""

        def attempt():
            with (
                suppress(psycopg.OperationalError),
                self.connect(row_factory=dict_row) as connection,
            ):
                cursor = connection.execute(statement, values)
                return [cursor.fetchall() if cursor.description is not None else None]

        return patiently(attempt, "the database")[0]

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

    def try_providers_again(self):
        """Now, and not half a minute after the last try."""
        self.sql("UPDATE notifications.holds SET try_again_at = least(try_again_at, now())")

    def wait_for_the_first_provider(self):
        def is_free():
            self.try_providers_again()
            return not self.sql("SELECT FROM notifications.holds WHERE provider = 'kannel'")

        self.wait_for(is_free, "the first provider's hold to end")

    def wait_for(self, condition, what):
        def has_come():
            self.tend()
            return condition()

        return patiently(has_come, what)

    def wait_for_more(self, counted, how_many, what):
        wanted = counted() + how_many
        self.wait_for(lambda: counted() >= wanted, what)

    def settle(self):
        """Waits for the background work to end, and says whether it did."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.sql(f"SELECT count(*) FROM ({_UNFINISHED}) unfinished")[0]["count"]:
            if time.monotonic() > deadline:
                return False
            self.tend()
            time.sleep(1)
        return True

    def tend(self):
        self.workers()
        if self.hurries and time.monotonic() > self._tended_at + 1:
            for statement in _HURRY:
                self.sql(statement)
            self._tended_at = time.monotonic()

    def _start_worker(self):
        return self.processes.enter_context(self.installation.start("worker")).process


@contextmanager
def running_rig(folder, brokers, standby):
    """On the released commit's code, if the checkout has it. That takes no standby."""
    with ExitStack() as cleanup:
        # Our tokens must not come from the future when the portal's clock steps back.
        cleanup.enter_context(clock.set_back(timedelta(seconds=2 * max(STEP_SECONDS))))
        pair = cleanup.enter_context(replicated()) if standby else None
        broker = cleanup.enter_context(running_broker() if brokers == 1 else running_cluster())
        broker.create_topics()
        first, second = (cleanup.enter_context(running_gateway(n)) for n in ("first", "second"))
        installation = Installation(
            folder,
            secret_key=_SECRET_KEY,
            base_url="http://localhost",
            trusted_proxies=1,
            signup=True,
            signup_codes_per_day=10**7,
            unverified_invites_per_day=1000,
            expiry_interval_seconds=0.5,
            kafka_bootstrap_servers=",".join(broker.servers),
            sms_timeout_seconds=TIMEOUT_SECONDS,
            sms_per_day=10**7,
            **({"database_url": pair.url} if pair else {}),
            **first.settings("sms"),
            **second.settings("sms_fallback"),
        )
        disk = None if pair else cleanup.enter_context(own_disk(installation.data_dir))
        rig = Rig(installation, pair or Embedded(installation), broker, (first, second), disk)
        cleanup.enter_context(rig.processes)
        rig.start((not pair and export_release(folder / "release")) or TODAY)
        yield rig
