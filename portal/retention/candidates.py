"""Erases, in a company that has set a period, the people who never joined it. Their rows stay."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from sqlalchemy import ColumnElement, Select, case, func, select, true, union_all

from portal.companies.locks import Lock, get_company
from portal.companies.members.staff_records import StaffRecord, StaffStatus
from portal.companies.models import Company, Membership
from portal.core import clock
from portal.core.db.retention import Column, ErasedPerson
from portal.core.db.session import db, is_one_of, transaction
from portal.core.phones import erased_phone
from portal.invitations.models import Invitation, Status
from portal.joining.models import JoinRequest
from portal.recovery.lost_phone import RecoveryRequest
from portal.retention.tables import erase_rows
from portal.retention.their_invitations import end_invitations

Backlog = dict[UUID, list[str]]  # the numbers that were due, by company

PER_COMPANY = 200  # in one turn, so that every company gets its own
PER_LOCK = 10  # so that the company's own work waits for a moment at most


def count_due(company_id: UUID, days: int) -> int:
    due = _due(company_id, days).subquery()
    return db.session.scalars(select(func.count()).select_from(due)).one()


def erase_due_candidates(backlog: Backlog | None = None) -> bool:
    """Erases a batch in each company, and says whether any of the backlog is left.

    An empty backlog is filled first. So a pass reads each company's past once, and it ends even if
    a number stays due.
    """
    backlog = {} if backlog is None else backlog
    if not backlog:
        backlog.update(_all_that_are_due())
    for company_id, phones in list(backlog.items()):
        turn = phones[-PER_COMPANY:]
        del phones[-PER_COMPANY:]
        if not phones:
            del backlog[company_id]
        for start in range(0, len(turn), PER_LOCK):
            with transaction():
                _erase_if_still_due(company_id, turn[start : start + PER_LOCK])
    return bool(backlog)


def _all_that_are_due() -> Iterator[tuple[UUID, list[str]]]:
    days = Company.candidate_retention_days
    with transaction():
        periods = db.session.execute(select(Company.id, days).where(days.is_not(None))).all()
    for company_id, kept_for in periods:
        with transaction():
            due = list(db.session.scalars(_due(company_id, kept_for or 0)))
        if due:
            yield company_id, due


def _erase_if_still_due(company_id: UUID, phones: Collection[str]) -> None:
    if days := get_company(company_id, Lock.EXCLUSIVE).candidate_retention_days:
        for phone in db.session.scalars(_due(company_id, days, phones)).all():
            _erase(company_id, phone)


def _erase(company_id: UUID, phone: str) -> None:
    """By the number alone: whoever has held it, none of them joined under it."""
    theirs = (Invitation.company_id == company_id) & (Invitation.phone_number == phone)
    end_invitations(theirs)
    ids = frozenset(db.session.scalars(select(Invitation.id).where(theirs)))
    person = ErasedPerson(
        user_id=None,
        phone=phone,
        phones=frozenset(),  # so the company's own contact stays
        placeholder=erased_phone(),
        had=lambda column, _: column == phone,
        invitations_by_number=ids,
        invitations_by_words=ids,
        company_id=company_id,
    )
    erase_rows(person, first=False)


def _due(company_id: UUID, days: int, among: Collection[str] | None = None) -> Select[str]:
    """The numbers under which nobody joined, and all dealings with which ended that long ago."""
    now = clock.now()

    def last_dealing(
        model: Any, phone: Column, time: ColumnElement[datetime] | Column
    ) -> Select[str, datetime]:
        chosen = true() if among is None else is_one_of(phone, among)
        columns = (phone.label("phone"), time.label("time"))
        return select(*columns).where(model.company_id == company_id, chosen)

    ended_at = func.coalesce(Invitation.declined_at, Invitation.revoked_at, Invitation.expires_at)
    is_removed = StaffRecord.status == StaffStatus.REMOVED
    # Whatever keeps a number for good counts as happening now.
    dealings = union_all(
        last_dealing(
            Invitation,
            Invitation.phone_number,
            case((Invitation.status == Status.ACCEPTED, now), else_=ended_at),
        ),
        last_dealing(JoinRequest, JoinRequest.phone_number, JoinRequest.created_at),
        last_dealing(
            StaffRecord,
            StaffRecord.phone_number,
            case((is_removed, StaffRecord.ended_at), else_=now),
        ),
        last_dealing(RecoveryRequest, RecoveryRequest.phone_number, RecoveryRequest.expires_at),
        last_dealing(Membership, Membership.known_phone, func.greatest(Membership.joined_at, now)),
    ).subquery()
    return (
        select(dealings.c.phone)
        .where(dealings.c.phone.startswith("+"))
        .group_by(dealings.c.phone)
        .having(func.max(dealings.c.time) <= now - timedelta(days=days))
    )
