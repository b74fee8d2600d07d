"""What a company already knows against texting a number, for every way of inviting."""

import enum
from collections.abc import Collection
from uuid import UUID

from portal.companies.access import Access, Actor, authorize
from portal.companies.models import Permission
from portal.core.errors import Refusal
from portal.core.i18n import N_, gettext
from portal.invitations import batches
from portal.invitations.corrections import last_words
from portal.invitations.model import Invitation, Status
from portal.invitations.queries import invitations_seen_by, views_for
from portal.notifications.outcomes import Reason
from portal.notifications.resending import SmsStopped
from portal.notifications.stops import stops_by_invitation, stops_by_phone


class Caution(enum.Enum):
    CORRECTED = N_("This number was corrected as wrong")
    WRONG_PERSON = N_("Answered “This is not me”: no SMS will go")
    OPTED_OUT = N_("Has refused your SMS: none will go")
    DECLINED = N_("Declined the last invitation")

    @property
    def words(self) -> str:
        return gettext(self.value)


def cautions_about(access: Access, phones: Collection[str]) -> dict[str, Caution]:
    """The weightiest for each phone that has any."""
    stops, cautions = stops_by_phone(access.company.id, phones), {}
    last_seen = last_words(access.company.id, phones, invitations_seen_by(access))
    for phone in {*last_seen, *stops}:  # a stop holds for every office
        last = last_seen.get(phone)
        if last and last.replaced_by_id:
            cautions[phone] = Caution.CORRECTED
        elif phone in stops:
            is_disowned = stops[phone] is Reason.WRONG_PERSON
            cautions[phone] = Caution.WRONG_PERSON if is_disowned else Caution.OPTED_OUT
        elif last and last.status is Status.DECLINED:
            cautions[phone] = Caution.DECLINED
    return cautions


def invite_again(
    actor: Actor, invitation_ids: Collection[UUID], *, even_without_sms: bool
) -> list[Invitation | Refusal]:
    """Passes over those who have stopped the SMS, unless the manager knows that none will go."""
    own = views_for(authorize(actor, Permission.MANAGE_USERS), invitation_ids).keys()
    stopped = {} if even_without_sms else stops_by_invitation(own)
    return [*batches.invite_again(actor, own - stopped.keys()), *[SmsStopped()] * len(stopped)]
