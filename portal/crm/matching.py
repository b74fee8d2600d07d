"""An owner says who is who in the CRM. Nothing there changes until they have."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field
from sqlalchemy import ColumnElement, delete, literal, select, update
from sqlalchemy.dialects.postgresql import insert

from portal.companies.access import Actor
from portal.companies.events import Cause
from portal.companies.members.staff_records import IS_WAITING, StaffRecord
from portal.companies.models import Membership
from portal.core import clock
from portal.core.db.retention import rows_changed
from portal.core.db.session import db, is_one_of
from portal.core.documents import Request
from portal.core.errors import InvalidInput
from portal.core.events.readers import last_position, number_new_events
from portal.core.i18n import gettext
from portal.crm.connecting import connection_of, lock_connection, record_about_crm, try_again
from portal.crm.models import EVERYONE_ELSE, Connection, IfUnmatched, Link, StaffMatch
from portal.crm.proposals import taken_user_ids
from portal.crm.states import DISMISSAL_FAILED, IS_IN_THE_TEAM, MAY_HAVE_A_USER, links_with_members

MAX_AT_ONCE = 500

_CrmId = Annotated[str, Field(pattern=r"^[0-9]{1,18}$")]


class Matches(Request):
    connection_id: UUID
    departments: dict[UUID | Literal["else"], _CrmId | None] = Field({})  # those that change
    users: dict[UUID, _CrmId] = Field({}, max_length=MAX_AT_ONCE)  # by member or staff record
    make_for: list[UUID] = Field([], max_length=MAX_AT_ONCE)


def save_matches(actor: Actor, fields: object) -> int:
    """Saves them and starts the connection. Says how many people were passed over as changed."""
    wanted = Matches.read(fields)
    connection = lock_connection(actor, wanted.connection_id)
    merged = connection.departments | {str(key): id_ for key, id_ in wanted.departments.items()}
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
    end_match(lock_connection(actor, connection_id), user_id, actor.user_id)


def end_match(connection: Connection, user_id: UUID, actor_id: UUID | None) -> None:
    """Leaves the person's user alone from now on."""
    if link := db.session.get(Link, (connection.id, user_id), with_for_update=True):
        link.crm_user_id = link.tried_email_hash = link.tried_at = None
        link.if_unmatched = IfUnmatched.LEAVE
        link.queue()
        record_about_crm(connection, actor_id, Cause.CRM_UNMATCHED, about=user_id)


def note_dismissed_by_hand(actor: Actor, connection_id: UUID | None, user_id: UUID) -> None:
    """Ends the alarm and keeps the match, so that they are still taken back on return."""
    connection = lock_connection(actor, connection_id)
    theirs = (Link.connection_id == connection.id) & (Link.user_id == user_id) & DISMISSAL_FAILED
    link = db.session.scalar(links_with_members(Link).where(theirs).with_for_update(of=Link))
    if link and link.crm_user_id is None:
        end_match(connection, user_id, actor.user_id)
    elif link:
        link.queue()
        link.is_dismissed, link.takes_back, link.due_at = True, True, None


def note_staff_matches(connection: Connection, rows: Sequence[Mapping[str, object]]) -> None:
    """Each has a `phone_number`, a `crm_user_id`, and a `draft_id` or a `staff_record_id`."""
    new = insert(StaffMatch).values(connection_id=connection.id, created_at=clock.now())
    names = ("crm_user_id", "draft_id", "staff_record_id", "created_at")
    again = {name: new.excluded[name] for name in names}
    if rows:
        db.session.execute(new.on_conflict_do_update("pk_crm_staff_matches", set_=again), rows)


def keep_matches_of_list(draft_id: UUID, record_ids: Collection[UUID]) -> None:
    """Gives a list's matches the records that were just saved from it."""
    theirs = update(StaffMatch).where(
        StaffMatch.draft_id == draft_id,
        StaffMatch.phone_number == StaffRecord.phone_number,
        is_one_of(StaffRecord.id, record_ids),
    )
    rows_changed(theirs.values(staff_record_id=StaffRecord.id, draft_id=None))


def pass_link(company_id: UUID, drop_id: UUID, keep_id: UUID) -> None:
    """When two accounts merge, the kept one takes the other's user unless its own is at work."""
    if (connection := connection_of(company_id, lock=True)) is None:
        return
    theirs = Link.connection_id == connection.id
    if db.session.scalar(
        select(Link.user_id).where(theirs, Link.user_id == drop_id, MAY_HAVE_A_USER)
    ):
        kept = theirs & (Link.user_id == keep_id)
        rows_changed(delete(Link).where(kept, ~MAY_HAVE_A_USER | Link.is_dismissed.is_(True)))
        if not db.session.scalar(select(Link.user_id).where(kept)):
            rows_changed(
                update(Link).where(theirs, Link.user_id == drop_id).values(user_id=keep_id)
            )


def _start(connection: Connection) -> None:
    """Follows the log from now on. Whoever is in the team already is left alone until chosen."""
    number_new_events()
    connection.after_position = last_position()
    _link(connection, IS_IN_THE_TEAM)


def _link(connection: Connection, which: ColumnElement[bool]) -> None:
    given = {
        "connection_id": connection.id,
        "if_unmatched": IfUnmatched.LEAVE.value,
        "changed_at": clock.now(),
    }
    members = select(Membership.user_id, *map(literal, given.values()))
    theirs = members.where(Membership.company_id == connection.company_id, which)
    db.session.execute(
        insert(Link).from_select(["user_id", *given], theirs).on_conflict_do_nothing()
    )


def _unmatched(connection: Connection, user_ids: Collection[UUID]) -> list[tuple[Link, Membership]]:
    """Locks the links of these members, if they still have no user and none is being made."""
    query = (
        select(Link, Membership)
        .join(Membership, Membership.user_id == Link.user_id)
        .where(Link.connection_id == connection.id, is_one_of(Link.user_id, user_ids))
        .where(~MAY_HAVE_A_USER)
        .where(Membership.company_id == connection.company_id)
    )
    return list(db.session.execute(query.order_by(Link.user_id).with_for_update(of=Link)))


def _match_members(connection: Connection, users: Mapping[UUID, str]) -> int:
    """A former member may be matched too, so as to be dismissed."""
    _link(connection, is_one_of(Membership.user_id, users))
    taken, saved = taken_user_ids(connection), 0
    for link, membership in _unmatched(connection, users):
        if users[link.user_id] not in taken:
            a_leavers = delete(Link).filter_by(connection_id=connection.id)
            rows_changed(a_leavers.filter_by(crm_user_id=users[link.user_id]))
            link.crm_user_id, link.office_id = users[link.user_id], membership.office_id
            link.is_dismissed, link.takes_back = None, True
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
    rows = [
        {"phone_number": phone, "crm_user_id": users[id_], "staff_record_id": id_}
        for phone, id_ in db.session.execute(records)
    ]
    note_staff_matches(connection, rows)
    return len(rows)
