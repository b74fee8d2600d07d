"""Inviting one person, or correcting an invitation: fill in, check the number, send."""

from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.chasing.warnings import InviteWarning, former_holders, holders_in_doubt, warnings_about
from portal.companies.members.history import Source
from portal.companies.models import Permission, agent_role_id
from portal.companies.roles.definitions import roles_to_offer
from portal.core.db.session import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.core.text import are_one_name
from portal.invitations import corrections
from portal.invitations.errors import NotPending
from portal.invitations.inviting.creating import InviteRequest, invite
from portal.invitations.inviting.last_choices import Choices, last_choices, remember_choices
from portal.invitations.inviting.preview import InvitePreview, preview_invite, seen_live_to
from portal.invitations.links import link_to
from portal.invitations.models import Invitation
from portal.invitations.reading.queries import get_visible_invitation
from portal.settings import current_settings
from portal.sms.providers.file import sms_go_nowhere
from portal.sms.queueing import sends_invitations
from portal.sms.stops import stops_by_invitation
from portal.sms.texts import invitation_text
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.confirming import NotAgreed
from portal.web.shared.forms import (
    errors_by_field,
    form_fields,
    form_terms,
    from_last_step,
    take_as_typed,
    to_next_step,
)
from portal.web.shared.jinja_setup import person
from portal.web.shared.stale_forms import ShownValues, one

bp = company_blueprint("invite", "/invite", Permission.MANAGE_USERS)

_CARRIED = (
    "phoneNumber",
    "inviteeName",
    "externalId",  # only from an inbound hook's call
    "targetRoleId",
    "expiresInDays",
    "officeId",
    "onlyTheirOffice",
    "shown-onlyTheirOffice",
    "message",
    "locale",
    "replaces",
)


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
    """Shows the check page. It has its own address and looks afresh, so that Back is safe."""
    if not (typed := from_last_step()):
        return _form()
    take_as_typed(typed)
    company = current_access().company
    try:
        with transaction():
            preview = _preview()
            phone, name = preview.request.phone_number, preview.request.invitee_name
            warning, holders = _warning_about(phone), former_holders(current_access(), [phone])
    except Refusal as refusal:
        return _form(refusal)
    return render_template(
        "invitations/invite/check.html",
        preview=preview,
        warning=warning,
        holders=holders,
        is_the_same=are_one_name(name, holders.get(phone)),
        sms=None
        if warning and warning.is_stopped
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
            if _leaves_the_holder_in_doubt():
                flash(gettext("First say whether it is the same person."), "warning")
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
        view = get_visible_invitation(current_actor(), invitation_id)
        is_stopped = bool(stops_by_invitation([invitation_id]))
    if not view.invitation.is_live:  # an old page, sent again
        flash(NotPending().title, "info")
    elif is_stopped or (sends_invitations() and sms_go_nowhere(current_settings())):
        flash(gettext("Invited without an SMS. Pass the link on yourself."), "success")
    else:
        flash(gettext("Invitation sent: %(person)s", person=person(view)), "success")
        return redirect(url_for("invitations.index"), 303)
    return _to_page_of(invitation_id)


def _fix_in_place(invitation_id: UUID) -> bool:
    """Corrects what needs no new invitation, and says whether that was all there was to do."""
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


def _warning_about(phone: str) -> InviteWarning | None:
    return warnings_about(current_access(), [phone]).get(phone)


def _has_another_warning() -> bool:
    """Whether the warning now differs from the one on the page that is being sent."""
    if (shown := request.form.get("warned")) is None:
        return False
    warning = _warning_about(InviteRequest.read(_fields()).phone_number)
    return shown != (warning.words if warning else "")


def _leaves_the_holder_in_doubt() -> bool:
    if "warned" not in request.form or "holder" in request.form:
        return False
    wanted = InviteRequest.read(_fields())
    return bool(holders_in_doubt(current_access(), {wanted.phone_number: wanted.invitee_name}))


def _to_review() -> ResponseReturnValue:
    typed = {name: request.values[name] for name in _CARRIED if name in request.values}
    return to_next_step(url_for(".review"), **typed)


def _preview() -> InvitePreview:
    return preview_invite(current_actor(), _fields(), _replaced_id())


def _fields() -> dict[str, object]:
    words = {"message": request.form.get("message"), "locale": request.form.get("locale") or None}
    who = form_fields("phoneNumber", "inviteeName") | {
        "newPerson": request.form.get("holder") == "new"
    }
    if external_id := request.form.get("externalId"):  # or a correction keeps the earlier one
        who["externalId"] = external_id
    return who | form_terms() | words | _limit()


def _limit() -> dict[str, object]:
    """The limit to offices.

    Its box stays ticked for any role, and counts only for one that hires.
    """
    access, role_id = current_access(), request.form.get("targetRoleId", type=UUID)
    if _is_box_unticked() or role_id in (None, agent_role_id()):
        return {}
    office_id = request.form.get("officeId", type=UUID)
    for role in roles_to_offer(access):
        if role.id == role_id and role.can_be_limited:
            return {"managesOfficeIds": _limit_to_keep(office_id) or role.limit_in(office_id)}
    return {}


def _is_box_unticked() -> bool:
    """Whether the form showed the limit's box and came back without it ticked."""
    return "shown-onlyTheirOffice" in request.form and "onlyTheirOffice" not in request.form


def _limit_to_keep(office_id: UUID | None) -> list[UUID] | None:
    """The limit that a correction passes on, since the form cannot show one of several offices."""
    if not (replaced_id := _replaced_id()):
        return None
    earlier = get_visible_invitation(current_actor(), replaced_id).invitation
    limit, is_moved = earlier.manages_office_ids, office_id and office_id != earlier.office_id
    if limit is None or is_moved or not current_access().reaches(limit):
        return None
    return limit


def _replaced_id() -> UUID | None:
    """The invitation that is being corrected, if any."""
    return request.form.get("replaces", type=UUID) or request.args.get("replaces", type=UUID)


def _version(invitation: Invitation) -> ShownValues:
    return ShownValues(one("inviteeName", gettext("Name"), invitation.invitee_name))


def _form(refusal: Refusal | None = None) -> ResponseReturnValue:
    """Renders the form. Correcting one that was corrected already goes on with its replacement."""
    with transaction():
        roles = roles_to_offer(current_access())
        replaced, others = None, 0
        if replaced_id := _replaced_id():
            replaced = get_visible_invitation(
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
        "invitations/invite/form.html",
        roles=roles,
        choices=choices,
        replaced=replaced,
        others=others,
        is_box_unticked=_is_box_unticked(),
        version=replaced and _version(replaced.invitation),
        errors=errors_by_field(refusal),
        refusal=refusal,
    )
    return page, refusal.status if refusal else 200


def _to_page_of(invitation_id: UUID) -> ResponseReturnValue:
    return redirect(url_for("invitations.show", invitation_id=invitation_id), 303)
