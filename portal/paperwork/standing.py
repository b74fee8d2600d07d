"""Who has yet to agree, and who has withdrawn. Neither locks anyone out."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, SQLColumnExpression, bindparam, exists, func, select
from sqlalchemy.orm import aliased

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.models import CompanyInfo, Membership, MembershipStatus, PausedFor
from portal.companies.queries import members_seen_by
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.phones import is_a_number
from portal.paperwork.models import IS_CURRENT, STANDS, DocumentVersion, Receipt
from portal.paperwork.queries import IS_THE_MEMBERS, ReceiptView, receipts_seen_by, receipts_where
from portal.paperwork.questions import Question

WITHDRAWAL_IS_NEWS_FOR = timedelta(days=30)

_IS_IN_THE_TEAM = Membership.status == MembershipStatus.ACTIVE


def _waits_for(user_id: SQLColumnExpression[UUID]) -> ColumnElement[bool]:
    """Picks current versions that the person should be asked about.

    Not an optional one that they passed over, nor any that they have withdrawn from.
    """
    earlier, theirs = aliased(DocumentVersion), Receipt.user_id == user_id
    has_answered = exists().where(theirs, Receipt.version_id == DocumentVersion.id)
    agreed_before = exists().where(
        theirs,
        STANDS,
        Receipt.version_id == earlier.id,
        earlier.document_id == DocumentVersion.document_id,
    )
    is_for_all = DocumentVersion.required | DocumentVersion.company_id.is_(None)
    return (
        IS_CURRENT
        & ~has_answered.correlate_except(Receipt)
        & (is_for_all | agreed_before.correlate_except(Receipt, earlier))
    )


OWES_A_TICK = _IS_IN_THE_TEAM & exists().where(
    DocumentVersion.company_id == Membership.company_id, _waits_for(Membership.user_id)
)
OWES_AN_ANSWER = _IS_IN_THE_TEAM & exists().where(
    Question.company_id == Membership.company_id,
    Question.required,
    Membership.answers.is_(None) | ~Membership.answers.has_key(Question.key),
)
IS_BEHIND = OWES_A_TICK | OWES_AN_ANSWER
_OWES_THE_PORTAL = select(
    exists().where(DocumentVersion.company_id.is_(None), _waits_for(bindparam("user")))
)


class Waiting(NamedTuple):
    """Who has something for a person to read or to answer."""

    companies: list[CompanyInfo]
    the_portal: bool


def waiting_for(user_id: UUID, among: Collection[CompanyInfo]) -> Waiting:
    asking = {c.id: c for c in among if c.has_paperwork and c.is_active}
    behind = select(Membership.company_id).where(
        Membership.user_id == user_id,
        is_one_of(Membership.company_id, asking),
        IS_BEHIND,
        Membership.paused_for.is_distinct_from(PausedFor.LOST_PHONE),
    )
    return Waiting(
        [asking[id_] for id_ in db.session.scalars(behind)] if asking else [],
        bool(db.session.scalar(_OWES_THE_PORTAL, {"user": user_id})),
    )


def count_behind(access: Access) -> int:
    if not access.company.has_paperwork:
        return 0
    query = select(func.count()).select_from(Membership).where(members_seen_by(access), IS_BEHIND)
    return db.session.scalars(query).one()


def phones_behind(access: Access, among: Collection[str] | None = None) -> list[str]:
    """Of those who can be reminded. A paused member's phone may be in other hands."""
    query = select(User.phone_number).join(Membership)
    query = query.where(members_seen_by(access), IS_BEHIND, Membership.paused_at.is_(None))
    if among is not None:
        query = query.where(is_one_of(User.phone_number, among))
    return [
        *filter(
            is_a_number, db.session.scalars(query.order_by(Membership.joined_at, Membership.id))
        )
    ]


def latest_receipts(
    access: Access, user_ids: Collection[UUID]
) -> dict[tuple[UUID | None, UUID], ReceiptView]:
    """Each person's last receipt for each document, by person and document."""
    views = receipts_where(receipts_seen_by(access), is_one_of(Receipt.user_id, user_ids))
    return {(view.receipt.user_id, view.version.document_id): view for view in views}


def recent_withdrawals(access: Access) -> Sequence[ReceiptView]:
    """Those that have not been given again, the latest first."""
    if not access.company.has_paperwork:
        return []
    recent = (
        select(Membership.user_id)
        .join(Receipt, IS_THE_MEMBERS)
        .where(members_seen_by(access), Receipt.withdrawn_at > clock.now() - WITHDRAWAL_IS_NEWS_FOR)
    )
    latest = latest_receipts(access, {*db.session.scalars(recent)}).values()
    since = clock.now() - WITHDRAWAL_IS_NEWS_FOR
    timed = [(at, view) for view in latest if (at := view.receipt.withdrawn_at) and at > since]
    return [view for _, view in sorted(timed, key=lambda pair: pair[0], reverse=True)]
