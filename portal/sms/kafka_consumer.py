"""Hears invitation events from Kafka instead of the log, as one of a consumer group."""

import time

import structlog
from kafka import ConsumerRebalanceListener, KafkaConsumer
from kafka.consumer.fetcher import ConsumerRecord
from kafka.errors import (
    CorruptRecordError,
    GroupAuthorizationFailedError,
    KafkaError,
    KafkaTimeoutError,
    TopicAuthorizationFailedError,
    UnsupportedCodecError,
)
from pydantic import ValidationError

from portal.core.db.session import transaction
from portal.core.events.kafka_connection import (
    NO_NEW_TOPICS,
    TIMEOUT_MS,
    admin_client,
    connection_options,
)
from portal.core.telemetry.metrics import MALFORMED_RECORDS
from portal.core.telemetry.tracing import valid_traceparent
from portal.invitations.events import InvitationChanged
from portal.settings import Settings
from portal.sms.queueing import Heard, handle_events

GROUP = "agent-portal-notifications"
SESSION_TIMEOUT_MS = 10_000  # how long a killed worker keeps its partitions from the others

_JOIN_SECONDS = 30  # a join waits for a killed member for the time above
_LOOK_AGAIN_SECONDS = 2  # for a topic that is missing

# Connecting again will not mend these, so they count as the job's failures.
_NO_OUTAGE = (
    UnsupportedCodecError,
    CorruptRecordError,
    TopicAuthorizationFailedError,
    GroupAuthorizationFailedError,
)

log = structlog.get_logger()


class _Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Notes a join under way: kafka-python discards one that ends between two polls."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self._consumer = consumer
        self.joining_since: float | None = None

    def on_partitions_revoked(self, revoked: object) -> None:
        self.joining_since = time.monotonic()
        # Marks the join as owed. If it began because the topic's partitions came to light and
        # outlasts a poll, kafka-python 3.0.13 would never finish it, and read nothing again.
        self._consumer._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: object) -> None:
        self.joining_since = None


class InvitationConsumer:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._consumer: KafkaConsumer | None = None
        self._membership: _Membership | None = None
        self._look_again_at = 0.0

    def read_next_batch(self) -> bool:
        """Handles a batch, then commits its offsets, so a crash between the two only repeats."""
        try:
            if self._consumer is None and not self._finds_the_topic():
                return False
            consumer = self._connect()
            records = [r for batch in consumer.poll(timeout_ms=200).values() for r in batch]
            if records:
                with transaction():
                    handle_events([heard for record in records if (heard := _read(record))])
                _commit(consumer)
            return bool(records) or self._is_joining()  # so that polling does not pause
        except KafkaError as error:
            self.close()
            if isinstance(error, _NO_OUTAGE):
                raise
            log.warning("kafka.unavailable", error=repr(error))
            return False
        except Exception:
            self.close()  # or the next poll would carry on past the records that were not handled
            raise

    def close(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer:
            consumer.close(autocommit=False, timeout_ms=TIMEOUT_MS)

    def _is_joining(self) -> bool:
        """Raises if it has taken too long: a frozen broker would be given five minutes."""
        since = self._membership.joining_since if self._membership else None
        if since is not None and time.monotonic() > since + _JOIN_SECONDS:
            raise KafkaTimeoutError(f"cannot join the group {GROUP}")
        return since is not None

    def _finds_the_topic(self) -> bool:
        """Whether the topic exists.

        Without it kafka-python would try to join for ever, in silence.
        """
        if time.monotonic() < self._look_again_at:
            return False
        topic = InvitationChanged.event_type
        with admin_client(self._settings) as admin:
            (found,) = admin.describe_topics([topic])
        if not found["error_code"]:
            return True
        self._look_again_at = time.monotonic() + _LOOK_AGAIN_SECONDS
        if found["error_code"] == TopicAuthorizationFailedError.errno:
            raise TopicAuthorizationFailedError(topic)
        log.warning("kafka.unavailable", error=f"cannot find the topic {topic}")
        return False

    def _connect(self) -> KafkaConsumer:
        if self._consumer is None:
            self._consumer = KafkaConsumer(
                group_id=GROUP,
                session_timeout_ms=SESSION_TIMEOUT_MS,
                heartbeat_interval_ms=1000,
                auto_offset_reset="earliest",
                enable_auto_commit=False,
                fetch_max_wait_ms=100,
                **NO_NEW_TOPICS,
                **connection_options(self._settings),
            )
            self._membership = _Membership(self._consumer)
            self._consumer.subscribe([InvitationChanged.event_type], listener=self._membership)
        return self._consumer


def _commit(consumer: KafkaConsumer) -> None:
    try:
        consumer.commit(timeout_ms=TIMEOUT_MS)
    except KafkaTimeoutError as error:  # it has no text
        raise KafkaTimeoutError(f"cannot commit the offsets of the group {GROUP}") from error


def _read(record: ConsumerRecord) -> Heard | None:
    try:
        event = InvitationChanged.model_validate_json(record.value or b"")
    except ValidationError:  # its text would quote the record
        log.warning("kafka.malformed_record", partition=record.partition, offset=record.offset)
        MALFORMED_RECORDS.inc()
        return None
    header = dict(record.headers).get("traceparent") or b""
    return event, valid_traceparent(header.decode(errors="replace"))
