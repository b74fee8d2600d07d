"""What the release stored opens whole in today's code, and still works."""

import pytest
from sqlalchemy import select

from portal.core.database import db
from portal.notifications.attempts import attempts_of
from portal.notifications.messages import Message
from tests.released import corrections
from tests.released.database import primary_keys, rows_by_key
from tests.released.differences import GONE, differences
from tests.released.reading import api_of, broken_pages, read_answers
from tests.support.api import INVITATIONS, ApiClient
from tests.support.fake_provider import Reply, fake_provider
from tests.support.integrations import FEED, verified


@pytest.fixture
def changed_rows(as_released, copy):
    keys = primary_keys(as_released.database_url)
    stored = rows_by_key(as_released.database_url, keys)
    return lambda: differences(stored, rows_by_key(copy.settings.database_url, keys))


@pytest.fixture
def owner(copy, manifest):
    agency = manifest["companies"]["agency"]
    return api_of(copy, agency["ownerId"], agency["id"])


@pytest.fixture
def browser(copy, manifest):
    """The owner's, with the cookie that the release gave it."""
    browser = copy.browser()
    browser.http.set_cookie("portal_session", manifest["session"])
    return browser


@pytest.fixture
def receiver(copy):
    """Stands at the stored webhook's address, so that the worker calls nothing else."""
    copy.configure(webhooks_allow_private=True)
    with fake_provider() as server:
        server.always(Reply(status=204))
        copy.rows("UPDATE integrations.webhook_endpoints SET url = :url", url=server.url)
        yield server


def test_every_row_is_as_it_was_stored(changed_rows):
    assert changed_rows() == corrections.ROWS


def test_the_api_answers_as_the_release_did(copy, manifest):
    assert differences(manifest["answers"], read_answers(copy, manifest)) == corrections.ANSWERS


def test_a_stored_session_opens_every_page(browser, manifest):
    assert list(broken_pages(browser, manifest["pages"])) == []


def test_a_pending_invitation_can_be_accepted(copy, manifest, owner):
    invitee = manifest["people"]["invitee"]
    accepted = api_of(copy, invitee).accept(manifest["invitations"]["pending"])
    assert accepted.json["status"] == "Accepted"
    assert invitee in [m["userId"] for m in owner.get("/companies/my/members").json["items"]]


@pytest.mark.usefixtures("receiver")
def test_a_stored_key_invites_and_the_feed_goes_on_from_where_it_was(copy, manifest):
    key = ApiClient(copy.app, manifest["keys"]["live key"])
    invitation_id = key.invite("+79123456789").json["invitationId"]
    copy.work()
    last_read = max(map(int, manifest["answers"]["agency"]["events"]["items"]))
    assert key.get(FEED, after=last_read).json["items"][-1]["data"]["id"] == invitation_id


@pytest.mark.parametrize("label", ["invite", "batch"])
def test_a_stored_idempotency_key_replays(copy, manifest, owner, label):
    first = manifest["requests"][label]
    with copy.unchanged():
        again = owner.post(first["path"], first["body"], key=first["key"])
    assert again.status_code == first["status"]
    assert differences(first["answer"], again.json) == {}


@pytest.mark.usefixtures("receiver")
def test_the_worker_sends_the_sms_that_were_waiting_and_repeats_none(copy, manifest):
    invitations = manifest["answers"]["agency"]["agent-invitations"]["items"].values()
    copy.work()
    reached = {i["phoneNumber"] for i in invitations if copy.sms_so_far(i["phoneNumber"])}
    assert reached == {
        manifest["requests"]["invite"]["body"]["phoneNumber"],
        manifest["requests"]["batch"]["body"]["items"][0]["phoneNumber"],
    }


@pytest.mark.usefixtures("receiver")
def test_an_opt_out_still_stops_the_sms(copy, manifest, owner):
    phone = manifest["answers"]["opted out"]["me"]["phoneNumber"]
    invitation_id = owner.invite(phone).json["invitationId"]
    assert copy.sms(phone) == []
    assert owner.get(f"{INVITATIONS}/{invitation_id}").json["smsStatus"] == "Cancelled"


def test_a_failed_webhook_call_is_retried_under_the_same_secret(copy, manifest, receiver, travel):
    travel(hours=1)
    copy.work()
    calls = [verified(request, manifest["webhookSecret"]) for request in receiver.requests]
    failed = manifest["invitations"]["whose webhook call failed"]
    assert failed in [call["data"].get("id") for call in calls]


def test_a_lost_or_changed_value_is_noticed_and_an_added_one_is_not(copy, manifest, changed_rows):
    invitee, flagged = manifest["people"]["invitee"], manifest["invitations"]["flagged and live"]
    before = changed_rows()
    copy.user()
    copy.rows("CREATE TABLE identity.added (id int PRIMARY KEY)")
    copy.rows("ALTER TABLE identity.users ADD added text DEFAULT 'new'")
    copy.rows("UPDATE identity.users SET name = 'Другая' WHERE id = :id", id=invitee)
    copy.rows("DELETE FROM notifications.wrong_person_flags WHERE invitation_id = :id", id=flagged)
    copy.rows("ALTER TABLE identity.known_browsers RENAME TO renamed")
    assert changed_rows() == before | {
        f"identity.users/{invitee}/name": "Другая",
        f"notifications.wrong_person_flags/{flagged}": GONE,
        "identity.known_browsers": GONE,
    }


def test_a_changed_answer_and_a_broken_page_are_noticed(copy, manifest, browser):
    founder = manifest["people"]["founder of the agency"]
    copy.rows("UPDATE identity.users SET name = 'Другая' WHERE id = :id", id=founder)
    changed = differences(manifest["answers"], read_answers(copy, manifest))
    assert changed[f"agency/members/items/{founder}/name"] == "Другая"
    assert list(broken_pages(browser, {"/account": manifest["pages"]["/account"], "/no": []})) == [
        "/account lacks Ольга Смирнова",
        "/no answers 404",
    ]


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
