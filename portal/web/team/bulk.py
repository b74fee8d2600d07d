"""Moving several members, changing their roles, or removing them."""

from collections.abc import Callable, Sequence
from uuid import UUID

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from portal.companies.access_checks import authorize_role_change
from portal.companies.members import queries
from portal.companies.models import CHANGE_MEMBERS
from portal.companies.roles.definitions import roles_of_company
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.team.bulk import MAX_AT_ONCE, MemberOutcome, remove_members, swap_roles
from portal.team.member_edits import MemberPatch, move_members
from portal.team.members import Ending
from portal.team.rehearsing import Consequences, rehearse
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.confirming import NotAgreed, ask_to_agree, do_as_agreed, first_by_name
from portal.web.shared.forms import errors_by_field, form_fields, way_back
from portal.web.shared.jinja_setup import name_or_phone
from portal.web.shared.list_filters import member_filters
from portal.web.shared.notices import in_words, report_passed_over

bp = company_blueprint("team_in_bulk", "/team/several", CHANGE_MEMBERS)


@bp.post("/move")
def move() -> ResponseReturnValue:
    people = _selected()
    if "go" not in request.form:
        return _form("move", people)
    try:
        wanted = MemberPatch.read({"officeId": request.form.get("officeId") or None})
        with transaction():
            moved = move_members(current_actor(), _ids(people), wanted.office_id)
    except InvalidInput as invalid:
        return _form("move", people, invalid)
    _report_changed(gettext("Moved: %(count)d.", count=moved), moved, len(people) - moved)
    return _back()


@bp.post("/roles")
def roles() -> ResponseReturnValue:
    actor, people, refusal = current_actor(), _selected(), None
    if "go" in request.form:
        fields = {name: request.form.get(name) or None for name in ("give", "take")}
        try:
            outcomes = _as_agreed(lambda: swap_roles(actor, _ids(people), fields))
        except NotAgreed as not_agreed:
            return ask_to_agree(not_agreed, "team/confirm_several.html", people=people)
        except InvalidInput as invalid:
            refusal = invalid
        else:
            return _report(
                outcomes, lambda count: gettext("Roles saved for: %(count)d.", count=count)
            )
    with transaction():
        access = authorize_role_change(actor)
        offered = [(r.id, r.title) for r in roles_of_company(actor.company_id) if access.covers(r)]
    return _form("roles", people, refusal, roles=offered)


@bp.post("/remove")
def remove() -> ResponseReturnValue:
    actor, people = current_actor(), _selected()
    refusal: Refusal | None = None
    if "go" in request.form:
        fields = {
            "keepSentInvitations": "keepSentInvitations" in request.form,
            **form_fields("reason"),
        }
        try:
            outcomes = _as_agreed(
                lambda: remove_members(actor, _ids(people), fields), always_ask=True
            )
        except (NotAgreed, InvalidInput) as refused:
            refusal = refused
        else:
            return _report(
                outcomes, lambda count: gettext("Removed from the team: %(count)d.", count=count)
            )

    outcomes = []

    def rehearsed(*, keep: bool) -> Consequences:
        def act() -> None:
            outcomes[:] = remove_members(actor, _ids(people), {"keepSentInvitations": keep})

        return rehearse(actor, act)

    with transaction():
        revoking = rehearsed(keep=False)
        ending = Ending(rehearsed(keep=True) if revoking.invitation_ids else revoking, revoking)
        listed = {
            "always_revoked": first_by_name(ending.keeping.invitation_ids),
            "may_be_kept": first_by_name(ending.may_be_kept),
        }
    spared = {o.member.access.user_id: o.refusal.title for o in outcomes if o.refusal}
    return _form("remove", people, refusal, ending=ending, spared=spared, **listed)


def _selected() -> Sequence[queries.Member]:
    with transaction():
        if "all" in request.form:
            everyone = {**member_filters(), "status": None, "cursor": None, "limit": MAX_AT_ONCE}
            people = queries.list_members(current_actor(), everyone).items
        else:
            ticked = request.form.getlist("selected", type=UUID)[:MAX_AT_ONCE]
            people = queries.members_among(current_access(), ticked)
    if not people:
        flash(gettext("First tick people who are in the team."), "info")
        abort(_back())
    return people


def _ids(people: Sequence[queries.Member]) -> list[UUID]:
    return [member.access.user_id for member in people]


def _as_agreed(
    action: Callable[[], list[MemberOutcome]], *, always_ask: bool = False
) -> list[MemberOutcome]:
    outcomes: list[MemberOutcome] = []
    with transaction():
        do_as_agreed(current_actor(), lambda: outcomes.extend(action()), always_ask=always_ask)
    return outcomes


def _form(
    action: str, people: Sequence[queries.Member], refusal: Refusal | None = None, **context: object
) -> ResponseReturnValue:
    page = render_template(
        f"team/several_{action}.html",
        people=people,
        refusal=refusal,
        errors=errors_by_field(refusal),
        **context,
    )
    return page, refusal.status if refusal else 200


def _report(outcomes: list[MemberOutcome], done: Callable[[int], str]) -> ResponseReturnValue:
    refused = [
        (name_or_phone(member.name, member.phone_number), in_words(refusal))
        for member, _, refusal in outcomes
        if refusal
    ]
    changed = sum(outcome.is_changed for outcome in outcomes)
    _report_changed(done(changed), changed, len(outcomes) - changed - len(refused))
    report_passed_over(refused)
    return _back()


def _report_changed(done: str, changed: int, unchanged: int) -> None:
    if unchanged:
        done += " " + gettext("Needed no change: %(count)d.", count=unchanged)
    flash(done, "success" if changed else "info")


def _back() -> Response:
    return redirect(way_back(url_for("team.index")), 303)
