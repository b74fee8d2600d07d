import io
import tracemalloc
import zipfile
from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest
from lxml import etree
from markupsafe import Markup
from python_calamine import CalamineWorkbook

from portal.lists.parsing.writing import PhoneCell, as_csv
from portal.lists.parsing.writing_xlsx import as_xlsx
from tests.support.lists import lines_in

RUSSIAN = ["Имя", "Телефон", "Статус", "Роль", "От кого", "Отправлено", "Ответить до", "Ссылка"]
ENGLISH = ["Name", "Phone", "Status", "Role", "Invited by", "Sent", "Answer by", "Link"]
PHONE = "+79120000101"
SENT = datetime(2025, 3, 1, 9, 30, tzinfo=ZoneInfo("Asia/Vladivostok"))
AWKWARD_NAMES = [
    *["=1+1", "+Анна", "- Анна", "@anna", "'=1", "Анна,=1", "1. Анна", '="79120000102"'],
    *["О'Нил; Мария", 'Анна "Риелтор"', "<r>Анна</r>", "_x0041_", "Телефон", "Итого", "李明 ✅"],
    "Анна 89160000102",
]


def row(name):
    link = "https://portal.test/i/abc"
    return [name, PhoneCell(PHONE), "Приглашён", "Агент", "Ольга Смирнова", SENT, None, link]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("header", [RUSSIAN, ENGLISH])
@pytest.mark.parametrize("names", [["Анна"], [None, None], [None, *AWKWARD_NAMES]])
def test_an_export_imports_again(people, write, header, names):
    data = b"".join(write(header, map(row, names)))
    assert people(data) == [(name or "", PHONE) for name in names]


def test_a_cell_of_any_other_type_is_written_as_guarded_text():
    written = b"".join(as_csv(["a", "b", "c"], [[True, date(2027, 1, 2), Markup("=1")]]))
    assert written.decode("utf-8-sig").splitlines()[1] == "True;2027-01-02;'=1"


def test_the_csv_is_what_russian_excel_expects():
    data = b"".join(as_csv(["Имя", "Телефон", "Когда"], [["=1", PhoneCell(PHONE), SENT]]))
    assert data.decode() == (
        '\ufeffИмя;Телефон;Когда\r\n\'=1;"=""+79120000101""";2025-03-01 09:30\r\n'
    )


@pytest.mark.parametrize(
    ("name", "written"), [("+1", "'+1"), ("-1", "'-1"), ("@a", "'@a"), ("a,=1", "a,'=1")]
)
def test_no_csv_cell_starts_a_formula(name, written):
    assert b"".join(as_csv(["Имя"], [[name]])).decode().splitlines()[1] == written


def test_the_workbook_has_no_formulas_and_keeps_local_time():
    data = b"".join(as_xlsx(RUSSIAN, [row("=1+1")]))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
    assert lines_in(data)[1].cells[5] == "2025-03-01 09:30"


def test_any_text_and_number_comes_back_from_a_workbook():
    texts = ["<a> & ]]>", " on both sides ", "_x0041_", "_x005F_", "a\x01b\rc\nd", "😀", "=1"]
    wide = [*texts, None, 0, -1.5, *map(str, range(30))]
    data = b"".join(as_xlsx([f"column {n}" for n in range(len(wide))], [wide]))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert all(len(etree.fromstring(archive.read(part))) for part in archive.namelist())
    sheet = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0)
    assert sheet.to_python()[1] == ["" if cell is None else cell for cell in wide]


@pytest.mark.slow
@pytest.mark.parametrize("write", [as_csv, as_xlsx])
def test_memory_does_not_grow_with_the_rows(write):
    def peak(count):
        tracemalloc.start()
        try:
            for _ in write(["Имя"], ([f"{n:0500}"] for n in range(count))):
                pass
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(5000) < 2 * peak(500)
