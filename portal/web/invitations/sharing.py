"""An invitation's link, ready for a manager to pass on."""

from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote_plus

from portal.invitations.links import link_to, short_id
from portal.invitations.reading.views import InvitationView
from portal.sms.texts import invitation_text

_quoted = lru_cache(maxsize=64)(quote_plus)  # the rows of a list differ only in the id at the end


class Ways(NamedTuple):
    link: str
    telegram: str
    whatsapp: str


def ways_to_share(view: InvitationView) -> Ways:
    invitation, name = view.invitation, view.company.name
    link, end = link_to(invitation.id), short_id(invitation.id)
    text = invitation_text(name, link, invitation.locale)
    url, words = (_quoted(each.removesuffix(end)) + end for each in (link, text))
    return Ways(
        link,
        f"https://t.me/share/url?url={url}&text={_quoted(name)}",
        f"https://wa.me/{invitation.phone_number.removeprefix('+')}?text={words}",
    )
