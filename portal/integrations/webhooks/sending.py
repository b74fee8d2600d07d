"""Calls the endpoints. Each has one call in flight at most, on a thread of its own."""

import threading
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import Any

import httpx
import structlog
from sqlalchemy import select

from portal.core import clock
from portal.core.call_pool import CallPool, Task
from portal.core.db.session import NOW, db, transaction
from portal.core.documents import Document
from portal.core.events.log import Event
from portal.core.outgoing_http import NoReply, Reply, exchange
from portal.core.telemetry.metrics import WEBHOOKS
from portal.integrations.webhooks.destinations import PrivateAddress, public_addresses
from portal.integrations.webhooks.endpoints import stop
from portal.integrations.webhooks.models import (
    IS_WAITING,
    RETRY_AFTER,
    Delivery,
    Endpoint,
    WhyOff,
)
from portal.integrations.webhooks.retries import rest_after
from portal.integrations.webhooks.signatures import signed_headers
from portal.settings import current_settings

TEST_TYPE = "pin.identity.webhook-test.v1"
TIMEOUT_SECONDS = 15

_ENDPOINTS_AT_ONCE = 200  # threads start only as they are needed
LEASE = timedelta(seconds=2 * TIMEOUT_SECONDS)  # how long a killed worker keeps an endpoint
_PATIENCE = sum(RETRY_AFTER, timedelta())

_DUE = select(Delivery).where(IS_WAITING, Delivery.due_at <= NOW)
_READY = select(Endpoint).where(
    Endpoint.why_off.is_(None),
    Endpoint.free_at <= NOW,
    _DUE.where(Delivery.endpoint_id == Endpoint.id).exists(),
)
A_WEBHOOK_IS_DUE = _READY.exists()

log = structlog.get_logger()


class WebhookBody(Document):
    type: str
    timestamp: datetime
    data: dict[str, Any]


class WebhookSender(CallPool):
    def __init__(self) -> None:
        super().__init__(_ENDPOINTS_AT_ONCE)

    def _next_tasks(self, limit: int) -> list[Task]:
        waiting_longest = _READY.order_by(Endpoint.free_at).with_for_update(
            key_share=True, skip_locked=True
        )
        with transaction():
            if (endpoint := db.session.scalar(waiting_longest.limit(1))) is None:
                return []
            its_own = _DUE.where(Delivery.endpoint_id == endpoint.id)
            oldest = its_own.order_by(Delivery.due_at, Delivery.event_row_id).limit(1)
            if (delivery := db.session.scalar(oldest)) is None:
                return []  # another worker has just sent it
            event = db.session.get(Event, delivery.event_row_id) if delivery.event_row_id else None
            endpoint.free_at = clock.now() + LEASE
        return [partial(_deliver, endpoint, delivery, event, self.giving_up)]


def _deliver(
    endpoint: Endpoint, delivery: Delivery, event: Event | None, giving_up: threading.Event
) -> None:
    outcome = guarded_call(_request(endpoint, delivery, event), giving_up)
    with transaction():
        current = db.session.get(Endpoint, endpoint.id, with_for_update={"key_share": True})
        if current is None:
            return  # deleted meanwhile
        tried = db.session.get(Delivery, delivery.id, with_for_update=True)
        is_cut_short = giving_up.is_set() and isinstance(outcome, NoReply)
        if tried is None or current.url != endpoint.url or is_cut_short:  # it counts for nothing
            current.free_at = clock.now()
            return
        _settle(current, tried, outcome)
    WEBHOOKS.labels(tried.status).inc()
    log.info(
        "webhook.tried",
        status=tried.status,
        http_status=tried.http_status,
        failure=tried.failure,
        company_id=endpoint.company_id,
        endpoint_id=endpoint.id,
        event_id=event and event.event_id,
    )


def _request(endpoint: Endpoint, delivery: Delivery, event: Event | None) -> httpx.Request:
    headers = {"content-type": "application/json", "user-agent": "agent-portal"}
    if event:
        message = WebhookBody(type=event.type, timestamp=event.created_at, data=event.payload)
        headers |= {"traceparent": event.traceparent} if event.traceparent else {}
    else:
        data = {"companyId": endpoint.company_id}
        message = WebhookBody(type=TEST_TYPE, timestamp=delivery.created_at, data=data)
    body = message.model_dump_json().encode()
    headers |= signed_headers(endpoint, str(event.event_id if event else delivery.id), body)
    return httpx.Request("POST", endpoint.url, headers=headers, content=body)


def guarded_call(
    request: httpx.Request, giving_up: threading.Event | None, *, max_body_bytes: int | None = None
) -> Reply | NoReply:
    """Calls a company's address, which must be public unless the settings allow otherwise.

    The answer's body is read only if asked for, so a log cannot be made to show someone's page.
    """
    call = partial(
        exchange, request, TIMEOUT_SECONDS, max_body_bytes=max_body_bytes, giving_up=giving_up
    )
    if current_settings().webhooks_allow_private:
        return call()
    if request.url.scheme != "https":  # saved while the operator still allowed it
        return NoReply(PrivateAddress.__name__, may_have_arrived=False)
    return call(resolve=public_addresses)


def _settle(endpoint: Endpoint, delivery: Delivery, outcome: Reply | NoReply) -> None:
    now = delivery.tried_at = clock.now()
    delivery.attempts += 1
    delivery.http_status = outcome.status if isinstance(outcome, Reply) else None
    delivery.failure = outcome.cause if isinstance(outcome, NoReply) else None
    if httpx.codes.is_success(delivery.http_status or 0):
        delivery.succeed()
        endpoint.free_at, endpoint.failing_since = now, None
        return

    delivery.fail(now)
    endpoint.free_at = now + rest_after(outcome, now)
    endpoint.failing_since = endpoint.failing_since or now
    # By time and not by tries: in a long queue, no one event gets to its last try for weeks.
    is_hopeless = now >= max(endpoint.failing_since, delivery.created_at) + _PATIENCE
    if delivery.http_status == HTTPStatus.GONE:
        _give_up_on(endpoint, WhyOff.GONE)
    elif delivery.event_row_id and is_hopeless:
        _give_up_on(endpoint, WhyOff.FAILING)


def _give_up_on(endpoint: Endpoint, why: WhyOff) -> None:
    if not endpoint.why_off:
        endpoint.owner_is_told = False
    stop(endpoint, why, actor_id=None)
