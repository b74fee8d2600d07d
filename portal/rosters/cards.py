"""A phone's contacts (vCard 2.1, 3.0 and 4.0), as a row of a name and numbers for each card."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from textwrap import dedent

from vobject.base import VObjectError, getLogicalLines, textLineToContentLine
from vobject.icalendar import stringToTextValues
from vobject.vcard import splitFields

from portal.rosters.lines import LONG_NUMBER, MAX_CELL_LENGTH, Sheet

_CARD_START = re.compile(r"BEGIN:VCARD\b", re.I)  # files joined end to end have it mid-line
_CARD_END = re.compile(r"END:VCARD", re.I)
_WANTED = re.compile(r"(?:[\w-]+\.)?(N|FN|ORG|TEL)[;:]", re.I)
_NAME_PARTS = 3  # surname, first name and patronymic; titles of honour follow
_LONGEST_PROPERTY = 6 * MAX_CELL_LENGTH  # quoted-printable takes six characters for a letter


def card_sheets(text: str) -> Iterator[Sheet]:
    yield "", enumerate(_rows(text), start=1)


def _rows(text: str) -> Iterator[list[str]]:
    above, *cards = _CARD_START.split(text)
    yield from _strays(above)
    for written in cards:
        card, below = [*_CARD_END.split(written, maxsplit=1), ""][:2]
        yield _row(card)
        yield from _strays(below)


def _strays(text: str) -> Iterator[list[str]]:
    """A number pasted between the cards gets a row too."""
    return (["", line] for line in text.splitlines() if LONG_NUMBER.search(line))


def _row(card: str) -> list[str]:
    values = _values(card)
    parts = splitFields(next(iter(values["N"]), ""))[:_NAME_PARTS]
    name = " ".join(part if isinstance(part, str) else " ".join(part) for part in parts).strip()
    shown = ",".join(
        stringToTextValues(next(iter([*values["FN"], *values["ORG"]]), "").rstrip(";"))
    )
    is_shown_fuller = not name or (values["FN"] and name in shown.split())
    return [shown if is_shown_fuller else name, ", ".join(values["TEL"])]


def _values(card: str) -> dict[str, list[str]]:
    """A property at a time, so that a bad one, most often a photo, spoils only itself."""
    values = defaultdict(list)
    lines = io.StringIO(dedent(io.StringIO(card, newline=None).read()))
    for written, _ in getLogicalLines(lines, allowQP=True):
        if wanted := _WANTED.match(written):
            name, (about, _, value) = wanted[1].upper(), written.partition(":")
            try:
                value = textLineToContentLine(written[:_LONGEST_PROPERTY]).value
            except (VObjectError, ValueError, LookupError, TypeError):  # odd charsets, encodings
                if name != "TEL":  # a number outlives a label such as Android's X-CUSTOM(…)
                    continue
            if "FAX" not in about.upper():
                values[name].append(value)
    return values
