"""An owner's erasure, and the period for candidates, stay inside the company."""

import pytest

from portal.retention.candidates import erase_due_candidates
from portal.sms.outcomes import Reason
from portal.sms.stops import begin_stop
from tests.support.api import problem
from tests.support.paperwork import A_TAX_NUMBER, ERASURES, INN, ask, join, publish
from tests.support.team import MEMBERS


def erase(owner, phone):
    return owner.post(ERASURES, {"phoneNumber": phone})


def is_erased(world, invitation_id):
    return world.invitation(invitation_id).phone_number.startswith("erased-")


def test_a_candidate_goes_from_this_company_alone_and_their_stop_stays(world, agency, owner):
    anna, other = world.user(name="Анна"), world.company()
    here, there = (world.invite(each, anna.phone, inviteeName="Анна") for each in (agency, other))
    with world.transaction():
        begin_stop(anna.phone, agency.id, Reason.OPTED_OUT)

    erased = erase(owner, anna.phone).json

    assert (erased["invitations"], erased["invitationsRevoked"], erased["stopKept"]) == (1, 1, True)
    assert (is_erased(world, here), is_erased(world, there)) == (True, False)
    assert world.api(anna).get("/me").json["name"] == "Анна"
    assert erase(owner, anna.phone).json["invitations"] == 0
    assert len(world.rows("SELECT * FROM notifications.opt_outs")) == 1


@pytest.mark.slow
def test_a_former_members_receipt_stays_with_no_person_in_it(world, agency, owner):
    anna, other = world.user(name="Анна"), world.company()
    for company in (agency, other):
        ask(world.owner_api(company), INN)
        join(world, company, anna, publish(world.owner_api(company)), inn=A_TAX_NUMBER)
    assert problem(erase(owner, anna.phone)) == (409, "IDENTITY_STILL_A_MEMBER")
    owner.call("DELETE", f"{MEMBERS}/{anna.id}")

    assert erase(owner, anna.phone).json["formerMember"]

    people = (
        "SELECT user_id, name, phone_number, address FROM identity.receipts WHERE company_id = :id"
    )
    assert [tuple(row) for row in world.rows(people, id=agency.id)] == [(None,) * 4]
    assert None not in world.rows(people, id=other.id)[0]
    assert owner.get(MEMBERS, status="Ended").json["items"][0]["answers"] == {}
    assert world.owner_api(other).get(f"{MEMBERS}/{anna.id}").json["answers"] == {
        "inn": A_TAX_NUMBER
    }


def test_a_numbers_new_holder_is_erased_and_its_earlier_one_is_not(world, agency, owner, travel):
    peter = world.user()
    number, his = peter.phone, world.invite(agency, peter.phone)
    world.api(peter).accept(his)
    travel(days=1)
    world.change_phone(peter, world.phone())
    travel(days=1)
    hers = world.invite(agency, number)

    for _ in range(2):
        assert erase(world.owner_api(agency), number).status_code == 200

    assert (is_erased(world, his), is_erased(world, hers)) == (False, True)


def test_the_page_says_first_what_would_go(world, agency, olga):
    phone = world.phone()
    invitation_id = world.invite(agency, phone)
    form = olga.open(f"{agency.url}/settings/erasure")

    listed = form.submit("Найти данные", phoneNumber=phone)
    assert "Приглашения 1" in listed.text
    assert not is_erased(world, invitation_id)

    listed.submit("Удалить данные")
    assert is_erased(world, invitation_id)


def test_candidates_are_erased_once_their_period_has_passed(world, agency, owner, travel):
    member, again, other = world.user(), world.phone(), world.company()
    declined = world.ended_invitation(agency, member, "Declined")
    world.member(agency, person=member)
    old, earlier = (world.invite(agency, phone, expiresInDays=1) for phone in (None, again))
    elsewhere = world.invite(other, world.invitation(old).phone_number, expiresInDays=1)
    assert (
        owner.patch("/companies/my", candidateRetentionDays=30).json["candidateRetentionDays"] == 30
    )

    def run():
        with world.app.app_context():
            erase_due_candidates()
        return [each for each in (declined, old, earlier, elsewhere) if is_erased(world, each)]

    travel(days=30, hours=23)
    world.invite(agency, again)
    assert run() == []
    travel(hours=2)
    assert run() == [old]


def test_setting_a_period_says_first_how_many_it_erases(world, agency, olga, travel):
    world.invite(agency, expiresInDays=1)
    travel(days=20)
    form = olga.open(f"{agency.url}/settings/erasure")

    asked = form.submit("Сохранить", candidateRetentionDays="10")
    assert "в течение часа: 1." in asked.text
    assert world.owner_api(agency).get("/companies/my").json["candidateRetentionDays"] is None

    assert asked.submit("Сохранить").value("candidateRetentionDays") == "10"


def test_a_repeated_erasure_does_not_reach_the_numbers_earlier_holder(world, agency, travel):
    peter = world.user()
    number, his = peter.phone, world.ended_invitation(agency, peter, "Declined")
    travel(days=1)
    world.change_phone(peter, world.phone())
    travel(days=1)
    hers = world.invite(agency, number)

    counts = [erase(world.owner_api(agency), number).json["invitations"] for _ in range(2)]

    assert (counts, is_erased(world, his), is_erased(world, hers)) == ([1, 0], False, True)
