"""The part of a list's page that is for existing staff, and its Save."""

from collections import Counter
from uuid import UUID

from flask import flash, request

from portal.companies.access import Access
from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_, gettext
from portal.invitations.inviting.batches import MAX_BATCH_ITEMS
from portal.invitations.inviting.preview import Verdict
from portal.lists.drafts import Draft
from portal.staff import from_a_list
from portal.staff.from_a_list import StaffChoice
from portal.staff.planning import StaffResult
from portal.team.bulk import MAX_AT_ONCE
from portal.web.shared.company_guard import current_actor

_MISSING = "missing"  # in a draft's `settled`: the ids that are ticked


class StaffChanged(ConcurrencyConflict):
    message = N_("The list or the team has changed, so nothing was saved. Check it again")


def staff_context(access: Access, draft: Draft) -> dict[str, object]:
    entries = draft.entries
    return {
        "choice": StaffChoice.of(access, draft),
        "counts": Counter(
            Verdict.INVALID for entry in entries if entry.is_ticked and not entry.phone
        ),
        "missing": from_a_list.missing_from(access, entries),
        "ticked_missing": draft.settled.get(_MISSING, {}),
        "digest_of": from_a_list.digest_of,
        "at_once": MAX_BATCH_ITEMS,
    }


def keep_ticks(draft: Draft) -> None:
    """Keeps the ticks on people who are missing from the list, whichever button was pressed."""
    if "shown-missing" in request.form:
        ticked = request.form.getlist("selected", type=UUID)[: 2 * MAX_AT_ONCE]
        draft.settled = draft.settled | {_MISSING: dict.fromkeys(map(str, ticked), "")}


def save_staff(draft_id: UUID) -> Counter[StaffResult]:
    done = from_a_list.save_list(
        current_actor(),
        draft_id,
        request.form.getlist("listed"),
        despite_warnings=request.form["confirm"] == "all",
    )
    if done is None:
        raise StaffChanged
    return done


def report_saved(done: Counter[StaffResult]) -> None:
    added, updated = done[StaffResult.CREATED], done[StaffResult.UPDATED]
    if added or updated:
        flash(
            gettext("Added: %(added)d. Updated: %(updated)d.", added=added, updated=updated),
            "success",
        )
    else:
        flash(gettext("Nothing has been changed."), "info")
    if "selected" in request.form:
        flash(gettext("Those whom you ticked are still in Team. Remove them below."), "info")
