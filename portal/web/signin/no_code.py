"""“The code did not come”, and the call that can take its place. They serve every code page.

Both know only what that page showed, so they tell no more about a phone than it does.
"""

from typing import Any
from uuid import UUID

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.core.db.session import transaction
from portal.signin.by_call import code_of, find_check
from portal.signin.channels import offered_channels
from portal.web.shared.forms import for_next_step, from_last_step, way_to_an_app
from portal.web.shared.jinja_setup import this_page
from portal.web.shared.polling import unless_unchanged
from portal.web.signin.code_step import code_may_be_in_telegram

bp = Blueprint("no_code", __name__, url_prefix="/no-code")
bp.add_app_template_global(code_may_be_in_telegram)


@bp.app_template_global()
def no_code_url(ask_url: str, number: str, phone: str = "") -> str:
    """The help page's address. `number` is as shown; `phone` is for a form that asks by it."""
    step = for_next_step(code_url=this_page(), ask_url=ask_url, number=number, phone=phone)
    query: dict[str, Any] = {"for": step, "next": way_to_an_app()}
    return url_for("no_code.ways", **query)


@bp.get("")
def ways() -> ResponseReturnValue:
    if "ask_url" not in (step := from_last_step()):
        return redirect("/", 303)
    return render_template("signin/no_code/ways.html", step=step, channels=offered_channels())


@bp.get("/call/<id:check_id>")
def call(check_id: UUID) -> ResponseReturnValue:
    step, browser = from_last_step(), session.get("csrf_token", "")
    with transaction():
        check = find_check(check_id, browser)
    if check is None or "ask_url" not in step:
        return redirect("/", 303)
    query: dict[str, Any] = {"for": request.args["for"], "next": way_to_an_app()}
    return render_template(
        "signin/no_code/call.html",
        digest=unless_unchanged(check.state, check.state_now),
        step=step,
        check=check,
        code=code_of(check_id, browser),
        other_ways=url_for(".ways", **query),
    )
