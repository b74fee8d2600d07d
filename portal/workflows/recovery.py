"""Giving a stolen account back. The thief may have left keys and webhooks behind."""

from uuid import UUID

from sqlalchemy import select

from portal.accounts.passkeys import remove_passkeys
from portal.companies.access import Actor, Lock, get_company
from portal.companies.api_keys import ApiKey, revoke_every_key
from portal.companies.queries import companies_of
from portal.core.database import db
from portal.core.documents import Document
from portal.integrations.webhooks.endpoints import stop_endpoints_of
from portal.integrations.webhooks.models import Endpoint
from portal.workflows.phone_change import set_phone


class Integration(Document):
    company_id: UUID
    name: str  # of a key, or a webhook's host


class Recovered(Document):
    api_keys: list[Integration]
    webhooks: list[Integration]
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
        for company_id in company_ids:
            revoke_every_key(company_id, None, made_by=user_id)
            stop_endpoints_of(Actor(user_id, company_id), None)
    return recovered


def integrations_of(user_id: UUID) -> Recovered:
    # A company's key outlives its maker, and is none of theirs once they have left.
    in_their_companies = ApiKey.company_id.in_([held.company.id for held in companies_of(user_id)])
    keys = select(ApiKey).where(
        ApiKey.user_id == user_id, ApiKey.revoked_at.is_(None), in_their_companies
    )
    hooks = select(Endpoint).where(Endpoint.owner_id == user_id, Endpoint.why_off.is_(None))
    return Recovered(
        api_keys=[
            Integration(company_id=key.company_id, name=key.name)
            for key in db.session.scalars(keys.order_by(ApiKey.created_at))
        ],
        webhooks=[
            Integration(company_id=hook.company_id, name=hook.host)
            for hook in db.session.scalars(hooks.order_by(Endpoint.created_at))
        ],
        ended=False,
    )
