"""Inviting one person, or correcting an invitation: fill in, check the number, send."""

from typing import NamedTuple
from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.roles import roles_to_offer
from portal.companies.spells import Source
from portal.core.database import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.invitations import corrections
from portal.invitations.errors import NotPending
from portal.invitations.inviting import InviteRequest, invite
from portal.invitations.last_choices import Choices, last_choices, remember_choices
from portal.invitations.links import link_to
from portal.invitations.model import Invitation
from portal.invitations.preview import InvitePreview, preview_invite, seen_live_to
from portal.invitations.queries import get_invitation
from portal.notifications.stops import stops_by_invitation, stops_by_phone
from portal.notifications.texts import invitation_text
from portal.web.confirming import NotAgreed
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.display import person
from portal.web.editing import Version, one
from portal.web.forms import (
    errors_by_field,
    form_fields,
    form_terms,
    from_last_step,
    take_as_typed,
    to_next_step,
)
from portal.workflows.cautions import Caution, cautions_about

bp = company_blueprint("invite", "/invite", Permission.MANAGE_USERS)

_CARRIED = (
    "phoneNumber",
    "inviteeName",
    "targetRoleId",
    "expiresInDays",
    "officeId",
    "onlyTheirOffice",
    "message",
    "locale",
    "replaces",
)


class _Warning(NamedTuple):
    caution: Caution | None
    is_stopped: bool

    def __str__(self) -> str:
        return f"{self.caution and self.caution.name} {self.is_stopped}"


@bp.get("")
def form() -> ResponseReturnValue:
    return _form()


@bp.post("")
def check() -> ResponseReturnValue:
    if "change" in request.form:
        return _form()
    try:
        if (replaced_id := _replaced_id()) and _fix_in_place(replaced_id):
            return _to_page_of(replaced_id)
        with transaction():
            _preview()
    except Refusal as refusal:
        return _form(refusal)
    return _to_review()


@bp.get("/check")
def review() -> ResponseReturnValue:
    """It has an address of its own and looks afresh each time, so that Back is safe."""
    if not (typed := from_last_step()):
        return _form()
    take_as_typed(typed)
    company = current_access().company
    try:
        with transaction():
            preview = _preview()
            warning = _warning_about(preview.request.phone_number)
    except Refusal as refusal:
        return _form(refusal)
    return render_template(
        "invite/check.html",
        preview=preview,
        caution=warning.caution,
        warned=str(warning),
        sms=None
        if warning.is_stopped
        else invitation_text(company.name_in_sms, link_to(uuid4()), preview.request.locale),
        key=uuid4(),  # this page sent twice is one invitation
    )


@bp.post("/send")
def send() -> ResponseReturnValue:
    actor, key = current_actor(), request.form.get("key")
    try:
        with transaction():
            if _has_another_warning():
                flash(gettext(NotAgreed.message), "warning")
                return _to_review()
            if replaced_id := _replaced_id():
                invited = corrections.invite_instead(actor, replaced_id, _fields(), key)
            else:
                invited = invite(actor, _fields(), key, source=Source.FORM)
                remember_choices(actor, invited.invitation_id)
    except Refusal as refusal:
        return _form(refusal)
    return announce_invitation(invited.invitation_id)


def announce_invitation(invitation_id: UUID) -> ResponseReturnValue:
    with transaction():
        view = get_invitation(current_actor(), invitation_id)
        is_stopped = bool(stops_by_invitation([invitation_id]))
    if not view.invitation.is_live:  # an old page, sent again
        flash(NotPending().title, "info")
    elif is_stopped:
        flash(gettext("Invited without an SMS. Pass the link on yourself."), "success")
    else:
        flash(gettext("Invitation sent: %(person)s", person=person(view)), "success")
        return redirect(url_for("invitations.index"), 303)
    return _to_page_of(invitation_id)


def _fix_in_place(invitation_id: UUID) -> bool:
    """Says whether that was all there was to do."""
    actor = current_actor()
    with transaction():
        invitation = corrections.lock_to_correct(actor, invitation_id)
        _version(invitation).require_shown()
        wanted = InviteRequest.read(_fields())
        is_the_same_limit = (
            current_access().is_limited  # their form has no say in it
            or wanted.manages_office_ids == invitation.manages_office_ids
        )
        if not (is_the_same_limit and corrections.needs_no_replacement(invitation, wanted)):
            return False
        is_renamed = corrections.rename_invitee(actor, invitation_id, wanted.invitee_name)
    if is_renamed:
        flash(gettext("The name is corrected. The link is the same, and no SMS went."), "success")
    else:
        flash(gettext("Nothing has been changed."), "info")
    return True


def _warning_about(phone: str) -> _Warning:
    company_id = current_actor().company_id
    caution = cautions_about(current_access(), [phone]).get(phone)
    return _Warning(caution, is_stopped=bool(stops_by_phone(company_id, [phone])))


def _has_another_warning() -> bool:
    """Than the one on the page that is being sent."""
    shown = request.form.get("warned")
    return shown is not None and shown != str(
        _warning_about(InviteRequest.read(_fields()).phone_number)
    )


def _to_review() -> ResponseReturnValue:
    typed = {name: request.values[name] for name in _CARRIED if name in request.values}
    return to_next_step(url_for(".review"), **typed)


def _preview() -> InvitePreview:
    return preview_invite(current_actor(), _fields(), _replaced_id())


def _fields() -> dict[str, object]:
    words = {"message": request.form.get("message"), "locale": request.form.get("locale") or None}
    return form_fields("phoneNumber", "inviteeName") | form_terms() | words | _limit()


def _limit() -> dict[str, object]:
    """The box stays ticked whatever the role, and counts only for one that hires."""
    access, is_ticked = current_access(), "onlyTheirOffice" in request.form
    office_id, role_id = request.form.get("officeId"), request.form.get("targetRoleId")
    has_the_box = access.open_office_ids and not access.is_limited
    if has_the_box and not is_ticked:
        return {}
    limit = _limit_to_keep(office_id)
    if limit is None and office_id and is_ticked:
        limit = [office_id]
    if limit is not None:
        for role in roles_to_offer(access):
            if str(role.id) == role_id and role.can_be_limited:
                return {"managesOfficeIds": limit}
    return {}


def _limit_to_keep(office_id: str | None) -> list[str] | None:
    """The form cannot show a limit of several offices, so a correction passes it on."""
    if not (replaced_id := _replaced_id()):
        return None
    earlier = get_invitation(current_actor(), replaced_id).invitation
    limit, is_moved = earlier.manages_office_ids, office_id and office_id != str(earlier.office_id)
    if limit is None or is_moved or not current_access().reaches(limit):
        return None
    return [str(id_) for id_ in limit]


def _replaced_id() -> UUID | None:
    """The invitation that is being corrected, if any."""
    return request.form.get("replaces", type=UUID) or request.args.get("replaces", type=UUID)


def _version(invitation: Invitation) -> Version:
    return Version(one("inviteeName", gettext("Name"), invitation.invitee_name))


def _form(refusal: Refusal | None = None) -> ResponseReturnValue:
    """A correction of one that was corrected already goes on with its replacement."""
    with transaction():
        roles = roles_to_offer(current_access())
        replaced, others = None, 0
        if replaced_id := _replaced_id():
            replaced = get_invitation(
                current_actor(), corrections.latest_seen(current_access(), replaced_id)
            )
            rivals = seen_live_to(current_access(), [replaced.invitation.phone_number])
            others = sum(rival.id != replaced.invitation.id for rival in rivals)
        choices = Choices.of(replaced.invitation) if replaced else last_choices(current_access())
    if replaced and replaced.role.id not in {role.id for role in roles}:
        roles.append(replaced.role)  # or fixing the name alone would change the role
    if replaced and replaced.invitation.accepted_at:
        flash(NotPending().title, "info")
        return _to_page_of(replaced.invitation.id)
    page = render_template(
        "invite/form.html",
        roles=roles,
        choices=choices,
        replaced=replaced,
        others=others,
        version=replaced and _version(replaced.invitation),
        errors=errors_by_field(refusal),
        refusal=refusal,
    )
    return page, refusal.status if refusal else 200


def _to_page_of(invitation_id: UUID) -> ResponseReturnValue:
    return redirect(url_for("invitations.show", invitation_id=invitation_id), 303)
