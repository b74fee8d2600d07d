"""The integrations page, and its API keys."""

from uuid import UUID, uuid4

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.companies import api_keys
from portal.companies.members import names_in_company
from portal.companies.models import Permission
from portal.core.database import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.integrations.webhooks.endpoints import endpoints_of
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import errors_by_field, form_fields

bp = company_blueprint(
    "integrations", "/integrations", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("")
def index() -> ResponseReturnValue:
    access = current_access()
    with transaction():
        keys, endpoints = api_keys.live_keys(access), endpoints_of(access)
        makers = names_in_company(access, {key.user_id for key in keys})
        off_the_feed = {key.id for key in api_keys.keys_without_the_feed(access)}
    return render_template(
        "integrations/index.html",
        keys=keys,
        makers=makers,
        off_the_feed=off_the_feed,
        endpoints=endpoints,
    )


@bp.get("/keys/new")
def key_form(refusal: Refusal | None = None) -> ResponseReturnValue:
    page = render_template(
        "integrations/key_form.html",
        form_id=uuid4(),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/keys/new")
def create_key() -> ResponseReturnValue:
    """Answers with the page itself: a redirect would have to carry the key."""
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
