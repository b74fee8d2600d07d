"""The set-up link that a new installation prints. It makes the first operator."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.core.database import transaction
from portal.core.errors import InvalidInput
from portal.web.forms import errors_by_field, form_fields
from portal.web.visitor import sign_in
from portal.workflows.operating import staff

bp = Blueprint("first_run", __name__)


@bp.get(f"{staff.SET_UP_PATH}<token>")
def form(token: str, invalid: InvalidInput | None = None) -> ResponseReturnValue:
    with transaction():
        staff.require_set_up_link(token)
    page = render_template("first_run/form.html", errors=errors_by_field(invalid))
    return page, 400 if invalid else 200


@bp.post(f"{staff.SET_UP_PATH}<token>")
def finish(token: str) -> ResponseReturnValue:
    try:
        with transaction():
            sign_in(staff.make_first_operator(token, form_fields("name", "phoneNumber")))
    except InvalidInput as invalid:
        return form(token, invalid)
    return redirect(url_for("operator_installation.show"), 303)


@bp.errorhandler(staff.SetUpLinkSpent)
def spent(refusal: staff.SetUpLinkSpent) -> ResponseReturnValue:
    return render_template("first_run/spent.html"), refusal.status
