"""The command, the publisher and the SMS consumer, against the broker's own TLS, SASL and ACLs."""

import re
import threading
from collections import Counter
from contextlib import closing

import pytest
from confluent_kafka.admin import AclOperation
from kafka.net.connection import SaslReauthenticator
from structlog.testing import capture_logs

from portal.integrations.kafka_publisher import KafkaPublisher
from portal.settings import load_settings
from portal.sms.kafka_consumer import GROUP
from portal.worker.schedule import running_worker
from tests.support.broker import TOPICS
from tests.support.installations import answer, complaint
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


@pytest.mark.parametrize("allowed", [(), (READ,)], ids=["hidden", "read-only"])
def test_a_refused_topic_is_named_and_its_events_wait(world, agency, secure, configure, allowed):
    secure.broker.create_topics()
    secure.allow("TOPIC", MEMBERSHIPS, WRITE)
    secure.allow("TOPIC", ACCESS, WRITE)
    if allowed:
        secure.allow("TOPIC", INVITATIONS, *allowed)
    configure(**secure.settings("CLEAR"))
    key = str(world.invite(agency)).encode()

    with (
        closing(KafkaPublisher(world.settings, threading.Event())) as publisher,
        world.app.app_context(),
        capture_logs() as logs,
    ):

        def is_named():
            assert not publisher.publish_next_batch()
            return [e for e in logs if "Authorization" in e["error"] and INVITATIONS in e["error"]]

        eventually(is_named)
        secure.allow("TOPIC", INVITATIONS, WRITE)
        eventually(publisher.publish_next_batch)

    assert key in [record.key for record in secure.broker.records()]
