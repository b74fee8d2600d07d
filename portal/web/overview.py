"""A company at a glance: what is new, how hiring goes, and who did what."""

from flask import render_template
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.visits import note_visit
from portal.core.database import transaction
from portal.invitations import statistics
from portal.invitations.queries import tally
from portal.invitations.quota import quota_of
from portal.notifications.queries import count_delivered, count_sent_since, count_unreached
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import query_fields
from portal.workflows.activity import company_activity

bp = company_blueprint("overview", "", Permission.MANAGE_USERS)

_WEEKS = 8
_ANSWERS = 8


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
            "delivered": count_delivered(company_id),
            "troubled": count_unreached(access),
            "today": count_sent_since(company_id, quota.started_at),
        }
        invited_today = quota.used()
    return render_template(
        "overview/index.html",
        funnel=funnel,
        weeks=weeks,
        answers=answers,
        since=since,
        sms=sms,
        quota=quota,
        invited_today=invited_today,
    )


@bp.get("/activity")
def activity() -> ResponseReturnValue:
    with transaction():
        page = company_activity(current_actor(), query_fields("cursor"))
    return render_template("overview/activity.html", page=page)
