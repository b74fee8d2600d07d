"""The page that shows whom a round of SMS would reach and what it costs, and then sends it."""

from collections.abc import Callable

from flask import flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from portal.companies.locks import Lock
from portal.core.db.session import transaction
from portal.core.errors import Refusal
from portal.core.i18n import gettext
from portal.sms.limits import next_morning
from portal.sms.rounds import OthersWouldBeTexted, Round


def confirm_and_send(plan: Callable[[Lock], Round], way_out: str) -> ResponseReturnValue:
    listed, refusal = request.form.get("listed"), None
    try:
        with transaction():
            round_ = plan(Lock.NONE if listed is None else Lock.BATCH)
            if listed is not None:
                count = round_.send(listed, in_the_morning="inTheMorning" in request.form)
    except OthersWouldBeTexted as changed:
        refusal = changed
    except Refusal as refused:
        flash(refused.title, "error")
        return redirect(way_out, 303)
    if listed is not None and not refusal:
        flash(gettext("SMS queued: %(count)d.", count=count), "success")
        return redirect(way_out, 303)
    page = render_template(
        "team/texting.html",
        texting=round_,
        morning=next_morning(round_.company),
        way_out=way_out,
        refusal=refusal,
    )
    return page, refusal.status if refusal else 200
