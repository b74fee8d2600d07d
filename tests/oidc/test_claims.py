import pytest

from portal.companies.members.name_parts import split_name
from portal.paperwork.agreeing import correct_answers
from tests.support.api import COMPANY
from tests.support.apps import Client
from tests.support.staff import confirm, staff_record
from tests.support.team import MEMBERS, set_roles

OWN = "anna@example.com"


def email_in(app, browser):
    tokens = app.sign_in(browser, scope="openid email")
    claims = app.userinfo(tokens).json
    assert (claims["email_verified"], claims["email"]) == (
        True,
        app.verified(tokens["id_token"])["email"],
    )
    return claims["email"]


def fixed(person):
    return f"{person.id}@agent-portal.invalid"


@pytest.fixture
def wants_own(world, agency):
    return Client(world, agency, emailClaim="Member")


@pytest.fixture
def manager(world, agency):
    return world.api(world.member(agency, agency.manager_role_id), agency)


def test_by_default_the_email_is_made_from_sub(crm, anna, browser, owner):
    owner.patch(f"{MEMBERS}/{anna.id}", email=OWN)

    assert email_in(crm, browser) == fixed(anna)


@pytest.mark.slow
def test_a_managers_email_counts_once_an_owner_has_approved_that_very_one(
    agency, wants_own, anna, browser, manager, olga
):
    manager.patch(f"{MEMBERS}/{anna.id}", email=OWN)
    assert email_in(wants_own, browser) == fixed(anna)

    app_page = f"{agency.url}/integrations/apps/{wants_own.id}"
    page = olga.open(app_page).click("Проверить адреса")
    manager.patch(f"{MEMBERS}/{anna.id}", email="director@example.com")
    page = page.submit("Одобрить отмеченные", selected=f"{anna.id} {OWN}")
    assert email_in(wants_own, browser) == fixed(anna)

    manager.patch(f"{MEMBERS}/{anna.id}", email=OWN)
    page.submit("Одобрить отмеченные", selected=f"{anna.id} {OWN}")
    assert email_in(wants_own, browser) == OWN

    manager.patch(f"{MEMBERS}/{anna.id}", email="director@example.com")
    assert email_in(wants_own, browser) == fixed(anna)


def test_a_members_own_answer_is_not_approved_by_an_owner_saving_something_else(
    world, agency, wants_own, anna, browser, owner, olga
):
    question = {"key": "email", "label": "Почта", "type": "Email"}
    assert owner.call("PUT", f"{COMPANY}/questions", {"items": [question]}).status_code == 200
    with world.transaction():
        correct_answers(anna.id, agency.id, {"answers": {"email": OWN}})

    olga.open(f"{agency.url}/team/{anna.id}/edit").submit("Сохранить", displayName="Аня")

    assert owner.get(f"{MEMBERS}/{anna.id}").json["email"] == OWN
    assert email_in(wants_own, browser) == fixed(anna)


def test_an_owner_who_clears_an_email_withdraws_its_approval(
    world, agency, wants_own, anna, browser, owner
):
    owner.patch(f"{MEMBERS}/{anna.id}", email=OWN)
    owner.call("PATCH", f"{MEMBERS}/{anna.id}", {"email": None})
    manager = world.api(world.member(agency, agency.manager_role_id), agency)

    assert manager.patch(f"{MEMBERS}/{anna.id}", email=OWN).json["email"] == OWN
    assert email_in(wants_own, browser) == fixed(anna)


@pytest.mark.slow
def test_what_an_owner_writes_is_approved(world, agency, wants_own, anna, browser, owner):
    owner.patch(f"{MEMBERS}/{anna.id}", email=OWN)
    assert email_in(wants_own, browser) == OWN

    manager = world.member(agency, agency.manager_role_id)
    for by, email, is_approved in (
        (None, "b@example.com", True),
        (manager, "c@example.com", False),
    ):
        person = world.user(name="Борис Ким")
        confirm(world.api(person), staff_record(world, agency, person.phone, email=email, by=by))
        got = email_in(wants_own, world.browser(person))
        assert got == (email if is_approved else fixed(person))


def test_groups_are_the_roles_names_in_any_language(world, agency, crm, anna, browser, owner):
    set_roles(owner, anna, agency.manager_role_id, world.role(agency))
    crm.http.environ_base["HTTP_ACCEPT_LANGUAGE"] = "en"

    assert crm.userinfo(crm.sign_in(browser)).json["groups"] == ["Менеджер", "Наставник"]


@pytest.mark.parametrize(
    ("name", "given", "family"),
    [
        ("Анна Иванова", "Анна", "Иванова"),
        ("Иванова Анна", "Анна", "Иванова"),
        ("Марина Ким", "Марина", "Ким"),
        ("Ким Марина", "Марина", "Ким"),
        ("Лев Ильин", "Лев", "Ильин"),
        ("Ильина Ирина", "Ирина", "Ильина"),
        ("Шевченко Тарас", "Тарас", "Шевченко"),
        ("Иванов Иван Иванович", "Иван", "Иванов"),
        ("Ольга Ильинична Рабинович", "Ольга", "Рабинович"),
        ("Абрамович Роман Аркадьевич", "Роман", "Абрамович"),
        ("Petrova Anna", "Anna", "Petrova"),
        ("John Smith", "John", "Smith"),
        ("Анна", None, None),
        ("Мамедов Эльдар Рашид оглы", None, None),
        (None, None, None),
    ],
)
def test_a_name_is_split_in_either_order_or_not_at_all(name, given, family):
    assert split_name(name)[:2] == (given, family)
