"""An owner looks over the e-mails that members and managers typed."""

from contextlib import suppress
from uuid import UUID

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.team import emails
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor

bp = company_blueprint("emails", "/team/emails", owners_only=True)


@bp.get("")
def index() -> ResponseReturnValue:
    with transaction():
        members = emails.with_unapproved_emails(current_access())
        total = emails.count_unapproved(current_access())
    return render_template("team/emails.html", members=members, total=total)


@bp.post("")
def approve() -> ResponseReturnValue:
    shown = {}
    for ticked in request.form.getlist("selected"):
        user_id, _, email = ticked.partition(" ")
        with suppress(ValueError):
            shown[UUID(user_id)] = email
    with transaction():
        count = emails.approve_emails(current_actor(), shown)
    flash(gettext("E-mails approved: %(count)d", count=count), "success" if count else "info")
    return redirect(url_for(".index"), 303)
