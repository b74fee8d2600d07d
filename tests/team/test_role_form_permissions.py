import pytest

from tests.support.team import EDITING_ROLES, HIRING, READING

PUBLISH, SIGN = "listings.publish", "deals.sign"


@pytest.fixture
def roles(agency, olga):
    return lambda: olga.get(f"{agency.url}/roles")


def boxes(page, state=""):
    return [box["value"] for box in page.html.select(f"[name=permissions]{state}")]


def test_an_owner_types_new_ones_and_from_then_on_they_are_ticks(roles):
    typed = {"name": "Риелтор", "permissions": [HIRING], "newPermissions": f" {PUBLISH}, {SIGN}"}
    page = roles().click("Новая роль").submit("Сохранить", **typed)

    _, owner, _, made = page.all("tbody tr")
    assert made == f"Риелтор 0 человек Найм и команда, {SIGN}, {PUBLISH}"
    assert owner.endswith(f"Интеграции, {SIGN}, {PUBLISH}")
    assert boxes(page.click("Риелтор"), "[checked]") == [HIRING, SIGN, PUBLISH]
    assert boxes(page.click("Менеджер"), ":not([checked])")[-2:] == [SIGN, PUBLISH]


def test_an_edit_adds_one_and_activity_tells_of_it(roles):
    page = roles().click("Менеджер").submit("Сохранить", newPermissions=PUBLISH)

    assert page.all("tbody tr")[-1].endswith(f"Найм и команда, {PUBLISH}")
    (entry,) = page.click("Журнал").all(".log tbody tr")
    assert f"Добавлены права: {PUBLISH}" in entry


def test_unticking_the_last_use_of_one_takes_it_from_the_owner_too(world, agency, roles):
    world.role(agency, PUBLISH, SIGN)

    question = roles().click("Наставник").submit("Сохранить", permissions=[SIGN])
    assert f"Вы сами сразу потеряете права: {PUBLISH}." in question.text

    after = question.submit(question.all("main button.danger")[0])
    assert (after.path.endswith("/roles"), PUBLISH in after.text) == (True, False)


@pytest.mark.parametrize("role", ["Новая роль", "Менеджер"])
def test_a_reserved_name_is_refused_at_its_box_and_kept(world, roles, role):
    with world.unchanged():
        page = roles().click(role).submit("Сохранить", name="Р", newPermissions="identity.all")

    assert page.all("#newPermissions-note.fault") == [
        "Названия на identity. и platform. заняты порталом"
    ]
    assert (page.status_code, page.value("newPermissions")) == (400, "identity.all")


def test_rule_2_anyone_else_is_offered_only_those_that_they_hold(world, agency):
    world.role(agency, SIGN, name="Юрист")
    admin = world.member(agency, world.role(agency, HIRING, EDITING_ROLES, PUBLISH))

    form = world.browser(admin).get(f"{agency.url}/roles").click("Новая роль")

    assert boxes(form, ":not([disabled])") == [HIRING, READING, EDITING_ROLES, PUBLISH]
    assert not form.html.select("[name=newPermissions]")
