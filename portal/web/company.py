"""The company's name and time zone."""

from datetime import datetime
from zoneinfo import ZoneInfo

from babel.dates import get_timezone_location
from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.lifecycle import edit_company, time_zones
from portal.companies.models import Permission
from portal.core import clock
from portal.core.database import transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import current_language, gettext
from portal.web.dashboard import company_blueprint, current_actor
from portal.web.forms import errors_by_field, form_fields

bp = company_blueprint("company", "/settings", Permission.MANAGE_USERS)


@bp.get("")
def form(invalid: InvalidInput | None = None) -> ResponseReturnValue:
    page = render_template("company/form.html", zones=_zones(), errors=errors_by_field(invalid))
    return page, 400 if invalid else 200


@bp.post("")
def save() -> ResponseReturnValue:
    try:
        with transaction():
            fields = form_fields("name", "timeZone") | {"reminds": "reminds" in request.form}
            edit_company(current_actor(), fields)
    except InvalidInput as invalid:
        return form(invalid)
    flash(gettext("Saved"), "success")
    return redirect(url_for(".form"), 303)


def _zones() -> list[tuple[str, str]]:
    """Labelled "Москва (UTC+03:00)", by city, so that typing its first letters finds it."""

    def label(local: datetime) -> str:
        city = get_timezone_location(local, locale=current_language(), return_city=True)
        offset = f"{local:%z}"
        return f"{city} (UTC{offset[:3]}:{offset[3:]})"

    labels = {zone: label(clock.now().astimezone(ZoneInfo(zone))) for zone in time_zones()}
    return sorted(labels.items(), key=lambda option: option[1])
