"""The members: who they are, their roles, and letting them go."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies import members
from portal.companies.errors import LastOwner, MemberNotFound
from portal.companies.models import MembershipStatus, Permission
from portal.companies.roles import roles_of_company
from portal.core.database import transaction
from portal.core.errors import Forbidden
from portal.core.i18n import gettext
from portal.invitations.queries import InvitationView, find_invitations
from portal.web.dashboard import (
    company_blueprint,
    current_access,
    current_actor,
    redirect_if_still_allowed,
)
from portal.web.display import name_or_phone
from portal.web.forms import query_fields
from portal.workflows import team

bp = company_blueprint("team", "/team", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    filters = query_fields("q", "cursor")
    is_former = request.args.get("status") == MembershipStatus.ENDED
    status = MembershipStatus.ENDED if is_former else MembershipStatus.ACTIVE
    with transaction():
        page = members.list_members(current_actor(), filters, status)
        counts = members.count_members(current_access(), members.MemberFilter.read(filters).q)
        invitations = _invitations_of(*page.items)
    return render_template(
        "team/index.html",
        page=page,
        counts=counts,
        invitations=invitations,
        filters={**filters, "status": status if is_former else None},
    )


@bp.get("/<id:user_id>")
def member(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        found = members.get_member(current_actor(), user_id)
        roles = roles_of_company(current_actor().company_id)
        invitations = _invitations_of(found)
    return render_template("team/member.html", member=found, roles=roles, invitations=invitations)


@bp.post("/<id:user_id>/roles")
def set_roles(user_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            fields = {"roleIds": request.form.getlist("roleIds")}
            changed = team.set_roles(current_actor(), user_id, fields)
    except (LastOwner, Forbidden) as refusal:
        return _back_to_member(user_id, refusal.title)
    name = name_or_phone(changed.name, changed.phone_number)
    flash(gettext("Roles saved: %(person)s", person=name), "success")
    return redirect_if_still_allowed(".index", Permission.MANAGE_USERS)


@bp.get("/<id:user_id>/remove")
def confirm_removal(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        preview = team.preview_removal(current_actor(), user_id)
    return render_template("team/remove.html", preview=preview)


@bp.post("/<id:user_id>/remove")
def remove(user_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            leaver = members.get_member(current_actor(), user_id)
            fields = {"keepSentInvitations": "keepSentInvitations" in request.form}
            team.remove_member(current_actor(), user_id, fields)
    except LastOwner as refusal:
        return _back_to_member(user_id, refusal.title)
    except MemberNotFound as refusal:  # a second tap
        flash(refusal.title, "info")
    else:
        name = name_or_phone(leaver.name, leaver.phone_number)
        flash(gettext("No longer in the team: %(person)s", person=name), "success")
    return redirect_if_still_allowed(".index", Permission.MANAGE_USERS)


def _invitations_of(*people: members.Member) -> dict[UUID, InvitationView]:
    ids = [id_ for member in people if (id_ := member.membership.invitation_id)]
    return find_invitations(current_actor().company_id, ids)


def _back_to_member(user_id: UUID, error: str) -> ResponseReturnValue:
    flash(error, "error")
    return redirect(url_for(".member", user_id=user_id), 303)
