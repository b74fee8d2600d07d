"""Publishes the event log to Kafka: at least once, and in order for each key."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import structlog
from kafka import KafkaProducer
from kafka.errors import (
    ClusterAuthorizationFailedError,
    KafkaError,
    KafkaTimeoutError,
    TopicAuthorizationFailedError,
)
from opentelemetry.trace import SpanKind

from portal.core.db.session import transaction
from portal.core.db.statements import run
from portal.core.events.kafka_connection import (
    NO_NEW_TOPICS,
    TIMEOUT_MS,
    connecting,
    connection_options,
)
from portal.core.events.readers import KAFKA, Recorded, keep_lease, note_obstacles, read_next_batch
from portal.core.i18n import DEFAULT_LANGUAGE
from portal.core.telemetry.tracing import spans
from portal.integrations.catalogue import kafka_topics
from portal.integrations.kafka_topics import RefusedTopic, TopicsRefused, create_missing_topics
from portal.invitations.events import InvitationChanged
from portal.settings import Settings

PRODUCER_OPTIONS = {
    "acks": "all",
    "enable_idempotence": True,
    "linger_ms": 5,
    "batch_size": 256 * 1024,
    "max_block_ms": TIMEOUT_MS,
    "request_timeout_ms": TIMEOUT_MS,  # 30 s would outlast the lease
}

# A dead follower holds writes up for 30 s. Only the same producer's retries are known as copies.
PATIENCE_SECONDS = 45

_TIMEOUT_SECONDS = TIMEOUT_MS / 1000
_LOOK_UP_SECONDS = 1  # from a wait for the broker, to renew the lease or to stop
_PAUSE_AFTER_FAILURE_SECONDS = 1
_ACL_ERRORS = (TopicAuthorizationFailedError.__name__, ClusterAuthorizationFailedError.__name__)
_SMS_WISHES = """
SELECT id::text, send_sms::text, locale FROM identity.company_invitations
WHERE id = ANY(%(ids)s::text[]::uuid[])
"""

log = structlog.get_logger()


class KafkaPublisher:
    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self._stopping = stopping
        self._settings = settings
        self._producer: KafkaProducer | None = None
        self._failed_at: float | None = None
        self._refused: set[str] = set()  # the topics that last held it up

    def publish_next_batch(self) -> bool:
        """Publishes a batch and says whether it did. While the broker is away, events wait."""
        if self._failed_at and time.monotonic() < self._failed_at + _PAUSE_AFTER_FAILURE_SECONDS:
            return False
        try:
            published = self.publish_or_raise()
        except KafkaError as error:
            log.warning("kafka.unavailable", error=repr(error))
            self._failed_at = time.monotonic()
            return False
        if published and self._failed_at:
            log.info("kafka.recovered")
            self._failed_at = None
        return published

    def publish_or_raise(self) -> bool:
        try:
            return read_next_batch(KAFKA, self._publish)
        except TopicsRefused as error:
            self._refused = {refusal.topic for refusal in error.refusals}
            with transaction():
                note_obstacles(KAFKA, [refusal.as_json() for refusal in error.refusals])
            raise

    def close(self) -> None:
        """Closes the producer and drops what is unacknowledged: the log still has it."""
        producer, self._producer = self._producer, None
        if producer is None:
            return
        try:
            producer.close(timeout=0)
        except KafkaTimeoutError:
            # close() flushes first and gives up if that fails, leaving its thread to retry:
            # old records would then land after newer ones. There is no public way to stop it,
            # which is why the library's version is pinned.
            producer._sender.force_close()
            producer._sender.join(_TIMEOUT_SECONDS)

    def _publish(self, events: Sequence[Recorded]) -> None:
        topics = kafka_topics(self._settings)
        public = [event for event in events if event.type in topics]
        traces = [event.traceparent for event in public if event.traceparent]
        try:
            with spans("kafka publish", traces, SpanKind.PRODUCER):
                self._send(public)
        except Exception:
            self.close()  # before the reader passes to a worker that will send these again
            raise

    def _send(self, events: Sequence[Recorded]) -> None:
        topics = {event.type for event in events}
        producer = self._connect(topics)
        # What may be refused goes first, or each attempt would repeat the other topics' records.
        for topic in topics:
            try:
                with _writing_to(topic):
                    producer.partitions_for(topic)
            except KafkaTimeoutError as error:
                raise KafkaTimeoutError(f"cannot find the topic {topic}") from error
        doubtful = [event for event in events if event.type in self._refused]
        others = [event for event in events if event.type not in self._refused]
        wishes = _sms_wishes(events)
        for wave in _waves(doubtful) + _waves(others):
            sends = [
                producer.send(
                    event.type,
                    key=event.subject_id.encode(),
                    value=event.payload_json.encode(),
                    headers=_headers(event, wishes.get(event.subject_id, {})),
                )
                for event in wave
            ]
            self._flush(producer)
            for event, send in zip(wave, sends, strict=True):
                if not send.succeeded():  # flush() returns normally when a send has failed
                    with _writing_to(event.type):
                        send.get(timeout=_TIMEOUT_SECONDS)
        self._refused -= topics

    def _flush(self, producer: KafkaProducer) -> None:
        began_at, is_logged = time.monotonic(), False
        while True:
            try:
                producer.flush(timeout=_LOOK_UP_SECONDS)
            except KafkaTimeoutError as error:
                waited = time.monotonic() - began_at
                if waited >= PATIENCE_SECONDS or self._stopping.is_set() or not keep_lease(KAFKA):
                    raise
                if waited >= _TIMEOUT_SECONDS and not is_logged:
                    log.warning("kafka.unavailable", error=repr(error))
                    self._failed_at, is_logged = began_at, True
            else:
                return

    def _connect(self, needed: set[str]) -> KafkaProducer:
        """The producer, made at first need: with no broker, making it blocks and then raises."""
        if self._producer is None:
            self._create_topics(needed)
            with connecting():
                options = connection_options(self._settings) | NO_NEW_TOPICS | PRODUCER_OPTIONS
                self._producer = KafkaProducer(**options)
        return self._producer

    def _create_topics(self, needed: set[str]) -> None:
        """Tries all that are missing, but only one that is needed now holds events back."""
        created, refused = create_missing_topics(self._settings)
        if created:
            log.info("kafka.topics_created", topics=created)
        if any(refusal.topic in needed for refusal in refused):
            raise TopicsRefused(refused)


@contextmanager
def _writing_to(topic: str) -> Iterator[None]:
    """Turns an ACL's refusal into one that names the topic."""
    try:
        yield
    except KafkaError as error:
        # By the text: for a user who may write to no topic, kafka-python raises a plain KafkaError.
        cause = next((name for name in _ACL_ERRORS if name in repr(error)), None)
        if cause is None:
            raise
        # One topic's refusal fails the sends to the others too, and its name is in their error.
        if isinstance(error, TopicAuthorizationFailedError) and isinstance(error.args[0], str):
            topic = error.args[0]
        raise TopicsRefused([RefusedTopic(topic=topic, action="write", cause=cause)]) from error


def _waves(events: Sequence[Recorded]) -> list[list[Recorded]]:
    """Split so that no wave has a key twice: a failed send then has nothing to be overtaken by."""
    seen: Counter[object] = Counter()
    waves = defaultdict(list)
    for event in events:
        waves[seen[event.subject_id]].append(event)
        seen[event.subject_id] += 1
    return list(waves.values())


def _sms_wishes(events: Sequence[Recorded]) -> dict[str, dict[str, str | None]]:
    """Headers by invitation, for an outside notifier: the record's own fields are fixed."""
    ids = [event.subject_id for event in events if event.type == InvitationChanged.event_type]
    found = run(_SMS_WISHES, ids=ids) if ids else []
    return {
        id_: {"send-sms": sends, "locale": locale or DEFAULT_LANGUAGE}
        for id_, sends, locale in found
    }


def _headers(event: Recorded, more: Mapping[str, str | None]) -> list[tuple[str, bytes]]:
    headers = {
        "contract-version": "1",
        "content-type": "application/json",
        "ce_specversion": "1.0",
        "ce_id": event.event_id,
        "ce_source": "/pin/identity",
        "ce_type": event.type,
        "ce_time": event.created_at.isoformat().replace("+00:00", "Z"),
        "traceparent": event.traceparent,
        **more,
    }
    return [(name, value.encode()) for name, value in headers.items() if value]
