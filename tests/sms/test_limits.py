from uuid import uuid4

import pytest

from tests.support.api import INVITATIONS, problem
from tests.support.races import at_once
from tests.support.sms import (
    PHONE,
    ask_for_code,
    history,
    invite_several,
    messages,
    metric,
    queue_only,
    resend,
    sms_status,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("noon")]


def invite_and_revoke(world, company, times):
    for _ in range(times):
        invitation_id = world.invite(company, PHONE)
        world.work()
        assert world.owner_api(company).revoke(invitation_id).status_code == 200
    return invitation_id


def test_a_fourth_sms_in_a_day_is_refused_with_the_time_to_wait(world, agency, travel):
    invitation_id = world.invite(agency, PHONE)
    for _ in range(3):
        world.work()
        travel(hours=1)
        answer = resend(world, agency, invitation_id)

    assert problem(answer) == (429, "RATE_LIMITED")
    assert answer.json["title"].endswith("Повторите через 21 ч")
    assert len(world.sms(PHONE)) == 3

    travel(seconds=int(answer.headers["Retry-After"]))
    assert resend(world, agency, invitation_id).status_code == 202
    assert len(world.sms(PHONE)) == 4


def test_an_invite_and_revoke_loop_sends_three_and_leaves_nothing_waiting(world, agency, travel):
    last_id = invite_and_revoke(world, agency, 6)
    assert len(world.sms(PHONE)) == 3
    assert sms_status(world, agency, last_id) == "Cancelled"

    travel(days=1)
    assert len(world.sms(PHONE)) == 3


def test_a_fourth_invitation_gets_its_sms_the_next_day(world, agency, manager, travel):
    invite_and_revoke(world, agency, 3)
    invitation_id = world.invite(agency, PHONE)
    assert len(world.sms(PHONE)) == 3
    assert "не больше трёх SMS в сутки от компании. Уйдёт" in history(
        manager, agency, invitation_id
    )

    travel(days=1)
    assert len(world.sms(PHONE)) == 4


def test_three_a_day_holds_across_roles_and_workers(world, agency):
    for number in range(8):
        world.invite(agency, PHONE, targetRoleId=world.role(agency, name=f"Роль {number}"))
    queue_only(world)

    at_once(*[world.work] * 4)

    assert len(world.sms(PHONE)) == 3


def test_three_a_day_binds_neither_other_companies_nor_codes(world, agency):
    invite_and_revoke(world, agency, 4)

    world.invite(world.company(), PHONE)
    ask_for_code(world, PHONE)

    assert len(world.sms(PHONE)) == 5


def test_invitations_leave_a_tenth_of_the_days_sms_for_codes(world, agency, travel_to):
    world.configure(sms_per_day=10)
    invite_several(world, agency, 12)
    queue_only(world)
    at_once(*[world.work] * 3)
    assert sorted(messages(world)) == ["Queued"] * 3 + ["Sent"] * 9
    page = world.browser().get("/")
    assert "Получить код" in page.all("button")
    assert "SMS не отправляются" not in page.text

    manager = world.sign_in(agency.owner)
    assert "SMS не отправляются" in manager.get(agency.url).text
    assert metric(world, "notifications_sms_today") == 10

    travel_to(0, zone="UTC")
    world.work()
    assert messages(world).count("Queued") == 3  # it is 03:00 for the company

    travel_to(9)
    world.work()
    assert messages(world) == ["Sent"] * 13
    page = manager.get(agency.url)
    assert (page.status_code, page.path) == (200, agency.url)
    assert "SMS не отправляются" not in page.text


def test_codes_too_stop_at_the_days_limit_and_visitors_are_told(world):
    world.configure(sms_per_day=2)
    for _ in range(3):
        ask_for_code(world, world.user().phone)

    world.work()

    assert messages(world) == ["Sent", "Sent", "Queued"]
    assert "код может задержаться" in world.browser().get("/").text


def test_a_company_has_so_many_invitations_a_day(world, agency, travel):
    world.configure(invites_per_day=3)
    api = world.owner_api(agency)
    answers = at_once(*[lambda: api.invite(world.phone()).status_code] * 5)
    assert sorted(answers) == [201] * 3 + [429] * 2

    with world.unchanged():
        refused = api.invite(PHONE)
    assert problem(refused) == (429, "RATE_LIMITED")
    assert world.owner_api(world.company()).invite(PHONE).status_code == 201

    travel(seconds=int(refused.headers["Retry-After"]))
    assert world.owner_api(agency).invite(PHONE).status_code == 201


def test_replays_and_refusals_use_up_no_invitations(world, agency):
    world.configure(invites_per_day=2)
    api, key = world.owner_api(agency), uuid4()

    answers = [api.invite(PHONE, key=key), api.invite(PHONE, key=key), api.invite(PHONE)]
    answers += [api.invite("12"), api.invite(world.phone()), api.invite(PHONE, key=key)]

    assert [answer.status_code for answer in answers] == [201, 201, 409, 400, 201, 201]


def test_a_batch_cannot_pass_the_limit(world, agency):
    world.configure(invites_per_day=2)
    batch = {"items": [{"phoneNumber": world.phone()} for _ in range(3)]}

    with world.unchanged():
        answer = world.owner_api(agency).post(f"{INVITATIONS}/batch", batch, key=uuid4())

    assert problem(answer) == (429, "RATE_LIMITED")


def test_the_manager_sees_the_companys_own_usage_today(world, agency, manager, travel):
    world.configure(invites_per_day=50)
    yesterdays = world.invite(agency)
    world.work()
    travel(days=1)
    invite_several(world, agency, 2)
    resend(world, agency, yesterdays)
    world.invite(world.company())
    world.work()

    assert "Сегодня: приглашений — 2 из 50, SMS — 3." in manager.get(agency.url).text
