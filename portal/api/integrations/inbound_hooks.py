"""A company's inbound hooks, and the address at which they are called."""

from collections.abc import Iterable
from typing import Self
from urllib.parse import parse_qsl
from uuid import UUID

import pydantic_core
from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body, whole_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies.access import KeyActor
from portal.companies.access_checks import authorize_integrations
from portal.companies.errors import (
    CompanySuspended,
    CompanyTakesNoAgents,
    RoleNotAssignable,
    RoleNotFound,
)
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.core.errors import InvalidInput
from portal.core.events.log import key_in_use
from portal.core.i18n import gettext
from portal.core.request_limit import take_request_slot
from portal.inbound_hooks import hooks
from portal.inbound_hooks.fields import flat_fields
from portal.inbound_hooks.models import Hook
from portal.inbound_hooks.receiving import key_of_hook, receive

MAX_CALL_BYTES = 128 * 1024

bp = Blueprint("inbound_hooks", __name__)


class FieldNamesDocument(Document):
    phone: str | None = None
    name: str | None = None
    email: str | None = None
    id: str | None = None


class HookDocument(Document):
    inbound_hook_id: UUID
    name: str
    target_role_id: UUID
    office_id: UUID | None
    invites_per_day: int
    fields: FieldNamesDocument

    @classmethod
    def of(cls, hook: Hook, **given: object) -> Self:
        own = {"inbound_hook_id": hook.id, "name": hook.key.name, "fields": hook.field_names}
        return cls.taken_from(hook, **own, **given)


class NewHookDocument(HookDocument):
    url: str


@bp.get("/companies/my/inbound-hooks")
@opened_to(member_key=True)
@described("List inbound hooks", gives=PageOf[HookDocument])
def index() -> ResponseReturnValue:
    """All on one page. Needs `identity.integrations.manage`."""
    with transaction():
        found = hooks.hooks_of(authorize_integrations(caller_in_company()))
    return PageOf[HookDocument](items=map(HookDocument.of, found), next_cursor=None).as_json()


@bp.post("/companies/my/inbound-hooks")
@described(
    "Make an inbound hook",
    status=201,
    body=hooks.HookRequest,
    gives=NewHookDocument,
    refusals=[CompanySuspended, CompanyTakesNoAgents, RoleNotFound, RoleNotAssignable],
)
def create() -> ResponseReturnValue:
    """It outlives you. Its role may manage nothing. Needs `identity.integrations.manage`."""
    with transaction():
        hook, url = hooks.create_hook(caller_in_company(), json_body())
    return NewHookDocument.of(hook, url=url).as_json(), 201


@bp.delete("/companies/my/inbound-hooks/<id:inbound_hook_id>")
@described("Delete an inbound hook", status=204, refusals=[hooks.HookNotFound])
def delete(inbound_hook_id: UUID) -> ResponseReturnValue:
    """Its address stops working at once. Needs `identity.integrations.manage`."""
    with transaction():
        hooks.delete_hook(caller_in_company(), inbound_hook_id)
    return "", 204


@bp.post(f"{hooks.HOOK_PATH}/<secret>", strict_slashes=False)
@opened_to(anyone=True)
def call(secret: str) -> ResponseReturnValue:
    """Takes a call. Only by POST: a messenger's preview of the address must invite nobody."""
    request.max_content_length = MAX_CALL_BYTES
    fields = _fields()  # a slow body, before any connection
    key = key_of_hook(secret)
    assert key.bearer.company_id
    take_request_slot(key.bearer.company_id, None)
    key_in_use.set(key.id)
    actor = KeyActor(key.bearer.user_id, key.bearer.company_id, key.id)
    return {"invitationId": receive(actor, fields)}


def _fields() -> dict[str, str] | InvalidInput:
    try:
        return flat_fields([*_body(), *_form_in(request.query_string.decode())])
    except InvalidInput as invalid:
        return invalid
    except ValueError:
        return InvalidInput.at("body", gettext("Send a form or JSON, in UTF-8"))


def _body() -> Iterable[tuple[str, object]]:
    """Goes by the body itself, since a sender may give a wrong type or none."""
    if request.mimetype == "multipart/form-data":
        return request.form.items(multi=True)
    text = whole_body().decode("utf-8-sig").strip()
    if not text.startswith(("{", "[")):
        return _form_in(text)
    match pydantic_core.from_json(text):
        case dict(person) | [dict(person)]:
            return person.items()
    raise InvalidInput.at("body", gettext("Send one person at a time"))


def _form_in(text: str) -> list[tuple[str, str]]:
    return parse_qsl(text, keep_blank_values=True, errors="strict")
