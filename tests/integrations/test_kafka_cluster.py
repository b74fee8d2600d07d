"""Three brokers with min.insync.replicas=2, which fail under a portal at work."""

import json
import threading
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count

import pytest
from kafka import KafkaConsumer
from kafka.errors import CommitFailedError
from structlog.testing import capture_logs

from portal.core.db import watchdog
from portal.core.events.readers import KAFKA, position_of
from portal.sms import kafka_consumer
from portal.sms.providers.file import written_sms
from portal.worker.schedule import running_worker
from tests.support.broker import TOPICS
from tests.support.kafka_cluster import PATIENCE_SECONDS, running_cluster
from tests.support.sms import invite_several, messages
from tests.support.waiting import eventually

INVITATIONS = TOPICS[0]
MOST_INVITATIONS = 600  # in one test

patiently = partial(eventually, seconds=PATIENCE_SECONDS)


@pytest.fixture(scope="module")
def _running():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(_running, world, monkeypatch):
    """Whole, with the portal's topics. The portal hears of invitations through it."""
    monkeypatch.setattr(watchdog, "ANSWER_SECONDS", 60)  # starting brokers take all the CPU
    _running.mend()
    _running.create_topics()
    world.configure(notifications="kafka", kafka_bootstrap_servers=_running.servers)
    return _running


@contextmanager
def at_work(world, agency):
    """A worker, and a manager who keeps inviting. On leaving, waits for all that to go out."""
    done, manager = threading.Event(), world.owner_api(agency)

    def keep_inviting():
        for number in range(MOST_INVITATIONS):
            if done.wait(0.3):
                return
            if number % 3 == 0:
                world.invite(agency)
            elif number % 3 == 1:
                assert manager.revoke(world.invite(agency)).status_code == 200
            else:
                world.member(agency)

    with running_worker(world.app), ThreadPoolExecutor(1) as thread:
        inviting = thread.submit(keep_inviting)
        try:
            goes_on(world, agency)
            yield
        finally:
            done.set()
        inviting.result()
        catch_up(world)


def goes_on(world, agency):
    """Waits for a new invitation to go through Kafka to its SMS."""
    (phone,) = invite_several(world, agency, 1)
    patiently(lambda: world.sms_so_far(phone))


def published(world):
    with world.transaction():
        return position_of(KAFKA)


def catch_up(world):
    patiently(lambda: all(event.position for event in world.events()))
    last = max(event.position for event in world.events())
    patiently(lambda: published(world) == last and pending_phones(world) <= texted(world).keys())


def pending_phones(world):
    pending = "SELECT phone_number FROM identity.company_invitations WHERE status = 'Pending'"
    return {phone for (phone,) in world.rows(pending)}


def texted(world):
    return Counter(sms["to"] for sms in written_sms(world.settings.data_dir))


def first_sightings(cluster, keys):
    arrived = defaultdict(dict)
    for record in cluster.records():
        event_id = dict(record.headers)["ce_id"].decode()
        arrived[record.key.decode()].setdefault(event_id, json.loads(record.value))
    return {key: list(arrived[key].items()) for key in keys}


def assert_nothing_lost_reordered_or_texted_twice(world, cluster):
    """A record may come again. It is each key's first sightings that must be in order."""
    cluster.mend()
    logged = defaultdict(list)
    for event in world.events():
        if event.type in TOPICS:
            logged[str(event.subject_id)].append((str(event.event_id), event.payload))
    seen = {}

    def all_are_seen():  # a change of leader can cut a read short
        seen.update(first_sightings(cluster, logged))
        return seen == logged

    with suppress(AssertionError):  # the comparison below shows what differs
        patiently(all_are_seen)
    assert seen == logged
    assert {texted(world)[phone] for phone in pending_phones(world)} == {1}
    assert set(texted(world).values()) == {1}


def test_topics_get_three_replicas_with_a_broker_down_and_outlast_a_restart_of_each(
    world, agency, cluster
):
    cluster.delete_topics()
    first, *others = cluster.nodes.values()
    first.stop()

    with at_work(world, agency):
        for node in others:
            cluster.mend()
            node.stop()
            goes_on(world, agency)

    assert_nothing_lost_reordered_or_texted_twice(world, cluster)
    shapes = {name: [len(p.replicas) for p in parts] for name, parts in cluster.topics().items()}
    assert shapes == {name: [3] * 6 for name in TOPICS}


def test_a_leader_is_killed(world, agency, cluster):
    with at_work(world, agency):
        leader = max(cluster.nodes, key=cluster.leaders(INVITATIONS).count)
        cluster.nodes[leader].kill()

        patiently(lambda: leader not in cluster.leaders(INVITATIONS))
        goes_on(world, agency)

    assert_nothing_lost_reordered_or_texted_twice(world, cluster)


def test_a_follower_is_frozen_and_wakes_with_old_requests(world, agency, cluster):
    with at_work(world, agency):
        follower = min(cluster.nodes, key=cluster.leaders(INVITATIONS).count)
        cluster.nodes[follower].freeze()

        patiently(lambda: all(follower not in p.isrs for p in cluster.topics()[INVITATIONS]))
        goes_on(world, agency)
        cluster.mend()

    assert_nothing_lost_reordered_or_texted_twice(world, cluster)


def test_with_two_brokers_lost_events_wait_until_they_are_back(world, agency, cluster):
    with capture_logs() as logs, at_work(world, agency):
        cluster.mend()  # so that the one left is in step, and may lead
        last, *lost = cluster.nodes
        for number in lost:
            cluster.nodes[number].kill()
        logs.clear()
        invitation_id = world.invite(agency, phone := world.phone())

        patiently(lambda: all(p.isrs in ([last], []) for p in cluster.topics()[INVITATIONS]))
        patiently(lambda: any(entry["event"] == "kafka.unavailable" for entry in list(logs)))
        assert published(world) < patiently(lambda: world.events(invitation_id)[0].position)
        assert world.sms_so_far(phone) == []
        cluster.mend()

    assert_nothing_lost_reordered_or_texted_twice(world, cluster)


def test_sms_consumers_come_and_go_in_mid_list(world, agency, cluster, monkeypatch):
    batches, heard = count(1), Counter()
    is_mid_list, handle, commit = (
        threading.Event(),
        kafka_consumer.handle_events,
        KafkaConsumer.commit,
    )

    def note(batch):
        handle(batch)
        heard.update(event.id for event, _ in batch)

    def lose_one_commit_to_a_rebalance(consumer, **options):
        if not is_mid_list.is_set() and messages(world) and next(batches) == 2:
            is_mid_list.set()
            patiently(consumer._coordinator.need_rejoin)
            raise CommitFailedError
        commit(consumer, **options)

    monkeypatch.setitem(KafkaConsumer.DEFAULT_CONFIG, "max_poll_records", 10)
    monkeypatch.setattr(kafka_consumer, "handle_events", note)
    monkeypatch.setattr(KafkaConsumer, "commit", lose_one_commit_to_a_rebalance)
    phones = invite_several(world, agency, 150)

    with ExitStack() as first_worker:
        first_worker.enter_context(running_worker(world.app))
        patiently(is_mid_list.is_set)
        assert len(messages(world)) < len(phones)
        with running_worker(world.app):
            patiently(lambda: max(list(heard.values())) > 1)  # that batch has come again
            first_worker.close()
            catch_up(world)

    assert texted(world) == dict.fromkeys(phones, 1)
    assert_nothing_lost_reordered_or_texted_twice(world, cluster)
