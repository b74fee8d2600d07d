"""A change of access goes ahead only with the consequences that its page listed."""

from collections.abc import Callable, Collection
from uuid import UUID

from flask import render_template, request
from flask.typing import ResponseReturnValue

from portal.companies.access import Actor
from portal.core.db.session import transaction
from portal.core.errors import ConcurrencyConflict
from portal.core.i18n import N_
from portal.invitations.reading.queries import live_among
from portal.invitations.reading.views import InvitationView
from portal.team.rehearsing import Consequences, carry_out
from portal.web.shared.company_guard import current_access
from portal.web.shared.double_submit import is_from_a_page

LISTED_BY_NAME = 20

_OF_THE_LAST_PAGE = {"csrf_token", "submission", "agreed"}


class NotAgreed(ConcurrencyConflict):
    message = N_("Things have changed since that page, so nothing was done. Check again")

    def __init__(self, consequences: Consequences) -> None:
        self.consequences = consequences


def do_as_agreed(actor: Actor, action: Callable[[], object], *, always_ask: bool = False) -> None:
    """Does the action, or raises NotAgreed to roll it back. Mild consequences need no question."""
    consequences = carry_out(actor, action)
    must_ask = is_from_a_page() and (always_ask or consequences.are_grave)
    if must_ask and consequences.digest not in request.form.getlist("agreed"):
        raise NotAgreed(consequences)


def ask_to_agree(refusal: NotAgreed, template: str, **context: object) -> ResponseReturnValue:
    """A page that lists the consequences, and sends the same form again."""
    with transaction():
        invitations = first_by_name(refusal.consequences.invitation_ids)
    return render_template(
        template,
        consequences=refusal.consequences,
        invitations=invitations,
        resent=[pair for pair in request.form.items(True) if pair[0] not in _OF_THE_LAST_PAGE],
        **context,
    )


def first_by_name(invitation_ids: Collection[UUID]) -> list[InvitationView]:
    return list(live_among(current_access(), invitation_ids, LISTED_BY_NAME).items)
