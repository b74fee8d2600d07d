import pytest

from tests.support.team import EDITING_ROLES, HIRING, INTEGRATIONS, roles_held

ARCHIVE = "Убрать в архив"


@pytest.fixture
def roles(agency, olga):
    return olga.get(f"{agency.url}/roles")


def test_a_new_role_is_listed_in_plain_words(roles):
    page = roles.click("Новая роль").submit("Сохранить", name="Рекрутер", permissions=[HIRING])
    assert page.all("tbody tr") == [
        "Агент Встроенная 0 человек Без прав управления",
        "Владелец Встроенная 1 человек Найм и команда, Роли, Интеграции",
        "Менеджер 0 человек Найм и команда",
        "Рекрутер 0 человек Найм и команда",
    ]
    assert page.all("td.who a") == ["Менеджер", "Рекрутер"]


def test_renaming_keeps_the_permissions(roles):
    page = roles.click("Менеджер").submit("Сохранить", name="Кадровик")
    assert page.all("tbody tr")[-1] == "Кадровик 0 человек Найм и команда"


@pytest.mark.parametrize("name", [" ", "МЕНЕДЖЕР", "Агент"])
def test_a_missing_or_taken_name_is_refused_and_the_ticks_are_kept(world, roles, name):
    with world.unchanged():
        page = roles.click("Новая роль").submit("Сохранить", name=name, permissions=[INTEGRATIONS])
    assert (page.status_code, len(page.all("#name-note.fault"))) == (400, 1)
    assert [box["value"] for box in page.html.select("[checked]")] == [INTEGRATIONS]


def test_archiving_names_its_reach_and_survives_a_second_tap(world, agency, roles):
    denis = world.member(agency, agency.manager_role_id)
    form = roles.click("Менеджер")
    assert "у кого она есть (1)" in form.text
    after = form.submit(ARCHIVE)
    assert (after.path, after.all("td.who a")) == (f"{agency.url}/roles", [])
    assert roles_held(world, agency, denis) == set()
    with world.unchanged():
        assert form.submit(ARCHIVE).heading == "Роли"


@pytest.fixture
def admins_roles(world, agency):
    admin = world.member(agency, world.role(agency, HIRING, EDITING_ROLES, name="Администратор"))
    return world.browser(admin).get(f"{agency.url}/roles")


def test_rule_2_a_permission_one_lacks_is_neither_offered_nor_taken(world, admins_roles):
    form = admins_roles.click("Новая роль")
    assert [box["value"] for box in form.html.select("[disabled]")] == [INTEGRATIONS]
    with world.unchanged():
        page = form.submit("Сохранить", name="Интегратор", permissions=[INTEGRATIONS])
    assert (page.status_code, page.value("name")) == (403, "Интегратор")


def test_giving_up_ones_own_right_does_not_end_on_a_refusal(admins_roles):
    page = admins_roles.click("Администратор").submit("Сохранить", permissions=[HIRING])
    assert "Вы сами сразу потеряете права: Роли." in page.text
    page = page.submit("Сохранить")
    assert (page.status_code, page.all(".notice.success")) == (
        200,
        ["Роль сохранена: Администратор"],
    )


def test_archiving_ones_own_role_does_not_end_on_a_refusal(admins_roles):
    page = admins_roles.click("Администратор").submit(ARCHIVE).submit(ARCHIVE)
    assert (page.status_code, page.all(".notice.success")) == (200, ["Роль убрана в архив"])


def test_hiring_alone_does_not_open_the_roles(world, agency):
    deputy = world.browser(world.member(agency, agency.manager_role_id))
    assert deputy.get(agency.url).all("header nav > a") == [
        "Обзор",
        "Приглашения",
        "Команда",
        "Заявки",
        "Отчёт",
        "Журнал",
        "Справка",
    ]
    with world.unchanged():
        assert deputy.get(f"{agency.url}/roles").status_code == 403
        assert deputy.post(f"{agency.url}/roles/new", {"name": "Стажёр"}).status_code == 403
