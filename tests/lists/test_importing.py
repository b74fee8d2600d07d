"""From a pasted list or a file to a checked preview."""

from io import BytesIO

import pytest

from portal.lists.parsing.lines import MAX_CELL_LENGTH, MAX_FILE_BYTES, MAX_ROWS
from portal.lists.parsing.tables import columns
from tests.support.lists import as_csv, as_xlsx, invited, paste, upload

ANNA, BORIS = "+79123456789", "+79123456780"
SEND_ONE, SEND_TWO = "Отправить 1 приглашение", "Отправить 2 приглашения"
MESSY = [
    ("Новые агенты",),
    (),
    ("№", "Телефон", "Фамилия", "Имя", "Город"),
    ("1", "8 (912) 345-67-89", "Ёлкина", "Анна", "Тверь"),
    (),
    ("2", "9123456780", "Орлов", "Борис", "Москва"),
]


def test_the_preview_shows_each_row_the_sms_and_the_count(world, agency, olga):
    world.invite(agency, "+79123456781")
    world.member(agency, person=world.user("+79123456782"))
    with world.unchanged():
        page = paste(
            olga,
            agency,
            "Анна 8 912 345 67 89",
            "Аня +79123456789",
            "Вера 89123456781",
            "Глеб 89123456782",
            "Дина 8 495 123-45-67",
            "Ержан 8 701 123 45 67",
        )
    assert [row.removesuffix(" Изменить") for row in page.all("tbody tr")] == [
        "1 Анна +7 912 345-67-89 Получит приглашение",
        "2 Аня +7 912 345-67-89 Тот же номер, что в строке 1",
        "3 Вера +7 912 345-67-81 Уже приглашён",
        "4 Глеб +7 912 345-67-82 Уже в команде",
        "5 Дина 8 495 123-45-67 Это не мобильный номер, SMS на него не придёт",
        "6 Ержан +7 701 123 4567 · Казахстан Получит приглашение",
    ]
    assert "Вас пригласили в Дом у реки" in page.text
    assert page.all("[name=confirm]") == [SEND_TWO]


@pytest.mark.parametrize(
    "data",
    [as_csv(*MESSY, encoding="cp1251"), as_csv(*MESSY, encoding="utf-16"), as_xlsx(*MESSY)],
    ids=["cp1251", "utf-16", "xlsx"],
)
def test_a_messy_file_says_which_columns_it_gave(world, agency, olga, data):
    page = upload(olga, agency, data, "агенты")
    (summary,) = page.all("main summary")
    assert summary.startswith("агенты. Телефоны взяты из столбца B «Телефон».")
    assert page.all("td.number") == ["4", "6"]
    page.submit(SEND_TWO)
    assert invited(world) == [(BORIS, "Орлов Борис"), (ANNA, "Ёлкина Анна")]


def test_the_columns_can_be_changed(world, agency, olga):
    page = upload(olga, agency, as_csv(*MESSY))
    page.submit("Взять эти столбцы", nameColumn1="3", nameColumn2="").submit(SEND_TWO)
    assert invited(world) == [(BORIS, "Борис"), (ANNA, "Анна")]


@pytest.mark.slow
def test_an_unclear_phone_column_is_asked_for(world, agency, olga):
    page = upload(olga, agency, as_csv(("Анна", BORIS, ANNA)))
    assert "В каком столбце телефоны?" in page.text
    assert page.all("[name=confirm]") == []
    for nonsense in ("", "99", "-1", "B"):
        assert "В каком столбце" in page.submit("Взять эти столбцы", phoneColumn=nonsense).text
    page.submit("Взять эти столбцы", phoneColumn="2").submit(SEND_ONE)
    assert invited(world) == [(ANNA, "Анна")]


@pytest.fixture
def with_a_bad_row(agency, olga):
    return paste(olga, agency, f"Анна;{ANNA}", "Борис;8 912 345")


def test_a_bad_row_is_fixed_on_the_page(world, with_a_bad_row):
    still_bad = with_a_bad_row.submit("Проверить исправления", **{"written_phone-2": "8 912 3456"})
    assert still_bad.value("written_phone-2") == "8 912 3456"
    still_bad.submit("Проверить исправления", **{"written_phone-2": BORIS}).submit(SEND_TWO)
    assert invited(world) == [(BORIS, "Борис"), (ANNA, "Анна")]


def test_a_fix_is_never_sent_unseen(world, with_a_bad_row):
    with world.unchanged():
        page = with_a_bad_row.submit(SEND_ONE, **{"written_phone-2": BORIS})
    assert "Они пока не отправлены" in page.text
    assert page.all("[name=confirm]") == [SEND_TWO]


def test_good_rows_go_ahead_and_a_bad_one_can_follow(world, with_a_bad_row):
    page = with_a_bad_row.submit(SEND_ONE)
    assert invited(world) == [(ANNA, "Анна")]
    assert "Не получат SMS" not in page.text
    page.submit("Проверить исправления", **{"written_phone-2": BORIS}).submit(SEND_ONE)
    assert invited(world) == [(BORIS, "Борис"), (ANNA, "Анна")]


def test_a_long_bad_cell_left_alone_is_not_taken_for_a_fix(world, agency, olga):
    data = as_csv(("Имя", "Телефон"), ("Анна", ANNA), ("Борис", "спросить у жены " * 20))
    upload(olga, agency, data).submit(SEND_ONE)
    assert invited(world) == [(ANNA, "Анна")]


def test_a_name_that_is_too_long_is_fixed_too(world, agency, olga):
    page = upload(olga, agency, as_csv(("Имя", "Телефон"), ("Анна " * 30, ANNA)))
    page.submit("Проверить исправления", **{"name-2": "Анна"}).submit(SEND_ONE)
    assert invited(world) == [(ANNA, "Анна")]


def test_a_fix_outlives_a_change_of_columns(world, with_a_bad_row):
    page = with_a_bad_row.submit("Проверить исправления", **{"written_phone-2": BORIS})
    page.submit("Взять эти столбцы", nameColumn1="").submit(SEND_TWO)
    assert invited(world) == [(BORIS, None), (ANNA, None)]


def test_an_error_in_the_terms_keeps_the_typed_fixes(world, with_a_bad_row):
    with world.unchanged():
        page = with_a_bad_row.submit(SEND_ONE, expiresInDays="31", **{"written_phone-2": BORIS})
    assert page.status_code == 400
    assert (page.value("expiresInDays"), page.value("written_phone-2")) == ("31", BORIS)


@pytest.mark.slow
def test_a_long_preview_is_shown_in_parts(world, agency, olga):
    page = paste(olga, agency, *(world.phone() for _ in range(201)))
    assert len(page.all("td.number")) == 200
    last = page.submit("Следующие строки")
    assert last.all("td.number") == ["201"]
    assert last.all("[name=confirm]") == ["Отправить 201 приглашение"]
    unticked = last.submit("Сохранить отметки", ticked=[])
    assert unticked.all("td.verdict") == ["Отметка снята"]
    assert unticked.all("[name=confirm]") == ["Отправить 200 приглашений"]
    assert olga.get(f"{page.path}?from=400").all("td.number")[0] == "1"


@pytest.mark.parametrize(
    ("file", "text", "status", "field", "message"),
    [
        (None, " ", 400, "file", "Выберите файл или вставьте список"),
        (ANNA.encode(), BORIS, 400, "file", "что-то одно"),
        (b"\n", "", 400, "file", "Список пуст"),
        (b"%PDF-1.7\n\x00\x01", "", 400, "file", "не таблица"),
        (b"a" * (MAX_FILE_BYTES + 1), "", 413, "file", "больше 5 МБ"),
        (None, f"{ANNA}\n" * (MAX_ROWS + 1), 400, "text", "больше 10000 человек"),
    ],
    ids=["nothing", "both", "empty", "not a table", "too large", "too long"],
)
def test_a_list_that_cannot_be_read_says_why_at_its_field(
    world, agency, olga, file, text, status, field, message
):
    chosen = (BytesIO(file or b""), "list.csv" if file else "")
    with world.unchanged():
        page = olga.get(f"{agency.url}/import").submit("Продолжить", file=chosen, text=text)
    assert page.status_code == status
    assert message in page.all(f"#{field}-note.fault")[0]
    assert page.html.textarea.text.strip() == text.strip()
    assert world.count("import_drafts") == 0


def test_a_file_far_over_the_limit_is_told_the_limit(world, agency, olga):
    with world.unchanged():
        page = upload(olga, agency, b"a" * 2 * MAX_FILE_BYTES)
    assert page.status_code == 413
    assert "не больше 5 МБ" in page.text


@pytest.mark.slow
def test_a_draft_belongs_to_the_manager_who_uploaded_it(world, agency, olga):
    deputy = world.browser(world.member(agency, agency.manager_role_id))
    draft = paste(olga, agency, ANNA)
    with world.unchanged():
        for page in (
            deputy.get(draft.path),
            deputy.get(f"{draft.path}/left-out.csv"),
            deputy.post(draft.path, {"confirm": "1", "revision": draft.value("revision")}),
            deputy.post(f"{draft.path}/columns", {"phoneColumn": ""}),
        ):
            assert page.status_code == 404
    assert "Приглашено: 1" in draft.submit(SEND_ONE).text


@pytest.mark.slow
def test_the_longest_list_can_be_pasted(agency, olga):
    lines = (f"Александра Константинопольская +7926{n:07}" for n in range(MAX_ROWS))
    assert paste(olga, agency, *lines).all("[name=confirm]") == ["Отправить 10000 приглашений"]


def test_columns_that_hold_too_many_people_are_refused_on_the_preview(agency, olga, monkeypatch):
    rows = [("Имя", "Телефон", "Город"), ("Анна", ANNA, "Тверь"), ("", "", "Москва")]
    preview = upload(olga, agency, as_csv(*rows))
    monkeypatch.setattr(columns, "MAX_ROWS", 1)
    page = preview.submit("Взять эти столбцы", nameColumn1="2")
    assert "Разделите" in page.all("main .notice.error")[0]
    assert page.all("td.who b") == ["Анна"]


def test_a_fix_is_tidied_like_any_cell(with_a_bad_row):
    typed = {"written_phone-2": "8\0 912\n" + "x" * 1000}
    shown = with_a_bad_row.submit("Проверить исправления", **typed).value("written_phone-2")
    assert shown.startswith("8 912 x")
    assert len(shown) <= MAX_CELL_LENGTH
