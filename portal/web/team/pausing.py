"""Pausing and resuming a member, and reporting their lost phone."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize
from portal.companies.errors import CompanySuspended, LastOwner
from portal.companies.locks import Lock
from portal.companies.members.queries import get_member
from portal.companies.models import CHANGE_MEMBERS, PausedFor
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.core.i18n import gettext
from portal.recovery.lost_phone import report_lost_phone
from portal.team import pausing
from portal.web.shared.company_guard import company_blueprint, current_actor
from portal.web.shared.confirming import NotAgreed
from portal.web.shared.forms import errors_by_field, form_fields

bp = company_blueprint("pausing", "/team/<id:user_id>", CHANGE_MEMBERS)

_SHOWN_ON_THE_FORM = (InvalidInput, LastOwner, pausing.OwnPause, RateLimited, CompanySuspended)


@bp.route("/pause", methods=["GET", "POST"])
def pause(user_id: UUID) -> ResponseReturnValue:
    if request.method != "POST":
        return _form(user_id, is_lost=False)
    try:
        with transaction():
            pausing.pause_member(current_actor(), user_id, form_fields("reason"))
    except _SHOWN_ON_THE_FORM as refusal:
        return _form(user_id, refusal, is_lost=False)
    return _to_their_page(user_id)


@bp.route("/lost-phone", methods=["GET", "POST"])
def lost_phone(user_id: UUID) -> ResponseReturnValue:
    if request.method != "POST":
        return _form(user_id, is_lost=True)
    try:
        with transaction():
            if "later" in request.form:
                access = authorize(current_actor(), CHANGE_MEMBERS, Lock.EXCLUSIVE)
                pausing.pause_as(access, user_id, PausedFor.LOST_PHONE, None)
            else:
                report_lost_phone(current_actor(), user_id, form_fields("phoneNumber"))
    except _SHOWN_ON_THE_FORM as refusal:
        return _form(user_id, refusal, is_lost=True)
    return _to_their_page(user_id)


@bp.post("/resume")
def resume(user_id: UUID) -> ResponseReturnValue:
    """An old tab does not lift a pause that has got another cause since."""
    with transaction():
        authorize(current_actor(), CHANGE_MEMBERS, Lock.EXCLUSIVE)
        paused_for = get_member(current_actor(), user_id).membership.paused_for
        if paused_for and request.form.get("pausedFor", paused_for) != paused_for:
            flash(gettext(NotAgreed.message), "warning")
        else:
            pausing.resume_member(current_actor(), user_id, {})
            flash(gettext("Access resumed"), "success")
    return _to_their_page(user_id)


def _form(user_id: UUID, refusal: Refusal | None = None, *, is_lost: bool) -> ResponseReturnValue:
    with transaction():
        member = get_member(current_actor(), user_id)
    page = render_template(
        "team/pause.html",
        member=member,
        is_lost=is_lost,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


def _to_their_page(user_id: UUID) -> ResponseReturnValue:
    return redirect(url_for("team.member", user_id=user_id), 303)
