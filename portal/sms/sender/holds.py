"""While a provider is of no use, the queue goes round it or waits, and tries it now and then."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

import structlog
from sqlalchemy import select, update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock
from portal.core.db import statements
from portal.core.db.session import Model, db
from portal.settings import current_settings
from portal.sms.limits import daily_quota
from portal.sms.models import SCHEMA, MessageKind
from portal.sms.providers.registry import every_route, sms_routes
from portal.sms.providers.smsru_calls import CALL_IN

TRY_AGAIN_EVERY = timedelta(seconds=30)
DELIVERY_AWAITED_FOR = timedelta(minutes=15)  # from the last such refusal
_LAPSES_UNTRIED_AFTER = timedelta(hours=1)

log = structlog.get_logger()


class Hold(Model):
    __tablename__ = "holds"
    __table_args__ = SCHEMA

    provider: Mapped[str] = mapped_column(primary_key=True)  # a route, then the company's id if any
    company_id: Mapped[UUID | None]  # if only its SMS are refused
    cause: Mapped[str]
    since: Mapped[datetime]
    try_again_at: Mapped[datetime]
    # For a provider that takes every SMS and refuses it later: taking one proves nothing.
    needs_a_delivery_until: Mapped[datetime | None]

    @property
    def route(self) -> str:
        return self.provider.partition(" ")[0]

    @property
    def has_lapsed(self) -> bool:
        """Whether a company's hold has long gone untried.

        With nothing to send, only this ends it.
        """
        return bool(self.company_id) and clock.now() - self.try_again_at > _LAPSES_UNTRIED_AFTER


_ALL = select(Hold).order_by(Hold.since).execution_options(prepare=True)


class Holds:
    """All the holds in force, read once."""

    def __init__(self) -> None:
        settings = current_settings()
        routes = [*every_route(settings), *([CALL_IN] if settings.call_in_api_key else [])]
        found = db.session.scalars(_ALL)
        self.all = [hold for hold in found if hold.route in routes and not hold.has_lapsed]

    def on(self, route: str, company_id: UUID | None = None) -> list[Hold]:
        return [h for h in self.all if h.route == route and h.company_id in (None, company_id)]

    def free_among(self, routes: Sequence[str], company_id: UUID | None = None) -> list[str]:
        return [route for route in routes if not self.on(route, company_id)]

    def companies_that_wait(self, routes: Sequence[str]) -> list[UUID]:
        """Those with a hold of their own, and neither a free route nor a try that is due."""
        now = clock.now()
        return [
            company_id
            for company_id in {hold.company_id for hold in self.all}
            if company_id
            and all(any(h.try_again_at > now for h in self.on(r, company_id)) for r in routes)
        ]


_RELEASE = """
DELETE FROM notifications.holds WHERE provider = ANY(%(keys)s) AND since < %(at)s
    AND (%(is_delivered)s OR coalesce(needs_a_delivery_until < %(at)s, true))
RETURNING true
"""


def is_held_up(kind: MessageKind, company_id: UUID | None = None) -> bool:
    """Whether such messages wait now, on every provider or on the daily limit."""
    has_a_way = Holds().free_among(sms_routes(current_settings()), company_id)
    return not has_a_way or daily_quota(kind).left() == 0


def hold_queue(
    cause: str,
    route: str,
    company_id: UUID | None = None,
    rest: timedelta | None = None,
    *,
    needs_a_delivery: bool = False,
) -> None:
    now, key = clock.now(), _key(route, company_id)
    latest = {"cause": cause, "try_again_at": now + (rest or TRY_AGAIN_EVERY)}
    if needs_a_delivery:
        latest["needs_a_delivery_until"] = now + DELIVERY_AWAITED_FOR
    hold = insert(Hold).values(provider=key, company_id=company_id, since=now, **latest)
    db.session.execute(hold.on_conflict_do_update(constraint="pk_holds", set_=latest))
    log.error("sms.held", cause=cause, provider=route, company_id=company_id)


def take_the_next_try(key: str) -> bool:
    """Takes a hold's due try, and says whether it did. Only one worker gets it."""
    now = clock.now()
    due = update(Hold).where(Hold.provider == key, Hold.try_again_at <= now)
    turn = due.values(try_again_at=now + TRY_AGAIN_EVERY)
    return bool(db.session.scalars(turn.returning(Hold.provider)).all())


def release_queue(
    proven_at: datetime, route: str, company_id: UUID | None = None, *, is_delivered: bool = False
) -> None:
    """Ends the holds that are older than a successful send."""
    keys = [route, _key(route, company_id)]
    if statements.run(_RELEASE, keys=keys, at=proven_at, is_delivered=is_delivered):
        log.info("sms.resumed", provider=route)


def _key(route: str, company_id: UUID | None) -> str:
    return f"{route} {company_id}" if company_id else route
