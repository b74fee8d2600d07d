"""The director's report, the people behind its figures, and its file."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import UUID

from flask import Response, render_template, url_for
from flask.typing import ResponseReturnValue

from portal.companies.members.history import Source
from portal.companies.models import Permission
from portal.core import clock
from portal.core.db.session import transaction
from portal.core.errors import InvalidInput
from portal.core.i18n import gettext
from portal.core.text import search_key
from portal.lists.parsing.writing import Cell
from portal.reports.hiring import (
    NOBODY,
    By,
    Days,
    PeopleRequest,
    Report,
    ReportLine,
    ReportRequest,
    groupings,
    headcounts,
    people_behind,
    report,
)
from portal.web.reports.wording import word, words
from portal.web.shared.company_guard import company_blueprint, current_access
from portal.web.shared.downloads import table_file
from portal.web.shared.forms import query_fields
from portal.web.shared.list_filters import offices, recruiter_names

bp = company_blueprint("report", "/report", Permission.READ_USERS)

Named = list[tuple[UUID | Source, str, ReportLine]]


@bp.get("")
def index() -> ResponseReturnValue:
    access, problem = current_access(), None
    try:
        wanted = ReportRequest.read(query_fields("from", "to", "by"))
        days = wanted.days(access)
    except InvalidInput as invalid:
        wanted, problem = ReportRequest(), invalid.faults[0].message
        days = wanted.days(access)
    with transaction():
        offered = groupings(access, days)
        by = wanted.by if wanted.by in offered else offered[0]
        found = report(access, days, by)
        chart = headcounts(access, days, on_the_eve=found.total.before.headcount)
        groups = _named(found, by)
    page = render_template(
        "reports/hiring/index.html",
        days=days,
        by=by,
        groupings=offered,
        headcounts=chart,
        total=found.total,
        groups=groups,
        presets=_presets(),
        rows_behind=partial(_rows_behind, url_for(".index", by=by, **_query_for(days))),
        problem=problem,
    )
    return page, 400 if problem else 200


@bp.get("/people")
def people() -> ResponseReturnValue:
    filters = query_fields("who", "from", "to", *By, "cursor")
    wanted = PeopleRequest.read(filters)
    with transaction():
        page = people_behind(current_access(), wanted)
    return render_template(
        "reports/hiring/people.html", page=page, filters=filters, days=wanted.days(current_access())
    )


@bp.get("/all.<any(csv, xlsx):extension>")
def download(extension: str) -> Response:
    days = ReportRequest.read(query_fields("from", "to")).days(current_access())
    spans = [f"{first:%d.%m.%Y}–{last:%d.%m.%Y}" for first, last in (days, days.before)]
    labels = dict(words("figure")) | {"time_to_accept": gettext("Hours to accept")}
    header = [
        gettext("By"),
        gettext("Title"),
        *(f"{label}, {span}" for label in labels.values() for span in spans),
    ]
    rows: list[list[Cell]] = []
    with transaction():
        offered = groupings(current_access(), days)
    for by in offered:
        with transaction():
            found = report(current_access(), days, by)
            rows = rows or [[gettext("In all"), None, *_cells(found.total)]]
            rows += [[word(by, "by"), name, *_cells(line)] for _, name, line in _named(found, by)]
    return table_file("report", extension, header, rows)


def _named(found: Report, by: By) -> Named:
    names: dict[UUID | Source, str] = {source: word(source, "source") for source in Source}
    if by is By.OFFICE:
        names.update({**offices(), NOBODY: gettext("No office")}.items())
    if by is By.RECRUITER:
        names.update(
            recruiter_names([key for key in found.groups if isinstance(key, UUID)]).items()
        )
    named = [
        (key, names.get(key) or gettext("Without an invitation"), line)
        for key, line in found.groups.items()
    ]
    return sorted(named, key=lambda row: (row[0] in (NOBODY, Source.UNKNOWN), search_key(row[1])))


def _query_for(days: Days) -> dict[str, Any]:
    return {"from": days.first, "to": days.last}


def _rows_behind(back: str, figure: str, days: Days, **group: object) -> str:
    query: dict[str, Any] = {**_query_for(days), **group}
    if figure in {"accepted", "time_to_accept"}:
        return url_for("invitations.index", datedBy="Acceptance", **query)
    if figure == "invited":
        return url_for("invitations.index", **query)
    return url_for(".people", who=figure, **query, next=back)


def _cells(line: ReportLine) -> Iterator[Cell]:
    for figure, _ in words("figure"):
        for value in (getattr(figures, figure) for figures in line):
            yield round(value / timedelta(hours=1), 1) if isinstance(value, timedelta) else value


def _presets() -> list[tuple[str, Days]]:
    today = clock.now().astimezone(current_access().company.zone).date()
    end_of_last_month = today.replace(day=1) - timedelta(days=1)
    return [
        (gettext("7 days"), Days(today - timedelta(days=6), today)),
        (gettext("30 days"), Days(today - timedelta(days=29), today)),
        (gettext("Last month"), Days(end_of_last_month.replace(day=1), end_of_last_month)),
        (gettext("This year"), Days(today.replace(month=1, day=1), today)),
    ]
