"""A company's own roles."""

from collections.abc import Mapping
from uuid import UUID

from flask import flash, render_template, request
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize_role_change
from portal.companies.errors import RoleNotFound
from portal.companies.members.queries import count_holders
from portal.companies.models import Permission, Role, RoleInfo
from portal.companies.roles.definitions import create_role, own_role, roles_of_company
from portal.core.db.session import transaction
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.team.rehearsing import Consequences
from portal.team.roles import archive_role, edit_role
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    redirect_if_still_allowed,
)
from portal.web.shared.confirming import NotAgreed, ask_to_agree, do_as_agreed
from portal.web.shared.forms import errors_by_field, form_words
from portal.web.shared.stale_forms import ShownValues, StaleForm, one, ticks
from portal.web.shared.wording import permission_name

_NEEDS = (Permission.MANAGE_USERS, Permission.MANAGE_ROLES)

bp = company_blueprint("roles", "/roles", *_NEEDS)


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        roles = roles_of_company(current_actor().company_id)
        holders = count_holders(current_access())
    return render_template("team/roles/index.html", roles=roles, holders=holders)


@bp.get("/new")
@bp.get("/<id:role_id>")
def form(role_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    role: RoleInfo | None = None
    with transaction():
        if role_id:
            role = own_role(current_access(), role_id)
        holders = count_holders(current_access())
    page = render_template(
        "team/roles/form.html",
        role=role,
        version=role and _version(role),
        archiving=role and Consequences(people=holders.get(role.id, 0)),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
@bp.post("/<id:role_id>")
def save(role_id: UUID | None = None) -> ResponseReturnValue:
    name = request.form.get("name")
    fields = {
        "name": name,
        "permissions": [*request.form.getlist("permissions"), *form_words("newPermissions")],
        "hiringOnly": "hiringOnly" in request.form,
    }
    try:
        with transaction():
            role = _edit(role_id, fields) if role_id else create_role(current_actor(), fields)
    except NotAgreed as refusal:
        return ask_to_agree(refusal, "team/roles/confirm.html", name=name, role_id=role_id)
    except (InvalidInput, Forbidden, StaleForm) as refusal:
        return form(role_id, refusal)
    flash(gettext("Role saved: %(name)s", name=role.title), "success")
    return redirect_if_still_allowed(".index", *_NEEDS)


@bp.post("/<id:role_id>/archive")
def archive(role_id: UUID) -> ResponseReturnValue:
    actor = current_actor()
    try:
        with transaction():
            name = own_role(current_access(), role_id).title
            do_as_agreed(actor, lambda: archive_role(actor, role_id), always_ask=True)
    except NotAgreed as refusal:
        return ask_to_agree(refusal, "team/roles/archive.html", name=name, role_id=role_id)
    except RoleNotFound as refusal:  # archived from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("Role archived"), "success")
    return redirect_if_still_allowed(".index", *_NEEDS)


def _edit(role_id: UUID, fields: Mapping[str, object]) -> Role:
    actor = current_actor()
    role = own_role(authorize_role_change(actor), role_id)
    _version(role).require_shown()
    if fields["name"] == role.local_name:  # the form's translation of it is no renaming
        fields = {**fields, "name": role.name}
    do_as_agreed(actor, lambda: edit_role(actor, role_id, fields, within_their_office=True))
    return role


def _version(role: RoleInfo) -> ShownValues:
    held = {permission: permission_name(permission) for permission in role.permissions}
    return ShownValues(
        one("name", gettext("Title"), role.local_name),
        ticks("permissions", gettext("Permissions"), held),
        ticks(
            "hiringOnly", gettext("Hiring only"), {"1": gettext("Yes")} if role.hiring_only else {}
        ),
    )
