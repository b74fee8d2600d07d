"""The ways in which the run breaks the portal. Each touches only what the rig started."""

import time
from functools import partial

from tests.support.installations import kill
from tests.support.waiting import eventually

_CALLS_BETWEEN_FAULTS = 40
_BROKER_OUTAGE_SECONDS = (1, 9)  # on both sides of the publisher's time-out


def _kill_a_web_process(rig, rng):
    return kill(rng.sample(eventually(rig.web_processes), 1))


def _kill_a_worker(rig, rng):
    return kill(rng.sample(eventually(rig.workers), 1))


def _kill_postgresql(rig, _rng):
    return kill(rig.installation.database_processes())


def _kill_a_backend(rig, rng):
    """PostgreSQL then drops every connection and recovers from its log."""
    sessions = rig.sql("SELECT pid FROM pg_stat_activity WHERE datname = current_database()")
    pids = {session["pid"] for session in sessions}
    backends = [p for p in rig.installation.database_processes() if p.pid in pids]
    return backends and kill(rng.sample(backends, 1))


_KILLS = {
    "SIGKILL of a web process": _kill_a_web_process,
    "SIGKILL of a worker": _kill_a_worker,
    "SIGKILL of all of PostgreSQL": _kill_postgresql,
    "SIGKILL of one PostgreSQL backend": _kill_a_backend,
}
_OUTAGES = {
    "broker cut off": lambda proxy: proxy.cut(),
    "broker frozen": lambda proxy: proxy.freeze(),
    "broker's replies held back": lambda proxy: proxy.hold_replies(),
}
KINDS = [*_KILLS, *_OUTAGES]


def inject_faults(rig, load, rng, count):
    """Gives their kinds, in order. An outage of the broker lasts into the kills that follow it."""
    proxy, mend_at = rig.broker.proxy, 0

    def wait_for_more(counted, how_many):
        wanted = counted() + how_many

        def has_come():
            rig.tend()
            if time.monotonic() >= mend_at:
                proxy.restore()
            return counted() >= wanted

        eventually(has_come)

    rounds = [rng.sample(KINDS, len(KINDS)) for _ in range(0, count, len(KINDS))]
    plan = [(kind, rng.uniform(*_BROKER_OUTAGE_SECONDS)) for kinds in rounds for kind in kinds]
    wait_for_more(lambda: len(rig.gateway.requests), 1)
    for kind, seconds in plan[:count]:
        if kind in _KILLS:
            eventually(partial(_KILLS[kind], rig, rng))
        else:
            time.sleep(max(mend_at - time.monotonic(), 0))
            wait_for_more(rig.events_published, 1)  # or the outage might find no publisher at work
            _OUTAGES[kind](proxy)
            mend_at = time.monotonic() + seconds
        wait_for_more(lambda: len(load.calls), _CALLS_BETWEEN_FAULTS)
    proxy.restore()
    return [kind for kind, _ in plan[:count]]
