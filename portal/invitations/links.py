"""The address in the SMS. It identifies an invitation and signs nobody in."""

import base64
import re
from uuid import UUID

from portal.core.urls import without_trailing_marks
from portal.settings import current_settings

_SHORT_ID = re.compile(r"[A-Za-z0-9_-]{22}")


def link_to(invitation_id: UUID) -> str:
    return link_prefix() + short_id(invitation_id)


def link_prefix() -> str:
    return f"{current_settings().base_url}/i/"


def short_id(invitation_id: UUID) -> str:
    return base64.urlsafe_b64encode(invitation_id.bytes)[:22].decode()


def read_link_id(text: str) -> UUID | None:
    """Reads either spelling of the id."""
    text = without_trailing_marks(text)
    if _SHORT_ID.fullmatch(text):
        return UUID(bytes=base64.urlsafe_b64decode(text + "=="))
    try:
        return UUID(text)
    except ValueError:
        return None
