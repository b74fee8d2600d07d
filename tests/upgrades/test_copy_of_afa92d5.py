"""What the migrations work out for data of schema 0005."""

import pytest
from sqlalchemy import select

from portal.core.db.session import db
from portal.sms.models import Message
from portal.sms.sender.attempts import attempts_of
from tests.upgrades.files import Release


@pytest.fixture(scope="module")
def release():
    return Release("afa92d5")


def test_what_the_release_left_unsaid_is_worked_out(copy, manifest, browser):
    company = f"/c/{manifest['companies']['agency']['id']}"

    def page_of(label):
        return browser.get(f"{company}/invitations/{manifest['invitations'][label]}")

    titles = browser.get(f"{company}/roles").all("td.who :first-child")
    assert len(set(titles)) == len(titles)
    assert {"Наставник", "Наставник (3)", "Владелец (2)", "Менеджер (2)"} <= set(titles)

    pointer = page_of("fixed from").html.select_one(".notice.info a")["href"]
    assert pointer.endswith(manifest["invitations"]["fixed to"])
    assert "Пригласить снова без SMS" in page_of("flagged and expired").all("button")

    came_by = browser.get(f"{company}/team").all("td.detail")
    assert (came_by.count("Основатель"), came_by.count("Добавлен оператором портала")) == (1, 1)


def test_a_stored_message_that_left_has_one_attempt_by_sms(copy):
    with copy.transaction():
        stored = db.session.scalars(select(Message)).all()
        attempts = attempts_of(stored)
        assert {bool(message.sent_at) for message in stored} == {True, False}
        for message in stored:
            expected = [("sms", message.provider, message.status, message.sent_at)]
            found = [(a.channel, a.provider, a.status, a.started_at) for a in attempts[message.id]]
            assert found == (expected if message.sent_at else [])


def test_a_list_that_was_sent_has_its_page_and_one_that_was_not_can_go(copy, manifest, browser):
    url = f"/c/{manifest['companies']['agency']['id']}"
    (sent,) = copy.rows("SELECT id FROM identity.sent_lists")
    page = browser.get(f"{url}/lists/{sent.id}")
    assert "Приглашено: 2" in page.text
    assert sorted(page.click("Следить за ответами").all("td.who a")) == ["Ия", "Ян"]

    (unsent,) = copy.rows("SELECT id FROM identity.import_drafts WHERE to_send = 0")
    page = browser.get(f"{url}/import/{unsent.id}")
    page = page.submit("Проверить исправления", **{"written_phone-3": "+79123456789"})
    assert "Приглашено: 2" in page.submit("Отправить 2 приглашения").text
