"""The queue of deliveries: filled from the event log, shown as a log, and replayed."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, any_, func, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from portal.companies.access import Actor
from portal.core import clock
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.rate_limits import Counter, Limit
from portal.core.db.session import db, transaction
from portal.core.events.log import Event
from portal.core.events.readers import WEBHOOKS, Recorded, read_next_batch
from portal.integrations.webhooks.endpoints import lock_endpoint, turn_on
from portal.integrations.webhooks.models import Delivery, DeliveryStatus, Endpoint

_TESTS = (Limit(10, timedelta(minutes=1)),)


class LoggedDelivery(NamedTuple):
    delivery: Delivery
    event: Event | None


def queue_from_log() -> bool:
    return read_next_batch(WEBHOOKS, _queue)


def queue_test(actor: Actor, endpoint_id: UUID) -> None:
    endpoint, now = lock_endpoint(actor, endpoint_id), clock.now()
    tests = Counter(f"webhook tests:{actor.company_id}", _TESTS)
    tests.check()
    tests.hit()
    endpoint.end_long_rest(now)
    # Due since the endpoint was made, which puts it ahead of any backlog.
    db.session.add(Delivery(endpoint_id=endpoint.id, due_at=endpoint.created_at, created_at=now))


def replay(actor: Actor, endpoint_id: UUID, delivery_id: UUID) -> int:
    return _replay(lock_endpoint(actor, endpoint_id), Delivery.id == delivery_id)


def replay_undelivered(actor: Actor, endpoint_id: UUID) -> int:
    return _replay(lock_endpoint(actor, endpoint_id), Delivery.status != DeliveryStatus.DELIVERED)


def resume(actor: Actor, endpoint_id: UUID) -> None:
    """Turns the endpoint on and sends all that it missed, even what ran out of retries."""
    if turn_on(actor, endpoint_id):
        replay_undelivered(actor, endpoint_id)


def delivery_log(endpoint: Endpoint, fields: object) -> Page[LoggedDelivery]:
    query = select(Delivery, Event).outerjoin(Event).where(Delivery.endpoint_id == endpoint.id)
    order = (Delivery.created_at, Delivery.id)
    return fetch_page(query, PageRequest.read(fields), by=order, item=LoggedDelivery)


def count_undelivered(endpoint: Endpoint) -> int:
    query = select(func.count(Delivery.event_row_id)).where(
        Delivery.endpoint_id == endpoint.id, Delivery.status != DeliveryStatus.DELIVERED
    )
    return db.session.scalars(query).one()


def _queue(events: Sequence[Recorded]) -> None:
    """Queues a delivery for each endpoint that wants the event, even one that is off for now."""
    wanted = (
        select(
            func.gen_random_uuid(),
            Endpoint.id,
            Event.id,
            literal(DeliveryStatus.WAITING.value),
            literal(0),
            Event.created_at,
            Event.created_at,
        )
        .join(Event, Event.company_id == Endpoint.company_id)
        .where(
            Event.position.between(events[0].position, events[-1].position),
            Event.position > Endpoint.after_position,
            Event.type == any_(Endpoint.event_types),
        )
        .with_for_update(of=Endpoint, read=True, key_share=True)  # against a delete
    )
    columns = ["id", "endpoint_id", "event_row_id", "status", "attempts", "due_at", "created_at"]
    with transaction():
        db.session.execute(insert(Delivery).from_select(columns, wanted).on_conflict_do_nothing())


def _replay(endpoint: Endpoint, which: ColumnElement[bool]) -> int:
    endpoint.end_long_rest(clock.now())
    again = (
        update(Delivery)
        .where(Delivery.endpoint_id == endpoint.id, Delivery.event_row_id.is_not(None), which)
        .values(status=DeliveryStatus.WAITING, attempts=0, due_at=Delivery.created_at)
    )
    return db.session.connection().execute(again).rowcount
