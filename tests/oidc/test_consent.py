import pytest

from tests.support.api import COMPANY
from tests.support.apps import CALLBACK, Client, stored

ALLOW, DENY = "Разрешить и войти", "Не разрешать"


def test_refusing_gives_the_app_nothing(world, crm, browser):
    back = browser.get(crm.url()).double_tap(DENY)

    assert (back.query["error"], back.query["state"]) == ("access_denied", "the state")
    assert stored(world, "app_consents") == stored(world, "app_grants") == []


@pytest.mark.parametrize("at_the_same_time", [False, True])
def test_a_double_tap_on_allow_signs_in(crm, browser, at_the_same_time):
    back = browser.get(crm.url()).double_tap(ALLOW, at_the_same_time=at_the_same_time)

    assert crm.redeem(back.query["code"]).status_code == 200


def test_allowing_again_after_back_gives_a_new_code_and_ends_nothing(crm, browser):
    page = browser.get(crm.url())
    first = crm.redeem(page.submit(ALLOW).query["code"]).json

    assert crm.redeem(page.submit(ALLOW).query["code"]).status_code == 200
    assert not crm.is_shut_out(first)


def test_refusing_in_an_old_tab_says_that_the_app_is_allowed_and_makes_no_code(world, crm, browser):
    old = browser.get(crm.url())
    crm.sign_in(browser)
    before = stored(world, "app_grants")

    page = old.submit(DENY)
    assert "Вы уже разрешили" in page.text
    assert stored(world, "app_grants") == before
    page.submit("Отозвать: CRM")
    assert stored(world, "app_consents") == []


def test_a_page_shown_to_one_person_allows_nothing_for_the_next(world, agency, crm, browser):
    old, boris = browser.get(crm.url()), world.member(agency, name="Борис")
    page = old.submit("Войти с другим номером").submit("Получить код", phoneNumber=boris.phone)
    page.submit("Продолжить", code=world.last_code(boris.phone))

    assert "Борис" in old.submit(ALLOW).text
    assert stored(world, "app_consents") == []


def test_an_old_page_allows_nothing_after_removal(world, agency, crm, anna, browser):
    old = browser.get(crm.url())
    world.owner_api(agency).call("DELETE", f"{COMPANY}/members/{anna.id}")

    assert old.submit(ALLOW).status_code == 403
    assert stored(world, "app_consents") == stored(world, "app_grants") == []


def test_the_form_is_not_passed_on_to_the_app(crm, anna, browser):
    form = {"for": anna.id, "csrf_token": browser.get(crm.url()).value("csrf_token")}

    back = browser.http.post(crm.url().replace("authorize", "answer"), data=form)
    assert (back.status_code, back.location.partition("?")[0]) == (303, CALLBACK)


def test_another_site_cannot_allow(world, crm, anna, browser):
    answer_url = crm.url().replace("authorize", "answer")

    forged = browser.http.post(answer_url, data={"for": anna.id, "allow": "1"})
    assert forged.status_code == 400
    assert stored(world, "app_consents") == []


def test_an_app_that_wants_more_has_to_ask(crm, anna, browser):
    page = browser.get(crm.url(scope="openid groups"))
    assert "Анна" not in " ".join(page.all(".points li"))
    tokens = crm.redeem(page.submit(ALLOW).query["code"]).json

    assert (tokens["scope"], "refresh_token" in tokens) == ("openid", False)
    for claims in (crm.userinfo(tokens).json, crm.verified(tokens["id_token"])):
        assert not claims.keys() & {"name", "phone_number"}
    assert "Анна" in " ".join(browser.get(crm.url()).all(".points li"))


def test_withdrawing_ends_one_app_and_it_has_to_ask_again(world, agency, crm, browser):
    other = Client(world, agency, name="Сайт")
    ended, kept, unused = crm.sign_in(browser), other.sign_in(browser), crm.code(browser)

    browser.get("/account").double_tap("Отозвать: CRM")

    browser.get(crm.url()).submit(ALLOW)
    assert crm.is_shut_out(ended)
    assert crm.redeem(unused).json["error"] == "invalid_grant"
    assert not other.is_shut_out(kept)


def test_an_outsider_is_told_why_and_the_app_gets_no_code(world, crm):
    outsider = world.member(world.company())

    page = world.browser(outsider).get(crm.url())
    assert (page.status_code, "Дом у реки" in page.text) == (403, True)
    assert page.submit("Вернуться в приложение").query["error"] == "access_denied"
    forced = {"for": outsider.id, "allow": "1"}
    assert page.client.post(crm.url().replace("authorize", "answer"), forced).status_code == 403
    assert stored(world, "app_consents") == stored(world, "app_grants") == []


@pytest.mark.parametrize("status", ["Declined", "Revoked", "Overdue"])
def test_an_ended_invitation_is_no_way_in(world, agency, crm, status):
    person = world.user()
    world.ended_invitation(agency, person, status)

    assert world.browser(person).get(crm.url()).status_code == 403


def test_each_step_from_the_app_to_accepting_survives_a_second_tap_and_back(world, agency, crm):
    phone = world.phone()
    world.invite(agency, phone)
    browser = world.browser()

    code_page = browser.get(crm.url()).double_tap("Получить код", phoneNumber=phone)
    invitation = code_page.double_tap("Продолжить", code=world.last_code(phone))
    assert browser.get(code_page.url).path == invitation.path
    invitation.double_tap("Принять приглашение", name="Борис")
    back = invitation.submit("Принять приглашение", name="Борис").double_tap(ALLOW)

    assert crm.redeem(back.query["code"]).status_code == 200
    assert "code" in browser.get(code_page.url).query
