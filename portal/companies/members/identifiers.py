"""A member's id in the company's own system, and their e-mail. No two in a team get the same."""

from collections import defaultdict
from collections.abc import Collection
from typing import Literal, NamedTuple
from uuid import UUID

from sqlalchemy import select

from portal.companies.access import Access
from portal.companies.models import Membership, MembershipStatus
from portal.companies.queries import members_seen_by
from portal.core.db.session import advisory_lock, db, is_one_of
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext

Identifier = Literal["external_id", "email"]

IDENTIFIERS: tuple[Identifier, ...] = ("external_id", "email")
MOST_CLASHES_SHOWN = 20

_IS_ACTIVE = Membership.status == MembershipStatus.ACTIVE


class Clash(NamedTuple):
    """A value that was meant for this member, and that another has."""

    user_id: UUID
    field: Identifier
    value: str
    is_shared: bool  # stored before the rule, so both have it


def holders_by_value(
    company_id: UUID, field: Identifier, values: Collection[str]
) -> defaultdict[str, set[UUID]]:
    """The members who have each value. For an answer that holds, lock the company first."""
    column, holders = getattr(Membership, field), defaultdict[str, set[UUID]](set)
    query = select(column, Membership.user_id).where(
        Membership.company_id == company_id, _IS_ACTIVE, is_one_of(column, values)
    )
    for value, user_id in db.session.execute(query) if values else ():
        holders[value].add(user_id)
    return holders


def already_taken(field: Identifier) -> InvalidInput:
    if field == "email":
        return InvalidInput.at("email", gettext("Another member has this e-mail"))
    return InvalidInput.at("externalId", gettext("Another member has this id"))


def set_identifier(membership: Membership, field: Identifier, value: str | None) -> None:
    """A manager's change, which is refused if another member has the value."""
    if value != getattr(membership, field):
        if value and _is_anothers(membership, field, value):
            raise already_taken(field)
        setattr(membership, field, value)
        _note_clash(membership, field, None)


def offer_identifier(membership: Membership, field: Identifier, value: str | None) -> None:
    """Gives the value if it is free, and otherwise notes the clash: no accept fails for it."""
    if value and value != getattr(membership, field):
        if _is_anothers(membership, field, value):
            _note_clash(membership, field, value)
        else:
            setattr(membership, field, value)


def clashes_seen_by(access: Access, user_id: UUID | None = None) -> list[Clash]:
    """Those that still stand: of one member, or the first few of all."""
    marked = select(Membership).where(
        members_seen_by(access), _IS_ACTIVE, Membership.clashes.is_not(None)
    )
    noted = [
        Clash(membership.user_id, field, value, is_shared=bool(own))
        for membership in db.session.scalars(
            marked.filter_by(user_id=user_id) if user_id else marked
        )
        for field in IDENTIFIERS
        if (value := (membership.clashes or {}).get(field))
        if (own := getattr(membership, field)) in (None, value)
    ]
    holders = {
        field: holders_by_value(
            access.company.id, field, [c.value for c in noted if c.field == field]
        )
        for field in IDENTIFIERS
    }
    return [c for c in noted if holders[c.field][c.value] - {c.user_id}][:MOST_CLASHES_SHOWN]


def _is_anothers(membership: Membership, field: Identifier, value: str) -> bool:
    advisory_lock(f"{field}:{membership.company_id}:{value}")  # the company's may be only shared
    holders = holders_by_value(membership.company_id, field, [value])[value]
    return bool(holders - {membership.user_id})


def _note_clash(membership: Membership, field: Identifier, value: str | None) -> None:
    noted = (membership.clashes or {}) | {field: value}
    membership.clashes = {name: each for name, each in noted.items() if each} or None
