"""Writes `InvitationDocument`s straight from rows, for `json_answer`. Checking them is slow."""

from collections.abc import Iterable, Sequence
from dataclasses import make_dataclass
from itertools import starmap
from typing import Any
from uuid import UUID

from pydantic.alias_generators import to_camel
from sqlalchemy import SQLColumnExpression, null

from portal.api.documents import InvitationDocument
from portal.invitations.links import link_prefix, short_id
from portal.invitations.models import CURRENT_STATUS, Invitation
from portal.invitations.reading.queries import list_of_columns
from portal.sms.queries import latest_sms_status

_FILLED_IN = ("invitation_id", "created_at", "company_id", "link")  # each is slow to load again
_NOT_BY_NAME: dict[str, SQLColumnExpression[Any]] = {
    **dict.fromkeys(_FILLED_IN, null()),
    "status": CURRENT_STATUS,
    "sms_status": latest_sms_status(),
    "metadata": Invitation.custom_data,
}
_FIELDS = InvitationDocument.model_fields
# A row ends with its order's two columns, and `json_answer` leaves out what begins with "_".
_Written = make_dataclass("Written", [*map(to_camel, _FIELDS), "_time", "_id"])


ROWS = list_of_columns(
    *(_NOT_BY_NAME[name] if name in _NOT_BY_NAME else getattr(Invitation, name) for name in _FIELDS)
)


def documents_of(rows: Iterable[Sequence[Any]], company_id: UUID) -> list[Any]:
    documents, prefix = list(starmap(_Written, rows)), link_prefix()
    for document in documents:
        document.invitationId, document.createdAt = document._id, document._time
        document.companyId, document.link = company_id, prefix + short_id(document._id)
        document.metadata = document.metadata or {}
    return documents
