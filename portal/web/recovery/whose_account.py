"""A proven number whose account may be someone else's: it is long unused, or “this is not me”."""

from datetime import UTC, datetime
from uuid import UUID

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.sessions import Proof, Proven, require_own_ways_in
from portal.accounts.users import NameRequest, find_user
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited
from portal.core.i18n import gettext
from portal.recovery.releasing import NeedsAFreshCode, release_phone
from portal.signin.by_code import open_account
from portal.signin.long_unused import count_wrong_name, is_long_unused
from portal.web.shared import visitor
from portal.web.shared.forms import errors_by_field, form_fields, way_back

bp = Blueprint("whose_account", __name__)


@bp.route("/sign-in/whose-account", methods=["GET", "POST"])
def long_unused() -> ResponseReturnValue:
    """It shows nothing of the account."""
    phone, proven = _just_proven()
    if request.method != "POST":
        return _unused_page(phone)
    try:
        with transaction():
            old = find_user(phone)
            if old and "newAccount" in request.form and is_long_unused(old):
                user = release_phone(old.id, proven, browser=None)
                visitor.sign_in(user, proven.by)
            elif not _open_by_name(phone, proven.by):
                count_wrong_name(phone)
                return _unused_page(phone, name=gettext("That is not the name on the account")), 400
    except InvalidInput as invalid:
        return _unused_page(phone, **errors_by_field(invalid)), invalid.status
    except RateLimited as limited:
        return _unused_page(phone, name=limited.title), limited.status
    session.pop("proven", None)
    return redirect(way_back("/"), 303)


@bp.route("/account/not-me", methods=["GET", "POST"])
def not_me() -> ResponseReturnValue:
    require_own_ways_in()
    user = visitor.current_user()
    with transaction():
        proven = visitor.proven()
    is_fresh = bool(proven and proven.is_a_fresh_code)
    if request.method != "POST" or proven is None or not is_fresh:
        return render_template("recovery/not_me.html", is_fresh=is_fresh)
    if request.form.get("userId", user.id, type=UUID) == user.id:  # or another tab has done it
        with transaction():
            visitor.sign_in(release_phone(user.id, proven, visitor.browser_token()), proven.by)
        flash(gettext("You now have an account of your own."), "success")
    return redirect(way_back("/"), 303)


def _just_proven() -> tuple[str, Proven]:
    if "proven" not in session:
        abort(redirect(way_back("/"), 303))
    phone, proof, at = session["proven"]
    proven = Proven(Proof(proof), datetime.fromtimestamp(at, UTC))
    if not proven.is_a_fresh_code:
        del session["proven"]
        flash(NeedsAFreshCode().title, "info")
        abort(redirect(way_back(url_for("signin.phone_form")), 303))
    return phone, proven


def _open_by_name(phone: str, proof: Proof) -> bool:
    name = None if "newAccount" in request.form else NameRequest.read(form_fields("name")).name
    if user := open_account(phone, visitor.client_address(), visitor.browser_token(), name):
        visitor.sign_in(user, proof)
    return user is not None


def _unused_page(phone: str, **errors: str) -> str:
    return render_template("recovery/long_unused.html", phone=phone, errors=errors)
