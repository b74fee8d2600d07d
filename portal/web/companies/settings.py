"""The company's name, time zone and reminders."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import authorize_owner
from portal.companies.lifecycle import edit_company
from portal.companies.locks import Lock
from portal.companies.models import CompanyInfo, Permission
from portal.companies.profile.renaming import new_name_needs_approval, refused_name
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.web.companies.zone_choices import zone_choices
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields
from portal.web.shared.stale_forms import ShownValues, StaleForm, one, ticks
from portal.web.shared.times import zone_name

bp = company_blueprint("company", "/settings", Permission.MANAGE_USERS)


@bp.get("")
def form(invalid: InvalidInput | StaleForm | None = None) -> ResponseReturnValue:
    company, everywhere = current_access().company, "allZones" in request.form
    zone = request.form.get("timeZone", company.time_zone)
    with transaction():
        refused = refused_name(company)
    page = render_template(
        "companies/form.html",
        zones=zone_choices(company.time_zone, zone, everywhere=everywhere),
        zone=zone,
        zone_name=zone_name(company.time_zone),
        has_all_zones=everywhere,
        refused_name=refused,
        version=_version(company),
        needs_approval=new_name_needs_approval(company),
        refusal=invalid,
        errors=errors_by_field(invalid),
    )
    return page, invalid.status if invalid else 200


@bp.post("")
def save() -> ResponseReturnValue:
    if "allZones" in request.form:  # only a longer list, with what was typed
        return form()
    try:
        with transaction():
            _version(authorize_owner(current_actor(), Lock.EXCLUSIVE).company).require_shown()
            fields = form_fields("name", "timeZone") | {"reminds": "reminds" in request.form}
            edit_company(current_actor(), fields)
    except (InvalidInput, StaleForm) as refusal:
        return form(refusal)
    flash(gettext("Saved"), "success")
    return redirect(url_for(".form"), 303)


def _version(company: CompanyInfo) -> ShownValues:
    return ShownValues(
        one("name", gettext("Company name"), company.pending_name or company.name),
        one("timeZone", gettext("Time zone"), company.time_zone, zone_name(company.time_zone)),
        ticks("reminds", gettext("Reminders"), {"1": gettext("on")} if company.reminds else {}),
    )
