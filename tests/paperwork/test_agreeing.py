"""Only a person's own tick on the current version makes a receipt, on every way in."""

import hashlib
import json

import pytest

from portal.paperwork.events import ReceiptChanged
from portal.recovery.merging import merge_accounts
from tests.support.api import problem
from tests.support.paperwork import (
    A_TAX_NUMBER,
    CONSENT,
    DOCUMENTS,
    EMAIL,
    INN,
    MY_RECEIPTS,
    QUESTIONS,
    ask,
    join,
    publish,
    receipts_of,
    ticks,
)
from tests.support.staff import MY_STAFF, staff_record
from tests.support.team import MEMBERS, new_events

REQUIRED = (409, "IDENTITY_DOCUMENTS_REQUIRED")


@pytest.fixture
def anna(world):
    return world.user(name="Анна Соколова")


@pytest.fixture(params=["invitation", "staff record"])
def say_yes(request, world, agency, anna):
    if request.param == "invitation":
        path = f"/me/agent-invitations/{world.invite(agency, anna.phone)}/accept"
    else:
        path = f"{MY_STAFF}/{staff_record(world, agency, anna.phone)}/confirm"
    return lambda body=None: world.api(anna).post(path, body)


def test_a_version_keeps_its_text_to_the_letter_and_hashes_it(owner):
    text = "  Строка\r\n\tвторая \n"
    version = publish(owner, text=text)

    assert (version["text"], version["sha256"]) == (text, hashlib.sha256(text.encode()).hexdigest())
    assert owner.get(DOCUMENTS).json["items"] == [version]
    assert publish(owner, version, text=text) == version


def test_nobody_joins_without_the_current_version_of_a_required_document(
    world, owner, anna, say_yes
):
    first = publish(owner)
    second = publish(owner, first, text="Другой текст")
    with world.unchanged():
        assert problem(say_yes()) == REQUIRED
        assert problem(say_yes(ticks(first))) == REQUIRED

    assert say_yes(ticks(second)).status_code == 200
    (receipt,) = receipts_of(owner, anna)
    assert (receipt["versionId"], receipt["sha256"]) == (second["versionId"], second["sha256"])


def test_an_optional_document_that_changed_is_not_accepted_unseen(owner, anna, say_yes):
    first = publish(owner, required=False)
    publish(owner, first, text="Другой текст", required=False)

    assert problem(say_yes(ticks(first))) == REQUIRED
    assert say_yes().status_code == 200
    assert receipts_of(owner, anna) == []


def test_answers_are_checked_stored_and_kept_out_of_events(world, owner, anna, say_yes):
    ask(owner, INN, EMAIL)
    for answers in ({}, {"inn": "500100732258"}, {"inn": A_TAX_NUMBER, "other": "x"}):
        assert problem(say_yes(ticks(**answers))) == (400, "ValidationError")

    with new_events(world) as events:
        assert say_yes(ticks(inn="ИНН 5001 0073 2259", email="Anna@Example.com")).status_code == 200

    member = owner.get(f"{MEMBERS}/{anna.id}").json
    assert member["answers"] == {"inn": A_TAX_NUMBER, "email": "anna@example.com"}
    assert member["email"] == "anna@example.com"
    assert A_TAX_NUMBER not in json.dumps([event.payload for event in events])


def test_a_question_that_is_left_out_keeps_its_answers(world, agency, owner, anna):
    assert ask(owner, INN) == [INN]
    join(world, agency, anna, inn=A_TAX_NUMBER)

    assert ask(owner) == owner.get(QUESTIONS).json["items"] == []
    assert owner.get(f"{MEMBERS}/{anna.id}").json["answers"] == {"inn": A_TAX_NUMBER}
    assert owner.call("PUT", QUESTIONS, {"items": [INN | {"type": "Date"}]}).status_code == 400


def test_the_invitee_is_told_what_is_asked(world, agency, owner, anna):
    version, questions = publish(owner), ask(owner, INN)
    world.invite(agency, anna.phone)

    (mine,) = world.api(anna).get("/me/agent-invitations").json["items"]
    assert (mine["documents"], mine["questions"]) == ([version], questions)


def test_a_receipt_made_with_an_operators_token_says_so(world, agency, owner, anna):
    join(world, agency, anna, publish(owner))

    assert receipts_of(owner, anna)[0]["provenBy"] == "Operator"


def test_withdrawing_ends_every_version_and_keeps_the_place(world, agency, owner, anna):
    first = publish(owner)
    join(world, agency, anna, first)
    page = world.browser(anna).open(f"/account/documents/{agency.id}")
    second = publish(owner, first, text="Другой текст")
    page.client.open(page.url).submit("Сохранить", acceptedVersionIds=second["versionId"])
    oldest = world.api(anna).get(MY_RECEIPTS).json["items"][-1]

    with new_events(world) as events:
        for _ in range(2):
            assert (
                world.api(anna)
                .post(f"{MY_RECEIPTS}/{oldest['receiptId']}/withdraw")
                .json["withdrawnAt"]
            )

    assert [bool(each["withdrawnAt"]) for each in receipts_of(owner, anna)] == [True, True]
    assert [event.type for event in events].count(ReceiptChanged.event_type) == 2
    assert owner.get(f"{MEMBERS}/{anna.id}").json["status"] == "Active"


def test_only_its_giver_withdraws_and_only_a_consent(world, agency, owner, anna):
    join(world, agency, anna, publish(owner, **CONSENT | {"kind": "Agreement"}))
    path = f"{MY_RECEIPTS}/{receipts_of(owner, anna)[0]['receiptId']}/withdraw"

    assert problem(owner.post(path)) == (404, "IDENTITY_RECEIPT_NOT_FOUND")
    assert problem(world.api(anna).post(path)) == (409, "IDENTITY_RECEIPT_NOT_A_CONSENT")


def test_merging_accounts_carries_receipts_and_answers(world, agency, owner, anna):
    ask(owner, INN)
    join(world, agency, anna, publish(owner), inn=A_TAX_NUMBER)
    kept = world.user()

    with world.transaction():
        merge_accounts(kept.id, anna.id)

    assert len(receipts_of(owner, kept)) == 1
    assert owner.get(f"{MEMBERS}/{kept.id}").json["answers"] == {"inn": A_TAX_NUMBER}
