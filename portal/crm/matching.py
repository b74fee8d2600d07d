"""An owner says who is who in the CRM. Nothing there changes until they have."""

from collections.abc import Collection, Mapping
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlalchemy import delete, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from portal.companies.access import Actor
from portal.companies.events import Cause
from portal.companies.members.staff_records import IS_WAITING, StaffRecord
from portal.companies.models import Membership, MembershipStatus
from portal.core import clock
from portal.core.db.session import db, is_one_of
from portal.core.documents import Request
from portal.core.errors import InvalidInput
from portal.core.events.readers import last_position, number_new_events
from portal.core.i18n import gettext
from portal.crm.connecting import connection_of, lock_connection, record_about_crm, try_again
from portal.crm.models import EVERYONE_ELSE, Connection, IfUnmatched, Link, StaffMatch

MAX_AT_ONCE = 500

_CrmId = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


class Matches(Request):
    connection_id: UUID
    departments: dict[str, _CrmId | None] = Field({})  # by office: only those that change
    users: dict[UUID, _CrmId] = Field({}, max_length=MAX_AT_ONCE)  # by member or staff record
    make_for: list[UUID] = Field([], max_length=MAX_AT_ONCE)


def save_matches(actor: Actor, fields: object) -> int:
    """Saves them and starts the connection. Says how many people were passed over as changed."""
    wanted = Matches.read(fields)
    connection = lock_connection(actor, wanted.connection_id)
    merged = connection.departments | wanted.departments
    connection.departments = {office: id_ for office, id_ in merged.items() if id_}
    if EVERYONE_ELSE not in connection.departments:
        raise InvalidInput.at(f"department-{EVERYONE_ELSE}", gettext("Choose a department"))
    if not connection.is_started:
        _start(connection)
    saved = _match_members(connection, wanted.users) + _match_staff(connection, wanted.users)
    for link, _ in _unmatched(connection, {*wanted.make_for} - wanted.users.keys()):
        link.if_unmatched = IfUnmatched.MAKE
        link.queue()
        saved += 1
    try_again(connection)
    record_about_crm(connection, actor.user_id, Cause.CRM_MATCHED)
    return len({*wanted.users, *wanted.make_for}) - saved


def unmatch(actor: Actor, connection_id: UUID | None, user_id: UUID) -> None:
    """Leaves the person's user alone from now on: the match was wrong, or the owner sees to it."""
    connection = lock_connection(actor, connection_id)
    if link := db.session.get(Link, (connection.id, user_id), with_for_update=True):
        link.crm_user_id = link.tried_email_hash = link.tried_at = None
        link.if_unmatched = IfUnmatched.LEAVE
        link.queue()
        record_about_crm(connection, actor.user_id, Cause.CRM_MATCHED)


def note_staff_matches(connection: Connection, user_ids_by_phone: Mapping[str, str]) -> None:
    rows = [
        {"connection_id": connection.id, "phone_number": phone, "crm_user_id": user_id}
        for phone, user_id in user_ids_by_phone.items()
    ]
    new = insert(StaffMatch).values(created_at=clock.now())
    again = {"crm_user_id": new.excluded.crm_user_id, "created_at": new.excluded.created_at}
    if rows:
        db.session.execute(new.on_conflict_do_update("pk_crm_staff_matches", set_=again), rows)


def pass_link(company_id: UUID, drop_id: UUID, keep_id: UUID) -> None:
    """When two accounts merge, the kept one takes the other's user unless it has its own."""
    if connection := connection_of(company_id, lock=True):
        theirs = Link.connection_id == connection.id
        if not db.session.get(Link, (connection.id, drop_id)):
            return
        has_none = Link.crm_user_id.is_(None) & Link.tried_at.is_(None)
        db.session.execute(delete(Link).where(theirs, Link.user_id == keep_id, has_none))
        if not db.session.scalar(select(Link.user_id).where(theirs, Link.user_id == keep_id)):
            passed = update(Link).where(theirs, Link.user_id == drop_id).values(user_id=keep_id)
            db.session.connection().execute(passed)


def _start(connection: Connection) -> None:
    """Follows the log from now on. Whoever is in the team already is left alone until chosen."""
    number_new_events()
    connection.after_position = last_position()
    given = {
        "connection_id": connection.id,
        "if_unmatched": IfUnmatched.LEAVE.value,
        "changed_at": clock.now(),
    }
    team = select(Membership.user_id, *map(literal, given.values())).where(
        Membership.company_id == connection.company_id,
        Membership.status == MembershipStatus.ACTIVE,
    )
    db.session.execute(insert(Link).from_select(["user_id", *given], team))


def _unmatched(connection: Connection, user_ids: Collection[UUID]) -> list[tuple[Link, Membership]]:
    """Locks the links of these members, if they still have no user and none is being made."""
    query = (
        select(Link, Membership)
        .join(Membership, Membership.user_id == Link.user_id)
        .where(Link.connection_id == connection.id, is_one_of(Link.user_id, user_ids))
        .where(Link.crm_user_id.is_(None), Link.tried_at.is_(None))
        .where(Membership.company_id == connection.company_id)
        .where(Membership.status == MembershipStatus.ACTIVE)
    )
    return list(db.session.execute(query.order_by(Link.user_id).with_for_update(of=Link)))


def _match_members(connection: Connection, users: Mapping[UUID, str]) -> int:
    linked = select(Link.crm_user_id).filter_by(connection_id=connection.id)
    taken, saved = set(db.session.scalars(linked)), 0
    for link, membership in _unmatched(connection, users):
        if users[link.user_id] not in taken:
            link.crm_user_id, link.office_id = users[link.user_id], membership.office_id
            link.is_dismissed = None
            link.queue()
            taken.add(link.crm_user_id)
            saved += 1
    return saved


def _match_staff(connection: Connection, users: Mapping[UUID, str]) -> int:
    records = select(StaffRecord.phone_number, StaffRecord.id).where(
        StaffRecord.company_id == connection.company_id,
        IS_WAITING,
        is_one_of(StaffRecord.id, users),
    )
    by_phone = {phone: users[id_] for phone, id_ in db.session.execute(records)}
    note_staff_matches(connection, by_phone)
    return len(by_phone)
