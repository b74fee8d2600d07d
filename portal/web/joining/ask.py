"""From a poster's link to a request: a phone, its code, a name, and waiting for the answer."""

import secrets
from typing import NamedTuple

from flask import (
    Blueprint,
    abort,
    flash,
    make_response,
    redirect,
    render_template,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue

from portal.accounts.codes import CodeInvalid
from portal.accounts.users import PhoneRequest
from portal.companies.locks import get_company
from portal.companies.models import CompanyInfo, RoleInfo
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.request_limit import take_request_slot
from portal.invitations.links import short_id
from portal.invitations.reading.queries import live_from
from portal.joining import asking, links
from portal.joining.models import LINK_PATH, JoinLink, RequestStatus
from portal.signin.by_join_link import NoMoreCodes, join_challenge, send_join_code
from portal.web.shared.forms import errors_by_field, form_fields, from_last_step, to_next_step
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import client_address, visitor
from portal.web.signin import code_step

bp = Blueprint("join_by_link", __name__, url_prefix=LINK_PATH)


class _OpenedLink(NamedTuple):
    link: JoinLink
    company: CompanyInfo
    role: RoleInfo
    closed: links.ClosedReason | None


@bp.get("/", defaults={"token": ""}, strict_slashes=False)
@bp.get("/<token>", strict_slashes=False)
def show(token: str, refusal: Refusal | None = None) -> ResponseReturnValue:
    """Shows the link's page.

    Someone who has asked hears the answer here even after it has closed.
    """
    opened, user = _open(token), visitor()
    with transaction():
        earlier = asking.requests_of(user.id, opened.link) if user else []
        is_member = user and asking.is_member(user.id, opened.link)
        may_ask = asking.may_ask(earlier)
        invited = live_from(opened.company.id, user.phone_number) if user and earlier else None
    latest = earlier[-1] if earlier else None
    invitation_id = invited.invitation.id if invited else None
    if latest and (is_member or not may_ask):
        invitation_id = invitation_id or latest.invitation_id
    digest = unless_unchanged(latest and latest.status, is_member, invitation_id)
    if invitation_id:
        return redirect(url_for("invitee.show", link=short_id(invitation_id)), 303)
    if is_member:
        return _page("member", opened)
    if latest and latest.status is RequestStatus.WAITING:
        return _page("waiting", opened, digest=digest)
    if not may_ask:
        return _page("refused", opened, latest=latest)
    if opened.closed:
        return _page("closed", opened), 410
    page = _page(
        "ask" if user else "phone",
        opened,
        refusal=refusal,
        errors=errors_by_field(refusal),
        latest=latest,
    )
    return page, refusal.status if refusal else 200


@bp.post("/<token>/send-code")
def send_code(token: str) -> ResponseReturnValue:
    opened = _open(token)
    if visitor() or opened.closed:
        return _back_to(token)
    session.setdefault("code_form", secrets.token_urlsafe(16))
    try:
        phone = PhoneRequest.read(form_fields("phoneNumber")).phone_number
        challenge = join_challenge(phone, client_address())
        code_step.ask(challenge, lambda: send_join_code(opened.link, challenge))
    except (InvalidInput, RateLimited) as refusal:
        return show(token, refusal)
    except NoMoreCodes as refusal:
        if code_step.code_state(challenge) is code_step.CodeState.NONE:
            return show(token, refusal)
        flash(refusal.title, "info")  # the code that they have still works
    return to_next_step(url_for(".code_form", token=token), phone=phone)


@bp.route("/<token>/code", methods=["GET", "POST"])
def code_form(token: str) -> ResponseReturnValue:
    opened, phone = _open(token), from_last_step().get("phone")
    if phone is None or visitor():
        return _back_to(token)
    challenge, errors, status = join_challenge(phone, client_address()), {}, 200
    if request.method == "POST":
        try:
            code_step.sign_in_by(challenge)
        except (CodeInvalid, RateLimited) as refusal:
            errors, status = {"code": refusal.title}, refusal.status
        else:
            return _back_to(token)
    state = code_step.code_state(challenge)
    return _page(
        "code", opened, phone=phone, state=state, digest=unless_unchanged(state), errors=errors
    ), status


@bp.post("/<token>/ask")
def ask(token: str) -> ResponseReturnValue:
    opened = _open(token)
    if user := visitor():
        try:
            with transaction():
                asking.ask_to_join(user.id, opened.link, form_fields("name"))
        except InvalidInput as invalid:
            return show(token, invalid)
    return _back_to(token)


@bp.post("/<token>/withdraw")
def withdraw(token: str) -> ResponseReturnValue:
    opened = _open(token)
    if user := visitor():
        with transaction():
            asking.withdraw(user.id, opened.link.id)
    return _back_to(token)


def _open(token: str) -> _OpenedLink:
    with transaction():
        if (link := links.find_link(token)) is None:
            abort(make_response(render_template("joining/ask/unknown.html"), 404))
        company = get_company(link.company_id)
        opened = _OpenedLink(link, company, links.role_of(link), links.why_closed(link, company))
    if request.method == "POST":
        take_request_slot(company.id, caller_id=None)
    return opened


def _page(name: str, opened: _OpenedLink, **context: object) -> str:
    """Renders a page. It gets only the link's token, since its name is the managers'."""
    shown = {
        "token": opened.link.token,
        "company": opened.company,
        "role": opened.role,
        "closed": opened.closed,
    }
    return render_template(f"joining/ask/{name}.html", **shown, **context)


def _back_to(token: str) -> ResponseReturnValue:
    return redirect(url_for(".show", token=token), 303)
