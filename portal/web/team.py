"""The members: who they are, their roles, and letting them go."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies import members
from portal.companies.access import authorize_role_change
from portal.companies.errors import LastOwner, MemberNotFound, RoleNotFound
from portal.companies.memberships import holders_of
from portal.companies.models import OWNER_ROLE_ID, MembershipStatus, Permission
from portal.companies.roles import roles_of_company
from portal.core.database import transaction
from portal.core.errors import Forbidden, Refusal
from portal.core.i18n import gettext
from portal.invitations.queries import InvitationView, views_for
from portal.web.confirming import NotAgreed, ask_to_agree, do_as_agreed, first_by_name
from portal.web.dashboard import (
    company_blueprint,
    current_access,
    current_actor,
    redirect_if_still_allowed,
)
from portal.web.display import name_or_phone
from portal.web.editing import StaleForm, Version, ticks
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
def member(user_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        found = members.get_member(current_actor(), user_id)
        roles = roles_of_company(current_actor().company_id)
        invitations = _invitations_of(found)
        owners = holders_of(current_actor().company_id, OWNER_ROLE_ID)
    page = render_template(
        "team/member.html",
        member=found,
        roles=roles,
        invitations=invitations,
        is_last_owner=owners == [user_id],
        version=_version(found),
        refusal=refusal,
    )
    return page, refusal.status if refusal else 200


@bp.post("/<id:user_id>/roles")
def set_roles(user_id: UUID) -> ResponseReturnValue:
    actor, fields = current_actor(), {"roleIds": request.form.getlist("roleIds")}
    try:
        with transaction():
            authorize_role_change(actor)
            found = members.get_member(actor, user_id)
            _version(found).require_shown()
            do_as_agreed(actor, lambda: team.set_roles(actor, user_id, fields))
    except NotAgreed as refusal:
        return ask_to_agree(refusal, "team/confirm_roles.html", name=_name(found), user_id=user_id)
    except (StaleForm, RoleNotFound) as refusal:
        return member(user_id, refusal)
    except (LastOwner, Forbidden) as refusal:
        return _back_to_member(user_id, refusal.title)
    flash(gettext("Roles saved: %(person)s", person=_name(found)), "success")
    return redirect_if_still_allowed(".index", Permission.MANAGE_USERS)


@bp.get("/<id:user_id>/remove")
def confirm_removal(user_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            ending = team.foresee_ending(current_actor(), user_id)
            leaver = members.get_member(current_actor(), user_id)
            always_revoked = first_by_name(ending.keeping.invitation_ids)
            may_be_kept = first_by_name(ending.may_be_kept)
    except LastOwner as refusal:
        return _back_to_member(user_id, refusal.title)
    return render_template(
        "team/remove.html",
        member=leaver,
        ending=ending,
        always_revoked=always_revoked,
        may_be_kept=may_be_kept,
    )


@bp.post("/<id:user_id>/remove")
def remove(user_id: UUID) -> ResponseReturnValue:
    actor = current_actor()
    fields = {"keepSentInvitations": "keepSentInvitations" in request.form}
    try:
        with transaction():
            leaver = members.get_member(actor, user_id)
            do_as_agreed(actor, lambda: team.remove_member(actor, user_id, fields), always_ask=True)
    except NotAgreed as refusal:
        flash(refusal.title, "warning")
        return redirect(request.path, 303)
    except LastOwner as refusal:
        return _back_to_member(user_id, refusal.title)
    except MemberNotFound as refusal:  # removed from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("No longer in the team: %(person)s", person=_name(leaver)), "success")
    return redirect_if_still_allowed(".index", Permission.MANAGE_USERS)


def _version(found: members.Member) -> Version:
    held = {str(role.id): role.title for role in found.access.roles}
    return Version(ticks("roleIds", gettext("Roles"), held))


def _name(found: members.Member) -> str:
    return name_or_phone(found.name, found.phone_number)


def _invitations_of(*people: members.Member) -> dict[UUID, InvitationView]:
    ids = [id_ for member in people if (id_ := member.membership.invitation_id)]
    return views_for(current_access(), ids)


def _back_to_member(user_id: UUID, error: str) -> ResponseReturnValue:
    flash(error, "error")
    return redirect(url_for(".member", user_id=user_id), 303)
