"""The manager's list of invitations."""

import hashlib
from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.core.database import transaction
from portal.core.i18n import gettext
from portal.invitations import queries, revoking
from portal.invitations.errors import NotPending
from portal.web.dashboard import company_blueprint, current_actor
from portal.web.display import person
from portal.web.forms import way_back

bp = company_blueprint("invitations", "/invitations", Permission.MANAGE_USERS)


@bp.get("")
def index() -> ResponseReturnValue:
    filters = {name: request.args.get(name) or None for name in ("status", "q", "cursor")}
    with transaction():
        page = queries.list_invitations(current_actor(), filters)
        counts = queries.count_by_status(current_actor(), filters["q"] or "")
    shown = [(view.invitation.id, view.invitation.current_status) for view in page.items]
    digest = hashlib.blake2s(repr((shown, counts)).encode(), digest_size=8).hexdigest()
    if request.args.get("unless") == digest:  # a poll, and nothing has changed
        return "", 204
    return render_template(
        "invitations/index.html", page=page, counts=counts, filters=filters, digest=digest
    )


@bp.post("/<id:invitation_id>/revoke")
def revoke(invitation_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            view = queries.get_invitation(current_actor(), invitation_id)
            revoking.revoke(current_actor(), invitation_id)
    except NotPending as refusal:
        flash(refusal.title, "info")
    else:
        flash(gettext("Invitation revoked: %(person)s", person=person(view)), "success")
    return redirect(way_back(url_for(".index")), 303)
