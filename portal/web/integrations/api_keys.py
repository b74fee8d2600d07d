"""The integrations page, and its API keys."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies import api_keys
from portal.companies.members.queries import names_in_company
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.crm.connecting import connection_of
from portal.crm.states import count_failed_dismissals
from portal.inbound_hooks.hooks import hooks_of
from portal.integrations.webhooks.endpoints import endpoints_of
from portal.oidc.registry import apps_of
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields

_KEY_LIFETIMES = (30, 90, 365)

bp = company_blueprint(
    "integrations", "/integrations", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("")
def index() -> ResponseReturnValue:
    access = current_access()
    with transaction():
        keys = [key for key in api_keys.live_keys(access) if not key.is_a_hook]
        endpoints, hooks = endpoints_of(access), hooks_of(access)
        crm, not_dismissed = connection_of(access.company.id), count_failed_dismissals(access)
        apps = apps_of(access.company.id)
        makers = names_in_company(access, {key.user_id for key in keys})
        off_the_feed = {key.id for key in api_keys.keys_without_the_feed(access)}
    return render_template(
        "integrations/index.html",
        keys=sorted(keys, key=lambda key: key.scopes is None),
        apps=apps,
        makers=makers,
        off_the_feed=off_the_feed,
        endpoints=endpoints,
        hooks=hooks,
        crm=crm,
        not_dismissed=not_dismissed,
    )


@bp.get("/company-keys/new")
def company_key_form(refusal: Refusal | None = None) -> ResponseReturnValue:
    return key_form(refusal, scopes=list(api_keys.Scope))


@bp.post("/company-keys/new")
def create_company_key() -> ResponseReturnValue:
    days, scopes = request.form.get("days", type=int), request.form.getlist("scopes")
    expires_at = clock.now() + timedelta(days=days) if days in _KEY_LIFETIMES else None
    fields = form_fields("name") | {"scopes": scopes, "expiresAt": expires_at}
    try:
        with transaction():
            form_id = request.form.get("formId", type=UUID)
            new = api_keys.create_company_key(current_actor(), fields, form_id)
    except (InvalidInput, api_keys.KeyAlreadyShown) as refusal:
        return company_key_form(refusal)
    return render_template("integrations/key_made.html", key=new.key, secret=new.secret)


@bp.get("/keys/new")
def key_form(refusal: Refusal | None = None, scopes: Sequence[str] = ()) -> ResponseReturnValue:
    page = render_template(
        "integrations/key_form.html",
        scopes=scopes,
        lifetimes=_KEY_LIFETIMES,
        form_id=uuid4(),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/keys/new")
def create_key() -> ResponseReturnValue:
    """Makes a key and answers with the page itself: a redirect would have to carry the key."""
    try:
        with transaction():
            new = api_keys.create_key(current_actor(), form_fields("name", "formId"))
    except (InvalidInput, api_keys.KeyAlreadyShown) as refusal:
        return key_form(refusal)
    return render_template("integrations/key_made.html", key=new.key, secret=new.secret)


@bp.post("/keys/<id:key_id>/revoke")
def revoke_key(key_id: UUID) -> ResponseReturnValue:
    with transaction():
        key = api_keys.revoke_key(current_actor(), key_id)
    flash(gettext("Key revoked: %(name)s", name=key.name), "success")
    return redirect(url_for(".index"), 303)
