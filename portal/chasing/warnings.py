"""What a company knows against inviting a number. Every way of inviting shows it."""

import enum
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import select

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.events import Cause
from portal.companies.members.queries import NAME_IN_TEAM
from portal.companies.models import Membership, MembershipStatus
from portal.companies.queries import members_seen_by, phones_of_members
from portal.core.db.session import db, is_one_of
from portal.core.i18n import N_, gettext
from portal.core.text import are_one_name
from portal.invitations.corrections import latest_invitations
from portal.invitations.models import Status
from portal.sms.outcomes import Reason
from portal.sms.stops import stops_by_phone

_HAS_LEFT = (Membership.status == MembershipStatus.ENDED) & Membership.end_cause.is_distinct_from(
    Cause.MERGED
)


class Against(enum.Enum):
    CORRECTED = N_("This number was corrected as wrong")
    WRONG_PERSON = N_("Answered “This is not me”: no SMS will go")
    OPTED_OUT = N_("Has refused your SMS: none will go")
    DECLINED = N_("Declined the last invitation")


class InviteWarning(NamedTuple):
    about_the_number: Against | None  # the weightiest
    was_removed: bool
    why_removed: str | None
    is_stopped: bool

    @property
    def is_a_wrong_number(self) -> bool:
        return self.about_the_number is Against.CORRECTED

    def for_a_new_person(self) -> "InviteWarning | None":
        """Without the removal, which was of the number's earlier holder."""
        return self._replace(was_removed=False, why_removed=None) if self.about_the_number else None

    @property
    def words(self) -> str:
        said = [gettext(self.about_the_number.value)] if self.about_the_number else []
        if self.why_removed:
            said.append(gettext("Was removed from the team: %(reason)s", reason=self.why_removed))
        elif self.was_removed:
            said.append(gettext("Was removed from the team"))
        return ". ".join(said)


def warnings_about(access: Access, phones: Collection[str]) -> dict[str, InviteWarning]:
    """A warning for each phone that has one."""
    stops = stops_by_phone(access.company.id, phones)  # a stop holds for every office
    latest = latest_invitations(access, phones)
    removed, warnings = _removals(access, phones), {}
    for phone in {*latest, *stops, *removed}:
        last, against = latest.get(phone), None
        if last and last.replaced_by_id:
            against = Against.CORRECTED
        elif phone in stops:
            is_disowned = stops[phone] is Reason.WRONG_PERSON
            against = Against.WRONG_PERSON if is_disowned else Against.OPTED_OUT
        elif last and last.status is Status.DECLINED:
            against = Against.DECLINED
        if against or phone in removed:
            warnings[phone] = InviteWarning(
                against, phone in removed, removed.get(phone), phone in stops
            )
    return warnings


def former_holders(access: Access, phones: Collection[str]) -> dict[str, str | None]:
    """The name of the former member who last had each number here, unless a member has it now."""
    query = (
        select(Membership.known_phone, NAME_IN_TEAM)
        .join_from(Membership, User)
        .where(members_seen_by(access), _HAS_LEFT, is_one_of(Membership.known_phone, phones))
    )
    holders = dict(db.session.execute(query.order_by(Membership.ended_at)).all())
    in_the_team = phones_of_members(access, list(holders)) if holders else set()
    return {phone: name for phone, name in holders.items() if phone not in in_the_team}


def holders_in_doubt(
    access: Access, names_by_phone: Mapping[str, str | None]
) -> dict[str, str | None]:
    """Those of `former_holders` whose name is not the one given: a manager must say who it is."""
    holders = former_holders(access, names_by_phone)
    return {
        phone: name
        for phone, name in holders.items()
        if not are_one_name(names_by_phone[phone], name)
    }


def _removals(access: Access, phones: Collection[str]) -> dict[str, str | None]:
    """Why each removed member was removed, by the number that they had on their last day."""
    query = select(Membership.known_phone, Membership.end_reason).where(
        members_seen_by(access),
        Membership.status == MembershipStatus.ENDED,
        Membership.end_cause == Cause.REMOVED,
        is_one_of(Membership.known_phone, phones),
    )
    return dict(db.session.execute(query.order_by(Membership.ended_at)).all())
