"""Writes `InvitationDocument`s straight from rows. Objects would take most of the time."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic.alias_generators import to_camel
from sqlalchemy import SQLColumnExpression, Text, Uuid, null
from sqlalchemy.orm import InstrumentedAttribute

from portal.api.documents import InvitationDocument
from portal.invitations.links import link_to
from portal.invitations.models import CURRENT_STATUS, Invitation
from portal.invitations.reading.queries import list_of_columns
from portal.sms.queries import latest_sms_status

_NOT_BY_NAME: dict[str, SQLColumnExpression[Any]] = {
    "invitation_id": Invitation.id,
    "status": CURRENT_STATUS,
    "link": null(),
    "sms_status": latest_sms_status(),
    "metadata": Invitation.custom_data,
}
_FIELDS = InvitationDocument.model_fields
_KEYS = [to_camel(name) for name in _FIELDS]


def _column(field: str) -> SQLColumnExpression[Any]:
    if field in _NOT_BY_NAME:
        return _NOT_BY_NAME[field]
    column: InstrumentedAttribute[Any] = getattr(Invitation, field)
    return column.cast(Text) if isinstance(column.type, Uuid) else column  # as it will leave


ROWS = list_of_columns(*map(_column, _FIELDS))


def documents_of(rows: Iterable[Sequence[Any]]) -> list[dict[str, Any]]:
    documents = [dict(zip(_KEYS, row, strict=True)) for row in rows]
    for document in documents:
        document["link"] = link_to(document["invitationId"])
        document["metadata"] = document["metadata"] or {}
    return documents
