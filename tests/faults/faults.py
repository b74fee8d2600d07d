"""The ways in which the run breaks the portal. Each touches only what the rig started."""

from contextlib import ExitStack, contextmanager, suppress

import psycopg

from tests.faults.clock import STEP_SECONDS
from tests.faults.gateways import TIMEOUT_SECONDS
from tests.faults.patience import patiently
from tests.faults.visitors import new_phone
from tests.support.installations import frozen_database, kill
from tests.support.kafka_node import Node

FULL_DISK, UPGRADE, PROMOTION = "disk full", "upgrade from the release", "standby promoted"

_LIST_SIZE, _TAKEN_BEFORE_THE_FAILOVER = 40, 5
_END_OTHER_SESSIONS = """
SELECT pg_terminate_backend(pid, 1000) FROM pg_stat_activity
WHERE backend_type = 'client backend' AND application_name <> 'hog'
"""


def _kill_a_web_process(rig, rng):
    return _kill_one(rig.web_processes(), rng)


def _kill_a_worker(rig, rng):
    return _kill_one(rig.workers(), rng)


def _kill_postgresql(rig, _rng):
    return rig.database.crash()


def _kill_a_backend(rig, rng):
    """PostgreSQL then drops every connection and recovers from its log."""
    sessions = rig.sql("SELECT pid FROM pg_stat_activity WHERE datname = current_database()")
    pids = {session["pid"] for session in sessions}
    return _kill_one([p for p in rig.database.database_processes() if p.pid in pids], rng)


def _kill_one(processes, rng):
    return processes and kill(rng.sample(processes, 1))


def _broker_outage(begin):
    @contextmanager
    def outage(rig, _load, _rng):
        rig.wait_for_more(rig.events_published, 1, "a publisher at work")
        begin(rig.broker.proxy)
        try:
            yield
        finally:
            rig.broker.proxy.restore()

    return outage


def _cluster_outage(begin, brokers=1):
    @contextmanager
    def outage(rig, _load, rng):
        rig.wait_for_more(rig.events_published, 1, "a publisher at work")
        for node in rng.sample([*rig.broker.nodes.values()], brokers):
            begin(node)
        try:
            yield
        finally:
            rig.broker.mend()

    return outage


@contextmanager
def _frozen_database(rig, _load, _rng):
    rig.wait_for(rig.database.database_processes, "PostgreSQL")
    with frozen_database(rig.database):
        yield


@contextmanager
def _no_free_connections(rig, _load, _rng):
    """Takes every free one, and then those that the portal's pools had, or it would not notice."""
    with ExitStack() as connections:
        hogs = []

        def has_taken_all():
            try:
                while True:
                    hog = rig.connect(application_name="hog")
                    connections.callback(hog.close)
                    hogs.append(hog)
            except psycopg.OperationalError as error:
                return hogs and "too many clients" in str(error)

        for _ in range(2):  # the portal wins some of them back
            patiently(has_taken_all, "the last connection")
            with suppress(psycopg.OperationalError):
                hogs[-1].execute(_END_OTHER_SESSIONS)
        has_taken_all()
        yield


@contextmanager
def _provider_outage(rig, reply):
    """Begins with the first provider in use, and has begun once an SMS has met it."""
    met = []

    def note_and_reply(request):
        met.append(request)
        return reply(request)

    rig.wait_for_the_first_provider()
    with rig.gateways[0].behaving(note_and_reply):
        rig.wait_for(lambda: met or rig.try_providers_again(), "an SMS")
        yield


def _hanging_provider(rig, _load, _rng):
    return _provider_outage(rig, rig.gateways[0].hang)


def _late_provider(rig, _load, rng):
    delays = [TIMEOUT_SECONDS * rng.uniform(0.5, 1.5) for _ in range(10)]

    def answer_late(request):
        return rig.gateways[0].accept(request, after=delays[int(request.query["to"][-1])])

    return _provider_outage(rig, answer_late)


@contextmanager
def _failover_in_mid_list(rig, load, _rng):
    first, second = rig.gateways
    phones = set()

    def taken_by(gateway):
        return sum(sms["to"] in phones for sms in gateway.taken[-1000:])

    def give_up_part_way(request):
        has_given_up = taken_by(first) >= _TAKEN_BEFORE_THE_FAILOVER
        return first.refuse(request) if has_given_up else first.accept(request)

    with first.behaving(give_up_part_way):
        while not taken_by(first):  # a late answer from before may have put it on hold again
            phones = set()  # or the last list's rest would put it on hold again
            rig.wait_for_the_first_provider()
            phones = {new_phone() for _ in range(_LIST_SIZE)}
            load.lists.invite(sorted(phones))
            rig.wait_for(lambda: taken_by(second), "the second provider")
        yield


KILLS = {
    "SIGKILL of a web process": _kill_a_web_process,
    "SIGKILL of a worker": _kill_a_worker,
    "SIGKILL of all of PostgreSQL": _kill_postgresql,
    "SIGKILL of one PostgreSQL backend": _kill_a_backend,
}
# By the number of brokers that they need.
BROKER_OUTAGES = {
    1: {
        "broker cut off": _broker_outage(lambda proxy: proxy.cut()),
        "broker frozen": _broker_outage(lambda proxy: proxy.freeze()),
        "broker's replies held back": _broker_outage(lambda proxy: proxy.hold_replies()),
    },
    3: {
        "one of three brokers killed": _cluster_outage(Node.kill),
        "one of three brokers frozen": _cluster_outage(Node.freeze),
        "one of three brokers restarted": _cluster_outage(Node.stop),
        "two of three brokers killed": _cluster_outage(Node.kill, brokers=2),
    },
}
# By the part that fails. Each is a context manager.
OUTAGES = {
    "broker": BROKER_OUTAGES[1] | BROKER_OUTAGES[3],
    "database": {
        "database frozen": _frozen_database,
        FULL_DISK: lambda rig, _load, _rng: rig.disk.full(),
        "no free connections": _no_free_connections,
        PROMOTION: lambda rig, _load, _rng: rig.database.promoted(),
    },
    "clock": {
        "clock steps forward, then back": lambda rig, _load, rng: rig.clock.moved(
            rng.uniform(*STEP_SECONDS)
        ),
        "clock steps back, then forward": lambda rig, _load, rng: rig.clock.moved(
            -rng.uniform(*STEP_SECONDS)
        ),
    },
    "provider": {
        "provider hangs": _hanging_provider,
        "provider answers late": _late_provider,
        "failover in mid-list": _failover_in_mid_list,
    },
}
KINDS = [UPGRADE, *KILLS, *(kind for kinds in OUTAGES.values() for kind in kinds)]
