"""Acting on every invitation that the list's filters match: confirm, wait, read the results."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.chasing import select_all
from portal.chasing.select_all import BulkAction
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.invitations.reading.filters import InvitationFilter
from portal.invitations.reading.queries import visible_views
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.confirming import LISTED_BY_NAME
from portal.web.shared.forms import way_back
from portal.web.shared.list_filters import wanted_invitations
from portal.web.shared.polling import unless_unchanged

bp = company_blueprint("select_all", "/invitations/all", Permission.MANAGE_USERS)

_ROWS_A_PAGE = 200


@bp.post(f"/<any({', '.join(BulkAction)}):action>")
def plan(action: str) -> ResponseReturnValue:
    wanted, back = wanted_invitations(), way_back(url_for("invitations.index"))
    try:
        with transaction():
            asked = InvitationFilter.read(wanted.fields)
            run_id = select_all.plan_bulk_run(
                current_actor(), BulkAction(action), asked, *wanted.also
            )
    except InvalidInput as invalid:
        flash(invalid.faults[0].message, "warning")
        return redirect(back, 303)
    return redirect(url_for(".show", run_id=run_id, next=back), 303)


@bp.get("/<id:run_id>")
def show(run_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        run = select_all.get_bulk_run(current_actor(), run_id)
        if not run.is_confirmed:
            first = visible_views(current_access(), run.invitation_ids[:LISTED_BY_NAME]).values()
            declined = select_all.count_declined(current_access(), run)
            page = render_template(
                "invitations/select_all/confirm.html",
                run=run,
                views=first,
                declined=declined,
                refusal=refusal,
            )
            return page, refusal.status if refusal else 200
        digest = unless_unchanged(len(run.results))
        done = zip(run.invitation_ids, run.results, strict=False)
        start = max(request.args.get("from", 0, type=int), 0)
        rows = sorted(done, key=lambda row: row[1] is None)[start : start + _ROWS_A_PAGE]
        views = visible_views(current_access(), [id_ for id_, _ in rows])
    return render_template(
        "invitations/select_all/results.html",
        run=run,
        rows=[(views[id_], why_not) for id_, why_not in rows if id_ in views],
        further=start + _ROWS_A_PAGE if start + _ROWS_A_PAGE < len(run.results) else None,
        digest=digest,
    )


@bp.post("/<id:run_id>")
def confirm(run_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            select_all.confirm_bulk_run(current_actor(), run_id)
    except RateLimited as refusal:
        return show(run_id, refusal)
    return redirect(url_for(".show", run_id=run_id, next=way_back("") or None), 303)
