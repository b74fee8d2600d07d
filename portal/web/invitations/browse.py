"""Chasing answers: the list, one invitation's page, and acting on one or several."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.chasing import again
from portal.companies.members.history import Source
from portal.companies.members.queries import names_in_company
from portal.companies.models import Permission
from portal.core.db.paging import MAX_PAGE_SIZE
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.invitations import notes, revoking
from portal.invitations.corrections import latest_invitations, latest_replacement, replacements
from portal.invitations.errors import NotPending
from portal.invitations.inviting import batches
from portal.invitations.inviting.quota import TooManyInvitations
from portal.invitations.models import Invitation, Status
from portal.invitations.reading import queries
from portal.invitations.reading.filters import InvitationFilter
from portal.joining.deciding import count_waiting
from portal.lists.sent import NEWS_FOR, latest_lists
from portal.reports.activity import invitation_history
from portal.reports.tally import tally
from portal.sms.queries import deliveries, messages_about
from portal.sms.resending import SmsStopped, resend_each
from portal.sms.sender.attempts import attempts_of
from portal.web.invitations.invite import announce_invitation
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    for_readers,
)
from portal.web.shared.forms import errors_by_field, form_fields, way_back
from portal.web.shared.jinja_setup import person
from portal.web.shared.list_filters import (
    NARROWING,
    NOT_DELIVERED_TAB,
    invitation_filters,
    office_options,
    recruiter_options,
    role_options,
    wanted_invitations,
)
from portal.web.shared.notices import in_words, report_results
from portal.web.shared.polling import unless_unchanged

bp = company_blueprint("invitations", "/invitations", Permission.MANAGE_USERS)

_UNTAKEN = (Status.DECLINED, Status.EXPIRED, Status.REVOKED)  # no other is worth the queries


@bp.get("")
@for_readers
def index() -> ResponseReturnValue:
    access, filters, wanted = current_access(), invitation_filters(), wanted_invitations()
    asked = InvitationFilter.read(wanted.fields)
    is_narrowed = any(filters[name] for name in NARROWING)
    with transaction():
        page = queries.page_of(access, asked, *wanted.also)
        sms = deliveries([view.invitation.id for view in page.items])
        if is_narrowed:  # the other tabs go without a count: each would be a search of its own
            counts = {filters["status"]: queries.count_matching(access, asked, *wanted.also)}
        else:
            counts = _count_every_tab(asked.q)
        ended = [v.invitation for v in page.items if v.invitation.current_status in _UNTAKEN]
        repeatable = {each.id for each in ended} - again.why_not_again(access, ended).keys()
        requests = count_waiting(access)
        lists = latest_lists(access, 1, NEWS_FOR)
        statuses = [(view.invitation.current_status, view.name) for view in page.items]
        digest = unless_unchanged(statuses, sms, counts, requests)
        options = {
            "offices": office_options(),
            "roles": role_options(),
            "recruiters": recruiter_options(),
        }
    return render_template(
        "invitations/index.html",
        page=page,
        sms=sms,
        repeatable=repeatable,
        counts=counts,
        is_narrowed=is_narrowed,
        most_at_once=queries.MOST_AT_ONCE,
        requests=requests,
        lists=lists,
        filters=filters,
        options=options,
        digest=digest,
    )


def _count_every_tab(search: str) -> dict[str | None, int]:
    counted = tally(current_access(), search)
    by_status: dict[str | None, int] = {status.value: n for status, n in counted.by_status.items()}
    return by_status | {None: counted.total, NOT_DELIVERED_TAB: len(counted.unreached)}


@bp.get("/<id:invitation_id>")
@for_readers
def show(invitation_id: UUID, invalid: InvalidInput | None = None) -> ResponseReturnValue:
    with transaction():
        view = queries.get_visible_invitation(current_actor(), invitation_id)
        history = invitation_history(current_access(), invitation_id)
        messages = messages_about(invitation_id)
        attempts = attempts_of(messages)
        delivery = deliveries([invitation_id])[invitation_id]
        phone = view.invitation.phone_number
        last = latest_invitations(current_access(), [phone])[phone]
        obstacle = again.why_not_again(current_access(), [view.invitation]).get(invitation_id)
        written = notes.notes_on(invitation_id)
        authors = names_in_company(current_access(), {note.author_id for note in written})
        corrected_to = replacements([invitation_id]).get(invitation_id)
        latest = [latest_replacement(corrected_to)] if corrected_to else []
        replacement = next(iter(queries.visible_views(current_access(), latest).values()), None)
    sms = [(message.id, message.status, message.reason, message.attempts) for message in messages]
    digest = unless_unchanged(
        view.invitation.current_status, len(history), sms, delivery, last, len(written)
    )
    page = render_template(
        "invitations/show.html",
        notes=written,
        authors=authors,
        errors=errors_by_field(invalid),
        view=view,
        history=history,
        messages=messages,
        attempts=attempts,
        delivery=delivery,
        replacement=replacement,
        is_repeatable=obstacle is None or isinstance(obstacle, SmsStopped),
        newer_id=None if last.invitation_id == invitation_id else last.invitation_id,
        digest=digest,
    )
    return page, invalid.status if invalid else 200


@bp.post("/<id:invitation_id>/notes")
def add_note(invitation_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            notes.add_note(current_actor(), invitation_id, form_fields("text"))
    except InvalidInput as invalid:
        return show(invitation_id, invalid)
    return _back_to_notes(invitation_id)


@bp.post("/<id:invitation_id>/notes/<id:note_id>/delete")
def delete_note(invitation_id: UUID, note_id: UUID) -> ResponseReturnValue:
    with transaction():
        notes.delete_note(current_actor(), invitation_id, note_id)
    return _back_to_notes(invitation_id)


@bp.post("/<id:invitation_id>/revoke")
def revoke(invitation_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            view = queries.get_visible_invitation(current_actor(), invitation_id)
            revoking.revoke(current_actor(), invitation_id)
    except NotPending as refusal:
        flash(refusal.title, "info")
    else:
        flash(gettext("Invitation revoked: %(person)s", person=person(view)), "success")
    return _back()


@bp.route("/revoke/check", methods=["GET", "POST"])
def confirm_revoking() -> ResponseReturnValue:
    """Asks before revoking. The page's own form names only those that it lists."""
    if not (selected := _selected()):
        return _back()
    if request.method == "POST":
        return redirect(url_for(".confirm_revoking", selected=[*selected], next=way_back("")), 303)
    with transaction():
        page = queries.live_among(current_access(), selected, MAX_PAGE_SIZE)
    if not page.items:
        flash(gettext("None of these invitations is waiting for an answer."), "info")
        return _back()
    ended = len(selected) - len(page.items)
    return render_template("invitations/revoke.html", views=page.items, ended=ended)


@bp.post("/revoke")
def revoke_selected() -> ResponseReturnValue:
    if selected := _selected():
        with transaction():
            revoked = len(batches.revoke_each(current_actor(), selected))
        done = gettext("Invitations revoked: %(count)d.", count=revoked)
        report_results(revoked, done, [NotPending()] * (len(selected) - revoked))
    return _back()


@bp.post("/invite-again")
def invite_again() -> ResponseReturnValue:
    if selected := _selected():
        is_unsent = "withoutSms" in request.form
        try:
            with transaction():
                by_id = again.invite_again(
                    current_actor(), selected, Source.FORM, even_without_sms=is_unsent
                )
        except TooManyInvitations as refusal:
            flash(in_words(refusal), "error")
            return _back()
        results = list(by_id.values())
        refusals = [result for result in results if isinstance(result, Refusal)]
        invited = len(results) - len(refusals)
        if is_unsent and isinstance(made := next(iter(results), None), Invitation):
            return announce_invitation(made.id)
        report_results(invited, gettext("Invitations sent: %(count)d.", count=invited), refusals)
    return _back()


@bp.post("/resend")
def resend() -> ResponseReturnValue:
    if selected := _selected():
        with transaction():
            refusals = [refusal for refusal in resend_each(current_actor(), selected) if refusal]
        queued = len(selected) - len(refusals)
        report_results(queued, gettext("SMS queued: %(count)d.", count=queued), refusals)
    return _back()


def _selected() -> set[UUID]:
    selected = set(request.values.getlist("selected", type=UUID)[:MAX_PAGE_SIZE])
    if not selected:
        flash(gettext("First tick the invitations that you mean."), "info")
    return selected


def _back_to_notes(invitation_id: UUID) -> ResponseReturnValue:
    back = way_back("") or None
    return redirect(url_for(".show", invitation_id=invitation_id, next=back, _anchor="notes"), 303)


def _back() -> ResponseReturnValue:
    return redirect(way_back(url_for(".index")), 303)
