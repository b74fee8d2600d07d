import json
import threading
import time
from contextlib import ExitStack, closing
from uuid import uuid4

import pytest
from confluent_kafka.admin import NewPartitions
from kafka import KafkaProducer, codec
from kafka.coordinator.consumer import ConsumerCoordinator
from kafka.errors import UnsupportedCodecError
from prometheus_client import REGISTRY

from portal.console.status import current_status
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.invitations.events import InvitationChanged
from portal.sms import kafka_consumer
from portal.sms.kafka_consumer import InvitationConsumer
from portal.worker.schedule import running_worker
from tests.support.broker import PARTITIONS, finish
from tests.support.logs import captured_logs
from tests.support.sms import PHONE, ask_for_code, messages
from tests.support.waiting import DEADLINE, eventually

pytest_plugins = ["tests.support.broker"]

MALFORMED = "notifications_malformed_records_total"


@pytest.fixture(autouse=True)
def own_group(monkeypatch):
    """A new group reads the topic from its start."""

    def renew():
        monkeypatch.setattr(kafka_consumer, "GROUP", f"test-{uuid4()}")

    renew()
    return renew


@pytest.fixture
def produce(world, broker):
    world.configure(notifications="kafka", kafka_bootstrap_servers=broker.servers)
    with closing(KafkaProducer(bootstrap_servers=list(broker.servers))) as producer:

        def send(value, partition=0, **options):
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            topic = InvitationChanged.event_type
            producer.send(topic, value, b"key", partition=partition, **options).get(DEADLINE)

        yield send


@pytest.fixture
def consumer(world, produce):
    """Makes the `queue-sms` job of one more worker."""
    with ExitStack() as cleanup:
        yield lambda: cleanup.enter_context(closing(InvitationConsumer(world.settings)))


def read_until(world, consumer, condition):
    """As the worker does: it pauses only when the job says that there is nothing more."""

    def has_caught_up():
        while consumer.read_next_batch():
            pass
        return condition()

    with world.app.app_context():
        eventually(has_caught_up)


def send_queued(world):
    world.configure(notifications="off", kafka_bootstrap_servers=())  # so that it hears no events
    world.work()


def created(world, invitation_id):
    return world.events(invitation_id)[0].payload


def is_queued(world, invitation_id):
    return invitation_id in messages(world, "invitation_id")


def test_an_event_that_comes_three_times_to_two_workers_sends_one_sms(
    world, agency, produce, monkeypatch
):
    heard, handle = [], kafka_consumer.handle_events
    monkeypatch.setattr(
        kafka_consumer, "handle_events", lambda batch: (handle(batch), heard.extend(batch))
    )
    with running_worker(world.app), running_worker(world.app):
        invitation_id = world.invite(agency, PHONE)  # the portal's own publisher sends it once
        for partition in range(3):
            produce(created(world, invitation_id), partition)
        eventually(lambda: [event.id for event, _ in heard].count(invitation_id) >= 4)
        eventually(lambda: messages(world) == ["Sent"])

    assert messages(world) == ["Sent"]
    assert len(world.sms_so_far(PHONE)) == 1


def test_a_replay_sends_nothing_for_ended_invitations_and_nothing_twice(
    world, agency, produce, consumer, own_group
):
    sent_id = world.invite(agency, PHONE)
    produce(created(world, sent_id))
    read_until(world, consumer(), lambda: is_queued(world, sent_id))
    ended = {s: world.user() for s in ("Accepted", "Declined", "Revoked", "Expired", "Overdue")}
    for status, person in ended.items():
        produce(created(world, world.ended_invitation(agency, person, status)))
    last_id = world.invite(agency)
    produce(created(world, last_id))

    own_group()
    read_until(world, consumer(), lambda: is_queued(world, last_id))
    send_queued(world)

    assert [world.sms_so_far(person.phone) for person in ended.values()] == [[]] * 5
    assert len(world.sms_so_far(PHONE)) == 1


def test_a_record_decides_neither_the_phone_nor_the_status(world, agency, produce, consumer):
    invitation_id, last_id = world.invite(agency, PHONE), world.invite(agency)
    event, other_phone = created(world, invitation_id), world.phone()
    produce(event | {"phoneNumber": other_phone, "aNewField": 1})
    produce(event | {"id": str(uuid4()), "phoneNumber": other_phone})
    produce(event | {"status": "Revoked"})
    produce(created(world, last_id))

    read_until(world, consumer(), lambda: is_queued(world, last_id))
    send_queued(world)

    assert (len(world.sms_so_far(PHONE)), world.sms_so_far(other_phone)) == (1, [])


def test_a_malformed_record_is_logged_counted_and_passed_over(world, agency, produce, consumer):
    invitation_id = world.invite(agency, PHONE)
    event = created(world, invitation_id)
    job = consumer()
    first_id = world.invite(agency)
    produce(created(world, first_id))
    read_until(world, job, lambda: is_queued(world, first_id))
    counted = REGISTRY.get_sample_value(MALFORMED)
    malformed = [None, b"\xff\xfe", f"secret {PHONE}".encode(), b"[]", event | {"id": "secret"}]
    for value in malformed:
        produce(value)
    produce(event, headers=[("traceparent", b"\xff")])

    with captured_logs() as stream:
        read_until(world, job, lambda: is_queued(world, invitation_id))

    assert REGISTRY.get_sample_value(MALFORMED) - counted == len(malformed)
    assert stream.getvalue().count("kafka.malformed_record") == len(malformed)
    assert "secret" not in stream.getvalue()


def produce_compressed(world, agency, compression):
    invitation_id = world.invite(agency)
    # Padded, or the client would see no gain and send it as it is.
    value = json.dumps(created(world, invitation_id)).encode() + b" " * 2000
    servers = list(world.settings.kafka_bootstrap_servers)
    with closing(KafkaProducer(bootstrap_servers=servers, compression_type=compression)) as sender:
        sender.send(InvitationChanged.event_type, value, partition=0).get(DEADLINE)
    return invitation_id


def test_compressed_records_are_read(world, agency, consumer):
    sent = {produce_compressed(world, agency, each) for each in ("gzip", "snappy", "lz4", "zstd")}

    read_until(world, consumer(), lambda: {*messages(world, "invitation_id")} == sent)


def test_a_missing_codec_is_the_jobs_failure_and_loses_nothing(
    world, agency, consumer, monkeypatch
):
    invitation_id, job = produce_compressed(world, agency, "lz4"), consumer()
    with monkeypatch.context() as broken:
        broken.setattr(codec, "has_lz4", lambda: False)
        with pytest.raises(UnsupportedCodecError):
            read_until(world, job, lambda: is_queued(world, invitation_id))

    read_until(world, job, lambda: is_queued(world, invitation_id))


def test_the_lag_is_the_invitations_that_the_consumer_has_not_heard_of(
    world, agency, produce, consumer, travel
):
    def lag():
        with world.transaction():
            (reader,) = [each for each in current_status().readers if each.name == "notifications"]
        return reader.lag_events, reader.lag_seconds >= 600

    invitation_id = world.invite(agency)
    world.invite(agency, sendSms=False)
    world.owner_api(agency).revoke(world.invite(agency))
    travel(minutes=10)
    assert lag() == (1, True)

    produce(created(world, invitation_id))
    read_until(world, consumer(), lambda: is_queued(world, invitation_id))

    assert lag() == (0, False)


def test_a_record_comes_again_unless_the_database_has_committed(
    world, agency, produce, consumer, monkeypatch
):
    invitation_id = world.invite(agency, PHONE)
    produce(created(world, invitation_id))
    job, handle = consumer(), kafka_consumer.handle_events
    with monkeypatch.context() as broken:
        broken.setattr(kafka_consumer, "handle_events", lambda batch: (handle(batch), 1 / 0))
        with pytest.raises(ZeroDivisionError):
            read_until(world, job, lambda: False)
    assert messages(world) == []

    read_until(world, job, lambda: is_queued(world, invitation_id))


def test_a_restarted_worker_carries_on_where_the_group_stopped(world, agency, produce, consumer):
    first_id, second_id = world.invite(agency), world.invite(agency)
    produce(created(world, first_id))
    with closing(consumer()) as job:
        read_until(world, job, lambda: is_queued(world, first_id))
    world.rows("DELETE FROM notifications.sms_messages")
    produce(created(world, second_id))

    read_until(world, consumer(), lambda: is_queued(world, second_id))

    assert not is_queued(world, first_id)


def partitions_of(job):
    return len(job._consumer.assignment()) if job._consumer else 0


@pytest.fixture
def joining(world, consumer):
    """Two workers' jobs. The second's join waits for the first, which has stopped polling."""
    first, second = consumer(), consumer()
    read_until(world, first, lambda: partitions_of(first))
    eventually(second.read_next_batch)
    return first, second


def test_polling_does_not_pause_until_the_group_is_joined(world, joining):
    first, second = joining
    assert second.read_next_batch()
    assert not partitions_of(second)

    first.close()
    read_until(world, second, lambda: partitions_of(second))

    assert not second.read_next_batch()


def test_a_join_that_hangs_is_logged_and_begun_again(joining, monkeypatch):
    _, second = joining
    monkeypatch.setattr(kafka_consumer, "_JOIN_SECONDS", 0)

    with captured_logs() as log:
        assert not second.read_next_batch()

    assert "cannot join the group" in log.getvalue()
    assert second._consumer is None


def test_a_slow_join_for_new_partitions_is_finished(world, local_broker, monkeypatch):
    world.configure(notifications="kafka", kafka_bootstrap_servers=local_broker.servers)
    topic, assign = InvitationChanged.event_type, ConsumerCoordinator._perform_assignment

    def outlast_a_poll(*arguments):
        monkeypatch.setattr(ConsumerCoordinator, "_perform_assignment", assign)
        time.sleep(0.5)
        return assign(*arguments)

    with closing(InvitationConsumer(world.settings)) as job:
        read_until(world, job, lambda: partitions_of(job))
        monkeypatch.setattr(ConsumerCoordinator, "_perform_assignment", outlast_a_poll)
        finish(local_broker.admin.create_partitions([NewPartitions(topic, PARTITIONS + 1)]))
        eventually(lambda: local_broker.partitions()[topic] > PARTITIONS)
        job._consumer.topics()  # looks now, and not in five minutes

        with captured_logs() as log:
            read_until(world, job, lambda: partitions_of(job) > PARTITIONS)

    assert "cannot join the group" not in log.getvalue()


def test_a_worker_started_before_the_topic_exists_sends_the_first_invitation(
    world, agency, bare_broker
):
    world.configure(notifications="kafka", kafka_bootstrap_servers=bare_broker.servers)
    with closing(InvitationConsumer(world.settings)) as job:
        with captured_logs() as log:
            assert not job.read_next_batch()
        assert f"cannot find the topic {InvitationChanged.event_type}" in log.getvalue()
        assert bare_broker.partitions() == {}
        bare_broker.create_topics()
        invitation_id = world.invite(agency, PHONE)
        with (
            closing(KafkaPublisher(world.settings, threading.Event())) as publisher,
            world.app.app_context(),
        ):
            eventually(publisher.publish_next_batch)

        read_until(world, job, lambda: is_queued(world, invitation_id))


def test_without_the_broker_codes_go_and_invitations_wait(world, agency, local_broker):
    world.configure(notifications="kafka", kafka_bootstrap_servers=local_broker.servers)
    with running_worker(world.app):
        first_id = world.invite(agency)
        eventually(lambda: is_queued(world, first_id))
        local_broker.proxy.cut()
        world.invite(agency, PHONE)
        ask_for_code(world, agency.owner.phone)
        eventually(lambda: world.sms_so_far(agency.owner.phone))
        assert world.sms_so_far(PHONE) == []

        local_broker.proxy.restore()
        assert len(eventually(lambda: world.sms_so_far(PHONE))) == 1
