"""Pausing a member, who keeps their roles and office and has no access until they are resumed."""

from uuid import UUID

from sqlalchemy import select

from portal.accounts.users import lock_user
from portal.companies.access import Access, Actor
from portal.companies.access_checks import access_of, authorize
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.events import record_access
from portal.companies.members.memberships import active_membership
from portal.companies.members.queries import Member, get_member
from portal.companies.models import CHANGE_MEMBERS, CompanyInfo, Membership, PausedFor
from portal.core.db.session import db
from portal.core.documents import Request
from portal.core.errors import Forbidden
from portal.core.i18n import N_
from portal.integrations.webhooks.endpoints import pause_endpoints_of, resume_endpoints_of
from portal.oidc.grants import end_void_grants
from portal.team.access_rules import require_an_owner
from portal.team.members import Reason

# A passkey ends the first, the operator the first two, and only a manager the last.
_BY_FIRMNESS = (PausedFor.RELEASED_PHONE, PausedFor.LOST_PHONE, PausedFor.A_MANAGERS_WORD)


class OwnPause(Forbidden):
    message = N_("You cannot pause yourself")


class PauseRequest(Request):
    reason: Reason | None = None


def pause_member(actor: Actor, user_id: UUID, fields: object) -> Member:
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    pause_as(access, user_id, PausedFor.A_MANAGERS_WORD, PauseRequest.read(fields).reason)
    return get_member(actor, user_id)


def resume_member(actor: Actor, user_id: UUID, fields: object) -> Member:
    access = authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
    PauseRequest.read(fields)
    _require_rank(access, user_id)
    resume(access.company, user_id, actor.user_id)
    return get_member(actor, user_id)


def pause_as(by: Access, user_id: UUID, paused_for: PausedFor, reason: str | None) -> None:
    """Pauses under a manager's rights, with the company locked. Rules 2 and 6 hold."""
    held = _require_rank(by, user_id)
    if user_id == by.user_id and not by.key_id:
        raise OwnPause
    pause(by.company, user_id, paused_for, reason, by.user_id)
    require_an_owner(by.company, [held])


def pause(
    company: CompanyInfo,
    user_id: UUID,
    paused_for: PausedFor,
    reason: str | None,
    actor_id: UUID | None,
) -> None:
    """Pauses them, or gives their pause a cause that is harder to end. The company is locked."""
    lock_user(user_id)
    membership = active_membership(company.id, user_id)
    was = membership.paused_for
    is_firmer = was is None or _BY_FIRMNESS.index(paused_for) > _BY_FIRMNESS.index(was)
    if is_firmer or (reason and was is paused_for):
        membership.set_pause(paused_for, reason)
    if was is None:
        record_access(access_of(user_id, company), actor_id, Cause.PAUSED)
        pause_endpoints_of(company.id, user_id, actor_id)
        end_void_grants(company_id=company.id, user_ids=[user_id])


def resume(company: CompanyInfo, user_id: UUID, actor_id: UUID | None) -> None:
    """Ends their pause, if any. The company is locked."""
    lock_user(user_id)
    if (membership := active_membership(company.id, user_id)).paused_at:
        end_void_grants(company_id=company.id, user_ids=[user_id])  # one made as the pause began
        membership.set_pause(None)
        record_access(access_of(user_id, company), actor_id, Cause.RESUMED)
        resume_endpoints_of(company.id, user_id, actor_id)


def resume_with_a_new_phone(user_id: UUID) -> None:
    _resume_everywhere(user_id, PausedFor.LOST_PHONE, PausedFor.RELEASED_PHONE)


def resume_by_passkey(user_id: UUID) -> None:
    """Resumes a released account, but not where its phone was lost: the passkey may be on it."""
    _resume_everywhere(user_id, PausedFor.RELEASED_PHONE)


def _resume_everywhere(user_id: UUID, *ending: PausedFor) -> None:
    paused = select(Membership.company_id).where(
        Membership.user_id == user_id, Membership.paused_for.in_(ending)
    )
    company_ids = db.session.scalars(paused.order_by(Membership.company_id)).all()
    locked = {id_: get_company(id_, Lock.EXCLUSIVE) for id_ in company_ids}
    for company_id in db.session.scalars(paused).all() if locked else ():
        if company_id in locked:
            resume(locked[company_id], user_id, None)


def _require_rank(by: Access, user_id: UUID) -> Access:
    held = get_member(by.actor, user_id).access
    if not by.outranks(held):
        raise Forbidden
    return held
