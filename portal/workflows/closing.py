"""Closing a company, for good. Its rows stay, as the history of the people who were in it."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import delete, true

from portal.apps.consents import forget_consents
from portal.apps.registry import apps_of
from portal.companies.access import Access, Actor, Lock, authorize_owner
from portal.companies.api_keys import live_keys, revoke_every_key
from portal.companies.changing import record_change, to_change
from portal.companies.events import Cause
from portal.companies.logos import Logo
from portal.companies.members import count_members
from portal.companies.memberships import end_every_membership
from portal.companies.models import Company, CompanyStatus, MembershipStatus
from portal.core.database import db
from portal.core.documents import Name, Request
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.text import search_key
from portal.integrations.webhooks.endpoints import endpoints_of, stop
from portal.integrations.webhooks.models import WhyOff
from portal.invitations.model import Status, has_status
from portal.invitations.queries import count_where
from portal.invitations.revoking import revoke_all
from portal.joining.queue import reject_all
from portal.workflows.imports.drafts import Draft
from portal.workflows.imports.mappings import ColumnMapping
from portal.workflows.imports.sent_lists import SentList

_QUOTES = str.maketrans("", "", "\"'«»„“”‘’")


class ClosingRequest(Request):
    name: Name


class WhatEnds(NamedTuple):
    invitations: int
    members: int
    keys: int
    webhooks: int
    apps: int


def what_would_end(access: Access) -> WhatEnds:
    return WhatEnds(
        count_where(access, has_status(Status.PENDING)),
        count_members(access)[MembershipStatus.ACTIVE],
        len(live_keys(access)),
        sum(not endpoint.why_off for endpoint in endpoints_of(access)),
        len(apps_of(access.company.id)),
    )


def close_company(actor: Actor, fields: object) -> None:
    company = authorize_owner(actor, Lock.EXCLUSIVE).company
    if _plain(ClosingRequest.read(fields).name) != _plain(company.name):
        raise InvalidInput.at("name", gettext("This is not the company's name"))
    close(company, actor.user_id)


def close(locked: Company, actor_id: UUID | None, reason: str | None = None) -> None:
    company = to_change(locked)
    everything = Access.through([], UUID(int=0), company)
    company.status, company.status_reason = CompanyStatus.CLOSED, reason
    company.pending_name = company.verification_asked_at = company.logo_key = None
    db.session.execute(delete(Logo).where(Logo.company_id == company.id))
    for model in (Draft, SentList, ColumnMapping):
        db.session.execute(delete(model).where(model.company_id == company.id))
    end_every_membership(company, actor_id, Cause.CLOSED)
    revoke_all(company.id, true(), actor_id, Cause.CLOSED)
    revoke_every_key(company.id, actor_id)
    forget_consents(company.id)
    reject_all(company.id, actor_id)
    for endpoint in endpoints_of(everything):
        stop(endpoint, WhyOff.OWNER_LOST_ACCESS, actor_id)
    record_change(company, actor_id, Cause.STATUS_SET, note=reason)


def _plain(name: str) -> list[str]:
    """A phone's keyboard has other quotes and capitals than the ones that were saved."""
    return search_key(name).translate(_QUOTES).split()
