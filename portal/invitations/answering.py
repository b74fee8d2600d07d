"""The invitee accepts or declines. `Invitation` itself checks the phone and the deadline."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import update

from portal.accounts.users import NameRequest, User, UserType, get_user, lock_user, set_type
from portal.companies.locks import Lock, get_company, while_unchanged
from portal.companies.members.admitting import Particulars, admit, admit_newcomer
from portal.companies.members.events import rename_member
from portal.companies.members.history import CameBy
from portal.companies.models import Company, CompanyInfo, RoleInfo
from portal.companies.roles.definitions import invitable_role
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.db.statements import Columns, all_or_nothing, run
from portal.core.documents import Document
from portal.core.errors import Refusal
from portal.core.events.log import recording
from portal.invitations.errors import InvitationNotFound
from portal.invitations.events import changes_of, log_transitions, record_transitions
from portal.invitations.models import IS_PENDING, Invitation, Status, lock_invitation
from portal.invitations.reading.search import account_search_key, note_account_name
from portal.invitations.unlocked_rows import UnlockedRow, inserting
from portal.paperwork.agreeing import NO_REPLY, PersonsReply, has_anything_to_take, take_on_joining

_COMPANIES = Columns.read_only(Company, CompanyInfo)
_USERS, _INVITATIONS = Columns(User, User), Columns(Invitation, Invitation)
_UNLOCKED = f"""
SELECT {_COMPANIES}, users.xmin::text, {_USERS}, company_invitations.xmin::text, {_INVITATIONS},
    EXISTS (
        SELECT FROM identity.agent_memberships
        WHERE user_id = users.id AND company_id IS NOT DISTINCT FROM companies.id
    )
FROM identity.users, identity.company_invitations
JOIN identity.companies ON companies.id = company_id
WHERE users.id = %(user)s AND company_invitations.id = %(invitation)s
"""


class Resolved(Document):
    invitation_id: UUID
    status: Status


class Accepted(Resolved):
    company_id: UUID
    membership_id: UUID


class Unlocked(NamedTuple):
    """All that a newcomer's accept depends on, read at once and with no lock."""

    company: CompanyInfo
    user: UnlockedRow[User]
    invitation: UnlockedRow[Invitation]
    has_been_a_member: bool


def accept(
    user_id: UUID, invitation_id: UUID, reply: PersonsReply = NO_REPLY, named: object = None
) -> Accepted:
    """An account with no name takes the one in `named`, so that its receipts carry it."""
    company, user, invitation = _lock_in_order(user_id, invitation_id)
    role = _say_yes(company, user, invitation)
    if named is not None and user.name is None:
        rename_member(user, NameRequest.read(named).name)

    record_transitions([invitation], user.id, preceded_by=set_type(user, UserType.AGENT))
    membership = admit(
        company,
        user,
        role.id,
        invitation_id=invitation.id,
        actor_id=user.id,
        invited_as=invitation.invitee_name,
        given=_particulars_of(invitation),
    )
    take_on_joining(company, user, membership, reply)
    note_account_name(user)
    return _accepted(invitation, membership.id)


def read_unlocked(user_id: UUID, invitation_id: UUID) -> Unlocked | None:
    for *row, has_been_a_member in run(_UNLOCKED, user=user_id, invitation=invitation_id):
        user_at = len(_COMPANIES)
        invitation_at = user_at + 1 + len(_USERS)
        return Unlocked(
            _COMPANIES.copy_of(row[:user_at]),
            UnlockedRow(_USERS, row[user_at:invitation_at]),
            UnlockedRow(_INVITATIONS, row[invitation_at:]),
            has_been_a_member,
        )
    return None


def accept_at_once(read: Unlocked, reply: PersonsReply) -> Accepted | None:
    """Accepts for a newcomer in one statement, outside a transaction.

    None if there is more to read, a rule refuses, or anything has changed: `accept` then decides.
    """
    company, user, invitation = read.company, read.user.row, read.invitation.row
    has_more_to_read = read.has_been_a_member or company.has_staff_records or invitation.external_id
    if has_more_to_read or has_anything_to_take(company, reply):
        return None
    try:
        role = _say_yes(company, user, invitation)
    except Refusal:
        return None
    became_an_agent, answered = set_type(user, UserType.AGENT), changes_of([invitation], user.id)
    membership, rows, joined = admit_newcomer(
        company, user, role, invitation.id, invitation.invitee_name, _particulars_of(invitation)
    )
    invitation.account_search_key = account_search_key(user, membership)
    if not all_or_nothing(
        while_unchanged(company),
        read.user.storing(),
        read.invitation.storing(),
        *map(inserting, rows),
        recording(*became_an_agent, *answered, *joined),
    ):
        return None
    log_transitions(answered)
    return _accepted(invitation, membership.id)


def decline(user_id: UUID, invitation_id: UUID) -> Resolved:
    _, user, invitation = _lock_in_order(user_id, invitation_id)
    resolved = invitation.decline(user)
    record_transitions([invitation], user.id)
    return Resolved(invitation_id=resolved.id, status=resolved.status)


def note_signed_in(invitation_ids: Collection[UUID]) -> None:
    """Notes that the person has proven the phone, on the invitation's page or by a join link."""
    waiting = update(Invitation).where(is_one_of(Invitation.id, invitation_ids), IS_PENDING)
    db.session.execute(waiting.filter_by(signed_in_at=None).values(signed_in_at=clock.now()))


def company_of(invitation_id: UUID) -> UUID | None:
    query = "SELECT company_id FROM identity.company_invitations WHERE id = %(id)s"
    return next((company_id for (company_id,) in run(query, id=invitation_id)), None)


def _say_yes(company: CompanyInfo, user: User, invitation: Invitation) -> RoleInfo:
    """Applies the rules of accepting, in the order of their refusals. Gives the role to grant."""
    invitation.accept(user)
    company.require_open_to_agents()
    return invitable_role(company.id, invitation.target_role_id)


def _particulars_of(invitation: Invitation) -> Particulars:
    return Particulars(
        invitation.external_id,
        invitation.custom_data,
        invitation.office_id,
        invitation.manages_office_ids,
        CameBy(invitation.recruiter_id, invitation.source),
        invitation.new_person_since,
    )


def _accepted(invitation: Invitation, membership_id: UUID) -> Accepted:
    return Accepted.taken_from(invitation, invitation_id=invitation.id, membership_id=membership_id)


def _lock_in_order(user_id: UUID, invitation_id: UUID) -> tuple[CompanyInfo, User, Invitation]:
    unlocked = db.session.get(Invitation, invitation_id)
    if unlocked is None:
        raise InvitationNotFound
    unlocked.require_addressed_to(get_user(user_id))  # whoever merely has the link locks nothing
    company = get_company(unlocked.company_id, Lock.SHARED)
    return company, lock_user(user_id), lock_invitation(invitation_id)
