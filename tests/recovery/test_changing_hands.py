"""A number that has changed hands gives its new holder nothing of the old one's."""

import pytest

from portal.core.text import are_one_name
from tests.support.api import ApiClient, problem
from tests.support.lists import paste
from tests.support.offices import ask_to_join, join_link
from tests.support.staff import trade_code
from tests.support.team import MEMBERS, remove

PHONE = "+79123456789"
MISMATCH = (409, "IDENTITY_ACCOUNT_MISMATCH")
NOT_ME, NEW_ACCOUNT = "Это не я: теперь это мой номер", "Завести новую учётную запись"


@pytest.fixture
def anna(world, agency):
    person = world.user(PHONE, "Анна Соколова")
    world.api(person).accept(world.invite(agency, PHONE, externalId="17"))
    return person


@pytest.fixture
def removed(world, agency, anna):
    remove(world.owner_api(agency), anna)


def flags(world):
    sql = "SELECT new_person FROM identity.company_invitations WHERE status = 'Pending'"
    return [flag for (flag,) in world.rows(sql)]


@pytest.mark.usefixtures("removed")
class TestTheManagerIsAsked:
    def test_on_the_form(self, world, agency, olga):
        page = olga.get(f"{agency.url}/invite").submit(
            "Продолжить", phoneNumber=PHONE, inviteeName="Новиков Борис"
        )
        assert "сотрудник: Анна Соколова" in page.text
        assert "тот же ли это человек" in page.submit("Отправить приглашение").response.text
        page.submit("Отправить приглашение", holder="new")
        assert flags(world) == [True]

    @pytest.mark.slow
    def test_on_a_list(self, world, agency, olga):
        page = paste(olga, agency, f"Новиков Борис;{PHONE}")
        assert page.all("[name=confirm]") == []
        page.submit("Сохранить ответы", **{f"holder-{PHONE}": "new"}).submit(
            "Отправить 1 приглашение"
        )
        assert flags(world) == [True]

    @pytest.mark.slow
    def test_about_a_request(self, world, agency, olga):
        ask_to_join(world, join_link(world, agency), "Новиков Борис", PHONE)
        page = olga.get(f"{agency.url}/join-requests").submit("Одобрить: Новиков Борис")
        field = page.html.select_one("[type=radio]")["name"]
        page.submit("Одобрить и пригласить", **{field: "new"})
        assert flags(world) == [True]


@pytest.mark.usefixtures("removed")
def test_by_the_api_he_is_refused_until_he_releases_the_phone(world, agency, anna):
    elsewhere = world.company()
    world.member(elsewhere, person=anna)
    invitation_id = world.invite(agency, PHONE, newPerson=True)
    hers = ApiClient(world.app, trade_code(world, PHONE).json["accessToken"])
    with world.unchanged():
        assert problem(hers.accept(invitation_id)) == MISMATCH

    released = hers.post("/me/release-phone").json
    assert ApiClient(world.app, released["accessToken"]).accept(invitation_id).status_code == 200

    api = world.owner_api(agency)
    boris = api.get(f"{MEMBERS}/{released['userId']}").json
    assert (boris["name"], boris["externalId"]) == (None, None)
    assert [m["name"] for m in api.get(MEMBERS, status="Ended").json["items"]] == ["Анна Соколова"]
    assert world.owner_api(elsewhere).get(f"{MEMBERS}/{anna.id}").json["paused"] is True
    assert hers.get("/me").status_code == 401


def test_releasing_needs_a_code_from_the_last_ten_minutes(world, anna, travel):
    by_code = ApiClient(world.app, trade_code(world, PHONE).json["accessToken"])
    travel(minutes=11)
    with world.unchanged():
        for api in (by_code, world.api(anna)):
            assert problem(api.post("/me/release-phone")) == (409, "IDENTITY_PHONE_NOT_PROVEN")


@pytest.mark.slow
@pytest.mark.usefixtures("removed")
def test_on_the_page_he_sees_whose_account_it_is_and_is_asked_his_own_name(world, agency, anna):
    page = world.sign_in(anna).get(f"/i/{world.invite(agency, PHONE)}")
    assert "Вы вошли как Анна Соколова" in page.text
    question = page.click(NOT_ME)
    page = question.submit(NEW_ACCOUNT)
    question.submit(NEW_ACCOUNT)
    page.submit("Принять приглашение", name="Борис Новиков")

    joined = world.owner_api(agency).get(MEMBERS).json["items"][0]
    assert (joined["name"], joined["userId"] == str(anna.id)) == ("Борис Новиков", False)
    assert world.count("users") == 3


class TestALongUnusedAccount:
    @pytest.fixture(autouse=True)
    def unused(self, world, anna):
        world.rows("UPDATE identity.users SET last_used_at = now() - interval '181 days'")

    def code_entered(self, world):
        page = world.browser().get("/").submit("Получить код", phoneNumber=PHONE)
        return page.submit("Продолжить", code=world.last_code(PHONE))

    def test_opens_to_its_name_which_is_not_shown(self, world):
        page = self.code_entered(world)
        wrong = page.submit("Это я, войти", name="Борис Новиков")
        assert "Анна" not in page.response.text + wrong.response.text
        assert wrong.client.get("/account").path == "/sign-in"
        assert page.submit("Это я, войти", name="соколова анна").heading == "Анна Соколова"

    def test_gives_way_to_a_new_one(self, world, agency, anna):
        assert "пока" in self.code_entered(world).submit(NEW_ACCOUNT).text
        assert world.owner_api(agency).get(f"{MEMBERS}/{anna.id}").json["paused"] is True

    def test_by_the_api_takes_the_name_with_the_same_code(self, world, anna):
        assert problem(trade_code(world, PHONE)) == MISMATCH
        traded = trade_code(world, PHONE, world.last_code(PHONE), name="Анна Соколова")
        assert traded.json["userId"] == str(anna.id)

    def test_takes_five_wrong_names_a_day(self, world):
        trade_code(world, PHONE)
        names = [*["Вера Орлова"] * 5, "Анна Соколова"]
        tries = [trade_code(world, PHONE, world.last_code(PHONE), name=name) for name in names]
        assert [each.status_code for each in tries] == [409] * 5 + [429]

    def test_opens_to_a_code_from_a_network_that_it_has_used(self, world, travel):
        trade_code(world, PHONE, name="Анна Соколова")
        travel(days=181)
        assert problem(trade_code(world, PHONE, address="127.0.0.2")) == MISMATCH
        assert trade_code(world, PHONE, world.last_code(PHONE)).status_code == 200


@pytest.mark.parametrize(
    ("given", "is_it"),
    [
        ("Соколова Алёна", True),
        ("алена сергеевна соколова", True),
        ("Алёна", False),
        ("Алёна Орлова", False),
        ("Алёна Соколова Вера Орлова Сергеевна", False),
    ],
)
def test_which_names_are_one(given, is_it):
    assert are_one_name(given, "Соколова Алёна Сергеевна") is is_it
