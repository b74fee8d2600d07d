"""A company's offices."""

from uuid import UUID

from flask import flash, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.companies import offices
from portal.companies.members.queries import count_by_office
from portal.companies.models import CHANGE_MEMBERS, Office
from portal.core.db.session import transaction
from portal.core.errors import Forbidden, InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.team.offices import OfficeNotEmpty, archive_office, contents_of
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.forms import errors_by_field, form_fields
from portal.web.shared.stale_forms import ShownValues, StaleForm, one

bp = company_blueprint("offices", "/offices", CHANGE_MEMBERS)


@bp.before_request
def _only_for_the_whole_company() -> None:
    if current_access().is_limited:
        raise Forbidden


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        found, counts = offices.offices_of(current_access()), count_by_office(current_access())
    return render_template("team/offices/index.html", found=found, counts=counts)


@bp.get("/new")
@bp.get("/<id:office_id>")
def form(office_id: UUID | None = None, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        office = offices.get_office(current_access(), office_id) if office_id else None
        contents = office and contents_of(current_access(), office.id)
    page = render_template(
        "team/offices/form.html",
        office=office,
        contents=contents,
        version=office and _version(office),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/new")
@bp.post("/<id:office_id>")
def save(office_id: UUID | None = None) -> ResponseReturnValue:
    actor, fields = current_actor(), form_fields("name")
    try:
        with transaction():
            if office_id:
                _version(offices.lock_office(actor, office_id)[1]).require_shown()
                office = offices.rename_office(actor, office_id, fields)
            else:
                office = offices.open_office(actor, fields)
    except (InvalidInput, StaleForm) as refusal:
        return form(office_id, refusal)
    flash(gettext("Office saved: %(name)s", name=office.name), "success")
    return redirect(url_for(".index"), 303)


@bp.post("/<id:office_id>/archive")
def archive(office_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            archive_office(current_actor(), office_id)
    except OfficeNotEmpty as refusal:
        return form(office_id, refusal)
    except offices.OfficeNotFound as refusal:  # archived from another page
        flash(refusal.title, "info")
    else:
        flash(gettext("Office archived"), "success")
    return redirect(url_for(".index"), 303)


def _version(office: Office) -> ShownValues:
    return ShownValues(one("name", gettext("Title"), office.name))
