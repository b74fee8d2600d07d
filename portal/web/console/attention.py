"""The console's first page, and its log."""

from uuid import UUID

from flask import render_template, request
from flask.typing import ResponseReturnValue

from portal.console import attention as watching
from portal.core.db.session import transaction
from portal.web.console.guard import current_operator, operator_blueprint
from portal.web.shared.forms import query_fields

bp = operator_blueprint("attention", "")


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        attention = watching.needs_attention(current_operator())
        ready, _ = watching.readiness()
    return render_template(
        "console/attention.html", attention=attention, missing=ready.count(False)
    )


@bp.get("/log")
def log() -> ResponseReturnValue:
    company_id = request.args.get("company", type=UUID)
    with transaction():
        page = watching.read_log(current_operator(), query_fields("cursor"), company_id)
    return render_template("console/log.html", page=page, company_id=company_id)
