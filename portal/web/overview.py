"""A company at a glance: what is new, how hiring goes, and who did what."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.visits import note_visit
from portal.core.database import transaction
from portal.core.i18n import gettext
from portal.invitations import statistics
from portal.invitations.queries import tally
from portal.invitations.quota import quota_of
from portal.invitations.recruiters import senders_of
from portal.joining.queue import count_waiting
from portal.notifications.queries import (
    count_delivered,
    count_sent_since,
    count_unreached,
    messages_seen_by,
)
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import query_fields
from portal.web.list_filters import recruiter_names
from portal.workflows.activity import company_activity
from portal.workflows.digests import set_digest, wants_digest

bp = company_blueprint("overview", "", Permission.MANAGE_USERS)

_WEEKS = 8
_ANSWERS = 8
_ANSWERED = ("Accepted", "Declined")


@bp.get("")
def index() -> ResponseReturnValue:
    access, company_id = current_access(), current_actor().company_id
    quota = quota_of(access.company)
    with transaction():
        funnel = statistics.Funnel(tally(access), statistics.median_time_to_answer(access))
        weeks = statistics.recent_weeks(access, _WEEKS)
        since = note_visit(access)
        answers = statistics.answers_since(access, since, _ANSWERS)
        sms = {
            "delivered": count_delivered(company_id, messages_seen_by(access)),
            "troubled": count_unreached(access),
            "today": count_sent_since(company_id, quota.started_at),
        }
        invited_today = quota.used()
        requests, has_digest = count_waiting(access), wants_digest(access)
    return render_template(
        "overview/index.html",
        funnel=funnel,
        weeks=weeks,
        answers=answers,
        since=since,
        sms=sms,
        requests=requests,
        has_digest=has_digest,
        quota=quota,
        invited_today=invited_today,
    )


@bp.post("/digest")
def choose_digest() -> ResponseReturnValue:
    wanted = "on" in request.form
    with transaction():
        set_digest(current_actor(), wanted=wanted)
    if wanted:
        flash(gettext("You will get an SMS each morning when there is news."), "success")
    else:
        flash(gettext("The daily summary is off."), "success")
    return redirect(url_for(".index"), 303)


@bp.get("/activity")
def activity() -> ResponseReturnValue:
    filters = query_fields("q", "kind", "actorId", "from", "to", "cursor")
    with transaction():
        page = company_activity(current_actor(), filters)
        known = {
            entry.event.actor_id
            for entry in page.items
            if entry.event.payload.get("status") not in _ANSWERED
        }
        actors = recruiter_names({*senders_of(current_access()), *filter(None, known)})
    return render_template(
        "overview/activity.html",
        page=page,
        filters=filters,
        actors=sorted(actors.items(), key=lambda option: option[1]),
    )
