"""Erasure takes one number out of uploaded lists, and nothing else."""

import pytest

from portal.core.db.session import db
from portal.lists import sending
from portal.lists.drafts import Draft
from portal.retention.erasure import erase_person
from tests.support.lists import as_csv, invited, paste, upload

PHONE, BORIS, VERA = "+79123456789", "+79031110001", "+79031110002"


@pytest.fixture
def listed(world, agency):
    olga = world.browser(agency.owner)
    return lambda *lines: paste(olga, agency, *lines)


def erase(world, phone=PHONE):
    with world.transaction():
        return erase_person(phone).imports


def stored(world):
    """The cells of each line, and the name and phone of each row."""
    with world.transaction():
        draft = db.session.query(Draft).one()
        return [line.cells for line in draft.lines], [
            (row.name, row.phone) for row in draft.entries
        ]


@pytest.mark.parametrize(
    ("erased", "written"),
    [
        ("+37491234567", "+79123456789"),
        ("+37491234567", "8 912 345 67 11"),
        ("+37491234567", "8 912 345 67"),
        ("+998912345678", "912345678"),
        (PHONE, "+98 912 345 6789"),
        (PHONE, "+49 912 345 67 89"),
        (PHONE, "40817810912345678900"),
        (PHONE, "кв. 912, дом 345, офис 67-89"),
    ],
)
def test_rule_11_the_same_digits_in_another_number_stay(world, listed, erased, written):
    listed("Имя;Телефон", f"Борис;{BORIS}", f"Глеб;{written}")
    before = stored(world)

    assert erase(world, erased) == 0
    assert stored(world) == before


@pytest.mark.parametrize(
    "written",
    [
        *("9123456789", "8 (912) 345-67-89", "+8 912 345 67 89", "79123456789.0"),
        *("7.9123456789E+10", "８９１２３４５６７８９", "8 912 345-67-89 доб. 12"),
        *("89123456789, 89265550199", "8 495 123-45-67 / 8 912 345-67-89"),
        *("8 912 345 67 89 8 926 555 01 99", "123-45-67 89123456789"),
    ],
)
def test_rule_11_their_row_goes_however_the_number_is_written(world, listed, written):
    listed("Имя;Телефон", f"Борис;{BORIS}", f"Аглая;{written}")

    assert erase(world) == 1
    assert stored(world) == ([["Имя", "Телефон"], ["Борис", BORIS], ["", ""]], [("Борис", BORIS)])


def test_a_row_that_only_names_the_number_loses_only_the_number(world, listed):
    listed(
        "Имя;Телефон;Телефон наставника",
        f"Борис;{BORIS};{PHONE}",
        f"Вера от 89123456789;{VERA};после обеда 8 912 345-67-89 или 8 926 555-01-99",
        f"Глеб;8 903 111;{PHONE}",
        f"Аглая;;{PHONE}",
    )
    erase(world)

    lines, rows = stored(world)
    assert lines[1:] == [
        ["Борис", BORIS, ""],
        ["Вера от", VERA, "после обеда или 8 926 555-01-99"],
        ["Глеб", "8 903 111", ""],
        ["", "", ""],
    ]
    assert rows == [("Борис", BORIS), ("Вера от", VERA), ("Глеб", None)]


def test_before_a_column_is_chosen_the_other_number_keeps_its_row(world, listed):
    listed(f"Борис;{BORIS};{PHONE}", f"Вера;{VERA};+79265550199")
    erase(world)
    assert stored(world) == ([["Борис", BORIS, ""], ["Вера", VERA, "+79265550199"]], [])


def test_a_row_that_was_fixed_to_another_number_stays(world, listed):
    page = listed("Имя;Телефон", f"Вера;{VERA}", f"Борис;{PHONE} доб. 1")
    page.submit("Проверить исправления", **{"written_phone-3": BORIS})
    erase(world)

    lines, rows = stored(world)
    assert (lines[2], rows) == (["Борис", "доб. 1"], [("Вера", VERA), ("Борис", BORIS)])


@pytest.mark.slow
def test_of_two_people_on_one_row_the_other_keeps_their_place_and_fix(world, listed):
    page = listed(f"Вера, {VERA}", f"Аглая, {PHONE}, Борис, {BORIS}")
    page = page.submit("Изменить: Борис").submit("Сохранить", **{"name-2.2": "Борис Орлов"})
    erase(world)

    assert "Аглая" not in repr(stored(world))
    page.client.get(page.path).submit("Взять эти столбцы").submit("Отправить 2 приглашения")
    assert invited(world) == [(BORIS, "Борис Орлов"), (VERA, "Вера")]


def test_the_number_goes_from_the_name_of_a_file(world, agency):
    olga, name = world.browser(agency.owner), "Чат WhatsApp с +7 912 345-67-89.txt"
    upload(olga, agency, as_csv([BORIS]), name).submit("Отправить 1 приглашение")
    erase(world)
    for table in ("import_drafts", "sent_lists"):
        assert world.rows(f"SELECT source FROM identity.{table}") == [("Чат WhatsApp с .txt",)]


@pytest.mark.slow
def test_a_list_in_mid_send_still_reaches_everyone_else(world, listed, monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_SIZE", 1)
    lines = [f"Борис;{BORIS};{PHONE}", f"Вера;{VERA};{PHONE}"]
    listed("Имя;Телефон;Телефон наставника", *lines).submit("Отправить 2 приглашения")

    erase(world)
    world.work()

    assert invited(world) == [(BORIS, "Борис"), (VERA, "Вера")]
