"""A company's own events, or everyone's, for a program that asks now and then what is new."""

from collections.abc import Callable, Collection
from typing import Annotated

from pydantic import AfterValidator, Field
from sqlalchemy import ColumnElement, select, true

from portal.accounts.operators import Operator, authorize_sync
from portal.companies.access import Actor
from portal.companies.access_checks import authorize_integrations
from portal.core.db.paging import MAX_PAGE_SIZE
from portal.core.db.session import db, transaction
from portal.core.documents import Request
from portal.core.events.log import Event
from portal.core.events.readers import last_unnumbered, wait_for_position
from portal.core.i18n import gettext
from portal.integrations.catalogue import ALL_EVENTS, COMPANY_EVENTS, PUBLIC_EVENTS


def _types_among(known: Collection[str]) -> AfterValidator:
    def read(written: str) -> str:
        types = written.replace(",", " ").split()
        if not types or not {*known} >= {*types}:
            raise ValueError(gettext("Must be one of: %(expected)s", expected=", ".join(known)))
        return ",".join(types)

    return AfterValidator(read)


class FeedRequest(Request):
    after: int = Field(0, ge=0, le=2**63 - 1)
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    types: Annotated[str, Field(max_length=1000), _types_among(COMPANY_EVENTS)] | None = None


class PlatformFeedRequest(FeedRequest):
    types: Annotated[str, Field(max_length=1000), _types_among(ALL_EVENTS)] | None = None


def read_feed(actor: Actor, fields: object) -> list[Event]:
    theirs = Event.company_id == actor.company_id
    return _read(lambda: authorize_integrations(actor), FeedRequest, fields, theirs)


def read_platform_feed(by: Operator, fields: object) -> list[Event]:
    return _read(lambda: authorize_sync(by), PlatformFeedRequest, fields, true())


def _read(
    authorize: Callable[[], object],
    request: type[FeedRequest],
    fields: object,
    whose: ColumnElement[bool],
) -> list[Event]:
    """The next events, waiting briefly for the caller's own. Call it outside a transaction."""
    with transaction():
        authorize()
        wanted = request.read(fields)
        awaited = last_unnumbered(whose)
        events = _page(whose, wanted)
    if awaited is None or len(events) == wanted.limit:
        return events
    wait_for_position(awaited)
    with transaction():
        authorize()
        return _page(whose, wanted)


def _page(whose: ColumnElement[bool], wanted: FeedRequest) -> list[Event]:
    types = wanted.types.split(",") if wanted.types else PUBLIC_EVENTS
    query = select(Event).where(whose, Event.position > wanted.after, Event.type.in_(types))
    return list(db.session.scalars(query.order_by(Event.position).limit(wanted.limit)))
