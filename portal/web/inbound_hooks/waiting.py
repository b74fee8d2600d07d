"""The people whom a hook did not invite by itself. A manager goes on to the form's check page."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.chasing.warnings import warnings_about
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.inbound_hooks import waiting
from portal.inbound_hooks.models import KEPT_FOR_DAYS, HookCall
from portal.invitations.inviting.creating import DEFAULT_DAYS
from portal.web.inbound_hooks import wording
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import to_next_step

bp = company_blueprint("waiting_calls", "/invitations/waiting", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    access = current_access()
    with transaction():
        calls, total = waiting.waiting_calls(access), waiting.count_waiting_calls(access)
        warnings = warnings_about(access, [c.phone_number for c, _ in calls if c.phone_number])
    return render_template(
        "inbound_hooks/waiting.html",
        calls=calls,
        total=total,
        warnings=warnings,
        days=min(access.company.candidate_retention_days or KEPT_FOR_DAYS, KEPT_FOR_DAYS),
        wording=wording,
    )


@bp.get("/<id:call_id>")
def review(call_id: UUID) -> ResponseReturnValue:
    with transaction():
        found = waiting.waiting_calls(current_access(), HookCall.id == call_id)
    if not found:
        flash(gettext("The request is no longer waiting"), "info")
        return redirect(url_for(".index"), 303)
    ((call, hook),) = found
    return to_next_step(
        url_for("invite.review"),
        phoneNumber=wording.written_phone(call, hook),
        inviteeName=call.name or "",
        externalId=call.external_id or "",
        targetRoleId=str(hook.target_role_id),
        officeId=str(hook.office_id or ""),
        expiresInDays=str(DEFAULT_DAYS),
    )


@bp.post("")
def pass_over() -> ResponseReturnValue:
    with transaction():
        count = waiting.pass_over(current_actor(), request.form.getlist("selected", UUID))
    flash(gettext("Taken off the list: %(count)d", count=count), "success" if count else "info")
    return redirect(url_for(".index"), 303)
