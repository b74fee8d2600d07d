"""A company's own API keys, and its apps."""

from datetime import datetime
from typing import Self
from uuid import UUID

from flask import Blueprint
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.documents import PageOf
from portal.api.inputs import json_body
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies import api_keys
from portal.companies.access_checks import authorize_integrations
from portal.companies.api_keys import ApiKey, Scope
from portal.core.db.session import transaction
from portal.core.documents import Document
from portal.oidc import registry
from portal.oidc.models import App, EmailClaim

bp = Blueprint("integrations", __name__, url_prefix="/companies/my")


class KeyDocument(Document):
    api_key_id: UUID
    name: str
    scopes: list[Scope]
    created_at: datetime
    expires_at: datetime | None
    last_used_at: datetime | None

    @classmethod
    def of(cls, key: ApiKey, **given: object) -> Self:
        return cls.taken_from(key, api_key_id=key.id, **given)


class NewKeyDocument(KeyDocument):
    api_key: str


class AppDocument(Document):
    client_id: UUID
    name: str
    redirect_uris: list[str]
    home_url: str
    backchannel_logout_uri: str | None
    post_logout_redirect_uris: list[str]
    require_pkce: bool
    email_claim: EmailClaim

    @classmethod
    def of(cls, app: App, **given: object) -> Self:
        return cls.taken_from(app, client_id=app.id, **given)


class NewAppDocument(AppDocument):
    client_secret: str


@bp.get("/api-keys")
@opened_to(member_key=True)
@described("List the company's keys", gives=PageOf[KeyDocument])
def list_keys() -> ResponseReturnValue:
    """All on one page, without those that act as a member. Needs `identity.integrations.manage`."""
    with transaction():
        keys = api_keys.live_keys(authorize_integrations(caller_in_company()))
    items = [KeyDocument.of(key) for key in keys if key.scopes and not key.is_a_hook]
    return PageOf[KeyDocument](items=items, next_cursor=None).as_json()


@bp.post("/api-keys")
@described("Create a key", status=201, body=api_keys.CompanyKeyRequest, gives=NewKeyDocument)
def create_key() -> ResponseReturnValue:
    """It outlives you, and can do no more than you can. Needs `identity.integrations.manage`."""
    with transaction():
        key, secret = api_keys.create_company_key(caller_in_company(), json_body())
    return NewKeyDocument.of(key, api_key=secret).as_json(), 201


@bp.delete("/api-keys/<id:api_key_id>")
@described("Revoke a key", status=204, refusals=[api_keys.KeyNotFound])
def revoke_key(api_key_id: UUID) -> ResponseReturnValue:
    """Needs `identity.integrations.manage`."""
    with transaction():
        api_keys.revoke_key(caller_in_company(), api_key_id)
    return "", 204


@bp.get("/apps")
@opened_to(member_key=True)
@described("List apps", gives=PageOf[AppDocument])
def list_apps() -> ResponseReturnValue:
    """All on one page. Needs `identity.integrations.manage`."""
    with transaction():
        apps = registry.apps_of(authorize_integrations(caller_in_company()).company.id)
    return PageOf[AppDocument](items=map(AppDocument.of, apps), next_cursor=None).as_json()


@bp.post("/apps")
@described("Register an app", status=201, body=registry.AppRequest, gives=NewAppDocument)
def register_app() -> ResponseReturnValue:
    """For an owner. Members sign in to it by OpenID Connect."""
    with transaction():
        app, secret = registry.register_app(caller_in_company(), json_body())
    return NewAppDocument.of(app, client_secret=secret).as_json(), 201


@bp.delete("/apps/<id:client_id>")
@described("Delete an app", status=204, refusals=[registry.AppNotFound])
def delete_app(client_id: UUID) -> ResponseReturnValue:
    """For an owner. Its tokens end at once, and it is told to sign everyone out."""
    with transaction():
        registry.delete_app(caller_in_company(), client_id)
    return "", 204
