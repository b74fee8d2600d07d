"""Importing a list: upload, check, fix, confirm."""

from collections import Counter, defaultdict
from uuid import UUID, uuid4

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.companies.roles import roles_to_offer
from portal.core.database import transaction
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.invitations.inviting import Terms
from portal.invitations.links import link_to
from portal.invitations.preview import Verdict
from portal.notifications.limits import next_morning
from portal.notifications.texts import invitation_text
from portal.rosters.columns import describe_columns, why_unclear
from portal.rosters.reading import FileTooLarge, read_file, read_text
from portal.web.dashboard import company_blueprint, current_access, current_actor
from portal.web.forms import errors_by_field, form_terms
from portal.workflows.imports import drafts
from portal.workflows.imports.checking import judge
from portal.workflows.imports.sending import confirm_draft

bp = company_blueprint("roster", "/import", Permission.MANAGE_USERS)

_ROWS_A_PAGE = 200
_FIXES_A_PAGE = 50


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
        roles = roles_to_offer(access)
    lines, layout = draft.lines, draft.layout
    start = max(request.args.get("from", 0, type=int), 0)
    page = render_template(
        "roster/preview.html",
        draft=draft,
        columns=describe_columns(lines, layout),
        why_unclear=why_unclear(lines, layout) if layout.phone is None else None,
        counts=Counter(verdict for _, verdict in judged),
        to_fix=[row for row, verdict in judged if verdict is Verdict.INVALID][:_FIXES_A_PAGE],
        shown=judged[start : start + _ROWS_A_PAGE],
        start=start,
        step=_ROWS_A_PAGE,
        roles=roles,
        sms=invitation_text(access.company.name, link_to(uuid4())),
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
            drafts.choose_columns(current_actor(), draft_id, fields)
    except InvalidInput as invalid:  # other columns may hold more people than a list may
        flash(invalid.faults[0].message, "error")
    else:
        flash(gettext("The list has been checked again."), "info")
    return _back_to(draft_id)


@bp.post("/<id:draft_id>")
def amend_or_confirm(draft_id: UUID) -> ResponseReturnValue:
    """Nothing is sent unseen: if Send comes with fixes not yet checked, they are checked first."""
    actor, is_stale = current_actor(), False
    try:
        with transaction():
            is_fixed = drafts.amend_draft(actor, draft_id, Terms.read(form_terms()), _typed_rows())
        if "confirm" in request.form and not is_fixed:
            with transaction():
                is_confirmed = confirm_draft(
                    actor,
                    draft_id,
                    request.form.get("revision", type=int),
                    in_the_morning="inTheMorning" in request.form,
                )
                # A second tap is stale too, but the page already tells how the first went.
                is_stale = not (is_confirmed or drafts.get_draft(actor, draft_id).to_send)
    except Refusal as refusal:
        return preview(draft_id, refusal)
    if is_fixed:
        flash(gettext("Your fixes have been checked. Nothing has been sent yet."), "info")
    elif is_stale:
        flash(gettext("The list has changed, so nothing was sent. Check it again."), "info")
    return _back_to(draft_id)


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
