"""How every Kafka client of the portal connects."""

from portal.settings import Settings

TIMEOUT_MS = 5000


def connection_options(settings: Settings) -> dict[str, object]:
    return {
        "bootstrap_servers": list(settings.kafka_bootstrap_servers),
        "bootstrap_timeout_ms": TIMEOUT_MS,  # with no broker, a constructor blocks and then raises
        "client_id": "agent-portal",
        "security_protocol": settings.kafka_security_protocol,
        "ssl_context": settings.kafka_tls_context(),
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_sasl_username,
        "sasl_plain_password": settings.kafka_sasl_password,
    }
