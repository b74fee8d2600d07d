from collections import Counter

import pytest

from portal.core.events import kafka_connection
from portal.worker.schedule import running_worker
from tests.support.broker import TOPICS
from tests.support.installations import answer, complaint
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.broker"]


@pytest.fixture
def kafka(world, portal):
    names = ("data_dir", "database_url", "secret_key")
    installation = {name: getattr(world.settings, name) for name in names}

    def run(broker, *arguments, **settings):
        servers = {"kafka_bootstrap_servers": ",".join(broker.servers)} if broker else {}
        return portal("kafka", *arguments, **installation | servers | settings)

    return run


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(kafka_connection, "TIMEOUT_MS", 2500)


@pytest.fixture
def published(world, agency, local_broker):
    """Sends the owner's two events and an agent's four, and gives their positions."""
    world.member(agency)
    world.configure(kafka_bootstrap_servers=local_broker.servers)
    world.work()
    return [event.position for event in world.events() if event.type in TOPICS]


def copies(world, broker):
    """How many times the broker has each event of its topics, in order. It must have no other."""
    seen = Counter(dict(record.headers)["ce_id"].decode() for record in broker.records())
    counts = [seen.pop(str(e.event_id), 0) for e in world.events() if e.type in TOPICS]
    assert not seen
    return counts


def test_create_topics_makes_only_those_that_are_missing(bare_broker, kafka):
    first = answer(kafka(bare_broker, "create-topics", "--partitions", 2))
    second = answer(kafka(bare_broker, "create-topics", "--partitions", 2))

    assert first == {"created": sorted(TOPICS), "existing": []}
    assert second == {"created": [], "existing": sorted(TOPICS)}
    assert eventually(bare_broker.partitions) == dict.fromkeys(TOPICS, 2)


def test_create_topics_says_why_it_cannot_have_more_replicas_than_brokers(bare_broker, kafka):
    line = complaint(kafka(bare_broker, "create-topics", "--replication-factor", 2))

    assert f"the topic {TOPICS[0]} (InvalidReplicationFactorError: " in line
    assert bare_broker.partitions() == {}


def test_create_topics_warns_of_narrower_ones_and_leaves_them(local_broker, kafka):
    result = kafka(local_broker, "create-topics")

    assert result.returncode == 0
    assert result.stderr.splitlines() == [
        f"Warning: {topic} has only 3 of 6 partitions." for topic in sorted(TOPICS)
    ]
    assert local_broker.partitions() == dict.fromkeys(TOPICS, 3)


@pytest.mark.parametrize("command", [["create-topics"], ["republish", "--from", 1]])
def test_without_a_broker_set_a_command_names_the_setting(kafka, command):
    assert "PORTAL_KAFKA_BOOTSTRAP_SERVERS" in complaint(kafka(None, *command))


def test_republish_sends_again_from_the_position_with_the_same_ids(
    world, local_broker, kafka, published
):
    printed = answer(kafka(local_broker, "republish", "--from", published[2]))

    assert printed == {"fromPosition": published[2], "toPosition": world.events()[-1].position}
    assert copies(world, local_broker) == [1, 1, 2, 2, 2, 2]


@pytest.mark.usefixtures("published")
def test_republish_works_beside_a_worker(world, local_broker, kafka):
    with running_worker(world.app):
        answer(kafka(local_broker, "republish", "--from", 1))
        assert copies(world, local_broker) == [2] * 6


@pytest.mark.usefixtures("published")
def test_republish_never_skips_what_was_not_sent(world, agency, local_broker, kafka):
    last = world.events()[-1].position
    world.invite(agency)
    world.invite(agency)

    assert f"only up to position {last}" in complaint(
        kafka(local_broker, "republish", "--from", last + 2)
    )

    world.work()
    assert copies(world, local_broker) == [1] * 8


def test_a_worker_finishes_what_republish_could_not(
    world, local_broker, kafka, published, impatient, monkeypatch
):
    local_broker.proxy.cut()
    line = complaint(kafka(local_broker, "republish", "--from", published[3]))
    assert f"stopped after position {published[3] - 1}" in line
    assert "Bootstrap connection" in line
    local_broker.proxy.restore()
    monkeypatch.undo()

    world.work()

    assert copies(world, local_broker) == [1, 1, 1, 2, 2, 2]
