"""Making, changing and deleting a company's inbound hooks."""

from contextlib import suppress
from typing import Annotated, NamedTuple
from uuid import UUID, uuid4

from pydantic import AfterValidator, Field
from sqlalchemy import select

from portal.companies.access import Access, Actor
from portal.companies.access_checks import authorize_integrations
from portal.companies.api_keys import ApiKey, create_hook_key, revoke_keys
from portal.companies.errors import RoleNotAssignable
from portal.companies.events import Cause, IntegrationChanged
from portal.companies.locks import Lock
from portal.companies.models import RoleOrAgent
from portal.companies.offices import office_for
from portal.companies.roles.definitions import grantable_by_invitation
from portal.core.db.session import db
from portal.core.documents import Name, Request, printable
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import Change, record
from portal.core.i18n import N_
from portal.inbound_hooks.fields import MAX_LENGTH, read_lead
from portal.inbound_hooks.models import Hook, HookCall, Outcome, WhyWaiting
from portal.joining.links import is_for_strangers
from portal.settings import current_settings

HOOK_PATH = "/hooks"
DEFAULT_INVITES, MAX_INVITES = 100, 1000
LAST_CALLS = 30

IS_LIVE = Hook.key.has(ApiKey.revoked_at.is_(None))

_FieldName = Annotated[str, Field(max_length=MAX_LENGTH), AfterValidator(printable)]


class HookNotFound(Refusal):
    code = "IDENTITY_INBOUND_HOOK_NOT_FOUND"
    status = 404
    message = N_("Inbound hook not found")


class FieldNamesRequest(Request):
    phone: _FieldName | None = None
    name: _FieldName | None = None
    email: _FieldName | None = None
    id: _FieldName | None = None

    @property
    def chosen(self) -> dict[str, str]:
        return {ours: theirs for ours, theirs in self if theirs}


class HookRequest(Request):
    name: Name
    target_role_id: RoleOrAgent
    office_id: UUID | None = None
    invites_per_day: int = Field(DEFAULT_INVITES, ge=1, le=MAX_INVITES, strict=True)
    fields: FieldNamesRequest | None = None


class NewHook(NamedTuple):
    hook: Hook
    url: str


def create_hook(actor: Actor, fields: object, form_id: UUID | None = None) -> NewHook:
    access = authorize_integrations(actor, Lock.EXCLUSIVE)
    request = HookRequest.read(fields)
    access.company.require_open_to_agents()
    terms = _terms(access, request)
    key, secret = create_hook_key(access, request.name, form_id or uuid4())
    if (hook := db.session.get(Hook, key.id)) is None:  # or this is a second tap
        names = request.fields.chosen if request.fields else {}
        hook = Hook(id=key.id, key=key, company_id=actor.company_id, field_names=names, **terms)
        db.session.add(hook)
    return NewHook(hook, f"{current_settings().base_url}/api/v1{HOOK_PATH}/{secret}")


def edit_hook(actor: Actor, hook_id: UUID, fields: object) -> None:
    """Changes its name and terms."""
    access = authorize_integrations(actor, Lock.EXCLUSIVE)
    hook, request = get_hook(access, hook_id), HookRequest.read(fields)
    terms = _terms(access, request)
    if request.name != hook.key.name or any(getattr(hook, n) != v for n, v in terms.items()):
        hook.key.name = request.name
        for name, value in terms.items():
            setattr(hook, name, value)
        _record_edit(hook, actor)


def choose_fields(actor: Actor, hook_id: UUID, fields: object) -> int:
    """Says which sent field is which. Earlier calls that can now be read wait for a manager."""
    hook = get_hook(authorize_integrations(actor, Lock.EXCLUSIVE), hook_id)
    if (chosen := FieldNamesRequest.read(fields).chosen) == hook.field_names:
        return 0
    hook.field_names, found = chosen, set()
    _record_edit(hook, actor)
    unread = select(HookCall).filter_by(hook_id=hook.id, outcome=Outcome.NO_PHONE)
    for call in db.session.scalars(unread.order_by(HookCall.created_at)):
        with suppress(InvalidInput):
            phone, call.name, _, call.external_id = read_lead(call.fields, chosen)
            call.outcome = Outcome.REPEAT if phone in found else Outcome.WAITING
            call.phone_number, call.why_waiting = phone, WhyWaiting.READ_LATE
            found.add(phone)
    return len(found)


def delete_hook(actor: Actor, hook_id: UUID) -> None:
    hook = get_hook(authorize_integrations(actor, Lock.EXCLUSIVE), hook_id)
    revoke_keys(ApiKey.id == hook.id, actor.user_id)


def hooks_of(access: Access) -> list[Hook]:
    found = db.session.scalars(select(Hook).where(Hook.company_id == access.company.id, IS_LIVE))
    return sorted(found, key=lambda hook: hook.key.created_at)


def get_hook(access: Access, hook_id: UUID) -> Hook:
    query = select(Hook).filter_by(id=hook_id, company_id=access.company.id).where(IS_LIVE)
    if hook := db.session.scalar(query):
        return hook
    raise HookNotFound


def last_calls(hook: Hook) -> list[HookCall]:
    latest = select(HookCall).filter_by(hook_id=hook.id).order_by(HookCall.created_at.desc())
    return list(db.session.scalars(latest.limit(LAST_CALLS)))


def require_a_strangers_role(access: Access, role_id: UUID) -> None:
    """Each call asks again, since a role can be edited."""
    if not is_for_strangers(grantable_by_invitation(access, role_id)):
        raise RoleNotAssignable


def _terms(access: Access, request: HookRequest) -> dict[str, object]:
    office_id = office_for(access, request.office_id)
    require_a_strangers_role(access, request.target_role_id)
    return {
        "target_role_id": request.target_role_id,
        "office_id": office_id,
        "invites_per_day": request.invites_per_day,
    }


def _record_edit(hook: Hook, actor: Actor) -> None:
    payload = IntegrationChanged(company_id=hook.company_id, name=hook.key.name)
    record(Change(hook.id, payload, actor.user_id, Cause.HOOK_EDITED))
