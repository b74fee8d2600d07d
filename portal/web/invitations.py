"""Chasing answers: the list, one invitation's page, and acting on one or several."""

from urllib.parse import urlencode
from uuid import UUID

import segno
from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from portal.companies.models import Permission
from portal.core.database import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.core.paging import MAX_PAGE_SIZE
from portal.invitations import batches, queries, revoking
from portal.invitations.corrections import last_words, latest_replacement, replacements
from portal.invitations.errors import NotPending
from portal.invitations.links import link_to
from portal.invitations.model import Invitation
from portal.notifications.queries import deliveries, messages_about, not_delivered
from portal.notifications.resending import resend_each
from portal.notifications.texts import invitation_text
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.display import person
from portal.web.forms import query_fields, way_back
from portal.web.invite import announce_invitation
from portal.web.list_filters import wanted_invitations
from portal.web.polling import unless_unchanged
from portal.workflows import cautions
from portal.workflows.activity import invitation_history

bp = company_blueprint("invitations", "/invitations", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    filters = query_fields("status", "q", "cursor")
    access, wanted = current_access(), wanted_invitations()
    asked = queries.InvitationFilter.read(wanted.fields)
    with transaction():
        page = queries.page_of(access, asked, wanted.also)
        counts = queries.tally(access, asked.q)
        sms = deliveries([view.invitation.id for view in page.items])
        troubled = queries.count_where(access, not_delivered(access.company.id), asked.q)
    statuses = [(view.invitation.current_status, view.name) for view in page.items]
    return render_template(
        "invitations/index.html",
        page=page,
        sms=sms,
        counts=counts,
        troubled=troubled,
        filters=filters,
        digest=unless_unchanged(statuses, sms, counts, troubled),
    )


@bp.get("/<id:invitation_id>")
def show(invitation_id: UUID) -> ResponseReturnValue:
    with transaction():
        view = queries.get_invitation(current_actor(), invitation_id)
        history = invitation_history(current_access(), invitation_id)
        messages = messages_about(invitation_id)
        delivery = deliveries([invitation_id])[invitation_id]
        phone = view.invitation.phone_number
        last = last_words(view.company.id, [phone])[phone]
        corrected_to = replacements([invitation_id]).get(invitation_id)
        latest = [latest_replacement(corrected_to)] if corrected_to else []
        replacement = next(iter(queries.views_for(current_access(), latest).values()), None)
    sms = [(message.id, message.status, message.reason) for message in messages]
    digest = unless_unchanged(view.invitation.current_status, len(history), sms, delivery, last)
    link = link_to(invitation_id)
    text = invitation_text(view.company.name, link)
    to_the_invitee = view.invitation.phone_number.removeprefix("+")
    return render_template(
        "invitations/show.html",
        view=view,
        history=history,
        messages=messages,
        delivery=delivery,
        replacement=replacement,
        is_corrected=bool(replacement or last.replaced_by_id),
        newer_id=None if last.invitation_id == invitation_id else last.invitation_id,
        digest=digest,
        link=link,
        qr=Markup(segno.make(link).svg_inline(omitsize=True, light="#fff", lineclass=None)),
        telegram="https://t.me/share/url?" + urlencode({"url": link, "text": view.company.name}),
        whatsapp=f"https://wa.me/{to_the_invitee}?" + urlencode({"text": text}),
    )


@bp.post("/<id:invitation_id>/revoke")
def revoke(invitation_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            view = queries.get_invitation(current_actor(), invitation_id)
            revoking.revoke(current_actor(), invitation_id)
    except NotPending as refusal:
        flash(refusal.title, "info")
    else:
        flash(gettext("Invitation revoked: %(person)s", person=person(view)), "success")
    return _back()


@bp.route("/revoke/check", methods=["GET", "POST"])
def confirm_revoking() -> ResponseReturnValue:
    """The page's own form names only those that it lists."""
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
            revoked = batches.revoke_several(current_actor(), selected)
        done = gettext("Invitations revoked: %(count)d.", count=revoked)
        _report(revoked, done, [NotPending()] * (len(selected) - revoked))
    return _back()


@bp.post("/invite-again")
def invite_again() -> ResponseReturnValue:
    if selected := _selected():
        is_unsent = "withoutSms" in request.form
        with transaction():
            results = cautions.invite_again(current_actor(), selected, even_without_sms=is_unsent)
        refusals = [result for result in results if isinstance(result, Refusal)]
        invited = len(results) - len(refusals)
        if is_unsent and isinstance(made := next(iter(results), None), Invitation):
            return announce_invitation(made.id)
        _report(invited, gettext("Invitations sent: %(count)d.", count=invited), refusals)
    return _back()


@bp.post("/resend")
def resend() -> ResponseReturnValue:
    if selected := _selected():
        with transaction():
            refusals = [refusal for refusal in resend_each(current_actor(), selected) if refusal]
        queued = len(selected) - len(refusals)
        _report(queued, gettext("SMS queued: %(count)d.", count=queued), refusals)
    return _back()


def _selected() -> set[UUID]:
    selected = set(request.values.getlist("selected", type=UUID)[:MAX_PAGE_SIZE])
    if not selected:
        flash(gettext("First tick the invitations that you mean."), "info")
    return selected


def _report(succeeded: int, done: str, refusals: list[Refusal]) -> None:
    if refusals:
        reasons = ". ".join(dict.fromkeys(refusal.title for refusal in refusals))
        skipped = gettext("Skipped: %(count)d. %(reasons)s.", count=len(refusals), reasons=reasons)
        done = f"{done} {skipped}"
    flash(done, "success" if succeeded else "info")


def _back() -> ResponseReturnValue:
    return redirect(way_back(url_for(".index")), 303)
