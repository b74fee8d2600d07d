"""An owner takes the company's data away, and closes the company."""

from functools import partial

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.retention.company_closing import MoreWouldEnd, close_company, what_would_end
from portal.retention.company_export import export_company, note_export
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.downloads import local, whole_file
from portal.web.shared.forms import errors_by_field, form_fields

bp = company_blueprint("leaving", "/settings", Permission.MANAGE_USERS, owners_only=True)


@bp.get("/data.zip")
def download() -> Response:
    name = f"company-{local(clock.now()):%Y-%m-%d}.zip"
    noting = transaction()(partial(note_export, current_actor()))
    return whole_file(name, "application/zip", export_company(current_actor()), noting)


@bp.get("/close")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        ends = what_would_end(current_access().company)
    errors = errors_by_field(refusal)
    page = render_template("companies/close.html", ends=ends, refusal=refusal, errors=errors)
    return page, refusal.status if refusal else 200


@bp.post("/close")
def close() -> ResponseReturnValue:
    try:
        with transaction():
            close_company(current_actor(), form_fields("name"), request.form.get("listed"))
    except (InvalidInput, MoreWouldEnd) as refusal:
        return form(refusal)
    flash(gettext("The company has closed"), "success")
    return redirect(url_for("home.mine"), 303)
