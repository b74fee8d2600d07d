"""The connection's page: its address, its health and its people."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize_owner
from portal.companies.models import CHANGE_MEMBERS, Permission
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.crm import connecting, states
from portal.crm.connector import ConnectionFailed
from portal.crm.kinds import CrmKind
from portal.web.crm.wording import trouble_in_words
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    needing,
)
from portal.web.shared.forms import errors_by_field, query_fields, way_back
from portal.web.shared.polling import unless_unchanged

bp = company_blueprint(
    "crm", "/integrations/bitrix24", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("")
def show() -> ResponseReturnValue:
    access, filters = current_access(), query_fields("q", "cursor")
    with transaction():
        crm = connecting.require_connection(access.company.id)
        failed, troubled = states.failed_dismissals(access), states.others_in_trouble(access)
        queued, left_alone = states.count_queued(access), states.count_left_alone(access)
        page = states.page_of_people(access, filters)
    return render_template(
        "crm/show.html",
        digest=unless_unchanged(crm.trouble, queued, len(failed), len(troubled)),
        crm=crm,
        failed=failed,
        not_dismissed=len(failed),
        troubled=troubled,
        queued=queued,
        left_alone=left_alone,
        page=page,
        filters=filters,
    )


@bp.get("/not-dismissed")
@needing(CHANGE_MEMBERS)
def not_dismissed() -> ResponseReturnValue:
    """For whoever removes people, with or without a say in integrations."""
    with transaction():
        failed = states.failed_dismissals(current_access())
    return render_template("crm/not_dismissed.html", failed=failed)


@bp.get("/address")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        access = authorize_owner(current_actor())
        crm, to_dismiss = (
            connecting.connection_of(access.company.id),
            states.count_to_dismiss(access),
        )
    page = render_template(
        "crm/form.html",
        crm=crm,
        to_dismiss=to_dismiss,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/address")
def connect() -> ResponseReturnValue:
    try:
        connecting.connect(current_actor(), CrmKind.BITRIX24, request.form.get("address", ""))
    except ConnectionFailed as failed:
        return form(InvalidInput.at("address", trouble_in_words(failed.trouble)))
    except (InvalidInput, RateLimited) as refusal:
        return form(refusal)
    with transaction():
        is_started = connecting.require_connection(current_actor().company_id).is_started
    flash(gettext("The webhook works, and has the rights that it needs."), "success")
    return redirect(url_for(".show" if is_started else "crm_matching.form"), 303)


@bp.post("/again")
def retry() -> ResponseReturnValue:
    try:
        connecting.retry_now(current_actor())
    except ConnectionFailed as failed:
        flash(trouble_in_words(failed.trouble), "error")
    else:
        flash(gettext("The portal will try again now."), "success")
    return redirect(way_back(url_for(".show")), 303)


@bp.post("/disconnect")
def disconnect() -> ResponseReturnValue:
    with transaction():
        connecting.disconnect(current_actor(), request.form.get("connectionId", type=UUID))
    flash(gettext("Bitrix24 is disconnected. Delete the webhook there too."), "success")
    return redirect(url_for("integrations.index"), 303)


@bp.errorhandler(connecting.NotConnected)
def not_connected(refusal: Refusal) -> ResponseReturnValue:
    flash(refusal.title, "info")
    return redirect(url_for("integrations.index"), 303)
