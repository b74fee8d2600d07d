"""Rows that their file hides or strikes through, and rows with a damaged name."""

from io import BytesIO
from pathlib import Path

from portal.lists.checking import ListEntry
from portal.lists.parsing.lines import Line
from tests.support.api import INVITATIONS
from tests.support.lists import invited, paste, upload

ANNA, GULNUR = "+79123456780", "+79123456781"
SEND_ONE, SEND_TWO = "Отправить 1 приглашение", "Отправить 2 приглашения"
FIXES, HIDDEN, STRUCK = "Проверить исправления", "Скрыта в файле", "Зачёркнута в файле"
LOOKS = (Path(__file__).parent / "parsing/samples/looks.xls").read_bytes()


def previewed(world, agency, data):
    files = {"file": (BytesIO(data), "list")}
    rows = world.owner_api(agency).post(f"{INVITATIONS}/previews", data=files).json["rows"]
    return [(row["verdict"], row["message"]) for row in rows]


def test_the_api_calls_no_hidden_or_struck_row_new(world, agency):
    expected = [("New", None), ("Invalid", HIDDEN), ("Invalid", STRUCK), ("New", None)]
    assert previewed(world, agency, LOOKS) == expected


def test_a_visible_row_does_not_repeat_a_hidden_one(world, agency):
    page = f"<table><tr hidden><td>Аня<td>{ANNA}<tr><td>Анна<td>{ANNA}"
    assert previewed(world, agency, page.encode()) == [("Invalid", HIDDEN), ("New", None)]


def test_a_hidden_copy_does_not_hold_back_the_visible_one(world, agency, olga):
    page = f"<table><tr hidden><td>Аня<td>{ANNA}<tr><td>Анна<td>{ANNA}"
    upload(olga, agency, page.encode()).submit(SEND_ONE)
    assert invited(world) == [(ANNA, "Анна")]


def test_the_api_calls_no_damaged_name_new(world, agency):
    ((verdict, message),) = previewed(world, agency, f"Г?лн?р;{GULNUR}".encode())
    assert (verdict, "CSV UTF-8" in message) == ("Invalid", True)


def test_marked_rows_stay_behind_also_after_a_change_of_columns(world, agency, olga):
    upload(olga, agency, LOOKS).submit("Взять эти столбцы").submit(SEND_TWO)
    assert [name for _, name in invited(world)] == ["Веснина Дарья", "Крутов Арсений"]


def test_marked_rows_are_counted_and_can_be_included(world, agency, olga):
    page = upload(olga, agency, LOOKS)
    assert page.all("td.verdict")[1:3] == [HIDDEN, STRUCK]
    assert "скрытых в файле: 1" in page.text
    assert "зачёркнутых в файле: 1" in page.text
    page = page.double_tap("Добавить скрытые")
    assert page.all("[name=include]") == ["Добавить зачёркнутые"]
    page.submit("Отправить 3 приглашения")
    names = [name for _, name in invited(world)]
    assert names == ["Веснина Дарья", "Гордеев Матвей", "Крутов Арсений"]


def test_a_damaged_name_goes_once_it_is_corrected(world, agency, olga):
    page = paste(olga, agency, f"Анна;{ANNA}", f"Г?лн?р;{GULNUR}")
    assert ("CSV UTF-8" in page.text, page.all("[name=confirm]")) == (True, [SEND_ONE])
    page.submit(FIXES, **{"name-2": "Гүлнұр"}).submit(SEND_TWO)
    assert invited(world) == [(ANNA, "Анна"), (GULNUR, "Гүлнұр")]


def test_a_name_goes_once_the_manager_says_that_it_is_right(world, agency, olga):
    page = paste(olga, agency, f"Анна;{ANNA}", f"ОляRealty;{GULNUR}")
    assert page.html.select_one("[name=right_name-2]")["value"] == "ОляRealty"
    page = page.double_tap(FIXES, **{"right_name-2": "ОляRealty"})
    page.submit("Взять эти столбцы").submit(SEND_TWO)
    assert invited(world) == [(ANNA, "Анна"), (GULNUR, "ОляRealty")]


def test_saying_so_of_one_name_does_not_pass_another(agency, olga):
    page = paste(olga, agency, f"Анна;{ANNA}", f"ОляRealty;{GULNUR}")
    page = page.submit(FIXES, **{"right_name-2": "ОляRealty"}).submit("Изменить: ОляRealty")
    assert page.submit("Сохранить", **{"name-2": "Г?лн?р"}).all("[name=confirm]") == [SEND_ONE]


def test_rows_stored_without_marks_are_unmarked():
    entry = ListEntry(*[2, "Анна", ANNA, ANNA, 0, "", "", "", False])
    assert (entry.left_out_because, entry.has_damaged_name) == (None, False)
    assert Line(*[2, ["Анна", ANNA]]) == (2, ["Анна", ANNA], False, ())
