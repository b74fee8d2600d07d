"""The filters in the URL of the invitations list, which its export shares."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, true

from portal.notifications.queries import not_delivered
from portal.web.dashboard import current_actor
from portal.web.forms import query_fields

NOT_DELIVERED_TAB = "NotDelivered"


class Wanted(NamedTuple):
    fields: dict[str, str | None]
    also: ColumnElement[bool]


def wanted_invitations() -> Wanted:
    fields = query_fields("status", "q", "cursor")
    if fields["status"] == NOT_DELIVERED_TAB:
        return Wanted(fields | {"status": None}, not_delivered(current_actor().company_id))
    return Wanted(fields, true())
