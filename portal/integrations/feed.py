"""A company's own events, for a program that asks now and then what is new."""

from pydantic import Field
from sqlalchemy import select

from portal.companies.access import Actor, authorize_integrations
from portal.core.database import db
from portal.core.documents import Request
from portal.core.event_readers import number_new_events
from portal.core.events import Event
from portal.core.paging import MAX_PAGE_SIZE
from portal.integrations.catalogue import PUBLIC_EVENTS


class FeedRequest(Request):
    after: int = Field(0, ge=0, le=2**63 - 1)
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)


def events_after(actor: Actor, fields: object) -> list[Event]:
    authorize_integrations(actor)
    wanted = FeedRequest.read(fields)
    number_new_events()  # so that a caller finds its own change, whatever the worker is doing
    query = select(Event).where(
        Event.company_id == actor.company_id,
        Event.position > wanted.after,
        Event.type.in_(PUBLIC_EVENTS),
    )
    return list(db.session.scalars(query.order_by(Event.position).limit(wanted.limit)))
