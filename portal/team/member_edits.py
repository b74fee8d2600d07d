"""Changing what a company keeps about a member, their office, and the offices that they manage."""

from collections.abc import Collection
from dataclasses import replace
from uuid import UUID

from pydantic import Field

from portal.accounts.users import lock_phones_of, lock_user
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize
from portal.companies.errors import MemberChangedMeanwhile
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.members.events import member_changes
from portal.companies.members.history import move
from portal.companies.members.identifiers import IDENTIFIERS, set_identifier
from portal.companies.members.queries import Member, get_member, members_among
from portal.companies.models import CHANGE_MEMBERS
from portal.companies.offices import MAX_OFFICES, limit_for, office_for
from portal.core.documents import Email, ExternalId, Metadata, OptionalName, Request, VersionRead
from portal.core.errors import Forbidden
from portal.core.events.log import record
from portal.invitations.reading.search import note_account_name
from portal.team.access_rules import changing_access


class MemberPatch(Request):
    clearable = frozenset(
        {"external_id", "email", "metadata", "display_name", "office_id", "manages_office_ids"}
    )

    external_id: ExternalId | None = None
    email: Email = None
    metadata: Metadata = None
    display_name: OptionalName = None
    office_id: UUID | None = None
    manages_office_ids: list[UUID] | None = Field(None, max_length=MAX_OFFICES)
    version: VersionRead | None = None


def patch_member(actor: Actor, user_id: UUID, fields: object) -> Member:
    """Changes only the fields that are sent."""
    authorize(actor, CHANGE_MEMBERS)
    patch = MemberPatch.read(fields)
    given, sets_the_limit = patch.given, "manages_office_ids" in patch.given
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE if sets_the_limit else Lock.SHARED)
    get_member(actor, user_id)  # or anyone's account could be locked
    user = lock_user(user_id)
    member = get_member(actor, user_id)
    membership, was = member.membership, member.facts | {"spelling": member.membership.display_name}
    if patch.version not in (None, membership.member_version):
        raise MemberChangedMeanwhile

    if access.is_owner and given.get("email", membership.email) != membership.email:
        membership.approved_email = patch.email
    for field in IDENTIFIERS:
        if field in given:
            set_identifier(membership, field, given[field])
    membership.custom_data = given.get("metadata", membership.custom_data)
    spelling = given.get("display_name", membership.display_name)
    membership.set_names(invited_as=membership.invited_as, display_name=spelling)
    if spelling != was["spelling"]:
        note_account_name(user)  # their invitations show this name, so search must find it
    if "office_id" in given:
        move(membership, _destination(access, patch.office_id))
    if member.facts | {"spelling": spelling} != was:
        cause = Cause.MEMBER_EDITED if membership.office_id == was["officeId"] else Cause.MOVED
        record(*member_changes([member.access], actor.user_id, cause))
    if sets_the_limit and patch.manages_office_ids != member.manages_office_ids:
        _set_limit(access, member, patch.manages_office_ids)
    (changed,) = members_among(access.in_every_office, [user_id])  # they may have cut their reach
    return replace(changed, reader=access)


def move_members(actor: Actor, user_ids: Collection[UUID], office_id: UUID | None) -> int:
    """Moves them to the office, and returns how many were elsewhere."""
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    office_id = _destination(access, office_id)
    moving = [m for m in members_among(access, user_ids) if m.membership.office_id != office_id]
    lock_phones_of([member.membership.user_id for member in moving])
    for member in moving:
        move(member.membership, office_id)
    record(*member_changes([member.access for member in moving], actor.user_id, Cause.MOVED))
    return len(moving)


def _destination(access: Access, office_id: UUID | None) -> UUID | None:
    if office_id is None and access.is_limited:
        raise Forbidden
    return office_for(access, office_id)


def _set_limit(access: Access, member: Member, wanted: list[UUID] | None) -> None:
    held = member.access
    if not (access.outranks(held) and access.reaches(held.office_ids or ())):
        raise Forbidden
    if wanted is None and access.is_limited:
        raise Forbidden
    with changing_access(access.company, [held.user_id], access, Cause.LIMIT_SET):
        member.membership.manages_office_ids = limit_for(access, wanted, held.office_ids or ())
