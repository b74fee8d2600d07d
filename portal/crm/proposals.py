"""Which of the CRM's users the portal takes each person for. It changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import CompoundSelect, exists, select, union

from portal.accounts.users import User
from portal.companies.access import Access
from portal.companies.events import Cause
from portal.companies.members.queries import KNOWN_PHONE, NAME_IN_TEAM
from portal.companies.members.staff_records import IS_WAITING, StaffRecord
from portal.companies.models import Membership
from portal.companies.offices import office_names
from portal.core.db.session import db
from portal.core.text import are_one_name, search_key
from portal.crm.connector import CrmUser, Department
from portal.crm.models import EVERYONE_ELSE, Connection, Link, StaffMatch
from portal.crm.states import HAS_ACCESS, IS_IN_THE_TEAM, MAY_HAVE_A_USER, links_with_members


class Person(NamedTuple):
    id: UUID  # a member's user id, or a staff record's
    name: str | None
    phone_number: str
    email: str | None
    is_email_approved: bool
    has_access: bool = True
    has_left: bool = False
    is_member: bool = True


class Proposal(NamedTuple):
    person: Person
    user: CrmUser | None
    is_by_phone: bool = False

    @property
    def is_likely(self) -> bool:
        """Whether to tick it. People edit their own phone in the CRM, so the names must agree."""
        theirs, ours = self.user and self.user.name, self.person.name
        return are_one_name(ours, theirs) or are_one_name(theirs, ours)


def propose_people(connection: Connection, users: Sequence[CrmUser]) -> list[Proposal]:
    """A proposal for each unmatched person, with a user only where just one fits just them."""
    by_contact = defaultdict[str, list[CrmUser]](list)
    for user in free_users(connection, users):
        if user.is_active and user.is_employee:
            for contact in filter(None, (*user.phones, user.email)):
                by_contact[contact].append(user)

    def candidates(person: Person) -> set[CrmUser]:
        email = person.email if person.is_email_approved else None
        return {*by_contact.get(person.phone_number, ()), *by_contact.get(email or "", ())}

    people = [*_unmatched_members(connection), *_unmatched_staff(connection)]
    found = [(person, candidates(person)) for person in people if not person.has_left]
    of_the_team = {user for _, theirs in found for user in theirs}
    leavers = ((person, candidates(person) - of_the_team) for person in people if person.has_left)
    found += [(person, theirs) for person, theirs in leavers if theirs]
    claims = Counter(user for _, theirs in found for user in theirs)
    proposals = []
    for person, theirs in found:
        only = next((user for user in theirs if len(theirs) == claims[user] == 1), None)
        proposals.append(Proposal(person, only, bool(only and person.phone_number in only.phones)))
    return sorted(proposals, key=lambda proposal: search_key(proposal.person.name or ""))


def propose_departments(
    access: Access, connection: Connection, departments: Sequence[Department]
) -> dict[str, str]:
    """What is saved or, at first, the root and each office's namesake."""
    if connection.is_started:
        return connection.departments
    names = Counter(search_key(each.name) for each in departments)
    by_name = {key: d.id for d in departments if names[key := search_key(d.name)] == 1}
    offices = {str(id_): search_key(name) for id_, name in office_names(access).items()}
    root = next((each.id for each in departments if each.is_root), "")
    return {EVERYONE_ELSE: root} | {id_: by_name[n] for id_, n in offices.items() if n in by_name}


def free_users(connection: Connection, users: Sequence[CrmUser]) -> list[CrmUser]:
    taken = taken_user_ids(connection)
    return [user for user in users if user.id not in taken]


def taken_user_ids(connection: Connection) -> set[str | None]:
    """A dismissed leaver's is not among them: the person may come back with another account."""
    of_members = links_with_members(Link.crm_user_id).where(
        Link.connection_id == connection.id, IS_IN_THE_TEAM | Link.is_dismissed.is_not(True)
    )
    of_staff = select(StaffMatch.crm_user_id).join(StaffRecord).where(IS_WAITING)
    taken: CompoundSelect[str | None] = union(
        of_members, of_staff.where(StaffMatch.connection_id == connection.id)
    )
    return set(db.session.scalars(taken))


def _unmatched_members(connection: Connection) -> list[Person]:
    has_a_user = exists().where(
        Link.connection_id == connection.id,
        Link.user_id == Membership.user_id,
        MAY_HAVE_A_USER,
    )
    query = (
        select(User.id, NAME_IN_TEAM, KNOWN_PHONE, Membership.email)
        .add_columns(Membership.email == Membership.approved_email)
        .add_columns(HAS_ACCESS, ~IS_IN_THE_TEAM)
        .join_from(Membership, User)
        .where(Membership.company_id == connection.company_id)
        .where(Membership.end_cause.is_distinct_from(Cause.MERGED), ~has_a_user)
    )
    return [Person(*row) for row in db.session.execute(query)]


def _unmatched_staff(connection: Connection) -> list[Person]:
    """Without a number's new holder: the user who has that number is the earlier one."""
    is_matched = exists().where(StaffMatch.staff_record_id == StaffRecord.id)
    query = select(StaffRecord).where(
        StaffRecord.company_id == connection.company_id, IS_WAITING, ~StaffRecord.new_person
    )
    return [
        Person(r.id, r.name, r.phone_number, r.email, r.email == r.approved_email, is_member=False)
        for r in db.session.scalars(query.where(~is_matched))
    ]
