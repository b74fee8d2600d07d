"""An agency moves in with its staff, a number changes hands, and a phone is lost."""

import re
from collections import Counter
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from portal.sms.providers.file import written_sms
from tests.browser.steps import enter_code, follow, go_to, press, see_dialog, see_heading, sign_in
from tests.browser.tour_of_apps import sample_app_of
from tests.support.api import COMPANY, ApiClient
from tests.support.lists import as_xlsx
from tests.support.staff import MY_STAFF, confirm, trade_code
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.team import MEMBERS

OLD, NEW = "+79123456789", "+79265550199"
TITLES = ("ФИО", "Телефон", "Офис", "Роль", "Табельный номер", "Дата приёма", "E-mail")
FIRST_NAMES = "Анна Вера Дарья Елена Жанна Зоя Инна Кира Лидия Мария Нина Полина"
LAST_NAMES = "Белова Громова Ершова Зуева Ильина Котова Лосева Мухина Орлова Сомова"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@pytest.fixture
def site(serve):
    return serve()


@pytest.fixture
def manager(site, agency, open_tab):
    tab = open_tab(site)
    sign_in(tab, site, agency.owner.phone)
    return tab


@pytest.fixture
def anna(site, agency):
    person = site.user(OLD, "Анна Соколова")
    site.api(person).accept(site.invite(agency, OLD, externalId="17"))
    site.work()
    return person


@pytest.fixture
def crm(site, agency):
    with sample_app_of(site, agency) as url:
        yield url


def roster():
    names = [f"{last} {first}" for last in LAST_NAMES.split() for first in FIRST_NAMES.split()]
    return [
        (
            name,
            f"+7926100{number:04}",
            ("Центр", "Север", "На Лесной")[number % 3],
            "Менеджер" if number < 3 else "Агент",
            f"Т-{number}",
            f"{date(2019, 1, 1) + timedelta(weeks=number):%d.%m.%Y}",
            f"agent{number}@example.com",
        )
        for number, name in enumerate(names)
    ]


def totals(tab, agency):
    """The report's figures for the last 30 days: invited, joined, left and the headcount."""
    tab.goto(f"{agency.url}/report")
    invited, _, _, *rest = (
        text.split()[0] for text in tab.locator(".totals .figure").all_inner_texts()
    )
    return [int(figure) for figure in (invited, *rest)]


def give_the_phone(tab, site, phone):
    tab.get_by_label("Мобильный телефон").fill(phone)
    press(tab, "Получить код")
    enter_code(tab, site, phone)


def claims_in(tab, name):
    """What the portal told the app."""
    see_heading(tab, f"Вы вошли: {name}")
    names, values = (tab.locator(part).all_inner_texts() for part in ("dt", "dd"))
    return dict(zip(names, values, strict=True))


def link_texted_to(site, phone):
    return re.findall(r"http\S+", site.sms(phone)[-1])[-1]


def test_from_a_file_of_120_to_a_full_team_with_no_sms_but_codes(site, agency, manager, open_tab):
    rows, api = roster(), site.owner_api(agency)
    assert totals(manager, agency) == [0, 1, 0, 1], "the owner, who joined today"

    follow(manager, "Команда")
    follow(manager, "Загрузить список")
    manager.get_by_label("Те, кто уже работает у вас").check()
    file = {"name": "штат.xlsx", "mimeType": XLSX, "buffer": as_xlsx(TITLES, *rows)}
    manager.locator("#file").set_input_files(file)
    press(manager, "Продолжить")
    press(manager, "Создать 3 офиса")
    expect(manager.get_by_text("Добавить: 120. Обновить: 0.")).to_be_visible()
    press(manager, "Сохранить в команду, без SMS")
    follow(manager, "Перейти в команду")
    expect(manager.get_by_text("Подтвердили: 0 из 120")).to_be_visible()
    shared_link = manager.get_by_label("Ссылка для всех").input_value()
    assert totals(manager, agency) == [0, 1, 0, 121]
    assert site.count("users") == 1

    for name, phone, office, *_ in (rows[0], rows[-1]):
        tab = open_tab(site, width=360)
        tab.goto(shared_link)
        give_the_phone(tab, site, phone)
        expect(tab.locator(".facts")).to_contain_text(re.compile(f"{name}.*{office}", re.DOTALL))
        press(tab, "Да, я здесь работаю")
        see_heading(tab, "Вы в команде компании «Дом у реки»")
    follow(manager, "Команда")
    expect(manager.get_by_text("Подтвердили: 2 из 120")).to_be_visible()

    others = [phone for _, phone, *_ in rows[1:-1]]
    for phone in others:
        site.api().post("/auth/codes", {"phoneNumber": phone})
    site.work()
    for phone in others:
        token = trade_code(site, phone, site.sms_so_far(phone)[-1][-6:]).json["accessToken"]
        theirs = ApiClient(site.app, token)
        (record,) = theirs.get(MY_STAFF).json["items"]
        assert confirm(theirs, record["staffRecordId"]).status_code == 200

    manager.reload()
    expect(manager.get_by_role("link", name=re.compile(r"В команде\s*121"))).to_be_visible()
    expect(manager.get_by_text(re.compile("Не подтвердили|Подтвердили"))).to_have_count(0)
    assert totals(manager, agency) == [0, 1, 0, 121]
    manager.goto(f"{agency.url}/report/people?who=joined")
    expect(manager.locator("td.who")).to_have_text([re.compile("Ольга Смирнова")])

    offices = {o["officeId"]: o["name"] for o in api.get(f"{COMPANY}/offices").json["items"]}
    roles = {str(AGENT_ROLE_ID): "Агент", str(agency.manager_role_id): "Менеджер"}
    assert sorted(rows) == sorted(
        (
            *(member["name"], member["phoneNumber"], offices[member["officeId"]]),
            *(roles[id_] for id_ in member["roleIds"]),
            member["externalId"],
            f"{date.fromisoformat(member['joinedAt'][:10]) + timedelta(days=1):%d.%m.%Y}",  # Moscow
            member["email"],
        )
        for member in api.get(MEMBERS, limit=200).json["items"]
        if member["userId"] != str(agency.owner.id)
    )
    site.work()
    sent = list(written_sms(site.settings.data_dir))
    assert Counter(sms["to"] for sms in sent) == Counter(
        [agency.owner.phone, *(r[1] for r in rows)]
    )
    assert [sms for sms in sent if not re.search(r"#\d{6}$", sms["text"])] == []


def test_a_recycled_numbers_new_holder_reaches_the_app_as_himself(
    site, agency, anna, crm, manager, open_tab, travel
):
    hers, his = open_tab(site, width=360), open_tab(site, width=360)
    hers.goto(crm)
    give_the_phone(hers, site, OLD)
    press(hers, "Разрешить и войти")
    assert claims_in(hers, "Анна Соколова")["sub"] == str(anna.id)

    manager.goto(f"{agency.url}/team/{anna.id}/remove")
    press(manager, "Исключить из команды")
    see_heading(manager, "Команда")
    travel(days=1)
    follow(manager, "Пригласить")
    manager.get_by_label("Мобильный телефон").fill(OLD)
    manager.get_by_label("Имя").fill("Новиков Борис")
    press(manager, "Продолжить")
    expect(manager.get_by_text("был сотрудник: Анна Соколова")).to_be_visible()
    manager.get_by_label("Другой человек").check()
    press(manager, "Отправить приглашение")
    see_heading(manager, "Приглашения")

    his.goto(link_texted_to(site, OLD))
    press(his, "Получить код")
    enter_code(his, site, OLD)
    expect(his.get_by_text("у номера новый владелец")).to_be_visible()
    expect(his.get_by_role("button", name="Принять приглашение")).to_have_count(0)
    follow(his, "Это не я: теперь это мой номер")
    press(his, "Завести")
    his.get_by_label("Ваши имя и фамилия").fill("Борис Новиков")
    press(his, "Принять приглашение")
    see_heading(his, "Приглашение принято")
    his.goto(crm)
    press(his, "Разрешить и войти")

    claims = claims_in(his, "Борис Новиков")
    assert claims["sub"] == str(site.user(OLD).id) != str(anna.id)
    assert (claims["phone_number"], "17" in claims.values()) == (OLD, False)
    hers.reload()
    see_heading(hers, "Вход в «CRM»")
    manager.goto(f"{agency.url}/team?status=Ended")
    expect(manager.locator("td.who")).to_have_text([re.compile("Анна Соколова")])


def test_after_a_lost_phone_the_app_knows_her_by_the_same_id(
    site, agency, anna, crm, manager, open_tab
):
    lost, hers, console = open_tab(site, width=360), open_tab(site, width=360), open_tab(site)
    lost.goto(crm)
    give_the_phone(lost, site, OLD)
    press(lost, "Разрешить и войти")
    before = claims_in(lost, "Анна Соколова")

    go_to(manager, "Команда")
    follow(manager, "Анна Соколова")
    see_heading(manager, "Анна Соколова")
    manager.wait_for_load_state()
    follow(manager, "Телефон утерян")
    see_dialog(manager).get_by_label("Новый мобильный телефон").fill(NEW)
    press(manager, "Приостановить и отправить ссылку")
    expect(manager.get_by_text("Доступ приостановлен: телефон утерян")).to_be_visible()
    lost.reload()
    see_heading(lost, "Войти в «CRM» не получится")

    hers.goto(link_texted_to(site, NEW))
    press(hers, "Получить код")
    enter_code(hers, site, NEW)
    see_heading(hers, "Ждём решения оператора портала")
    sign_in(console, site, site.operator().phone)
    console.goto("/operator")
    follow(console, "Анна Соколова")
    expect(console.locator(".facts")).to_contain_text("Ольга Смирнова")
    console.get_by_label("Причина").fill("Позвонил в агентство")
    press(console, "Одобрить новый номер")
    see_heading(hers, "Ваш номер изменён")  # by itself

    hers.goto(crm)
    give_the_phone(hers, site, NEW)
    after = claims_in(hers, "Анна Соколова")
    assert (after["sub"], after["external_id"]) == (str(anna.id), "17")
    assert after == before | {"phone_number": NEW}
    lost.goto(crm)
    see_heading(lost, "Вход в «CRM»")
