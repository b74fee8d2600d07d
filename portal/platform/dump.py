"""A platform's JSON Lines, read once into a temporary table and then handed out in any order.

The table is what keeps an import's memory the same for a file of any size.
"""

import codecs
import enum
import json
import pickle
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, BinaryIO, NamedTuple
from uuid import UUID

from sqlalchemy import text

from portal.companies.models import RoleStatus, owner_role_id
from portal.core.db.session import db, driver_connection
from portal.core.documents import Request, spellings
from portal.core.errors import InvalidInput, Refusal
from portal.core.i18n import N_, gettext
from portal.platform.companies import CompanyRecord
from portal.platform.members import MemberRecord
from portal.platform.records import require_an_id
from portal.platform.roles import RoleRecord
from portal.platform.users import UserRecord

MAX_LINE_BYTES = 1024**2
CHUNK_SIZE = 1000


class RecordKind(enum.StrEnum):
    USER = "user"
    COMPANY = "company"
    ROLE = "role"
    MEMBER = "member"


class DumpLine(NamedTuple):
    number: int
    id: UUID  # of a member, the user's
    company_id: UUID | None  # of a member or a role, or the company's own
    record: Any


class _Kind(Request):
    kind: RecordKind


class _Id(Request):
    id: UUID


class _MemberIds(Request):
    company_id: UUID
    user_id: UUID


_RECORDS: dict[RecordKind, type[Request]] = {
    RecordKind.USER: UserRecord,
    RecordKind.COMPANY: CompanyRecord,
    RecordKind.ROLE: RoleRecord,
    RecordKind.MEMBER: MemberRecord,
}
_SAME_RECORD = dict.fromkeys(map(str, RecordKind), N_("Line %(line)d has the same id"))
_SAME_VALUE = {
    "user": N_("phoneNumber: line %(line)d has the same phone"),
    "member": N_("membershipId: line %(line)d has the same id"),
}
_CREATE = """
CREATE TEMPORARY TABLE dump (
    number int, kind text, id uuid, company_id uuid, unique_value text,
    goes_first boolean, record bytea
) ON COMMIT DROP
"""
_LOAD = "COPY dump FROM STDIN (FORMAT binary)"
_COLUMN_TYPES = ["int4", "text", "uuid", "uuid", "text", "bool", "bytea"]
_INDEX = "CREATE INDEX ON dump (number); ANALYZE dump"
_REPEATS = """
SELECT number, first, kind, id, company_id FROM (
    SELECT *, min(number) OVER (PARTITION BY kind, {same}) AS first FROM dump WHERE {among}
) AS lines WHERE number > first
"""
_OF_A_KIND = """
SELECT number, id, company_id, record FROM dump WHERE kind = :kind AND {among}
ORDER BY company_id, goes_first DESC, number
"""
_WITH_A_LINE = """
SELECT company_id FROM dump
JOIN unnest(CAST(:companies AS uuid[]), CAST(:users AS uuid[])) AS wanted (company_id, id)
    USING (company_id, id)
WHERE kind = 'member'
"""
_IS_STORED = {
    RecordKind.USER: "EXISTS (SELECT FROM identity.users WHERE id = dump.id)",
    RecordKind.COMPANY: "EXISTS (SELECT FROM identity.companies WHERE id = dump.id)",
    RecordKind.ROLE: "EXISTS (SELECT FROM identity.role_definitions WHERE id = dump.id)",
    RecordKind.MEMBER: """EXISTS (
        SELECT FROM identity.agent_memberships
        WHERE user_id = dump.id AND company_id = dump.company_id
    )""",
}


class Dump:
    """A file's good lines in a temporary table, and its faults. It lives in one transaction."""

    def __init__(self) -> None:
        self.faults: dict[int, str] = {}  # by line
        self.bad_ids: set[UUID] = set()  # of their records; lines that name these are passed over
        self.incomplete_teams: set[UUID] = set()  # companies with a bad member's line
        self._owner_role_id = owner_role_id()
        db.session.execute(text(_CREATE))

    def read(self, file: BinaryIO) -> Iterator[int]:
        """Loads the file, yielding each line's number.

        The session can do nothing else meanwhile.
        """
        with driver_connection() as driver, driver.cursor().copy(_LOAD) as rows:
            rows.set_types(_COLUMN_TYPES)
            for number, line in enumerate(_lines_of(file), start=1):
                if line is None:
                    self.faults[number] = gettext("The line is longer than 1 MB")
                elif line.strip() and (row := self._row(number, line)):
                    rows.write_row(row)
                yield number
        db.session.execute(text(_INDEX))
        self._refuse_repeats(
            "id, CASE kind WHEN 'member' THEN company_id END", "true", _SAME_RECORD
        )
        self._refuse_repeats("unique_value", "unique_value IS NOT NULL", _SAME_VALUE)

    def chunks(self, kind: RecordKind, *, only_stored: bool = False) -> Iterator[list[DumpLine]]:
        """Yields the lines of a kind. Members come a company at a time, its owners first.

        A company's archived roles come before its others, which may take their names.
        """
        query = text(_OF_A_KIND.format(among=_IS_STORED[kind] if only_stored else "true"))
        rows = db.session.execute(
            query.execution_options(yield_per=CHUNK_SIZE), {"kind": kind.value}
        )
        lines = (
            DumpLine(number, id_, company_id, pickle.loads(record))
            for number, id_, company_id, record in rows
        )
        for _, group in groupby(
            lines, key=lambda line: kind is RecordKind.MEMBER and line.company_id
        ):
            while chunk := list(islice(group, CHUNK_SIZE)):
                yield chunk

    def drop(self, numbers: Collection[int]) -> None:
        if numbers:
            db.session.execute(
                text("DELETE FROM dump WHERE number = ANY(:numbers)"), {"numbers": list(numbers)}
            )

    def company_ids(self) -> list[UUID]:
        """The companies that the remaining lines name, in the order to lock them in."""
        named = text("SELECT DISTINCT company_id FROM dump WHERE company_id IS NOT NULL ORDER BY 1")
        return list(db.session.scalars(named))

    def members_among(self, people: Mapping[UUID, UUID]) -> set[UUID]:
        """Given a user for each company, the companies where that user has a member's line."""
        wanted = {"companies": list(people), "users": list(people.values())}
        return set(db.session.scalars(text(_WITH_A_LINE), wanted))

    def users_without_a_mobile(self) -> int:
        query = text("SELECT count(*) FROM dump WHERE kind = 'user' AND unique_value IS NULL")
        return int(db.session.execute(query).scalar_one())

    def refuse(self, number: int, refusal: Refusal) -> None:
        self.faults[number] = (
            refusal.in_one_line() if isinstance(refusal, InvalidInput) else refusal.title
        )

    def _row(self, number: int, line: bytes) -> tuple[object, ...] | None:
        try:
            fields = json.loads(line.decode())
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            self.faults[number] = _why_no_record(line)
            return None
        kind, id_, company_id = None, None, None
        try:
            kind = _Kind.read(_taken(fields, _Kind)).kind
            if kind is RecordKind.MEMBER:
                ids = _MemberIds.read(_taken(fields, _MemberIds))
                id_, company_id = ids.user_id, ids.company_id
            else:
                id_ = _Id.read(_taken(fields, _Id)).id
                require_an_id(id_)
            if kind is RecordKind.USER and "PhoneNumber" not in fields:
                fields.setdefault("phoneNumber", None)  # dumps leave out what is empty
            record = _RECORDS[kind].read(fields)
        except InvalidInput as invalid:
            self.refuse(number, invalid)
            self.note_bad(kind, id_, company_id)
            return None
        values = vars(record)
        company_id = id_ if kind is RecordKind.COMPANY else values.get("company_id", company_id)
        unique = values.get("phone_number") or values.get("membership_id")
        is_an_owner = self._owner_role_id in values.get("role_ids", ())
        goes_first = is_an_owner or values.get("status") is RoleStatus.ARCHIVED
        return (
            number,
            kind,
            id_,
            company_id,
            unique and str(unique),
            goes_first,
            pickle.dumps(record),
        )

    def note_bad(self, kind: RecordKind | None, id_: UUID | None, company_id: UUID | None) -> None:
        """Remembers a bad line's record, so that it does not make other lines look bad."""
        if kind is RecordKind.MEMBER and company_id:
            self.incomplete_teams.add(company_id)
        elif id_:
            self.bad_ids.add(id_)

    def _refuse_repeats(self, same: str, among: str, faults: Mapping[str, str]) -> None:
        repeats = db.session.execute(text(_REPEATS.format(same=same, among=among))).all()
        for number, first, kind, id_, company_id in repeats:
            self.faults[number] = gettext(faults[kind], line=first)
            self.note_bad(RecordKind(kind), id_, company_id)
        self.drop([row.number for row in repeats])


def _lines_of(file: BinaryIO) -> Iterator[bytes | None]:
    """Yields the lines, and None for one that is too long, which is not kept in memory."""
    while line := file.readline(MAX_LINE_BYTES):
        is_whole = line.endswith(b"\n") or len(line) < MAX_LINE_BYTES
        yield line.removeprefix(codecs.BOM_UTF8) if is_whole else None
        while line and not (is_whole or line.endswith(b"\n")):
            line = file.readline(MAX_LINE_BYTES)


def _why_no_record(line: bytes) -> str:
    if line.lstrip().startswith(b"["):
        return gettext("This is a JSON array. Put each record on its own line: jq -c '.[]'")
    return gettext("The line is not a JSON object in UTF-8")


def _taken(fields: dict[str, object], request: type[Request]) -> dict[str, object]:
    """Takes the request's fields out, in either spelling."""
    return {key: fields.pop(key) for key in spellings(request) if key in fields}
