"""An owner takes the company's data away, and closes the company."""

from flask import Response, flash, redirect, render_template, request, stream_with_context, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import Lock, authorize_owner
from portal.companies.models import Permission
from portal.core import clock
from portal.core.database import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import errors_by_field, form_fields
from portal.workflows.closing import close_company, what_would_end
from portal.workflows.company_export import export_company, note_export

bp = company_blueprint("leaving", "/settings", Permission.MANAGE_USERS, owners_only=True)


class MoreWouldEnd(ConcurrencyConflict):
    message = N_("The company has changed since you opened the page. Check the list again")


@bp.get("/data.zip")
def download() -> Response:
    if request.method == "GET":
        with transaction():
            note_export(current_actor())
    today = clock.now().astimezone(current_access().company.zone)
    return Response(
        stream_with_context(export_company(current_actor())),
        mimetype="application/zip",
        headers={"Content-Disposition": f"attachment; filename=company-{today:%Y-%m-%d}.zip"},
    )


@bp.get("/close")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        ends = what_would_end(current_access())
    errors = errors_by_field(refusal)
    page = render_template("company/close.html", ends=ends, refusal=refusal, errors=errors)
    return page, refusal.status if refusal else 200


@bp.post("/close")
def close() -> ResponseReturnValue:
    try:
        with transaction():
            ends = str(what_would_end(authorize_owner(current_actor(), Lock.EXCLUSIVE)))
            if request.form.get("listed", ends) != ends:
                raise MoreWouldEnd
            close_company(current_actor(), form_fields("name"))
    except (InvalidInput, MoreWouldEnd) as refusal:
        return form(refusal)
    flash(gettext("The company has closed"), "success")
    return redirect(url_for("home.mine"), 303)
