"""Where answers and receipts go, who reads them, and who cannot make one."""

import json

import pytest

from portal.integrations.catalogue import PUBLIC_EVENTS, kafka_topics
from portal.invitations.links import short_id
from portal.paperwork.events import ReceiptChanged
from tests.support.api import problem
from tests.support.databases import contents
from tests.support.integrations import FEED, MEMBER_CHANGED, company_key_api, key_api, receiving
from tests.support.logs import captured_logs
from tests.support.offices import manager_of, office
from tests.support.paperwork import (
    A_TAX_NUMBER,
    EMAIL,
    INN,
    MY_RECEIPTS,
    ask,
    join,
    publish,
    receipts_of,
    ticks,
    withdraw,
)
from tests.support.staff import MY_STAFF, STAFF, staff_record
from tests.support.team import MEMBERS, remove

RECEIPT_CHANGED = ReceiptChanged.event_type
ABOUT = {"key": "about", "label": "О себе", "type": "Text"}


@pytest.mark.slow
def test_an_answer_is_stored_once_and_enters_no_event_and_no_log(world, agency, owner):
    version, _ = publish(owner), ask(owner, INN, EMAIL, ABOUT)
    by_api, by_page, on_staff = (world.user(name="Анна") for _ in range(3))
    answers = {"inn": A_TAX_NUMBER, "email": "mail@example.com", "about": "canary"}
    wrong = "500100732258"

    with captured_logs("debug") as log:
        path = f"/me/agent-invitations/{world.invite(agency, by_api.phone)}/accept"
        for inn, status in ((wrong, 400), (A_TAX_NUMBER, 200)):
            body = ticks(version, **answers | {"inn": inn})
            assert world.api(by_api).post(path, body, key=by_api.id).status_code == status
        path = f"{MY_STAFF}/{staff_record(world, agency, on_staff.phone)}/confirm"
        assert world.api(on_staff).post(path, ticks(version, **answers)).status_code == 200
        browser = world.browser(by_page)
        browser.open(f"/i/{short_id(world.invite(agency, by_page.phone))}")
        for inn in (wrong, A_TAX_NUMBER):
            typed = {"answers.inn": inn, "answers.about": "canary"}
            browser.page.submit(
                "Принять приглашение", acceptedVersionIds=version["versionId"], **typed
            )
        form = browser.open(f"/account/documents/{agency.id}")
        assert form.submit("Сохранить", **{"answers.about": "canary 2"}).status_code == 200
        withdraw(world, by_api)
        remove(owner, by_api)
        world.work()

    def tells(text):
        return any(trace in str(text) for trace in (A_TAX_NUMBER, wrong, "canary"))

    assert world.count("agent_memberships WHERE answers IS NOT NULL") == 3
    stored = contents(world.settings.database_url)
    assert [table for table, rows in stored.items() if tells(rows)] == [
        "identity.agent_memberships"
    ]
    # The e-mail becomes the member's own, which only the type on request tells of.
    assert {e.type for e in world.events() if "mail@" in str(e.payload)} == {MEMBER_CHANGED}
    assert "mail@" not in log.getvalue()
    assert "/accept" in log.getvalue()
    assert not tells(log.getvalue())


@pytest.mark.slow
def test_a_receipt_reaches_the_feed_and_a_webhook_only_on_request(world, agency, owner):
    anna, version = world.user(), publish(owner)
    with (
        receiving(world, agency) as usual,
        receiving(world, agency, event_types=[RECEIPT_CHANGED]) as asking,
    ):
        join(world, agency, anna, version)
        withdraw(world, anna)
        world.work()

    for unasked in (usual.taken, owner.get(FEED).json["items"]):
        assert {item["type"] for item in unasked} == PUBLIC_EVENTS.keys()
    told = [item["data"] for item in owner.get(FEED, types=RECEIPT_CHANGED).json["items"]]
    assert [(each["userId"], each["sha256"], bool(each["withdrawnAt"])) for each in told] == [
        (str(anna.id), version["sha256"], is_withdrawn) for is_withdrawn in (False, True)
    ]
    assert sorted((each["data"] for each in asking.taken), key=lambda d: d["version"]) == told
    assert [trace for trace in (anna.phone, "127.0.0.1") if trace in json.dumps(told)] == []


@pytest.mark.parametrize("extra_topics", [False, True])
def test_a_receipt_is_no_kafka_topic(world, extra_topics):
    world.configure(kafka_extra_topics=extra_topics)

    assert kafka_topics(world.settings) >= PUBLIC_EVENTS.keys()
    assert RECEIPT_CHANGED not in kafka_topics(world.settings)


def test_no_key_and_no_manager_agrees_or_withdraws_for_someone(world, agency, owner):
    version, member, invited, on_staff = publish(owner), world.user(), world.user(), world.user()
    join(world, agency, member, version)
    (receipt,) = receipts_of(owner, member)
    paths = [
        f"/me/agent-invitations/{world.invite(agency, invited.phone)}/accept",
        f"{MY_STAFF}/{staff_record(world, agency, on_staff.phone)}/confirm",
        f"{MY_RECEIPTS}/{receipt['receiptId']}/withdraw",
    ]

    for api in (owner, key_api(world, agency), company_key_api(world, agency)):
        assert {api.post(path, ticks(version)).status_code for path in paths} <= {403, 404}
        forged = ticks(version, inn=A_TAX_NUMBER)
        api.invite(world.phone(), **forged)
        api.post(STAFF, {"items": [{"phoneNumber": member.phone, "name": "Анна", **forged}]})
        api.patch(f"{MEMBERS}/{member.id}", **forged)

    assert (world.count("receipts"), receipts_of(owner, member)) == (1, [receipt])
    assert owner.get(f"{MEMBERS}/{member.id}").json["answers"] == {}


def test_a_members_key_does_not_agree_even_for_its_maker(world, agency):
    other = world.company()
    version = publish(world.owner_api(other))
    invitation_id = world.invite(other, agency.owner.phone)

    assert key_api(world, agency).accept(invitation_id, json=ticks(version)).status_code == 403
    assert world.count("receipts") == 0


@pytest.mark.slow
def test_a_limited_manager_sees_the_receipts_and_answers_of_their_offices(world, agency, owner):
    centre, north = office(world, agency, "Центр"), office(world, agency, "Север")
    manager = manager_of(world, agency, centre)
    version, _ = publish(owner), ask(owner, ABOUT)
    ours, theirs = world.user(name="Анна"), world.user(name="Зоя")
    for person, office_id, about in ((ours, centre, "answer-1"), (theirs, north, "answer-2")):
        invitation_id = world.invite(agency, person.phone, officeId=office_id)
        world.api(person).accept(invitation_id, json=ticks(version, about=about))
        withdraw(world, person)
    api, browser = world.api(manager, agency), world.browser(manager)

    for person, status in ((ours, 200), (theirs, 404)):
        (receipt,) = receipts_of(owner, person)
        for path in (f"{MEMBERS}/{person.id}", f"{MEMBERS}/{person.id}/receipts"):
            assert api.get(path).status_code == status
        for page in (f"of/{person.id}", f"receipts/{receipt['receiptId']}"):
            browser.open(f"{agency.url}/agreements/{page}", status)
    for listed in (api.get(MEMBERS), browser.http.get(f"{agency.url}/team.csv")):
        assert ("answer-1" in listed.text, "answer-2" in listed.text) == (True, False)
    for page in ("agreements", "activity"):
        text = browser.open(f"{agency.url}/{page}").text
        assert ("Анна" in text, "Зоя" in text) == (True, False)
    assert "1 человек отозвал согласие" in browser.open(agency.url).text
    assert problem(api.get(FEED, types=RECEIPT_CHANGED))[0] == 403
