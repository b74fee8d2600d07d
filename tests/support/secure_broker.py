"""A broker with listeners for TLS and SASL, which lets a user do only what an ACL allows."""

from contextlib import contextmanager

import trustme
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)
from cryptography.hazmat.primitives import serialization

from tests.support.broker import finish, running_broker
from tests.support.waiting import DEADLINE, eventually, free_port

USERNAME, PASSWORD = "portal", "a broker password"
SESSION_SECONDS = 4  # on the listener BRIEF

_PROTOCOLS = {
    "MUTUAL": "SSL",  # asks for a client's certificate
    "ENCRYPTED": "SASL_SSL",
    "MISNAMED": "SASL_SSL",  # has another host's certificate
    "CLEAR": "SASL_PLAINTEXT",
    "BRIEF": "SASL_PLAINTEXT",
}
_SCRAM = ("SCRAM-SHA-256", "SCRAM-SHA-512")
_MODULES = "org.apache.kafka.common.security"
_EVERY_ACL = AclBindingFilter(
    ResourceType.ANY,
    None,
    ResourcePatternType.ANY,
    None,
    None,
    AclOperation.ANY,
    AclPermissionType.ANY,
)


class Certificates:
    """`trust` and `identity` are the portal's settings."""

    def __init__(self, folder):
        self._authority, self._folder = trustme.CA(), folder
        self.trust = {"kafka_ssl_cafile": folder / "ca.pem"}
        self.identity = {
            "kafka_ssl_certfile": folder / "client.pem",
            "kafka_ssl_keyfile": folder / "client.key",
            "kafka_ssl_password": "a key password",
        }
        client = self._authority.issue_cert("portal.test", common_name=USERNAME)
        self._authority.cert_pem.write_to_path(folder / "ca.pem")
        client.cert_chain_pems[0].write_to_path(folder / "client.pem")
        encryption = serialization.BestAvailableEncryption(b"a key password")
        (folder / "client.key").write_bytes(_key_of(client, encryption))

    def key_store(self, host):
        server, path = self._authority.issue_cert(host), self._folder / f"{host}.pem"
        key = _key_of(server, serialization.NoEncryption())
        path.write_bytes(key + server.cert_chain_pems[0].bytes())
        return path


def _key_of(certificate, encryption):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, encryption
    )


class SecureBroker:
    def __init__(self, broker, ports, certificates):
        self.broker, self._ports, self._certificates = broker, ports, certificates

    def settings(self, listener, mechanism="PLAIN"):
        """What the portal needs to come in by this listener."""
        protocol = _PROTOCOLS[listener]
        sasl = {"kafka_sasl_username": USERNAME, "kafka_sasl_password": PASSWORD}
        sasl["kafka_sasl_mechanism"] = mechanism
        return {
            "kafka_bootstrap_servers": f"127.0.0.1:{self._ports[listener]}",
            "kafka_security_protocol": protocol,
            **(sasl if "SASL" in protocol else self._certificates.identity),
            **(self._certificates.trust if "SSL" in protocol else {}),
        }

    def allow(self, kind, prefix, *operations):
        """Lets the portal do these to each TOPIC or GROUP whose name begins so."""
        resource = ResourceType[kind], prefix, ResourcePatternType.PREFIXED
        acls = [
            AclBinding(*resource, f"User:{USERNAME}", "*", operation, AclPermissionType.ALLOW)
            for operation in operations
        ]
        finish(self.broker.admin.create_acls(acls))
        eventually(lambda: set(acls) <= set(self._acls()))

    def allow_nothing(self):
        finish(self.broker.admin.delete_acls([_EVERY_ACL]))
        eventually(lambda: not self._acls())

    def _acls(self):
        return self.broker.admin.describe_acls(_EVERY_ACL).result(DEADLINE)


@contextmanager
def running_secure_broker(certificates):
    ports = {name: free_port() for name in _PROTOCOLS}
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",  # the broker itself and the tests, on plain listeners
        "sasl.enabled.mechanisms": ",".join(["PLAIN", *_SCRAM]),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates.key_store("127.0.0.1"),
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.trust["kafka_ssl_cafile"],
        "ssl.principal.mapping.rules": "RULE:^.*CN=([^,]+).*$/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.misnamed.ssl.keystore.location": certificates.key_store("other.test"),
        "listener.name.brief.connections.max.reauth.ms": 1000 * SESSION_SECONDS,
    }
    logins = dict.fromkeys(_SCRAM, f"{_MODULES}.scram.ScramLoginModule required;")
    logins["PLAIN"] = f'{_MODULES}.plain.PlainLoginModule required user_{USERNAME}="{PASSWORD}";'
    settings |= {
        f"listener.name.{name}.{mechanism}.sasl.jaas.config".lower(): login
        for name, protocol in _PROTOCOLS.items()
        for mechanism, login in logins.items()
        if "SASL" in protocol
    }
    users = [f'--add-scram={name}=[name={USERNAME},password="{PASSWORD}"]' for name in _SCRAM]
    listeners = {name: (protocol, ports[name]) for name, protocol in _PROTOCOLS.items()}
    with running_broker(listeners, settings, users) as broker:
        yield SecureBroker(broker, ports, certificates)
