"""The set-up link, and the list of what an installation lacks."""

import pytest

from portal.accounts.operators import SHELL
from portal.console.operators import remove_operator, set_up_link
from portal.core import clock
from portal.core.db.backups import Manifest, note_backup
from tests.support.fake_provider import fake_provider
from tests.support.races import at_once

PHONE = "+79161230001"


@pytest.fixture
def link(world):
    with world.transaction():
        return set_up_link()


def become_operator(page, phone=PHONE):
    return page.submit("Стать оператором", name="Павел", phoneNumber=phone)


def done(page):
    return [mark == "Готово" for mark in page.all(".mark")]


def test_the_link_makes_one_operator_and_never_works_again(world, link):
    first, second = world.browser().get(link), world.browser().get(link)
    pages = at_once(lambda: become_operator(first), lambda: become_operator(second, world.phone()))

    assert sorted(page.status_code for page in pages) == [200, 410]
    ((phone,),) = world.rows("SELECT phone_number FROM identity.users")
    with world.transaction():
        assert set_up_link() is None
        remove_operator(SHELL, {"phoneNumber": phone})
        new_link = set_up_link()
    assert [world.browser().get(url).status_code for url in (link, new_link)] == [410, 200]


def test_a_wrong_or_old_link_does_not_work(world, link, travel):
    for wrong in (link[:-1], f"{link}я"):
        assert world.browser().get(wrong).status_code == 410
    travel(hours=23)
    page = world.browser().get(link)
    assert page.status_code == 200
    travel(hours=3)
    with world.unchanged():
        assert become_operator(page).status_code == 410


def test_a_bad_number_does_not_spend_the_link(world, link):
    page = become_operator(world.browser().get(link), "8 495 123-45-67")
    assert (page.status_code, page.value("name")) == (400, "Павел")
    assert become_operator(page).path == "/operator/installation"


def test_the_list_follows_the_settings_and_the_last_backup(world, link, travel):
    world.rows("COMMENT ON SCHEMA identity IS NULL")
    page = become_operator(world.browser().get(link))
    assert done(page) == [False] * 6

    world.configure(sms_provider="smsru", sms_api_key="k", trusted_proxies=1, support_contact="Ян")
    with world.app.app_context():
        note_backup(Manifest(1, "", clock.now().isoformat(), "", {}, {}))
    assert done(page.client.get(page.url)) == [True, False, True, True, False, True]
    travel(days=8)
    assert done(page.client.get(page.url))[-1] is False


def test_publishing_the_portals_policy_ticks_its_line(world, link):
    world.rows("COMMENT ON SCHEMA identity IS NULL")
    page = become_operator(world.browser().get(link))
    form = page.client.open("/operator/documents/new")
    form.submit("Предпросмотр", title="Политика", text="Текст").submit("Опубликовать")

    assert done(page.client.get(page.url)) == [False, False, False, False, True, False]


def test_the_test_message_goes_to_the_provider_and_its_refusal_is_shown(world, link):
    page = become_operator(world.browser().get(link))
    with fake_provider() as provider:
        world.configure(sms_provider="smsc", sms_api_key="key", sms_url=provider.url)
        provider.reply({"id": 1}, {"error": "authorise error", "error_code": 2})
        page = page.submit("Отправить тестовое SMS")
        assert "Провайдер принял" in page.text
        assert "не отправлено" in page.submit("Отправить тестовое SMS").text
