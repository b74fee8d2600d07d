"""Acting on every invitation that the list's filters match: confirm, wait, read the results."""

from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.core.database import transaction
from portal.core.errors import InvalidInput, RateLimited, Refusal
from portal.invitations.queries import InvitationFilter, views_for
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import way_back
from portal.web.list_filters import wanted_invitations
from portal.web.polling import unless_unchanged
from portal.workflows import chasing
from portal.workflows.chasing import Deed
from portal.workflows.team import LISTED_BY_NAME

bp = company_blueprint("chasing", "/invitations/all", Permission.MANAGE_USERS)

_ROWS_A_PAGE = 200


@bp.post(f"/<any({', '.join(Deed)}):deed>")
def plan(deed: str) -> ResponseReturnValue:
    wanted, back = wanted_invitations(), way_back(url_for("invitations.index"))
    try:
        with transaction():
            asked = InvitationFilter.read(wanted.fields)
            chase_id = chasing.plan_chase(current_actor(), Deed(deed), asked, wanted.also)
    except InvalidInput as invalid:
        flash(invalid.faults[0].message, "warning")
        return redirect(back, 303)
    return redirect(url_for(".show", chase_id=chase_id, next=back), 303)


@bp.get("/<id:chase_id>")
def show(chase_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    with transaction():
        chase = chasing.get_chase(current_actor(), chase_id)
        if not chase.is_confirmed:
            first = views_for(current_access(), chase.invitation_ids[:LISTED_BY_NAME]).values()
            declined = chasing.count_declined(current_access(), chase)
            page = render_template(
                "chasing/confirm.html", chase=chase, views=first, declined=declined, refusal=refusal
            )
            return page, refusal.status if refusal else 200
        digest = unless_unchanged(len(chase.results))
        done = zip(chase.invitation_ids, chase.results, strict=False)
        start = max(request.args.get("from", 0, type=int), 0)
        rows = sorted(done, key=lambda row: row[1] is None)[start : start + _ROWS_A_PAGE]
        views = views_for(current_access(), [id_ for id_, _ in rows])
    return render_template(
        "chasing/results.html",
        chase=chase,
        rows=[(views[id_], why_not) for id_, why_not in rows if id_ in views],
        further=start + _ROWS_A_PAGE if start + _ROWS_A_PAGE < len(chase.results) else None,
        digest=digest,
    )


@bp.post("/<id:chase_id>")
def confirm(chase_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            chasing.confirm_chase(current_actor(), chase_id)
    except RateLimited as refusal:
        return show(chase_id, refusal)
    return redirect(url_for(".show", chase_id=chase_id, next=way_back("") or None), 303)
