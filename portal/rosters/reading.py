"""An uploaded file or pasted text, as numbered lines of cells."""

import codecs
import math
import re

import charset_normalizer

from portal.rosters import errors
from portal.rosters.columns import candidates, guess_layout
from portal.rosters.delimited import read_delimited
from portal.rosters.errors import FileTooLarge
from portal.rosters.formats import workbook_suffix
from portal.rosters.free_form import in_columns
from portal.rosters.header import find_header
from portal.rosters.lines import MAX_FILE_BYTES, MAX_LINES, MAX_ROWS, Line
from portal.rosters.phone_column import holds_people
from portal.rosters.workbooks import read_sheets

__all__ = ["MAX_FILE_BYTES", "MAX_ROWS", "FileTooLarge", "Line", "read_file", "read_text"]

_ENCODINGS = ["utf_8", "utf_16", "cp1251"]  # given a free choice, short lists are misread
_WIDE_DIGITS = {"utf_16_le": re.compile(rb"(?:\d\0){2}"), "utf_16_be": re.compile(rb"(?:\0\d){2}")}


def read_file(data: bytes) -> list[Line]:
    if len(data) > MAX_FILE_BYTES:
        raise FileTooLarge
    if suffix := workbook_suffix(data):
        return _as_list(_sheet_of_people(read_sheets(data, suffix)))
    if encoding := _unmarked_utf_16(data):
        return _as_list(read_delimited(data.decode(encoding, errors="replace")))
    # Digits, tabs and "№" look like noise to the library, so none is too much.
    text = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf).best()
    if text is None:
        raise errors.not_a_list()
    return _as_list(read_delimited(str(text)))


def read_text(text: str) -> list[Line]:
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise FileTooLarge
    return _as_list(read_delimited(text))


def _unmarked_utf_16(data: bytes) -> str | None:
    """Without a byte order mark it passes for UTF-8, but each digit comes with a zero byte."""
    if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        for encoding, digits in _WIDE_DIGITS.items():
            if any(found.start() % 2 == 0 for found in digits.finditer(data)):
                return encoding
    return None


def _sheet_of_people(sheets: list[tuple[str, list[Line]]]) -> list[Line]:
    if len(sheets) > 1:
        with_people = [(name, lines) for name, lines in sheets if _has_people(in_columns(lines))]
        if len(with_people) > 1:
            raise errors.several_sheets([name for name, _ in with_people])
        sheets = with_people or sheets
    return sheets[0][1] if sheets else []


def _has_people(lines: list[Line]) -> bool:
    return holds_people(find_header(lines), lines)


def _ends_at_its_header(lines: list[Line]) -> bool:
    return find_header(lines) is lines[-1] and not _has_people(lines)


def _as_list(lines: list[Line]) -> list[Line]:
    if len(lines) > MAX_LINES:
        raise errors.too_many_rows()
    lines = in_columns(lines)
    if not lines or _ends_at_its_header(lines):
        raise errors.empty()
    if len(lines) > MAX_ROWS:
        candidates(lines, guess_layout(lines))  # counts the people, and refuses too many
    return lines
