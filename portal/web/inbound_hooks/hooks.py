"""An inbound hook's settings, its last calls, and which of their fields is which."""

from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize_integrations
from portal.companies.locks import Lock
from portal.companies.models import Permission
from portal.companies.roles.definitions import roles_of_company, roles_to_offer
from portal.core.db.session import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.inbound_hooks import hooks
from portal.inbound_hooks.fields import name_of
from portal.inbound_hooks.models import Hook, Outcome
from portal.inbound_hooks.receiving import invites_today
from portal.inbound_hooks.waiting import count_waiting_calls
from portal.joining.links import is_for_strangers
from portal.web.inbound_hooks import wording
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields, form_number
from portal.web.shared.list_filters import offices
from portal.web.shared.polling import unless_unchanged
from portal.web.shared.stale_forms import ShownValues, StaleForm, one

bp = company_blueprint(
    "inbound_hooks", "/integrations/hooks", Permission.MANAGE_USERS, Permission.MANAGE_INTEGRATIONS
)


@bp.get("/<id:hook_id>")
def show(
    hook_id: UUID, url: str | None = None, refusal: Refusal | None = None
) -> ResponseReturnValue:
    access = current_access()
    with transaction():
        hook = hooks.get_hook(access, hook_id)
        calls, used = hooks.last_calls(hook), invites_today(access, hook).used()
        role, waiting = _role_titles().get(hook.target_role_id), count_waiting_calls(access)
    sample = next((c.fields for c in calls if c.fields and c.outcome is not Outcome.TEST), {})
    page = render_template(
        "inbound_hooks/show.html",
        digest=unless_unchanged([call.id for call in calls]),
        hook=hook,
        url=url,
        role=role,
        used=used,
        waiting=waiting,
        calls=calls,
        sample=sample,
        labels=_labels(),
        found={ours: name_of(ours, sample, {}) for ours in _labels()},
        version=_fields_version(hook),
        refusal=refusal,
        errors=errors_by_field(refusal),
        wording=wording,
    )
    return page, refusal.status if refusal else 200


@bp.get("/new")
@bp.get("/<id:hook_id>/settings")
def form(hook_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        hook = hooks.get_hook(current_access(), hook_id) if hook_id else None
        roles = list(filter(is_for_strangers, roles_to_offer(current_access())))
        version = hook and _version(hook)
    page = render_template(
        "inbound_hooks/form.html",
        hook=hook,
        roles=roles,
        limits=hooks,
        form_id=uuid4(),
        version=version,
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
def create() -> ResponseReturnValue:
    """Makes it and answers with the page itself: a redirect would have to carry the address."""
    try:
        with transaction():
            form_id = request.form.get("formId", type=UUID)
            hook, url = hooks.create_hook(current_actor(), _fields(), form_id)
    except Refusal as refusal:
        return form(None, refusal)
    return show(hook.id, url)


@bp.post("/<id:hook_id>/settings")
def save(hook_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            _version(_locked(hook_id)).require_shown()
            hooks.edit_hook(current_actor(), hook_id, _fields())
    except Refusal as refusal:
        return form(hook_id, refusal)
    flash(gettext("Saved"), "success")
    return redirect(url_for(".show", hook_id=hook_id), 303)


@bp.post("/<id:hook_id>/fields")
def choose_fields(hook_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            _fields_version(_locked(hook_id)).require_shown()
            chosen = {ours: request.form.get(f"{ours}Field") for ours in _labels()}
            found = hooks.choose_fields(current_actor(), hook_id, chosen)
    except StaleForm as refusal:
        return show(hook_id, refusal=refusal)
    late = gettext(
        "Saved. People from earlier calls who wait for a manager: %(count)d", count=found
    )
    flash(late if found else gettext("Saved"), "success")
    return redirect(url_for(".show", hook_id=hook_id), 303)


@bp.post("/<id:hook_id>/delete")
def delete(hook_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            hooks.delete_hook(current_actor(), hook_id)
    except hooks.HookNotFound as refusal:  # deleted from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("Inbound hook deleted"), "success")
    return redirect(url_for("integrations.index"), 303)


def _locked(hook_id: UUID) -> Hook:
    return hooks.get_hook(authorize_integrations(current_actor(), Lock.EXCLUSIVE), hook_id)


def _fields() -> dict[str, object]:
    return form_fields("name", "targetRoleId") | {
        "officeId": request.form.get("officeId") or None,
        "invitesPerDay": form_number("invitesPerDay"),
    }


def _labels() -> dict[str, str]:
    return {
        "phone": gettext("Phone"),
        "name": gettext("Name"),
        "email": gettext("E-mail"),
        "id": gettext("Id in your system"),
    }


def _role_titles() -> dict[UUID, str]:
    return {role.id: role.title for role in roles_of_company(current_actor().company_id)}


def _version(hook: Hook) -> ShownValues:
    role, office = hook.target_role_id, hook.office_id
    return ShownValues(
        one("name", gettext("Title"), hook.key.name),
        one("targetRoleId", gettext("Role"), role, _role_titles().get(role)),
        one("officeId", gettext("Office"), office, offices().get(office) if office else None),
        one("invitesPerDay", gettext("Invitations a day"), hook.invites_per_day),
    )


def _fields_version(hook: Hook) -> ShownValues:
    return ShownValues(
        *(
            one(f"{ours}Field", label, hook.field_names.get(ours))
            for ours, label in _labels().items()
        )
    )
