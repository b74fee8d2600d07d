"""A walk through every page. Each step leaves the tab on a page and yields the page's name."""

from uuid import UUID

from playwright.sync_api import expect

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.cli.demo.agency import seed_sample_agency
from portal.cli.demo.people import count_as_used
from portal.companies.lifecycle import add_owner
from portal.companies.models import Permission
from portal.invitations.links import link_to
from portal.web.demo_inbox import OWNER_PHONE
from portal.web.help import TOPICS
from tests.browser.steps import enter_code, follow, go_to, press, see_dialog, see_heading
from tests.browser.tour_of_apps import signing_in_to_an_app
from tests.browser.tour_of_offices import hiring_by_office
from tests.browser.tour_of_paperwork import documents_and_erasure
from tests.browser.tour_of_people import staff_and_their_numbers
from tests.browser.tour_of_the_console import operating, reporting, starting
from tests.browser.tour_of_tools import connecting_tools
from tests.browser.tour_of_ways_in import without_an_sms
from tests.support.fake_provider import Raw, Reply, fake_provider
from tests.support.integrations import api_key
from tests.support.world import Agency, Person

ROSTER = """\
Вера Павлова 8 (916) 000-02-01
Глеб Тихонов 8 (916) 000-02
Анна Иванова +7 900 000-01-15
Дильноза Юсупова +998 90 000-02-04
Елена Морозова 8 900 000-01-02
Вера Павлова 89160000201
Жанна Ким 8 (495) 000-02-07
Захар Ильин 8 (926) 000-02-08
"""
BY_OFFICE = """\
ФИО;Телефон;Офис;Роль;Табельный номер
Инна Белова;8 916 000-03-01;Центр;Агент;А-17
Кирилл Громов;8 916 000-03-02, 8 926 000-03-02;Центр;;А-18
Лидия Сомова;8 916 000-03-03;На Лесной;Стажёр;А-19
"""


def every_page(site, open_tab):
    _seed(site)
    manager, agent = open_tab(), open_tab()
    for name in _signing_in(site, manager):
        yield name, manager
    for part in (_inviting, _importing, _running_the_team, _own_account):
        for name in part(site, manager):
            yield name, manager
    for name in _joining(site, agent):
        yield name, agent
    for name in _integrating(site, manager):
        yield name, manager
    yield from around_the_console(site, open_tab)
    yield from hiring_by_office(site, open_tab)
    yield from signing_in_to_an_app(site, open_tab)
    yield from staff_and_their_numbers(site, open_tab)
    yield from documents_and_erasure(site, open_tab)
    yield from without_an_sms(site, open_tab)
    yield from connecting_tools(site, open_tab)
    yield from _reading_help(open_tab())


def _seed(site):
    with site.app.app_context():
        seed_sample_agency()
        count_as_used()


def around_the_console(site, open_tab):
    for part in (starting, reporting, operating):
        tab = open_tab()
        for name in part(site, tab):
            yield name, tab


def _signing_in(site, tab):
    tab.goto("/")
    yield "sign-in"
    tab.get_by_label("Мобильный телефон").fill("8 495 123-45-67")
    press(tab, "Получить код")
    yield "sign-in-error"
    tab.get_by_label("Мобильный телефон").fill(OWNER_PHONE)
    press(tab, "Получить код")
    yield "sign-in-code"
    owner = site.user(OWNER_PHONE)
    with site.transaction():
        link = issue_sign_in_link(owner.id)
    other = tab.url
    tab.goto(link)
    yield "sign-in-link"
    tab.goto(link + "x")
    yield "sign-in-link-used"
    tab.goto(other)
    enter_code(tab, site, OWNER_PHONE)


def _inviting(site, tab):
    follow(tab, "Обзор")
    yield "overview"
    follow(tab, "Приглашения")
    yield "invitations"
    follow(tab, "Пригласить")
    yield "invite"
    tab.get_by_label("Мобильный телефон").fill("8 701 123 45 67")
    tab.get_by_label("Имя").fill("Алия Нурланова")
    tab.locator("main .disclosure summary").click()
    yield "invite-unfolded"
    press(tab, "Продолжить")
    yield "invite-check"
    press(tab, "Отправить приглашение")
    yield "invite-sent"
    tab.get_by_label("Выбрать: Анна Иванова").check()
    yield "invitations-selected"
    press(tab, "Отозвать выбранные")
    see_dialog(tab)
    yield "invitations-revoke"
    follow(tab, "Отмена")
    follow(tab, "Анна Иванова")
    yield "invitation"
    follow(tab, "Исправить номер")
    yield "invitation-fix"
    follow(tab, "Приглашения")
    follow(tab, "Тимур Галиев")
    yield "invitation-not-delivered"
    tab.goto(tab.url.partition("/invit")[0] + "/invitations?q=nobody")
    yield "invitations-none-found"
    tab.goto(_link(site, "Pending"))
    yield "join-other-number"
    tab.goto("/demo/inbox")
    yield "demo-inbox"
    tab.goto("/nowhere")
    yield "not-found"


def _importing(site, tab):
    tab.goto("/")
    tab.goto(form := f"{_agency_in(site, tab).url}/import")
    yield "import"
    tab.get_by_label("Или вставьте список").fill("Вера;89160000201;89160000301")
    press(tab, "Продолжить")
    yield "import-which-column"
    follow(tab, "Другой список")
    tab.get_by_label("Или вставьте список").fill(ROSTER)
    press(tab, "Продолжить")
    yield "import-preview"
    press(tab, "Отправить 3 приглашения")
    see_heading(tab, "Отправленный список")
    yield "import-done"
    site.rows("UPDATE identity.import_drafts SET sent = 3000, to_send = 7500 WHERE sent > 0")
    tab.reload()
    yield "import-sending"
    site.rows("UPDATE identity.import_drafts SET sent = 3, to_send = 3 WHERE sent > 0")
    follow(tab, "Другой список")  # it comes back with the rows, by the poll
    sent_lists = tab.locator("section", has_text="Отправленные списки")
    sent_lists.get_by_role("link", name="Вставленный текст").click()
    yield "import-sent"
    tab.goto(form)
    tab.get_by_label("Или вставьте список").fill(BY_OFFICE)
    press(tab, "Продолжить")
    tab.get_by_label("Изменить: Инна Белова").click()
    expect(tab.get_by_role("heading", name="Строка 2")).to_be_visible()
    tab.get_by_label("Пригласить: Инна Белова").uncheck()
    tab.locator("main summary").click()
    yield "import-by-office"


def _running_the_team(site, tab):
    follow(tab, "Команда")
    yield "team"
    follow(tab, "Дмитрий Соколов")
    yield "member"
    tab.get_by_label("Менеджер").uncheck()
    agency, dmitry = _agency_in(site, tab), Person(UUID(tab.url.rpartition("/")[2]), None)
    (manager_role,) = site.rows("SELECT id FROM identity.role_definitions WHERE name = 'Менеджер'")
    (his,) = site.rows("SELECT id FROM identity.offices WHERE name = 'Центр'")
    terms = {"officeId": his.id, "managesOfficeIds": [his.id]}
    site.invite(agency, by=dmitry, targetRoleId=manager_role.id, **terms)
    press(tab, "Сохранить роли")
    yield "member-confirm"
    follow(tab, "Отмена")
    follow(tab, "Исключить из команды")
    see_dialog(tab)
    yield "member-remove"
    press(tab, "Исключить из команды")
    tab.get_by_role("link", name="Бывшие").click()
    yield "team-former"
    go_to(tab, "Роли")
    yield "roles"
    follow(tab, "Менеджер")
    tab.get_by_text("Убрать роль в архив…").click()
    yield "role"
    site.invite(agency, targetRoleId=manager_role.id)
    press(tab, "Убрать в архив")
    yield "role-archive"
    follow(tab, "Отмена")
    admin = site.member(agency, site.role(agency, *Permission, name="Админ"))
    api_key(site, agency, by=admin, name="Сайт")
    go_to(tab, "Роли")
    follow(tab, "Админ")
    tab.get_by_label("Приглашать агентов").uncheck()
    press(tab, "Сохранить")
    yield "role-confirm"
    go_to(tab, "Журнал")
    yield "activity"
    go_to(tab, "Настройки")
    yield "settings"
    site.rows("UPDATE identity.companies SET time_zone = 'Europe/Kirov'")
    press(tab, "Сохранить")
    yield "settings-stale"

    newcomer = site.company("Новое агентство", owner=site.user(OWNER_PHONE))
    tab.goto(newcomer.url)
    tab.locator(".switcher summary").click()
    yield "overview-empty"


def _reading_help(tab):
    for topic in TOPICS:
        tab.goto(f"/help/{topic}")
        yield f"help-{topic}", tab


def _own_account(site, tab):
    follow(tab, "Учётная запись")
    yield "account"
    follow(tab, "Покинуть: Новое агентство")
    yield "account-leave-last-owner"
    with site.transaction():
        add_owner(UUID(tab.url.rpartition("/")[2]), site.phone(), None)
    tab.reload()
    yield "account-leave"
    tab.goto("/account/phone")
    yield "account-phone"
    tab.get_by_label("Новый мобильный телефон").fill("+79160005555")
    press(tab, "Получить код")
    _see_the_code_go(site, tab)
    yield "account-phone-code"


def _joining(site, tab):
    for status in ("Expired", "Revoked", "Accepted"):
        tab.goto(_link(site, status))
        yield f"join-was-{status.lower()}"
    tab.goto("/i/cut-off")
    yield "join-damaged"

    phone = "+77011234567"
    tab.goto(_link(site, "Pending", phone))
    yield "join"
    follow(tab, "Это не я")
    yield "join-not-me"
    press(tab, "Да, не присылать SMS")
    yield "join-not-me-done"
    follow(tab, "К приглашению")
    yield "join-stopped"
    press(tab, "Получить код")
    _see_the_code_go(site, tab)
    yield "join-code"
    enter_code(tab, site, phone)
    yield "join-answer"
    tab.get_by_label("Ваши имя и фамилия").fill("Алия Нурланова")
    press(tab, "Принять приглашение")
    yield "join-accepted"

    rival = site.company("Квартал", owner=site.user("+79160009999"))
    site.invite(rival, phone)
    follow(tab, "Мои компании и приглашения")
    yield "home"
    follow(tab, "Квартал")
    tab.get_by_role("button", name="Отклонить", exact=True).click()
    yield "join-declined"

    site.invite(rival, "+79160009998")
    site.suspend(rival)
    tab.goto(_link(site, "Pending", "+79160009998"))
    yield "join-suspended"


def _integrating(site, tab):
    site.configure(webhooks_allow_private=True)
    tab.goto("/me")
    tab.get_by_role("link", name="Дом у реки").click()
    go_to(tab, "Интеграции")
    follow(tab, "Новый ключ")
    yield "key-new"
    tab.get_by_label("Название").fill("CRM")
    press(tab, "Создать ключ")
    yield "key-made"
    go_to(tab, "Интеграции")
    follow(tab, "Новый вебхук")
    yield "webhook-new"
    with fake_provider() as crm:
        crm.reply(*[Reply()] * 3, Raw())
        tab.get_by_label("Адрес").fill(f"{crm.url}/hooks")
        press(tab, "Сохранить")
        see_heading(tab, "127.0.0.1")
        site.member(_agency_in(site, tab))
        site.work()
    press(tab, "Выключить")  # or the log would refresh itself while it is looked at
    expect(tab.get_by_role("button", name="Включить")).to_be_visible()
    expect(tab.locator("tbody tr")).to_have_count(4)
    tab.get_by_text("Показать секрет для подписи…").click()
    yield "webhook"
    follow(tab, "Изменить")
    tab.get_by_text("Удалить вебхук…").click()
    yield "webhook-settings"
    go_to(tab, "Интеграции")
    tab.get_by_label("Отозвать: CRM").click()
    yield "integrations"
    follow(tab, "Справочник API")
    yield "api-reference"


def _agency_in(site, tab):
    return Agency(UUID(tab.url.split("/")[4]), site.user(OWNER_PHONE), manager_role_id=None)


def _see_the_code_go(site, tab):
    expect(tab.get_by_text("Отправляем код")).to_be_visible()
    site.work()
    expect(tab.get_by_text("Мы отправили код")).to_be_visible()


def _link(site, status, phone="%"):
    (newest, *_) = site.rows(
        "SELECT id FROM identity.company_invitations WHERE status = :status "
        "AND phone_number LIKE :phone ORDER BY created_at DESC",
        status=status,
        phone=phone,
    )
    with site.app.app_context():
        return link_to(newest.id)
