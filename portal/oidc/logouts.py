"""Tells apps by the back channel that a sign-in has ended, with a webhook's guard and retries."""

import threading
from collections.abc import Collection
from functools import partial
from typing import NamedTuple
from uuid import UUID

import httpx
import structlog
from authlib.oidc.backchannel import create_logout_token
from sqlalchemy import delete, exists, func, select, update

from portal.companies.access import Actor
from portal.companies.events import Cause, IntegrationChanged
from portal.core import clock
from portal.core.call_pool import CallPool, Task
from portal.core.db.session import NOW, db, is_one_of, transaction
from portal.core.events.log import Change, record
from portal.core.outgoing_http import NoReply, Reply
from portal.integrations.webhooks.models import RETRY_AFTER
from portal.integrations.webhooks.retries import rest_after, with_jitter, without_a_long_rest
from portal.integrations.webhooks.sending import LEASE, guarded_call
from portal.oidc.models import App, Logout
from portal.oidc.registry import lock_app
from portal.oidc.signing_keys import ALGORITHM, signing_key
from portal.settings import current_settings

IS_LOST = Logout.due_at.is_(None)
MOST_SHOWN = 50

_APPS_AT_ONCE = 200  # each has one call in flight at most, so one that hangs delays no other

_DUE = select(Logout).where(Logout.due_at <= NOW)
_READY = select(App).where(App.free_at <= NOW, _DUE.where(Logout.app_id == App.id).exists())
A_LOGOUT_IS_DUE = _READY.exists()

log = structlog.get_logger()


class LogoutSender(CallPool):
    def __init__(self) -> None:
        super().__init__(_APPS_AT_ONCE)

    def _next_tasks(self, limit: int) -> list[Task]:
        waiting_longest = _READY.order_by(App.free_at).with_for_update(
            key_share=True, skip_locked=True
        )
        with transaction():
            if (app := db.session.scalar(waiting_longest.limit(1))) is None:
                return []
            oldest = _DUE.where(Logout.app_id == app.id).order_by(Logout.due_at).limit(1)
            if (logout := db.session.scalar(oldest)) is None:
                return []  # another worker has just sent it
            app.free_at = clock.now() + LEASE
            return [partial(_tell, app, logout.grant_id, _request(app, logout), self.giving_up)]


class Undelivered(NamedTuple):
    failing: int  # which wait for another try
    a_failure: Logout | None
    lost: int  # people whose logout the portal has given up on
    lost_user_ids: list[UUID]  # the first of them


def undelivered_logouts(app: App) -> Undelivered:
    tried = (Logout.app_id == app.id) & ((Logout.attempts > 0) | IS_LOST)
    counts = select(
        func.count(Logout.due_at), func.count(Logout.user_id.distinct()).filter(IS_LOST)
    )
    failing, lost = db.session.execute(counts.where(tried)).one()
    people = select(Logout.user_id).distinct().where(tried, IS_LOST).order_by(Logout.user_id)
    one = db.session.scalar(select(Logout).where(tried).order_by(Logout.due_at).limit(1))
    return Undelivered(failing, one, lost, list(db.session.scalars(people.limit(MOST_SHOWN))))


def apps_with_lost_logouts(company_id: UUID) -> list[App]:
    has_one = exists().where(Logout.app_id == App.id, IS_LOST)
    theirs = select(App).where(App.company_id == company_id, App.deleted_at.is_(None), has_one)
    return list(db.session.scalars(theirs.order_by(App.created_at)))


def send_logouts_again(actor: Actor, app_id: UUID) -> None:
    """Gives every undelivered logout all its tries anew."""
    app, now = lock_app(actor, app_id), clock.now()
    app.free_at = without_a_long_rest(app.free_at, now)
    db.session.execute(update(Logout).filter_by(app_id=app.id).values(attempts=0, due_at=now))


def forget_lost_logouts(actor: Actor, app_id: UUID, user_ids: Collection[UUID]) -> None:
    """The owner has signed these people out in the app itself."""
    theirs = (Logout.app_id == lock_app(actor, app_id).id) & is_one_of(Logout.user_id, user_ids)
    db.session.execute(delete(Logout).where(theirs, IS_LOST))


def _request(app: App, logout: Logout) -> httpx.Request | None:
    """The logout call, if the app takes one. It is signed afresh, as a token lasts two minutes."""
    if app.backchannel_logout_uri is None:
        return None
    issuer, sub, sid = current_settings().base_url, str(logout.user_id), str(logout.grant_id)
    token = create_logout_token(issuer, str(app.id), signing_key(), ALGORITHM, sub, sid)
    headers = {"user-agent": "agent-portal"}
    return httpx.Request(
        "POST", app.backchannel_logout_uri, headers=headers, data={"logout_token": token}
    )


def _tell(
    app: App, grant_id: UUID, request: httpx.Request | None, giving_up: threading.Event
) -> None:
    outcome = guarded_call(request, giving_up) if request else None
    status = outcome.status if isinstance(outcome, Reply) else None
    failure = outcome.cause if isinstance(outcome, NoReply) else None
    is_done = httpx.codes.is_success(status or 0)
    with transaction():
        now = clock.now()
        db.session.get_one(App, app.id).free_at = now if is_done else now + rest_after(outcome, now)
        db.session.flush()
        if (logout := db.session.get(Logout, grant_id, with_for_update=True)) is None:
            return
        if failure and giving_up.is_set():
            return  # cut short by our own shutdown, so it is no attempt
        if is_done:
            db.session.delete(logout)
        else:
            logout.http_status, logout.failure = status, failure
            _try_later_or_give_up(app, logout)
    log.info(
        "app.logout_tried",
        http_status=status,
        failure=failure,
        company_id=app.company_id,
        app_id=app.id,
    )


def _try_later_or_give_up(app: App, logout: Logout) -> None:
    if app.backchannel_logout_uri and logout.attempts < len(RETRY_AFTER):
        logout.due_at = clock.now() + with_jitter(RETRY_AFTER[logout.attempts])
        logout.attempts += 1
        return
    if not db.session.scalar(select(exists().where(Logout.app_id == app.id, IS_LOST))):
        payload = IntegrationChanged(company_id=app.company_id, name=app.name)
        record(Change(app.id, payload, None, Cause.LOGOUT_LOST))  # one entry for a run of them
    logout.due_at = None
