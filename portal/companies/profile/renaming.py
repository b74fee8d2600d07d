"""The operator's refusal of a new name, read from the company's history."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import select

from portal.companies.events import Cause
from portal.companies.models import CompanyInfo
from portal.core import clock
from portal.core.db.session import db
from portal.core.events.log import Event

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
