"""What CRMs, address books and lead forms save."""

import random

import pytest

from portal.core.errors import InvalidInput
from portal.core.phones import read_phone
from portal.lists.parsing.budget import SHORT_TEXT
from portal.lists.parsing.errors import FileTooLarge
from tests.support.list_formats import FORMATS, LANDLINE

A, B, C = "+79120000101", "+79160000102", "+79260000103"
SURNAMES = ["Иванова", "Ёлкин", "Ким", "Римская-Корсакова", "Д'Артуа", "Шевченко", "Smith", "Ли"]
FIRST_NAMES = ["Анна", "Пётр", "Ян", "Гульнара", "Анна-Мария", "John", "Юлия", "Вера"]
SPREADSHEET = "urn:schemas-microsoft-com:office:spreadsheet"


def random_people(seed, count):
    chance = random.Random(seed)
    return [
        (
            f"{chance.choice(SURNAMES)} {chance.choice(FIRST_NAMES)}",
            f"+7{chance.choice([903, 916, 926, 950, 999])}{number:07}",
        )
        for number in chance.sample(range(10**7), count)
    ]


def cards(*bodies):
    return "".join(f"BEGIN:VCARD\n{body}\nEND:VCARD\n" for body in bodies)


def spreadsheet_ml(rows, doctype=""):
    return (
        f'<?xml version="1.0"?>{doctype}<Workbook xmlns="{SPREADSHEET}" xmlns:ss="{SPREADSHEET}">'
        f'<Worksheet ss:Name="1"><Table>{rows}</Table></Worksheet></Workbook>'
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_a_random_list_reads_back(people, kind):
    for seed, count in enumerate([1, 2, 3, 7, 40]):
        written = random_people(f"{kind} {seed}", count)
        read = people(FORMATS[kind](written))
        assert [(name, read_phone(phone)) for name, phone in read] == written


@pytest.mark.parametrize("kind", ["csv", "html", "spreadsheetml", "vcard-2.1"])
def test_long_text_reads_the_same_in_a_process_of_its_own(people, kind):
    written = random_people(kind, 20)
    read = people(FORMATS[kind](written) + b"\n" * SHORT_TEXT)
    assert [(name, read_phone(phone)) for name, phone in read] == written


@pytest.mark.parametrize(
    ("header", "row", "name"),
    [
        ("Name;Given Name;Family Name", "Анна Ким;Анна;Ким", "Ким Анна"),
        ("Name;Given Name;Family Name", "Анна Ким;;", "Анна Ким"),
        ("Наименование;Имя;Фамилия;Ответственный", "Анна Ким;;;Ольга Ли", "Анна Ким"),
        ("Наименование;Имя;Фамилия", "Анна Ким;Анна;", "Анна Ким"),
        ("Название сделки;Основной контакт", "Сделка Первая;Анна", "Анна"),
        ("Имя;Фамилия;Отчество;Имя, Фамилия", "Анна;Ким;Ильинична;Анна Ким", "Ким Анна Ильинична"),
        ("First Name;E-mail Display Name", "Ann;Ann (ann@example.com)", "Ann"),
        ("Имя;Имя помощника", ";Ольга", ""),
        ("ad_name;form_name;full_name", "Весна;Заявка;Анна Ким", "Анна Ким"),
        ("Имя", "79120000101", ""),
    ],
)
def test_the_name_comes_once(people, header, row, name):
    assert people(f"{header};Телефон\n{row};{A}") == [(name, A)]


@pytest.mark.parametrize(
    "cell",
    [
        f"{A} ::: 8 912 000-01-01",
        f"{LANDLINE} ::: {A}",
        f"'{LANDLINE}, '{A}",
        f"123-45-67 ::: {A}",
        f"{LANDLINE} доб. 12, {A}",
        f"p:{A}",
    ],
)
def test_a_cell_gives_its_one_mobile(people, cell):
    assert people(f"Имя;Телефон\nАнна;{cell}") == [("Анна", A)]


@pytest.mark.parametrize("cell", [f"{A} ::: {B}", f"8916000010 ::: {A}", f"{A}, 5", f"{A} доб. 1"])
def test_a_cell_in_doubt_is_left_to_the_manager(people, cell):
    assert people(f"Имя;Телефон\nАнна;{cell}") == [("Анна", cell)]


@pytest.mark.parametrize(
    "titles",
    [
        "Рабочий телефон;Мобильный телефон",
        "Phone 1 - Value;Phone 2 - Value",
        "Business Phone;Mobile Phone",
        "Телефон раб. 2;Телефон переносной",
        "Рабочий телефон (контакт);Другой телефон (контакт)",
    ],
)
def test_each_row_gives_its_mobile_from_whichever_column(people, titles):
    text = f"Имя;{titles}\nАнна;{A};\nПётр;{LANDLINE};{B}\nВера;;{C}\nГлеб;{LANDLINE};"
    assert people(text) == [("Анна", A), ("Пётр", B), ("Вера", C), ("Глеб", LANDLINE)]


@pytest.mark.parametrize(
    "title", ["Телефон помощника", "Телефон ответственного", "Assistant's Phone", "Факс", "ИНН"]
)
def test_a_number_that_is_not_the_persons_phone_is_not_offered(people, title):
    assert people(f"Имя;{title};Телефон\nАнна;{C};{A}\nПётр;{C};") == [("Анна", A), ("Пётр", "")]


@pytest.mark.parametrize(
    ("card", "name"),
    [
        (f"N:Ким;Анна;;;\nFN:Анна Ким\nTEL;TYPE=WORK:{LANDLINE}\nitem1.TEL:{A}", "Ким Анна"),
        (f"N:;Анна;;;\nFN:Анна Ким\nTEL:900\nTEL:{A}", "Анна Ким"),
        (f"FN:Анна\n  Ким\nTEL:{A[:5]}\n {A[5:]}", "Анна Ким"),
        (f"FN:Анна\\, агент\nPHOTO;ENCODING=b:AAA\n B\nNOTE:от {B}\nTEL:{A}", "Анна, агент"),
        (f"N;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=D0=9B=D0=\n=B8;;;\nTEL;CELL:{A}", "Ли"),
        (f"N;CHARSET=windows-1251;ENCODING=QUOTED-PRINTABLE:=CB=E8\nTEL;CELL:{A}", "Ли"),
        (f"N;CHARSET=none;ENCODING=QUOTED-PRINTABLE:=CB=E8\nTEL;CELL:{A}", ""),
        (f"N;ENCODING=8BIT;ENCODING=QUOTED-PRINTABLE:=CB=E8\nTEL;CELL:{A}", ""),
        (f"FN:Анна\nTEL;X-CUSTOM(CHARSET=UTF-8,ENCODING=QUOTED-PRINTABLE,=D0=9A):{A}", "Анна"),
        (f'FN:Анна\nTEL;VALUE=uri;TYPE="voice,cell":tel:{A}\nTEL;TYPE=FAX:{B}', "Анна"),
        (f"ORG:Такси;\nTEL:{A}", "Такси"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_card_is_a_person(people, card, name, line_end):
    text = cards(card, f"FN:Пётр\nTEL:{B}").replace("\n", line_end)
    assert people(text) == people(text.encode("utf-8-sig")) == [(name, A), ("Пётр", B)]


def test_cards_with_two_mobiles_or_none_are_rows_to_check(people):
    text = cards(f"FN:Анна\nTEL:{A}\nTEL:{B}", "FN:Пётр")
    assert people(text.encode("cp1251")) == [("Анна", f"{A}, {B}"), ("Пётр", "")]


@pytest.mark.parametrize(("old", "new"), [("VCARD\nBEGIN", "VCARDBEGIN"), ("\n", "\n  ")])
def test_cards_joined_end_to_end_or_indented(people, old, new):
    text = cards(f"FN:Анна\nTEL:{A}", f"FN:Пётр\nTEL:{B}").replace(old, new)
    assert people(text) == [("Анна", A), ("Пётр", B)]


def test_a_number_pasted_beside_a_card_does_not_vanish(people):
    found = people(f"Пётр {B}\n" + cards(f"FN:Анна\nTEL:{A}") + f"Вера {C}")
    assert found == [("", f"Пётр {B}"), ("Анна", A), ("", f"Вера {C}")]


@pytest.mark.parametrize("top", ['<html><meta charset="windows-1251">', "<h1>Агенты</h1>"])
def test_a_web_page_is_read_as_a_spreadsheet_shows_it(people, top):
    page = (
        f"{top}<table><tr><th colspan=3>Список агентов<tr><th>Город<th>ФИО<th>Телефон"
        f"<tr><td rowspan=2>Тула<td>Анна&nbsp;Ким<td>{LANDLINE}<br>{A}"
        f"<tr><td><b>П</b>ётр<script>x</script><td>{B}</table>"
    )
    assert people(page.encode("cp1251")) == [("Анна Ким", A), ("Пётр", B)]


def test_a_control_character_in_a_web_page_does_no_harm(people):
    assert people(f"<table><tr><td><p>Анна</p>Ким<br>\x01<td>{A}") == [("Анна Ким", A)]


def test_spreadsheet_ml_cells_keep_their_columns(people):
    def row(*cells):
        return "<Row>" + "".join(f"<Cell {a}><Data>{t}</Data></Cell>" for a, t in cells) + "</Row>"

    rows = [
        row(("", "Имя"), ("", "Факс"), ("", "Телефон")),
        row(("", "Анна"), ('ss:Index="3"', A)),
        row(('ss:MergeAcross="1"', "Пётр"), ("", B)),
    ]
    assert people(spreadsheet_ml("".join(rows))) == [("Анна", A), ("Пётр", B)]
    with pytest.raises(InvalidInput):
        people(spreadsheet_ml("".join(rows))[:-20])
    with pytest.raises(FileTooLarge):
        people(spreadsheet_ml(row(('ss:Index="9999999"', A))))


@pytest.mark.parametrize(
    "doctype",
    [
        '<!DOCTYPE Workbook [<!ENTITY e "Ким">]>',
        '<!DOCTYPE Workbook [<!ENTITY e SYSTEM "{folder}/name.txt">]>',
        '<!DOCTYPE Workbook SYSTEM "{folder}/entities.dtd">',
    ],
)
def test_entities_are_neither_expanded_nor_fetched(people, tmp_path, doctype):
    (tmp_path / "name.txt").write_text("Ким")
    (tmp_path / "entities.dtd").write_text("<!BROKEN, so that fetching it would show")
    row = f"<Row><Cell><Data>Анна &e;</Data></Cell><Cell><Data>{A}</Data></Cell></Row>"
    text = spreadsheet_ml(row, doctype.format(folder=tmp_path.as_uri()))
    assert people(text) == [("Анна &e;", A)]
