"""A manager's daily SMS of what is new, if they want one and there is any news."""

from datetime import datetime, time, timedelta
from uuid import UUID

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Mapped, mapped_column

from portal.accounts.users import get_user
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize, read_caller
from portal.companies.models import CompanyInfo, Permission
from portal.core import clock
from portal.core.db.session import Model, db, references
from portal.core.i18n import N_, gettext
from portal.joining.deciding import count_waiting
from portal.joining.models import JoinRequest
from portal.reports.funnel import count_answers_since
from portal.sms.limits import EVENING, MORNING, next_morning
from portal.sms.models import SCHEMA, MessageKind
from portal.sms.queueing import queue_news

_DAY = timedelta(days=1)
_NEWS = (N_("accepted %(count)d"), N_("declined %(count)d"), N_("new requests %(count)d"))


class Digest(Model):
    __tablename__ = "digests"
    __table_args__ = (SCHEMA,)

    company_id: Mapped[UUID] = mapped_column(references("companies"), primary_key=True)
    user_id: Mapped[UUID] = mapped_column(references("users"), primary_key=True)
    news_since: Mapped[datetime]
    due_at: Mapped[datetime] = mapped_column(index=True)


def wants_digest(access: Access) -> bool:
    return db.session.get(Digest, (access.company.id, access.user_id)) is not None


def set_digest(actor: Actor, *, wanted: bool) -> None:
    company = authorize(actor, Permission.MANAGE_USERS).company
    own = {"company_id": actor.company_id, "user_id": actor.user_id}
    if wanted:
        morning = next_morning(company) or _today_at(MORNING, company) + _DAY
        first = insert(Digest).values(**own, news_since=clock.now(), due_at=morning)
        db.session.execute(first.on_conflict_do_nothing())
    else:
        db.session.execute(delete(Digest).filter_by(**own))


def queue_next_digest() -> bool:
    """Queues the digest that has been due longest, and says whether there was one."""
    now = clock.now()
    due = select(Digest).where(Digest.due_at <= now).with_for_update(skip_locked=True)
    if (digest := db.session.scalar(due.order_by(Digest.due_at).limit(1))) is None:
        return False
    access = read_caller(Actor(digest.user_id, digest.company_id)).access
    if access is None or not access.kept.hires:
        db.session.delete(digest)
    elif morning := next_morning(access.company):  # the worker was away, or the zone has changed
        digest.due_at = morning
    else:
        if access.hires and access.company.is_active and not access.company.sms_are_paused:
            _queue(access, digest.news_since)
            digest.news_since = now
        digest.due_at = _today_at(MORNING, access.company) + _DAY
    return True


def _queue(access: Access, since: datetime) -> None:
    user, company, now = get_user(access.user_id), access.company, clock.now()
    accepted, declined = count_answers_since(access, since)
    requests = count_waiting(access, JoinRequest.created_at > since)
    counts = dict(zip(_NEWS, (accepted, declined, requests), strict=True))

    def news() -> str:
        return ", ".join(gettext(words, count=count) for words, count in counts.items() if count)

    if any(counts.values()):
        evening = _today_at(EVENING, company)
        queue_news(MessageKind.DIGEST, company, user, news, due_at=now, stale_at=evening)


def _today_at(hour: time, company: CompanyInfo) -> datetime:
    return datetime.combine(clock.now().astimezone(company.zone).date(), hour, company.zone)
