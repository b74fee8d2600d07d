"""Gives each person on a list their phone and their verdict."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from portal.companies.access import Access
from portal.core.documents import read_email
from portal.core.errors import InvalidInput
from portal.core.i18n import N_, gettext
from portal.core.phones import format_phone
from portal.invitations.inviting.creating import Invitee
from portal.invitations.inviting.preview import Verdict, forecast
from portal.lists.parsing.damaged_names import is_damaged
from portal.lists.parsing.reading import read_list
from portal.lists.parsing.tables.columns import ListedPerson, Mark, people_in, why_unclear
from portal.lists.parsing.tables.dates import read_start_date
from portal.lists.parsing.tables.mobiles import mobiles_in

_MESSAGES = {
    Verdict.REPEATED: N_("Repeats an earlier row"),
    Verdict.ALREADY_INVITED: N_("Already invited"),
    Verdict.ALREADY_MEMBER: N_("Already in the team"),
}
_MARKS: dict[str, str] = {
    Mark.HIDDEN: N_("Hidden in the file"),
    Mark.STRUCK: N_("Struck through in the file"),
}


class ListEntry(NamedTuple):
    """A person on a list. Stored as a JSON array, so a new field goes last and has a default."""

    number: int
    name: str
    written_phone: str
    phone: str | None  # none if the row has a fault
    place: int = 0
    external_id: str = ""
    office: str = ""  # these two as the list has them, and once it is confirmed, ids
    role: str = ""
    is_ticked: bool = True
    mark: str = ""  # a Mark. Such a row comes in unticked
    is_name_right: bool = False  # the manager says so, though it looks damaged
    email: str = ""
    started: str = ""
    new_person: bool = False  # once it is confirmed: the number has changed hands

    @classmethod
    def of(cls, person: ListedPerson) -> "ListEntry":
        number, place, name, written_phone, external_id, office, role, mark, email, started = person
        entry = cls(
            number,
            name,
            written_phone,
            None,
            place,
            external_id,
            office,
            role,
            email=email,
            started=started,
        )
        return entry._replace(is_ticked=False, mark=mark.value) if mark else entry

    @property
    def left_out_because(self) -> str | None:
        """Why the file itself leaves the row out, in words. None once the manager ticks it."""
        return gettext(_MARKS[self.mark]) if self.mark and not self.is_ticked else None

    @property
    def has_damaged_name(self) -> bool:
        return not self.is_name_right and is_damaged(self.name)

    @property
    def key(self) -> str:
        return key_of(self.number, self.place)

    def role_id(self, of_the_list: UUID) -> UUID:
        return UUID(self.role) if self.role else of_the_list

    def office_id(self, of_the_list: UUID | None) -> UUID | None:
        return UUID(self.office) if self.office else of_the_list

    def checked(self) -> "ListEntry":
        try:
            invitee = self._read()
        except InvalidInput:
            return self._replace(phone=None)
        phone = None if self.has_damaged_name or self._staff_faults() else invitee.phone_number
        return self._replace(name=invitee.invitee_name or "", phone=phone)

    def faults(self) -> dict[str, str]:
        """What is wrong, by field. Worked out on demand, since the words depend on the reader."""
        faults = {}
        try:
            self._read()
        except InvalidInput as invalid:
            faults = {fault.field: fault.message for fault in invalid.faults}
            if "phoneNumber" in faults and len(mobiles := self.mobiles()) > 1:
                faults["phoneNumber"] = gettext(
                    "Enter one number only: %(phones)s",
                    phones=gettext(" or ").join(map(format_phone, mobiles)),
                )
        if self.has_damaged_name and "inviteeName" not in faults:
            faults["inviteeName"] = gettext(
                "The name looks damaged. Correct it, or save the original list as XLSX or "
                "“CSV UTF-8” and upload it again"
            )
        return faults | self._staff_faults()

    def _staff_faults(self) -> dict[str, str]:
        faults = {}
        for field, read, written in (
            ("email", read_email, self.email),
            ("joinedAt", read_start_date, self.started),
        ):
            try:
                if written:
                    read(written)
            except ValueError as error:
                faults[field] = str(error)
        return faults

    def mobiles(self) -> list[str]:
        return list(mobiles_in(self.written_phone))

    def _read(self) -> Invitee:
        fields = {"phoneNumber": self.written_phone, "inviteeName": self.name}
        return Invitee.read(
            fields | {"externalId": self.external_id} if self.external_id else fields
        )


class JudgedRow(NamedTuple):
    row: ListEntry
    verdict: Verdict

    @property
    def message(self) -> str | None:
        if self.verdict is Verdict.INVALID:
            return self.row.left_out_because or "; ".join(self.row.faults().values())
        return gettext(_MESSAGES[self.verdict]) if self.verdict in _MESSAGES else None


def key_of(number: int, place: int) -> str:
    """The row's number, and "7.2" for the second person on row 7."""
    return f"{number}.{place + 1}" if place else str(number)


def judge(access: Access, rows: Sequence[ListEntry]) -> list[JudgedRow]:
    """Gives each row its verdict. One that its file leaves out is Invalid, and nobody's first."""
    verdicts = forecast(access, [None if row.left_out_because else row.phone for row in rows])
    return [JudgedRow(row, verdict) for row, verdict in zip(rows, verdicts, strict=True)]


def entries_in(data: bytes, company_id: UUID | None = None) -> list[ListEntry]:
    """A file's checked rows, for a caller who cannot be asked which column to take."""
    lines, layout = read_list(data, company_id)
    if layout.phone is None:
        raise InvalidInput.at("file", why_unclear(lines, layout))
    return [ListEntry.of(person).checked() for person in people_in(lines, layout)]
