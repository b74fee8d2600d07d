"""A company at a glance: what needs doing, how hiring goes, and who did what."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.members.queries import count_team
from portal.companies.members.staff_records import StaffStatus
from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.core.i18n import gettext
from portal.crm.states import count_failed_dismissals
from portal.inbound_hooks.waiting import count_waiting_calls
from portal.invitations.inviting.quota import quota_of
from portal.invitations.reading.recruiters import senders_of
from portal.joining.deciding import count_waiting
from portal.oidc.logouts import apps_with_lost_logouts
from portal.paperwork import standing
from portal.paperwork.models import DocumentKind
from portal.paperwork.queries import versions_asked_by
from portal.reports import funnel as statistics
from portal.reports.activity import company_activity
from portal.reports.digests import set_digest, wants_digest
from portal.reports.last_visits import note_visit
from portal.reports.tally import tally
from portal.sms.queries import count_sent_since, count_undecided
from portal.staff.queries import count_records
from portal.web.shared.company_guard import (
    company_blueprint,
    current_access,
    current_actor,
    for_readers,
)
from portal.web.shared.forms import query_fields
from portal.web.shared.list_filters import recruiter_names

bp = company_blueprint("overview", "", Permission.MANAGE_USERS)

_WEEKS = 8
_ANSWERS = 8
_ANSWERED = ("Accepted", "Declined")


@bp.get("")
@for_readers
def index() -> ResponseReturnValue:
    access, company_id = current_access(), current_actor().company_id
    quota = quota_of(access.company)
    with transaction():
        counted, notes = tally(access), statistics.funnel_notes(access)
        weeks = statistics.recent_weeks(access, _WEEKS)
        since = note_visit(access)
        answers = statistics.answers_since(access, since, _ANSWERS)
        sms_today = count_sent_since(company_id, quota.started_at)
        undecided = count_undecided(access)
        unconfirmed = count_records(access, {})[StaffStatus.WAITING]
        team_size = count_team(access) + unconfirmed
        invited_today = quota.used()
        requests, has_digest = count_waiting(access), wants_digest(access)
        deaf_apps = apps_with_lost_logouts(company_id) if access.has_integrations else []
        leads = count_waiting_calls(access) if access.hires else 0
        not_dismissed = count_failed_dismissals(access) if access.changes_members else 0
        paperwork = standing.waiting_for(access.user_id, [access.company])
        withdrawals, documents = (
            standing.recent_withdrawals(access),
            versions_asked_by([access.company]),
        )
    return render_template(
        "reports/overview/index.html",
        waiting_paperwork=paperwork,
        deaf_apps=deaf_apps,
        leads=leads,
        not_dismissed=not_dismissed,
        withdrawals=len({view.receipt.user_id for view in withdrawals}),
        has_a_consent=any(version.kind is DocumentKind.CONSENT for version in documents),
        tally=counted,
        notes=notes,
        latest=statistics.LATEST,
        weeks=weeks,
        answers=answers,
        since=since,
        sms_today=sms_today,
        undecided=undecided,
        team_size=team_size,
        unconfirmed=unconfirmed,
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
@for_readers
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
        "reports/overview/activity.html",
        page=page,
        filters=filters,
        actors=sorted(actors.items(), key=lambda option: option[1]),
    )
