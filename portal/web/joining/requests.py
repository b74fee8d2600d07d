"""The queue of people who ask to join."""

from uuid import UUID

from flask import abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug import Response

from portal.chasing.approving import Approval, approve_with_remarks, digest_of
from portal.chasing.warnings import warnings_about
from portal.companies.models import Permission
from portal.core.db.paging import MAX_PAGE_SIZE
from portal.core.db.session import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.joining import deciding
from portal.joining.models import NumberLeft, RequestStatus
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    for_readers,
)
from portal.web.shared.double_submit import is_from_a_page
from portal.web.shared.forms import query_fields, way_back
from portal.web.shared.jinja_setup import name_or_phone
from portal.web.shared.notices import in_words, report_passed_over, report_results
from portal.web.shared.polling import unless_unchanged

bp = company_blueprint("join_requests", "/join-requests", Permission.MANAGE_USERS)


@bp.get("")
@for_readers
def index() -> ResponseReturnValue:
    access, filters = current_access(), query_fields("q", "status", "cursor")
    wanted = {
        **filters,
        "status": filters["status"] or RequestStatus.WAITING,
        "limit": MAX_PAGE_SIZE,
    }
    with transaction():
        page = deciding.list_requests(access, wanted)
        counts = deciding.count_requests(access, wanted)
        digest = unless_unchanged([each.id for each in page.items], counts)
        links = deciding.links_of(page.items)
        warnings = warnings_about(access, [each.phone_number for each in page.items])
    return render_template(
        "joining/requests/index.html",
        page=page,
        counts=counts,
        links=links,
        warnings=warnings,
        filters=filters,
        digest=digest,
    )


class _MustAsk(Exception):
    def __init__(self, approvals: list[Approval]) -> None:
        self.approvals = approvals


@bp.post("/approve")
def approve() -> ResponseReturnValue:
    """Approves the chosen. Asks first for "all", and whenever there is a remark on someone."""
    try:
        with transaction():
            selected = _selected()
            said = {id_: request.form.get(f"holder-{id_}") for id_ in selected}
            approvals = approve_with_remarks(
                current_actor(), selected, [id_ for id_ in said if said[id_] == "new"]
            )
            is_unsaid = any(each.is_in_doubt and not said[each.request_id] for each in approvals)
            has_a_question = "all" in request.form or any(each.remark for each in approvals)
            is_agreed = request.form.get("agreed") == digest_of(approvals)
            if is_from_a_page() and (is_unsaid or (has_a_question and not is_agreed)):
                raise _MustAsk(approvals)
    except _MustAsk as question:
        return render_template(
            "joining/requests/approve.html",
            approvals=question.approvals,
            digest=digest_of(question.approvals),
        )
    except Refusal as refusal:  # for all of them: the company is suspended, or out of quota
        flash(in_words(refusal), "error")
        return _back()
    invited = sum(each.passed_over is None for each in approvals)
    report_results(invited, gettext("Approved and invited: %(count)d.", count=invited), [])
    report_passed_over(
        [
            (name_or_phone(each.name, each.phone_number), in_words(each.passed_over))
            for each in approvals
            if each.passed_over
        ]
    )
    return _back()


@bp.post("/reject")
def reject() -> ResponseReturnValue:
    with transaction():
        results = deciding.reject(current_actor(), _selected()).values()
    refusals = [result for result in results if isinstance(result, Refusal)]
    count = len(results) - len(refusals)
    report_results(count, gettext("Requests rejected: %(count)d.", count=count), refusals)
    return _back()


@bp.post("/<id:request_id>/reopen")
def reopen(request_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            deciding.reopen(current_actor(), request_id)
    except NumberLeft as refusal:
        flash(refusal.title, "info")
        return _back()
    return redirect(url_for(".index"), 303)


def _selected() -> set[UUID]:
    """The ids that the form names. Even "all" lists them, since more may have asked meanwhile."""
    if not (selected := set(request.values.getlist("selected", type=UUID)[:MAX_PAGE_SIZE])):
        flash(gettext("First tick the requests that you mean."), "info")
        abort(_back())
    return selected


def _back() -> Response:
    return redirect(way_back(url_for(".index")), 303)
