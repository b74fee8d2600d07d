"""A phone's contacts (vCard 2.1, 3.0 and 4.0), as a row of a name and numbers for each card."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator

from vobject.base import VObjectError, getLogicalLines, textLineToContentLine
from vobject.icalendar import stringToTextValues
from vobject.vcard import splitFields

from portal.rosters.lines import Sheet

_CARD_START = re.compile(r"^[\ufeff ]*BEGIN:VCARD\b", re.I | re.M)
_WANTED = re.compile(r"(?:[\w-]+\.)?(?:N|FN|ORG|TEL)[;:]", re.I)
_NAME_PARTS = 3  # surname, first name and patronymic; titles of honour follow


def card_sheets(text: str) -> Iterator[Sheet]:
    cards = _CARD_START.split(text)[1:]
    yield "", ((number, _row(card)) for number, card in enumerate(cards, start=1))


def _row(card: str) -> list[str]:
    values = _values(card)
    parts = splitFields(next(iter(values["N"]), ""))[:_NAME_PARTS]
    name = " ".join(part if isinstance(part, str) else " ".join(part) for part in parts).strip()
    shown = next(iter([*values["FN"], *values["ORG"]]), "").rstrip(";")
    return [name or ",".join(stringToTextValues(shown)), ", ".join(values["TEL"])]


def _values(card: str) -> dict[str, list[str]]:
    """A property at a time, so that a bad one, most often a photo, spoils only itself."""
    values = defaultdict(list)
    for written, _ in getLogicalLines(io.StringIO(card, newline=None), allowQP=True):
        if _WANTED.match(written):
            try:
                line = textLineToContentLine(written)
            except (VObjectError, ValueError, LookupError):  # the last, for an unknown charset
                continue
            if "FAX" not in ",".join([*line.singletonparams, *line.params.get("TYPE", [])]).upper():
                values[line.name].append(line.value)
    return values
