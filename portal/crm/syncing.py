"""Brings one person's user in the CRM into line with how they stand in the team.

It compares states and replays no events, so doing it twice or late does no harm.
"""

from contextlib import suppress
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from sqlalchemy import ColumnElement, delete, exists, select, update

from portal.accounts.users import User
from portal.companies.access_checks import access_of
from portal.companies.locks import get_company
from portal.companies.members.name_parts import NameParts, split_name
from portal.companies.members.queries import KNOWN_PHONE, NAME_IN_TEAM
from portal.companies.members.staff_records import StaffRecord, StaffStatus
from portal.companies.models import Membership
from portal.companies.secrets import hash_of
from portal.core import clock
from portal.core.db.retention import rows_changed
from portal.core.db.session import db, transaction
from portal.core.phones import is_a_number
from portal.crm.connector import ConnectionFailed, Connector, CrmUser, Newcomer, NotDone, Trouble
from portal.crm.models import Connection, IfUnmatched, Link, StaffMatch
from portal.crm.states import HAS_ACCESS, IS_IN_THE_TEAM, links_with_members

TRY_AGAIN_AFTER = timedelta(hours=1)
SLOWEST_ADD = timedelta(minutes=2)  # a call that timed out may still be at work in the CRM

# These may pass with no change in the portal. The others wait for a person.
_MAY_PASS = {Trouble.NO_SEATS, Trouble.NO_SUCH_USER, Trouble.REFUSED}


class _Person(NamedTuple):
    has_access: bool
    is_in_the_team: bool
    name: str | None
    phone_number: str
    email: str | None
    office_id: UUID | None


class _Overtaken(Exception):
    """The link has been changed or deleted since it was read."""


class Syncer:
    """Serves one turn of one connection, and reads the CRM's users at most once in it."""

    def __init__(self, connection: Connection, crm: Connector) -> None:
        self._connection, self._crm = connection, crm

    def sync(self, user_id: UUID) -> None:
        """Call it outside a transaction. After `ConnectionFailed` the person stays queued."""
        with transaction():
            if (found := self._read(user_id)) is None:
                return
        link, person = found
        try:
            self._carry_out(link, person)
        except _Overtaken:
            return
        except ConnectionFailed:
            self._finish(link, due_at=clock.now())  # to the back, in case the fault is theirs alone
            raise
        except NotDone as refused:
            again_at = clock.now() + TRY_AGAIN_AFTER if refused.trouble in _MAY_PASS else None
            self._finish(link, trouble=refused.trouble, due_at=again_at)
        else:
            self._settle(link, person)

    def _read(self, user_id: UUID) -> tuple[Link, _Person] | None:
        facts = (HAS_ACCESS, IS_IN_THE_TEAM, NAME_IN_TEAM, KNOWN_PHONE)
        query = links_with_members(Link, *facts, Membership.email, Membership.office_id)
        query = query.join(User, User.id == Link.user_id)
        theirs = (Link.connection_id == self._connection.id) & (Link.user_id == user_id)
        for link, *rest in db.session.execute(query.where(theirs).with_for_update(of=Link)).all():
            person = _Person(*rest)
            if not (link.crm_user_id or link.tried_at):
                self._take_staff_match(link, person)
            return link, person
        return None

    def _take_staff_match(self, link: Link, person: _Person) -> None:
        confirmed = select(StaffRecord.id).filter_by(
            user_id=link.user_id, status=StaffStatus.CONFIRMED
        )
        theirs = delete(StaffMatch).where(
            StaffMatch.connection_id == link.connection_id,
            StaffMatch.staff_record_id.in_(confirmed.where(~StaffRecord.new_person)),
        )
        matched = db.session.scalar(theirs.returning(StaffMatch.crm_user_id))
        if matched and not self._is_anothers(matched):
            link.crm_user_id, link.office_id, link.is_dismissed = matched, person.office_id, False

    def _carry_out(self, link: Link, person: _Person) -> None:
        if link.tried_at:
            self._look_for_the_lost_user(link, person)
        if link.crm_user_id is None:
            if link.tried_at or link.if_unmatched is IfUnmatched.LEAVE:
                return
            if link.if_unmatched is IfUnmatched.LOOK:
                self._require_no_likely_user(person)
            if person.has_access:
                self._make_user(link, person)
        elif link.crm_user_id == self._connection.maker_id:  # or the address would stop working
            if not (person.has_access or link.is_dismissed):
                raise NotDone(Trouble.IS_THE_MAKER)
        elif not person.has_access:
            self._dismiss(link, link.crm_user_id, person)
        else:
            self._take_back(link, link.crm_user_id)
            self._follow_office(link, link.crm_user_id, person.office_id)

    def _require_no_likely_user(self, person: _Person) -> None:
        """A leaver's counts too, while it is active: the owner must hear of it."""
        alike = [
            user
            for user in self._users
            if person.phone_number in user.phones or (person.email and user.email == person.email)
            if person.has_access or user.is_active
        ]
        with transaction():
            if not all(self._is_anothers(user.id) for user in alike):
                raise NotDone(Trouble.HAS_A_USER)

    def _make_user(self, link: Link, person: _Person) -> None:
        with transaction():
            owner_id, company = self._connection.owner_id, get_company(self._connection.company_id)
            if not (owner_id and access_of(owner_id, company).kept.is_owner):
                raise NotDone(Trouble.OWNER_LEFT)  # who chose where people's details go
        if not person.email:
            raise NotDone(Trouble.NO_EMAIL)
        if any(user.email == person.email for user in self._users):
            raise NotDone(Trouble.EMAIL_TAKEN)

        # Nobody had this e-mail a moment ago, so a user who has it afterwards is ours.
        tried = {"tried_email_hash": hash_of(person.email), "tried_at": clock.now()}
        self._note(link, Link.version == link.version, office_id=person.office_id, **tried)
        name = split_name(person.name)
        newcomer = Newcomer(
            name if name.given else NameParts(person.name),
            person.email,
            person.phone_number if is_a_number(person.phone_number) else None,
            self._connection.department_of(person.office_id),
        )
        try:
            made_id = self._crm.add(newcomer)
        except (NotDone, ConnectionFailed) as failure:
            if isinstance(failure, NotDone) or not failure.may_be_done:
                self._end_doubt(link, None)
            raise
        self._end_doubt(link, made_id)

    def _look_for_the_lost_user(self, link: Link, person: _Person) -> None:
        """After a long outage the e-mail is not enough: someone may have used it meanwhile."""
        assert link.tried_at
        is_fresh = clock.is_recent(link.tried_at, TRY_AGAIN_AFTER)
        for user in self._users:
            has_the_email = user.email and hash_of(user.email) == link.tried_email_hash
            if has_the_email and (is_fresh or person.phone_number in user.phones):
                with transaction():
                    is_anothers = self._is_anothers(user.id)
                return self._end_doubt(link, None if is_anothers else user.id)
        if not clock.is_recent(link.tried_at, SLOWEST_ADD):
            self._end_doubt(link, None)
        return None

    def _end_doubt(self, link: Link, made_id: str | None) -> None:
        found = {"crm_user_id": made_id, "is_dismissed": False if made_id else None}
        self._note(link, Link.tried_at.is_not(None), tried_email_hash=None, tried_at=None, **found)

    def _dismiss(self, link: Link, crm_user_id: str, person: _Person) -> None:
        """Asks each time, since an administrator may have switched the user on or off there."""
        user, is_its_own = self._crm.user(crm_user_id), Link.crm_user_id == crm_user_id
        if user is None and not link.is_dismissed:
            raise NotDone(Trouble.NO_SUCH_USER)
        if user and user.is_active:
            self._note(link, is_its_own, takes_back=True)
            self._set_active(link, crm_user_id, is_active=False)
        else:  # a resume does not undo an administrator's dismissal, though hiring them again does
            was_ours = link.takes_back and link.is_dismissed is not False
            takes_back = was_ours or not person.is_in_the_team
            self._note(link, is_its_own, is_dismissed=True, takes_back=takes_back)

    def _take_back(self, link: Link, crm_user_id: str) -> None:
        if link.is_dismissed is False:
            return
        if self._user(crm_user_id).is_active:
            self._note(link, Link.crm_user_id == crm_user_id, is_dismissed=False)
        elif link.takes_back:
            self._set_active(link, crm_user_id, is_active=True)

    def _follow_office(self, link: Link, crm_user_id: str, office_id: UUID | None) -> None:
        new = self._connection.departments.get(str(office_id))
        if new and link.office_id != office_id:
            if new != (old := self._connection.department_of(link.office_id)):
                others = {*self._user(crm_user_id).department_ids} - {old}
                self._crm.set_departments(crm_user_id, others | {new})
            self._note(link, Link.crm_user_id == crm_user_id, office_id=office_id)

    def _set_active(self, link: Link, crm_user_id: str, *, is_active: bool) -> None:
        self._note(link, Link.version == link.version, is_dismissed=None)  # if no answer comes
        self._crm.set_active(crm_user_id, is_active=is_active)
        self._note(link, Link.crm_user_id == crm_user_id, is_dismissed=not is_active)

    def _settle(self, link: Link, person: _Person) -> None:
        if link.tried_at:
            self._finish(link, trouble=None, due_at=link.tried_at + SLOWEST_ADD)
        elif link.crm_user_id or person.is_in_the_team:
            self._finish(link, trouble=None, due_at=None, is_told=False)
        else:  # so that they get a user if they return
            with transaction():
                db.session.execute(delete(Link).where(_this(link), Link.version == link.version))

    def _finish(self, link: Link, **values: object) -> None:
        with suppress(_Overtaken):  # then it is queued again
            self._note(link, Link.version == link.version, **values)

    def _note(self, link: Link, still_holds: ColumnElement[bool], **values: object) -> None:
        """Commits the values, and sets them on the link that was read."""
        with transaction():
            if not rows_changed(update(Link).where(_this(link), still_holds).values(values)):
                raise _Overtaken
        for name, value in values.items():
            setattr(link, name, value)

    def _is_anothers(self, crm_user_id: str) -> bool:
        theirs = (Link.connection_id == self._connection.id) & (Link.crm_user_id == crm_user_id)
        return bool(db.session.scalar(select(exists().where(theirs))))

    def _user(self, crm_user_id: str) -> CrmUser:
        if user := self._crm.user(crm_user_id):
            return user
        raise NotDone(Trouble.NO_SUCH_USER)

    @cached_property
    def _users(self) -> list[CrmUser]:
        return self._crm.users()


def _this(link: Link) -> ColumnElement[bool]:
    return (Link.connection_id == link.connection_id) & (Link.user_id == link.user_id)
