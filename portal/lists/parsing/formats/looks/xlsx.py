"""The hidden rows and struck cells of XLSX."""

import re
from pathlib import Path
from zipfile import ZipFile

from portal.lists.parsing.formats.looks.look import Look
from portal.lists.parsing.formats.looks.zipped_xml import Element, attribute, elements

# Apart, since one pattern for all three would be tried at every byte.
_MAY_MARK_A_ROW = [*map(re.compile, (rb"""hidden=["'][1t]""", rb"""ht=["']0""", b"strike"))]
_COLUMN = re.compile("[A-Z]+")
_YES = ("1", "true")


def xlsx_look(path: Path, sheet_name: str) -> Look:
    look = Look()
    with ZipFile(path) as archive:
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        sheet = parts[_sheet_part(archive, parts, sheet_name)]
        styles = _struck_styles(archive, parts.get("xl/styles.xml", ""))
        texts = _struck_texts(archive, parts.get("xl/sharedstrings.xml", ""))
        if not (styles or texts or _may_mark_a_row(archive.read(sheet))):
            return look  # as for most; walking a large sheet takes as long as reading it
        number = 0
        for row in elements(archive, sheet, "row"):
            number = int(row.get("r", number + 1))
            if row.get("hidden") in _YES or not float(row.get("ht") or 1):
                look.hidden.add(number)
            if styles or texts or row.find(".//{*}strike") is not None:
                look.struck[number] = _struck_columns(row, styles, texts)
    return look


def _may_mark_a_row(sheet: bytes) -> bool:
    return any(mark.search(sheet) for mark in _MAY_MARK_A_ROW)


def _sheet_part(archive: ZipFile, parts: dict[str, str], name: str) -> str:
    sheets = elements(archive, parts["xl/workbook.xml"], "sheet")
    id_ = next(attribute(sheet, "id") for sheet in sheets if sheet.get("name") == name)
    links = elements(archive, parts["xl/_rels/workbook.xml.rels"], "Relationship")
    target: str = next(link.get("Target") for link in links if link.get("Id") == id_)
    return "xl/" + target.lower().removeprefix("/").removeprefix("xl/")


def _struck_styles(archive: ZipFile, part: str) -> set[str]:
    for styles in elements(archive, part, "styleSheet"):
        fonts = enumerate(styles.iterfind("{*}fonts/{*}font"))
        struck = {str(index) for index, font in fonts if _strikes(font)}
        formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        return {str(index) for index, each in formats if each.get("fontId") in struck}
    return set()


def _struck_texts(archive: ZipFile, part: str) -> set[str]:
    if not part or b"strike" not in archive.read(part):
        return set()
    texts = enumerate(elements(archive, part, "si"))
    return {str(index) for index, text in texts if _strikes(text)}


def _struck_columns(row: Element, styles: set[str], texts: set[str]) -> set[int]:
    struck, column = set(), -1
    for cell in row.iterchildren("{*}c"):
        letters = _COLUMN.match(cell.get("r", ""))
        column = _index_of(letters[0]) if letters else column + 1
        if (
            cell.get("s", "0") in styles
            or (texts and cell.get("t") == "s" and cell.findtext("{*}v") in texts)
            or (cell.get("t") == "inlineStr" and _strikes(cell))
        ):
            struck.add(column)
    return struck


def _strikes(element: Element) -> bool:
    return any(strike.get("val", "1") in _YES for strike in element.iter("{*}strike"))


def _index_of(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
