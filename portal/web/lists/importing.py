"""Importing a list: upload, check, fix, confirm."""

from collections import Counter
from collections.abc import Iterator
from uuid import UUID, uuid4

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.access import Access
from portal.companies.models import Permission
from portal.companies.roles.definitions import roles_to_offer
from portal.core.db.session import transaction
from portal.core.errors import ConcurrencyConflict, InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.core.sandbox.running import ReadersBusy
from portal.invitations.inviting.creating import Terms
from portal.invitations.inviting.quota import invitation_quota
from portal.invitations.links import link_to
from portal.lists import drafts
from portal.lists import sent as sent_lists
from portal.lists.checking import ListEntry
from portal.lists.choosing import Choice, digest_of
from portal.lists.matching import HOLDERS
from portal.lists.parsing.errors import FileTooLarge
from portal.lists.parsing.reading import read_list
from portal.lists.parsing.tables.columns import describe_columns, other_phones_for, why_unclear
from portal.lists.parsing.writing import Cell, PhoneCell
from portal.lists.sending import confirm_draft
from portal.sms.limits import next_morning
from portal.sms.stops import stops_by_phone
from portal.sms.texts import invitation_text, parts_of
from portal.staff.from_a_list import StaffChoice, count_saved_rows
from portal.web.lists import edits
from portal.web.lists.of_staff import keep_ticks, report_saved, save_staff, staff_context
from portal.web.lists.sent import news_of
from portal.web.shared.company_guard import company_blueprint, current_access, current_actor
from portal.web.shared.downloads import table_file
from portal.web.shared.forms import errors_by_field, form_terms
from portal.web.shared.stale_forms import is_edited

bp = company_blueprint("lists", "/import", Permission.MANAGE_USERS)

_ROWS_A_PAGE = 200
_FIXES_A_PAGE = 50
_LISTS_SHOWN = 10
_NOT_SENT = N_("Your changes have been checked. They have not been sent yet.")
_NOT_SAVED = N_("Your changes have been checked. They have not been saved to Team yet.")


class ListChanged(ConcurrencyConflict):
    message = N_("The list has changed, so nothing was sent. Check it again")


class ListAlreadySent(ConcurrencyConflict):
    message = N_("This list had already gone, so nothing more was sent")


@bp.get("")
def form(errors: dict[str, str] | None = None) -> str:
    with transaction():
        lists = sent_lists.latest_lists(current_access(), _LISTS_SHOWN)
        unfinished = drafts.unfinished_drafts(current_actor())
    return render_template("lists/form.html", lists=lists, unfinished=unfinished, errors=errors)


@bp.post("")
def upload() -> ResponseReturnValue:
    file, text = request.files.get("file"), request.form.get("text", "")
    field = "text" if text.strip() and not file else "file"
    try:
        if bool(file) == bool(text.strip()):
            raise InvalidInput.at(field, gettext("Either choose a file or paste a list"))
        parsed = read_list(file.read() if file else text, current_actor().company_id)
        source = (file.filename or "") if file else ""
        is_staff = request.form.get("kind") == "staff"
        with transaction():
            draft_id = drafts.start_draft(current_actor(), source, *parsed, is_staff=is_staff)
            if is_staff:
                count_saved_rows(current_actor(), draft_id)
    except (InvalidInput, FileTooLarge, ReadersBusy, drafts.TooManyDrafts) as refusal:
        message = refusal.faults[0].message if isinstance(refusal, InvalidInput) else refusal.title
        return form({field: message}), refusal.status
    return _back_to(draft_id)


@bp.post("/<id:draft_id>/delete")
def delete(draft_id: UUID) -> ResponseReturnValue:
    with transaction():
        drafts.delete_draft(current_actor(), draft_id)
    return redirect(url_for(".form"), 303)


@bp.get("/<id:draft_id>")
def preview(draft_id: UUID, refusal: Refusal | None = None) -> ResponseReturnValue:
    access = current_access()
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
        sent = sent_lists.find_list(access, draft_id)
        news = sent and news_of(sent, draft)
        if draft.is_sending:
            return render_template("lists/sent.html", news=news, draft=draft)
        entries = draft.entries
        of_its_kind = (
            staff_context(access, draft) if draft.is_staff else _inviting(access, draft, entries)
        )
        roles = roles_to_offer(access)
    lines, layout = draft.lines, draft.layout
    columns = describe_columns(lines, layout)
    start = _first_shown(len(entries))
    typed = edits.typed_rows()
    edited = {request.args.get("edit"), *_with_typed_text(typed)}
    page = render_template(
        "lists/preview.html",
        draft=draft,
        news=news,
        entries=entries,
        version=edits.columns_version(layout, columns),
        columns=columns,
        has_other_phones=bool(layout.other_phones or other_phones_for(lines, layout)),
        why_unclear=why_unclear(lines, layout) if layout.phone is None else None,
        to_fix=[entry for entry in entries if entry.is_ticked and not entry.phone][:_FIXES_A_PAGE],
        to_edit=[entry for entry in entries if entry.key in edited],
        typed=typed,
        ticked=[entry for entry in entries if entry.is_ticked],
        marked=[entry for entry in entries if entry.left_out_because],
        shown=entries[start : start + _ROWS_A_PAGE],
        start=start,
        step=_ROWS_A_PAGE,
        roles=roles,
        refusal=refusal,
        errors=errors_by_field(refusal),
        **of_its_kind,
    )
    return page, refusal.status if refusal else 200


def _inviting(access: Access, draft: drafts.Draft, entries: list[ListEntry]) -> dict[str, object]:
    choice = Choice.among(access, entries, draft.settled)
    sms = invitation_text(access.company.name_in_sms, link_to(uuid4()))
    return {
        "choice": choice,
        "counts": Counter(verdict for _, verdict in choice.judged.values()),
        "digest_of": digest_of,
        "stopped": stops_by_phone(access.company.id, {e.phone for e in entries if e.phone}),
        "room": invitation_quota(access.company.id).left(),
        "sms": sms,
        "parts": parts_of(sms),
        "morning": next_morning(access.company),
    }


@bp.get("/<id:draft_id>/left-out.<any(csv, xlsx):extension>")
def left_out(draft_id: UUID, extension: str) -> Response:
    """Downloads the rows left out, under titles that let the file be mended and uploaded again."""
    access = current_access()
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
        reasons = _left_out(access, draft)
    more = {
        "external_id": gettext("Id in your system"),
        "office": gettext("Office"),
        "role": gettext("Role"),
        "email": gettext("E-mail"),
        "started": gettext("Start date"),
    }
    more = {name: title for name, title in more.items() if getattr(draft.layout, name) is not None}

    def rows() -> Iterator[list[Cell]]:
        for entry, why in reasons:
            phone = PhoneCell(entry.phone) if entry.phone else entry.written_phone
            details = (getattr(entry, name) for name in more)
            yield [entry.number, entry.name, phone, *details, why]

    header = [gettext("Row"), gettext("Name"), gettext("Phone"), *more.values(), gettext("Reason")]
    return table_file("left-out", extension, header, rows())


def _left_out(access: Access, draft: drafts.Draft) -> list[tuple[ListEntry, str | None]]:
    if draft.is_staff:
        staff = StaffChoice.of(access, draft)
        return [(entry, staff.why_not(entry)) for entry in staff.left_out(draft.entries)]
    choice = Choice.among(access, draft.entries, draft.settled)
    sent = sent_lists.find_list(access, draft.id)
    invited = sent_lists.totals_of(access, sent).phones if sent else set()
    return [(entry, choice.why_not(entry)) for entry in choice.left_out(draft.entries, invited)]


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
    """Saves the changes, or sends.

    Changes that come with Send are only checked: none goes unseen.
    """
    saved = None
    try:
        with transaction():  # one, so that another tab's role cannot get in between
            is_changed = _take_changes(draft_id, with_columns=is_edited())
            is_staff = drafts.get_draft(current_actor(), draft_id).is_staff
            if "openOffices" in request.form:
                drafts.open_named_offices(
                    current_actor(), draft_id, request.form.getlist("lacking")
                )
            elif "confirm" in request.form and not is_changed:
                if is_staff:
                    saved = save_staff(draft_id)
                else:
                    _confirm(draft_id)
    except Refusal as refusal:
        if not (isinstance(refusal, ListAlreadySent) and _went_as_asked(draft_id)):
            return preview(draft_id, refusal)
        flash(refusal.title, "info")
        return _back_to(draft_id)
    if saved is not None:
        report_saved(saved)
    elif is_changed:
        flash(gettext(_NOT_SAVED if is_staff else _NOT_SENT), "info")
    return _back_to(draft_id)


def _take_changes(draft_id: UUID, *, with_columns: bool) -> bool:
    """Saves all that was set, whichever button was pressed: the page is one form."""
    actor, is_changed = current_actor(), False
    draft = drafts.get_draft(actor, draft_id, lock=True)
    if draft.is_sending:
        return False
    if "revision" in request.form or not with_columns:
        terms, typed = Terms.read(form_terms()), edits.typed_rows()
        shown = draft.target_role_id, draft.office_id
        is_changed = drafts.amend_draft(actor, draft_id, terms, typed)
        # A staff row's verdict names its role and office, so other ones must be seen first.
        is_changed |= draft.is_staff and shown != (draft.target_role_id, draft.office_id)
        is_changed |= draft.settle("office", edits.settled_words("office"))
        is_changed |= draft.settle("role", edits.settled_words("role"))
        is_changed |= draft.settle_holders(edits.settled_words(HOLDERS))
    keep_ticks(draft)
    if "shown-inTheMorning" in request.form:
        draft.waits_for_morning = "inTheMorning" in request.form
    if with_columns:
        columns = describe_columns(draft.lines, draft.layout)
        edits.columns_version(draft.layout, columns).require_shown()
        drafts.choose_columns(actor, draft_id, edits.chosen_columns())
    return is_changed or with_columns


def _confirm(draft_id: UUID) -> None:
    revision = request.form.get("revision", type=int)
    if not confirm_draft(
        current_actor(),
        draft_id,
        revision,
        in_the_morning="inTheMorning" in request.form,
        despite_warnings=request.form["confirm"] == "all",
        as_many_as_fit=request.form["confirm"] == "fit",
        listed=request.form.getlist("listed"),
    ):
        draft = drafts.get_draft(current_actor(), draft_id)
        raise ListAlreadySent if draft.to_send and draft.revision != revision else ListChanged


def _went_as_asked(draft_id: UUID) -> bool:
    """Whether the list went on the form's terms, so that its result answers this repeat too."""
    with transaction():
        draft = drafts.get_draft(current_actor(), draft_id)
    return all(getattr(draft, name) == value for name, value in Terms.read(form_terms()))


def _with_typed_text(typed: dict[str, dict[str, str]]) -> list[str]:
    """The rows on which the refused form had text typed, which must then stay in view."""
    return [key for key, fields in typed.items() if fields.keys() - {"ticked"}]


def _first_shown(count: int) -> int:
    """The index of the page's first row, or 0 if other columns or an erasure shortened the list."""
    start = request.args.get("from", 0, type=int)
    return start if 0 <= start < count else 0


def _back_to(draft_id: UUID) -> ResponseReturnValue:
    start = request.form.get("from", request.args.get("from", type=int), type=int)
    query = {"from": start or None, "edit": request.form.get("edit")}
    return redirect(url_for(".preview", draft_id=draft_id, **query), 303)  # type: ignore[arg-type]
