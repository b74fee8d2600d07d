"""An owner registers, changes and deletes the company's apps."""

from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, NamedTuple
from urllib.parse import urlsplit
from uuid import UUID, uuid4

from pydantic import AfterValidator, Field
from sqlalchemy import select, update

from portal.companies.access import Actor
from portal.companies.access_checks import authorize_integrations, authorize_owner
from portal.companies.events import Cause, IntegrationChanged
from portal.companies.locks import Lock
from portal.companies.models import Company, CompanyInfo
from portal.companies.secrets import hash_of, is_second_tap, secret_from_form
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Name, Request
from portal.core.errors import InvalidInput, Refusal
from portal.core.events.log import Change, record
from portal.core.i18n import N_, gettext
from portal.core.signing import keyed_hash
from portal.core.urls import MAX_ADDRESS_LENGTH, Address, is_safe_for_secrets, origin_of
from portal.integrations.webhooks.destinations import read_destination
from portal.integrations.webhooks.retries import without_a_long_rest
from portal.oidc.grants import end_void_grants
from portal.oidc.models import App, EmailClaim

MAX_APPS = 10
MAX_REDIRECT_URIS = 10

_IS_LIVE = App.deleted_at.is_(None)


class AppNotFound(Refusal):
    code = "IDENTITY_APP_NOT_FOUND"
    status = 404
    message = N_("App not found")


class SecretAlreadyShown(Refusal):
    code = "IDENTITY_APP_SECRET_SHOWN"
    status = 409
    message = N_("A secret is shown only once. If you did not save it, make a new one")


class AlreadyRegistered(Exception):
    """The form has made its app before, and it is too late to show the secret."""

    def __init__(self, app_id: UUID) -> None:
        self.app_id = app_id


def _fit_for_a_redirect(address: str) -> str:
    """Refuses a host with an empty or overlong label, which a Location header cannot carry."""
    try:
        (urlsplit(address).hostname or "").encode("idna")
    except ValueError:
        raise ValueError(gettext("Write an address such as https://example.com")) from None
    return address


def _fit_for_a_code(address: str) -> str:
    if not is_safe_for_secrets(address):
        raise ValueError(gettext("Use https. Only localhost and 127.0.0.1 may have http"))
    if "#" in address or "*" in address or not address.isascii():
        raise ValueError(gettext("Write the exact address in Latin letters, with no * or #"))
    return address


_Redirect = Annotated[Address, AfterValidator(_fit_for_a_redirect)]
_ExactAddress = Annotated[_Redirect, AfterValidator(_fit_for_a_code)]
_Destination = Annotated[
    str, Field(max_length=MAX_ADDRESS_LENGTH), AfterValidator(read_destination)
]


class AppRequest(Request):
    name: Name
    redirect_uris: list[_ExactAddress] = Field(min_length=1, max_length=MAX_REDIRECT_URIS)
    home_url: _Redirect | None = None
    backchannel_logout_uri: _Destination | None = None
    post_logout_redirect_uris: list[_ExactAddress] = Field([], max_length=MAX_REDIRECT_URIS)
    require_pkce: bool = Field(True, strict=True)
    email_claim: EmailClaim = EmailClaim.FIXED

    @property
    def settings(self) -> dict[str, object]:
        return dict(self) | {
            "redirect_uris": list(dict.fromkeys(self.redirect_uris)),
            "post_logout_redirect_uris": list(dict.fromkeys(self.post_logout_redirect_uris)),
            "home_url": self.home_url or origin_of(self.redirect_uris[0]),
        }


class AppAndSecret(NamedTuple):
    app: App
    secret: str


def register_app(actor: Actor, fields: object, form_id: UUID | None = None) -> AppAndSecret:
    """Registers an app. Its id follows from the form, so sending that again makes no second."""
    authorize_owner(actor, Lock.EXCLUSIVE)
    request, now, form_id = AppRequest.read(fields), clock.now(), form_id or uuid4()
    sent = keyed_hash("app", str(actor), str(form_id), request.model_dump_json())
    app_id = UUID(bytes=sent[:16], version=4)
    secret = _secret(actor, app_id, form_id)
    if db.session.get(App, app_id):
        if _was_just_given(earlier := _own(actor, app_id), secret):
            return AppAndSecret(earlier, secret)
        raise AlreadyRegistered(app_id)
    if len(apps_of(actor.company_id)) >= MAX_APPS:
        too_many = gettext("A company can have %(limit)d apps. Delete one first", limit=MAX_APPS)
        raise InvalidInput.at("name", too_many)
    app = App(
        id=app_id, company_id=actor.company_id, free_at=now, created_at=now, **request.settings
    )
    app.secret_hash, app.secret_made_at = hash_of(secret), now
    db.session.add(app)
    _note_change(app, actor.user_id, Cause.APP_ADDED)
    return AppAndSecret(app, secret)


def edit_app(actor: Actor, app_id: UUID, fields: object) -> None:
    app, wanted = lock_app(actor, app_id), AppRequest.read(fields).settings
    if any(getattr(app, name) != value for name, value in wanted.items()):
        for name, value in wanted.items():
            setattr(app, name, value)
        app.free_at = without_a_long_rest(app.free_at, clock.now())
        _note_change(app, actor.user_id, Cause.APP_EDITED)


def replace_secret(actor: Actor, app_id: UUID, form_id: UUID, replaces: str) -> AppAndSecret:
    """Replaces the secret that the page knew of, so that an old page ends no working one."""
    app, secret = lock_app(actor, app_id), _secret(actor, app_id, form_id)
    if _was_just_given(app, secret):
        return AppAndSecret(app, secret)
    if replaces != str(app.secret_made_at.timestamp()):
        raise SecretAlreadyShown
    app.secret_hash, app.secret_made_at = hash_of(secret), clock.now()
    _note_change(app, actor.user_id, Cause.APP_ROTATED)
    return AppAndSecret(app, secret)


def delete_app(actor: Actor, app_id: UUID) -> None:
    end_app(lock_app(actor, app_id), actor.user_id)


def end_app(app: App, actor_id: UUID | None) -> None:
    """Deletes the app and ends its sign-ins. Its company is locked."""
    app.deleted_at = clock.now()
    _note_change(app, actor_id, Cause.APP_DELETED)
    end_void_grants(company_id=app.company_id)


def get_app(actor: Actor, app_id: UUID) -> App:
    authorize_integrations(actor)
    return _own(actor, app_id)


def lock_app(actor: Actor, app_id: UUID) -> App:
    """The owner's app, under the company's lock."""
    authorize_owner(actor, Lock.EXCLUSIVE)
    return _own(actor, app_id)


def find_app(client_id: str) -> App | None:
    with suppress(ValueError):
        if str(app_id := UUID(client_id)) == client_id:
            return db.session.scalar(select(App).where(App.id == app_id, _IS_LIVE))
    return None


def apps_of(company_id: UUID) -> list[App]:
    return apps_of_each([company_id])


def apps_of_each(company_ids: Collection[UUID]) -> list[App]:
    query = select(App).where(is_one_of(App.company_id, company_ids), _IS_LIVE)
    return list(db.session.scalars(query.order_by(App.created_at, App.id)))


def next_step(company: CompanyInfo, redirect_url: str | None = None) -> str | None:
    """Where Continue leads. The app that an invitation named may have been deleted since."""
    if not company.is_active:
        return None
    if redirect_url and company.may_lead_to(redirect_url):
        return redirect_url
    return company.next_url or next((app.home_url for app in apps_of(company.id)), None)


def _own(actor: Actor, app_id: UUID) -> App:
    app = find_app(str(app_id))
    if app is None or app.company_id != actor.company_id:
        raise AppNotFound
    return app


def _secret(actor: Actor, app_id: UUID, form_id: UUID) -> str:
    return secret_from_form(f"secret of app {app_id}", actor, form_id)


def _was_just_given(app: App, secret: str) -> bool:
    return app.check_client_secret(secret) and is_second_tap(app.secret_made_at)


def _note_change(app: App, actor_id: UUID | None, cause: Cause) -> None:
    addresses = (url for a in apps_of(app.company_id) for url in (a.home_url, *a.redirect_uris))
    origins = sorted({*map(origin_of, addresses)})
    db.session.execute(
        update(Company).where(Company.id == app.company_id).values(app_origins=origins)
    )
    payload = IntegrationChanged(company_id=app.company_id, name=app.name)
    record(Change(app.id, payload, actor_id, cause))
