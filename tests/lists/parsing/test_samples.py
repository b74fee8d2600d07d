"""Files as other programs save them, each with the people that it must give."""

import csv
import io
import zipfile
from collections import defaultdict
from pathlib import Path

import pytest

from portal.core.errors import InvalidInput
from portal.lists.checking import entries_in
from portal.lists.parsing.formats.decoding import decoded

SAMPLES = Path(__file__).with_name("samples")
A, B, C = "+79120000101", "+79160000102", "+79260000103"
EXPECTED = defaultdict(list)
for folder in ("lists", "exports"):
    for row in (SAMPLES / folder / "expected.tsv").read_text().splitlines():
        file, phone, name = row.split("\t")
        EXPECTED[f"{folder}/{file}"].append((name, phone))
for row in (SAMPLES / "expected.tsv").read_text().splitlines():
    for file in ("clean.csv", "excel-ru.csv", "pasted.txt", "unicode-text.txt", "workbook.xlsx"):
        EXPECTED[file].append(tuple(row.split("\t")))


def ready(data):
    return [(e.name, e.phone) for e in entries_in(data) if e.phone and e.is_ticked]


def refusal(data):
    with pytest.raises(InvalidInput) as caught:
        entries_in(data)
    return caught.value.faults[0].message


@pytest.mark.parametrize("file", EXPECTED)
def test_a_file_gives_its_people(sample, file):
    assert ready(sample(file)) == EXPECTED[file]


@pytest.mark.parametrize("file", [file for file in EXPECTED if not file.endswith(".xlsx")])
def test_with_other_line_ends_and_a_title(sample, file):
    lines = decoded(sample(file)).removeprefix("\ufeff").splitlines()
    for end in ("\n", "\r\n", "\r"):
        for top in [[]] if file.endswith(".xls") else [[], ["Кандидаты, декабрь 2026", ""]]:
            assert ready(end.join([*top, *lines]).encode()) == EXPECTED[file], (end, top)


@pytest.mark.parametrize("file", [file for file in EXPECTED if file.endswith(".csv")])
def test_with_another_separator(sample, file):
    text = decoded(sample(file)).removeprefix("\ufeff")
    rows = list(csv.reader(io.StringIO(text), delimiter=max(",;\t", key=text.count)))
    for separator in ",;\t|":
        for top in ([], [["Список агентов"]]):
            saved = io.StringIO()
            csv.writer(saved, delimiter=separator).writerows(top + rows)
            assert ready(saved.getvalue().encode()) == EXPECTED[file], (separator, top)


@pytest.mark.parametrize("file", ["kazakh-kz1048.csv", "kazakh-question-marks.csv"])
def test_names_that_lost_letters_are_marked_with_how_to_save(sample, file):
    entries = entries_in(sample(f"lists/{file}"))
    assert [(e.phone, "CSV UTF-8" in e.faults()["inviteeName"]) for e in entries] == [
        (None, True)
    ] * 4


@pytest.mark.parametrize("file", ["telegram-chat.json", "telegram-contacts.json"])
def test_json_is_refused_with_the_way_to_export(sample, file):
    data = sample(f"lists/{file}")
    for saved in (data, data.replace(b"\n", b""), b"[" + data + b"]", b"Export\r\n" + data):
        assert "copy them and paste" in refusal(saved)


@pytest.mark.parametrize(
    ("part", "advice"),
    [
        ("Index/Document.iwa", "Export To → Excel"),
        ("Agents.numbers/Index.zip", "Export To → Excel"),
        ("_chat.txt", "WhatsApp, that is the TXT"),
        ("agents.xlsx", "Unpack it"),
    ],
)
def test_a_zip_that_is_no_workbook_says_what_to_do(xlsx, part, advice):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(part, xlsx(List=[["Анна", A]]))
    assert advice in refusal(file.getvalue())


@pytest.mark.parametrize(
    "titles",
    ["Ismi;Familiyasi", "Исм;Фамилияси", "Аты;Тегі", "Ном;Насаб", "Ім'я;Прізвище", "Імя;Прозвішча"],
)
def test_titles_in_a_neighbours_language(titles):
    assert ready(f"{titles};Telefon raqami\nAli;G‘aniyev;{A}".encode()) == [("G‘aniyev Ali", A)]


def test_an_uzbek_surname_with_no_title_above_it():
    text = f"Yo‘ldoshev;Sardor;{A}\nG‘aniyeva;Madina;{B}"
    assert ready(text.encode()) == [("Yo‘ldoshev Sardor", A), ("G‘aniyeva Madina", B)]


def test_a_mobile_in_a_column_that_may_be_anothers_is_offered_and_not_taken():
    _, second = entries_in(f"Имя;Телефон;Поле 3\nАнна;{A};{B}\nПётр;;{C}".encode())
    assert (second.phone, second.mobiles()) == (None, [C])
    assert "Поле 3" in second.written_phone


@pytest.mark.parametrize("title", ["Мама", "Менеджер", "Кто привёл", "user_id", "ChatID"])
def test_anothers_number_is_neither_taken_nor_offered(title):
    _, second = entries_in(f"Имя;Телефон;{title}\nАнна;{A};\nПётр;;{C}".encode())
    assert (second.name, second.written_phone) == ("Пётр", "")
