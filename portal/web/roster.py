"""Importing a list: upload, check, fix, confirm."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.roles import roles_to_offer
from portal.core.database import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.invitations.inviting import Terms
from portal.invitations.links import link_to
from portal.invitations.preview import Verdict
from portal.notifications.limits import next_morning
from portal.notifications.stops import stops_by_phone
from portal.notifications.texts import invitation_text
from portal.rosters.columns import Column, Layout, describe_columns, why_unclear
from portal.rosters.reading import FileTooLarge, read_file, read_text
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.editing import StaleForm, Version, one
from portal.web.forms import errors_by_field, form_terms
from portal.workflows.imports import drafts
from portal.workflows.imports.checking import judge
from portal.workflows.imports.choosing import Choice, digest_of
from portal.workflows.imports.sending import confirm_draft

bp = company_blueprint("roster", "/import", Permission.MANAGE_USERS)

_ROWS_A_PAGE = 200
_FIXES_A_PAGE = 50


class ListChanged(ConcurrencyConflict):
    message = N_("The list has changed, so nothing was sent. Check it again")


class ListAlreadySent(ConcurrencyConflict):
    message = N_("This list had already gone, so nothing more was sent")


@bp.get("")
def form() -> ResponseReturnValue:
    return render_template("roster/form.html")


@bp.post("")
def upload() -> ResponseReturnValue:
    file, text = request.files.get("file"), request.form.get("text", "")
    field = "text" if text.strip() and not file else "file"
    try:
        if bool(file) == bool(text.strip()):
            raise InvalidInput.at(field, gettext("Either choose a file or paste a list"))
        lines = read_file(file.read()) if file else read_text(text)
        source = (file.filename or "") if file else ""
        with transaction():
            draft_id = drafts.start_draft(current_actor(), source, lines)
    except (InvalidInput, FileTooLarge) as refusal:
        message = refusal.faults[0].message if isinstance(refusal, InvalidInput) else refusal.title
        return render_template("roster/form.html", errors={field: message}), refusal.status
    return _back_to(draft_id)


@bp.get("/<id:draft_id>")
def preview(draft_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    access = current_access()
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
        if draft.is_sending:
            return render_template("roster/sending.html", draft=draft), {"Refresh": "2"}
        judged = judge(access, draft.rows)
        choice = Choice.among(access, judged)
        phones = {row.phone: row.number for row, _ in reversed(judged) if row.phone}
        stopped = {phones[phone] for phone in stops_by_phone(access.company.id, phones)}
        roles = roles_to_offer(access)
    lines, layout = draft.lines, draft.layout
    columns = describe_columns(lines, layout)
    start = max(request.args.get("from", 0, type=int), 0)
    page = render_template(
        "roster/preview.html",
        draft=draft,
        choice=choice,
        invited_numbers=draft.invited_numbers,
        stopped=stopped,
        digest_of=digest_of,
        version=_version(layout, columns),
        columns=columns,
        why_unclear=why_unclear(lines, layout) if layout.phone is None else None,
        counts=Counter(verdict for _, verdict in judged),
        to_fix=[row for row, verdict in judged if verdict is Verdict.INVALID][:_FIXES_A_PAGE],
        shown=judged[start : start + _ROWS_A_PAGE],
        start=start,
        step=_ROWS_A_PAGE,
        roles=roles,
        sms=invitation_text(access.company.name_in_sms, link_to(uuid4())),
        morning=next_morning(access.company),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.post("/<id:draft_id>/columns")
def choose_columns(draft_id: UUID) -> ResponseReturnValue:
    fields = {
        "phoneColumn": request.form.get("phoneColumn", type=int),
        "nameColumns": [request.form.get(f"nameColumn{n}", -1, type=int) for n in (1, 2, 3)],
    }
    try:
        with transaction():
            draft = drafts.get_draft(current_actor(), draft_id, lock=True)
            _version(draft.layout, describe_columns(draft.lines, draft.layout)).require_shown()
            drafts.choose_columns(current_actor(), draft_id, fields)
    except StaleForm as stale:
        return preview(draft_id, stale)
    except InvalidInput as invalid:  # other columns may hold more people than a list may
        flash(invalid.faults[0].message, "error")
    else:
        flash(gettext("The list has been checked again."), "info")
    return _back_to(draft_id)


@bp.post("/<id:draft_id>")
def amend_or_confirm(draft_id: UUID) -> ResponseReturnValue:
    """Nothing is sent unseen: if Send comes with fixes not yet checked, they are checked first."""
    try:
        with transaction():  # one, so that another tab's role cannot get in between
            terms = Terms.read(form_terms())
            is_fixed = drafts.amend_draft(current_actor(), draft_id, terms, _typed_rows())
            if "confirm" in request.form and not is_fixed:
                _confirm(draft_id)
    except Refusal as refusal:
        if not (isinstance(refusal, ListAlreadySent) and _went_as(draft_id, terms)):
            return preview(draft_id, refusal)
        flash(refusal.title, "info")
        return _back_to(draft_id)
    if is_fixed:
        flash(gettext("Your fixes have been checked. They have not been sent yet."), "info")
    return _back_to(draft_id)


def _confirm(draft_id: UUID) -> None:
    revision = request.form.get("revision", type=int)
    if not confirm_draft(
        current_actor(),
        draft_id,
        revision,
        in_the_morning="inTheMorning" in request.form,
        despite_cautions=request.form["confirm"] == "all",
        listed=request.form.getlist("listed"),
    ):
        draft = drafts.get_draft(current_actor(), draft_id)
        raise ListAlreadySent if draft.to_send and draft.revision != revision else ListChanged


def _went_as(draft_id: UUID, terms: Terms) -> bool:
    """Then the earlier result is the one that was asked for again."""
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
    return all(getattr(draft, name) == value for name, value in terms)


def _version(layout: Layout, columns: Sequence[Column]) -> Version:
    letters = {column.index: column.letter for column in columns}
    chosen = [layout.phone, *layout.names, None, None, None]
    names = ("phoneColumn", "nameColumn1", "nameColumn2", "nameColumn3")
    labels = [gettext("Phone"), *[gettext("Name")] * 3]
    return Version(
        *(
            one(name, label, index, None if index is None else letters.get(index))
            for name, label, index in zip(names, labels, chosen, strict=False)
        )
    )


def _typed_rows() -> dict[int, dict[str, str]]:
    """Only what the manager changed, so that a page left open undoes no later fix."""
    typed: dict[int, dict[str, str]] = defaultdict(dict)
    for name, value in request.form.items():
        field, _, number = name.partition("-")
        is_a_cell = field in {"name", "written_phone"} and number.isdecimal() and len(number) < 10
        if is_a_cell and value != request.form.get(f"shown-{name}"):
            typed[int(number)][field] = value
    return typed


def _back_to(draft_id: UUID) -> ResponseReturnValue:
    return redirect(url_for(".preview", draft_id=draft_id), 303)
