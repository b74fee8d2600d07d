"""Deciding on a lost phone."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import ProofNeeded
from portal.console import lost_phones
from portal.console.account_recovery import integrations_of
from portal.core.db.session import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.recovery.lost_phone import RecoveryNotOpen
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.forms import errors_by_field, form_fields

bp = operator_blueprint("lost_phones", "/lost-phones")


@bp.get("/<id:request_id>")
def show(request_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    if not current_operator().is_freshly_proven:
        raise ProofNeeded
    with transaction():
        lost = lost_phones.look_at(current_operator(), request_id)
        integrations = integrations_of(lost.user.id)
    page = render_template(
        "console/lost_phone.html",
        lost=lost,
        integrations=integrations,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/<id:request_id>")
def decide(request_id: UUID) -> ResponseReturnValue:
    by, fields = current_operator(), form_fields("reason")
    try:
        with transaction():
            if "refuse" in request.form:
                lost_phones.refuse(by, request_id, fields)
            else:
                shown = {
                    "mergeWith": request.form.get("mergeWith"),
                    "endIntegrations": "keep" not in request.form,
                }
                lost_phones.approve(by, request_id, fields | shown)
    except (InvalidInput, ConcurrencyConflict) as refusal:
        return show(request_id, refusal)
    if "refuse" in request.form:
        return _to_the_queue(gettext("New number refused"), "info")
    return _to_the_queue(
        gettext("The number is changed, and the account's devices are signed out."), "success"
    )


@bp.errorhandler(RecoveryNotOpen)
def decided_meanwhile(refusal: RecoveryNotOpen) -> ResponseReturnValue:
    return _to_the_queue(refusal.title, "info")


def _to_the_queue(news: str, tone: str) -> ResponseReturnValue:
    flash(news, tone)
    return redirect(url_for("operator_attention.index"), 303)
