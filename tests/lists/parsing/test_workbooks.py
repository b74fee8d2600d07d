import io
import zipfile

import pytest

from portal.core.errors import InvalidInput
from portal.lists.parsing.errors import FileTooLarge
from portal.lists.parsing.lines import MAX_ROWS, Line
from tests.support.lists import lines_in

ANNA = ["Иванова Анна", 79120000101]
PETR = ["Ёлкин Пётр", 79160000102]


def refusal(data):
    with pytest.raises(InvalidInput) as caught:
        lines_in(data)
    return caught.value.faults[0].message


def zipped(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def edited(data, part, old, new):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    return zipped(parts | {part: parts[part].replace(old, new, 1)})


def test_cells_keep_their_place_and_numbers_become_digits(xlsx):
    data = xlsx(List={"C4": "Иванова Анна", "D4": 79120000101, "E4": 1.5})
    assert lines_in(data) == [Line(4, ["", "", "Иванова Анна", "79120000101", "1.5"])]


def test_a_name_and_a_number_in_one_cell(xlsx, people):
    data = xlsx(List=[["№", "Контакт"], [1, "Иванова Анна 79120000101"]])
    assert people(data) == [("Иванова Анна", "79120000101")]


def test_sheets_without_people_are_passed_over(xlsx, people):
    data = xlsx(Empty=[], Notes=[["Офис", "8 495 123-45-67"]], List=[ANNA], Form=[["Телефон"]])
    assert people(data) == [("Иванова Анна", "79120000101")]


@pytest.mark.parametrize(
    "second", [[PETR], [["Имя", "Телефон"], ["Пётр", "7,91E+10"]], [["Пётр"]] * 999 + [PETR]]
)
def test_people_on_a_second_sheet_are_never_dropped(xlsx, second):
    assert "several sheets: May, June" in refusal(xlsx(May=[ANNA], June=second))


@pytest.mark.slow
def test_too_many_people(xlsx):
    assert "more than 10000 people" in refusal(xlsx(List=[ANNA] * (3 * MAX_ROWS)))


def test_an_empty_workbook(xlsx):
    assert "empty" in refusal(xlsx(List=[]))


@pytest.mark.parametrize("name", ["workbook.xlsx", "second-sheet.xls", "calc.ods"])
def test_a_file_cut_short_is_damaged(sample, name):
    assert "damaged" in refusal(sample(name)[:900])


def test_a_password(sample):
    assert "password" in refusal(sample("password.xlsx"))

    entry = b'<manifest:file-entry manifest:full-path="x"><manifest:encryption-data/>'
    end = b"</manifest:manifest>"
    locked = entry + b"</manifest:file-entry>" + end
    assert "password" in refusal(edited(sample("calc.ods"), "META-INF/manifest.xml", end, locked))

    code_page, file_pass = b"\x42\0\2\0\xb0\4", b"\x2f\0\2\0\1\0"
    assert "password" in refusal(sample("second-sheet.xls").replace(code_page, file_pass))


@pytest.mark.parametrize("part", ["word/document.xml", "photo.jpg"])
def test_other_zipped_files_are_not_lists(part):
    assert "not a table" in refusal(zipped({part: "89120000101"}))


# Past the portal's own bounds, past the memory allowed, and past calamine's bounds.
@pytest.mark.parametrize("cell", ["A200000", "ZZ1", "GR90000", "XFD1048576"])
def test_a_far_away_cell(xlsx, cell):
    with pytest.raises(FileTooLarge) as caught:
        lines_in(xlsx(List={"A1": "Иванова Анна", "B1": 79120000101, cell: "x"}))
    assert "far outside the list" in caught.value.title


def test_a_far_away_cell_in_xls(sample):
    with pytest.raises(FileTooLarge):
        lines_in(sample("far-cell.xls"))


@pytest.mark.parametrize(("rows", "columns"), [(1_000_000, 16_000), (50_000, 200), (1, 10**9)])
def test_repeat_counts_in_ods(sample, rows, columns):
    start = b"<table:table-row>"
    repeated = (
        f'<table:table-row table:number-rows-repeated="{rows}">'
        f'<table:table-cell table:number-columns-repeated="{columns}" office:value-type="string">'
        "<text:p>x</text:p></table:table-cell></table:table-row>"
    )
    with pytest.raises(FileTooLarge):
        lines_in(edited(sample("calc.ods"), "content.xml", start, repeated.encode() + start))


@pytest.mark.slow
def test_a_zip_that_inflates(xlsx):
    padded = b" " * 101 * 1024**2 + b"<sheetData>"
    data = edited(xlsx(List=[ANNA]), "xl/worksheets/sheet1.xml", b"<sheetData>", padded)
    with pytest.raises(FileTooLarge):
        lines_in(data)


@pytest.mark.slow
def test_one_long_text_shared_by_many_cells(xlsx):
    with pytest.raises(FileTooLarge):
        lines_in(xlsx(List=[[*ANNA, "x" * 30_000]] * 500))
