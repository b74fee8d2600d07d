"""An owner matches offices and people with Bitrix24's, and brings its staff. Each page asks it."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.crm import matching, proposals
from portal.crm.connecting import NotConnected, read_directory
from portal.crm.connector import ConnectionFailed
from portal.crm.models import EVERYONE_ELSE
from portal.crm.staff_list import draft_staff
from portal.crm.states import person_in_crm
from portal.staff.from_a_list import count_saved_rows
from portal.web.crm.connection import not_connected
from portal.web.crm.wording import trouble_in_words
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, way_back

bp = company_blueprint("crm_matching", "/integrations/bitrix24", owners_only=True)
bp.register_error_handler(NotConnected, not_connected)

_MAKE = "make"  # in place of a user's id
_DEPARTMENT = "department-"


@bp.get("/matches")
def form(refusal: Refusal | None = None) -> ResponseReturnValue:
    crm, directory = read_directory(current_actor())
    with transaction():
        people = proposals.propose_people(crm, directory.users)
        chosen = proposals.propose_departments(current_access(), crm, directory.departments)
    page = render_template(
        "crm/matches.html",
        crm=crm,
        departments=[(each.id, each.name) for each in directory.departments],
        chosen=chosen,
        everyone_else=EVERYONE_ELSE,
        matched=[each for each in people if each.user],
        unmatched=[p for p, user, _ in people if p.is_member and not (user or p.has_left)],
        most=matching.MAX_AT_ONCE,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/matches")
def save() -> ResponseReturnValue:
    departments = {
        name.removeprefix(_DEPARTMENT): value or None
        for name, value in request.form.items()
        if name.startswith(_DEPARTMENT) and value != request.form.get(f"was-{name}")
    }
    users = dict(pair.partition(" ")[::2] for pair in request.form.getlist("match"))
    try:
        _save(departments=departments, users=users, makeFor=request.form.getlist(_MAKE))
    except InvalidInput as refusal:
        return form(refusal)
    return redirect(url_for("crm.show"), 303)


@bp.get("/people/<id:user_id>")
def person(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        found = person_in_crm(current_access(), user_id)
    if found is None:
        return redirect(url_for("crm.show"), 303)
    crm, directory = read_directory(current_actor())
    with transaction():
        free = proposals.free_users(crm, directory.users)
    return render_template(
        "crm/person.html",
        crm=crm,
        person=found,
        own=next((user for user in directory.users if user.id == found.link.crm_user_id), None),
        free=sorted(free, key=lambda u: (found.phone_number not in u.phones, u.name.casefold())),
        make=_MAKE,
    )


@bp.post("/people/<id:user_id>")
def match(user_id: UUID) -> ResponseReturnValue:
    if (chosen := request.form.get("user")) == _MAKE:
        _save(makeFor=[user_id])
    else:
        _save(users={user_id: chosen})
    return redirect(url_for("crm.show"), 303)


@bp.post("/people/<id:user_id>/undo")
def unmatch(user_id: UUID) -> ResponseReturnValue:
    with transaction():
        matching.unmatch(current_actor(), request.form.get("connectionId", type=UUID), user_id)
    flash(gettext("The portal now leaves this person's user alone."), "success")
    return redirect(way_back(url_for("crm.show")), 303)


@bp.post("/people/<id:user_id>/dismissed")
def note_dismissed(user_id: UUID) -> ResponseReturnValue:
    connection_id = request.form.get("connectionId", type=UUID)
    with transaction():
        matching.note_dismissed_by_hand(current_actor(), connection_id, user_id)
    flash(gettext("Saved"), "success")
    return redirect(way_back(url_for("crm.show")), 303)


@bp.post("/staff")
def bring_staff() -> ResponseReturnValue:
    crm, directory = read_directory(current_actor())
    with transaction():
        draft_id = draft_staff(current_actor(), crm.id, directory)
        count_saved_rows(current_actor(), draft_id)
    return redirect(url_for("lists.preview", draft_id=draft_id), 303)


@bp.errorhandler(ConnectionFailed)
def _no_answer(failed: ConnectionFailed) -> ResponseReturnValue:
    flash(trouble_in_words(failed.trouble), "error")
    return redirect(url_for("crm.show"), 303)


def _save(**fields: object) -> None:
    with transaction():
        fields["connectionId"] = request.form.get("connectionId")
        passed_over = matching.save_matches(current_actor(), fields)
    if passed_over:
        changed = gettext(
            "Saved. People who were matched or changed meanwhile, and passed over: %(count)d",
            count=passed_over,
        )
        flash(changed, "warning")
    else:
        flash(gettext("Saved"), "success")
