"""From an empty data folder to an accepted invitation, with no command but `portal serve`."""

import re
from contextlib import contextmanager
from types import SimpleNamespace

from playwright.sync_api import expect

from tests.browser.steps import enter_code, follow, press, see_heading
from tests.support.installations import Installation
from tests.support.waiting import eventually

OWNER, AGENT = "+79161230001", "+79161230002"


@contextmanager
def new_portal(folder, **settings):
    portal = Installation(folder, **settings)

    def last(pattern, phone):
        return eventually(lambda: re.findall(pattern, "\n".join(portal.sms(phone))))[-1]

    with portal.serve("serve") as server:
        yield SimpleNamespace(
            settings=SimpleNamespace(base_url=server.url),
            output=server.output,
            last_code=lambda phone: last(r"#(\d{6})", phone),
            last_link=lambda phone: last(r"http\S+", phone),
        )


def invite_and_accept(site, manager, agent):
    manager.get_by_label("Мобильный телефон").fill(AGENT)
    press(manager, "Продолжить")
    press(manager, "Отправить приглашение")

    agent.goto(site.last_link(AGENT))
    see_heading(agent, "Вас пригласили в «Свой дом»")
    press(agent, "Получить код")
    enter_code(agent, site, AGENT)
    agent.get_by_label("Ваши имя и фамилия").fill("Анна Иванова")
    press(agent, "Принять приглашение")
    see_heading(agent, "Приглашение принято")

    follow(manager, "Команда")
    expect(manager.get_by_role("link", name="Анна Иванова")).to_be_visible()


def test_by_the_set_up_link(tmp_path, open_tab):
    with new_portal(tmp_path) as site:
        tab = open_tab(site)
        tab.goto(re.search(r"http\S+/set-up/\S+", site.output)[0])
        tab.get_by_label("Ваши имя и фамилия").fill("Ольга Смирнова")
        tab.get_by_label("Мобильный телефон").fill(OWNER)
        press(tab, "Стать оператором")
        expect(tab.get_by_text("sms.jsonl")).to_be_visible()

        follow(tab, "Новая компания")
        tab.get_by_label("Название компании").fill("Свой дом")
        tab.get_by_label("Мобильный телефон владельца").fill(OWNER)
        press(tab, "Создать компанию")
        follow(tab, "Открыть как владелец")
        follow(tab, "Пригласить первого агента")

        invite_and_accept(site, tab, open_tab(site, width=360))


def test_by_start_on_a_phone(tmp_path, open_tab):
    with new_portal(tmp_path, signup=True) as site:
        tab = open_tab(site, width=360)
        tab.goto("/")
        follow(tab, "Подключить агентство")
        see_heading(tab, "Подключить агентство")
        tab.get_by_label("Мобильный телефон").fill(OWNER)
        press(tab, "Получить код")
        enter_code(tab, site, OWNER)
        tab.get_by_label("Ваши имя и фамилия").fill("Ольга Смирнова")
        tab.get_by_label("Название агентства").fill("Свой дом")
        press(tab, "Создать агентство")
        tab.wait_for_url("**/invite")

        invite_and_accept(site, tab, open_tab(site, width=360))
