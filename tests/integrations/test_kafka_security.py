"""The command, the publisher and the SMS consumer, against the broker's own TLS, SASL and ACLs."""

import logging
import re
import threading
from collections import Counter
from contextlib import closing

import pytest
from confluent_kafka.admin import AclOperation
from kafka.errors import KafkaTimeoutError, TopicAuthorizationFailedError
from kafka.net.connection import SaslReauthenticator

from portal.console.status import current_status
from portal.core.events.kafka_connection import connecting
from portal.integrations.kafka_publisher import KafkaPublisher
from portal.settings import load_settings
from portal.sms.kafka_consumer import GROUP, InvitationConsumer
from portal.worker.schedule import running_worker
from tests.support.broker import TOPICS
from tests.support.installations import answer, complaint
from tests.support.logs import captured_logs
from tests.support.secure_broker import PASSWORD, Certificates, running_secure_broker
from tests.support.waiting import eventually

INVITATIONS, MEMBERSHIPS, ACCESS = TOPICS
CREATE, READ, WRITE = AclOperation.CREATE, AclOperation.READ, AclOperation.WRITE
REFUSED = "Authentication failed|wrong .* user or password"  # the second if it saw only a hang-up


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def _running(certificates):
    with running_secure_broker(certificates) as secure:
        yield secure


@pytest.fixture
def secure(_running):
    """With no topics and no ACLs."""
    _running.broker.delete_topics()
    _running.allow_nothing()
    return _running


@pytest.fixture
def permitted(secure):
    """With the ACLs that the manual asks for, and no more."""
    secure.allow("TOPIC", "pin.identity.", CREATE, WRITE)
    secure.allow("TOPIC", INVITATIONS, READ)
    secure.allow("GROUP", GROUP, READ)
    return secure


@pytest.fixture
def configure(world, monkeypatch):
    """By the environment, as an operator does."""

    def set_variables(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"PORTAL_{name.upper()}", str(value))
        world.configure(**load_settings().model_dump(exclude_unset=True))

    return set_variables


def is_texted(world, agency):
    """Invites someone, and waits for their SMS."""
    phone = world.phone()
    world.invite(agency, phone)
    return len(eventually(lambda: world.sms_so_far(phone))) == 1


@pytest.mark.parametrize(
    ("listener", "mechanism"),
    [
        ("MUTUAL", None),
        ("ENCRYPTED", "PLAIN"),
        ("ENCRYPTED", "SCRAM-SHA-512"),
        ("CLEAR", "SCRAM-SHA-256"),
    ],
)
def test_the_command_the_publisher_and_the_consumer_all_connect_securely(
    world, agency, permitted, run, configure, listener, mechanism
):
    configure(notifications="kafka", **permitted.settings(listener, mechanism))

    assert answer(run("kafka", "create-topics", "--partitions", 1))["created"] == sorted(TOPICS)
    with running_worker(world.app):
        assert is_texted(world, agency)


@pytest.mark.parametrize(
    ("listener", "mechanism", "change", "words"),
    [
        ("ENCRYPTED", "PLAIN", {"kafka_ssl_cafile": None}, "certificate verify failed"),
        ("MISNAMED", "PLAIN", {}, "IP address mismatch"),
        ("ENCRYPTED", "PLAIN", {"kafka_sasl_password": f"not {PASSWORD}"}, REFUSED),
        ("CLEAR", "SCRAM-SHA-512", {"kafka_sasl_username": "nobody"}, REFUSED),
        (
            "MUTUAL",
            None,
            dict.fromkeys(["kafka_ssl_certfile", "kafka_ssl_keyfile", "kafka_ssl_password"]),
            "(?i)certificate",
        ),
    ],
    ids=["unknown authority", "another host", "wrong password", "unknown user", "no certificate"],
)
def test_a_failed_connection_is_one_line_that_says_why(
    permitted, run, listener, mechanism, change, words
):
    settings = permitted.settings(listener, mechanism) | change

    line = complaint(run("kafka", "create-topics", **{n: v for n, v in settings.items() if v}))

    assert re.search(words, line)
    assert PASSWORD not in line
    assert permitted.broker.partitions() == {}


def test_a_last_try_that_timed_out_does_not_hide_the_hang_ups_before_it():
    def give_up():
        with connecting():
            for cause in ("socket disconnected", "Request timed out after 39 ms"):
                logging.getLogger("kafka.net.manager").warning("Bootstrap connection: %s", cause)
            raise KafkaTimeoutError

    with pytest.raises(KafkaTimeoutError, match=REFUSED):
        give_up()


def test_a_wrong_key_password_stops_the_start_and_is_not_asked_for(run, certificates):
    for password in ("", "wrong"):
        settings = certificates.identity | {"kafka_ssl_password": password}
        result = run("kafka", "create-topics", kafka_security_protocol="SSL", **settings)
        assert "cannot be loaded" in complaint(result)


def test_connections_outlive_their_sessions_by_authenticating_again(
    world, agency, permitted, configure, monkeypatch
):
    sessions, note = Counter(), SaslReauthenticator.session_updated

    def count(connection, lifetime_ms):
        sessions[connection] += 1
        note(connection, lifetime_ms)

    def have_authenticated_again():
        assert is_texted(world, agency)
        # The producer's, and the consumer's two: for records and for its group.
        return sum(each > 1 for each in list(sessions.values())) >= 3

    monkeypatch.setattr(SaslReauthenticator, "session_updated", count)
    permitted.broker.create_topics()
    configure(notifications="kafka", **permitted.settings("BRIEF", "SCRAM-SHA-256"))

    with running_worker(world.app):
        eventually(have_authenticated_again)
        assert is_texted(world, agency)


@pytest.fixture
def publish(world, secure, configure):
    """One step of the worker's job."""
    configure(**secure.settings("CLEAR"))
    with closing(KafkaPublisher(world.settings, threading.Event())) as publisher:

        def step():
            with world.app.app_context():
                return publisher.publish_next_batch()

        yield step


def refusals(world, publish):
    """Once there are any."""

    def after_a_step():
        assert not publish()
        with world.transaction():
            return current_status().refused_topics

    return [(each.topic, each.action, each.cause) for each in eventually(after_a_step)]


def test_topics_that_may_not_be_made_are_named_until_they_may(world, agency, secure, publish, run):
    secure.allow("TOPIC", "pin.identity.", WRITE)
    key = str(world.invite(agency)).encode()

    assert [found[:2] for found in refusals(world, publish)] == [
        (topic, "create") for topic in sorted(TOPICS)
    ]
    first, *_ = answer(run("status"))["refusedTopics"]
    assert (first["topic"], first["action"]) == (MEMBERSHIPS, "create")
    assert first["cause"].startswith("TopicAuthorizationFailedError")
    assert f"create the topic {INVITATIONS} (Topic" in complaint(run("kafka", "create-topics"))
    assert secure.broker.partitions() == {}

    secure.allow("TOPIC", "pin.identity.", CREATE)
    eventually(publish)

    assert answer(run("status"))["refusedTopics"] == []
    assert key in [record.key for record in secure.broker.records()]


@pytest.mark.parametrize("action", ["create", "write"], ids=["hidden", "read-only"])
def test_a_refused_topic_is_named_and_does_not_repeat_the_others_records(
    world, agency, secure, publish, action
):
    secure.broker.create_topics()
    secure.allow("TOPIC", MEMBERSHIPS, WRITE)
    secure.allow("TOPIC", ACCESS, WRITE)
    if action == "write":
        secure.allow("TOPIC", INVITATIONS, READ)
    key = str(world.invite(agency)).encode()

    ((topic, refused, cause),) = refusals(world, publish)
    assert (topic, refused) == (INVITATIONS, action)
    assert cause.startswith("TopicAuthorizationFailedError")
    arrived = len(secure.broker.records())
    with captured_logs() as log:
        eventually(lambda: not publish() and log.getvalue().count(f"topic {INVITATIONS}") >= 2)
    assert len(secure.broker.records()) <= max(arrived, 2)  # the owner's two events, once

    secure.allow("TOPIC", INVITATIONS, WRITE)
    eventually(publish)
    assert key in [record.key for record in secure.broker.records()]


def test_a_user_who_may_write_nothing_is_told_so(world, agency, secure, publish):
    secure.broker.create_topics()
    secure.allow("TOPIC", "pin.identity.", READ)

    ((topic, action, cause),) = refusals(world, publish)

    assert topic in TOPICS
    assert action == "write"
    assert "AuthorizationFailed" in cause


def test_a_refused_topic_with_no_events_holds_nothing_back(world, agency, secure, publish):
    secure.allow("TOPIC", MEMBERSHIPS, CREATE, WRITE)
    secure.allow("TOPIC", ACCESS, CREATE, WRITE)

    eventually(publish)

    assert {record.topic for record in secure.broker.records()} == {MEMBERSHIPS, ACCESS}


def test_the_sms_consumer_names_a_topic_that_is_hidden_from_it(world, secure, configure):
    secure.broker.create_topics()
    configure(notifications="kafka", **secure.settings("CLEAR"))

    with (
        closing(InvitationConsumer(world.settings)) as job,
        pytest.raises(TopicAuthorizationFailedError, match=INVITATIONS),
    ):
        eventually(job.read_next_batch)
