"""A list that has gone: how its invitations and their SMS stand."""

from typing import NamedTuple
from uuid import UUID

from flask import render_template
from flask.typing import ResponseReturnValue

from portal.companies.models import Permission
from portal.core.db.session import transaction
from portal.lists.drafts import Draft
from portal.lists.sent import SentList, Totals, draft_of, get_list, totals_of
from portal.web.shared.company_guard import company_blueprint, current_access
from portal.web.shared.polling import unless_unchanged

bp = company_blueprint("sent_lists", "/lists", Permission.MANAGE_USERS)


class News(NamedTuple):
    sent: SentList
    totals: Totals
    digest: str


@bp.get("/<id:list_id>")
def show(list_id: UUID) -> ResponseReturnValue:
    with transaction():
        sent = get_list(current_access(), list_id)
        draft = draft_of(sent)
        news = news_of(sent, draft)
    return render_template("lists/sent.html", news=news, draft=draft)


def news_of(sent: SentList, draft: Draft | None) -> News:
    totals = totals_of(current_access(), sent)
    counts = sorted(totals.answers.items()), sorted(totals.sms.items())
    return News(sent, totals, unless_unchanged(counts, draft and (draft.sent, draft.to_send)))
