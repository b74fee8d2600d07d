"""A second tap, a second tab and Back do no harm."""

from types import SimpleNamespace

import pytest

from portal.accounts import submissions
from portal.accounts.submissions import Submission
from portal.invitations.links import short_id
from tests.support.integrations import ACCESS_CHANGED, INVITATION_CHANGED, delivery_rows, webhook

ANNA, BORIS = "+79123456789", "+79123456780"
HOOK = "https://crm.example.test/hooks"


@pytest.fixture(params=[False, True], ids=["after the first", "during the first"])
def twice(request):
    return lambda page, label, **typed: page.double_tap(
        label, at_the_same_time=request.param, **typed
    )


@pytest.fixture
def hook_url(world, agency):
    return f"{agency.url}/integrations/webhooks/{webhook(world, agency, HOOK).id}"


def test_the_code_form_adds_one_device(world, twice):
    world.user(ANNA)
    page = world.browser().get("/").submit("Получить код", phoneNumber=ANNA)
    assert twice(page, "Продолжить", code=world.last_code(ANNA)).path == "/me"
    assert world.count("sessions") == 1


def test_the_last_step_of_a_phone_change_keeps_the_person_signed_in(world, twice):
    page = world.browser(world.user(ANNA)).get("/account/phone")
    page = page.submit("Получить код", phoneNumber=BORIS)
    page = page.submit("Продолжить", code=world.last_code(ANNA))
    page = twice(page, "Продолжить", code=world.last_code(BORIS))
    assert (page.path, page.all(".rows b")[0]) == ("/account", "+7 912 345-67-80")
    assert page.all(".notice.success")


def test_deleting_a_webhook_ends_on_the_list(olga, hook_url, twice):
    page = twice(olga.get(f"{hook_url}/settings"), "Удалить")
    assert (page.heading, page.all("main .notice")) == ("Интеграции", ["Вебхук удалён"])


def test_a_new_role_is_made_once_and_not_called_its_own_twin(agency, olga, twice):
    page = twice(olga.get(f"{agency.url}/roles/new"), "Сохранить", name="Стажёр")
    assert page.all("main .notice") == ["Роль сохранена: Стажёр"]


def test_a_webhook_gets_one_test(world, olga, hook_url, twice):
    twice(olga.get(hook_url), "Отправить тест")
    assert len(delivery_rows(world)) == 1


def test_a_stored_answer_holds_no_session_in_the_clear(world):
    browser = world.sign_in(world.user(ANNA))
    ((answer,),) = world.rows("SELECT answer FROM identity.last_submissions")
    assert browser.http.get_cookie("portal_session").value not in answer


def test_the_same_form_after_its_answer_was_shown_is_a_new_request(olga, hook_url):
    old = olga.get(hook_url)
    old.submit("Выключить").submit("Включить")
    assert old.submit("Выключить").all("dd .badge") == ["Выключен"]


def test_replacing_the_secret_in_an_older_tab_says_that_it_did_not(olga, hook_url):
    older = olga.get(hook_url)
    current = olga.get(hook_url).submit("Заменить секрет").html.select_one("#secret")["value"]
    page = older.submit("Заменить секрет")
    assert page.html.select_one("#secret")["value"] == current
    assert (len(page.all(".notice.warning")), page.all(".notice.success")) == (1, [])


def test_a_test_from_an_older_tab_says_that_the_webhook_is_off(olga, hook_url):
    older = olga.get(hook_url)
    olga.get(hook_url).submit("Выключить")
    assert "когда вебхук будет включён" in older.submit("Отправить тест").text


def test_editing_a_webhook_cannot_make_a_duplicate(world, agency, olga):
    webhook(world, agency, HOOK, event_types=[INVITATION_CHANGED])
    other = webhook(world, agency, HOOK, event_types=[ACCESS_CHANGED])
    form = olga.get(f"{agency.url}/integrations/webhooks/{other.id}/settings")
    with world.unchanged():
        page = form.submit("Сохранить", types=[INVITATION_CHANGED, ACCESS_CHANGED])
    assert "Другой вебхук уже отправляет" in page.all(".fault")[0]


def test_sign_ins_for_two_numbers_in_two_tabs_do_not_cross(world):
    browser, tabs = world.browser(), {}
    for phone in (ANNA, BORIS):
        world.user(phone, phone[-2:] + " Имя")
        tabs[phone] = browser.get("/sign-in").submit("Получить код", phoneNumber=phone)
    assert "345-67-89" in browser.get(tabs[ANNA].url).text
    for phone, tab in tabs.items():
        assert tab.submit("Продолжить", code=world.last_code(phone)).heading == phone[-2:] + " Имя"


def test_a_steps_address_shows_another_browser_no_number(world):
    tab = world.browser().get("/sign-in").submit("Получить код", phoneNumber=ANNA)
    assert "3456789" not in tab.url
    assert world.browser().get(tab.url).heading == "Вход"


def test_back_after_send_finds_the_invitation_sent(world, agency, olga):
    check = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=ANNA)
    assert check.response.request.method == "GET"
    check.submit("Отправить приглашение")
    assert olga.get(check.url).click("Показать его").heading == "+7 912 345-67-89"


def test_an_old_check_page_does_not_claim_to_send_what_was_revoked_since(world, agency, olga):
    check = olga.get(f"{agency.url}/invite").submit("Продолжить", phoneNumber=ANNA)
    check.submit("Отправить приглашение").submit("Отозвать: +7 912 345-67-89")
    with world.unchanged():
        page = check.submit("Отправить приглашение")
    assert (page.status_code, page.heading) == (200, "+7 912 345-67-89")
    assert page.all(".notice.success") == []


@pytest.mark.slow
def test_the_language_can_be_switched_after_any_refused_post(world, agency, olga):
    invitation_id = world.invite(agency)
    world.suspend(agency)
    for path in ("invite/send", "invitations/resend", "roles/new"):
        refusal = olga.post(f"{agency.url}/{path}", {"selected": invitation_id})
        assert refusal.status_code >= 400
        page = refusal.submit("English")
        assert (page.status_code, page.html.html["lang"]) == (200, "en")
        page.submit("Русский")


def test_opening_an_address_that_takes_only_a_form_leads_to_its_page(world, agency):
    link = f"/i/{short_id(world.invite(agency))}"
    with world.unchanged():
        assert world.browser().get(f"{link}/send-code").path == link


def test_a_form_sent_after_the_session_ended_says_so_and_leads_back(world, agency, olga):
    form = olga.get(f"{agency.url}/settings")
    world.rows("DELETE FROM identity.sessions")
    sent = {"csrf_token": form.value("csrf_token"), "name": "Дом у моря"}
    page = olga.post(form.path, sent, headers={"Referer": f"http://localhost{form.path}"})
    assert page.all(".notice") == ["Сеанс закончился, поэтому ничего не сохранено."]
    assert page.response.request.args["next"] == form.path


@pytest.mark.slow
def test_the_way_back_to_a_list_keeps_its_filter(world, agency, olga):
    world.invite(agency, inviteeName="Анна")
    world.member(agency, name="Борис")
    listed = f"{agency.url}/invitations?status=Pending&q=%D0%B0%D0%BD"
    page = olga.get(listed).click("Анна").submit("Отозвать").click("Все приглашения")
    assert dict(page.response.request.args) == {"status": "Pending", "q": "ан"}
    page = olga.get(f"{agency.url}/team?q=бор").click("Борис").click("Вся команда")
    assert dict(page.response.request.args) == {"q": "бор"}


def test_a_poll_leaves_another_tabs_notice_alone(world, agency, olga):
    invitation_id = world.invite(agency)
    token = olga.get(f"{agency.url}/invitations").value("csrf_token")
    olga.http.post(f"{agency.url}/invitations/{invitation_id}/revoke", data={"csrf_token": token})
    olga.get(f"{agency.url}/invitations?unless=old")
    assert olga.get(f"{agency.url}/invitations").all(".notice.success")


@pytest.mark.parametrize(("seconds", "answer"), [(40, "the first's"), (60, None)])
def test_a_second_tap_waits_for_a_first_that_is_still_in_line(
    world, travel, monkeypatch, seconds, answer
):
    form = Submission(b"browser", b"form")
    meanwhile = SimpleNamespace(sleep=lambda _: form.finish("the first's"))
    monkeypatch.setattr(submissions, "time", meanwhile)
    with world.app.app_context():
        form.claim()
        travel(seconds=seconds)
        assert form.claim() == answer
