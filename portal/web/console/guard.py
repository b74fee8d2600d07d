"""Who may open the console."""

from flask import Blueprint, flash, g, redirect, request, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.operators import Operator, ProofNeeded, authorize_operator, must_use_a_passkey
from portal.accounts.sessions import is_by_passkey, signed_in_at
from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.web.shared.jinja_setup import this_page
from portal.web.shared.visitor import current_session


def operator_blueprint(name: str, url_prefix: str) -> Blueprint:
    bp = Blueprint(f"operator_{name}", __name__, url_prefix=f"/operator{url_prefix}")

    @bp.before_request
    def guard() -> None:
        user, session_id = current_session()
        with transaction():
            g.operator = Operator(
                user.id,
                proven_at=signed_in_at(session_id),
                used_a_passkey=is_by_passkey(session_id),
            )
            authorize_operator(g.operator)

    @bp.errorhandler(ProofNeeded)
    def prove_first(refusal: ProofNeeded) -> ResponseReturnValue:
        if request.method == "POST":
            flash(gettext("Nothing has been changed."), "warning")
        with transaction():
            by_passkey = must_use_a_passkey(current_session().user.id)
        return redirect(
            url_for("passkeys.proof" if by_passkey else "operator_proof.form", next=this_page()),
            303,
        )

    return bp


def current_operator() -> Operator:
    operator: Operator = g.operator
    return operator
