"""The invitee's way from the SMS link to an answer. It needs no JavaScript."""

from contextlib import suppress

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
from portal.accounts.passkeys import take_the_offer
from portal.accounts.users import AccountMismatch, User
from portal.companies.access_checks import companies_of
from portal.companies.errors import CompanySuspended
from portal.companies.members.admitting import must_release_the_phone
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.core.request_limit import take_request_slot
from portal.invitations import answering
from portal.invitations.errors import InvitationExpired, NotPending, PhoneMismatch
from portal.invitations.links import read_link_id
from portal.invitations.models import Status
from portal.invitations.reading.invitees_office import office_joined_by
from portal.invitations.reading.queries import find_invitation_unchecked, live_from
from portal.invitations.reading.views import InvitationView
from portal.oidc.registry import next_step
from portal.paperwork.errors import DocumentsRequired
from portal.paperwork.questions import questions_asked_by
from portal.sms.complaints import complain
from portal.sms.progress import Progress, note_progress
from portal.sms.stops import decline_and_opt_out, flag_wrong_person, stops_by_invitation
from portal.web.paperwork.step import errors_in_step, joining_step, reply_in_form
from portal.web.shared.forms import form_fields, way_to_an_app
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.visitor import current_user, suggest_language, visitor
from portal.web.signin.code_step import ask_for_code, challenge_to_sign_in, code_state, enter_code

bp = Blueprint("invitee", __name__, url_prefix="/i")

# After any of these the invitation's page shows what happened. For a second tap, that is success.
_EXPLAINED_BY_THE_PAGE = (
    NotPending,
    InvitationExpired,
    PhoneMismatch,
    CompanySuspended,
    AccountMismatch,
)


@bp.get("/", defaults={"link": ""}, strict_slashes=False)
@bp.get("/<link>", strict_slashes=False)
def show(link: str, refusal: Refusal | None = None) -> ResponseReturnValue:
    view = _open(link)
    status = view.invitation.current_status
    if status is Status.EXPIRED:
        return _page("expired", view), 410
    if status is Status.REVOKED:
        return _page("revoked", view), 410
    if status is Status.ACCEPTED and _is_invitee(view):
        with transaction():
            held = [h for h in companies_of(current_user().id) if h.company.id == view.company.id]
            onward = next_step(view.company, view.invitation.redirect_url) if held else None
        return _page(
            "accepted",
            view,
            held=held[0] if held else None,
            onward=onward,
            offers_a_passkey=session.pop("offer_a_passkey", False),
        )
    if status is not Status.PENDING:
        return _page("declined" if _is_invitee(view) else "answered", view)
    if _is_invitee(view):
        with transaction():
            must_release = must_release_the_phone(
                view.company, current_user(), view.invitation.new_person_since
            )
            step = joining_step(view.company)
        shown = {"paperwork": step, "refusal": refusal, "errors": errors_in_step(refusal)}
        page = _page("answer", view, must_release=must_release, **shown)
        return page, refusal.status if refusal else 200
    if not view.company.is_active:
        return _page("suspended", view)
    return _page("other_number" if visitor() else "welcome", view)


@bp.post("/<link>/send-code")
def send_code(link: str) -> ResponseReturnValue:
    view = _open(link)
    if not _needs_code(view):
        return _back_to(link)
    try:
        _note(view, Progress.ASKED_FOR_CODE)  # whatever the limits say, which an account could sway
        if ask_for_code(view.invitation.phone_number):
            session["asked_from_link"] = view.invitation.id
    except RateLimited as limited:
        return _page("welcome", view, refusal=limited), limited.status
    return redirect(url_for(".code_form", link=link), 303)


@bp.route("/<link>/code", methods=["GET", "POST"])
def code_form(link: str) -> ResponseReturnValue:
    view = _open(link)
    if not _needs_code(view):
        return _back_to(link)
    if request.method != "POST":
        return _code_page(view)
    try:
        enter_code(view.invitation.phone_number)
    except (CodeInvalid, RateLimited) as refusal:
        return _code_page(view, errors={"code": refusal.title}), refusal.status
    _note(view, Progress.SIGNED_IN)
    return _back_to(link)


@bp.post("/<link>/accept")
def accept(link: str) -> ResponseReturnValue:
    view = _open(link)
    if user := _answerer():
        try:
            with suppress(*_EXPLAINED_BY_THE_PAGE), transaction():
                reply = reply_in_form(questions_asked_by(view.company))
                answering.accept(user.id, view.invitation.id, reply, form_fields("name"))
                if not way_to_an_app() and take_the_offer(user.id):
                    session["offer_a_passkey"] = True
        except (InvalidInput, DocumentsRequired) as refusal:
            return show(link, refusal)
        if (app_url := way_to_an_app()) and _open(link).invitation.accepted_by_user_id == user.id:
            return redirect(app_url, 303)
    return _back_to(link)


@bp.post("/<link>/decline")
def decline(link: str) -> ResponseReturnValue:
    view = _open(link)
    if user := _answerer():
        with suppress(*_EXPLAINED_BY_THE_PAGE), transaction():
            if "forGood" in request.form:
                decline_and_opt_out(user.id, view.invitation)
            else:
                answering.decline(user.id, view.invitation.id)
    return _back_to(link)


@bp.route("/<link>/not-me", methods=["GET", "POST"])
def not_me(link: str) -> ResponseReturnValue:
    view = _open(link)
    if not view.invitation.can_be_disowned:
        return _back_to(link)
    if request.method != "POST":
        return _page("not_me", view)
    if not (view.invitation.is_live or "evenIfEnded" in request.form):
        return _back_to(link)
    with transaction():
        flag_wrong_person(view.invitation)
    return redirect(request.path, 303)


@bp.route("/<link>/report", methods=["GET", "POST"])
def report(link: str) -> ResponseReturnValue:
    """Takes a report. The page looks the same after, since the company can open it too."""
    view = _open(link)
    if request.method != "POST":
        return _page("report", view)
    with transaction():
        complain(view.invitation, {"grounds": request.form.get("grounds")})
    flash(gettext("Thank you. The portal's operator will look at your report."), "success")
    return _back_to(link)


def _open(link: str) -> InvitationView:
    invitation_id = read_link_id(link)
    with transaction():
        view = invitation_id and find_invitation_unchecked(invitation_id)
    if not view:
        abort(make_response(render_template("invitations/invitee/damaged.html"), 404))
    if request.method == "POST":
        take_request_slot(view.company.id, caller_id=None)
    # A manager who checks the link keeps the language of their own pages.
    suggest_language(view.invitation.locale, from_now_on=not visitor() or _is_invitee(view))
    return view


def _note(view: InvitationView, step: Progress) -> None:
    with transaction():
        note_progress(view.invitation.id, step)


def _answerer() -> User | None:
    if visitor() is None:
        lost = gettext("You had been signed out, so your answer was not recorded.")
        flash(lost, "warning")
    return visitor()


def _is_invitee(view: InvitationView) -> bool:
    user, invitation = visitor(), view.invitation
    if user and invitation.accepted_by_user_id:
        return user.id == invitation.accepted_by_user_id
    return user is not None and user.phone_number == invitation.phone_number


def _needs_code(view: InvitationView) -> bool:
    return view.invitation.is_live and not _is_invitee(view)


def _code_page(view: InvitationView, **context: object) -> str:
    """Shows a code's fate only if it was asked for here: another's would betray an account."""
    is_own = session.get("asked_from_link") == view.invitation.id
    state = code_state(challenge_to_sign_in(view.invitation.phone_number), discreet=not is_own)
    return _page("code", view, state=state, digest=unless_unchanged(state), **context)


def _page(name: str, view: InvitationView, **context: object) -> str:
    """Renders a page. Only the phone's owner hears of another invitation: links get passed on."""
    invitation, user = view.invitation, visitor()
    has_the_phone = user is not None and user.phone_number == invitation.phone_number
    with transaction():
        stop = stops_by_invitation([invitation.id]).get(invitation.id)
        may_hear = has_the_phone and not invitation.is_live
        waiting = live_from(view.company.id, invitation.phone_number) if may_hear else None
        office = office_joined_by(invitation, user.id if user and _is_invitee(view) else None)
    return render_template(
        f"invitations/invitee/{name}.html",
        offer=view.offer,
        office=office,
        stop=stop,
        waiting=waiting and waiting.offer,
        has_the_phone=has_the_phone,
        **context,
    )


def _back_to(link: str) -> ResponseReturnValue:
    return redirect(url_for(".show", link=link), 303)
