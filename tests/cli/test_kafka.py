import ssl
from collections import Counter

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from portal.core.events import kafka_connection
from portal.settings import load_settings
from portal.worker.schedule import running_worker
from tests.support.broker import TOPICS, running_tansu
from tests.support.installations import answer, complaint
from tests.support.secure_broker import PASSWORD, USERNAME, Gate
from tests.support.waiting import eventually

pytest_plugins = ["tests.support.broker"]

SASL = {"kafka_sasl_username": USERNAME, "kafka_sasl_password": PASSWORD}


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
def published(world, agency, tansu):
    """Sends the owner's two events and an agent's four, and gives their positions."""
    world.member(agency)
    world.configure(kafka_bootstrap_servers=tansu.servers)
    world.work()
    return [event.position for event in world.events() if event.type in TOPICS]


def copies(world, broker):
    """How many times the broker has each event of its topics, in order. It must have no other."""
    seen = Counter(dict(record.headers)["ce_id"].decode() for record in broker.records())
    counts = [seen.pop(str(e.event_id), 0) for e in world.events() if e.type in TOPICS]
    assert not seen
    return counts


def test_create_topics_makes_only_those_that_are_missing(bare_tansu, kafka):
    first = answer(kafka(bare_tansu, "create-topics", "--partitions", 2))
    second = answer(kafka(bare_tansu, "create-topics", "--partitions", 2))

    assert first == {"created": sorted(TOPICS), "existing": []}
    assert second == {"created": [], "existing": sorted(TOPICS)}
    assert bare_tansu.partitions() == dict.fromkeys(TOPICS, 2)


def test_create_topics_warns_of_narrower_ones_and_leaves_them(tansu, kafka):
    result = kafka(tansu, "create-topics")

    assert result.returncode == 0
    assert result.stderr.splitlines() == [
        f"Warning: {topic} has only 3 of 6 partitions." for topic in sorted(TOPICS)
    ]
    assert tansu.partitions() == dict.fromkeys(TOPICS, 3)


@pytest.mark.parametrize("command", [["create-topics"], ["republish", "--from", 1]])
def test_without_a_broker_set_a_command_names_the_setting(kafka, command):
    assert "PORTAL_KAFKA_BOOTSTRAP_SERVERS" in complaint(kafka(None, *command))


def test_republish_sends_again_from_the_position_with_the_same_ids(world, tansu, kafka, published):
    printed = answer(kafka(tansu, "republish", "--from", published[2]))

    assert printed == {"fromPosition": published[2], "toPosition": world.events()[-1].position}
    assert copies(world, tansu) == [1, 1, 2, 2, 2, 2]


@pytest.mark.usefixtures("published")
def test_republish_works_beside_a_worker(world, tansu, kafka):
    with running_worker(world.app):
        answer(kafka(tansu, "republish", "--from", 1))
        assert copies(world, tansu) == [2] * 6


@pytest.mark.usefixtures("published")
def test_republish_never_skips_what_was_not_sent(world, agency, tansu, kafka):
    last = world.events()[-1].position
    world.invite(agency)
    world.invite(agency)

    assert f"only up to position {last}" in complaint(kafka(tansu, "republish", "--from", last + 2))

    world.work()
    assert copies(world, tansu) == [1] * 8


def test_a_worker_finishes_what_republish_could_not(
    world, tansu, kafka, published, impatient, monkeypatch
):
    tansu.proxy.cut()
    line = complaint(kafka(tansu, "republish", "--from", published[3]))
    assert f"stopped after position {published[3] - 1}" in line
    assert "Bootstrap connection" in line
    tansu.proxy.restore()
    monkeypatch.undo()

    world.work()

    assert copies(world, tansu) == [1, 1, 1, 2, 2, 2]


@pytest.fixture
def gated():
    with running_tansu(Gate) as broker:
        yield broker


class Certificates:
    def __init__(self, folder):
        self._authority = trustme.CA()
        self.trust = {"kafka_ssl_cafile": folder / "ca.pem"}
        self.identity = {
            "kafka_ssl_certfile": folder / "client.pem",
            "kafka_ssl_keyfile": folder / "client.key",
            "kafka_ssl_password": "a key password",
        }
        client = self._authority.issue_cert("portal.test")
        key = serialization.load_pem_private_key(client.private_key_pem.bytes(), None)
        encryption = serialization.BestAvailableEncryption(b"a key password")
        self._authority.cert_pem.write_to_path(folder / "ca.pem")
        client.cert_chain_pems[0].write_to_path(folder / "client.pem")
        (folder / "client.key").write_bytes(
            key.private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
            )
        )

    def server(self, name="127.0.0.1", *, mutual=False):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self._authority.issue_cert(name).configure_cert(context)
        if mutual:
            self._authority.configure_trust(context)
            context.verify_mode = ssl.CERT_REQUIRED
        return context


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [
        ("SSL", None),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
    ],
)
def test_the_command_the_publisher_and_the_consumer_all_connect_securely(
    world, agency, gated, kafka, certificates, monkeypatch, protocol, mechanism
):
    settings = {"kafka_security_protocol": protocol, "notifications": "kafka"}
    settings |= SASL | {"kafka_sasl_mechanism": mechanism} if mechanism else certificates.identity
    settings |= certificates.trust if "SSL" in protocol else {}
    tls = certificates.server(mutual=not mechanism) if "SSL" in protocol else None
    for name, value in (settings | {"kafka_bootstrap_servers": gated.servers[0]}).items():
        monkeypatch.setenv(f"PORTAL_{name.upper()}", str(value))
    world.configure(**load_settings().model_dump(exclude_unset=True))
    phone = world.phone()
    world.invite(agency, phone)

    with gated.proxy.requiring(tls, mechanism):
        assert answer(kafka(gated, "create-topics", "--partitions", 1))["created"]
        with running_worker(world.app):
            assert eventually(lambda: world.sms_so_far(phone))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("unknown authority", "certificate verify failed"),
        ("another host's certificate", "certificate verify failed"),
        ("wrong password", "SaslAuthenticationFailed"),
    ],
)
def test_a_failed_connection_is_one_line_that_says_why(
    gated, kafka, certificates, impatient, fault, words
):
    settings = SASL | {"kafka_security_protocol": "SASL_SSL", "kafka_sasl_mechanism": "PLAIN"}
    if fault != "unknown authority":
        settings |= certificates.trust
    if fault == "wrong password":
        settings["kafka_sasl_password"] = f"not {PASSWORD}"
    tls = certificates.server("other.test" if "host" in fault else "127.0.0.1")

    with gated.proxy.requiring(tls, "PLAIN"):
        line = complaint(kafka(gated, "create-topics", **settings))

    assert words in line
    assert PASSWORD not in line
    assert gated.partitions() == {}


def test_a_wrong_key_password_stops_the_start_and_is_not_asked_for(kafka, certificates):
    for password in ("", "wrong"):
        settings = certificates.identity | {"kafka_ssl_password": password}
        result = kafka(None, "create-topics", kafka_security_protocol="SSL", **settings)
        assert "cannot be loaded" in complaint(result)
