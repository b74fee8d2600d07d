import pytest

from portal.companies.lifecycle import add_owner
from tests.support.lists import paste
from tests.support.offices import ask_to_join, join_link
from tests.support.pages import activity_lines
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import HIRING, ROLES, archive_role, edit_role, leave, remove, set_roles


def story(page):
    return activity_lines(page)[::-1]


@pytest.mark.slow
def test_each_change_is_told_once_with_its_author(world, agency, olga):
    api = world.owner_api(agency)
    anna = world.member(agency, person=world.user("+79123456789", "Анна"))
    role_id = api.post(ROLES, {"name": "Стажёр"}).json["roleId"]
    set_roles(api, anna, AGENT_ROLE_ID, role_id)
    edit_role(api, role_id, HIRING, name="Стажёр")
    archive_role(api, role_id)
    remove(api, anna)
    olga.get(f"{agency.url}/settings").submit("Сохранить", name="Дом у моря")
    world.suspend(agency)

    assert story(olga.get(f"{agency.url}/activity")) == [
        "Приглашение отправлено: Анна, +7 912 345-67-89 · Ольга Смирнова",
        "Приглашение принято: Анна, +7 912 345-67-89",
        "Роль создана: Стажёр · Ольга Смирнова",
        "Роли изменены: Анна — Агент, Стажёр · Ольга Смирнова",
        "Роль изменена: Стажёр Добавлены права: Найм и команда · Ольга Смирнова",
        "Роль убрана в архив: Стажёр · Ольга Смирнова",
        "Исключение из команды: Анна · Ольга Смирнова",
        "Настройки компании изменены: Дом у моря "
        "Название компании: Дом у реки → Дом у моря · Ольга Смирнова",
        "Компания заблокирована: Дом у моря · оператор портала",
    ]


def test_leaving_is_told_apart_from_removal(world, agency, olga):
    leave(world.api(world.member(agency, name="Анна")), agency)
    assert story(olga.get(f"{agency.url}/activity"))[-1] == "Уход из команды: Анна · Анна"


def test_an_expiry_has_no_author(world, agency, olga):
    world.ended_invitation(agency, world.user("+79123456789"), "Expired")
    *_, expiry = story(olga.get(f"{agency.url}/activity"))
    assert expiry == "Срок приглашения истёк: +7 912 345-67-89"


@pytest.mark.slow
def test_paging_loses_no_event_of_one_instant(world, agency, olga):
    paste(olga, agency, *(world.phone() for _ in range(55))).submit("Отправить 55 приглашений")
    first = olga.get(f"{agency.url}/activity")
    entries = story(first) + story(first.click("Показать более ранние"))
    assert len(entries) == len(set(entries)) == 55


def test_renaming_a_role_leaves_the_earlier_lines_as_they_were(world, agency, olga):
    api, anna = world.owner_api(agency), world.member(agency, name="Анна")
    set_roles(api, anna, agency.manager_role_id)
    before = story(olga.get(f"{agency.url}/activity"))

    edit_role(api, agency.manager_role_id, name="Стажёр")

    assert story(olga.get(f"{agency.url}/activity")) == [
        *before,
        "Роль изменена: Стажёр Название: Менеджер → Стажёр "
        "Убраны права: Найм и команда · Ольга Смирнова",
    ]


def test_a_change_of_settings_says_which(agency, olga):
    olga.get(f"{agency.url}/settings").submit("Сохранить", timeZone="Asia/Omsk", reminds=[])
    assert olga.get(f"{agency.url}/activity").all(".log .about p") == [
        "Часовой пояс: Москва (UTC+03:00) → Омск (UTC+06:00)",
        "Напоминания выключены",
    ]


def test_an_added_owner_leaves_a_line_and_is_no_founder(world, agency, olga):
    with world.transaction():
        add_owner(agency.id, world.user().phone, "Борис")
    assert story(olga.get(f"{agency.url}/activity")) == [
        "Добавлен владелец: Борис · оператор портала"
    ]
    came_by = olga.get(f"{agency.url}/team").all("td.detail")[::2]
    assert came_by == ["Добавлен оператором портала", "Основатель"]


@pytest.mark.slow
def test_search_finds_join_requests(world, agency, olga):
    link = join_link(world, agency)
    ask_to_join(world, link, "Пётр Ёлкин", "+79123456789")
    ask_to_join(world, link, "Анна")
    ask_to_join(world, join_link(world, world.company()), "Пётр Ёлкин")
    for query in ("елкин ПЕТР", "8 912 345-67-89", "6789"):
        assert olga.get(f"{agency.url}/activity?q={query}").all("td.about") == ["Пётр Ёлкин"]
