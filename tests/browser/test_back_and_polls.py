import pytest
from playwright.sync_api import expect

from tests.browser.steps import follow, open_menu, press, see_heading, sign_in
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import set_roles


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def tab(site, agency, open_tab):
    tab = open_tab(site)
    sign_in(tab, site, agency.owner.phone)
    return tab


def test_back_after_send_and_after_a_refused_form_shows_pages(tab, site, agency):
    tab.goto(f"{agency.url}/invite")
    for phone in ("8 495 123-45-67", "8 912 345-67-89"):
        tab.get_by_label("Мобильный телефон").fill(phone)
        press(tab, "Продолжить")
        tab.wait_for_load_state()
    press(tab, "Отправить приглашение")
    see_heading(tab, "Приглашения")

    tab.go_back()
    expect(tab.get_by_text("Приглашение уже отправлено")).to_be_visible()
    tab.go_back()
    see_heading(tab, "Пригласить агента")
    assert site.count("company_invitations") == 1


def test_revoke_leaves_the_list_where_it_was(tab, site, agency):
    for number in range(30):
        site.invite(agency, inviteeName=f"Агент {number:02}")
    follow(tab, "Приглашения")
    open_menu(tab, "Агент 02")
    press(tab, "Отозвать: Агент 02")
    expect(tab.get_by_text("Приглашение отозвано: Агент 02")).to_be_in_viewport()
    expect(tab.get_by_role("link", name="Агент 03")).to_be_in_viewport()


@pytest.mark.parametrize("lands_first", ["poll", "search"])
def test_a_poll_that_lands_during_a_search_does_not_undo_it(tab, site, agency, lands_first):
    site.invite(agency, inviteeName="Анна")
    follow(tab, "Приглашения")
    site.invite(agency, inviteeName="Борис")
    held = {}
    tab.route("**/invitations?unless=*", lambda route: held.setdefault("poll", route))
    tab.route("**/invitations?q=*", lambda route: held.setdefault("search", route))

    def wait_until_held(name):
        while name not in held:
            tab.wait_for_timeout(50)

    wait_until_held("poll")
    tab.get_by_label("Поиск по имени или телефону").fill("анна")
    wait_until_held("search")
    for name in sorted(held, key=lambda name: name != lands_first):
        with tab.expect_request_finished(lambda done, sent=held[name].request: done == sent):
            held[name].continue_()
        tab.wait_for_timeout(100)

    expect(tab.locator("td.who a")).to_have_text(["Анна"])
    assert "q=" in tab.url
    assert "q=" in tab.get_by_role("link", name="CSV").get_attribute("href")


def test_back_to_an_edit_form_shows_what_is_stored_now(tab, site, agency):
    anna = site.member(agency)
    site.role(agency, name="Стажёр")  # it gives no rights, so no confirmation comes between
    tab.goto(f"{agency.url}/team/{anna.id}")
    tab.get_by_label("Стажёр").check()
    press(tab, "Сохранить роли")
    see_heading(tab, "Команда")
    set_roles(site.owner_api(agency), anna, AGENT_ROLE_ID)

    tab.go_back()
    tab.wait_for_load_state()

    assert not tab.get_by_label("Стажёр").is_checked()


def test_a_correction_is_still_one_after_a_refusal_and_a_reload(tab, site, agency):
    tab.goto(f"{agency.url}/invite?replaces={site.invite(agency)}")
    tab.get_by_label("Мобильный телефон").fill("12")
    press(tab, "Продолжить")
    expect(tab.locator(".fault")).to_be_visible()
    tab.wait_for_load_state()
    tab.reload()
    see_heading(tab, "Исправить номер")
