"""Giving a stolen account back. The thief may have left keys, webhooks and invitations behind."""

from uuid import UUID

from sqlalchemy import ColumnElement, func, or_, select

from portal.accounts.passkeys import remove_passkeys
from portal.companies.access_checks import companies_of
from portal.companies.api_keys import ApiKey, revoke_every_key
from portal.companies.events import Cause
from portal.companies.locks import Lock, get_company
from portal.companies.members.staff_records import StaffRecord, make_agents
from portal.companies.models import Permission
from portal.core.db.session import db
from portal.core.documents import Document
from portal.crm.connecting import distrust_addresses_from
from portal.integrations.webhooks.endpoints import stop_endpoints_of_each
from portal.integrations.webhooks.models import Endpoint, WhyOff
from portal.invitations.models import Invitation, Status, has_status
from portal.invitations.revoking import revoke_all
from portal.signin.phone_change import set_phone
from portal.team.access_rules import granting_any
from portal.team.pausing import resume_with_a_new_phone


class Integration(Document):
    company_id: UUID
    name: str  # of a key, or a webhook's host


class Recovered(Document):
    api_keys: list[Integration]
    webhooks: list[Integration]
    invitations: int  # sent in their name, to a role that manages
    ended: bool


def recover_account(user_id: UUID, phone: str, *, end_integrations: bool) -> Recovered:
    """Names the keys and webhooks that were working in this person's name."""
    company_ids = sorted(held.company.id for held in companies_of(user_id))
    for company_id in company_ids:
        get_company(company_id, Lock.EXCLUSIVE)
    set_phone(user_id, phone, actor_id=None)
    remove_passkeys(user_id)

    recovered = integrations_of(user_id).model_copy(update={"ended": end_integrations})
    if end_integrations:
        distrust_addresses_from(user_id)
        for company_id in company_ids:
            revoke_every_key(company_id, None, made_by=user_id)
            stop_endpoints_of_each(company_id, [user_id], None)
            revoke_all(company_id, _to_manage(user_id, company_id), None, Cause.PHONE_SET)
            make_agents(get_company(company_id), StaffRecord.role_given_by == user_id)
    resume_with_a_new_phone(user_id)
    return recovered


def integrations_of(user_id: UUID) -> Recovered:
    # A company's key outlives its maker, and is none of theirs once they have left.
    company_ids = [held.company.id for held in companies_of(user_id)]
    in_their_companies = ApiKey.company_id.in_(company_ids)
    keys = select(ApiKey).where(
        ApiKey.user_id == user_id, ApiKey.revoked_at.is_(None), in_their_companies
    )
    hooks = select(Endpoint).where(
        Endpoint.owner_id == user_id,
        or_(Endpoint.why_off.is_(None), Endpoint.why_off == WhyOff.OWNER_PAUSED),
    )
    waiting = select(func.count()).where(has_status(Status.PENDING))
    return Recovered(
        api_keys=[
            Integration(company_id=key.company_id, name=key.name)
            for key in db.session.scalars(keys.order_by(ApiKey.created_at))
        ],
        webhooks=[
            Integration(company_id=hook.company_id, name=hook.host)
            for hook in db.session.scalars(hooks.order_by(Endpoint.created_at))
        ],
        invitations=sum(
            db.session.scalars(waiting.where(_to_manage(user_id, id_))).one() for id_ in company_ids
        ),
        ended=False,
    )


def _to_manage(user_id: UUID, company_id: UUID) -> ColumnElement[bool]:
    """Invitations by which a thief could come back as a manager."""
    theirs = (Invitation.company_id == company_id) & (Invitation.invited_by_user_id == user_id)
    return theirs & granting_any(company_id, frozenset(Permission))
