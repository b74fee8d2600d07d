import pytest

from portal.invitations.links import short_id

PHONE = "+79123456789"
GET_CODE = "Получить код на +7***6789"


@pytest.fixture
def invitation_id(world, agency):
    return world.invite(agency, PHONE, inviteeName="Аня с выставки")


@pytest.fixture
def link(invitation_id):
    return f"/i/{short_id(invitation_id)}"


@pytest.fixture
def answer_page(world, link):
    code_page = world.browser().get(link).submit(GET_CODE)
    return code_page.submit("Продолжить", code=world.last_code(PHONE))


def test_the_link_shows_who_invites_and_to_what_but_not_the_number(world, link):
    page = world.browser().get(link)

    assert page.heading == "Вас пригласили в «Дом у реки»"
    assert page.all(".facts dd")[:3] == ["Агент", "Ольга Смирнова", "+7***6789"]
    assert "345" not in page.text
    assert "Аня" not in page.text


def test_opening_the_link_changes_nothing_and_sends_no_code(world, link):
    browser = world.browser()
    with world.unchanged():
        browser.get(link)
        browser.http.head(link)
        browser.get(f"{link}/code")
        browser.http.head(f"{link}/code")
    assert len(world.sms(PHONE)) == 1


@pytest.mark.parametrize("spelling", ["/i/{id}", "{link}.", "{link}/", "{link})", "{link}?utm=sms"])
def test_other_spellings_of_the_link_work(world, invitation_id, link, spelling):
    page = world.browser().get(spelling.format(id=invitation_id, link=link))
    assert page.heading == "Вас пригласили в «Дом у реки»"


def test_a_newcomer_gives_a_name_and_accepts(world, invitation_id, answer_page):
    assert "увидит ваше имя и номер телефона" in answer_page.text

    page = answer_page.submit("Принять приглашение", name=" Анна  Иванова ")

    assert page.heading == "Приглашение принято"
    assert world.invitation(invitation_id).status == "Accepted"
    home = page.click("Мои компании и приглашения")
    assert home.heading == "Анна Иванова"
    assert "Дом у реки Агент" in home.text


def test_accepting_without_a_name_asks_for_it_and_changes_nothing(world, answer_page):
    with world.unchanged():
        page = answer_page.submit("Принять приглашение", name="  ")
    assert page.all(".fault") == ["Заполните это поле"]


def test_someone_with_a_name_is_not_asked_again(world, link):
    page = world.browser(world.user(PHONE, "Анна")).get(link)
    assert not page.html.select("[name=name]")
    assert page.submit("Принять приглашение").heading == "Приглашение принято"


def test_declining_opens_no_membership(world, invitation_id, answer_page):
    assert answer_page.submit("Отклонить").heading == "Вы отклонили приглашение"
    assert world.invitation(invitation_id).status == "Declined"
    assert world.count("agent_memberships") == 1


def test_a_reload_or_a_second_tap_sends_no_new_code(world, link):
    browser = world.browser()
    welcome = browser.get(link)
    code_page = welcome.submit(GET_CODE)
    browser.get(code_page.path)
    again = welcome.submit(GET_CODE)

    assert again.heading == "Введите код"
    assert "Прежний код ещё действует" in again.text
    assert len(world.sms(PHONE)) == 2  # the invitation and one code


def test_a_double_tap_on_accept_shows_success(world, invitation_id, answer_page):
    for _ in range(2):
        page = answer_page.submit("Принять приглашение", name="Анна")
        assert page.heading == "Приглашение принято"
    assert len(world.events(invitation_id)) == 2


def test_a_double_tap_on_the_code_succeeds_though_the_first_answer_is_lost(world, link):
    code_page = world.browser().get(link).submit(GET_CODE)
    first_tap = world.app.test_client()
    first_tap.set_cookie("portal_state", code_page.client.http.get_cookie("portal_state").value)
    form = {"code": world.last_code(PHONE), "csrf_token": code_page.value("csrf_token")}
    assert first_tap.post(code_page.path, data=form).status_code == 303

    page = code_page.submit("Продолжить", code=form["code"])

    assert "Принять приглашение" in page.text


def test_a_wrong_code_says_so_and_keeps_what_was_typed(world, link):
    page = world.browser().get(link).submit(GET_CODE).submit("Продолжить", code="12")
    assert page.status_code == 400
    assert page.all(".fault") == ["Код неверный или устарел. Проверьте его или запросите новый"]
    assert page.value("code") == "12"


def test_an_expired_link(world, link, travel):
    travel(days=14)
    page = world.browser().get(link)
    assert (page.status_code, page.heading) == (410, "Срок приглашения истёк")
    assert page.all("main a") == [], "no sign-in code would come"


def test_revoked_while_the_invitee_was_reading(world, agency, invitation_id, answer_page):
    world.api(agency.owner, agency).revoke(invitation_id)
    with world.unchanged():
        page = answer_page.submit("Принять приглашение", name="Анна")
    assert page.heading == "Приглашение отозвано"


def test_a_forwarded_link_does_not_tell_how_it_was_answered(world, link, answer_page):
    answer_page.submit("Отклонить")
    assert world.browser().get(link).heading == "На это приглашение уже ответили"


@pytest.mark.parametrize("path", ["/i/", "/i/short", "/i/" + "A" * 22, "/i/%00", "/i/ссылка"])
def test_a_damaged_link(world, path):
    page = world.browser().get(path)
    assert (page.status_code, page.heading) == (404, "Ссылка повреждена")


def test_signed_in_as_another_number_can_switch_but_not_answer(world, agency, link):
    browser = world.browser(agency.owner)
    page = browser.get(link)
    assert page.heading == "Это приглашение для другого номера"
    with world.unchanged():
        assert browser.post(f"{link}/accept").heading == page.heading
        assert browser.post(f"{link}/decline").heading == page.heading

    page = page.submit(GET_CODE).submit("Продолжить", code=world.last_code(PHONE))

    assert "Принять приглашение" in page.text


def test_a_suspended_company_cannot_be_joined(world, agency, link, answer_page):
    world.suspend(agency)
    with world.unchanged():
        page = answer_page.submit("Принять приглашение", name="Анна")
    assert "Компания заблокирована" in page.text
    assert world.browser().get(link).heading == "Приглашение приостановлено"


def test_the_consent_line_links_the_operators_policy(world, link):
    world.configure(privacy_url="https://example.com/privacy")
    page = world.browser(world.user(PHONE)).get(link)
    assert page.html.select("a[href='https://example.com/privacy']")


def test_a_company_name_stays_text(world):
    company = world.company("<script>alert(1)</script> & {{ 7*7 }}")
    page = world.browser().get(f"/i/{world.invite(company)}")
    assert page.heading == "Вас пригласили в «<script>alert(1)</script> & {{ 7*7 }}»"
