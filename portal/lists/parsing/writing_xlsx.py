"""A table as a workbook, written as its rows come.

The XML is ours because XlsxWriter alone takes longer over a long export than the whole may.
"""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import chain, islice
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

from portal.core.i18n import gettext
from portal.lists.parsing.lines import column_name
from portal.lists.parsing.writing import Cell

_ROWS_A_PIECE = 500
_COLUMN_WIDTH = 22
_DAY_ZERO = date(1899, 12, 30).toordinal()
_TEXT, _HEADING, _MOMENT = 1, 2, 3  # of `cellXfs`. Text stays text even after it is edited
# What XML cannot hold, and what would pass for the format's own way to write that.
_NEEDS_A_CODE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
_KINDS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_PARTS = {
    "[Content_Types].xml": f"""<Types xmlns="{_SCHEMAS}/package/2006/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="xml" ContentType="application/xml"/>
<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>
<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>
<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>""",
    "_rels/.rels": f"""{_LINKS}
<Relationship Id="rId1" Type="{_KINDS}/officeDocument" Target="xl/workbook.xml"/>
</Relationships>""",
    "xl/_rels/workbook.xml.rels": f"""{_LINKS}
<Relationship Id="rId1" Type="{_KINDS}/worksheet" Target="worksheets/sheet1.xml"/>
<Relationship Id="rId2" Type="{_KINDS}/styles" Target="styles.xml"/></Relationships>""",
    "xl/styles.xml": f"""<styleSheet {_MAIN}>
<numFmts count="1"><numFmt numFmtId="164" formatCode="dd.mm.yyyy hh:mm"/></numFmts>
<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>
<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="4"><xf numFmtId="0" fontId="0" xfId="0"/>
<xf numFmtId="49" fontId="0" xfId="0" applyNumberFormat="1"/>
<xf numFmtId="49" fontId="1" xfId="0" applyNumberFormat="1" applyFont="1"/>
<xf numFmtId="164" fontId="0" xfId="0" applyNumberFormat="1" applyAlignment="1">
<alignment horizontal="left"/></xf></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>""",
}
_SHEET_TOP = f"""<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">
<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>
<cols><col min="1" max="{{width}}" width="{_COLUMN_WIDTH}" customWidth="1"/></cols><sheetData>"""
_WORKBOOK = f"""<workbook {_MAIN} xmlns:r="{_KINDS}"><bookViews><workbookView/></bookViews>
<sheets><sheet name="{{sheet}}" sheetId="1" r:id="rId1"/></sheets><definedNames>
<definedName name="_xlnm._FilterDatabase" localSheetId="0" hidden="1">{{cells}}</definedName>
</definedNames></workbook>"""


class _Outlet(io.RawIOBase):
    """Takes what the archive writes. It cannot seek, so nothing that has left is written again."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._pieces.append(data)
        return len(data)

    def take(self) -> bytes:
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)


def as_xlsx(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Iterator[bytes]:
    outlet, columns = _Outlet(), [column_name(index) for index in range(len(header))]
    numbered, last = enumerate(chain([header], rows), 1), 1
    with ZipFile(outlet, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        for name, xml in _PARTS.items():
            archive.writestr(name, _XML + xml)
        with archive.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write((_XML + _SHEET_TOP.format(width=len(header))).encode())
            while some := list(islice(numbered, _ROWS_A_PIECE)):
                sheet.write("".join(_row(number, columns, row) for number, row in some).encode())
                last = some[-1][0]
                yield outlet.take()
            end = f'</sheetData><autoFilter ref="A1:{columns[-1]}{last}"/></worksheet>'
            sheet.write(end.encode())
        title = gettext("Sheet1")  # as Excel would name it
        filtered = f"'{title}'!$A$1:${columns[-1]}${last}"
        archive.writestr("xl/workbook.xml", _XML + _WORKBOOK.format(sheet=title, cells=filtered))
    yield outlet.take()


def _row(number: int, columns: Sequence[str], row: Sequence[Cell]) -> str:
    style = _HEADING if number == 1 else _TEXT
    cells = [
        f'<c r="{column}{number}" {_text(cell, style) if isinstance(cell, str) else _number(cell)}'
        for column, cell in zip(columns, row, strict=False)
        if cell is not None and cell != ""
    ]
    return f'<row r="{number}">{"".join(cells)}</row>'


@lru_cache(maxsize=256)  # most of a table's cells repeat
def _text(text: str, style: int) -> str:
    safe = escape(_NEEDS_A_CODE.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    return f's="{style}" t="inlineStr"><is><t xml:space="preserve">{safe}</t></is></c>'


def _number(cell: datetime | float) -> str:
    if not isinstance(cell, datetime):
        return f"><v>{cell}</v></c>"
    seconds = 3600 * cell.hour + 60 * cell.minute + cell.second  # by the clock of its own zone
    return f's="{_MOMENT}"><v>{cell.toordinal() - _DAY_ZERO + seconds / 86400:.8f}</v></c>'
