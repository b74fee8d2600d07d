"""The members: who they are, their roles, and letting them go."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies import members
from portal.companies.access import Lock, authorize, authorize_role_change
from portal.companies.errors import LastOwner, MemberNotFound, RoleNotFound
from portal.companies.memberships import holders_of
from portal.companies.models import OWNER_ROLE_ID, Permission
from portal.companies.roles import roles_of_company
from portal.core.database import transaction
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.invitations.preview import seen_live_to
from portal.invitations.queries import InvitationView, views_for
from portal.web.confirming import NotAgreed, ask_to_agree, do_as_agreed, first_by_name
from portal.web.dashboard import (
    company_blueprint,
    current_access,
    current_actor,
    redirect_if_still_allowed,
)
from portal.web.display import name_or_phone
from portal.web.editing import StaleForm, Version, one, ticks
from portal.web.forms import errors_by_field, form_fields, way_back
from portal.web.list_filters import member_filters, offices, role_options
from portal.workflows import team
from portal.workflows.member_edits import patch_member
from portal.workflows.team_in_bulk import MAX_AT_ONCE

bp = company_blueprint("team", "/team", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    access, filters = current_access(), member_filters()
    with transaction():
        page = members.list_members(current_actor(), filters)
        counts = members.count_chosen(access, members.MemberFilter.read(filters))
        invitations, roles = _invitations_of(*page.items), role_options()
        former = page.items if filters["status"] else []
        last_roles = members.last_roles(former) if former else {}
        waiting = seen_live_to(access, [each.phone_number for each in former]) if former else []
    return render_template(
        "team/index.html",
        page=page,
        counts=counts,
        invitations=invitations,
        last_roles=last_roles,
        invited_back={phone: id_ for id_, phone, _ in waiting},
        roles=roles,
        most_at_once=MAX_AT_ONCE,
        filters=filters,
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
    except InvalidInput as invalid:
        return _back_to_member(user_id, invalid.faults[0].message)
    flash(gettext("Roles saved: %(person)s", person=_name(found)), "success")
    return redirect_if_still_allowed(".index", Permission.MANAGE_USERS)


@bp.get("/<id:user_id>/edit")
def edit_form(user_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        found = members.get_member(current_actor(), user_id)
    page = render_template(
        "team/edit.html",
        member=found,
        may_limit=_may_limit(found),
        version=_details_version(found),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/<id:user_id>/edit")
def edit(user_id: UUID) -> ResponseReturnValue:
    actor, fields = current_actor(), form_fields("displayName")
    if "officeId" in request.form:
        fields["officeId"] = request.form["officeId"] or None
    if reach := request.form.get("reach"):
        fields["managesOfficeIds"] = (
            request.form.getlist("managesOfficeIds") if reach == "some" else None
        )
    try:
        with transaction():
            authorize(actor, Permission.MANAGE_USERS, Lock.EXCLUSIVE)
            found = members.get_member(actor, user_id)
            _details_version(found).require_shown()
            do_as_agreed(actor, lambda: patch_member(actor, user_id, fields))
    except NotAgreed as refusal:
        return ask_to_agree(refusal, "team/confirm_limit.html", name=_name(found), user_id=user_id)
    except (InvalidInput, StaleForm, Forbidden) as refusal:
        return edit_form(user_id, refusal)
    flash(gettext("Saved"), "success")
    return redirect(way_back(url_for(".index")), 303)


@bp.get("/<id:user_id>/remove")
def confirm_removal(user_id: UUID, invalid: InvalidInput | None = None) -> ResponseReturnValue:
    try:
        with transaction():
            ending = team.foresee_ending(current_actor(), user_id)
            leaver = members.get_member(current_actor(), user_id)
            always_revoked = first_by_name(ending.keeping.invitation_ids)
            may_be_kept = first_by_name(ending.may_be_kept)
    except LastOwner as refusal:
        return _back_to_member(user_id, refusal.title)
    page = render_template(
        "team/remove.html",
        errors=errors_by_field(invalid),
        member=leaver,
        ending=ending,
        always_revoked=always_revoked,
        may_be_kept=may_be_kept,
    )
    return page, invalid.status if invalid else 200


@bp.post("/<id:user_id>/remove")
def remove(user_id: UUID) -> ResponseReturnValue:
    actor = current_actor()
    fields = {"keepSentInvitations": "keepSentInvitations" in request.form, **form_fields("reason")}
    try:
        with transaction():
            leaver = members.get_member(actor, user_id)
            do_as_agreed(actor, lambda: team.remove_member(actor, user_id, fields), always_ask=True)
    except NotAgreed as refusal:
        flash(refusal.title, "warning")
        return redirect(request.path, 303)
    except LastOwner as refusal:
        return _back_to_member(user_id, refusal.title)
    except InvalidInput as invalid:
        return confirm_removal(user_id, invalid)
    except MemberNotFound as refusal:  # removed from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("No longer in the team: %(person)s", person=_name(leaver)), "success")
    return redirect_if_still_allowed(".index", Permission.MANAGE_USERS)


def _version(found: members.Member) -> Version:
    held = {str(role.id): role.title for role in found.access.roles}
    return Version(ticks("roleIds", gettext("Roles"), held))


def _may_limit(found: members.Member) -> bool:
    access, held = current_access(), found.access
    is_a_manager = held.can(Permission.MANAGE_USERS) and not held.needs_the_whole_company
    is_another = held.user_id != access.user_id
    has_a_choice = held.is_limited or (is_a_manager and bool(access.open_office_ids))
    return has_a_choice and is_another and access.outranks(held)


def _details_version(found: members.Member) -> Version:
    membership, limit = found.membership, found.manages_office_ids
    office = offices().get(membership.office_id) if membership.office_id else None
    fields = [one("displayName", gettext("Name"), membership.display_name)]
    if current_access().open_office_ids:
        fields.append(one("officeId", gettext("Office"), membership.office_id, office))
    if _may_limit(found):
        words = gettext("The whole company") if limit is None else gettext("Only these offices")
        fields.append(one("reach", gettext("Manages"), "all" if limit is None else "some", words))
        managed = {str(id_): offices()[id_] for id_ in limit or ()}
        fields.append(ticks("managesOfficeIds", gettext("Offices"), managed))
    return Version(*fields)


def _name(found: members.Member) -> str:
    return name_or_phone(found.name, found.phone_number)


def _invitations_of(*people: members.Member) -> dict[UUID, InvitationView]:
    ids = [id_ for member in people if (id_ := member.membership.invitation_id)]
    return views_for(current_access(), ids)


def _back_to_member(user_id: UUID, error: str) -> ResponseReturnValue:
    flash(error, "error")
    return redirect(url_for(".member", user_id=user_id), 303)
