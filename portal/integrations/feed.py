"""A company's own events, for a program that asks now and then what is new."""

from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import select

from portal.companies.access import Actor, authorize_integrations
from portal.core.database import db, transaction
from portal.core.documents import Request
from portal.core.event_readers import last_unnumbered, number_new_events, wait_for_position
from portal.core.events import Event
from portal.core.i18n import gettext
from portal.core.paging import MAX_PAGE_SIZE
from portal.integrations.catalogue import ALL_EVENTS, PUBLIC_EVENTS


def _known_types(written: str) -> str:
    types = written.replace(",", " ").split()
    if not types or not ALL_EVENTS.keys() >= set(types):
        raise ValueError(gettext("Must be one of: %(expected)s", expected=", ".join(ALL_EVENTS)))
    return ",".join(types)


class FeedRequest(Request):
    after: int = Field(0, ge=0, le=2**63 - 1)
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    types: Annotated[str, Field(max_length=1000), AfterValidator(_known_types)] | None = None


def read_feed(actor: Actor, fields: object) -> list[Event]:
    """Outside a transaction. A caller finds its own change, at the cost of a short wait."""
    with transaction():
        authorize_integrations(actor)
        wanted = FeedRequest.read(fields)
        awaited = last_unnumbered(actor.company_id)
        events = _page(actor, wanted)
    if awaited is None or len(events) == wanted.limit:
        return events
    wait_for_position(awaited)
    with transaction():
        authorize_integrations(actor)
        return _page(actor, wanted)


def events_after(actor: Actor, fields: object) -> list[Event]:
    """For programs written against it. The portal uses `read_feed`."""
    authorize_integrations(actor)
    wanted = FeedRequest.read(fields)
    number_new_events()
    return _page(actor, wanted)


def _page(actor: Actor, wanted: FeedRequest) -> list[Event]:
    query = select(Event).where(
        Event.company_id == actor.company_id,
        Event.position > wanted.after,
        Event.type.in_(wanted.types.split(",") if wanted.types else PUBLIC_EVENTS),
    )
    return list(db.session.scalars(query.order_by(Event.position).limit(wanted.limit)))
