import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from portal.core.errors import InvalidInput
from portal.core.phones import read_phone
from portal.lists.parsing.errors import FileTooLarge
from portal.lists.parsing.lines import MAX_FILE_BYTES, MAX_ROWS, Line
from portal.lists.parsing.tables.columns import describe_columns, guess_layout, people_in
from tests.support.lists import lines_in

with_the_app = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
ANNA = ("Иванова Анна", "89120000101")
PETR = ("Ёлкин Пётр", "89160000102")


def refusal(data):
    with pytest.raises(InvalidInput) as caught:
        lines_in(data)
    (fault,) = caught.value.faults
    assert fault.field == "file"
    return fault.message


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "excel-ru.csv",
        "pasted.txt",
        "unicode-text.txt",
        "workbook.xlsx",
        "second-sheet.xls",
        "calc.ods",
    ],
)
def test_every_sample_gives_the_same_people(sample, people, name):
    expected = [line.split("\t") for line in sample("expected.tsv").decode().splitlines()]
    assert [[name, read_phone(phone)] for name, phone in people(sample(name))] == expected


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1251", "cp866"]
)
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_delimiters_and_line_ends(people, encoding, delimiter, line_end):
    rows = [["Кандидаты, декабрь"], ["ФИО", "Телефон", "№"], [*ANNA, "1"], [*PETR, "2"]]
    assert people(line_end.join(map(delimiter.join, rows)).encode(encoding)) == [ANNA, PETR]


@pytest.mark.parametrize("name", ["Vemi 👩\u200d🔧 ✅", "José Müller", "Әлия Қасымова"])
def test_valid_utf_8_is_read_as_utf_8(people, name):
    text = f"Ann,89120000101\n{name},89160000102"
    assert people(text.encode()) == [("Ann", "89120000101"), (name, "89160000102")]


@pytest.mark.parametrize("name", ["АННА КИМ", "анна ким", "Іван Їжак", "Ян"])
def test_unusual_names_in_windows_1251_are_not_taken_for_garbled(people, name):
    assert people(f"{name};89120000101".encode("cp1251")) == [(name, "89120000101")]


@pytest.mark.parametrize("name", ["Ян", "Олег", "Пётр", "ИВАНОВ ИВАН"])
@pytest.mark.parametrize("others", [0, 1, 300])
def test_one_russian_name_among_latin_text_is_read_in_windows_1251(people, name, others):
    text = f"Name;Phone;Email\r\n{name};89120000101;first@example.com\r\n"
    text += "John Smith;89160000102;john@example.com\r\n" * others
    assert people(text.encode("cp1251"))[0] == (name, "89120000101")


def test_windows_1252_keeps_its_letters(people):
    text = "Name;Telefon\nJürgen Müller;89120000101\nJosé Núñez;89160000102"
    assert [name for name, _ in people(text.encode("cp1252"))] == ["Jürgen Müller", "José Núñez"]


def test_letters_that_first_come_far_down_a_file_are_read(people):
    text = f"Ann;89160000102;{'x' * 400}\n" * 600 + ";".join(ANNA)
    assert people(text.encode())[-1] == ANNA


def test_a_short_list_full_of_digits_is_still_text(people):
    text = "№\tФИО\tДата\tТелефон\r\n1\tЁлкин Эля\t12.03.2024\t79126662073\r\n"
    assert people(text.encode("cp1251")) == [("Ёлкин Эля", "79126662073")]


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    text = 'sep=;\nИмя;Телефон\n\n"Иванова\nАнна";89120000101\n;\nЁлкин Пётр;89160000102\n'
    assert lines_in(text)[1:] == [Line(3, list(ANNA)), Line(5, list(PETR))]


def test_a_stray_quote_does_not_swallow_the_rows_below(people):
    text = 'Имя;Телефон;Заметка\nИванова Анна;89120000101;"звонить\nЁлкин Пётр;89160000102;\n'
    assert people(text) == [ANNA, PETR]


@pytest.mark.parametrize(
    ("line", "name", "phone"),
    [
        ("Иванова Анна 8 (912) 000-01-01", "Иванова Анна", "8 (912) 000-01-01"),
        ("+7 912 000 01 01 Иванова Анна", "Иванова Анна", "+7 912 000 01 01"),
        ("1. Иванова Анна, 89120000101", *ANNA),
        ("12) 89120000101 - Иванова Анна", *ANNA),
        ("3.89120000101 Иванова Анна, Москва", *ANNA),
        ("4 Иванова Анна\t89120000101", *ANNA),
        ("• Иванова Анна — тел. 89120000101;", *ANNA),
        ("- Иванова Анна (89120000101)", *ANNA),
        ("Иванова Анна: 89120000101, звонить после 18:00", *ANNA),
        ("[12.03.2025, 10:15] Ольга: Иванова Анна 89120000101", *ANNA),
        ("Иванова Анна 8912000", "Иванова Анна", "8912000"),
        ("Анна 12.03.1990 89120000101", "Анна 12.03.1990", "89120000101"),
        ("Анна 89120000101 или 89120000103", "Анна", "89120000101 или 89120000103"),
        ("Иванова Анна", "Иванова Анна", ""),
    ],
)
def test_a_name_and_a_number_on_one_line(people, line, name, phone):
    assert people(f"{line}\nЁлкин Пётр 89160000102") == [(name, phone), PETR]


@pytest.mark.parametrize("stray", ["89120000101, Иванова Анна", "Иванова Анна 89120000101"])
def test_one_line_in_another_style_than_the_rest(people, stray):
    assert people("Ёлкин Пётр, 89160000102\n" * 20 + stray) == [PETR] * 20 + [ANNA]


def test_names_with_their_numbers_on_the_next_line(people):
    assert people("Список\n" + "\n".join([*ANNA, "", *PETR])) == [ANNA, PETR]


def test_names_are_not_paired_with_numbers_unless_all_alternate(people):
    found = people("\n".join([*ANNA, "89260000105", "Каримов Азиз", *PETR]))
    assert [name for name, phone in found if name and phone] == []


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b" \r\n;;\r\n", "empty"),
        ("Список\nИмя;Телефон\n".encode(), "empty"),
        (b"%PDF-1.7\n1 0 obj", "not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        (b"\xef\xbb\xbf", "empty"),
        (bytes(range(256)), "not a table"),
        (b"<html><p>89120000101", "web page"),
        (b"Anna,89120000101," + b"x," * 300, "Row 1 has more than 256 columns"),
    ],
)
def test_a_refusal_names_its_cause(data, cause):
    assert cause in refusal(data)


@pytest.mark.slow
@pytest.mark.parametrize("top", ["", "Кандидаты\nИмя;Телефон\n"])
def test_the_limit_counts_people_exactly(people, top):
    rows = "".join(f"Иванова Анна;8912{number:07}\n" for number in range(MAX_ROWS))
    assert len(people(top + rows)) == MAX_ROWS
    assert "more than 10000 people" in refusal(f"{top}{rows}Ёлкин Пётр;89160000102".encode())


@pytest.mark.slow
def test_the_limit_on_size_is_exact(people):
    full = "Иванова Анна;89120000101;".encode().ljust(MAX_FILE_BYTES, b"x")
    assert people(full) == [ANNA]
    with pytest.raises(FileTooLarge) as caught:
        lines_in(full + b"x")
    assert "5 MB" in caught.value.title
    with pytest.raises(FileTooLarge):
        lines_in(full.decode() + "x")


@with_the_app
@given(st.text(st.sampled_from("Ая 89+-.,;\t\n\"'()\0\ud800\u200b\x1b") | st.characters()))
def test_any_text_gives_storable_lines_or_a_reason(text):
    with suppress(InvalidInput):
        lines = lines_in(text)
        stored = json.dumps(lines, ensure_ascii=False).encode()
        assert b"\\u0000" not in stored
        layout = guess_layout(lines)
        assert all(one.row >= layout.first_row for one in people_in(lines, layout))
        assert layout.phone in [None, *(one.index for one in describe_columns(lines, layout))]
