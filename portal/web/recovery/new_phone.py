"""The link by which someone who has lost their phone proves the new number."""

from flask import Blueprint, abort, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from portal.accounts.codes import CodeInvalid
from portal.companies.locks import get_company
from portal.core.db.session import db, transaction
from portal.core.errors import RateLimited, Refusal
from portal.core.request_limit import take_request_slot
from portal.invitations.links import read_link_id
from portal.recovery import lost_phone
from portal.recovery.lost_phone import RecoveryNotOpen, RecoveryRequest, RecoveryStatus
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import client_address
from portal.web.signin import code_step

bp = Blueprint("new_phone", __name__, url_prefix=lost_phone.LINK_PATH)


@bp.get("/<link>", strict_slashes=False)
def show(link: str, refusal: Refusal | None = None) -> ResponseReturnValue:
    """It names the company, and nothing of the account: the number may have been mistyped."""
    found, is_open = _open(link)
    with transaction():
        company = get_company(found.company_id)
    page = render_template(
        "recovery/new_phone.html",
        link=link,
        recovery=found,
        is_open=is_open,
        company=company,
        refusal=refusal,
        digest=unless_unchanged(found.status, is_open),
    )
    return page, refusal.status if refusal else 200


@bp.post("/<link>/send-code")
def send_code(link: str) -> ResponseReturnValue:
    found = _to_prove(link)
    challenge = lost_phone.challenge_of(found, client_address())
    try:
        code_step.ask(challenge, lambda: lost_phone.send_recovery_code(found, challenge))
    except RateLimited as limited:
        return show(link, limited)
    return redirect(url_for(".code_form", link=link), 303)


@bp.route("/<link>/code", methods=["GET", "POST"])
def code_form(link: str) -> ResponseReturnValue:
    found, refusal = _to_prove(link), None
    challenge = lost_phone.challenge_of(found, client_address())
    if request.method == "POST":
        try:
            code_step.check(
                challenge, lambda typed: lost_phone.prove_new_phone(found.id, challenge, typed)
            )
            return _back_to(link)
        except RecoveryNotOpen:
            return _back_to(link)
        except (CodeInvalid, RateLimited) as refused:
            refusal = refused
    return code_step.page_for_a_link(
        link, challenge.phone, code_step.code_state(challenge), refusal
    )


@bp.post("/<link>/not-me")
def not_me(link: str) -> ResponseReturnValue:
    found, _ = _open(link)
    with transaction():
        lost_phone.disown(found.id)
    return _back_to(link)


def _open(link: str) -> tuple[RecoveryRequest, bool]:
    """The request, and whether it is still open."""
    id_ = read_link_id(link)
    with transaction():
        if id_ is None or (found := db.session.get(RecoveryRequest, id_)) is None:
            abort(make_response(render_template("invitations/invitee/damaged.html"), 404))
        is_open = lost_phone.find_open_request(id_) is not None
    if request.method == "POST":
        take_request_slot(found.company_id, caller_id=None)
    return found, is_open


def _to_prove(link: str) -> RecoveryRequest:
    found, is_open = _open(link)
    if not (is_open and found.status is RecoveryStatus.ASKED):
        abort(_back_to(link))
    return found


def _back_to(link: str) -> Response:
    return redirect(url_for(".show", link=link), 303)
