"""An invitation's link, ready for a manager to pass on."""

from typing import NamedTuple
from urllib.parse import urlencode

from portal.invitations.links import link_to
from portal.invitations.views import InvitationView
from portal.notifications.texts import invitation_text


class Ways(NamedTuple):
    link: str
    telegram: str
    whatsapp: str


def ways_to_share(view: InvitationView) -> Ways:
    invitation, link = view.invitation, link_to(view.invitation.id)
    text = invitation_text(view.company.name, link, invitation.locale)
    return Ways(
        link,
        "https://t.me/share/url?" + urlencode({"url": link, "text": view.company.name}),
        f"https://wa.me/{invitation.phone_number.removeprefix('+')}?" + urlencode({"text": text}),
    )
