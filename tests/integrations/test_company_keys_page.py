from datetime import timedelta

import pytest

from portal.core import clock
from tests.support.api import INVITATIONS, ApiClient
from tests.support.integrations import company_key, company_key_api, key_api
from tests.support.pages import activity_lines
from tests.support.team import HIRING, INTEGRATIONS, MEMBERS, remove

CREATE = "Создать ключ"


@pytest.fixture
def index(olga, agency):
    return lambda: olga.get(f"{agency.url}/integrations")


@pytest.fixture
def denis(world, agency):
    return world.member(agency, world.role(agency, HIRING, INTEGRATIONS), name="Денис")


def client_from(world, page):
    return ApiClient(world.app, page.html.find(id="secret")["value"])


def test_the_form_makes_a_key_with_the_ticked_scopes_and_term(world, agency, index, travel):
    form = index().click("Новый ключ")
    unticked = form.html.select("[name=scopes]:not([checked])")
    assert [box["value"] for box in unticked] == ["members:write"]

    api = client_from(world, form.submit(CREATE, name="CRM", scopes=["members:read"], days="30"))
    travel(days=29)
    assert (api.get(MEMBERS).status_code, api.get(INVITATIONS).status_code) == (200, 403)
    assert "действует до" in index().text

    travel(days=1)
    assert api.get(MEMBERS).status_code == 401
    assert "Срок истёк" in world.browser(agency.owner).get(f"{agency.url}/integrations").text


def test_a_key_with_no_scope_is_refused(world, index):
    with world.unchanged():
        page = index().click("Новый ключ").submit(CREATE, name="CRM", scopes=[])
    assert (page.status_code, page.value("name")) == (400, "CRM")
    assert "Отметьте хотя бы одно" in page.text


def test_a_personal_key_is_one_step_further_and_listed_last(world, agency, index):
    company_key(world, agency, name="Раньше")
    form = index().click("Новый ключ").click("Создать личный ключ")
    api = client_from(world, form.submit(CREATE, name="Мой"))
    company_key(world, agency, name="Позже")

    assert api.get("/me").json["userId"] == str(agency.owner.id)
    assert index().all(".rows b")[-1] == "Мой"
    assert "Личный: действует как Ольга Смирнова" in index().text


@pytest.mark.slow
def test_activity_names_the_key_and_only_for_what_the_key_did(world, agency, olga, denis):
    anna = world.member(agency, name="Анна")
    companys, personal = (
        company_key_api(world, agency, denis, name="Битрикс"),
        key_api(world, agency),
    )

    invitation_id = companys.invite("+79123456789").json["invitationId"]
    personal.revoke(invitation_id)
    companys.patch(f"{MEMBERS}/{anna.id}", externalId="7")
    remove(companys, denis)
    olga.get(f"{agency.url}/team/{anna.id}/remove").submit("Исключить из команды")

    assert activity_lines(olga.get(f"{agency.url}/activity"))[4::-1] == [
        "Приглашение отправлено: +7 912 345-67-89 · ключ «Битрикс»",
        "Приглашение отозвано: +7 912 345-67-89 · ключ «CRM», Ольга Смирнова",
        "Данные сотрудника изменены: Анна · ключ «Битрикс»",
        "Исключение из команды: Денис · ключ «Битрикс»",
        "Исключение из команды: Анна · Ольга Смирнова",
    ]
    assert "ключ «Битрикс»" in olga.get(f"{agency.url}/invitations/{invitation_id}").text


def test_removing_its_maker_warns_of_each_key_that_keeps_working(
    world, agency, olga, denis, travel
):
    company_key(world, agency, denis, name="Битрикс")
    company_key(world, agency, denis, name="Старый", expiresAt=clock.now() + timedelta(hours=1))
    company_key(world, agency, name="Чужой")
    travel(hours=1)

    (warning,) = olga.get(f"{agency.url}/team/{denis.id}/remove").all(".notice.warning li")

    assert warning.startswith("Ключи компании")
    assert warning.endswith(": Битрикс.")
