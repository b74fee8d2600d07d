"""Archiving an office, which only an empty one allows."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import func, select

from portal.companies.access import Access, Actor
from portal.companies.members.queries import count_by_office
from portal.companies.members.staff_records import IS_WAITING, StaffRecord, staff_seen_by
from portal.companies.offices import lock_office, mark_archived
from portal.core.db.session import db
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.reading.queries import count_where
from portal.joining.deciding import count_waiting
from portal.joining.links import undeleted_links
from portal.joining.models import JoinRequest


class OfficeNotEmpty(Refusal):
    code = "IDENTITY_OFFICE_NOT_EMPTY"
    status = 409
    message = N_("The office still has people, waiting invitations, join links or requests")


class Contents(NamedTuple):
    members: int
    staff: int  # who have not confirmed
    invitations: int
    links: int
    requests: int


def contents_of(access: Access, office_id: UUID) -> Contents:
    return Contents(
        count_by_office(access).get(office_id, 0),
        db.session.scalars(
            select(func.count()).where(
                staff_seen_by(access), IS_WAITING, StaffRecord.office_id == office_id
            )
        ).one(),
        count_where(access, has_status(Status.PENDING) & (Invitation.office_id == office_id)),
        sum(
            link.office_id == office_id and not link.is_expired for link in undeleted_links(access)
        ),
        count_waiting(access, JoinRequest.office_id == office_id),
    )


def archive_office(actor: Actor, office_id: UUID) -> None:
    access, office = lock_office(actor, office_id)
    if any(contents_of(access, office_id)):
        raise OfficeNotEmpty
    mark_archived(access, office)
