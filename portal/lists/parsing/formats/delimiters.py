"""Whether text is cut into cells at commas, semicolons, tabs or bars."""

import re
import threading
from itertools import islice

from portal.lists.parsing import errors
from portal.lists.parsing.formats.csv_text import DELIMITERS, NO_DELIMITER, lines_of
from portal.lists.parsing.lines import MAX_COLUMNS, Line, says_something
from portal.lists.parsing.shapes import ATTEMPT_DIGITS, find_numbers
from portal.lists.parsing.titles import announces_phones

_DELIMITERS = "".join(DELIMITERS.values()).replace(NO_DELIMITER, "")
_SUFFIXES = {delimiter: suffix for suffix, delimiter in DELIMITERS.items()}
_TOP_CHARACTERS = 200_000
_SAMPLE_LINES = 50
_SAMPLE_CHARACTERS = 8000
# clevercsv takes quadratic time over a long cell.
_LONG_TEXT = re.compile(rf'([^{_DELIMITERS}"]{{60}})[^{_DELIMITERS}"]+')

_detecting = threading.Lock()  # clevercsv changes a global limit while it works


def delimited_suffix(text: str) -> str:
    import clevercsv  # only a process that reads a list pays its memory

    written = lines_of(text.lstrip("\r\n")[:_TOP_CHARACTERS])
    filled = (line[:_SAMPLE_CHARACTERS] for line in written if says_something(line))
    top = [_LONG_TEXT.sub(r"\1", line) for line in islice(filled, _SAMPLE_LINES)]
    # In a short list the comma of a title would outvote the rows.
    rows = [line for line in top if find_numbers(line, ATTEMPT_DIGITS) or announces_phones(line)]
    sample = "\n".join(rows or top)[:_SAMPLE_CHARACTERS]
    with _detecting:
        dialect = clevercsv.Detector().detect(sample, delimiters=_DELIMITERS)
    return _SUFFIXES.get((dialect and dialect.delimiter) or "", ".txt")


def within_columns(lines: list[Line]) -> list[Line]:
    for line in lines:
        if len(line.cells) > MAX_COLUMNS:
            raise errors.too_many_columns(line.number)
    return lines
