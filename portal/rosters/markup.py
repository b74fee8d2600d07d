"""The two kinds of text that CRMs name ".xls": an HTML table and SpreadsheetML."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from portal.rosters.lines import MAX_COLUMNS, Failure, Sheet, Unreadable

Element = Any  # lxml has no types of its own

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_OFFLINE = {"encoding": "utf-8", "no_network": True, "remove_comments": True, "remove_pis": True}
_PARTS_WORDS = re.compile(r"<(?=/?(?:br|p|div|li)\b)", re.I)


def html_sheets(text: str) -> Iterator[Sheet]:
    """One sheet, as Excel makes of it: a report may have a table for each printed page."""
    parser = etree.HTMLParser(**_OFFLINE)
    page = etree.fromstring(_PARTS_WORDS.sub(" <", text).encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():  # it gave up part of the way
        raise Unreadable(Failure.DAMAGED)
    if page is None or page.find(".//tr") is None:
        raise Unreadable(Failure.NO_TABLE)
    etree.strip_elements(page, "script", "style", with_tail=False)
    yield "", _html_rows(page)


def spreadsheet_ml_sheets(text: str) -> Iterator[Sheet]:
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, **_OFFLINE)
    try:
        workbook = etree.fromstring(text.lstrip().encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        raise Unreadable(Failure.DAMAGED) from None
    for sheet in workbook.iter("{*}Worksheet"):
        yield sheet.get(f"{_SS}Name", ""), _xml_rows(sheet)


def _html_rows(page: Element) -> Iterator[tuple[int, list[str]]]:
    covered_until: dict[int, int] = {}  # by column, the last row of a cell that spans rows
    for number, row in enumerate(page.iter("tr"), start=1):
        cells: list[str] = []
        for cell in row.iterchildren("td", "th"):
            while covered_until.get(len(cells), 0) >= number:
                cells.append("")
            start, width = len(cells), _count(cell.get("colspan"), 1)
            is_a_frame = len(cell) and cell.find(".//tr") is not None  # its rows come by themselves
            _place(cells, "" if is_a_frame else "".join(cell.itertext()), start, width)
            if (height := _count(cell.get("rowspan"), 1)) > 1:
                covered_until |= dict.fromkeys(range(start, len(cells)), number + height - 1)
        yield number, cells


def _xml_rows(sheet: Element) -> Iterator[tuple[int, list[str]]]:
    """Empty rows and cells are left out, and the next one then says where it stands."""
    number = 0
    for row in sheet.iter("{*}Row"):
        number = max(_count(row.get(f"{_SS}Index"), 0), number + 1)
        cells: list[str] = []
        for cell in row.iterchildren("{*}Cell"):
            text = "".join(
                part for data in cell.iterchildren("{*}Data") for part in data.itertext()
            )
            start = max(_count(cell.get(f"{_SS}Index"), 0) - 1, len(cells))
            _place(cells, text, start, 1 + _count(cell.get(f"{_SS}MergeAcross"), 0))
        yield number, cells


def _place(cells: list[str], text: str, start: int, width: int) -> None:
    if text.strip() and start >= MAX_COLUMNS:
        raise Unreadable(Failure.TOO_LARGE)
    cells += [""] * (min(start + width, MAX_COLUMNS) - len(cells))
    if start < MAX_COLUMNS:
        cells[start] = text


def _count(written: str | None, least: int) -> int:
    digits = (written or "").strip()
    return max(int(digits), least) if digits.isdecimal() and len(digits) < 8 else least
