"""Closing a company, for good. Its rows stay, as the history of the people who were in it."""

from typing import NamedTuple
from uuid import UUID

from sqlalchemy import delete, select, true

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize_owner
from portal.companies.api_keys import live_keys, revoke_every_key
from portal.companies.changing import record_change, to_change
from portal.companies.events import Cause
from portal.companies.locks import Lock
from portal.companies.members.memberships import end_every_membership
from portal.companies.members.queries import MemberFilter, count_chosen
from portal.companies.members.staff_records import (
    IS_LISTED,
    StaffRecord,
    StaffStatus,
    end_records,
    lock_records,
)
from portal.companies.models import CompanyInfo, CompanyStatus, MembershipStatus
from portal.companies.profile.logos import Logo
from portal.core.db.session import db
from portal.core.documents import Name, Request
from portal.core.errors import ConcurrencyConflict, InvalidInput
from portal.core.i18n import N_, gettext
from portal.core.text import search_key
from portal.crm.connecting import end_connection
from portal.integrations.webhooks.endpoints import endpoints_of, stop
from portal.integrations.webhooks.models import WhyOff
from portal.invitations.models import Status, has_status
from portal.invitations.reading.queries import count_where
from portal.invitations.revoking import revoke_all
from portal.joining.deciding import reject_all
from portal.lists.drafts import Draft
from portal.lists.saved_columns import ColumnMapping
from portal.lists.sent import SentList
from portal.oidc.consents import forget_consents
from portal.oidc.registry import apps_of

_QUOTES = str.maketrans("", "", "\"'«»„“”‘’")


class ClosingRequest(Request):
    name: Name


class WhatEnds(NamedTuple):
    invitations: int
    members: int
    keys: int
    webhooks: int
    apps: int


class MoreWouldEnd(ConcurrencyConflict):
    message = N_("The company has changed since you opened the page. Check the list again")


def what_would_end(company: CompanyInfo) -> WhatEnds:
    access = _whole(company)
    return WhatEnds(
        count_where(access, has_status(Status.PENDING)),
        count_chosen(access, MemberFilter())[MembershipStatus.ACTIVE],
        len(live_keys(access)),
        sum(not endpoint.why_off for endpoint in endpoints_of(access)),
        len(apps_of(access.company.id)),
    )


def close_company(actor: Actor, fields: object, listed: str | None = None) -> None:
    company = authorize_owner(actor, Lock.EXCLUSIVE).company
    require_confirmed(company, ClosingRequest.read(fields).name, listed)
    close(company, actor.user_id)


def require_confirmed(locked: CompanyInfo, typed_name: str, listed: str | None) -> None:
    """Refuses unless the name is the company's, and what the page listed is what would end."""
    if listed not in (None, str(what_would_end(locked))):
        raise MoreWouldEnd
    if _plain(typed_name) != _plain(locked.name):
        raise InvalidInput.at("name", gettext("This is not the company's name"))


def close(locked: CompanyInfo, actor_id: UUID | None, reason: str | None = None) -> None:
    company = to_change(locked)
    company.status, company.status_reason = CompanyStatus.CLOSED, reason
    company.pending_name = company.verification_asked_at = company.logo_key = None
    db.session.execute(delete(Logo).where(Logo.company_id == company.id))
    # A draft is locked before its company, so one that is in use is left to the clean-up.
    idle = select(Draft.id).where(Draft.company_id == company.id).with_for_update(skip_locked=True)
    db.session.execute(delete(Draft).where(Draft.id.in_(idle)))
    for model in (SentList, ColumnMapping):
        db.session.execute(delete(model).where(model.company_id == company.id))
    end_connection(company.id, actor_id)  # first, or everyone would be dismissed in the CRM
    end_every_membership(company, actor_id, Cause.CLOSED)
    end_records(
        lock_records(StaffRecord.company_id == company.id, IS_LISTED), StaffStatus.REMOVED, actor_id
    )
    revoke_all(company.id, true(), actor_id, Cause.CLOSED)
    revoke_every_key(company.id, actor_id)
    forget_consents(company.id)
    reject_all(company.id, actor_id)
    for endpoint in endpoints_of(_whole(company)):
        stop(endpoint, WhyOff.OWNER_LOST_ACCESS, actor_id)
    record_change(company, actor_id, Cause.STATUS_SET, note=reason)


def _whole(company: CompanyInfo) -> Access:
    return Access.through([], UUID(int=0), company)


def _plain(name: str) -> list[str]:
    """The name's words without quotes or capitals, which a phone's keyboard types otherwise."""
    return search_key(name).translate(_QUOTES).split()
