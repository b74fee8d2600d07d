"""Unticking and editing any row, and the download of those left out."""

import pytest

from tests.support.lists import as_csv, invited, paste, upload

ANNA, BORIS, VERA, OTHER = (f"+7912345678{digit}" for digit in range(4))
SEND_ONE, SEND_TWO = "Отправить 1 приглашение", "Отправить 2 приглашения"
TICKS, SAVE, FIXES = "Сохранить отметки", "Сохранить", "Проверить исправления"
READY, WENT, UNTICKED = "Получит приглашение", "Приглашение создано", "Отметка снята"


@pytest.fixture
def preview(agency, olga):
    return paste(olga, agency, f"Анна;{ANNA}", f"Борис;{BORIS}")


@pytest.mark.slow
def test_an_unticked_row_stays_behind_and_can_follow(world, preview):
    page = preview.submit(TICKS, ticked=["2"]).submit(SEND_ONE)
    assert (invited(world), page.all("td.verdict")) == ([(BORIS, "Борис")], [UNTICKED, WENT])
    assert "Приглашено: 2" in page.submit(TICKS, ticked=["1", "2"]).submit(SEND_ONE).text


def test_send_with_an_unsaved_tick_only_shows_the_new_count_however_often(world, preview):
    with world.unchanged():
        for _ in range(2):
            assert preview.submit(SEND_TWO, ticked=["2"]).all("[name=confirm]") == [SEND_ONE]


def test_an_old_tab_does_not_tick_a_row_again(preview):
    preview.submit(TICKS, ticked=["2"])
    assert preview.submit("Изменить: Борис").all("td.verdict") == [UNTICKED, READY]


def test_a_row_unticked_in_an_old_tab_after_it_went_is_not_shown_as_left_out(preview):
    preview.submit(SEND_TWO)
    page = preview.submit(TICKS, ticked=["2"])
    assert page.all("td.verdict") == [WENT, WENT]
    assert "Скачать" not in page.text


def test_a_good_row_can_be_edited(world, preview):
    typed = {"name-2": "Борис Орлов", "written_phone-2": OTHER}
    page = preview.submit("Изменить: Борис").double_tap(SAVE, **typed)
    assert page.all("[name=name-2]") == []
    page.submit(SEND_TWO)
    assert invited(world) == [(ANNA, "Анна"), (OTHER, "Борис Орлов")]


def test_an_edit_that_spoils_a_row_asks_for_a_fix(preview):
    page = preview.submit("Изменить: Борис").submit(SAVE, **{"written_phone-2": "8 912"})
    assert (page.value("written_phone-2"), page.all("[name=confirm]")) == ("8 912", [SEND_ONE])


def test_a_refused_page_keeps_its_edit_and_its_ticks(preview):
    page = preview.submit("Изменить: Борис")
    page = page.submit(SAVE, expiresInDays="31", ticked=["2"], **{"name-2": "Боря"})
    page = page.submit(SAVE, expiresInDays="3")
    assert (page.all("td.who b"), page.all("td.verdict")) == (["Анна", "Боря"], [UNTICKED, READY])


def test_ticks_outlive_a_change_of_columns(preview):
    page = preview.submit("Взять эти столбцы", nameColumn1="", ticked=["2"])
    assert page.all("td.verdict") == [UNTICKED, READY]


def test_two_people_on_one_row_are_edited_and_unticked_apart(world, agency, olga):
    page = paste(olga, agency, f"Вера, {VERA}", f"Анна, {ANNA}, Борис, {BORIS}")
    assert page.all("td.number") == ["1", "2", "2"]
    page = page.submit("Изменить: Борис", ticked=["1", "2.2"])
    page.submit(SAVE, **{"written_phone-2.2": OTHER}).submit(SEND_TWO)
    assert invited(world) == [(VERA, "Вера"), (OTHER, "Борис")]


def test_of_two_mobiles_in_a_cell_the_manager_picks_one(world, agency, olga):
    rows = [("Имя", "Телефон"), ("Анна", ANNA), ("Борис", f"{BORIS} ::: {OTHER}")]
    page = upload(olga, agency, as_csv(*rows))
    assert page.all(".choice:has([type=radio])") == ["+7 912 345-67-81", "+7 912 345-67-83"]
    assert page.all("[name=confirm]") == [SEND_ONE]
    page.submit(FIXES, **{"pick-3": OTHER}).submit(SEND_TWO)
    assert invited(world) == [(ANNA, "Анна"), (OTHER, "Борис")]


class TestLeftOut:
    @pytest.fixture
    def sent(self, world, agency, olga):
        world.invite(agency, VERA)
        rows = [
            ("Имя", "Телефон", "Роль", "Табельный номер"),
            ("Анна", ANNA, "", "1"),
            ("Борис", BORIS, "Агент", "007"),
            ("Вера", VERA, "", ""),
            ("Глеб", "+79123456784, +79123456785", "", ""),
            ("=Дина", OTHER, "Стажёр", ""),
            ("Аня", ANNA, "", ""),
        ]
        page = upload(olga, agency, as_csv(*rows)).submit(TICKS, ticked=["2", "4", "5", "6", "7"])
        return page.submit(SEND_ONE)

    def download(self, page, label):
        link = page.html.find("a", string=label)["href"]
        return page.client.get(link, buffered=True).data

    def test_has_each_row_that_did_not_go_with_its_reason(self, sent):
        lines = self.download(sent, "CSV").decode("utf-8-sig").splitlines()
        assert [(line.split(";")[1], line.split(";")[-1].split(":")[0]) for line in lines] == [
            ("Имя", "Причина"),
            ("Борис", UNTICKED),
            ("Вера", "Уже приглашён"),
            ("Глеб", "Оставьте один номер"),
            ("'=Дина", "Неизвестная роль"),
            ("Аня", "Тот же номер, что в строке 2"),
        ]

    @pytest.mark.slow
    @pytest.mark.parametrize("label", ["CSV", "Excel"])
    def test_imports_again(self, agency, olga, sent, label):
        again = upload(olga, agency, self.download(sent, label))
        assert again.all("td.who") == sent.all("td.who")[1:]
        assert "Неизвестная роль: Стажёр" in again.all("td.verdict")

    def test_is_offered_only_if_there_are_any(self, world, agency, preview):
        sent = preview.submit(SEND_TWO)
        assert (preview.all("td.verdict"), sent.all("td.verdict")) == ([READY] * 2, [WENT] * 2)
        assert "Скачать" not in preview.text + sent.text
