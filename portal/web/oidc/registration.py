"""Registering an app, and what to paste into it."""

from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize_owner
from portal.companies.members.queries import names_in_company
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.core.urls import is_safe_for_secrets
from portal.oidc import logouts, registry
from portal.oidc.grants import IDLE_LIFETIME
from portal.oidc.models import SCOPES, App, EmailClaim
from portal.settings import current_settings
from portal.team.emails import count_unapproved
from portal.web.oidc.wording import email_claims, mistake_in_words
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_words
from portal.web.shared.stale_forms import ShownValues, StaleForm, one, ticks

bp = company_blueprint(
    "apps", "/integrations/apps", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("/<id:app_id>")
def show(app_id: UUID, secret: str | None = None) -> ResponseReturnValue:
    with transaction():
        app = registry.get_app(current_actor(), app_id)
        undelivered = logouts.undelivered_logouts(app)
        names = names_in_company(current_access(), undelivered.lost_user_ids)
        unapproved = app.email_claim is EmailClaim.MEMBER and count_unapproved(current_access())
    return render_template(
        "oidc/apps/show.html",
        app=app,
        secret=secret,
        scope=" ".join(SCOPES),
        is_safe=is_safe_for_secrets(current_settings().base_url),
        undelivered=undelivered,
        names=names,
        unapproved=unapproved,
        refreshes=app.last_refresh_at and clock.is_recent(app.last_refresh_at, IDLE_LIFETIME),
        mistake=app.last_mistake and mistake_in_words(app.last_mistake),
        form_id=uuid4(),
    )


@bp.get("/new")
@bp.get("/<id:app_id>/settings")
def form(app_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        authorize_owner(current_actor())
        app = registry.get_app(current_actor(), app_id) if app_id else None
    page = render_template(
        "oidc/apps/form.html",
        app=app,
        form_id=uuid4(),
        version=app and _version(app),
        email_claims=email_claims().items(),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
def register() -> ResponseReturnValue:
    """Registers and answers with the page itself: a redirect would have to carry the secret."""
    try:
        with transaction():
            app, secret = registry.register_app(current_actor(), _fields(), _form_id())
    except InvalidInput as refusal:
        return form(None, refusal)
    except registry.AlreadyRegistered as earlier:
        return _secret_is_gone(earlier.app_id)
    except registry.AppNotFound:  # this form's app has been deleted since
        flash(gettext("App deleted"), "info")
        return redirect(url_for("integrations.index"), 303)
    return show(app.id, secret)


@bp.post("/<id:app_id>/settings")
def save(app_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            _version(registry.lock_app(current_actor(), app_id)).require_shown()
            registry.edit_app(current_actor(), app_id, _fields())
    except (InvalidInput, StaleForm) as refusal:
        return form(app_id, refusal)
    flash(gettext("Saved"), "success")
    return redirect(url_for(".show", app_id=app_id), 303)


@bp.post("/<id:app_id>/secret")
def replace_secret(app_id: UUID) -> ResponseReturnValue:
    replaces = request.form.get("replaces", "")
    try:
        with transaction():
            _, secret = registry.replace_secret(current_actor(), app_id, _form_id(), replaces)
    except registry.SecretAlreadyShown:
        return _secret_is_gone(app_id)
    return show(app_id, secret)


@bp.post("/<id:app_id>/logouts/again")
def send_logouts_again(app_id: UUID) -> ResponseReturnValue:
    with transaction():
        logouts.send_logouts_again(current_actor(), app_id)
    flash(gettext("The portal will try again now."), "success")
    return redirect(url_for(".show", app_id=app_id), 303)


@bp.post("/<id:app_id>/logouts/done")
def forget_lost_logouts(app_id: UUID) -> ResponseReturnValue:
    with transaction():
        logouts.forget_lost_logouts(current_actor(), app_id, request.form.getlist("userId", UUID))
    flash(gettext("Saved"), "success")
    return redirect(url_for(".show", app_id=app_id), 303)


@bp.post("/<id:app_id>/delete")
def delete(app_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            registry.delete_app(current_actor(), app_id)
    except registry.AppNotFound as refusal:  # deleted from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("App deleted"), "success")
    return redirect(url_for("integrations.index"), 303)


def _secret_is_gone(app_id: UUID) -> ResponseReturnValue:
    flash(registry.SecretAlreadyShown().title, "warning")
    return redirect(url_for(".show", app_id=app_id), 303)


def _form_id() -> UUID:
    return request.form.get("formId", type=UUID) or uuid4()


def _fields() -> dict[str, object]:
    return {
        "name": request.form.get("name"),
        "redirectUris": form_words("redirectUris") or None,
        "homeUrl": request.form.get("homeUrl") or None,
        "backchannelLogoutUri": request.form.get("backchannelLogoutUri") or None,
        "postLogoutRedirectUris": form_words("postLogoutRedirectUris"),
        "requirePkce": "withoutPkce" not in request.form,
        "emailClaim": request.form.get("emailClaim"),
    }


def _version(app: App) -> ShownValues:
    return ShownValues(
        one("name", gettext("Title"), app.name),
        one("redirectUris", gettext("Redirect addresses"), "\n".join(app.redirect_uris)),
        one("homeUrl", gettext("Home page"), app.home_url),
        one(
            "backchannelLogoutUri",
            gettext("Back-channel logout address"),
            app.backchannel_logout_uri,
        ),
        one(
            "postLogoutRedirectUris",
            gettext("Addresses after logout"),
            "\n".join(app.post_logout_redirect_uris),
        ),
        one("emailClaim", gettext("E-mail"), app.email_claim, email_claims()[app.email_claim]),
        ticks("withoutPkce", "PKCE", {} if app.require_pkce else {"1": gettext("Not required")}),
    )
