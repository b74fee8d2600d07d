"""Which of a company's invitations a manager may see, and which of those they ask for."""

from collections.abc import Iterator
from typing import Literal
from uuid import UUID

from sqlalchemy import ColumnElement

from portal.companies.access import Access
from portal.companies.api_keys import keys_by_id
from portal.companies.members.history import Source
from portal.companies.offices import in_office
from portal.core.db.paging import PageRequest
from portal.core.db.search import SearchText
from portal.core.documents import ExternalId
from portal.core.periods import Bound, Period
from portal.invitations.inviting.creating import LONGEST_LIFE
from portal.invitations.models import ANSWERED_AT, Invitation, Status, has_status
from portal.invitations.reading.search import found_by


class InvitationFilter(PageRequest):
    status: Status | None = None
    q: SearchText = ""
    external_id: ExternalId | None = None
    office_id: UUID | None = None
    target_role_id: UUID | None = None
    invited_by_user_id: UUID | None = None
    recruiter_id: UUID | None = None
    source: Source | None = None
    from_: Bound = None
    to: Bound = None
    dated_by: Literal["Creation", "Acceptance"] = "Creation"


def invitations_seen_by(access: Access) -> ColumnElement[bool]:
    """Picks those that the manager may see. Every read for a manager goes through this."""
    return (Invitation.company_id == access.company.id) & access.within_reach(Invitation.office_id)


def chosen_by(access: Access, wanted: InvitationFilter) -> Iterator[ColumnElement[bool]]:
    yield invitations_seen_by(access)
    if wanted.status:
        yield has_status(wanted.status)
    if wanted.q:
        yield found_by(access, wanted.q)
    if wanted.office_id:
        yield in_office(Invitation.office_id, wanted.office_id)
    if wanted.recruiter_id:
        yield _sent_by(wanted.recruiter_id)
    for name in ("external_id", "target_role_id", "invited_by_user_id", "source"):
        if (value := getattr(wanted, name)) is not None:
            yield getattr(Invitation, name) == value
    period = Period.between(wanted.from_, wanted.to, access.company.zone)
    yield (
        period.holds(Invitation.created_at)
        if wanted.dated_by == "Creation"
        else accepted_in(period)
    )


def accepted_in(period: Period) -> ColumnElement[bool]:
    """Picks those accepted in the period. Each bound is the order of an index that may serve."""
    created = Period(period.start and period.start - LONGEST_LIFE, period.end)
    is_accepted = Invitation.accepted_at.is_not(None) & period.holds(ANSWERED_AT)
    return is_accepted & created.holds(Invitation.created_at)


def _sent_by(recruiter_id: UUID) -> ColumnElement[bool]:
    if key := keys_by_id([recruiter_id]).get(recruiter_id):
        return (Invitation.invited_by_user_id == key.user_id) & (
            Invitation.company_key_id == key.id
        )
    return (Invitation.invited_by_user_id == recruiter_id) & Invitation.company_key_id.is_(None)
