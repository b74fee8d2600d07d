"""A company's own roles."""

from contextlib import suppress
from uuid import UUID

from flask import flash, render_template, request
from flask.typing import ResponseReturnValue

from portal.companies.errors import RoleNotFound
from portal.companies.members import count_holders
from portal.companies.models import Permission, Role
from portal.companies.roles import create_role, own_role, require_distinct_name, roles_of_company
from portal.core.database import transaction
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.web.dashboard import (
    company_blueprint,
    current_access,
    current_actor,
    redirect_if_still_allowed,
)
from portal.web.forms import errors_by_field
from portal.workflows.roles import archive_role, edit_role

_NEEDS = (Permission.MANAGE_USERS, Permission.MANAGE_ROLES)

bp = company_blueprint("roles", "/roles", *_NEEDS)


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        roles = roles_of_company(current_actor().company_id)
        holders = count_holders(current_access())
    return render_template("roles/index.html", roles=roles, holders=holders)


@bp.get("/new")
@bp.get("/<id:role_id>")
def form(role_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    role: Role | None = None
    with transaction():
        if role_id:
            role = own_role(current_access(), role_id)
        holders = count_holders(current_access())
    page = render_template(
        "roles/form.html",
        role=role,
        holders=holders,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
@bp.post("/<id:role_id>")
def save(role_id: UUID | None = None) -> ResponseReturnValue:
    actor = current_actor()
    fields = {"name": request.form.get("name"), "permissions": request.form.getlist("permissions")}
    try:
        with transaction():
            role = edit_role(actor, role_id, fields) if role_id else create_role(actor, fields)
            require_distinct_name(actor.company_id, role)
    except (InvalidInput, Forbidden) as refusal:
        return form(role_id, refusal)
    flash(gettext("Role saved: %(name)s", name=role.name), "success")
    return redirect_if_still_allowed(".index", *_NEEDS)


@bp.post("/<id:role_id>/archive")
def archive(role_id: UUID) -> ResponseReturnValue:
    with suppress(RoleNotFound), transaction():  # not found on a second tap
        archive_role(current_actor(), role_id)
    flash(gettext("Role archived"), "success")
    return redirect_if_still_allowed(".index", *_NEEDS)
