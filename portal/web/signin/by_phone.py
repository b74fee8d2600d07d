"""Signing in by number or by the operator's link, and signing out."""

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.accounts.sessions import Proof
from portal.accounts.sign_in_links import LINK_PATH, owner_of_link, redeem_sign_in_link
from portal.accounts.users import PhoneRequest, get_user
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited
from portal.core.i18n import LANGUAGES
from portal.web.shared import visitor
from portal.web.shared.forms import (
    errors_by_field,
    form_fields,
    from_last_step,
    to_next_step,
    way_back,
)
from portal.web.signin.code_step import ask_for_code, challenge_to_sign_in, code_state, enter_code

bp = Blueprint("signin", __name__)


@bp.get("/sign-in")
def phone_form() -> ResponseReturnValue:
    if visitor.visitor():
        return redirect(way_back("/"))
    return render_template("signin/phone.html")


@bp.post("/sign-in")
def send_code() -> ResponseReturnValue:
    try:
        phone = PhoneRequest.read(form_fields("phoneNumber")).phone_number
        ask_for_code(phone)
    except InvalidInput as invalid:
        return render_template("signin/phone.html", errors=errors_by_field(invalid)), 400
    except RateLimited as limited:
        return render_template("signin/phone.html", errors={"phoneNumber": limited.title}), 429
    session["signing_in"] = phone
    return to_next_step(
        url_for(".code_form", next=way_back("") or None), phone=phone, session=_session_mark()
    )


@bp.route("/sign-in/code", methods=["GET", "POST"])
def code_form() -> ResponseReturnValue:
    """Each tab has its own number. An address with none means the latest."""
    phone, user = from_last_step().get("phone") or session.get("signing_in"), visitor.visitor()
    is_asked_again = way_back("") and from_last_step().get("session") == _session_mark()
    if phone is None or (user and user.phone_number == phone and not is_asked_again):
        return redirect(url_for(".phone_form", next=way_back("") or None), 303)
    if request.method != "POST":
        return _code_page(phone)
    try:
        enter_code(phone, then=way_back("/"))
    except (CodeInvalid, RateLimited) as refusal:
        return _code_page(phone, errors={"code": refusal.title}), refusal.status
    session.pop("signing_in", None)
    return redirect(way_back("/"), 303)


@bp.get(f"{LINK_PATH}<token>")
def link_form(token: str) -> ResponseReturnValue:
    """Messengers open links to draw previews, so only the POST uses it up."""
    with transaction():
        user = owner_of_link(token)
    return render_template("signin/link.html", user=user), 200 if user else 410


@bp.post(f"{LINK_PATH}<token>")
def use_link(token: str) -> ResponseReturnValue:
    with transaction():
        if user_id := redeem_sign_in_link(token):
            visitor.sign_in(get_user(user_id), Proof.OPERATOR)
    return redirect("/" if user_id else url_for(".link_form", token=token), 303)


@bp.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    with transaction():
        visitor.sign_out()
    return redirect(way_back("/"), 303)


@bp.post("/language")
def choose_language() -> ResponseReturnValue:
    if (language := request.form.get("language", "")) in LANGUAGES:
        with transaction():
            visitor.choose_language(language)
    return redirect(way_back("/"), 303)


def _session_mark() -> str:
    """A page may want a code from someone who is signed in. Entering it starts another session."""
    return str(visitor.current_session().session_id) if visitor.visitor() else ""


def _code_page(phone: str, **context: object) -> str:
    state = code_state(challenge_to_sign_in(phone), discreet=True)
    return render_template("signin/code.html", phone=phone, state=state, **context)
