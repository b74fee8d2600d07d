"""Tells apps by the back channel that a sign-in has ended, with a webhook's guard and retries."""

import threading
from functools import partial
from uuid import UUID

import httpx
import structlog
from authlib.oidc.backchannel import create_logout_token
from sqlalchemy import func, select

from portal.core import clock
from portal.core.call_pool import CallPool, Task
from portal.core.db.session import db, transaction
from portal.core.outgoing_http import NoReply, Reply
from portal.integrations.webhooks.models import RETRY_AFTER
from portal.integrations.webhooks.retries import rest_after, with_jitter
from portal.integrations.webhooks.sending import LEASE, guarded_call
from portal.oidc.models import App, Logout
from portal.oidc.signing_keys import ALGORITHM, signing_key
from portal.settings import current_settings

_APPS_AT_ONCE = 200  # each has one call in flight at most, so one that hangs delays no other

log = structlog.get_logger()


class LogoutSender(CallPool):
    def __init__(self) -> None:
        super().__init__(_APPS_AT_ONCE)

    def _next_tasks(self, limit: int) -> list[Task]:
        now = clock.now()
        due = select(Logout).where(Logout.due_at <= now)
        waiting_longest = (
            select(App)
            .where(App.free_at <= now, due.where(Logout.app_id == App.id).exists())
            .order_by(App.free_at)
            .with_for_update(key_share=True, skip_locked=True)
        )
        with transaction():
            if (app := db.session.scalar(waiting_longest.limit(1))) is None:
                return []
            oldest = due.where(Logout.app_id == app.id).order_by(Logout.due_at).limit(1)
            if (logout := db.session.scalar(oldest)) is None:
                return []  # another worker has just sent it
            app.free_at = now + LEASE
            return [partial(_tell, app, logout.grant_id, _request(app, logout), self.giving_up)]


def failing_logouts(app: App) -> tuple[int, Logout | None]:
    """How many have failed and wait for another try, and one of them."""
    failing = (Logout.app_id == app.id, Logout.attempts > 0)
    count = db.session.scalars(select(func.count()).where(*failing)).one()
    return count, db.session.scalar(select(Logout).where(*failing).order_by(Logout.due_at).limit(1))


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
    is_done = outcome is None or httpx.codes.is_success(status or 0)
    with transaction():
        now = clock.now()
        db.session.get_one(App, app.id).free_at = now if is_done else now + rest_after(outcome, now)
        db.session.flush()
        if (logout := db.session.get(Logout, grant_id, with_for_update=True)) is None:
            return
        if failure and giving_up.is_set():
            return  # cut short by our own shutdown, so it is no attempt
        if is_done or logout.attempts >= len(RETRY_AFTER):
            db.session.delete(logout)
        else:
            logout.due_at = now + with_jitter(RETRY_AFTER[logout.attempts])
            logout.attempts, logout.http_status, logout.failure = (
                logout.attempts + 1,
                status,
                failure,
            )
    log.info(
        "app.logout_tried",
        http_status=status,
        failure=failure,
        company_id=app.company_id,
        app_id=app.id,
    )
