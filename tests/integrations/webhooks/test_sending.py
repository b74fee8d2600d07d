import ssl
import threading
from datetime import datetime, timedelta

import pytest
import trustme
from standardwebhooks import WebhookVerificationError

from portal.core import call_pool, outgoing_http
from portal.integrations.webhooks import deliveries, endpoints, sending
from portal.integrations.webhooks.models import RETRY_AFTER
from portal.integrations.webhooks.retries import JITTER
from portal.worker.schedule import running_worker
from tests.support.api import INVITATIONS
from tests.support.fake_provider import Drip, Hang, Raw, Reply, fake_provider
from tests.support.integrations import (
    ACCESS_CHANGED,
    FEED,
    INVITATION_CHANGED,
    MEMBER_CHANGED,
    USER_CHANGED,
    Receiver,
    api_key,
    delivery_rows,
    receiving,
    verified,
)
from tests.support.logs import captured_logs
from tests.support.team import HIRING, INTEGRATIONS, edit_role, leave, remove, set_roles
from tests.support.waiting import DEADLINE, eventually

pytestmark = pytest.mark.slow

pytest_plugins = ["tests.support.broker"]

TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture
def work_after(world, travel):
    def work(**span):
        travel(**span)
        world.work()

    return work


@pytest.fixture
def exhaust_retries(world, work_after):
    def exhaust():
        world.work()
        for pause in RETRY_AFTER:
            work_after(seconds=pause.total_seconds() * (1 + JITTER))

    return exhaust


def test_a_call_is_signed_and_says_what_the_feed_says(world, agency, receiver):
    api, traced = world.owner_api(agency), {"traceparent": TRACEPARENT}
    api.post(INVITATIONS, {"phoneNumber": world.phone()}, key="0" * 32, headers=traced)

    world.work()

    item, (request,) = api.get(FEED).json["items"][-1], receiver.server.requests
    assert receiver.taken == [
        {"id": item["id"], "type": item["type"], "timestamp": item["time"], "data": item["data"]}
    ]
    assert (request.method, request.path, request.query) == ("POST", "/hooks", {"token": "t0ken"})
    assert request.headers["content-type"] == "application/json"
    assert request.headers["traceparent"][:35] == TRACEPARENT[:35]


def test_a_receiver_that_fails_for_a_while_ends_up_with_every_event(
    world, agency, receiver, work_after
):
    receiver.server.reply(receiver.take, Reply(status=503), Raw(), Reply(status=404), Raw(b"?"))
    receiver.fail()
    earlier = len(world.events())
    for _ in range(3):
        world.member(agency)
        work_after(minutes=1)
        work_after(minutes=1)
    assert len(receiver.taken) == 1

    receiver.recover()
    work_after(hours=1)

    not_for_it = (MEMBER_CHANGED, USER_CHANGED)
    happened = [str(e.event_id) for e in world.events()[earlier:] if e.type not in not_for_it]
    assert len(happened) == 12
    assert sorted(message["id"] for message in receiver.taken) == sorted(happened)
    assert {row.status for row in delivery_rows(world)} == {"Delivered"}


def test_it_gets_only_the_chosen_types_of_its_own_company_from_now_on(world, agency):
    world.member(agency)
    with receiving(world, agency, event_types=[ACCESS_CHANGED]) as receiver:
        world.member(world.company())
        api_key(world, agency)
        anna = world.member(agency)
        world.work()

    (message,) = receiver.taken
    assert (message["type"], message["data"]["userId"]) == (ACCESS_CHANGED, str(anna.id))


def test_retries_back_off_with_the_same_id_and_stop_after_three_days(
    world, agency, receiver, work_after
):
    receiver.fail()
    world.invite(agency)
    world.work()

    for attempts, pause in enumerate(RETRY_AFTER, 1):
        (row,) = delivery_rows(world)
        assert (row.status, row.attempts) == ("Waiting", attempts)
        assert pause <= row.due_at - row.tried_at <= pause * (1 + JITTER)
        assert receiver.why_off is None
        work_after(seconds=pause.total_seconds() * (1 + JITTER))

    assert timedelta(days=3) < sum(RETRY_AFTER, timedelta()) < timedelta(days=4)
    assert (delivery_rows(world)[0].status, receiver.why_off) == ("Failed", "Failing")
    assert world.rows("SELECT 1 FROM notifications.sms_messages WHERE kind = 'Notice'")
    calls = receiver.server.requests
    assert len(calls) == len(RETRY_AFTER) + 1
    assert len({(call.headers["webhook-id"], call.body) for call in calls}) == 1


def test_a_long_queue_does_not_put_off_the_turn_off(world, agency, receiver, work_after):
    receiver.server.always(Reply(status=502))
    for _ in range(5):
        world.invite(agency)
    world.work()
    work_after(days=3)
    assert receiver.why_off is None

    work_after(hours=12)

    assert receiver.why_off == "Failing"
    assert {row.status for row in delivery_rows(world)} == {"Waiting"}


def test_a_retry_waits_for_its_time(world, agency, receiver, work_after):
    receiver.fail()
    world.invite(agency)
    world.work()
    world.rows("UPDATE integrations.webhook_deliveries SET due_at = now() + interval '2 hours'")

    work_after(hours=1)

    assert len(receiver.server.requests) == 1


def test_one_event_that_the_receiver_chokes_on_stops_nothing_else(
    world, agency, receiver, work_after
):
    bad_id = str(world.invite(agency))
    receiver.server.always(lambda r: Reply(status=500) if bad_id in r.body else receiver.take(r))
    world.work()
    for pause in RETRY_AFTER:
        good_id = world.invite(agency)
        work_after(seconds=pause.total_seconds() * (1 + JITTER))
        work_after(seconds=1)
        assert receiver.subjects[-1] == str(good_id)

    assert (delivery_rows(world)[0].status, receiver.why_off) == ("Failed", None)


def test_a_redirect_is_a_failure_and_is_not_followed(world, agency, receiver):
    with fake_provider() as elsewhere:
        receiver.server.reply(Reply(status=307, headers=[("Location", elsewhere.url)]))
        world.invite(agency)
        world.work()

    (row,) = delivery_rows(world)
    assert (row.status, row.http_status, elsewhere.requests) == ("Waiting", 307, [])


def test_the_status_alone_decides_so_an_endless_body_does_no_harm(world, agency, receiver):
    receiver.server.reply(Drip(b"HTTP/1.1 200 OK\r\n\r\n"))
    world.invite(agency)
    world.work()

    assert delivery_rows(world)[0].status == "Delivered"


def test_a_call_that_gets_no_answer_is_tried_again(
    world, agency, receiver, work_after, monkeypatch
):
    invitation_id = world.invite(agency)
    receiver.server.reply(Hang())
    with monkeypatch.context() as patch:
        patch.setattr(sending, "TIMEOUT_SECONDS", 1)
        world.work()
    assert delivery_rows(world)[0].failure in {"timed out", "TimeoutError"}

    work_after(minutes=1)

    assert receiver.subjects == [str(invitation_id)]


def test_a_hanging_call_is_given_up_at_shutdown_and_is_no_attempt(
    world, agency, receiver, monkeypatch
):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", DEADLINE)
    monkeypatch.setattr(call_pool, "_LAST_CHANCE_SECONDS", 0)
    receiver.server.reply(Hang())
    invitation_id = world.invite(agency)
    with running_worker(world.app):
        eventually(lambda: receiver.server.requests)

    assert receiver.server.finished == []
    assert [(row.status, row.attempts) for row in delivery_rows(world)] == [("Waiting", 0)]
    world.work()
    assert receiver.subjects == [str(invitation_id)]


def test_a_receivers_own_authority_is_trusted_once_the_operator_names_it(
    world, agency, work_after, monkeypatch, tmp_path
):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authorities.pem")
    # A process reads the variable once.
    monkeypatch.setattr(outgoing_http, "_tls_context", outgoing_http._tls_context.__wrapped__)
    world.configure(webhooks_allow_private=True)
    with fake_provider(context) as server:
        receiver = Receiver(world, agency, server)
        invitation_id = world.invite(agency)
        world.work()
        assert (delivery_rows(world)[0].failure, server.requests) == (
            "SSLCertVerificationError",
            [],
        )

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authorities.pem"))
        work_after(minutes=1)

    assert receiver.subjects == [str(invitation_id)]


def test_410_turns_it_off_and_nothing_is_missed_meanwhile(world, agency, receiver, work_after):
    receiver.server.reply(Reply(status=410))
    first = world.invite(agency)
    world.work()
    second = world.invite(agency)
    work_after(hours=1)
    assert (receiver.why_off, len(receiver.server.requests)) == ("Gone", 1)

    receiver.do(deliveries.resume)
    world.work()

    assert receiver.subjects == [str(first), str(second)]


def test_410_from_a_former_address_leaves_the_new_one_on(world, agency, receiver, work_after):
    def gone_after_the_move(_):
        moved = {"url": f"{receiver.server.url}/new", "types": [INVITATION_CHANGED]}
        receiver.do(endpoints.edit_endpoint, moved)
        return Reply(status=410)

    receiver.server.reply(gone_after_the_move)
    invitation_id = world.invite(agency)
    world.work()
    work_after(minutes=1)

    assert (receiver.why_off, receiver.subjects) == (None, [str(invitation_id)])


def test_turning_it_on_also_sends_what_had_run_out_of_retries(
    world, agency, receiver, exhaust_retries, work_after
):
    receiver.fail()
    invitation_id = world.invite(agency)
    exhaust_retries()
    receiver.recover()

    receiver.do(deliveries.resume)
    work_after(seconds=1)

    assert receiver.subjects == [str(invitation_id)]


def test_both_secrets_sign_for_a_day_after_a_rotation(world, agency, receiver, work_after):
    page = world.browser(agency.owner).get(receiver.page_url)
    old = page.html.select_one("#secret")["value"]
    new = page.submit("Заменить секрет").html.select_one("#secret")["value"]
    assert old == receiver.secret != new
    receiver.server.always(Reply())

    world.invite(agency)
    work_after(hours=23)
    world.invite(agency)
    work_after(hours=2)

    during, after = receiver.server.requests
    assert verified(during, old) == verified(during, new)
    assert verified(after, new)
    with pytest.raises(WebhookVerificationError):
        verified(after, old)


def test_a_test_is_signed_goes_first_and_is_tried_once(world, agency, receiver, work_after):
    world.invite(agency)
    with world.app.app_context():
        deliveries.queue_from_log()
    receiver.do(deliveries.queue_test)
    receiver.server.reply(Reply(status=500))

    world.work()
    work_after(hours=1)

    test, _ = (verified(request, receiver.secret) for request in receiver.server.requests)
    assert datetime.fromisoformat(test.pop("timestamp"))
    assert test == {"type": "pin.identity.webhook-test.v1", "data": {"companyId": str(agency.id)}}


@pytest.mark.parametrize("how", ["removed", "left", "demoted", "role edited"])
def test_it_stops_when_whoever_set_it_up_loses_access(world, agency, receiver, how):
    role_id, owner = world.role(agency, HIRING, INTEGRATIONS), world.owner_api(agency)
    anna = world.member(agency, role_id)
    with receiving(world, agency, by=anna) as hers:
        {
            "removed": lambda: remove(owner, anna),
            "left": lambda: leave(world.api(anna), agency),
            "demoted": lambda: set_roles(owner, anna, agency.manager_role_id),
            "role edited": lambda: edit_role(owner, role_id, INTEGRATIONS),
        }[how]()
        invitation_id = world.invite(agency)
        world.work()

    assert (hers.why_off, hers.server.requests) == ("OwnerLostAccess", [])
    assert receiver.subjects[-1] == str(invitation_id)


def test_whoever_changes_the_address_answers_for_it(world, agency, receiver):
    anna = world.member(agency, world.role(agency, HIRING, INTEGRATIONS))
    settings = world.browser(anna).get(f"{receiver.page_url}/settings")
    settings.submit("Сохранить", url=f"{receiver.server.url}/annas")

    remove(world.owner_api(agency), anna)

    assert receiver.why_off == "OwnerLostAccess"


def test_deleting_it_during_a_call_does_no_harm(world, agency, receiver):
    receiver.server.reply(lambda _: receiver.do(endpoints.delete_endpoint) or Reply())
    world.invite(agency)
    world.invite(agency)

    world.work()

    assert (len(receiver.server.requests), delivery_rows(world)) == (1, [])


def test_a_delivery_that_is_cleaned_up_during_its_call_holds_up_no_other(world, agency, receiver):
    def clean_up(_):
        sql = "DELETE FROM integrations.webhook_deliveries WHERE id = :id"
        world.rows(sql, id=delivery_rows(world)[0].id)
        return Reply()

    receiver.server.reply(clean_up)
    world.invite(agency)
    second = world.invite(agency)

    world.work()

    assert receiver.subjects == [str(second)]


def test_a_hanging_endpoint_delays_no_other_endpoint_no_sms_and_no_kafka_event(
    world, agency, receiver, broker, monkeypatch
):
    monkeypatch.setattr(sending, "TIMEOUT_SECONDS", DEADLINE)
    monkeypatch.setattr(sending, "LEASE", timedelta(hours=1))
    world.configure(kafka_bootstrap_servers=broker.servers)
    released, phone = threading.Event(), world.phone()
    with receiving(world, agency) as stuck, running_worker(world.app):
        try:
            stuck.server.reply(lambda request: released.wait(DEADLINE) and stuck.take(request))
            world.invite(agency)
            eventually(lambda: stuck.server.requests)

            later_id = str(world.invite(agency, phone))
            eventually(lambda: later_id in receiver.subjects)
            eventually(lambda: world.sms_so_far(phone))
            eventually(lambda: later_id.encode() in [record.key for record in broker.records()])
            assert (len(stuck.server.requests), stuck.server.finished) == (1, [])
        finally:
            released.set()
        eventually(lambda: later_id in stuck.subjects)


def test_two_workers_make_each_call_once_and_one_at_a_time(world, agency, receiver):
    only_one = threading.Lock()

    def take_alone(request):
        if not only_one.acquire(blocking=False):
            return Reply(status=409)
        try:
            delivery_rows(world)  # long enough for another call to overlap
            return receiver.take(request)
        finally:
            only_one.release()

    receiver.server.always(take_alone)
    with running_worker(world.app), running_worker(world.app):
        invited = [str(world.invite(agency)) for _ in range(25)]
        eventually(lambda: len(receiver.taken) >= len(invited))

    assert sorted(receiver.subjects) == sorted(invited)
    assert len(receiver.server.requests) == len(invited)


def test_a_call_that_a_killed_worker_had_claimed_is_made_later(world, agency, receiver, work_after):
    invitation_id = world.invite(agency)
    with world.app.app_context():
        deliveries.queue_from_log()
        assert sending.WebhookSender()._next_tasks(1)

    work_after(minutes=1)

    assert receiver.subjects == [str(invitation_id)]


def test_the_operators_log_holds_no_address_secret_or_phone(world, agency, receiver, work_after):
    receiver.server.reply(Raw())
    phone = world.phone()
    world.invite(agency, phone)
    with captured_logs() as log:
        world.work()
        work_after(minutes=1)

    assert log.getvalue().count("webhook.tried") == 2
    assert [s for s in ("t0ken", receiver.secret, phone) if s in log.getvalue()] == []
