"""Hidden rows and sheets, and struck and merged cells, in each format that has them."""

import io

import pytest
import xlsxwriter

from portal.lists.checking import entries_in

HEADER = ["Офис", "ФИО", "Телефон", "Заметка"]
# The office is merged over three rows, the first remark is struck, and a hidden sheet has a phone.
SEEN = [
    ("Север", "Веснина Дарья", "+79120000101", ""),
    ("Север", "Гордеев Матвей", "+79120000102", "hidden"),
    ("Север", "Лапшина Инна", "+79120000103", "struck"),
    ("Юг", "Крутов Арсений", "+79120000104", ""),
]
HTML = """<html><style>td{color:red} .gone, .x {text-decoration: line-through}</style><table>
<tr><th>Офис<th>ФИО<th>Телефон<th>Заметка
<tr><td rowspan=3>Север<td>Веснина Дарья<td>89120000101<td><s>перезвонить</s>
<tr style='display:none'><td>Гордеев Матвей<td>89120000102
<tr><td>Лапшина Инна<td%s
<tr><td>Юг<td>Крутов Арсений<td>89120000104</table>"""
SPREADSHEET_ML = """<?xml version="1.0"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
 xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Styles><Style ss:ID="s"><Font ss:StrikeThrough="1"/></Style></Styles>
<Worksheet ss:Name="1"><Table><Row>[>Офис][>ФИО][>Телефон][>Заметка]</Row>
<Row>[ss:MergeDown="2">Север][>Веснина Дарья][>89120000101][ss:StyleID="s">перезвонить]</Row>
<Row ss:Hidden="1">[ss:Index="2">Гордеев Матвей][>89120000102]</Row>
<Row>[ss:Index="2">Лапшина Инна][ss:StyleID="s">89120000103]</Row>
<Row>[>Юг][>Крутов Арсений][>89120000104]</Row></Table></Worksheet>
<Worksheet ss:Name="2"><Table><Row>[>Зимина Таисия][>89120000105]</Row></Table>
<WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions></Worksheet></Workbook>"""


def seen(data):
    entries = entries_in(data)
    assert [entry.is_ticked for entry in entries] == [not entry.mark for entry in entries]
    return [(entry.office, entry.name, entry.phone, entry.mark) for entry in entries]


@pytest.mark.parametrize("name", ["looks.xls", "looks.ods"])
def test_xls_and_ods(sample, name):
    assert seen(sample(name)) == SEEN


@pytest.mark.parametrize("inline", [False, True])
@pytest.mark.parametrize("strike", ["name", "phone", "row", "part of the name"])
@pytest.mark.parametrize("top", [0, 3])
def test_xlsx(strike, top, inline):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": inline}) as workbook:
        archive, sheet = workbook.add_worksheet(), workbook.add_worksheet()
        struck = workbook.add_format({"font_strikeout": True})
        archive.write_row(0, 0, ["Зимина Таисия", "89120000105"])
        sheet.activate()
        archive.hide()
        sheet.write_row(top, 0, HEADER)
        for row, (office, name, phone, mark) in enumerate(SEEN, start=top + 1):
            how = strike if mark == "struck" else None
            sheet.set_row(row, None, struck if how == "row" else None, {"hidden": mark == "hidden"})
            if row in (top + 1, top + 4):
                sheet.write(row, 0, office)
                sheet.write(row, 3, "перезвонить", struck)
            if how == "part of the name":
                sheet.write_rich_string(row, 1, struck, name[:7], name[7:])
            else:
                sheet.write(row, 1, name, struck if how == "name" else None)
            sheet.write(row, 2, phone, struck if how == "phone" else None)
        sheet.merge.append([top + 1, 0, top + 3, 0])  # merge_range() would write the cells again
    assert seen(file.getvalue()) == SEEN


@pytest.mark.parametrize(
    "cell", [" class=gone>{}", "><del>{}</del>", " style='text-decoration:line-through'>{}"]
)
def test_html(cell):
    assert seen((HTML % cell.format("89120000103")).encode()) == SEEN


def test_spreadsheet_ml():
    cells = (part.partition("]") for part in SPREADSHEET_ML.split("[")[1:])
    text = SPREADSHEET_ML.partition("[")[0] + "".join(
        f"<Cell {cell.replace('>', '><Data>')}</Data></Cell>{rest}" for cell, _, rest in cells
    )
    assert seen(text.encode()) == SEEN


def test_a_hidden_row_of_free_text_hides_everyone_on_it():
    page = "<table><tr hidden><td>Анна 89120000101, Вера 89120000102<tr><td>Глеб 89120000103"
    assert [row[3] for row in seen(page.encode())] == ["hidden", "hidden", ""]


def test_a_person_merged_over_two_rows_comes_once():
    page = "<table><tr><td rowspan=2>Анна<td rowspan=2>89120000101<tr><tr><td>Глеб<td>89120000103"
    assert [row[1] for row in seen(page.encode())] == ["Анна", "Глеб"]


@pytest.mark.parametrize("line", ["~Вера 89120000102~", "Вера ~89120000102~", "~Вера;89120000102~"])
def test_a_messengers_strike(line):
    rows = seen(f"Анна ~ агент ~ 89120000101\n{line}".encode())
    assert [row[2:] for row in rows] == [("+79120000101", ""), ("+79120000102", "struck")]
