"""A verified company's new name, which waits for the operator and may be refused."""

from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import select

from portal.companies.changing import record_change
from portal.companies.events import Cause
from portal.companies.models import Company, CompanyInfo
from portal.core import clock
from portal.core.db.session import db
from portal.core.events.log import Event
from portal.settings import current_settings

_SHOWN_FOR = timedelta(days=30)


class RefusedName(NamedTuple):
    name: str
    reason: str


def refused_name(company: CompanyInfo) -> RefusedName | None:
    """A recent refusal, unless the company has asked for a name or taken one since."""
    query = select(Event).where(
        Event.subject_id == company.id, Event.cause.in_([Cause.NAME_ASKED, Cause.NAME_REFUSED])
    )
    match db.session.scalars(query.order_by(Event.id.desc()).limit(2)).all():
        case [answer, question] if (
            answer.cause == Cause.NAME_REFUSED
            and answer.payload["name"] == company.name
            and answer.created_at > clock.now() - _SHOWN_FOR
        ):
            name, told = question.payload["note"], answer.payload["note"]
            return RefusedName(name, told.removeprefix(name).removeprefix(" — "))
    return None


def new_name_needs_approval(company: CompanyInfo) -> bool:
    """True of a verified company while sign-up is on. With it off, the operator knows all."""
    return current_settings().signup and company.is_verified


def ask_for_name(company: Company, actor_id: UUID, name: str) -> None:
    wanted = None if name == company.name else name
    if wanted != company.pending_name:
        cause, note = (
            (Cause.NAME_ASKED, wanted) if wanted else (Cause.NAME_WITHDRAWN, company.pending_name)
        )
        company.pending_name = wanted
        record_change(company, actor_id, cause, note=note)
