"""Apache Kafka for tests. A module gets the fixtures by naming this one in `pytest_plugins`."""

import os
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewTopic

from tests.support.kafka_node import Node, listening
from tests.support.proxy import Proxy
from tests.support.waiting import DEADLINE, eventually, free_port

TOPICS = (
    "pin.identity.company-invitation-changed.v1",
    "pin.identity.agent-membership-changed.v1",
    "pin.identity.user-access-changed.v1",
)
PARTITIONS = 3


class Record(NamedTuple):
    topic: str
    key: bytes
    value: bytes
    headers: list[tuple[str, bytes]]


class Broker:
    """A cluster as an outsider sees it: through confluent-kafka, which the portal does not use."""

    def __init__(self, servers, proxy=None, direct=None):
        self.servers, self.proxy = servers, proxy
        self._options = {"bootstrap.servers": ",".join(direct or servers), "log_level": 0}
        self._options["reconnect.backoff.max.ms"] = 500
        self.admin = AdminClient(self._options)
        self._starts = {}

    def create_topics(self):
        """Those that are missing. `records` leaves out whatever the others already hold."""
        _, self._starts = self._read(self._starts)
        if missing := set(TOPICS) - self.topics().keys():
            making = self.admin.create_topics([NewTopic(name, PARTITIONS) for name in missing])
            finish(making, unless=KafkaError.TOPIC_ALREADY_EXISTS)
            eventually(lambda: missing <= self.topics().keys())

    def delete_topics(self):
        """The portal's too, as the broker that is asked may not have heard of them yet."""
        deleting = self.admin.delete_topics(list({*TOPICS, *self.topics()}))
        finish(deleting, unless=KafkaError.UNKNOWN_TOPIC_OR_PART)
        eventually(lambda: not self.topics())
        self._starts = {}

    def records(self):
        """All that a consumer finds in the portal's topics now, each partition in its order."""
        return self._read(self._starts)[0]

    def metadata(self):
        def ask():
            try:
                return self.admin.list_topics(timeout=3)
            except KafkaException:  # a client that has asked a frozen broker keeps to it
                self.admin = AdminClient(self._options)

        return eventually(ask)

    def topics(self):
        """The partitions of each, with their `leader`, `replicas` and `isrs`."""
        found = self.metadata().topics
        return {n: [*t.partitions.values()] for n, t in found.items() if not n.startswith("__")}

    def partitions(self):
        return {name: len(partitions) for name, partitions in self.topics().items()}

    def warm_up(self):
        """Writes and reads as a group, since a new broker is slow to answer its first of each."""
        producer = Producer(self._options | {"enable.idempotence": True})
        finish(self.admin.create_topics([NewTopic("warm-up", 1)]))
        eventually(lambda: "warm-up" in self.topics())
        producer.produce("warm-up", b"a record")
        assert producer.flush(DEADLINE) == 0
        with self.consumer() as consumer:
            consumer.subscribe(["warm-up"])
            eventually(lambda: (message := consumer.poll(0.1)) is not None and not message.error())
        self.delete_topics()

    def _read(self, starts):
        """The records from these offsets on, and where each partition ends."""
        places = [(n, p.id) for n, ps in self.topics().items() if n in TOPICS for p in ps]
        records, ends = [], {}
        if not places:
            return records, ends
        with self.consumer() as consumer:
            consumer.assign([TopicPartition(*p, starts.get(p, OFFSET_BEGINNING)) for p in places])

            def has_read_all():
                while len(ends) < len(places) and (message := consumer.poll(0.1)) is not None:
                    if not message.error():
                        parts = message.topic(), message.key(), message.value()
                        records.append(Record(*parts, message.headers() or []))
                    elif message.error().code() == KafkaError._PARTITION_EOF:
                        ends[message.topic(), message.partition()] = message.offset()
                return len(ends) == len(places)

            eventually(has_read_all)
        return records, ends

    def consumer(self):
        options = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        options |= {"auto.offset.reset": "earliest", "fetch.wait.max.ms": 20}
        return closing(Consumer(self._options | options))


def finish(futures, unless=None):
    """Waits for what the admin client was asked to do."""
    for future in futures.values():
        if (error := future.exception(DEADLINE)) and error.args[0].code() != unless:
            raise error


@contextmanager
def running_broker(listeners=None, settings=None, format_options=()):
    """One empty broker. It advertises its proxy, so that the portal cannot go round it."""
    direct, proxied, controller = free_port(), free_port(), free_port()
    own = {"DIRECT": direct, "PROXIED": proxied, "CONTROLLER": controller}
    listeners = {name: ("PLAINTEXT", port) for name, port in own.items()} | (listeners or {})
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kafka-")))
        proxy = cleanup.enter_context(closing(Proxy(proxied)))
        alone = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@127.0.0.1:{controller}",
            "offsets.topic.replication.factor": 1,
            "broker.session.timeout.ms": 1000 * DEADLINE,  # a busy machine is no failure
        }
        addresses = listening(listeners, {"PROXIED": proxy.port})
        node = Node(folder / "node", alone | addresses | (settings or {}))
        cleanup.callback(node.kill)
        node.format(*format_options)
        node.start()
        node.wait_until_started()
        broker = Broker((f"127.0.0.1:{proxy.port}",), proxy, direct=(f"127.0.0.1:{direct}",))
        broker.warm_up()
        yield broker


@pytest.fixture(scope="session")
def _shared_broker():
    with running_broker() as broker:
        yield broker


@pytest.fixture
def bare_broker(_shared_broker):
    """This process's broker, with no topics."""
    _shared_broker.proxy.cut()  # drops what an earlier test left on its way
    _shared_broker.proxy.restore()
    _shared_broker.delete_topics()
    return _shared_broker


@pytest.fixture
def local_broker(bare_broker):
    """This process's broker, with the portal's topics empty. Its `proxy` makes outages."""
    bare_broker.create_topics()
    return bare_broker


@pytest.fixture
def broker(request):
    """The cluster in PORTAL_TEST_KAFKA_BOOTSTRAP_SERVERS, or else the local one, with topics."""
    if servers := os.environ.get("PORTAL_TEST_KAFKA_BOOTSTRAP_SERVERS"):
        cluster = Broker(tuple(server.strip() for server in servers.split(",")))
        cluster.create_topics()
        return cluster
    return request.getfixturevalue("local_broker")
