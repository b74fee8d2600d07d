"""The hidden rows, and the struck and merged cells, of ODS."""

from collections.abc import Iterator
from pathlib import Path
from zipfile import ZipFile

from portal.lists.parsing.formats.looks.look import Look
from portal.lists.parsing.formats.looks.zipped_xml import Element, attribute, elements
from portal.lists.parsing.lines import MAX_COLUMNS

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def ods_looks(path: Path) -> dict[str, Look]:
    """Each sheet's look, by its name."""
    looks, look, number = {}, Look(), 1
    struck: set[str] = set()
    of_columns: list[str] = []
    with ZipFile(path) as archive:
        for element in _parts(archive):
            kind = element.tag.rpartition("}")[2]
            if kind == "style" and _strikes(element, struck):
                struck.add(attribute(element, "name"))
            elif kind == "table-column":
                width = min(_count(element, "columns-repeated"), MAX_COLUMNS - len(of_columns))
                of_columns += [attribute(element, "default-cell-style-name")] * width
            elif kind == "table-row":
                height = _count(element, "rows-repeated")
                if element.find(".//{*}p") is not None:  # a million empty rows may follow the last
                    for each in range(number, number + height):
                        _note_row(look, each, element, struck, of_columns)
                number += height
            elif kind == "table":
                looks[attribute(element, "name")] = look
                look, number, of_columns = Look(), 1, []
    return looks


def _parts(archive: ZipFile) -> Iterator[Element]:
    yield from elements(archive, "styles.xml", "style")
    yield from elements(archive, "content.xml", "style", "table-column", "table-row", "table")


def _strikes(style: Element, struck: set[str]) -> bool:
    for text in style.iterchildren("{*}text-properties"):
        if line := attribute(text, "text-line-through-style"):
            return line != "none"
    return attribute(style, "parent-style-name") in struck


def _note_row(look: Look, number: int, row: Element, struck: set[str], columns: list[str]) -> None:
    if row.get(f"{_TABLE}visibility", "visible") != "visible":
        look.hidden.add(number)
    start = 0
    for cell in row.iterchildren("{*}table-cell", "{*}covered-table-cell"):
        end = min(start + _count(cell, "columns-repeated"), MAX_COLUMNS)
        if len(cell):
            look.merge(number, start, _count(cell, "rows-spanned"))
        if len(cell) and struck:
            own = cell.get(f"{_TABLE}style-name") or row.get(f"{_TABLE}default-cell-style-name")
            spans = {attribute(span, "style-name") for span in cell.iterfind("{*}p//{*}span")}
            for column in range(start, end):
                if struck & {*spans, *([own] if own else columns[column : column + 1])}:
                    look.struck[number].add(column)
        start = end


def _count(element: Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
