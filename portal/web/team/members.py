"""The members: who they are, their roles, and letting them go."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize, authorize_role_change
from portal.companies.errors import LastOwner, MemberNotFound, RoleNotFound
from portal.companies.locks import Lock
from portal.companies.members import queries
from portal.companies.members.history import past_removals
from portal.companies.members.identifiers import clashes_seen_by
from portal.companies.members.memberships import holders_of
from portal.companies.members.staff_records import StaffStatus
from portal.companies.models import CHANGE_MEMBERS, Permission, owner_role_id
from portal.companies.roles.definitions import roles_of_company
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.crm.states import person_in_crm
from portal.invitations.inviting.preview import seen_live_to
from portal.invitations.reading.queries import visible_views
from portal.invitations.reading.views import InvitationView
from portal.paperwork.questions import questions_of
from portal.paperwork.standing import count_behind, latest_receipts
from portal.recovery.lost_phone import latest_request
from portal.reports.activity import member_history
from portal.staff.queries import count_records, list_records
from portal.team import member_notes, members
from portal.team.bulk import MAX_AT_ONCE
from portal.team.member_edits import patch_member
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    for_readers,
    needing,
    redirect_if_still_allowed,
)
from portal.web.shared.confirming import NotAgreed, ask_to_agree, do_as_agreed, first_by_name
from portal.web.shared.forms import errors_by_field, form_fields, way_back
from portal.web.shared.jinja_setup import name_or_phone
from portal.web.shared.list_filters import member_filters, offices, role_options
from portal.web.shared.stale_forms import ShownValues, StaleForm, one, ticks

bp = company_blueprint("team", "/team", CHANGE_MEMBERS)


@bp.get("")
@for_readers
def index() -> ResponseReturnValue:
    access, filters = current_access(), member_filters()
    with transaction():
        page = queries.list_members(current_actor(), filters, former_by_leaving=True)
        counts = queries.count_chosen(access, queries.MemberFilter.read(filters))
        invitations, roles = _invitations_of(*page.items), role_options()
        former = page.items if filters["status"] else []
        last_roles = queries.last_roles(former) if former else {}
        waiting = seen_live_to(access, [each.phone_number for each in former]) if former else []
        is_the_last_page = not (filters["status"] or page.next_cursor)
        of_staff = {**filters, "status": None, "cursor": None}
        staff_counts = count_records(access, of_staff)
        staff = (
            list_records(access, of_staff)
            if is_the_last_page and staff_counts[StaffStatus.WAITING]
            else None
        )
        behind = count_behind(access)
        clashes = [] if former else clashes_seen_by(access)
        names = (
            queries.names_in_company(access, [each.user_id for each in clashes]) if clashes else {}
        )
    return render_template(
        "team/index.html",
        page=page,
        counts=counts,
        staff=staff,
        behind=behind,
        staff_counts=staff_counts,
        clashes=clashes,
        names=names,
        invitations=invitations,
        last_roles=last_roles,
        invited_back={phone: id_ for id_, phone, _ in waiting},
        roles=roles,
        most_at_once=MAX_AT_ONCE,
        filters=filters,
    )


@bp.get("/<id:user_id>")
@for_readers
def member(
    user_id: UUID, refusal: Refusal | None = None, bad_note: InvalidInput | None = None
) -> ResponseReturnValue:
    access = current_access()
    with transaction():
        found = queries.get_member(current_actor(), user_id)
        roles = roles_of_company(current_actor().company_id)
        theirs = member_notes.invitations_to(access, found)
        invitations = visible_views(access, theirs)
        history = member_history(access, found.membership, theirs)
        notes = member_notes.notes_on_each(theirs)
        authors = queries.names_in_company(access, {note.author_id for note in notes})
        removals = past_removals(access, found.membership)
        owners = holders_of(current_actor().company_id, owner_role_id(), only_unpaused=True)
        clashes = clashes_seen_by(access, user_id) if found.membership.clashes else []
        recovery = latest_request(access, found.membership)
        in_crm = person_in_crm(access, user_id)
        questions = questions_of(access.company)
        receipts = latest_receipts(access, [user_id]) if access.company.has_paperwork else {}
    page = render_template(
        "team/member.html",
        member=found,
        roles=roles,
        invitations=[invitations[id_] for id_ in theirs],
        history=history,
        removals=removals,
        clashes=clashes,
        recovery=recovery,
        in_crm=in_crm,
        questions=questions,
        receipts=list(receipts.values()),
        is_recovery_late=recovery and recovery.expires_at <= clock.now(),
        notes=notes,
        authors=authors,
        takes_notes=access.hires and member_notes.home_of_notes(found, theirs) is not None,
        errors=errors_by_field(bad_note),
        is_last_owner=owners == [user_id],
        version=_version(found),
        refusal=refusal,
    )
    problem = refusal or bad_note
    return page, problem.status if problem else 200


@bp.post("/<id:user_id>/notes")
@needing(Permission.MANAGE_USERS)
def add_note(user_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            member_notes.add_member_note(current_actor(), user_id, form_fields("text"))
    except InvalidInput as invalid:
        return member(user_id, bad_note=invalid)
    return _back_to_notes(user_id)


@bp.post("/<id:user_id>/notes/<id:note_id>/delete")
@needing(Permission.MANAGE_USERS)
def delete_note(user_id: UUID, note_id: UUID) -> ResponseReturnValue:
    with transaction():
        member_notes.delete_member_note(current_actor(), user_id, note_id)
    return _back_to_notes(user_id)


@bp.post("/<id:user_id>/roles")
def set_roles(user_id: UUID) -> ResponseReturnValue:
    actor, fields = current_actor(), {"roleIds": request.form.getlist("roleIds")}
    try:
        with transaction():
            authorize_role_change(actor)
            found = queries.get_member(actor, user_id)
            _version(found).require_shown()
            do_as_agreed(
                actor, lambda: members.set_roles(actor, user_id, fields, within_their_office=True)
            )
    except NotAgreed as refusal:
        return ask_to_agree(refusal, "team/confirm_roles.html", name=_name(found), user_id=user_id)
    except (StaleForm, RoleNotFound) as refusal:
        return member(user_id, refusal)
    except (LastOwner, Forbidden) as refusal:
        return _back_to_member(user_id, refusal.title)
    except InvalidInput as invalid:
        return _back_to_member(user_id, invalid.faults[0].message)
    flash(gettext("Roles saved: %(person)s", person=_name(found)), "success")
    return redirect_if_still_allowed(".index", Permission.READ_USERS)


@bp.get("/<id:user_id>/edit")
def edit_form(user_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        found = queries.get_member(current_actor(), user_id)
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
    fields |= {
        name: request.form[name].strip() or None
        for name in ("externalId", "email")
        if name in request.form
    }
    if "officeId" in request.form:
        fields["officeId"] = request.form["officeId"] or None
    try:
        with transaction():
            authorize(actor, CHANGE_MEMBERS, Lock.EXCLUSIVE)
            found = queries.get_member(actor, user_id)
            _details_version(found).require_shown()
            fields |= _chosen_limit(found)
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
            ending = members.foresee_ending(current_actor(), user_id)
            leaver = queries.get_member(current_actor(), user_id)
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
            leaver = queries.get_member(actor, user_id)
            do_as_agreed(
                actor, lambda: members.remove_member(actor, user_id, fields), always_ask=True
            )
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
    return redirect_if_still_allowed(".index", Permission.READ_USERS)


def _version(found: queries.Member) -> ShownValues:
    held = {str(role.id): role.title for role in found.access.roles}
    return ShownValues(ticks("roleIds", gettext("Roles"), held))


def _chosen_limit(found: queries.Member) -> dict[str, object]:
    """Reads the limit. A newly ticked office sets one, whichever radio is chosen."""
    reach, ticked = request.form.get("reach"), request.form.getlist("managesOfficeIds")
    is_limited = reach == "some" or {*ticked} - {*map(str, found.manages_office_ids or ())}
    return {"managesOfficeIds": ticked if is_limited else None} if reach else {}


def _may_limit(found: queries.Member) -> bool:
    access, held = current_access(), found.access
    is_a_manager = held.reads and not held.needs_the_whole_company
    is_another = held.user_id != access.user_id
    has_a_choice = held.is_limited or (is_a_manager and bool(access.open_office_ids))
    return has_a_choice and is_another and access.outranks(held)


def _details_version(found: queries.Member) -> ShownValues:
    membership, limit = found.membership, found.manages_office_ids
    office = offices().get(membership.office_id) if membership.office_id else None
    fields = [one("displayName", gettext("Name"), membership.display_name)]
    fields.append(one("externalId", gettext("Id in your system"), membership.external_id))
    fields.append(one("email", gettext("E-mail"), membership.email))
    if current_access().open_office_ids:
        fields.append(one("officeId", gettext("Office"), membership.office_id, office))
    if _may_limit(found):
        words = gettext("The whole company") if limit is None else gettext("Only these offices")
        fields.append(one("reach", gettext("Manages"), "all" if limit is None else "some", words))
        managed = {str(id_): offices()[id_] for id_ in limit or ()}
        fields.append(ticks("managesOfficeIds", gettext("Offices"), managed))
    return ShownValues(*fields)


def _name(found: queries.Member) -> str:
    return name_or_phone(found.name, found.phone_number)


def _invitations_of(*people: queries.Member) -> dict[UUID, InvitationView]:
    ids = [id_ for member in people if (id_ := member.membership.invitation_id)]
    return visible_views(current_access(), ids)


def _back_to_notes(user_id: UUID) -> ResponseReturnValue:
    back = way_back("") or None
    return redirect(url_for(".member", user_id=user_id, next=back, _anchor="notes"), 303)


def _back_to_member(user_id: UUID, error: str) -> ResponseReturnValue:
    flash(error, "error")
    return redirect(url_for(".member", user_id=user_id), 303)
