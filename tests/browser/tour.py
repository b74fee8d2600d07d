"""A walk through every page. Each step leaves the tab on a page and yields the page's name."""

from portal.accounts.sign_in_links import issue_sign_in_link
from portal.cli.sample_agency import OWNER_PHONE, seed_sample_agency
from portal.invitations.links import link_to
from tests.browser.steps import enter_code, follow, press


def every_page(site, open_tab):
    with site.app.app_context():
        seed_sample_agency()
    manager, agent = open_tab(), open_tab()
    for name in _signing_in(site, manager):
        yield name, manager
    for name in _managing(site, manager):
        yield name, manager
    for name in _joining(site, agent):
        yield name, agent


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


def _managing(site, tab):
    follow(tab, "Приглашения")
    yield "invitations"
    follow(tab, "Пригласить")
    yield "invite"
    tab.get_by_label("Мобильный телефон").fill("8 701 123 45 67")
    tab.get_by_label("Имя").fill("Алия Нурланова")
    press(tab, "Продолжить")
    yield "invite-check"
    press(tab, "Отправить приглашение")
    yield "invite-sent"
    tab.goto(_link(site, "Pending"))
    yield "join-other-number"
    tab.goto("/demo/inbox")
    yield "demo-inbox"
    tab.goto("/nowhere")
    yield "not-found"

    newcomer = site.company("Новое агентство", owner=site.user(OWNER_PHONE))
    tab.goto(f"{newcomer.url}/invitations")
    yield "invitations-empty"


def _joining(site, tab):
    for status in ("Expired", "Revoked", "Accepted"):
        tab.goto(_link(site, status))
        yield f"join-was-{status.lower()}"
    tab.goto("/i/cut-off")
    yield "join-damaged"

    phone = "+77011234567"
    tab.goto(_link(site, "Pending"))
    yield "join"
    press(tab, "Получить код")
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
    press(tab, "Отклонить")
    yield "join-declined"


def _link(site, status):
    (newest, *_) = site.rows(
        "SELECT id FROM identity.company_invitations WHERE status = :status "
        "ORDER BY created_at DESC",
        status=status,
    )
    with site.app.app_context():
        return link_to(newest.id)
