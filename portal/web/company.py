"""The company's name, time zone and reminders."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import Lock, authorize_owner
from portal.companies.lifecycle import edit_company, time_zones
from portal.companies.models import Company, Permission
from portal.companies.profile import new_name_needs_approval
from portal.core.database import transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.editing import StaleForm, Version, one, ticks
from portal.web.forms import errors_by_field, form_fields
from portal.web.times import zone_name

bp = company_blueprint("company", "/settings", Permission.MANAGE_USERS)


@bp.get("")
def form(invalid: InvalidInput | StaleForm | None = None) -> ResponseReturnValue:
    page = render_template(
        "company/form.html",
        zones=sorted(((zone, zone_name(zone)) for zone in time_zones()), key=lambda z: z[1]),
        version=_version(current_access().company),
        needs_approval=new_name_needs_approval(current_access().company),
        refusal=invalid,
        errors=errors_by_field(invalid),
    )
    return page, invalid.status if invalid else 200


@bp.post("")
def save() -> ResponseReturnValue:
    try:
        with transaction():
            _version(authorize_owner(current_actor(), Lock.EXCLUSIVE).company).require_shown()
            fields = form_fields("name", "timeZone") | {"reminds": "reminds" in request.form}
            edit_company(current_actor(), fields)
    except (InvalidInput, StaleForm) as refusal:
        return form(refusal)
    flash(gettext("Saved"), "success")
    return redirect(url_for(".form"), 303)


def _version(company: Company) -> Version:
    return Version(
        one("name", gettext("Company name"), company.pending_name or company.name),
        one("timeZone", gettext("Time zone"), company.time_zone, zone_name(company.time_zone)),
        ticks("reminds", gettext("Reminders"), {"1": gettext("on")} if company.reminds else {}),
    )
