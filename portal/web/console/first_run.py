"""The set-up link that a new installation prints. It makes the first operator."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.sessions import Proof
from portal.console import operators
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput
from portal.web.shared.forms import errors_by_field, form_fields
from portal.web.shared.visitor import sign_in

bp = Blueprint("first_run", __name__)


@bp.get(f"{operators.SET_UP_PATH}<token>")
def form(token: str, invalid: InvalidInput | None = None) -> ResponseReturnValue:
    with transaction():
        operators.require_set_up_link(token)
    page = render_template("console/first_run/form.html", errors=errors_by_field(invalid))
    return page, 400 if invalid else 200


@bp.post(f"{operators.SET_UP_PATH}<token>")
def finish(token: str) -> ResponseReturnValue:
    try:
        with transaction():
            sign_in(
                operators.make_first_operator(token, form_fields("name", "phoneNumber")),
                Proof.OPERATOR,
            )
    except InvalidInput as invalid:
        return form(token, invalid)
    return redirect(url_for("operator_installation.show"), 303)


@bp.errorhandler(operators.SetUpLinkSpent)
def spent(refusal: operators.SetUpLinkSpent) -> ResponseReturnValue:
    return render_template("console/first_run/spent.html"), refusal.status
