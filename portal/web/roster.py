"""Importing a list: upload, check, fix, confirm."""

from collections import Counter
from collections.abc import Iterator
from uuid import UUID, uuid4

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.roles import roles_to_offer
from portal.core.database import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.invitations.inviting import Terms
from portal.invitations.links import link_to
from portal.invitations.quota import invitation_quota
from portal.notifications.limits import next_morning
from portal.notifications.stops import stops_by_phone
from portal.notifications.texts import invitation_text, parts_of
from portal.rosters.columns import describe_columns, other_phones_for, why_unclear
from portal.rosters.errors import ReadersBusy
from portal.rosters.reading import FileTooLarge, read_roster
from portal.rosters.writing import Cell, PhoneCell
from portal.web import roster_form
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.downloads import table_file
from portal.web.editing import is_edited
from portal.web.forms import errors_by_field, form_terms
from portal.web.sent_lists import news_of
from portal.workflows.imports import drafts, sent_lists
from portal.workflows.imports.checking import Entry
from portal.workflows.imports.choosing import Choice, digest_of
from portal.workflows.imports.sending import confirm_draft

bp = company_blueprint("roster", "/import", Permission.MANAGE_USERS)

_ROWS_A_PAGE = 200
_FIXES_A_PAGE = 50
_LISTS_SHOWN = 10


class ListChanged(ConcurrencyConflict):
    message = N_("The list has changed, so nothing was sent. Check it again")


class ListAlreadySent(ConcurrencyConflict):
    message = N_("This list had already gone, so nothing more was sent")


@bp.get("")
def form(errors: dict[str, str] | None = None) -> str:
    with transaction():
        lists = sent_lists.latest_lists(current_access(), _LISTS_SHOWN)
    return render_template("roster/form.html", lists=lists, errors=errors)


@bp.post("")
def upload() -> ResponseReturnValue:
    file, text = request.files.get("file"), request.form.get("text", "")
    field = "text" if text.strip() and not file else "file"
    try:
        if bool(file) == bool(text.strip()):
            raise InvalidInput.at(field, gettext("Either choose a file or paste a list"))
        roster = read_roster(file.read() if file else text, current_actor().company_id)
        source = (file.filename or "") if file else ""
        with transaction():
            draft_id = drafts.start_draft(current_actor(), source, *roster)
    except (InvalidInput, FileTooLarge, ReadersBusy) as refusal:
        message = refusal.faults[0].message if isinstance(refusal, InvalidInput) else refusal.title
        return form({field: message}), refusal.status
    return _back_to(draft_id)


@bp.get("/<id:draft_id>")
def preview(draft_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    access = current_access()
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
        sent = sent_lists.find_list(access, draft_id)
        news = sent and news_of(sent, draft)
        if draft.is_sending:
            return render_template("roster/sent.html", news=news, draft=draft)
        entries = draft.entries
        choice = Choice.among(access, entries, draft.settled)
        stopped = stops_by_phone(access.company.id, {e.phone for e in entries if e.phone})
        roles, room = roles_to_offer(access), invitation_quota(access.company.id).left()
    lines, layout = draft.lines, draft.layout
    columns = describe_columns(lines, layout)
    start = _first_shown(len(entries))
    sms = invitation_text(access.company.name_in_sms, link_to(uuid4()))
    typed = roster_form.typed_rows()
    page = render_template(
        "roster/preview.html",
        draft=draft,
        news=news,
        entries=entries,
        choice=choice,
        stopped=stopped,
        digest_of=digest_of,
        version=roster_form.columns_version(layout, columns),
        columns=columns,
        has_other_phones=bool(layout.other_phones or other_phones_for(lines, layout)),
        why_unclear=why_unclear(lines, layout) if layout.phone is None else None,
        counts=Counter(verdict for _, verdict in choice.judged.values()),
        to_fix=[entry for entry in entries if entry.is_ticked and not entry.phone][:_FIXES_A_PAGE],
        to_edit=[e for e in entries if e.key == request.args.get("edit") or _is_typed(e, typed)],
        typed=typed,
        shown=entries[start : start + _ROWS_A_PAGE],
        start=start,
        step=_ROWS_A_PAGE,
        roles=roles,
        room=room,
        sms=sms,
        parts=parts_of(sms),
        morning=next_morning(access.company),
        refusal=refusal,
        errors=errors_by_field(refusal),
    )
    return page, refusal.status if refusal else 200


@bp.get("/<id:draft_id>/left-out.<any(csv, xlsx):extension>")
def left_out(draft_id: UUID, extension: str) -> Response:
    """With the titles that the import knows, so that it can be mended and uploaded again."""
    access = current_access()
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
        choice = Choice.among(access, draft.entries, draft.settled)
        sent = sent_lists.find_list(access, draft_id)
        invited = sent_lists.totals_of(access, sent).phones if sent else set()
    more = {
        "external_id": gettext("Id in your system"),
        "office": gettext("Office"),
        "role": gettext("Role"),
    }
    more = {name: title for name, title in more.items() if getattr(draft.layout, name) is not None}

    def rows() -> Iterator[list[Cell]]:
        for entry in choice.left_out(draft.entries, invited):
            phone = PhoneCell(entry.phone) if entry.phone else entry.written_phone
            details = (getattr(entry, name) for name in more)
            yield [entry.number, entry.name, phone, *details, choice.why_not(entry)]

    header = [gettext("Row"), gettext("Name"), gettext("Phone"), *more.values(), gettext("Reason")]
    return table_file("left-out", extension, header, rows())


@bp.post("/<id:draft_id>/columns")
def choose_columns(draft_id: UUID) -> ResponseReturnValue:
    try:
        with transaction():
            _take_changes(draft_id, with_columns=True)
    except Refusal as refusal:
        return preview(draft_id, refusal)
    flash(gettext("The list has been checked again."), "info")
    return _back_to(draft_id)


@bp.post("/<id:draft_id>")
def amend_or_confirm(draft_id: UUID) -> ResponseReturnValue:
    """Nothing is sent unseen: changes that come with Send are checked first, and no more."""
    try:
        with transaction():  # one, so that another tab's role cannot get in between
            is_changed = _take_changes(draft_id, with_columns=is_edited())
            if "confirm" in request.form and not is_changed:
                _confirm(draft_id)
    except Refusal as refusal:
        if not (isinstance(refusal, ListAlreadySent) and _went_as_asked(draft_id)):
            return preview(draft_id, refusal)
        flash(refusal.title, "info")
        return _back_to(draft_id)
    if is_changed:
        flash(gettext("Your changes have been checked. They have not been sent yet."), "info")
    return _back_to(draft_id)


def _take_changes(draft_id: UUID, *, with_columns: bool) -> bool:
    """The page is one form, so whichever button is pressed, nothing that was set is lost."""
    actor, is_changed = current_actor(), False
    draft = drafts.get_draft(actor, draft_id, lock=True)
    if draft.is_sending:
        return False
    if "revision" in request.form or not with_columns:
        terms, typed = Terms.read(form_terms()), roster_form.typed_rows()
        is_changed = drafts.amend_draft(actor, draft_id, terms, typed)
        is_changed |= draft.settle("office", roster_form.settled_words("office"))
        is_changed |= draft.settle("role", roster_form.settled_words("role"))
    if "shown-inTheMorning" in request.form:
        draft.waits_for_morning = "inTheMorning" in request.form
    if with_columns:
        columns = describe_columns(draft.lines, draft.layout)
        roster_form.columns_version(draft.layout, columns).require_shown()
        drafts.choose_columns(actor, draft_id, roster_form.chosen_columns())
    return is_changed or with_columns


def _confirm(draft_id: UUID) -> None:
    revision = request.form.get("revision", type=int)
    if not confirm_draft(
        current_actor(),
        draft_id,
        revision,
        in_the_morning="inTheMorning" in request.form,
        despite_cautions=request.form["confirm"] == "all",
        as_many_as_fit=request.form["confirm"] == "fit",
        listed=request.form.getlist("listed"),
    ):
        draft = drafts.get_draft(current_actor(), draft_id)
        raise ListAlreadySent if draft.to_send and draft.revision != revision else ListChanged


def _went_as_asked(draft_id: UUID) -> bool:
    """Then the earlier result is the one that was asked for again."""
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
    return all(getattr(draft, name) == value for name, value in Terms.read(form_terms()))


def _is_typed(entry: Entry, typed: dict[str, dict[str, str]]) -> bool:
    """When a page comes back refused, what was typed on it is still there."""
    return bool(typed.get(entry.key, {}).keys() - {"ticked"})


def _first_shown(count: int) -> int:
    """Other columns, or an erasure, may have shortened the list."""
    start = request.args.get("from", 0, type=int)
    return start if 0 <= start < count else 0


def _back_to(draft_id: UUID) -> ResponseReturnValue:
    start = request.form.get("from", request.args.get("from", type=int), type=int)
    query = {"from": start or None, "edit": request.form.get("edit")}
    return redirect(url_for(".preview", draft_id=draft_id, **query), 303)  # type: ignore[arg-type]
