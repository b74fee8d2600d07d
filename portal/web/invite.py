"""Inviting one person: fill in, check the number, send."""

from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.roles import roles_to_offer
from portal.core.database import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.invitations.batches import invite_instead
from portal.invitations.inviting import invite
from portal.invitations.links import link_to
from portal.invitations.preview import preview_invite
from portal.invitations.queries import get_invitation
from portal.notifications.texts import invitation_text
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.display import person
from portal.web.forms import errors_by_field, form_fields, form_terms

bp = company_blueprint("invite", "/invite", Permission.MANAGE_USERS)


@bp.get("")
def form() -> ResponseReturnValue:
    return _form()


@bp.post("")
def check() -> ResponseReturnValue:
    if "change" in request.form:
        return _form()
    try:
        with transaction():
            preview = preview_invite(current_actor(), _fields())
    except Refusal as refusal:
        return _form(refusal)
    sms = invitation_text(current_access().company.name, link_to(uuid4()))
    # The key makes a double submit of this page one invitation.
    return render_template("invite/check.html", preview=preview, sms=sms, key=uuid4())


@bp.post("/send")
def send() -> ResponseReturnValue:
    key = request.form.get("key")
    try:
        with transaction():
            if replaced_id := _replaced_id():
                invited = invite_instead(current_actor(), replaced_id, _fields(), key)
            else:
                invited = invite(current_actor(), _fields(), key)
            view = get_invitation(current_actor(), invited.invitation_id)
    except Refusal as refusal:
        return _form(refusal)
    flash(gettext("Invitation sent: %(person)s", person=person(view)), "success")
    return redirect(url_for("invitations.index"), 303)


def _fields() -> dict[str, object]:
    return form_fields("phoneNumber", "inviteeName") | form_terms()


def _replaced_id() -> UUID | None:
    """The invitation whose number is being corrected, if any."""
    return request.values.get("replaces", type=UUID)


def _form(refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        roles = roles_to_offer(current_access())
        replaced_id = _replaced_id()
        replaced = replaced_id and get_invitation(current_actor(), replaced_id)
    errors = errors_by_field(refusal)
    page = render_template(
        "invite/form.html", roles=roles, replaced=replaced, errors=errors, refusal=refusal
    )
    return page, refusal.status if refusal else 200
