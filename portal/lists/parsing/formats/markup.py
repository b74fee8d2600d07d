"""The two kinds of text that CRMs name ".xls": an HTML table and SpreadsheetML."""

import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from portal.core.sandbox.limits import Failure, Unreadable
from portal.lists.parsing.formats.looks.look import Look
from portal.lists.parsing.lines import MAX_COLUMNS, Sheet

Element = Any  # lxml has no types of its own

_SS = "{urn:schemas-microsoft-com:office:spreadsheet}"
_OFFLINE = {"encoding": "utf-8", "no_network": True, "remove_comments": True, "remove_pis": True}
_PARTS_WORDS = re.compile(r"<(?=/?(?:br|p|div|li)\b)", re.I)
_HIDES = re.compile(r"display\s*:\s*none", re.I)
_STRIKES = re.compile(r"line-through(?!\s*:\s*none)", re.I)
_CLASS = re.compile(r"\.([\w-]+)\s*(?:,|$)")


def html_sheets(text: str) -> Iterator[Sheet]:
    """Reads all tables as one sheet, as Excel does: a report may have one for each printed page."""
    parser = etree.HTMLParser(**_OFFLINE)
    page = etree.fromstring(_PARTS_WORDS.sub(" <", text).encode(errors="replace"), parser)
    if parser.error_log.filter_from_fatals():  # it gave up part of the way
        raise Unreadable(Failure.DAMAGED)
    if page is None or page.find(".//tr") is None:
        raise Unreadable(Failure.NO_TABLE)
    css = "".join(style.text or "" for style in page.iter("style"))
    etree.strip_elements(page, "script", "style", with_tail=False)
    look = Look()
    yield "", look.lines(_html_rows(page, css, look))


def spreadsheet_ml_sheets(text: str) -> Iterator[Sheet]:
    parser = etree.XMLParser(resolve_entities=False, load_dtd=False, **_OFFLINE)
    try:
        workbook = etree.fromstring(text.lstrip().encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        raise Unreadable(Failure.DAMAGED) from None
    struck = {
        font.getparent().get(f"{_SS}ID")
        for font in workbook.iterfind("{*}Styles/{*}Style/{*}Font")
        if font.get(f"{_SS}StrikeThrough") == "1"
    }
    for sheet in workbook.iter("{*}Worksheet"):
        if "Hidden" not in sheet.findtext("{*}WorksheetOptions/{*}Visible", ""):
            look = Look()
            yield sheet.get(f"{_SS}Name", ""), look.lines(_xml_rows(sheet, struck, look))


def _styled(page: Element, css: str, effect: re.Pattern[str]) -> set[Element]:
    """The elements that their own style, or a class of theirs, gives this effect."""
    rules = (rule.rpartition("{") for rule in css.split("}"))
    classes = {name for of, _, rule in rules if effect.search(rule) for name in _CLASS.findall(of)}
    return {
        element
        for element in page.xpath("//*[@style or @class]" if classes else "//*[@style]")
        if effect.search(element.get("style", "")) or classes & {*element.get("class", "").split()}
    }


def _html_rows(page: Element, css: str, look: Look) -> Iterator[tuple[int, list[str]]]:
    """Yields the rows, noting each one's look first."""
    hidden = _styled(page, css, _HIDES) | {*page.xpath("//*[@hidden]")}
    struck = _styled(page, css, _STRIKES) | {*page.iter("s", "strike", "del")}
    covered_until: dict[int, int] = {}  # by column, the last row of a cell that spans rows
    for number, row in enumerate(page.iter("tr"), start=1):
        cells: list[str] = []
        if row in hidden or row.getparent() in hidden:
            look.hidden.add(number)
        for cell in row.iterchildren("td", "th"):
            while covered_until.get(len(cells), 0) >= number:
                cells.append("")
            start, width = len(cells), _count(cell.get("colspan"), 1)
            is_a_frame = len(cell) and cell.find(".//tr") is not None  # its rows come by themselves
            _place(cells, "" if is_a_frame else "".join(cell.itertext()), start, width)
            if struck and not is_a_frame and not struck.isdisjoint([row, *cell.iter()]):
                look.struck[number].add(start)
            if (height := _count(cell.get("rowspan"), 1)) > 1:
                look.merge(number, start, height)
                covered_until |= dict.fromkeys(range(start, len(cells)), number + height - 1)
        yield number, cells


def _xml_rows(sheet: Element, struck: set[str], look: Look) -> Iterator[tuple[int, list[str]]]:
    """Yields the rows, noting each one's look first. After a gap, `Index` gives the place."""
    number = 0
    for row in sheet.iter("{*}Row"):
        number = max(_count(row.get(f"{_SS}Index"), 0), number + 1)
        cells: list[str] = []
        if row.get(f"{_SS}Hidden") == "1":
            look.hidden.add(number)
        for cell in row.iterchildren("{*}Cell"):
            text = "".join(
                part for data in cell.iterchildren("{*}Data") for part in data.itertext()
            )
            start = max(_count(cell.get(f"{_SS}Index"), 0) - 1, len(cells))
            _place(cells, text, start, 1 + _count(cell.get(f"{_SS}MergeAcross"), 0))
            look.merge(number, start, 1 + _count(cell.get(f"{_SS}MergeDown"), 0))
            style = cell.get(f"{_SS}StyleID") or row.get(f"{_SS}StyleID")
            if style in struck or next(cell.iter("{*}S"), None) is not None:
                look.struck[number].add(start)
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
