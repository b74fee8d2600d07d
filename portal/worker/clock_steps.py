"""After the clock steps back, brings back the waits that were counted from its old reading.

History and the deadlines that people were shown stay as they are, since it may be the new reading
that is wrong. A limit that counts history passes over what lies beyond `clock.horizon`.
"""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, any_, case, exists, func, literal_column, select, true, update
from sqlalchemy.orm import InstrumentedAttribute

from portal.accounts.codes import CODE_LIFETIME, Code
from portal.accounts.sign_in_links import LINK_LIFETIME, SignInLink
from portal.core import clock
from portal.core.db.rate_limits import RateHit
from portal.core.db.session import db, transaction
from portal.core.db.statements import run
from portal.core.events import readers
from portal.core.telemetry.job_runs import JobRecord
from portal.crm import syncing, turns
from portal.crm.models import Connection, Link
from portal.integrations.webhooks import models as webhooks
from portal.integrations.webhooks.models import RETRY_AFTER, Delivery, Endpoint
from portal.integrations.webhooks.retries import JITTER
from portal.integrations.webhooks.sending import LEASE
from portal.lists.drafts import Draft
from portal.oidc import grants
from portal.oidc.models import App, Grant, Logout
from portal.reports.digests import Digest
from portal.signin import by_call
from portal.signin.by_call import CallCheck
from portal.sms.models import IS_WAITING, Message
from portal.sms.providers.smsru_calls import CHECK_LASTS
from portal.sms.sender.claiming import LONGEST_SEND
from portal.sms.sender.holds import DELIVERY_AWAITED_FOR, TRY_AGAIN_EVERY, Hold

BATCH_SIZE = 5000

_NONE = timedelta()
_WRITTEN_MEANWHILE = timedelta(seconds=2)
_LATEST_HITS = 200


class Wait(NamedTuple):
    """A column of times, and how far ahead of now one may be left."""

    column: InstrumentedAttribute[Any]
    longest: timedelta | ColumnElement[timedelta] = _NONE
    among: ColumnElement[bool] = true()
    is_then_due: bool = False  # rather than cut to the longest


def _pause_after(attempts: InstrumentedAttribute[int]) -> ColumnElement[timedelta]:
    pauses = {number: pause * (1 + JITTER) for number, pause in enumerate(RETRY_AFTER, 1)}
    return case(pauses, value=attempts, else_=_NONE)


WAITS = (
    Wait(readers.EventReader.held_until, readers.LEASE),
    Wait(RateHit.created_at),
    Wait(Code.expires_at, CODE_LIFETIME),
    Wait(SignInLink.expires_at, LINK_LIFETIME),
    Wait(Grant.expires_at, grants.CODE_LIFETIME, Grant.generation == 0),
    Wait(Hold.since),
    Wait(Hold.needs_a_delivery_until, DELIVERY_AWAITED_FOR),
    Wait(Hold.try_again_at, TRY_AGAIN_EVERY),
    Wait(Message.stale_at, CODE_LIFETIME, IS_WAITING & Message.company_id.is_(None)),
    Wait(Message.due_at, among=IS_WAITING),  # the sender judges the night and the limits afresh
    Wait(Message.check_at, LONGEST_SEND),
    Wait(CallCheck.look_at, by_call.LEASE),
    Wait(CallCheck.ends_at, by_call.TO_OPEN + CHECK_LASTS),
    Wait(Endpoint.free_at, LEASE),
    Wait(Endpoint.rotated_at),
    Wait(Delivery.due_at, _pause_after(Delivery.attempts), webhooks.IS_WAITING, is_then_due=True),
    Wait(App.free_at, LEASE),
    Wait(Logout.due_at, _pause_after(Logout.attempts), is_then_due=True),
    Wait(Connection.free_at, turns.LEASE),
    Wait(Link.due_at, syncing.TRY_AGAIN_AFTER, is_then_due=True),
    Wait(Link.tried_at),
    Wait(Link.changed_at),
    Wait(Digest.news_since),
    Wait(Digest.due_at, timedelta(hours=25), is_then_due=True),  # as when summer time ends
    Wait(Draft.sms_not_before, timedelta(hours=13), is_then_due=True),
    Wait(JobRecord.succeeded_at),
)


_LATEST_STORED = f"""
SELECT greatest(
    (SELECT max(succeeded_at) FROM {JobRecord.__table__}),
    (SELECT max(created_at) FROM (
        SELECT created_at FROM {RateHit.__table__} ORDER BY id DESC LIMIT {_LATEST_HITS}
    ) AS hits)
)
"""


def clock_is_behind_by() -> timedelta | None:
    """How far the clock is behind the latest times that any process stored, if it is."""
    latest: datetime | None = run(_LATEST_STORED)[0][0]
    return latest - clock.now() if latest and latest > clock.horizon() else None


def bring_back_waits() -> bool:
    """Brings back a batch of each wait, outside a transaction. Says whether any are left."""
    left = [_bring_back(wait) for wait in WAITS]
    return any(left)


def _bring_back(wait: Wait) -> bool:
    model, now = wait.column.class_, clock.now()
    limit = now + wait.longest
    is_ahead = wait.among & (wait.column > limit + _WRITTEN_MEANWHILE)
    row: ColumnElement[Any] = literal_column("ctid")
    some = select(row).select_from(model).where(is_ahead).limit(BATCH_SIZE)
    found = func.array(some.with_for_update(skip_locked=True).scalar_subquery().correlate(None))
    moved = {wait.column: now if wait.is_then_due else limit}
    with transaction():
        db.session.connection().execute(update(model).where(row == any_(found)).values(moved))
        return bool(db.session.scalar(select(exists().where(is_ahead))))
