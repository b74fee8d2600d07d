"""Gives each connection turns at its queue: one at a time, dismissals first, within its rate."""

import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from uuid import UUID

import structlog
from sqlalchemy import exists, select

from portal.core import clock
from portal.core.call_pool import CallPool, Task
from portal.core.db.session import NOW, db, transaction
from portal.crm.connecting import open_connector
from portal.crm.connector import ConnectionFailed, Trouble
from portal.crm.models import Connection, Link
from portal.crm.states import NEEDS_DISMISSAL, links_with_members
from portal.crm.syncing import Syncer
from portal.integrations.webhooks.retries import LONGEST_CALL, with_jitter

LEASE = LONGEST_CALL
PEOPLE_A_TURN = 12  # their calls go with no pause between, so they must fit the CRM's burst
REST_AFTER_FAILURES = tuple(timedelta(seconds=seconds) for seconds in (5, 15, 120, 300))

_CONNECTIONS_AT_ONCE = 50
_SECONDS_A_TURN = 10  # no one more is begun after this, so that a slow turn ends within its lease

_HAS_WORK = exists().where(Link.connection_id == Connection.id, Link.due_at <= NOW)
_READY = select(Connection).where(Connection.free_at <= NOW, _HAS_WORK)
A_TURN_IS_DUE = _READY.exists()

log = structlog.get_logger()


class CrmTurns(CallPool):
    def __init__(self) -> None:
        super().__init__(_CONNECTIONS_AT_ONCE)

    def _next_tasks(self, limit: int) -> list[Task]:
        now = clock.now()
        waiting_longest = _READY.order_by(Connection.free_at).with_for_update(
            key_share=True, skip_locked=True
        )
        with transaction():
            if (connection := db.session.scalar(waiting_longest.limit(1))) is None:
                return []
            due = links_with_members(Link.user_id).where(
                Link.connection_id == connection.id, Link.due_at <= now
            )
            first = due.order_by(NEEDS_DISMISSAL.desc(), Link.due_at).limit(PEOPLE_A_TURN)
            user_ids = db.session.scalars(first).all()
            connection.free_at = now + LEASE
        return [partial(_take_turn, connection, user_ids, self.giving_up)]


def _take_turn(
    connection: Connection, user_ids: Sequence[UUID], giving_up: threading.Event
) -> None:
    trouble, rest, deadline = None, timedelta(), time.monotonic() + _SECONDS_A_TURN
    try:
        crm = open_connector(connection, giving_up)
        syncer = Syncer(connection, crm)
        try:
            for user_id in user_ids:
                syncer.sync(user_id)
                if giving_up.is_set() or time.monotonic() > deadline:
                    break
        finally:
            rest = crm.rest
    except ConnectionFailed as failed:
        trouble = failed.trouble
    _end_turn(connection, None if giving_up.is_set() else trouble, rest)
    log.info("crm.turn", trouble=trouble, people=len(user_ids), company_id=connection.company_id)


def _end_turn(used: Connection, trouble: Trouble | None, rest: timedelta) -> None:
    with transaction():
        current = db.session.get(Connection, used.id, with_for_update={"key_share": True})
        if current is None:
            return
        if trouble and current.sealed_address == used.sealed_address:
            pause = REST_AFTER_FAILURES[min(current.failures, len(REST_AFTER_FAILURES) - 1)]
            rest = max(rest, with_jitter(pause))
            current.trouble, current.failures = trouble, current.failures + 1
        elif rest:  # or it made no call, and learned nothing
            current.trouble, current.failures = None, 0
        current.free_at = clock.now() + rest
