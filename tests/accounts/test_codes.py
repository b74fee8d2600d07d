"""Signing in by SMS code, through the API."""

import pytest

from portal.accounts.codes import Challenge, Purpose, issue_code
from tests.support.api import ApiClient, problem

PHONE = "+79123456789"
INVALID = (400, "IDENTITY_CODE_INVALID")


@pytest.fixture
def anna(world):
    return world.user(PHONE)


def ask(world, phone=PHONE):
    assert world.api().post("/auth/codes", {"phoneNumber": phone}).status_code == 202


def new_code(world):
    ask(world)
    return world.last_code(PHONE)


def enter(world, code, phone=PHONE):
    return world.api().post("/auth/tokens", {"phoneNumber": phone, "code": code})


@pytest.mark.slow
def test_a_code_gives_a_token_once(world, anna):
    code = new_code(world)
    granted = enter(world, code, "8 912 345-67-89").json

    assert ApiClient(world.app, granted.pop("accessToken")).get("/me").json["phoneNumber"] == PHONE
    assert granted == {"tokenType": "Bearer", "expiresIn": 3600, "userId": str(anna.id)}
    with world.unchanged():
        assert problem(enter(world, code)) == INVALID


@pytest.mark.slow
def test_an_invited_phone_becomes_an_investor_only_once_it_is_proven(world, agency):
    world.invite(agency, PHONE)
    world.work()
    with world.unchanged():
        code = new_code(world)
        assert problem(enter(world, code[:5])) == INVALID

    me = ApiClient(world.app, enter(world, code).json["accessToken"]).get("/me").json
    assert (me["type"], me["name"], me["memberships"]) == ("Investor", None, [])


@pytest.mark.usefixtures("anna")
class TestACode:
    def test_may_be_typed_with_spaces_and_dashes(self, world):
        code = new_code(world)
        assert enter(world, f" {code[:2]} {code[2:4]}-{code[4:]}\n").status_code == 200

    @pytest.mark.parametrize(("minutes", "status"), [(9, 200), (10, 400)])
    def test_lasts_ten_minutes(self, world, travel, minutes, status):
        code = new_code(world)
        travel(minutes=minutes)
        assert enter(world, code).status_code == status

    def test_stays_valid_when_another_is_sent(self, world, travel):
        first = new_code(world)
        travel(seconds=60)
        new_code(world)
        assert enter(world, first).status_code == 200

    def test_proves_no_other_phone(self, world):
        code, other = new_code(world), world.user()
        with world.unchanged():
            assert problem(enter(world, code, other.phone)) == INVALID

    def test_serves_no_other_purpose(self, world):
        with world.transaction():
            code = issue_code(Challenge(PHONE, Purpose.CHANGE_PHONE, PHONE, "127.0.0.1"))
        with world.unchanged():
            assert problem(enter(world, code)) == INVALID

    def test_is_stored_under_the_secret_key(self, world):
        code = new_code(world)
        ((code_hash,),) = world.rows("SELECT code_hash FROM identity.sign_in_codes")
        assert code.encode() not in code_hash

        world.configure(secret_key="the key of another installation")
        assert problem(enter(world, code)) == INVALID

    @pytest.mark.parametrize(("delay", "status"), [(0, "Sent"), (10, "Cancelled")])
    def test_is_wiped_from_the_queue_once_sent_or_stale(self, world, travel, delay, status):
        queue = "SELECT status, code_text IS NOT NULL FROM notifications.sms_messages"
        ask(world)
        assert world.rows(queue) == [("Queued", True)]

        travel(minutes=delay)
        assert len(world.sms(PHONE)) == (status == "Sent")
        assert world.rows(queue) == [(status, False)]


@pytest.mark.parametrize("status", [None, "Declined", "Revoked", "Overdue"])
def test_no_code_goes_to_a_phone_without_an_account_or_a_live_invitation(world, agency, status):
    if status:
        former_holder = world.user(PHONE)
        world.ended_invitation(agency, former_holder, status)
        world.change_phone(former_holder, world.phone())

    with world.unchanged():
        ask(world)
    assert world.sms(PHONE) == []


def test_an_unknown_phone_cannot_sign_in_even_by_guessing_right(world, monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda _: 123456)
    ask(world)
    with world.unchanged():
        assert problem(enter(world, "123456")) == INVALID

    ask(world, known := world.user().phone)
    assert enter(world, "123456", known).status_code == 200
