"""A company's change feed."""

from flask import Blueprint, request
from flask.typing import ResponseReturnValue

from portal.api.credentials import caller_in_company
from portal.api.documents import FeedDocument, FeedItem
from portal.api.inputs import query_fields
from portal.api.openapi.described import described
from portal.api.opened_to import opened_to
from portal.companies.api_keys import Scope
from portal.integrations.feed import FeedRequest, read_feed

bp = Blueprint("events", __name__, url_prefix="/companies/my/events")


@bp.get("")
@opened_to(Scope.READ_EVENTS, member_key=True)
@described("Read the change feed", query=FeedRequest, gives=FeedDocument)
def index() -> ResponseReturnValue:
    """Oldest first, with none skipped. No items means that you have caught up.

    Also needs `identity.integrations.manage`.
    """
    types = ",".join(request.args.getlist("types")) or None  # clients repeat it, or use commas
    events = read_feed(caller_in_company(), {**query_fields(), "types": types})
    return FeedDocument(items=[FeedItem.of(event) for event in events]).as_json()
