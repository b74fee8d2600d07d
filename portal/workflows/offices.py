"""Archiving an office, which only an empty one allows."""

from typing import NamedTuple
from uuid import UUID

from portal.companies.access import Access, Actor
from portal.companies.members import count_by_office
from portal.companies.offices import lock_office, mark_archived
from portal.core.errors import Refusal
from portal.core.i18n import N_
from portal.invitations.model import Invitation, Status, has_status
from portal.invitations.queries import count_where
from portal.joining.links import undeleted_links
from portal.joining.models import JoinRequest
from portal.joining.queue import count_waiting


class OfficeNotEmpty(Refusal):
    code = "IDENTITY_OFFICE_NOT_EMPTY"
    status = 409
    message = N_("The office still has people, waiting invitations, join links or requests")


class Contents(NamedTuple):
    members: int
    invitations: int
    links: int
    requests: int


def contents_of(access: Access, office_id: UUID) -> Contents:
    return Contents(
        count_by_office(access).get(office_id, 0),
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
