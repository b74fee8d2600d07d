"""While the provider is of no use, the queue waits and tries one message now and then."""

from datetime import datetime, timedelta

import structlog
from sqlalchemy import update
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.core import clock, statements
from portal.core.database import Model, db
from portal.notifications.limits import daily_quota
from portal.notifications.messages import SCHEMA, Kind
from portal.settings import current_settings

TRY_AGAIN_EVERY = timedelta(seconds=30)

log = structlog.get_logger()


class Hold(Model):
    __tablename__ = "holds"
    __table_args__ = SCHEMA

    provider: Mapped[str] = mapped_column(primary_key=True)
    cause: Mapped[str]
    since: Mapped[datetime]
    try_again_at: Mapped[datetime]


_RELEASE = """
DELETE FROM notifications.holds WHERE provider = %(provider)s AND since < %(at)s RETURNING true
"""


def current_hold() -> Hold | None:
    return db.session.get(Hold, current_settings().sms_provider)


def is_held_up(kind: Kind) -> bool:
    """For telling people: such messages wait, on the account or on the daily limit."""
    return current_hold() is not None or daily_quota(kind).left() == 0


def hold_queue(cause: str) -> None:
    now = clock.now()
    latest = {"cause": cause, "try_again_at": now + TRY_AGAIN_EVERY}
    hold = insert(Hold).values(provider=current_settings().sms_provider, since=now, **latest)
    db.session.execute(hold.on_conflict_do_update(constraint="pk_holds", set_=latest))
    log.error("sms.held", cause=cause)


def take_the_next_try() -> bool:
    """Only one worker gets it."""
    now = clock.now()
    is_ours = Hold.provider == current_settings().sms_provider
    due = update(Hold).where(is_ours, Hold.try_again_at <= now)
    turn = due.values(try_again_at=now + TRY_AGAIN_EVERY)
    return bool(db.session.scalars(turn.returning(Hold.provider)).all())


def release_queue(proven_at: datetime) -> None:
    """A send that began before the hold proves nothing."""
    if statements.run(_RELEASE, provider=current_settings().sms_provider, at=proven_at):
        log.info("sms.resumed")
