"""The page for whatever a view did not handle itself. Each offers a next step."""

import re

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_wtf.csrf import CSRFError
from werkzeug.exceptions import HTTPException

from portal.accounts.operators import NotAnOperator
from portal.accounts.sessions import OnlyThroughThePlatform
from portal.core.errors import Forbidden, InvalidInput, Refusal, Unauthorized, Unavailable
from portal.core.i18n import N_, gettext
from portal.web.shared.double_submit import is_from_a_page
from portal.web.shared.forms import page_above

_STALE = (
    N_("This page is out of date"),
    N_(
        "Nothing was saved. Go back, reload the page and try again. The browser must allow cookies."
    ),
)
_NOT_FOUND = (N_("There is no such page"), N_("Check the address, or start from the home page."))
_HTTP_FAILURES = {
    404: _NOT_FOUND,
    405: _NOT_FOUND,
    413: (N_("The request is too large"), N_("Nothing was saved. Go back and send less at once.")),
    500: (N_("Something went wrong on our side"), N_("Wait a minute and try again.")),
}
_TOO_LARGE: dict[str | None, str] = {  # by blueprint
    "profile": N_("A logo can be up to 5 MB. Nothing was saved. Go back and pick a smaller copy."),
    "lists": N_("A file can be up to 5 MB. Go back and split the list."),
    **dict.fromkeys(
        ("publishing", "operator_publishing"),
        N_("A PDF can be up to 5 MB. Nothing was saved. Go back and pick a smaller copy."),
    ),
}


def refusal_page(refusal: Refusal) -> ResponseReturnValue:
    if isinstance(refusal, Unauthorized):
        return _to_sign_in()
    if isinstance(refusal, Forbidden) and not isinstance(
        refusal, NotAnOperator | OnlyThroughThePlatform
    ):
        advice = gettext("If you need access, ask the company's owner.")
    elif isinstance(refusal, InvalidInput):
        advice = " ".join(f"{fault.message}." for fault in refusal.faults)
    elif isinstance(refusal, Unavailable):  # a commit that was cut off may have happened
        advice = gettext("Wait a minute and try again.")
    else:
        advice = gettext("Nothing has been changed.")
    page = render_template(
        "failure.html", heading=refusal.title, advice=advice, typed=_to_send_again(refusal)
    )
    return page, refusal.status, refusal.headers()


def _to_send_again(refusal: Refusal) -> list[tuple[str, str]]:
    """The fields of a form that found the portal busy. A page cannot hold a file for it."""
    if not (isinstance(refusal, Unavailable) and is_from_a_page()) or any(request.files.values()):
        return []
    return list(request.form.items(multi=True))


def http_error_page(error: HTTPException) -> ResponseReturnValue:
    status = error.code or 500
    if status == 405 and request.method == "GET":  # Back or a reload, with no JavaScript
        return redirect(page_above(), 303)
    known = not isinstance(error, CSRFError) and status in _HTTP_FAILURES
    heading, advice = _HTTP_FAILURES[status] if known else _STALE
    if status == 413:
        advice = _TOO_LARGE.get(request.blueprint, advice)
    return render_template("failure.html", heading=gettext(heading), advice=gettext(advice)), status


def _to_sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        flash(gettext("You had been signed out, so nothing was saved."), "warning")
    if page := request.headers.get("HX-Current-URL"):  # the whole page goes, not a fragment
        return "", 401, {"HX-Redirect": url_for("signin.phone_form", next=_local(page))}
    came_from = request.referrer if request.method == "POST" else request.full_path
    return redirect(url_for("signin.phone_form", next=came_from and _local(came_from)), 303)


def _local(url: str) -> str:
    return re.sub(r"^https?://[^/]*|\?$", "", url)
