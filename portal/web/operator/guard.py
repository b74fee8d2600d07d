"""Who may open the console."""

from flask import Blueprint, g

from portal.accounts.operators import Operator, authorize_operator
from portal.accounts.sessions import signed_in_at
from portal.core.database import transaction
from portal.web.visitor import current_session


def operator_blueprint(name: str, url_prefix: str) -> Blueprint:
    bp = Blueprint(f"operator_{name}", __name__, url_prefix=f"/operator{url_prefix}")

    @bp.before_request
    def guard() -> None:
        user, session_id = current_session()
        with transaction():
            g.operator = Operator(user.id, proven_at=signed_in_at(session_id))
            authorize_operator(g.operator)

    return bp


def current_operator() -> Operator:
    operator: Operator = g.operator
    return operator
