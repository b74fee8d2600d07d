from dataclasses import replace

import pytest

from portal.core.errors import InvalidInput
from portal.lists.parsing.lines import MAX_ROWS, Line
from portal.lists.parsing.tables.columns import (
    Column,
    Layout,
    describe_columns,
    guess_layout,
    people_in,
    why_unclear,
)


def table(*rows):
    return [Line(number, row.split(";")) for number, row in enumerate(rows, start=1)]


def found(lines, layout):
    return [(one.row, one.name, one.written_phone) for one in people_in(lines, layout)]


@pytest.mark.parametrize(
    ("header", "row", "phone"),
    [
        ("Телефон;Мобильный", "84951234567;89120000101", 1),
        ("Телефон;Мобильный", "89120000102;89120000101", 1),
        ("Телефон;Мобильный", "89120000101;", 0),
        ("ИНН;СНИЛС;Сотовый", "7714000101;912-000-010 11;89120000101", 2),
        ("ФИО;ИНН;Связь", "Анна;9120000102;89120000101", 2),
        ("Доп. телефон;Телефон", "89120000102;89120000101", 1),
        ("Телефон руководителя;Телефон", "89120000102;7,91235E+10", 1),
        ("Home phone;Cell phone", "89120000102;89120000101", 1),
        ("Телефон 1;Телефон 2", "84951234567;89120000101", 1),
        ("Пётр;84951234568;89120000102", "Анна;84951234567;89120000101", 2),
    ],
)
def test_the_phone_column(header, row, phone):
    assert guess_layout(table(header, row)).phone == phone


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["Имя;Тел. 1;Тел. 2", "Анна;89120000101;89120000102"], "B (Тел. 1), C (Тел. 2)"),
        (["Анна;89120000101;89120000102"], "B (89120000101), C (89120000102)"),
        (["Имя;ИНН", "Анна;9120000101"], "No column holds phone numbers"),
    ],
)
def test_an_unclear_phone_column_is_not_guessed(rows, cause):
    lines = table(*rows)
    layout = guess_layout(lines)
    assert layout.phone is None
    assert cause in why_unclear(lines, layout)


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        (["Отчество;Имя;Фамилия;Тел", "Ильинична;Анна;Ким;89120000101"], "Ким Анна Ильинична"),
        (["First name;Last name;Phone", "Anna;Kim;89120000101"], "Kim Anna"),
        (["Фамилия;Имя Отчество;Тел", "Ким;Анна Ильинична;89120000101"], "Ким Анна Ильинична"),
        (["ФИО руководителя;Ф.И.О.;Имя;Тел", "Ли Ян;Ким Анна;Анна;89120000101"], "Ким Анна"),
        (["Company name;Name;Phone", "River House;Anna;89120000101"], "Anna"),
        (["Район;Кандидат;Тел", "Марьина Роща;Анна;89120000101"], "Анна"),
        (["От кого;Телефон", "Ольга Смирнова;89120000101"], ""),
        (["1;Москва;Иванова Анна;89120000101"], "Иванова Анна"),
        (["Иванова;Анна;Ильинична;Тула;89120000101"], "Иванова Анна Ильинична"),
        (["Иванова;Анна;Тула;89120000101"], "Иванова Анна"),
        (["Иванова;Тула;89120000101", "Ёлкин;Тула;89160000102"], "Иванова"),
    ],
)
def test_the_name_columns(rows, name):
    lines = table(*rows)
    assert people_in(lines, guess_layout(lines))[0].name == name


@pytest.mark.parametrize(
    "first",
    [
        "Иванова Анна;8912000",
        "Иванова Анна;",
        "Анна;нет телефона",
        "Анна;;Агент",
        "Иванова Анна;;мобильный",
        "Анна;8 912 ООО 01 01",
        ";8912",
    ],
)
def test_a_first_person_with_a_bad_phone_is_no_header(first):
    assert guess_layout(table(first, "Ёлкин Пётр;89160000102")).first_row == 1


@pytest.mark.parametrize(
    "top",
    [
        ["Список агентов"],
        ["Кандидаты;декабрь"],
        ["Телефоны агентов", "Имя;Телефон"],
        ["Дата выгрузки;12.03.2024", "Ответственный;89120000100", "Имя;Телефон"],
        ["Контакт;Связь", "Имя;Телефон (79001234567)"],
        ["Имя;Телефон;Сделки 2024-2025"],
    ],
)
def test_titles_and_headers_lie_above_the_first_row(top):
    assert guess_layout(table(*top, "Ёлкин Пётр;89160000102")) == Layout(len(top) + 1, 1, (0,))


def test_people_above_a_late_header_are_kept(people):
    found = people("Анна;89120000101\nИмя;Телефон\nПётр;89160000102")
    assert found == [("Анна", "89120000101"), ("Пётр", "89160000102")]


def test_rows_that_are_not_people_are_left_out():
    lines = table(
        "Имя;Тел;Город", "Анна;нет", ";;Тула", "ФИО;Телефон", ";89160000102", "Итого;158280000203"
    )
    assert found(lines, guess_layout(lines)) == [
        (2, "Анна", "нет"),
        (5, "", "89160000102"),
    ]


def test_the_manager_can_choose_other_columns():
    lines = table("Имя;Тел. 1;Тел. 2;Город", "Анна;89120000101;89120000102;Тула")
    chosen = replace(guess_layout(lines), phone=2, names=(3, 0, 99))
    assert found(lines, chosen) == [(2, "Тула Анна", "89120000102")]


def test_the_limit_holds_for_the_columns_chosen():
    lines = table(*["89120000101;89120000102"] * (MAX_ROWS + 1))
    with pytest.raises(InvalidInput):
        found(lines, Layout(1, 0, ()))


def test_columns_are_described_by_letter_title_and_first_value():
    lines = table("Список", "Имя;;Телефон", ";;89120000101", "Пётр;;89160000102;" + "я" * 50)
    assert describe_columns(lines, guess_layout(lines)) == [
        Column(0, "A", "Имя", "Пётр"),
        Column(2, "C", "Телефон", "89120000101"),
        Column(3, "D", "", "я" * 39 + "…"),
    ]
