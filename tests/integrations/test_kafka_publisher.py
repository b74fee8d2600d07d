import json
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import datetime
from uuid import UUID

import pytest
from kafka import KafkaProducer
from kafka.errors import KafkaTimeoutError
from structlog.testing import capture_logs

from portal.core import clock
from portal.core.events.readers import LEASE
from portal.integrations import kafka_publisher
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.worker.schedule import running_worker
from tests.support.broker import PARTITIONS, finish
from tests.support.system_roles import AGENT_ROLE_ID
from tests.support.waiting import DEADLINE, eventually

pytest_plugins = ["tests.support.broker"]

INVITATIONS = "pin.identity.company-invitation-changed.v1"
MEMBERSHIPS = "pin.identity.agent-membership-changed.v1"
ACCESS = "pin.identity.user-access-changed.v1"
PHONE = "+79123456789"
TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


class Publisher:
    """The worker's Kafka job, one step at a time."""

    def __init__(self, world, broker):
        self._world, self.stopping = world, threading.Event()
        settings = world.settings.model_copy(update={"kafka_bootstrap_servers": broker.servers})
        self._job = KafkaPublisher(settings, self.stopping)
        self.close = self._job.close

    def step(self):
        with self._world.app.app_context():
            return self._job.publish_next_batch()

    def catch_up(self):
        eventually(lambda: self.step() and is_all_published(self._world))


@pytest.fixture
def publisher_to(world):
    with ExitStack() as cleanup:
        yield lambda broker: cleanup.enter_context(closing(Publisher(world, broker)))


@pytest.fixture
def published(broker, publisher_to):
    """Publishes what is new, and gives the records with this key."""

    def records(key):
        publisher_to(broker).catch_up()
        return [record for record in broker.records() if record.key == str(key).encode()]

    return records


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(kafka_publisher, "_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(kafka_publisher, "PATIENCE_SECONDS", 1)
    monkeypatch.setattr(kafka_publisher, "_PAUSE_AFTER_FAILURE_SECONDS", 0)


@pytest.fixture
def logs():
    with capture_logs() as entries:
        yield lambda event: [entry for entry in entries if entry["event"] == event]


def is_all_published(world):
    cursor = world.rows("SELECT position FROM identity.event_readers WHERE name = 'kafka'")
    positions = [event.position for event in world.events()]
    return bool(cursor) and None not in positions and cursor[0].position == max(positions)


def headers(record):
    return {name: value.decode() for name, value in record.headers}


def statuses(records, key):
    return [json.loads(r.value)["status"] for r in records if r.key == str(key).encode()]


def assert_whole_log_arrived_in_order(world, records):
    """A repeat is allowed, if it is the same record to the byte."""
    arrived, logged = defaultdict(list), defaultdict(list)
    for record in records:
        content = (record.topic, record.value, headers(record))
        if content not in arrived[record.key.decode()]:
            arrived[record.key.decode()].append(content)
    for event in world.events():
        if event.type in (INVITATIONS, MEMBERSHIPS, ACCESS):
            logged[str(event.subject_id)].append(str(event.event_id))
    assert {key: [h["ce_id"] for *_, h in seen] for key, seen in arrived.items()} == logged


def producer_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("agent-portal")]


@pytest.mark.parametrize("outcome", ["Accepted", "Declined", "Revoked", "Expired"])
def test_a_consumer_sees_creation_and_each_transition(world, agency, published, travel, outcome):
    manager, invitee = world.api(agency.owner, agency), world.user(PHONE)
    created = manager.invite("8 912 345-67-89", inviteeName="Аня", externalId="crm-1").json
    invitation_id = created["invitationId"]
    {
        "Accepted": lambda: world.api(invitee).accept(invitation_id),
        "Declined": lambda: world.api(invitee).decline(invitation_id),
        "Revoked": lambda: manager.revoke(invitation_id),
        "Expired": lambda: (travel(days=15), world.work()),
    }[outcome]()

    records = published(invitation_id)

    pending = {
        "id": invitation_id,
        "companyId": str(agency.id),
        "phoneNumber": PHONE,
        "targetRoleId": str(AGENT_ROLE_ID),
        "status": "Pending",
        "invitedByUserId": str(agency.owner.id),
        "acceptedByUserId": None,
        "expiresAt": created["expiresAt"],
        "version": 1,
    }
    accepted_by = str(invitee.id) if outcome == "Accepted" else None
    resolved = pending | {"status": outcome, "acceptedByUserId": accepted_by, "version": 2}
    assert [(r.topic, json.loads(r.value)) for r in records] == [
        (INVITATIONS, pending),
        (INVITATIONS, resolved),
    ]


def test_accepting_publishes_the_membership(world, agency, published):
    invitee, invitation_id = world.user(PHONE), world.invite(agency, PHONE)
    membership_id = world.api(invitee).accept(invitation_id).json["membershipId"]

    (record,) = published(membership_id)

    assert record.topic == headers(record)["ce_type"] == MEMBERSHIPS
    assert json.loads(record.value) == {
        "id": membership_id,
        "companyId": str(agency.id),
        "userId": str(invitee.id),
        "status": "Active",
        "invitationId": str(invitation_id),
        "version": 1,
    }


def test_accepting_publishes_the_access(world, agency, published):
    manager = world.member(agency, agency.manager_role_id)

    (record,) = published(manager.id)

    assert record.topic == headers(record)["ce_type"] == ACCESS
    assert json.loads(record.value) == {
        "userId": str(manager.id),
        "companyId": str(agency.id),
        "roleIds": [str(agency.manager_role_id)],
        "permissions": ["identity.users.manage"],
        "version": 1,
    }


def test_the_headers_are_cloudevents_with_the_callers_trace_if_any(world, agency, published):
    invitation_id = world.invite(agency)
    world.api(agency.owner, agency).revoke(invitation_id, headers={"traceparent": TRACEPARENT})

    records = published(invitation_id)

    traces = [{}, {"traceparent": TRACEPARENT}]
    for record, event, trace in zip(records, world.events(invitation_id), traces, strict=True):
        found = headers(record)
        assert found["ce_time"].endswith("Z")
        assert datetime.fromisoformat(found.pop("ce_time")) == event.created_at
        assert UUID(found.pop("ce_id")) == event.event_id
        assert found == trace | {
            "contract-version": "1",
            "content-type": "application/json",
            "ce_specversion": "1.0",
            "ce_source": "/pin/identity",
            "ce_type": INVITATIONS,
            "send-sms": "true",
            "locale": "ru",
        }


def test_the_headers_tell_an_outside_notifier_what_the_invite_asked(world, agency, published):
    answer = world.owner_api(agency).invite(world.phone(), sendSms=False, locale="en")

    (record,) = published(UUID(answer.json["invitationId"]))

    assert (headers(record)["send-sms"], headers(record)["locale"]) == ("false", "en")


def test_an_event_that_is_not_a_topic_stays_in_the_portal(
    world, agency, local_broker, publisher_to
):
    private_id = world.invite(agency)
    # No topic may have this name, so an attempt to send it would fail.
    world.rows("UPDATE identity.events SET type = 'a note' WHERE subject_id = :id", id=private_id)
    public_id = world.invite(agency)

    publisher_to(local_broker).catch_up()

    assert statuses(local_broker.records(), public_id) == ["Pending"]


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("outage", ["cut", "freeze"])
@pytest.mark.parametrize("from_the_start", [False, True], ids=["midway", "from the start"])
def test_inviting_and_sms_go_on_in_an_outage_and_events_follow_in_order(
    world, agency, local_broker, logs, outage, from_the_start
):
    world.configure(kafka_bootstrap_servers=local_broker.servers)
    manager, break_network = world.api(agency.owner, agency), getattr(local_broker.proxy, outage)
    earlier_id = world.invite(agency)
    if from_the_start:
        break_network()
    with running_worker(world.app):
        if not from_the_start:
            eventually(lambda: is_all_published(world))
            break_network()

        assert manager.revoke(earlier_id).status_code == 200
        eventually(lambda: logs("kafka.unavailable"))
        invitation_id = manager.invite(PHONE).json["invitationId"]
        eventually(lambda: world.sms_so_far(PHONE))
        assert world.api(world.user(PHONE)).accept(invitation_id).status_code == 200
        assert not is_all_published(world)

        local_broker.proxy.restore()
        eventually(lambda: is_all_published(world))

    assert_whole_log_arrived_in_order(world, local_broker.records())
    assert logs("kafka.recovered")
    assert logs("job.failed") == []


@pytest.mark.usefixtures("impatient")
def test_a_lost_acknowledgement_repeats_the_record_with_the_same_ce_id(
    world, agency, local_broker, publisher_to
):
    publisher = publisher_to(local_broker)
    world.invite(agency)
    publisher.catch_up()
    invitation_id = world.invite(agency)
    world.api(agency.owner, agency).revoke(invitation_id)

    local_broker.proxy.hold_replies()
    assert not publisher.step()
    local_broker.proxy.restore()
    # The revocation was held back, since nothing said that the creation had arrived.
    assert eventually(lambda: statuses(local_broker.records(), invitation_id)) == ["Pending"]
    publisher.catch_up()

    records = local_broker.records()
    assert statuses(records, invitation_id)[:2] == ["Pending", "Pending"]
    assert_whole_log_arrived_in_order(world, records)


@pytest.mark.usefixtures("impatient")
def test_a_failed_producer_is_stopped_so_it_cannot_deliver_later(
    world, agency, local_broker, publisher_to
):
    publisher = publisher_to(local_broker)
    world.invite(agency)
    publisher.catch_up()
    (thread,) = producer_threads()
    world.invite(agency)

    local_broker.proxy.cut()

    assert not publisher.step()
    eventually(lambda: not thread.is_alive())


@pytest.fixture
def held_up(world, agency, local_broker, publisher_to, logs, monkeypatch):
    """A publisher that has waited for the broker past its time-out, and its unfinished step."""
    publisher = publisher_to(local_broker)
    world.invite(agency)
    publisher.catch_up()
    monkeypatch.setattr(kafka_publisher, "PATIENCE_SECONDS", 2 * DEADLINE)
    world.invite(agency)
    local_broker.proxy.cut()
    with ThreadPoolExecutor(1) as thread:
        step = thread.submit(publisher.step)
        try:
            eventually(lambda: logs("kafka.unavailable"))
            yield publisher, step
        finally:
            publisher.stopping.set()


def test_the_producer_and_the_lease_outlast_an_outage(world, local_broker, held_up, logs, travel):
    (_, step), threads = held_up, producer_threads()
    held_until = "SELECT held_until FROM identity.event_readers WHERE name = 'kafka'"

    travel(seconds=LEASE.total_seconds() + 1)
    eventually(lambda: world.rows(held_until)[0][0] > clock.now())
    local_broker.proxy.restore()

    assert step.result(DEADLINE)
    assert producer_threads() == threads != []
    assert is_all_published(world)
    assert logs("kafka.recovered")
    assert_whole_log_arrived_in_order(world, local_broker.records())


@pytest.mark.parametrize("why", ["shutdown", "another worker took over"])
def test_the_wait_for_the_broker_ends_early(world, held_up, why):
    publisher, step = held_up
    if why == "shutdown":
        publisher.stopping.set()
    else:
        world.rows("UPDATE identity.event_readers SET holder = gen_random_uuid()")

    assert step.result(DEADLINE) is False
    assert not is_all_published(world)
    eventually(lambda: not producer_threads())


def test_an_unexpected_error_loses_nothing(world, agency, local_broker, publisher_to, monkeypatch):
    publisher = publisher_to(local_broker)
    with monkeypatch.context() as patch:
        patch.setattr(KafkaProducer, "send", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            publisher.step()
    eventually(lambda: not producer_threads())

    publisher.catch_up()

    assert_whole_log_arrived_in_order(world, local_broker.records())


def test_missing_topics_are_made_with_six_partitions_and_others_left_alone(
    world, agency, local_broker, publisher_to
):
    finish(local_broker.admin.delete_topics([INVITATIONS, MEMBERSHIPS]))
    eventually(lambda: local_broker.partitions().keys() == {ACCESS})
    world.invite(agency)

    publisher_to(local_broker).catch_up()

    assert local_broker.partitions() == {INVITATIONS: 6, MEMBERSHIPS: 6, ACCESS: PARTITIONS}
    assert_whole_log_arrived_in_order(world, local_broker.records())


@pytest.mark.usefixtures("impatient")
def test_a_topic_that_is_deleted_under_the_publisher_is_made_again(
    world, agency, local_broker, publisher_to
):
    publisher = publisher_to(local_broker)
    world.invite(agency)
    publisher.catch_up()
    local_broker.delete_topics()
    invitation_id = world.invite(agency)

    publisher.catch_up()

    assert local_broker.partitions()[INVITATIONS] == 6
    assert "Pending" in statuses(local_broker.records(), invitation_id)


@pytest.mark.usefixtures("impatient")
def test_one_missing_topic_does_not_repeat_the_others_records(
    world, agency, local_broker, publisher_to, monkeypatch
):
    missing, partitions_for = {INVITATIONS}, KafkaProducer.partitions_for

    def look_up(producer, topic):
        if topic in missing:
            raise KafkaTimeoutError("Failed to update metadata")
        return partitions_for(producer, topic)

    monkeypatch.setattr(KafkaProducer, "partitions_for", look_up)
    world.invite(agency)
    publisher = publisher_to(local_broker)

    assert not publisher.step()
    assert local_broker.records() == []

    missing.clear()
    publisher.catch_up()
    assert_whole_log_arrived_in_order(world, local_broker.records())


def test_a_publish_that_outlasts_its_lease_only_repeats_records(
    world, agency, local_broker, publisher_to, travel, monkeypatch
):
    slow, other = publisher_to(local_broker), publisher_to(local_broker)
    invitation_id = world.invite(agency)
    flush = KafkaProducer.flush

    def stall(producer, timeout):
        monkeypatch.undo()
        flush(producer, DEADLINE)
        world.api(agency.owner, agency).revoke(invitation_id)
        assert not other.step()
        travel(seconds=LEASE.total_seconds() + 1)
        other.catch_up()

    monkeypatch.setattr(KafkaProducer, "flush", stall)
    assert slow.step()

    assert is_all_published(world)  # the slow one has not moved the cursor back
    records = local_broker.records()
    assert statuses(records, invitation_id) == ["Pending", "Pending", "Revoked"]
    assert_whole_log_arrived_in_order(world, records)
