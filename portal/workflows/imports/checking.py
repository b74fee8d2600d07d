"""Gives each person on a list their phone and their verdict."""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID

from portal.companies.access import Access
from portal.core.errors import InvalidInput
from portal.core.i18n import N_, gettext
from portal.core.phones import format_phone
from portal.invitations.inviting import Invitee
from portal.invitations.preview import Verdict, forecast
from portal.rosters.columns import Candidate, Person, people_in, why_unclear
from portal.rosters.mobiles import mobiles_in
from portal.rosters.reading import read_roster

_MESSAGES = {
    Verdict.REPEATED: N_("Repeats an earlier row"),
    Verdict.ALREADY_INVITED: N_("Already invited"),
    Verdict.ALREADY_MEMBER: N_("Already in the team"),
}


class Entry(NamedTuple):
    """Stored as a JSON array, so a new field goes last and has a default."""

    number: int
    name: str
    written_phone: str
    phone: str | None  # none if the row has a fault
    place: int = 0
    external_id: str = ""
    office: str = ""  # these two as the list has them, and once it is confirmed, ids
    role: str = ""
    is_ticked: bool = True

    @classmethod
    def of(cls, person: Person) -> "Entry":
        number, place, name, written_phone, external_id, office, role = person
        return cls(number, name, written_phone, None, place, external_id, office, role)

    @property
    def key(self) -> str:
        return key_of(self.number, self.place)

    def checked(self) -> "Entry":
        try:
            invitee = self._read()
        except InvalidInput:
            return self._replace(phone=None)
        return self._replace(name=invitee.invitee_name or "", phone=invitee.phone_number)

    def faults(self) -> dict[str, str]:
        """By field. Worked out on demand, since the words depend on who is reading."""
        try:
            self._read()
        except InvalidInput as invalid:
            faults = {fault.field: fault.message for fault in invalid.faults}
            if "phoneNumber" in faults and len(mobiles := self.mobiles()) > 1:
                faults["phoneNumber"] = gettext(
                    "Enter one number only: %(phones)s",
                    phones=gettext(" or ").join(map(format_phone, mobiles)),
                )
            return faults
        return {}

    def mobiles(self) -> list[str]:
        return list(mobiles_in(self.written_phone))

    def _read(self) -> Invitee:
        fields = {"phoneNumber": self.written_phone, "inviteeName": self.name}
        return Invitee.read(fields | {"externalId": self.external_id or None})


class Row(NamedTuple):
    """Kept, with `check` and `check_file`, for programs written against it."""

    number: int
    name: str
    written_phone: str
    phone: str | None

    def faults(self) -> dict[str, str]:
        return Entry(*self).faults()


R = TypeVar("R", Entry, Row)


class JudgedRow(NamedTuple, Generic[R]):
    row: R
    verdict: Verdict

    @property
    def message(self) -> str | None:
        if self.verdict is Verdict.INVALID:
            return "; ".join(self.row.faults().values())
        return gettext(_MESSAGES[self.verdict]) if self.verdict in _MESSAGES else None


def key_of(number: int, place: int) -> str:
    """The row's number, and "7.2" for the second person on row 7."""
    return f"{number}.{place + 1}" if place else str(number)


def judge(access: Access, rows: Sequence[R]) -> list[JudgedRow[R]]:
    verdicts = forecast(access, [row.phone for row in rows])
    return [JudgedRow(row, verdict) for row, verdict in zip(rows, verdicts, strict=True)]


def entries_in(data: bytes, company_id: UUID | None = None) -> list[Entry]:
    """For a caller who cannot be asked which column to take. It needs no database."""
    lines, layout = read_roster(data, company_id)
    if layout.phone is None:
        raise InvalidInput.at("file", why_unclear(lines, layout))
    return [Entry.of(person).checked() for person in people_in(lines, layout)]


def check(candidate: Candidate) -> Row:
    return Row(*Entry(*candidate, None).checked()[:4])


def check_file(data: bytes) -> list[Row]:
    return [Row(*entry[:4]) for entry in entries_in(data)]
