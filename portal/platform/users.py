"""A platform's users."""

from collections.abc import Collection, Mapping
from secrets import token_hex
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator
from sqlalchemy import Row, select, update

from portal.accounts.former_phones import note_former_phone
from portal.accounts.operator_log import OperatorAction, log_action
from portal.accounts.operators import Operator, authorize_sync
from portal.accounts.users import (
    IS_IN_USE,
    PhoneTaken,
    User,
    UserType,
    find_user,
    get_live_user,
    get_user,
    lock_user,
    set_type,
    user_change,
)
from portal.companies.members.events import rename_member
from portal.core import clock
from portal.core.db.paging import Page, PageRequest, fetch_page
from portal.core.db.session import db, is_one_of
from portal.core.db.statements import as_json, run
from portal.core.documents import OptionalName, Phone, Request
from portal.core.errors import ConcurrencyConflict, Refusal
from portal.core.events.log import record
from portal.core.i18n import N_
from portal.core.phones import NotAMobile, is_a_number, is_erased, mask_phone, no_phone, read_phone
from portal.core.text import search_key
from portal.invitations.reading.search import note_account_name
from portal.platform.results import PutOutcome, Result, attempt
from portal.retention.erasure import erase_person
from portal.signin.phone_change import set_phone

_Stored = Row[UUID, str, str | None, UserType]
_VACATED = "vacated-"  # only inside an import's transaction
_CREATE = """
INSERT INTO identity.users
    (id, phone_number, name, search_key, type, token_epoch, access_version, created_at)
SELECT id, phone_number, name, search_key, type, 0, 0, %(now)s
FROM json_populate_recordset(NULL::identity.users, %(users)s) ON CONFLICT DO NOTHING RETURNING id
"""


class UserErased(Refusal):
    code = "IDENTITY_USER_ERASED"
    status = 409
    message = N_("This account has been erased, or merged into another")


def _mobile_or_none(written: str | None) -> str | None:
    """Reads a mobile. A landline is None: it gets no code, and a whole office may share it."""
    try:
        return read_phone(written) if written and written.strip() else None
    except NotAMobile:
        return None


class UserRecord(Request):
    clearable = frozenset({"phone_number", "name"})

    phone_number: Annotated[str | None, AfterValidator(_mobile_or_none)]
    name: OptionalName = None
    type: UserType | None = None

    def is_stored_as(self, row: _Stored) -> bool:
        _, phone, name, type_ = row
        has_the_name = "name" not in self.model_fields_set or self.name == name
        return self.has_the_phone(phone) and has_the_name and self.type in (None, type_)

    def has_the_phone(self, stored: str) -> bool:
        if self.phone_number:
            return self.phone_number == stored
        return not (is_a_number(stored) or is_erased(stored) or stored.startswith(_VACATED))


class UserFilter(PageRequest):
    phone_number: Phone | None = None


def unchanged_users(records: Mapping[UUID, UserRecord]) -> set[UUID]:
    return {row.id for row in _stored(records) if records[row.id].is_stored_as(row)}


def put_users(records: Mapping[UUID, UserRecord], *, announce: bool) -> dict[UUID, PutOutcome]:
    """Changes those that differ and makes the rest. A new one has an event only if `announce`."""
    outcomes: dict[UUID, PutOutcome] = {}
    for row in _stored(records):
        id_ = row.id
        is_the_same = records[id_].is_stored_as(row)
        outcomes[id_] = Result.UNCHANGED if is_the_same else attempt(_change, id_, records[id_])
    new = {id_: wanted for id_, wanted in records.items() if id_ not in outcomes}
    return outcomes | _create(new, announce=announce) if new else outcomes


def vacate_phones(records: Mapping[UUID, UserRecord]) -> None:
    """Frees the numbers that these accounts are about to leave, so that others can take them."""
    for id_, phone, _, _ in _stored(records):
        if is_a_number(phone) and phone != records[id_].phone_number:
            note_former_phone(id_, phone)
            db.session.execute(
                update(User).where(User.id == id_).values(phone_number=_VACATED + token_hex(12))
            )


def read_user(by: Operator, user_id: UUID) -> User:
    authorize_sync(by)
    return get_live_user(user_id)


def list_users(by: Operator, fields: object) -> Page[User]:
    authorize_sync(by)
    wanted = UserFilter.read(fields)
    which = User.phone_number == wanted.phone_number if wanted.phone_number else IS_IN_USE
    return fetch_page(
        select(User).where(which), wanted, by=(User.created_at, User.id), item=lambda user: user
    )


def erase_user(by: Operator, user_id: UUID) -> None:
    phone = read_user(by, user_id).phone_number
    if erase_person(phone).user_id != user_id:
        raise ConcurrencyConflict
    log_action(by, OperatorAction.ERASED, user_id=user_id, detail=mask_phone(phone))


def _stored(ids: Collection[UUID]) -> Collection[_Stored]:
    query = select(User.id, User.phone_number, User.name, User.type).where(is_one_of(User.id, ids))
    return db.session.execute(query.order_by(User.id)).all()


def _change(user_id: UUID, wanted: UserRecord) -> Result:
    user = lock_user(user_id)
    if user.is_gone:  # or an old dump would bring them back
        raise UserErased
    if not wanted.has_the_phone(user.phone_number):
        if holder := wanted.phone_number and find_user(wanted.phone_number):
            raise PhoneTaken(holder.id)
        set_phone(user_id, wanted.phone_number or no_phone(), actor_id=None)
    if "name" in wanted.model_fields_set and wanted.name != user.name:
        rename_member(user, wanted.name)
        note_account_name(user)
    record(*set_type(user, wanted.type or user.type))
    return Result.UPDATED


def _create(records: Mapping[UUID, UserRecord], *, announce: bool) -> dict[UUID, PutOutcome]:
    rows = [
        {
            "id": id_,
            "phone_number": each.phone_number or no_phone(),
            "name": each.name,
            "search_key": search_key(each.name or ""),
            "type": each.type or UserType.INVESTOR,
        }
        for id_, each in records.items()
    ]
    made = {id_ for (id_,) in run(_CREATE, users=as_json(rows), now=clock.now())}
    if announce:
        record(*(user_change(get_user(id_)) for id_ in made))
    return {id_: Result.CREATED if id_ in made else _why_not(records[id_]) for id_ in records}


def _why_not(wanted: UserRecord) -> Refusal:
    holder = wanted.phone_number and find_user(wanted.phone_number)
    return PhoneTaken(holder.id) if holder else ConcurrencyConflict()
