from itertools import permutations
from urllib.parse import urlsplit
from uuid import uuid4

import pytest

from tests.support.fake_provider import Reply, fake_provider
from tests.support.sms import (
    BAD_NUMBER,
    DELIVERED,
    GARBAGE,
    LAPSED,
    ON_ITS_WAY,
    PHONE,
    TAKEN,
    history,
    invite_several,
    messages,
    metric,
    resend,
    sms_status,
)

ARRIVED, NOT_ARRIVED, AT_THE_OPERATOR = 1, 2, 8


@pytest.fixture
def gateway(world):
    """It plays Kannel, which reports by calling back."""
    with fake_provider() as server:
        server.always(Reply("0: Accepted for delivery", 202))
        world.configure(sms_provider="kannel", sms_url=server.url)
        yield server


def report_path(request):
    return urlsplit(request.query["dlr-url"]).path


def call_back(world, path, status):
    return world.app.test_client().get(path, query_string={"status": status}).status_code


@pytest.mark.slow
def test_polling_follows_an_sms_until_it_arrives_and_then_stops(world, agency, smsc, travel):
    invitation_id = world.invite(agency, PHONE)
    world.work()
    seen = []
    for smsc.on_question in (GARBAGE, ON_ITS_WAY, DELIVERED, LAPSED):
        travel(hours=1)
        world.work()
        seen.append(sms_status(world, agency, invitation_id))

    assert seen == ["Sent", "Sent", "Delivered", "Delivered"]
    assert len(smsc.questions) == 3


@pytest.mark.parametrize("reports", list(permutations([ARRIVED, NOT_ARRIVED, AT_THE_OPERATOR])))
def test_a_status_only_moves_forward(world, agency, gateway, reports):
    invitation_id = world.invite(agency, PHONE)
    world.work()

    for report in reports:
        assert call_back(world, report_path(*gateway.requests), report) == 200

    is_delivered = reports.index(ARRIVED) < reports.index(NOT_ARRIVED)
    assert sms_status(world, agency, invitation_id) == ("Delivered" if is_delivered else "Failed")


def test_a_late_report_does_not_replace_the_cause_of_a_failure(world, agency, gateway):
    world.invite(agency, PHONE)
    world.work()
    for report in (NOT_ARRIVED, AT_THE_OPERATOR):
        call_back(world, report_path(*gateway.requests), report)
    assert messages(world, "status, detail") == [("Failed", "report 2")]


@pytest.mark.parametrize("answer", [Reply("0: Accepted for delivery", 202), GARBAGE])
def test_a_report_may_overtake_the_answer_to_the_send(world, agency, gateway, answer):
    gateway.always(lambda request: (call_back(world, report_path(request), ARRIVED), answer)[1])
    invitation_id = world.invite(agency, PHONE)

    world.work()

    assert sms_status(world, agency, invitation_id) == "Delivered"


def test_a_report_settles_a_lost_send(world, agency, gateway):
    gateway.always(GARBAGE)
    invitation_id = world.invite(agency, PHONE)
    world.work()
    assert sms_status(world, agency, invitation_id) == "Unknown"

    call_back(world, report_path(*gateway.requests), ARRIVED)

    assert sms_status(world, agency, invitation_id) == "Delivered"


def test_a_report_needs_the_signature_of_its_own_message(world, agency, gateway):
    world.invite(agency)
    world.invite(agency)
    world.work()
    (mine, signature), (_, other) = (report_path(r).rsplit("/", 1) for r in gateway.requests)
    wrong = [mine, f"{mine}/{other}", f"{mine}/{signature[:-1]}", f"{mine}/подпись"]
    wrong += [f"/sms/reports/{id_}/{signature}" for id_ in (uuid4(), "nonsense")]

    assert {call_back(world, path, ARRIVED) for path in wrong} == {404}
    assert messages(world) == ["Sent", "Sent"]


@pytest.mark.slow
def test_the_manager_sees_who_got_it_who_did_not_and_why(world, agency, manager, smsc, travel):
    phones = {name: world.phone() for name in ("Анна", "Борис", "Вера", "Глеб", "Дина")}
    ids = {name: world.invite(agency, phone, inviteeName=name) for name, phone in phones.items()}
    sends = {phones["Борис"]: BAD_NUMBER, phones["Вера"]: GARBAGE}
    answers = {phones["Анна"]: DELIVERED, phones["Вера"]: GARBAGE, phones["Глеб"]: LAPSED}
    smsc.on_send = lambda request: sends.get(request.form["phones"], TAKEN)
    smsc.on_question = lambda request: answers.get(f"+{request.form['phone']}", ON_ITS_WAY)
    world.work()
    travel(minutes=1)
    world.work()

    listed = manager.get(f"{agency.url}/invitations").all(".sms-state")
    assert listed[::-1] == ["SMS не доставлено", "SMS не подтверждено", "SMS не доставлено"]
    for name, status in (("Анна", "доставлено"), ("Дина", "отправлено")):  # usual, so not in a row
        told = manager.get(f"{agency.url}/invitations/{ids[name]}").all(".timeline b")
        assert f"SMS с приглашением: {status}" in told

    overview = manager.get(agency.url)
    assert "Приглашений с отчётом о доставке: 1." in overview.text
    rows = overview.click("SMS не дошло до 3 человек").all("td.who")
    assert [name for name in phones if name in " ".join(rows)] == ["Борис", "Вера", "Глеб"]

    assert "не знает такого номера" in history(manager, agency, ids["Борис"])
    assert "неизвестно, дошло ли оно" in history(manager, agency, ids["Вера"])
    assert "выключен или вне сети" in history(manager, agency, ids["Глеб"])


@pytest.mark.slow
def test_not_delivered_lists_only_the_companys_own_that_still_need_help(
    world, agency, manager, smsc, travel
):
    smsc.on_send = BAD_NUMBER
    world.invite(world.company())
    resent, revoked, _ = (world.invite(agency, inviteeName=n) for n in ("Анна", "Борис", "Вера"))
    world.work()
    smsc.on_send = TAKEN
    travel(minutes=1)

    resend(world, agency, resent)
    world.owner_api(agency).revoke(revoked)
    world.work()

    (row,) = manager.get(f"{agency.url}/invitations?status=NotDelivered").all("td.who")
    assert "Вера" in row


@pytest.mark.parametrize(("bad_answers", "asked", "delivered"), [(1, 6, 5), (6, 3, 0)])
def test_one_bad_answer_hides_no_other_status_but_an_outage_is_left_alone(
    world, agency, smsc, travel, bad_answers, asked, delivered
):
    invite_several(world, agency, 6)
    world.work()
    smsc.on_question = lambda _: GARBAGE if len(smsc.questions) <= bad_answers else DELIVERED
    travel(minutes=1)

    world.work()

    assert (len(smsc.questions), messages(world).count("Delivered")) == (asked, delivered)


@pytest.mark.slow
def test_smsc_is_asked_about_a_message_once_a_minute_at_most(world, agency, smsc, travel):
    world.invite(agency)
    world.work()
    asked = []
    for seconds in (15, 45, 15, 45):
        travel(seconds=seconds)
        world.work()
        asked.append(len(smsc.questions))

    assert asked == [0, 1, 1, 2]


@pytest.mark.slow
def test_failures_are_counted_whether_told_at_once_or_later(world, agency, smsc, travel):
    before = metric(world, "notifications_sms_failed_total")
    smsc.on_send = lambda request: BAD_NUMBER if request.form["phones"] == PHONE else TAKEN
    smsc.on_question = {"status": 23, "err": 254}
    world.invite(agency, PHONE)
    world.invite(agency)
    world.work()
    travel(minutes=1)
    world.work()

    assert messages(world, "reason") == ["BadNumber", "Sender"]
    assert metric(world, "notifications_sms_failed_total") == before + 2


@pytest.mark.parametrize(("report", "status"), [(34, "Failed"), (66, "Unknown")])
def test_an_expired_or_untraceable_sms_does_not_stay_sent(
    world, agency, gateway, travel, report, status
):
    world.invite(agency)
    world.work()

    call_back(world, report_path(*gateway.requests), report)
    travel(hours=1)
    world.work()

    assert (messages(world), len(gateway.requests)) == ([status], 1)
