"""What the API and the event say of a member."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from portal.companies.access import Access
from portal.companies.models import Membership, MembershipStatus
from portal.core.phones import published_phone


class PublishedPart(NamedTuple):
    """The columns of a `Membership` that are published. Whole rows are slow to load in bulk."""

    user_id: UUID
    status: MembershipStatus
    joined_at: datetime
    display_name: str | None
    invited_as: str | None
    external_id: str | None
    email: str | None
    custom_data: dict[str, str] | None
    office_id: UUID | None
    manages_office_ids: list[UUID] | None
    member_version: int


PUBLISHED_COLUMNS = [getattr(Membership, name) for name in PublishedPart._fields]


def facts_of(
    membership: Membership | PublishedPart,
    own_name: str | None,
    phone: str,
    holdings: Mapping[str, Any],
    reader: Access | None = None,
) -> dict[str, Any]:
    """A `WholeMember`, as its JSON names it."""
    return {
        "userId": membership.user_id,
        "name": published_name(membership, own_name),
        "phoneNumber": published_phone(phone),
        "joinedAt": membership.joined_at,
        "status": membership.status,
        **holdings,
        "externalId": membership.external_id,
        "email": membership.email,
        "metadata": membership.custom_data or {},
        "officeId": membership.office_id,
        "managesOfficeIds": offices_managed(membership, reader),
        "version": membership.member_version,
    }


def holdings_of(kept: Access) -> dict[str, Any]:
    """The part of those facts that is the same for all who hold the same."""
    return {
        "roleIds": [role.id for role in kept.roles],
        "permissions": [] if kept.is_paused else sorted(kept.permissions),
        "paused": kept.is_paused,
    }


def published_name(membership: Membership | PublishedPart, own_name: str | None) -> str | None:
    """Their own name comes before their invitation's, unlike on the company's pages."""
    return membership.display_name or own_name or membership.invited_as


def offices_managed(
    membership: Membership | PublishedPart, reader: Access | None
) -> list[UUID] | None:
    """The offices that they manage, of those that the reader sees. None is all."""
    ids = membership.manages_office_ids
    return ids and [id_ for id_ in ids if reader is None or reader.reaches([id_])]
