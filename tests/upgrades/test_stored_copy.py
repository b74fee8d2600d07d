"""What each release stored opens whole in today's code, and still works."""

import pytest

from tests.support.api import INVITATIONS, ApiClient
from tests.support.integrations import FEED, verified
from tests.upgrades import corrections
from tests.upgrades.database import primary_keys, rows_by_key
from tests.upgrades.differences import GONE, differences
from tests.upgrades.reading import api_of, broken_pages, read_answers


@pytest.fixture
def changed_rows(as_released, copy):
    keys = primary_keys(as_released.database_url)
    stored = rows_by_key(as_released.database_url, keys)
    return lambda: differences(stored, rows_by_key(copy.settings.database_url, keys))


def test_every_row_is_as_it_was_stored(release, changed_rows):
    assert changed_rows() == corrections.ROWS[release.name]


def test_the_api_answers_as_the_release_did(release, copy, manifest):
    found = differences(manifest["answers"], read_answers(copy, manifest))
    assert found == corrections.ANSWERS[release.name]


def test_a_stored_session_opens_every_page(browser, manifest):
    pages = dict(manifest["pages"])
    for ending, renamed in corrections.PAGES.items():
        address = f"/c/{manifest['companies']['agency']['id']}{ending}"
        assert renamed.keys() <= set(pages[address])
        pages[address] = [renamed.get(text, text) for text in pages[address]]
    assert list(broken_pages(browser, pages)) == []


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
    hooks = [request for request in receiver.requests if request.path != "/out"]
    calls = [verified(request, manifest["webhookSecret"]) for request in hooks]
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
