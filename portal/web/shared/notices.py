"""The notice after something was done to several rows."""

from collections.abc import Sequence

from flask import flash

from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import gettext
from portal.invitations.inviting.quota import TooManyInvitations
from portal.web.shared.company_guard import current_access

_NAMED = 5


def report_results(succeeded: int, done: str, refusals: list[Refusal]) -> None:
    if refusals:
        reasons = ". ".join(dict.fromkeys(map(in_words, refusals)))
        skipped = gettext("Skipped: %(count)d. %(reasons)s.", count=len(refusals), reasons=reasons)
        done = f"{done} {skipped}"
    flash(done, "success" if succeeded else "info")


def report_passed_over(people: Sequence[tuple[str, str]]) -> None:
    """Names the first few, each with why."""
    if people:
        named = [f"{person} — {why}." for person, why in people[:_NAMED]]
        if more := len(people) - len(named):
            named.append(gettext("…and %(count)d more", count=more))
        flash(" ".join([gettext("Passed over: %(count)d.", count=len(people)), *named]), "warning")


def in_words(refusal: Refusal) -> str:
    """A refusal's text for a notice, where no field stands by to take a fault and no link can."""
    if isinstance(refusal, TooManyInvitations) and not current_access().company.is_verified:
        higher = gettext(
            "A verified company may invite more. An owner can ask for that in Settings."
        )
        return f"{refusal.title}. {higher.rstrip('.')}"
    return refusal.faults[0].message if isinstance(refusal, InvalidInput) else refusal.title
