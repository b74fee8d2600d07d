"""How every Kafka client of the portal connects."""

import logging
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler

from kafka import KafkaAdminClient
from kafka.errors import KafkaTimeoutError
from kafka.net.compat import KafkaNetClient

from portal.settings import Settings

TIMEOUT_MS = 5000


class _MakesNoTopics(KafkaNetClient):  # type: ignore[misc]
    """A client that creates no topics. kafka-python 3.0.13 does not pass that option on."""

    def __init__(self, **options: object) -> None:
        super().__init__(**options)
        self.cluster.config["allow_auto_create_topics"] = False


# A stock broker would make a topic that a client asks about, with one partition and one copy.
NO_NEW_TOPICS = {"kafka_client": _MakesNoTopics}

_HANG_UP = re.compile("disconnected|reset by peer|Broken pipe|EOF")
_TIME_OUT = re.compile("timeout|timed out", re.IGNORECASE)  # as the last try often ends
_HANG_UP_HINT = "A broker hangs up on a wrong protocol, certificate, user or password"
_NOWHERE = logging.NullHandler()  # a logger with no handler at all writes to standard error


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


@contextmanager
def connecting() -> Iterator[None]:
    """Adds the cause to a time-out: kafka-python only logs a bad certificate or password."""
    library_log, heard = logging.getLogger("kafka.net.manager"), BufferingHandler(1000)
    library_log.setLevel(logging.WARNING)
    library_log.propagate = False
    library_log.addHandler(_NOWHERE)
    library_log.addHandler(heard)
    try:
        yield
    except KafkaTimeoutError as error:
        lines = [record.getMessage() for record in heard.buffer]
        if causes := [line for line in lines if line.startswith("Bootstrap connection")]:
            raise KafkaTimeoutError(_clearest(causes)) from error
        raise
    finally:
        library_log.removeHandler(heard)


@contextmanager
def admin_client(settings: Settings) -> Iterator[KafkaAdminClient]:
    options = connection_options(settings) | {"request_timeout_ms": TIMEOUT_MS}
    with connecting(), closing(KafkaAdminClient(**options)) as admin:
        yield admin


def _clearest(causes: list[str]) -> str:
    """Prefers a refusal to a hang-up: kafka-python drops one that it reads with the hang-up."""
    causes = [cause.partition(" (backoff")[0] for cause in causes]
    said = [cause for cause in causes if not _TIME_OUT.search(cause)] or causes
    refusals = (cause for cause in said if not _HANG_UP.search(cause))
    return next(refusals, f"{said[0]}. {_HANG_UP_HINT}")
