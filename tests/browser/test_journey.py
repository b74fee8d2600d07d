import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import enter_code, follow, open_menu, press, see_heading, sign_in

PHONE = "+79123456789"


@pytest.mark.parametrize(
    ("javascript", "https"),
    [pytest.param(True, False, marks=pytest.mark.journey), (False, False), (True, True)],
    ids=["with-javascript", "without-javascript", "over-https"],
)
def test_from_the_managers_invite_to_the_agents_accept(serve, open_tab, agency, javascript, https):
    site = serve(https=https)
    manager = open_tab(site, java_script_enabled=javascript)
    sign_in(manager, site, agency.owner.phone)
    follow(manager, "Пригласить первого агента")
    manager.get_by_label("Мобильный телефон").fill("8 (912) 345-67-89")
    press(manager, "Продолжить")
    expect(manager.get_by_text("+7 912 345-67-89")).to_be_visible()
    press(manager, "Отправить приглашение")
    see_heading(manager, "Приглашения")
    row = manager.get_by_role("row", name="+7 912 345-67-89")
    expect(row).to_contain_text("Приглашён")

    (sms,) = site.sms(PHONE)
    assert sms.startswith("Вас пригласили в Дом у реки")
    agent = open_tab(site, width=360, java_script_enabled=javascript)
    agent.goto(re.search(r"https?://\S+", sms)[0])
    press(agent, "Получить код")
    see_heading(agent, "Введите код")
    agent.reload()
    enter_code(agent, site, PHONE)
    agent.get_by_label("Ваши имя и фамилия").fill("Анна Иванова")
    press(agent, "Принять приглашение")
    see_heading(agent, "Приглашение принято")

    if not javascript:
        manager.reload()
    expect(row).to_contain_text("Принято")
    expect(row).to_contain_text("Анна Иванова")
    assert len(site.sms(PHONE)) == 2
    assert {cookie["secure"] for cookie in agent.context.cookies()} == {https}


def test_revoking_updates_the_list_in_place_and_announces_it(serve, open_tab, agency):
    site = serve()
    site.invite(agency, PHONE, inviteeName="Анна")
    tab = open_tab(site)
    sign_in(tab, site, agency.owner.phone)
    tab.goto(f"{agency.url}/invitations")
    tab.evaluate("window.notReloaded = true")
    open_menu(tab, "Анна")

    press(tab, "Отозвать: Анна")

    expect(tab.get_by_role("row", name="Анна")).to_contain_text("Отозвано")
    expect(tab.get_by_text("Приглашение отозвано: Анна")).to_be_focused()
    assert tab.evaluate("window.notReloaded")


def test_an_ended_session_sends_the_whole_page_to_sign_in_and_back(serve, open_tab, agency):
    site = serve()
    site.invite(agency, PHONE, inviteeName="Анна")
    tab = open_tab(site)
    sign_in(tab, site, agency.owner.phone)
    tab.goto(f"{agency.url}/invitations")
    open_menu(tab, "Анна")
    site.rows("DELETE FROM identity.sessions")

    press(tab, "Отозвать: Анна")

    see_heading(tab, "Вход")
    expect(tab).to_have_url(re.compile(f"/sign-in.*next=.*{agency.id}"))
