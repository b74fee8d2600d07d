"""An owner approves members' e-mails, which other programs may then take for who they are."""

from collections.abc import Mapping
from uuid import UUID

from sqlalchemy import func, select

from portal.accounts.users import lock_phones_of
from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.members.events import member_changes
from portal.companies.members.queries import Member, members_among
from portal.companies.models import Membership, MembershipStatus
from portal.companies.queries import members_seen_by
from portal.core.db.session import db
from portal.core.events.log import record
from portal.team.bulk import MAX_AT_ONCE

_AWAITS_APPROVAL = (
    (Membership.status == MembershipStatus.ACTIVE)
    & Membership.email.is_not(None)
    & Membership.email.is_distinct_from(Membership.approved_email)
)


def count_unapproved(access: Access) -> int:
    return db.session.scalars(
        select(func.count()).where(members_seen_by(access), _AWAITS_APPROVAL)
    ).one()


def with_unapproved_emails(access: Access) -> list[Member]:
    """The first of them, by e-mail."""
    waiting = select(Membership.user_id).where(members_seen_by(access), _AWAITS_APPROVAL)
    first = db.session.scalars(waiting.order_by(Membership.email).limit(MAX_AT_ONCE)).all()
    return sorted(members_among(access, first), key=lambda member: str(member.membership.email))


def approve_emails(actor: Actor, shown: Mapping[UUID, str]) -> int:
    """Approves each address that is still the one shown, and says how many."""
    access = authorize_owner(actor, Lock.EXCLUSIVE)
    approved = [
        member
        for member in members_among(access, shown)
        if member.membership.email == shown[member.access.user_id]
        if not member.membership.trusted_email
    ]
    lock_phones_of([member.access.user_id for member in approved])
    for member in approved:
        member.membership.approved_email = member.membership.email
    record(*member_changes([m.access for m in approved], actor.user_id, Cause.EMAIL_APPROVED))
    return len(approved)
