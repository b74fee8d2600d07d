"""The tour of existing staff, a pause, a lost phone and a number that has changed hands."""

from portal.invitations.links import short_id
from tests.browser.steps import enter_code, follow, go_to, press, see_dialog, see_heading, sign_in
from tests.support.staff import STAFF, long_unused
from tests.support.team import remove

INNA, NEW, RECYCLED = "+79160000501", "+79160000511", "+79160000512"
ROSTER = """\
ФИО;Телефон;Офис;Табельный номер;Дата приёма;E-mail
Инна Белова;8 916 000-05-01;Центр;А-17;01.03.2021;inna.belova@example.com
Кирилл Громов;8 916 000-05-02;Центр;А-18;15.05.2019;kirill@example.com
Лидия Сомова;8 916 000-05-03;На Лесной;А-19;весной;
"""


def staff_and_their_numbers(site, open_tab):
    agency, manager = site.company("Причал", owner_name="Нина Титова"), open_tab()
    sign_in(manager, site, agency.owner.phone)
    for part, tab in [
        (_listing, manager),
        (_confirming, open_tab()),
        (_pausing, manager),
        (_proving_the_new_number, open_tab()),
        (_deciding, open_tab()),
        (_inviting_a_former_number, manager),
        (_changing_hands, open_tab()),
    ]:
        for name in part(site, agency, tab):
            yield name, tab


def _listing(site, agency, tab):
    site.member(agency, person=site.user(RECYCLED, "Анна Соколова"))
    tab.goto(f"{agency.url}/import?staff=1")
    tab.get_by_label("Или вставьте список").fill(ROSTER)
    press(tab, "Продолжить")
    see_heading(tab, "Проверка списка")
    yield "staff-new-offices"
    press(tab, "Создать 2 офиса")
    tab.get_by_text("Добавить: 2.").wait_for()
    yield "staff-preview"
    press(tab, "Сохранить в команду, без SMS")
    tab.get_by_text("Добавлено: 2.").wait_for()
    tab.goto(f"{agency.url}/team")
    yield "team-with-staff"
    follow(tab, "Не подтвердили: 2")
    see_heading(tab, "Не подтвердили")
    yield "staff"
    follow(tab, "SMS тем, кто не подтвердил…")
    see_dialog(tab)
    yield "staff-text"
    tab.goto(f"{agency.url}/staff/poster")
    yield "staff-poster"


def _confirming(site, agency, tab):
    tab.goto(f"/s/{short_id(agency.id)}")
    yield "staff-shared-link"
    (hers,) = site.owner_api(agency).get(STAFF, q="Инна").json["items"]
    tab.goto(f"{hers['link']}/report")
    yield "staff-report"
    tab.goto(hers["link"])
    yield "staff-own-link"
    press(tab, "Получить код")
    enter_code(tab, site, INNA)
    tab.get_by_text("Да, я здесь работаю").wait_for()
    yield "staff-answer"
    press(tab, "Да, я здесь работаю")
    see_heading(tab, "Вы в команде компании «Причал»")
    yield "staff-confirmed"


def _pausing(site, agency, tab):
    tab.goto(f"{agency.url}/team/{site.user(INNA).id}")
    follow(tab, "Приостановить")
    see_dialog(tab)
    yield "member-pause"
    follow(tab, "Отмена")
    follow(tab, "Телефон утерян")
    see_dialog(tab).get_by_label("Новый мобильный телефон").fill(NEW)
    yield "member-lost-phone"
    press(tab, "Приостановить и отправить ссылку")
    tab.get_by_text("Доступ приостановлен: телефон утерян").wait_for()
    yield "member-paused"


def _proving_the_new_number(site, agency, tab):
    tab.goto(site.sms(NEW)[-1].split()[-1])
    yield "new-phone"
    press(tab, "Получить код")
    see_heading(tab, "Введите код")
    site.work()
    tab.reload()
    yield "new-phone-code"
    enter_code(tab, site, NEW)
    see_heading(tab, "Ждём решения оператора портала")
    yield "new-phone-proven"


def _deciding(site, agency, tab):
    site.member(site.company("Квартал на Лесной"), person=site.user(NEW, "Инна"))
    sign_in(tab, site, site.operator().phone)
    tab.goto("/operator")
    yield "console-lost-phones"
    follow(tab, "Инна Белова")
    see_heading(tab, "Телефон утерян: Инна Белова")
    yield "console-lost-phone"
    go_to(tab, "Люди")
    tab.get_by_label("Мобильный телефон").fill(INNA)
    press(tab, "Найти")
    tab.get_by_role("link", name="Присоединить").click()
    tab.get_by_label("Номер или id").fill(NEW)
    press(tab, "Найти")
    tab.get_by_label("Причина").wait_for()
    yield "console-merge"


def _inviting_a_former_number(site, agency, tab):
    remove(site.owner_api(agency), site.user(RECYCLED))
    tab.goto(f"{agency.url}/invite")
    tab.get_by_label("Мобильный телефон").fill(RECYCLED)
    tab.get_by_label("Имя").fill("Борис Новиков")
    press(tab, "Продолжить")
    tab.get_by_label("Другой человек").check()
    yield "invite-same-person"
    press(tab, "Отправить приглашение")
    see_heading(tab, "Приглашения")


def _changing_hands(site, agency, tab):
    long_unused(site, site.user(RECYCLED))
    tab.goto(site.sms(RECYCLED)[-1].split()[-1])
    press(tab, "Получить код")
    enter_code(tab, site, RECYCLED)
    tab.get_by_text("У меня здесь не было").click()
    yield "long-unused"
    tab.get_by_label("Имя и фамилия").fill("Анна Соколова")
    tab.keyboard.press("Enter")
    see_heading(tab, "Вас пригласили в «Причал»")
    yield "join-earlier-holder"
    follow(tab, "Это не я: теперь это мой номер")
    see_heading(tab, "Теперь это ваш номер?")
    yield "not-me"
