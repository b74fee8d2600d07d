"""Gives each row of a list its phone and its verdict."""

from collections.abc import Sequence
from typing import NamedTuple

from portal.companies.access import Access
from portal.core.errors import InvalidInput
from portal.core.i18n import N_, gettext
from portal.invitations.inviting import Invitee
from portal.invitations.preview import Verdict, forecast
from portal.rosters.columns import Candidate, candidates, guess_layout, why_unclear
from portal.rosters.reading import read_file

_MESSAGES = {
    Verdict.REPEATED: N_("Repeats an earlier row"),
    Verdict.ALREADY_INVITED: N_("Already invited"),
    Verdict.ALREADY_MEMBER: N_("Already in the team"),
}


class Row(NamedTuple):
    number: int
    name: str
    written_phone: str
    phone: str | None  # none if the row has a fault

    def faults(self) -> dict[str, str]:
        """By field. Worked out on demand, since the words depend on who is reading."""
        try:
            _read(self.name, self.written_phone)
        except InvalidInput as invalid:
            return {fault.field: fault.message for fault in invalid.faults}
        return {}


class JudgedRow(NamedTuple):
    row: Row
    verdict: Verdict

    @property
    def message(self) -> str | None:
        if self.verdict is Verdict.INVALID:
            return "; ".join(self.row.faults().values())
        return gettext(_MESSAGES[self.verdict]) if self.verdict in _MESSAGES else None


def check(candidate: Candidate) -> Row:
    number, name, written_phone = candidate
    try:
        invitee = _read(name, written_phone)
    except InvalidInput:
        return Row(number, name, written_phone, None)
    return Row(number, invitee.invitee_name or "", written_phone, invitee.phone_number)


def judge(access: Access, rows: Sequence[Row]) -> list[JudgedRow]:
    return list(map(JudgedRow, rows, forecast(access, [row.phone for row in rows])))


def check_file(data: bytes) -> list[Row]:
    """For a caller who cannot be asked which column to take. It needs no database."""
    lines = read_file(data)
    layout = guess_layout(lines)
    if layout.phone is None:
        raise InvalidInput.at("file", why_unclear(lines, layout))
    return [check(candidate) for candidate in candidates(lines, layout)]


def _read(name: str, written_phone: str) -> Invitee:
    return Invitee.read({"phoneNumber": written_phone, "inviteeName": name})
