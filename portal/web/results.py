"""The notice after something was done to several rows."""

from flask import flash

from portal.core.errors import Refusal
from portal.core.i18n import gettext


def report_results(succeeded: int, done: str, refusals: list[Refusal]) -> None:
    if refusals:
        reasons = ". ".join(dict.fromkeys(refusal.title for refusal in refusals))
        skipped = gettext("Skipped: %(count)d. %(reasons)s.", count=len(refusals), reasons=reasons)
        done = f"{done} {skipped}"
    flash(done, "success" if succeeded else "info")
