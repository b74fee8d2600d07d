"""Prometheus metrics."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from prometheus_client import (
    REGISTRY,
    CollectorRegistry,
    Counter,
    Histogram,
    Metric,
    generate_latest,
    multiprocess,
)

# Processes that are given one folder by this variable add up their counts in it.
SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"

REQUESTS = Counter("portal_http_requests_total", "Answers", ["method", "route", "status"])
REQUEST_SECONDS = Histogram(
    "portal_http_request_duration_seconds",
    "Until the answer begins",
    ["method", "route"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10),
)
INVITES = Counter(
    "identity_agent_invite_total", "Invite attempts: created, replayed or an error code", ["result"]
)
SMS = Counter("notifications_sms_total", "What each turn in the queue came to", ["kind", "status"])
SMS_FAILED = Counter("notifications_sms_failed_total", "Refused, or reported as not delivered")
WEBHOOKS = Counter("integrations_webhook_calls_total", "What each call came to", ["status"])
MALFORMED_RECORDS = Counter(
    "notifications_malformed_records_total", "Kafka records that were passed over"
)


def render_metrics(read_now: Sequence[Metric]) -> bytes:
    """What the processes have counted, and then what was just read from the database."""
    registry = REGISTRY
    if SHARED_FOLDER_VARIABLE in os.environ:
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry) + generate_latest(_Given(read_now))


@dataclass
class _Given:
    metrics: Sequence[Metric]

    def collect(self) -> Sequence[Metric]:
        return self.metrics
