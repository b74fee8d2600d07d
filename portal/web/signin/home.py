"""Where a signed-in person lands: their waiting invitations and their companies."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access_checks import companies_of
from portal.core.db.paging import Page, PageRequest
from portal.core.db.session import transaction
from portal.invitations.reading.queries import waiting_for
from portal.joining.asking import waiting_links_of
from portal.oidc.registry import apps_of_each
from portal.paperwork import standing
from portal.staff.queries import records_waiting_for
from portal.web.shared.forms import query_fields
from portal.web.shared.visitor import current_user, visitor

bp = Blueprint("home", __name__)


@bp.get("/")
def start() -> ResponseReturnValue:
    user = visitor()
    if user is None:
        return render_template("signin/phone.html")
    with transaction():
        companies = companies_of(user.id)
        one = PageRequest(limit=1)
        is_invited = bool(
            waiting_for(user.phone_number, one).items
            or records_waiting_for(user.phone_number, one).items
        )
    if user.is_operator and not companies and not is_invited:
        return redirect(url_for("operator_attention.index"))
    if len(companies) == 1 and companies[0].reads and not is_invited:
        return redirect(url_for("overview.index", company_id=companies[0].company.id))
    return redirect(url_for(".mine"))


@bp.get("/me")
def mine() -> ResponseReturnValue:
    user = current_user()
    page = PageRequest.read(query_fields("cursor"))
    with transaction():
        companies = companies_of(user.id)
        found = waiting_for(user.phone_number, page)
        asked = waiting_links_of(user.id)
        listed = records_waiting_for(user.phone_number, PageRequest()).items
        paperwork = standing.waiting_for(user.id, [held.company for held in companies])
        apps = apps_of_each([held.company.id for held in companies])
    waiting = Page([view.offer for view in found.items], found.next_cursor)
    return render_template(
        "signin/home/mine.html",
        companies=companies,
        apps=apps,
        asked=asked,
        listed=listed,
        waiting=waiting,
        waiting_paperwork=paperwork,
    )
