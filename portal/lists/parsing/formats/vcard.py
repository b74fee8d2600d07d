"""A phone's contacts (vCard 2.1, 3.0 and 4.0), as a row of a name and numbers for each card."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from textwrap import dedent

from vobject.base import VObjectError, getLogicalLines, textLineToContentLine
from vobject.icalendar import stringToTextValues
from vobject.vcard import splitFields

from portal.lists.parsing.lines import LONG_NUMBER, MAX_CELL_LENGTH, Line, Sheet

_CARD_START = re.compile(r"BEGIN:VCARD\b", re.I)  # files joined end to end have it mid-line
_CARD_END = re.compile(r"END:VCARD", re.I)
_WANTED = re.compile(r"(?:[\w-]+\.)?(N|FN|ORG|TEL)[;:]", re.I)
_NAME_PARTS = 3  # surname, first name and patronymic; titles of honour follow
_LONGEST_PROPERTY = 6 * MAX_CELL_LENGTH  # quoted-printable takes six characters for a letter


def card_sheets(text: str) -> Iterator[Sheet]:
    yield "", (Line(number, cells) for number, cells in enumerate(_rows(text), start=1))


def _rows(text: str) -> Iterator[list[str]]:
    above, *cards = _CARD_START.split(text)
    yield from _strays(above)
    for written in cards:
        card, below = [*_CARD_END.split(written, maxsplit=1), ""][:2]
        yield _row(card)
        yield from _strays(below)


def _strays(text: str) -> Iterator[list[str]]:
    """Makes a row of each number that was pasted between the cards."""
    return (["", line] for line in text.splitlines() if LONG_NUMBER.search(line))


def _row(card: str) -> list[str]:
    values = _values(card)
    # Some programs escape the semicolons between the parts, though no name has one of its own.
    parts = splitFields(next(iter(values["N"]), "").replace("\\;", ";"))[:_NAME_PARTS]
    name = " ".join(part if isinstance(part, str) else " ".join(part) for part in parts).strip()
    shown = ",".join(
        stringToTextValues(next(iter([*values["FN"], *values["ORG"]]), "").rstrip(";"))
    )
    shown = " ".join(shown.replace(";", " ").split())
    is_shown_fuller = not name or (values["FN"] and name in shown.split())
    return [shown if is_shown_fuller else name, ", ".join(values["TEL"])]


def _values(card: str) -> dict[str, list[str]]:
    """Reads each property alone, so that a bad one, most often a photo, spoils only itself."""
    values = defaultdict(list)
    lines = io.StringIO(dedent(io.StringIO(card, newline=None).read()))
    for written, _ in getLogicalLines(lines, allowQP=True):
        if wanted := _WANTED.match(written):
            name, (about, colon, value) = wanted[1].upper(), written.partition(":")
            written = about.upper() + colon + value  # vobject knows an encoding only in capitals
            try:
                value = textLineToContentLine(written[:_LONGEST_PROPERTY]).value
            except (VObjectError, ValueError, LookupError, TypeError):  # odd charsets, encodings
                if name != "TEL":  # a number outlives a label such as Android's X-CUSTOM(…)
                    continue
            if "FAX" not in about.upper():
                values[name].append(value)
    return values
