"""The queue of people who ask to join."""

from collections.abc import Callable
from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import Actor
from portal.companies.models import Permission
from portal.core.database import transaction
from portal.core.errors import Refusal
from portal.core.i18n import N_, gettext
from portal.core.paging import MAX_PAGE_SIZE
from portal.joining import queue
from portal.joining.models import RequestStatus
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import query_fields, way_back
from portal.web.polling import unless_unchanged
from portal.web.results import report_results

bp = company_blueprint("join_requests", "/join-requests", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    access, filters = current_access(), query_fields("status", "cursor")
    wanted = {
        **filters,
        "status": filters["status"] or RequestStatus.WAITING,
        "limit": MAX_PAGE_SIZE,
    }
    with transaction():
        page, counts = queue.list_requests(access, wanted), queue.count_requests(access)
        digest = unless_unchanged([each.id for each in page.items], counts)
        links = queue.links_of(page.items)
    return render_template(
        "join_requests/index.html",
        page=page,
        counts=counts,
        links=links,
        filters=filters,
        digest=digest,
    )


@bp.post("/approve")
def approve() -> ResponseReturnValue:
    return _settle(queue.approve, N_("Approved and invited: %(count)d."))


@bp.post("/reject")
def reject() -> ResponseReturnValue:
    return _settle(queue.reject, N_("Requests rejected: %(count)d."))


def _settle(settle: Callable[[Actor, set[UUID]], queue.Results], done: str) -> ResponseReturnValue:
    """Only those that the page listed: more may have asked since."""
    if not (selected := set(request.values.getlist("selected", type=UUID)[:MAX_PAGE_SIZE])):
        flash(gettext("First tick the requests that you mean."), "info")
    else:
        try:
            with transaction():
                results = settle(current_actor(), selected).values()
        except Refusal as refusal:  # for all of them: the company is suspended, or out of quota
            flash(refusal.title, "error")
        else:
            refusals = [result for result in results if isinstance(result, Refusal)]
            count = len(results) - len(refusals)
            report_results(count, gettext(done, count=count), refusals)
    return redirect(way_back(url_for(".index")), 303)
