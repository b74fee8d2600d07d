"""Those on the staff who have not confirmed: the list, the link and poster, and texting them."""

from functools import partial
from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.crm.states import count_matched_staff
from portal.sms.stops import stops_by_phone
from portal.staff import putting, queries
from portal.staff.texting import staff_round
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    for_readers,
)
from portal.web.shared.forms import query_fields, way_back
from portal.web.shared.list_filters import role_options
from portal.web.team.texting import confirm_and_send

bp = company_blueprint("staff", "/staff", Permission.MANAGE_USERS)
bp.add_app_template_global(queries.staff_link)


@bp.get("")
@for_readers
def index() -> ResponseReturnValue:
    access, filters = current_access(), query_fields("q", "status", "officeId", "roleId", "cursor")
    with transaction():
        page, counts = queries.list_records(access, filters), queries.count_records(access, filters)
        stopped = stops_by_phone(access.company.id, [each.phone_number for each in page.items])
        in_all, roles = queries.count_records(access, {}), role_options()
    return render_template(
        "staff/index.html",
        page=page,
        counts=counts,
        in_all=in_all,
        stopped=stopped,
        roles=roles,
        filters=filters,
    )


@bp.get("/poster")
def poster() -> ResponseReturnValue:
    return render_template("staff/poster.html", company=current_access().company)


@bp.route("/text", methods=["GET", "POST"])
def text() -> ResponseReturnValue:
    """With nobody ticked, it is about all who have not confirmed."""
    selected = request.form.getlist("selected", type=UUID) or None
    return confirm_and_send(
        partial(staff_round, current_actor(), selected), way_back(url_for(".index"))
    )


@bp.post("/remove")
def remove() -> ResponseReturnValue:
    if not (selected := request.values.getlist("selected", type=UUID)):
        return _back(gettext("First tick the people that you mean."), "info")
    with transaction():
        in_the_crm = count_matched_staff(current_access(), selected)
        count = putting.remove_records(current_actor(), selected)
    if in_the_crm:
        left = gettext(
            "Still at work in Bitrix24: %(count)d. Dismiss there those who have left.",
            count=in_the_crm,
        )
        flash(left, "warning")
    return _back(
        gettext("Taken off the list: %(count)d.", count=count), "success" if count else "info"
    )


def _back(news: str, tone: str) -> ResponseReturnValue:
    flash(news, tone)
    return redirect(way_back(url_for(".index")), 303)
