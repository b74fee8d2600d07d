"""Office, role and staff-number columns, and the columns remembered for a header."""

from uuid import UUID

import pytest

from portal.lists import sending
from tests.support.lists import as_csv, upload
from tests.support.offices import manager_of, office
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import EDITING_ROLES, archive_role

PHONES = [f"+7912345678{digit}" for digit in range(4)]
SEND_ONE, SEND_TWO = "Отправить 1 приглашение", "Отправить 2 приглашения"
TAKE, APPLY, READY = "Взять эти столбцы", "Применить", "Получит приглашение"


@pytest.fixture
def centre(world, agency):
    return UUID(office(world, agency, "Центр"))


@pytest.fixture
def north(world, agency):
    return UUID(office(world, agency, "Север"))


def listed(browser, agency, title, *cells):
    return upload(browser, agency, as_csv(("Телефон", title), *zip(PHONES, cells, strict=False)))


def stored(world, column):
    sql = f"SELECT {column} FROM identity.company_invitations WHERE phone_number = ANY(:phones)"
    return [value for (value,) in world.rows(f"{sql} ORDER BY phone_number", phones=PHONES)]


def test_a_rows_office_goes_before_the_lists(world, agency, olga, centre, north):
    listed(olga, agency, "Офис", "СЕВЕР", "").submit(SEND_TWO, officeId=str(centre))
    assert stored(world, "office_id") == [north, centre]


def test_a_role_is_known_by_its_name_in_either_language(world, agency, olga):
    listed(olga, agency, "Роль", "Agent", "").submit(
        SEND_TWO, targetRoleId=str(agency.manager_role_id)
    )
    assert stored(world, "target_role_id") == [AGENT_ROLE_ID, agency.manager_role_id]


def test_any_column_can_be_named_the_staff_number(world, agency, olga):
    page = listed(olga, agency, "Пропуск", "007", "")
    page.submit(TAKE, externalIdColumn="1", nameColumn1="").submit(SEND_TWO)
    assert stored(world, "external_id") == ["007", None]


def test_an_unknown_office_is_settled_once_for_all_its_rows(world, agency, olga, centre, north):
    page = listed(olga, agency, "Офис", "Лесная", "лесная", "Юг", "Запад")
    assert page.all("[name=confirm]") == []
    assert page.all("label[for^=office-]") == [
        "«Лесная» 2 строки",
        "«Юг» 1 строка",
        "«Запад» 1 строка",
    ]

    page = page.submit(APPLY, **{"office-лесная": str(north), "office-юг": "rest"})
    page = page.submit("Отправить 3 приглашения", officeId=str(centre))

    assert stored(world, "office_id") == [north, north, centre]
    assert page.all("td.verdict")[3] == "Неизвестный офис: Запад"


def test_an_old_tab_does_not_unsettle_a_word(agency, olga):
    old = listed(olga, agency, "Роль", "Стажёр")
    old.submit(APPLY, **{"role-стажер": str(AGENT_ROLE_ID)})
    assert old.submit(APPLY).all("td.verdict") == [READY]


def test_a_company_without_offices_is_not_asked_about_them(agency, olga):
    assert listed(olga, agency, "Офис", "Лесная").all("td.verdict") == [READY]


@pytest.mark.slow
def test_to_a_limited_manager_another_office_is_as_unknown_as_a_typo(world, agency, centre, north):
    browser = world.browser(manager_of(world, agency, str(centre)))
    page = listed(browser, agency, "Офис", "Центр", "Север")
    assert page.all("#office-1 option")[2:] == ["Центр"]

    page = page.submit(APPLY, **{"office-север": str(north)})
    assert page.all("td.verdict") == [READY, "Неизвестный офис: Север"]
    page.submit(SEND_ONE)
    assert stored(world, "office_id") == [centre]


def test_a_limited_managers_list_makes_no_manager_of_more(world, agency, centre, north):
    browser = world.browser(manager_of(world, agency, str(centre)))
    listed(browser, agency, "Роль", "Менеджер").submit(SEND_ONE)
    assert stored(world, "manages_office_ids") == [[centre]]


def test_rule_2_a_row_gets_no_role_beyond_its_senders(world, agency):
    beyond = world.role(agency, EDITING_ROLES, name="Админ")
    browser = world.browser(world.member(agency, agency.manager_role_id))
    with world.unchanged():
        page = listed(browser, agency, "Роль", "Админ", "Владелец")
        page = page.submit(APPLY, **{"role-админ": str(beyond)})
        browser.post(page.path, {"confirm": "all", "revision": page.value("revision")})
    assert page.all("td.verdict") == ["Неизвестная роль: Админ", "Неизвестная роль: Владелец"]


def test_a_long_list_stops_at_a_rows_role_that_was_archived(world, agency, olga, monkeypatch):
    monkeypatch.setattr(sending, "CHUNK_SIZE", 1)
    role_id = world.role(agency)
    path = listed(olga, agency, "Роль", "Агент", "Наставник").submit(SEND_TWO).path
    archive_role(world.owner_api(agency), role_id)
    world.work()
    page = olga.get(path)
    assert "Отправка прервалась" in page.text
    assert page.all("td.verdict") == ["Приглашение создано", "Неизвестная роль: Наставник"]


class TestRemembered:
    HEADER = ("Кто", "Утро", "Вечер")

    @pytest.fixture(autouse=True)
    def _chosen(self, agency, olga):
        page = upload(olga, agency, as_csv(self.HEADER, ("Анна", *PHONES[:2])))
        page.submit(TAKE, phoneColumn="2")

    def people(self, browser, company, *above):
        return upload(browser, company, as_csv(*above, ("Борис", *PHONES[2:]))).all("td.who")[-1:]

    def test_serves_a_colleagues_list_with_the_same_header(self, world, agency):
        deputy = world.browser(world.member(agency, agency.manager_role_id))
        found = self.people(deputy, agency, ("Новые агенты",), self.HEADER)
        assert found == ["Борис +7 912 345-67-83"]

    def test_serves_no_other_header_or_company(self, world, agency, olga):
        other = world.company(owner=agency.owner)
        assert self.people(olga, other, self.HEADER) == []
        assert self.people(olga, agency, ("Кто", "Вечер", "Утро")) == []

    @pytest.mark.slow
    def test_is_the_latest_choice(self, agency, olga):
        upload(olga, agency, as_csv(self.HEADER, ("Вера", *PHONES[:2]))).submit(
            TAKE, phoneColumn="1"
        )
        assert self.people(olga, agency, self.HEADER) == ["Борис +7 912 345-67-82"]


def test_a_remembered_header_finds_mobiles_in_a_column_that_was_empty_last_time(agency, olga):
    header = ("Имя", "Мобильный телефон", "Рабочий телефон", "Другой телефон")
    anna, boris = ("Анна", PHONES[0], "", ""), ("Борис", "", PHONES[1], "")
    upload(olga, agency, as_csv(header, anna, boris)).submit(TAKE)
    page = upload(olga, agency, as_csv(header, anna, ("Вера", "", "", PHONES[2])))
    assert page.all("td.verdict") == [READY, READY]
